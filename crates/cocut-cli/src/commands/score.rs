//! `cocut score`.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cocut::image::{Mask, Score, Truth};
use serde_json::json;

use crate::console::{Console, Report};
use crate::paths::{check_unique_stems, get_stem, has_extension, list_photos};
use crate::volume_files::{is_volume, open_volume};

#[derive(clap::Args)]
#[command(after_help = "Example:
  cocut score out/masks truth/")]
pub struct Arguments {
    /// A mask of a photo or a volume, or a directory of masks
    masks: PathBuf,
    /// The true mask, or a directory of true masks with the same names; grey 128 is not scored
    truth: PathBuf,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let pairs = pair_masks(arguments, console)?;
    let scores =
        console.map_parallel("Scoring", &pairs, |_, (mask, truth)| score_mask(mask, truth))?;
    let mean = Score::mean(&scores).context("there are no masks")?;

    let format_row = |name: &str, Score { error, jaccard }: &Score| {
        let name = name.replace(char::is_control, "\u{fffd}");
        format!("{:6.2}%  {:6.2}%  {name}\n", 100.0 * error, 100.0 * jaccard)
    };
    let (mut text, mut masks) = (String::from("  error  Jaccard  mask\n"), Vec::new());
    for ((mask, _), score) in pairs.iter().zip(&scores) {
        let name = get_name(mask).to_string_lossy();
        text += &format_row(&name, score);
        masks.push(json!({ "name": name, "error": score.error, "jaccard": score.jaccard }));
    }
    text += &format_row(&format!("(mean of {})", scores.len()), &mean);
    let json = json!({ "error": mean.error, "jaccard": mean.jaccard, "masks": masks });
    Ok(Report { text, json })
}

fn score_mask(mask: &Path, truth: &Path) -> Result<Score> {
    let score = match is_volume(mask) || is_volume(truth) {
        true => Score::of_volumes(&open_volume(mask)?, &open_volume(truth)?),
        false => Score::of(&Mask::open(mask)?, &Truth::open(truth)?),
    };
    score.with_context(|| format!("cannot compare {} with {}", mask.display(), truth.display()))
}

/// The file name without its extension, of which `.nii.gz` is one.
fn get_name(path: &Path) -> &OsStr {
    if has_extension(path, "nii.gz") { get_stem(Path::new(get_stem(path))) } else { get_stem(path) }
}

/// The images at `path`, or the volumes in a directory that has no image.
fn list_masks(path: &Path) -> Result<Vec<PathBuf>> {
    let no_images = match list_photos(path) {
        Ok(images) => return check_unique_stems(&images).map(|()| images),
        Err(error) => error,
    };
    let Ok(entries) = path.read_dir() else { return Err(no_images) };
    let mut volumes = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    volumes.retain(|path| {
        !get_stem(path).as_encoded_bytes().starts_with(b".")
            && ["nii", "nii.gz", "npy"].iter().any(|extension| has_extension(path, extension))
    });
    volumes.sort_unstable_by(|a, b| get_name(a).cmp(get_name(b)));
    if let Some([a, b]) = volumes.windows(2).find(|pair| get_name(&pair[0]) == get_name(&pair[1])) {
        bail!("{} and {} have the same name; rename one of them", a.display(), b.display());
    }
    if volumes.is_empty() { Err(no_images) } else { Ok(volumes) }
}

/// Each mask with its truth.
fn pair_masks(arguments: &Arguments, console: &Console) -> Result<Vec<(PathBuf, PathBuf)>> {
    let Arguments { masks, truth } = arguments;
    for path in [masks, truth] {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    }
    if !masks.is_dir() && !truth.is_dir() {
        return Ok(vec![(masks.clone(), truth.clone())]);
    }
    let (masks, truths) = (list_masks(masks)?, list_masks(truth)?);
    let truth_by_name: HashMap<_, _> = truths.iter().map(|path| (get_name(path), path)).collect();
    let find_truth = |mask: &PathBuf| {
        let get_message = || format!("{} has no true mask for {}", truth.display(), mask.display());
        Ok((mask.clone(), truth_by_name.get(get_name(mask)).with_context(get_message)?.into()))
    };
    let pairs = masks.iter().map(find_truth).collect::<Result<Vec<_>>>()?;
    let (pair_count, truth_count) = (pairs.len(), truths.len());
    if pair_count < truth_count {
        console.notify(format_args!("Only {pair_count} of {truth_count} true masks have a mask."));
    }
    Ok(pairs)
}
