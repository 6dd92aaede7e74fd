//! Row-major grids of up to three axes, as flat slices.

use std::borrow::Cow;
use std::iter::zip;
use std::ops::Range;

use ndarray::{ArrayD, ArrayViewD};

use crate::{Result, bail};

/// A range along each axis.
pub type Window = [Range<usize>];
/// A range of flat indices within one row.
type Row = Range<usize>;
/// Hard constraints: `true` on the object.
pub type Seeds<'s> = ArrayViewD<'s, Option<bool>>;

/// The flat index ranges of the rows of `window`, which has a range for each axis of `shape`.
pub fn iter_rows(shape: &[usize], window: &Window) -> impl Iterator<Item = Row> + use<> {
    let get_axis = |axis: usize| {
        (axis + shape.len()).checked_sub(3).map_or((1, 0..1), |i| (shape[i], window[i].clone()))
    };
    let [(_, zs), (height, ys), (width, xs)] = [0, 1, 2].map(get_axis);
    let row_starts = zs.flat_map(move |z| ys.clone().map(move |y| (z * height + y) * width));
    row_starts.map(move |start| start + xs.start..start + xs.end)
}

/// Row by row, the cells that have a neighbour at `offset`, and those neighbours.
pub fn iter_edge_rows(shape: &[usize], offset: &[isize]) -> impl Iterator<Item = (Row, Row)> {
    let [tails, heads] = [1, -1].map(|sign| {
        let get_range = |(&length, &step): (&usize, &isize)| {
            let margin = step.unsigned_abs().min(length);
            if sign * step < 0 { margin..length } else { 0..length - margin }
        };
        iter_rows(shape, &zip(shape, offset).map(get_range).collect::<Vec<_>>())
    });
    zip(tails, heads)
}

/// The flat indices of both ends of each edge with this `offset`.
pub fn iter_edges(shape: &[usize], offset: &[isize]) -> impl Iterator<Item = (usize, usize)> {
    iter_edge_rows(shape, offset).flat_map(|(tails, heads)| zip(tails, heads))
}

/// A grid that is `inside` within `window`, and `outside` elsewhere.
pub fn fill_window<T: Copy>(shape: &[usize], window: &Window, inside: T, outside: T) -> Vec<T> {
    let mut values = vec![outside; shape.iter().product()];
    iter_rows(shape, window).for_each(|row| values[row].fill(inside));
    values
}

pub fn crop<T: Copy>(values: &[T], shape: &[usize], window: &Window) -> Vec<T> {
    iter_rows(shape, window).map(|row| &values[row]).collect::<Vec<_>>().concat()
}

/// Overwrites `labels` wherever `seeds` has a label.
pub fn merge_seeds(labels: &mut [Option<bool>], shape: &[usize], seeds: Seeds) -> Result<()> {
    check_shape("the seeds", seeds.shape(), shape)?;
    zip(labels, &*flatten(&seeds)).for_each(|(label, seed)| *label = seed.or(*label));
    Ok(())
}

pub fn check_shape(name: &str, actual: &[usize], expected: &[usize]) -> Result<()> {
    if actual != expected {
        bail!("the shape of {name} is {actual:?}, not {expected:?}");
    }
    Ok(())
}

/// An array's entries in row-major order.
pub fn flatten<'a, T: Clone>(array: &ArrayViewD<'a, T>) -> Cow<'a, [T]> {
    array.to_slice().map_or_else(|| array.iter().cloned().collect(), Cow::Borrowed)
}

pub fn into_array<T>(shape: &[usize], values: Vec<T>) -> ArrayD<T> {
    ArrayD::from_shape_vec(shape, values).expect("there is a value for each cell")
}

/// The coordinates of a flat `index`.
pub fn unravel_index(index: usize, shape: &[usize]) -> Vec<usize> {
    let get_stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    (0..shape.len()).map(|axis| index / get_stride(axis) % shape[axis]).collect()
}

/// The offset of one cell along `axis`.
pub fn unit_offset(axis: usize, axis_count: usize) -> Vec<isize> {
    (0..axis_count).map(|other| isize::from(other == axis)).collect()
}
