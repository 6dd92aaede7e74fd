//! Dual decomposition for models A and B, the paper's equations 9 to 12.
//!
//! Each bin's difference `y = h1 - h2` gets a Lagrange multiplier. The Lagrangian then separates
//! into one cut for each photo, and `min over y of g(y) + multiplier * y`, which has a closed form.
//! Values are measured from the objective's floor, so that a relative gap is the paper's.

use std::collections::VecDeque;
use std::iter::zip;
use std::ops::ControlFlow;
use std::sync::Arc;

use cocut_core::progress::Observer;
use cocut_dual::{ClosedForm, Failure, Multipliers, Problem, Progress, Subgradient, Subproblem};
use cocut_segment::pixel_graph::PixelGraph;

use super::Objective;
use super::bound::DualBound;
use super::outcome::{Outcome, convert_stop_reason};
use super::photo_terms::{Labeling, PhotoTerms};
use crate::search::SearchReporter;
use crate::{Model, Options, Result};

/// Primal recovery pairs each new cut with this many recent cuts of the other photo.
const RECENT_CUTS: usize = 32;
/// The maximum number of pixels that those may hold.
const RECENT_PIXELS: usize = 1 << 26;

/// The Lagrangian, with the multipliers from which the next run starts.
pub struct MatchingDual<'o> {
    pub objective: &'o Objective,
    pub floor: f64,
    pub subproblems: Vec<PhotoSubproblem<'o>>,
    /// Model A needs none: within its bounds, the term is zero.
    squares: Option<QuadraticTerm>,
    start: Vec<f64>,
    bound: Arc<DualBound<'o>>,
}

impl<'o> MatchingDual<'o> {
    pub fn new(objective: &'o Objective) -> Result<Self> {
        let (lambda, mu) = (objective.weights.lambda, objective.weights.mu);
        let build = |((graph, max_error), (photo, sign)): (_, (&'o PhotoTerms, f64))| {
            let (proximal_costs, recent) = (vec![0.0; photo.len()], VecDeque::new());
            PhotoSubproblem { graph, max_error, photo, proximal_costs, recent, sign, mu }
        };
        let subproblems =
            zip(objective.build_graphs()?, zip(&objective.terms, [-1.0, 1.0])).map(build).collect();
        // Initially, a colour is penalised in the photo that has more of it, enough to outweigh
        // `mu`.
        let start = |(first, second): (f64, f64)| {
            2.0 * mu.abs().min(lambda * (first - second).abs()) * (second - first)
                / (first + second)
        };
        let bound = Arc::new(DualBound::new(objective)?);
        let squares = (objective.model == Model::L2).then_some(QuadraticTerm(lambda));
        let start = iter_counts(objective).map(start).collect();
        Ok(Self { objective, floor: bound.floor(), subproblems, squares, start, bound })
    }

    /// Maximises the bound, and keeps the best pair of cuts on the way.
    pub fn solve_dual(&mut self, reporter: &mut SearchReporter) -> Result<Outcome> {
        let bound = Arc::clone(&self.bound);
        let outcome = self.maximize(&reporter.options.dual, &mut |step| {
            let energy = bound.floor() + step.energy.unwrap_or(f64::INFINITY);
            reporter.report(step.iteration, energy, Some(bound.record_value(step.value)))
        })?;
        let (labelings, stop) =
            (outcome.primal.unwrap_or_default(), convert_stop_reason(outcome.stop));
        Ok(Outcome { labelings, lower_bound: Some(bound.best_bound()), stop })
    }

    pub fn maximize(
        &mut self,
        options: &cocut_dual::Options,
        observer: Observer<Progress>,
    ) -> Result<cocut_dual::Solution<Vec<Labeling>>> {
        let options = cocut_dual::Options { absolute_gap: self.absolute_gap(options), ..*options };
        let outcome = cocut_dual::maximize_with(self, &self.build_start()?, &options, observer)?;
        self.start.clone_from(&outcome.multipliers);
        Ok(outcome)
    }

    pub fn is_within_gap(&self, outcome: &Outcome, options: &Options) -> bool {
        let bound = outcome.lower_bound.unwrap_or(self.floor);
        let relative = options.dual.relative_gap * (bound - self.floor);
        self.objective.energy(&outcome.labelings) - bound
            <= relative.max(self.absolute_gap(&options.dual))
    }

    /// Rounding keeps the bound from ever quite reaching the energy.
    fn absolute_gap(&self, options: &cocut_dual::Options) -> f64 {
        options.absolute_gap + 2.0 * self.subproblems.iter().map(|part| part.max_error).sum::<f64>()
    }

    fn build_start(&self) -> Result<Multipliers> {
        let (objective, lambda) = (self.objective, self.objective.weights.lambda);
        let mut multipliers = Multipliers::starting_at(self.start.clone());
        multipliers.scale(iter_counts(objective).map(|(a, b)| (a + b).sqrt().recip()).collect())?;
        for (bin, (first, second)) in iter_counts(objective).enumerate() {
            // Beyond the slopes of g at the extreme differences, the dual only falls.
            let range = match objective.model {
                Model::L1 if first == 0.0 => lambda..=lambda,
                Model::L1 if second == 0.0 => -lambda..=-lambda,
                Model::L1 => -lambda..=lambda,
                _ => -lambda * (2.0 * first - 1.0)..=lambda * (2.0 * second - 1.0),
            };
            multipliers.bound(bin, range)?;
        }
        Ok(multipliers)
    }
}

/// Each bin's size in both photos.
fn iter_counts(objective: &Objective) -> impl Iterator<Item = (f64, f64)> {
    let [first, second] = [0, 1].map(|photo| &objective.terms[photo].counts);
    zip(first, second).map(|(&first, &second)| (first.into(), second.into()))
}

impl<'o> Problem for MatchingDual<'o> {
    type Subproblem = PhotoSubproblem<'o>;
    type Primal = Vec<Labeling>;

    fn subproblems(&mut self) -> &mut [PhotoSubproblem<'o>] {
        &mut self.subproblems
    }

    fn recover(
        &mut self,
        point: &[f64],
        best: f64,
    ) -> Result<Option<(Vec<Labeling>, f64)>, Failure> {
        self.bound.record_point(point, iter_counts(self.objective).map(|(a, b)| a + b));
        let (objective, [first, second]) =
            (self.objective, [0, 1].map(|k| &self.subproblems[k].recent));
        let pairs = (second.iter().map(|old| [&first[0], old]))
            .chain(first.iter().skip(1).map(|old| [old, &second[0]]));
        let measured = pairs.map(|pair| (pair, objective.energy(&pair) - self.floor));
        let better = measured.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|pair| pair.1 < best);
        Ok(better.map(|(pair, energy)| (pair.map(Labeling::clone).into(), energy)))
    }

    fn closed_form(&self) -> Option<&dyn ClosedForm> {
        self.squares.as_ref().map(|squares| squares as _)
    }
}

/// One photo's cut, in which an object pixel costs `mu + sign * multiplier`.
pub struct PhotoSubproblem<'o> {
    pub graph: PixelGraph<f64>,
    pub photo: &'o PhotoTerms,
    /// The maximum excess of a cut over the minimum, due to rounding.
    max_error: f64,
    /// Each pixel's proximal cost: that of `true` if positive, and minus that of `false` if
    /// negative.
    pub proximal_costs: Vec<f64>,
    /// The newest first.
    pub recent: VecDeque<Labeling>,
    sign: f64,
    mu: f64,
}

impl Subproblem for PhotoSubproblem<'_> {
    fn solve(&mut self, point: &[f64], subgradient: &mut Subgradient) -> Result<f64, Failure> {
        let (sign, mu, photo) = (self.sign, self.mu, self.photo);
        let cost = |(&bin, extra): (&u16, &f64)| mu + sign * point[usize::from(bin)] + extra;
        let costs = zip(&photo.bin_of_pixel, &self.proximal_costs).map(cost).collect();
        let cut = photo.measure(self.graph.cut(costs, &[], &mut |_| ControlFlow::Continue(()))?)?;

        let slopes = cut.histogram.iter().map(|&count| sign * f64::from(count));
        subgradient.extend(slopes.clone().enumerate());
        let multiplier_term: f64 =
            zip(slopes, point).map(|(slope, multiplier)| slope * multiplier).sum();
        let changed = zip(&cut.labels, &self.proximal_costs).filter(|&(&on, &c)| on == (c > 0.0));
        let proximal_term: f64 = changed.map(|(_, cost)| cost.abs()).sum();
        let ballooning = mu * cut.area() - mu.min(0.0) * photo.len() as f64;
        let minimum = cut.boundary + ballooning + multiplier_term + proximal_term - self.max_error;

        self.recent.truncate(RECENT_CUTS.min(RECENT_PIXELS / photo.len()));
        self.recent.push_front(cut);
        Ok(minimum)
    }
}

/// The minimum of `lambda * y² + multiplier * y` over integer `y`, which is tighter than over real
/// `y`.
struct QuadraticTerm(f64);

impl ClosedForm for QuadraticTerm {
    fn value_and_slope(&self, _: usize, multiplier: f64) -> (f64, f64) {
        let y = if multiplier == 0.0 { 0.0 } else { (-multiplier / (2.0 * self.0)).round() };
        (y * (self.0 * y + multiplier), y)
    }

    fn proximal_point(&self, _: usize, from: f64, step: f64) -> f64 {
        // The function is piecewise linear with slope `y`, so a range of inputs maps to each
        // breakpoint.
        let lambda = self.0;
        let y = ((lambda - from) / (step + 2.0 * lambda)).floor();
        (from + step * y).max(-lambda * (2.0 * y + 1.0))
    }
}
