//! Full labellings: completing, probing and improving.

use std::cell::Cell;
use std::ops::ControlFlow;

use cocut_flow::Total;
use cocut_qpbo::{Cost, Energy, Error, Options, Solution, Stage, StopReason};
use cocut_qpbo::{minimize, minimize_from, minimize_with, roof_duality};
use cocut_testkit::for_all;
use cocut_testkit::proptest::prelude::*;
use cocut_testkit::proptest::test_runner::TestCaseResult;
use cocut_testkit::qpbo::{Pairs, Problem, Truth, brute_force, grid_problems, problems};
use rand::{RngExt, SeedableRng};

use crate::{make_options, mask_labels};

fn check_solution<C: Cost>(
    problem: &Problem,
    oracle: &Truth,
    solution: &Result<Solution<C>, Error>,
    unit: f64,
) -> TestCaseResult {
    if oracle.minimum.is_none() {
        prop_assert_eq!(solution.as_ref().err(), Some(&Error::Infeasible));
        return Ok(());
    }
    let solution = solution.as_ref().map_err(Error::clone)?;
    let energy = problem.energy(&solution.labels);
    prop_assert_eq!(energy.map(|energy| energy as f64), Some(solution.energy.to_f64() / unit));
    let bound = solution.lower_bound.unwrap().to_f64();
    prop_assert!(solution.roof_dual <= bound);
    oracle.check_bound(bound / unit)?;
    oracle.check_weak(&mask_labels(solution.labels.iter().copied().map(Some), &solution.proved))?;
    prop_assert_eq!(solution.stop == StopReason::Optimal, solution.unproved() == 0);
    Ok(())
}

#[test]
fn proofs_and_bounds_hold_with_every_option() {
    let probed = Cell::new(0);
    for pairs in [Pairs::Any, Pairs::SpinGlass] {
        for_all(600, problems(11, pairs), |problem| {
            let oracle = brute_force(&problem);
            let (integer_energy, float_energy) =
                (problem.to_energy::<i32>(1.0)?, problem.to_energy::<f64>(0.125)?);
            let mut unproved = Vec::new();
            for options in [
                make_options(false, 0),
                make_options(true, 0),
                make_options(false, 2),
                make_options(true, 2),
            ] {
                check_solution(&problem, &oracle, &minimize(&integer_energy, &options), 1.0)?;
                let solution = minimize(&float_energy, &options);
                check_solution(&problem, &oracle, &solution, 0.125)?;
                unproved.push(solution.map_or(0, |solution| solution.unproved()));
                let rounded = Options { resolution: Some(1.0 / 64.0), ..options };
                check_solution(&problem, &oracle, &minimize(&float_energy, &rounded), 0.125)?;
            }
            probed.set(probed.get() + usize::from(unproved[1] < unproved[0]));

            Ok(())
        });
    }
    assert!(probed.get() > 100, "{probed:?}");
}

#[test]
fn grids_are_minimised_like_graphs() {
    for pairs in [Pairs::Submodular, Pairs::Any, Pairs::SpinGlass] {
        for_all(60, grid_problems(&[3, 4], &[&[0, 1], &[1, 0], &[1, 1]], pairs), |grid| {
            let (problem, solution) =
                (grid.to_problem(), minimize(&grid.to_energy::<i64>(1.0)?, &make_options(true, 1)));
            check_solution(&problem, &brute_force(&problem), &solution, 1.0)
        });
    }
}

#[test]
fn improving_finds_the_minimum_of_small_problems() {
    for_all(150, problems(11, Pairs::SpinGlass), |problem| {
        let solution = minimize(&problem.to_energy::<i32>(1.0)?, &make_options(false, 20));
        prop_assert_eq!(
            solution.ok().map(|solution| solution.energy),
            brute_force(&problem).minimum
        );
        Ok(())
    });
}

#[test]
fn the_result_is_never_worse_than_the_start() {
    for_all(300, (problems(10, Pairs::SpinGlass), any::<[bool; 10]>()), |(problem, start)| {
        let (start, oracle) = (&start[..problem.variables], brute_force(&problem));
        let energy = problem.to_energy::<i32>(1.0)?;
        for options in [
            make_options(false, 0),
            make_options(true, 0),
            Options { anneal: false, ..make_options(false, 3) },
        ] {
            let solution = minimize_from(&energy, start, &options);
            check_solution(&problem, &oracle, &solution, 1.0)?;
            if let Some(before) = problem.energy(start) {
                prop_assert!(solution?.energy <= before);
            }
        }
        Ok(())
    });
}

/// The minimum of a grid with four neighbours, by dynamic programming over its last `width` labels.
fn solve_strip(problem: &Problem, width: usize) -> Option<i64> {
    let mut lowest = vec![Some(0); 1 << width];
    for variable in 0..problem.variables {
        let terms: Vec<_> =
            problem.terms.iter().filter(|term| term.variables.last() == Some(&variable)).collect();
        let cost = |bits: usize| {
            let label = |position: usize| bits >> (variable - position) & 1;
            let paid = terms.iter().map(|term| {
                term.costs
                    [term.variables.iter().fold(0, |index, &position| 2 * index + label(position))]
            });
            paid.chain([lowest[bits >> 1]]).sum::<Option<i64>>()
        };
        lowest = (0..1 << width)
            .map(|bits| [bits, bits | 1 << width].into_iter().filter_map(cost).min())
            .collect();
    }
    lowest.into_iter().flatten().min()
}

#[test]
fn probing_proves_the_minimum_of_strips_too_large_for_brute_force() {
    for_all(60, grid_problems(&[30, 8], &[&[0, 1], &[1, 0]], Pairs::SpinGlass), |grid| {
        let solution = minimize(&grid.to_energy::<i32>(1.0)?, &make_options(true, 0))?;
        let minimum = solve_strip(&grid.to_problem(), grid.shape[1]);
        prop_assert_eq!((Some(solution.energy), solution.unproved()), (minimum, 0));
        Ok(())
    });
}

#[test]
fn probing_raises_the_bound_with_unproved_variables_left() {
    // A dense block that stays unproved, with a sparse tail that does not.
    let mut energy = make_spin_glass(40, 40);
    for variable in energy.add_variables(30).unwrap() {
        energy
            .add_potts_terms(&[[variable, variable - 1], [variable, variable - 2]], &[-3, -2])
            .unwrap();
    }
    let probed = minimize(&energy, &make_options(true, 20)).unwrap();
    let searched = minimize(&energy, &make_options(false, 100)).unwrap();
    assert!(probed.unproved() >= 40 && searched.lower_bound < probed.lower_bound);
    assert!(probed.lower_bound.unwrap() <= searched.energy);
}

/// Each variable interacts with the previous `bandwidth` variables.
fn make_spin_glass(variables: usize, bandwidth: usize) -> Energy<i32> {
    let rng = &mut rand::rngs::StdRng::seed_from_u64(1);
    let mut energy = Energy::new(variables).unwrap();
    for (first, second) in (0..variables).flat_map(|first| {
        (first.saturating_sub(bandwidth)..first).map(move |second| (first, second))
    }) {
        energy.add_potts(first, second, rng.random_range(-99..100)).unwrap();
    }
    energy
}

#[test]
fn improving_without_annealing_lowers_the_energy_deterministically() {
    let (energy, options) =
        (make_spin_glass(200, 3), Options { anneal: false, ..make_options(false, 50) });
    let improved = minimize(&energy, &options).unwrap();
    assert!(improved.energy < minimize(&energy, &Options::default()).unwrap().energy);
    assert_eq!(improved.stop, StopReason::IterationLimit);
    assert_eq!(minimize(&energy, &options), Ok(improved));
}

#[test]
fn an_observer_stops_any_stage() {
    let energy = make_spin_glass(60, 60);
    let bound = roof_duality(&energy, &Options::default()).unwrap().lower_bound;
    let stop_at = |stage| {
        minimize_with(&energy, &make_options(true, usize::MAX), |progress| {
            if progress.stage == stage { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    };
    assert_eq!(stop_at(Stage::Cutting), Err(Error::Stopped));
    for solution in [Stage::Probing, Stage::Improving].map(|stage| stop_at(stage).unwrap()) {
        assert_eq!(solution.stop, StopReason::Observer);
        assert_eq!(energy.evaluate(&solution.labels), Ok(Some(solution.energy)));
        assert!((bound..solution.energy).contains(&solution.lower_bound.unwrap()));
    }
}
