//! Iterative refinement for float energies whose costs span many orders of magnitude.
//!
//! Solvers add and subtract costs, so a cost of 1e16 absorbs differences of 1. Their bounds remain
//! valid but are loose, and their labels are poor. Such an energy is solved again from those
//! labels, on [clipped](crate::energy::Shifts) energies of decreasing scale. A term's *paid* cost
//! is its entry at the current labels.

use crate::cost::{is_integer, select_quantile, to_float};
use crate::energy::{Clipping, Model, Shifts};
use crate::ishikawa::check_model;
use crate::run::{RELATIVE_GAP, Run};
use crate::task::{Task, run_task};
use crate::{Error, Label, Options, Progress, Result, Solution, Solver, StopReason, Wide};

/// One solve resolves differences down to about [`RELATIVE_GAP`] of the energy. This is the maximum
/// ratio of a paid cost to the typical cost difference that needs no refinement.
const MAX_PAID_RATIO: f64 = 1e6;

/// The maximum ratio for unpaid costs, which only add rounding errors.
const MAX_UNPAID_RATIO: f64 = 1e8;

/// The maximum ratio of an unpaid cost to the sum of the paid costs.
const MAX_ENERGY_RATIO: f64 = 1e4;

/// Refines the result of `task` if it may be imprecise. `stop` is the first solve's stop reason.
pub fn refine<W: Wide>(
    run: &mut Run<W>,
    task: Task<'_>,
    mut stop: StopReason,
) -> Result<StopReason> {
    if is_integer::<W>() || !run.is_feasible() {
        return Ok(stop);
    }
    let typical_difference = estimate_cost_difference(run.model, &run.labels);
    if !needs_refinement(run, typical_difference) {
        return Ok(stop);
    }
    run.is_proved = false;
    // The first solve compared rounded energies, so it may have lost a better start.
    match task {
        Task::Fuse(both) => both.iter().for_each(|labels| run.submit_exactly(labels)),
        _ => run.options.start.iter().for_each(|labels| run.submit_exactly(labels)),
    }
    let max_paid = MAX_PAID_RATIO * typical_difference;
    let mut may_forbid = matches!((task, run.options.solver), (Task::Solver, Solver::Auto))
        && run.model.prior.distance().is_none();
    let mut threshold = f64::INFINITY;
    let mut shifts = Shifts::new(run.model, &run.labels, threshold);
    while !run.is_stopped() {
        let excess = shifts.excess.get_value();
        if std::mem::take(&mut may_forbid) && shifts.excess.max_magnitude > max_paid {
            // Large costs often encode hard constraints, which arc consistency handles better.
            match solve_clipped(run, task, &shifts, Clipping::new(max_paid, true)) {
                Err(Error::Infeasible { .. } | Error::NoneFound { .. }) => {}
                solution => run.submit_exactly(&solution?.labels),
            }
            shifts = Shifts::new(run.model, &run.labels, threshold);
            continue;
        }
        if excess == 0.0 {
            if threshold == f64::INFINITY && run.bound.is_some() {
                run.raise_bound_to_energy(0.0);
                run.is_proved = true;
            }
            break;
        }
        let clipping = Clipping::new(2.0 * excess, false);
        let solution = solve_clipped(run, task, &shifts, clipping)?;
        if let Some(bound) = solution.lower_bound.filter(|_| threshold == f64::INFINITY) {
            let rounding_error = 8.0 * f64::EPSILON * excess;
            run.raise_bound_to_energy(excess - bound / clipping.scale + rounding_error);
            let energy = run.energy.get_value().to_f64().abs();
            let is_precise = excess <= MAX_ENERGY_RATIO * energy.max(typical_difference);
            run.is_proved |= solution.stop == StopReason::Optimal
                && is_precise
                && excess <= MAX_ENERGY_RATIO * solution.energy / clipping.scale;
        }
        run.submit_exactly(&solution.labels);
        stop = solution.stop;
        shifts = Shifts::new(run.model, &run.labels, threshold);
        if shifts.excess.get_value() < 1e-3 * excess {
            continue;
        }
        if shifts.excess.max_magnitude <= 0.1 * max_paid {
            break;
        }
        threshold = shifts.excess.max_magnitude * RELATIVE_GAP.sqrt();
        shifts = Shifts::new(run.model, &run.labels, threshold);
    }
    Ok(if stop == StopReason::Observer { StopReason::Converged } else { stop })
}

fn needs_refinement<W: Wide>(run: &Run<W>, typical_difference: f64) -> bool {
    if run.energy.max_magnitude > MAX_PAID_RATIO * typical_difference {
        return true;
    }
    let max_unpaid =
        (MAX_UNPAID_RATIO * typical_difference).min(MAX_ENERGY_RATIO * run.energy.magnitude);
    !run.is_optimal()
        && (run.is_imprecise
            || run.quantization_step > typical_difference
            || run.model.get_rounding_scale() > max_unpaid)
}

/// Solves the clipped energy: from the run's labels, unless the clipping forbids those.
fn solve_clipped<W: Wide>(
    run: &mut Run<W>,
    task: Task<'_>,
    shifts: &Shifts,
    clipping: Clipping,
) -> Result<Solution<f64>> {
    let model = shifts.build_clipped_model(run.model, clipping)?;
    let start = (!clipping.forbids).then(|| run.labels.clone());
    let mut options = Options { start, ..run.options.clone() };
    if options.solver == Solver::Ishikawa && check_model(&model, &options).is_err() {
        options.solver = Solver::Auto;
    }
    let mut observer = |progress: &Progress| run.call_observer(progress.stage, progress.iteration);
    let (clipped_run, stop) = run_task(&model, task, &options, &mut observer)?;
    clipped_run.finish(stop)
}

/// A small but typical change of one term when one variable changes its label, from a sample. It is
/// infinite if no sampled term changes.
fn estimate_cost_difference<W: Wide>(model: &Model<W>, labels: &[Label]) -> f64 {
    const SAMPLE_SIZE: usize = 128;
    /// With fewer values than this, none is discarded as an outlier.
    const MIN_QUANTILE_COUNT: usize = 32;
    let sample_indices = |count: usize| (0..count).step_by((count / SAMPLE_SIZE) | 1);
    let find_min_difference = |variable: usize, get_cost: &dyn Fn(Label) -> W| {
        let paid = get_cost(labels[variable]).to_f64();
        let differences = sample_indices(model.unary.count(variable))
            .map(|label| (to_float(get_cost(label as Label)) - paid).abs());
        let noise = 16.0 * model.epsilon * paid.abs();
        differences.filter(|&d| d > noise && d.is_finite()).reduce(f64::min)
    };
    let select_quantile = |values: Vec<f64>, divisor: usize| {
        let divisor = if values.len() < MIN_QUANTILE_COUNT { usize::MAX } else { divisor };
        select_quantile(values, divisor).unwrap_or(f64::INFINITY)
    };
    let unary_differences = sample_indices(labels.len())
        .filter_map(|p| find_min_difference(p, &|label| model.unary.cost(p, label)));
    let mut pair_differences = Vec::new();
    for index in sample_indices(model.structure.edge_count()) {
        model.structure.visit_edges(index..index + 1, |edge, p, q| {
            let tail = find_min_difference(p, &|a| model.pair(edge, [p, q], a, labels[q]));
            let head = find_min_difference(q, &|b| model.pair(edge, [p, q], labels[p], b));
            pair_differences.extend(tail.into_iter().chain(head).reduce(f64::min));
        });
    }
    let label_costs = model.label_costs.costs.iter().map(|cost| cost.to_f64());
    // Contrast weights have a long tail towards zero, so pair terms give their median.
    select_quantile(unary_differences.collect(), 4)
        .min(select_quantile(pair_differences, 2))
        .min(select_quantile(label_costs.collect(), 2))
}
