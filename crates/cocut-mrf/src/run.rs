//! The state that the stages of one solve share: the best labels, the best bound and the observer.
//!
//! Invariants: the score of `labels` never rises, and `bound` never falls or exceeds the minimum.

use std::ops::ControlFlow::{self, Break, Continue};

use cocut_core::progress::{Observer, Reporter};

use crate::cost::is_integer;
use crate::energy::Model;
use crate::sum::{CompensatedSum, TermList};
use crate::{Error, Label, Options, Progress, Result, Solution, StopReason, Wide};

/// Float labels are optimal once the bound is within this fraction of their energy.
pub const RELATIVE_GAP: f64 = 1e-9;

/// The tolerance on the rounding error of one exact cut, relative to the labels' term magnitudes.
const MAX_CUT_ERROR: f64 = 1e-7;

pub struct Run<'r, W: Wide> {
    pub model: &'r Model<'r, W>,
    pub options: &'r Options,
    reporter: Reporter<'r, Progress>,
    /// No variable has a label that its unary costs forbid.
    pub labels: Vec<Label>,
    pub energy: CompensatedSum<W>,
    /// The best lower bound, net of the rounding error.
    pub bound: Option<W>,
    /// Whether an exact method found the labels, with a negligible rounding error.
    pub is_proved: bool,
    /// Whether an exact method ran, but its rounding error was not negligible.
    pub is_imprecise: bool,
    /// The step to which SIMD grid moves have quantised float costs.
    pub quantization_step: f64,
    /// The estimated nanoseconds of work since the observer was last called.
    unreported_work: usize,
}

impl<'r, W: Wide> Run<'r, W> {
    pub fn new(
        model: &'r Model<'r, W>,
        options: &'r Options,
        observer: Observer<'r, Progress>,
        mut labels: Vec<Label>,
    ) -> Result<Self> {
        let mut energy = model.compute_energy(&labels);
        if energy.score.violations > 0 {
            replace_forbidden_labels(model, &mut labels)?;
            energy = model.compute_energy(&labels);
        }
        Ok(Self {
            model,
            options,
            reporter: Reporter::new(observer),
            labels,
            energy,
            bound: None,
            is_proved: false,
            is_imprecise: false,
            quantization_step: 0.0,
            unreported_work: 0,
        })
    }

    /// Replaces the best labels if `labels` have a lower score.
    pub fn submit(&mut self, labels: &[Label]) {
        let energy = self.model.compute_energy(labels);
        let (score, best) = (energy.get_score(), self.energy.get_score());
        let allowed = |(p, &label)| self.model.unary.cost(p, label) != W::INFINITE;
        if score < best && (score.violations == 0 || labels.iter().enumerate().all(allowed)) {
            self.set_labels(labels, energy);
        }
    }

    /// Like [`submit`](Self::submit) on a feasible float run, but it also detects an improvement
    /// that is below the rounding error of the energy.
    pub fn submit_exactly(&mut self, labels: &[Label]) {
        let energy = self.model.compute_energy(labels);
        let mut difference: TermList = self.model.accumulate_terms(labels);
        let current: TermList = self.model.accumulate_terms(&self.labels);
        difference.0.extend(current.0.into_iter().map(|term| -term));
        if energy.score.violations == 0 && difference.sum_accurately() < 0.0 {
            self.set_labels(labels, energy);
        }
    }

    fn set_labels(&mut self, labels: &[Label], energy: CompensatedSum<W>) {
        debug_assert!(energy.score.violations <= self.energy.score.violations);
        self.labels.copy_from_slice(labels);
        self.energy = energy;
    }

    /// Keeps the bound `base + rest`, rounded down, if it is higher than the best.
    pub fn raise_bound(&mut self, base: W, rest: f64) {
        let rest = if is_integer::<W>() { rest.ceil() } else { rest };
        if rest.abs() <= 2.0 * W::LIMIT {
            let sum = base + W::from_f64(rest);
            let bound = sum - W::from_f64(2.0 * W::EPSILON * sum.to_f64().abs());
            self.bound = Some(self.bound.map_or(bound, |best| best.greater(bound)));
        }
    }

    /// Raises the bound to the energy of the labels less `gap`.
    pub fn raise_bound_to_energy(&mut self, gap: f64) {
        let energy = self.energy.get_value();
        self.raise_bound(energy, -gap * (1.0 + 2.0 * W::EPSILON) - self.get_energy_error());
    }

    fn get_energy_error(&self) -> f64 {
        // A product of an `f64` weight and an `f64` cost is rounded before it is summed.
        let has_rounded_products = self.model.weights.is_some() && self.model.epsilon == W::EPSILON;
        let product_scale = if has_rounded_products { self.energy.magnitude } else { 0.0 };
        W::EPSILON * (2.0 * self.energy.get_value().to_f64().abs() + product_scale)
    }

    /// Records that an exact method found no labelling better by more than `rounding_error`.
    pub fn record_exact_cut(&mut self, rounding_error: f64) {
        self.raise_bound_to_energy(rounding_error);
        // `f32` tables are convex only up to their own rounding.
        let tolerance = MAX_CUT_ERROR.max(100.0 * self.model.epsilon);
        self.is_proved = rounding_error <= tolerance * self.energy.magnitude;
        self.is_imprecise = !self.is_proved;
    }

    /// Whether the labels violate no hard constraint.
    pub fn is_feasible(&self) -> bool {
        self.energy.score.violations == 0
    }

    pub fn is_optimal(&self) -> bool {
        let tolerance = if is_integer::<W>() { 0.0 } else { RELATIVE_GAP };
        (self.energy.get_finite_value().zip(self.bound)).is_some_and(|(energy, bound)| {
            self.is_proved || (energy - bound).to_f64() <= tolerance * energy.to_f64().abs()
        })
    }

    /// Whether the observer has cancelled the solve.
    pub fn is_stopped(&self) -> bool {
        self.reporter.is_stopped()
    }

    /// Whether the solve is cancelled or the labels are optimal.
    pub fn is_finished(&self) -> bool {
        self.is_stopped() || self.is_optimal()
    }

    /// Calls the observer. Breaks if the solve is cancelled or the labels are optimal.
    pub fn report(&mut self, stage: &'static str, iteration: usize) -> ControlFlow<()> {
        self.call_observer(stage, iteration)?;
        if self.is_optimal() { Break(()) } else { Continue(()) }
    }

    /// Calls the observer. Breaks only if the solve is cancelled.
    pub fn call_observer(&mut self, stage: &'static str, iteration: usize) -> ControlFlow<()> {
        let energy = self.energy.get_finite_value().map(W::to_f64);
        let lower_bound = self.bound.map(W::to_f64);
        self.unreported_work = 0;
        self.reporter.report(&Progress { stage, iteration, energy, lower_bound })
    }

    /// Adds an estimated `ns` nanoseconds of work, and calls the observer after every 10 ms of it.
    /// Inner loops reach this through an `Observer<usize>`. Breaks if the solve is cancelled.
    #[inline]
    pub fn add_work(
        &mut self,
        stage: &'static str,
        iteration: usize,
        ns: usize,
    ) -> ControlFlow<()> {
        self.unreported_work = self.unreported_work.saturating_add(ns);
        if self.unreported_work > 10_000_000 || self.is_stopped() {
            return self.call_observer(stage, iteration);
        }
        Continue(())
    }

    /// Builds the solution. `stop` applies unless the solve was cancelled or is optimal.
    pub fn finish(self, stop: StopReason) -> Result<Solution<W>> {
        self.model.check_cost_error()?;
        let stop = match () {
            _ if self.is_optimal() => StopReason::Optimal,
            _ if self.is_stopped() => StopReason::Observer,
            _ if stop == StopReason::Optimal => StopReason::Converged,
            _ => stop,
        };
        debug_assert!(
            !is_integer::<W>()
                || self.energy.get_finite_value().is_none_or(|e| self.bound <= Some(e))
        );
        let none_found = Error::NoneFound { lower_bound: self.bound.map(W::to_f64) };
        let energy = self.energy.get_finite_value().ok_or(none_found)?;
        Ok(Solution { labels: self.labels, energy, lower_bound: self.bound, stop })
    }
}

/// Replaces each label whose unary cost is infinite by the label of minimum unary cost.
pub fn replace_forbidden_labels<W: Wide>(model: &Model<W>, labels: &mut [Label]) -> Result<()> {
    let mut row = Vec::new();
    for (variable, label) in labels.iter_mut().enumerate() {
        if model.unary.count(variable) == 0 || model.unary.cost(variable, *label) == W::INFINITE {
            *label = model.unary.argmin(variable, &mut row)?;
        }
    }
    Ok(())
}
