//! Float costs that span many orders of magnitude, and problems with very many labels or entries.

use cocut_mrf::*;
use cocut_testkit::for_all;
use cocut_testkit::mrf::mixed_scales::{energies, factor_graphs};
use ndarray::{Array2, array};
use strum::VariantArray;

use crate::with_solver;

#[test]
fn mixed_scale_energies_have_valid_bounds_and_proofs() {
    for_all(400, energies(), |problem| {
        Solver::VARIANTS.iter().try_for_each(|&solver| {
            let iterations = matches!(solver, Solver::Dual | Solver::Anneal).then_some(12);
            let options = Options { iterations, ..with_solver(solver) };
            problem.check_solver::<f32>(&options)?;
            problem.check_solver::<f64>(&options)
        })
    });
}

#[test]
fn mixed_scale_factor_graphs_have_valid_bounds_and_proofs() {
    for_all(300, factor_graphs(), |problem| {
        problem.check_solver(&with_solver(Solver::Auto))?;
        problem.check_solver(&with_solver(Solver::Trws))
    });
}

#[test]
fn huge_weight_preserves_the_optimum() {
    let unary = array![[0.4, f64::INFINITY, 0.2], [0.9, 0.2, 0.6], [0.0; 3], [0.0; 3]];
    for weight in [1e3, 1e8, 1e16, 1e30, 1e250] {
        let structure = Structure::graph(4, [[0, 1], [2, 3]]).unwrap();
        let energy = Energy::new(structure, Unary::dense(unary.view()), Pairwise::Linear(1.0));
        let energy = energy.unwrap().with_weights(&[1.0, weight]).unwrap();
        for solver in [Solver::Auto, Solver::Ishikawa, Solver::Trws, Solver::Dual] {
            let solution = minimize(&energy, &with_solver(solver)).unwrap();
            assert_eq!(
                (solution.energy, solution.stop),
                (0.8, StopReason::Optimal),
                "{solver} {weight}"
            );
            assert!((0.8 - 1e-7..0.8).contains(&solution.lower_bound.unwrap()), "{solution:?}");
        }
    }
}

const SIDE: usize = 24;

/// A grid with small costs, in which `adjust` may change the unary costs and the weights.
fn build_grid(adjust: impl Fn(&mut Array2<f64>, &mut [f64])) -> Energy<'static, f64> {
    let mut unary = Array2::from_shape_fn((SIDE * SIDE, 4), |(p, label)| {
        let hash = ((4 * p + label + 1) as u64).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> 40) as f64 / f64::from(1 << 24)
    });
    let mut weights = vec![0.15; 2 * SIDE * SIDE];
    adjust(&mut unary, &mut weights);
    let structure = Structure::grid(&[SIDE, SIDE]).unwrap();
    let energy = Energy::new(structure, Unary::dense(unary), Pairwise::Linear(1.0));
    energy.unwrap().with_weights(&weights).unwrap()
}

/// A cost of 1,000 already outweighs the small ones, so a larger one has the same optima.
#[test]
fn huge_costs_give_labels_as_good_as_moderate_ones() {
    type Adjustment = fn(f64, &mut Array2<f64>, &mut [f64]);
    let adjustments: [(&str, Adjustment); 5] = [
        ("unpaid weights", |huge, _, weights| weights[100..110].fill(huge)),
        ("all weights", |huge, _, weights| weights.fill(huge)),
        ("an offset", |huge, unary, _| unary.row_mut(30).fill(huge)),
        ("a reward", |huge, unary, _| unary[[30, 2]] = -huge),
        ("a paid weight", |huge, unary, weights| {
            unary.row_mut(30).assign(&array![0.0, 9.0 * huge, 9.0 * huge, 9.0 * huge]);
            unary.row_mut(30 + SIDE).assign(&array![9.0 * huge, 9.0 * huge, 0.0, 9.0 * huge]);
            weights[30] = huge;
        }),
    ];
    for (name, adjust) in adjustments {
        let moderate = build_grid(|unary, weights| adjust(1e3, unary, weights));
        for solver in [Solver::Auto, Solver::Ishikawa, Solver::Trws, Solver::Expansion] {
            let expected = minimize(&moderate, &with_solver(solver)).unwrap().energy;
            let tolerance =
                if matches!(solver, Solver::Auto | Solver::Ishikawa) { 1e-9 } else { 0.5 };
            for huge in [1e7, 1e16, 1e30] {
                let energy = build_grid(|unary, weights| adjust(huge, unary, weights));
                let labels = minimize(&energy, &with_solver(solver)).unwrap().labels;
                let actual = moderate.evaluate(&labels).unwrap().unwrap();
                assert!(
                    actual <= expected + tolerance,
                    "{name} {huge} {solver}: {actual}, {expected}"
                );
            }
        }
    }
}

#[test]
fn factors_on_one_variable_keep_their_small_costs() {
    let mut graph = FactorGraph::new(vec![3]).unwrap();
    for costs in [[1e20; 3], [0.5, 0.25, 0.75], [-1e20; 3]] {
        graph.add_factor(&[0], costs.into()).unwrap();
    }
    let solution = minimize_factors(&graph, &Options::default()).unwrap();
    assert_eq!(
        (solution.labels, solution.energy, solution.stop),
        (vec![1], 0.25, StopReason::Optimal)
    );
}

#[test]
fn a_factor_that_exceeds_the_memory_limit_is_refused() {
    let mut graph = FactorGraph::new(vec![2; 20]).unwrap();
    let costs = (0..1 << 20).map(|index| f64::from(index % 1001)).collect();
    graph.add_factor(&Vec::from_iter(0..20), costs).unwrap();
    let options = Options { memory_limit: 500_000_000, ..Options::default() };
    let error = minimize_factors(&graph, &options).unwrap_err();
    assert!(matches!(error, Error::TooLarge { limit: 500_000_000, .. }), "{error}");
}
