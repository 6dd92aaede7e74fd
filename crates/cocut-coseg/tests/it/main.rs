//! Tests of the public interface.

mod learned;
mod paper;
mod pipeline;

use std::collections::HashMap;
use std::ops::ControlFlow;

use cocut_coseg::{Error, Options, Start, StopReason, cosegment, cosegment_with};
use cocut_image::{Mask, NEIGHBORS, Photo, Score, Smoothness};

const BLUE: [u8; 3] = [20, 50, 150];
const GREEN: [u8; 3] = [30, 140, 40];
const GREY: [u8; 3] = [120, 120, 120];

/// A speckled disc in two colours over a speckled background.
fn scene(
    [width, height]: [usize; 2],
    background: impl Fn(usize, usize) -> [u8; 3],
) -> (Photo, Mask) {
    let square = |x: usize, y: usize| x.abs_diff(width / 2).pow(2) + y.abs_diff(height / 2).pow(2);
    let mask = Mask::from_fn(width, height, |x, y| square(x, y) < width * height / 12).unwrap();
    let photo = Photo::from_fn(width, height, |x, y| {
        let object = if y < height / 2 { [210, 40, 20] } else { [220, 170, 20] };
        let speckle = ((x * 7919 + y * y * 104_729) % 23) as u8;
        if mask[(x, y)] { object } else { background(x, y) }.map(|channel| channel + speckle)
    });
    (photo.unwrap(), mask)
}

fn group(scale: usize) -> (Vec<Photo>, Vec<Mask>) {
    let scenes = [([60, 40], BLUE), ([35, 50], GREEN), ([48, 48], GREY)];
    scenes
        .into_iter()
        .map(|(size, background)| scene(size.map(|s| s * scale), |_, _| background))
        .unzip()
}

#[test]
fn finds_the_object_in_small_and_large_photos_of_different_sizes() {
    for scale in [1, 6] {
        let (photos, truth) = group(scale);
        let solution = cosegment(&photos, &Options::default()).unwrap();
        assert_eq!((solution.masks, solution.stop), (truth, StopReason::Converged));
    }
}

#[test]
fn photos_past_the_working_size_get_exact_outlines_and_their_own_energy() {
    let (photos, truth): (Vec<_>, Vec<_>) = [([1700, 1300], BLUE), ([90, 70], GREEN)]
        .map(|(size, background)| scene(size, |_, _| background))
        .into_iter()
        .unzip();
    let options = Options::default();
    let solution = cosegment(&photos, &options).unwrap();
    assert!(solution.masks == truth);
    let energy = cocut_coseg::Objective::new(&photos, &options).unwrap().evaluate(&truth).unwrap();
    assert!((solution.energy / energy - 1.0).abs() < 1e-6, "{} and {energy}", solution.energy);
    let stopped = cosegment_with(&photos, &options, |_| ControlFlow::Break(()));
    assert!(matches!(stopped, Err(Error::Stopped)));
}

#[test]
fn the_border_start_recovers_shared_background_colours() {
    let landscape = |horizon| scene([80, 60], move |_, y| if y < horizon { BLUE } else { GREEN });
    let (photos, truth): (Vec<_>, Vec<_>) = [27, 33].map(landscape).into_iter().unzip();
    let error_from = |start| {
        let solution = cosegment(&photos, &Options { starts: vec![start], ..Options::default() });
        Score::of(&solution.unwrap().masks[0], &truth[0].clone().into()).unwrap().error
    };
    assert!(error_from(Start::Intersection) > 0.2);
    assert_eq!(error_from(Start::Border), 0.0);
    assert_eq!(error_from(Start::Masks(truth.clone())), 0.0);
}

#[test]
fn the_energy_is_equation_5_with_the_masks_own_histograms() {
    let (photos, _) = group(1);
    let options = Options { lambda: Some(3.0), mu: Some(-0.5), ..Options::default() };
    let solution = cosegment(&photos, &options).unwrap();
    let mut energy = 0.0;
    let mut regions: HashMap<Option<usize>, Vec<[u8; 3]>> = HashMap::new();
    for (index, (photo, mask)) in photos.iter().zip(&solution.masks).enumerate() {
        let weights = Smoothness::default().weights(photo);
        for (p, (color, &inside)) in photo.pixels().iter().zip(mask.pixels()).enumerate() {
            regions.entry((!inside).then_some(index)).or_default().push(color.map(|c| c / 16));
            energy -= 0.5 * f64::from(inside);
            for (weights, [dy, dx]) in weights.iter().zip(NEIGHBORS) {
                let q = p.wrapping_add_signed(dy * photo.width() as isize + dx);
                if weights[p] > 0.0 && mask.pixels()[q] != inside {
                    energy += f64::from(weights[p]);
                }
            }
        }
    }
    for bins in regions.values() {
        let fraction =
            |bin| bins.iter().filter(|&other| other == bin).count() as f64 / bins.len() as f64;
        energy -= 3.0 * bins.iter().map(|bin| fraction(bin).ln()).sum::<f64>();
    }
    assert!(
        (solution.energy - energy).abs() < 1e-6 * energy.abs(),
        "{} and {energy}",
        solution.energy
    );
}

/// Photos with no clear object, on which EM takes many steps.
fn draw_ambiguous_photos() -> [Photo; 2] {
    let color = |x: usize, y: usize, k: usize| [x * k + y, x * y / 9 + k, y * 3 + x * y % 31];
    [2, 3].map(|k| Photo::from_fn(70, 50, |x, y| color(x, y, k).map(|c| (c % 128) as u8)).unwrap())
}

#[test]
fn the_energy_never_rises_and_the_lowest_is_kept() {
    let mut seen = Vec::new();
    let options =
        Options { starts: vec![Start::Border, Start::Intersection], ..Options::default() };
    let solution = cosegment_with(&draw_ambiguous_photos(), &options, |progress| {
        seen.push((progress.search, -progress.energy.unwrap()));
        ControlFlow::Continue(())
    });
    assert!(seen.len() > 4 && seen.is_sorted());
    assert_eq!(-solution.unwrap().energy, seen.iter().map(|step| step.1).fold(f64::MIN, f64::max));
}

#[test]
fn results_are_independent_of_thread_count() {
    let run_on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| cosegment(&draw_ambiguous_photos(), &Options::default()).unwrap())
    };
    assert_eq!(run_on(1), run_on(3));
}

#[test]
fn a_stopped_search_gives_masks_of_full_size() {
    for scale in [1, 6] {
        let (photos, _) = group(scale);
        let solution =
            cosegment_with(&photos, &Options::default(), |_| ControlFlow::Break(())).unwrap();
        assert_eq!(
            (solution.stop, solution.masks[1].size()),
            (StopReason::Observer, photos[1].size())
        );
    }
}

#[test]
fn flat_and_thin_photos_give_a_finite_energy() {
    let sizes = [[1, 1], [1, 40], [40, 1], [20, 20], [100_000, 1]];
    for (first, second) in sizes.iter().zip(sizes.iter().skip(1)).chain([(&[1, 1], &[1, 1])]) {
        let photos = [first, second].map(|&[w, h]| Photo::from_fn(w, h, |_, _| GREY).unwrap());
        let solution = cosegment(&photos, &Options::default()).unwrap();
        assert_eq!((solution.energy, solution.masks[1].size()), (0.0, *second));
    }
}

#[test]
fn a_four_pixel_object_is_found() {
    let truth = Mask::from_fn(20, 20, |x, y| x / 2 == 4 && y / 2 == 5).unwrap();
    let photos =
        [BLUE, GREEN].map(|background| truth.map(|on| if on { [250, 0, 0] } else { background }));
    assert_eq!(cosegment(&photos, &Options::default()).unwrap().masks, [truth.clone(), truth]);
}

#[test]
fn bad_arguments_are_rejected() {
    let (photos, mut masks) = group(1);
    assert!(matches!(cosegment(&photos[..1], &Options::default()), Err(Error::TooFewPhotos(1))));
    masks.reverse();
    for options in [
        Options { lambda: Some(f64::NAN), ..Options::default() },
        Options { mu: Some(f64::INFINITY), ..Options::default() },
        Options { starts: vec![], ..Options::default() },
        Options { starts: vec![Start::Masks(masks)], ..Options::default() },
    ] {
        assert!(cosegment(&photos, &options).is_err(), "{options:?}");
    }
}

#[test]
fn scribbles_on_one_photo_remove_a_colour_in_all() {
    let photos = [BLUE, GREEN]
        .map(|background| scene([60, 40], |x, _| if x < 8 { GREY } else { background }));
    let (photos, truth): (Vec<_>, Vec<_>) = photos.into_iter().unzip();
    let scribbles =
        cocut_image::Scribbles::from_fn(60, 40, |x, _| (2..6).contains(&x).then_some(false));
    let plain = Options { starts: vec![Start::Intersection], ..Options::default() };
    assert_ne!(cosegment(&photos, &plain).unwrap().masks, truth);
    let guided = Options { scribbles: vec![Some(scribbles.unwrap())], ..plain };
    assert_eq!(cosegment(&photos, &guided).unwrap().masks, truth);
}

#[test]
fn the_iteration_limit_applies_to_the_chosen_optimizer() {
    let (photos, mut options) = (draw_ambiguous_photos(), Options::default());
    let converged = cosegment(&photos, &options).unwrap();
    options.set_iteration_limit(1);
    let limited = cosegment(&photos, &options).unwrap();
    assert_eq!(limited.stop, StopReason::IterationLimit);
    assert!(limited.energy > converged.energy);

    let mut dual = Options { model: cocut_coseg::Model::L1, ..Options::default() };
    dual.set_iteration_limit(7);
    assert_eq!((dual.dual.iterations, dual.stopping), (7, Options::default().stopping));
}

#[test]
fn the_memory_estimate_bounds_graphs_by_the_working_resolution() {
    let estimate = |pixel_count| Options::default().estimate_memory(&[pixel_count; 2], false);
    assert!(estimate(100_000) > 2 * 100_000 * 100);
    assert!(estimate(50_000_000) < 2 * 50_000_000 * 20);
    assert_eq!(estimate(usize::MAX), usize::MAX);
}
