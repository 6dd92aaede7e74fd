//! Sums of costs whose rounding error is relative to the result, not to the largest term.

use std::ops::{Add, AddAssign};

use crate::Wide;
use crate::cost::{Score, is_integer};

/// A sum with its accumulated rounding error (Ogita, Rump and Oishi, SIAM J. Sci. Comput. 2005).
#[derive(Clone, Copy, Debug, Default)]
pub struct CompensatedSum<W> {
    /// The uncompensated sum, and the number of infinite terms.
    pub score: Score<W>,
    correction: W,
    /// The sum of the finite terms' absolute values. It is zero for integers.
    pub magnitude: f64,
    /// The largest of those absolute values.
    pub max_magnitude: f64,
}

/// The exact value of `first + second - fl(first + second)`: Knuth's TwoSum.
#[inline(always)]
pub fn two_sum_error<W: Wide>(first: W, second: W) -> W {
    let sum = first + second;
    let rounded_second = sum - first;
    (first - (sum - rounded_second)) + (second - rounded_second)
}

impl<W: Wide> CompensatedSum<W> {
    /// The sum of the finite terms.
    pub fn get_value(&self) -> W {
        self.score.value + self.correction
    }

    pub fn get_score(&self) -> Score<W> {
        Score { value: self.get_value(), ..self.score }
    }

    /// The sum, unless a term was infinite.
    pub fn get_finite_value(&self) -> Option<W> {
        self.score.finite().map(|_| self.get_value())
    }

    /// Whether terms cancel so far that one correction term may not be enough.
    pub fn is_ill_conditioned(&self) -> bool {
        self.magnitude > 1e6 * self.get_value().to_f64().abs()
    }

    /// Replaces the value by one that was computed more accurately.
    pub fn set_value(&mut self, value: W) {
        (self.score.value, self.correction) = (value, W::ZERO);
    }

    /// A value that is not above the exact sum of `term_count` terms.
    pub fn get_lower_bound(&self, term_count: usize) -> W {
        let error = (term_count as f64 * W::EPSILON).powi(2) + 2.0 * W::EPSILON;
        self.get_value() - W::from_f64(error * self.magnitude)
    }
}

impl<W: Wide> Add for CompensatedSum<W> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let score = self.score + other.score;
        if is_integer::<W>() {
            return Self { score, ..self };
        }
        let error = two_sum_error(self.score.value, other.score.value);
        Self {
            score,
            correction: self.correction + (other.correction + error),
            magnitude: self.magnitude + other.magnitude,
            max_magnitude: cocut_flow::Total::greater(self.max_magnitude, other.max_magnitude),
        }
    }
}

impl<W: Wide> AddAssign<W> for CompensatedSum<W> {
    #[inline(always)]
    fn add_assign(&mut self, cost: W) {
        let score = Score::new(cost);
        let magnitude = score.value.to_f64().abs();
        *self = *self + Self { score, correction: W::ZERO, magnitude, max_magnitude: magnitude };
    }
}

/// The finite terms of a sum.
#[derive(Default)]
pub struct TermList(pub Vec<f64>);

impl TermList {
    /// The sum with a relative error of at most `f64::EPSILON`, under any cancellation: Priest's
    /// doubly compensated summation (Higham, Accuracy and Stability of Numerical Algorithms, 4.3).
    pub fn sum_accurately(mut self) -> f64 {
        self.0.sort_unstable_by(|a, b| b.abs().total_cmp(&a.abs()));
        let (mut sum, mut correction) = (0.0, 0.0);
        for term in self.0 {
            let corrected = correction + term;
            let partial = sum + corrected;
            let error = two_sum_error(correction, term) + two_sum_error(sum, corrected);
            (sum, correction) = (partial + error, two_sum_error(partial, error));
        }
        sum
    }
}

impl Add for TermList {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

impl<W: Wide> AddAssign<W> for TermList {
    fn add_assign(&mut self, cost: W) {
        self.0.extend((cost != W::INFINITE && cost != W::ZERO).then_some(cost.to_f64()));
    }
}
