//! Input paths: listing directories and comparing file names.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

/// Returns the photos in `path` if it is a directory, and otherwise `path` itself.
pub fn list_photos(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let photos = cocut::image::photos_in(path)?;
    ensure!(!photos.is_empty(), "there are no images directly in {}", path.display());
    Ok(photos)
}

/// Returns `directory/STEM.png`, where `STEM` is the stem of `photo`.
pub fn get_png_path(directory: &Path, photo: &Path) -> PathBuf {
    let mut name = get_stem(photo).to_owned();
    name.push(".png");
    directory.join(name)
}

/// A file's name without its extension.
pub fn get_stem(path: &Path) -> &OsStr {
    path.file_stem().unwrap_or_default()
}

/// Whether a name ends in a dot and this lower-case extension, in any case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.to_string_lossy().to_lowercase().ends_with(&format!(".{extension}"))
}

/// Fails if two files have the same stem. Case is ignored, as many file systems ignore it.
pub fn check_unique_stems(paths: &[PathBuf]) -> Result<()> {
    let mut seen = HashMap::new();
    for path in paths {
        if let Some(first) = seen.insert(get_stem(path).to_string_lossy().to_lowercase(), path) {
            let (first, second) = (first.display(), path.display());
            bail!("{first} and {second} have the same name, as their masks would; rename one");
        }
    }
    Ok(())
}
