//! The extreme minimum cuts and the edge flows of a solved graph.

use super::network::get_max_arc_flow;
use super::push_relabel::{SINK_SIDE, SOURCE_SIDE};
use super::{EdgeId, Graph};
use crate::solver::Residual;
use crate::{Capacity, Edge, Total};

impl<C: Capacity> Residual<C> for Graph<C> {
    fn sink_side(&self) -> Vec<bool> {
        self.find_smallest_side(SINK_SIDE)
    }

    fn source_side(&self) -> Vec<bool> {
        self.find_smallest_side(SOURCE_SIDE)
    }

    fn all_terminals(&self) -> (Vec<C>, Vec<C>) {
        (self.source.clone(), self.sink.clone())
    }

    #[inline(never)]
    fn for_each_edge(&self, visit: &mut dyn FnMut(Edge<C>)) {
        (0..self.edge_count() as u32).flat_map(|edge| self.edge(EdgeId(edge))).for_each(visit);
    }
}

impl<C: Capacity> Graph<C> {
    /// The nodes that are on `side` in every minimum cut.
    #[inline(never)]
    fn find_smallest_side(&self, side: u32) -> Vec<bool> {
        let outward = side == SOURCE_SIDE;
        let signed = |amount: C::Total| if outward { amount.to_f64() } else { -amount.to_f64() };
        let (links, arcs) = (&self.network.links, &self.network.arcs);
        let capacity = |arc: usize| arcs[if outward { arc } else { arcs[arc].reverse() }].capacity;

        // A flow this large may saturate a clipped infinite arc, which must still not be cut.
        let may_saturate_infinite_arc = self
            .cost
            .get_variable_part()
            .is_none_or(|cost| cost >= get_max_arc_flow::<C>().total());
        let found: Vec<bool> = if self.smallest_side == Some(side) && !may_saturate_infinite_arc {
            self.labels.iter().map(|&label| label == side).collect()
        } else {
            let roots = self.excess.iter().map(|&excess| signed(excess) > 0.0).collect();
            self.extend_reachable(roots, |arc| {
                links[arc].is_residual(outward)
                    || may_saturate_infinite_arc && capacity(arc) == C::INFINITE
            })
        };

        // Rounding errors of an earlier flow must not add nodes that no terminal can reach.
        let has_terminal = |node| signed(self.get_net_terminal(node)) > 0.0;
        let rounding = 16.0 * C::EPSILON * self.network.max_flow_seen.to_f64();
        let is_rounding = |node: usize| {
            let excess = signed(self.excess[node]);
            0.0 < excess && excess <= rounding && !has_terminal(node)
        };
        if C::EPSILON == 0.0 || !self.is_warm || !(0..found.len()).any(is_rounding) {
            return found;
        }
        let roots = (0..found.len()).map(|node| found[node] && has_terminal(node)).collect();
        self.extend_reachable(roots, |arc| found[links[arc].head()] && capacity(arc) > C::ZERO)
    }

    /// Adds to a set of nodes all that it reaches by the arcs that `follow` accepts.
    pub(super) fn extend_reachable(
        &self,
        mut set: Vec<bool>,
        follow: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        let mut stack = Vec::new();
        // One sweep in index order reaches most nodes; only those with lower indices need the
        // stack.
        for swept in 0..set.len() {
            let mut next = set[swept].then_some(swept);
            while let Some(node) = next {
                for (arc, link) in self.network.arcs_of(node).zip(self.network.links_of(node)) {
                    if !set[link.head()] && follow(arc) {
                        set[link.head()] = true;
                        stack.extend((link.head() < swept).then_some(link.head()));
                    }
                }
                next = stack.pop();
            }
        }
        set
    }
}
