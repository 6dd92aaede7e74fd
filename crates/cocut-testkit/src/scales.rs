//! Float costs of widely different magnitudes, and exact sums for oracles on them.

use std::cmp::Ordering;

use proptest::collection::vec;
use proptest::prelude::*;

/// `len` finite costs of both signs, with magnitudes from 1e-7 to 1e30. All are exact in `f32`.
///
/// Most costs share one small scale. The others are zero, have one of two large scales, or have
/// any scale. Half of the large costs repeat one magnitude, so they can tie and cancel.
pub fn mixed_scale_costs(len: usize) -> impl Strategy<Value = Vec<f64>> {
    let exponents = (-6..3i32, [3..=30i32, 3..=30i32]);
    let percentages = (prop::sample::select(&[3, 10, 25, 50][..]), 0..3u32);
    let samples = vec((0..100u32, 0..100u32, 0..8u32, 0.1..1.0f64), len);
    let inputs = (exponents, percentages, samples);
    inputs.prop_map(|((small, large), (large_percent, signs), samples)| {
        let make_cost = |(scale_draw, sign_draw, kind, mantissa): (u32, u32, u32, f64)| {
            let is_large = scale_draw < large_percent;
            let magnitude = match (is_large, kind) {
                (true, 0..4) => 10f64.powi(large[0]),
                (true, 4..7) => mantissa * 10f64.powi(large[kind as usize % 2]),
                (true, _) => 10f64.powf(30.0 - 37.0 * (mantissa - 0.1) / 0.9),
                (false, 0) => 0.0,
                (false, _) => mantissa * 10f64.powi(small),
            };
            // `signs` is 0 for no negative costs, 1 for small negative costs, and 2 for any.
            let is_negative = sign_draw < 30 && signs > u32::from(is_large);
            f64::from(if is_negative { -magnitude } else { magnitude } as f32)
        };
        samples.into_iter().map(make_cost).collect()
    })
}

/// A sum of finite floats without rounding error: a nonoverlapping expansion (Shewchuk, Discrete &
/// Computational Geometry 18, 1997). Comparisons are exact.
#[derive(Clone, Debug, Default)]
pub struct ExactSum {
    /// Nonzero, in order of increasing magnitude.
    components: Vec<f64>,
    magnitude: f64,
}

impl ExactSum {
    /// Adds a finite term.
    pub fn add_term(&mut self, term: f64) {
        self.magnitude += term.abs();
        let mut carry = term;
        self.components.retain_mut(|component| {
            let sum = carry + *component;
            let rounded = sum - carry;
            *component = (carry - (sum - rounded)) + (*component - rounded);
            carry = sum;
            *component != 0.0
        });
        self.components.extend((carry != 0.0).then_some(carry));
    }

    /// The sum, rounded to a float.
    pub fn to_f64(&self) -> f64 {
        self.components.iter().fold(0.0, |sum, component| sum + component)
    }

    /// The sum of the terms' absolute values, which is the scale for a relative tolerance.
    pub fn magnitude(&self) -> f64 {
        self.magnitude
    }

    /// `self - other`, exactly.
    pub fn subtract(&self, other: &Self) -> Self {
        let mut difference = self.clone();
        other.components.iter().for_each(|component| difference.add_term(-component));
        difference
    }
}

impl FromIterator<f64> for ExactSum {
    fn from_iter<I: IntoIterator<Item = f64>>(terms: I) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|term| sum.add_term(term));
        sum
    }
}

impl From<f64> for ExactSum {
    fn from(term: f64) -> Self {
        Self::from_iter([term])
    }
}

impl PartialEq for ExactSum {
    fn eq(&self, other: &Self) -> bool {
        self.subtract(other).components.is_empty()
    }
}

impl PartialOrd for ExactSum {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        // The largest component has the sign of the sum.
        self.subtract(other).components.last().unwrap_or(&0.0).partial_cmp(&0.0)
    }
}

#[test]
fn exact_sums_keep_small_terms_beside_large_ones() {
    let sum = ExactSum::from_iter([1e30, 1e-7, 3e15, -1e30, -3e15]);
    assert_eq!(sum.to_f64(), 1e-7);
    assert!(ExactSum::from_iter([1e30, 1e-7]) > ExactSum::from(1e30));
    assert!(ExactSum::from_iter([1e30, -1e-7]) < ExactSum::from(1e30));
    assert!(ExactSum::from_iter([1e30, 0.5]) == ExactSum::from_iter([0.25, 1e30, 0.25]));
}
