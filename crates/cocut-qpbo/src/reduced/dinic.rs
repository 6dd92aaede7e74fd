//! Incremental roof duality under assumptions, by Dinic's blocking flows (1970) on the residual
//! implication network. The cost depends only on the affected region.
//!
//! To *assume* a literal is to saturate the arcs out of it and into its negation. That creates
//! *excess* and *deficit* (negative excess), which blocking flows cancel. The literals still
//! reachable from excess are implied, and are *assigned*.
//!
//! Most of that work would carry excess round long frustrated cycles. A *truncated* search instead
//! treats its frontier as infinite deficits. More sinks can only shrink the source side of the cut,
//! so the literals that it assigns are still implied.
//!
//! `cocut-flow` cannot replace this solver. It has no `i128` capacities, which exact deductions need.
//! Probing also solves twice for each variable, so a solve must list only the newly reachable nodes,
//! be truncated, and be undone in time proportional to its work; `cocut-flow` offers none of these.
//!
//! Invariants between calls: unassigned literals have no excess, and no unsaturated arc leads to
//! one from an assigned literal. No deficit is reachable when literals are assigned.

use std::iter::zip;

use super::energy::{HARD_COST, Link, ReducedEnergy, is_hard};
use crate::pair::{Literal, literal};
use crate::{Error, Result, two_sat};

/// The level of the literals of a labelled variable, which no search enters.
const LABELLED: u64 = u64::MAX;
/// A deficit larger than any excess.
const INFINITE_DEFICIT: i128 = -HARD_COST / 4;

#[derive(Clone)]
pub struct ResidualNetwork<'r> {
    energy: &'r ReducedEnergy,
    /// The residual capacity of each arc, at index `2 * link.slot + label of the tail`.
    capacities: Vec<i128>,
    excess: Vec<i128>,
    /// BFS distances from the excess, plus `base_level`. Lower values are from earlier searches.
    levels: Vec<u64>,
    base_level: u64,
    /// The current-arc pointer of each literal in the blocking flow.
    current_arcs: Vec<u32>,
    /// The assigned literals, in order of assignment.
    trail: Vec<Literal>,
    sources: Vec<Literal>,
    sinks: Vec<Literal>,
    visited: Vec<Literal>,
    path: Vec<(Literal, Arc)>,
    /// The undo log of the current call: flow pushed on arcs, and literals given excess.
    pushes: Vec<(Arc, i128)>,
    touched: Vec<Literal>,
    /// Whether any search was truncated, and so may have missed implied literals.
    pub was_truncated: bool,
}

/// The indices of the residual capacities of an arc and of its reverse.
#[derive(Clone, Copy)]
struct Arc([u32; 2]);

impl Link {
    /// The head of the arc from `tail` along this link, and the arc.
    #[inline]
    fn arc(self, tail: Literal) -> (Literal, Arc) {
        let head = self.implied_literal ^ (tail & 1);
        (head, Arc([2 * self.slot + (tail & 1), 2 * (self.slot ^ 1) + (head & 1)]))
    }
}

#[inline]
fn get_out_arcs(energy: &ReducedEnergy, tail: Literal) -> impl Iterator<Item = (Literal, Arc)> {
    energy.links[tail as usize / 2].iter().map(move |link| link.arc(tail))
}

impl<'r> ResidualNetwork<'r> {
    /// Finds a maximum flow, and with it the strongly persistent labels.
    pub fn new(energy: &'r ReducedEnergy) -> Result<Self> {
        let literals = 2 * energy.len();
        let capacities = energy.pairs.iter().flat_map(|pair| {
            let [off, on] = pair.arcs;
            if pair.supermodular { [off, on, off, on] } else { [off, on, on, off] }
        });
        let mut residual = Self {
            energy,
            capacities: capacities.collect(),
            excess: vec![0; literals],
            levels: vec![0; literals],
            base_level: 1,
            current_arcs: vec![0; literals],
            trail: Vec::new(),
            sources: Vec::new(),
            sinks: Vec::new(),
            visited: Vec::new(),
            path: Vec::new(),
            pushes: Vec::new(),
            touched: Vec::new(),
            was_truncated: false,
        };
        let mut required = Vec::new();
        for (node, &cost) in zip(0.., energy.unaries.as_flattened()) {
            if is_hard(cost) {
                required.push(node ^ 1);
            } else if cost > 0 {
                residual.add_excess(node ^ 1, cost);
                residual.add_excess(node, -cost);
            }
        }
        residual.propagate(&required, None)?;
        Ok(residual)
    }

    /// The assigned literals.
    pub fn get_assigned_literals(&self) -> &[Literal] {
        &self.trail
    }

    pub fn is_labelled(&self, variable: usize) -> bool {
        self.levels[2 * variable] == LABELLED
    }

    /// Assigns `literals`, which must be jointly feasible, and the literals that they imply.
    pub fn assume(&mut self, literals: &[Literal]) -> Result<()> {
        self.touched.clear();
        self.propagate(literals, None)
    }

    /// Writes to `implied` the literal `assumed`, then the literals of every minimum that has it,
    /// and restores the network. Each search visits at most `search_limit` literals. Returns false
    /// if `assumed` violates hard constraints.
    pub fn try_assumption(
        &mut self,
        assumed: Literal,
        search_limit: usize,
        implied: &mut Vec<Literal>,
    ) -> bool {
        let before = self.trail.len();
        self.touched.clear();
        let is_feasible = self.propagate(&[assumed], Some(search_limit)).is_ok();
        implied.clear();
        implied.extend(self.trail.drain(before..));
        for &node in implied.iter() {
            self.levels[node as usize & !1..][..2].fill(0);
        }
        self.touched.iter().for_each(|&node| self.excess[node as usize] = 0);
        for &(Arc([forward, reverse]), amount) in &self.pushes {
            self.capacities[forward as usize] += amount;
            self.capacities[reverse as usize] -= amount;
        }
        is_feasible
    }

    /// Makes the arc from `tail` along `link` infinite. Returns false if it already was.
    pub fn make_arc_hard(&mut self, tail: Literal, link: Link) -> bool {
        let arcs = [link.arc(tail).1.0[0], link.arc(tail ^ 1).1.0[1]];
        let is_new = !is_hard(self.capacities[arcs[0] as usize]);
        arcs.into_iter().for_each(|arc| self.capacities[arc as usize] = HARD_COST);
        is_new
    }

    /// Adds the weakly persistent labels.
    pub fn add_weak_labels(&mut self) {
        let mut implied = Vec::new();
        for (pair, capacities) in zip(&self.energy.pairs, self.capacities.as_chunks::<4>().0) {
            if !pair.ends.iter().any(|&end| self.is_labelled(end as usize)) {
                let mirror =
                    |label: usize| capacities[3 - (label ^ usize::from(pair.supermodular))];
                let is_unsaturated = [0, 1].map(|label| capacities[label] > 0 || mirror(label) > 0);
                implied.extend(pair.select_implications(is_unsaturated));
            }
        }
        let labels = two_sat::solve_2sat(self.energy.len(), &implied);
        for (variable, label) in labels.into_iter().enumerate() {
            if let Some(label) = label.filter(|_| !self.is_labelled(variable)) {
                self.assign_literal(literal(variable, label));
            }
        }
    }

    fn assign_literal(&mut self, node: Literal) {
        self.levels[node as usize & !1..][..2].fill(LABELLED);
        // A labelled variable needs no current arcs, so they store its label.
        self.current_arcs[node as usize] = 1;
        self.current_arcs[node as usize ^ 1] = 0;
        self.trail.push(node);
    }

    /// Assigns `node`, or fails if its negation is assigned.
    fn require_literal(&mut self, node: Literal) -> Result<()> {
        if self.levels[node as usize] != LABELLED {
            self.assign_literal(node);
        }
        if self.current_arcs[node as usize] == 1 { Ok(()) } else { Err(Error::Infeasible) }
    }

    #[inline]
    fn add_excess(&mut self, node: Literal, amount: i128) {
        if self.excess[node as usize] == 0 && amount != 0 {
            self.touched.push(node);
        }
        self.excess[node as usize] += amount;
    }

    /// Assigns `literals`, restores a maximum flow, and assigns the literals reachable from excess.
    fn propagate(&mut self, literals: &[Literal], search_limit: Option<usize>) -> Result<()> {
        self.pushes.clear();
        let first = self.trail.len();
        literals.iter().try_for_each(|&node| self.require_literal(node))?;
        // Unit propagation along hard arcs.
        let mut next = first;
        while let Some(&tail) = self.trail.get(next) {
            next += 1;
            for (head, Arc([forward, _])) in get_out_arcs(self.energy, tail) {
                if is_hard(self.capacities[forward as usize]) {
                    self.require_literal(head)?;
                }
            }
        }
        // Saturate the arcs out of each new literal, and into its negation.
        for index in first..self.trail.len() {
            let tail = self.trail[index];
            for link in &self.energy.links[tail as usize / 2] {
                let (head, Arc([forward, _])) = link.arc(tail);
                let (_, Arc([_, reverse])) = link.arc(tail ^ 1);
                if self.levels[head as usize] != LABELLED {
                    self.add_excess(head, self.capacities[forward as usize]);
                    self.add_excess(head ^ 1, -self.capacities[reverse as usize]);
                }
            }
        }

        self.sources.clone_from(&self.touched);
        loop {
            self.build_level_graph(search_limit.unwrap_or(usize::MAX));
            if self.sinks.is_empty() {
                break;
            }
            for index in 0..self.sinks.len() {
                self.augment_blocking_flow(self.sinks[index]);
            }
            if search_limit.is_none() {
                self.pushes.clear();
            }
        }
        for index in 0..self.visited.len() {
            debug_assert!(self.excess[self.visited[index] as usize] >= 0, "a deficit is reachable");
            self.assign_literal(self.visited[index]);
        }
        Ok(())
    }

    /// Runs a BFS from the excess, for twice as many steps as it takes to reach the first deficit.
    /// If it reaches none, `visited` holds all literals reachable from the excess.
    fn build_level_graph(&mut self, search_limit: usize) {
        let Self { capacities, excess, levels, current_arcs, sources, sinks, visited, .. } = self;
        let base_level = self.base_level;
        sinks.clear();
        sources.retain(|&node| {
            let is_source = excess[node as usize] > 0 && levels[node as usize] < base_level;
            if is_source {
                (levels[node as usize], current_arcs[node as usize]) = (base_level, 0);
            }
            is_source
        });
        visited.clone_from(sources);
        let (mut next, mut limit, mut level) = (0, search_limit.max(sources.len()), base_level);
        while let Some(&tail) = visited.get(next).filter(|_| next < limit) {
            next += 1;
            if excess[tail as usize] < 0 {
                continue;
            }
            level = levels[tail as usize] + 1;
            for (head, Arc([forward, _])) in get_out_arcs(self.energy, tail) {
                if levels[head as usize] < base_level && capacities[forward as usize] > 0 {
                    (levels[head as usize], current_arcs[head as usize]) = (level, 0);
                    visited.push(head);
                    if excess[head as usize] < 0 {
                        sinks.push(head);
                        limit = limit.min(2 * next.max(sources.len()));
                    }
                }
            }
        }
        self.base_level = level + 1;
        if next >= search_limit {
            for index in next..self.visited.len() {
                let boundary = self.visited[index];
                if self.excess[boundary as usize] == 0 {
                    self.add_excess(boundary, INFINITE_DEFICIT);
                    self.sinks.push(boundary);
                    self.was_truncated = true;
                }
            }
        }
    }

    /// Pushes excess to `sink` along arcs of the level graph, by a depth-first search from `sink`.
    fn augment_blocking_flow(&mut self, sink: Literal) {
        let Self { energy, capacities, excess, levels, current_arcs, path, pushes, .. } = self;
        let source_level = levels[self.sources[0] as usize];
        path.clear();
        while excess[sink as usize] < 0 {
            let node = path.last().map_or(sink, |&(tail, _)| tail);
            if excess[node as usize] > 0 {
                let arc_index = |&(_, Arc([forward, _])): &(Literal, Arc)| forward as usize;
                let limit = excess[node as usize].min(-excess[sink as usize]);
                let amount =
                    path.iter().map(|step| capacities[arc_index(step)]).fold(limit, i128::min);
                debug_assert!(amount > 0);
                excess[node as usize] -= amount;
                excess[sink as usize] += amount;
                for &(_, arc @ Arc([forward, reverse])) in path.iter() {
                    capacities[forward as usize] -= amount;
                    capacities[reverse as usize] += amount;
                    pushes.push((arc, amount));
                }
                let saturated = path.iter().position(|step| capacities[arc_index(step)] == 0);
                path.truncate(saturated.unwrap_or(path.len()));
                continue;
            }
            let lower_levels = source_level..levels[node as usize];
            let links = &energy.links[node as usize / 2][current_arcs[node as usize] as usize..];
            let is_admissible = |&(_, (tail, Arc([_, reverse]))): &(usize, (Literal, Arc))| {
                lower_levels.contains(&levels[tail as usize]) && capacities[reverse as usize] > 0
            };
            let step = links.iter().map(|link| link.arc(node)).enumerate().find(is_admissible);
            if let Some((skipped, (tail, Arc([forward, reverse])))) = step {
                current_arcs[node as usize] += skipped as u32;
                path.push((tail, Arc([reverse, forward])));
            } else {
                current_arcs[node as usize] += links.len() as u32;
                if path.pop().is_none() {
                    return;
                }
                current_arcs[path.last().map_or(sink, |&(tail, _)| tail) as usize] += 1;
            }
        }
    }
}
