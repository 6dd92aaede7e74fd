//! Push-relabel (Goldberg and Tarjan, 1988) on a pseudoflow (Hochbaum, 2008), in either direction.
//!
//! Terminal arcs count as saturated, so each node has an *excess* or a *deficit*. With `FORWARD`,
//! excess is pushed to the deficits. Otherwise the same code runs on the reversed graph with
//! negated excesses, and the terms below are meant in that graph.
//!
//! A *round* is a global relabel, by breadth-first search from the deficits to a depth that grows
//! with each round, and then discharges of the active nodes for about as much work. Arcs near the
//! cut saturate first, so most excess far from it never moves.
//!
//! # Invariants
//!
//! - A labelled node's label is a lower bound on its distance to a deficit. An arc is *admissible*
//!   if it has residual capacity and its head has a lower label.
//! - `bfs_roots` holds the deficits on the boundary of their region. Interior deficits have label
//!   0.
//! - Nodes on the other side of the last cut are never visited, so work after an edit stays local.

use std::hint::select_unpredictable;

use cocut_core::memory::zeroed;
use cocut_core::progress::Reporter;

use super::network::Network;
use crate::solver::report_round;
use crate::{Capacity, Error, Progress, Total};

/// Between searches, a node's label is one of these. Within a search it is a distance to a deficit.
pub(super) const SOURCE_SIDE: u32 = u32::MAX - 1;
pub(super) const SINK_SIDE: u32 = u32::MAX - 2;
const DISTANCE_BOUND: u32 = SINK_SIDE;

/// Work is counted in arcs scanned; a visit to a node costs this many more.
pub(super) const NODE_WORK: usize = 4;
/// Excess counts as sparse when deficits outnumber the active nodes by this factor.
const SPARSE_EXCESS_RATIO: usize = 32;

/// The side on which a direction works, and the side that receives the nodes that reach a deficit.
pub(super) const fn get_sides(forward: bool) -> (u32, u32) {
    if forward { (SOURCE_SIDE, SINK_SIDE) } else { (SINK_SIDE, SOURCE_SIDE) }
}

/// Queues that are reused across solves.
#[derive(Clone, Default)]
pub(super) struct Scratch {
    /// The deficits that searches start from.
    pub bfs_roots: Vec<u32>,
    /// The first `searched` entries are the last search's nodes.
    /// There is one spare entry, so that a search can write without branching.
    order: Vec<u32>,
    searched: usize,
    active: Vec<u32>,
    next_active: Vec<u32>,
}

impl Scratch {
    pub fn reserve(&mut self, node_count: usize) -> Result<(), Error> {
        if self.order.len() <= node_count {
            self.order = zeroed(node_count + 1)?;
        }
        Ok(())
    }

    pub fn searched(&self) -> &[u32] {
        &self.order[..self.searched]
    }
}

pub(super) struct PushRelabel<'g, C: Capacity, const FORWARD: bool> {
    pub network: &'g mut Network<C>,
    pub excess: &'g mut [C::Total],
    pub labels: &'g mut [u32],
    pub scratch: &'g mut Scratch,
}

impl<C: Capacity, const FORWARD: bool> PushRelabel<'_, C, FORWARD> {
    /// The label of nodes on this side that the search has not reached.
    const UNLABELED: u32 = get_sides(FORWARD).0;

    #[inline]
    fn orient(amount: C::Total) -> C::Total {
        if FORWARD { amount } else { -amount }
    }

    /// Negative at a deficit.
    #[inline]
    fn get_excess(&self, node: usize) -> C::Total {
        Self::orient(self.excess[node])
    }

    fn has_deficit(&self, node: usize) -> bool {
        self.get_excess(node) < C::Total::ZERO
    }

    /// Solves the whole graph, ignoring the last cut. Returns false if `budget` ran out.
    pub fn run_on_whole_graph(
        mut self,
        budget: usize,
        reporter: &mut Reporter<'_, Progress>,
    ) -> Result<bool, Error> {
        self.find_bfs_roots();
        self.pull_from_neighbors();
        let is_converged = self.run_push_relabel(3, budget, reporter)?;
        for label in self.labels.iter_mut() {
            *label = if *label == Self::UNLABELED { Self::UNLABELED } else { get_sides(FORWARD).1 };
        }
        Ok(is_converged)
    }

    /// Lists the deficits that are adjacent to a node without one. Interior deficits get label 0,
    /// and become roots when a neighbouring deficit is cancelled.
    fn find_bfs_roots(&mut self) {
        const HAS_UNLABELED_NEIGHBOR: u32 = 1 << 30;
        for node in 0..self.labels.len() {
            self.labels[node] = select_unpredictable(self.has_deficit(node), 0, Self::UNLABELED);
        }
        let Scratch { bfs_roots, order, .. } = &mut *self.scratch;
        let (network, labels) = (&*self.network, &mut *self.labels);
        let nodes = 0..labels.len() as u32;
        // Only the arcs of the rarer kind of node are read.
        if 2 * labels.iter().filter(|&&label| label == 0).count() < labels.len() {
            let deficits = filter_into(order, nodes, |node| labels[node] == 0);
            bfs_roots.resize(deficits.len() + 1, 0);
            let neighbor_labels =
                |node| network.links_of(node).iter().map(|link| labels[link.head()]);
            let is_root = |node| neighbor_labels(node).fold(0, |all, label| all | label) != 0;
            let len = filter_into(bfs_roots, deficits.iter().copied(), is_root).len();
            bfs_roots.truncate(len);
        } else {
            for &node in filter_into(order, nodes.clone(), |node| labels[node] != 0) {
                let links = network.links_of(node as usize);
                links.iter().for_each(|link| labels[link.head()] |= HAS_UNLABELED_NEIGHBOR);
            }
            bfs_roots.clear();
            bfs_roots.extend_from_slice(filter_into(order, nodes, |node| {
                labels[node] == HAS_UNLABELED_NEIGHBOR
            }));
        }
        bfs_roots.iter().for_each(|&node| labels[node as usize] = Self::UNLABELED);
    }

    /// Lets each root pull exactly its deficit from adjacent excess. With noisy terminals this
    /// saves a third of the time, because pushes would overshoot and have to be returned.
    fn pull_from_neighbors(&mut self) {
        let zero = C::Total::ZERO;
        for index in 0..self.scratch.bfs_roots.len() {
            let node = self.scratch.bfs_roots[index] as usize;
            let (first, mut deficit) = (self.network.arcs_of(node).start, -self.get_excess(node));
            let links = self.network.links_of(node).iter().take(u64::BITS as usize);
            let mut candidate_arcs = links.rev().fold(0, |candidate_arcs: u64, link| {
                candidate_arcs << 1
                    | u64::from(link.is_residual(!FORWARD) & (self.get_excess(link.head()) > zero))
            });
            while (candidate_arcs != 0) & (deficit > zero) {
                let arc = first + candidate_arcs.trailing_zeros() as usize;
                candidate_arcs &= candidate_arcs - 1;
                let other = self.network.links[arc].head();
                // An earlier arc from the same neighbour may have drained it.
                let maximum = self.get_excess(other).lesser(deficit);
                if maximum > zero {
                    let amount =
                        self.push(self.network.arcs[arc].reverse(), [other, node], maximum);
                    self.excess[other] -= Self::orient(amount);
                    deficit -= amount;
                }
            }
            self.excess[node] = Self::orient(-deficit);
        }
    }

    /// Pushes `min(excess, residual)` from an arc's tail to its head, and returns that amount.
    #[inline(always)]
    fn push(&mut self, arc: usize, [tail, head]: [usize; 2], excess: C::Total) -> C::Total {
        if FORWARD {
            self.network.push(arc, tail, head, excess)
        } else {
            self.network.push(self.network.arcs[arc].reverse(), head, tail, excess)
        }
    }

    /// Runs rounds until no excess can reach a root. The last search then covers exactly the nodes
    /// that can reach a deficit. Returns false if `budget` ran out.
    pub fn run_push_relabel(
        &mut self,
        mut depth: u32,
        mut budget: usize,
        reporter: &mut Reporter<'_, Progress>,
    ) -> Result<bool, Error> {
        loop {
            self.update_bfs_roots();
            let search = self.global_relabel(depth);
            let is_converged = !search.found_excess;
            if !is_converged {
                let max_label =
                    if search.is_complete { self.labels.len() as u32 } else { search.depth };
                let deficits = self.scratch.bfs_roots.len();
                let active_count = self.discharge(max_label, search.work);
                // Sparse excess cancels deficits one at a time, where the reverse direction would
                // move them all at once. Otherwise, switching direction mostly loses progress.
                let penalty_factor = if active_count * SPARSE_EXCESS_RATIO < deficits {
                    SPARSE_EXCESS_RATIO
                } else {
                    1
                };
                budget = budget.saturating_sub(penalty_factor * search.work);
                depth = depth.max(search.depth);
                depth = depth.saturating_add(depth.div_ceil(2));
                self.reset_labels();
            }
            report_round(reporter)?;
            if is_converged || budget == 0 {
                return Ok(is_converged);
            }
        }
    }

    pub fn reset_labels(&mut self) {
        for &node in self.scratch.searched() {
            self.labels[node as usize] = Self::UNLABELED;
        }
    }

    /// Replaces the roots whose deficit is cancelled by the adjacent interior deficits.
    fn update_bfs_roots(&mut self) {
        let (mut index, mut kept) = (0, 0);
        while let Some(&node) = self.scratch.bfs_roots.get(index) {
            index += 1;
            if self.has_deficit(node as usize) {
                self.scratch.bfs_roots[kept] = node;
                kept += 1;
                continue;
            }
            self.labels[node as usize] = Self::UNLABELED;
            for link in self.network.links_of(node as usize) {
                if self.labels[link.head()] == 0 {
                    self.labels[link.head()] = Self::UNLABELED;
                    self.scratch.bfs_roots.push(link.head() as u32);
                }
            }
        }
        self.scratch.bfs_roots.truncate(kept);
    }

    /// Labels nodes with their distance to a root, up to `min_depth` and then until it finds
    /// excess.
    fn global_relabel(&mut self, min_depth: u32) -> SearchResult {
        let Scratch { bfs_roots, order, .. } = &mut *self.scratch;
        let (network, labels, order) = (&*self.network, &mut *self.labels, &mut order[..]);
        order[..bfs_roots.len()].copy_from_slice(bfs_roots);
        bfs_roots.iter().for_each(|&node| labels[node as usize] = 0);

        let mut level = 0..bfs_roots.len();
        let (mut depth, mut work, mut found_excess) = (0, 0, false);
        while !level.is_empty() && (depth < min_depth || !found_excess) {
            depth += 1;
            let mut end = level.end;
            for index in level.clone() {
                network.prefetch(&order[index..end], false);
                let links = network.links_of(order[index] as usize);
                work += links.len() + NODE_WORK;
                for link in links {
                    let label = &mut labels[link.head()];
                    let found = (*label == Self::UNLABELED) & link.is_residual(!FORWARD);
                    *label = select_unpredictable(found, depth, *label);
                    order[end] = link.head() as u32;
                    end += usize::from(found);
                }
            }
            level = level.end..end;
            let has_excess =
                |&node: &u32| Self::orient(self.excess[node as usize]) > C::Total::ZERO;
            found_excess = found_excess || order[level.clone()].iter().any(has_excess);
        }
        self.scratch.searched = level.end;
        SearchResult { depth, work, found_excess, is_complete: level.is_empty() }
    }

    /// Discharges active nodes in FIFO passes until about `budget` work is done. Returns the number
    /// of active nodes after the first sweep.
    fn discharge(&mut self, max_label: u32, budget: usize) -> usize {
        let mut active = std::mem::take(&mut self.scratch.active);
        let mut next = std::mem::take(&mut self.scratch.next_active);
        let mut work = 0;

        // A sweep in order of decreasing distance accumulates excess, which long paths need.
        self.scratch.order[..self.scratch.searched].reverse();
        for index in 0..self.scratch.searched {
            let node = self.scratch.order[index];
            if self.get_excess(node as usize) > C::Total::ZERO {
                self.network.prefetch(&self.scratch.order[index..], true);
                work += self.discharge_node(node as usize, max_label, |_| ());
            }
        }
        active.resize(self.scratch.searched + 1, 0);
        let is_active =
            |node| (self.get_excess(node) > C::Total::ZERO) & (self.labels[node] < DISTANCE_BOUND);
        let active_count =
            filter_into(&mut active, self.scratch.searched().iter().copied(), is_active).len();
        active.truncate(active_count);

        while !active.is_empty() && work < budget {
            next.clear();
            // What the last pass touched last is still in the cache.
            active.reverse();
            for (index, &node) in active.iter().enumerate() {
                self.network.prefetch(&active[index..], true);
                work +=
                    self.discharge_node(node as usize, max_label, |node| next.push(node as u32));
            }
            std::mem::swap(&mut active, &mut next);
        }
        (self.scratch.active, self.scratch.next_active) = (active, next);
        active_count
    }

    /// Pushes a node's excess along its admissible arcs, and relabels it if any remains. Calls
    /// `activate` for each node that is newly or still active, and returns the work.
    #[inline(always)]
    fn discharge_node(
        &mut self,
        node: usize,
        max_label: u32,
        mut activate: impl FnMut(usize),
    ) -> usize {
        let zero = C::Total::ZERO;
        let (mut excess, label) = (self.get_excess(node), self.labels[node]);
        let arcs = self.network.arcs_of(node);
        let mut min_label = DISTANCE_BOUND;
        let mut rest = arcs.clone();
        while let Some(offset) = self.network.links[rest.clone()].iter().position(|link| {
            let height = self.labels[link.head()];
            let height = select_unpredictable(link.is_residual(FORWARD), height, DISTANCE_BOUND);
            min_label = min_label.min(select_unpredictable(height < label, DISTANCE_BOUND, height));
            height < label
        }) {
            let arc = rest.start + offset;
            let other = self.network.links[arc].head();
            rest.start = arc + 1;
            let amount = self.push(arc, [node, other], excess);
            let before = self.get_excess(other);
            self.excess[other] = Self::orient(before + amount);
            if before <= zero && before + amount > zero {
                activate(other);
            }
            excess -= amount;
            if excess <= zero {
                break;
            }
        }
        self.excess[node] = Self::orient(excess);
        if excess > zero {
            if label == 0 {
                // It may be a former interior deficit, which no search has listed.
                self.scratch.bfs_roots.push(node as u32);
            }
            self.labels[node] = if min_label < max_label { min_label + 1 } else { Self::UNLABELED };
            if min_label < max_label {
                activate(node);
            }
        }
        arcs.len() + NODE_WORK
    }
}

/// Writes the nodes that satisfy `predicate` into `list` without branching. `list` needs one spare
/// entry.
#[inline(always)]
fn filter_into(
    list: &mut [u32],
    nodes: impl Iterator<Item = u32>,
    predicate: impl Fn(usize) -> bool,
) -> &[u32] {
    let mut len = 0;
    for node in nodes {
        list[len] = node;
        len += usize::from(predicate(node as usize));
    }
    &list[..len]
}

struct SearchResult {
    depth: u32,
    work: usize,
    found_excess: bool,
    /// Whether it reached all nodes that can reach a deficit.
    is_complete: bool,
}
