//! The files that `cocut cosegment` reads and writes.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use cocut::image::{Mask, Photo, PhotoSource, Preview, photos_in};

use super::Arguments;
use super::output_directory::{check_no_foreign_files, get_overview_path};
use crate::console::Console;
use crate::outputs::{Output, check_outputs};
use crate::paths::{check_unique_stems, get_png_path, get_stem, list_photos};

const SUBDIRECTORIES: [&str; 2] = ["masks", "cutouts"];

/// The files of one photo.
pub struct Job {
    pub photo: PathBuf,
    pub scribbles: Option<PathBuf>,
    mask: Output,
    cutout: Output,
    /// A pipe can be read only once, so its photo is kept.
    piped_photo: OnceLock<Photo>,
}

/// The data retained for the overview and the report after a photo's outputs are written.
pub struct PhotoSummary {
    pub preview: Preview,
    pub is_empty: bool,
}

/// Creates a job for each photo, and checks that no output replaces an input or another output.
pub fn create_jobs(arguments: &Arguments, console: &Console) -> Result<Vec<Job>> {
    let photos = arguments.photos.iter().map(|path| list_input_photos(path));
    let photos = photos.collect::<Result<Vec<_>>>()?.concat();
    check_unique_stems(&photos)?;
    let scribbles = arguments.scribbles.as_ref().map(|path| list_scribbles(path, &photos));
    let scribbles = scribbles.transpose()?.unwrap_or_default();
    let create_job = |photo: &PathBuf| {
        let paths = SUBDIRECTORIES.map(|name| get_png_path(&arguments.output.join(name), photo));
        let [mask, cutout] = paths.map(Output::new);
        let scribbles = scribbles.iter().find(|file| get_stem(file) == get_stem(photo)).cloned();
        Job { photo: photo.clone(), scribbles, mask, cutout, piped_photo: OnceLock::new() }
    };
    let jobs: Vec<_> = photos.iter().map(create_job).collect();

    let inputs = [photos, scribbles, arguments.energy.list_start_masks()].concat();
    let inputs: Vec<_> = inputs.iter().chain(&arguments.features.weights).collect();
    let overview = Output::new(get_overview_path(&arguments.output));
    let outputs = || jobs.iter().flat_map(|job| [&job.mask, &job.cutout]).chain([&overview]);
    check_outputs(&inputs, &Vec::from_iter(outputs().map(|path| (Some(path), &[][..]))), console)?;
    if !arguments.overwrite {
        let existing: Vec<_> = outputs().filter(|path| path.is_file()).collect();
        check_no_foreign_files(&arguments.output, &existing)?;
    }
    Ok(jobs)
}

/// Lists the photos at `path`, excluding the overview if `path` is an earlier output directory.
fn list_input_photos(path: &Path) -> Result<Vec<PathBuf>> {
    let mut photos = list_photos(path)?;
    if SUBDIRECTORIES.iter().all(|name| path.join(name).is_dir()) {
        photos.retain(|photo| *photo != get_overview_path(path));
    }
    Ok(photos)
}

/// Lists the scribble files in `directory`. Each must have the stem of one of `photos`.
fn list_scribbles(directory: &Path, photos: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let files = photos_in(directory).context("--scribbles takes a directory of images")?;
    ensure!(!files.is_empty(), "there are no scribbles directly in {}", directory.display());
    check_unique_stems(&files)?;
    for file in &files {
        let known = photos.iter().any(|photo| get_stem(photo) == get_stem(file));
        ensure!(known, "the scribbles {} are not named like any of the photos", file.display());
    }
    Ok(files)
}

impl PhotoSource for Job {
    fn photo(&self) -> Result<Cow<'_, Photo>, cocut::image::Error> {
        if let Some(photo) = self.piped_photo.get() {
            return Ok(Cow::Borrowed(photo));
        }
        let photo = Photo::open(&self.photo)?;
        Ok(match self.photo.is_file() {
            true => Cow::Owned(photo),
            false => Cow::Borrowed(self.piped_photo.get_or_init(|| photo)),
        })
    }
}

impl Job {
    pub fn write(&self, photo: &Photo, mask: &Mask) -> Result<PhotoSummary> {
        mask.clone().with_metadata(photo.metadata().clone()).save(self.mask.stage()?)?;
        photo.cutout(mask)?.save(self.cutout.stage()?)?;
        let preview = Preview::new(photo, mask).context("cannot make the overview")?;
        Ok(PhotoSummary { preview, is_empty: mask.area() == 0 })
    }
}
