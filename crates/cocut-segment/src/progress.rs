//! Progress reports, and the amount of work from which a step reports.

use std::ops::ControlFlow;

use cocut_core::progress::{Observer, Status, Stopped};

/// A step on at most this many pixels does not report progress, and cannot be cancelled.
pub const MAX_UNREPORTED_PIXELS: usize = 2_000_000;

/// The progress of an iterative segmentation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The steps taken so far.
    pub iteration: usize,
    /// The energy now. It never rises, but is infinite in a report from within a long cut or
    /// search.
    pub energy: f64,
}

impl From<&Progress> for Status {
    fn from(progress: &Progress) -> Self {
        Self::new("cutting", progress.iteration).with_energy(Some(progress.energy), None)
    }
}

impl Progress {
    /// The report from within a step, which has no energy yet.
    pub const WORKING: Self = Self { iteration: 0, energy: f64::INFINITY };
}

/// Calls `report` if `pixel_count` exceeds [`MAX_UNREPORTED_PIXELS`].
pub fn report_if_large(
    pixel_count: usize,
    report: impl FnOnce() -> ControlFlow<()>,
) -> ControlFlow<()> {
    if pixel_count > MAX_UNREPORTED_PIXELS { report() } else { ControlFlow::Continue(()) }
}

/// Like [`report_if_large`], for a step that has no partial result.
pub(crate) fn check_if_large(
    pixel_count: usize,
    observer: Observer<Progress>,
) -> Result<(), Stopped> {
    report_if_large(pixel_count, || observer(&Progress::WORKING)).continue_value().ok_or(Stopped)
}
