//! Matrix multiplication with register tiling, in `f32`.
//!
//! GEMM libraries offer no bfloat16 on the CPU, and would repack both operands on every call.

use cocut_core::dispatch;
use fearless_simd::prelude::*;

use super::{BLOCK_ROWS, Kernel, PANEL_WIDTH, PackedMatrix, Row};

impl Kernel {
    /// `output = matrix * words + bias`.
    pub fn multiply(self, matrix: &PackedMatrix, words: &[Row], output: &mut [Row]) {
        self.matmul(matrix, words, output, false);
    }

    /// `output += matrix * words + bias`.
    pub fn multiply_add(self, matrix: &PackedMatrix, words: &[Row], output: &mut [Row]) {
        self.matmul(matrix, words, output, true);
    }

    fn matmul(self, matrix: &PackedMatrix, words: &[Row], output: &mut [Row], accumulate: bool) {
        #[cfg(target_arch = "x86_64")]
        if self.uses_bf16 {
            // SAFETY: `uses_bf16` is set only after both target features were detected.
            #[expect(unsafe_code, reason = "twice the speed of f32, and no safe wrapper has it")]
            return unsafe { super::matmul_bf16::matmul(matrix, words, output, accumulate) };
        }
        dispatch!(self.level, simd => matmul(simd, matrix, words, output, accumulate));
    }
}

#[inline(always)]
fn matmul<S: Simd>(
    simd: S,
    matrix: &PackedMatrix,
    words: &[Row],
    output: &mut [Row],
    accumulate: bool,
) {
    // The accumulators must stay in registers: AVX-512 and NEON have 32, the others 16.
    // The `const` block keeps the other tile size from being instantiated.
    if const { S::f32s::LEN == 16 || cfg!(target_arch = "aarch64") } {
        matmul_tiled::<S, BLOCK_ROWS>(simd, matrix, words, output, accumulate);
    } else {
        matmul_tiled::<S, { BLOCK_ROWS / 2 }>(simd, matrix, words, output, accumulate);
    }
}

/// Each tile of the output is `ROWS` rows by three vectors.
#[inline(always)]
fn matmul_tiled<S: Simd, const ROWS: usize>(
    simd: S,
    matrix: &PackedMatrix,
    words: &[Row],
    output: &mut [Row],
    accumulate: bool,
) {
    let width = S::f32s::LEN;
    for ((columns, bias), output) in matrix.blocks().zip(output.as_chunks_mut::<BLOCK_ROWS>().0) {
        for lane in (0..PANEL_WIDTH).step_by(3 * width) {
            for top in (0..BLOCK_ROWS).step_by(ROWS) {
                let lanes = |vector: usize| lane + vector * width..lane + (vector + 1) * width;
                let mut sums = [[S::f32s::splat(simd, 0.0); 3]; ROWS];
                for (column, word) in columns.iter().zip(words) {
                    let inputs = [
                        S::f32s::from_slice(simd, &word.0[lanes(0)]),
                        S::f32s::from_slice(simd, &word.0[lanes(1)]),
                        S::f32s::from_slice(simd, &word.0[lanes(2)]),
                    ];
                    for (sums, &weight) in sums.iter_mut().zip(&column[top..top + ROWS]) {
                        for (sum, input) in sums.iter_mut().zip(inputs) {
                            *sum = input.mul_add(weight, *sum);
                        }
                    }
                }
                for (row, sums) in (top..).zip(sums) {
                    for (vector, sum) in sums.into_iter().enumerate() {
                        let output = &mut output[row].0[lanes(vector)];
                        let sum =
                            if accumulate { sum + S::f32s::from_slice(simd, output) } else { sum };
                        (sum + bias[row]).store_slice(output);
                    }
                }
            }
        }
    }
}
