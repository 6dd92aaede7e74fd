//! Low-latency parallel loops on the caller's rayon pool.
//!
//! A solve has hundreds of parallel steps of some tens of microseconds each, and waking a thread
//! takes as long as one step. So workers spin between steps before they sleep.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::Yield;

/// How long an idle worker spins.
const SPIN_TIMEOUT: Duration = Duration::from_micros(400);

/// Below this many tiles, another thread costs more than it saves.
pub const MIN_PARALLEL_TILES: usize = 256;

/// No step has more tasks than this.
const MAX_THREADS: usize = 8;

pub struct WorkerPool {
    pub thread_count: usize,
    spin_state: Arc<SpinState>,
}

#[derive(Default)]
struct SpinState {
    spinning_count: AtomicUsize,
    is_dropped: AtomicBool,
}

impl WorkerPool {
    pub fn new(tile_count: usize) -> Self {
        let thread_count =
            if tile_count < MIN_PARALLEL_TILES { 1 } else { rayon::current_num_threads() };
        Self { thread_count: thread_count.min(MAX_THREADS), spin_state: Arc::default() }
    }

    /// Runs `work` inside the pool, so that the calling thread does not compete with it.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        if self.thread_count == 1 { work() } else { rayon::scope(|_| work()) }
    }

    /// Runs `work(thread_index, task)` on each task. Concurrent calls have distinct thread indices.
    ///
    /// Threads take tasks from opposite ends of the queue, which preserves cache affinity.
    pub fn for_each<T: Send>(&self, tasks: &mut [T], work: &(dyn Fn(usize, &mut T) + Sync)) {
        let thread_count = self.thread_count.min(tasks.len());
        if thread_count <= 1 {
            return tasks.iter_mut().for_each(|task| work(0, task));
        }
        self.spawn_spinning_workers();
        let queue = Mutex::new(VecDeque::from_iter(tasks));
        let pop_task = |thread: usize| {
            let mut queue = queue.lock().expect("nothing panics under the lock");
            if thread.is_multiple_of(2) { queue.pop_front() } else { queue.pop_back() }
        };
        let active_count = AtomicUsize::new(0);
        let run_tasks = |thread: usize| {
            active_count.fetch_add(1, Relaxed);
            while let Some(task) = pop_task(thread) {
                work(thread, task);
            }
            active_count.fetch_sub(1, Relaxed);
        };
        rayon::in_place_scope(|scope| {
            (1..thread_count).for_each(|thread| scope.spawn(move |_| run_tasks(thread)));
            run_tasks(0);
            let start = Instant::now();
            while active_count.load(Relaxed) > 0 && start.elapsed() < SPIN_TIMEOUT {
                std::hint::spin_loop();
            }
        });
    }

    fn spawn_spinning_workers(&self) {
        let caller = std::thread::current().id();
        for _ in self.spin_state.spinning_count.load(Relaxed)..self.thread_count - 1 {
            let spin_state = Arc::clone(&self.spin_state);
            spin_state.spinning_count.fetch_add(1, Relaxed);
            rayon::spawn(move || {
                let (is_worker, mut last_work) =
                    (std::thread::current().id() != caller, Instant::now());
                while is_worker
                    && !spin_state.is_dropped.load(Relaxed)
                    && last_work.elapsed() < SPIN_TIMEOUT
                {
                    match rayon::yield_now() {
                        Some(Yield::Executed) => last_work = Instant::now(),
                        _ => std::hint::spin_loop(),
                    }
                }
                spin_state.spinning_count.fetch_sub(1, Relaxed);
            });
        }
    }
}

impl Drop for WorkerPool {
    fn drop(&mut self) {
        self.spin_state.is_dropped.store(true, Relaxed);
    }
}
