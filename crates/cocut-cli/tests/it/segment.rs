//! `cocut segment` and `cocut trace`.

use std::fs::{self, File};

use cocut::formats::numpy::write_npy;
use cocut::image::{Cutout, Mask, Photo, Volume};
use ndarray::ArrayD;
use tempfile::TempDir;

use crate::{assert_fails, run_json};

fn create_disc(center_x: usize) -> Mask {
    Mask::from_fn(90, 50, |x, y| x.abs_diff(center_x).pow(2) + y.abs_diff(25).pow(2) < 260).unwrap()
}

/// `photo.png` has an orange disc and a white one, on blue.
fn create_directory() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let color = |left, right| {
        if left {
            [230, 130, 20]
        } else if right {
            [240; 3]
        } else {
            [20, 50, 120]
        }
    };
    create_disc(22)
        .zip_map(&create_disc(66), color)
        .unwrap()
        .save(directory.path().join("photo.png"))
        .unwrap();
    directory
}

/// Paints a 5x5 square at each position on a transparent layer.
fn paint_scribbles(directory: &TempDir, name: &str, squares: &[([usize; 2], [u8; 3])]) {
    let color = |x: usize, y: usize| {
        let square = squares.iter().find(|([i, j], _)| x.abs_diff(*i) < 3 && y.abs_diff(*j) < 3);
        square.map_or([0; 4], |&(_, [r, g, b])| [r, g, b, 255])
    };
    Cutout::from_fn(90, 50, color).unwrap().save(directory.path().join(name)).unwrap();
}

fn read_mask(directory: &TempDir) -> Mask {
    Mask::open(directory.path().join("mask.png")).unwrap()
}

#[test]
fn every_kind_of_hint_finds_the_orange_disc() {
    let directory = create_directory();
    paint_scribbles(
        &directory,
        "scribbles.png",
        &[([22, 25], [0, 255, 0]), ([66, 25], [255, 0, 0]), ([44, 4], [255, 0, 0])],
    );
    for hints in [
        "--box -5,3,44,47 --features color --cutout cutout.png",
        "--scribbles scribbles.png --appearance histogram --save-models models.json",
        "--models models.json",
        "--object 22,25 --background 66,25 --background 44,4 --features color",
        "--box 2,3,44,47 --appearance intensity --smoothness 0 --length 2 --flux 1 --bias -0.1",
    ] {
        let report = run_json(&directory, &format!("segment photo.png {hints} -o mask.png"));
        assert_eq!(read_mask(&directory), create_disc(22), "{hints}");
        assert!(report["energy"].is_f64() && report["seconds"].is_f64());
    }
    run_json(&directory, "segment photo.png --expected 240,60 -o mask.png");
    assert_eq!(read_mask(&directory), create_disc(66));
    run_json(&directory, "segment photo.png --ratio bright -o mask.png");
    assert!(read_mask(&directory)[(66, 25)] && !read_mask(&directory)[(22, 25)]);
}

#[test]
fn models_of_version_1_stay_readable() {
    let directory = create_directory();
    let gaussians = r#"
        "object": {"mixture": {"components": [
            {"weight": 1, "mean": [230, 130, 20], "covariance": [[99, 0, 0], [0, 99, 0], [0, 0, 99]]}
        ]}},
        "background": {"intensity": {"mean": [130, 150, 180], "variance": 9000}}"#;
    let histograms = r#"
        "object": {"histogram": {"step": 16, "shares": [[[14, 8, 1], 1.0]]}},
        "background": {"histogram": {"step": 16, "shares": [[[1, 3, 7], 0.7], [[15, 15, 15], 0.3]]}}"#;
    for models in [gaussians, histograms] {
        let text = format!(r#"{{"version": 1, "channels": 3, {models}}}"#);
        fs::write(directory.path().join("models.json"), format!("\u{feff}{text}\r\n")).unwrap();
        run_json(&directory, "segment photo.png --models models.json -o mask.png");
        assert_eq!(read_mask(&directory), create_disc(22), "{models}");
    }
}

#[test]
fn several_objects_get_their_scribble_colors() {
    let directory = create_directory();
    paint_scribbles(
        &directory,
        "scribbles.png",
        &[([22, 25], [0, 255, 0]), ([66, 25], [0, 0, 255]), ([44, 4], [255, 0, 0])],
    );
    let command =
        "segment photo.png --scribbles scribbles.png --features color -o labels.png --objects";
    run_json(&directory, &format!("{command} 0,255,0 0,0,255"));
    let expected = create_disc(22)
        .zip_map(&create_disc(66), |left, right| [0, 255 * u8::from(left), 255 * u8::from(right)]);
    assert_eq!(Photo::open(directory.path().join("labels.png")).unwrap(), expected.unwrap());
    assert_fails(&directory, &format!("{command} 0,255,0 255,255,0"), &["no scribbles in #ffff00"]);
}

#[test]
fn bad_hints_are_named_before_any_weights_are_needed() {
    let directory = create_directory();
    paint_scribbles(&directory, "green.png", &[([22, 25], [0, 255, 0])]);
    Photo::from_fn(9, 5, |_, _| [0, 255, 0])
        .unwrap()
        .save(directory.path().join("small.png"))
        .unwrap();
    fs::write(directory.path().join("models.json"), "{}").unwrap();
    fs::write(directory.path().join("later.json"), r#"{"version": 2}"#).unwrap();
    for (rest, expected) in [
        ("--models later.json -o mask.png", "version 2"),
        ("--expected 9,99 --features learned -o mask.png", "not learned features"),
        ("--box 5,5,5,9 -o mask.png", "the box is empty"),
        ("--box 95,5,99,9 -o mask.png", "misses the image"),
        ("--box 1,2,3,4,5,6 -o mask.png", "X0,Y0,X1,Y1"),
        ("--scribbles green.png -o mask.png", "only the object"),
        ("--scribbles small.png -o mask.png", "9x5"),
        ("--object 90,1 --background 1,1 -o mask.png", "90,1 is not in the image"),
        ("--models models.json -o mask.png", "models.json"),
        ("--box 1,1,9,9 -o photo.png", "would replace the input"),
        ("--box 1,1,9,9 -o mask.jpg", ".png"),
    ] {
        assert_fails(
            &directory,
            &format!("segment photo.png --weights missing {rest}"),
            &[expected],
        );
    }
    assert!(!directory.path().join("mask.png").exists());
}

#[test]
fn a_volume_mask_keeps_the_spacing() {
    let directory = tempfile::tempdir().unwrap();
    let save = |name: &str, array: &ArrayD<i16>| {
        write_npy(File::create(directory.path().join(name)).unwrap(), array.view()).unwrap()
    };
    let truth =
        ArrayD::from_shape_fn(vec![6, 10, 14], |index| (2..5).contains(&index[0]) && index[2] > 7);
    save("scan.npy", &truth.mapv(|inside| if inside { 900 } else { -1000 }));
    let mut seeds = truth.mapv(|_| 0);
    (seeds[[3, 5, 12]], seeds[[0, 0, 0]]) = (1, 2);
    save("seeds.npy", &seeds);

    for (hints, name) in [
        ("--scribbles seeds.npy", "a.nii.gz"),
        ("--object 12,5,3 --background 0,0,0", "b.tif"),
        ("--box 6,0,1,14,10,6", "c.nii"),
    ] {
        run_json(&directory, &format!("segment scan.npy {hints} --spacing 0.5,1,3 -o {name}"));
        let result = Volume::open(directory.path().join(name)).unwrap();
        assert_eq!(
            (result.values(), result.spacing()),
            (truth.mapv(f32::from).view(), &[3.0, 1.0, 0.5][..])
        );
    }
    assert_eq!(run_json(&directory, "segment b.tif --expected 1,0 -o d.npy")["area"], 180);
    seeds[[1, 2, 3]] = 7;
    save("seeds.npy", &seeds);
    assert_fails(&directory, "segment scan.npy --scribbles seeds.npy -o e.npy", &["7 at 3,2,1"]);
}

#[test]
fn tracing_follows_the_disc() {
    let directory = create_directory();
    for task in ["--around 20,27", "--points 22,9 39,25 22,42 6,25 --close --overlay overlay.jpg"] {
        assert_eq!(
            run_json(&directory, &format!("trace photo.png {task} -o mask.png"))["closed"],
            true
        );
        assert_eq!(read_mask(&directory), create_disc(22), "{task}");
    }
    run_json(&directory, "trace photo.png --points 40,2 42,2 -o path.csv");
    assert_eq!(
        fs::read_to_string(directory.path().join("path.csv")).unwrap(),
        "x,y\n40,2\n41,2\n42,2\n"
    );
    assert_fails(&directory, "trace photo.png --around 90,2 -o mask.png", &["90,2 is outside"]);
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn four_seeds_segment_the_vessels_of_a_ct_scan() {
    let (directory, data) = (tempfile::tempdir().unwrap(), std::env::var("COCUT_DATA").unwrap());
    fs::copy(format!("{data}/volumes/CT_AVM.nii.gz"), directory.path().join("scan.nii.gz"))
        .unwrap();
    let seeds =
        "--object 65,113,30 --object 97,26,90 --background 10,10,10 --background 128,200,20";
    run_json(&directory, &format!("segment scan.nii.gz {seeds} -o mask.nii.gz"));
    let [scan, mask] = ["scan.nii.gz", "mask.nii.gz"]
        .map(|name| Volume::open(directory.path().join(name)).unwrap());
    assert_eq!(scan.spacing(), mask.spacing());
    let get_object_fraction = |within: fn(f32) -> bool| {
        let labels: Vec<f32> = scan
            .voxels()
            .iter()
            .zip(mask.voxels())
            .filter(|(value, _)| within(**value))
            .map(|(_, &label)| label)
            .collect();
        labels.iter().sum::<f32>() / labels.len() as f32
    };
    assert!(
        get_object_fraction(|value| value > 250.0) > 0.99
            && get_object_fraction(|value| value < 30.0) < 0.001
    );
}
