//! Lower bounds from the dual of the local-polytope LP relaxation. They ignore label costs.

mod dual;
mod message;
mod sequential;
mod simd;
mod terms;
mod trws;
mod wavefront;

pub use dual::solve_dual;
pub use trws::{count_edge_bytes, estimate_bytes, estimate_work, solve_trws};

use crate::Label;

/// A TRW-S message schedule. It runs in blocks, so that the observer can be called between them.
trait Sweeper {
    fn block_count(&self) -> usize;

    /// Sends a block's messages in one direction, and returns its contribution to the bound.
    ///
    /// `keep` is set on a backward sweep from which labels or beliefs will be read.
    fn sweep(&mut self, block: usize, forward: bool, keep: bool) -> f64;

    fn decode(&mut self, block: usize, labels: &mut [Label]);

    /// The min-marginal estimates of all labels, if the energy has hard constraints.
    fn beliefs(&self) -> Option<&[f64]> {
        None
    }
}
