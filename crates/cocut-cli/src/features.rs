//! The `--features` and `--weights` flags.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use cocut::features::{Dino, Hub, Precision, Weights};

use crate::console::Console;

#[derive(clap::Args)]
pub struct FeatureArguments {
    /// The pixel features to use [default: learned]
    #[arg(long, value_name = "NAME")]
    features: Option<Features>,
    /// A local copy of the model's weights, which are otherwise downloaded on first use
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Features {
    /// Colour and DINOv2 descriptors
    Learned,
    /// Colour only
    Color,
}

impl FeatureArguments {
    pub fn is_learned(&self, by_default: bool) -> bool {
        self.features.map_or(by_default, |features| features == Features::Learned)
    }

    pub fn load(&self, console: &Console) -> Result<Dino> {
        let fetch = || {
            let mut bar = None;
            Weights::DINO.fetch(&Hub::from_env()?, |received, total| {
                let start = || console.start_progress("Downloading MB", Some(total as usize >> 20));
                bar.get_or_insert_with(start).set_position(received >> 20);
            })
        };
        let weights = self.weights.as_ref().map_or_else(fetch, |path| Weights::DINO.read(path));
        let hint = "cannot load the weights; pass a copy with --weights, or use --features color";
        Ok(Dino::new(&weights.context(hint)?, Precision::default())?)
    }
}
