//! The error type.

use cocut_core::ErrorKind;

/// Why a file could not be read, or its problem solved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A line of a text file is invalid.
    #[error("line {line}: {message}")]
    Line {
        /// The line number, starting at 1.
        line: u64,
        /// The violated constraint.
        message: String,
    },
    /// An array of a NumPy file is invalid.
    #[error("array `{name}`: {message}")]
    Array {
        /// The array's name.
        name: String,
        /// The violated constraint.
        message: String,
    },
    /// The file as a whole is invalid.
    #[error("{0}")]
    Invalid(String),
    /// The file could be in several formats, and none was specified.
    #[error("the format must be specified: Biq Mac, OR-Library and max-cut files look alike")]
    UnknownFormat,
    /// The solver of binary energies rejected the problem.
    #[error(transparent)]
    Qpbo(#[from] cocut_qpbo::Error),
    /// The solver of multi-label energies rejected the problem.
    #[error(transparent)]
    Mrf(#[from] cocut_mrf::Error),
    /// The max-flow solver rejected the problem.
    #[error(transparent)]
    Flow(#[from] cocut_flow::Error),
}

impl Error {
    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Io(cause) => ErrorKind::Io(cause.kind()),
            Self::Qpbo(cause) => cause.kind(),
            Self::Mrf(cause) => cause.kind(),
            Self::Flow(cause) => cause.kind(),
            _ => ErrorKind::InvalidInput,
        }
    }

    pub(crate) fn array(name: &str, message: impl ToString) -> Self {
        Self::Array { name: name.into(), message: message.to_string() }
    }
}
