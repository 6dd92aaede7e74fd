//! The Boykov-Jolly energy of one photo: each region is explained by a histogram.
//!
//! With the best histograms for a mask, its own, the energy is
//! `boundary + mu * area + lambda * (code length of the object + code length of the background)`.

use cocut_core::progress::Observer;
use cocut_image::{Bins, Histogram, Mask, Photo, Scribbles, Smoothness};

use crate::multiscale::{sample_nearest, upsample_mask};
use crate::pixel_graph::{PixelGraph, compute_boundary_cost};
use crate::{Progress, Result, bail};

/// Additive smoothing, so that a colour can enter a region that does not contain it.
const PSEUDOCOUNT: f32 = 0.1;

/// The weights of the energy's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weights {
    /// The weight of appearance, against the boundary.
    pub lambda: f64,
    /// The cost of each object pixel. A negative one inflates the object.
    pub mu: f64,
    /// The cost of the boundary.
    pub smoothness: Smoothness,
}

impl Weights {
    /// The limit on `lambda` and `mu`. Past it, a pixel's cost could overflow.
    pub const MAX: f64 = 1e30;

    /// A `lambda` that suits photos of this many pixels: 5 up to 150 x 150, and less for larger
    /// ones, whose regions grow faster than their boundaries.
    pub fn default_lambda(pixels: usize) -> f64 {
        5.0 * (150.0 * 150.0 / pixels as f64).powf(0.25).min(1.0)
    }

    /// Fails unless `lambda` is from 0 to [`MAX`](Self::MAX), the magnitude of `mu` is at
    /// most that, and `smoothness` is valid.
    pub fn check(&self) -> Result<()> {
        self.check_up_to(Self::MAX)
    }

    /// Like [`check`](Self::check), with `max` as the limit.
    pub fn check_up_to(&self, max: f64) -> Result<()> {
        for (name, value, min) in [("lambda", self.lambda, 0.0), ("mu", self.mu, -max)] {
            if !(min..=max).contains(&value) {
                bail!("{name} is {value:?}; it must be from {min:?} to {max:?}");
            }
        }
        Ok(self.smoothness.check()?)
    }
}

/// A mask with the histograms of its two regions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The object.
    pub mask: Mask,
    /// The histogram within the mask.
    pub object: Histogram,
    /// The histogram outside it.
    pub background: Histogram,
    /// The energy without the object's code length, whose histogram the caller may pool.
    pub partial_energy: f64,
}

/// One photo, ready to be cut under any pair of histograms.
#[derive(Debug)]
pub struct HistogramModel<'p> {
    photo: &'p Photo,
    bins: Bins,
    histogram: Histogram,
    weights: Weights,
    scribbles: Option<Scribbles>,
    graph: Option<PixelGraph>,
}

impl<'p> HistogramModel<'p> {
    /// `bins` describes each pixel: [`Bins::of_colors`], or any other quantised descriptor.
    pub fn new(photo: &'p Photo, bins: Bins, weights: Weights) -> Result<Self> {
        weights.check()?;
        photo.check_same_size(bins.of_pixel())?;
        Ok(Self { photo, histogram: bins.histogram(), bins, weights, scribbles: None, graph: None })
    }

    /// Sets the scribbles that keep their labels in every cut. They are scaled to the photo.
    pub fn add_scribbles(&mut self, scribbles: &Scribbles) -> Result<()> {
        self.scribbles = Some(scribbles.scaled_strokes(self.photo.width(), self.photo.height())?);
        Ok(())
    }

    /// The histogram of the scribbles on the object, or of those on the background.
    pub fn count_scribbled(&self, is_object: bool) -> Result<Histogram> {
        let Some(scribbles) = &self.scribbles else {
            return Ok(Histogram::empty(self.bins.count()));
        };
        Ok(self.bins.histogram_within(&scribbles.map(|scribble| scribble == Some(is_object)))?)
    }

    /// Replaces `lambda` and `mu`, and keeps the graph.
    pub fn set_unary_weights(&mut self, lambda: f64, mu: f64) -> Result<()> {
        self.weights = Weights { lambda, mu, ..self.weights };
        self.weights.check()
    }

    /// The weights of the energy's terms.
    pub fn weights(&self) -> Weights {
        self.weights
    }

    /// Each pixel's bin.
    pub fn bins(&self) -> &Bins {
        &self.bins
    }

    /// The histogram of all pixels.
    pub fn histogram(&self) -> &Histogram {
        &self.histogram
    }

    /// The best mask for regions with these histograms.
    pub fn cut(
        &mut self,
        object: &Histogram,
        background: &Histogram,
        observer: Observer<Progress>,
    ) -> Result<Fit> {
        let bin_costs = self.compute_bin_costs(self.weights, object, background)?;
        let costs = self.bins.of_pixel().map(|bin| bin_costs[usize::from(bin)]);
        let graph = match &mut self.graph {
            Some(graph) => graph,
            none => none.insert(PixelGraph::from_photo(self.photo, self.weights.smoothness)?),
        };
        let mask = graph.cut_raster(costs, self.scribbles.as_ref(), observer)?;
        self.fit(mask)
    }

    /// Upsamples `small` by narrow-band cuts, with the `weights` and histograms of its resolution.
    pub fn upsample(&self, small: &Fit, object: &Histogram, weights: Weights) -> Result<Fit> {
        let (bin_costs, bins) =
            (self.compute_bin_costs(weights, object, &small.background)?, self.bins.of_pixel());
        let cost = |point, _| bin_costs[usize::from(sample_nearest(bins, point))];
        let scribbles = self.scribbles.as_ref();
        self.fit(upsample_mask(self.photo, &small.mask, weights.smoothness, scribbles, &cost)?)
    }

    fn compute_bin_costs(
        &self,
        weights: Weights,
        object: &Histogram,
        background: &Histogram,
    ) -> Result<Vec<f32>> {
        let count = self.bins.count();
        if [object, background].iter().any(|histogram| histogram.counts.len() != count) {
            bail!("the histograms must have {count} bins");
        }
        let (lambda, mu) = (weights.lambda as f32, weights.mu as f32);
        Ok((object.surprisals(PSEUDOCOUNT).into_iter())
            .zip(background.surprisals(PSEUDOCOUNT))
            .map(|(as_object, as_background)| lambda * (as_object - as_background) + mu)
            .collect())
    }

    /// Computes the histograms and the energy of `mask`.
    pub fn fit(&self, mask: Mask) -> Result<Fit> {
        let object = self.bins.histogram_within(&mask)?;
        let background = &self.histogram - &object;
        let boundary = match &self.graph {
            Some(graph) => graph.compute_boundary_cost(mask.pixels())?,
            None => compute_boundary_cost(self.photo, self.weights.smoothness, &mask),
        };
        let partial_energy = boundary
            + self.weights.mu * object.total() as f64
            + self.weights.lambda * background.code_length();
        Ok(Fit { mask, object, background, partial_energy })
    }

    /// Frees the graph, which is nearly all of the memory. The next cut builds it again, and gives
    /// the same mask.
    pub fn release_graph(&mut self) {
        self.graph = None;
    }
}
