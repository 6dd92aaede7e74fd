//! Tests of the public interface.

mod geometry;
mod interactive;
mod photo_samples;
mod trace;
mod volumes;

use std::ops::ControlFlow;

use cocut_image::{Mask, Photo, Raster, Smoothness};
use cocut_segment::refine::{Options, refine, refine_with};
use cocut_segment::{Segmenter, StopReason};

/// A fixed substitute for a random byte.
fn noise(seed: usize) -> u8 {
    ((seed as u32 + 1).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b) >> 24)
        as u8
}

#[test]
fn warm_cuts_match_brute_force() {
    for seed in (0..20).map(|case| case * 1000) {
        let photo = Photo::from_fn(4, 3, |x, y| [noise(seed + 4 * y + x), 0, 0]).unwrap();
        let mut segmenter = Segmenter::new(&photo, Smoothness::default()).unwrap();
        for round in [100, 200, 300] {
            let cost = |x, y| 2.0 * (f32::from(noise(seed + round + 4 * y + x)) - 128.0);
            let costs = Raster::from_fn(4, 3, cost).unwrap();
            let actual = segmenter.cut(costs.clone()).unwrap();
            let energy = |mask: &Mask| {
                let unary = costs.zip_map(mask, |cost, on| if on { f64::from(cost) } else { 0.0 });
                unary.unwrap().pixels().iter().sum::<f64>() + segmenter.boundary_cost(mask).unwrap()
            };
            let masks =
                (0..1 << 12).map(|bits| Mask::from_fn(4, 3, |x, y| bits >> (4 * y + x) & 1 == 1));
            let minimum = masks.map(|mask| energy(&mask.unwrap())).fold(f64::INFINITY, f64::min);
            assert!(energy(&actual) < minimum + 0.02, "seed {seed}");
        }
    }
}

#[test]
fn infinite_costs_fix_labels_and_nan_is_rejected() {
    let photo = Photo::from_fn(3, 1, |_, _| [7; 3]).unwrap();
    let mut segmenter = Segmenter::new(&photo, Smoothness::default()).unwrap();
    let mut cut = |costs: &[f32]| segmenter.cut(Raster::new(costs.len(), 1, costs.into()).unwrap());
    assert_eq!(
        cut(&[f32::NEG_INFINITY, -1.0, f32::INFINITY]).unwrap().pixels(),
        [true, true, false]
    );
    assert!(cut(&[0.0, f32::NAN, 0.0]).unwrap_err().to_string().contains("[0, 1] is NaN"));
    assert!(cut(&[0.0]).unwrap_err().to_string().contains("3x1 and 1x1"));
}

#[test]
fn refining_lowers_the_energy_at_every_step_and_can_be_stopped() {
    let truth =
        Mask::from_fn(64, 48, |x, y| (20..50).contains(&x) && (8..40).contains(&y)).unwrap();
    let color = |x, y| [noise(64 * y + x) / 4 + 100 * u8::from(truth[(x, y)]), 90, 40];
    let photo = Photo::from_fn(64, 48, color).unwrap();
    let rough = Mask::from_fn(64, 48, |x, _| (15..45).contains(&x)).unwrap();

    let mut energies = Vec::new();
    let actual = refine_with(&photo, &rough, &Options::default(), |progress| {
        energies.push(progress.energy);
        ControlFlow::Continue(())
    })
    .unwrap();
    assert_eq!((actual.mask, actual.stop), (truth, StopReason::Converged));
    assert!(energies.len() > 1 && energies.is_sorted_by(|a, b| a > b));
    assert_eq!(energies.last(), Some(&actual.energy));

    let stopped = refine_with(&photo, &rough, &Options::default(), |_| ControlFlow::Break(()));
    assert_eq!(stopped.unwrap().mask, rough);
    assert!(refine(&photo, &rough, &Options { lambda: Some(-1.0), ..Options::default() }).is_err());
}
