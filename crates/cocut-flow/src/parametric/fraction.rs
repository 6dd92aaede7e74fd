//! Values of the parameter.

use std::cmp::Ordering;
use std::fmt;

/// A quotient of two sums of capacities.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fraction {
    /// From integer capacities, in lowest terms.
    Exact {
        /// The numerator.
        numerator: i64,
        /// The denominator, which is positive.
        denominator: i64,
    },
    /// From float capacities.
    Rounded(f64),
}

impl Fraction {
    /// In lowest terms, if those fit. The denominator must be positive.
    pub(super) fn exact(numerator: i128, denominator: i128) -> Option<Self> {
        let (mut divisor, mut rest) = (denominator, numerator.abs());
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let reduced = |term: i128| i64::try_from(term / divisor).ok();
        Some(Self::Exact { numerator: reduced(numerator)?, denominator: reduced(denominator)? })
    }

    /// The value as a float.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Exact { numerator, denominator } => numerator as f64 / denominator as f64,
            Self::Rounded(value) => value,
        }
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (
                Self::Exact { numerator: a, denominator: b },
                Self::Exact { numerator: c, denominator: d },
            ) => (i128::from(a) * i128::from(d)).cmp(&(i128::from(c) * i128::from(b))),
            _ => self.to_f64().total_cmp(&other.to_f64()),
        }
    }

    /// Whether the two differ by no more than rounding.
    pub(super) fn is_approximately(self, other: Self) -> bool {
        match (self, other) {
            (Self::Rounded(a), Self::Rounded(b)) => (a - b).abs() <= ROUNDING * a.abs(),
            _ => self == other,
        }
    }
}

/// The relative tolerance within which float breakpoints are equal.
pub(super) const ROUNDING: f64 = 1e-13;

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact { numerator, denominator: 1 } => numerator.fmt(f),
            Self::Exact { numerator, denominator } => write!(f, "{numerator}/{denominator}"),
            Self::Rounded(value) => value.fmt(f),
        }
    }
}
