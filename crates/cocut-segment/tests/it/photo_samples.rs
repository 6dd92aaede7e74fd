//! Segmenting photos with transparency or more than 8 bits.

use cocut_image::{Mask, Photo, Samples, Score, Scribbles};
use cocut_segment::{Appearance, Hints, Model, Models, Options, segment};

use crate::noise;

fn create_disc(scale: usize) -> Mask {
    let is_inside = |x: usize, y: usize| {
        x.abs_diff(40 * scale).pow(2) + y.abs_diff(30 * scale).pow(2) < 300 * scale * scale
    };
    Mask::from_fn(80 * scale, 60 * scale, is_inside).unwrap()
}

fn create_rgba_photo(
    [width, height]: [usize; 2],
    get_pixel: impl Fn(usize, usize) -> [u8; 4],
) -> Photo {
    cocut_image::Cutout::from_fn(width, height, get_pixel).unwrap().to_photo()
}

fn compute_jaccard(actual: &Mask, expected: &Mask) -> f64 {
    Score::of(actual, &expected.clone().into()).unwrap().jaccard
}

#[test]
fn transparent_pixels_are_background_even_under_an_object_scribble() {
    // The larger photo is cut at a reduced size.
    for scale in [1, 10] {
        let disc = create_disc(scale);
        let is_erased = |x: usize, y: usize| (35..45).contains(&(x / scale)) && y / scale == 30;
        let photo = create_rgba_photo(disc.size(), |x, y| {
            let red = if disc[(x, y)] { 200 } else { 30 } + noise(x + 999 * y) / 8;
            [red, 70, 90, if is_erased(x, y) { 0 } else { 255 }]
        });
        let [width, height] = disc.size();
        let scribbles = Scribbles::from_fn(width, height, |x, y| {
            (x == width / 2 && disc[(x, y)]).then_some(true)
        });
        let bounds = Some([8, 4, 72, 56].map(|corner| corner * scale));
        let hints = Hints { bounds, scribbles: Some(scribbles.unwrap()), ..Hints::default() };
        let mask = segment(&photo, &hints, &Options::default()).unwrap().mask;
        let expected =
            Mask::from_fn(width, height, |x, y| disc[(x, y)] && !is_erased(x, y)).unwrap();
        assert!(compute_jaccard(&mask, &expected) > 0.99);
        let transparent = photo.transparent_pixels().unwrap();
        assert_eq!(mask.zip_map(&transparent, |a, b| a && b).unwrap().area(), 0);
    }
}

#[test]
fn a_logo_on_transparency_is_the_object() {
    let disc = create_disc(1);
    let logo =
        Mask::from_fn(80, 60, |x, y| disc[(x, y)] || y == 30 && (5..75).contains(&x)).unwrap();
    let hints = Hints { bounds: Some([0, 0, 80, 60]), ..Hints::default() };
    for levels in [[0, 0], [255, 255], [0, 255]] {
        let photo = create_rgba_photo([80, 60], |x, y| {
            let level = levels[x / 40];
            if logo[(x, y)] { [level, level, level, 255] } else { [0; 4] }
        });
        assert_eq!(segment(&photo, &hints, &Options::default()).unwrap().mask, logo, "{levels:?}");
    }
    let letter = Mask::from_fn(80, 60, |x, y| x < 20 || y / 12 % 2 == 0).unwrap();
    let photo = create_rgba_photo([80, 60], |x, y| [0, 0, 0, 255 * u8::from(letter[(x, y)])]);
    assert_eq!(segment(&photo, &hints, &Options::default()).unwrap().mask, letter);

    let empty = create_rgba_photo([80, 60], |_, _| [0; 4]);
    let message = segment(&empty, &hints, &Options::default()).unwrap_err().to_string();
    assert!(message.contains("transparent"), "{message}");
}

#[test]
fn a_transparent_corner_does_not_turn_the_background_into_the_object() {
    let disc = create_disc(1);
    let photo = create_rgba_photo([80, 60], |x, y| {
        let red = if disc[(x, y)] { 200 } else { 30 } + noise(x + 999 * y) / 8;
        [red, 70, 90, if x + y < 20 { 0 } else { 255 }]
    });
    let hints = Hints { bounds: Some([0, 0, 80, 60]), ..Hints::default() };
    assert_eq!(segment(&photo, &hints, &Options::default()).unwrap().mask, disc);
}

#[test]
fn narrow_16_bit_photos_are_segmented_and_their_models_use_the_nominal_scale() {
    let disc = create_disc(1);
    for [background, object] in [[400_u16, 700], [29_000, 29_300]] {
        let get_value = |(index, &inside): (usize, &bool)| {
            (if inside { object } else { background }) + u16::from(noise(index) / 4) - 32
        };
        let values = disc.pixels().iter().enumerate().map(get_value).collect();
        let photo = Photo::from_samples(80, 60, 1, Samples::U16(values)).unwrap();
        let check_models = |models: Models| {
            let hints = Hints { models: Some(models.clone()), ..Hints::default() };
            let solution = segment(&photo, &hints, &Options::default()).unwrap();
            assert_eq!((solution.mask, solution.models), (disc.clone(), models));
        };
        let [background, object] = [background, object].map(|value| f64::from(value) / 257.0);
        check_models(Models::of_intensities(3, object, background).unwrap());

        for appearance in [Appearance::Mixture, Appearance::Histogram, Appearance::Intensity] {
            let hints = Hints { bounds: Some([15, 8, 65, 52]), ..Hints::default() };
            let solution =
                segment(&photo, &hints, &Options { appearance, ..Options::default() }).unwrap();
            assert_eq!(solution.mask, disc, "{appearance:?}");
            if let Model::Intensity { mean, .. } = solution.models.object {
                assert!((mean[0] - object).abs() < 0.05, "{mean:?} is not {object}");
            }
            check_models(solution.models);
        }
    }
}

#[test]
fn jpeg_chroma_bleeding_does_not_become_a_halo() {
    let disc = create_disc(2);
    let [width, height] = disc.size();
    let sharp = Photo::from_fn(width, height, |x, y| {
        let color = if disc[(x, y)] { [210, 60, 40] } else { [40, 90, 160] };
        color.map(|level: u8| level + noise(x + 999 * y + usize::from(level)) / 8)
    });
    // Halving the resolution blends colours over the same width as 4:2:0 subsampling.
    let halved = sharp.unwrap().resized(width / 2, height / 2).unwrap();
    let photo = halved.resized(width, height).unwrap();
    let hints = Hints { bounds: Some([30, 15, 130, 105]), ..Hints::default() };
    let mask = segment(&photo, &hints, &Options::default()).unwrap().mask;
    let jaccard = compute_jaccard(&mask, &disc);
    assert!(jaccard > 0.96, "Jaccard {jaccard}");
}
