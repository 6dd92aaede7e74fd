//! The planar dual of the 4-connected grid. Nodes are pixel corners, and each edge separates two
//! pixels.

use std::f32::consts::FRAC_1_SQRT_2;

use cocut_image::{Contrast, Photo};
use rayon::prelude::*;

use super::Options;

/// Corners in row-major order, padded by one so that no step needs a bounds check.
#[derive(Clone, Debug)]
pub struct DualGrid {
    stride: usize,
    /// The photo coordinates of the first corner inside the padding.
    origin: [usize; 2],
    /// The costs of the edges to the right and down from each corner. Infinity means no edge.
    costs: Vec<[f32; 2]>,
    diagonals: bool,
}

impl DualGrid {
    /// The dual of the window `[left, top, right, bottom]`. `scale(a, b)` multiplies the cost of
    /// the edge between two pixels, which may lie outside the photo.
    pub fn new(
        photo: &Photo,
        [left, top, right, bottom]: [usize; 4],
        options: &Options,
        scale: impl Fn([isize; 2], [isize; 2]) -> f32 + Sync,
    ) -> Self {
        let (contrast, smoothness) = (Contrast::of(photo), options.smoothness);
        let clamp = |index: isize, length: usize| (index.max(0) as usize).min(length - 1);
        let color = |[x, y]: [isize; 2]| photo[(clamp(x, photo.width()), clamp(y, photo.height()))];
        let cost = |a, b| match scale(a, b) {
            f32::INFINITY => f32::INFINITY,
            scale => scale * contrast.weight(smoothness, color(a), color(b)),
        };
        let stride = right - left + 3;
        let mut costs = vec![[0.0; 2]; stride * (bottom - top + 3)];
        costs.par_chunks_mut(stride).enumerate().for_each(|(row, costs)| {
            costs.fill([f32::INFINITY; 2]);
            let Some(y) = row.checked_sub(1).map(|row| top + row).filter(|&y| y <= bottom) else {
                return;
            };
            for (x, [horizontal, down]) in (left..=right).zip(&mut costs[1..]) {
                let [i, j] = [x as isize, y as isize];
                if x < right {
                    *horizontal = cost([i, j - 1], [i, j]);
                }
                if y < bottom {
                    *down = cost([i - 1, j], [i, j]);
                }
            }
        });
        Self { stride, origin: [left, top], costs, diagonals: options.diagonals }
    }

    pub fn corner_count(&self) -> usize {
        self.costs.len()
    }

    pub fn corner(&self, [x, y]: [usize; 2]) -> usize {
        (y - self.origin[1] + 1) * self.stride + x - self.origin[0] + 1
    }

    pub fn point(&self, corner: usize) -> [usize; 2] {
        [corner % self.stride + self.origin[0] - 1, corner / self.stride + self.origin[1] - 1]
    }

    /// Visits each move from a corner as `(through, to, cost)`. A single step goes through its end.
    #[inline]
    pub fn for_each_move(&self, from: usize, mut visit: impl FnMut(usize, usize, f32)) {
        let horizontal =
            |node: usize| [(node + 1, self.costs[node][0]), (node - 1, self.costs[node - 1][0])];
        let stride = self.stride;
        let vertical_steps = |node: usize| {
            [(node + stride, self.costs[node][1]), (node - stride, self.costs[node - stride][1])]
        };
        let (x_moves, y_moves) = (horizontal(from), vertical_steps(from));
        x_moves.into_iter().chain(y_moves).for_each(|(to, cost)| visit(to, to, cost));
        if !self.diagonals {
            return;
        }
        for (side, (after_x, x_cost)) in x_moves.into_iter().enumerate() {
            for (y_side, (after_y, y_cost)) in y_moves.into_iter().enumerate() {
                let (to, then_y) = vertical_steps(after_x)[y_side];
                let costs = [x_cost + then_y, y_cost + horizontal(after_y)[side].1];
                let (through, cost) =
                    if costs[0] <= costs[1] { (after_x, costs[0]) } else { (after_y, costs[1]) };
                visit(through, to, cost * FRAC_1_SQRT_2);
            }
        }
    }
}
