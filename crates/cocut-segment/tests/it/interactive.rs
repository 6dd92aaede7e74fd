//! Boxes, scribbles and seeds on images whose objects are known.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cocut_image::{Descriptors, Mask, Photo, Score, Scribbles, Volume};
use cocut_segment::geometry::Functional;
use cocut_segment::{
    Appearance, Features, Hints, Models, Options, Session, VolumeHints, VolumeSession, segment,
    segment_volume, segment_with,
};
use ndarray::{Array3, ArrayD, arr0};

use crate::noise;

const APPEARANCES: [Appearance; 3] =
    [Appearance::Mixture, Appearance::Histogram, Appearance::Intensity];

/// A noisy orange disc on blue, in a photo of `scale` times 80x60 pixels.
fn draw_disc(scale: usize, [cx, cy]: [usize; 2]) -> (Photo, Mask) {
    let inside = |x: usize, y: usize| {
        x.abs_diff(cx * scale).pow(2) + y.abs_diff(cy * scale).pow(2) < 300 * scale * scale
    };
    let color = |x, y| {
        let base = if inside(x, y) { [200, 120, 20] } else { [30, 70, 140] };
        [0, 1, 2].map(|c| base[c] + noise(3 * (80 * scale * y + x) + c) / 8)
    };
    (
        Photo::from_fn(80 * scale, 60 * scale, color).unwrap(),
        Mask::from_fn(80 * scale, 60 * scale, inside).unwrap(),
    )
}

/// Each scribble is a row of ten pixels.
fn draw_scribbles(photo: &Photo, rows: &[(usize, usize, bool)]) -> Scribbles {
    let mut scribbles = photo.map(|_| None);
    rows.iter()
        .for_each(|&(x, y, label)| (x..x + 10).for_each(|x| scribbles[(x, y)] = Some(label)));
    scribbles
}

fn build_scribble_hints(photo: &Photo, all: &[(usize, usize, bool)]) -> Hints {
    Hints { scribbles: Some(draw_scribbles(photo, all)), ..Hints::default() }
}

fn build_box_hints(bounds: [usize; 4]) -> Hints {
    Hints { bounds: Some(bounds), ..Hints::default() }
}

#[test]
fn every_model_finds_the_disc_from_a_box_or_from_scribbles() {
    let (photo, truth) = draw_disc(1, [40, 30]);
    let both = build_scribble_hints(&photo, &[(35, 30, true), (5, 5, false), (65, 55, false)]);
    for appearance in APPEARANCES {
        for hints in [
            &build_box_hints([15, 8, 66, 55]),
            &build_box_hints([0, 0, 80, 60]),
            &build_box_hints([10, 5, 900, 900]),
            &both,
        ] {
            let actual =
                segment(&photo, hints, &Options { appearance, ..Options::default() }).unwrap();
            assert_eq!(actual.mask, truth, "{appearance:?} in {:?}", hints.bounds);
        }
    }
}

#[test]
fn a_large_photo_gets_its_exact_outline_and_keeps_its_scribbles() {
    let (photo, truth) = draw_disc(12, [40, 30]);
    let hints =
        build_scribble_hints(&photo, &[(480, 360, true), (50, 50, false), (900, 700, false)]);
    let mut session = Session::new(&photo, &hints, &Options::default()).unwrap();
    assert!(Score::of(&session.solve().unwrap().mask, &truth.into()).unwrap().jaccard > 0.999);
    session.add_scribbles(&draw_scribbles(&photo, &[(901, 11, true), (901, 12, false)])).unwrap();
    let mask = session.solve().unwrap().mask;
    assert!(mask[(905, 11)] && !mask[(905, 12)]);
}

#[test]
fn fitting_never_raises_the_energy() {
    let photo =
        Photo::from_fn(60, 60, |x, y| [noise(60 * y + x) / 2 + 2 * x as u8, 4 * y as u8, 0])
            .unwrap();
    let mut energies = Vec::new();
    segment_with(&photo, &build_box_hints([10, 10, 50, 50]), &Options::default(), |progress| {
        energies.push(progress.energy);
        ControlFlow::Continue(())
    })
    .unwrap();
    assert!(energies.len() > 1 && energies.is_sorted_by(|a, b| a > b), "{energies:?}");
}

#[test]
fn added_scribbles_give_the_cold_result_without_describing_again() {
    let (photo, truth) = draw_disc(1, [40, 30]);
    let calls = Arc::new(AtomicUsize::new(0));
    let (counter, all) =
        (calls.clone(), [(35, 30, true), (5, 5, false), (28, 20, false), (60, 50, true)]);
    let learned = Features::learned(move |photo: &Photo| {
        counter.fetch_add(1, Relaxed);
        let channel =
            |(y, x, c): (usize, usize, usize)| f32::from(photo[(4 * x + 2, 4 * y + 2)][c]) - 110.0;
        Descriptors::new(Array3::from_shape_fn((photo.height() / 4, photo.width() / 4, 3), channel))
    });
    for features in [Features::COLOR, learned] {
        let options = Options { features, ..Options::default() };
        let mut session =
            Session::new(&photo, &build_scribble_hints(&photo, &all[..2]), &options).unwrap();
        assert_eq!(session.solve().unwrap().mask, truth, "{options:?}");
        session.add_scribbles(&draw_scribbles(&photo, &all[2..])).unwrap();
        let warm = session.solve().unwrap();
        assert!(!warm.mask[(33, 20)] && warm.mask[(65, 50)]);
        let cold = segment(&photo, &build_scribble_hints(&photo, &all), &options).unwrap();
        assert_eq!((warm.mask, warm.energy), (cold.mask, cold.energy));
        assert_eq!(
            segment(&photo, &build_box_hints([15, 8, 66, 55]), &options).unwrap().mask,
            truth
        );
    }
    assert_eq!(calls.load(Relaxed), 3);
}

#[test]
fn models_transfer_to_another_photo() {
    let ((first, _), (second, truth)) = (draw_disc(1, [40, 30]), draw_disc(1, [20, 38]));
    for appearance in APPEARANCES {
        let options = Options { appearance, ..Options::default() };
        let models =
            Some(segment(&first, &build_box_hints([15, 8, 66, 55]), &options).unwrap().models);
        assert_eq!(
            segment(&second, &Hints { models, ..Hints::default() }, &Options::default())
                .unwrap()
                .mask,
            truth
        );
    }
}

#[test]
fn geometric_terms_join_the_energy() {
    let (photo, mut terms) =
        (draw_disc(1, [40, 30]).0, Functional::new(&[60, 80], &[1.0; 2]).unwrap());
    terms.add_bias(-100.0, arr0(1.0).view().into_dyn()).unwrap();
    let hints = Hints { terms: Some(terms), ..build_box_hints([15, 8, 66, 55]) };
    assert_eq!(segment(&photo, &hints, &Options::default()).unwrap().mask.area(), 51 * 47);
}

#[test]
fn tiny_and_flat_photos_have_results() {
    for (width, height) in [(1, 1), (1, 9), (9, 1), (2, 2), (40, 30)] {
        let flat = Photo::from_fn(width, height, |_, _| [77; 3]).unwrap();
        for appearance in APPEARANCES {
            let options = Options { appearance, ..Options::default() };
            assert!(
                segment(&flat, &build_box_hints([0, 0, width, height]), &options)
                    .unwrap()
                    .energy
                    .is_finite()
            );
        }
    }
    let truth = Mask::from_fn(50, 50, |x, y| x / 2 == 10 && y / 2 == 10).unwrap();
    let photo = truth.map(|inside| [if inside { 250 } else { 20 }; 3]);
    for bounds in [[20, 20, 22, 22], [18, 18, 24, 24], [0, 0, 50, 50]] {
        assert_eq!(
            segment(&photo, &build_box_hints(bounds), &Options::default()).unwrap().mask,
            truth,
            "{bounds:?}"
        );
    }
}

#[test]
fn bad_hints_name_their_cause() {
    let photo = draw_disc(1, [40, 30]).0;
    let for_a_volume = Some(Models::of_intensities(1, 9.0, 0.0).unwrap());
    for (hints, expected) in [
        (build_box_hints([10, 10, 10, 20]), "the box is empty: its x runs from 10 to 10"),
        (build_box_hints([10, 60, 20, 70]), "the box misses the image"),
        (build_scribble_hints(&photo, &[(35, 30, true)]), "only the object"),
        (build_scribble_hints(&photo, &[(35, 30, false)]), "only the background"),
        (build_scribble_hints(&draw_disc(2, [40, 30]).0, &[]), "160x120, and the photo is 80x60"),
        (Hints::default(), "nothing is marked"),
        (Hints { models: for_a_volume, ..Hints::default() }, "for a volume"),
    ] {
        let message = segment(&photo, &hints, &Options::default()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// A ball of 300 in -50, with noise of up to 128 either way.
fn draw_noisy_ball() -> (Volume, ArrayD<bool>) {
    let square = |index: usize, middle: usize| index.abs_diff(middle).pow(2);
    let truth = ArrayD::from_shape_fn(vec![16, 30, 28], |index| {
        4 * square(index[0], 8) + square(index[1], 15) + square(index[2], 13) < 110
    });
    let mut noises = (0..).map(|voxel| f32::from(noise(voxel)) - 128.0);
    let values = truth.mapv(|inside| noises.next().unwrap() + if inside { 300.0 } else { -50.0 });
    (Volume::new(values).unwrap().with_spacing(&[2.0, 1.0, 1.0]).unwrap(), truth)
}

#[test]
fn a_noisy_ball_is_found_from_two_seeds_a_box_or_its_intensities() {
    let (volume, truth) = draw_noisy_ball();
    let mut seeds = truth.map(|_| None);
    (seeds[[8, 15, 13]], seeds[[1, 2, 3]]) = (Some(true), Some(false));
    let seeded = VolumeHints { scribbles: Some(seeds.clone()), ..VolumeHints::default() };
    for hints in [
        &seeded,
        &VolumeHints { bounds: Some(vec![1..15, 2..28, 1..99]), ..VolumeHints::default() },
        &VolumeHints {
            models: Models::of_intensities(1, 300.0, -50.0).ok(),
            ..VolumeHints::default()
        },
    ] {
        for appearance in [Appearance::Mixture, Appearance::Intensity] {
            let mask =
                segment_volume(&volume, hints, &Options { appearance, ..Options::default() })
                    .unwrap()
                    .mask;
            let wrong = (&mask ^ &truth).iter().filter(|&&wrong| wrong).count();
            assert!(wrong < 10, "{wrong} with {appearance:?} and {:?}", hints.bounds);
        }
    }

    let mut session = VolumeSession::new(&volume, &seeded, &Options::default()).unwrap();
    session.solve().unwrap();
    seeds[[8, 15, 18]] = Some(false);
    session.add_scribbles(seeds.view()).unwrap();
    let cold = segment_volume(
        &volume,
        &VolumeHints { scribbles: Some(seeds), ..seeded },
        &Options::default(),
    );
    assert_eq!(session.solve().unwrap().mask, cold.unwrap().mask);
}

#[test]
fn spacing_decides_which_way_a_flat_volume_is_cut() {
    // Two corners of a cube are separated by a plane, across the axis whose faces are smallest.
    for axis in 0..3 {
        let mut spacing = [1.0; 3];
        spacing[axis] = 10.0;
        let volume =
            Volume::new(ArrayD::zeros(vec![2; 3])).unwrap().with_spacing(&spacing).unwrap();
        let mut seeds = ArrayD::from_elem(vec![2; 3], None);
        (seeds[[0; 3]], seeds[[1; 3]]) = (Some(true), Some(false));
        let hints = VolumeHints { scribbles: Some(seeds), ..VolumeHints::default() };
        let mask = segment_volume(&volume, &hints, &Options::default()).unwrap().mask;
        assert_eq!(mask, ArrayD::from_shape_fn(vec![2; 3], |index| index[axis] == 0));
    }
}
