//! Bounds and persistency, against brute force and the linear program.

use cocut_flow::Total;
use cocut_qpbo::{BinaryEnergy, Cost, Error, Options, roof_duality};
use cocut_testkit::for_all;
use cocut_testkit::proptest::prelude::*;
use cocut_testkit::proptest::test_runner::TestCaseResult;
use cocut_testkit::qpbo::{Pairs, Problem, Term, brute_force, grid_problems, problems};

use crate::mask_labels;

const PAIR_KINDS: [Pairs; 3] = [Pairs::Submodular, Pairs::Any, Pairs::SpinGlass];

fn check_roof_dual(
    problem: &Problem,
    energy: &impl BinaryEnergy,
    unit: f64,
    options: &Options,
) -> TestCaseResult {
    let (oracle, roof) = (brute_force(problem), roof_duality(energy, options));
    if oracle.minimum.is_none() {
        prop_assert_eq!(roof.err(), Some(Error::Infeasible));
        return Ok(());
    }
    let roof = roof?;
    prop_assert!(roof.roof_dual <= roof.lower_bound.to_f64());
    oracle.check_bound(roof.lower_bound.to_f64() / unit)?;
    oracle.check_strong(&mask_labels(roof.labels.iter().copied(), &roof.strong))?;
    oracle.check_weak(&roof.labels)?;
    oracle.check_autarky(&roof.labels)?;
    if !roof.labels.contains(&None) && options.resolution.is_none() {
        prop_assert_eq!(Some(roof.roof_dual / unit), oracle.minimum.map(|lowest| lowest as f64));
    }
    Ok(())
}

fn check_graphs<C: Cost>(unit: f64, resolution: Option<f64>) {
    let options = Options { resolution, ..Options::default() };
    for pairs in PAIR_KINDS {
        for_all(200, problems(8, pairs), |problem| {
            check_roof_dual(&problem, &problem.to_energy::<C>(unit)?, unit, &options)
        });
    }
}

#[test]
fn persistency_holds_for_every_cost_type() {
    check_graphs::<i32>(1.0, None);
    check_graphs::<i32>(2f64.powi(25), None);
    check_graphs::<i64>(2f64.powi(50), None);
    check_graphs::<f32>(2f64.powi(-30), None);
    check_graphs::<f64>(0.25, Some(1.0 / 16.0));
}

const GRIDS: [(&[usize], &[&[isize]]); 5] = [
    (&[3, 3], &[&[0, 1], &[1, 0], &[0, -1]]),
    (&[3, 3], &[&[0, 1], &[-1, 0], &[1, 1], &[1, -1]]),
    (&[2, 2, 2], &[&[0, 0, 1], &[0, 1, 0], &[1, 0, 0], &[1, -1, 0]]),
    (&[3, 1, 3], &[&[0, 0, 2], &[2, 0, 0], &[1, 0, 1], &[1, 0, 0]]),
    (&[9], &[&[1], &[2], &[4]]),
];

#[test]
fn persistency_holds_on_grids() {
    for ((shape, offsets), pairs) in
        GRIDS.into_iter().flat_map(|grid| PAIR_KINDS.map(|pairs| (grid, pairs)))
    {
        for_all(40, grid_problems(shape, offsets, pairs), |grid| {
            check_roof_dual(
                &grid.to_problem(),
                &grid.to_energy::<i32>(1.0)?,
                1.0,
                &Options::default(),
            )?;
            check_roof_dual(
                &grid.to_problem(),
                &grid.to_energy::<f64>(0.5)?,
                0.5,
                &Options::default(),
            )
        });
    }
}

#[test]
fn large_grids_agree_with_their_graphs() {
    for ((shape, offsets), pairs) in
        GRIDS.into_iter().flat_map(|grid| PAIR_KINDS.map(|pairs| (grid, pairs)))
    {
        let shape: Vec<usize> =
            shape.iter().map(|len| len * if shape.len() == 3 { 4 } else { 12 }).collect();
        for_all(8, grid_problems(&shape, offsets, pairs), |grid| {
            let on_grid = roof_duality(&grid.to_energy::<i32>(1.0)?, &Options::default());
            let on_graph =
                roof_duality(&grid.to_problem().to_energy::<i32>(1.0)?, &Options::default());
            let [on_grid, on_graph] = [on_grid, on_graph].map(|roof| {
                roof.map(|roof| {
                    let unlabelled: Vec<bool> = roof.labels.iter().map(Option::is_none).collect();
                    (roof.roof_dual, mask_labels(roof.labels, &roof.strong), unlabelled)
                })
            });
            prop_assert_eq!(on_grid, on_graph);
            Ok(())
        });
    }
}

/// Costs near `i32::MAX` cannot be scaled, so Boykov-Kolmogorov leaves odd units of flow to the
/// general solver. In `i64` it finds the whole flow.
#[test]
fn odd_costs_give_the_same_result_without_scaling() {
    for_all(60, grid_problems(&[9, 9], &[&[0, 1], &[1, 0], &[1, 1]], Pairs::SpinGlass), |grid| {
        let mut problem = grid.to_problem();
        problem.terms.retain(|term| !term.costs.contains(&None));
        problem.terms.push(Term { variables: vec![0], costs: vec![Some(0), Some(600_000_000)] });
        let unscaled = roof_duality(&problem.to_energy::<i32>(1.0)?, &Options::default())?;
        let scaled = roof_duality(&problem.to_energy::<i64>(16.0)?, &Options::default())?;
        prop_assert_eq!(16.0 * unscaled.roof_dual, scaled.roof_dual);
        prop_assert_eq!(
            mask_labels(unscaled.labels, &unscaled.strong),
            mask_labels(scaled.labels, &scaled.strong)
        );
        Ok(())
    });
}

/// The linear program over the local polytope has an optimum with values 0, 1/2 and 1.
#[test]
fn the_bound_is_that_of_the_linear_program() {
    for_all(300, problems(5, Pairs::SpinGlass), |problem| {
        let energy = problem.to_energy::<i32>(1.0)?;
        let (Ok(roof), form) = (roof_duality(&energy, &Options::default()), energy.normal_form())
        else {
            return Ok(());
        };
        let twice_lp_objective = |code: usize| {
            let ends =
                |position: usize| [(0, 0), (0, 1), (1, 1)][code / 3usize.pow(position as u32) % 3];
            let unary =
                form.unaries.iter().enumerate().map(|(position, costs)| {
                    Some(costs[ends(position).0]? + costs[ends(position).1]?)
                });
            let pairs = form.pairs.iter().zip(&form.tables).map(|(&[p, q], table)| {
                let ((a, b), (c, d)) = (ends(p), ends(q));
                let couplings = [table[a][c].zip(table[b][d]), table[a][d].zip(table[b][c])];
                couplings.into_iter().flatten().map(|(x, y)| x + y).min()
            });
            Some(2 * form.constant? + unary.chain(pairs).sum::<Option<i64>>()?)
        };
        let lowest = (0..3usize.pow(problem.variables as u32)).filter_map(twice_lp_objective).min();
        prop_assert_eq!(Some((2.0 * roof.roof_dual) as i64), lowest);
        Ok(())
    });
}
