//! The number types of capacities and flows.

use std::fmt::{Debug, Display};
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use crate::grid::Precompiled;

/// A type for capacities: `i32`, `i64`, `f32` or `f64`.
///
/// Integer results are exact. Float results are exact up to the rounding of each addition.
pub trait Capacity: Total + bytemuck::Pod + Precompiled {
    /// The wider type in which many capacities are summed, such as the value of a flow.
    type Total: Total + From<Self>;

    /// A hard constraint: an arc that no cut may contain. For integers this is the maximum value.
    const INFINITE: Self;
    /// The largest capacity that is not [`INFINITE`](Self::INFINITE).
    const LARGEST: Self;
    /// The relative rounding error of one addition: zero for integers.
    const EPSILON: f64;
    /// The type's name.
    const NAME: &'static str;
    /// The type to use when this one overflows.
    const WIDER: Option<&'static str>;

    /// Widens the value for summing.
    #[inline]
    fn total(self) -> Self::Total {
        self.into()
    }

    /// Narrows a sum, if it is finite in this type.
    fn from_total(total: Self::Total) -> Option<Self>;

    /// The nearest value. Infinity becomes [`INFINITE`](Self::INFINITE); integers saturate.
    fn from_f64(value: f64) -> Self;
}

/// The arithmetic that capacities and their sums share.
pub trait Total:
    bytemuck::Pod
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + Sum
    + Debug
    + Display
    + Send
    + Sync
    + 'static
{
    /// Zero.
    const ZERO: Self;

    /// The nearest `f64`.
    fn to_f64(self) -> f64;

    /// The value as an integer: exact for the integer types, and towards zero for floats.
    fn to_i128(self) -> i128;

    /// The smaller of two values, neither of them NaN.
    #[inline]
    fn lesser(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    /// The larger of two values, neither of them NaN.
    #[inline]
    fn greater(self, other: Self) -> Self {
        if self > other { self } else { other }
    }
}

macro_rules! totals {
    ($($type:ty),*) => {$(
        impl Total for $type {
            const ZERO: Self = 0 as $type;

            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline]
            fn to_i128(self) -> i128 {
                self as i128
            }
        }
    )*};
}
totals!(i32, i64, i128, f32, f64);

macro_rules! capacity {
    ($type:ty, $total:ty, $wider:expr, $infinite:expr, $largest:expr, $epsilon:expr, $round:expr) => {
        impl Capacity for $type {
            type Total = $total;
            const INFINITE: Self = $infinite;
            const LARGEST: Self = $largest;
            const EPSILON: f64 = $epsilon;
            const NAME: &'static str = stringify!($type);
            const WIDER: Option<&'static str> = $wider;

            #[inline]
            fn from_total(total: $total) -> Option<Self> {
                (total.abs() <= Self::LARGEST.total()).then_some(total as $type)
            }

            #[inline]
            fn from_f64(value: f64) -> Self {
                $round(value) as $type
            }
        }
    };
}
capacity!(i32, i64, Some("i64"), i32::MAX, i32::MAX - 1, 0.0, f64::round_ties_even);
capacity!(i64, i128, None, i64::MAX, i64::MAX - 1, 0.0, f64::round_ties_even);
capacity!(f32, f64, Some("f64"), f32::INFINITY, f32::MAX, f32::EPSILON as f64, f64::from);
capacity!(f64, f64, None, f64::INFINITY, f64::MAX, f64::EPSILON, f64::from);
