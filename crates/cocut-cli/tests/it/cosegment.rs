use std::fs;
use std::path::Path;

use cocut::image::{Cutout, Mask, Metadata, Photo, Raster, Samples, photos_in};
use tempfile::{TempDir, tempdir};

use crate::{assert_fails, run_cocut, run_json};

fn create_true_mask() -> Mask {
    Mask::from_fn(48, 32, |x, y| (16..32).contains(&x) && (8..24).contains(&y)).unwrap()
}

/// Saves PNG data under each name: one object, on a new background each time.
fn write_photos(names: &[&str]) -> TempDir {
    let directory = tempdir().unwrap();
    for (name, shade) in names.iter().zip((0..).step_by(60)) {
        let path = directory.path().join(name);
        let photo =
            create_true_mask().map(|inside| if inside { [230, 120, 20] } else { [10, shade, 150] });
        photo.save(path.with_file_name("new.png")).unwrap();
        fs::rename(path.with_file_name("new.png"), path).unwrap();
    }
    directory
}

#[test]
fn writes_masks_cutouts_and_an_overview() {
    let directory = write_photos(&["in/a.JPG", "in/b.v2.png", "in/b.v3 é.png"]);
    for ignored_file in ["in/.DS_Store", "in/._a.JPG", "in/Thumbs.db", "in/notes.txt"] {
        fs::write(directory.path().join(ignored_file), "not a photo").unwrap();
    }
    let result = run_json(&directory, "cosegment in -o out --features color --mu -0.1");
    assert!(result["energy"].is_f64() && result["seconds"].is_f64());
    assert!(result.get("lower_bound").unwrap().is_null() && result.get("gap").unwrap().is_null());
    let out = directory.path().join("out");
    for name in ["a.png", "b.v2.png", "b.v3 é.png"] {
        assert_eq!(Mask::open(out.join("masks").join(name)).unwrap(), create_true_mask());
        let cutout = Cutout::open(out.join("cutouts").join(name)).unwrap();
        assert_eq!(cutout.map(|pixel| pixel == [230, 120, 20, 255]), create_true_mask());
    }
    assert!(Photo::open(out.join("overview.png")).unwrap().pixels().contains(&[230, 120, 20]));

    let again =
        run_json(&directory, "cosegment in -o out --features color --mu -0.1 --threads 1 --quiet");
    assert_eq!(again["energy"], result["energy"]);
}

#[test]
fn one_mask_never_replaces_another() {
    let directory = write_photos(&["a/1.jpg", "b/1.jpg", "b/1.png"]);
    assert_fails(
        &directory,
        "cosegment a b/1.jpg -o out --features color",
        &["1.jpg", "same name"],
    );
    assert_fails(&directory, "cosegment b -o out --features color", &["1.jpg", "1.png"]);
    assert!(!directory.path().join("out").exists());
}

#[test]
fn an_output_never_replaces_an_input() {
    let directory = write_photos(&["masks/a.png", "masks/b.png", "overview.png"]);
    for arguments in ["masks -o .", "masks -o new/..", "masks/a.png overview.png -o masks/.."] {
        let arguments = format!("cosegment {arguments} --features color");
        assert_fails(&directory, &arguments, &["would replace the input"]);
    }
}

#[test]
fn the_input_directory_can_be_the_output_directory_repeatedly() {
    let directory = write_photos(&["in/a.png", "in/b.png"]);
    let run = || run_json(&directory, "cosegment in -o in --features color")["energy"].clone();
    assert_eq!(run(), run());
    assert_eq!(photos_in(directory.path().join("in/masks")).unwrap().len(), 2);

    let inputs = write_photos(&["in/a.png", "in/overview.png"]);
    assert_fails(&inputs, "cosegment in -o in --features color", &["would replace the input"]);
}

#[test]
fn files_that_cocut_did_not_write_are_replaced_only_with_overwrite() {
    let directory = write_photos(&["images/a.png", "images/b.png", "masks/a.png"]);
    let path = |name: &str| directory.path().join(name);
    let (original, command) = (fs::read(path("masks/a.png")).unwrap(), "cosegment images -o .");
    // The weights are missing, so this shows that the refusal comes before any work.
    let assert_refused = || {
        assert_fails(
            &directory,
            &format!("{command} --weights missing"),
            &["a.png", "--overwrite"],
        );
        assert_eq!(fs::read(path("masks/a.png")).unwrap(), original);
    };
    assert_refused();
    fs::write(path("report.json"), r#"{"accuracy": 0.9}"#).unwrap();
    assert_refused();
    // Foreign pictures with the height and margins of an overview.
    for color in [[255; 3], [9; 3]] {
        let is_inside = |x, y| (12..88).contains(&x) && (12..418).contains(&y);
        let overview =
            Photo::from_fn(100, 430, |x, y| if is_inside(x, y) { color } else { [255; 3] });
        overview.unwrap().save(path("overview.png")).unwrap();
        assert_refused();
    }
    run_json(&directory, &format!("{command} --features color --overwrite"));
    assert_eq!(Mask::open(path("masks/a.png")).unwrap(), create_true_mask());

    fs::remove_file(path("overview.png")).unwrap();
    fs::write(path("report.json"), r#"{"generator": "cocut"}"#).unwrap();
    run_json(&directory, &format!("{command} --features color"));
}

#[test]
fn a_rerun_into_the_output_of_release_0_1_keeps_and_counts_old_masks() {
    let directory = write_photos(&["in/a.png", "in/b.png", "out/masks/a.png", "out/masks/c.png"]);
    fs::copy("tests/data/overview-0.1.0.png", directory.path().join("out/overview.png")).unwrap();
    let output = run_cocut(&directory, "cosegment in -o out --features color");
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && message.contains("Kept 1 mask in"), "{message}");
    assert_eq!(photos_in(directory.path().join("out/masks")).unwrap().len(), 3);
}

#[test]
fn all_damaged_photos_are_named_before_the_weights_are_read() {
    let directory = write_photos(&["in/a.png", "in/c.png"]);
    for name in ["in/b.jpg", "in/d.png"] {
        fs::write(directory.path().join(name), "not a photo").unwrap();
    }
    assert_fails(&directory, "cosegment in -o out --weights missing", &["b.jpg", "d.png"]);
}

#[test]
fn outputs_keep_depth_and_profile_and_show_no_erased_pixel() {
    let (directory, profile) = (tempdir().unwrap(), create_profile());
    let path = |name: &str| directory.path().join(name);
    let is_erased = |x, y| (22..26).contains(&x) && (14..18).contains(&y);
    for (name, background) in [("in/a.png", [0, 0, 65535, 65535]), ("in/b.png", [0, 0, 0, 65535])] {
        let sample = |x, y| match (is_erased(x, y), create_true_mask()[(x, y)]) {
            (true, _) => [0, 65535, 0, 0],
            (_, true) => [60001, 0, 0, 65535],
            _ => background,
        };
        let samples = Raster::from_fn(48, 32, sample).unwrap().into_pixels().into_flattened();
        let photo = Cutout::from_samples(48, 32, 4, Samples::U16(samples)).unwrap();
        photo.with_metadata(Metadata::new(Some(profile.clone()), None)).save(path(name)).unwrap();
    }
    run_json(&directory, "cosegment in -o out --features color");
    let expected =
        Mask::from_fn(48, 32, |x, y| create_true_mask()[(x, y)] && !is_erased(x, y)).unwrap();
    assert_eq!(Mask::open(path("out/masks/a.png")).unwrap(), expected);
    let cutout = Cutout::open(path("out/cutouts/a.png")).unwrap();
    assert!(matches!(cutout.to_samples().0, Samples::U16(samples) if samples.contains(&60001)));
    let overview = Photo::open(path("out/overview.png")).unwrap();
    assert!(overview.pixels().iter().all(|&[red, green, _]| green <= red.saturating_add(40)));
    for metadata in [cutout.metadata(), overview.metadata()] {
        assert_eq!(metadata.icc_profile.as_deref(), Some(&profile[..]));
    }
}

/// The header of an ICC profile of an RGB display, without any tags.
fn create_profile() -> Vec<u8> {
    let mut profile = vec![0; 132];
    profile[3] = 132;
    profile[12..24].copy_from_slice(b"mntrRGB XYZ ");
    profile[36..40].copy_from_slice(b"acsp");
    profile
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let directory = write_photos(&["in/a.png", "in/b.png"]);
    fs::write(directory.path().join("in/broken.jpg"), "not a photo").unwrap();
    fs::create_dir(directory.path().join("empty")).unwrap();
    for (arguments, expected) in [
        ("in -o out", "broken.jpg"),
        ("in/a.png missing.png -o out", "missing.png"),
        ("in/a.png -o out", "two photos"),
        ("empty -o out", "no images"),
        ("in/a.png in/b.png -o out --lambda NaN", "lambda"),
        ("in/a.png in/b.png -o in/a.png", "not a directory"),
    ] {
        assert_fails(&directory, &format!("cosegment {arguments} --features color"), &[expected]);
    }
    assert!(!directory.path().join("out").exists());
    assert_eq!(run_cocut(&directory, "cosegment in").status.code(), Some(2));
}

#[test]
fn the_readme_sample_has_a_high_jaccard_index() {
    let (sample, out) = (Path::new("../../datasets/cup"), tempdir().unwrap());
    for kind in ["images", "masks"] {
        fs::create_dir(out.path().join(kind)).unwrap();
        for file in photos_in(sample.join(kind)).unwrap() {
            fs::copy(&file, out.path().join(file.strip_prefix(sample).unwrap())).unwrap();
        }
    }
    run_json(&out, "cosegment images -o out --features color");
    assert!(run_json(&out, "score out/masks masks")["jaccard"].as_f64().unwrap() > 0.98);
}

#[test]
fn every_model_finds_the_object_and_reports_its_bound() {
    let directory = write_photos(&["in/a.png", "in/b.png"]);
    for name in ["a", "b"] {
        create_true_mask().save(directory.path().join(format!("given/{name}.png"))).unwrap();
    }
    for (flags, has_bound) in [
        ("--model l1", true),
        ("--model l1 --optimizer trust-region --start given --start intersection", false),
        ("--model l2 --lambda 1 --mu -5e0 --iterations 50", true),
        ("--model reward --lambda 0.1", true),
        ("--features color --optimizer dual-em", true),
    ] {
        let result = run_json(&directory, &format!("cosegment in -o out {flags}"));
        assert_eq!(
            Mask::open(directory.path().join("out/masks/b.png")).unwrap(),
            create_true_mask(),
            "{flags}"
        );
        assert_eq!(
            [result["lower_bound"].is_f64(), result["gap"].is_f64()],
            [has_bound; 2],
            "{flags}"
        );
    }
}

#[test]
fn options_that_a_model_does_not_support_are_rejected() {
    let directory = write_photos(&["in/a.png", "in/b.png", "c.png"]);
    for (arguments, expected) in [
        ("in c.png --model l1", "exactly two photos"),
        ("in --model reward --optimizer dual", "has no optimizer dual"),
        ("in --model l2 --optimizer qpbo --memory-limit 0.01", "long side"),
        ("in --model l1 --start intersection", "takes no start"),
        ("in --features color --start .", "no mask for"),
    ] {
        assert_fails(&directory, &format!("cosegment {arguments} -o out"), &[expected]);
    }
    assert!(!directory.path().join("out").exists());
}

#[test]
fn learned_features_are_the_default_and_report_missing_weights() {
    let directory = write_photos(&["in/a.png", "in/b.png"]);
    let advice = ["--weights", "--features color"];
    assert_fails(&directory, "cosegment in -o out --weights missing", &advice);
    assert_fails(&directory, "cosegment in -o out --weights in/a.png", &advice);
    assert_fails(&directory, "cosegment in/a.png -o out", &["cocut segment"]);
    assert_fails(
        &directory,
        "cosegment in -o out --features learned --model l1",
        &["features `color`"],
    );
    assert!(!directory.path().join("out").exists());
}

#[test]
fn scribbles_keep_their_labels_and_must_fit_a_photo() {
    let directory = write_photos(&["in/a.png", "in/b.png"]);
    let paint_scribbles = |name: &str, width| {
        let dot = |x, y| if (x, y) == (2, 2) { [0, 255, 0] } else { [0; 3] };
        Photo::from_fn(width, 32, dot).unwrap().save(directory.path().join(name)).unwrap();
    };
    for (name, width) in [("good/a.png", 48), ("narrow/a.png", 40), ("stray/c.png", 48)] {
        paint_scribbles(name, width);
    }
    let command =
        |scribbles| format!("cosegment in -o out --features color --scribbles {scribbles}");
    assert_fails(&directory, &command("narrow"), &["a.png", "40x32"]);
    assert_fails(&directory, &command("stray"), &["c.png", "not named like"]);
    assert_fails(&directory, &command("in"), &["no scribbles"]);
    assert_fails(&directory, &command("good --model l1"), &["scribbles need"]);
    run_json(&directory, &command("good"));
    assert!(Mask::open(directory.path().join("out/masks/a.png")).unwrap()[(2, 2)]);
}

#[test]
#[ignore = "downloads the weights"]
fn learned_features_cut_the_sample_and_name_a_photo_without_the_cup() {
    let (sample, out) =
        (fs::canonicalize("../../datasets/cup").unwrap(), write_photos(&["images/other.png"]));
    for file in photos_in(sample.join("images")).unwrap() {
        fs::copy(&file, out.path().join(file.strip_prefix(&sample).unwrap())).unwrap();
    }
    let empty = run_json(&out, "cosegment images -o out")["empty"].to_string();
    assert!(empty.contains("other.png") && !empty.contains(','), "{empty}");
    for truth in photos_in(sample.join("masks")).unwrap() {
        let mask =
            Mask::open(out.path().join("out/masks").join(truth.file_name().unwrap())).unwrap();
        let score = cocut::image::Score::of(&mask, &Mask::open(truth).unwrap().into()).unwrap();
        assert!(score.jaccard > 0.95, "{score:?}");
    }
}
