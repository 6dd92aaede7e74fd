//! Why photos could not be cosegmented.

use cocut_core::ErrorKind;
use cocut_core::progress::Stopped;

use crate::{Model, Optimizer};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of a cosegmentation.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to compare a photo with.
    #[error("cosegmentation needs at least two photos of the object, but got {0}")]
    TooFewPhotos(usize),
    /// A model that compares two histograms got more photos.
    #[error(
        "the {model} model compares exactly two photos, but got {photos}; boykov-jolly takes any number"
    )]
    NotAPair {
        /// The model.
        model: Model,
        /// How many photos there were.
        photos: usize,
    },
    /// An optimiser would exceed [`Options::memory_limit`](crate::Options::memory_limit).
    #[error(
        "the {model} model with the optimizer {optimizer} needs about {} GB for these photos, and \
         the limit is {} GB; shrink them to a long side of {long_side} pixels",
        needed.div_ceil(1_000_000) as f64 / 1e3,
        *limit as f64 / 1e9
    )]
    TooLarge {
        /// The model.
        model: Model,
        /// The optimiser that builds the graph.
        optimizer: Optimizer,
        /// About how many bytes it needs.
        needed: u64,
        /// How many it may use.
        limit: u64,
        /// About what the longest side of any photo must shrink to.
        long_side: usize,
    },
    /// The observer asked to stop before there were any masks.
    #[error("stopped by the observer")]
    Stopped,
    /// An option cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// Two or more photos could not be read. A single one gives [`Error::Image`].
    #[error("{} photos cannot be read:{}", .0.len(), format_lines(.0))]
    UnreadablePhotos(Vec<cocut_image::Error>),
    /// An image does not fit its photo.
    #[error(transparent)]
    Image(#[from] cocut_image::Error),
    /// A photo could not be cut.
    #[error(transparent)]
    Segment(cocut_segment::Error),
    /// A binary energy could not be minimised.
    #[error(transparent)]
    Qpbo(cocut_qpbo::Error),
    /// A parametric cut failed.
    #[error(transparent)]
    Flow(cocut_flow::Error),
    /// A dual could not be maximised.
    #[error(transparent)]
    Dual(#[from] cocut_dual::Error),
}

impl Error {
    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Image(cause) => cause.kind(),
            Self::Segment(cause) => cause.kind(),
            Self::Qpbo(cause) => cause.kind(),
            Self::Flow(cause) => cause.kind(),
            Self::Dual(cause) => cause.kind(),
            Self::UnreadablePhotos(causes) => {
                causes.first().map_or(ErrorKind::InvalidInput, |cause| cause.kind())
            }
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

impl From<cocut_segment::Error> for Error {
    fn from(error: cocut_segment::Error) -> Self {
        if error.kind() == ErrorKind::Stopped { Self::Stopped } else { Self::Segment(error) }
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

fn format_lines(errors: &[cocut_image::Error]) -> String {
    errors.iter().flat_map(|error| ["\n  ".into(), error.to_string()]).collect()
}

/// Returns [`Error::Invalid`] with a formatted message.
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::Error::Invalid(format!($($format)*))) };
}
pub(crate) use bail;
