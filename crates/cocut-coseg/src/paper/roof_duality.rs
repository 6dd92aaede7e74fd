//! Model B as a quadratic function, by roof duality (Mukherjee, Singh and Dyer, CVPR 2009).

use std::iter::zip;
use std::ops::ControlFlow;

use cocut_image::{Photo, Raster};
use cocut_qpbo::{Energy, RoofDual, roof_duality_with};
use cocut_segment::progress::report_if_large;

use super::Objective;
use super::outcome::{Outcome, classify_exact_cut};
use crate::search::SearchReporter;
use crate::{Model, Optimizer, Options, Result, StopReason};

/// The labels that roof duality proves for [`Model::L2`], whatever model the options name. Some
/// optimal pair of masks agrees with all of them.
pub fn proved_labels(photos: &[Photo], options: &Options) -> Result<Vec<Raster<Option<bool>>>> {
    let options = Options { model: Model::L2, optimizer: Some(Optimizer::Qpbo), ..options.clone() };
    let objective = Objective::for_optimizer(photos, &options)?;
    objective.split(&solve_roof_dual(&objective, &mut || ControlFlow::Continue(()))?.labels)
}

/// Roof duality, completed by the paper's rule: unlabelled pixels are object if `mu` is negative,
/// and else background.
pub fn solve_and_round(objective: &Objective, reporter: &mut SearchReporter) -> Result<Outcome> {
    // Pixels of one colour are all joined.
    let work = objective.pixel_count().saturating_pow(2) / 8;
    let roof = solve_roof_dual(objective, &mut || {
        report_if_large(work, || reporter.report(0, f64::INFINITY, None))
    })?;
    let fill = objective.weights.mu < 0.0;
    let labels: Vec<bool> = roof.labels.iter().map(|label| label.unwrap_or(fill)).collect();
    let labelings = objective.measure_concatenated(&labels)?;
    let energy = objective.energy(&labelings);
    // The solver's bound holds for the terms that it was given, of which `mu + lambda` is rounded.
    let (lambda, mu) = (objective.weights.lambda, objective.weights.mu);
    let magnitude = (lambda + mu.abs()) * objective.pixel_count() as f64
        + roof.lower_bound.abs()
        + objective.compute_boundary_magnitude();
    let rounding_error = objective.compute_rounding_error(magnitude);
    let lower_bound = Some(roof.lower_bound - rounding_error);
    let stop = match roof.labels.contains(&None) {
        true => StopReason::Converged,
        false => classify_exact_cut(objective, energy, rounding_error),
    };
    // There is nothing left to stop.
    let _ = reporter.report(1, energy, lower_bound);
    Ok(Outcome { labelings, lower_bound, stop })
}

fn solve_roof_dual(
    objective: &Objective,
    report: &mut dyn FnMut() -> ControlFlow<()>,
) -> Result<RoofDual<f64>> {
    // Millions of terms would all round the same way, so the step must divide `lambda`.
    let (mut options, lambda) = (objective.cut_options(), objective.weights.lambda);
    let dividing = options.resolution.map(|step| lambda / (lambda / step).ceil());
    options.resolution = dividing.filter(|step| step.is_normal());
    Ok(roof_duality_with(&expand_squares(objective)?, &options, |_| report())?)
}

/// With `s` of 1 in the first photo and -1 in the second, a bin's `(sum of s x)²` is
/// `sum of x + 2 * sum over pairs of s s' x x'`.
fn expand_squares(objective: &Objective) -> Result<Energy<f64>> {
    let (lambda, mu) = (objective.weights.lambda, objective.weights.mu);
    let (mut energy, pixels) = (objective.build_boundaries()?, objective.pixel_count());
    energy.add_unaries(&vec![0.0; pixels], &vec![mu + lambda; pixels])?;
    let (members, second_photo) = (objective.group_by_bin(), objective.terms[0].len());
    let bins = zip(&members[0], &members[1]).take(objective.color_bin_count());
    for bin in bins.map(|(first, second)| [&first[..], second].concat()) {
        for (index, &p) in bin.iter().enumerate() {
            for &q in &bin[index + 1..] {
                let sign = if (p < second_photo) == (q < second_photo) { 2.0 } else { -2.0 };
                energy.add_product(p, q, sign * lambda)?;
            }
        }
    }
    Ok(energy)
}
