//! Simulated annealing with Metropolis sweeps (Kirkpatrick, Gelatt and Vecchi, Science 1983).
//!
//! A variable's *local field* is its cost of `true` minus its cost of `false`, given the other
//! labels. Fields are floats and hard constraints are finite penalties, so the result is only a
//! proposal, which the caller evaluates exactly.

use std::iter::zip;

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::energy::{ReducedEnergy, is_hard};
use crate::csr::CsrLists;

const SWEEP_COUNT: usize = 100;
/// The initial and final temperatures, relative to the critical temperature of a spin glass.
const TEMPERATURES: [f64; 2] = [1.0, 0.12];
/// The number of precomputed exponential variates. A logarithm costs more than a Metropolis step.
const VARIATE_COUNT: usize = 1 << 12;
/// The number of variables that use consecutive variates.
const BLOCK_SIZE: usize = 64;

/// The energy as linear and quadratic coefficients.
pub struct Annealer {
    linear: Vec<f64>,
    couplings: CsrLists<(u32, f64)>,
    /// The critical temperatures for the median and for the maximum coupling strength.
    critical_temperatures: [f64; 2],
    variates: Box<[f64; VARIATE_COUNT]>,
}

impl Annealer {
    pub fn new(energy: &ReducedEnergy, rng: &mut Xoshiro256PlusPlus) -> Self {
        let to_finite = |cost: i128| if is_hard(cost) { 0.0 } else { cost as f64 };
        let strength = |variable: usize| {
            let arcs = energy.links[variable].iter().map(|link| energy.pairs[link.pair()].arcs);
            let terms = arcs.chain([energy.unaries[variable]]);
            let weights = terms.map(|[off, on]| to_finite(off) + to_finite(on));
            weights.map(|weight| weight * weight).sum::<f64>().sqrt()
        };
        let mut strengths = Vec::from_iter((0..energy.len()).map(strength).filter(|&s| s > 0.0));
        strengths.sort_unstable_by(f64::total_cmp);
        let median = strengths.get(strengths.len() / 2).copied().unwrap_or(1.0);
        let maximum = strengths.last().copied().unwrap_or(1.0);
        let penalty = 4.0 * maximum;
        let to_float = |cost: i128| if is_hard(cost) { penalty } else { cost as f64 };

        let mut linear: Vec<f64> =
            energy.unaries.iter().map(|&[off, on]| to_float(on) - to_float(off)).collect();
        let mut products = Vec::with_capacity(energy.pairs.len());
        for pair in &energy.pairs {
            let [[a, b], [c, d]] =
                [false, true].map(|p| [false, true].map(|q| to_float(pair.cost(p, q))));
            linear[pair.ends[0] as usize] += c - a;
            linear[pair.ends[1] as usize] += b - a;
            products.push((pair.ends, a + d - b - c));
        }
        let couplings =
            products.iter().flat_map(|&([p, q], weight)| [(p, (q, weight)), (q, (p, weight))]);
        Self {
            couplings: CsrLists::new(linear.len(), couplings),
            linear,
            critical_temperatures: [median / 4.0, maximum / 4.0],
            variates: Box::new(std::array::from_fn(|_| -(1.0 - rng.random::<f64>()).ln())),
        }
    }

    /// Randomises the labels at a high temperature, then follows a geometric cooling schedule.
    pub fn run(&self, rng: &mut Xoshiro256PlusPlus) -> Vec<bool> {
        let mut labels = vec![false; self.linear.len()];
        // The local fields of the all-`false` labelling.
        let mut fields = self.linear.clone();
        let [median, maximum] = self.critical_temperatures;
        let initial = TEMPERATURES[0] * if rng.random() { median } else { maximum };
        let last = TEMPERATURES[1] * median;
        let schedule = (0..SWEEP_COUNT)
            .map(|step| initial * (last / initial).powf(step as f64 / SWEEP_COUNT as f64));
        for temperature in [16.0 * maximum; 3].into_iter().chain(schedule).chain([0.0; 3]) {
            for (block, labels) in labels.chunks_mut(BLOCK_SIZE).enumerate() {
                let variates = &self.variates[rng.random_range(0..VARIATE_COUNT - BLOCK_SIZE)..];
                for ((variable, label), variate) in zip(block * BLOCK_SIZE.., labels).zip(variates)
                {
                    let sign = 1.0 - 2.0 * f64::from(*label);
                    if sign * fields[variable] < temperature * variate {
                        *label ^= true;
                        for &(other, weight) in &self.couplings[variable] {
                            fields[other as usize] += sign * weight;
                        }
                    }
                }
            }
        }
        labels
    }
}
