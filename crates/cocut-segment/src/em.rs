//! Hard EM: fitting appearance models and cutting alternately (Rother, Kolmogorov and Blake,
//! SIGGRAPH 2004).
//!
//! The loop is independent of the appearance model and of the number of photos. Invariant: a step
//! is accepted only if the exact energy decreases, so it may use smoothed models and rounded costs.

use cocut_core::progress::Observer;

use crate::{Progress, Result, StopReason, bail};

/// When to stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stopping {
    /// The maximum number of steps to take after the first labelling. The default is 30.
    pub iterations: usize,
    /// Stop once a step lowers the energy by no more than this fraction of it. The default is 1e-4.
    pub tolerance: f64,
}

impl Default for Stopping {
    fn default() -> Self {
        Self { iterations: 30, tolerance: 1e-4 }
    }
}

impl Stopping {
    /// Fails unless the tolerance is from 0 to 1.
    pub fn check(&self) -> Result<()> {
        if !(0.0..=1.0).contains(&self.tolerance) {
            bail!("the tolerance is {}; it must be from 0 to 1", self.tolerance);
        }
        Ok(())
    }
}

/// The result of [`descend`].
#[derive(Clone, Debug)]
pub struct Descent<S> {
    /// The state with the lowest energy.
    pub state: S,
    /// Its energy.
    pub energy: f64,
    /// Why it ended.
    pub stop: StopReason,
}

/// One iteration of [`descend`], which may report from within.
pub type Step<'s, S, E> = &'s mut dyn FnMut(&S, Observer<Progress>) -> Result<S, E>;

/// Applies `step` for as long as it lowers `get_energy`. The observer sees every state that is
/// kept, and a long step may report to it too.
pub fn descend<S, E>(
    mut state: S,
    stopping: &Stopping,
    get_energy: &dyn Fn(&S) -> f64,
    step: Step<S, E>,
    observer: Observer<Progress>,
) -> Result<Descent<S>, E> {
    let (mut energy, mut decrease, mut iteration) = (get_energy(&state), f64::INFINITY, 0);
    let stop = loop {
        if observer(&Progress { iteration, energy }).is_break() {
            break StopReason::Observer;
        } else if decrease <= stopping.tolerance * energy.abs() {
            break StopReason::Converged;
        } else if iteration == stopping.iterations {
            break StopReason::IterationLimit;
        }
        debug_assert!(decrease > 0.0, "an accepted step raised the energy");
        let next = step(&state, observer)?;
        let next_energy = get_energy(&next);
        if next_energy < energy {
            (state, decrease, energy) = (next, energy - next_energy, next_energy);
            iteration += 1;
        } else {
            break StopReason::Converged;
        }
    };
    Ok(Descent { state, energy, stop })
}
