//! Transactional replacement of several files.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::atomic::{STAGED_PREFIX, create_sibling, is_stream, resolve_links};
use crate::{Error, Result};

/// A staged file's name ends in this many characters of its output's, which select the format.
const SUFFIX_LENGTH: usize = 16;

/// Outputs that are written under temporary names, and renamed together by [`commit`](Self::commit).
/// Dropping it removes the files that are still staged, and the directories created for them.
#[derive(Debug, Default)]
pub struct OutputTransaction(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    files: Vec<StagedFile>,
    /// Parents come first.
    new_directories: Vec<PathBuf>,
}

#[derive(Debug)]
struct StagedFile {
    path: PathBuf,
    /// The output as the caller named it.
    output: PathBuf,
    /// The output with symbolic links resolved.
    target: PathBuf,
}

impl OutputTransaction {
    /// A transaction without files.
    pub const fn new() -> Self {
        Self(Mutex::new(State { files: Vec::new(), new_directories: Vec::new() }))
    }

    /// Fails unless `output` can be written. Nothing is left on disk.
    pub fn check_writable(&self, output: &Path) -> Result<()> {
        let check = || {
            if output.is_dir() {
                return Err(io::Error::other("it is a directory"));
            } else if is_stream(output) {
                return Ok(());
            }
            let target = resolve_links(output)?;
            let directory =
                target.ancestors().skip(1).find(|path| path.exists()).unwrap_or(&target);
            if !directory.is_dir() {
                let message = format!("{} is not a directory", directory.display());
                return Err(io::Error::other(message));
            }
            let _state = self.lock_state();
            // The temporary file's name would mean nothing to the reader of the message.
            tempfile::tempfile_in(directory).map(drop).map_err(|error| error.kind().into())
        };
        check().map_err(|cause| Error::Write { path: output.into(), cause })
    }

    /// Creates an empty file beside `output`, with the same extension, and returns its path for any
    /// `save` method. A pipe or a device cannot be staged, so its own path is returned.
    pub fn stage(&self, output: &Path) -> Result<PathBuf> {
        if is_stream(output) {
            return Ok(output.into());
        }
        let name = output.file_name().unwrap_or_default().to_string_lossy();
        let suffix = &name
            [name.char_indices().nth_back(SUFFIX_LENGTH - 1).map_or(0, |(offset, _)| offset)..];
        let create = || {
            let target = resolve_links(output)?;
            let mut state = self.lock_state();
            let missing: Vec<_> =
                target.ancestors().skip(1).take_while(|path| !path.exists()).collect();
            state.new_directories.extend(missing.into_iter().rev().map(PathBuf::from));
            let file = create_sibling(&target, STAGED_PREFIX, suffix)?;
            // The file is opened again to be written, even if its target is read-only.
            #[cfg(unix)]
            {
                use std::os::unix::fs::PermissionsExt;
                let mode = file.as_file().metadata()?.permissions().mode();
                file.as_file().set_permissions(fs::Permissions::from_mode(mode | 0o200))?;
            }
            let (_, path) = file.keep()?;
            state.files.push(StagedFile { path: path.clone(), output: output.into(), target });
            Ok(path)
        };
        create().map_err(|cause| Error::Write { path: output.into(), cause })
    }

    /// `message` with the path of each staged file replaced by that of its output.
    pub fn restore_output_paths(&self, message: String) -> String {
        self.lock_state().files.iter().fold(message, |message, file| {
            message.replace(&*file.path.to_string_lossy(), &file.output.to_string_lossy())
        })
    }

    /// Renames every staged file to its output. No write may be in progress.
    pub fn commit(&self) -> Result<()> {
        let mut state = self.lock_state();
        while let Some(StagedFile { path, output, target }) = state.files.last() {
            copy_permissions(target, path)
                .and_then(|()| fs::rename(path, target))
                .map_err(|cause| Error::Write { path: output.clone(), cause })?;
            state.files.pop();
        }
        state.new_directories.clear();
        Ok(())
    }

    /// Rolls back while other threads may still be writing, as on a signal. The process must then
    /// exit: every later call on this transaction blocks, so that nothing is staged again.
    pub fn abort(&self) {
        // The wait is bounded, as this thread may have run out of memory while holding the lock.
        for _ in 0..1000 {
            if let Ok(state) = self.0.try_lock() {
                state.remove_files();
                return std::mem::forget(state);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn remove_files(&self) {
        self.files.iter().for_each(|file| _ = fs::remove_file(&file.path));
        self.new_directories.iter().rev().for_each(|directory| _ = fs::remove_dir(directory));
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.remove_files();
    }
}

/// Gives `path` the permissions of `target`, if that exists.
fn copy_permissions(target: &Path, path: &Path) -> io::Result<()> {
    fs::metadata(target).map_or(Ok(()), |old| fs::set_permissions(path, old.permissions()))
}
