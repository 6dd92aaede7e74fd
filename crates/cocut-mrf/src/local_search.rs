//! Single-site local search: iterated conditional modes (ICM; Besag 1986) and simulated annealing
//! (Geman and Geman, PAMI 1984) with Metropolis updates and geometric cooling.
//!
//! Invariant: no variable takes a label whose unary cost is infinite.

use std::hint::select_unpredictable;
use std::iter::zip;

use cocut_core::progress::Observer;
use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use crate::cost::{Score, select_quantile};
use crate::energy::Model;
use crate::run::Run;
use crate::{Label, StopReason, Wide};

/// The default number of annealing sweeps.
pub const SWEEPS: usize = 1000;

/// A labelling that supports single-site updates.
struct LocalSearch<'m, W: Wide> {
    model: &'m Model<'m, W>,
    labels: Vec<Label>,
    /// How many variables use each set that has a label cost.
    user_counts: Vec<usize>,
    /// Scratch for one variable's unary costs, and for its pair costs.
    rows: [Vec<W>; 2],
}

impl<'m, W: Wide> LocalSearch<'m, W> {
    fn new(model: &'m Model<'m, W>, labels: &[Label]) -> Self {
        let user_counts = model.label_costs.count_users(labels);
        Self { model, labels: labels.to_vec(), user_counts, rows: Default::default() }
    }

    /// The sum of the terms that depend on `variable` if it had `label`; `None` if that is
    /// forbidden.
    #[inline]
    fn score_label(&self, variable: usize, label: Label) -> Option<Score<W>> {
        let model = self.model;
        let mut score = Score::new(model.unary.cost(variable, label));
        score.finite()?;
        for &link in model.adjacency().links(variable) {
            let other = self.labels[link.other()];
            match model.shared_row(link, other) {
                Some(row) => score.value += row[label as usize] * model.weight(link.edge()),
                None => score += model.link_cost(variable, link, label, other),
            }
        }
        for set in model.label_costs.sets_of(label) {
            let is_user = model.label_costs.sets_of(self.labels[variable]).contains(set);
            if self.user_counts[*set] == usize::from(is_user) {
                score += model.label_costs.costs[*set];
            }
        }
        Some(score)
    }

    fn set_label(&mut self, variable: usize, label: Label) {
        self.model.label_costs.relabel(&mut self.user_counts, self.labels[variable], label);
        self.labels[variable] = label;
    }

    /// The conditional mode of `p`. A tie keeps the current label.
    fn find_best_label(&mut self, p: usize) -> Label {
        let (model, current) = (self.model, self.labels[p]);
        if !self.user_counts.is_empty() || model.shared_table().is_empty() {
            let labels = 0..model.unary.count(p) as Label;
            let costs = labels.filter_map(|label| Some((label, self.score_label(p, label)?)));
            let incumbent = self.score_label(p, current).map(|cost| (current, cost));
            let better = |best: (_, Score<W>), next: (_, Score<W>)| {
                if next.1.improves_on(best.1) { next } else { best }
            };
            return incumbent.map_or(current, |incumbent| costs.fold(incumbent, better).0);
        }
        let [unaries, sums] = &mut self.rows;
        let unaries = model.unary.row(p, unaries);
        sums.clear();
        sums.resize(unaries.len(), W::ZERO);
        for &link in model.adjacency().links(p) {
            let pairs =
                zip(&mut *sums, model.shared_row(link, self.labels[link.other()]).unwrap_or(&[]));
            match model.weights.as_ref().map(|weights| weights[link.edge()]) {
                Some(weight) => pairs.for_each(|(sum, &cost)| *sum += weight * cost),
                None => pairs.for_each(|(sum, &cost)| *sum += cost),
            }
        }
        let (mut best, mut min_cost) = (current, W::INFINITE);
        for (label, (&unary, &sum)) in zip(0.., zip(unaries, &*sums)) {
            let cost = if unary == W::INFINITE { unary } else { unary + sum };
            (best, min_cost) =
                select_unpredictable(cost < min_cost, (label, cost), (best, min_cost));
        }
        let incumbent = unaries[current as usize] + sums[current as usize];
        if Score::new(min_cost).improves_on(Score::new(incumbent)) { best } else { current }
    }

    /// One ICM sweep over the `dirty` variables. Returns whether any label changed.
    fn sweep(&mut self, dirty: &mut [bool], observer: Observer<usize>) -> bool {
        let (mut changed, work) = (false, 20 * self.model.unary.max_count);
        for variable in 0..dirty.len() {
            if !std::mem::take(&mut dirty[variable]) && self.user_counts.is_empty() {
                continue;
            }
            let best = self.find_best_label(variable);
            if best != self.labels[variable] {
                self.set_label(variable, best);
                let links = self.model.adjacency().links(variable);
                links.iter().for_each(|link| dirty[link.other()] = true);
                changed = true;
            }
            if observer(&work).is_break() {
                return false;
            }
        }
        changed
    }

    /// Samples a label for `p`, and returns it with the changes in violation count and in energy.
    #[inline]
    fn sample_move(&self, p: usize, rng: &mut Xoshiro256PlusPlus) -> Option<(Label, f64, f64)> {
        let (count, links) = (self.model.unary.count(p) as Label, self.model.adjacency().links(p));
        let current = self.labels[p];
        // In a smooth field a neighbour's label is the most likely to be accepted.
        let bits = rng.next_u64();
        let uniform = (((bits >> 32) * u64::from(count)) >> 32) as Label;
        let link = links.get((((bits & 0xffff_ffff) * links.len() as u64) >> 32) as usize);
        let nearby = link.map_or(current, |link| self.labels[link.other()]);
        let copies = (nearby != current) & (nearby < count) & (bits & 1 == 1);
        let label = select_unpredictable(copies, nearby, uniform);
        (label != current).then_some(())?;
        let (new, old) = (self.score_label(p, label)?, self.score_label(p, current)?);
        let violations = new.violations as f64 - old.violations as f64;
        Some((label, violations, (new.value - old.value).to_f64()))
    }
}

pub fn solve_icm<W: Wide>(run: &mut Run<W>, sweeps: Option<usize>) -> StopReason {
    let (mut search, mut dirty) =
        (LocalSearch::new(run.model, &run.labels), vec![true; run.labels.len()]);
    for sweep in 1..=sweeps.unwrap_or(usize::MAX) {
        let changed = search.sweep(&mut dirty, &mut |&work| run.add_work("icm", sweep - 1, work));
        // Late sweeps visit few variables, and cost far less than evaluating the energy.
        if sweep.is_power_of_two() || Some(sweep) == sweeps {
            run.submit(&search.labels);
        }
        if run.report("icm", sweep).is_break() || !changed {
            run.submit(&search.labels);
            return StopReason::Converged;
        }
    }
    StopReason::IterationLimit
}

pub fn solve_anneal<W: Wide>(run: &mut Run<W>, sweeps: usize) -> StopReason {
    let labels = run_annealing(run, sweeps, run.options.seed);
    run.submit(&labels);
    StopReason::IterationLimit
}

/// Anneals from the best labels for `sweeps` sweeps, then runs ICM to a local minimum.
pub fn run_annealing<W: Wide>(run: &mut Run<W>, sweeps: usize, seed: u64) -> Vec<Label> {
    let (mut search, variables) = (LocalSearch::new(run.model, &run.labels), run.labels.len());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let sample = (0..1000.min(20 * variables)).filter_map(|_| {
        let variable = rng.random_range(0..variables);
        Some(search.sample_move(variable, &mut rng)?.2.abs()).filter(|&delta| delta > 0.0)
    });
    let max_temperature = 0.5 * select_quantile(sample.collect(), 2).unwrap_or(1.0);
    let report_interval = (1 << 20) / variables.max(1) + 1;
    for sweep in 1..=sweeps {
        let temperature = max_temperature * 0.02f64.powf(sweep as f64 / sweeps as f64);
        for variable in 0..variables {
            if run.add_work("anneal", sweep - 1, 40).is_break() {
                return search.labels;
            }
            let Some((label, violations, delta)) = search.sample_move(variable, &mut rng) else {
                continue;
            };
            let exponent = (delta + 8.0 * max_temperature * violations) / temperature;
            if exponent <= 0.0 || (exponent < 20.0 && rng.random::<f64>() < (-exponent).exp()) {
                search.set_label(variable, label);
            }
        }
        if sweep % report_interval == 0 || sweep == sweeps {
            run.submit(&search.labels);
            if run.report("anneal", sweep).is_break() {
                return search.labels;
            }
        }
    }
    let mut dirty = vec![true; variables];
    while search.sweep(&mut dirty, &mut |&work| run.add_work("anneal", sweeps, work)) {}
    search.labels
}
