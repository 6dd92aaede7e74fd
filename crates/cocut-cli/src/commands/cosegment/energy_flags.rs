//! The flags of `cocut cosegment` that choose a model and its optimiser.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cocut::coseg::{Model, Optimizer, Options, Start};
use cocut::image::{Mask, photos_in};

use crate::paths::get_stem;
use crate::value_parsers::{parse_enum, parse_gigabytes};

#[derive(clap::Args)]
#[command(next_help_heading = "Model and optimizer")]
pub struct EnergyFlags {
    /// The global term that couples the photos
    #[arg(long, value_name = "NAME", default_value = "boykov-jolly", value_parser = parse_enum::<Model>())]
    model: Model,
    /// The minimisation algorithm [default: the model's best]
    #[arg(long, value_name = "NAME", value_parser = parse_enum::<Optimizer>())]
    optimizer: Option<Optimizer>,
    /// The weight of the appearance term; a lower one gives smoother masks [default: by model and size]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    lambda: Option<f64>,
    /// The cost of each object pixel; a negative one inflates the object [default: by model and size]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    mu: Option<f64>,
    /// The initial masks of em and trust-region: border, intersection, or a directory of masks named
    /// like the photos. Repeat it to keep the best of several [default: border]
    #[arg(long, value_name = "NAME_OR_DIR")]
    start: Vec<PathBuf>,
    /// The maximum number of iterations; qpbo, cut and parametric have none [default: 30 for em and
    /// trust-region, 300 for dual decomposition, 2 with learned features or 4 with scribbles too]
    #[arg(long, value_name = "N")]
    iterations: Option<NonZeroUsize>,
    /// The memory limit of every optimizer except em [default: 4]
    #[arg(long, value_name = "GB", value_parser = parse_gigabytes)]
    memory_limit: Option<usize>,
    /// The seed for the initial pixels of trust-region
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl EnergyFlags {
    /// The files in the directories that `--start` names.
    pub fn list_start_masks(&self) -> Vec<PathBuf> {
        self.start.iter().flat_map(photos_in).flatten().collect()
    }

    /// Checked options for these photos.
    pub fn to_options(&self, photos: &[PathBuf]) -> Result<Options> {
        let mut options = Options {
            model: self.model,
            optimizer: self.optimizer,
            lambda: self.lambda,
            mu: self.mu,
            seed: self.seed,
            ..Options::default()
        };
        if let Some(iterations) = self.iterations {
            options.set_iteration_limit(iterations.get());
        }
        options.memory_limit = self.memory_limit.unwrap_or(options.memory_limit);
        if !self.start.is_empty() {
            let starts = self.start.iter().map(|name| read_start(name, photos));
            options.starts = starts.collect::<Result<_>>()?;
        }
        options.check_for(photos.len())?;
        Ok(options)
    }
}

fn read_start(name: &Path, photos: &[PathBuf]) -> Result<Start> {
    match name.to_str() {
        Some("border") => return Ok(Start::Border),
        Some("intersection") => return Ok(Start::Intersection),
        _ => {}
    }
    let masks =
        photos_in(name).context("--start takes border, intersection or a directory of masks")?;
    let open = |photo: &PathBuf| {
        let mask = masks.iter().find(|mask| get_stem(mask) == get_stem(photo));
        let missing = || format!("{} has no mask for {}", name.display(), photo.display());
        Ok(Mask::open(mask.with_context(missing)?)?)
    };
    Ok(Start::Masks(photos.iter().map(open).collect::<Result<_>>()?))
}
