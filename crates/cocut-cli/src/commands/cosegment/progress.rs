//! The progress bar of `cocut cosegment`.

use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cocut::coseg::Progress;
use indicatif::ProgressBar;

use crate::console::Console;

/// Shows one bar at a time, for the pipeline's current stage.
pub struct StageBar<'c> {
    console: &'c Console,
    photo_count: usize,
    current: Mutex<Option<ProgressBar>>,
}

impl<'c> StageBar<'c> {
    pub fn new(console: &'c Console, photo_count: usize) -> Self {
        let bar = Self { console, photo_count, current: Mutex::new(None) };
        bar.switch_to("Reading", Some(photo_count));
        bar
    }

    pub fn report(&self, progress: &Progress) -> ControlFlow<()> {
        let Progress { search, searches, iteration, .. } = *progress;
        let show_count =
            |task| self.switch_to(task, Some(self.photo_count)).set_position(iteration as u64);
        match progress.stage {
            "reading" => show_count("Reading"),
            "describing" => show_count("Describing"),
            "cutting" => {
                let energy = progress.energy.map(|energy| format!(", energy {energy:.0}"));
                let (search, energy) = (search + 1, energy.unwrap_or_default());
                let message = format!("search {search}/{searches}, step {iteration}{energy}");
                self.switch_to("Cutting", None).set_message(message);
            }
            // Upsampling is counted by `count_written`.
            _ => {}
        }
        ControlFlow::Continue(())
    }

    pub fn count_written(&self) {
        self.switch_to("Writing", Some(self.photo_count)).inc(1);
    }

    pub fn clear(&self) {
        *self.lock_current() = None;
    }

    fn switch_to(&self, task: &'static str, length: Option<usize>) -> ProgressBar {
        let mut current = self.lock_current();
        current.take_if(|bar| bar.prefix() != task);
        current.get_or_insert_with(|| self.console.start_progress(task, length)).clone()
    }

    fn lock_current(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
