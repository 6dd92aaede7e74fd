//! The stage that couples the photos.

use std::borrow::Cow;
use std::iter::zip;

use cocut_core::progress::Observer;
use cocut_image::{Mask, Photo};

use super::load::LoadedPhoto;
use crate::boykov_jolly::WorkingFits;
use crate::learned::{Outline, Scene};
use crate::search::SearchReporter;
use crate::{
    Optimizer, Options, Progress, Result, Solution, Start, StopReason, boykov_jolly, learned, paper,
};

/// What is needed to bring each mask to full size.
pub enum WorkingMasks {
    FullSize(Vec<Mask>),
    Histograms(WorkingFits),
    Learned(Vec<(Scene, Outline)>),
}

/// The masks at the working size, and the solution's other fields. Its own `masks` are empty.
pub type WorkingSolution = (WorkingMasks, Solution);

fn summarize(energy: f64, stop: StopReason) -> Solution {
    Solution { masks: Vec::new(), energy, lower_bound: None, gap: None, chosen_mu: None, stop }
}

pub fn solve_learned(
    scenes: Vec<Scene>,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<WorkingSolution> {
    let learned::Solution { outlines, energy, stop } =
        learned::solve_with(&scenes, options, observer)?;
    Ok((WorkingMasks::Learned(zip(scenes, outlines).collect()), summarize(energy, stop)))
}

pub fn solve_by_color(
    loaded: &[LoadedPhoto],
    options: &Options,
    observer: Observer<Progress>,
) -> Result<WorkingSolution> {
    let sizes: Vec<_> = loaded.iter().map(|photo| photo.size).collect();
    for start in &options.starts {
        if let Start::Masks(masks) = start {
            Start::check_masks(masks, &sizes)?;
        }
    }
    let scribbles: Vec<_> = loaded.iter().map(|photo| photo.scribbles.as_deref()).collect();
    let mut copies: Vec<&Photo> = loaded.iter().filter_map(|photo| photo.copy.as_deref()).collect();
    // Each 16-bit or float photo has its own range, and histograms must be comparable.
    let has_sample_ranges = copies.iter().any(|copy| copy.sample_range().is_some());
    let unified = has_sample_ranges.then(|| Photo::unify_levels(&copies)).transpose()?;
    if let Some(unified) = &unified {
        copies = unified.iter().map(Cow::as_ref).collect();
    }

    if options.chosen_optimizer() != Optimizer::Em {
        if scribbles.iter().any(Option::is_some) {
            options.check_scribble_support()?;
        }
        let mut solution = paper::solve(&copies, options, observer)?;
        return Ok((WorkingMasks::FullSize(std::mem::take(&mut solution.masks)), solution));
    }
    let search_count = boykov_jolly::count_searches(&copies, options);
    let mut reporter = SearchReporter::new(options, observer, search_count);
    let descent = boykov_jolly::solve(&copies, &sizes, &scribbles, &mut reporter)?;
    let masks = if zip(&sizes, &copies).all(|(&size, copy)| size == copy.size()) {
        WorkingMasks::FullSize(descent.state.into_masks())
    } else {
        WorkingMasks::Histograms(descent.state)
    };
    Ok((masks, summarize(descent.energy, descent.stop)))
}
