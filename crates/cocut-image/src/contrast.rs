//! Contrast-sensitive weights between neighbouring pixels (Boykov and Jolly, ICCV 2001).

use std::ops::Range;

use rayon::prelude::*;

use crate::error::require;
use crate::{Photo, Result};

/// The `[dy, dx]` offsets that name each edge of the 8-connected grid once.
pub const NEIGHBORS: [[isize; 2]; 4] = [[0, 1], [1, 0], [1, 1], [1, -1]];

/// The minimum number of rows in a parallel task.
const ROWS_PER_TASK: usize = 128;

/// The weight of the edge between neighbours `p` and `q`:
/// `(ising + contrast * exp(-beta * |color(p) - color(q)|²)) / distance(p, q)`.
///
/// `1 / beta` is twice the mean squared colour difference over all neighbours in the photo.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Smoothness {
    /// The constant (Ising) term. The default is 1.
    pub ising: f32,
    /// The contrast-sensitive term, which vanishes at colour edges. The default is 50.
    pub contrast: f32,
}

impl Default for Smoothness {
    fn default() -> Self {
        Self { ising: 1.0, contrast: 50.0 }
    }
}

impl Smoothness {
    /// Fails unless both terms are finite and not negative.
    pub fn check(&self) -> Result<()> {
        let Self { ising, contrast } = *self;
        for (name, value) in [("ising", ising), ("contrast", contrast), ("sum", ising + contrast)] {
            let is_valid = value >= 0.0 && value.is_finite();
            require!(is_valid, "smoothness: {name} must be finite and not negative, got {value}");
        }
        Ok(())
    }

    /// Both terms, divided by the length of an edge with the `[dy, dx]` offset.
    pub fn along(&self, offset: [isize; 2]) -> Self {
        let distance = (offset[0] as f32).hypot(offset[1] as f32);
        Self { ising: self.ising / distance, contrast: self.contrast / distance }
    }

    /// For each of [`NEIGHBORS`], the weight from every pixel to that neighbour, in row-major
    /// order. It is zero where the neighbour is outside the photo.
    pub fn weights(&self, photo: &Photo) -> [Vec<f32>; 4] {
        let contrast = Contrast::of(photo);
        NEIGHBORS.map(|offset| {
            let smoothness = self.along(offset);
            let mut weights = vec![0.0; photo.pixels().len()];
            let rows = weights.par_chunks_mut(photo.width()).with_min_len(ROWS_PER_TASK);
            rows.enumerate().for_each(|(y, row)| {
                let (columns, pixels, neighbors) = get_row_neighbors(photo, y, offset);
                for ((weight, &p), &q) in row[columns].iter_mut().zip(pixels).zip(neighbors) {
                    *weight = contrast.weight(smoothness, p, q);
                }
            });
            weights
        })
    }
}

/// A photo's contrast falloff `exp(-beta * |p - q|²)`, for computing single edge weights of
/// [`Smoothness`].
#[derive(Clone, Debug)]
pub struct Contrast {
    falloff: [f32; 256],
}

impl Contrast {
    /// Estimates `beta` from the photo's mean squared colour difference.
    pub fn of(photo: &Photo) -> Self {
        let beta = estimate_beta(photo);
        // The exponential of a sum over channels is a product, so a small table replaces it. The
        // floor keeps that product clear of subnormal numbers, which are slow.
        let falloff: [f32; 256] = std::array::from_fn(|difference| {
            (-beta * (difference * difference) as f64).exp().max(1e-10) as f32
        });
        Self { falloff }
    }

    /// The weight between two colours, for a smoothness [`along`](Smoothness::along) their edge.
    #[inline]
    pub fn weight(&self, smoothness: Smoothness, p: [u8; 3], q: [u8; 3]) -> f32 {
        let channel = |c: usize| self.falloff[usize::from(p[c].abs_diff(q[c]))];
        smoothness.ising + smoothness.contrast * (channel(0) * channel(1) * channel(2))
    }
}

/// Zero for a flat photo, where any value gives the same weights.
fn estimate_beta(photo: &Photo) -> f64 {
    let row_sums = |y| {
        NEIGHBORS.iter().fold((0, 0), |(pairs, sum), &offset| {
            let (columns, pixels, neighbors) = get_row_neighbors(photo, y, offset);
            let channels = pixels.as_flattened().iter().zip(neighbors.as_flattened());
            let squares = channels.map(|(&p, &q)| u64::from(u16::from(p.abs_diff(q)).pow(2)));
            (pairs + columns.len(), sum + squares.sum::<u64>())
        })
    };
    let rows = (0..photo.height()).into_par_iter().with_min_len(ROWS_PER_TASK);
    let (pairs, sum) = rows.map(row_sums).reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    if sum == 0 { 0.0 } else { pairs as f64 / (2.0 * sum as f64) }
}

/// The columns of row `y` that have a neighbour at the offset, their pixels, and those neighbours.
fn get_row_neighbors(
    photo: &Photo,
    y: usize,
    [dy, dx]: [isize; 2],
) -> (Range<usize>, &[[u8; 3]], &[[u8; 3]]) {
    let other_y = y + dy.unsigned_abs();
    if other_y >= photo.height() {
        return (0..0, &[], &[]);
    }
    let (left, right) = (usize::from(dx < 0), usize::from(dx > 0));
    let columns = left..photo.width() - right;
    (columns.clone(), &photo.row(y)[columns], &photo.row(other_y)[right..photo.width() - left])
}
