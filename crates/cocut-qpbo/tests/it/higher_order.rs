//! Reductions keep the function, once auxiliary variables take their best labels.

use cocut_flow::Total;
use cocut_qpbo::{
    Cost, Energy, Error, Options, Polynomial, Submodularity, minimize, minimize_polynomial,
};
use cocut_testkit::for_all;
use cocut_testkit::proptest::collection::vec;
use cocut_testkit::proptest::prelude::*;
use cocut_testkit::qpbo::{brute_force, polynomials};

use crate::{enumerate_labellings, make_options, mask_labels};

/// No two auxiliary variables share a term, so each can be chosen on its own.
fn minimize_auxiliaries<C: Cost>(energy: &Energy<C>, labels: &[bool]) -> Option<f64> {
    let mut all = labels.to_vec();
    all.resize(energy.variable_count(), false);
    let mut lowest = energy.evaluate(&all).unwrap()?;
    for auxiliary in labels.len()..all.len() {
        all[auxiliary] = true;
        let value = energy.evaluate(&all).unwrap()?;
        (all[auxiliary], lowest) = (value < lowest, value.lesser(lowest));
    }
    Some(lowest.to_f64())
}

#[test]
fn reduction_equals_the_polynomial_on_feasible_labellings() {
    for_all(300, polynomials(6, 5), |problem| {
        let polynomial = problem.to_polynomial::<i32>(1.0)?;
        let quadratic = polynomial.to_quadratic()?;
        let worst = brute_force(&problem).energies.into_iter().flatten().max();
        for labels in enumerate_labellings(problem.variables) {
            let reduced = minimize_auxiliaries(&quadratic, &labels).map(|value| value as i64);
            prop_assert_eq!(polynomial.evaluate(&labels)?, problem.energy(&labels));
            match problem.energy(&labels) {
                None => prop_assert!(reduced.is_none() || reduced > worst),
                exact => prop_assert_eq!(reduced, exact),
            }
        }
        Ok(())
    });
}

#[test]
fn monomials_of_high_degree_reduce_with_either_sign() {
    for (degree, weight) in (3..=9).flat_map(|degree| [(degree, 2.5), (degree, -2.5)]) {
        let mut polynomial = Polynomial::new(degree).unwrap();
        polynomial.add_monomial(&(0..degree).collect::<Vec<_>>(), weight).unwrap();
        let quadratic = polynomial.to_quadratic().unwrap();
        assert_eq!(quadratic.submodularity() == Submodularity::Submodular, weight < 0.0);
        for labels in enumerate_labellings(degree) {
            assert_eq!(
                minimize_auxiliaries(&quadratic, &labels),
                polynomial.evaluate(&labels).unwrap()
            );
        }
    }
}

#[test]
fn polynomials_are_minimised() {
    for_all(200, polynomials(6, 4), |problem| {
        let oracle = brute_force(&problem);
        match minimize_polynomial(&problem.to_polynomial::<f64>(1.0)?, &make_options(true, 30)) {
            Err(Error::Infeasible | Error::NoneFound) => prop_assert_eq!(oracle.minimum, None),
            solution => {
                let solution = solution?;
                prop_assert_eq!(Some(solution.energy as i64), oracle.minimum);
                oracle.check_bound(solution.lower_bound.unwrap())?;
                oracle.check_weak(&mask_labels(
                    solution.labels.into_iter().map(Some),
                    &solution.proved,
                ))?;
            }
        }
        Ok(())
    });
}

#[test]
fn concave_functions_of_a_count_are_exact_and_submodular() {
    for_all(200, (vec((1..3usize, -9..9i32), 0..5), -9..9), |(mut chords, first)| {
        chords.sort_by_key(|&(_, slope)| -slope);
        let (mut points, mut values) = (vec![(0, first)], vec![first]);
        for (run, slope) in chords {
            (0..run).for_each(|_| values.push(values[values.len() - 1] + slope));
            points.push((values.len() - 1, values[values.len() - 1]));
        }
        let variables: Vec<usize> = (0..values.len() - 1).collect();
        let mut energy = Energy::<i32>::new(variables.len())?;
        energy.add_concave(&variables, &points)?;
        prop_assert_eq!(energy.submodularity(), Submodularity::Submodular);
        for labels in enumerate_labellings(variables.len()) {
            let value = values[labels.iter().filter(|&&on| on).count()];
            prop_assert_eq!(minimize_auxiliaries(&energy, &labels), Some(f64::from(value)));
        }
        let lowest = values.iter().min().map(|&lowest| i64::from(lowest));
        prop_assert_eq!(Some(minimize(&energy, &Options::default())?.energy), lowest);
        Ok(())
    });
}

#[test]
fn invalid_concave_functions_are_rejected() {
    let mut energy = Energy::<i32>::new(3).unwrap();
    let mut get_error =
        |points: &[(usize, i32)]| energy.add_concave(&[0, 1, 2], points).unwrap_err().to_string();
    assert!(get_error(&[(0, 0), (1, 0), (3, 2)]).contains("not concave at count 1"));
    assert!(get_error(&[(0, 0), (3, 1)]).contains("integer slopes, got 1/3"));
    assert!(get_error(&[(0, 0), (2, 0)]).contains("from 0 to 3"));
    assert!(get_error(&[(0, 0), (3, i32::MAX)]).contains("finite, got (3, 2147483647)"));
    assert_eq!((energy.variable_count(), energy.evaluate(&[true; 3])), (3, Ok(Some(0))));
}
