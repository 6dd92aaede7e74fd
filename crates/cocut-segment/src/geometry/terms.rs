//! The usual functionals of an image, by name.

use std::ops::ControlFlow;

use cocut_core::progress::Observer;
use cocut_flow::Progress;
use cocut_image::Volume;
use ndarray::arr0;

use super::{Functional, Metric, Solution, gradient, resample};
use crate::grid::{Seeds, check_shape, flatten};
use crate::multiscale::WORKING_PIXELS;
use crate::{Result, bail};

/// The maximum number of unconstrained voxels of a ratio. Each takes about 1 kB.
const MAX_RATIO_VOXELS: usize = 4_000_000;

/// Weights for the usual geometric terms of an image. What is `None` is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Terms {
    /// The weight of the boundary's length, or of its area in a volume.
    pub length: Option<f64>,
    /// How length is measured. The default is by edges for [`Ratio::Area`], and else Euclidean.
    pub metric: Option<Measure>,
    /// How evenly it is measured. The default is 16 neighbours, or 26 in a volume.
    pub neighbors: Option<usize>,
    /// The weight of the gradient's flux. A positive one favours bright objects.
    pub flux: Option<f64>,
    /// The weight of the object's area or volume. A negative one inflates it.
    pub bias: Option<f64>,
}

/// A [`Metric`] that needs only the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumMessage, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Measure {
    /// The same everywhere.
    Euclidean,
    /// Riemannian: cheap along the image's edges.
    Edges,
}

/// What a boundary's length is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumMessage, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Ratio {
    /// The region's area or volume.
    Area,
    /// The flux of the gradient into the region.
    Bright,
    /// The flux of the gradient out of the region.
    Dark,
}

impl Terms {
    /// Whether there is no term.
    pub fn is_empty(&self) -> bool {
        self.length.or(self.flux).or(self.bias).is_none()
    }

    /// Fails unless the terms can be added to a segmentation.
    pub fn check(&self) -> Result<()> {
        if self.length.is_none() && (self.metric.is_some() || self.neighbors.is_some()) {
            bail!("a metric and neighbors need a length or a ratio");
        }
        Ok(())
    }

    /// The sum of the terms.
    pub fn functional(&self, image: &Volume) -> Result<Functional> {
        self.check()?;
        let mut sum = Functional::new(image.shape(), image.spacing())?;
        if let Some(weight) = self.length {
            let metric = match self.metric {
                None | Some(Measure::Euclidean) => Metric::Euclidean,
                Some(Measure::Edges) => Metric::Edges(image),
            };
            let default_count = if image.shape().len() == 2 { 16 } else { 26 };
            sum.add_length(weight, &metric, self.neighbors.unwrap_or(default_count))?;
        }
        self.flux.map_or(Ok(()), |weight| sum.add_flux(weight, gradient(image).view()))?;
        self.bias.map_or(Ok(()), |weight| sum.add_bias(weight, arr0(1.0).view().into_dyn()))?;
        Ok(sum)
    }

    /// The region with the lowest length for its area or flux, among those that keep the labels of
    /// `seeds`. Only the metric and the neighbours may be set. The observer may stop it.
    ///
    /// Where the seeds leave more than 320,000 pixels free, the region and its ratio are those of a
    /// copy with that many. More than 4,000,000 free voxels are refused.
    /// [`Functional::minimize_ratio`] is exact at any size.
    pub fn minimize_ratio(
        &self,
        ratio: Ratio,
        image: &Volume,
        seeds: Seeds,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Solution> {
        self.minimize_ratio_at_working_size(ratio, image, seeds, &mut observer)
    }

    /// The approximate memory, in bytes, that [`minimize_ratio`](Self::minimize_ratio) takes for a
    /// photo of `pixel_count` pixels, beside the photo itself.
    pub fn estimate_ratio_memory(pixel_count: usize) -> usize {
        pixel_count.min(WORKING_PIXELS) * 1200
    }

    fn minimize_ratio_at_working_size(
        &self,
        ratio: Ratio,
        image: &Volume,
        seeds: Seeds,
        observer: Observer<Progress>,
    ) -> Result<Solution> {
        if !self.is_empty() {
            bail!("a ratio takes no length, flux or bias");
        }
        check_shape("the seeds", seeds.shape(), image.shape())?;
        let (default_metric, flux, bias) = match ratio {
            Ratio::Area => (Measure::Edges, None, Some(1.0)),
            Ratio::Bright => (Measure::Euclidean, Some(-1.0), None),
            Ratio::Dark => (Measure::Euclidean, Some(1.0), None),
        };
        let length =
            Self { length: Some(1.0), metric: self.metric.or(Some(default_metric)), ..*self };
        let mut minimize = |image: &Volume, seeds: Seeds| {
            let denominator = Self { flux, bias, ..Self::default() }.functional(image)?;
            length.functional(image)?.solve_ratio(&denominator, Some(seeds), observer)
        };
        let free_count = flatten(&seeds).iter().filter(|&&seed| seed != Some(false)).count();
        if free_count > WORKING_PIXELS && image.shape().len() == 2 {
            let factor = (free_count as f64 / WORKING_PIXELS as f64).sqrt();
            let (small, small_seeds) = resample::downsample(image, seeds.view(), factor)?;
            let best = minimize(&small, small_seeds.view())?;
            return Ok(Solution { mask: resample::upsample(best.mask.view(), seeds)?, ..best });
        }
        if free_count > MAX_RATIO_VOXELS {
            bail!(
                "a ratio takes at most {MAX_RATIO_VOXELS} voxels, not {free_count}; give a smaller box"
            );
        }
        minimize(image, seeds.view())
    }
}
