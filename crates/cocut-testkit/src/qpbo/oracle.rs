//! An exhaustive-search oracle, and checks of bounds and persistency against it.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use super::Problem;

/// The energies of all labellings of a small problem.
#[derive(Clone, Debug)]
pub struct Truth {
    /// Each labelling's energy. Bit `v` of the index is variable `v`'s label.
    pub energies: Vec<Option<i64>>,
    /// The minimum, or `None` if every labelling is forbidden.
    pub minimum: Option<i64>,
}

/// Evaluates every labelling.
///
/// # Panics
///
/// With more than 20 variables.
pub fn brute_force(problem: &Problem) -> Truth {
    assert!(problem.variables <= 20, "`variables` must be at most 20, got {}", problem.variables);
    let labels = |bits: usize| Vec::from_iter((0..problem.variables).map(|v| bits >> v & 1 == 1));
    let energies = (0..1 << problem.variables).map(|bits| problem.energy(&labels(bits)));
    let energies = Vec::from_iter(energies);
    Truth { minimum: energies.iter().flatten().min().copied(), energies }
}

/// The labelling `bits` with a partial one written over it.
fn overwrite_labels(bits: usize, partial: &[Option<bool>]) -> usize {
    partial.iter().enumerate().fold(bits, |bits, (variable, label)| {
        label.map_or(bits, |label| bits & !(1 << variable) | usize::from(label) << variable)
    })
}

impl Truth {
    fn minima(&self) -> impl Iterator<Item = usize> {
        (0..self.energies.len()).filter(|&bits| self.energies[bits] == self.minimum)
    }

    /// Checks that no labelling has less energy than `bound`.
    pub fn check_bound(&self, bound: f64) -> TestCaseResult {
        let is_valid = self.minimum.is_none_or(|minimum| bound <= minimum as f64);
        prop_assert!(is_valid, "the bound {bound} is above the minimum {:?}", self.minimum);
        Ok(())
    }

    /// Checks that every minimum has these labels.
    pub fn check_strong(&self, partial: &[Option<bool>]) -> TestCaseResult {
        let is_valid = self.minima().all(|bits| overwrite_labels(bits, partial) == bits);
        prop_assert!(is_valid, "some minimum disagrees with {partial:?}");
        Ok(())
    }

    /// Checks that some minimum has all of these labels.
    pub fn check_weak(&self, partial: &[Option<bool>]) -> TestCaseResult {
        let is_valid = self.minima().any(|bits| overwrite_labels(bits, partial) == bits);
        prop_assert!(is_valid, "no minimum agrees with {partial:?}");
        Ok(())
    }

    /// Checks that writing these labels over any labelling never raises its energy.
    pub fn check_autarky(&self, partial: &[Option<bool>]) -> TestCaseResult {
        for (bits, before) in self.energies.iter().enumerate() {
            let after = self.energies[overwrite_labels(bits, partial)];
            let is_valid = before.is_none_or(|before| after.is_some_and(|after| after <= before));
            prop_assert!(is_valid, "{partial:?} raises {bits:#b} from {before:?} to {after:?}");
        }
        Ok(())
    }
}
