//! Trust-region graph cuts for models A and B (Rother, Kolmogorov, Minka and Blake, CVPR 2006):
//! each photo in turn is matched to the other's histogram.

use std::iter::zip;

use cocut_core::progress::{Observer, Reporter};
use cocut_qpbo::{GlobalTerm, TrustRegionOptions, trust_region_with};
use cocut_segment::em::Descent;
use cocut_segment::pixel_graph::PixelGraph;
use cocut_segment::progress::report_if_large;
use cocut_segment::statistics::argsort;
use cocut_segment::{Progress, em};
use rand::prelude::*;

use super::Objective;
use super::outcome::Outcome;
use super::photo_terms::{Labeling, PhotoTerms};
use crate::search::{SearchReporter, search_from_starts};
use crate::{Error, Model, Result, Start};

/// About how many cuts one photo takes in a round.
const TRUST_REGION_CUTS: usize = 20;

/// Descends from each start, and keeps the lowest energy.
pub fn descend_from_starts(
    objective: &Objective,
    reporter: &mut SearchReporter,
) -> Result<Outcome> {
    let mut graphs: Vec<_> =
        objective.build_graphs()?.into_iter().map(|(graph, _)| graph).collect();
    let best = search_from_starts(&reporter.options.starts, reporter, |start, reporter| {
        let initial = initialize_labelings(objective, start, reporter.options.seed)?;
        let Outcome { labelings, stop, .. } =
            descend(objective, &mut graphs, initial, None, reporter)?;
        Ok(Descent { energy: objective.energy(&labelings), state: labelings, stop })
    })?;
    Ok(Outcome { labelings: best.state, lower_bound: None, stop: best.stop })
}

/// Optimises each photo's mask in turn. `lower_bound` is only reported and passed on.
pub fn descend(
    objective: &Objective,
    graphs: &mut [PixelGraph<f64>],
    initial: Vec<Labeling>,
    lower_bound: Option<f64>,
    reporter: &mut SearchReporter,
) -> Result<Outcome> {
    let mut step = |labelings: &Vec<Labeling>, observer: Observer<Progress>| {
        let (mut labelings, mut reporter) = (labelings.clone(), Reporter::new(observer));
        for (index, (graph, photo)) in zip(&mut *graphs, &objective.terms).enumerate() {
            let term =
                HistogramDistance { objective, photo, target: &labelings[1 - index].histogram };
            let work = TRUST_REGION_CUTS * photo.len();
            let report = |_: &_| report_if_large(work, || reporter.report(&Progress::WORKING));
            let (labels, defaults) = (&labelings[index].labels, TrustRegionOptions::default());
            let moved = trust_region_with(graph.minimizer_mut(), &term, labels, &defaults, report);
            if reporter.is_stopped() {
                return Err(Error::Stopped);
            }
            labelings[index] = photo.measure(moved?.labels)?;
        }
        Ok(labelings)
    };
    let (floor, stopping) = (objective.floor()?, reporter.options.stopping);
    let get_energy = |labelings: &Vec<Labeling>| objective.energy(labelings) - floor;
    let mut report =
        |state: &Progress| reporter.report(state.iteration, floor + state.energy, lower_bound);
    let descent = em::descend(initial, &stopping, &get_energy, &mut step, &mut report)?;
    Ok(Outcome { labelings: descent.state, lower_bound, stop: descent.stop })
}

/// Labels whose histogram is the intersection of the photos', unless the start has its own.
fn initialize_labelings(objective: &Objective, start: &Start, seed: u64) -> Result<Vec<Labeling>> {
    if let Start::Masks(masks) = start {
        return objective.measure(masks);
    }
    let mut rng = StdRng::seed_from_u64(seed);
    let choose = |photo: &PhotoTerms| {
        let [width, height] = photo.size;
        let mut labels = vec![false; photo.len()];
        for (mut pixels, shared) in zip(photo.group_by_bin(0), objective.intersection()) {
            pixels.shuffle(&mut rng);
            if *start == Start::Border {
                let off_center = |position: usize, side: usize| (2 * position + 1).abs_diff(side);
                let get_radius = |p: &usize| {
                    (off_center(p % width, width) * height)
                        .max(off_center(p / width, height) * width) as f64
                };
                let order = argsort(pixels.iter().map(get_radius).collect());
                pixels = order.iter().map(|&index| pixels[index]).collect();
            }
            pixels[..shared as usize].iter().for_each(|&pixel| labels[pixel] = true);
        }
        photo.measure(labels)
    };
    objective.terms.iter().map(choose).collect()
}

/// One photo's ballooning, and its histogram's distance from a target.
struct HistogramDistance<'m> {
    objective: &'m Objective,
    photo: &'m PhotoTerms,
    target: &'m [i32],
}

impl GlobalTerm for HistogramDistance<'_> {
    fn value(&self, labels: &[bool]) -> f64 {
        let (weights, histogram) = (self.objective.weights, self.photo.histogram(labels));
        weights.mu * f64::from(histogram.iter().sum::<i32>())
            + weights.lambda * self.objective.evaluate_global(&[&histogram, self.target])
    }

    fn increments(&self, order: &[usize], by_pixel: &mut [f64]) {
        let (weights, mut missing) = (self.objective.weights, self.target.to_vec());
        for &pixel in order {
            let missing = &mut missing[self.photo.bin(pixel)];
            let squares = 1.0 - 2.0 * f64::from(*missing);
            let change = if self.objective.model == Model::L1 { squares.signum() } else { squares };
            by_pixel[pixel] = weights.mu + weights.lambda * change;
            *missing -= 1;
        }
    }
}
