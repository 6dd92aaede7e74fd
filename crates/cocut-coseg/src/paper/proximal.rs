//! Proximal trust-region steps that move both masks at once.
//!
//! Where the relaxation is loose, its optimum takes a fraction of a region, and every cut takes all
//! of that region or none. Here a label change has a penalty proportional to the pixel's distance
//! from the boundary (Gorelick, Schmidt and Boykov, CVPR 2013). The region then enters gradually,
//! so the dual of the penalised problem can match the histograms.

use std::iter::zip;

use cocut_dual::{Bundle, Method};
use cocut_segment::progress::report_if_large;

use super::matching_dual::MatchingDual;
use super::outcome::Outcome;
use crate::search::SearchReporter;
use crate::{Result, StopReason};

/// The dual iterations in one step. The multipliers carry over to the next.
const ITERATIONS: usize = 15;
/// A step that closes less than this fraction of the gap doubles the penalty.
const MIN_GAP_FRACTION: f64 = 0.02;

pub fn descend(
    matching: &mut MatchingDual,
    mut outcome: Outcome,
    reporter: &mut SearchReporter,
) -> Result<Outcome> {
    let (objective, floor, options) = (matching.objective, matching.floor, reporter.options);
    let mut energy = objective.energy(&outcome.labelings);
    // The initial penalty at a distance of one photo's side is about the ballooning term.
    let per_pixel = objective.weights.mu.abs().max(1e-3 * objective.max_edge_weight());
    let mut penalty = per_pixel / (objective.pixel_count() as f64).sqrt();
    for iteration in 1..=options.stopping.iterations {
        for (subproblem, labeling) in zip(&mut matching.subproblems, &outcome.labelings) {
            let distances = subproblem.photo.raster(labeling.labels.clone())?.signed_distances();
            subproblem.proximal_costs =
                distances.map(|distance| penalty * f64::from(distance)).into_pixels();
            subproblem.recent = [labeling.clone()].into();
        }
        let bundle = Bundle { first_step: Some(0.1 * (per_pixel + penalty)), ..Bundle::default() };
        let method = Method::Bundle(bundle);
        let dual = cocut_dual::Options { method, iterations: ITERATIONS, ..options.dual };
        let step = matching.maximize(&dual, &mut |_| {
            let work = ITERATIONS * objective.pixel_count();
            report_if_large(work, || reporter.report(iteration - 1, energy, outcome.lower_bound))
        })?;
        let gain = energy - floor - step.energy.unwrap_or(f64::INFINITY);
        if let Some(labelings) = step.primal.filter(|_| gain > 0.0) {
            (energy, outcome.labelings) = (objective.energy(&labelings), labelings);
        }
        if step.stop == cocut_dual::StopReason::Observer
            || reporter.report(iteration, energy, outcome.lower_bound).is_break()
        {
            return Ok(Outcome { stop: StopReason::Observer, ..outcome });
        }
        if gain <= MIN_GAP_FRACTION * (energy - outcome.lower_bound.unwrap_or(floor)) {
            // Masks that are optimal at one penalty are optimal at every higher one.
            if step.stop == cocut_dual::StopReason::Gap || penalty > objective.max_edge_weight() {
                break;
            }
            penalty *= 2.0;
        }
    }
    Ok(outcome)
}
