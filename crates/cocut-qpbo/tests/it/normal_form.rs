//! Evaluation, the normal form and the submodularity test.

use cocut_qpbo::{Energy, Options, StopReason, Submodularity, minimize};
use cocut_testkit::for_all;
use cocut_testkit::proptest::prelude::*;
use cocut_testkit::qpbo::{Pairs, brute_force, grid_problems, problems};

use crate::enumerate_labellings;

#[test]
fn the_normal_form_is_the_same_function() {
    for_all(300, problems(6, Pairs::Any), |problem| {
        let energy = problem.to_energy::<i32>(1.0)?;
        let form = energy.normal_form();
        prop_assert!(form.pairs.is_sorted_by(|a, b| a < b));
        let is_normal = |costs: [Option<i64>; 2]| costs.into_iter().flatten().min() == Some(0);
        prop_assert!(form.unaries.iter().copied().all(is_normal));
        for &[[a, b], [c, d]] in &form.tables {
            prop_assert!([[a, b], [c, d], [a, c], [b, d]].into_iter().all(is_normal));
        }
        for labels in enumerate_labellings(problem.variables) {
            let label = |variable: usize| usize::from(labels[variable]);
            let unary =
                form.unaries.iter().enumerate().map(|(variable, costs)| costs[label(variable)]);
            let pairs = form
                .pairs
                .iter()
                .zip(&form.tables)
                .map(|(&[p, q], table)| table[label(p)][label(q)]);
            prop_assert_eq!(
                unary.chain(pairs).chain([form.constant]).sum::<Option<i64>>(),
                problem.energy(&labels)
            );
            prop_assert_eq!(energy.evaluate(&labels)?, problem.energy(&labels));
        }
        Ok(())
    });
}

#[test]
fn flipped_submodular_energies_are_recognised_and_solved() {
    for_all(300, (problems(8, Pairs::Submodular), any::<[bool; 8]>()), |(mut problem, flips)| {
        prop_assert_eq!(problem.to_energy::<i32>(1.0)?.submodularity(), Submodularity::Submodular);
        let flip = |problem: &mut cocut_testkit::qpbo::Problem, flips: &[bool]| {
            for term in &mut problem.terms {
                let mask = term
                    .variables
                    .iter()
                    .fold(0, |mask, &position| 2 * mask + usize::from(flips[position]));
                term.costs = (0..term.costs.len()).map(|index| term.costs[index ^ mask]).collect();
            }
        };
        flip(&mut problem, &flips);
        let energy = problem.to_energy::<i32>(1.0)?;
        let solution = minimize(&energy, &Options::default())
            .ok()
            .map(|solution| (solution.energy, solution.stop));
        prop_assert_eq!(
            solution,
            brute_force(&problem).minimum.map(|lowest| (lowest, StopReason::Optimal))
        );
        if let Submodularity::AfterFlipping(flips) = energy.submodularity() {
            flip(&mut problem, &flips);
        }
        prop_assert_eq!(problem.to_energy::<i32>(1.0)?.submodularity(), Submodularity::Submodular);
        Ok(())
    });
}

#[test]
fn an_odd_cycle_of_supermodular_terms_is_frustrated() {
    let mut energy = Energy::new(3).unwrap();
    energy.add_products(&[[0, 1], [1, 2], [2, 0]], &[1, 1, 1]).unwrap();
    assert_eq!(energy.submodularity(), Submodularity::Frustrated);
}

#[test]
fn add_grid_preserves_the_energy() {
    for_all(50, grid_problems(&[2, 3], &[&[0, 1], &[-1, 1]], Pairs::SpinGlass), |problem| {
        let mut energy = Energy::new(problem.unaries.len() + 2)?;
        energy.add_grid(2, &problem.to_energy::<i32>(1.0)?)?;
        for labels in enumerate_labellings(energy.variable_count()) {
            prop_assert_eq!(energy.evaluate(&labels)?, problem.to_problem().energy(&labels[2..]));
        }
        Ok(())
    });
}
