//! What the optimisers share: progress reports, and restarts.

use std::ops::ControlFlow;

use cocut_core::progress::Observer;
use cocut_segment::em::Descent;

use crate::{Options, Progress, Result, Start, StopReason};

/// Reports the progress of consecutive searches, and numbers them.
pub struct SearchReporter<'o> {
    observer: Observer<'o, Progress>,
    pub options: &'o Options,
    pub search_index: usize,
    search_count: usize,
}

impl<'o> SearchReporter<'o> {
    pub fn new(options: &'o Options, observer: Observer<'o, Progress>, count: usize) -> Self {
        Self { observer, options, search_index: 0, search_count: count }
    }

    /// An infinite `energy` means that there are no masks yet.
    pub fn report(&mut self, iteration: usize, energy: f64, bound: Option<f64>) -> ControlFlow<()> {
        let (search, searches) = (self.search_index, self.search_count);
        let (energy, lower_bound) = (energy.is_finite().then_some(energy), bound);
        let stage = Progress::START.stage;
        (self.observer)(&Progress { stage, search, searches, iteration, energy, lower_bound })
    }
}

/// Descends from each of `starts`, which is not empty, and keeps the lowest energy.
pub fn search_from_starts<S>(
    starts: &[Start],
    reporter: &mut SearchReporter,
    mut descend: impl FnMut(&Start, &mut SearchReporter) -> Result<Descent<S>>,
) -> Result<Descent<S>> {
    let mut best: Option<Descent<S>> = None;
    for start in starts {
        let next = descend(start, reporter)?;
        let stop = next.stop;
        reporter.search_index += 1;
        if best.as_ref().is_none_or(|best| next.energy < best.energy) {
            best = Some(next);
        }
        if stop == StopReason::Observer {
            best = best.map(|best| Descent { stop, ..best });
            break;
        }
    }
    Ok(best.expect("the options have at least one start"))
}
