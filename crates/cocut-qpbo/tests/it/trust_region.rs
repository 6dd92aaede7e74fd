//! Monotonicity and convergence of trust-region cuts.

use cocut_qpbo::{GridEnergy, Minimizer, Options, StopReason, TrustRegionOptions, trust_region};
use cocut_testkit::for_all;
use cocut_testkit::proptest::collection::vec;
use cocut_testkit::proptest::prelude::*;
use cocut_testkit::qpbo::{Pairs, brute_force, problems};

#[test]
fn the_energy_decreases_monotonically_for_any_global_term() {
    for_all(
        200,
        (problems(7, Pairs::Submodular), vec(-30..30, 128), any::<[bool; 7]>()),
        |(problem, table, start)| {
            if brute_force(&problem).minimum.is_none() {
                return Ok(());
            }
            let global = |labels: &[bool]| {
                f64::from(table[labels.iter().fold(0, |index, &on| 2 * index + usize::from(on))])
            };
            let total = |labels: &[bool]| {
                problem.energy(labels).map_or(f64::INFINITY, |value| value as f64) + global(labels)
            };
            let mut minimizer =
                Minimizer::new(problem.to_energy::<i32>(1.0)?, &Options::default())?;
            minimizer.set_bias(&[7])?;
            let start = &start[..problem.variables];
            let solution =
                trust_region(&mut minimizer, &global, start, &TrustRegionOptions::default())?;
            prop_assert!(solution.trace.is_sorted_by(|a, b| a > b) && solution.energy.is_finite());
            prop_assert_eq!(
                (solution.trace[0], solution.energy),
                (total(start), total(&solution.labels))
            );
            prop_assert_eq!(minimizer.bias(), [7]);
            Ok(())
        },
    );
}

#[test]
fn an_area_term_grows_a_seed_into_a_compact_region() {
    const SIDE: usize = 32;
    let zeros = || vec![0.0; SIDE * SIDE];
    let mut energy = GridEnergy::new(&[SIDE, SIDE], zeros(), zeros()).unwrap();
    for offset in [[0, 1], [1, 0]] {
        energy.add_potts(&offset, vec![1.0; SIDE * SIDE]).unwrap();
    }
    let area = |labels: &[bool]| labels.iter().filter(|&&on| on).count();
    let global = |labels: &[bool]| area(labels).abs_diff(144) as f64;
    let seed: Vec<bool> =
        (0..SIDE * SIDE).map(|variable| variable == SIDE * SIDE / 2 + SIDE / 2).collect();
    let mut minimizer = Minimizer::new(energy, &Options::default()).unwrap();
    let solution =
        trust_region(&mut minimizer, &global, &seed, &TrustRegionOptions::default()).unwrap();
    assert_eq!(solution.stop, StopReason::Converged);
    // A square of that area has a boundary of 48.
    assert!(
        solution.energy < 70.0 && area(&solution.labels).abs_diff(144) < 10,
        "{:?}",
        solution.trace
    );
}

#[test]
fn a_global_term_that_is_nan_is_an_error() {
    let energy = GridEnergy::new(&[2], vec![0.0; 2], vec![0.0; 2]).unwrap();
    let mut minimizer = Minimizer::new(energy, &Options::default()).unwrap();
    let global = |labels: &[bool]| if labels[1] { f64::NAN } else { 0.0 };
    for start in [[false; 2], [true; 2]] {
        let error = trust_region(&mut minimizer, &global, &start, &TrustRegionOptions::default());
        assert!(error.unwrap_err().to_string().contains("NaN"));
    }
}
