//! The state that both methods share: dual evaluation, the best bound and energy, and stopping.

use std::ops::{ControlFlow, Range};
use std::time::Instant;

use cocut_core::progress::Observer;

use crate::error::ensure;
use crate::{ClosedForm, Error, Multipliers, Options, Progress, StopReason, Subgradient};

/// A type-erased problem.
pub trait Oracle {
    fn subproblem_count(&mut self) -> usize;
    fn solve(&mut self, multipliers: &[f64], results: &mut [Evaluation]) -> Result<(), Error>;
    /// Returns the new best energy.
    fn recover(&mut self, multipliers: &[f64], best_energy: f64) -> Result<f64, Error>;
    fn closed_form(&self) -> Option<&dyn ClosedForm>;
}

/// One subproblem's most recent minimum and subgradient.
#[derive(Clone, Default)]
pub struct Evaluation {
    pub value: f64,
    pub subgradient: Subgradient,
}

pub struct Run<'r> {
    oracle: &'r mut dyn Oracle,
    options: &'r Options,
    observer: Observer<'r, Progress>,
    start_time: Instant,
    results: Vec<Evaluation>,
    pub best_point: Vec<f64>,
    pub trace: Vec<Progress>,
    pub multipliers: &'r Multipliers,
    pub lower_bound: f64,
    /// Infinite until a solution is recovered.
    pub energy: f64,
}

impl<'r> Run<'r> {
    pub fn new(
        oracle: &'r mut dyn Oracle,
        multipliers: &'r Multipliers,
        options: &'r Options,
        observer: Observer<'r, Progress>,
    ) -> Result<Self, Error> {
        options.check()?;
        multipliers.check(oracle.closed_form().is_some())?;
        Ok(Self {
            results: vec![Evaluation::default(); oracle.subproblem_count()],
            oracle,
            options,
            observer,
            start_time: Instant::now(),
            best_point: vec![],
            trace: vec![],
            multipliers,
            lower_bound: f64::NEG_INFINITY,
            energy: f64::INFINITY,
        })
    }

    pub fn subproblem_count(&self) -> usize {
        self.results.len()
    }

    pub fn iteration(&self) -> usize {
        self.trace.len()
    }

    pub fn closed_form(&self) -> Option<&dyn ClosedForm> {
        self.oracle.closed_form()
    }

    pub fn evaluate_closed_form(&self, point: &[f64]) -> f64 {
        self.closed_form().map_or(0.0, |form| {
            point
                .iter()
                .enumerate()
                .map(|(index, &value)| form.value_and_slope(index, value).0)
                .sum()
        })
    }

    /// One iteration: the dual's value at a point, or the reason to stop there.
    pub fn evaluate(&mut self, point: &[f64]) -> Result<ControlFlow<StopReason, f64>, Error> {
        self.oracle.solve(point, &mut self.results)?;
        let mut value = self.evaluate_closed_form(point);
        for (index, Evaluation { value: minimum, .. }) in self.results.iter().enumerate() {
            ensure!(minimum.is_finite(), "subproblem {index}: minimum {minimum} is not finite");
            value += minimum;
        }
        ensure!(value.is_finite(), "dual value {value} is not finite");
        if value > self.lower_bound {
            self.lower_bound = value;
            point.clone_into(&mut self.best_point);
        }
        self.energy = self.oracle.recover(point, self.energy)?;

        let progress = Progress {
            iteration: self.iteration() + 1,
            value,
            lower_bound: self.lower_bound,
            energy: self.energy.is_finite().then_some(self.energy),
            elapsed: self.start_time.elapsed(),
        };
        self.trace.push(progress);
        Ok(self.check_stop(&progress).map_or(ControlFlow::Continue(value), ControlFlow::Break))
    }

    fn check_stop(&mut self, progress: &Progress) -> Option<StopReason> {
        let &Options { relative_gap, absolute_gap, iterations, time_limit, .. } = self.options;
        let gap = absolute_gap.max(relative_gap * self.lower_bound.abs());
        let reasons = [
            (self.energy - self.lower_bound <= gap, StopReason::Gap),
            ((self.observer)(progress).is_break(), StopReason::Observer),
            (progress.iteration >= iterations, StopReason::IterationLimit),
            (time_limit.is_some_and(|limit| progress.elapsed >= limit), StopReason::TimeLimit),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// Writes the summed subgradient of `subproblems`, projected onto the sum constraints, and
    /// returns the sum of their minima.
    pub fn sum_slopes(&self, subproblems: Range<usize>, slopes: &mut [f64]) -> Result<f64, Error> {
        let (count, mut value) = (slopes.len(), 0.0);
        slopes.fill(0.0);
        for part in subproblems {
            value += self.results[part].value;
            for &(index, slope) in &self.results[part].subgradient.entries {
                ensure!(
                    index < count,
                    "subproblem {part}: index {index} is out of range 0..{count}"
                );
                ensure!(
                    slope.is_finite(),
                    "subproblem {part}: slope {index} must be finite, got {slope}"
                );
                slopes[index] += slope;
            }
        }
        self.multipliers.project_onto_sums(slopes);
        Ok(value)
    }

    /// Writes the projected subgradient of the dual at the last evaluated point, and returns its
    /// squared norm.
    pub fn compute_subgradient(&self, point: &[f64], slopes: &mut [f64]) -> Result<f64, Error> {
        self.sum_slopes(0..self.subproblem_count(), slopes)?;
        if let Some(form) = self.closed_form() {
            for (index, (slope, &value)) in slopes.iter_mut().zip(point).enumerate() {
                *slope += form.value_and_slope(index, value).1;
            }
        }
        self.multipliers.project_at_bounds(point, slopes);
        let squared_norm = self.multipliers.inner_product(slopes, slopes);
        ensure!(squared_norm.is_finite(), "subgradient norm {squared_norm} is not finite");
        Ok(squared_norm)
    }

    /// An initial estimate of how much the bound can rise.
    pub fn estimate_gain(&self, squared_norm: f64) -> f64 {
        if self.energy.is_finite() { self.energy - self.lower_bound } else { squared_norm.sqrt() }
    }
}
