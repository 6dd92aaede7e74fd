//! Grid shapes and neighbour indexing.

use std::ops::Range;

use crate::error::check_length;
use crate::{Error, Result};

/// The lengths of a grid's axes. Variables are numbered in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub axes: Vec<usize>,
    pub len: usize,
}

impl Shape {
    pub fn new(axes: &[usize]) -> Result<Self> {
        let len = axes.iter().try_fold(1, |len: usize, &axis| len.checked_mul(axis));
        let len = len.filter(|&len| len > 0 && (1..=3).contains(&axes.len()));
        let rule = "`shape` must have 1 to 3 nonzero lengths whose product fits in usize";
        let len = len.ok_or_else(|| Error::Invalid(format!("{rule}, got {axes:?}")))?;
        Ok(Self { axes: axes.into(), len })
    }

    pub fn check_len(&self, what: &'static str, found: usize) -> Result<()> {
        check_length(what, found, self.len)
    }

    pub fn coordinates(&self, mut variable: usize) -> Vec<usize> {
        let mut coordinates = self.axes.clone();
        for coordinate in coordinates.iter_mut().rev() {
            (*coordinate, variable) = (variable % *coordinate, variable / *coordinate);
        }
        coordinates
    }

    /// Whether any variable has a neighbour at `offset`.
    pub fn has_pairs_at(&self, offset: &[isize]) -> bool {
        offset.iter().zip(&self.axes).all(|(step, &axis)| step.unsigned_abs() < axis)
    }

    /// The runs of consecutive variables that have a neighbour at `offset`, each with the run of
    /// those neighbours. Requires [`has_pairs_at`](Self::has_pairs_at).
    pub fn iter_runs(
        &self,
        offset: &[isize],
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + use<> {
        let (mut axes, mut steps) = ([1; 3], [0; 3]);
        axes[3 - offset.len()..].copy_from_slice(&self.axes);
        steps[3 - offset.len()..].copy_from_slice(offset);
        let [depths, rows, columns] = [0, 1, 2].map(|axis| {
            steps[axis].min(0).unsigned_abs()..axes[axis] - steps[axis].max(0).unsigned_abs()
        });
        let stride = (steps[0] * axes[1] as isize + steps[1]) * axes[2] as isize + steps[2];
        let lines = depths.flat_map(move |z| rows.clone().map(move |y| z * axes[1] + y));
        lines.map(move |line| {
            let first = line * axes[2] + columns.start;
            let neighbor = first.wrapping_add_signed(stride);
            (first..first + columns.len(), neighbor..neighbor + columns.len())
        })
    }
}
