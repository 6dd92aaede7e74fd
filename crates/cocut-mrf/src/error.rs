//! The error type, and argument checks.

use cocut_core::ErrorKind;
use cocut_core::memory::OutOfMemory;

/// An error in constructing or minimising an energy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A cost or weight is NaN or minus infinity.
    #[error("{place} is {value}")]
    NotANumber {
        /// The location of the value.
        place: String,
        /// Its value.
        value: f64,
    },
    /// An array's shape does not match the energy.
    #[error("{what} must have shape {expected:?}, got {found:?}")]
    Shape {
        /// The name of the array.
        what: String,
        /// The expected shape.
        expected: Vec<usize>,
        /// The actual shape.
        found: Vec<usize>,
    },
    /// The hard constraints contradict each other.
    #[error("the energy forbids every labelling{}", format_variable(.variable))]
    Infeasible {
        /// A variable whose labels are all forbidden, if one is known.
        variable: Option<usize>,
    },
    /// The solver found no feasible labelling, but did not prove that none exists.
    #[error("no feasible labelling was found{}", format_bound(.lower_bound))]
    NoneFound {
        /// No feasible labelling has less energy.
        lower_bound: Option<f64>,
    },
    /// Ishikawa's construction does not apply.
    #[error("the term between variables {first} and {second} is not convex and finite")]
    NotConvex {
        /// The tail of the non-convex edge.
        first: usize,
        /// The head of the non-convex edge.
        second: usize,
    },
    /// The energy of some labelling could overflow its type.
    #[error(
        "the costs are too large to sum in 64 bits; use infinity or `MAX` for hard constraints"
    )]
    Overflow,
    /// The problem exceeds a size limit.
    #[error("too many {what}: {count} exceeds the limit of {limit}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The actual count.
        count: u128,
        /// The maximum count.
        limit: u128,
    },
    /// An option or argument is invalid.
    #[error("{0}")]
    Invalid(String),
    /// A binary problem could not be solved, for instance for lack of memory.
    #[error(transparent)]
    Qpbo(#[from] cocut_qpbo::Error),
}

impl Error {
    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Qpbo(cause) => cause.kind(),
            Self::Overflow => ErrorKind::Overflow,
            Self::TooLarge { .. } => ErrorKind::TooLarge,
            _ => ErrorKind::InvalidInput,
        }
    }
}

impl From<OutOfMemory> for Error {
    fn from(error: OutOfMemory) -> Self {
        cocut_flow::Error::from(error).into()
    }
}

fn format_variable(variable: &Option<usize>) -> String {
    variable
        .map_or_else(String::new, |variable| format!(": variable {variable} has no allowed label"))
}

fn format_bound(bound: &Option<f64>) -> String {
    bound.map_or_else(String::new, |bound| format!("; the lower bound is {bound}"))
}

impl From<cocut_flow::Error> for Error {
    fn from(error: cocut_flow::Error) -> Self {
        Self::Qpbo(error.into())
    }
}

impl From<cocut_dual::Error> for Error {
    fn from(error: cocut_dual::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

pub fn check_shape(what: &str, found: &[usize], expected: &[usize]) -> Result<(), Error> {
    if found == expected {
        return Ok(());
    }
    Err(Error::Shape { what: what.into(), expected: expected.into(), found: found.into() })
}

pub fn check_count(what: &'static str, count: u128, limit: usize) -> Result<usize, Error> {
    let limit = limit as u128;
    if count > limit { Err(Error::TooLarge { what, count, limit }) } else { Ok(count as usize) }
}

/// The saturating product of `lengths`.
pub fn product(lengths: impl IntoIterator<Item = usize>) -> u128 {
    lengths.into_iter().fold(1, |product, len| product.saturating_mul(len as u128))
}

/// Returns [`Error::Invalid`] with a formatted message unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
