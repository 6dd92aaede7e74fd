//! The result of a minimisation.

use std::iter::zip;

use cocut_flow::Total;

use crate::cost::{cast, floor_to_f64};
use crate::precision::RELATIVE_TOLERANCE;
use crate::{Cost, Error, Result};

/// A labelling with its energy, lower bound and persistency information.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution<C: Cost> {
    /// Each variable's label.
    pub labels: Vec<bool>,
    /// The energy of the labels, from the costs as they were given.
    pub energy: C::Total,
    /// A lower bound on the minimum. At a minimum it equals `energy`, unless costs were rounded.
    pub lower_bound: Option<C::Total>,
    /// The roof dual: the bound before probing, and before rounding up to an integer.
    /// It is rounded down if `f64` cannot represent it.
    pub roof_dual: f64,
    /// Which labels are proved: some global minimum has all of them.
    pub proved: Vec<bool>,
    /// Why the solver stopped.
    pub stop: StopReason,
}

impl<C: Cost> Solution<C> {
    /// The number of unproved labels.
    pub fn unproved(&self) -> usize {
        self.proved.iter().filter(|&&proved| !proved).count()
    }

    /// Replaces the labels by `labels` if `energy`, which is theirs, is lower.
    pub(crate) fn keep_better(&mut self, labels: &[bool], energy: C::Total) {
        if energy < self.energy {
            if self.stop != StopReason::Optimal {
                zip(&mut self.proved, zip(labels, &self.labels))
                    .for_each(|(p, (a, b))| *p &= a == b);
            }
            labels.clone_into(&mut self.labels);
            self.set_energy(energy);
        }
    }

    /// Sets the energy. A bound that is tight can differ from it by float rounding, and then becomes
    /// equal to it. Any larger excess is a defect, and is left visible.
    pub(crate) fn set_energy(&mut self, energy: C::Total) {
        let tolerance = C::EPSILON.sqrt() * energy.to_f64().abs();
        let is_tight = |bound: f64| C::EPSILON > 0.0 && bound - energy.to_f64() <= tolerance;
        let is_optimal = C::EPSILON > 0.0 && self.stop == StopReason::Optimal;
        self.energy = energy;
        if let Some(bound) = self.lower_bound.filter(|bound| is_optimal || is_tight(bound.to_f64()))
        {
            self.lower_bound = Some(bound.lesser(energy));
            self.roof_dual = self.roof_dual.min(bound.lesser(energy).to_f64());
        }
    }

    /// Converts a solution in `f64` to the float type `C`, and adds `constant` to its values.
    pub(crate) fn from_float(solution: Solution<f64>, constant: f64) -> Self {
        let Solution { labels, energy, lower_bound, roof_dual, proved, stop } = solution;
        let is_tight = |bound: f64| energy - bound <= RELATIVE_TOLERANCE * energy.abs();
        let is_optimal = stop == StopReason::Optimal;
        let bound =
            lower_bound.map(|bound| if is_optimal && is_tight(bound) { energy } else { bound });
        let (energy, roof_dual) = (cast(energy + constant), roof_dual + constant);
        let lower_bound = bound.map(|bound| cast(bound + constant));
        let mut solution = Self { labels, energy, lower_bound, roof_dual, proved, stop };
        solution.set_energy(energy);
        solution
    }

    /// A global minimum of an energy that differs from the original by at most `rounding`.
    pub(crate) fn optimal(
        labels: Vec<bool>,
        energy: Option<C::Total>,
        rounding: f64,
    ) -> Result<Self> {
        let energy = energy.ok_or(Error::Infeasible)?;
        if !energy.to_f64().is_finite() {
            return Err(Error::Overflow);
        }
        let (bound, proved) = (energy - cast(rounding), vec![true; labels.len()]);
        let (lower_bound, roof_dual) = (Some(bound), floor_to_f64(bound));
        Ok(Self { labels, energy, lower_bound, roof_dual, proved, stop: StopReason::Optimal })
    }
}

/// Why a solver stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum StopReason {
    /// The labels are a global minimum, up to any rounding that the options allow.
    Optimal,
    /// The method reached a local minimum.
    Converged,
    /// The limit on iterations was reached.
    IterationLimit,
    /// The observer asked to stop.
    Observer,
}
