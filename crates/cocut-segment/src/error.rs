//! Why a photo could not be segmented.

use cocut_core::ErrorKind;
use cocut_core::progress::Stopped;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of a segmentation.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An image does not fit the photo.
    #[error(transparent)]
    Image(#[from] cocut_image::Error),
    /// The energy could not be minimised. Its variables are pixels, named `[y, x]`.
    #[error(transparent)]
    Qpbo(cocut_qpbo::Error),
    /// The cuts for a ratio failed.
    #[error(transparent)]
    Flow(cocut_flow::Error),
    /// The observer stopped a long cut or search, which has no result until it ends.
    #[error("stopped before there was a result")]
    Stopped,
    /// An option or argument cannot be used.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Image(cause) => cause.kind(),
            Self::Qpbo(cause) => cause.kind(),
            Self::Flow(cause) => cause.kind(),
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

impl From<cocut_flow::Error> for Error {
    fn from(error: cocut_flow::Error) -> Self {
        if error.kind() == ErrorKind::Stopped { Self::Stopped } else { Self::Flow(error) }
    }
}

/// Returns [`Error::Invalid`] with a formatted message.
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::Error::Invalid(format!($($format)*))) };
}
pub(crate) use bail;
