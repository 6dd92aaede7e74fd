//! Pruning of the patches of the first cuts that do not belong to the common object.

use std::iter::zip;

use cocut_segment::appearance::learned::{Region, Scene};
use cocut_segment::statistics::compute_quantile;
use ndarray::{Array1, Array2, Axis};

use super::matching::{Exemplars, MIN_COVERAGE, row_maxima, row_means};
use super::parallel::map_indices;

/// Patches pruned in one pass are excluded from the next pass's exemplars.
const PASSES: usize = 2;

/// A patch is kept if its measure reaches `fraction` of its photo's reference, the upper quartile.
/// If the reference is below `floor`, the photos share a class and not an instance, and nothing is
/// pruned.
struct Criterion {
    fraction: f32,
    floor: f32,
}

/// Colour agreement with the patch's matches. It prunes, for example, an opposing team's players.
const COLOR_CRITERION: Criterion = Criterion { fraction: 0.8, floor: 0.75 };
/// Mean match times saliency. It prunes, for example, an aeroplane's smoke.
const COMMONNESS_CRITERION: Criterion = Criterion { fraction: 0.4, floor: 0.55 };

pub(super) fn prune(scenes: &[Scene], regions: &mut [Region]) {
    let colors =
        map_indices(scenes.len(), &|photo| scenes[photo].compute_local_colors(&regions[photo]));
    let mut pruned = vec![Vec::new(); scenes.len()];
    for _ in 0..PASSES {
        let exemplars = Exemplars::new(scenes, |photo, patch| {
            regions[photo].coverage()[patch] > MIN_COVERAGE
                && pruned[photo].binary_search(&patch).is_err()
        });
        let find = |photo| find_outliers(scenes, &colors, &exemplars, photo, &regions[photo]);
        pruned = map_indices(scenes.len(), &find);
    }
    for (region, pruned) in zip(regions, pruned) {
        region.retain(|patch| pruned.binary_search(&patch).is_err());
    }
}

fn find_outliers(
    scenes: &[Scene],
    colors: &[Array2<f32>],
    exemplars: &Exemplars,
    photo: usize,
    region: &Region,
) -> Vec<usize> {
    let (scene, coverage, partners) =
        (&scenes[photo], region.coverage(), exemplars.select_partners(photo));
    let patches: Vec<_> = (0..coverage.len()).filter(|&patch| coverage[patch] > 0.0).collect();
    let reference = |measure: &Array1<f32>| {
        let covered = zip(&patches, measure).filter(|&(&patch, _)| coverage[patch] > MIN_COVERAGE);
        compute_quantile(covered.map(|(_, &measure)| measure).collect(), 0.75).unwrap_or(0.0)
    };

    // Each patch's best match in each partner: by descriptor alone, and with colour too.
    let [descriptors, own_colors] =
        [scene.descriptors(), colors[photo].view()].map(|table| table.select(Axis(0), &patches));
    let [mut shape_match, mut joint_match] =
        [(); 2].map(|()| Array2::zeros((patches.len(), partners.len())));
    for (column, &partner) in partners.iter().enumerate() {
        let cosines =
            exemplars.correlate(descriptors.view(), partner, scenes[partner].descriptors());
        let overlaps = exemplars.correlate(own_colors.view(), partner, colors[partner].view());
        shape_match.column_mut(column).assign(&row_maxima(&cosines));
        joint_match.column_mut(column).assign(&row_maxima(&(cosines * overlaps.pow2())));
    }
    // The mean of `joint_match / shape_match`, weighted towards the partners that have a match.
    let same_color = row_means(&(&joint_match * &shape_match.powi(3)))
        / (row_means(&shape_match.powi(4)) + 1e-9);
    let common = row_means(&joint_match);

    let background = compute_quantile(scene.saliency().to_vec(), 0.1).unwrap_or(0.0);
    let saliency = scene.saliency().select(Axis(0), &patches) - background;
    let salient = (&saliency / reference(&saliency).max(1e-9)).clamp(0.0, 1.0);

    let threshold = |criterion: Criterion, reference: f32| {
        if reference > criterion.floor { criterion.fraction * reference } else { 0.0 }
    };
    let min_color = threshold(COLOR_CRITERION, reference(&same_color));
    let min_common = threshold(COMMONNESS_CRITERION, reference(&common));
    let is_outlier =
        |row: usize| same_color[row] < min_color || common[row] * salient[row].powi(2) < min_common;
    (0..patches.len()).filter(|&row| is_outlier(row)).map(|row| patches[row]).collect()
}
