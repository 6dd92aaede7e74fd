//! Listing the photos in a directory.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::{Error, Result};

/// Includes formats that cannot be read, so that such a photo is an error and is not left out.
const PHOTO_EXTENSIONS: &[&str] = &[
    "arw", "avif", "bmp", "cr2", "cr3", "dng", "gif", "heic", "heif", "jfif", "jp2", "jpe", "jpeg",
    "jpg", "jxl", "nef", "orf", "pam", "pbm", "pgm", "png", "pnm", "ppm", "raf", "rw2", "tif",
    "tiff", "webp",
];

/// The files directly in `directory` that have a photo extension, sorted by name.
///
/// Hidden files, subdirectories and files such as notes or `Thumbs.db` are skipped.
pub fn photos_in(directory: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let directory = directory.as_ref();
    let mut paths = fs::read_dir(directory)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        .map_err(|cause| Error::read(directory, cause))?;
    paths.retain(|path| has_photo_extension(path) && !path.is_dir());
    paths.sort();
    Ok(paths)
}

fn has_photo_extension(path: &Path) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let extension = path.extension().unwrap_or_default();
    !hidden && PHOTO_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
