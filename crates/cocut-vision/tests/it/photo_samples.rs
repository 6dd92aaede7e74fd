//! Alpha, bit depth and metadata from input to output.

use cocut_image::{Cutout, Mask, Metadata, Photo, Raster, Samples};
use cocut_vision::{motion, objects, restore, stereo, stitch, texture};

fn hash_position(x: usize, y: usize) -> u16 {
    let hash = ((x + 1000 * y) as u32).wrapping_mul(0x9e37_79b9).rotate_left(13);
    (hash.wrapping_mul(0x85eb_ca6b) >> 16) as u16
}

fn create_metadata() -> Metadata {
    Metadata::new(Some([&[0; 16][..], b"RGB "].concat()), Some([300.0; 2]))
}

/// A 48x32 photo from 16-bit `[grey, alpha]` samples.
fn create_photo(get_sample: impl Fn(usize, usize) -> [u16; 2]) -> Photo {
    let values = Raster::from_fn(48, 32, get_sample).unwrap().into_pixels().into_flattened();
    Photo::from_samples(48, 32, 2, Samples::U16(values)).unwrap().with_metadata(create_metadata())
}

fn get_gray_alpha(picture: &Cutout) -> Vec<[u16; 2]> {
    let (Samples::U16(values), 4) = picture.to_samples() else { panic!("expected 16-bit RGBA") };
    values.chunks(4).map(|pixel| [pixel[0], pixel[3]]).collect()
}

#[test]
fn restoration_keeps_alpha_depth_and_metadata() {
    let get_alpha = |x: usize| [0, 30_069, 65_535][x / 16];
    let get_value = |y: usize| if y < 16 { 1000 } else { 3000 };
    let photo = create_photo(|x, y| [get_value(y) + hash_position(x, y) % 200 - 100, get_alpha(x)]);
    let options = restore::Options { noise: Some(4.0), ..Default::default() };
    let picture = restore::restore(&photo, None, &options).unwrap().picture;
    assert_eq!(picture.metadata(), &create_metadata());
    let mut total_error = 0;
    for (index, [value, alpha]) in get_gray_alpha(&picture.to_cutout()).into_iter().enumerate() {
        let expected = if alpha == 0 { 0 } else { get_value(index / 48) };
        assert_eq!(alpha, get_alpha(index % 48));
        total_error += usize::from(value.abs_diff(expected));
    }
    let mean_error = total_error / (32 * 32);
    assert!(mean_error < 20, "the mean error is {mean_error}, and that of the noise is 50");

    let known = Mask::from_fn(48, 32, |x, _| x >= 16).unwrap();
    let inpainted = restore::restore(&photo, Some(&known), &Default::default()).unwrap().picture;
    assert_eq!(inpainted.transparent_pixels(), None);

    let binary = Photo::new(1, 1, vec![[0; 3]]).unwrap().with_metadata(create_metadata());
    let picture = restore::restore(&binary, None, &Default::default()).unwrap().picture;
    assert_eq!(picture.metadata(), &create_metadata());
}

#[test]
fn a_texture_consists_of_original_samples() {
    let sample = create_photo(|x, y| [hash_position(x, y) % 4096, 65_535 * u16::from(x % 8 > 0)]);
    let picture = texture::texture(&sample, &Default::default()).unwrap().picture;
    assert_eq!(picture.metadata(), &create_metadata());
    assert!(picture.transparent_pixels().is_some());
    let samples = get_gray_alpha(&sample.to_cutout());
    assert!(get_gray_alpha(&picture.to_cutout()).iter().all(|pixel| samples.contains(pixel)));
}

#[test]
fn stitching_compares_and_copies_values_across_different_ranges() {
    let get_value = |x: usize, y: usize| hash_position(x, y) % if x < 32 { 1000 } else { 4000 };
    let photos = [0..32, 16..48].map(|columns| {
        create_photo(|x, y| [get_value(x, y), 65_535 * u16::from(columns.contains(&x))]).to_cutout()
    });
    assert_ne!(photos[0].sample_range(), photos[1].sample_range());
    let solution = stitch::stitch(&photos, &Default::default()).unwrap();
    assert_eq!(solution.energy, 32, "one straight seam between equal values");
    assert_eq!(solution.picture.metadata(), &create_metadata());
    let expected = create_photo(|x, y| [get_value(x, y), 65_535]).to_cutout();
    assert_eq!(get_gray_alpha(&solution.picture), get_gray_alpha(&expected));
}

#[test]
fn stereo_and_motion_use_one_range_for_both_photos() {
    let left = create_photo(|x, y| [hash_position(x, y) % 1000, 65_535]);
    let right =
        create_photo(|x, y| [hash_position(x + 3, y) % if x < 45 { 1000 } else { 4000 }, 65_535]);
    let unified_left = left.with_sample_range(right.sample_range().unwrap()).unwrap();
    assert_ne!(left, unified_left);

    let options = stereo::Options { disparities: 8, ..Default::default() };
    let [actual, expected] =
        [&left, &unified_left].map(|left| stereo::stereo(left, &right, &options).unwrap());
    assert_eq!(actual.energy, expected.energy);
    assert_eq!(actual.picture(7.0).metadata(), &Metadata::new(None, Some([300.0; 2])));
    let [actual, expected] = [&left, &unified_left]
        .map(|left| motion::motion(left, &right, &Default::default()).unwrap());
    assert_eq!(actual.energy, expected.energy);
}

#[test]
fn transparent_pixels_belong_to_no_object() {
    let photo = create_photo(|x, y| [1000 + 2000 * u16::from(x < 24), 65_535 * u16::from(y != 9)]);
    let scribbles =
        Raster::from_fn(48, 32, |x, _| [5, 40].contains(&x).then_some(1 + x as u8 / 24));
    let solution = objects::segment_objects(&photo, &scribbles.unwrap(), &Default::default());
    let expected = Raster::from_fn(48, 32, |x, y| if y == 9 { 0 } else { 1 + x as u8 / 24 });
    assert_eq!(solution.unwrap().labels, expected.unwrap());
}
