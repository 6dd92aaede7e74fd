//! The published weights, pinned by revision and hash.

use std::path::Path;

use crate::hub::PinnedFile;
use crate::{Error, Hub};

/// The commit of [`Weights::DINO`].
const DINO_REVISION: &str = "0d9846e56b43a21fa46d7f3f5070f0506a5795a9";

/// The `model.safetensors` of a model on the Hugging Face hub, pinned to its contents.
///
/// [`Weights::DINO`] is downloaded from a fixed commit, and any other file from the branch `main`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weights<'a> {
    /// The model's name, as `owner/name`.
    pub repository: &'a str,
    /// The file's size in bytes.
    pub bytes: u64,
    /// The file's hash, in lower-case hexadecimal.
    pub sha256: &'a str,
}

impl<'a> Weights<'a> {
    /// DINOv2-small with registers, by Meta (Apache-2.0, 88 MB).
    pub const DINO: Weights<'static> = Weights {
        repository: "facebook/dinov2-with-registers-small",
        bytes: 88_256_200,
        sha256: "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7",
    };

    /// Reads and verifies a local copy. `path` is the file or its directory.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
        self.to_pinned_file().read(path.as_ref())
    }

    /// Reads the cached copy, or else downloads, verifies and caches one.
    ///
    /// `progress(received, total)` is called only during a download. Transient failures are
    /// retried, and resume at the last byte received. Nothing is written until the whole file is
    /// verified, and a corrupt copy in the cache is replaced.
    pub fn fetch(&self, hub: &Hub, mut progress: impl FnMut(u64, u64)) -> Result<Vec<u8>, Error> {
        hub.fetch(&self.to_pinned_file(), &mut progress)
    }

    fn to_pinned_file(self) -> PinnedFile<'a> {
        PinnedFile {
            repository: self.repository,
            revision: (self == Weights::DINO).then_some(DINO_REVISION),
            name: "model.safetensors",
            size: self.bytes,
            sha256: self.sha256,
        }
    }
}
