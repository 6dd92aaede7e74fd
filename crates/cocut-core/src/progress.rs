//! Progress reporting and cancellation.
//!
//! Each crate has its own `Progress` type, and calls observers on the caller's thread only.

use std::ops::ControlFlow;

/// A callback that receives progress of type `P`, and cancels the work by returning `Break`.
pub type Observer<'o, P> = &'o mut dyn FnMut(&P) -> ControlFlow<()>;

/// The observer cancelled the work. It converts to each crate's `Error::Stopped`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stopped;

/// The fields that every crate's `Progress` converts to, for displaying any of them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// The current stage, such as `"cutting"`.
    pub stage: &'static str,
    /// The number of iterations that the stage has completed.
    pub iteration: usize,
    /// The energy of the best solution so far, if known.
    pub energy: Option<f64>,
    /// The best lower bound so far, if known.
    pub lower_bound: Option<f64>,
}

impl Status {
    /// A status with no energy and no bound.
    pub fn new(stage: &'static str, iteration: usize) -> Self {
        Self { stage, iteration, energy: None, lower_bound: None }
    }

    /// Sets the energy and the lower bound.
    pub fn with_energy(self, energy: Option<f64>, lower_bound: Option<f64>) -> Self {
        Self { energy, lower_bound, ..self }
    }
}

/// An observer whose cancellation is permanent, so that it stops every later stage too.
pub struct Reporter<'o, P> {
    observer: Observer<'o, P>,
    report_count: usize,
    is_stopped: bool,
}

impl<'o, P> Reporter<'o, P> {
    /// Wraps an observer.
    pub fn new(observer: Observer<'o, P>) -> Self {
        Self { observer, report_count: 0, is_stopped: false }
    }

    /// Calls the observer, unless it has cancelled already. The result suits a nested solver.
    pub fn report(&mut self, progress: &P) -> ControlFlow<()> {
        if !self.is_stopped {
            self.report_count += 1;
            self.is_stopped = (self.observer)(progress).is_break();
        }
        if self.is_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Like [`report`](Self::report), for a stage that has no partial result to return.
    pub fn check(&mut self, progress: &P) -> Result<(), Stopped> {
        self.report(progress).continue_value().ok_or(Stopped)
    }

    /// Whether the observer has cancelled.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// The number of times that the observer has been called.
    pub fn report_count(&self) -> usize {
        self.report_count
    }
}
