//! The error type, and validation of options.

use cocut_core::ErrorKind;
use cocut_core::progress::Stopped;

/// An error of a vision application.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input or an option is invalid.
    #[error("{0}")]
    Invalid(String),
    /// The observer stopped the work before there was any result.
    #[error("stopped before there was a result")]
    Stopped,
    /// An image is invalid, or a file cannot be read or written.
    #[error(transparent)]
    Image(#[from] cocut_image::Error),
    /// A cut failed, for instance for lack of memory.
    #[error(transparent)]
    Qpbo(cocut_qpbo::Error),
    /// The appearance model of an object could not be fitted.
    #[error(transparent)]
    Segment(cocut_segment::Error),
    /// A multi-label energy is invalid or exceeds a limit.
    #[error(transparent)]
    Mrf(#[from] cocut_mrf::Error),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Image(cause) => cause.kind(),
            Self::Qpbo(cause) => cause.kind(),
            Self::Segment(cause) => cause.kind(),
            Self::Mrf(cause) => cause.kind(),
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

impl From<cocut_qpbo::Error> for Error {
    fn from(error: cocut_qpbo::Error) -> Self {
        if error.kind() == ErrorKind::Stopped { Self::Stopped } else { Self::Qpbo(error) }
    }
}

impl From<cocut_segment::Error> for Error {
    fn from(error: cocut_segment::Error) -> Self {
        if error.kind() == ErrorKind::Stopped { Self::Stopped } else { Self::Segment(error) }
    }
}

impl From<cocut_flow::Error> for Error {
    fn from(error: cocut_flow::Error) -> Self {
        cocut_qpbo::Error::from(error).into()
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// Fails unless `value` is in `min..=max`. NaN is out of range.
pub(crate) fn check_range<T: PartialOrd + std::fmt::Display>(
    name: &str,
    value: T,
    [min, max]: [T; 2],
) -> Result<()> {
    require!(min <= value && value <= max, "`{name}` must be from {min} to {max}, got {value}");
    Ok(())
}
