use std::fs;
use std::io::{self, Write};

use cocut_image::{Cutout, Mask, Photo, Truth, photos_in, write_atomically};
use image::{DynamicImage, GrayImage, ImageFormat, RgbImage};
use tempfile::tempdir;

use crate::{make_quadrants, mean_difference};

fn reference() -> DynamicImage {
    RgbImage::from_raw(32, 16, make_quadrants().pixels().as_flattened().to_vec()).unwrap().into()
}

#[test]
fn cmyk_palette_progressive_and_rotated_files_read_like_the_plain_photo() {
    let paths = photos_in("tests/forms").unwrap();
    assert!(paths.len() >= 16);
    for path in paths {
        let photo = Photo::open(&path).unwrap();
        assert!(mean_difference(&photo, &make_quadrants()) < 6.0, "{}", path.display());
    }
}

#[test]
fn format_is_detected_by_signature() {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    let directory = tempdir().unwrap();
    let path = directory.path().join("photo.JPG");
    for format in [Png, Bmp, Gif, Tiff, WebP] {
        reference().save_with_format(&path, format).unwrap();
        assert_eq!(Photo::open(&path).unwrap(), make_quadrants(), "{format:?}");
    }
}

#[test]
fn sixteen_bit_alpha_and_gray_convert_to_rgb() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("photo.png");
    let forms: [DynamicImage; 3] = [
        reference().to_rgb16().into(),
        reference().to_rgba8().into(),
        reference().to_rgba16().into(),
    ];
    for form in forms {
        form.save(&path).unwrap();
        assert_eq!(Photo::open(&path).unwrap(), make_quadrants());
    }
    GrayImage::from_raw(2, 1, vec![7, 200]).unwrap().save(&path).unwrap();
    assert_eq!(Photo::open(&path).unwrap().pixels(), [[7; 3], [200; 3]]);
}

#[test]
fn a_huge_header_is_refused_with_the_limit() {
    let message = Photo::open("tests/60000x60000.png").unwrap_err().to_string();
    assert!(message.contains("60000x60000 pixels") && message.contains("250000000"), "{message}");
    assert!(Photo::from_fn(usize::MAX, 2, |_, _| [0; 3]).is_err());
    assert!(Photo::new(0, 0, Vec::new()).is_err());
    assert!(Photo::from_rgb(2, 2, vec![0; 11]).is_err());
}

#[test]
fn truncated_empty_and_missing_files_are_errors_that_name_the_file() {
    let directory = tempdir().unwrap();
    let noise =
        Photo::from_fn(99, 99, |x, y| [(x * y) as u8, (x * 37) as u8, (y * y) as u8]).unwrap();
    for name in ["photo.png", "photo.jpg"] {
        let path = directory.path().join(name);
        assert!(Photo::open(&path).unwrap_err().to_string().contains(name));
        noise.save(&path).unwrap();
        let bytes = fs::read(&path).unwrap();
        for length in [0, 20, bytes.len() / 2, bytes.len() * 9 / 10] {
            fs::write(&path, &bytes[..length]).unwrap();
            assert!(Photo::open(&path).unwrap_err().to_string().contains(name));
        }
    }
}

#[test]
fn directory_listing_has_only_photos() {
    let directory = tempdir().unwrap();
    for name in ["b.JPG", "a.png", "c.heic", "._a.png", ".DS_Store", "Thumbs.db", "notes.txt"] {
        fs::write(directory.path().join(name), "").unwrap();
    }
    fs::create_dir(directory.path().join("album.jpg")).unwrap();
    let expected = ["a.png", "b.JPG", "c.heic"].map(|name| directory.path().join(name));
    assert_eq!(photos_in(&directory).unwrap(), expected);
}

#[test]
fn masks_and_cutouts_round_trip() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("new/deep/mask.png");
    let mask = Mask::from_fn(32, 16, |x, y| x > y).unwrap();
    mask.save(&path).unwrap();
    assert_eq!(Mask::open(&path).unwrap(), mask);
    assert!(mask.save(path.with_extension("jpg")).is_err());

    let cutout = make_quadrants().cutout(&mask).unwrap();
    assert_eq!((cutout[(1, 0)], cutout[(0, 1)]), ([200, 30, 30, 255], [0; 4]));
    cutout.save(&path).unwrap();
    assert_eq!(Cutout::open(&path).unwrap(), cutout);
}

#[test]
fn masks_may_be_zero_and_one_and_truth_may_be_mixed() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("mask.png");
    GrayImage::from_raw(2, 1, vec![0, 1]).unwrap().save(&path).unwrap();
    assert_eq!(Mask::open(&path).unwrap().pixels(), [false, true]);
    GrayImage::from_raw(3, 1, vec![0, 128, 255]).unwrap().save(&path).unwrap();
    assert_eq!(Truth::open(&path).unwrap().pixels(), [Some(false), None, Some(true)]);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("result");
    fs::write(&path, "old").unwrap();
    let failed = write_atomically(&path, |file| {
        file.write_all(&[0; 1 << 20])?;
        Err(io::Error::other("the disk is full"))
    });
    assert!(failed.unwrap_err().to_string().contains("the disk is full"));
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);

    write_atomically(&path, |file| file.write_all(b"new")).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
}

#[test]
fn gray_tiff_levels_are_independent_of_bit_depth() {
    for name in ["4-bit", "float", "opacity"] {
        let photo = Photo::open(format!("tests/grey/{name}.tif")).unwrap();
        assert_eq!(photo.pixels(), [0, 85, 255, 17, 170, 34].map(|level| [level; 3]), "{name}");
    }
}

#[test]
#[cfg(unix)]
fn writing_follows_links_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempdir().unwrap();
    let [link, file, reference] =
        ["link", "new/file", "plain"].map(|name| directory.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("new/file", &link).unwrap();
    fs::write(&reference, "").unwrap();
    write_atomically(&link, |file| file.write_all(b"first")).unwrap();
    assert_eq!(mode(&file), mode(&reference));

    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    write_atomically(&link, |file| file.write_all(b"second")).unwrap();
    assert_eq!((fs::read(&file).unwrap(), mode(&file)), (b"second".to_vec(), 0o640));
    assert!(link.is_symlink());
}
