//! Matrix multiplication in bfloat16: `vdpbf16ps` does two multiply-adds per lane.

use std::arch::x86_64::{__m512, __m512bh, _mm512_add_ps, _mm512_dpbf16_ps, _mm512_set1_ps};

use bytemuck::{cast, cast_mut};

use super::{BLOCK_ROWS, PackedMatrix, Row};

#[target_feature(enable = "avx512f,avx512bf16")]
pub(super) fn matmul(matrix: &PackedMatrix, words: &[Row], output: &mut [Row], accumulate: bool) {
    for ((columns, bias), output) in matrix.blocks().zip(output.as_chunks_mut::<BLOCK_ROWS>().0) {
        let mut sums = [[_mm512_set1_ps(0.0); 3]; BLOCK_ROWS];
        for (sums, &bias) in sums.iter_mut().zip(bias) {
            *sums = [_mm512_set1_ps(bias); 3];
        }
        for (column, &word) in columns.iter().zip(words) {
            let inputs: [__m512bh; 3] = cast(word);
            for (sums, &weight) in sums.iter_mut().zip(column) {
                let weight: __m512bh = cast(_mm512_set1_ps(weight));
                for (sum, input) in sums.iter_mut().zip(inputs) {
                    *sum = _mm512_dpbf16_ps(*sum, input, weight);
                }
            }
        }
        let output: &mut [[__m512; 3]; BLOCK_ROWS] = cast_mut(output);
        if accumulate {
            for (output, &sum) in output.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                *output = _mm512_add_ps(*output, sum);
            }
        } else {
            *output = sums;
        }
    }
}
