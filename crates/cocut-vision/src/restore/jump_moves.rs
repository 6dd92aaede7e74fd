//! Jump moves, in which any subset of pixels adds one offset to its levels (Veksler's thesis,
//! 1999).
//!
//! For a convex prior every move is submodular, and a labelling that no jump of ±1 improves is a
//! global minimum. For a truncated prior, non-submodular terms are replaced by upper bounds, so no
//! move increases the energy.

use std::iter::zip;

use cocut_image::NEIGHBORS;

use super::binary_move::{Channel, DifferenceTable, FORBIDDEN, PairTerm, get_neighbors};
use super::{COST_SCALE, data_cost};
use crate::pixels::get_clamped;

use crate::{Result, parallel};

/// The jump lengths. Using all 255 is far slower, for a negligible gain.
const LENGTHS: [i32; 6] = [32, 16, 8, 4, 2, 1];
/// The number of cycles over the lengths for a truncated prior.
const CYCLES: usize = 2;
/// The number of Jacobi sweeps that initialise the quadratic prior's minimisation.
const SWEEPS: usize = 12;

/// The unweighted pairwise cost of a level difference.
type PriorCost<'a> = &'a dyn Fn(i32) -> i32;

impl Channel<'_, '_> {
    pub fn compute_energy(&self, prior: PriorCost) -> i64 {
        let Self { observed, weights, ref levels, .. } = *self;
        let prior = DifferenceTable::new(prior);
        let row_energy = |y| {
            let data = zip(observed.row(y), levels.row(y)).map(|(&a, &b)| data_cost(a, b.into()));
            let pairs = zip(NEIGHBORS, weights).map(|(offset, weight)| {
                let (first, others) = get_neighbors(levels, y, offset);
                let steps = zip(&levels.row(y)[first..], others).map(|(&a, &b)| prior.at(a, b));
                i64::from(weight) * steps.map(i64::from).sum::<i64>()
            });
            data.map(i64::from).chain(pairs).sum::<i64>()
        };
        parallel::map(0..levels.height(), row_energy).iter().sum()
    }

    /// Lowers the energy of a truncated prior, with jumps up to `max_jump`.
    pub fn run_jump_cycles(&mut self, prior: PriorCost, max_jump: i32) -> Result<()> {
        let lengths = LENGTHS.repeat(CYCLES).into_iter().filter(|&length| length <= max_jump);
        for (step, jump) in lengths.flat_map(|length| [length, -length]).enumerate() {
            self.run_jump(prior, jump, step)?;
        }
        Ok(())
    }

    /// Minimises the energy of the quadratic prior exactly.
    pub fn minimize_convex(&mut self, prior: PriorCost) -> Result<()> {
        let has_converged = self.run_jacobi()?;
        let mut step = 0;
        for &length in &LENGTHS[if has_converged { LENGTHS.len() - 1 } else { 0 }..] {
            // Once no upward jump improves, downward jumps cannot make one improve again.
            for jump in [length, -length] {
                while self.run_jump(prior, jump, step)? {
                    step += 1;
                }
            }
        }
        Ok(())
    }

    /// Jacobi iteration on the continuous relaxation. Returns whether it has nearly converged.
    fn run_jacobi(&mut self) -> Result<bool> {
        let (observed, weights) =
            (self.observed, self.weights.map(|w| w as f32 / COST_SCALE as f32));
        let (mut real, total) = (self.levels.map(f32::from), 2.0 * weights.iter().sum::<f32>());
        for sweep in 0..SWEEPS {
            self.reporter.check("smoothing", sweep)?;
            real = parallel::make_raster(real.size(), |x, y| {
                let get_level = |dy: isize, dx: isize| get_clamped(&real, [x, y], [dx, dy]);
                let pairs = zip(NEIGHBORS, weights)
                    .map(|([dy, dx], w)| w * (get_level(dy, dx) + get_level(-dy, -dx)));
                let (level, weight) = observed[(x, y)].map_or((0.0, 0.0), |v| (v.into(), 1.0));
                (level + pairs.sum::<f32>()) / (weight + total)
            })?;
        }
        self.levels = real.map(|level| (level + 0.5) as u8);
        Ok(!observed.pixels().contains(&None) && (total / (1.0 + total)).powi(SWEEPS as i32) < 0.15)
    }

    /// Runs one jump move, and returns whether the energy decreased.
    fn run_jump(&mut self, prior: PriorCost, jump: i32, step: usize) -> Result<bool> {
        // Costs are doubled, so that they stay integers.
        let curvature = |d| (prior(d + jump) + prior(d - jump) - 2 * prior(d)).max(0);
        let unary = DifferenceTable::new(&|d| prior(d + jump) - prior(d - jump));
        let pair = PairTerm { capacity: DifferenceTable::new(&curvature), unary };
        let data = |observed, level: u8| match i32::from(level) + jump {
            new @ 0..=255 => 2 * (data_cost(observed, new) - data_cost(observed, level.into())),
            _ => FORBIDDEN,
        };
        let jumps = self.solve_move(data, &pair, ("jumping", step))?;
        for (level, &jumps) in zip(self.levels.pixels_mut(), &jumps) {
            debug_assert!(!jumps || (0..256).contains(&(i32::from(*level) + jump)));
            *level = level.wrapping_add_signed(jump as i8 * i8::from(jumps));
        }
        Ok(jumps.contains(&true))
    }
}
