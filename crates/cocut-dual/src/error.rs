//! The error type.

use cocut_core::ErrorKind;

/// An error from a caller's callback. `?` converts to it, and `downcast` converts back.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Why a dual could not be maximised.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options, the multipliers or a value that the problem returned is invalid.
    #[error("{0}")]
    Invalid(String),
    /// A subproblem, or the recovery of a solution, returned this error.
    #[error(transparent)]
    Failed(#[from] Failure),
}

impl Error {
    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Invalid(_) => ErrorKind::InvalidInput,
            Self::Failed(_) => ErrorKind::Callback,
        }
    }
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
