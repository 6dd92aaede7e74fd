//! Bounds and proofs when very large and very small costs meet in one energy.

use cocut_qpbo::{Energy, Minimizer, Options, Polynomial, StopReason};
use cocut_qpbo::{minimize, minimize_polynomial, roof_duality};
use cocut_testkit::for_all;
use cocut_testkit::qpbo::mixed_scale_problems;
use rand::prelude::*;

use crate::make_options;

#[test]
fn graphs_match_the_exact_oracle() {
    for_all(1500, mixed_scale_problems(), |problem| problem.check_graph::<f64>());
    for_all(300, mixed_scale_problems(), |problem| problem.check_graph::<f32>());
}

#[test]
fn grids_match_the_exact_oracle() {
    for_all(1000, mixed_scale_problems(), |problem| problem.check_grid::<f64>());
}

#[test]
fn polynomials_match_the_exact_oracle() {
    for_all(1000, mixed_scale_problems(), |problem| problem.check_polynomial::<f64>());
    for_all(300, mixed_scale_problems(), |problem| problem.check_polynomial::<f32>());
}

#[test]
fn improving_returns_a_labelling_when_all_costs_are_finite() {
    for seed in 0..600 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut energy = Energy::<f64>::new(30).unwrap();
        for variable in 0..30 {
            energy.add_unary(variable, rng.random(), rng.random()).unwrap();
        }
        for _ in 0..rng.random_range(30..120) {
            let (first, second) = (rng.random_range(0..30), rng.random_range(0..30));
            let mut draw_cost = |()| if rng.random_ratio(1, 4) { 1e18 } else { rng.random() };
            let table = [[(); 2]; 2].map(|row| row.map(&mut draw_cost));
            energy.add_table(first, second, table).unwrap();
        }
        let solution = minimize(&energy, &make_options(false, 5))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(energy.evaluate(&solution.labels), Ok(Some(solution.energy)));
    }
}

#[test]
fn an_integer_roof_dual_past_2_to_the_53_is_rounded_down() {
    for minimum in [(1i64 << 53) + 3, -(1 << 53) - 1, (1 << 60) - 1] {
        let mut energy = Energy::<i64>::new(1).unwrap();
        energy.add_unary(0, minimum, minimum + 1).unwrap();
        let roof = roof_duality(&energy, &Options::default()).unwrap();
        let solution = minimize(&energy, &Options::default()).unwrap();
        assert_eq!(roof.lower_bound, i128::from(minimum));
        assert_eq!([roof.roof_dual, solution.roof_dual], [(minimum as f64).next_down(); 2]);
    }
}

#[test]
fn a_large_negative_cost_that_no_minimum_pays_absorbs_nothing() {
    for large in [1e10, 1e20, 1e25] {
        let mut energy = Energy::<f64>::new(2).unwrap();
        energy.add_unaries(&[0.3, 2.0 * large], &[0.1, 0.0]).unwrap();
        energy.add_table(0, 1, [[-large, 0.0], [-large, 0.0]]).unwrap();
        let roof = roof_duality(&energy, &Options::default()).unwrap();
        assert!((0.09999..=0.1).contains(&roof.lower_bound), "{roof:?}");
        let cold = minimize(&energy, &Options::default()).unwrap();
        let warm = Minimizer::new(energy, &Options::default()).unwrap().solve().unwrap();
        assert_eq!((cold.labels, cold.energy), (vec![true; 2], 0.1));
        assert_eq!((warm.labels, warm.energy), (vec![true; 2], 0.1));
    }
}

#[test]
fn a_large_entry_of_a_cubic_table_absorbs_nothing() {
    let mut polynomial = Polynomial::<f64>::new(3).unwrap();
    polynomial.add_table(&[0, 1, 2], &[-0.3, 1e20, -0.8, -0.4, -0.2, 0.0, -0.5, -0.1]).unwrap();
    let solution = minimize_polynomial(&polynomial, &make_options(true, 5)).unwrap();
    assert_eq!((solution.energy, solution.stop), (-0.8, StopReason::Optimal));
}
