//! A photo's colour models, fitted by EM on a downsampled copy.

use std::iter::zip;

use cocut_core::progress::Observer;
use cocut_image::{Mask, Photo, Raster, Scribbles, Smoothness};

use super::Options;
use super::fitting::{EmSolver, Start, fit_to_box, fit_to_seeds};
use super::hints::fixed_labels;
use super::roi::Roi;
use crate::appearance::bins::{BinnedImage, find_color_bin, is_empty, list_bin_centers};
use crate::appearance::models::ModelSpec;
use crate::geometry::Functional;
use crate::multiscale::{limit_size_to_area, sample_nearest};
use crate::{Appearance, Models, Progress, Result, StopReason};

const FITTING_PIXELS: usize = 35_000;
/// The distance from the boundary, in pixels of the small copy, within which colours may be blends.
const BLEND_WIDTH: f32 = 3.0;
/// An object with a smaller interior than this is too thin for its interior to represent it.
const MIN_INTERIOR_FRACTION: f64 = 0.25;
const CONTRAST_PER_SIDE: f32 = 0.08;

/// The maximum magnitude of the distance prior, in nats.
const DISTANCE_PRIOR_WEIGHT: f32 = 5.0;
/// With a box or given models, the distance prior's radius as a fraction of the ROI's side.
const CORRECTION_RADIUS_FRACTION: f32 = 0.1;

/// The smoothness for a copy of this size. It is proportional to the side, as is area over
/// perimeter.
pub fn scale_smoothness([width, height]: [usize; 2], options: &Options) -> Smoothness {
    let contrast = options.smoothness * CONTRAST_PER_SIDE * ((width * height) as f32).sqrt();
    Smoothness { ising: 0.02 * contrast, contrast }
}

fn get_spec(appearance: Appearance) -> ModelSpec {
    ModelSpec { appearance, channels: 3, variance: 6.0, step: 16.0 }
}

/// The small copy and its graph.
#[derive(Debug)]
pub struct ColorModel {
    size: [usize; 2],
    solver: EmSolver,
}

/// The result of EM.
pub struct ColorFit {
    pub models: Models,
    pub stop: StopReason,
    /// The distance prior: positive nearer to background scribbles, and negative nearer to object
    /// ones.
    prior: Raster<f32>,
}

impl ColorModel {
    pub fn new(photo: &Photo, options: &Options) -> Result<Self> {
        let size @ [width, height] = limit_size_to_area(photo.size(), FITTING_PIXELS);
        // Averaging denoises edges but creates new colours, so the colours are subsampled.
        let image =
            BinnedImage::from_colors(photo.sampled(width, height)?.into_pixels().into_iter());
        let boundary =
            Functional::of_photo(&photo.resized(width, height)?, scale_smoothness(size, options))?;
        let solver = EmSolver { image, graph: boundary.into_graph()?, seeds: vec![], bias: vec![] };
        Ok(Self { size, solver })
    }

    pub fn fit(
        &mut self,
        roi: &Roi,
        start: &Start,
        options: &Options,
        observer: Observer<Progress>,
    ) -> Result<ColorFit> {
        let ([width, height], seeds) = (self.size, roi.fixed_labels(self.size)?);
        let (image, spec) = (&self.solver.image, get_spec(options.appearance));
        let initial = match start {
            Start::Models(models) => models.clone(),
            Start::Box => {
                let seeds = guess_background(roi, &seeds)?;
                fit_to_box(image, &[height, width], seeds.pixels(), spec)?
            }
            Start::Seeds => {
                let scribbles =
                    roi.scribbles.iter().flat_map(|all| zip(roi.photo.pixels(), all.pixels()));
                let (colors, labels): (Vec<[u8; 3]>, Vec<_>) =
                    scribbles.filter(|(_, label)| label.is_some()).unzip();
                let scribbled = BinnedImage::from_colors(colors.into_iter());
                fit_to_seeds(&scribbled, labels.into_iter(), spec)?
            }
        };
        let prior = match roi.resize_scribbles(self.size)? {
            Some(scribbles) => compute_distance_prior(&scribbles, matches!(start, Start::Seeds))?,
            None => seeds.map(|_| 0.0),
        };
        (self.solver.seeds, self.solver.bias) = (seeds.into_pixels(), prior.pixels().to_vec());
        let appearance = initial.object.appearance();
        let estimate = |image: &BinnedImage, labels: &[bool]| {
            let counts = image.count_by_label(labels.iter().copied().map(Some));
            if counts.iter().any(|counts| is_empty(counts)) {
                return Ok(None);
            }
            let models = Models::fit(&image.colors, &counts, get_spec(appearance))?;
            let code_length = models.code_length(&image.colors, &counts)?;
            Ok(Some((models, code_length)))
        };
        let iterations = start.get_iteration_limit(options);
        let (models, stop) = self.solver.fit(initial, iterations, &estimate, observer)?;
        Ok(ColorFit { models, stop, prior })
    }

    /// Refits the object's model to the interior of its mask.
    ///
    /// Blur and chroma subsampling blend both regions' colours near the boundary. A mixture that
    /// has a component for those blends assigns them all to the object, as a halo.
    pub fn refit_to_interior(
        &mut self,
        fit: &mut ColorFit,
        observer: Observer<Progress>,
    ) -> Result<()> {
        let mask = self.cut(fit, observer)?;
        let labels = mask
            .signed_distances()
            .map(|distance| (!(-BLEND_WIDTH..0.0).contains(&distance)).then_some(distance < 0.0));
        let image = &self.solver.image;
        let counts = image.count_by_label(labels.into_pixels().into_iter());
        let [background_area, interior_area] = counts.each_ref().map(|c| c.iter().sum::<f64>());
        if background_area > 0.0 && interior_area > MIN_INTERIOR_FRACTION * mask.area() as f64 {
            let appearance = fit.models.object.appearance();
            fit.models = Models::fit(&image.colors, &counts, get_spec(appearance))?;
        }
        Ok(())
    }

    /// The small copy's mask.
    pub fn cut(&mut self, fit: &ColorFit, observer: Observer<Progress>) -> Result<Mask> {
        Ok(Mask::new(self.size[0], self.size[1], self.solver.cut(&fit.models, observer)?)?)
    }

    /// The models of a mask of any size, unless one of its regions is empty.
    pub fn fit_to_mask(&self, mask: &Mask, options: &Options) -> Option<Models> {
        let labels =
            mask.sampled(self.size[0], self.size[1]).ok()?.into_pixels().into_iter().map(Some);
        fit_to_seeds(&self.solver.image, labels, get_spec(options.appearance)).ok()
    }
}

impl ColorFit {
    /// The unary cost of a pixel, from its position in the unit square and its colour.
    pub fn build_cost(&self) -> Result<impl Fn([f32; 2], [u8; 3]) -> f32 + use<>> {
        let (cost_by_bin, prior) = (self.models.costs(&list_bin_centers())?, self.prior.clone());
        Ok(move |point, color| {
            cost_by_bin[usize::from(find_color_bin(color))] + sample_nearest(&prior, point)
        })
    }
}

/// `seeds`, and the border as background if transparent pixels are the only known background:
/// their matte says nothing about the colours of a visible background.
fn guess_background(roi: &Roi, seeds: &Scribbles) -> Result<Scribbles> {
    let size @ [width, height] = seeds.size();
    let lacks_background = roi.transparent.is_some()
        && width.min(height) > 2
        && !roi.get_hinted_labels(size)?.pixels().contains(&Some(false));
    if !lacks_background {
        return Ok(seeds.clone());
    }
    fixed_labels(size, [1, 1, width - 1, height - 1], Some(seeds))
}

fn compute_distance_prior(scribbles: &Scribbles, is_only_hint: bool) -> Result<Raster<f32>> {
    let side = (scribbles.pixels().len() as f32).sqrt();
    let radius = if is_only_hint { f32::INFINITY } else { CORRECTION_RADIUS_FRACTION * side };
    let [background, object] = [false, true].map(|label| {
        let mask = scribbles.map(|scribble| scribble == Some(label));
        mask.signed_distances().map(|distance| distance.clamp(0.0, radius))
    });
    Ok(object.zip_map(&background, |a, b| DISTANCE_PRIOR_WEIGHT * (a - b) / (a + b).max(0.5))?)
}
