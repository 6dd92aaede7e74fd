//! Trust-region graph cuts (Rother, Kolmogorov, Minka and Blake, CVPR 2006).
//!
//! The global term is replaced by a *linear approximation* that is exact along a chain of nested
//! labellings through the current one. If the cut with it does not lower the true energy, the step
//! is shortened: first by blending with the last successful approximation, then by a
//! Hamming-distance penalty.
//!
//! Invariant: every accepted step strictly lowers the true energy.

use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::progress::Observer;
use cocut_flow::{Capacity, Total};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::csr::CsrLists;
use crate::{BinaryEnergy, Error, Minimizer, Progress, Result, Stage, StopReason};

/// The weights of the new approximation that are tried after weight 1.
const BLEND_FACTORS: [f64; 4] = [0.5, 0.25, 0.125, 0.0625];
/// The maximum number of penalty increases per iteration. Each excludes the last rejected cut.
const MAX_PENALTY_INCREASES: usize = 12;

/// Any function of all the labels. A closure is one.
pub trait GlobalTerm {
    /// The term's value, which may be infinite but not NaN.
    fn value(&self, labels: &[bool]) -> f64;

    /// Sets the variables to `true` in `order`, starting from all `false`, and stores each
    /// variable's increment of the value in `by_variable`. The increments must be finite.
    ///
    /// The default calls [`value`](Self::value) once for each variable. Most terms can do better.
    fn increments(&self, order: &[usize], by_variable: &mut [f64]) {
        let mut labels = vec![false; order.len()];
        let mut before = self.value(&labels);
        for &variable in order {
            labels[variable] = true;
            let after = self.value(&labels);
            (by_variable[variable], before) = (after - before, after);
        }
    }
}

impl<F: Fn(&[bool]) -> f64> GlobalTerm for F {
    fn value(&self, labels: &[bool]) -> f64 {
        self(labels)
    }
}

/// Options for trust-region cuts.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustRegionOptions {
    /// The maximum number of linear approximations. Each takes a few cuts. The default is 100.
    pub iterations: usize,
    /// The number of consecutive failed iterations after which it stops. The default is 2.
    pub patience: usize,
    /// The random seed that breaks ties in distance to the boundary.
    pub seed: u64,
}

impl Default for TrustRegionOptions {
    fn default() -> Self {
        Self { iterations: 100, patience: 2, seed: 0 }
    }
}

impl TrustRegionOptions {
    /// Validates the options.
    pub fn check(&self) -> Result<()> {
        if self.patience == 0 {
            return Err(Error::Invalid("`patience` must be at least 1, got 0".into()));
        }
        Ok(())
    }
}

/// The result of trust-region cuts, which give no lower bound.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrustRegionSolution {
    /// Each variable's label.
    pub labels: Vec<bool>,
    /// The submodular energy plus the global term.
    pub energy: f64,
    /// That sum at the start, and after each step that lowered it.
    pub trace: Vec<f64>,
    /// Why the solver stopped.
    pub stop: StopReason,
}

/// Lowers the sum of a submodular energy and a global term, from `start`. The sum never rises.
///
/// The minimiser's bias is not part of the sum, and is restored afterwards. With integer costs the
/// approximations are rounded, so the global term's increments should be much larger than one.
///
/// ```
/// use cocut_qpbo::{GridEnergy, Minimizer, trust_region};
///
/// let mut chain = GridEnergy::new(&[8], vec![0.0; 8], vec![0.0; 8])?;
/// chain.add_potts(&[1], vec![1.0; 8])?;
/// let mut minimizer = Minimizer::new(chain, &Default::default())?;
/// let five = |labels: &[bool]| 3.0 * labels.iter().filter(|&&on| on).count().abs_diff(5) as f64;
/// let start = [true, false, false, false, false, false, false, false];
/// let solution = trust_region(&mut minimizer, &five, &start, &Default::default())?;
/// assert_eq!(solution.labels, [true, true, true, true, true, false, false, false]);
/// # Ok::<(), cocut_qpbo::Error>(())
/// ```
pub fn trust_region<E: BinaryEnergy>(
    minimizer: &mut Minimizer<E>,
    global: &dyn GlobalTerm,
    start: &[bool],
    options: &TrustRegionOptions,
) -> Result<TrustRegionSolution> {
    trust_region_with(minimizer, global, start, options, |_| ControlFlow::Continue(()))
}

/// Like [`trust_region`], with an observer that may stop it.
pub fn trust_region_with<E: BinaryEnergy>(
    minimizer: &mut Minimizer<E>,
    global: &dyn GlobalTerm,
    start: &[bool],
    options: &TrustRegionOptions,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<TrustRegionSolution> {
    options.check()?;
    let neighbors = minimizer.neighbors.take().unwrap_or_else(|| {
        let mut pairs = Vec::new();
        let energy = minimizer.energy();
        energy.for_each_pair(&mut |[a, b], _, _| pairs.push((a as u32, b as u32)));
        CsrLists::new(energy.variable_count(), pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]))
    });
    let bias = minimizer.bias().to_vec();
    let search = TrustRegionSearch { oracle: minimizer, global };
    let solution = search.run(&neighbors, start, options, &mut observer);
    minimizer.neighbors = Some(neighbors);
    minimizer.set_bias(&bias).and(solution)
}

/// A type-erased [`Minimizer`], so that the search is compiled once.
trait CutOracle {
    fn evaluate(&self, labels: &[bool]) -> Result<f64>;

    fn cut(&mut self, approximation: &[f64]) -> Result<Vec<bool>>;
}

impl<E: BinaryEnergy> CutOracle for Minimizer<E> {
    fn evaluate(&self, labels: &[bool]) -> Result<f64> {
        Ok(self.energy().evaluate(labels)?.map_or(f64::INFINITY, Total::to_f64))
    }

    fn cut(&mut self, approximation: &[f64]) -> Result<Vec<bool>> {
        let limit = E::Cost::LARGEST;
        let cost = |&cost: &f64| E::Cost::from_f64(cost).lesser(limit).greater(-limit);
        self.set_bias(&approximation.iter().map(cost).collect::<Vec<_>>())?;
        self.labels_with(|_| ControlFlow::Continue(()))
    }
}

struct TrustRegionSearch<'a> {
    oracle: &'a mut dyn CutOracle,
    global: &'a dyn GlobalTerm,
}

struct Iterate {
    labels: Vec<bool>,
    submodular: f64,
    total: f64,
}

impl TrustRegionSearch<'_> {
    fn run(
        mut self,
        neighbors: &CsrLists<u32>,
        start: &[bool],
        options: &TrustRegionOptions,
        observer: Observer<Progress>,
    ) -> Result<TrustRegionSolution> {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(options.seed);
        let mut current = self.make_iterate(start.to_vec())?;
        let (mut trace, mut previous, mut failures) = (vec![current.total], None, 0);
        let mut stop = StopReason::IterationLimit;
        for iteration in 1..=options.iterations {
            let mut gradient = vec![0.0; start.len()];
            let order = sort_by_signed_distance(neighbors, &current.labels, rng);
            self.global.increments(&order, &mut gradient);
            if let Some(index) = gradient.iter().position(|increment| !increment.is_finite()) {
                let (variable, value) = (vec![index], gradient[index]);
                return Err(Error::NotANumber { term: "global", variable, value });
            }
            match self.try_step(&current, gradient, previous.take())? {
                Some((better, approximation)) => {
                    debug_assert!(better.total < current.total);
                    trace.push(better.total);
                    (current, previous, failures) = (better, Some(approximation), 0);
                }
                None => failures += 1,
            }
            if failures >= options.patience {
                stop = StopReason::Converged;
                break;
            }
            if observer(&Progress { stage: Stage::TrustRegion, iteration }).is_break() {
                stop = StopReason::Observer;
                break;
            }
        }
        Ok(TrustRegionSolution { labels: current.labels, energy: current.total, trace, stop })
    }

    /// An iterate of lower energy, with the approximation that produced it.
    fn try_step(
        &mut self,
        current: &Iterate,
        gradient: Vec<f64>,
        previous: Option<Vec<f64>>,
    ) -> Result<Option<(Iterate, Vec<f64>)>> {
        let Some(mut rejected) = self.cut(current, &gradient)? else { return Ok(None) };
        if rejected.total < current.total {
            return Ok(Some((rejected, gradient)));
        }
        for (previous, factor) in zip(previous.iter().cycle(), BLEND_FACTORS) {
            let blend: Vec<f64> =
                zip(&gradient, previous).map(|(new, old)| old + factor * (new - old)).collect();
            let Some(candidate) = self.cut(current, &blend)? else { break };
            if candidate.total < current.total {
                return Ok(Some((candidate, blend)));
            }
        }
        let mut penalty = 0.0f64;
        for _ in 0..MAX_PENALTY_INCREASES {
            // The penalty at which the predicted gain of the rejected cut is zero.
            let (mut gain, mut hamming_distance) = (current.submodular - rejected.submodular, 0.0);
            for index in (0..gradient.len()).filter(|&i| current.labels[i] != rejected.labels[i]) {
                gain += if current.labels[index] { gradient[index] } else { -gradient[index] };
                hamming_distance += 1.0;
            }
            penalty = (1.01 * gain / hamming_distance).max(1.25 * penalty);
            if !(penalty > 0.0 && penalty.is_finite()) {
                break;
            }
            let penalties = current.labels.iter().map(|&on| if on { -penalty } else { penalty });
            let penalized = Vec::from_iter(zip(&gradient, penalties).map(|(a, b)| a + b));
            let Some(candidate) = self.cut(current, &penalized)? else { break };
            if candidate.total < current.total {
                return Ok(Some((candidate, penalized)));
            }
            rejected = candidate;
        }
        Ok(None)
    }

    /// `None` if the cut changes no label.
    fn cut(&mut self, current: &Iterate, approximation: &[f64]) -> Result<Option<Iterate>> {
        let labels = self.oracle.cut(approximation)?;
        (labels != current.labels).then(|| self.make_iterate(labels)).transpose()
    }

    fn make_iterate(&self, labels: Vec<bool>) -> Result<Iterate> {
        let (submodular, global) = (self.oracle.evaluate(&labels)?, self.global.value(&labels));
        if global > f64::NEG_INFINITY {
            return Ok(Iterate { labels, submodular, total: submodular + global });
        }
        Err(Error::Invalid(format!("the global term must not be NaN or -inf, got {global}")))
    }
}

/// The variables in order of signed distance to the boundary, the `true` region first.
fn sort_by_signed_distance(
    neighbors: &CsrLists<u32>,
    labels: &[bool],
    rng: &mut Xoshiro256PlusPlus,
) -> Vec<usize> {
    let is_on_boundary = |v: usize| neighbors[v].iter().any(|&w| labels[w as usize] != labels[v]);
    let mut is_visited: Vec<bool> = (0..labels.len()).map(is_on_boundary).collect();
    let mut order: Vec<usize> = (0..labels.len()).filter(|&index| is_visited[index]).collect();
    order.shuffle(rng);
    // Components without a boundary come last, each in BFS order from its first variable.
    let (mut next, mut seeds) = (0, 0..labels.len());
    while order.len() < labels.len() {
        if next == order.len() {
            order.extend(seeds.find(|&index| !std::mem::replace(&mut is_visited[index], true)));
        }
        for &other in &neighbors[order[next]] {
            if !std::mem::replace(&mut is_visited[other as usize], true) {
                order.push(other as usize);
            }
        }
        next += 1;
    }
    let inside = order.iter().rev().filter(|&&index| labels[index]);
    inside.chain(order.iter().filter(|&&index| !labels[index])).copied().collect()
}
