//! A binary move: one minimum cut decides which pixels change their level.

use std::array::from_fn;
use std::iter::zip;

use cocut_flow::{CutSolver, GridBuilder, Values};
use cocut_image::{NEIGHBORS, Raster};

use crate::progress::Reporter;
use crate::{Result, parallel};

/// The cost of a change that would leave the range of levels.
pub const FORBIDDEN: i32 = i32::MAX;

/// A lookup table indexed by a pixel's level minus its neighbour's.
pub struct DifferenceTable([i32; 511]);

impl DifferenceTable {
    pub fn new(value: &dyn Fn(i32) -> i32) -> Self {
        Self(from_fn(|index| value(index as i32 - 255)))
    }

    #[inline]
    pub fn at(&self, level: u8, other: u8) -> i32 {
        self.0[255 + usize::from(level) - usize::from(other)]
    }
}

/// The unweighted pairwise term of a move.
pub struct PairTerm {
    /// The cost if exactly one of the two pixels changes.
    pub capacity: DifferenceTable,
    /// The cost added to each pixel that changes.
    pub unary: DifferenceTable,
}

/// The first column of row `y` that has a neighbour at the offset, and the neighbours' levels.
pub fn get_neighbors(levels: &Raster<u8>, y: usize, [dy, dx]: [isize; 2]) -> (usize, &[u8]) {
    match y.checked_add_signed(dy).filter(|&y| y < levels.height()) {
        Some(y) => (usize::from(dx < 0), &levels.row(y)[usize::from(dx > 0)..]),
        None => (0, &[]),
    }
}

/// The state of one channel's minimisation.
pub struct Channel<'a, 'o> {
    pub observed: &'a Raster<Option<u8>>,
    /// The weight of each of [`NEIGHBORS`].
    pub weights: [i32; 4],
    pub levels: Raster<u8>,
    pub reporter: &'a mut Reporter<'o>,
}

impl Channel<'_, '_> {
    /// The smallest set of pixels whose change minimises the energy. `data(observed, level)` is the
    /// change in a pixel's data term.
    pub fn solve_move(
        &mut self,
        data: impl Fn(Option<u8>, u8) -> i32 + Sync,
        pair: &PairTerm,
        (stage, step): (&'static str, usize),
    ) -> Result<Vec<bool>> {
        let Self { observed, weights, ref levels, ref mut reporter } = *self;
        let [width, height] = levels.size();
        let mut costs = vec![0; width * height];
        parallel::for_rows(&mut costs, width, &|y, costs| {
            let row = levels.row(y);
            for ([dy, dx], weight) in zip(NEIGHBORS, weights) {
                for offset in [[dy, dx], [-dy, -dx]] {
                    let (first, others) = get_neighbors(levels, y, offset);
                    for (cost, (&a, &b)) in zip(&mut costs[first..], zip(&row[first..], others)) {
                        *cost += weight * pair.unary.at(a, b);
                    }
                }
            }
            for (cost, (&observed, &level)) in zip(costs, zip(observed.row(y), row)) {
                let change = data(observed, level);
                *cost = if change == FORBIDDEN { change } else { *cost + change };
            }
        });
        let mut grid = GridBuilder::new(&[height, width]).terminals(&costs, 0);
        for (offset @ [dy, dx], weight) in zip(NEIGHBORS, weights) {
            let fill_row = move |position: &[usize], capacities: &mut [i32]| {
                // Entries for arcs that leave the grid are not read.
                let first = position[0] * width + position[1];
                let tails = &levels.pixels()[first..];
                let others = tails.get((dy * width as isize + dx) as usize..).unwrap_or_default();
                for (capacity, (&level, &other)) in zip(capacities, zip(tails, others)) {
                    *capacity = weight * pair.capacity.at(level, other);
                }
            };
            grid = grid.edges(&offset, Values::from_rows(fill_row));
        }
        reporter.check(stage, step)?;
        Ok(grid.build()?.solve_with(&mut |_| reporter.report(stage, step))?.sink_side())
    }
}
