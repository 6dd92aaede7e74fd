//! Runs a stage on all photos in parallel, with progress reports and timing.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cocut_core::parallel::try_map_with_progress;
use cocut_core::progress::Observer;
use cocut_segment::progress::report_if_large;

use crate::{Error, Progress};

pub struct Executor<'o> {
    photo_count: usize,
    pub observer: Observer<'o, Progress>,
    /// The wall time that does not count as computation.
    pub excluded_time: Duration,
}

/// The I/O time and the size of the work on one photo.
#[derive(Default)]
pub struct Task {
    io_time: Duration,
    /// The size of the work. A stage reports progress only once the sum is large.
    pub pixel_count: usize,
}

impl Task {
    pub fn measure_io<T>(&mut self, io: impl FnOnce() -> T) -> T {
        measure(&mut self.io_time, io)
    }
}

fn measure<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), work());
    *total += start.elapsed();
    result
}

impl<'o> Executor<'o> {
    pub fn new(photo_count: usize, observer: Observer<'o, Progress>) -> Self {
        Self { photo_count, observer, excluded_time: Duration::ZERO }
    }

    pub fn exclude_from_timing<T>(&mut self, work: impl FnOnce() -> T) -> T {
        measure(&mut self.excluded_time, work)
    }

    /// Maps `work` over the photos' indices. Threads overlap I/O with computation, so the stage's
    /// wall time is split in proportion to the threads' total times.
    pub fn run_stage<R: Send, E: From<Error> + Send>(
        &mut self,
        stage: &'static str,
        work: impl Fn(usize, &mut Task) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        let (start, pixel_count) = (Instant::now(), AtomicUsize::new(0));
        let report = |iteration| {
            let progress = Progress { stage, iteration, ..Progress::START };
            report_if_large(pixel_count.load(Relaxed), || (self.observer)(&progress))
                .map_break(|()| Error::Stopped.into())
        };
        let timed = try_map_with_progress(0..self.photo_count, report, |index, _| {
            let (mut task, mut busy_time) = (Task::default(), Duration::ZERO);
            let result = measure(&mut busy_time, || work(index, &mut task))?;
            pixel_count.fetch_add(task.pixel_count, Relaxed);
            Ok::<_, E>((result, task.io_time, busy_time))
        })?;
        let io_time: Duration = timed.iter().map(|&(_, io_time, _)| io_time).sum();
        let busy_time: Duration = timed.iter().map(|&(_, _, busy_time)| busy_time).sum();
        if !busy_time.is_zero() {
            self.excluded_time += start.elapsed().mul_f64(io_time.div_duration_f64(busy_time));
        }
        Ok(timed.into_iter().map(|(result, ..)| result).collect())
    }
}
