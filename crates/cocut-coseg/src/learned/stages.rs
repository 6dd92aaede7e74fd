//! The stages of the learned method.
//!
//! | stage | from | to |
//! | --- | --- | --- |
//! | [`find_seeds`] | scenes | seed scores |
//! | [`Group::cut_by_seeds`] | seed scores | outlines |
//! | [`prune`](super::pruning::prune) | regions | regions without outlier patches |
//! | [`Group::detect_presence`] | regions | a flag for each photo |
//! | [`Group::refit_scores`] | regions and flags | scores |
//! | [`Corrections::apply`](super::correction::Corrections::apply) | scores | scores that follow the scribbles |
//! | [`Group::cut_by_scores`] | scores and flags | outlines |

use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::parallel::try_map_with_progress;
use cocut_core::progress::Stopped;
use cocut_image::Scribbles;
use cocut_segment::appearance::learned::{CutWeights, Outline, Region, Scene};
use cocut_segment::statistics::{compute_quantile, normalize_by_otsu};
use ndarray::Array1;

use super::matching::{MIN_COVERAGE, detect_presence};
use super::regression::{Folds, Regression};
use super::{saliency_seeds, shared_seeds};
use crate::nonempty::search_ballooning;
use crate::{Error, Options, Result};

/// The weight of the seed score in every later score, which limits drift.
const SEED_WEIGHT: f32 = 1.0 / 7.0;
/// A photo's weight in the regression that scores it, and that regression's ridge penalty.
const OWN_WEIGHT: f32 = 0.3;
const PENALTY: f32 = 1.0;

/// A score for each patch of one photo: about 1 on the object, and 0 on the background.
type Scores = Array1<f32>;

/// Reports progress from within a stage, and fails if the observer cancels.
type Check<'c> = &'c mut dyn FnMut() -> Result<(), Stopped>;

/// Returns each photo's seed scores, and whether they come from saliency.
pub fn find_seeds(scenes: &[Scene], folds: &Folds) -> (Vec<Scores>, bool) {
    let shared = shared_seeds::find_seeds(scenes);
    let is_from_saliency = shared.is_none();
    let targets = shared.unwrap_or_else(|| saliency_seeds::find_seeds(scenes, folds));
    (saliency_seeds::fit_initial_scores(folds, &targets), is_from_saliency)
}

/// The inputs that are constant over the rounds.
pub struct Group<'s> {
    scenes: &'s [Scene],
    options: &'s Options,
    regression: Regression<'s>,
    pub weights: CutWeights,
    pub seeds: Vec<Scores>,
}

impl<'s> Group<'s> {
    pub fn new(options: &'s Options, folds: Folds<'s>, seeds: Vec<Scores>) -> Self {
        let scenes = folds.scenes;
        let weights = CutWeights::fitted().with_weights(options.learned_weights());
        Self { scenes, options, regression: folds.factorize(OWN_WEIGHT, PENALTY), weights, seeds }
    }

    pub fn cut_by_seeds(&self, check: Check) -> Result<Vec<Outline>> {
        let weights = CutWeights::for_seeds().with_weights(self.options.learned_weights());
        self.cut_all(check, &|photo, scene| {
            Ok(scene.cut(self.seeds[photo].view(), None, &weights)?)
        })
    }

    /// Whether each photo contains the object.
    pub fn detect_presence(&self, regions: &[Region]) -> Vec<bool> {
        match self.options.in_every_photo {
            true => vec![true; regions.len()],
            false => detect_presence(self.scenes, regions),
        }
    }

    /// Empties the `regions` of photos without the object, and fits the shared model to all.
    pub fn refit_scores(&self, regions: &mut [Region], is_present: &[bool]) -> Vec<Scores> {
        zip(&mut *regions, is_present).for_each(|(region, &keep)| region.retain(|_| keep));
        let targets: Vec<_> = regions.iter().map(Region::targets).collect();
        let mut all_scores = self.regression.fit_scores(&targets);
        for ((scores, targets), seeds) in zip(&mut all_scores, &targets).zip(&self.seeds) {
            // Small and atypical objects get low scores, so each photo's peak is normalised to 1.
            let inside = zip(&*scores, targets).filter(|&(_, &target)| target > MIN_COVERAGE);
            let peak = compute_quantile(inside.map(|(&score, _)| score).collect(), 0.9)
                .or_else(|| compute_quantile(scores.to_vec(), 0.995));
            let peak = peak.unwrap_or(1.0).clamp(0.2, 1.0);
            for (score, seed) in zip(scores, seeds) {
                let normalized = (*score / peak).clamp(-0.3, 1.0);
                *score = (1.0 - SEED_WEIGHT) * normalized + SEED_WEIGHT * seed.max(0.0);
            }
        }
        all_scores
    }

    /// Each photo's colour model is initialised from its region in `starts`, if it has one.
    pub fn cut_by_scores(
        &self,
        scores: &[Scores],
        starts: &[Option<&Region>],
        is_present: &[bool],
        check: Check,
    ) -> Result<Vec<Outline>> {
        self.cut_all(check, &|photo, scene| {
            let marks_object = |marks: &Scribbles| marks.pixels().contains(&Some(true));
            if !is_present[photo] && !scene.working_scribbles().is_some_and(marks_object) {
                return Ok(scene.empty_outline()?);
            }
            let outline = scene.cut(scores[photo].view(), starts[photo], &self.weights)?;
            self.fill_if_empty(photo, outline, &scores[photo])
        })
    }

    /// With `in_every_photo`, replaces an empty `outline` by the nonempty cut with least
    /// ballooning.
    pub fn fill_if_empty(
        &self,
        photo: usize,
        outline: Outline,
        scores: &Scores,
    ) -> Result<Outline> {
        if !self.options.in_every_photo || outline.small_mask().area() > 0 {
            return Ok(outline);
        }
        // Only the ranking of the patches is kept: their scale or the weights gave an empty cut.
        let (scores, mut weights) = (normalize_by_otsu(scores.view(), &|_| true), self.weights);
        weights.lambda = weights.lambda.max(1.0);
        let nonempty = search_ballooning(|ballooning| {
            weights.mu = -weights.lambda * ballooning;
            let cut = self.scenes[photo].cut(scores.view(), None, &weights)?;
            Ok(Some(cut).filter(|cut| cut.small_mask().area() > 0))
        })?;
        Ok(nonempty.unwrap_or(outline))
    }

    fn cut_all(
        &self,
        check: Check,
        cut: &(dyn Fn(usize, &Scene) -> Result<Outline> + Sync),
    ) -> Result<Vec<Outline>> {
        let report = |_| check().map_or(ControlFlow::Break(Error::Stopped), ControlFlow::Continue);
        try_map_with_progress(self.scenes, report, cut)
    }
}
