//! The parallel map of the stages that cannot fail.

use std::convert::Infallible;
use std::ops::ControlFlow;

use cocut_core::parallel::try_map_with_progress;

/// Maps `work` over `0..count`. It is compiled once for each result type.
pub fn map_indices<R: Send>(count: usize, work: &(dyn Fn(usize) -> R + Sync)) -> Vec<R> {
    let report = |_| ControlFlow::<Infallible>::Continue(());
    let Ok(results) = try_map_with_progress(0..count, report, |index, _| Ok(work(index)));
    results
}
