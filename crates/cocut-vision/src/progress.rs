//! Progress reporting.

use std::ops::ControlFlow;

use cocut_core::progress::{self, Observer, Status, Stopped};
use cocut_mrf::{Energy, Options, Solution};
use cocut_qpbo::GridEnergy;

use crate::{Result, StopReason};

/// The progress of an application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The current stage, such as `"matching the left view"`.
    pub stage: &'static str,
    /// The number of iterations that the stage has completed.
    pub iteration: usize,
}

impl From<&Progress> for Status {
    fn from(progress: &Progress) -> Self {
        Self::new(progress.stage, progress.iteration)
    }
}

/// A [`progress::Reporter`] that takes a stage and an iteration, and observes solvers.
pub(crate) struct Reporter<'o>(progress::Reporter<'o, Progress>);

impl<'o> Reporter<'o> {
    pub fn new(observer: Observer<'o, Progress>) -> Self {
        Self(progress::Reporter::new(observer))
    }

    pub fn report(&mut self, stage: &'static str, iteration: usize) -> ControlFlow<()> {
        self.0.report(&Progress { stage, iteration })
    }

    /// Reports from a stage that has no partial result to return.
    pub fn check(&mut self, stage: &'static str, iteration: usize) -> Result<(), Stopped> {
        self.0.check(&Progress { stage, iteration })
    }

    /// [`StopReason::Observer`] after a cancellation, and otherwise `reason`.
    pub fn stop_or(&self, reason: StopReason) -> StopReason {
        if self.0.is_stopped() { StopReason::Observer } else { reason }
    }

    pub fn is_stopped(&self) -> bool {
        self.0.is_stopped()
    }

    pub fn minimize(
        &mut self,
        stage: &'static str,
        energy: &Energy<i32>,
        options: &Options,
    ) -> Result<Solution<i64>> {
        Ok(cocut_mrf::minimize_with(energy, options, |step| self.report(stage, step.iteration))?)
    }

    /// Minimises a submodular binary energy, in the stage `"cutting"`.
    pub fn cut(&mut self, energy: &GridEnergy<i32>) -> Result<cocut_qpbo::Solution<i32>> {
        let options = cocut_qpbo::Options::default();
        Ok(cocut_qpbo::minimize_with(energy, &options, |s| self.report("cutting", s.iteration))?)
    }
}
