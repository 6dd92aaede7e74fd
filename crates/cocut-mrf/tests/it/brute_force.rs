use std::ops::ControlFlow;

use cocut_mrf::*;
use cocut_testkit::for_all;
use cocut_testkit::mrf::{FORBIDDEN, Prior, Problem, problems};
use cocut_testkit::proptest::collection::vec;
use cocut_testkit::proptest::prelude::*;
use strum::VariantArray;

use crate::with_solver;

/// Restricts a move to one of its steps.
struct SingleStep<'m>(&'m dyn Move, usize);

impl Move for SingleStep<'_> {
    fn steps(&self, _: usize) -> usize {
        1
    }

    fn propose(&self, _: usize, labels: usize, first: usize, current: &[Label], out: &mut [Label]) {
        self.0.propose(self.1, labels, first, current, out);
    }

    fn is_ordered(&self) -> bool {
        self.0.is_ordered()
    }

    fn never_repeats(&self) -> bool {
        true
    }

    fn is_uniform(&self) -> bool {
        true
    }
}

#[test]
fn each_move_matches_brute_force() {
    let kinds: [(&dyn Move, _); 3] =
        [(&Expansion, Prior::Metric), (&Swap, Prior::SemiMetric), (&Jump, Prior::Convex)];
    for (moves, prior) in kinds {
        let cases =
            (problems([3, 3], 4, prior), vec(0..12u32, 9), any::<bool>(), vec(0..25, 4), 0..3);
        for_all(300, cases, |(mut problem, start, as_grid, label_costs, kind)| {
            let (variables, count) = problem.unary.dim();
            if kind == 0 && moves.name() != "jump" {
                problem.label_costs = label_costs[..count].to_vec();
            }
            let start: Vec<Label> = start[..variables].iter().map(|l| l % count as Label).collect();
            if problem.evaluate(&start).is_none() {
                return Ok(());
            }
            let energy = problem.energy::<i32>(as_grid)?;
            let mut options = Options { start: Some(start.clone()), ..Options::default() };
            let end = minimize_by(&energy, moves, &options)?;
            options.iterations = Some(1);
            for step in 0..moves.steps(count) {
                let solution = minimize_by(&energy, &SingleStep(moves, step), &options)?;
                prop_assert_eq!(Some(solution.energy), problem.best_move(moves, step, &start));
                prop_assert_eq!(Some(end.energy), problem.best_move(moves, step, &end.labels));
            }
            Ok(())
        });
    }
}

#[test]
fn energy_is_monotone_and_bounds_are_valid() {
    for prior in [Prior::Any, Prior::SemiMetric] {
        for_all(
            200,
            (problems([2, 3], 4, prior), any::<bool>(), 0..2),
            |(mut problem, as_grid, cost)| {
                problem.label_costs[0] = 7 * cost;
                let (energy, optimum) = (problem.energy::<f32>(as_grid)?, problem.brute_force());
                for solver in
                    Solver::VARIANTS.iter().copied().filter(|&solver| solver != Solver::Ishikawa)
                {
                    let (options, mut seen) =
                        (Options { iterations: Some(30), ..with_solver(solver) }, Vec::new());
                    let solution = minimize_with(&energy, &options, |progress| {
                        seen.extend(progress.energy);
                        ControlFlow::Continue(())
                    });
                    prop_assert!(seen.is_sorted_by(|a, b| a >= b), "{solver}: {seen:?}");
                    match solution {
                        Ok(solution) => {
                            prop_assert_eq!(
                                problem.evaluate(&solution.labels),
                                Some(solution.energy as i64)
                            );
                            prop_assert!(
                                solution.lower_bound <= optimum.map(|best| best as f64),
                                "{solver}"
                            );
                        }
                        Err(Error::Infeasible { .. }) => prop_assert_eq!(optimum, None),
                        Err(Error::NoneFound { .. }) => {
                            prop_assert!(solver != Solver::Auto || optimum.is_none())
                        }
                        Err(error) => return Err(error.into()),
                    }
                }
                Ok(())
            },
        );
    }
}

#[test]
fn expansion_meets_its_approximation_bound() {
    for_all(200, problems([2, 3], 4, Prior::Metric), |mut problem| {
        problem.unary.mapv_inplace(|cost| if cost == FORBIDDEN { 50 } else { cost.abs() });
        let energy = problem.energy::<i64>(true)?;
        prop_assert!(energy.is_metric() && energy.is_semi_metric());
        let costs = || problem.table.iter().map(|&cost| i64::from(cost)).filter(|&cost| cost > 0);
        let (min, max) = (costs().min().unwrap_or(1), costs().max().unwrap_or(1));
        let solution = minimize(&energy, &with_solver(Solver::Expansion))?;
        prop_assert!(
            Some(solution.energy * min) <= problem.brute_force().map(|best| 2 * max * best)
        );
        Ok(())
    });
}

#[test]
fn ishikawa_is_exact() {
    for_all(300, (problems([2, 3], 4, Prior::Convex), any::<bool>()), |(problem, as_grid)| {
        let energy = problem.energy::<i32>(as_grid)?;
        prop_assert!(energy.is_convex());
        let solution = minimize(&energy, &with_solver(Solver::Ishikawa)).ok();
        prop_assert_eq!(solution.as_ref().map(|solution| solution.energy), problem.brute_force());
        prop_assert!(solution.is_none_or(|solution| solution.stop == StopReason::Optimal));
        Ok(())
    });
}

#[test]
fn fusion_is_no_worse_than_either_labelling() {
    for_all(300, (problems([3, 3], 4, Prior::Any), vec(0..12u32, 18)), |(problem, mut labels)| {
        let (variables, count) = problem.unary.dim();
        labels.iter_mut().for_each(|label| *label %= count as Label);
        let (first, second) = (&labels[..variables], &labels[9..][..variables]);
        if let Some(best) = [first, second].into_iter().filter_map(|l| problem.evaluate(l)).min() {
            prop_assert!(
                fuse(&problem.energy::<i32>(true)?, first, second, &Options::default())?.energy
                    <= best
            );
        }
        Ok(())
    });
}

/// The least energy of a problem with one row, by dynamic programming.
fn solve_chain(problem: &Problem) -> Option<i64> {
    let weigh = |cost: i32, weight: i32| (cost != FORBIDDEN).then(|| i64::from(cost * weight));
    let mut minima = Vec::from_iter(problem.unary.row(0).iter().map(|&cost| weigh(cost, 1)));
    for ([_, head], weight) in problem.edges() {
        let extend_path = |b: usize| {
            let add_edge = |a: usize| Some(minima[a]? + weigh(problem.table[[a, b]], weight)?);
            Some(
                (0..minima.len()).filter_map(add_edge).min()? + weigh(problem.unary[[head, b]], 1)?,
            )
        };
        minima = (0..minima.len()).map(extend_path).collect();
    }
    minima.into_iter().flatten().min()
}

#[test]
fn bounds_are_tight_on_chains_of_many_labels() {
    for prior in [Prior::Metric, Prior::SemiMetric, Prior::Convex] {
        let chains = problems([1, 12], 70, prior).prop_filter("short", |chain| chain.shape[1] >= 4);
        for_all(40, (chains, any::<bool>()), |(problem, as_grid)| {
            let optimum = solve_chain(&problem);
            for solver in [Solver::Trws, Solver::Dual] {
                let solution =
                    minimize(&problem.energy::<i32>(as_grid)?, &with_solver(solver)).ok();
                prop_assert_eq!(
                    solution.as_ref().map(|solution| solution.energy),
                    optimum,
                    "{}",
                    solver
                );
                prop_assert_eq!(
                    solution.and_then(|solution| solution.lower_bound),
                    optimum,
                    "{}",
                    solver
                );
            }
            Ok(())
        });
    }
}
