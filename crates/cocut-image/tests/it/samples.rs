//! Alpha, bit depth and sample ranges.

use std::fs::File;

use cocut_image::{Cutout, Mask, Photo, Samples, Truth, find_strokes};
use image::{ImageBuffer, Luma, RgbaImage};
use tempfile::tempdir;
use tiff::encoder::{TiffEncoder, colortype};

use crate::{make_quadrants, mean_difference};

/// A deterministic texture with values from `low` to `high`.
fn create_texture(low: u16, high: u16) -> Vec<u16> {
    (0..64 * 64).map(|index: u32| low + (index * 7919 % u32::from(high - low + 1)) as u16).collect()
}

fn create_gray_photo(values: Vec<u16>) -> Photo {
    Photo::from_samples(64, 64, 1, Samples::U16(values)).unwrap()
}

#[test]
fn erased_pixels_stay_erased_and_partial_alpha_is_kept() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("photo.png");
    let open = |hidden: [u8; 4]| {
        let bytes = [hidden, [10, 20, 30, 100], [40, 50, 60, 255]].concat();
        RgbaImage::from_raw(3, 1, bytes).unwrap().save(&path).unwrap();
        Photo::open(&path).unwrap()
    };
    let photo = open([200, 0, 0, 0]);
    assert_eq!(photo, open([0, 99, 0, 0]));
    assert_eq!(photo.transparent_pixels().unwrap().pixels(), [true, false, false]);

    let expected = [[0; 4], [10, 20, 30, 100], [40, 50, 60, 255]];
    assert_eq!(Cutout::open(&path).unwrap().pixels(), expected);
    assert_eq!(photo.cutout(&photo.map(|_| true)).unwrap().pixels(), expected);
    photo.crop([0, 0, 2, 1]).unwrap().save(&path).unwrap();
    assert_eq!(image::open(&path).unwrap().as_bytes(), expected[..2].as_flattened());
    let resized = photo.resized(30, 1).unwrap().to_cutout();
    assert_eq!((resized[(0, 0)], resized[(29, 0)][3]), ([0; 4], 255));
}

#[test]
fn the_matte_differs_from_the_visible_colors() {
    for (levels, matte) in [([0, 0], 255), ([255, 255], 0), ([0, 255], 128)] {
        let samples = Samples::U8(vec![0, 0, levels[0], 255, levels[1], 255]);
        assert_eq!(Photo::from_samples(3, 1, 2, samples).unwrap()[(0, 0)], [matte; 3]);
    }
}

#[test]
fn overwritten_pixels_replace_their_original_samples() {
    let samples = Samples::U16(vec![9, 0, 4000, 65535, 100, 65535]);
    let mut photo = Photo::from_samples(3, 1, 2, samples).unwrap();
    photo.pixels_mut()[..2].fill([0, 255, 0]);
    assert_eq!(photo.transparent_pixels(), None);
    let expected = [[0, 4095, 0], [0, 4095, 0], [100; 3]].concat();
    assert_eq!(photo.to_samples(), (Samples::U16(expected), 3));
}

#[test]
fn every_bit_depth_and_float_range_gives_the_8_bit_levels() {
    let expected = make_quadrants();
    let scale = |white: f32| {
        expected.pixels().as_flattened().iter().map(move |&level| f32::from(level) / 255.0 * white)
    };
    for white in [255.0, 1023.0, 4095.0, 16383.0, 65535.0] {
        let samples = Samples::U16(scale(white).map(|value| value.round() as u16).collect());
        assert_eq!(Photo::from_samples(32, 16, 3, samples).unwrap(), expected, "{white}");
    }
    let directory = tempdir().unwrap();
    let path = directory.path().join("float.tif");
    for white in [1.0, 255.0, 4095.0] {
        let values: Vec<f32> = scale(white).collect();
        let mut encoder = TiffEncoder::new(File::create(&path).unwrap()).unwrap();
        encoder.write_image::<colortype::RGB32Float>(32, 16, &values).unwrap();
        assert_eq!(Photo::open(&path).unwrap(), expected, "{white}");
        assert_eq!(Photo::from_samples(32, 16, 3, Samples::F32(values)).unwrap(), expected);
    }
    let dark = Photo::from_samples(2, 1, 1, Samples::U16(vec![3 * 257, 9 * 257])).unwrap();
    assert_eq!(dark.pixels(), [[3; 3], [9; 3]]);
}

#[test]
fn narrow_ranges_are_stretched() {
    for values in [[200, 255], [200, 256], [29_000, 30_500]] {
        let photo = Photo::from_samples(2, 1, 1, Samples::U16(values.to_vec())).unwrap();
        assert_eq!(photo.pixels(), [[0; 3], [255; 3]], "{values:?}");
    }
    let photo = Photo::from_samples(3, 1, 1, Samples::F32(vec![-20.0, f32::NAN, 35.5])).unwrap();
    assert_eq!(photo.sample_range(), Some([-20.0, 35.5]));
    assert_eq!(photo.transparent_pixels().unwrap().pixels(), [false, true, false]);
    for value in [-7.5, 0.0, 0.123, 1e30, f32::INFINITY] {
        let flat = Photo::from_samples(1, 1, 1, Samples::F32(vec![value])).unwrap();
        assert!(flat.sample_range().is_some_and(|[black, white]| black < white), "{value}");
    }
}

#[test]
fn hot_pixels_and_black_padding_do_not_flatten_the_contrast() {
    let mut twelve_bit = create_texture(100, 4000);
    let expected = create_gray_photo(twelve_bit.clone());
    twelve_bit[77] = u16::MAX;
    assert!(mean_difference(&create_gray_photo(twelve_bit), &expected) < 0.1);

    let mut thermal = create_texture(29_000, 29_600);
    (thermal[2000], thermal[3000]) = (u16::MAX, 1);
    assert_eq!(create_gray_photo(thermal.clone()).sample_range(), Some([29_000.0, 29_600.0]));
    thermal[..1000].fill(0);
    let [black, white] = create_gray_photo(thermal).sample_range().unwrap();
    assert!((28_400.0..=29_000.0).contains(&black) && (29_600.0..=30_200.0).contains(&white));
}

#[test]
fn sixteen_bit_cutouts_keep_their_values() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("photo.png");
    let values = create_texture(400, 700);
    ImageBuffer::<Luma<u16>, _>::from_raw(64, 64, values.clone()).unwrap().save(&path).unwrap();
    let mask = Mask::from_fn(64, 64, |x, _| x % 2 == 0).unwrap();
    Photo::open(&path).unwrap().cutout(&mask).unwrap().save(&path).unwrap();
    let saved = image::open(&path).unwrap();
    for (index, pixel) in saved.as_rgba16().unwrap().pixels().enumerate() {
        let value = values[index];
        assert_eq!(pixel.0, if index % 2 == 0 { [value, value, value, 65535] } else { [0; 4] });
    }
}

#[test]
fn unified_photos_map_equal_values_to_equal_levels() {
    let photos = [900, 4000].map(|high| create_gray_photo(create_texture(300, high)));
    assert_ne!(photos[0][(0, 0)], photos[1][(0, 0)]);
    let unified = Photo::unify_levels(&photos.each_ref()).unwrap();
    assert_eq!([unified[0][(0, 0)], unified[1][(0, 0)]], [[19; 3]; 2]);
    assert_eq!(unified[0].to_samples(), photos[0].to_samples());
}

#[test]
fn invalid_samples_and_ranges_are_errors() {
    for (channel_count, length) in [(0, 0), (5, 5), (3, 4)] {
        assert!(Photo::from_samples(1, 1, channel_count, Samples::U16(vec![1; length])).is_err());
    }
    assert!(make_quadrants().with_sample_range([1.0, 1.0]).is_err());
}

#[test]
fn masks_may_be_silhouettes_or_floats() {
    let silhouette = Mask::from_samples(2, 1, 2, Samples::U8(vec![0, 0, 0, 255])).unwrap();
    assert_eq!(silhouette.pixels(), [false, true]);
    let truth = Truth::from_samples(4, 1, 1, Samples::F32(vec![0.0, 9.0, 128.0, 255.0])).unwrap();
    assert_eq!(truth.pixels(), [Some(false), Some(false), None, Some(true)]);
}

#[test]
fn black_is_a_scribble_color_when_it_is_named() {
    let colors = [[255; 3], [0; 3]];
    let expected = Mask::from_fn(32, 16, |x, _| x < 8).unwrap().map(|left| Some(u8::from(!left)));
    // The second has compression noise, and the dark photo resembles the black pixels.
    for (black, photo) in
        [(0, make_quadrants()), (5, make_quadrants()), (0, make_quadrants().map(|_| [0; 3]))]
    {
        let painting = expected.map(|label| match label {
            Some(0) => [255; 4],
            _ => [black, black, black, 255],
        });
        assert_eq!(find_strokes(&painting, &photo, &colors).unwrap(), expected);
    }
}

#[test]
fn a_painted_copy_of_a_transparent_photo_has_only_its_scribbles() {
    let mut painting =
        make_quadrants().cutout(&Mask::from_fn(32, 16, |x, _| x > 3).unwrap()).unwrap();
    let photo = painting.to_photo();
    painting[(9, 12)] = [0, 255, 0, 255];
    let scribbles = find_strokes(&painting, &photo, &[[0, 255, 0], [255, 0, 0]]).unwrap();
    assert_eq!((scribbles[(9, 12)], scribbles.pixels().iter().flatten().count()), (Some(0), 1));
}
