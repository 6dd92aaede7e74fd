use cocut_image::{Mask, NEIGHBORS, Photo};
use cocut_mrf::{Energy, Pairwise, Solver, Structure, Unary};
use cocut_vision::restore::{Options, Prior, restore};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::scenes::{noisy, rms_error};
use crate::{assert_error, check_thread_invariance, get_data_path};

const PRIORS: [Prior; 4] =
    [Prior::Linear, Prior::Quadratic, Prior::TruncatedLinear, Prior::TruncatedQuadratic];

fn disc() -> Mask {
    Mask::from_fn(64, 64, |x, y| x.abs_diff(32).pow(2) + y.abs_diff(32).pow(2) < 400).unwrap()
}

#[test]
fn estimates_and_removes_flip_noise() {
    let mut rng = StdRng::seed_from_u64(0);
    let observed = disc().map(|white| [255 * u8::from(white ^ rng.random_bool(0.15)); 3]);
    let solution = restore(&observed, None, &Options::default()).unwrap();
    assert!((solution.noise - 0.15).abs() < 0.03, "{}", solution.noise);
    assert!(solution.picture.zip_map(&disc(), |a, b| (a == [255; 3]) != b).unwrap().area() < 41);
    let clean = Options { noise: Some(0.0), ..Options::default() };
    assert_eq!(restore(&observed, None, &clean).unwrap().picture, observed);
}

#[test]
fn every_prior_removes_noise_and_fills_holes() {
    let clean = disc().map(|inside| [if inside { 170 } else { 80 }; 3]);
    let known = Mask::from_fn(64, 64, |x, y| x.abs_diff(32) > 5 || y.abs_diff(32) > 5).unwrap();
    let observed = noisy(&clean, 20.0)
        .zip_map(&known, |color, known| if known { color } else { [255, 0, 0] })
        .unwrap();
    for prior in PRIORS {
        let solution =
            restore(&observed, Some(&known), &Options { prior: Some(prior), ..Options::default() })
                .unwrap();
        assert!((solution.noise - 20.0).abs() < 2.0, "{}", solution.noise);
        let error = rms_error(&solution.picture, &clean);
        assert!(error < if prior == Prior::Quadratic { 12.0 } else { 7.0 }, "{prior:?}: {error}");
        assert!(
            solution.picture[(32, 32)].iter().all(|level| level.abs_diff(170) < 10),
            "{prior:?}"
        );
    }
}

#[test]
fn a_clean_colour_picture_is_only_inpainted() {
    let clean = disc().map(|inside| if inside { [200, 30, 90] } else { [0, 255, 10] });
    let known = Mask::from_fn(64, 64, |x, y| x.abs_diff(32) > 5 || y != 32).unwrap();
    let observed =
        clean.zip_map(&known, |color, known| if known { color } else { [0; 3] }).unwrap();
    assert_eq!(
        check_thread_invariance(|| restore(&observed, Some(&known), &Options::default()).unwrap())
            .picture,
        clean
    );
}

/// Ishikawa's construction is independent of the dyadic cuts and the jump moves.
#[test]
fn the_convex_priors_are_minimised_exactly() {
    let mut rng = StdRng::seed_from_u64(2);
    for (prior, pairwise, noise, known_fraction, [straight, diagonal]) in [
        (Prior::Linear, Pairwise::Linear(1), 20.0, 0.8, [754, 533]),
        (Prior::Linear, Pairwise::Linear(1), 2.0, 1.0, [75, 53]),
        (Prior::Linear, Pairwise::Linear(1), 1.0, 1.0, [38, 27]),
        (Prior::Quadratic, Pairwise::Quadratic(1), 20.0, 0.8, [25, 18]),
        (Prior::Quadratic, Pairwise::Quadratic(1), 20.0, 1.0, [25, 18]),
    ] {
        let observed = Photo::from_fn(6, 5, |_, _| [rng.random_range(0..64); 3]).unwrap();
        let known = Mask::from_fn(6, 5, |_, _| rng.random_bool(known_fraction)).unwrap();
        let data_cost = |index: usize, level: u32| {
            64 * i32::from(known.pixels()[index])
                * (level as i32 - i32::from(observed.pixels()[index][0])).pow(2)
        };
        let grid =
            Structure::grid_with_offsets(&[5, 6], &NEIGHBORS.each_ref().map(|offset| &offset[..]));
        let weights = [straight, straight, diagonal, diagonal].map(|weight| [weight; 30]);
        let energy = Energy::new(grid.unwrap(), Unary::from_fn(64, data_cost), pairwise).unwrap();
        let exact = cocut_mrf::Options { solver: Solver::Ishikawa, ..Default::default() };
        let optimum =
            cocut_mrf::minimize(&energy.with_weights(weights.as_flattened()).unwrap(), &exact)
                .unwrap();
        let solution = restore(
            &observed,
            Some(&known),
            &Options { prior: Some(prior), noise: Some(noise), smoothness: 1.0 },
        )
        .unwrap();
        assert_eq!(solution.lower_bound, Some(optimum.energy as f64 / 64.0), "{prior:?}");
    }
}

#[test]
fn tiny_constant_images_are_unchanged() {
    for (width, height) in [(1, 1), (1, 5), (5, 1)] {
        let observed = Photo::from_fn(width, height, |_, _| [255, 0, 77]).unwrap();
        for prior in PRIORS {
            assert_eq!(
                restore(&observed, None, &Options { prior: Some(prior), ..Options::default() })
                    .unwrap()
                    .picture,
                observed
            );
        }
    }
}

#[test]
fn rejects_invalid_masks_and_noise() {
    let (observed, defaults) = (disc().map(|_| [0; 3]), Options::default());
    assert_error(
        restore(&observed, Some(&disc().sampled(3, 2).unwrap()), &defaults),
        "mask is 3x2",
    );
    assert_error(restore(&observed, Some(&disc().map(|_| false)), &defaults), "no pixel known");
    let options = Options { noise: Some(0.5), ..defaults };
    assert_error(restore(&observed, None, &options), "chance of a flip");
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn denoises_and_inpaints_the_penguin() {
    let observed = Photo::open(get_data_path("denoise/penguin-input.png")).unwrap();
    let known = Mask::open(get_data_path("denoise/penguin-mask.png")).unwrap();
    let solution = restore(&observed, Some(&known), &Options::default()).unwrap();
    assert!(
        restore(&solution.picture, None, &Options::default()).unwrap().noise < solution.noise / 5.0
    );
    // The bar crosses the grey ground and its black back.
    assert!(
        (100..140).contains(&solution.picture[(20, 99)][0])
            && (30..70).contains(&solution.picture[(60, 99)][0])
    );
}
