//! SIMD kernels on panels of tokens.
//!
//! - A *panel* holds [`PANEL_WIDTH`] tokens, one per SIMD lane, with one [`Row`] per feature.
//!   Reductions over features run down the rows, so no kernel needs a horizontal sum, and weights
//!   are only broadcast.
//! - A *word* is the 32-bit unit of a packed matrix operand: one `f32`, or two bfloat16 values.

mod matmul;
#[cfg(target_arch = "x86_64")]
mod matmul_bf16;
mod matrix;
mod pointwise;

use bytemuck::{Pod, Zeroable};
use fearless_simd::Level;

pub(crate) use matrix::{BLOCK_ROWS, PackedMatrix};

/// Tokens in a panel: three AVX-512 vectors.
pub(crate) const PANEL_WIDTH: usize = 48;

/// One feature of every token in a panel.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [f32; PANEL_WIDTH]);

pub(crate) fn zero_rows(count: usize) -> Vec<Row> {
    vec![Row::zeroed(); count]
}

/// The number format of the operands of matrix products. Accumulators are always `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// bfloat16 on CPUs that multiply it natively (AVX-512 BF16), and `f32` on others.
    #[default]
    Fastest,
    /// `f32` everywhere.
    Full,
}

/// The instruction set and operand format, selected at run time.
#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    level: Level,
    /// True only if the CPU has AVX-512 BF16.
    uses_bf16: bool,
}

impl Kernel {
    pub fn new(precision: Precision) -> Self {
        #[cfg(target_arch = "x86_64")]
        let has_bf16 =
            is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bf16");
        #[cfg(not(target_arch = "x86_64"))]
        let has_bf16 = false;
        Self { level: Level::new(), uses_bf16: has_bf16 && precision == Precision::Fastest }
    }

    /// The number of words that hold `value_count` values.
    pub fn packed_len(self, value_count: usize) -> usize {
        if self.uses_bf16 { value_count.div_ceil(2) } else { value_count }
    }

    /// Packs an even number of rows in place, as the right operand of a product.
    pub fn pack_rows(self, rows: &mut [Row]) -> &[Row] {
        let word_count = self.packed_len(rows.len());
        if self.uses_bf16 {
            cocut_core::dispatch!(self.level, _ => {
                for word in 0..word_count {
                    let (low, high) = (rows[2 * word], rows[2 * word + 1]);
                    for lane in 0..PANEL_WIDTH {
                        rows[word].0[lane] = pack_bf16_pair(low.0[lane], high.0[lane]);
                    }
                }
            });
        }
        &rows[..word_count]
    }

    /// Packs an even number of consecutive values in place.
    #[inline]
    pub fn pack_values(self, values: &mut [f32]) -> &[f32] {
        let word_count = self.packed_len(values.len());
        if self.uses_bf16 {
            for word in 0..word_count {
                values[word] = pack_bf16_pair(values[2 * word], values[2 * word + 1]);
            }
        }
        &values[..word_count]
    }

    /// One kernel for each instruction set that this CPU has.
    #[cfg(test)]
    fn list_available() -> Vec<Self> {
        let best = Level::new();
        let mut levels = vec![Level::baseline(), best];
        #[cfg(target_arch = "x86_64")]
        levels.extend(best.as_avx2().map(Level::Avx2));
        let full = levels.into_iter().map(|level| Self { level, uses_bf16: false });
        full.chain([Self::new(Precision::Fastest)]).collect()
    }
}

/// Rounds two values to bfloat16 and packs them into one word.
#[inline(always)]
fn pack_bf16_pair(low: f32, high: f32) -> f32 {
    let round = |value: f32| value.to_bits().wrapping_add(0x8000);
    f32::from_bits(round(low) >> 16 | round(high) & 0xffff_0000)
}

#[cfg(test)]
mod tests;
