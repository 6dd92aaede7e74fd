//! Rectangles and tilings, for moves on parts of an image.

use std::ops::Range;

use cocut_image::{Error, Raster};

/// A range of columns and a range of rows.
pub type Rect = [Range<usize>; 2];

/// The pixels of a rectangle, in row-major order.
pub fn iter_pixels([columns, rows]: &Rect) -> impl Iterator<Item = (usize, usize)> {
    rows.clone().flat_map(|y| columns.clone().map(move |x| (x, y)))
}

/// `rect` with `margin` pixels on each side, clipped to an image of `size`.
pub fn expand(rect: &Rect, margin: usize, size: [usize; 2]) -> Rect {
    [0, 1].map(|a| rect[a].start.saturating_sub(margin)..size[a].min(rect[a].end + margin))
}

/// Whether `rect` contains the pixel `(x, y)`.
#[inline]
pub fn contains([columns, rows]: &Rect, x: usize, y: usize) -> bool {
    columns.contains(&x) && rows.contains(&y)
}

pub fn crop<P: Copy>(raster: &Raster<P>, [columns, rows]: &Rect) -> Result<Raster<P>, Error> {
    raster.crop([columns.start, rows.start, columns.end, rows.end])
}

/// Whether two rectangles neither overlap nor touch, so that moves in them are independent.
pub fn are_separated(a: &Rect, b: &Rect) -> bool {
    (0..2).any(|axis| a[axis].end < b[axis].start || b[axis].end < a[axis].start)
}

/// Rows of separated tiles. There are two tilings, the second offset by half a tile.
pub fn make_tiles([width, height]: [usize; 2], side: usize) -> Vec<Vec<Rect>> {
    let spans = |length: usize, offset: usize| {
        let span =
            move |start: usize| start.saturating_sub(offset)..length.min(start + side - 1 - offset);
        (0..length + offset).step_by(side).map(span)
    };
    let rows = |offset| {
        let row =
            move |rows: Range<usize>| spans(width, offset).map(|x| [x, rows.clone()]).collect();
        spans(height, offset).map(row)
    };
    [0, side / 2].into_iter().flat_map(rows).collect()
}

/// The distinct labels in `rect` and its one-pixel margin, in ascending order.
pub fn collect_labels<L: Copy + Ord>(labels: &Raster<L>, rect: &Rect) -> Vec<L> {
    let [columns, rows] = expand(rect, 1, labels.size());
    let runs = rows.flat_map(|y| labels.row(y)[columns.clone()].chunk_by(L::eq));
    let mut distinct: Vec<L> = runs.map(|run| run[0]).collect();
    distinct.sort_unstable();
    distinct.dedup();
    distinct
}
