//! Layer normalisation, softmax and GELU, applied to every token of a panel.

use cocut_core::dispatch;
use fearless_simd::prelude::*;

use super::{Kernel, PANEL_WIDTH, Row};

impl Kernel {
    /// Layer normalisation: zero mean and unit variance in each lane, then a gain and a bias.
    pub fn layer_norm(self, rows: &[Row], gain: &[f32], bias: &[f32], output: &mut [Row]) {
        dispatch!(self.level, simd => layer_norm(simd, rows, gain, bias, output));
    }

    /// The numerators of a base-2 softmax: replaces `x` by `2^(x - max)`, where `max` is its
    /// lane's maximum. Returns each lane's sum.
    pub fn exp2_shifted(self, rows: &mut [Row]) -> Row {
        dispatch!(self.level, simd => exp2_shifted(simd, rows))
    }

    /// Divides each row by `divisor`, lane by lane.
    pub fn divide(self, rows: &mut [Row], divisor: &Row) {
        let factors = divisor.0.map(f32::recip);
        dispatch!(self.level, _ => for row in rows {
            for (value, factor) in row.0.iter_mut().zip(factors) {
                *value *= factor;
            }
        });
    }

    /// The Gaussian error linear unit.
    pub fn gelu(self, rows: &mut [Row]) {
        dispatch!(self.level, simd => gelu(simd, bytemuck::cast_slice_mut(rows)));
    }
}

#[inline(always)]
fn layer_norm<S: Simd>(simd: S, rows: &[Row], gain: &[f32], bias: &[f32], output: &mut [Row]) {
    const EPSILON: f32 = 1e-6;
    let count = rows.len() as f32;
    for lane in (0..PANEL_WIDTH).step_by(S::f32s::LEN) {
        let lanes = lane..lane + S::f32s::LEN;
        let zero = S::f32s::splat(simd, 0.0);
        let (mut sum, mut squares) = (zero, zero);
        for row in rows {
            sum += S::f32s::from_slice(simd, &row.0[lanes.clone()]);
        }
        let mean = sum / count;
        for row in rows {
            let centered = S::f32s::from_slice(simd, &row.0[lanes.clone()]) - mean;
            squares = centered.mul_add(centered, squares);
        }
        let scale = (squares / count + EPSILON).sqrt().recip();
        for ((row, output), (&gain, &bias)) in
            rows.iter().zip(&mut *output).zip(gain.iter().zip(bias))
        {
            let centered = S::f32s::from_slice(simd, &row.0[lanes.clone()]) - mean;
            (centered * scale).mul_add(gain, bias).store_slice(&mut output.0[lanes.clone()]);
        }
    }
}

#[inline(always)]
fn exp2_shifted<S: Simd>(simd: S, rows: &mut [Row]) -> Row {
    let mut sums = Row([0.0; PANEL_WIDTH]);
    for lane in (0..PANEL_WIDTH).step_by(S::f32s::LEN) {
        let lanes = lane..lane + S::f32s::LEN;
        let mut max = S::f32s::splat(simd, f32::MIN);
        for row in &*rows {
            max = max.max(S::f32s::from_slice(simd, &row.0[lanes.clone()]));
        }
        let mut sum = S::f32s::splat(simd, 0.0);
        for row in &mut *rows {
            let values = &mut row.0[lanes.clone()];
            let power = exp2::<S>(S::f32s::from_slice(simd, values) - max);
            power.store_slice(values);
            sum += power;
        }
        sum.store_slice(&mut sums.0[lanes]);
    }
    sums
}

/// `x * Phi(x)`, with the normal tail of Abramowitz and Stegun, formula 26.2.17.
#[inline(always)]
fn gelu<S: Simd>(simd: S, values: &mut [f32]) {
    const TAIL: [f32; 5] = [1.330_274_4, -1.821_256, 1.781_477_9, -0.356_563_78, 0.319_381_53];
    const DENSITY_AT_ZERO: f32 = 0.398_942_3;
    for values in values.chunks_exact_mut(S::f32s::LEN) {
        let x = S::f32s::from_slice(simd, values);
        let t = x.abs().mul_add(0.231_641_9, 1.0).recip();
        let density = exp2::<S>(x * x * (-0.5 * std::f32::consts::LOG2_E)) * DENSITY_AT_ZERO;
        let tail = evaluate_polynomial::<S>(t, &TAIL) * t * density;
        (x.max(0.0) - x.abs() * tail).store_slice(values);
    }
}

/// `2^power` for `power <= 0`, with a relative error of about 3e-6. It is clamped at `2^-60`, since
/// subnormal numbers are slow.
#[inline(always)]
fn exp2<S: Simd>(power: S::f32s) -> S::f32s {
    const TAYLOR: [f32; 6] =
        [0.001_333_355_8, 0.009_618_129, 0.055_504_11, 0.240_226_5, std::f32::consts::LN_2, 1.0];
    // Adding this rounds to an integer, which ends up in the lowest mantissa bits.
    const ROUNDING_BIAS: f32 = 1.5 * (1 << 23) as f32;
    let power = power.max(-60.0);
    let shifted = power + ROUNDING_BIAS;
    let fraction = evaluate_polynomial::<S>(power - (shifted - ROUNDING_BIAS), &TAYLOR);
    S::f32s::from_bits(fraction.to_bits() + (shifted.to_bits() << 23))
}

/// Horner's method. `coefficients` starts with the highest degree.
#[inline(always)]
fn evaluate_polynomial<S: Simd>(x: S::f32s, coefficients: &[f32]) -> S::f32s {
    let mut sum = x.mul_add(coefficients[0], coefficients[1]);
    for &coefficient in &coefficients[2..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}
