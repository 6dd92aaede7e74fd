//! The result of an optimiser.

use std::iter::zip;

use cocut_image::Mask;

use super::Objective;
use super::photo_terms::Labeling;
use crate::{Result, Solution, StopReason};

/// The best labels, with a lower bound if the optimiser has one.
pub struct Outcome {
    pub labelings: Vec<Labeling>,
    pub lower_bound: Option<f64>,
    pub stop: StopReason,
}

impl Outcome {
    pub fn build_masks(&self, objective: &Objective) -> Result<Vec<Mask>> {
        let labelings = zip(&objective.terms, &self.labelings);
        labelings.map(|(photo, labeling)| photo.raster(labeling.labels.clone())).collect()
    }

    pub fn into_solution(self, objective: &Objective) -> Result<Solution> {
        let energy = objective.energy(&self.labelings);
        let Self { lower_bound, stop, .. } = self;
        let gap = lower_bound.map(|bound| objective.gap(energy, bound)).transpose()?.flatten();
        let masks = self.build_masks(objective)?;
        Ok(Solution { masks, energy, lower_bound, gap, chosen_mu: None, stop })
    }
}

/// [`StopReason::Optimal`], unless the `rounding_error` of large weights that cancel is significant
/// beside `energy`, so that a cut proves nothing.
pub fn classify_exact_cut(objective: &Objective, energy: f64, rounding_error: f64) -> StopReason {
    const MAX_RELATIVE_ERROR: f64 = 1e-4;
    let scale = energy.abs() + objective.compute_boundary_magnitude();
    match rounding_error <= MAX_RELATIVE_ERROR * scale {
        true => StopReason::Optimal,
        false => StopReason::Converged,
    }
}

pub fn convert_stop_reason(dual: cocut_dual::StopReason) -> StopReason {
    use cocut_dual::StopReason::*;
    match dual {
        Observer => StopReason::Observer,
        IterationLimit | TimeLimit => StopReason::IterationLimit,
        _ => StopReason::Converged,
    }
}
