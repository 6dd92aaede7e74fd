//! Seeds from co-saliency: patches that are salient in their photo and match the other photos.

use std::iter::zip;

use cocut_segment::appearance::learned::{Affinity, Scene};
use cocut_segment::statistics::{compute_quantile, normalize_by_otsu};
use ndarray::Array1;

use super::matching::{Exemplars, row_means};
use super::parallel::map_indices;
use super::regression::Folds;

/// A second round finds objects that are less salient than a distractor.
const ROUNDS: usize = 2;
/// The minimum mean of a seed's saliency and its cross-image score.
const SEED_THRESHOLD: f32 = 0.42;
/// The minimum ratio of a seed's match with other photos to its photo's best matches.
const MIN_MATCH_RATIO: f32 = 0.75;
/// The width of the linear ramp around that ratio.
const RAMP_WIDTH: f32 = 0.1;
const PENALTY: f32 = 0.3;

/// Each patch's seed weight, from 0 to 1.
pub(super) fn find_seeds(scenes: &[Scene], folds: &Folds) -> Vec<Array1<f32>> {
    let mut saliency: Vec<_> =
        scenes.iter().map(|scene| normalize_by_otsu(scene.saliency(), &|_| true)).collect();
    let mut seeds: Vec<_> =
        saliency.iter().map(|saliency| saliency.mapv(|value| f32::from(value > 0.5))).collect();
    let others = folds.factorize(0.0, PENALTY);
    for _ in 0..ROUNDS {
        let held_out_scores = others.fit_scores(&seeds);
        let exemplars = Exemplars::new(scenes, |photo, patch| seeds[photo][patch] > 0.5);
        let update = |photo: usize| {
            let scene = &scenes[photo];
            let matches = row_means(&exemplars.find_best_matches(photo));
            let matches = Affinity::new(scene.descriptors()).smooth(matches.view());
            let cross_image_scores = normalize_peak(&held_out_scores[photo], 0.98);
            update_seeds(scene, &saliency[photo], &cross_image_scores, &matches)
        };
        (seeds, saliency) = map_indices(scenes.len(), &update).into_iter().unzip();
    }
    seeds
}

/// The shared model's first scores, fitted to seeds of either kind.
pub(super) fn fit_initial_scores(folds: &Folds, seeds: &[Array1<f32>]) -> Vec<Array1<f32>> {
    let scores = folds.factorize(1.0, PENALTY).fit_scores(seeds);
    scores.iter().map(|scores| normalize_peak(scores, 0.99).clamp(-0.3, 1.0)).collect()
}

/// Divides by the quantile at `fraction`, because small objects get low scores. The gain is
/// limited.
fn normalize_peak(scores: &Array1<f32>, fraction: f32) -> Array1<f32> {
    scores / compute_quantile(scores.to_vec(), fraction).unwrap_or(1.0).clamp(0.3, 1.0)
}

/// A photo's seeds, and its saliency, which is renormalised without the distractors if they are
/// many.
fn update_seeds(
    scene: &Scene,
    saliency: &Array1<f32>,
    cross_image_scores: &Array1<f32>,
    matches: &Array1<f32>,
) -> (Array1<f32>, Array1<f32>) {
    let objectness = (saliency + cross_image_scores.mapv(|score| score.clamp(0.0, 1.0))) / 2.0;
    let candidates =
        zip(matches, &objectness).filter(|&(_, &objectness)| objectness > SEED_THRESHOLD);
    let best = compute_quantile(candidates.map(|(&matches, _)| matches).collect(), 0.9)
        .unwrap_or(1.0)
        .max(1e-3);
    let common = matches
        .mapv(|matches| ((matches / best - MIN_MATCH_RATIO) / RAMP_WIDTH + 0.5).clamp(0.0, 1.0));

    let salient = || (0..common.len()).filter(|&patch| saliency[patch] > 0.5);
    let distractor: Vec<usize> = salient().filter(|&patch| common[patch] < 0.5).collect();
    let is_kept = |patch| distractor.binary_search(&patch).is_err();
    let saliency = match distractor.len() as f32 > 0.3 * salient().count() as f32 {
        true => normalize_by_otsu(scene.saliency(), &is_kept),
        false => saliency.clone(),
    };
    (zip(&objectness, &common).map(|(&b, c)| f32::from(b > SEED_THRESHOLD) * c).collect(), saliency)
}
