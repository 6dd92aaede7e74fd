//! A tile's row of 16 values, in vector registers.
//!
//! Each operation is wrapped in `vectorize!`. Without that, the unrolled kernels reach LLVM with
//! thousands of unsimplified loops, and take three times as long to compile.

use std::array;
use std::ops::{Add, Sub};

use cocut_core::vectorize;
use fearless_simd::prelude::*;
use fearless_simd::{SimdElement, f32x16, f64x8, i32x16, i64x8};

use crate::Capacity;

/// Lets a closure carry `#[inline(always)]`, which the language allows only on arguments.
///
/// A closure that is not inlined is compiled without the caller's vector instructions.
#[inline(always)]
pub fn inlined<F>(closure: F) -> F {
    closure
}

/// A capacity type with its vector form.
pub trait Lane: Capacity + SimdElement {
    type Row<S: Simd>: Row<S, Self>;

    /// Heights are encoded as capacities, so that the two share comparison masks. The encoding
    /// preserves order and increments.
    fn from_height(height: u16) -> Self;
    fn to_height(self) -> u16;
}

macro_rules! lane {
    ($type:ty, $vector:ident, $count:literal, |$height:ident| $encode:expr, |$lane:ident| $decode:expr) => {
        impl Lane for $type {
            type Row<S: Simd> = Vectors<S, $vector<S>, $count>;

            #[inline(always)]
            fn from_height($height: u16) -> Self {
                $encode
            }

            #[inline(always)]
            fn to_height(self) -> u16 {
                let $lane = self;
                $decode as u16
            }
        }
    };
}
lane!(i32, i32x16, 1, |height| height.into(), |lane| lane);
lane!(i64, i64x8, 2, |height| height.into(), |lane| lane);
// From 2^23 and 2^52 up, the unit in the last place of a float is 1.
lane!(f32, f32x16, 1, |height| f32::from_bits(0x4B << 24 | height as u32), |lane| lane.to_bits());
lane!(f64, f64x8, 2, |height| f64::from_bits(0x433 << 52 | height as u64), |lane| lane.to_bits());

/// Sixteen lanes.
pub trait Row<S: Simd, C>: Copy + Add<Output = Self> + Sub<Output = Self> {
    fn splat(simd: S, value: C) -> Self;
    fn load(simd: S, row: &[C; 16]) -> Self;
    fn store(self, row: &mut [C; 16]);
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// A bit for each lane in which `self > other`.
    fn mask_gt(self, other: Self) -> u16;
    /// `then` in the lanes in which `self > other`, and `otherwise` in the rest.
    fn select_gt(self, other: Self, then: Self, otherwise: Self) -> Self;
    /// Lane `i` takes lane `i + offset`, where lanes past either end come from `adjacent`. `offset`
    /// is in `-2..=2`.
    fn shift_lanes(self, offset: isize, adjacent: Self) -> Self;
}

/// A row as one vector of 32-bit lanes or two of 64-bit lanes.
#[derive(Clone, Copy)]
pub struct Vectors<S, V, const N: usize>([V; N], S);

impl<S, V, const N: usize> Vectors<S, V, N> {
    #[inline(always)]
    fn from_fn(simd: S, vector: impl Fn(usize) -> V) -> Self
    where
        V: Copy,
    {
        let mut vectors = [vector(0); N];
        if N > 1 {
            vectors[N - 1] = vector(N - 1);
        }
        Self(vectors, simd)
    }
}

macro_rules! map_vectors {
    ($simd:expr, |$index:ident| $vector:expr) => {
        vectorize!(
            $simd,
            Self::from_fn(
                $simd,
                #[inline(always)]
                |$index| $vector,
            )
        )
    };
}

impl<S: Simd, V: SimdBase<S>, const N: usize> Add for Vectors<S, V, N> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        map_vectors!(self.1, |i| self.0[i] + other.0[i])
    }
}

impl<S: Simd, V: SimdBase<S>, const N: usize> Sub for Vectors<S, V, N> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        map_vectors!(self.1, |i| self.0[i] - other.0[i])
    }
}

impl<S: Simd, V: SimdBase<S>, const N: usize> Row<S, V::Element> for Vectors<S, V, N> {
    #[inline(always)]
    fn splat(simd: S, value: V::Element) -> Self {
        map_vectors!(simd, |_i| V::splat(simd, value))
    }

    #[inline(always)]
    fn load(simd: S, row: &[V::Element; 16]) -> Self {
        map_vectors!(simd, |i| V::from_slice(simd, &row[i * V::LEN..][..V::LEN]))
    }

    #[inline(always)]
    fn store(self, row: &mut [V::Element; 16]) {
        vectorize!(
            self.1,
            for i in 0..N {
                self.0[i].store_slice(&mut row[i * V::LEN..][..V::LEN]);
            }
        )
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        map_vectors!(self.1, |i| self.0[i].min(other.0[i]))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        map_vectors!(self.1, |i| self.0[i].max(other.0[i]))
    }

    #[inline(always)]
    fn mask_gt(self, other: Self) -> u16 {
        vectorize!(self.1, {
            let mut bits = 0;
            for i in 0..N {
                bits |= self.0[i].simd_gt(other.0[i]).to_bitmask() << (i * V::LEN);
            }
            bits as u16
        })
    }

    #[inline(always)]
    fn select_gt(self, other: Self, then: Self, otherwise: Self) -> Self {
        map_vectors!(self.1, |i| self.0[i].simd_gt(other.0[i]).select(then.0[i], otherwise.0[i]))
    }

    #[inline(always)]
    fn shift_lanes(self, offset: isize, adjacent: Self) -> Self {
        map_vectors!(self.1, |i| {
            let current = self.0[i];
            let next = if i + 1 < N { self.0[N - 1] } else { adjacent.0[0] };
            let previous = if i > 0 { self.0[0] } else { adjacent.0[N - 1] };
            match (offset, N) {
                (0, _) => current,
                (1, _) => current.slide::<1>(next),
                (2, _) => current.slide::<2>(next),
                (-1, 1) => previous.slide::<15>(current),
                (-1, _) => previous.slide::<7>(current),
                (_, 1) => previous.slide::<14>(current),
                _ => previous.slide::<6>(current),
            }
        })
    }
}

#[inline(always)]
pub fn load_heights<S: Simd, C: Lane>(simd: S, heights: &[u16; 16]) -> C::Row<S> {
    vectorize!(simd, {
        let lanes = array::from_fn(
            #[inline(always)]
            |lane| C::from_height(heights[lane]),
        );
        Row::load(simd, &lanes)
    })
}

#[inline]
pub fn store_heights<C: Lane>(row: &[C; 16], heights: &mut [u16; 16]) {
    for lane in 0..16 {
        heights[lane] = row[lane].to_height();
    }
}
