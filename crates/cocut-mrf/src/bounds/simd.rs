//! Float vectors and aligned storage for messages.
//!
//! Each operation is wrapped in `vectorize!`, so that LLVM optimises it once and not once per use.

use std::ops::Range;

use cocut_core::{memory, vectorize};
use cocut_flow::Capacity;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8};

use crate::Result;

/// The element type of messages.
pub trait Float: Capacity + fearless_simd::SimdFloatElement {
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
    const LANES: usize;
    /// Fills the lanes past the last label. It is far above any cost, and sums of it are finite.
    const PADDING: Self;
}

impl Float for f32 {
    type Vector<S: Simd> = f32x16<S>;
    const LANES: usize = 16;
    const PADDING: Self = 1e34;
}

impl Float for f64 {
    type Vector<S: Simd> = f64x8<S>;
    const LANES: usize = 8;
    const PADDING: Self = 1e304;
}

/// Rows of whole vectors, which start on a cache line.
pub struct Rows<F> {
    values: Vec<F>,
    first: usize,
    /// The common row length, unless `starts` has row offsets. An offset lookup delays every load.
    stride: usize,
    starts: Vec<usize>,
}

impl<F: Float> Rows<F> {
    pub fn zeroed(lengths: impl ExactSizeIterator<Item = usize> + Clone) -> Result<Self> {
        let padded = lengths.map(|len| len.next_multiple_of(F::LANES));
        let stride = padded.clone().max().unwrap_or(0);
        let (mut starts, mut end) = (Vec::new(), stride * padded.len());
        if padded.clone().any(|len| len != stride) {
            (starts, end) = (vec![0], 0);
            starts.extend(padded.map(|len| (end += len, end).1));
        }
        let values = memory::zeroed::<F>(end + F::LANES)?;
        Ok(Self { first: values.as_ptr().align_offset(64).min(F::LANES), values, stride, starts })
    }

    #[inline(always)]
    fn span(&self, row: usize) -> Range<usize> {
        match self.starts.is_empty() {
            true => self.first + row * self.stride..self.first + (row + 1) * self.stride,
            false => self.first + self.starts[row]..self.first + self.starts[row + 1],
        }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[F] {
        &self.values[self.span(row)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [F] {
        let span = self.span(row);
        &mut self.values[span]
    }
}

#[inline(always)]
pub fn reduce_min<S: Simd, F: Float>(simd: S, values: &[F]) -> F {
    let mut min_cost = load(simd, values, 0);
    for offset in (F::LANES..values.len()).step_by(F::LANES) {
        min_cost = min(simd, min_cost, load(simd, values, offset));
    }
    vectorize!(simd, min_cost.reduce_min())
}

#[inline(always)]
pub fn load<S: Simd, F: Float>(simd: S, values: &[F], offset: usize) -> F::Vector<S> {
    vectorize!(simd, F::Vector::<S>::from_slice(simd, &values[offset..offset + F::LANES]))
}

#[inline(always)]
pub fn store<S: Simd, F: Float>(simd: S, vector: F::Vector<S>, values: &mut [F], offset: usize) {
    vectorize!(simd, vector.store_slice(&mut values[offset..offset + F::LANES]));
}

#[inline(always)]
pub fn min<S: Simd, V: SimdFloat<S>>(simd: S, a: V, b: V) -> V {
    vectorize!(simd, a.min(b))
}
