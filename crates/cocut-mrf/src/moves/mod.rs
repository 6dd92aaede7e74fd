//! Move-making algorithms (Boykov, Veksler and Zabih, PAMI 2001).
//!
//! In a move, each variable chooses between its current label and one proposed label, and a minimum
//! cut finds the best joint choice. Invariant: no move raises the energy.

mod binary;
mod driver;
mod incremental;
mod simd_grid;

use std::iter::zip;
use std::ops::Range;

use cocut_core::progress::Observer;

pub use binary::BinaryMoveSolver;
pub use driver::{fuse_proposal, run_moves};

use crate::{Label, Result};

/// A kind of move, for [`minimize_by`](crate::minimize_by). A cycle takes each of its steps once.
///
/// ```
/// use cocut_mrf::{Label, Move};
///
/// /// Proposes the label at the other end of the range.
/// struct Mirror;
///
/// impl Move for Mirror {
///     fn steps(&self, _labels: usize) -> usize {
///         1
///     }
///
///     fn propose(&self, _: usize, labels: usize, _: usize, current: &[Label], out: &mut [Label]) {
///         for (proposal, label) in out.iter_mut().zip(current) {
///             *proposal = labels as Label - 1 - label;
///         }
///     }
/// }
/// ```
pub trait Move: Sync {
    /// The number of steps in a cycle, if variables have this many labels.
    fn steps(&self, labels: usize) -> usize;

    /// Writes to `out` a proposed label for each of the consecutive variables from index
    /// `first`, whose current labels are `current`.
    ///
    /// A proposal may depend only on `step`, the variable and its current label. A variable keeps
    /// its label if the proposal is forbidden or out of range.
    fn propose(
        &self,
        step: usize,
        labels: usize,
        first: usize,
        current: &[Label],
        out: &mut [Label],
    );

    /// The stage name in [`Progress`](crate::Progress).
    fn name(&self) -> &'static str {
        "moves"
    }

    /// Whether the cut chooses between each variable's lower and higher label, rather than between
    /// staying and moving. That makes swaps submodular.
    fn is_ordered(&self) -> bool {
        false
    }

    /// Whether no two steps propose the same label to a variable. It enables warm starts on grids.
    fn never_repeats(&self) -> bool {
        false
    }

    /// Whether variables with equal labels get equal proposals. Together with
    /// [`never_repeats`](Self::never_repeats), it enables warm starts on general graphs.
    fn is_uniform(&self) -> bool {
        false
    }

    /// Whether to permute the steps with a large stride. In sequential order, a variable would pass
    /// through many adjacent labels before it reached its final one.
    fn is_scattered(&self) -> bool {
        false
    }

    /// The only labels whose variables can move in a step, if there are at most two.
    fn movers(&self, _step: usize) -> Option<[Label; 2]> {
        None
    }
}

/// A solver for a sequence of moves. Step indices continue across cycles.
trait MoveSolver {
    /// Applies `steps`. After `observer` cancels, only `labels` may be called for a valid result.
    fn run_steps(&mut self, steps: Range<usize>, observer: Observer<usize>) -> Result<()>;

    /// Whether no move can lower the energy, after `step_count` steps.
    fn has_converged(&mut self, step_count: usize) -> bool;

    fn labels(&mut self) -> &[Label];

    /// False if the moves were approximated more than the options allow, so a fallback must run.
    fn is_final(&self) -> bool;
}

/// The order of the steps in a cycle.
#[derive(Clone, Copy)]
struct Schedule<'m> {
    moves: &'m dyn Move,
    cycle: usize,
    /// Whether there is a step for each pair of labels, so that the strides are over the labels.
    by_pairs: bool,
    stride: usize,
    range: usize,
}

impl<'m> Schedule<'m> {
    fn new(moves: &'m dyn Move, labels: usize) -> Self {
        let cycle = moves.steps(labels);
        let by_pairs = cycle > 0 && cycle == Swap.steps(labels) && moves.movers(0).is_some();
        let range = if by_pairs { labels } else { cycle };
        let is_coprime = |&stride: &usize| {
            let (mut a, mut b) = (range, stride);
            while b > 0 {
                (a, b) = (b, a % b);
            }
            a == 1
        };
        // A stride near the golden section spreads the steps most evenly.
        let min_stride =
            if moves.is_scattered() { (range as u128 * 38 / 100).max(1) as usize } else { 1 };
        let stride = (min_stride..range).find(is_coprime).unwrap_or(1);
        Self { moves, cycle, by_pairs, stride, range }
    }

    /// The step at `time`, which counts steps across all cycles.
    fn step_at(&self, time: usize) -> usize {
        let scatter =
            |index: usize| (index as u128 * self.stride as u128 % self.range as u128) as usize;
        if !self.by_pairs {
            return scatter(time);
        }
        // Each label is swapped with all earlier ones consecutively, which resembles its expansion.
        let [a, b] = Swap::decode_pair(time % self.cycle).map(|label| scatter(label as usize));
        Swap.steps(a.max(b)) + a.min(b)
    }
}

/// α-expansion: step `α` proposes label `α` to every variable.
#[derive(Clone, Copy, Debug)]
pub struct Expansion;

/// α-β swap: step `β(β - 1)/2 + α`, for `α < β`, proposes to exchange those two labels.
#[derive(Clone, Copy, Debug)]
pub struct Swap;

/// Jump moves: the steps propose each variable's label plus 1, minus 1, plus 2, minus 2, and so on.
#[derive(Clone, Copy, Debug)]
pub struct Jump;

/// Fusion moves: each step proposes one of these labellings.
#[derive(Clone, Copy, Debug)]
pub struct Fusion<'l>(pub &'l [Vec<Label>]);

/// Jumps by ±1 only. They smooth a gradient of labels, which expansions cannot.
pub struct UnitJumpMove;

/// Implements [`Move::name`], and overrides each listed predicate of [`Move`] with `true`.
macro_rules! declare_move {
    ($name:literal $(, $predicate:ident)*) => {
        fn name(&self) -> &'static str {
            $name
        }
        $(fn $predicate(&self) -> bool { true })*
    };
}

impl Move for Expansion {
    fn steps(&self, labels: usize) -> usize {
        labels
    }

    fn propose(&self, step: usize, _: usize, _: usize, _: &[Label], out: &mut [Label]) {
        out.fill(step as Label);
    }

    declare_move!("expansion", is_scattered, never_repeats, is_uniform);
}

impl Swap {
    fn decode_pair(step: usize) -> [Label; 2] {
        // Steps are below 2^47, so the float square root is accurate enough, and faster than
        // `isqrt`.
        let high = (((8 * step as u64 + 1) as f64).sqrt() as u64).div_ceil(2);
        [(step as u64 - high * (high - 1) / 2) as Label, high as Label]
    }
}

impl Move for Swap {
    fn steps(&self, labels: usize) -> usize {
        labels.saturating_mul(labels.saturating_sub(1)) / 2
    }

    fn propose(&self, step: usize, _: usize, _: usize, current: &[Label], out: &mut [Label]) {
        let [low, high] = Self::decode_pair(step);
        for (proposal, &label) in zip(out, current) {
            *proposal = if (label == low) | (label == high) { label ^ low ^ high } else { label };
        }
    }

    declare_move!("swap", is_scattered, is_ordered, never_repeats, is_uniform);

    fn movers(&self, step: usize) -> Option<[Label; 2]> {
        Some(Self::decode_pair(step))
    }
}

impl Move for Jump {
    fn steps(&self, labels: usize) -> usize {
        2 * labels.saturating_sub(1)
    }

    fn propose(&self, step: usize, _: usize, _: usize, current: &[Label], out: &mut [Label]) {
        let length = step as i32 / 2 + 1;
        let delta = if step.is_multiple_of(2) { length } else { -length };
        zip(out, current).for_each(|(out, label)| *out = label.wrapping_add_signed(delta));
    }

    declare_move!("jump", never_repeats, is_uniform);
}

impl Move for Fusion<'_> {
    fn steps(&self, _: usize) -> usize {
        self.0.len()
    }

    fn propose(&self, step: usize, _: usize, first: usize, current: &[Label], out: &mut [Label]) {
        out.copy_from_slice(self.0[step].get(first..first + current.len()).unwrap_or(current));
    }

    declare_move!("fusion");
}

impl Move for UnitJumpMove {
    fn steps(&self, _: usize) -> usize {
        2
    }

    fn propose(&self, step: usize, _: usize, _: usize, current: &[Label], out: &mut [Label]) {
        Jump.propose(step, 0, 0, current, out);
    }

    declare_move!("jump", never_repeats, is_uniform);
}
