//! Conversion of costs to capacities, and selection of the capacity type.
//!
//! A graph is first built in `i32`, the fastest type. A capacity that does not fit is never
//! clamped: it causes [`Error::Overflow`], and the caller retries with the next wider type.

use std::ops::Div;

use cocut_flow::{Capacity, Total};

use crate::cost::{Sum, Unary, cast};
use crate::{Cost, Error, Options, Result};

/// The capacity types, narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CapacityType {
    I32,
    I64,
    F64,
}

/// A capacity type, with the scalar operations that the solvers of this crate need.
pub trait SolverCapacity: Capacity + Div<Output = Self> + From<i32> {
    /// Rounds a non-negative `value`. The result is unspecified if it is out of range.
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        Self::from_f64(value)
    }

    /// Half the value; an integer is rounded towards zero.
    #[inline(always)]
    fn halve(self) -> Self {
        self / Self::from(2)
    }

    /// One, or minus one.
    #[inline(always)]
    fn sign(is_negative: bool) -> Self {
        Self::from(1 - 2 * i32::from(is_negative))
    }
}

impl SolverCapacity for i32 {
    /// Adding 2^52 rounds a value into the low mantissa bits. Unlike `round`, this vectorises.
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        (value + (1u64 << 52) as f64).to_bits() as i32
    }
}

impl SolverCapacity for i64 {}
impl SolverCapacity for f64 {}

/// How the costs of one energy become capacities.
#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    /// The types to try, narrowest first.
    pub types: &'static [CapacityType],
    /// The cost of one unit of integer capacity, if float costs are quantised.
    pub step: Option<f64>,
}

impl Scaling {
    pub fn new<C: Cost>(options: &Options) -> Self {
        use CapacityType::{F64, I32, I64};
        match options.resolution {
            _ if C::EPSILON == 0.0 => Self { types: &[I32, I64], step: None },
            None => Self { types: &[F64], step: None },
            step => Self { types: &[I32, I64, F64], step },
        }
    }

    /// Calls `attempt` on each type wider than `after`, until one does not overflow.
    pub fn retry_on_overflow<T>(
        &self,
        after: Option<CapacityType>,
        mut attempt: impl FnMut(CapacityType) -> Result<T>,
    ) -> Result<(CapacityType, T)> {
        for &capacity_type in
            self.types.iter().filter(|&&capacity_type| Some(capacity_type) > after)
        {
            match attempt(capacity_type) {
                Err(Error::Overflow) => {}
                result => return Ok((capacity_type, result?)),
            }
        }
        Err(Error::Overflow)
    }

    /// A converter to the capacity type `N`.
    pub fn make_converter<N: SolverCapacity>(&self) -> Converter {
        let per_unit = self.step.filter(|_| N::EPSILON == 0.0).map_or(1.0, f64::recip);
        Converter { per_unit, overflowed: false, table_error: 0.0 }
    }
}

/// Branch-free cost conversion; overflow is reported once, by [`finish`](Self::finish).
pub struct Converter {
    per_unit: f64,
    overflowed: bool,
    /// The estimated rounding error from normalising the pair terms.
    pub table_error: f64,
}

impl Converter {
    /// The capacity for a cost that is not negative.
    #[inline(always)]
    pub fn capacity<C: Cost, N: SolverCapacity>(&mut self, cost: Sum<C::Total>) -> N {
        let (fits, capacity) = if C::EPSILON == 0.0 {
            let fits = cost.value <= cast(N::LARGEST.total());
            (fits, fits.then(|| N::from_total(cast(cost.value))).flatten().unwrap_or_default())
        } else {
            let scaled = cost.value.to_f64() * self.per_unit;
            (scaled < N::LARGEST.to_f64(), N::nearest(scaled))
        };
        self.overflowed |= !fits & !cost.infinite;
        if cost.infinite { N::INFINITE } else { capacity }
    }

    /// The source and sink capacities of a variable with these costs. `true` is the sink side.
    #[inline(always)]
    pub fn terminals<C: Cost, N: SolverCapacity>(&mut self, [off, on]: Unary<C::Total>) -> (N, N) {
        let net = if off.infinite | on.infinite { C::Total::ZERO } else { on.value - off.value };
        let source = Sum { value: net.greater(C::Total::ZERO), infinite: on.infinite };
        let sink = Sum { value: (-net).greater(C::Total::ZERO), infinite: off.infinite };
        (self.capacity::<C, N>(source), self.capacity::<C, N>(sink))
    }

    /// Returns `table_error`, unless a capacity overflowed.
    pub fn finish(&self) -> Result<f64> {
        if self.overflowed { Err(Error::Overflow) } else { Ok(self.table_error) }
    }
}
