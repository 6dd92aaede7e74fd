//! The initial values, feasible set and diagonal scaling of the multipliers.

use std::iter::zip;
use std::ops::RangeInclusive;

use crate::Error;
use crate::error::ensure;
use crate::vector::{dot, weighted_dot};

/// The multipliers of a problem: their initial values, constraints and scales.
///
/// Infeasible initial values are projected onto the constraints.
#[derive(Clone, Debug)]
pub struct Multipliers {
    start: Vec<f64>,
    /// Empty while nothing is bounded.
    bounds: Vec<[f64; 2]>,
    /// Empty while every scale is one.
    scales: Vec<f64>,
    sums: Vec<SumConstraint>,
}

/// `len` constraints: the slices of that length at `starts` sum to zero elementwise.
#[derive(Clone, Debug)]
struct SumConstraint {
    starts: Box<[usize]>,
    len: usize,
}

const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

impl Multipliers {
    /// Free multipliers that start at zero.
    pub fn new(count: usize) -> Self {
        Self::starting_at(vec![0.0; count])
    }

    /// Free multipliers that start at these values.
    pub fn starting_at(start: Vec<f64>) -> Self {
        Self { start, bounds: vec![], scales: vec![], sums: vec![] }
    }

    /// Keeps one multiplier within a range, whose ends may be infinite.
    pub fn bound(&mut self, index: usize, range: RangeInclusive<f64>) -> Result<(), Error> {
        let (count, (lower, upper)) = (self.count(), range.into_inner());
        ensure!(index < count, "multiplier {index} is out of range 0..{count}");
        let is_valid = lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY;
        ensure!(is_valid, "multiplier {index}: `range` {lower}..={upper} contains no finite value");
        self.bounds.resize(count, UNBOUNDED);
        self.bounds[index] = [lower, upper];
        Ok(())
    }

    /// For each `i` below `len`, makes the multipliers at `start + i`, over all `starts`, add up
    /// to zero. So `sum_to_zero(&[0, n], n)` ties two copies of `n` variables.
    ///
    /// A multiplier may be in one sum only, and must then have no bounds.
    pub fn sum_to_zero(&mut self, starts: &[usize], len: usize) -> Result<(), Error> {
        let count = self.count();
        for &start in starts {
            let fits = start.checked_add(len).is_some_and(|end| end <= count);
            ensure!(fits, "start {start} plus `len` {len} exceeds the multiplier count {count}");
        }
        if !starts.is_empty() {
            self.sums.push(SumConstraint { starts: starts.into(), len });
        }
        Ok(())
    }

    /// Makes each multiplier's steps proportional to its scale. The maximum stays the same.
    pub fn scale(&mut self, scales: Vec<f64>) -> Result<(), Error> {
        let (count, found) = (self.count(), scales.len());
        ensure!(found == count, "`scales` must have length {count}, got {found}");
        for (index, &scale) in scales.iter().enumerate() {
            let is_valid = scale > 0.0 && scale.is_finite();
            ensure!(is_valid, "`scales[{index}]` must be finite and positive, got {scale}");
        }
        self.scales = scales;
        Ok(())
    }

    /// The number of multipliers.
    pub fn count(&self) -> usize {
        self.start.len()
    }

    pub(crate) fn check(&self, has_closed_form: bool) -> Result<(), Error> {
        for (index, value) in self.start.iter().enumerate() {
            ensure!(value.is_finite(), "`start[{index}]` must be finite, got {value}");
        }
        ensure!(self.sums.is_empty() || !has_closed_form, "`sum_to_zero` excludes `closed_form`");
        let mut is_used: Vec<bool> =
            self.bounds.iter().map(|&bounds| bounds != UNBOUNDED).collect();
        is_used.resize(self.count(), false);
        for SumConstraint { starts, len } in &self.sums {
            for index in starts.iter().flat_map(|&start| start..start + len) {
                ensure!(!is_used[index], "`sum_to_zero`: multiplier {index} has two constraints");
                is_used[index] = true;
            }
        }
        Ok(())
    }

    pub(crate) fn is_bounded(&self) -> bool {
        !self.bounds.is_empty()
    }

    #[inline]
    pub(crate) fn get_scale(&self, index: usize) -> f64 {
        self.scales.get(index).copied().unwrap_or(1.0)
    }

    pub(crate) fn project_start(&self) -> Vec<f64> {
        // Dividing by the scales lets the projection of subgradients apply to a point.
        let mut slopes = self.start.clone();
        zip(&mut slopes, &self.scales).for_each(|(slope, scale)| *slope /= scale);
        self.project_onto_sums(&mut slopes);
        let mut point = vec![0.0; self.count()];
        self.add_step(&mut point, 1.0, &slopes);
        self.clamp(&mut point);
        point
    }

    /// Projects a subgradient onto the sum constraints.
    pub(crate) fn project_onto_sums(&self, slopes: &mut [f64]) {
        const BLOCK: usize = 16;
        for SumConstraint { starts, len } in &self.sums {
            for first in (0..*len).step_by(BLOCK) {
                let width = BLOCK.min(len - first);
                let (mut totals, mut weights) = ([0.0; BLOCK], [0.0; BLOCK]);
                for start in starts.iter().map(|start| start + first) {
                    let scales = self.scales.get(start..start + width).unwrap_or(&[1.0; BLOCK]);
                    let sums = zip(&mut totals, &mut weights);
                    let terms = zip(&slopes[start..start + width], scales);
                    for ((total, weight), (slope, scale)) in sums.zip(terms) {
                        *total += scale * slope;
                        *weight += scale;
                    }
                }
                let means: [f64; BLOCK] = std::array::from_fn(|i| totals[i] / weights[i]);
                for start in starts.iter().map(|start| start + first) {
                    zip(&mut slopes[start..start + width], &means).for_each(|(s, mean)| *s -= mean);
                }
            }
        }
    }

    /// Zeroes the components that point out of the box at active bounds.
    pub(crate) fn project_at_bounds(&self, point: &[f64], slopes: &mut [f64]) {
        for ((&value, slope), &[lower, upper]) in zip(point, slopes).zip(&self.bounds) {
            if (value <= lower && *slope < 0.0) || (value >= upper && *slope > 0.0) {
                *slope = 0.0;
            }
        }
    }

    /// Adds `step` times the scaled `slopes` to `point`, ignoring the bounds.
    pub(crate) fn add_step(&self, point: &mut [f64], step: f64, slopes: &[f64]) {
        if self.scales.is_empty() {
            zip(point, slopes).for_each(|(value, slope)| *value += step * slope);
        } else {
            zip(point, slopes).zip(&self.scales).for_each(|((value, g), s)| *value += step * s * g);
        }
    }

    pub(crate) fn clamp(&self, point: &mut [f64]) {
        zip(point, &self.bounds)
            .for_each(|(value, &[lower, upper])| *value = value.clamp(lower, upper));
    }

    /// The inner product of two subgradients under the scales.
    pub(crate) fn inner_product(&self, a: &[f64], b: &[f64]) -> f64 {
        if self.scales.is_empty() { dot(a, b) } else { weighted_dot(a, b, &self.scales) }
    }

    /// The squared distance between two points under the scales.
    pub(crate) fn squared_distance(&self, a: &[f64], b: &[f64]) -> f64 {
        zip(a, b).enumerate().map(|(index, (a, b))| (a - b).powi(2) / self.get_scale(index)).sum()
    }
}
