//! Runs work without the GIL, while the calling thread checks for signals and runs the callback.
//!
//! Rayon's global pool is never used: a forked process lacks its threads, and would deadlock.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cocut::progress::{Observer, Status};
use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::arguments::Arguments;
use crate::failure::{Failure, Result};

/// The interval between signal checks, each of which acquires the GIL.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Below this element count, waking the pool costs more than parallelism saves.
const MIN_PARALLEL_SIZE: usize = 1 << 15;

/// The `size` of work on images, which always uses the pool.
pub const LARGE: usize = usize::MAX;

const MAX_THREADS: usize = 1024;

type Work<'w> = &'w mut (dyn FnMut(Observer<Status>) + Send);

/// Runs `work` on about `size` elements, with the arguments `threads` and `callback`.
pub fn run<T: Send>(
    arguments: &Arguments,
    size: usize,
    work: impl FnOnce(Observer<Status>) -> Result<T> + Send,
) -> Result<T> {
    let (mut work, mut result) = (Some(work), None);
    run_erased(arguments, size, &mut |observer| result = work.take().map(|work| work(observer)))?;
    result.expect("the work was done")
}

/// Converts a solver's own progress type for `observer`.
pub fn adapt_observer<P>(observer: Observer<Status>) -> impl FnMut(&P) -> ControlFlow<()>
where
    for<'p> Status: From<&'p P>,
{
    |progress| observer(&progress.into())
}

/// Not being generic, this is compiled once.
fn run_erased(arguments: &Arguments, size: usize, work: Work) -> Result<()> {
    let threads: Option<usize> = arguments.get("threads")?;
    if let Some(count) = threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
        let message = format!("threads must be from 1 to {MAX_THREADS}, got {count}");
        return Err(Failure::invalid(message));
    }
    let pool =
        (size >= MIN_PARALLEL_SIZE && threads != Some(1)).then(|| get_pool(threads)).transpose()?;
    let mut caller = Caller { callback: arguments.get("callback")?, stop: None };
    arguments.py().detach(|| match pool {
        Some(pool) if pool.current_num_threads() > 1 => run_in_pool(&pool, &mut caller, work),
        _ => run_on_caller(&mut caller, work),
    });
    let error = caller.stop.filter(|e| !e.is_instance_of::<PyStopIteration>(arguments.py()));
    error.map_or(Ok(()), |error| Err(error.into()))
}

/// The Python side of a call.
struct Caller {
    callback: Option<Py<PyAny>>,
    /// What the callback or a signal handler raised.
    stop: Option<PyErr>,
}

impl Caller {
    /// Runs the signal handlers, and passes `status` to the callback.
    fn poll(&mut self, status: Option<Status>) -> ControlFlow<()> {
        if self.stop.is_none() {
            self.stop = Python::attach(|py| {
                py.check_signals()?;
                let Some((callback, status)) = self.callback.as_ref().zip(status) else {
                    return Ok(());
                };
                let fields = (status.stage, status.iteration, status.energy, status.lower_bound);
                let progress = py.import("cocut")?.call_method1("Progress", fields)?;
                callback.call1(py, (progress,)).map(drop)
            })
            .err();
        }
        if self.stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Returns a filter for the statuses that acquire the GIL: with a callback, those with an energy or
/// a new stage; otherwise one per `POLL_INTERVAL`.
fn create_throttle(has_callback: bool) -> impl FnMut(&Status) -> bool {
    let (mut stage, mut last) = ("", Instant::now());
    move |status| {
        let is_significant = has_callback && (status.energy.is_some() || status.stage != stage);
        let is_due = is_significant || last.elapsed() > POLL_INTERVAL;
        if is_due {
            (stage, last) = (status.stage, Instant::now());
        }
        is_due
    }
}

fn run_on_caller(caller: &mut Caller, work: Work) {
    if rayon::current_thread_index().is_none() {
        // Registers this thread as a one-thread pool, in which parallel loops run sequentially.
        let pool = ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
        std::mem::forget(pool);
    }
    let mut is_due = create_throttle(caller.callback.is_some());
    work(&mut |&status| match caller.stop.is_some() || is_due(&status) {
        true => caller.poll(Some(status)),
        false => ControlFlow::Continue(()),
    });
}

fn run_in_pool(pool: &ThreadPool, caller: &mut Caller, work: Work) {
    let (has_callback, stopped) = (caller.callback.is_some(), &AtomicBool::new(false));
    let ((status_sender, statuses), (ack_sender, acks)) = (mpsc::channel(), mpsc::channel());
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| {
            let mut is_due = create_throttle(has_callback);
            work(&mut |&status| {
                if has_callback && is_due(&status) && status_sender.send(status).is_ok() {
                    // Waits for the callback, which may cancel at this status.
                    let _ = acks.recv();
                }
                if stopped.load(Relaxed) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        });
        loop {
            let status = match statuses.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Disconnected) => break,
                status => status.ok(),
            };
            stopped.store(caller.poll(status).is_break(), Relaxed);
            if status.is_some() {
                let _ = ack_sender.send(());
            }
        }
    });
}

/// Returns this process's cached pool of `threads` threads, by default one per core.
fn get_pool(threads: Option<usize>) -> Result<Arc<ThreadPool>> {
    static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    let key @ (_, threads) = (std::process::id(), threads.unwrap_or(0));
    if let Some(pool) = pools.get(&key) {
        return Ok(Arc::clone(pool));
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| Failure::system(format!("cannot start threads: {error}")))?;
    Ok(Arc::clone(pools.entry(key).or_insert(Arc::new(pool))))
}
