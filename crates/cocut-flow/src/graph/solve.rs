//! The solve of a general graph: incremental repair of the last cut, or a solve of the whole graph.
//!
//! Graphs with hubs first run `pseudoflow`. Then `push_relabel` alternates between its two
//! directions, with geometrically growing budgets, until one converges.
//!
//! # Invariant
//!
//! In `State::Cut`, no residual arc leads from the source side to the sink side, all excess is on
//! the source side, and all deficits are on the sink side.

use cocut_core::progress::Reporter;

use super::cost::{Change, CutCost, is_bounded};
use super::network::get_max_arc_flow;
use super::pseudoflow::Pseudoflow;
use super::push_relabel::{NODE_WORK, PushRelabel, SINK_SIDE, SOURCE_SIDE, get_sides};
use super::{Graph, State};
use crate::solver::{Residual, is_cancelling, sum_terminals_in_cut};
use crate::{Capacity, Error, Place, Progress, Total};

/// The work budget of the first direction, in searches of the whole graph.
const INITIAL_PHASE_BUDGET: usize = 160;

/// A net terminal capacity that the arcs of one node cannot saturate.
pub(super) fn get_max_terminal<C: Capacity>() -> C::Total {
    let half = get_max_arc_flow::<C>().total() * C::from_f64(f64::from(1 << 30)).total();
    half + half
}

impl<C: Capacity> Graph<C> {
    #[inline(never)]
    pub(super) fn compute_max_flow(
        &mut self,
        reporter: &mut Reporter<'_, Progress>,
    ) -> Result<C::Total, Error> {
        self.pack_edges()?;
        self.scratch.reserve(self.source.len())?;
        self.is_warm = self.state != State::NoFlow;
        loop {
            self.compute_cut(reporter)?;
            let cost =
                self.cost.get_variable_part().filter(|_| self.cost.total().to_f64().is_finite());
            if self.terminal_limit < get_max_terminal::<C>()
                && cost.is_none_or(|cost| cost >= self.terminal_limit)
            {
                self.terminal_limit = get_max_terminal::<C>();
                self.state = State::NoCut;
                continue;
            }
            let Some(cost) = cost else { return Err(self.diagnose_unbounded_cut()) };

            // Float flows far above the cut's cost, from a huge current or earlier capacity, have
            // rounded away the relevant digits. Restart with terminals clipped to twice this cut's
            // cost.
            let limit = cost + cost;
            let has_lost_precision =
                self.network.max_flow_seen.to_f64() * C::EPSILON.powf(0.25) > cost.to_f64();
            if !(has_lost_precision && (self.is_warm || limit + limit < self.terminal_limit)) {
                return Ok(self.get_cut_cost(cost));
            }
            self.network.clear_flows();
            self.is_warm = false;
            if cost == C::Total::ZERO {
                (0..self.source.len()).for_each(|v| self.excess[v] = self.get_net_terminal(v));
                self.smallest_side = None;
                return Ok(self.cost.total());
            }
            (self.terminal_limit, self.state) = (limit, State::NoFlow);
        }
    }

    /// The cost of the cut, whose variable part is given.
    fn get_cut_cost(&self, variable: C::Total) -> C::Total {
        let total = self.cost.total();
        if C::EPSILON == 0.0 || !is_cancelling(total - variable, variable) {
            return total;
        }
        let (mut sum, sink_side) = (sum_terminals_in_cut(self), self.sink_side());
        for edge in (0..self.network.arcs.len()).map(|arc| self.network.edge(arc)) {
            if !sink_side[edge.tail] && sink_side[edge.head] {
                sum += edge.forward.total();
            }
        }
        sum
    }

    /// Establishes the invariant of `State::Cut`.
    fn compute_cut(&mut self, reporter: &mut Reporter<'_, Progress>) -> Result<(), Error> {
        let nodes = self.source.len();
        let size = self.network.arcs.len() + NODE_WORK * nodes;
        let mut budget = INITIAL_PHASE_BUDGET.saturating_mul(size);
        // After a cancellation the pseudoflow is still valid, but the cut is not.
        let mut is_converged = match std::mem::replace(&mut self.state, State::NoCut) {
            State::Cut => self.repair_cut(budget, reporter)?,
            state => {
                for node in 0..nodes {
                    self.excess[node] = match state {
                        State::NoFlow => self.get_net_terminal(node),
                        _ => self.compute_excess(node),
                    };
                }
                false
            }
        };
        self.edited.clear();
        let is_repaired = is_converged;

        // Push-relabel then moves any remaining excess, and labels the sides of the cut.
        if !is_converged && self.network.has_hubs() {
            let pseudoflow =
                Pseudoflow::new(&mut self.network, &mut self.excess, &mut self.labels)?;
            pseudoflow.run(budget.saturating_mul(2), reporter)?;
        }

        // One direction can be far slower than the other, as with one source and many sinks along
        // a path. Each phase is longer than the last, so one of them finishes.
        let mut forward = true;
        while !is_converged {
            is_converged = if forward {
                self.make_push_relabel::<true>().run_on_whole_graph(budget, reporter)?
            } else {
                self.make_push_relabel::<false>().run_on_whole_graph(budget, reporter)?
            };
            self.smallest_side = Some(get_sides(forward).1);
            (forward, budget) = (!forward, budget.saturating_add(budget / 2));
        }
        let Self { network, labels, source, sink, .. } = &*self;
        if !is_repaired {
            let boundary = self.scratch.searched().iter().map(|&node| node as usize);
            self.cost = CutCost::compute(network, labels, [source, sink], boundary);
        } else if !self.cost.is_accurate(nodes) {
            let boundary = (0..nodes).filter(|&node| labels[node] == SINK_SIDE);
            self.cost = CutCost::compute(network, labels, [source, sink], boundary);
        }
        debug_assert!(is_repaired || self.is_cut_saturated(), "the pseudoflow is not maximal");
        self.state = State::Cut;
        Ok(())
    }

    /// The invariant of `State::Cut`. It takes linear time, so repairs do not check it.
    fn is_cut_saturated(&self) -> bool {
        (0..self.labels.len()).all(|node| {
            if self.labels[node] == SINK_SIDE {
                return self.excess[node] <= C::Total::ZERO;
            }
            let mut links = self.network.links_of(node).iter();
            self.excess[node] >= C::Total::ZERO
                && links
                    .all(|link| !link.is_residual(true) || self.labels[link.head()] == SOURCE_SIDE)
        })
    }

    fn make_push_relabel<const FORWARD: bool>(&mut self) -> PushRelabel<'_, C, FORWARD> {
        let Self { network, excess, labels, scratch, .. } = self;
        PushRelabel { network, excess, labels, scratch }
    }

    /// Moves the excess and deficits that edits left on the wrong side of the last cut. Returns
    /// false if `budget` ran out.
    fn repair_cut(
        &mut self,
        budget: usize,
        reporter: &mut Reporter<'_, Progress>,
    ) -> Result<bool, Error> {
        if self.edited.is_empty() {
            return Ok(true);
        }
        self.smallest_side = None;
        self.edited.sort_unstable();
        self.edited.dedup();
        for &node in &self.edited {
            self.excess[node as usize] = self.compute_excess(node as usize);
        }
        Ok(self.repair_side::<true>(budget, reporter)?
            && self.repair_side::<false>(budget, reporter)?)
    }

    fn repair_side<const FORWARD: bool>(
        &mut self,
        budget: usize,
        reporter: &mut Reporter<'_, Progress>,
    ) -> Result<bool, Error> {
        let (side, other_side) = get_sides(FORWARD);
        self.scratch.bfs_roots.clear();
        self.scratch
            .bfs_roots
            .extend(self.edited.iter().filter(|&&v| self.labels[v as usize] == side));
        let mut solver = self.make_push_relabel::<FORWARD>();
        if !solver.run_push_relabel(1, budget, reporter)? {
            return Ok(false);
        }
        solver.reset_labels();
        for &node in self.scratch.searched() {
            let node = node as usize;
            for (change, side) in [(Change::Remove, side), (Change::Add, other_side)] {
                self.labels[node] = side;
                self.cost.update_terminals(change, side, self.source[node], self.sink[node]);
                self.cost.update_incident_arcs(change, &self.network, &self.labels, node);
            }
        }
        Ok(true)
    }

    /// A node's source capacity minus its sink capacity, clipped to `terminal_limit`.
    #[inline]
    pub(super) fn get_net_terminal(&self, node: usize) -> C::Total {
        let (source, sink, limit) = (self.source[node], self.sink[node], self.terminal_limit);
        if source == C::INFINITE {
            limit
        } else if sink == C::INFINITE {
            -limit
        } else {
            (source.total() - sink.total()).lesser(limit).greater(-limit)
        }
    }

    /// A node's excess, recomputed from the flows so that an old terminal capacity leaves no
    /// rounding error.
    fn compute_excess(&self, node: usize) -> C::Total {
        let (mut outflow, mut magnitude) = (C::Total::ZERO, 0.0);
        for arc in &self.network.arcs[self.network.arcs_of(node)] {
            outflow += arc.flow.total();
            magnitude += arc.flow.to_f64().abs();
        }
        let excess = self.get_net_terminal(node) - outflow;
        let is_rounding = C::EPSILON > 0.0 && excess.to_f64().abs() < C::EPSILON * magnitude;
        if is_rounding { C::Total::ZERO } else { excess }
    }

    /// The best cut found is unbounded: either all cuts are, or the type is too narrow.
    fn diagnose_unbounded_cut(&self) -> Error {
        let Self { network, labels, .. } = self;
        let hard_sources = self.source.iter().map(|&source| source == C::INFINITE).collect();
        let reachable = self
            .extend_reachable(hard_sources, |arc| ({ network.arcs[arc].capacity }) == C::INFINITE);
        let nodes = || 0..labels.len();
        if let Some(node) = nodes().find(|&node| reachable[node] && self.sink[node] == C::INFINITE)
        {
            return Error::NoFiniteCut { place: Place::Node(vec![node]) };
        }
        let cut_arc = (0..network.arcs.len()).map(|arc| network.edge(arc)).find(|edge| {
            (labels[edge.tail], labels[edge.head]) == (SOURCE_SIDE, SINK_SIDE)
                && !is_bounded(edge.forward)
        });
        let size = |node: &usize| self.source[*node].lesser(self.sink[*node]).to_f64().abs();
        Error::overflow::<C>(match cut_arc {
            Some(edge) => Place::Arc(vec![edge.tail], vec![edge.head]),
            None => Place::Node(
                nodes().max_by(|a, b| size(a).total_cmp(&size(b))).into_iter().collect(),
            ),
        })
    }
}
