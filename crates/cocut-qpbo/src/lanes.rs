//! SIMD conversion of pair tables to arc capacities, 16 lanes at a time.
//!
//! These are building blocks for move-making algorithms that cut the same grid repeatedly, on the
//! vector types of [`fearless_simd`]. Costs must be finite. The flow of the previous cut is applied
//! as a reparametrisation, which warm-starts the next one (Kohli and Torr, PAMI 2007).

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};

/// The largest absolute cost that [`round`] accepts.
pub const LARGEST: f64 = (1 << 22) as f64;

/// The largest power of two whose product with `largest` is at most [`LARGEST`].
pub fn scale_for(largest: f64) -> f64 {
    (LARGEST / largest).log2().floor().exp2()
}

/// Rounds scaled `costs`, of absolute value at most [`LARGEST`], to the nearest integers.
#[inline(always)]
pub fn round<S: Simd>(costs: f32x16<S>) -> i32x16<S> {
    // Adding this constant rounds a value into the low mantissa bits.
    const SHIFT: f32 = 3.0 * LARGEST as f32;
    (costs + SHIFT).bitcast::<i32x16<S>>() - SHIFT.to_bits() as i32
}

/// Sixteen pair terms as arcs and unary terms, up to a constant. `true` is the sink side.
#[derive(Clone, Copy, Debug)]
pub struct Split<S: Simd> {
    /// The non-negative costs of `(false, true)` and of `(true, false)`.
    pub arcs: [i32x16<S>; 2],
    /// The costs of `true` for the first and the second variable.
    pub unaries: [i32x16<S>; 2],
    /// After a cut, this plus the first arc's residual capacity is the `flow` for the next cut.
    pub flow_base: i32x16<S>,
}

impl<S: Simd> Split<S> {
    /// Decomposes `table[first][second]` so that the labels `current` pay for no arc.
    ///
    /// Any `flow` is valid. A non-submodular term is replaced by an upper bound that is exact at
    /// `current`.
    #[inline(always)]
    pub fn of(
        [[a, b], [c, d]]: [[i32x16<S>; 2]; 2],
        flow: i32x16<S>,
        current: [mask32x16<S>; 2],
    ) -> Self {
        let (low, high, even) = (d - b, c - a, (d - a) >> 1);
        let preferred = low.simd_gt(high).select(even, even + flow);
        let first = preferred.max(low.min(high)).min(low.max(high));
        let first =
            (!current[0] & current[1]).select(low, (current[0] & !current[1]).select(high, first));
        Self {
            arcs: [(first - low).max(0), (high - first).max(0)],
            unaries: [first, d - a - first],
            flow_base: low - even,
        }
    }
}
