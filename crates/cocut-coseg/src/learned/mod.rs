//! Cosegmentation by patch descriptors, for real photos.
//!
//! One regression on descriptors, shared by all photos, locates the object. Each photo's local
//! colour model and a graph cut then give its boundary.
//!
//! 1. *Seeds* are the patches that are salient and match other photos. If the backgrounds all
//!    differ, they are the patches that match.
//! 2. The regression is fitted to the seeds, and every photo is cut.
//! 3. Outlier patches are pruned, and photos without the object are detected.
//! 4. The regression is fitted to the cuts, and every photo is cut again, for a few rounds.
//! 5. Scribbles correct their own photos, and the corrections propagate to the others.
//!
//! [`cosegment`](crate::cosegment) does all of this. This module is for editors and for precomputed
//! descriptors. A [`Scene`] keeps only a small copy of its photo, so photos can be read one at a
//! time, and read again for [`Scene::mask`]. Scribbles are added to scenes, and [`solve`] can be
//! called any number of times.

mod correction;
mod matching;
mod parallel;
mod pruning;
mod regression;
mod rounds;
mod saliency_seeds;
mod shared_seeds;
mod stages;

use std::iter::zip;
use std::ops::ControlFlow;

use crate::{Error, Options, Progress, Result, StopReason, bail};

pub use cocut_segment::appearance::learned::{Outline, Scene};

/// The common object in each scene.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// An outline for each scene, which [`Scene::mask`] brings to full size.
    pub outlines: Vec<Outline>,
    /// The sum of the outlines' energies.
    pub energy: f64,
    /// Why the search stopped. The number of rounds is fixed, so this is
    /// [`StopReason::Converged`] only if the last round changed no mask.
    pub stop: StopReason,
}

/// Finds the object that two or more scenes have in common.
///
/// Of the options, `lambda`, `mu`, `smoothness`, `in_every_photo` and `stopping.iterations` apply.
pub fn solve(scenes: &[Scene], options: &Options) -> Result<Solution> {
    solve_with(scenes, options, |_| ControlFlow::Continue(()))
}

/// Like [`solve`], with an observer that may stop it after any round. A large group also reports
/// from within its rounds, where stopping gives [`Error::Stopped`].
pub fn solve_with(
    scenes: &[Scene],
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    check_inputs(scenes, options)?;
    rounds::run_rounds(scenes, options, &mut observer)
}

fn check_inputs(scenes: &[Scene], options: &Options) -> Result<()> {
    if scenes.len() < 2 {
        return Err(Error::TooFewPhotos(scenes.len()));
    }
    let first = scenes[0].descriptors().ncols();
    let lengths = scenes.iter().map(|scene| scene.descriptors().ncols());
    if let Some((index, length)) = zip(0.., lengths).find(|&(_, length)| length != first) {
        bail!("descriptors have length {first} in photo 0, and {length} in photo {index}");
    }
    options.check_learned()
}
