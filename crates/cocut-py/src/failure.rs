//! Maps Rust errors to Python exceptions with the same message.

use std::io;

use cocut::{ErrorKind, coseg, features, flow, image, mrf, qpbo, segment, vision};
use pyo3::exceptions::{PyMemoryError, PyOSError, PyOverflowError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// An exception. It can be made on any thread.
pub struct Failure(PyErr);

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn invalid(message: impl ToString) -> Self {
        Self(PyValueError::new_err(message.to_string()))
    }

    pub fn overflow(message: impl ToString) -> Self {
        Self(PyOverflowError::new_err(message.to_string()))
    }

    pub fn stopped() -> Self {
        Self(PyRuntimeError::new_err("stopped by the callback before there was a result"))
    }

    pub fn system(message: impl ToString) -> Self {
        Self(PyOSError::new_err(message.to_string()))
    }

    pub fn memory(message: impl ToString) -> Self {
        Self(PyMemoryError::new_err(message.to_string()))
    }

    fn from_kind(kind: ErrorKind, message: String) -> Self {
        match kind {
            ErrorKind::Overflow => Self::overflow(message),
            ErrorKind::TooLarge => Self::memory(message),
            ErrorKind::Stopped => Self::stopped(),
            ErrorKind::Io(kind) => Self(io::Error::new(kind, message).into()),
            _ => Self::invalid(message),
        }
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

macro_rules! impl_from_errors {
    ($($library:ident),*) => {$(
        impl From<$library::Error> for Failure {
            fn from(error: $library::Error) -> Self {
                Self::from_kind(error.kind(), error.to_string())
            }
        }
    )*};
}
impl_from_errors!(coseg, flow, image, mrf, qpbo, segment, vision);

impl From<features::Error> for Failure {
    fn from(error: features::Error) -> Self {
        let is_unavailable =
            matches!(error.kind(), ErrorKind::Io(_)) && !matches!(error, features::Error::Image(_));
        let hint = "; pass a local copy as weights=, or use features=\"color\"";
        Self::from_kind(error.kind(), format!("{error}{}", if is_unavailable { hint } else { "" }))
    }
}
