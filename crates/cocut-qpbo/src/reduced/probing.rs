//! Probing: QPBO-P (Rother, Kolmogorov, Lempitsky and Szummer, CVPR 2007).
//!
//! A *probe* assumes each label of one variable in turn, and finds the strongly persistent labels.
//! A variable with the same label under both assumptions is *fixed*. One with opposite labels is
//! *contracted* with the probed variable. One that is labelled under only one assumption gives a
//! hard implication. Variables of degree at most two are eliminated between passes, and components
//! of small treewidth are solved at the end.
//!
//! Invariants: every deduction holds in every minimum, so a whole pass can be applied at once; the
//! literals implied by an assumption start with the assumption itself.

use std::borrow::Cow;

use cocut_core::progress::{Observer, Reporter};

use super::dinic::ResidualNetwork;
use super::energy::{HARD_COST, ReducedEnergy};
use super::low_degree::eliminate_low_degree;
use super::substitution::Substitution::{Equivalent, Fixed};
use super::substitution::{EnergyBuilder, Substitution, condition};
use super::variable_elimination::solve_components;
use crate::pair::{Literal, Pair, literal};
use crate::union_find::ParityUnionFind;
use crate::{Progress, Result, Stage};

/// The initial limit on literals visited per search. Cheap passes shrink the energy for expensive
/// ones.
const MIN_SEARCH_LIMIT: usize = 16;
const MAX_SEARCH_LIMIT: usize = 1 << 12;
/// The budget of implications between non-adjacent variables, per existing pair.
const NEW_PAIRS_PER_PAIR: usize = 4;
/// The maximum number of passes that each remove less than 1% of the variables.
const MAX_IDLE_PASSES: usize = 24;

/// A smaller energy whose minima extend to minima of the original.
pub struct ProbedEnergy {
    pub reduced: ReducedEnergy,
    /// The substitutions of each reduction step, in order.
    steps: Vec<Vec<Substitution>>,
    pub was_stopped: bool,
}

impl ProbedEnergy {
    /// The labels of the original energy, and which of them are proved.
    pub fn expand(&self, labels: Vec<bool>, are_optimal: bool) -> (Vec<bool>, Vec<bool>) {
        let proved = vec![are_optimal; labels.len()];
        self.steps.iter().rev().fold((labels, proved), |(labels, proved), substitutions| {
            substitutions.iter().map(|substitution| substitution.apply(&labels, &proved)).unzip()
        })
    }
}

pub fn probe(original: &ReducedEnergy, observer: Observer<Progress>) -> Result<ProbedEnergy> {
    let (mut energy, mut steps) = (Cow::Borrowed(original), Vec::new());
    let degree = 2 * original.pairs.len() / original.len().max(1);
    let mut search_limit = MIN_SEARCH_LIMIT.max(4 * degree);
    let (mut pair_budget, mut idle_passes) = (None, 0);
    let mut reporter = Reporter::new(observer);
    loop {
        while let Some((smaller, substitutions)) = eliminate_low_degree(&energy) {
            // Each step traverses the whole energy, so stop when it removes few variables.
            let is_negligible = removes_less_than(100, energy.len(), smaller.len());
            energy = Cow::Owned(smaller);
            steps.push(substitutions);
            if is_negligible {
                break;
            }
        }

        // After probing ends, passes only apply roof duality, until it labels no variable.
        let is_finished = idle_passes >= MAX_IDLE_PASSES;
        let mut pass = ProbingPass::new(&energy, pair_budget.unwrap_or(0))?;
        for variable in 0..energy.len() {
            if !(is_finished || reporter.is_stopped() || pass.is_decided(variable)) {
                pass.probe(literal(variable, false), search_limit)?;
                let iteration = reporter.report_count() + 1;
                _ = reporter.report(&Progress { stage: Stage::Probing, iteration });
            }
        }
        pair_budget = pair_budget.map(|_| pass.pair_budget);
        let can_raise_limit = pass.residual.was_truncated && search_limit < MAX_SEARCH_LIMIT;
        let can_add_pairs = pass.has_implied && pair_budget.is_none();
        let (before, result) = (energy.len(), pass.apply_deductions());
        let is_stalled = result.is_none();
        if let Some((smaller, substitutions)) = result {
            steps.extend((smaller.len() < before).then_some(substitutions));
            energy = Cow::Owned(smaller);
        }

        // When progress slows, first widen the searches, then allow new pairs.
        idle_passes += usize::from(removes_less_than(100, before, energy.len()));
        let is_slow = removes_less_than(10, before, energy.len());
        if is_slow && can_raise_limit {
            search_limit = MAX_SEARCH_LIMIT.min(search_limit * if is_stalled { 16 } else { 4 });
        } else if is_slow && can_add_pairs {
            pair_budget = Some(NEW_PAIRS_PER_PAIR * energy.pairs.len());
        } else if is_stalled {
            break;
        }
    }
    let was_stopped = reporter.is_stopped();
    if !was_stopped {
        let (smaller, substitutions) = condition(&energy, &solve_components(&energy));
        energy = Cow::Owned(smaller);
        steps.push(substitutions);
    }
    Ok(ProbedEnergy { reduced: energy.into_owned(), steps, was_stopped })
}

/// Whether the variable count fell by less than `1 / divisor`.
fn removes_less_than(divisor: usize, before: usize, after: usize) -> bool {
    (before - after) * divisor < before
}

/// The deductions of one pass over the variables.
struct ProbingPass<'r> {
    energy: &'r ReducedEnergy,
    residual: ResidualNetwork<'r>,
    union_find: ParityUnionFind,
    is_merged: Vec<bool>,
    /// The new hard implications.
    constraints: Vec<[Literal; 2]>,
    /// The remaining budget of implications between non-adjacent variables.
    pair_budget: usize,
    /// Whether any label has implied another.
    has_implied: bool,
    /// The literals implied by each label of the probed variable.
    implied: [Vec<Literal>; 2],
    /// For each literal, a bit mask of the lists in `implied` that contain it.
    marks: Vec<u8>,
}

impl<'r> ProbingPass<'r> {
    fn new(energy: &'r ReducedEnergy, pair_budget: usize) -> Result<Self> {
        let mut residual = ResidualNetwork::new(energy)?;
        residual.add_weak_labels();
        Ok(Self {
            energy,
            residual,
            union_find: ParityUnionFind::new(energy.len()),
            is_merged: vec![false; energy.len()],
            constraints: Vec::new(),
            pair_budget,
            has_implied: false,
            implied: Default::default(),
            marks: vec![0; 2 * energy.len()],
        })
    }

    fn is_decided(&self, variable: usize) -> bool {
        self.residual.is_labelled(variable) || self.is_merged[variable]
    }

    /// Probes the variable whose `false` literal is `probed`.
    fn probe(&mut self, probed: Literal, search_limit: usize) -> Result<()> {
        for (implied, assumed) in self.implied.iter_mut().zip([probed, probed ^ 1]) {
            if !self.residual.try_assumption(assumed, search_limit, implied) {
                return self.residual.assume(&[assumed ^ 1]);
            }
        }
        for (implied, bit) in self.implied.iter().zip([1, 2]) {
            implied.iter().for_each(|&other| self.marks[other as usize] |= bit);
        }

        debug_assert_eq!([self.implied[0][0], self.implied[1][0]], [probed, probed ^ 1]);
        let mut fixed = Vec::new();
        for &other in &self.implied[0][1..] {
            if self.marks[other as usize] == 3 {
                fixed.push(other);
            } else if self.marks[other as usize ^ 1] == 2 {
                self.union_find.union(probed, other);
                self.is_merged[other as usize / 2] = true;
            }
        }
        self.add_implications(probed);
        self.implied.iter().flatten().for_each(|&other| self.marks[other as usize] = 0);
        if fixed.is_empty() { Ok(()) } else { self.residual.assume(&fixed) }
    }

    /// Records the implications of the probed variable. Those on existing arcs take effect
    /// immediately.
    fn add_implications(&mut self, probed: Literal) {
        for (label, implied) in (0..2).zip(&self.implied) {
            self.has_implied |= implied.len() > 1;
            let (from, bit) = (probed ^ label, 1 << label);
            for &link in &self.energy.links[probed as usize / 2] {
                let head = link.implied_literal ^ label;
                if self.marks[head as usize] & bit != 0 && self.residual.make_arc_hard(from, link) {
                    self.constraints.push([from, head]);
                }
                self.marks[head as usize] &= !bit;
                self.marks[head as usize ^ 1] &= !bit;
            }
            let others =
                implied[1..].iter().filter(|&&other| self.marks[other as usize] & bit != 0);
            for &other in others.take(self.pair_budget) {
                self.pair_budget -= 1;
                self.constraints.push([from, other]);
            }
        }
    }

    /// The energy after all deductions, or `None` if there are none.
    fn apply_deductions(mut self) -> Option<(ReducedEnergy, Vec<Substitution>)> {
        let assigned_literals = self.residual.get_assigned_literals();
        let has_merged = self.is_merged.contains(&true);
        if assigned_literals.is_empty() && !has_merged && self.constraints.is_empty() {
            return None;
        }
        let mut labels = vec![None; self.energy.len()];
        for &assigned in assigned_literals {
            let root = self.union_find.find_root(assigned);
            labels[root as usize / 2] = Some(root & 1 == 1);
        }
        let (mut substitutions, mut count) = (Vec::<Substitution>::new(), 0);
        for variable in 0..self.energy.len() {
            let root = self.union_find.find_root(literal(variable, false));
            let index = root as usize / 2;
            substitutions.push(match (labels[index], substitutions.get(index)) {
                (Some(label), _) => Fixed(label ^ (root & 1 == 1)),
                (None, Some(&Equivalent(renumbered))) => Equivalent(renumbered ^ (root & 1)),
                _ => {
                    count += 1;
                    Equivalent(literal(count - 1, false))
                }
            });
        }
        let mut builder = EnergyBuilder::from_substitutions(self.energy, &substitutions, count);
        for [from, to] in self.constraints {
            let arcs = if from & 1 == 1 { [0, HARD_COST] } else { [HARD_COST, 0] };
            let supermodular = (from ^ to) & 1 == 1;
            builder.add_pair(&substitutions, &Pair::new([from / 2, to / 2], arcs, supermodular));
        }
        Some((builder.merge(), substitutions))
    }
}
