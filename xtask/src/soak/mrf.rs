//! Multi-label energies, by every solver.

use cocut::flow::Total;
use cocut::mrf::{Cost, Energy, Error, FactorGraph, Label, Options, Pairwise, Solver, StopReason};
use cocut::mrf::{Expansion, Jump, Move, NonSubmodular, Structure, Swap, Unary};
use cocut::mrf::{minimize, minimize_factors};
use cocut_testkit::mrf::{self, Form, Prior, list_labellings, mixed_scales};
use cocut_testkit::proptest::test_runner::TestCaseResult;
use cocut_testkit::proptest::{prop_assert, prop_assert_eq};
use ndarray::Array2;
use rand::prelude::*;

use super::case::Case;
use crate::support::run_in_pool;

/// Each solver, a prior on which its moves are solved exactly, and its move type if it has one.
const SOLVERS: [(Solver, Prior, Option<&dyn Move>); 9] = [
    (Solver::Expansion, Prior::Metric, Some(&Expansion)),
    (Solver::Swap, Prior::SemiMetric, Some(&Swap)),
    (Solver::Jump, Prior::Convex, Some(&Jump)),
    (Solver::Ishikawa, Prior::Convex, None),
    (Solver::Auto, Prior::Convex, None),
    (Solver::Trws, Prior::Metric, None),
    (Solver::Dual, Prior::SemiMetric, None),
    (Solver::Icm, Prior::Metric, None),
    (Solver::Anneal, Prior::Metric, None),
];

fn sample_options(case: &mut Case, solver: Solver) -> Options {
    use NonSubmodular::{Auto, RoofDuality, Truncate};
    let iterations = matches!(solver, Solver::Trws | Solver::Dual | Solver::Anneal).then_some(12);
    let non_submodular = case.choose(&[Auto, Auto, Truncate, RoofDuality]);
    case.log(Options { solver, iterations, non_submodular, ..Options::default() })
}

pub fn check_small_energy<C: Cost>(case: &mut Case) -> TestCaseResult {
    let ((solver, exact_prior, moves), unit) = (case.choose(&SOLVERS), case.sample_unit::<C>(14));
    let other = case.choose(&[Prior::Any, Prior::Metric, Prior::SemiMetric, Prior::Convex]);
    let is_exact = solver == Solver::Ishikawa || case.rng.random();
    let (shape, labels) = case.choose(&[([2, 3], 4), ([3, 3], 2), ([2, 2], 6), ([1, 2], 40)]);
    let prior = if is_exact { exact_prior } else { other };
    let mut problem = case.sample(mrf::problems(shape, labels, prior));
    let (variables, labels) = problem.unary.dim();
    if !matches!(solver, Solver::Ishikawa | Solver::Jump) && case.rng.random_ratio(1, 4) {
        problem.label_costs = case.sample_vec(0..25i32, labels);
    }
    let (form, mut options) = (case.choose(&Form::ALL), sample_options(case, solver));
    if case.rng.random() {
        options.start =
            Some((0..variables).map(|_| case.rng.random_range(0..labels as Label)).collect());
    }
    case.log((form, &options.start, &problem));
    let optimum = problem.brute_force();
    let result = match minimize(&problem.energy_as::<C>(form, unit)?, &options) {
        Err(Error::Infeasible { .. }) if optimum.is_none() => return Ok(()),
        Err(Error::NoneFound { .. }) if !is_exact => return Ok(()),
        result => result?,
    };
    let energy = problem.evaluate(&result.labels);
    prop_assert_eq!(energy.map(|energy| energy as f64), Some(result.energy.to_f64() / unit));
    let before = options.start.and_then(|start| problem.evaluate(&start));
    prop_assert!(before.is_none() || energy <= before, "{result:?} is worse than the start");
    let bound = result.lower_bound.map(|bound| bound.to_f64() / unit);
    prop_assert!(bound <= optimum.map(|minimum| minimum as f64), "{result:?}, not {optimum:?}");
    let is_optimal = result.stop == StopReason::Optimal || solver == Solver::Ishikawa;
    prop_assert!(!is_optimal || energy == optimum, "{result:?}, not {optimum:?}");
    if let Some(moves) = moves.filter(|_| is_exact) {
        for step in 0..moves.steps(labels) {
            prop_assert_eq!(problem.best_move(moves, step, &result.labels), energy);
        }
    }
    Ok(())
}

/// Costs from 1e-7 to 1e30 in one energy, against exact sums.
pub fn check_mixed_scale_energy<C: Cost<Wide = f64>>(case: &mut Case) -> TestCaseResult {
    let (solver, ..) = case.choose(&SOLVERS);
    let (problem, options) = (case.sample(mixed_scales::energies()), sample_options(case, solver));
    case.log(problem).check_solver::<C>(&options)
}

/// The same in one factor graph.
pub fn check_mixed_scale_factors(case: &mut Case) -> TestCaseResult {
    let solver =
        case.choose(&[Solver::Auto, Solver::Auto, Solver::Trws, Solver::Dual, Solver::Swap]);
    let (problem, options) =
        (case.sample(mixed_scales::factor_graphs()), sample_options(case, solver));
    case.log(problem).check_solver(&options)
}

fn sample_structure(case: &mut Case, volume: usize) -> Result<Structure, Error> {
    if case.rng.random_ratio(3, 4) {
        let (shape, offsets) = case.sample_shape(volume);
        let offsets = Vec::from_iter(offsets.iter().map(Vec::as_slice));
        return Structure::grid_with_offsets(&shape, &offsets);
    }
    let (variables, reach) = (volume / 4, case.choose(&[3, 30, volume]));
    let edge = |i: usize| [i / 3, (i / 3 + case.rng.random_range(0..reach)) % variables];
    Structure::graph(variables, Vec::from_iter((0..3 * variables).map(edge)))
}

/// A noisy piecewise-constant labelling problem with a pairwise term of the kind `prior`.
fn sample_energy<C: Cost>(
    case: &mut Case,
    volume: usize,
    prior: Prior,
    (unit, is_rounded): (f64, bool),
) -> Result<Energy<'static, C>, Error> {
    let (structure, labels) = (sample_structure(case, volume)?, case.choose(&[3, 4, 7, 18]));
    let (patch, noise, hard) =
        (case.choose(&[5, 90, 2000]), case.choose(&[4, 30]), case.choose(&[0, 0, 1]));
    let cost = |cost: usize| C::from_f64(cost as f64 * unit);
    let unary = Array2::from_shape_fn((structure.variable_count(), labels), |(p, label)| {
        match label.abs_diff(p / patch % labels) {
            gap if gap > 0 && case.rng.random_ratio(hard, 30) => C::INFINITE,
            // Random fractions avoid ties, which rounding would break in either direction.
            gap => {
                let fraction = if is_rounded { case.rng.random() } else { 0.0 };
                cost(2 * gap.min(5) + case.rng.random_range(0..noise))
                    + C::from_f64(fraction * unit)
            }
        }
    });
    let (slope, cap, kind) =
        (case.choose(&[1, 3, 8]), case.choose(&[2, 9, 40]), case.choose(&[0, 1, 2]));
    let points = case.sample_vec(0..12usize, labels);
    case.log((labels, patch, noise, hard, slope, cap, kind));
    let table = Array2::from_shape_fn((labels, labels), |(a, b)| {
        cost(match (prior, kind, a.abs_diff(b)) {
            (Prior::Convex, 0, gap) if labels < 5 => gap * gap,
            (Prior::Convex, _, gap) => slope * gap,
            (Prior::Any, ..) => points[(a * 5 + b * b) % labels],
            (Prior::SemiMetric, 1, gap) => cap.min(slope * gap * gap),
            (_, 0, _) => points[a].abs_diff(points[b]),
            (_, _, gap) => cap.min(slope * gap),
        })
    });
    let pairwise = match volume < 1000 && case.rng.random_ratio(1, 5) {
        true => Pairwise::from_fn(move |_, _, a, b| table[[a as usize, b as usize]]),
        false => Pairwise::Table(table),
    };
    let weights = case.sample_vec(0..4u8, structure.edge_count());
    let weights = weights.into_iter().map(|weight| C::from_f64(weight.into()));
    let mut energy = Energy::new(structure, Unary::dense(unary), pairwise)?;
    if case.rng.random() {
        energy = energy.with_weights(&Vec::from_iter(weights))?;
    }
    if !matches!(prior, Prior::Convex) && case.rng.random_ratio(1, 5) {
        energy = energy.with_label_costs(&vec![cost(60); labels])?;
        energy = energy.with_label_set_cost(&[0, 2], cost(99))?;
    }
    Ok(energy)
}

/// Checks that the result is independent of the thread count, that cold-started moves do not
/// improve a converged labelling, and that no lower bound exceeds another solver's energy.
pub fn check_large_energy<C: Cost>(case: &mut Case) -> TestCaseResult {
    let (solver, exact_prior, moves) = case.choose(&SOLVERS[..7]);
    let is_exact = moves.is_some() || solver == Solver::Ishikawa || case.rng.random();
    let prior = if is_exact { exact_prior } else { case.choose(&[Prior::Any, Prior::SemiMetric]) };
    let is_huge = (moves.is_some() || solver == Solver::Trws) && case.rng.random_ratio(1, 8);
    let (volume, unit) =
        (if is_huge { 20_000 } else { case.choose(&[100, 600]) }, case.sample_unit::<C>(12));
    // A unit that is not a power of two causes rounding, which needs a relative tolerance.
    let is_rounded = C::EPSILON > 0.0 && case.rng.random();
    let (unit, tolerance) = if case.log(is_rounded) { (0.37 * unit, 1e-4) } else { (unit, 0.0) };
    let energy = sample_energy::<C>(case, volume, prior, (unit, is_rounded))?;
    let options = sample_options(case, solver);
    let result = run_in_pool(case.choose(&[2, 3]), || minimize(&energy, &options))?;
    prop_assert!(result == minimize(&energy, &options)?, "the thread count changes the result");
    prop_assert_eq!(energy.evaluate(&result.labels)?, Some(result.energy));

    let solver = if moves.is_some() { solver } else { Solver::Expansion };
    let memory_limit = if moves.is_some() { 0 } else { options.memory_limit };
    let cold_start =
        Options { solver, start: Some(result.labels), memory_limit, ..Options::default() };
    let (value, other) = (result.energy.to_f64(), minimize(&energy, &cold_start)?.energy.to_f64());
    prop_assert_eq!(result.lower_bound.is_some(), moves.is_none());
    let bound = result.lower_bound.map_or(f64::NEG_INFINITY, Total::to_f64);
    prop_assert!(bound <= other, "the bound {bound} is above {other}");
    let is_converged = moves.is_some() || result.stop == StopReason::Optimal;
    let is_minimal = value <= other * (1.0 + tolerance);
    prop_assert!(!is_converged || is_minimal, "{value} can be lowered to {other}");
    Ok(())
}

pub fn check_factor_graph(case: &mut Case) -> TestCaseResult {
    let max_labels = case.choose(&[2, 3usize]);
    let counts = case.sample_vec(1..=max_labels, 5);
    let mut graph = FactorGraph::new(counts.clone())?;
    for _ in 0..case.rng.random_range(0..6) {
        let (mut scope, hard) = (vec![0, 1, 2, 3, 4], case.choose(&[0, 1]));
        scope.shuffle(&mut case.rng);
        scope.truncate(case.rng.random_range(0..5));
        let cost = |_| match case.rng.random_ratio(hard, 5) {
            true => f64::INFINITY,
            false => case.rng.random_range(-3.0..3.0),
        };
        graph.add_factor(&scope, (0..graph.table_len(&scope)?).map(cost).collect())?;
    }
    if case.rng.random() {
        graph.observe(1, counts[1] as Label - 1)?;
    }
    let energies = list_labellings(&counts).filter_map(|labels| graph.evaluate(&labels).ok()?);
    let optimum = energies.reduce(f64::min);
    let solver = case.choose(&[Solver::Auto, Solver::Auto, Solver::Trws, Solver::Expansion]);
    match minimize_factors(case.log(&graph), &sample_options(case, solver)) {
        Err(Error::Infeasible { .. }) => prop_assert_eq!(optimum, None),
        Err(Error::NoneFound { .. }) => {}
        result => {
            let (result, minimum) = (result?, optimum.unwrap_or(f64::INFINITY));
            prop_assert_eq!(graph.evaluate(&result.labels)?, Some(result.energy));
            prop_assert!(result.lower_bound <= Some(minimum), "{result:?}, not {optimum:?}");
            prop_assert!(result.stop != StopReason::Optimal || result.energy <= minimum + 1e-8);
        }
    }
    Ok(())
}
