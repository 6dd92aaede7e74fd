//! The schedule: which stages run in each round.

use std::iter::zip;

use cocut_core::progress::{Observer, Stopped};
use cocut_segment::appearance::learned::{Outline, Scene};
use cocut_segment::progress::report_if_large;

use super::Solution;
use super::correction::Corrections;
use super::pruning::prune;
use super::regression::Folds;
use super::stages::{Group, find_seeds};
use crate::{Options, Progress, Result, StopReason};

/// The rounds that follow the cuts by the seeds.
const AUTOMATIC_ROUNDS: [Round; 2] = [Round::PruneAndRefit, Round::Refit];
/// The further rounds that propagate scribbles to the other photos.
const CORRECTED_ROUNDS: [Round; 2] = [Round::ApplyScribbles, Round::DetectAndRefit];
/// The work of a round on one scene, in pixels, for deciding whether to report from within it.
const PIXELS_PER_SCENE: usize = 160_000;

/// How a round updates the scores before it cuts every photo.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// Prunes outlier patches, then as [`Round::DetectAndRefit`].
    PruneAndRefit,
    /// Detects which photos contain the object, then as [`Round::Refit`].
    DetectAndRefit,
    /// Fits the shared model to the last cuts.
    Refit,
    /// Starts to shift the scores by the scribbles, as all later rounds do.
    ApplyScribbles,
}

pub(super) fn run_rounds(
    scenes: &[Scene],
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution> {
    let check = |iteration, observer: Observer<Progress>| {
        let report = || observer(&Progress { iteration, ..Progress::START });
        report_if_large(scenes.len() * PIXELS_PER_SCENE, report).continue_value().ok_or(Stopped)
    };
    let folds = Folds::new(scenes);
    check(0, observer)?;
    let (seeds, is_from_saliency) = find_seeds(scenes, &folds);
    check(0, observer)?;
    let group = Group::new(options, folds, seeds);
    let mut outlines = group.cut_by_seeds(&mut || check(0, observer))?;

    let corrected_rounds = scenes.iter().any(Scene::is_scribbled).then_some(CORRECTED_ROUNDS);
    let rounds = AUTOMATIC_ROUNDS.into_iter().chain(corrected_rounds.into_iter().flatten());
    let sum_energy = |outlines: &[Outline]| outlines.iter().map(|outline| outline.energy).sum();
    let (mut scores, mut is_present) = (Vec::new(), vec![true; scenes.len()]);
    let (mut corrections, mut stop) = (None, StopReason::IterationLimit);
    for (iteration, round) in zip(1..=options.stopping.iterations, rounds) {
        let energy = Some(sum_energy(&outlines));
        if observer(&Progress { iteration, energy, ..Progress::START }).is_break() {
            stop = StopReason::Observer;
            break;
        }
        let mut regions: Vec<_> = outlines.iter().map(|outline| outline.region.clone()).collect();
        if round == Round::PruneAndRefit && is_from_saliency {
            prune(scenes, &mut regions);
            check(iteration, observer)?;
        }
        match round {
            Round::PruneAndRefit | Round::DetectAndRefit => {
                is_present = group.detect_presence(&regions);
                scores = group.refit_scores(&mut regions, &is_present);
            }
            Round::Refit => scores = group.refit_scores(&mut regions, &is_present),
            Round::ApplyScribbles => {
                corrections = Some(Corrections::new(scenes, &outlines));
                // Scribbles may select another object, so its presence is not known yet.
                is_present.fill(true);
            }
        }
        let (mut scores, mut starts) =
            (scores.clone(), regions.iter().map(Some).collect::<Vec<_>>());
        if let Some(corrections) = &corrections {
            corrections.apply(&mut scores, &mut starts, &group.weights)?;
        }
        let next = group
            .cut_by_scores(&scores, &starts, &is_present, &mut || check(iteration, observer))?;
        let is_fixed_point = zip(&next, &outlines).all(|(a, b)| a.small_mask() == b.small_mask());
        stop = if is_fixed_point { StopReason::Converged } else { StopReason::IterationLimit };
        outlines = next;
    }
    // The search can end at the first cuts, which may be empty.
    let fill = |(photo, outline)| group.fill_if_empty(photo, outline, &group.seeds[photo]);
    let outlines = outlines.into_iter().enumerate().map(fill).collect::<Result<Vec<_>, _>>()?;
    Ok(Solution { energy: sum_energy(&outlines), outlines, stop })
}
