//! Propagation of scribbles from a few photos to all.
//!
//! Only changes propagate. Scribbles that disagree with the automatic cut shift their own photo's
//! scores, and that photo is cut again. The patches that flipped then shift the scores of the other
//! photos. Both shifts are regressions whose target is zero on all other patches, so scribbles that
//! agree with the cut change nothing.

use std::iter::zip;

use cocut_core::parallel::try_map;
use cocut_segment::appearance::learned::{CutWeights, Region, Ridge};
use ndarray::{Array1, Array2, Axis, Zip};

use super::matching::{MIN_COVERAGE, row_maxima};
use super::{Outline, Scene};
use crate::Result;

/// The regression weight of a patch without scribbles. That of one with scribbles is 1.
const UNSCRIBBLED_WEIGHT: f32 = 0.05;
/// Smaller negative and positive shifts do not propagate. A missed part tends to resemble the
/// background, so the threshold for adding patches is higher.
const DEAD_ZONE: [f32; 2] = [0.15, 0.4];
/// Compensates for the dead zone.
const GAIN: f32 = 1.7;
/// A connected component without scribbles is kept only if it matches the scribbled object this
/// well.
const MIN_COMPONENT_MATCH: f32 = 0.55;
/// A score further than this from its scribble's label is corrected.
const MAX_RESIDUAL: f32 = 0.6;
const PENALTY_WITHIN: f32 = 0.2;
const PENALTY_ACROSS: f32 = 1.0;

pub(super) struct Corrections<'s> {
    scenes: &'s [Scene],
    scribbled: Vec<ScribbledPhoto>,
    /// The regression over all patches of all photos with scribbles.
    across: Ridge,
}

/// A photo with scribbles.
struct ScribbledPhoto {
    photo: usize,
    /// The label that each patch should have, where the automatic cut gave it the other.
    overrides: Vec<Option<bool>>,
    /// The label of each patch with scribbles.
    labels: Vec<Option<bool>>,
    /// The automatic cut's targets.
    automatic: Array1<f32>,
    within: Ridge,
}

impl<'s> Corrections<'s> {
    pub fn new(scenes: &'s [Scene], automatic: &[Outline]) -> Self {
        let scribbled: Vec<_> = (0..scenes.len())
            .filter_map(|photo| ScribbledPhoto::new(photo, &scenes[photo], &automatic[photo]))
            .collect();
        let length = scenes[0].features().ncols();
        let features = scribbled.iter().map(|scribbled| scenes[scribbled.photo].features());
        let gram = features.fold(Array2::zeros((length, length)), |sum, x| sum + x.t().dot(&x));
        Self { scenes, scribbled, across: Ridge::new(gram, PENALTY_ACROSS) }
    }

    /// Shifts every photo's scores. If a photo's object grows much, its entry of `starts` is
    /// cleared, because the old colour model would exclude the new parts.
    pub fn apply(
        &self,
        scores: &mut [Array1<f32>],
        starts: &mut [Option<&Region>],
        weights: &CutWeights,
    ) -> Result<()> {
        let corrected = try_map(&self.scribbled, |_, scribbled| {
            let photo = scribbled.photo;
            scribbled.correct(&self.scenes[photo], &scores[photo], starts[photo], weights)
        })?;
        let mut moments = Array1::zeros(self.scenes[0].features().ncols());
        for (scribbled, (_, flips)) in zip(&self.scribbled, &corrected) {
            moments += &flips.dot(&self.scenes[scribbled.photo].features());
        }
        let shift = self.across.solve(moments.view());
        for (scene, scores) in zip(self.scenes, &mut *scores) {
            scores.zip_mut_with(&scene.features().dot(&shift), |score, &shift| {
                let beyond = shift - shift.clamp(-DEAD_ZONE[0], DEAD_ZONE[1]);
                *score = (*score + GAIN * beyond).clamp(-0.3, 1.0);
            });
        }
        for (scribbled, (own_scores, _)) in zip(&self.scribbled, corrected) {
            scores[scribbled.photo] = own_scores;
        }
        for (start, scores) in zip(starts, &*scores) {
            *start = filter_start(*start, scores);
        }
        Ok(())
    }
}

fn filter_start<'r>(start: Option<&'r Region>, scores: &Array1<f32>) -> Option<&'r Region> {
    start.filter(|start| {
        let new = zip(start.coverage(), scores)
            .filter(|&(&covered, &score)| covered == 0.0 && score > 0.6);
        new.count() as f32 <= 0.25 * start.coverage().sum()
    })
}

impl ScribbledPhoto {
    fn new(photo: usize, scene: &Scene, automatic: &Outline) -> Option<Self> {
        let scribbles = scene.working_scribbles()?.pixels();
        let count =
            |label| scene.count_by_patch(scribbles.iter().map(|&scribble| scribble == Some(label)));
        let (object, background) = (count(true), count(false));
        let pixels = zip(scribbles, automatic.small_mask().pixels());
        let wrong =
            scene.count_by_patch(pixels.map(|(&scribble, &outcome)| scribble == Some(!outcome)));
        let all = &object + &background;
        let get_label = |p: usize| (2.0 * wrong[p] > all[p]).then(|| object[p] > background[p]);
        let mut overrides: Vec<_> = (0..all.len()).map(get_label).collect();

        let selected: Vec<_> = (0..all.len()).filter(|&patch| object[patch] > 0.0).collect();
        for patch in find_unselected_components(scene, &automatic.region, &selected) {
            overrides[patch] = Some(false);
        }
        let weights = Array1::from_shape_fn(all.len(), |patch| {
            if all[patch] > 0.0 || overrides[patch].is_some() { 1.0 } else { UNSCRIBBLED_WEIGHT }
        });
        let gram = (&scene.features().t() * &weights).dot(&scene.features());
        let within = Ridge::new(gram, PENALTY_WITHIN);
        let labels =
            zip(&object, &background).map(|(a, b)| (a + b > 0.0).then_some(a > b)).collect();
        Some(Self { photo, overrides, labels, automatic: automatic.region.targets(), within })
    }

    /// The photo's corrected scores, and how far each patch that flipped is from its new target.
    fn correct(
        &self,
        scene: &Scene,
        scores: &Array1<f32>,
        start: Option<&Region>,
        weights: &CutWeights,
    ) -> Result<(Array1<f32>, Array1<f32>)> {
        let residual = |patch: usize| {
            let from = |label: bool| f32::from(label) - scores[patch].max(0.0);
            // Correctly labelled patches count too, once their residual is large.
            let large = self.labels[patch].map(from).filter(|r| r.abs() > MAX_RESIDUAL);
            self.overrides[patch].map(from).or(large).unwrap_or(0.0)
        };
        let residuals = Array1::from_shape_fn(scores.len(), residual);
        let shift = self.within.solve(residuals.dot(&scene.features()).view());
        let corrected = (scores + scene.features().dot(&shift)).clamp(-0.3, 1.0);
        let outline = scene.cut(corrected.view(), filter_start(start, &corrected), weights)?;
        let targets = outline.region.targets();
        let flips = Zip::from(&targets).and(&self.automatic).and(scores).map_collect(
            |&new, &old, &score| if (new - old).abs() > 0.5 { new - score.max(0.0) } else { 0.0 },
        );
        Ok((corrected, flips))
    }
}

/// The patches of the connected components of `region` that neither touch the `selected` patches
/// nor resemble those that do. So a scribble on one of two common objects selects it.
fn find_unselected_components(scene: &Scene, region: &Region, selected: &[usize]) -> Vec<usize> {
    let coverage = region.coverage();
    let patches_of = |set: &[bool]| (0..set.len()).filter(|&patch| set[patch]).collect::<Vec<_>>();
    let mut is_visited = scene.flood_fill(selected, &|patch| coverage[patch] > 0.0);
    let scribbled = scene.descriptors().select(Axis(0), &patches_of(&is_visited));
    let matches = row_maxima(&scene.descriptors().dot(&scribbled.t()));
    let mut others = Vec::new();
    for first in 0..coverage.len() {
        if selected.is_empty() || is_visited[first] || coverage[first] <= MIN_COVERAGE {
            continue;
        }
        let component = patches_of(&scene.flood_fill(&[first], &|patch| coverage[patch] > 0.0));
        component.iter().for_each(|&patch| is_visited[patch] = true);
        let total_match: f32 = component.iter().map(|&patch| matches[patch]).sum();
        if total_match < MIN_COMPONENT_MATCH * component.len() as f32 {
            others.extend(component);
        }
    }
    others
}
