//! The paper's models against brute force, on photos of a few pixels.

use std::collections::HashMap;
use std::iter::zip;
use std::ops::ControlFlow;

use cocut_coseg::Model::{self, *};
use cocut_coseg::Optimizer::{self, *};
use cocut_coseg::*;
use cocut_image::{Mask, NEIGHBORS, Photo, Smoothness};
use cocut_testkit::scales::ExactSum;
use rand::prelude::*;

use crate::{BLUE, GREEN, GREY, scene};

const MODELS: [Model; 4] = [L1, L2, Reward, BoykovJolly];
const TOLERANCE: f64 = 1e-3;
const NO_BOUNDARIES: Smoothness = Smoothness { ising: 0.0, contrast: 0.0 };

/// Eleven pixels in three colours, with weights at which every term matters.
fn generate_tiny_problem(model: Model, seed: u64) -> (Vec<Photo>, Options) {
    let mut rng = StdRng::seed_from_u64(seed);
    let sizes: &[_] = match model {
        BoykovJolly if seed.is_multiple_of(2) => &[[2, 2], [1, 3], [4, 1]],
        _ => &[[3, 2], [1, 5]],
    };
    let mut color = |_, _| [BLUE, GREEN, GREY][rng.random_range(0..3)];
    let photos = sizes.iter().map(|&[w, h]| Photo::from_fn(w, h, &mut color).unwrap()).collect();
    let mu = if model == Reward { 0.0..4.0 } else { -3.0..0.5 };
    let options = Options {
        model,
        lambda: Some(rng.random_range(0.2..3.0)),
        mu: Some(rng.random_range(mu)),
        smoothness: Smoothness { ising: 0.2, contrast: rng.random_range(0.0..3.0) },
        ..Options::default()
    };
    (photos, options)
}

fn enumerate_masks(photos: &[Photo]) -> impl Iterator<Item = Vec<Mask>> {
    let pixels: usize = photos.iter().map(|photo| photo.pixels().len()).sum();
    (0..1u32 << pixels).map(move |bits| {
        let mut labels = (0..pixels).map(|pixel| bits >> pixel & 1 == 1);
        photos.iter().map(|photo| photo.map(|_| labels.next().unwrap())).collect()
    })
}

/// Equations 1 to 6, pixel by pixel. Model D's likelihoods are those of equation 7.
fn energy(photos: &[Photo], masks: &[Mask], options: &Options) -> f64 {
    compute_exact_energy(photos, masks, options).to_f64()
}

/// The same, with no rounding but that of model D's logarithms.
fn compute_exact_energy(photos: &[Photo], masks: &[Mask], options: &Options) -> ExactSum {
    let (mut terms, mut pixels) = (vec![], vec![]);
    for (index, (photo, mask)) in zip(photos, masks).enumerate() {
        for ([dy, dx], weights) in zip(NEIGHBORS, options.smoothness.weights(photo)) {
            for (pixel, weight) in weights.into_iter().enumerate().filter(|(_, w)| *w > 0.0) {
                let neighbor = pixel.checked_add_signed(dy * photo.width() as isize + dx).unwrap();
                let is_cut = mask.pixels()[pixel] != mask.pixels()[neighbor];
                terms.extend(is_cut.then_some(f64::from(weight)));
            }
        }
        terms.extend(std::iter::repeat_n(options.mu.unwrap(), mask.area()));
        pixels.extend(
            zip(photo.pixels(), mask.pixels()).map(|(&color, &inside)| (index, color, inside)),
        );
    }
    let count = |pixel| pixels.iter().filter(|&&other| other == pixel).count() as f64;
    let bins = [BLUE, GREEN, GREY].map(|color| (count((0, color, true)), count((1, color, true))));
    let surprisal = |&(photo, color, inside): &(usize, [u8; 3], bool)| {
        let region =
            || pixels.iter().filter(|other| other.2 == inside && (inside || other.0 == photo));
        (region().count() as f64 / region().filter(|other| other.1 == color).count() as f64).ln()
    };
    let global: f64 = match options.model {
        L1 => bins.iter().map(|(a, b)| (a - b).abs()).sum(),
        L2 => bins.iter().map(|(a, b)| (a - b).powi(2)).sum(),
        Reward => bins.iter().map(|(a, b)| -a * b).sum(),
        _ => pixels.iter().map(surprisal).sum(),
    };
    let (lambda, product) = (options.lambda.unwrap(), options.lambda.unwrap() * global);
    terms.into_iter().chain([product, lambda.mul_add(global, -product)]).collect()
}

fn find_minimum_energy(
    photos: &[Photo],
    options: &Options,
    allowed: impl Fn(&[Mask]) -> bool,
) -> f64 {
    let objective = Objective::new(photos, options).unwrap();
    let masks = enumerate_masks(photos).filter(|masks| allowed(masks));
    masks.map(|masks| objective.evaluate(&masks).unwrap()).fold(f64::INFINITY, f64::min)
}

fn with_optimizer(optimizer: Optimizer, options: &Options) -> Options {
    Options { optimizer: Some(optimizer), ..options.clone() }
}

#[test]
fn energies_are_the_papers_and_equation_8_is_equation_5() {
    for (model, seed) in MODELS.into_iter().flat_map(|model| [0, 1, 2].map(|seed| (model, seed))) {
        let (photos, options) = generate_tiny_problem(model, seed);
        let objective = Objective::new(&photos, &options).unwrap();
        let floor = objective.floor().unwrap();
        for masks in enumerate_masks(&photos) {
            let value = objective.evaluate(&masks).unwrap();
            assert!((value - energy(&photos, &masks, &options)).abs() < 1e-9, "{model}, {masks:?}");
            assert!(floor <= value + 1e-9);
        }
    }
}

#[test]
fn every_optimizer_brackets_the_optimum() {
    const CASES: u64 = 40;
    for model in MODELS {
        let mut solved: HashMap<String, u64> = HashMap::new();
        for seed in 0..CASES {
            let (photos, options) = generate_tiny_problem(model, seed);
            let optimum = find_minimum_energy(&photos, &options, |_| true);
            let floor = Objective::new(&photos, &options).unwrap().floor().unwrap();
            for &optimizer in model.optimizers() {
                let solution = cosegment(&photos, &with_optimizer(optimizer, &options)).unwrap();
                let case =
                    format!("{model}, {optimizer}, seed {seed}: {solution:?}, not {optimum}");
                assert!(
                    (solution.energy - energy(&photos, &solution.masks, &options)).abs()
                        < TOLERANCE,
                    "{case}"
                );
                assert_eq!(solution.lower_bound.is_none(), matches!(optimizer, Em | TrustRegion));
                assert!(solution.lower_bound.is_none_or(|bound| bound <= optimum), "{case}");
                let bound = solution.lower_bound.filter(|&bound| bound > floor);
                assert_eq!(solution.gap.is_some(), bound.is_some(), "{case}");
                if let Some((gap, bound)) = solution.gap.zip(bound) {
                    // The gap is a percentage that overestimates the true suboptimality.
                    let excess = solution.energy - floor;
                    assert!((gap * (bound - floor) / excess - 100.0).abs() < 1e-9, "{case}");
                    assert!(gap >= 100.0 * excess / (optimum - floor), "{case}");
                    assert!(model != Reward || gap < 100.0 + 1e-6, "{case}");
                }
                let is_optimal = solution.energy <= optimum + TOLERANCE;
                assert!(
                    is_optimal || (model != Reward && solution.stop != StopReason::Optimal),
                    "{case}"
                );
                *solved.entry(optimizer.to_string()).or_default() += u64::from(is_optimal);
            }
        }
        match model {
            L1 | L2 => assert!(solved["dual-trust-region"] >= CASES * 3 / 4, "{solved:?}"),
            Reward => assert_eq!([solved["cut"], solved["parametric"]], [CASES; 2]),
            _ => assert!(solved["dual-em"] > solved["em"], "{solved:?}"),
        }
    }
}

/// Checks every optimizer's reported bounds and claims of optimality against exact brute force.
fn assert_valid_bounds(photos: &[Photo], options: &Options) {
    let energies =
        enumerate_masks(photos).map(|masks| compute_exact_energy(photos, &masks, options));
    let optimum = energies.reduce(|a, b| if b < a { b } else { a }).unwrap();
    for &optimizer in options.model.optimizers() {
        let (options, mut bounds) = (with_optimizer(optimizer, options), vec![]);
        let solution = cosegment_with(photos, &options, |step| {
            bounds.extend(step.lower_bound);
            ControlFlow::Continue(())
        });
        let Options { model, lambda, mu, .. } = options;
        let case =
            format!("{model}, {optimizer}, {lambda:?}, {mu:?}, optimum {optimum:?}: {solution:?}");
        let solution = solution.expect(&case);
        for bound in bounds.into_iter().chain(solution.lower_bound) {
            assert!([bound].into_iter().collect::<ExactSum>() <= optimum, "{bound}: {case}");
        }
        if solution.stop == StopReason::Optimal {
            let excess = compute_exact_energy(photos, &solution.masks, &options).subtract(&optimum);
            assert!(excess.to_f64() <= TOLERANCE + 1e-9 * optimum.to_f64().abs(), "{case}");
        }
    }
}

#[test]
fn bounds_are_valid_at_every_scale_of_lambda_and_mu() {
    const SCALES: [f64; 6] = [1e-7, 0.7, 3.3e5, 1.1e12, 7e16, 3e29];
    let mut rng = StdRng::seed_from_u64(0);
    for (model, lambda) in MODELS.into_iter().flat_map(|model| SCALES.map(|scale| (model, scale))) {
        // Multiples of `lambda` cancel against the global term.
        let cancelling = [-1.0, 1.0, 1.5, -2.0].map(|ratio| ratio * lambda);
        let unrelated = [0.0, -1.0, 1.0, -1.0].map(|sign| sign * SCALES.choose(&mut rng).unwrap());
        for mu in cancelling.into_iter().chain(unrelated) {
            let (photos, options) = generate_tiny_problem(model, rng.random());
            let options = Options { lambda: Some(lambda), mu: Some(mu), ..options };
            assert_valid_bounds(&photos, &options);
        }
    }
}

#[test]
fn bounds_hold_among_the_masks_that_leave_transparent_pixels_out() {
    for (model, seed) in MODELS.into_iter().flat_map(|model| (0..4).map(move |seed| (model, seed)))
    {
        let (mut photos, options) = generate_tiny_problem(model, seed);
        let transparent = Mask::from_fn(photos[0].width(), 2, |x, y| x == y).unwrap();
        photos[0] = photos[0].cutout(&transparent.map(|erased| !erased)).unwrap().to_photo();
        let is_allowed = |masks: &[Mask]| !masks[0][(0, 0)] && !masks[0][(1, 1)];
        let optimum = find_minimum_energy(&photos, &options, is_allowed);
        for &optimizer in model.optimizers() {
            let solution = cosegment(&photos, &with_optimizer(optimizer, &options)).unwrap();
            let case =
                format!("{model}, {optimizer}, seed {seed}: {solution:?}, optimum {optimum}");
            assert!(
                is_allowed(&solution.masks) && solution.energy >= optimum - TOLERANCE,
                "{case}"
            );
            assert!(solution.lower_bound.is_none_or(|bound| bound <= optimum), "{case}");
            assert!(model != Reward || solution.energy <= optimum + TOLERANCE, "{case}");
        }
    }
}

#[test]
fn the_dual_of_model_a_is_tight_without_boundaries() {
    for seed in 0..20 {
        let (photos, options) = generate_tiny_problem(L1, seed);
        let options = Options { smoothness: NO_BOUNDARIES, ..with_optimizer(Dual, &options) };
        let bound = cosegment(&photos, &options).unwrap().lower_bound.unwrap();
        assert!(
            (bound - find_minimum_energy(&photos, &options, |_| true)).abs() < 0.01,
            "seed {seed}"
        );
    }
}

#[test]
fn trust_region_cuts_never_rise_above_their_start() {
    for (model, seed) in
        [L1, L2].into_iter().flat_map(|model| (0..4).map(move |seed| (model, seed)))
    {
        let (photos, options) = generate_tiny_problem(model, seed);
        for masks in enumerate_masks(&photos).step_by(97) {
            let before = energy(&photos, &masks, &options);
            let options = Options {
                starts: vec![Start::Masks(masks)],
                ..with_optimizer(TrustRegion, &options)
            };
            assert!(cosegment(&photos, &options).unwrap().energy <= before + 1e-9);
        }
    }
}

#[test]
fn qpbo_proves_labels_of_an_optimum_and_fills_the_rest_by_mu() {
    let mut seen = [false; 2];
    for seed in 0..40 {
        let (photos, options) = generate_tiny_problem(L2, seed);
        let proved = proved_labels(&photos, &options).unwrap();
        let agrees = |masks: &[Mask]| {
            let mut pixels = zip(&proved, masks).flat_map(|(a, b)| zip(a.pixels(), b.pixels()));
            pixels.all(|(proved, &label)| *proved != Some(!label))
        };
        let optimum = find_minimum_energy(&photos, &options, |_| true);
        assert!(find_minimum_energy(&photos, &options, agrees) <= optimum + TOLERANCE, "{seed}");
        let filled = proved
            .iter()
            .map(|partial| partial.map(|label| label.unwrap_or(options.mu < Some(0.0))));
        assert!(filled.eq(cosegment(&photos, &with_optimizer(Qpbo, &options)).unwrap().masks));
        proved[0].pixels().iter().for_each(|label| seen[usize::from(label.is_some())] = true);
    }
    assert_eq!(seen, [true; 2]);
}

#[test]
fn proposition_1_some_minimum_of_equation_8_splits_no_bin() {
    for seed in 0..20 {
        let (photos, options) = generate_tiny_problem(BoykovJolly, seed);
        let options = Options { smoothness: NO_BOUNDARIES, mu: Some(0.0), ..options };
        let splits_no_bin = |masks: &[Mask]| {
            zip(&photos, masks).all(|(photo, mask)| {
                let mut labels = HashMap::new();
                zip(photo.pixels(), mask.pixels())
                    .all(|(color, label)| *labels.entry(color).or_insert(label) == label)
            })
        };
        let optimum = find_minimum_energy(&photos, &options, |_| true);
        assert!(find_minimum_energy(&photos, &options, splits_no_bin) <= optimum + 1e-9);
        // There the dual has nothing to add to the floor.
        let floor = Objective::new(&photos, &options).unwrap().floor().unwrap();
        let bound =
            cosegment(&photos, &with_optimizer(Dual, &options)).unwrap().lower_bound.unwrap();
        assert!((bound - floor).abs() < TOLERANCE, "seed {seed}: {bound}, {floor}");
    }
}

#[test]
fn model_c_follows_the_harmonic_mean_without_boundaries() {
    for seed in 0..20 {
        let (photos, options) = generate_tiny_problem(Reward, seed);
        let options = Options { smoothness: NO_BOUNDARIES, ..options };
        let is_object = |color| {
            let count = |k: usize| {
                photos[k].pixels().iter().filter(|&&pixel| pixel == color).count() as f64
            };
            count(0) * count(1) / (count(0) + count(1))
                > options.mu.unwrap() / options.lambda.unwrap()
        };
        let expected: Vec<Mask> = photos.iter().map(|photo| photo.map(is_object)).collect();
        for optimizer in [Cut, Parametric] {
            assert_eq!(
                cosegment(&photos, &with_optimizer(optimizer, &options)).unwrap().masks,
                expected
            );
        }
    }
}

#[test]
fn the_reward_path_is_optimal_at_every_mu() {
    for seed in 0..10 {
        let (photos, options) = generate_tiny_problem(Reward, seed);
        let path = RewardPath::new(&photos, &options).unwrap();
        let near_breakpoints =
            path.breakpoints().into_iter().flat_map(|mu| [mu - 0.01, mu, mu + 0.01]);
        for mu in near_breakpoints.chain([-50.0, 50.0]) {
            let options = Options { mu: Some(mu), ..options.clone() };
            let optimum = find_minimum_energy(&photos, &options, |_| true);
            assert!(energy(&photos, &path.masks_at(mu), &options) <= optimum + TOLERANCE);
        }
    }
}

fn draw_discs() -> (Vec<Photo>, Vec<Mask>) {
    [BLUE, GREEN].map(|background| scene([60, 45], |_, _| background)).into_iter().unzip()
}

#[test]
fn default_weights_find_a_plain_object() {
    let (photos, truth) = draw_discs();
    for model in MODELS {
        let solution = cosegment(&photos, &Options { model, ..Options::default() }).unwrap();
        assert!(solution.masks == truth, "{model}: {solution:?}");
    }
}

#[test]
fn observers_stop_and_threads_change_nothing() {
    for model in MODELS {
        let (photos, options) = generate_tiny_problem(model, 3);
        for options in
            model.optimizers().iter().map(|&optimizer| with_optimizer(optimizer, &options))
        {
            let [one, three] = [1, 3].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| cosegment(&photos, &options).unwrap())
            });
            assert_eq!(one, three);
            let mut calls = 0;
            let stopped = cosegment_with(&photos, &options, |step| {
                calls += 1;
                assert!(step.search < step.searches);
                ControlFlow::Break(())
            });
            assert_eq!((calls, stopped.unwrap().masks.len()), (1, photos.len()), "{options:?}");
        }
    }
}

#[test]
fn flat_photos_and_extreme_weights_give_finite_energies() {
    let photos = [[1, 1], [7, 1]].map(|[w, h]| Photo::from_fn(w, h, |_, _| GREY).unwrap());
    for model in MODELS {
        for (lambda, mu) in
            [(0.0, 0.0), (0.0, -1.0), (1e-30, 1e30), (1e30, -1e30), (1e30, 0.0), (1.0, 1.0)]
        {
            let options =
                Options { model, lambda: Some(lambda), mu: Some(mu), ..Options::default() };
            for &optimizer in model.optimizers() {
                let solution = cosegment(&photos, &with_optimizer(optimizer, &options));
                let case = format!("{model}, {optimizer}, {lambda}, {mu}: {solution:?}");
                let solution = solution.expect(&case);
                let mut numbers = [Some(solution.energy), solution.lower_bound, solution.gap]
                    .into_iter()
                    .flatten();
                assert!(numbers.all(f64::is_finite), "{case}");
            }
        }
    }
}

#[test]
fn unsupported_options_are_rejected() {
    let (photos, _) = draw_discs();
    let message = |photos: &[Photo], options| cosegment(photos, &options).unwrap_err().to_string();
    for model in [L1, L2, Reward] {
        let options = Options { model, ..Options::default() };
        assert!(message(&[&photos[..], &photos].concat(), options.clone()).contains("exactly two"));
        assert!(message(&photos, with_optimizer(Em, &options)).contains("has no optimizer em"));
    }
}

#[test]
fn large_graphs_are_rejected_with_a_size_that_fits() {
    let flat = |side: usize| vec![Photo::from_fn(side, side / 2, |_, _| GREY).unwrap(); 2];
    for (model, optimizer) in [(Reward, Cut), (Reward, Parametric), (L2, Qpbo), (BoykovJolly, Dual)]
    {
        let options = Options {
            model,
            memory_limit: 5_000_000,
            ..with_optimizer(optimizer, &Options::default())
        };
        let Err(Error::TooLarge { long_side, .. }) = cosegment(&flat(2000), &options) else {
            panic!("{model} took two megapixels");
        };
        assert!(cosegment(&flat(long_side), &options).is_ok());
        assert!(cosegment(&flat(long_side * 3 / 2), &options).is_err());
    }
}
