//! Graph-cut compositing: seam optimisation by α-expansion (Kwatra et al., SIGGRAPH 2003).
//!
//! Each pixel is labelled with a source image. A seam between neighbours `p` and `q` from sources
//! `A` and `B` costs `1 + |A(p) - B(p)| + |A(q) - B(q)|`. This is a metric on the sources, so
//! pasting one is a submodular expansion move. The pairwise terms include the cost of old seams,
//! for which the paper adds seam nodes.

use cocut_flow::{CutSolver, GridBuilder};
use cocut_image::Raster;

use crate::pixels::l1_distance;
use crate::windows::{Rect, contains, expand, iter_pixels};
use crate::{Result, parallel};

/// The distance between a missing colour and any colour. Half the maximum distance preserves the
/// triangle inequality.
const MISSING_COST: i32 = 383;

/// The source of each pixel, or `None` where no source covers it.
pub type Labels = Raster<Option<u32>>;

pub trait Sources: Sync {
    /// The colour of `source` at `(x, y)` of the composite, if it covers that pixel.
    fn color(&self, source: u32, x: usize, y: usize) -> Option<[u8; 3]>;

    /// Whether `(x, y)` may be labelled with `source`.
    fn is_available(&self, source: u32, x: usize, y: usize) -> bool;
}

pub struct Composite<S> {
    pub sources: S,
    pub labels: Labels,
}

/// A pixel of the move's window.
#[derive(Clone, Copy)]
struct Node {
    old: Option<u32>,
    /// The colour distance between the old source and the pasted one.
    mismatch: i32,
    is_free: bool,
}

impl<S: Sources> Composite<S> {
    /// Runs one expansion move for each source within its rectangle, and returns whether a label
    /// changed. Unlabelled pixels always take an available source. The rectangles must be
    /// separated.
    pub fn paste(&mut self, pastes: &[(u32, Rect)]) -> Result<bool> {
        let changed = parallel::try_map(pastes, |(source, rect)| self.solve_move(*source, rect))?;
        for (&(source, _), pixels) in pastes.iter().zip(&changed) {
            pixels
                .iter()
                .for_each(|&index| self.labels.pixels_mut()[index as usize] = Some(source));
        }
        Ok(changed.iter().any(|pixels| !pixels.is_empty()))
    }

    /// The indices of the pixels that a paste changes.
    fn solve_move(&self, source: u32, rect: &Rect) -> Result<Vec<u32>> {
        let (new, mut changed) = (Some(source), Vec::new());
        let index = |(x, y): (usize, usize)| (y * self.labels.width() + x) as u32;
        let mut overlap = rect.clone().map(|range| range.end..range.start);
        iter_pixels(rect).filter(|&(x, y)| self.sources.is_available(source, x, y)).for_each(
            |(x, y)| match self.labels[(x, y)] {
                None => changed.push(index((x, y))),
                Some(old) if old == source => {}
                Some(_) => {
                    let [columns, rows] = &overlap;
                    overlap =
                        [columns.start.min(x)..columns.end.max(x + 1), rows.start.min(y)..y + 1];
                }
            },
        );
        if overlap[1].is_empty() {
            return Ok(changed);
        }

        // The margin's labels are fixed, but its seams count.
        let window @ [columns, rows] = &expand(&overlap, 1, self.labels.size());
        let (width, count) = (columns.len(), columns.len() * rows.len());
        let mut cells = Vec::with_capacity(count);
        iter_pixels(window).for_each(|(x, y)| {
            let is_available = contains(rect, x, y) && self.sources.is_available(source, x, y);
            let old = self.labels[(x, y)].or(new.filter(|_| is_available));
            let mismatch = old.map_or(0, |old| self.color_mismatch([old, source], (x, y)));
            cells.push(Node { old, mismatch, is_free: is_available && old != new });
        });

        // Costs are doubled, so that each pairwise term is one integer edge and two unary terms.
        let (mut unary, mut capacities) = (vec![0; count], [vec![0; count], vec![0; count]]);
        for ([dx, dy], capacities) in [[1, 0], [0, 1]].into_iter().zip(&mut capacities) {
            iter_pixels(&[0..width - dx, 0..rows.len() - dy]).for_each(|(x, y)| {
                let [p, q] = [y * width + x, (y + dy) * width + x + dx];
                let [a, b] = [cells[p], cells[q]];
                if a.old == b.old {
                    capacities[p] =
                        2 * (1 + a.mismatch + b.mismatch) * i32::from(a.is_free | b.is_free);
                } else if a.is_free | b.is_free {
                    let (x, y) = (columns.start + x, rows.start + y);
                    let [cost_00, cost_10, cost_01] = [[a.old, b.old], [new, b.old], [a.old, new]]
                        .map(|labels| self.seam_cost(labels, [(x, y), (x + dx, y + dy)]));
                    capacities[p] = cost_10 + cost_01 - cost_00;
                    debug_assert!(
                        capacities[p] >= 0 || a.old.and(b.old).is_none(),
                        "not submodular"
                    );
                    unary[p] += cost_10 - cost_01 - cost_00;
                    unary[q] += cost_01 - cost_10 - cost_00;
                }
            });
        }
        for (cost, cell) in unary.iter_mut().zip(&cells) {
            *cost = if cell.is_free { *cost } else { i32::MAX };
        }
        let grid = GridBuilder::new(&[rows.len(), width]).terminals(&unary, 0);
        let grid = grid.edges(&[0, 1], &capacities[0]).edges(&[1, 0], &capacities[1]);
        let pasted = grid.build()?.solve()?.sink_side();
        let mut pasted = pasted.into_iter();
        iter_pixels(window)
            .filter(|_| pasted.next() == Some(true))
            .for_each(|p| changed.push(index(p)));
        Ok(changed)
    }

    #[inline]
    fn color_mismatch(&self, sources: [u32; 2], (x, y): (usize, usize)) -> i32 {
        match (self.sources.color(sources[0], x, y), self.sources.color(sources[1], x, y)) {
            (Some(a), Some(b)) => l1_distance(a, b),
            (None, None) => 0,
            _ => MISSING_COST,
        }
    }

    #[inline]
    fn seam_cost(&self, labels: [Option<u32>; 2], [p, q]: [(usize, usize); 2]) -> i32 {
        match labels {
            [Some(a), Some(b)] if a != b => {
                1 + self.color_mismatch([a, b], p) + self.color_mismatch([a, b], q)
            }
            _ => 0,
        }
    }

    /// The cost of the seams to the right of and below the pixels of a rectangle.
    pub fn sum_seam_costs(&self, [columns, rows]: &Rect) -> i64 {
        let [width, height] = self.labels.size();
        let mut total = 0;
        for y in rows.clone() {
            let below = (y + 1).min(height - 1);
            let (row, next_row) = (self.labels.row(y), self.labels.row(below));
            for x in columns.clone() {
                let right = (x + 1).min(width - 1);
                if row[x] != row[right] || row[x] != next_row[x] {
                    total += i64::from(self.seam_cost([row[x], row[right]], [(x, y), (right, y)]));
                    total += i64::from(self.seam_cost([row[x], next_row[x]], [(x, y), (x, below)]));
                }
            }
        }
        total
    }

    /// The cost of all seams.
    pub fn total_cost(&self) -> i64 {
        let [width, height] = self.labels.size();
        parallel::map(0..height, |y| self.sum_seam_costs(&[0..width, y..y + 1])).iter().sum()
    }
}
