//! Timing, statistics, name filters and Markdown output that the tasks share.

use std::borrow::Borrow;
use std::ops::Range;
use std::time::Instant;

use anyhow::Result;

/// Returns the result of `operation` and its wall time in seconds.
pub fn measure_time<T, E>(operation: impl FnOnce() -> Result<T, E>) -> Result<(T, f64), E> {
    let start = Instant::now();
    Ok((operation()?, start.elapsed().as_secs_f64()))
}

/// Runs `operation` in a new Rayon pool of `thread_count` threads.
pub fn run_in_pool<T: Send>(thread_count: usize, operation: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build();
    pool.expect("cannot start the thread pool").install(operation)
}

/// Maps `items` in order, and returns the first error.
pub fn map_all<I: IntoIterator, T>(
    items: I,
    f: impl FnMut(I::Item) -> Result<T>,
) -> Result<Vec<T>> {
    items.into_iter().map(f).collect()
}

/// Whether `name` contains one of `substrings`. An empty filter matches every name.
pub fn matches_filter(name: &str, substrings: &[String]) -> bool {
    substrings.is_empty() || substrings.iter().any(|substring| name.contains(substring))
}

/// The arithmetic mean, or NaN if `values` is empty.
pub fn mean(values: impl IntoIterator<Item: Borrow<f64>>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(s, n), x| (s + x.borrow(), n + 1.0));
    sum / count
}

pub fn geometric_mean(values: impl IntoIterator<Item: Borrow<f64>>) -> f64 {
    mean(values.into_iter().map(|value| value.borrow().ln())).exp()
}

/// Sorts `values` and returns the middle one, or the middle two of an even count.
pub fn select_middle(values: &mut [f64]) -> &[f64] {
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2..=values.len() / 2).unwrap_or_default()
}

/// Prints the header of a Markdown table. `columns` holds the titles, separated by ` | `.
pub fn print_header(columns: &str) {
    println!("| {columns} |\n|{}", " --- |".repeat(columns.split('|').count()));
}

/// Prints a row of a Markdown table.
pub fn print_row(name: &str, cells: &[String]) {
    println!("| {} | {} |", name.replace('|', "\\|"), cells.join(" | "));
}

/// The points `(x, y)` of a rectangle, in row-major order.
pub fn iter_points(xs: Range<usize>, ys: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
    ys.flat_map(move |y| xs.clone().map(move |x| (x, y)))
}
