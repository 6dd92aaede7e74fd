//! Progress reports for observers.

use std::ops::ControlFlow;

use cocut_core::progress::{Observer, Status};

/// The progress of a solver.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The current stage.
    pub stage: Stage,
    /// The number of completed steps in that stage.
    pub iteration: usize,
}

impl From<&Progress> for Status {
    fn from(progress: &Progress) -> Self {
        Self::new(progress.stage.into(), progress.iteration)
    }
}

/// A stage of a solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Stage {
    /// A cut, in rounds of the max-flow solver. Stopping it is [`Stopped`](crate::Error::Stopped).
    Cutting,
    /// Probing, in variables probed. Stopping it still gives a solution, as for the later stages.
    Probing,
    /// Improving, in rounds.
    Improving,
    /// Trust-region cuts, in iterations.
    TrustRegion,
}

/// Adapts `observer` to the max-flow solver's progress type.
pub fn make_flow_observer(
    observer: Observer<'_, Progress>,
) -> impl FnMut(&cocut_flow::Progress) -> ControlFlow<()> {
    |progress| observer(&Progress { stage: Stage::Cutting, iteration: progress.iteration })
}
