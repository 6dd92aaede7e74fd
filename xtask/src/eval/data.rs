//! Groups of photos with their ground truth and descriptors.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use cocut::features::Dino;
use cocut::image::{Descriptors, Photo, Truth, photos_in, write_atomically};
use cocut::parallel::try_map;
use ndarray::{Array3, Axis, concatenate, s};
use ndarray_npy::{WriteNpyExt, read_npy};

use crate::support::map_all;

pub struct Group {
    pub name: String,
    /// The paths of each photo and of its ground truth.
    pub files: Vec<[PathBuf; 2]>,
}

#[derive(Clone)]
pub struct Sample {
    pub photo: Photo,
    pub truth: Truth,
    pub descriptors: Descriptors,
}

pub struct Extractor {
    pub dino: Dino,
    pub cache: Option<PathBuf>,
}

pub fn list_groups(directory: &Path, limit: Option<usize>) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    for entry in fs::read_dir(directory).with_context(|| format!("cannot read {directory:?}"))? {
        let entry = entry?;
        let (images, masks) = (entry.path().join("images"), entry.path().join("masks"));
        if !images.is_dir() {
            continue;
        }
        let masks = photos_in(&masks)?;
        let with_truth = |photo: PathBuf| {
            let truth = masks.iter().find(|mask| mask.file_stem() == photo.file_stem());
            let truth =
                truth.with_context(|| format!("{} has no ground truth", photo.display()))?;
            Ok([photo, truth.clone()])
        };
        let files = map_all(photos_in(&images)?, with_truth)?;
        let files = subsample(&files, limit.unwrap_or(usize::MAX));
        ensure!(files.len() >= 2, "{images:?} must give at least 2 photos, got {}", files.len());
        groups.push(Group { name: entry.file_name().to_string_lossy().into(), files });
    }
    ensure!(!groups.is_empty(), "{directory:?} has no subdirectory with images/ and masks/");
    groups.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(groups)
}

/// At most `max_count` items, evenly spaced.
pub fn subsample<T: Clone>(items: &[T], max_count: usize) -> Vec<T> {
    let count = items.len().min(max_count);
    (0..count).map(|index| items[index * items.len() / count].clone()).collect()
}

pub fn open_pair([photo, truth]: &[PathBuf; 2]) -> Result<(Photo, Truth)> {
    Ok((Photo::open(photo)?, Truth::open(truth)?))
}

impl Group {
    pub fn load(&self, extractor: &Extractor) -> Result<Vec<Sample>> {
        try_map(&self.files, |_, files| extractor.make_sample(open_pair(files)?))
    }
}

impl Extractor {
    pub fn make_sample(&self, (photo, truth): (Photo, Truth)) -> Result<Sample> {
        Ok(Sample { descriptors: self.describe(&photo)?, photo, truth })
    }

    /// A cached file holds the saliency as the first value of each descriptor.
    fn describe(&self, photo: &Photo) -> Result<Descriptors> {
        let Some(cache) = &self.cache else { return Ok(self.dino.describe(photo)?) };
        let mut hasher = DefaultHasher::new();
        (photo.size(), photo.pixels().as_flattened()).hash(&mut hasher);
        let path = cache.join(format!("{:016x}.npy", hasher.finish()));
        if !path.exists() {
            let patches = self.dino.describe(photo)?;
            let saliency = patches.saliency().context("the saliency is missing")?;
            let channels = concatenate![Axis(2), saliency.insert_axis(Axis(2)), patches.vectors()];
            let channels = channels.as_standard_layout();
            write_atomically(&path, |file| channels.write_npy(file).map_err(io::Error::other))?;
        }
        let channels: Array3<f32> = read_npy(&path)?;
        let descriptors = Descriptors::new(channels.slice(s![.., .., 1..]).to_owned())?;
        Ok(descriptors.with_saliency(channels.slice(s![.., .., 0]).to_owned())?)
    }
}
