//! Piecewise-linear lower bounds on model D's concave terms. Each breakpoint needs an auxiliary
//! node joined to all of a bin's pixels, so breakpoints are added only at counts that cuts have
//! reached.
//!
//! Invariant: each term's breakpoints ascend from 0 to the bin's size.

use std::iter::zip;

use cocut_qpbo::Energy;

use super::Objective;
use super::entropy::{beta, split_regions};
use crate::Result;

/// For each region and bin, the ascending counts at which the chords meet the curve.
pub struct PiecewiseLinear(Vec<Vec<Vec<f64>>>);

impl PiecewiseLinear {
    /// One chord for each term, from the empty bin to the full one.
    pub fn new(objective: &Objective) -> Self {
        let terms = &objective.terms;
        let totals: Vec<&[i32]> = terms.iter().map(|photo| &*photo.counts).collect();
        let pooled = split_regions(terms, &totals).swap_remove(0);
        let backgrounds = totals.iter().map(|counts| counts.iter().map(|&n| n.into()).collect());
        let ends = |largest: Vec<f64>| largest.into_iter().map(|last| vec![0.0, last]).collect();
        Self([pooled].into_iter().chain(backgrounds).map(ends).collect())
    }

    /// The chords' sum at the regions' histograms.
    pub fn evaluate(&self, regions: &[Vec<f64>]) -> f64 {
        let terms = zip(self.0.iter().flatten(), regions.iter().flatten());
        terms.map(|(knots, &count)| interpolate(knots, count)).sum()
    }

    /// Adds a breakpoint wherever the bound is more than `tolerance` below the curve at these
    /// histograms, and returns the increase of the sum there.
    pub fn tighten(&mut self, regions: &[Vec<f64>], tolerance: f64) -> f64 {
        let mut increase = 0.0;
        for (knots, &count) in zip(self.0.iter_mut().flatten(), regions.iter().flatten()) {
            let error = beta(count) - interpolate(knots, count);
            if error > tolerance {
                knots.insert(knots.partition_point(|&knot| knot < count), count);
                debug_assert!(knots.is_sorted());
                increase += error;
            }
        }
        increase
    }

    /// The boundaries and the chords. The pixels of all photos come first.
    pub fn build_energy(&self, objective: &Objective) -> Result<Energy<f64>> {
        let (mut energy, lambda) = (objective.build_boundaries()?, objective.weights.lambda);
        let members = objective.group_by_bin();
        let point = |object: f64, count: f64| (object as usize, lambda * beta(count));
        for (bin, knots) in self.0[0].iter().enumerate() {
            let pixels: Vec<usize> =
                members.iter().flat_map(|photo| &photo[bin]).copied().collect();
            energy.add_concave(&pixels, &knots.iter().map(|&n| point(n, n)).collect::<Vec<_>>())?;
        }
        let backgrounds = zip(members.iter().flatten(), self.0[1..].iter().flatten());
        for (pixels, knots) in backgrounds.filter(|(pixels, _)| !pixels.is_empty()) {
            let points = knots.iter().rev().map(|&n| point(pixels.len() as f64 - n, n));
            energy.add_concave(pixels, &points.collect::<Vec<_>>())?;
        }
        Ok(energy)
    }
}

fn interpolate(knots: &[f64], count: f64) -> f64 {
    let next = knots.partition_point(|&knot| knot < count);
    if knots[next] == count {
        return beta(count);
    }
    let (left, right) = (knots[next - 1], knots[next]);
    beta(left) + (beta(right) - beta(left)) * (count - left) / (right - left)
}
