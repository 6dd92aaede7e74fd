//! Intensity models that outliers, such as air, padding and metal, do not affect.
//!
//! The scale is the contrast between the object and the most similar background. Only the
//! intensities within a few contrasts of the object are inliers, to which the models are fitted.

use std::iter::zip;

use cocut_image::{Gaussian, Mixture};

use super::bins::is_empty;
use super::models::{ModelSpec, sum_by_bin};
use crate::geometry::DifferenceSample;
use crate::statistics::{argsort, sort_floats};
use crate::{Appearance, Model, Models, Result};

/// The ratio of a Gaussian's standard deviation to its median absolute deviation.
const MAD_TO_SIGMA: f64 = 1.4826;
/// Background within this many standard deviations of the object does not set the contrast.
const MIN_SEPARATION: f64 = 3.0;
/// The quantile of the remaining background's distance from the object that is the contrast.
const CONTRAST_QUANTILE: f64 = 0.1;
/// The maximum distance of an inlier from the object's intensities, in contrasts.
const INLIER_RADIUS: f64 = 3.0;
/// Fitting clamps intensities to this many contrasts, so that second moments do not cancel.
const MAX_DISTANCE: f64 = 1e3;
/// A few seeds underestimate a region's variance, so each is smoothed by this fraction of the
/// distance from the object to the background: the minimum distance if the object has seeds, and
/// else this quantile, because a box's margin includes parts of the object.
const SMOOTHING_FRACTION: f64 = 0.05;
const SMOOTHING_QUANTILE: f64 = 0.25;
/// Each Gaussian has a wider copy (a contaminated normal distribution), so that a value between
/// or near the regions goes to the nearer one. These are its weight and its width in contrasts.
const TAIL_WEIGHT: f64 = 0.01;
const TAIL_SIGMA: f64 = 1.0 / 3.0;
/// The total weight of the outliers that are known to be background.
const OUTLIER_WEIGHT: f64 = 0.01;
/// The cost in nats of any other outlier as object. It is small, so that the boundary term keeps
/// a small inclusion within the object.
const OUTLIER_COST: f64 = 0.25;
/// The quantile of an uncertain object sample beyond which values do not extend the inliers.
const CORE_QUANTILE: f64 = 0.8;
/// An uncertain sample keeps its part on the other side of the background from this fraction on.
const MIN_OPPOSITE_FRACTION: f64 = 1.0 / 3.0;
/// The maximum ratio of an object's size with its partial-volume voxels to its size without them.
const MAX_PARTIAL_VOLUME_RATIO: f64 = 3.0;

/// Intensities with their weights.
type Samples = [(f64, f64)];
/// A weight for each palette entry.
pub type Counts = Vec<f64>;

/// Fits both regions' models to the inliers.
pub struct IntensityEstimator {
    spec: ModelSpec,
    center: f64,
    contrast: f64,
    /// The palette, clamped to `MAX_DISTANCE`.
    colors: Vec<[f64; 3]>,
    is_inlier: Vec<bool>,
    /// 1 for each outlier that is marked as background or lies beyond the background, else 0.
    background_outliers: Counts,
}

impl IntensityEstimator {
    /// Returns the estimator and the initial models. The object's sample is `seeds`, which are
    /// certain, and `candidates`, which may include outliers. Both regions need a sample.
    /// `unlabeled` counts the voxels from which the candidates were selected.
    pub fn initialize(
        appearance: Appearance,
        colors: &[[f64; 3]],
        differences: &DifferenceSample,
        [background, seeds, mut candidates, unlabeled]: [Counts; 4],
    ) -> Result<(Self, Models)> {
        let has_seeds = !is_empty(&seeds);
        let object = list_samples(colors, if has_seeds { &seeds } else { &candidates });
        let center = find_quantile(&object, 0.5, |value| value).expect("the object has a sample");
        let get_distance = |value: f64| (value - center).abs();
        let noise_variance = 0.5 * differences.estimate_mean_square_near(center);
        let mad = find_quantile(&object, 0.5, get_distance).map_or(0.0, get_distance);
        let separation = MIN_SEPARATION * noise_variance.sqrt().max(MAD_TO_SIGMA * mad);

        let others = list_samples(colors, &background);
        let quantile = if has_seeds { 0.0 } else { SMOOTHING_QUANTILE };
        let distance = find_quantile(&others, quantile, get_distance).map_or(0.0, get_distance);
        let nearest = find_nearest_background(&others, center, separation, has_seeds);
        let contrast = nearest.map_or(separation, get_distance);
        let contrast = if contrast > 0.0 { contrast } else { 1.0 };
        // Positive towards the background, and 0 if no background is distinguishable.
        let direction = nearest.map_or(0.0, |value| (value - center).signum());
        let is_beyond_background = |value: f64| direction * (value - center) > contrast;

        let opposite = zip(colors, &candidates).filter(|(color, _)| is_beyond_background(color[0]));
        let opposite_weight: f64 = opposite.map(|(_, weight)| weight).sum();
        if opposite_weight < MIN_OPPOSITE_FRACTION * candidates.iter().sum::<f64>() {
            let entries = zip(colors, &mut candidates);
            entries.filter(|(color, _)| is_beyond_background(color[0])).for_each(|(_, w)| *w = 0.0);
        }
        // The object's partial-volume voxels resemble those of other objects, so they are not
        // candidates. Add all that are nearer to the object, unless they outnumber it too far.
        let count_within = |radius: f64| {
            let entries = zip(colors, &unlabeled).filter(|(c, _)| get_distance(c[0]) <= radius);
            entries.map(|(_, count)| count).sum::<f64>()
        };
        if count_within(0.5 * distance) <= MAX_PARTIAL_VOLUME_RATIO * count_within(separation) {
            for (color, (weight, &count)) in zip(colors, zip(&mut candidates, &unlabeled)) {
                if get_distance(color[0]) <= 0.5 * distance {
                    *weight = weight.max(count);
                }
            }
        }
        let mut core: Vec<f64> = object.iter().map(|&(value, _)| value).collect();
        // One mean cannot represent a seed on an outlier.
        if !has_seeds || appearance == Appearance::Intensity {
            let radius = find_quantile(&object, CORE_QUANTILE, get_distance).map(get_distance);
            core.retain(|&v| Some(get_distance(v)) <= radius && !is_beyond_background(v));
        }
        sort_floats(&mut core);
        let is_inlier = |&[value, ..]: &[f64; 3]| {
            let radius = INLIER_RADIUS * contrast;
            let index = core.partition_point(|&other| other < value - radius);
            core.get(index).is_some_and(|&other| other <= value + radius)
        };
        let is_inlier: Vec<bool> = colors.iter().map(is_inlier).collect();
        let is_background_outlier = |index: usize| {
            !is_inlier[index] && (background[index] > 0.0 || is_beyond_background(colors[index][0]))
        };

        let smoothing = (SMOOTHING_FRACTION * distance.min(contrast)).max(contrast / MAX_DISTANCE);
        let variance = noise_variance + smoothing.powi(2);
        let clamp =
            |v: f64| v.clamp(center - MAX_DISTANCE * contrast, center + MAX_DISTANCE * contrast);
        let outliers = (0..colors.len()).map(|index| is_background_outlier(index).into()).collect();
        let estimator = Self {
            spec: ModelSpec { appearance, channels: 1, variance, step: 2.0 * variance.sqrt() },
            center,
            contrast,
            colors: colors.iter().map(|color| [clamp(color[0]), 0.0, 0.0]).collect(),
            background_outliers: outliers,
            is_inlier,
        };
        let object = zip(seeds, candidates).map(|(a, b)| a + b).collect();
        let fit = estimator.fit_models([background, object])?;
        Ok((estimator, fit.expect("each region's sample has an inlier").0))
    }

    /// Returns the models for the background's and the object's `counts`, with the negative
    /// log-likelihood of the inliers, or `None` if a region has no inlier.
    pub fn fit_models(&self, mut counts: [Counts; 2]) -> Result<Option<(Models, f64)>> {
        for counts in &mut counts {
            zip(counts, &self.is_inlier).for_each(|(count, &keep)| *count *= f64::from(keep));
        }
        if counts.iter().any(|counts| is_empty(counts)) {
            return Ok(None);
        }
        let mut models = Models::fit(&self.colors, &counts, self.spec)?;
        let outliers = &self.background_outliers;
        let fit_outliers = || Model::fit(&self.colors, outliers, self.spec);
        let outliers = (!is_empty(outliers)).then(fit_outliers).transpose()?;
        if let Model::Mixture(object) = &mut models.object {
            self.add_tails(object, Vec::new(), 0.0);
        }
        match (&mut models.background, outliers) {
            (Model::Mixture(mixture), Some(Model::Mixture(outliers))) => {
                self.add_tails(mixture, outliers.components, OUTLIER_COST)
            }
            (Model::Mixture(mixture), _) => self.add_tails(mixture, Vec::new(), OUTLIER_COST),
            (Model::Histogram { shares, .. }, Some(Model::Histogram { shares: outliers, .. })) => {
                let inliers = shares.iter().map(|&(bin, p)| (bin, (1.0 - OUTLIER_WEIGHT) * p));
                let outliers = outliers.iter().map(|&(bin, p)| (bin, OUTLIER_WEIGHT * p));
                *shares = sum_by_bin(inliers.chain(outliers).collect());
            }
            _ => {}
        }
        let code_length = models.code_length(&self.colors, &counts)?;
        Ok(Some((models, code_length)))
    }

    /// Adds the wider copies, `outliers`, and a nearly uniform component. Both regions have that
    /// one, so `log_weight` decides the values that neither has seen, and not the wider Gaussian.
    fn add_tails(&self, mixture: &mut Mixture, outliers: Vec<Gaussian>, log_weight: f64) {
        let widen = |mut gaussian: Gaussian, weight: f64, sigma: f64| {
            gaussian.weight *= weight;
            gaussian.covariance[0][0] += (sigma * self.contrast).powi(2);
            gaussian
        };
        let components = &mut mixture.components;
        let mut added: Vec<_> =
            components.iter().map(|&g| widen(g, TAIL_WEIGHT, TAIL_SIGMA)).collect();
        added.extend(outliers.into_iter().map(|g| widen(g, OUTLIER_WEIGHT, TAIL_SIGMA)));
        let variance = self.spec.variance;
        let covariance = [[variance, 0.0, 0.0], [0.0, variance, 0.0], [0.0, 0.0, variance]];
        let uniform =
            Gaussian { weight: log_weight.exp(), mean: [self.center, 0.0, 0.0], covariance };
        added.push(widen(uniform, OUTLIER_WEIGHT, MAX_DISTANCE));
        let remaining_weight = 1.0 - added.iter().map(|gaussian| gaussian.weight).sum::<f64>();
        components.iter_mut().for_each(|gaussian| gaussian.weight *= remaining_weight);
        components.extend(added);
    }
}

/// Weights the intensities `inside` a box by how much more frequent they are there than `outside`
/// it, and than at its `faces`. Frequencies are compared in bins of `bin_width`, which may be 0.
pub fn weight_candidates(
    colors: &[[f64; 3]],
    inside: &[f64],
    outside: &[f64],
    faces: &[Counts],
    bin_width: f64,
) -> Counts {
    let get_size_ratio = |counts: &[f64]| inside.iter().sum::<f64>() / counts.iter().sum::<f64>();
    let size_ratio = get_size_ratio(outside);
    let face_ratios: Vec<f64> = faces.iter().map(|face| get_size_ratio(face)).collect();
    let order = argsort(colors.iter().map(|color| color[0]).collect());
    let get_bin = |index: usize| (colors[index][0] / bin_width).floor();
    let mut weights = vec![0.0; colors.len()];
    for bin in order.chunk_by(|&a, &b| bin_width > 0.0 && get_bin(a) == get_bin(b)) {
        let sum_bin = |counts: &[f64]| bin.iter().map(|&index| counts[index]).sum::<f64>();
        // The pseudocount discounts rare values that `outside` lacks by chance.
        let (observed, expected) = (sum_bin(inside), size_ratio * (sum_bin(outside) + 0.5));
        // Tissue that extends through two faces is background, even if most of `outside` is air.
        // At one face it may be a neighbour that resembles the object.
        let mut at_faces: Vec<f64> =
            zip(faces, &face_ratios).map(|(f, r)| r * sum_bin(f)).collect();
        sort_floats(&mut at_faces);
        let expected = at_faces.iter().nth_back(1).map_or(expected, |&count| count.max(expected));
        // The power suppresses background that is only somewhat more frequent inside.
        let purity = ((observed - expected) / (observed + expected)).max(0.0).powi(3);
        bin.iter().for_each(|&index| weights[index] = purity * inside[index]);
    }
    if is_empty(&weights) { inside.into() } else { weights }
}

/// The intensity of the background that is most similar to the object at `center`, and at least
/// `separation` from it.
fn find_nearest_background(
    samples: &Samples,
    center: f64,
    separation: f64,
    has_seeds: bool,
) -> Option<f64> {
    let get_distance = |value: f64| (value - center).abs();
    let (distinct, similar): (Vec<_>, Vec<_>) =
        samples.iter().partition(|&&(value, _)| get_distance(value) > separation);
    let sum_weights = |samples: &Samples| samples.iter().map(|(_, w)| w).sum::<f64>();
    // Similar samples that lie to one side are low-contrast tissue, and not a copy of the object.
    let offset = find_quantile(&similar, 0.5, |value| value).map_or(0.0, |median| median - center);
    let is_low_contrast = has_seeds
        && sum_weights(&similar) >= CONTRAST_QUANTILE * sum_weights(samples)
        && offset.abs() > separation / MIN_SEPARATION;
    match is_low_contrast {
        true => Some(center + separation.copysign(offset)),
        false => find_quantile(&distinct, CONTRAST_QUANTILE, get_distance),
    }
}

/// The intensities that have a positive weight, with that weight.
fn list_samples(colors: &[[f64; 3]], weights: &[f64]) -> Vec<(f64, f64)> {
    zip(colors, weights).filter(|(_, w)| **w > 0.0).map(|(color, &w)| (color[0], w)).collect()
}

/// The intensity at the weighted `quantile` of the `samples`, ordered by `get_key`.
fn find_quantile(samples: &Samples, quantile: f64, get_key: impl Fn(f64) -> f64) -> Option<f64> {
    let order = argsort(samples.iter().map(|&(value, _)| get_key(value)).collect());
    let mut remaining = quantile * samples.iter().map(|(_, weight)| weight).sum::<f64>();
    let sample = order.into_iter().map(|index| samples[index]).find(|(_, weight)| {
        remaining -= weight;
        remaining <= 0.0
    });
    sample.map(|(value, _)| value)
}
