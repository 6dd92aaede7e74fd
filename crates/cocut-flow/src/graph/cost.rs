//! The cost of the current cut, updated incrementally as capacities change and nodes change sides.
//!
//! It sums the capacities in the cut, because a float flow value would suffer cancellation.

use super::network::{Network, get_max_arc_flow};
use super::push_relabel::{SINK_SIDE, SOURCE_SIDE};
use crate::{Capacity, Total};

#[derive(Clone, Copy)]
pub(super) enum Change {
    Add,
    Remove,
}

#[derive(Clone, Default)]
pub(super) struct CutCost<C: Capacity> {
    /// The part common to all cuts: the sum of each node's smaller terminal capacity.
    fixed: RunningSum<C>,
    /// The remainder, excluding unbounded arcs.
    variable: RunningSum<C>,
    /// The number of arcs in the cut that are infinite, or larger than the maximum arc flow.
    unbounded_count: isize,
}

impl<C: Capacity> CutCost<C> {
    /// The cost of the cut that `labels` gives. Each edge across it has one end in `boundary`.
    pub fn compute(
        network: &Network<C>,
        labels: &[u32],
        [source, sink]: [&[C]; 2],
        boundary: impl Iterator<Item = usize>,
    ) -> Self {
        let mut cost = Self::default();
        for ((&side, &source), &sink) in labels.iter().zip(source).zip(sink) {
            cost.update_terminals(Change::Add, side, source, sink);
        }
        boundary.for_each(|node| cost.update_incident_arcs(Change::Add, network, labels, node));
        (cost.fixed.rounding_bound, cost.variable.rounding_bound) = (0.0, 0.0);
        cost
    }

    /// The cost above the part common to all cuts; `None` if it is unbounded.
    pub fn get_variable_part(&self) -> Option<C::Total> {
        (self.unbounded_count == 0).then_some(self.variable.value)
    }

    pub fn total(&self) -> C::Total {
        self.fixed.value + self.variable.value
    }

    /// Whether the accumulated rounding error is at most that of a new sum of `terms` terms.
    pub fn is_accurate(&self, terms: usize) -> bool {
        [&self.fixed, &self.variable].iter().all(|sum| {
            sum.rounding_bound <= terms as f64 * sum.value.to_f64().abs()
                && sum.rounding_bound.is_finite()
        })
    }

    #[inline]
    pub fn update_terminals(&mut self, change: Change, side: u32, source: C, sink: C) {
        let (paid, minimum) = (if side == SINK_SIDE { source } else { sink }, source.lesser(sink));
        self.fixed.apply(change, minimum.total());
        self.update_variable_part(change, paid != C::INFINITE, paid.total() - minimum.total());
    }

    /// Adds or removes the arcs of `node` that are in the cut.
    #[inline]
    pub fn update_incident_arcs(
        &mut self,
        change: Change,
        network: &Network<C>,
        labels: &[u32],
        node: usize,
    ) {
        for (arc, link) in network.arcs_of(node).zip(network.links_of(node)) {
            if labels[link.head()] != labels[node] {
                self.update_crossing_arc(change, network, arc, labels[node]);
            }
        }
    }

    /// Adds or removes `arc`, which leaves `tail_side`, or its reverse, whichever is in the cut.
    pub fn update_crossing_arc(
        &mut self,
        change: Change,
        network: &Network<C>,
        arc: usize,
        tail_side: u32,
    ) {
        let cut_arc = if tail_side == SOURCE_SIDE { arc } else { network.arcs[arc].reverse() };
        let capacity = network.arcs[cut_arc].capacity;
        self.update_variable_part(change, is_bounded(capacity), capacity.total());
    }

    #[inline]
    fn update_variable_part(&mut self, change: Change, bounded: bool, amount: C::Total) {
        match change {
            _ if bounded => self.variable.apply(change, amount),
            Change::Add => self.unbounded_count += 1,
            Change::Remove => self.unbounded_count -= 1,
        }
    }
}

/// Whether a flow can saturate an arc of this capacity.
pub(super) fn is_bounded<C: Capacity>(capacity: C) -> bool {
    capacity != C::INFINITE && capacity <= get_max_arc_flow()
}

#[derive(Clone, Default)]
struct RunningSum<C: Capacity> {
    value: C::Total,
    /// For floats, a bound on the rounding error, in units of epsilon.
    rounding_bound: f64,
}

impl<C: Capacity> RunningSum<C> {
    #[inline]
    fn apply(&mut self, change: Change, term: C::Total) {
        self.value += if matches!(change, Change::Add) { term } else { -term };
        if C::EPSILON > 0.0 && term != C::Total::ZERO {
            self.rounding_bound += self.value.to_f64().abs() + term.to_f64().abs();
        }
    }
}
