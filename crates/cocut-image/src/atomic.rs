//! Atomic file replacement.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Starts the name of each file of an [`OutputTransaction`](crate::OutputTransaction).
pub(crate) const STAGED_PREFIX: &str = ".cocut-staged-";
const MAX_SYMBOLIC_LINKS: usize = 40;

/// Writes a file beside `path` and then renames it, so that `path` is never half-written.
///
/// Missing directories are created, a symbolic link is followed, and a replaced file keeps its
/// permissions. A pipe, a device or `/dev/stdout` is written directly, and so is a file that an
/// [`OutputTransaction`](crate::OutputTransaction) has staged. The writer can also seek.
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    let mut write = Some(write);
    replace_file(path.as_ref(), &mut |writer| write.take().map_or(Ok(()), |write| write(writer)))
}

fn replace_file(
    path: &Path,
    write: &mut dyn FnMut(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    let mut fill = |file: &File| {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        write(&mut writer).and_then(|()| writer.flush())
    };
    let written = if is_stream(path) {
        File::options().append(true).open(path).and_then(|file| fill(&file))
    } else if is_staged(path) {
        // It is never created here, so a transaction that was aborted leaves no file.
        File::options().write(true).truncate(true).open(path).and_then(|file| fill(&file))
    } else {
        resolve_links(path).and_then(|target| {
            let temporary = create_sibling(&target, ".cocut", "")?;
            fill(temporary.as_file())?;
            temporary.persist(target).map(drop).map_err(|failure| failure.error)
        })
    };
    written.map_err(|cause| Error::Write { path: path.into(), cause })
}

/// Whether a rename would replace a pipe or a device itself, or the file that a shell has opened.
pub(crate) fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream))
        || fs::metadata(path).is_ok_and(|existing| !existing.is_file())
}

fn is_staged(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(STAGED_PREFIX))
}

/// The file that `path` leads to, which need not exist.
pub(crate) fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_SYMBOLIC_LINKS {
        let Ok(link) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(link);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// A temporary file in the directory of `target`, with the permissions of `target` if that exists.
pub(crate) fn create_sibling(
    target: &Path,
    prefix: &str,
    suffix: &str,
) -> io::Result<NamedTempFile> {
    let directory = target.parent().unwrap_or(target);
    fs::create_dir_all(directory)?;
    // `create_new` gives the permissions of any new file; tempfile's own are private.
    let mut names = tempfile::Builder::new();
    let file =
        names.prefix(prefix).suffix(suffix).make_in(directory, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(target) {
        file.as_file().set_permissions(old.permissions())?;
    }
    Ok(file)
}
