#![doc = include_str!("../README.md")]

mod boykov_jolly;
mod error;
pub mod learned;
mod model;
mod nonempty;
mod options;
mod paper;
pub mod pipeline;
mod search;
mod solution;
mod start;
mod transparency;

use std::ops::ControlFlow;

use cocut_image::PhotoSource;

use error::{Result, bail};
use pipeline::{Pipeline, Summary};

pub use cocut_core::ErrorKind;
pub use cocut_image::Features;
pub use cocut_segment::StopReason;
pub use cocut_segment::Stopping;
pub use error::Error;
pub use model::{Model, Optimizer};
pub use options::Options;
pub use paper::{Objective, RewardPath, proved_labels};
pub use solution::{Progress, Solution};
pub use start::Start;

/// Finds the object that two or more photos have in common. They may be given by their paths.
/// Transparent pixels are background.
pub fn cosegment(photos: &[impl PhotoSource], options: &Options) -> Result<Solution> {
    cosegment_with(photos, options, |_| ControlFlow::Continue(()))
}

/// Like [`cosegment`], with an observer that may stop it at the best masks so far. Large
/// photos or groups have none until the end, and give [`Error::Stopped`].
pub fn cosegment_with<P: PhotoSource>(
    photos: &[P],
    options: &Options,
    observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    let Summary { outputs: masks, energy, lower_bound, gap, chosen_mu, stop, .. } =
        Pipeline::<Error>::new(photos, options).run(observer, |_, _, mask| Ok(mask))?;
    Ok(Solution { masks, energy, lower_bound, gap, chosen_mu, stop })
}
