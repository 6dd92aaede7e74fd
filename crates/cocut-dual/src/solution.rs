//! Results and progress reports.

use std::time::Duration;

use cocut_core::progress::Status;

/// The best bound and the best solution of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<P> {
    /// The recovered solution of least energy, if any was recovered.
    pub primal: Option<P>,
    /// Its energy.
    pub energy: Option<f64>,
    /// The highest value of the dual. No solution has less energy.
    pub lower_bound: f64,
    /// The multipliers that gave the bound.
    pub multipliers: Vec<f64>,
    /// Why the run ended.
    pub stop: StopReason,
    /// The state after each iteration.
    pub trace: Vec<Progress>,
}

/// The state after one iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// How many times the subproblems have been solved.
    pub iteration: usize,
    /// The dual's value at this iteration's multipliers.
    pub value: f64,
    /// The highest value so far.
    pub lower_bound: f64,
    /// The least energy so far.
    pub energy: Option<f64>,
    /// The time since the run began.
    pub elapsed: Duration,
}

impl From<&Progress> for Status {
    fn from(progress: &Progress) -> Self {
        Self::new("ascending", progress.iteration)
            .with_energy(progress.energy, Some(progress.lower_bound))
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The energy is within the requested gap of the bound.
    Gap,
    /// The method's convergence test passed.
    Converged,
    /// The limit on iterations was reached.
    IterationLimit,
    /// The limit on time was reached.
    TimeLimit,
    /// The observer cancelled the run.
    Observer,
}
