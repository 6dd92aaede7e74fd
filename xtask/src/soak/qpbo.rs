//! Binary energies: graph cuts, roof duality (QPBO), QPBO-P, QPBO-I and order reduction.

use std::iter::zip;

use cocut::flow::Total;
use cocut::qpbo::{BinaryEnergy, Cost, Error, Minimizer, Options, Solution, StopReason};
use cocut::qpbo::{minimize, minimize_from, minimize_polynomial, roof_duality};
use cocut_testkit::proptest::test_runner::TestCaseResult;
use cocut_testkit::proptest::{prop_assert, prop_assert_eq};
use cocut_testkit::qpbo::Pairs::Submodular;
use cocut_testkit::qpbo::{self, GridProblem, Pairs, Problem, Term, Truth};
use rand::prelude::*;

use super::case::Case;
use crate::support::run_in_pool;

/// The strategies' costs have this many bits.
const BITS: i32 = 6;

fn sample_pair_kind(case: &mut Case) -> Pairs {
    case.choose(&[Submodular, Pairs::Any, Pairs::SpinGlass])
}

fn sample_options(case: &mut Case) -> Options {
    let (probe, anneal, seed) = case.rng.random();
    let improve = case.choose(&[0, 0, 2]);
    case.log(Options { probe, improve, anneal, seed, ..Options::default() })
}

fn mask_labels(labels: impl IntoIterator<Item = Option<bool>>, mask: &[bool]) -> Vec<Option<bool>> {
    zip(labels, mask).map(|(label, &is_set)| if is_set { label } else { None }).collect()
}

/// A problem with the `unit` by which its costs are multiplied in the solver's energy.
type Scaled<'p> = (&'p Problem, f64);

fn check_solution<C: Cost>(scaled: Scaled, truth: &Truth, result: &Solution<C>) -> TestCaseResult {
    let (problem, unit) = scaled;
    let energy = problem.energy(&result.labels);
    prop_assert_eq!(energy.map(|energy| energy as f64), Some(result.energy.to_f64() / unit));
    prop_assert!(result.stop != StopReason::Optimal || energy == truth.minimum);
    truth.check_bound(result.lower_bound.map_or(f64::INFINITY, Total::to_f64) / unit)?;
    truth.check_weak(&mask_labels(result.labels.iter().copied().map(Some), &result.proved))
}

fn check_solvers(case: &mut Case, scaled: Scaled, energy: &impl BinaryEnergy) -> TestCaseResult {
    let (problem, unit) = scaled;
    let (truth, options) = (qpbo::brute_force(problem), sample_options(case));
    let start: Vec<bool> = (0..problem.variables).map(|_| case.rng.random()).collect();
    let (roof, result) = (roof_duality(energy, &options), minimize_from(energy, &start, &options));
    if truth.minimum.is_none() && roof.as_ref().err() == Some(&Error::Infeasible) {
        prop_assert_eq!(result.err(), Some(Error::Infeasible));
        return Ok(());
    }
    let (roof, result) = (roof?, result?);
    truth.check_bound(roof.lower_bound.to_f64() / unit)?;
    truth.check_strong(&mask_labels(roof.labels.iter().copied(), &roof.strong))?;
    truth.check_autarky(&roof.labels)?;
    let before = problem.energy(&start);
    prop_assert!(before.is_none() || problem.energy(&result.labels) <= before);
    check_solution((problem, unit), &truth, &result)?;
    check_solution((problem, unit), &truth, &minimize(energy, &options)?)
}

/// Checks warm-started solves of a submodular energy with changing unary costs.
fn check_warm_start<E: BinaryEnergy>(case: &mut Case, scaled: Scaled, energy: E) -> TestCaseResult {
    let (problem, unit) = scaled;
    let mut minimizer = match Minimizer::new(energy, &Options::default()) {
        Err(Error::Infeasible) => return Ok(()),
        minimizer => minimizer?,
    };
    for _ in 0..2 {
        let (bias, mut biased) = (case.sample_vec(-30..30i64, problem.variables), problem.clone());
        let term = |(i, &cost)| Term { variables: vec![i], costs: vec![Some(0), Some(cost)] };
        biased.terms.extend(bias.iter().enumerate().map(term));
        let bias: Vec<E::Cost> =
            bias.iter().map(|&cost| Cost::from_f64(cost as f64 * unit)).collect();
        let truth = qpbo::brute_force(&biased);
        match minimizer.set_bias(&bias).and_then(|()| minimizer.solve()) {
            Err(Error::Infeasible) => prop_assert_eq!(truth.minimum, None),
            result => check_solution((&biased, unit), &truth, &result?)?,
        }
    }
    Ok(())
}

pub fn check_graph<C: Cost>(case: &mut Case) -> TestCaseResult {
    let (unit, pairs, variables) =
        (case.sample_unit::<C>(BITS), sample_pair_kind(case), case.choose(&[6, 8, 10]));
    let problem = case.sample(qpbo::problems(variables, pairs));
    let energy = case.log(&problem).to_energy::<C>(unit)?;
    check_solvers(case, (&problem, unit), &energy)?;
    if pairs == Submodular { check_warm_start(case, (&problem, unit), energy) } else { Ok(()) }
}

fn sample_grid(case: &mut Case, volume: usize, pairs: Pairs) -> GridProblem {
    let (shape, offsets) = case.sample_shape(volume);
    let offsets: Vec<&[isize]> = offsets.iter().map(Vec::as_slice).collect();
    let pool = shape.iter().map(|&len| len.min(if volume < 20 { len } else { 8 }));
    let mut problem = case.sample(qpbo::grid_problems(&Vec::from_iter(pool), &offsets, pairs));
    if volume >= 20 {
        // Dense hard constraints would make a large grid infeasible.
        let len = shape.iter().product();
        let unaries = Vec::from_iter(problem.unaries.into_iter().filter(|c| !c.contains(&None)));
        let sample_unary = |_| unaries.choose(&mut case.rng).map_or([Some(0); 2], |costs| *costs);
        problem.unaries = (0..len).map(sample_unary).collect();
        for (_, tables) in &mut problem.tables {
            tables.retain(|table| !table.contains(&None));
            tables.push([Some(0); 4]);
            *tables = (0..len).map(|_| case.choose(tables)).collect();
        }
        problem.shape = shape;
    }
    problem
}

pub fn check_grid<C: Cost>(case: &mut Case) -> TestCaseResult {
    let (unit, pairs) = (case.sample_unit::<C>(BITS), sample_pair_kind(case));
    let grid = sample_grid(case, 10, pairs);
    let (problem, energy) = (case.log(&grid).to_problem(), grid.to_energy::<C>(unit)?);
    check_solvers(case, (&problem, unit), &energy)?;
    if pairs == Submodular { check_warm_start(case, (&problem, unit), energy) } else { Ok(()) }
}

/// Checks that the grid and graph forms have the same roof dual, and that its labels are an
/// autarky.
pub fn check_large_grid<C: Cost>(case: &mut Case) -> TestCaseResult {
    let volume = if case.rng.random_ratio(1, 20) { 110_000 } else { case.choose(&[300, 3000]) };
    let (unit, pairs, threads) =
        (case.sample_unit::<C>(BITS), sample_pair_kind(case), case.choose(&[1, 2, 3]));
    let (grid, mut options) = (sample_grid(case, volume, pairs), sample_options(case));
    if volume > 300 {
        (options.probe, options.improve) = (false, 0);
    }
    run_in_pool(case.log((threads, pairs)).0, || {
        let (problem, energy) = (grid.to_problem(), grid.to_energy::<C>(unit)?);
        let roof = roof_duality(&energy, &options)?;
        let other = roof_duality(&problem.to_energy::<i64>(1.0)?, &options)?;
        let difference = (roof.roof_dual / unit - other.roof_dual).abs();
        prop_assert!(difference <= 1e-6 * other.roof_dual.abs());
        let result = minimize(&energy, &options)?;
        let value = problem.energy(&result.labels);
        prop_assert_eq!(value.map(|value| value as f64), Some(result.energy.to_f64() / unit));
        prop_assert!(Some(other.lower_bound as i64) <= value);
        prop_assert!(pairs != Submodular || Some(other.lower_bound as i64) == value);
        let random: Vec<bool> = (0..problem.variables).map(|_| case.rng.random()).collect();
        for labels in [result.labels, random] {
            let fused = Vec::from_iter(zip(&roof.labels, &labels).map(|(a, &b)| a.unwrap_or(b)));
            prop_assert!(problem.energy(&fused) <= problem.energy(&labels));
        }
        Ok(())
    })
}

pub fn check_polynomial<C: Cost>(case: &mut Case) -> TestCaseResult {
    let (unit, problem) = (case.sample_unit::<C>(BITS), case.sample(qpbo::polynomials(7, 5)));
    let truth = qpbo::brute_force(case.log(&problem));
    match minimize_polynomial(&problem.to_polynomial::<C>(unit)?, &sample_options(case)) {
        Err(Error::NoneFound) => prop_assert!(truth.energies.contains(&None)),
        Err(Error::Infeasible) => prop_assert_eq!(truth.minimum, None),
        result => check_solution((&problem, unit), &truth, &result?)?,
    }
    Ok(())
}

/// Costs from 1e-7 to 1e30 in one graph, grid or polynomial, against exact sums.
pub fn check_mixed_scale_energy<C: Cost>(case: &mut Case) -> TestCaseResult {
    let problem = case.sample(qpbo::mixed_scale_problems());
    let kind = case.choose(&["graph", "grid", "polynomial"]);
    match case.log((kind, &problem)).0 {
        "graph" => problem.check_graph::<C>(),
        "grid" => problem.check_grid::<C>(),
        _ => problem.check_polynomial::<C>(),
    }
}
