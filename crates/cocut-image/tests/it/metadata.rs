//! Colour profiles and resolution.

use std::fs::{self, File};
use std::path::Path;

use cocut_image::{Cutout, Metadata, Photo};
use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
use image::{ExtendedColorType, ImageEncoder};
use moxcms::ColorProfile;
use tempfile::tempdir;
use tiff::encoder::{Rational, TiffEncoder, colortype};
use tiff::tags::{ResolutionUnit, Tag};

use crate::make_quadrants;

fn create_p3_profile() -> Vec<u8> {
    ColorProfile::new_display_p3().encode().unwrap()
}

fn read_metadata(path: &Path) -> (Option<Vec<u8>>, Option<[f64; 2]>) {
    let Metadata { icc_profile, dpi, .. } = Cutout::open(path).unwrap().metadata().clone();
    (icc_profile, dpi.map(|dpi| dpi.map(f64::round)))
}

#[test]
fn outputs_carry_the_profile_and_rotated_dpi_but_no_exif() {
    let directory = tempdir().unwrap();
    let input = directory.path().join("input.jpg");
    let mut encoder = JpegEncoder::new(File::create(&input).unwrap());
    encoder.set_icc_profile(create_p3_profile()).unwrap();
    encoder.set_pixel_density(PixelDensity { density: (300, 150), unit: PixelDensityUnit::Inches });
    let orientation_6 = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    encoder.set_exif_metadata([&orientation_6[..], b"52N 13E"].concat()).unwrap();
    encoder
        .write_image(make_quadrants().pixels().as_flattened(), 32, 16, ExtendedColorType::Rgb8)
        .unwrap();

    let photo = Photo::open(&input).unwrap();
    let mask = photo.map(|_| true);
    let paths =
        ["a.jpg", "a.png", "cutout.png", "mask.png"].map(|name| directory.path().join(name));
    photo.save(&paths[0]).unwrap();
    photo.crop([1, 1, 9, 9]).unwrap().save(&paths[1]).unwrap();
    photo.cutout(&mask).unwrap().save(&paths[2]).unwrap();
    mask.save(&paths[3]).unwrap();
    for path in &paths {
        let profile = (path != &paths[3]).then(create_p3_profile);
        assert_eq!(read_metadata(path), (profile, Some([150.0, 300.0])), "{}", path.display());
        assert!(!fs::read(path).unwrap().windows(7).any(|bytes| bytes == b"52N 13E"));
    }
    assert_eq!(photo.resized(8, 16).unwrap().metadata().dpi, Some([75.0, 150.0]));
}

#[test]
fn a_profile_is_written_only_with_pixels_of_its_color_space() {
    let directory = tempdir().unwrap();
    let gray_profile = ColorProfile::new_gray_with_gamma(1.8).encode().unwrap();
    let mut cmyk_profile = create_p3_profile();
    cmyk_profile[16..20].copy_from_slice(b"CMYK");
    let gray = make_quadrants().map(|[level, ..]| [level; 3]);
    for name in ["photo.png", "photo.jpg"] {
        let path = directory.path().join(name);
        for (photo, profile, is_kept) in [
            (&gray, &gray_profile, true),
            (&make_quadrants(), &gray_profile, false),
            (&gray, &cmyk_profile, false),
        ] {
            photo
                .clone()
                .with_metadata(Metadata::new(Some(profile.clone()), None))
                .save(&path)
                .unwrap();
            assert_eq!(read_metadata(&path).0.as_ref(), is_kept.then_some(profile));
            assert_eq!(image::open(&path).unwrap().color().has_color(), !is_kept);
            assert!(crate::mean_difference(&Photo::open(&path).unwrap(), photo) < 2.0);
        }
    }
}

#[test]
fn tiff_profile_resolution_and_premultiplied_alpha_are_read() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("photo.tif");
    let mut encoder = TiffEncoder::new(File::create(&path).unwrap()).unwrap();
    let mut image = encoder.new_image::<colortype::RGBA8>(1, 1).unwrap();
    image.resolution(ResolutionUnit::Centimeter, Rational { n: 100, d: 1 });
    image.encoder().write_tag(Tag::IccProfile, &create_p3_profile()[..]).unwrap();
    image.encoder().write_tag(Tag::ExtraSamples, 1_u16).unwrap();
    image.write_data(&[40, 20, 0, 51]).unwrap();
    assert_eq!(read_metadata(&path), (Some(create_p3_profile()), Some([254.0; 2])));
    assert_eq!(Cutout::open(&path).unwrap().pixels(), [[200, 100, 0, 51]]);
}

#[test]
fn png_gamma_is_kept() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("linear.png");
    let mut encoder = png::Encoder::new(File::create(&path).unwrap(), 1, 1);
    encoder.set_source_gamma(png::ScaledFloat::new(1.0));
    encoder.write_header().unwrap().write_image_data(&[7]).unwrap();
    Photo::open(&path).unwrap().save(&path).unwrap();
    let decoder = png::Decoder::new(std::io::Cursor::new(fs::read(&path).unwrap()));
    assert_eq!(decoder.read_info().unwrap().info().gama_chunk, Some(png::ScaledFloat::new(1.0)));
}

#[test]
fn unified_photos_are_converted_to_the_first_profile() {
    let p3 = make_quadrants().with_metadata(Metadata::new(Some(create_p3_profile()), None));
    let srgb_red = Photo::new(1, 1, vec![[255, 0, 0]]).unwrap();
    let unified = Photo::unify_levels(&[&p3, &srgb_red]).unwrap();
    let expected = Photo::new(1, 1, vec![[234, 51, 35]]).unwrap();
    assert!(crate::mean_difference(&unified[1], &expected) <= 1.0, "{:?}", unified[1].pixels());
    assert_eq!(unified[1].metadata(), p3.metadata());
}
