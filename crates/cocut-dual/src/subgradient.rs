//! Projected subgradient ascent with deflected directions and Polyak's step towards a target value.
//!
//! Invariant: every evaluated point satisfies the multipliers' bounds and sum constraints.

use std::iter::zip;
use std::ops::ControlFlow;

use crate::run::Run;
use crate::{Ascent, Error, Step, StopReason};

/// The factors of the adaptive target margin after the bound rises, and after it does not.
const MARGIN_GROWTH: f64 = 1.15;
const MARGIN_DECAY: f64 = 0.9;

pub fn run_subgradient_ascent(run: &mut Run, settings: Ascent) -> Result<StopReason, Error> {
    let (multipliers, Ascent { step: rule, momentum }) = (run.multipliers, settings);
    let mut point = multipliers.project_start();
    let (mut slopes, mut direction) = (vec![0.0; point.len()], vec![0.0; point.len()]);
    let mut margin = 0.0;
    loop {
        let bound_before = run.lower_bound;
        let value = match run.evaluate(&point)? {
            ControlFlow::Continue(value) => value,
            ControlFlow::Break(stop) => return Ok(stop),
        };
        let mut squared_norm = run.compute_subgradient(&point, &mut slopes)?;
        if squared_norm == 0.0 {
            return Ok(StopReason::Converged);
        }
        margin = match run.iteration() {
            1 => run.estimate_gain(squared_norm),
            _ if value > bound_before => margin * MARGIN_GROWTH,
            _ => margin * MARGIN_DECAY,
        }
        .min(run.energy - run.lower_bound);

        zip(&mut direction, &slopes).for_each(|(old, slope)| *old = momentum * *old + slope);
        multipliers.project_at_bounds(&point, &mut direction);
        // If the directions nearly cancel, dividing by their norm would give an unbounded step.
        squared_norm = squared_norm.max(multipliers.inner_product(&direction, &direction));
        let step = match rule {
            Step::Diminishing { first } => first / (run.iteration() as f64 * squared_norm).sqrt(),
            Step::Polyak { factor } if run.energy.is_finite() => {
                factor * (run.energy - value) / squared_norm
            }
            _ => (run.lower_bound + margin - value) / squared_norm,
        };
        multipliers.add_step(&mut point, step, &direction);
        multipliers.clamp(&mut point);
    }
}
