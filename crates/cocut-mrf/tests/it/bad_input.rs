use cocut_mrf::*;
use ndarray::{Array2, array};
use strum::VariantArray;

use crate::with_solver;

fn build_chain<C: Cost>(unary: Array2<C>, prior: Pairwise<'_, C>) -> Result<Energy<'_, C>, Error> {
    Energy::new(Structure::grid(&[unary.nrows()])?, Unary::dense(unary), prior)
}

fn solve_default<C: Cost>(energy: &Energy<'_, C>) -> Solution<C::Wide> {
    minimize(energy, &Options::default()).unwrap()
}

#[test]
fn large_integers_do_not_overflow() {
    let weighted = build_chain::<i32>(array![[0, 9], [9, 0]], Pairwise::Potts(65536))
        .unwrap()
        .with_weights(&[65536, 0])
        .unwrap();
    let large =
        build_chain(array![[0, 1_500_000_000], [1_500_000_000, 0]], Pairwise::Potts(1_200_000_000))
            .unwrap();
    for solver in [Solver::Auto, Solver::Expansion, Solver::Swap, Solver::Ishikawa, Solver::Trws] {
        assert_eq!(minimize(&weighted, &with_solver(solver)).unwrap().energy, 9);
        assert_eq!(minimize(&large, &with_solver(solver)).unwrap().labels, [0, 1]);
    }
    let odd = (1i64 << 53) + 1;
    assert_eq!(
        solve_default(&build_chain(array![[odd + 1, odd, odd + 1]], Pairwise::Potts(1)).unwrap())
            .energy,
        odd
    );
    assert_eq!(
        build_chain(array![[0, i64::MAX - 1]], Pairwise::Potts(1)).unwrap_err(),
        Error::Overflow
    );
}

#[test]
fn non_metric_prior_is_solved() {
    let energy = build_chain::<i32>(array![[0, 2, 9], [9, 2, 0]], Pairwise::Quadratic(1)).unwrap();
    assert!(energy.is_semi_metric() && energy.is_convex() && !energy.is_metric());
    assert!(minimize(&energy, &with_solver(Solver::Expansion)).unwrap().energy <= 4);
    assert_eq!(solve_default(&energy).energy, 3);
}

#[test]
fn infinite_and_extreme_costs_give_the_optimal_labels() {
    for (large, unit) in [(f64::INFINITY, 1.0), (1e20, 1.0), (9e-7, 1e-7)] {
        let unary = array![[large, unit, large], [0.0, 5.0 * unit, large]];
        let energy = build_chain(unary, Pairwise::Potts(unit)).unwrap();
        for solver in Solver::VARIANTS.iter().copied().filter(|&solver| solver != Solver::Ishikawa)
        {
            assert_eq!(
                minimize(&energy, &with_solver(solver)).unwrap().labels,
                [1, 0],
                "{solver}, {large}"
            );
        }
    }
}

#[test]
fn errors_name_the_location() {
    let message = |error: Error| error.to_string();
    let nan = build_chain(array![[0.0, 1.0], [f64::NAN, 0.0]], Pairwise::Potts(1.0));
    assert_eq!(message(nan.unwrap_err()), "the cost of label 0 at variable 1 is NaN");
    let nan = build_chain(array![[0.0, 1.0], [1.0, 0.0]], Pairwise::from_fn(|_, _, _, _| f64::NAN))
        .unwrap();
    assert!(
        message(minimize(&nan, &Options::default()).unwrap_err()).contains("and variable 1 is NaN")
    );
    assert!(message(Structure::graph(2, [[0, 100_000_000]]).unwrap_err()).contains("edge 0"));
    assert!(matches!(Structure::grid(&[1 << 20, 1 << 20]), Err(Error::TooLarge { .. })));
    let none = build_chain(array![[0, 1], [i32::MAX, i32::MAX]], Pairwise::Potts(1)).unwrap();
    assert_eq!(minimize(&none, &Options::default()), Err(Error::Infeasible { variable: Some(1) }));
}

#[test]
fn an_energy_may_have_no_variables() {
    let empty = build_chain(Array2::<i32>::zeros((0, 3)), Pairwise::Linear(1)).unwrap();
    for &solver in Solver::VARIANTS {
        assert_eq!(minimize(&empty, &with_solver(solver)).unwrap().energy, 0);
    }
}
