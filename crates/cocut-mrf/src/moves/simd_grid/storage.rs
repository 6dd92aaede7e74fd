//! Planes of 16-bit or 32-bit integers. Moves are memory-bound, so 16 bits are used where they
//! suffice.

use std::ops::{Deref, Range};

use cocut_core::memory;
use cocut_qpbo::lanes::LARGEST;
use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::layout::{LANES, Layout};
use crate::Result;

/// How many `i16` hold one value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    I16 = 1,
    I32 = 2,
}

impl Width {
    #[inline(always)]
    pub fn units(self) -> usize {
        self as usize
    }

    /// The exclusive limit on unary costs. A variable's pair terms vary by at most half of it.
    #[inline(always)]
    pub fn limit(self) -> f64 {
        if self == Self::I16 { 16384.0 } else { LARGEST }
    }

    /// The value that replaces a unary cost above the limit. No pair terms can offset it.
    #[inline(always)]
    pub fn forbidden(self) -> i32 {
        if self == Self::I16 { i16::MAX.into() } else { 1 << 28 }
    }

    pub fn get(self, plane: &[i16], index: usize) -> i32 {
        if self == Self::I16 { plane[index].into() } else { bytemuck::cast_slice(plane)[index] }
    }

    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S, plane: &[i16], index: usize) -> i32x16<S> {
        if self == Self::I32 {
            return i32x16::from_slice(
                simd,
                bytemuck::cast_slice(&plane[2 * index..][..2 * LANES]),
            );
        }
        let (short, mut long) = (&plane[index..][..LANES], [0; LANES]);
        for lane in 0..LANES {
            long[lane] = short[lane].into();
        }
        i32x16::load_array(simd, long)
    }

    #[inline(always)]
    pub fn store<S: Simd>(self, values: i32x16<S>, plane: &mut [i16], index: usize) {
        if self == Self::I32 {
            return values
                .store_slice(bytemuck::cast_slice_mut(&mut plane[2 * index..][..2 * LANES]));
        }
        let (short, long) = (&mut plane[index..][..LANES], values.to_array());
        for lane in 0..LANES {
            short[lane] = long[lane] as i16;
        }
    }
}

/// Zeroed planes that start on a cache line.
pub struct Planes {
    values: Vec<i32>,
    range: Range<usize>,
    width: Width,
}

impl Planes {
    pub fn new(layout: &Layout, count: usize, width: Width) -> Result<Self> {
        let len = count * layout.plane_len * width.units() / 2;
        let values = memory::zeroed::<i32>(len + LANES)?;
        let start = values.as_ptr().align_offset(4 * LANES).min(LANES);
        Ok(Self { values, range: start..start + len, width })
    }

    /// Splits every plane at `splits`, and returns the slices grouped by range.
    pub fn split(&mut self, layout: &Layout, splits: &[usize]) -> Vec<Vec<&mut [i16]>> {
        let units = self.width.units();
        let all: &mut [i16] = bytemuck::cast_slice_mut(&mut self.values[self.range.clone()]);
        let mut parts: Vec<Vec<_>> = splits[1..].iter().map(|_| Vec::new()).collect();
        for plane in all.chunks_mut(units * layout.plane_len) {
            let mut rest = &mut plane[units * splits[0]..];
            for (part, ends) in parts.iter_mut().zip(splits.windows(2)) {
                part.extend(rest.split_off_mut(..units * (ends[1] - ends[0])));
            }
        }
        parts
    }
}

impl Deref for Planes {
    type Target = [i16];

    #[inline]
    fn deref(&self) -> &[i16] {
        bytemuck::cast_slice(&self.values[self.range.clone()])
    }
}
