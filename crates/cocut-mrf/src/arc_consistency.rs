//! A search for feasible labels: greedy assignment that maintains arc consistency (AC-3).
//!
//! An assignment that empties a domain is undone, but there is no deeper backtracking.

use std::cmp::Ordering;

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use crate::cost::to_float;
use crate::energy::Model;
use crate::moves::fuse_proposal;
use crate::run::Run;
use crate::{Error, Label, Result, Wide};

/// The domain of each variable.
struct Domains<'m, W: Wide> {
    model: &'m Model<'m, W>,
    values: Vec<Vec<Label>>,
    /// The domain sizes. A domain is a prefix of its `values`.
    counts: Vec<usize>,
    /// The previous domain sizes, for undoing an assignment.
    trail: Vec<(usize, usize)>,
}

impl<W: Wide> Domains<'_, W> {
    fn get(&self, variable: usize) -> &[Label] {
        &self.values[variable][..self.counts[variable]]
    }

    /// Removes labels without support in some neighbour. The error is a variable with an empty
    /// domain.
    fn propagate(&mut self, mut changed: Vec<usize>) -> Result<(), usize> {
        let model = self.model;
        while let Some(p) = changed.pop() {
            for &link in model.adjacency().links(p) {
                let (q, before) = (link.other(), self.counts[link.other()]);
                for index in (0..before).rev() {
                    let b = self.values[q][index];
                    let supports = |&a: &Label| model.link_cost(p, link, a, b) != W::INFINITE;
                    if !self.get(p).iter().any(supports) {
                        self.counts[q] -= 1;
                        self.values[q].swap(index, self.counts[q]);
                    }
                }
                if self.counts[q] < before {
                    self.trail.push((q, before));
                    if self.counts[q] == 0 {
                        return Err(q);
                    }
                    changed.push(q);
                }
            }
        }
        Ok(())
    }

    fn undo(&mut self, checkpoint: usize) {
        self.trail.drain(checkpoint..).rev().for_each(|(p, count)| self.counts[p] = count);
    }

    /// Assigns `label` and propagates. If a domain becomes empty, undoes that and returns false.
    fn try_assign(&mut self, variable: usize, label: Label) -> bool {
        let checkpoint = self.trail.len();
        let index = self.get(variable).iter().take_while(|&&other| other != label).count();
        self.values[variable].swap(0, index);
        self.trail.push((variable, std::mem::replace(&mut self.counts[variable], 1)));
        self.propagate(vec![variable]).inspect_err(|_| self.undo(checkpoint)).is_ok()
    }
}

/// Runs `attempts` greedy passes, and fuses each result into the best labels.
///
/// Labels are tried in ascending order of `beliefs`, which default to the unary costs.
pub fn find_feasible<W: Wide>(
    run: &mut Run<W>,
    beliefs: Option<&[f64]>,
    attempts: usize,
) -> Result<()> {
    let (model, variables) = (run.model, run.labels.len());
    let allowed = |p| {
        (0..model.unary.count(p) as Label).filter(move |&l| model.unary.cost(p, l) != W::INFINITE)
    };
    let values: Vec<Vec<Label>> = (0..variables).map(|p| allowed(p).collect()).collect();
    let counts = values.iter().map(Vec::len).collect();
    let mut domains = Domains { model, values, counts, trail: Vec::new() };
    let consistent = domains.propagate((0..variables).collect());
    consistent.map_err(|variable| Error::Infeasible { variable: Some(variable) })?;
    domains.trail.clear();

    let belief = |p: usize, label: Label| match beliefs {
        Some(beliefs) => beliefs[model.unary.span(p).start + label as usize],
        None => to_float(model.unary.cost(p, label)),
    };
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(run.options.seed);
    let (mut order, mut failures) = (Vec::from_iter(0..variables as u32), vec![0; variables]);
    let mut labels = run.labels.clone();
    for attempt in 1..=attempts {
        for variable in order.iter().map(|&variable| variable as usize) {
            let work = 50 * model.unary.count(variable).saturating_pow(2).min(1 << 20);
            if run.add_work("propagation", attempt - 1, work).is_break() {
                return Ok(());
            }
            let (mut choices, cost) = (domains.get(variable).to_vec(), |l| belief(variable, l));
            sort_stably(&mut choices, &|a, b| cost(a).total_cmp(&cost(b)).then(a.cmp(&b)));
            let is_forced = choices.len() == 1;
            let chosen = choices.iter().find(|&&l| is_forced || domains.try_assign(variable, l));
            failures[variable] += usize::from(chosen.is_none());
            labels[variable] = *chosen.unwrap_or(&choices[0]);
        }
        domains.undo(0);
        fuse_proposal(run, &labels, "propagation", attempt - 1)?;
        if run.report("propagation", attempt).is_break() {
            break;
        }
        // Variables whose assignment failed come earlier in the next pass.
        order.shuffle(&mut rng);
        sort_stably(&mut order, &|p, q| failures[q as usize].cmp(&failures[p as usize]));
    }
    Ok(())
}

/// Not generic, so that the sort is compiled once.
fn sort_stably(values: &mut [u32], compare: &dyn Fn(u32, u32) -> Ordering) {
    values.sort_by(|&a, &b| compare(a, b));
}
