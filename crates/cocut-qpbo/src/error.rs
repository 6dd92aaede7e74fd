//! Errors, and the argument checks that produce them.

use cocut_core::ErrorKind;
use cocut_core::progress::Stopped;

use crate::Cost;
use crate::cost::is_valid_cost;

pub type Result<T> = std::result::Result<T, Error>;

/// The maximum number of variables, and of pair terms, in an energy.
pub const MAX_SIZE: usize = 1 << 29;

/// An invalid energy or a failed solve. Variables are identified by their coordinates. A failed
/// edit leaves the energy unchanged.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A cost is NaN or minus infinity.
    #[error("a {term} cost of variable {variable:?} is {value}")]
    NotANumber {
        /// The kind of term, such as `"unary"` or `"pair"`.
        term: &'static str,
        /// The term's first variable.
        variable: Vec<usize>,
        /// The cost.
        value: f64,
    },
    /// The merged terms on a pair are not submodular, so one cut cannot minimise the energy.
    #[error(
        "the terms between variables {first:?} and {second:?} are not submodular: \
         E(0,0) + E(1,1) is more than E(0,1) + E(1,0)"
    )]
    NotSubmodular {
        /// One variable.
        first: Vec<usize>,
        /// The other.
        second: Vec<usize>,
    },
    /// The hard constraints contradict each other.
    #[error("the energy forbids every labelling")]
    Infeasible,
    /// No feasible labelling was found, although one may exist.
    #[error("found no feasible labelling; enable `probe` or increase `improve`")]
    NoneFound,
    /// A term names a variable that does not exist.
    #[error("variable {variable} is out of range 0..{count}")]
    NoSuchVariable {
        /// The variable.
        variable: usize,
        /// The number of variables.
        count: usize,
    },
    /// The energy exceeds a size limit.
    #[error("the number of {what} must be at most {limit}, got {count}")]
    TooLarge {
        /// The name of the counted items.
        what: &'static str,
        /// The requested count.
        count: usize,
        /// The maximum count.
        limit: usize,
    },
    /// The capacities or their sum overflow every supported type.
    #[error("the costs are too large to sum in 64 bits; scale them down")]
    Overflow,
    /// An array does not have one entry for each variable.
    #[error("expected {expected} {what}, one for each variable, got {found}")]
    Length {
        /// The name of the array.
        what: &'static str,
        /// The number of variables.
        expected: usize,
        /// Its length.
        found: usize,
    },
    /// An option or argument violates its constraint.
    #[error("{0}")]
    Invalid(String),
    /// The observer cancelled a cut, which has no partial result. A [`Minimizer`](crate::Minimizer)
    /// resumes from its flow on the next solve.
    #[error("stopped by the observer")]
    Stopped,
    /// The max-flow solver failed, for instance for lack of memory.
    #[error(transparent)]
    Flow(cocut_flow::Error),
}

impl Error {
    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Flow(cause) => cause.kind(),
            Self::Overflow => ErrorKind::Overflow,
            Self::TooLarge { .. } => ErrorKind::TooLarge,
            Self::Stopped => ErrorKind::Stopped,
            _ => ErrorKind::InvalidInput,
        }
    }
}

impl From<Stopped> for Error {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}

impl From<cocut_flow::Error> for Error {
    fn from(error: cocut_flow::Error) -> Self {
        match error {
            cocut_flow::Error::NoFiniteCut { .. } => Self::Infeasible,
            cocut_flow::Error::Overflow { .. } => Self::Overflow,
            cocut_flow::Error::Stopped => Self::Stopped,
            other => Self::Flow(other),
        }
    }
}

#[inline]
pub fn check_length(what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, expected, found }) }
}

#[inline]
pub fn check_size(what: &'static str, count: usize) -> Result<()> {
    if count <= MAX_SIZE { Ok(()) } else { Err(Error::TooLarge { what, count, limit: MAX_SIZE }) }
}

#[inline]
pub fn check_variable(variable: usize, count: usize) -> Result<()> {
    if variable < count { Ok(()) } else { Err(Error::NoSuchVariable { variable, count }) }
}

/// Checks a term of an energy that has `count` variables.
#[inline]
pub fn check_term<C: Cost>(
    term: &'static str,
    variables: &[usize],
    costs: &[C],
    count: usize,
) -> Result<()> {
    variables.iter().try_for_each(|&variable| check_variable(variable, count))?;
    costs.iter().find(|&&cost| !is_valid_cost(cost)).map_or(Ok(()), |cost| {
        let variable = variables.first().copied().into_iter().collect();
        Err(Error::NotANumber { term, variable, value: cost.to_f64() })
    })
}

/// Reserves capacity for `more` items, subject to [`MAX_SIZE`].
#[inline]
pub fn reserve<T>(what: &'static str, items: &mut Vec<T>, more: usize) -> Result<()> {
    check_size(what, items.len().saturating_add(more))?;
    let bytes = (items.len() + more).saturating_mul(size_of::<T>());
    items.try_reserve(more).map_err(|_| cocut_flow::Error::OutOfMemory { bytes }.into())
}

/// Converts a derived `weight` back to the cost type.
pub fn narrow_weight<C: Cost>(weight: C::Total) -> Result<C> {
    C::from_total(weight).ok_or_else(|| match C::WIDER {
        Some(wider) => Error::Invalid(format!(
            "a weight of {weight} is too large for {}; use {wider}",
            C::NAME
        )),
        None => Error::Overflow,
    })
}
