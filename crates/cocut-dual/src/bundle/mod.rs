//! The proximal bundle method (Kiwiel, Mathematical Programming 46, 1990).
//!
//! Each subgradient defines a cutting plane above the concave dual, and their minimum is the model.
//! The master problem maximises the model less a quadratic penalty on the distance from the
//! stability centre. If the dual achieves enough of the predicted increase, the centre moves to the
//! trial point (a *serious step*); otherwise the model only gains a plane (a *null step*).

mod planes;
mod simplex;

use std::ops::ControlFlow;

use self::planes::PlaneSet;
use crate::run::Run;
use crate::{Bundle, Error, StopReason};

/// The minimum ratio of actual to predicted increase for a serious step.
const SERIOUS_STEP_RATIO: f64 = 0.05;
/// The master problem's tolerance, as a fraction of the predicted increase.
const MAX_MODEL_ERROR: f64 = 0.1;
/// The maximum number of weight updates per master problem.
const MAX_CORRECTIONS: usize = 20;
/// The number of consecutive null steps before the proximal step may shrink.
const MAX_NULL_STEPS: usize = 4;

pub fn run_bundle_method(run: &mut Run, settings: Bundle) -> Result<StopReason, Error> {
    let mut center = run.multipliers.project_start();
    let mut center_value = match run.evaluate(&center)? {
        ControlFlow::Continue(value) => value,
        ControlFlow::Break(stop) => return Ok(stop),
    };
    let squared_norm = run.compute_subgradient(&center, &mut vec![0.0; center.len()])?;
    if squared_norm == 0.0 {
        return Ok(StopReason::Converged);
    }
    let mut step = settings.first_step.unwrap_or(run.estimate_gain(squared_norm) / squared_norm);
    let (mut max_step, mut null_steps) = (step, 0);
    let mut planes = PlaneSet::new(settings.models.min(run.subproblem_count()), settings.planes);
    planes.add(run, &center)?;
    let mut point = center.clone();
    loop {
        let predicted = solve_master(run, &mut planes, (&center, center_value), step, &mut point);
        // A short step predicts a small increase even far from the maximum, so test with
        // `max_step`.
        let squared_slope = run.multipliers.squared_distance(&point, &center) / (step * step);
        let max_predicted = predicted + (max_step - step) * squared_slope;
        if max_predicted <= settings.tolerance * center_value.abs() {
            return Ok(StopReason::Converged);
        }
        let value = match run.evaluate(&point)? {
            ControlFlow::Continue(value) => value,
            ControlFlow::Break(stop) => return Ok(stop),
        };
        planes.add(run, &point)?;

        let gain = value - center_value;
        if gain > SERIOUS_STEP_RATIO * predicted.max(0.0) {
            if gain > 0.5 * predicted {
                step *= 2.0;
            }
            center.copy_from_slice(&point);
            (center_value, null_steps, max_step) = (value, 0, max_step.max(step));
        } else {
            null_steps += 1;
            if null_steps >= MAX_NULL_STEPS && gain < -predicted {
                (step, null_steps) = ((0.5 * step).max(1e-9 * max_step), 0);
            }
        }
    }
}

/// Solves the master problem: writes the trial point, and returns the predicted increase.
///
/// The point is determined by convex weights on the planes. Without bounds or a closed form, the
/// optimal weights solve a quadratic program. Otherwise that program majorises the objective, so
/// solving it repeatedly from the true plane values converges to the optimal weights.
fn solve_master(
    run: &Run,
    planes: &mut PlaneSet,
    (center, center_value): (&[f64], f64),
    step: f64,
    point: &mut [f64],
) -> f64 {
    let multipliers = run.multipliers;
    let mut corrections = 0;
    loop {
        point.copy_from_slice(center);
        multipliers.add_step(point, step, &planes.aggregate_slopes(point.len()));
        if let Some(form) = run.closed_form() {
            for (index, value) in point.iter_mut().enumerate() {
                *value = form.proximal_point(index, *value, step * multipliers.get_scale(index));
            }
        }
        multipliers.clamp(point);

        let values = planes.evaluate(point);
        let (weighted, minimum) = planes.evaluate_model(&values);
        let predicted = weighted + run.evaluate_closed_form(point) - center_value;
        let exact = !multipliers.is_bounded() && run.closed_form().is_none();
        let limit = if exact { MAX_CORRECTIONS / 4 } else { MAX_CORRECTIONS };
        if weighted - minimum <= MAX_MODEL_ERROR * predicted || corrections == limit {
            return predicted;
        }
        let tolerance = 0.2 * MAX_MODEL_ERROR * predicted.min(weighted - minimum);
        planes.update_weights(values, step, tolerance);
        corrections += 1;
    }
}
