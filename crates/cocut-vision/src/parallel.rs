//! Parallel loops. They share one type-erased rayon call, since each instance compiles slowly.

use std::sync::Mutex;

use cocut_image::Raster;
use rayon::prelude::*;

use crate::Result;

/// Maps `work` over `items` on the current rayon pool, and keeps their order.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    // Each slot is locked once, by the task with its index.
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    run_tasks(slots.len(), &|index| {
        let (item, result) = &mut *slots[index].lock().expect("no other task uses the slot");
        *result = item.take().map(&work);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

fn run_tasks(count: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().for_each(task);
}

/// Like [`map`], but returns the error with the lowest index.
pub fn try_map<T: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    map(items, work).into_iter().collect()
}

/// Calls `work(y, row)` for each chunk of `width` values.
pub fn for_rows<T: Send>(values: &mut [T], width: usize, work: &(dyn Fn(usize, &mut [T]) + Sync)) {
    map(values.chunks_mut(width).enumerate(), |(y, row)| work(y, row));
}

/// A parallel [`Raster::from_fn`].
pub fn make_raster<P: Clone + Send>(
    [width, height]: [usize; 2],
    pixel: impl Fn(usize, usize) -> P + Sync,
) -> Result<Raster<P>> {
    let mut pixels = vec![pixel(0, 0); width * height];
    for_rows(&mut pixels, width, &|y, row| {
        row.iter_mut().enumerate().for_each(|(x, slot)| *slot = pixel(x, y));
    });
    Ok(Raster::new(width, height, pixels)?)
}
