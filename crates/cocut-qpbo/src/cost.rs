//! Arithmetic on costs that may be infinite.
//!
//! Throughout the crate, `C::EPSILON == 0.0` tests for an integer type, and `[off, on]` are a
//! variable's costs of `false` and `true`.

use std::any::{Any, TypeId};
use std::hint::select_unpredictable;
use std::ops::Add;

use cocut_flow::Total;

use crate::Cost;

/// A sum of costs in their wide type, in which integers have no infinity of their own.
#[derive(Clone, Copy, Debug)]
pub struct Sum<T> {
    /// The finite part.
    pub value: T,
    /// Whether any of the costs was infinite.
    pub infinite: bool,
}

/// A variable's costs of `false` and `true`.
pub type Unary<T> = [Sum<T>; 2];
/// A pair's costs, indexed by the first variable's label and then the second's.
pub type Table<T> = [[Sum<T>; 2]; 2];

impl<T: Total> Sum<T> {
    pub const ZERO: Self = Self::finite(T::ZERO);

    #[inline]
    pub const fn finite(value: T) -> Self {
        Self { value, infinite: false }
    }

    #[inline]
    pub fn new<C: Cost<Total = T>>(cost: C) -> Self
    where
        T: From<C>,
    {
        let infinite = cost == C::INFINITE;
        Self { value: if infinite { C::ZERO } else { cost }.total(), infinite }
    }

    #[inline]
    pub fn get(self) -> Option<T> {
        (!self.infinite).then_some(self.value)
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        !self.infinite & (self.value == T::ZERO)
    }

    #[inline]
    pub fn is_less_than(self, other: Self) -> bool {
        !self.infinite & (other.infinite | (self.value < other.value))
    }

    #[inline]
    pub fn lesser(self, other: Self) -> Self {
        let value = select_unpredictable(self.is_less_than(other), self.value, other.value);
        Self { value, infinite: self.infinite & other.infinite }
    }

    /// `self - minimum`, for `minimum <= self`. Infinity minus infinity is zero.
    #[inline]
    pub fn minus(self, minimum: Self) -> Self {
        let value = if self.infinite { T::ZERO } else { self.value - minimum.value };
        Self { value, infinite: self.infinite & !minimum.infinite }
    }
}

impl<T: Total> Add for Sum<T> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, infinite: self.infinite | other.infinite }
    }
}

#[inline]
pub fn add_unaries<T: Total>(a: Unary<T>, b: Unary<T>) -> Unary<T> {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline]
pub fn add_tables<T: Total>(a: Table<T>, b: Table<T>) -> Table<T> {
    [add_unaries(a[0], b[0]), add_unaries(a[1], b[1])]
}

/// Converts `table` to the wide type, and transposes it if `reversed`.
#[inline]
pub fn widen<C: Cost>([[a, b], [c, d]]: [[C; 2]; 2], reversed: bool) -> Table<C::Total> {
    let (b, c) = if reversed { (c, b) } else { (b, c) };
    [[Sum::new(a), Sum::new(b)], [Sum::new(c), Sum::new(d)]]
}

/// Whether a cost is neither NaN nor minus infinity.
#[inline]
pub fn is_valid_cost<C: Cost>(cost: C) -> bool {
    C::EPSILON == 0.0 || cost > -C::INFINITE
}

#[inline]
pub fn is_float<T: Total>() -> bool {
    TypeId::of::<T>() == TypeId::of::<f64>()
}

/// `value as B`, among the wide types `i64`, `i128` and `f64`. The type tests compile to nothing.
#[inline]
pub fn cast<A: Total, B: Total>(value: A) -> B {
    let integer = value.to_i128();
    let candidates: [&dyn Any; 3] = [&(integer as i64), &integer, &value.to_f64()];
    *candidates.iter().find_map(|candidate| candidate.downcast_ref()).expect("the type is wide")
}

/// The largest `f64` that is not above `value`, so that a lower bound stays one past 2^53.
pub fn floor_to_f64<T: Total>(value: T) -> f64 {
    let nearest = value.to_f64();
    if nearest as i128 > value.to_i128() { nearest.next_down() } else { nearest }
}

/// Half of a wide value; an integer is rounded up.
#[inline]
pub fn halve_up<T: Total>(value: T) -> T {
    if is_float::<T>() { cast(value.to_f64() / 2.0) } else { cast((value.to_i128() + 1) >> 1) }
}
