//! A parallel map with bounded memory.
//!
//! A thread that blocks inside `par_iter` steals further items, so any number of photos can be
//! decoded at once. Here at most one item per thread is in progress.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// Maps `work(index, item)` over `items` on the current rayon pool, and keeps their order.
///
/// The calling thread works too. After each of its items it calls `report` with the number of items
/// that all threads have completed. No item starts after an error or a break.
///
/// # Errors
///
/// The error of `work` with the lowest index, or else the value with which `report` broke.
pub fn try_map_with_progress<T: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = T>,
    mut report: impl FnMut(usize) -> ControlFlow<E>,
    work: impl Fn(usize, T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let items: Vec<T> = items.into_iter().collect();
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let worker_count = rayon::current_num_threads().min(items.len());
    let queue = Mutex::new(items.into_iter().zip(&mut results).enumerate());
    let (is_cancelled, completed_count) = (AtomicBool::new(false), AtomicUsize::new(0));
    let process_next_item = || {
        // Checking before dequeuing means that the items that ran form a prefix.
        let mut queue = queue.lock().ok().filter(|_| !is_cancelled.load(Relaxed))?;
        let (index, (item, result)) = queue.next()?;
        drop(queue);
        is_cancelled.fetch_or(result.insert(work(index, item)).is_err(), Relaxed);
        Some(completed_count.fetch_add(1, Relaxed) + 1)
    };
    let cancellation = rayon::in_place_scope(|scope| {
        (1..worker_count).for_each(|_| scope.spawn(|_| while process_next_item().is_some() {}));
        let flow = std::iter::from_fn(process_next_item).try_for_each(&mut report);
        is_cancelled.fetch_or(flow.is_break(), Relaxed);
        flow.break_value()
    });
    let results = results.into_iter().flatten().collect::<Result<_, _>>()?;
    cancellation.map_or(Ok(results), Err)
}

/// [`try_map_with_progress`] without progress reports.
pub fn try_map<T: Sync, R: Send, E: Send>(
    items: &[T],
    work: impl Fn(usize, &T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    try_map_with_progress(items, |_| ControlFlow::Continue(()), work)
}
