//! Improving a rough mask of one photo.

use std::ops::ControlFlow;

use cocut_image::{Bins, Mask, Photo, Smoothness};

use crate::appearance::{Fit, HistogramModel, Weights};
use crate::{Progress, Result, StopReason, Stopping, em};

/// How to refine a mask.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The weight of colour against the boundary. The default is 5 up to 150 x 150 pixels, and
    /// less for larger photos.
    pub lambda: Option<f64>,
    /// The cost of the boundary.
    pub smoothness: Smoothness,
    /// When to stop.
    pub stopping: Stopping,
}

/// A refined mask.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// The object.
    pub mask: Mask,
    /// The Boykov-Jolly energy of the mask, with its own histograms.
    pub energy: f64,
    /// Why the search stopped.
    pub stop: StopReason,
}

/// Lowers the Boykov-Jolly energy of `rough` to a local minimum, with colour histograms.
pub fn refine(photo: &Photo, rough: &Mask, options: &Options) -> Result<Solution> {
    refine_with(photo, rough, options, |_| ControlFlow::Continue(()))
}

/// Like [`refine`], with an observer that may stop it at the best mask so far.
pub fn refine_with(
    photo: &Photo,
    rough: &Mask,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    options.stopping.check()?;
    let lambda = options.lambda.unwrap_or(Weights::default_lambda(photo.pixels().len()));
    let weights = Weights { lambda, mu: 0.0, smoothness: options.smoothness };
    let mut model = HistogramModel::new(photo, Bins::of_colors(photo), weights)?;
    let descent = em::descend(
        model.fit(rough.clone())?,
        &options.stopping,
        &|fit: &Fit| fit.partial_energy + lambda * fit.object.code_length(),
        &mut |fit, observer| model.cut(&fit.object, &fit.background, observer),
        &mut observer,
    )?;
    Ok(Solution { mask: descent.state.mask, energy: descent.energy, stop: descent.stop })
}
