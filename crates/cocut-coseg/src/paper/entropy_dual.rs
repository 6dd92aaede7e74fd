//! Dual decomposition for model D.
//!
//! One cut of all photos minimises the boundaries plus piecewise-linear lower bounds (chords) on
//! the concave terms, so the bound is valid at every stage. Each stage maximises it over the
//! multipliers, then adds breakpoints at the active cuts. Values are measured from the objective's
//! floor.

use std::iter::{once, repeat_n, zip};
use std::time::Instant;

use cocut_dual::{ClosedForm, Failure, Multipliers, Options, Problem, Subgradient, Subproblem};
use cocut_qpbo::{Energy, Minimizer};
use cocut_segment::statistics::argsort;

use super::Objective;
use super::bound::DualBound;
use super::entropy::{SizeTerms, split_regions};
use super::outcome::Outcome;
use super::photo_terms::Labeling;
use super::piecewise_linear::PiecewiseLinear;
use crate::search::SearchReporter;
use crate::{Result, StopReason};

/// The maximum number of iterations of one stage.
const STAGE_ITERATIONS: usize = 12;
/// Stages end once new breakpoints raise no cut's value by this fraction of the remaining gap.
const MIN_INCREASE_FRACTION: f64 = 0.02;

/// `known` is a solution to improve on, near which the first chords are tight.
pub fn maximize(
    objective: &Objective,
    known: Option<Vec<Labeling>>,
    reporter: &mut SearchReporter,
) -> Result<Outcome> {
    let options = &reporter.options.dual;
    let certified = DualBound::new(objective)?;
    let (floor, lambda, start_time) = (certified.floor(), objective.weights.lambda, Instant::now());
    let mut chords = PiecewiseLinear::new(objective);
    let mut start = SizeTerms::new(&objective.terms, lambda).start();
    let (mut energy, mut bound, mut iterations) = (f64::INFINITY, 0.0_f64, 0);
    let mut labelings = known.unwrap_or_default();
    if !labelings.is_empty() {
        energy = objective.energy(&labelings) - floor;
        chords.tighten(&count_regions(objective, &labelings), 1e-6);
    }
    let stop = loop {
        let stage_options = Options {
            iterations: STAGE_ITERATIONS.min(options.iterations - iterations),
            time_limit: options.time_limit.map(|limit| limit.saturating_sub(start_time.elapsed())),
            ..*options
        };
        let mut stage = Stage::new(objective, &certified, &chords)?;
        let multipliers = Multipliers::starting_at(start);
        let dual = cocut_dual::maximize_with(&mut stage, &multipliers, &stage_options, |step| {
            energy = energy.min(step.energy.unwrap_or(energy));
            (bound, iterations) = (bound.max(step.lower_bound), iterations + 1);
            reporter.report(iterations, floor + energy, Some(certified.record_value(step.value)))
        })?;
        if dual.energy == Some(energy) {
            labelings = dual.primal.unwrap_or_default();
        }
        start = dual.multipliers;
        let max_gap =
            (options.relative_gap * bound).max(options.absolute_gap + 2.0 * stage.max_error);
        match dual.stop {
            cocut_dual::StopReason::Observer => break StopReason::Observer,
            _ if energy - bound <= max_gap => break StopReason::Converged,
            cocut_dual::StopReason::TimeLimit => break StopReason::IterationLimit,
            _ if iterations == options.iterations => break StopReason::IterationLimit,
            _ => {}
        }
        let min_increase = max_gap.max(MIN_INCREASE_FRACTION * (energy - bound));
        let tolerance = (min_increase / (lambda * objective.bin_count() as f64)).max(1e-6);
        let lowest = stage.find_active_cuts(&start);
        let increases = lowest.iter().map(|regions| lambda * chords.tighten(regions, tolerance));
        let increase = increases.fold(0.0, f64::max);
        if increase <= min_increase && dual.stop != cocut_dual::StopReason::IterationLimit {
            break StopReason::Converged;
        }
    };
    Ok(Outcome { labelings, lower_bound: Some(certified.best_bound()), stop })
}

fn count_regions(objective: &Objective, labelings: &[Labeling]) -> Vec<Vec<f64>> {
    let objects: Vec<_> = labelings.iter().map(|labeling| &*labeling.histogram).collect();
    split_regions(&objective.terms, &objects)
}

/// The Lagrangian under fixed chords.
struct Stage<'s> {
    objective: &'s Objective,
    bound: &'s DualBound<'s>,
    chords: &'s PiecewiseLinear,
    sizes: SizeTerms,
    minimizer: Minimizer<Energy<f64>>,
    /// How far above the minimum rounding can leave a cut.
    max_error: f64,
    last: Vec<Labeling>,
    cuts: Vec<Cut>,
}

/// One minimiser of the subproblem: a cutting plane of the dual.
struct Cut {
    /// Its value without the multipliers.
    value: f64,
    regions: Vec<Vec<f64>>,
}

impl Cut {
    fn slopes(&self) -> impl Iterator<Item = f64> {
        self.regions.iter().map(|region| -region.iter().sum::<f64>())
    }

    fn value_at(&self, multipliers: &[f64]) -> f64 {
        self.value + zip(self.slopes(), multipliers).map(|(slope, x)| slope * x).sum::<f64>()
    }
}

impl<'s> Stage<'s> {
    fn new(
        objective: &'s Objective,
        bound: &'s DualBound<'s>,
        chords: &'s PiecewiseLinear,
    ) -> Result<Self> {
        let minimizer = Minimizer::new(chords.build_energy(objective)?, &objective.cut_options())?;
        let sizes = SizeTerms::new(&objective.terms, objective.weights.lambda);
        let (last, cuts) = (Vec::new(), Vec::new());
        Ok(Self { objective, bound, chords, sizes, minimizer, max_error: 0.0, last, cuts })
    }

    /// The histograms of the lowest cutting planes at `multipliers`.
    fn find_active_cuts(self, multipliers: &[f64]) -> Vec<Vec<Vec<f64>>> {
        let order = argsort(self.cuts.iter().map(|cut| cut.value_at(multipliers)).collect());
        let mut regions: Vec<_> = order.iter().map(|&index| &*self.cuts[index].regions).collect();
        regions.dedup();
        regions.into_iter().take(multipliers.len()).map(<[_]>::to_vec).collect()
    }
}

impl Subproblem for Stage<'_> {
    fn solve(&mut self, point: &[f64], subgradient: &mut Subgradient) -> Result<f64, Failure> {
        let (objective, weights) = (self.objective, self.objective.weights);
        let bias = zip(&objective.terms, &point[1..]).flat_map(|(photo, background)| {
            repeat_n(weights.mu + background - point[0], photo.len())
        });
        self.minimizer.set_bias(&bias.collect::<Vec<_>>())?;
        let dual = self.minimizer.solve()?;
        self.max_error = dual.energy - dual.lower_bound.unwrap_or(dual.energy);
        self.last = objective.measure_concatenated(&dual.labels)?;

        let regions = count_regions(objective, &self.last);
        let local: f64 = self.last.iter().map(|labeling| objective.evaluate_local(labeling)).sum();
        let global = weights.lambda * self.chords.evaluate(&regions);
        let value = local + global - self.bound.floor() - self.max_error;
        let cut = Cut { value, regions };
        subgradient.extend(cut.slopes().enumerate());
        let minimum = cut.value_at(point);
        self.cuts.push(cut);
        Ok(minimum)
    }
}

impl Problem for Stage<'_> {
    type Subproblem = Self;
    type Primal = Vec<Labeling>;

    fn subproblems(&mut self) -> &mut [Self] {
        std::slice::from_mut(self)
    }

    fn recover(&mut self, point: &[f64], _: f64) -> Result<Option<(Vec<Labeling>, f64)>, Failure> {
        let photo_sizes = self.objective.terms.iter().map(|photo| photo.len() as f64);
        self.bound
            .record_point(point, once(self.objective.pixel_count() as f64).chain(photo_sizes));
        let energy = self.objective.energy(&self.last) - self.bound.floor();
        Ok(Some((std::mem::take(&mut self.last), energy)))
    }

    fn closed_form(&self) -> Option<&dyn ClosedForm> {
        Some(&self.sizes)
    }
}
