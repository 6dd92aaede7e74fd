//! Results and progress reports.

use cocut_core::progress::Status;

use crate::{Label, StopReason};

/// A feasible labelling with its energy and lower bound. `W` is `i64` or `f64`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution<W> {
    /// Each variable's label. A grid lists its variables in row-major order.
    pub labels: Vec<Label>,
    /// The energy of the labels, from the costs as they were given.
    pub energy: W,
    /// No labelling has less energy. For floats it is rounded down, so it can be slightly below
    /// an optimal `energy`. Moves, ICM and annealing give no bound.
    pub lower_bound: Option<W>,
    /// Why the solver stopped.
    pub stop: StopReason,
}

/// The state of a solve, as passed to the observer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The current algorithm, such as `"expansion"`.
    pub stage: &'static str,
    /// The number of cycles, sweeps or rounds that this stage has completed.
    pub iteration: usize,
    /// The lowest energy so far, once a feasible labelling is known.
    pub energy: Option<f64>,
    /// The highest lower bound so far.
    pub lower_bound: Option<f64>,
}

impl From<&Progress> for Status {
    fn from(progress: &Progress) -> Self {
        Self::new(progress.stage, progress.iteration)
            .with_energy(progress.energy, progress.lower_bound)
    }
}
