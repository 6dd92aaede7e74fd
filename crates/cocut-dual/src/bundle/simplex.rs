//! Convex quadratic programs over a product of simplices, by sequential minimal optimisation (SMO)
//! with second-order working-set selection (Fan, Chen and Lin, JMLR 6, 2005).
//!
//! Invariant: the weights stay non-negative, and their sum in each simplex is constant.

use std::iter::zip;

/// Bounds the time on ill-conditioned programs, whose solution need not be exact.
const MAX_UPDATES_PER_VARIABLE: usize = 10;

pub struct QuadraticProgram<'p> {
    pub hessian: &'p [Vec<f64>],
    /// Each variable's simplex.
    pub groups: &'p [usize],
}

impl QuadraticProgram<'_> {
    /// Improves feasible `weights`, given the `gradient` there, until no pair violates the
    /// optimality conditions by more than `tolerance`.
    pub fn minimize(&self, weights: &mut [f64], mut gradient: Vec<f64>, tolerance: f64) {
        let group_count = self.groups.iter().max().map_or(0, |last| last + 1);
        let mut members = vec![vec![]; group_count];
        self.groups.iter().enumerate().for_each(|(variable, &group)| members[group].push(variable));
        let diagonal: Vec<f64> = self.hessian.iter().enumerate().map(|(i, row)| row[i]).collect();

        let mut converged_count = 0;
        for members in members.iter().cycle().take(MAX_UPDATES_PER_VARIABLE * weights.len()) {
            let by_slope = |&a: &usize, &b: &usize| gradient[a].total_cmp(&gradient[b]);
            let to = members.iter().copied().min_by(by_slope).unwrap_or_default();
            let mut best = (0.0, to, 0.0);
            for &from in members {
                let slope = gradient[from] - gradient[to];
                if weights[from] > 0.0 && slope > tolerance.max(0.0) {
                    let curvature = diagonal[from] + diagonal[to] - 2.0 * self.hessian[to][from];
                    let amount = (slope / curvature.max(f64::MIN_POSITIVE)).min(weights[from]);
                    let gain = amount * (slope - 0.5 * amount * curvature);
                    if gain > best.0 {
                        best = (gain, from, amount);
                    }
                }
            }
            let (_, from, amount) = best;
            converged_count = if amount == 0.0 { converged_count + 1 } else { 0 };
            if converged_count == group_count {
                return;
            }
            weights[from] -= amount;
            weights[to] += amount;
            debug_assert!(weights[from] >= 0.0);
            let rows = zip(&self.hessian[to], &self.hessian[from]);
            zip(&mut gradient, rows).for_each(|(slope, (a, b))| *slope += amount * (a - b));
        }
    }
}
