//! Lower bounds that hold in spite of floating-point error.
//!
//! A sum of `n` floats is wrong by at most `n * EPSILON` times its *magnitude*, the sum of their
//! absolute values (Higham, "Accuracy and Stability of Numerical Algorithms", section 4.2). Where
//! large weights cancel, that exceeds the result itself, so every bound is lowered by it. Rounding
//! to integer capacities is a separate error, which the subproblems subtract.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Objective;
use crate::{Model, Result};

/// Covers the few operations that form each term of a sum.
const OPERATIONS_PER_TERM: f64 = 4.0;

impl Objective {
    /// The largest error of a sum over all pixels and bins that has this magnitude.
    pub(super) fn compute_rounding_error(&self, magnitude: f64) -> f64 {
        let term_count = (self.pixel_count() + self.bin_count()) as f64;
        OPERATIONS_PER_TERM * term_count * f64::EPSILON * magnitude
    }

    /// The magnitude of the terms of [`floor`](Self::floor).
    pub(super) fn compute_floor_magnitude(&self) -> f64 {
        let pixel_count = self.pixel_count() as f64;
        let global = match self.model {
            Model::L1 | Model::L2 => 0.0,
            Model::Reward => -self.evaluate_global(&[&self.terms[0].counts, &self.terms[1].counts]),
            // The object and the backgrounds each have `z ln z`, `h ln h` and multiplier terms.
            Model::BoykovJolly => 6.0 * pixel_count * (1.0 + pixel_count.ln()),
        };
        self.weights.lambda * global - self.weights.mu.min(0.0) * pixel_count
    }

    /// The sum of all edge weights.
    pub(super) fn compute_boundary_magnitude(&self) -> f64 {
        let weights = self.terms.iter().flat_map(|photo| photo.weights.iter().flatten());
        weights.map(|&weight| f64::from(weight)).sum()
    }
}

/// The best valid bound among a dual's values, which are measured from the objective's floor.
///
/// The problem records each point, and the dual solver's observer then records its value.
pub struct DualBound<'o> {
    objective: &'o Objective,
    floor: f64,
    /// The magnitude of the terms that do not depend on the multipliers.
    constant_magnitude: f64,
    state: Mutex<State>,
}

struct State {
    multiplier_magnitude: f64,
    best_bound: f64,
}

impl<'o> DualBound<'o> {
    pub fn new(objective: &'o Objective) -> Result<Self> {
        let (floor, floor_magnitude) = (objective.floor()?, objective.compute_floor_magnitude());
        let constant_magnitude = floor_magnitude
            + objective.compute_boundary_magnitude()
            + objective.weights.mu.abs() * objective.pixel_count() as f64;
        let best_bound = floor - objective.compute_rounding_error(floor_magnitude);
        let state = Mutex::new(State { multiplier_magnitude: 0.0, best_bound });
        Ok(Self { objective, floor, constant_magnitude, state })
    }

    pub fn floor(&self) -> f64 {
        self.floor
    }

    /// Records the multipliers just evaluated. `pixel_counts` has the number of pixels whose cost
    /// each one enters.
    pub fn record_point(&self, multipliers: &[f64], pixel_counts: impl Iterator<Item = f64>) {
        // Each multiplier occurs in a cut and in the closed-form term.
        let terms = pixel_counts.zip(multipliers).map(|(count, lambda)| 2.0 * count * lambda.abs());
        self.lock_state().multiplier_magnitude = terms.sum();
    }

    /// Records the dual's value at that point, and returns the best bound.
    pub fn record_value(&self, value: f64) -> f64 {
        let mut state = self.lock_state();
        let magnitude = self.constant_magnitude + state.multiplier_magnitude;
        let bound = self.floor + value - self.objective.compute_rounding_error(magnitude);
        state.best_bound = state.best_bound.max(bound);
        state.best_bound
    }

    pub fn best_bound(&self) -> f64 {
        self.lock_state().best_bound
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
