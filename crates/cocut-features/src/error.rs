//! The error type.

use std::path::PathBuf;

use cocut_core::ErrorKind;

/// Why the model could not be fetched, loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The weights could not be downloaded. Nothing was written.
    #[error("cannot download {url}: {cause}")]
    Download {
        /// The requested URL, with any credentials redacted.
        url: String,
        /// The HTTP, network or configuration error.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The weights are not in the cache, and downloads are disabled.
    #[error("the weights are not in {}, and HF_HUB_OFFLINE forbids a download", cache.display())]
    Offline {
        /// The cache directory.
        cache: PathBuf,
    },
    /// The cache is relative to a home directory that is unknown.
    #[error("cannot resolve the cache's home directory; set HF_HOME to an absolute path")]
    NoCache,
    /// The weights are not in the cache, and it cannot be written. This is checked before a download.
    #[error("cannot write to the cache {}: {cause}; set HF_HUB_CACHE to a writable directory", directory.display())]
    CacheNotWritable {
        /// The directory in the cache.
        directory: PathBuf,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// A file's SHA-256 differs from the pinned one.
    #[error("{place} is not the weights file of {repository}: its SHA-256 must be {sha256}")]
    WrongFile {
        /// Its path or URL.
        place: String,
        /// The requested model.
        repository: String,
        /// The pinned hash.
        sha256: String,
    },
    /// The bytes are not a checkpoint of this architecture.
    #[error("not a checkpoint of DINOv2-small with registers: {0}")]
    Checkpoint(String),
    /// A file could not be read or written, or a photo or argument is invalid.
    #[error(transparent)]
    Image(#[from] cocut_image::Error),
}

impl Error {
    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Image(cause) => cause.kind(),
            Self::WrongFile { .. } | Self::Checkpoint(_) => ErrorKind::InvalidInput,
            Self::CacheNotWritable { cause, .. } => ErrorKind::Io(cause.kind()),
            Self::Download { .. } | Self::Offline { .. } | Self::NoCache => {
                ErrorKind::Io(std::io::ErrorKind::Other)
            }
        }
    }
}
