//! Seeds for photos whose backgrounds all differ.
//!
//! Saliency separates a common object from a common background, but misses non-salient parts of the
//! object. If no background is shared, every patch that matches across photos is object.

use cocut_segment::appearance::learned::{Affinity, Scene};
use cocut_segment::statistics::{compute_quantile, normalize_by_otsu};
use ndarray::Array1;

use super::matching::{row_maxima, subsample};
use super::parallel::map_indices;

/// The number of photos sampled to test for this case, and of partners for each photo.
const MAX_SAMPLED_PHOTOS: usize = 4;
/// The minimum margin of the shared patches' mean match over that of the rest.
const MIN_MARGIN: f32 = 0.25;
/// The minimum sum of that match and the margin, so that a large margin offsets a weak match.
const MIN_EVIDENCE: f32 = 1.1;
/// The maximum fraction of the likely background that is shared.
const MAX_BACKGROUND: f32 = 0.45;
/// A photo whose match is below this fraction of the best lacks the object, and is excluded.
const OUTLIER_RATIO: f32 = 0.6;

/// Each patch's seed weight, from 0 to 1, or `None` if backgrounds are shared too.
pub(super) fn find_seeds(scenes: &[Scene]) -> Option<Vec<Array1<f32>>> {
    let photos = subsample((0..scenes.len()).collect(), MAX_SAMPLED_PHOTOS);
    let measure = |i: usize| measure_sharing(&scenes[photos[i]], &match_patches(scenes, photos[i]));
    let rows = remove_outliers(map_indices(photos.len(), &measure), |&[shared, ..]| shared);
    let [shared, rest, background] =
        [0, 1, 2].map(|k| rows.iter().map(|row| row[k]).sum::<f32>() / rows.len() as f32);
    let margin = shared - rest;
    let applies =
        margin > MIN_MARGIN && shared + margin > MIN_EVIDENCE && background < MAX_BACKGROUND;
    let seeds = |photo| {
        let matches = match_patches(scenes, photo);
        let has_object = find_peak(&matches) >= OUTLIER_RATIO * shared;
        normalize_by_otsu(matches.view(), &|_| has_object)
    };
    applies.then(|| map_indices(scenes.len(), &seeds))
}

/// How well each patch matches, in descriptor and colour, its best match anywhere in other photos.
fn match_patches(scenes: &[Scene], photo: usize) -> Array1<f32> {
    let (scene, colors) = (&scenes[photo], scenes[photo].color_features());
    let partners =
        subsample((photo + 1..scenes.len()).chain(0..photo).collect(), MAX_SAMPLED_PHOTOS);
    let best = partners.iter().map(|&partner| &scenes[partner]).map(|other| {
        let cosines = scene.descriptors().dot(&other.descriptors().t());
        row_maxima(&(cosines * colors.dot(&other.color_features().t())))
    });
    let best = remove_outliers(best.collect(), find_peak);
    let mean =
        best.iter().fold(Array1::zeros(colors.nrows()), |sum, best| sum + best) / best.len() as f32;
    (Affinity::new(scene.descriptors()).smooth(mean.view()) + mean) / 2.0
}

fn find_peak(matches: &Array1<f32>) -> f32 {
    compute_quantile(matches.to_vec(), 0.98).unwrap_or(0.0)
}

fn remove_outliers<T>(mut items: Vec<T>, strength: impl Fn(&T) -> f32) -> Vec<T> {
    let threshold = OUTLIER_RATIO * items.iter().map(&strength).fold(0.0, f32::max);
    items.retain(|item| strength(item) >= threshold);
    items
}

/// The mean match of the shared patches, that of the rest, and how much of the likely background
/// is shared: of the border, and of the least salient quarter.
fn measure_sharing(scene: &Scene, matches: &Array1<f32>) -> [f32; 3] {
    let shared =
        normalize_by_otsu(matches.view(), &|_| true).mapv(|fraction| f32::from(fraction > 0.5));
    let mean =
        |values: &Array1<f32>, within: &Array1<f32>| values.dot(within) / within.sum().max(1.0);
    let non_salient = compute_quantile(scene.saliency().to_vec(), 0.25).unwrap_or(0.0);
    let non_salient = scene.saliency().mapv(|saliency| f32::from(saliency <= non_salient));
    let background = (mean(&shared, &non_salient) + mean(&shared, &scene.border_mask())) / 2.0;
    [mean(matches, &shared), mean(matches, &(1.0 - &shared)), background]
}
