//! Invalid input, hard constraints and extreme costs.

use cocut_qpbo::{
    Cost, Energy, Error, GridEnergy, GridMinimizer, Options, Solution, minimize, roof_duality,
};

use crate::make_options;

fn build_chain<C: Cost>(unaries: &[[C; 2]], potts: &[C]) -> Result<GridEnergy<C>, Error> {
    let (if_false, if_true) = unaries.iter().map(|&[off, on]| (off, on)).unzip();
    let mut energy = GridEnergy::new(&[unaries.len()], if_false, if_true)?;
    energy.add_potts(&[1], [potts, &[C::ZERO]].concat())?;
    Ok(energy)
}

fn solve<C: Cost>(unaries: &[[C; 2]], potts: &[C]) -> Result<Solution<C>, Error> {
    let grid = build_chain(unaries, potts)?;
    let mut graph = Energy::new(unaries.len())?;
    graph.add_grid(0, &grid)?;
    let solution = minimize(&grid, &Options::default());
    assert_eq!(solution, minimize(&graph, &Options::default()));
    solution
}

#[test]
fn nan_error_names_the_variable() {
    let message = solve(&[[0.0, 1.0], [f64::NAN, 0.0]], &[1.0]).unwrap_err().to_string();
    assert_eq!(message, "a unary cost of variable [1] is NaN");
    let message = solve(&[[0.0; 2]; 3], &[1.0, f32::NEG_INFINITY]).unwrap_err().to_string();
    assert_eq!(message, "a pair cost of variable [1] is -inf");
}

#[test]
fn infinite_costs_are_hard_constraints() {
    let inf = f64::INFINITY;
    assert_eq!(solve(&[[inf, 1.0], [0.0, 5.0]], &[1.0]).unwrap().labels, [true, false]);
    assert_eq!(solve(&[[inf, 0.0], [0.0, inf]], &[3.0]).unwrap().energy, 3.0);
    assert_eq!(solve(&[[inf, 0.0], [0.0, inf]], &[inf]), Err(Error::Infeasible));
    assert_eq!(solve(&[[inf, inf]], &[]), Err(Error::Infeasible));
}

#[test]
fn large_integers_are_exact() {
    let solution = solve(&[[0, 1_500_000_000], [1_500_000_000, 0]], &[1_200_000_000i32]).unwrap();
    assert_eq!((solution.labels, solution.energy), (vec![false, true], 1_200_000_000));
    assert_eq!(solve(&[[2_000_000_000i32; 2]; 2], &[1]).unwrap().energy, 4_000_000_000);
    let odd = (1i64 << 53) + 1;
    assert_eq!(solve(&[[0, odd - 1], [odd, 0]], &[2 * odd]).unwrap().labels, [true, true]);
    assert_eq!(solve(&[[i64::MIN, i64::MAX - 1]], &[]), Err(Error::Overflow));
}

#[test]
fn large_floats_do_not_absorb_small_costs() {
    let unaries = [[0.0, 1e20], [1.0, 0.0], [0.0, 1.0], [0.0, 2.0], [3.0, 0.0], [1e20, 0.0]];
    let expected = [false, true, false, true, true, true];
    for resolution in [None, Some(1e-3)] {
        let energy = build_chain(&unaries, &[0.25, 0.25, 0.25, 1e20, 0.25]).unwrap();
        assert_eq!(
            minimize(&energy, &Options { resolution, ..Options::default() }).unwrap().labels,
            expected
        );
    }
    assert_eq!(solve(&[[0.0, 3e-7], [2e-7, 0.0]], &[1e-7]).unwrap().labels, [false, true]);
}

#[test]
fn replacing_a_large_cost_leaves_no_rounding_error() {
    let energy = build_chain(&[[1e20, 0.0], [0.0, 1e20]], &[0.1]).unwrap();
    let mut minimizer = GridMinimizer::new(energy, &Options::default()).unwrap();
    assert_eq!(minimizer.solve().unwrap().labels, [true, false]);
    minimizer.set_unaries(vec![0.0, 0.3], vec![0.3, 0.0]).unwrap();
    assert_eq!(minimizer.solve().unwrap().labels, [false, true]);
    assert!(minimizer.set_unaries(vec![9.0, 0.0], vec![0.0, f64::NAN]).is_err());
    assert_eq!(minimizer.solve().unwrap().energy, 0.1);
}

#[test]
fn terms_that_cancel_are_merged() {
    let mut energy = build_chain(&[[0, 1], [1, 0]], &[-5]).unwrap();
    let result = GridMinimizer::new(energy.clone(), &Options::default()).map(|_| ());
    assert_eq!(result, Err(Error::NotSubmodular { first: vec![0], second: vec![1] }));
    energy.add_potts(&[-1], vec![0, 5]).unwrap();
    assert_eq!(minimize(&energy, &Options::default()).unwrap().labels, [false, true]);
}

#[test]
fn shapes_offsets_and_options_are_checked() {
    assert!(GridEnergy::new(&[2, 2], vec![0; 4], vec![0; 3]).is_err());
    assert!(GridEnergy::<i32>::new(&[usize::MAX, 2], vec![], vec![]).is_err());
    let mut energy = GridEnergy::new(&[2, 2], vec![0.0; 4], vec![0.0; 4]).unwrap();
    assert!(energy.add_potts(&[0, 0], vec![1.0; 4]).is_err());
    assert!(energy.add_potts(&[1], vec![1.0; 4]).is_err());
    assert!(energy.add_potts(&[isize::MIN, 0], vec![1.0; 4]).is_ok());
    assert!(minimize(&energy, &Options { resolution: Some(0.0), ..Options::default() }).is_err());
}

#[test]
fn evaluation_covers_partial_blocks() {
    let energy = build_chain(&[[0, 0]; 50], &(1..50).collect::<Vec<i32>>()).unwrap();
    let labels: Vec<bool> = (0..50).map(|variable| (16..49).contains(&variable)).collect();
    assert_eq!(energy.evaluate(&labels), Ok(Some(16 + 49)));
}

#[test]
fn terms_that_cancel_on_a_graph_leave_both_variables_labelled() {
    let mut energy = Energy::new(2).unwrap();
    energy.add_unaries(&[0.0, 1.0], &[1.0, 0.0]).unwrap();
    energy.add_potts_terms(&[[0, 1], [1, 0]], &[1e20, -1e20]).unwrap();
    let roof = roof_duality(&energy, &Options::default()).unwrap();
    assert_eq!((roof.labels, roof.strong), (vec![Some(false), Some(true)], vec![true; 2]));
}

#[test]
fn a_rejected_term_leaves_the_energy_unchanged() {
    let mut energy = Energy::new(2).unwrap();
    let missing = Error::NoSuchVariable { variable: 100_000_000, count: 2 };
    assert_eq!(energy.add_products(&[[0, 1], [0, 100_000_000]], &[1.0; 2]), Err(missing));
    let message = energy.add_unaries(&[1.0; 2], &[1.0, f64::NAN]).unwrap_err().to_string();
    assert_eq!(message, "a unary cost of variable [1] is NaN");
    assert!(energy.add_potts_terms(&[[0, 1]], &[]).is_err());
    assert_eq!(energy.evaluate(&[true; 2]), Ok(Some(0.0)));
    assert!(matches!(Energy::<i32>::new(usize::MAX), Err(Error::TooLarge { .. })));
}

#[test]
fn an_energy_without_variables_is_its_constant() {
    let mut energy = Energy::<i32>::new(0).unwrap();
    energy.add_constant(-3).unwrap();
    assert_eq!(minimize(&energy, &make_options(true, 1)).unwrap().energy, -3);
}

#[test]
fn an_odd_cycle_of_labels_that_must_differ_is_infeasible() {
    let mut energy = Energy::new(3).unwrap();
    energy.add_tables(&[[0, 1], [1, 2], [2, 0]], &[[[i32::MAX, 0], [0, i32::MAX]]; 3]).unwrap();
    assert_eq!(minimize(&energy, &Options::default()), Err(Error::Infeasible));
}

#[test]
fn probing_is_exact_with_large_float_costs() {
    for huge in [1e20, 1e300] {
        // A frustrated triangle, whose minimum violates the weakest term, coupled to a fourth
        // variable.
        let mut energy = Energy::new(4).unwrap();
        energy
            .add_potts_terms(&[[0, 1], [1, 2], [2, 0], [2, 3]], &[-0.3, -0.1, -0.2, huge])
            .unwrap();
        let solution = minimize(&energy, &make_options(true, 0)).unwrap();
        assert!(solution.lower_bound.unwrap() <= -0.5);
        assert_eq!((solution.energy, solution.unproved()), (-0.5, 0));
    }
}

#[test]
fn a_frustrated_ring_of_a_million_variables_is_solved() {
    const COUNT: usize = 1_000_001;
    let mut energy = Energy::<i32>::new(COUNT).unwrap();
    (0..COUNT).for_each(|variable| energy.add_potts(variable, (variable + 1) % COUNT, -1).unwrap());
    let solution = minimize(&energy, &make_options(true, 0)).unwrap();
    assert_eq!((solution.energy, solution.unproved()), (-1_000_000, 0));
}
