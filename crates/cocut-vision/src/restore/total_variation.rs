//! Exact total-variation minimisation by dyadic parametric cuts.
//!
//! With convex unary costs, each level set of the solution is a minimum cut, and these cuts are
//! nested (Hochbaum, JACM 2001; Darbon and Sigelle, JMIV 2006). One cut therefore bisects every
//! pixel's interval of levels, where Ishikawa's graph would need 255 layers. The invariant is that
//! a minimiser lies in `lower_bound..lower_bound + 2 * half` at every pixel.

use std::iter::zip;

use super::binary_move::{Channel, DifferenceTable, PairTerm};
use super::{COST_SCALE, data_cost};
use crate::Result;

impl Channel<'_, '_> {
    /// Sets the levels to a minimiser under the linear prior. Until then, each level is the lower
    /// end of its pixel's interval.
    pub fn minimize_total_variation(&mut self) -> Result<()> {
        // A known pixel changes by at most `max_change`, so its interval can be centred on the
        // nearest multiple of `half`, which saves the first cuts.
        let max_change = (2 * self.weights.iter().sum::<i32>() / COST_SCALE + 1) as u32 / 2;
        let max_change = if self.observed.pixels().contains(&None) { 255 } else { max_change };
        let mut half = (2 * max_change).clamp(1, 128).next_power_of_two() as i32;
        let center = |level: u8| ((i32::from(level) + half / 2) & -half).clamp(half, 256 - half);
        self.levels = self.observed.map(|level| level.map_or(0, |v| (center(v) - half) as u8));
        // A neighbour in another interval contributes only a unary term.
        let capacity = DifferenceTable::new(&|d| i32::from(d == 0));
        let pair = PairTerm { capacity, unary: DifferenceTable::new(&i32::signum) };
        for step in 0..=half.ilog2() as usize {
            let derivative = |observed, lower_bound: u8| {
                let level = i32::from(lower_bound) + half;
                data_cost(observed, level) - data_cost(observed, level - 1)
            };
            let is_upper = self.solve_move(derivative, &pair, ("halving the levels", step))?;
            for (level, is_upper) in zip(self.levels.pixels_mut(), is_upper) {
                *level += half as u8 * u8::from(is_upper);
            }
            half /= 2;
        }
        debug_assert_eq!(half, 0, "each interval is a single level");
        Ok(())
    }
}
