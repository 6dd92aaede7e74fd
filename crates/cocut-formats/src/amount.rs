//! Results whose number type is determined by the input file.

use std::fmt;

use cocut_flow::{Capacity, Total};

/// A flow, an energy or a bound.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    /// An exact value.
    Integer(i128),
    /// A floating-point value.
    Float(f64),
}

impl Amount {
    pub(crate) fn new<C: Capacity>(total: C::Total) -> Self {
        if C::EPSILON == 0.0 { Self::Integer(total.to_i128()) } else { Self::Float(total.to_f64()) }
    }
}

impl From<u32> for Amount {
    #[inline]
    fn from(value: u32) -> Self {
        Self::Integer(value.into())
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
