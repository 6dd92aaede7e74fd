//! The minimum cut of a scene, from its patch scores.

use std::ops::ControlFlow;

use cocut_image::{Mask, Photo, Smoothness};
use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::Scene;
use super::scene::{count_colors, hellinger_normalize};
use crate::appearance::Weights;
use crate::multiscale::{compute_costs, constrain_transparent, sample_constrained, upsample_mask};
use crate::pixel_graph::PixelGraph;
use crate::{Result, bail};

/// The pixel count at which `boundary` applies. The weight scales with the photo's side.
const REFERENCE_PIXELS: f32 = 170_000.0;

/// The weights of the terms of [`Scene::cut`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CutWeights {
    /// The weight of all appearance, against the boundary.
    pub lambda: f32,
    /// The cost of each object pixel.
    pub mu: f32,
    /// Scales each part of the boundary's cost by its ratio to [`Smoothness::default`].
    pub smoothness: Smoothness,
    /// The log-odds for each unit of score.
    pub(super) score: f32,
    /// The score whose log-odds are 0.
    pub(super) threshold: f32,
    /// The weight of the global colour histogram. That of the local one is 1.
    pub(super) global_color_weight: f32,
    /// The exponent that normalises each region's histogram: 0 keeps counts, and 1 gives
    /// probabilities.
    pub(super) balance: f32,
    /// The fraction of each colour's total density that is added to both regions.
    pub(super) likelihood_smoothing: f32,
    /// The number of mean-field iterations.
    pub(super) steps: usize,
    boundary: f32,
}

impl CutWeights {
    /// For scores from saliency or scribbles, which extend past the object.
    pub fn for_seeds() -> Self {
        Self {
            lambda: 1.0,
            mu: 0.0,
            smoothness: Smoothness::default(),
            score: 4.0,
            threshold: 0.7,
            global_color_weight: 0.3,
            balance: 0.5,
            likelihood_smoothing: 0.005,
            steps: 4,
            boundary: 25.0,
        }
    }

    /// Takes `lambda`, `mu` and `smoothness` from `weights`.
    pub fn with_weights(self, Weights { lambda, mu, smoothness }: Weights) -> Self {
        Self { lambda: lambda as f32, mu: mu as f32, smoothness, ..self }
    }

    /// For scores that were fitted to the [`Region::targets`] of earlier cuts.
    pub fn fitted() -> Self {
        Self {
            score: 7.0,
            threshold: 0.426,
            global_color_weight: 1.0,
            balance: 0.0,
            likelihood_smoothing: 0.02,
            steps: 2,
            boundary: 10.0,
            ..Self::for_seeds()
        }
    }
}

/// The object's colour histogram in each patch.
#[derive(Clone, Debug)]
pub struct Region {
    pub(super) counts: Array2<f32>,
    coverage: Array1<f32>,
}

impl Region {
    /// The fraction of each patch that is object.
    pub fn coverage(&self) -> ArrayView1<'_, f32> {
        self.coverage.view()
    }

    /// The regression targets: the coverage to a power below 1, which emphasises thin parts.
    pub fn targets(&self) -> Array1<f32> {
        self.coverage.mapv(|coverage| coverage.powf(0.6))
    }

    /// Drops the patches for which `keep` does not hold.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        for patch in (0..self.coverage.len()).filter(|&patch| !keep(patch)) {
            self.coverage[patch] = 0.0;
            self.counts.row_mut(patch).fill(0.0);
        }
    }
}

/// A cut of a [`Scene`].
#[derive(Clone, Debug)]
pub struct Outline {
    /// The object, patch by patch.
    pub region: Region,
    /// The cost of the boundary, plus that of each pixel that has its costlier label.
    pub energy: f64,
    mask: Mask,
    /// The cost of the object for each patch and colour.
    costs: Array2<f32>,
    smoothness: Smoothness,
}

impl Scene {
    /// Cuts the small copy. `scores` has a value for each patch, and scribbles keep their labels.
    /// Transparent pixels are background.
    ///
    /// Colours are first learned from `start`, or else from the scores.
    pub fn cut(
        &self,
        scores: ArrayView1<f32>,
        start: Option<&Region>,
        weights: &CutWeights,
    ) -> Result<Outline> {
        let patches = self.grid.len();
        if scores.len() != patches || start.is_some_and(|start| start.coverage.len() != patches) {
            bail!("scores and regions must have {patches} patches");
        }
        let odds = self.compute_log_odds(scores, start, weights);
        let costs = odds.mapv_into(|odds| weights.mu - weights.lambda * odds);
        let [width, height] = self.copy.size();
        let get_cost = |point, color: u8| self.grid.sample(&costs, color.into(), point);
        let pixel_costs = compute_costs(&self.colors, get_cost)?;
        let contrast = weights.boundary * ((width * height) as f32 / REFERENCE_PIXELS).sqrt();
        let (given, default) = (weights.smoothness, Smoothness::default());
        let smoothness = Smoothness {
            ising: 0.02 * contrast * (given.ising / default.ising),
            contrast: contrast * (given.contrast / default.contrast),
        };
        let mut graph = PixelGraph::from_photo(&self.copy, smoothness)?;
        let seeds = constrain_transparent(&self.copy, self.working_scribbles().cloned())?;
        let observer = &mut |_: &_| ControlFlow::Continue(());
        let mask = graph.cut_raster(pixel_costs.clone(), seeds.as_ref(), observer)?;
        let energy = graph.compute_energy(mask.pixels(), pixel_costs.pixels())?;
        Ok(Outline { region: self.measure_region(&mask)?, energy, mask, costs, smoothness })
    }

    /// The outline of the empty mask.
    pub fn empty_outline(&self) -> Result<Outline> {
        let (mask, costs) = (self.copy.map(|_| false), Array2::ones(self.counts.dim()));
        let smoothness = Smoothness::default();
        Ok(Outline { region: self.measure_region(&mask)?, energy: 0.0, mask, costs, smoothness })
    }

    /// The region of a mask of any size.
    pub fn measure_region(&self, mask: &Mask) -> Result<Region> {
        let mask = mask.sampled(self.copy.width(), self.copy.height())?;
        let counts = count_colors(self.grid, &self.colors, mask.pixels().iter().copied());
        Ok(Region { coverage: counts.sum_axis(Axis(1)) / self.counts.sum_axis(Axis(1)), counts })
    }

    /// The region's colours around each patch, as unit rows that compare across photos.
    pub fn compute_local_colors(&self, region: &Region) -> Array2<f32> {
        let shared = region.counts.dot(&self.palette.map_to_shared_colors());
        hellinger_normalize(self.grid.blur(shared.view(), 1.0))
    }

    /// The unary cost in `outline`'s cut of a pixel with this `color` at `[x, y]` in the unit
    /// square.
    #[inline]
    pub(crate) fn cost(&self, outline: &Outline, point: [f32; 2], color: [u8; 3]) -> f32 {
        self.grid.sample(&outline.costs, self.palette.find_nearest(color), point)
    }

    /// The mask at full size. `photo` is the one that this scene was made from.
    pub fn mask(&self, outline: &Outline, photo: &Photo) -> Result<Mask> {
        if photo.size() != self.size || outline.costs.dim() != self.counts.dim() {
            let [width, height] = self.size;
            bail!("the photo and outline must be those of this {width}x{height} scene");
        }
        if outline.mask.size() == self.size {
            return Ok(outline.mask.clone());
        }
        let cost = |point, color| self.cost(outline, point, color);
        let constraints = constrain_transparent(photo, self.decode_scribbles()?)?;
        upsample_mask(photo, &outline.mask, outline.smoothness, constraints.as_ref(), &cost)
    }

    /// Like [`mask`](Self::mask), but by nearest-neighbour sampling: coarser, and it never smooths
    /// a tiny object away.
    pub fn sample_mask(&self, outline: &Outline, photo: &Photo) -> Result<Mask> {
        sample_constrained(&outline.mask, photo, self.decode_scribbles()?)
    }
}

impl Outline {
    /// The cost of the boundary on the small copy.
    pub fn smoothness(&self) -> Smoothness {
        self.smoothness
    }

    /// The mask of the scene's small copy, which is enough for a preview.
    pub fn small_mask(&self) -> &Mask {
        &self.mask
    }
}
