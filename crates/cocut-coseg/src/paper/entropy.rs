//! Model D's global term, the paper's equation 8, and its Lagrangian.
//!
//! The regions are the pooled object, then each photo's background. A region of `z` pixels, `h` of
//! them in each bin, costs `z ln z - sum of h ln h`. The first part is convex and the rest concave,
//! so each region's size gets a multiplier (Vicente, Kolmogorov and Rother, ICCV 2009).

use std::iter::{once, zip};

use cocut_dual::{ClosedForm, Failure, Multipliers, Problem, Subgradient, Subproblem};

use super::photo_terms::PhotoTerms;
use crate::Result;

/// The paper's beta, `-h ln h`.
pub fn beta(count: impl Into<f64>) -> f64 {
    let count = count.into();
    if count > 1.0 { -count * count.ln() } else { 0.0 }
}

/// Each region's histogram, given that of the object in each photo.
pub fn split_regions(terms: &[PhotoTerms], objects: &[&[i32]]) -> Vec<Vec<f64>> {
    let pooled = |bin: usize| objects.iter().map(|object| f64::from(object[bin])).sum();
    let background = |(photo, &object): (&PhotoTerms, &&[i32])| {
        zip(&photo.counts, object).map(|(all, inside)| f64::from(all - inside)).collect()
    };
    once((0..objects[0].len()).map(pooled).collect())
        .chain(zip(terms, objects).map(background))
        .collect()
}

pub fn code_length(region: &[f64]) -> f64 {
    region.iter().map(|&count| beta(count)).sum::<f64>() - beta(region.iter().sum::<f64>())
}

/// For each region, the minimum of `lambda * z ln z + multiplier * z` over the sizes that it can
/// have.
pub struct SizeTerms {
    lambda: f64,
    max_sizes: Vec<f64>,
}

impl SizeTerms {
    pub fn new(terms: &[PhotoTerms], lambda: f64) -> Self {
        let photos = terms.iter().map(|photo| photo.len() as f64);
        Self { lambda, max_sizes: once(photos.clone().sum()).chain(photos).collect() }
    }

    /// The multipliers at which every region has the same fraction of its largest size.
    pub fn start(&self) -> Vec<f64> {
        self.max_sizes.iter().map(|size| -self.lambda * (1.0 + (0.5 * size).ln())).collect()
    }

    fn find_size(&self, region: usize, multiplier: f64) -> f64 {
        // If `lambda` is 0, the quotient may be NaN, for which `min` returns the largest size.
        (-multiplier / self.lambda - 1.0).exp().min(self.max_sizes[region])
    }
}

impl ClosedForm for SizeTerms {
    fn value_and_slope(&self, region: usize, multiplier: f64) -> (f64, f64) {
        let size = self.find_size(region, multiplier);
        (if size > 0.0 { size * (self.lambda * size.ln() + multiplier) } else { 0.0 }, size)
    }

    fn proximal_point(&self, region: usize, from: f64, step: f64) -> f64 {
        let (mut low, mut high) = (0.0, self.max_sizes[region]);
        for _ in 0..f64::MANTISSA_DIGITS {
            let size = 0.5 * (low + high);
            let is_below = self.find_size(region, from + step * size) > size;
            *(if is_below { &mut low } else { &mut high }) = size;
        }
        from + step * low
    }
}

/// The best dual bound on the global term alone.
pub fn compute_floor(terms: &[PhotoTerms]) -> Result<f64> {
    let mut problem = GlobalTermDual { terms, sizes: SizeTerms::new(terms, 1.0) };
    let start = Multipliers::starting_at(problem.sizes.start());
    Ok(cocut_dual::maximize(&mut problem, &start, &cocut_dual::Options::default())?.lower_bound)
}

/// The global term without boundaries, so that each bin is on its own.
struct GlobalTermDual<'v> {
    terms: &'v [PhotoTerms],
    sizes: SizeTerms,
}

impl Subproblem for GlobalTermDual<'_> {
    /// By the paper's Proposition 1, a photo's bin is all object or all background. As the pooled
    /// term is concave, the object takes those that are cheapest for each pixel.
    fn solve(&mut self, point: &[f64], subgradient: &mut Subgradient) -> Result<f64, Failure> {
        let (mut minimum, mut sizes, mut candidates) = (0.0, vec![0.0; point.len()], vec![]);
        for bin in 0..self.terms[0].counts.len() {
            candidates.clear();
            for (photo, region) in zip(self.terms, 1..).filter(|(photo, _)| photo.counts[bin] > 0) {
                let count = f64::from(photo.counts[bin]);
                let as_background = beta(count) - point[region] * count;
                candidates.push((-point[0] - as_background / count, count, region));
                minimum += as_background;
            }
            candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (mut pooled, mut cost, mut best) = (0.0, 0.0, (0.0, 0));
            for (&(penalty, count, _), taken) in zip(&candidates, 1..) {
                (pooled, cost) = (pooled + count, cost + penalty * count);
                if cost + beta(pooled) < best.0 {
                    best = (cost + beta(pooled), taken);
                }
            }
            minimum += best.0;
            for (rank, &(_, count, region)) in candidates.iter().enumerate() {
                sizes[if rank < best.1 { 0 } else { region }] += count;
            }
        }
        subgradient.extend(sizes.iter().map(|size| -size).enumerate());
        Ok(minimum)
    }
}

impl Problem for GlobalTermDual<'_> {
    type Subproblem = Self;
    type Primal = ();

    fn subproblems(&mut self) -> &mut [Self] {
        std::slice::from_mut(self)
    }

    fn recover(&mut self, _: &[f64], _: f64) -> Result<Option<((), f64)>, Failure> {
        Ok(None)
    }

    fn closed_form(&self) -> Option<&dyn ClosedForm> {
        Some(&self.sizes)
    }
}
