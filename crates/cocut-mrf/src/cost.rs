//! Cost types, and sums of costs that may be infinite.

use std::ops::{Add, AddAssign};

use cocut_flow::Capacity;
use ndarray::{ArrayBase, CowRepr, Ix1};

use self::sealed::{Accumulate, Widen};
use crate::Label;

/// A type for costs: `i32`, `i64`, `f32` or `f64`.
///
/// Infinity, or an integer type's largest value, is a hard constraint.
pub trait Cost: Capacity + Widen<<Self as Cost>::Wide> {
    /// The type of an energy: `i64` for integer costs, and `f64` for floats.
    type Wide: Wide;
}

/// A type for energies: `i64` or `f64`.
pub trait Wide: Cost<Wide = Self> + Accumulate {}

/// Supertraits that other crates cannot name or implement.
pub mod sealed {
    use super::{Cost, Costs, FlatArray};

    pub trait Widen<W: Accumulate>: Sized {
        /// Converts to the energy type, mapping infinity to infinity.
        fn widen(self) -> W;
        fn wrap_array(costs: FlatArray<'_, Self>) -> Costs<'_, W>;
    }

    pub trait Accumulate: From<u32> {
        type Narrow: Cost<Wide = Self> + Widen<Self>;
        /// The sum of the magnitudes of all terms stays below this, so that no solver can overflow.
        const LIMIT: f64;
    }
}

/// A `CowArray` whose element type is explicit, which makes it covariant in `'a`.
type FlatArray<'a, C> = ArrayBase<CowRepr<'a, C>, Ix1, C>;

/// Unary costs in the caller's type, so that a borrowed array need not be copied.
pub enum Costs<'a, W: Accumulate> {
    Narrow(FlatArray<'a, W::Narrow>),
    Wide(FlatArray<'a, W>),
    Computed(Box<dyn Fn(usize, Label) -> W + Send + Sync + 'a>),
}

macro_rules! impl_cost {
    ($($type:ty => $wide:ty, $variant:ident;)*) => {$(
        impl Cost for $type {
            type Wide = $wide;
        }

        impl Widen<$wide> for $type {
            #[inline(always)]
            fn widen(self) -> $wide {
                if self == Self::INFINITE { <$wide>::INFINITE } else { self.into() }
            }

            fn wrap_array(costs: FlatArray<'_, Self>) -> Costs<'_, $wide> {
                Costs::$variant(costs)
            }
        }
    )*};
}
impl_cost!(i32 => i64, Narrow; i64 => i64, Wide; f32 => f64, Narrow; f64 => f64, Wide;);

impl Wide for i64 {}
impl Accumulate for i64 {
    type Narrow = i32;
    const LIMIT: f64 = (1u64 << 60) as f64;
}

impl Wide for f64 {}
impl Accumulate for f64 {
    type Narrow = f32;
    const LIMIT: f64 = 1e290;
}

pub fn is_integer<C: Capacity>() -> bool {
    C::EPSILON == 0.0
}

/// Half a cost, rounded down for integers.
#[inline(always)]
pub fn halve<W: Wide>(cost: W) -> W {
    match is_integer::<W>() {
        true => bytemuck::cast(bytemuck::cast::<W, i64>(cost) >> 1),
        false => W::from_f64(0.5 * cost.to_f64()),
    }
}

/// Whether a cost is neither NaN nor minus infinity.
#[inline(always)]
pub fn is_valid_cost<C: Capacity>(cost: C) -> bool {
    is_integer::<C>() || cost > -C::INFINITE
}

/// Converts to `f64`, mapping an integer type's largest value to infinity.
#[inline(always)]
pub fn to_float<C: Capacity>(cost: C) -> f64 {
    if cost == C::INFINITE { f64::INFINITY } else { cost.to_f64() }
}

/// Returns the maximum finite magnitude and whether any cost is infinite, or else the index of the
/// first NaN or negative infinity.
pub fn scan_costs<C: Capacity>(costs: &[C]) -> Result<(f64, bool), usize> {
    const LANES: usize = 16;
    // Independent lanes and the absence of an early exit let this loop auto-vectorise.
    let (mut low, mut high) = ([C::ZERO; LANES], [C::ZERO; LANES]);
    let (mut numbers, mut infinite) = (true, false);
    let mut visit = |costs: &[C]| {
        for ((&cost, low), high) in costs.iter().zip(&mut low).zip(&mut high) {
            numbers &= is_valid_cost(cost);
            infinite |= cost == C::INFINITE;
            *low = low.lesser(cost);
            *high = high.greater(if cost == C::INFINITE { C::ZERO } else { cost });
        }
    };
    let (blocks, rest) = costs.as_chunks::<LANES>();
    blocks.iter().for_each(|block| visit(block));
    visit(rest);
    if !numbers {
        return Err(costs.iter().take_while(|&&cost| is_valid_cost(cost)).count());
    }
    Ok((low.iter().chain(&high).fold(0.0, |size, cost| cost.to_f64().abs().max(size)), infinite))
}

/// The value of rank `values.len() / divisor` in ascending order, or `None` if there are no values.
pub fn select_quantile(mut values: Vec<f64>, divisor: usize) -> Option<f64> {
    let rank = values.len() / divisor;
    (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// Magnitude statistics of per-edge weights or costs.
#[derive(Clone, Copy, Debug, Default)]
pub struct CostStats {
    /// The maximum finite magnitude.
    pub max: f64,
    /// The sum over the edges of each edge's maximum finite magnitude.
    pub total: f64,
    pub any_infinite: bool,
    pub any_negative: bool,
}

impl CostStats {
    #[inline(always)]
    pub fn include<W: Wide>(&mut self, number: W) {
        let size = if number == W::INFINITE { 0.0 } else { number.to_f64().abs() };
        self.max = if size > self.max { size } else { self.max };
        self.total += size;
        self.any_infinite |= number == W::INFINITE;
        self.any_negative |= number < W::ZERO;
    }

    /// Adds the statistics of one more edge.
    pub fn merge(self, edge: Self) -> Self {
        Self {
            max: self.max.max(edge.max),
            total: self.total + edge.max,
            any_infinite: self.any_infinite | edge.any_infinite,
            any_negative: self.any_negative | edge.any_negative,
        }
    }
}

/// A sum of costs, ordered lexicographically by the count of infinite terms and the finite sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Score<W> {
    pub violations: usize,
    pub value: W,
}

impl<W: Wide> Score<W> {
    #[inline(always)]
    pub fn new(cost: W) -> Self {
        let forbidden = cost == W::INFINITE;
        Self { violations: forbidden.into(), value: if forbidden { W::ZERO } else { cost } }
    }

    /// The sum, unless a term was infinite.
    pub fn finite(self) -> Option<W> {
        (self.violations == 0).then_some(self.value)
    }

    /// Whether `self` is below `other` by more than the rounding error, so that descent terminates.
    #[inline]
    pub fn improves_on(self, other: Self) -> bool {
        let tolerance = W::from_f64(8.0 * W::EPSILON * other.value.to_f64().abs());
        self < Self { value: other.value - tolerance, ..other }
    }
}

impl<W: Wide> Add for Score<W> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { violations: self.violations + other.violations, value: self.value + other.value }
    }
}

impl<W: Wide> AddAssign<W> for Score<W> {
    #[inline(always)]
    fn add_assign(&mut self, cost: W) {
        *self = *self + Self::new(cost);
    }
}
