//! One file's entry in the hub's cache.
//!
//! In a repository's directory, `blobs/SHA256` holds the contents, and `snapshots/COMMIT/NAME` is a
//! relative symbolic link to it. Without symbolic links, the snapshot holds the file itself.
//! Contents are verified on every read and written atomically, so processes need no lock.

use std::fs;
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};

use hf_hub::{Cache, Repo};

use super::{PinnedFile, is_flag_set};
use crate::Error;

pub(super) struct CacheEntry<'a> {
    file: &'a PinnedFile<'a>,
    blob_directory: PathBuf,
    snapshot_directory: PathBuf,
}

impl<'a> CacheEntry<'a> {
    pub fn new(cache: &Path, file: &'a PinnedFile<'a>) -> Self {
        let repository = Repo::model(file.repository.into());
        let blob_directory = cache.join(repository.folder_name()).join("blobs");
        // The hub's tools list and remove only files in a snapshot. If the commit is unknown, the
        // snapshot is named after the contents.
        let commit = file.revision.unwrap_or(file.sha256.get(..40).unwrap_or(file.sha256));
        let snapshot_directory = Cache::new(cache.into()).repo(repository).pointer_path(commit);
        Self { file, blob_directory, snapshot_directory }
    }

    /// Returns the contents of the blob, or of any snapshot's copy that has the right hash.
    pub fn read(&self) -> Option<Vec<u8>> {
        if let Ok(contents) = self.file.read(&self.blob_directory.join(self.file.sha256)) {
            // Adds the snapshot if it is missing. A read-only cache is usable without it.
            _ = self.link_snapshot();
            return Some(contents);
        }
        let snapshots = fs::read_dir(self.snapshot_directory.parent()?).ok()?;
        snapshots.flatten().find_map(|snapshot| self.file.read(&snapshot.path()).ok())
    }

    /// Checks that [`write`](Self::write) can create its files, and leaves nothing behind.
    pub fn check_writable(&self) -> Result<(), Error> {
        for directory in [&self.blob_directory, &self.snapshot_directory] {
            let ancestor = directory.ancestors().find(|path| path.exists());
            let ancestor = ancestor.unwrap_or(Path::new("."));
            // The kind omits the temporary file's name.
            tempfile::tempfile_in(ancestor).map_err(|error| Error::CacheNotWritable {
                directory: ancestor.into(),
                cause: error.kind().into(),
            })?;
        }
        Ok(())
    }

    pub fn write(&self, contents: &[u8]) -> Result<(), Error> {
        // An existing entry is corrupt, or a dangling link.
        _ = fs::remove_file(self.snapshot_directory.join(self.file.name));
        let blob = self.blob_directory.join(self.file.sha256);
        cocut_image::write_atomically(blob, |writer| writer.write_all(contents))?;
        let directory = self.snapshot_directory.clone();
        self.link_snapshot().map_err(|cause| Error::CacheNotWritable { directory, cause })
    }

    /// Makes the blob appear in the snapshot, unless that already has the file.
    fn link_snapshot(&self) -> io::Result<()> {
        fs::create_dir_all(&self.snapshot_directory)?;
        let pointer = self.snapshot_directory.join(self.file.name);
        if !is_flag_set("HF_HUB_DISABLE_SYMLINKS") {
            _ = symlink(PathBuf::from_iter(["..", "..", "blobs", self.file.sha256]), &pointer);
        }
        if pointer.exists() {
            return Ok(());
        }
        // Another process may move the blob first.
        fs::rename(self.blob_directory.join(self.file.sha256), &pointer)
            .or_else(|error| if pointer.exists() { Ok(()) } else { Err(error) })
    }
}
