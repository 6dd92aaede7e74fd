//! Warm-started moves on general graphs, in time proportional to the changed region.
//!
//! As on [grids](super::simd_grid), each edge stores one flow per label: the dual variables of
//! Fast-PD (Komodakis, Tziritas and Paragios, CVIU 2008). Invariant: under those flows, a variable
//! has no excess unless it is *dirty*, that is, a label in its neighbourhood changed within the
//! last cycle. A step computes the excess of dirty variables only, and visits others as flow
//! reaches them.

mod label_costs;
mod push_relabel;
mod residual_graph;

use std::iter::zip;
use std::ops::Range;

use cocut_core::progress::Observer;

use self::push_relabel::PushRelabel;
use self::residual_graph::ResidualGraph;
use super::{BinaryMoveSolver, MoveSolver, Schedule};
use crate::cost::Score;
use crate::energy::Model;
use crate::error::product;
use crate::{Label, NonSubmodular, Options, Result, Wide};

/// The estimated time to compute an excess, per incident edge.
const NANOS_PER_EDGE: usize = 8;

pub struct IncrementalMoves<'m, W: Wide> {
    schedule: Schedule<'m>,
    graph: ResidualGraph<'m, W>,
    flow: PushRelabel<W>,
    /// For each variable, the first step at which it is not dirty.
    clean_from: Vec<usize>,
    /// A bitset of the variables that may be dirty.
    dirty: Vec<u64>,
    candidates: Vec<usize>,
    /// For each label, a bitset of the variables that have it.
    bitsets: Vec<u64>,
    /// How many variables use each set that has a label cost.
    users: Vec<usize>,
    /// The fallback for moves that label costs couple.
    solver: BinaryMoveSolver<'m, W>,
    all_labels: Vec<Label>,
    /// Scratch, which is all false between uses.
    is_marked: Vec<bool>,
    /// The step at which a full cycle will have passed without a change.
    dirty_until: usize,
    may_truncate: bool,
}

/// The positions of a word's set bits.
fn iter_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then_some(word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

impl<'m, W: Wide> IncrementalMoves<'m, W> {
    /// Returns `None` if the move is unsupported, or its flows exceed `options.memory_limit`.
    pub fn new(
        model: &'m Model<'m, W>,
        schedule: Schedule<'m>,
        options: &Options,
        start: &[Label],
    ) -> Result<Option<Self>> {
        let (count, edges) = (model.unary.max_count, model.structure.edge_count());
        let (moves, words) = (schedule.moves, start.len().div_ceil(64));
        let is_supported = moves.never_repeats()
            && moves.is_uniform()
            // Each step computes a proposal for every label, so a cycle is quadratic in `count`.
            && count <= (64 * start.len()).max(4096)
            && product([8, count, edges + words]) <= options.memory_limit as u128
            && options.non_submodular != NonSubmodular::RoofDuality;
        if !is_supported {
            return Ok(None);
        }
        let mut bitsets = vec![0; count * words];
        for (variable, &label) in start.iter().enumerate() {
            bitsets[label as usize * words + variable / 64] |= 1 << (variable % 64);
        }
        let mut dirty = vec![0; words];
        (0..start.len()).for_each(|variable| dirty[variable / 64] |= 1 << (variable % 64));
        let may_truncate = options.non_submodular == NonSubmodular::Truncate;
        Ok(Some(Self {
            graph: ResidualGraph::new(model, start)?,
            flow: PushRelabel::new(start.len()),
            clean_from: vec![schedule.cycle; start.len()],
            dirty,
            candidates: Vec::new(),
            bitsets,
            users: model.label_costs.count_users(start),
            solver: BinaryMoveSolver::new(model, false, may_truncate),
            all_labels: (0..count as Label).collect(),
            is_marked: vec![false; start.len()],
            dirty_until: schedule.cycle,
            may_truncate,
            schedule,
        }))
    }

    /// Sets the proposals of `step`. If `up` is given, keeps only increases or only decreases.
    fn propose(&mut self, step: usize, up: Option<bool>) {
        let (count, proposals) = (self.all_labels.len(), &mut self.graph.proposals);
        self.schedule.moves.propose(step, count, 0, &self.all_labels, proposals);
        for (proposal, &current) in zip(proposals, &self.all_labels) {
            let is_valid =
                *proposal < count as Label && up.is_none_or(|up| up == (*proposal > current));
            *proposal = if is_valid { *proposal } else { current };
        }
    }

    /// Finds the dirty variables with positive excess, among those labelled `movers` if given.
    fn find_active(&mut self, time: usize, movers: Option<[Label; 2]>, observer: Observer<usize>) {
        let (graph, words) = (&mut self.graph, self.dirty.len());
        let bitsets = |label: Label| {
            let moves =
                graph.proposals.get(label as usize).is_some_and(|&proposal| proposal != label);
            moves.then(|| &self.bitsets[label as usize * words..][..words])
        };
        let bitsets = movers.map(|movers| movers.map(bitsets));
        self.candidates.clear();
        for (word, dirty) in self.dirty.iter_mut().enumerate() {
            let mask = bitsets.map_or(!0, |all| all.iter().flatten().fold(0, |m, b| m | b[word]));
            for p in iter_bits(*dirty & mask).map(|bit| 64 * word + bit) {
                let (is_dirty, [current, proposal]) =
                    (time < self.clean_from[p], graph.label_pair(p));
                *dirty ^= u64::from(!is_dirty) << (p % 64);
                self.candidates.push(p);
                let is_skipped = !is_dirty | (current == proposal);
                self.candidates.truncate(self.candidates.len() - usize::from(is_skipped));
            }
        }
        let variables = graph.labels.len();
        let nanos = NANOS_PER_EDGE * (1 + 2 * graph.adjacency.edge_count() / variables);
        if 4 * self.candidates.len() > variables {
            self.flow.activate_all(graph);
        } else {
            self.candidates.iter().for_each(|&p| self.flow.activate(graph, p));
        }
        _ = observer(&(words + nanos * self.candidates.len()));
    }

    /// Computes the minimum cut from the active variables, and applies its move.
    fn apply_move(&mut self, time: usize, observer: Observer<usize>) -> Result<()> {
        let Some(moving) = self.flow.cut(&mut self.graph, observer).map(<[u32]>::to_vec) else {
            return Ok(());
        };
        let until = time + 1 + self.schedule.cycle;
        let is_coupled = !self.users.is_empty() && self.is_coupled(&moving, until, observer);
        self.flow.reset();
        if self.graph.has_infinity {
            return Ok(());
        }
        // If the move is rejected, these variables still have excess.
        moving.iter().for_each(|&p| self.mark_dirty(p as usize, until));
        if is_coupled {
            let mut labels = self.graph.labels.clone();
            let proposals: Vec<Label> =
                (0..labels.len()).map(|p| self.graph.label_pair(p)[1]).collect();
            self.solver.improve(&mut labels, &proposals, observer)?;
            for (p, &label) in labels.iter().enumerate() {
                if label != self.graph.labels[p] {
                    self.set_label(p, label, until);
                }
            }
        } else if !moving.is_empty() && self.is_improving(&moving) {
            for &p in &moving {
                self.set_label(p as usize, self.graph.label_pair(p as usize)[1], until);
            }
        }
        Ok(())
    }

    /// Whether a move lowers the energy, including the label costs that it newly incurs.
    fn is_improving(&mut self, moving: &[u32]) -> bool {
        let (graph, model) = (&self.graph, self.graph.model);
        if W::EPSILON == 0.0 && self.users.is_empty() {
            return true;
        }
        let [mut before, mut after] = [Score::default(); 2];
        moving.iter().for_each(|&variable| self.is_marked[variable as usize] = true);
        for variable in moving.iter().map(|&variable| variable as usize) {
            let [current, proposal] = graph.label_pair(variable);
            before += model.unary.cost(variable, current);
            after += model.unary.cost(variable, proposal);
            for &link in graph.adjacency.links(variable) {
                let (other, moves) = (graph.label_pair(link.other()), self.is_marked[link.other()]);
                if !(moves && link.at_head()) {
                    before += model.link_cost(variable, link, current, other[0]);
                    after += model.link_cost(variable, link, proposal, other[usize::from(moves)]);
                }
            }
        }
        moving.iter().for_each(|&variable| self.is_marked[variable as usize] = false);
        let sets = model.label_costs.sets_of(graph.label_pair(moving[0] as usize)[1]);
        for &set in sets.iter().filter(|&&set| self.users[set] == 0) {
            after += model.label_costs.costs[set];
        }
        after.improves_on(before)
    }

    #[inline]
    fn mark_dirty(&mut self, variable: usize, until: usize) {
        self.clean_from[variable] = until;
        self.dirty[variable / 64] |= 1 << (variable % 64);
    }

    fn set_label(&mut self, p: usize, label: Label, until: usize) {
        let old = std::mem::replace(&mut self.graph.labels[p], label);
        for label in [old, label] {
            self.bitsets[label as usize * self.dirty.len() + p / 64] ^= 1 << (p % 64);
        }
        self.graph.model.label_costs.relabel(&mut self.users, old, label);
        self.mark_dirty(p, until);
        let adjacency = self.graph.adjacency;
        adjacency.links(p).iter().for_each(|link| self.mark_dirty(link.other(), until));
        self.dirty_until = until;
    }
}

impl<W: Wide> MoveSolver for IncrementalMoves<'_, W> {
    fn run_steps(&mut self, steps: Range<usize>, observer: Observer<usize>) -> Result<()> {
        // A submodular ordered move splits into an optimal increase and then an optimal decrease.
        let directions: &[_] =
            if self.schedule.moves.is_ordered() { &[Some(true), Some(false)] } else { &[None] };
        for time in steps {
            let step = self.schedule.step_at(time);
            let movers = self.schedule.moves.movers(step);
            for &direction in directions {
                if self.has_converged(time) || observer(&self.all_labels.len()).is_break() {
                    return Ok(());
                }
                self.propose(step, direction);
                self.find_active(time, movers, observer);
                self.apply_move(time, observer)?;
            }
        }
        Ok(())
    }

    fn has_converged(&mut self, step_count: usize) -> bool {
        step_count >= self.dirty_until || self.graph.has_infinity
    }

    fn labels(&mut self) -> &[Label] {
        &self.graph.labels
    }

    fn is_final(&self) -> bool {
        !self.graph.has_infinity && (self.may_truncate || !self.graph.truncated)
    }
}
