//! Files that are already in the output directory of `cocut cosegment`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use cocut::image::{Photo, is_overview, photos_in};
use serde_json::Value;

use crate::outputs::Output;
use crate::paths::get_png_path;

pub fn get_overview_path(directory: &Path) -> PathBuf {
    directory.join("overview.png")
}

/// Fails if there are `existing` outputs, unless cocut wrote `directory`.
pub fn check_no_foreign_files(directory: &Path, existing: &[&Output]) -> Result<()> {
    if existing.is_empty() || has_own_overview(directory) || has_own_report(directory) {
        return Ok(());
    }
    let others = match existing.len() - 1 {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    bail!(
        "this run would replace {}{others} in a directory that cocut did not write; choose another \
         output directory, or give --overwrite",
        existing[0]
    )
}

fn has_own_overview(directory: &Path) -> bool {
    let path = get_overview_path(directory);
    path.is_file() && Photo::open(path).is_ok_and(|image| is_overview(&image))
}

/// Many programs write a `report.json`; cocut's has `"generator": "cocut"`.
fn has_own_report(directory: &Path) -> bool {
    let path = directory.join("report.json");
    let read_report = || serde_json::from_slice::<Value>(&fs::read(&path).ok()?).ok();
    path.is_file() && read_report().is_some_and(|report| report["generator"] == "cocut")
}

/// Counts the images in `mask_directory` that are not the mask of one of `photos`.
pub fn count_stale_masks(mask_directory: &Path, photos: &[PathBuf]) -> usize {
    let replaced: HashSet<_> =
        photos.iter().map(|path| get_png_path(mask_directory, path)).collect();
    let masks = photos_in(mask_directory).unwrap_or_default();
    masks.iter().filter(|mask| !replaced.contains(*mask)).count()
}
