//! Model C, which is submodular (Hochbaum and Singh, ICCV 2009).
//!
//! The reward `-x y` of two pixels of one colour is `(|x - y| - x - y) / 2`: an edge between them,
//! and a cost on each.

use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::progress::Observer;
use cocut_flow::{CutSolver, Graph, Progress, parametric};
use cocut_image::{Mask, NEIGHBORS, Photo, Raster};
use cocut_segment::statistics::sort_floats;

use super::Objective;
use super::outcome::{Outcome, classify_exact_cut};
use super::photo_terms::PhotoTerms;
use crate::search::SearchReporter;
use crate::{Error, Model, Optimizer, Options, Result, StopReason};

/// The best masks of [`Model::Reward`] for every `mu`. They shrink as it rises.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RewardPath {
    /// For each photo and pixel, the `mu` below which it belongs to the object. It is minus
    /// infinity for a transparent pixel.
    pub thresholds: Vec<Raster<f64>>,
}

impl RewardPath {
    /// Solves by parametric max-flow, whatever model and `mu` the options name.
    pub fn new(photos: &[Photo], options: &Options) -> Result<Self> {
        let (model, optimizer) = (Model::Reward, Some(Optimizer::Parametric));
        let options = Options { model, optimizer, ..options.clone() };
        let objective = Objective::for_optimizer(photos, &options)?;
        let thresholds = find_thresholds(&objective, &mut |_| ControlFlow::Continue(()))?;
        Ok(Self { thresholds: objective.split(&thresholds)? })
    }

    /// The values of `mu` at which the masks change, in rising order.
    pub fn breakpoints(&self) -> Vec<f64> {
        let mut all: Vec<f64> = self.thresholds.iter().flat_map(Raster::pixels).copied().collect();
        all.retain(|&threshold| threshold > f64::NEG_INFINITY);
        sort_floats(&mut all);
        all.dedup();
        all
    }

    /// The best masks for one `mu`.
    pub fn masks_at(&self, mu: f64) -> Vec<Mask> {
        self.thresholds.iter().map(|photo| photo.map(|threshold| mu < threshold)).collect()
    }
}

pub fn cut(objective: &Objective, reporter: &mut SearchReporter) -> Result<Outcome> {
    let mut graph = build_graph(objective, objective.weights.mu)?;
    match graph.solve_with(&mut |step| report(reporter, step)) {
        Err(cocut_flow::Error::Stopped) => build_empty_outcome(objective),
        cut => certify_cut(objective, &cut?.sink_side()),
    }
}

/// Unless `mu` is given, this chooses it and writes it into the objective.
pub fn solve_parametric(
    objective: &mut Objective,
    reporter: &mut SearchReporter,
) -> Result<Outcome> {
    let thresholds = match find_thresholds(objective, &mut |step| report(reporter, step)) {
        Err(Error::Stopped) => return build_empty_outcome(objective),
        thresholds => thresholds?,
    };
    let shared = 2 * objective.intersection().sum::<i32>() as usize;
    let mu = reporter.options.mu.unwrap_or_else(|| find_mu_for_area(thresholds.clone(), shared));
    objective.weights.mu = mu;
    certify_cut(objective, &thresholds.iter().map(|&threshold| mu < threshold).collect::<Vec<_>>())
}

/// There are no masks until the flow is maximal.
fn report(reporter: &mut SearchReporter, step: &Progress) -> ControlFlow<()> {
    reporter.report(step.iteration, f64::INFINITY, None)
}

fn build_empty_outcome(objective: &Objective) -> Result<Outcome> {
    let labelings = objective.measure_concatenated(&vec![false; objective.pixel_count()])?;
    Ok(Outcome { labelings, lower_bound: None, stop: StopReason::Observer })
}

/// The middle of the range of `mu` whose masks come nearest to an area.
fn find_mu_for_area(mut thresholds: Vec<f64>, area: usize) -> f64 {
    thresholds.retain(|&threshold| threshold > f64::NEG_INFINITY);
    if thresholds.is_empty() {
        return 0.0;
    }
    sort_floats(&mut thresholds);
    thresholds.reverse();
    let (first, last) = (thresholds[0] + 1.0, thresholds[thresholds.len() - 1] - 1.0);
    let ends = [&[first], &thresholds[..], &[last]].concat();
    let ranges = ends.windows(2).enumerate().filter(|(_, range)| range[0] > range[1]);
    let nearest = ranges.min_by_key(|(inside, _)| inside.abs_diff(area));
    nearest.map_or(first, |(_, range)| range[0].midpoint(range[1]))
}

fn certify_cut(objective: &Objective, labels: &[bool]) -> Result<Outcome> {
    let labelings = objective.measure_concatenated(labels)?;
    let energy = objective.energy(&labelings);
    // In an optimum, a positive `mu` costs no more than the reward, which the floor counts.
    let magnitude =
        2.0 * objective.compute_floor_magnitude() + objective.compute_boundary_magnitude();
    let rounding_error = objective.compute_rounding_error(magnitude);
    let stop = classify_exact_cut(objective, energy, rounding_error);
    Ok(Outcome { labelings, lower_bound: Some(energy - rounding_error), stop })
}

fn find_thresholds(objective: &Objective, observer: Observer<Progress>) -> Result<Vec<f64>> {
    let slopes = vec![1.0; objective.pixel_count()];
    let cuts = parametric::all_cuts_with(&build_graph(objective, 0.0)?, &slopes, observer)?;
    let is_transparent = objective.terms.iter().flat_map(PhotoTerms::flag_transparent_pixels);
    let select =
        |(threshold, is_transparent)| if is_transparent { f64::NEG_INFINITY } else { threshold };
    Ok(zip(cuts.node_breakpoints(), is_transparent).map(select).collect())
}

/// The object is the sink side. Floats keep a tiny `lambda` exact beside the boundaries.
///
/// A transparent pixel is an isolated node: its edges become costs of its opaque neighbours.
fn build_graph(objective: &Objective, mu: f64) -> Result<Graph<f64>> {
    let (mut graph, half) = (Graph::new(objective.pixel_count())?, objective.weights.lambda / 2.0);
    for ((photo, first), other) in objective.iter_offsets().zip(objective.terms.iter().rev()) {
        let is_transparent: Vec<bool> = photo.flag_transparent_pixels().collect();
        let mut costs = vec![mu; photo.len()];
        for ([dy, dx], weights) in zip(NEIGHBORS, &photo.weights) {
            for (p, &weight) in zip(0usize.., weights).filter(|(_, weight)| **weight > 0.0) {
                let (q, weight) =
                    (p.saturating_add_signed(dy * photo.size[0] as isize + dx), f64::from(weight));
                match (is_transparent[p], is_transparent[q]) {
                    (false, false) => _ = graph.add_edge(first + p, first + q, weight, weight)?,
                    (false, true) => costs[p] += weight,
                    (true, false) => costs[q] += weight,
                    (true, true) => {}
                }
            }
        }
        for (pixel, cost) in costs.into_iter().enumerate() {
            let reward = half * f64::from(other.counts[photo.bin(pixel)]);
            graph.set_terminals(first + pixel, cost, reward)?;
        }
    }
    let members = objective.group_by_bin();
    for (first, second) in zip(&members[0], &members[1]).take(objective.color_bin_count()) {
        for &p in first {
            second.iter().try_for_each(|&q| graph.add_edge(p, q, half, half).map(drop))?;
        }
    }
    Ok(graph)
}
