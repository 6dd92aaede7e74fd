//! The error type.

use std::io;
use std::path::{Path, PathBuf};

use cocut_core::ErrorKind;

use crate::MAX_PIXELS;

pub(crate) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Why an image could not be read, made, compared or written. Sizes are `[width, height]`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or directory could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file or directory.
        path: PathBuf,
        /// The cause.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A file could not be written. Whatever was there before is unchanged.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The cause.
        cause: io::Error,
    },
    /// The data is in no format that this crate reads.
    #[error("not a JPEG, PNG, WebP, TIFF, BMP, GIF or PNM image")]
    UnknownFormat,
    /// An image has no pixels, or more than [`MAX_PIXELS`].
    #[error("an image of {}x{} pixels is outside the limit of 1 to {MAX_PIXELS} pixels", size[0], size[1])]
    Size {
        /// Its size.
        size: [usize; 2],
    },
    /// A buffer does not hold one value for each pixel.
    #[error("{found} values do not make an image of {}x{} pixels", size[0], size[1])]
    Length {
        /// The size of the image.
        size: [usize; 2],
        /// The length of the buffer.
        found: usize,
    },
    /// Two images that must match do not.
    #[error("the sizes differ: {}x{} and {}x{}", first[0], first[1], second[0], second[1])]
    SizesDiffer {
        /// One size.
        first: [usize; 2],
        /// The other.
        second: [usize; 2],
    },
    /// The caller's function could not describe the photo.
    #[error("cannot describe the photo: {0}")]
    Describe(Box<dyn std::error::Error + Send + Sync>),
    /// An option or argument is invalid.
    #[error("{0}")]
    Invalid(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn read(path: &Path, cause: impl Into<Failure>) -> Self {
        Self::Read { path: path.into(), cause: cause.into() }
    }

    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            // Decoders report damaged data as I/O errors too, but without an OS error code.
            Self::Read { cause, .. } => match cause.downcast_ref::<io::Error>() {
                Some(cause) if cause.raw_os_error().is_some() => ErrorKind::Io(cause.kind()),
                _ => ErrorKind::InvalidInput,
            },
            Self::Write { cause, .. } => ErrorKind::Io(cause.kind()),
            _ => ErrorKind::InvalidInput,
        }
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
