//! Minimisation of any quadratic energy: roof duality, then search on the reduced energy, then the
//! precision check.

use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::progress::Observer;
use cocut_flow::{Capacity, Total};

use crate::cost::cast;
use crate::error::check_length;
use crate::network::Network;
use crate::precision::{BiasedEnergy, check_precision};
use crate::reduced::fixed_point;
use crate::roof::{self, RequestedOutput, RoofSolution};
use crate::scaling::Scaling;
use crate::terms::DynEnergy;
use crate::{BinaryEnergy, Cost, Error, Options, Progress, Result, Solution, StopReason};

/// Labels every variable, and reports which labels are proved.
///
/// An energy that is submodular, as it is or after flipping variables, is minimised exactly by one
/// cut. For any other, roof duality finds the persistent labels. [`Options::probe`] proves more,
/// and [`Options::improve`] searches among the rest. By default the rest are a local minimum under
/// single-variable flips.
pub fn minimize<E: BinaryEnergy>(energy: &E, options: &Options) -> Result<Solution<E::Cost>> {
    minimize_with(energy, options, |_| ControlFlow::Continue(()))
}

/// Like [`minimize`], with an observer that may stop it.
pub fn minimize_with<E: BinaryEnergy>(
    energy: &E,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution<E::Cost>> {
    minimize_energy(energy, None, options, &mut observer)
}

/// Like [`minimize`], but unproved variables are initialised from `start`, so that the energy is
/// never above that of `start`. With a start of all `false`, this is a fusion move.
pub fn minimize_from<E: BinaryEnergy>(
    energy: &E,
    start: &[bool],
    options: &Options,
) -> Result<Solution<E::Cost>> {
    minimize_from_with(energy, start, options, |_| ControlFlow::Continue(()))
}

/// Like [`minimize_from`], with an observer that may stop it.
pub fn minimize_from_with<E: BinaryEnergy>(
    energy: &E,
    start: &[bool],
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution<E::Cost>> {
    check_length("labels", start.len(), energy.variable_count())?;
    let mut solution = minimize_energy(energy, Some(start), options, &mut observer)?;
    // Only rounding can make the start the better one.
    if E::Cost::EPSILON > 0.0
        && let Some(before) = energy.evaluate(start)?
    {
        solution.keep_better(start, before);
    }
    Ok(solution)
}

#[inline(never)]
pub fn minimize_energy<C: Cost>(
    energy: DynEnergy<C>,
    start: Option<&[bool]>,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution<C>> {
    options.check()?;
    // A submodular grid is converted array by array, without a list of pairs.
    if let Some(grid) = energy.as_grid() {
        match Network::new(grid, Scaling::new::<C>(options)) {
            Err(Error::NotSubmodular { .. }) => {}
            network => {
                let mut network = network?;
                let (labels, is_precise) = network.cut(grid, &[], observer)?;
                if !is_precise {
                    return minimize_in_fixed_point(energy, &[], labels, options, observer);
                }
                let value = energy.compute_value(&labels)?;
                return Solution::optimal(labels, value, network.get_quantization_error(grid));
            }
        }
    }

    let RoofSolution { dual, reduced, rounding, mut float_error } =
        roof::solve(energy, options, RequestedOutput::ReducedEnergy, observer)?;
    let mut labels: Vec<bool> = dual.labels.iter().map(|&label| label == Some(true)).collect();
    let (mut proved, mut search) = (vec![true; labels.len()], None);
    if let Some(reduced) = &reduced {
        let unlabelled = || (0..dual.labels.len()).filter(|&index| dual.labels[index].is_none());
        let start = start.map(|start| unlabelled().map(|variable| start[variable]).collect());
        let rest = reduced.minimize(start, options, observer)?;
        for (variable, (&label, &is_proved)) in unlabelled().zip(zip(&rest.labels, &rest.proved)) {
            (labels[variable], proved[variable]) = (label, is_proved);
        }
        float_error += reduced.get_rounding_error();
        search = Some((reduced, rest));
    }

    let value = energy.compute_value(&labels)?;
    let mut solution = Solution::<C>::optimal(labels, value, rounding)?;
    if let Some((reduced, rest)) = search {
        solution.roof_dual = dual.roof_dual;
        if rest.stop != StopReason::Optimal {
            let probed_bound = match rest.gap {
                None => dual.lower_bound,
                Some(gap) if C::EPSILON == 0.0 => solution.energy - cast(gap),
                // Subtracting the gap from a large float energy would cancel the bound's digits.
                Some(gap) => {
                    let increase = reduced.compute_gap(&rest.labels) - gap;
                    dual.lower_bound + cast(increase.to_f64() * reduced.unit)
                }
            };
            solution.lower_bound = Some(probed_bound.greater(dual.lower_bound));
            (solution.proved, solution.stop) = (proved, rest.stop);
        }
        solution.set_energy(solution.energy);
    }

    let constant = energy.constant().value;
    let magnitude = (dual.lower_bound - constant).greater(constant - solution.energy).to_f64();
    if const { C::EPSILON == 0.0 } || float_error <= rounding {
        return Ok(solution);
    }
    let get_label = |index: usize| solution.proved[index].then_some(solution.labels[index]);
    let check = check_precision(float_error, magnitude, &BiasedEnergy(energy, &[]), &get_label);
    // Without a reduced energy the bounds are the evaluated energy, not the flow value.
    if check.has_passed() || (reduced.is_none() && check.has_passed_for_labels()) {
        return Ok(solution);
    } else if solution.stop != StopReason::Observer {
        return minimize_in_fixed_point(energy, &[], solution.labels, options, observer);
    }
    // After a cancellation only the bound is recomputed: default options neither probe nor improve.
    let mut solution =
        minimize_in_fixed_point(energy, &[], solution.labels, &Options::default(), observer)?;
    if solution.stop != StopReason::Optimal {
        solution.stop = StopReason::Observer;
    }
    Ok(solution)
}

/// Minimises a float energy in fixed point, from labels that failed the precision check.
#[inline(never)]
pub fn minimize_in_fixed_point<C: Cost>(
    energy: DynEnergy<C>,
    bias: &[C],
    labels: Vec<bool>,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution<C>> {
    let solution = fixed_point::minimize(&BiasedEnergy(energy, bias), labels, options, observer)?;
    Ok(Solution::from_float(solution, energy.constant().value.to_f64()))
}
