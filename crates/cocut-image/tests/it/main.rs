//! Tests of the public interface.

mod files;
mod formats;
mod metadata;
mod mixture;
mod models;
mod real_data;
mod samples;
mod scribbles;
mod stacks;
mod transaction;
mod volumes;

use cocut_image::Photo;

/// Four flat colours. The files in `tests/forms` show the same picture.
fn make_quadrants() -> Photo {
    let colors = [[200, 30, 30], [30, 180, 60], [20, 40, 160], [230, 230, 230]];
    Photo::from_fn(32, 16, |x, y| colors[y / 8 * 2 + x / 16]).unwrap()
}

/// The mean absolute difference of all channels.
fn mean_difference(a: &Photo, b: &Photo) -> f64 {
    assert_eq!(a.size(), b.size());
    let (a, b) = (a.pixels().as_flattened(), b.pixels().as_flattened());
    a.iter().zip(b).map(|(&a, &b)| f64::from(a.abs_diff(b))).sum::<f64>() / a.len() as f64
}
