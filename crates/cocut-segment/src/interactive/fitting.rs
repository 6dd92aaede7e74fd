//! Initial models and EM, for a photo or a volume.

use std::iter::zip;

use cocut_core::progress::Observer;

use super::Options;
use super::hints::check_both_marked;
use crate::appearance::bins::{BinnedImage, is_empty};
use crate::appearance::models::ModelSpec;
use crate::grid::fill_window;
use crate::pixel_graph::PixelGraph;
use crate::statistics::argsort;
use crate::{Appearance, Error, Model, Models, Progress, Result, StopReason, Stopping, bail, em};

/// The fraction of a box that is initially object: the colours least likely under the background
/// model.
const INITIAL_OBJECT_FRACTION: f64 = 0.4;
/// If a smaller fraction of an image is known background, its border is added to that sample.
pub const MIN_BACKGROUND_FRACTION: f64 = 0.02;

/// Where the first models come from.
#[derive(Clone, Debug)]
pub enum Start {
    Models(Models),
    Box,
    Seeds,
}

impl Start {
    pub fn new(models: Option<&Models>, has_box: bool, channels: usize) -> Result<Self> {
        Ok(match models {
            Some(models) => models.check(channels).map(|()| Self::Models(models.clone()))?,
            None if has_box => Self::Box,
            None => Self::Seeds,
        })
    }

    pub fn get_iteration_limit(&self, options: &Options) -> usize {
        options.iterations.unwrap_or(match self {
            Self::Models(_) => 0,
            Self::Box => 5,
            Self::Seeds => 2,
        })
    }
}

/// Models of the seeded pixels, which must be of both kinds.
pub fn fit_to_seeds(
    image: &BinnedImage,
    seeds: impl Iterator<Item = Option<bool>>,

    spec: ModelSpec,
) -> Result<Models> {
    let counts = image.count_by_label(seeds);
    check_both_marked(counts.each_ref().map(|counts| !is_empty(counts)))?;
    Models::fit(&image.colors, &counts, spec)
}

/// Models for a box, whose outside the `seeds` fix as background.
///
/// Initialising from the whole box, as GrabCut does, lets the object's model absorb any background
/// that fills much of it.
pub fn fit_to_box(
    image: &BinnedImage,
    shape: &[usize],
    seeds: &[Option<bool>],

    spec: ModelSpec,
) -> Result<Models> {
    let [mut background, mut object] = image.count_by_label(seeds.iter().copied());
    if background.iter().sum::<f64>() < MIN_BACKGROUND_FRACTION * seeds.len() as f64 {
        let [border, _] = image.count_by_label(mark_border(shape).into_iter());
        zip(&mut background, border).for_each(|(count, extra)| *count += extra);
    }
    let [_, free] = image.count_by_label(seeds.iter().map(|seed| seed.is_none().then_some(true)));
    let mixture = ModelSpec { appearance: Appearance::Mixture, ..spec };
    let outside = Model::fit(&image.colors, &background, mixture)?;
    let surprisals = outside.surprisals(&image.colors, spec.channels)?;
    let mut order = argsort(surprisals.iter().map(|surprisal| -surprisal).collect());
    order.retain(|&color| free[color] > 0.0);
    let mut remaining = INITIAL_OBJECT_FRACTION * free.iter().sum::<f64>();
    for (rank, color) in order.into_iter().enumerate() {
        remaining -= free[color];
        if remaining < 0.0 && rank > 0 {
            break;
        }
        object[color] += free[color];
    }
    if is_empty(&object) {
        bail!("all of the box is marked as background");
    }
    Models::fit(&image.colors, &[background, object], spec)
}

/// Labels the border of an image as background.
pub fn mark_border(shape: &[usize]) -> Vec<Option<bool>> {
    let interior: Vec<_> = shape.iter().map(|&n| if n > 2 { 1..n - 1 } else { 0..n }).collect();
    let mut border = fill_window(shape, &interior, None, Some(false));
    border[0] = Some(false);
    border
}

/// A quantised image with its graph, and the terms that are constant during EM.
#[derive(Debug)]
pub struct EmSolver {
    pub image: BinnedImage,
    pub graph: PixelGraph,
    pub seeds: Vec<Option<bool>>,
    /// An extra cost for each object pixel. It may be empty.
    pub bias: Vec<f32>,
}

/// The maximization step: fits models to a labelling, and returns them with its negative
/// log-likelihood under them, or `None` if a region is empty.
type Estimator<'a> = &'a dyn Fn(&BinnedImage, &[bool]) -> Result<Option<(Models, f64)>>;

impl EmSolver {
    /// Runs at most `iterations` steps of EM from `initial`.
    pub fn fit(
        &mut self,
        initial: Models,
        iterations: usize,
        estimate: Estimator,
        observer: Observer<Progress>,
    ) -> Result<(Models, StopReason)> {
        let Some(iterations) = iterations.checked_sub(1) else {
            return Ok((initial, StopReason::IterationLimit));
        };
        // If a region is empty, the models are unchanged and the energy is infinite.
        let mut step = |(models, _): &(Models, f64), observer: Observer<Progress>| {
            let labels = self.cut(models, observer)?;
            let Some((models, code_length)) = estimate(&self.image, &labels)? else {
                return Ok((models.clone(), f64::INFINITY));
            };
            Ok::<_, Error>((models, self.graph.compute_energy(&labels, &self.bias)? + code_length))
        };
        let first = step(&(initial, f64::INFINITY), observer)?;
        let stopping = Stopping { iterations, ..Stopping::default() };
        let descent = em::descend(first, &stopping, &|&(_, energy)| energy, &mut step, observer)?;
        Ok((descent.state.0, descent.stop))
    }

    /// Each pixel's cost as object.
    pub fn compute_costs(&self, models: &Models) -> Result<Vec<f32>> {
        let mut costs = self.image.look_up_pixels(&models.costs(&self.image.colors)?);
        zip(&mut costs, &self.bias).for_each(|(cost, bias)| *cost += bias);
        Ok(costs)
    }

    pub fn cut(&mut self, models: &Models, observer: Observer<Progress>) -> Result<Vec<bool>> {
        self.graph.cut(self.compute_costs(models)?, &self.seeds, observer)
    }
}
