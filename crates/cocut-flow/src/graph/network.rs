//! The residual graph in compressed sparse row form, where each arc stores the index of its
//! reverse.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use cocut_core::memory::{Buffer, prefetch, zeroed};

use crate::{Capacity, Edge, Error, Total};

/// Two bits of a [`Link`] are flags.
pub(super) const MAX_NODES: usize = 1 << 30;
/// With more edges, a sum of `i32` capacities might not fit an `i64`.
pub(super) const MAX_EDGES: usize = 1 << 30;

/// The part of an arc that searches read: its head, and which directions have residual capacity.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Link(u32);

impl Link {
    #[inline]
    fn new(head: usize, outward: bool, inward: bool) -> Self {
        Self((head as u32) << 2 | u32::from(inward) << 1 | u32::from(outward))
    }

    #[inline]
    pub fn head(self) -> usize {
        (self.0 >> 2) as usize
    }

    /// Whether there is residual capacity to the head (`outward`), or from it.
    #[inline]
    pub fn is_residual(self, outward: bool) -> bool {
        self.0 & if outward { 1 } else { 2 } != 0
    }
}

/// The rest of an arc. Storing the flow instead of the residual preserves the given capacity,
/// cannot overflow, and does not round away a small flow on a large float capacity.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Arc<C> {
    pub capacity: C,
    /// The negative of the reverse arc's.
    pub flow: C,
    reverse: u32,
}

impl<C: Capacity> Arc<C> {
    #[inline]
    pub fn reverse(self) -> usize {
        self.reverse as usize
    }

    /// The capacity, clipped to the maximum arc flow.
    #[inline]
    pub fn finite_capacity(self) -> C {
        self.capacity.lesser(get_max_arc_flow())
    }
}

/// The maximum flow on any arc, even an infinite one. Sums of such flows stay finite.
#[inline]
pub(super) fn get_max_arc_flow<C: Capacity>() -> C {
    if C::EPSILON == 0.0 { C::INFINITE } else { C::LARGEST.lesser(C::from_f64(1e288)) }
}

/// An edge that is not packed yet: tail, head, forward capacity, backward capacity.
pub(crate) type NewEdge<C> = (u32, u32, C, C);

#[derive(Clone)]
pub(super) struct Network<C: Copy> {
    /// Node `v` has the arcs `first[v]..first[v + 1]`.
    first: Vec<u32>,
    pub links: Buffer<Link>,
    pub arcs: Buffer<Arc<C>>,
    /// Each edge's arc from tail to head, in the order that edges were added.
    pub edges: Buffer<u32>,
    /// For floats, the largest flow that any arc has had since the flows were cleared.
    pub max_flow_seen: C,
}

impl<C: Capacity> Network<C> {
    pub fn empty() -> Self {
        Self {
            first: vec![],
            links: Buffer::empty(),
            arcs: Buffer::empty(),
            edges: Buffer::empty(),
            max_flow_seen: C::ZERO,
        }
    }

    pub fn node_count(&self) -> usize {
        self.first.len().saturating_sub(1)
    }

    /// A copy, flows included, with more nodes and edges.
    pub fn extend_with(
        &self,
        node_count: usize,
        new: impl ExactSizeIterator<Item = NewEdge<C>> + Clone,
    ) -> Result<Self, Error> {
        // `first[v + 1]` is where node v's next arc goes, and so ends as the start of v + 1.
        let mut first: Vec<u32> = zeroed(node_count + 2)?;
        for node in 0..self.node_count() {
            first[node + 2] = self.arcs_of(node).len() as u32;
        }
        for (tail, head, ..) in new.clone() {
            first[tail as usize + 2] += 1;
            first[head as usize + 2] += 1;
        }
        let mut total = 0;
        for start in &mut first {
            total += *start;
            *start = total;
        }
        let mut links = Buffer::<Link>::zeroed(total as usize)?;
        let mut arcs = Buffer::<Arc<C>>::zeroed(total as usize)?;
        let mut edges = Buffer::<u32>::zeroed(self.edges.len() + new.len())?;
        let (old_edges, new_edges) = edges.split_at_mut(self.edges.len());

        let relocate = |arc: u32, tail: usize| arc - self.first[tail] + first[tail + 1];
        for node in 0..self.node_count() {
            for old in self.arcs_of(node) {
                let (index, link, arc) =
                    (relocate(old as u32, node), self.links[old], self.arcs[old]);
                links[index as usize] = link;
                arcs[index as usize] = Arc { reverse: relocate(arc.reverse, link.head()), ..arc };
            }
        }
        for (edge, &old) in old_edges.iter_mut().zip(&*self.edges) {
            *edge = relocate(old, self.tail(old as usize));
        }
        for node in 0..self.node_count() {
            first[node + 1] += self.arcs_of(node).len() as u32;
        }

        for (edge, (tail, head, forward, backward)) in new_edges.iter_mut().zip(new) {
            let (tail, head) = (tail as usize, head as usize);
            let [forward_arc, backward_arc] = [tail, head].map(|node| {
                first[node + 1] += 1;
                first[node + 1] - 1
            });
            links[forward_arc as usize] = Link::new(head, forward > C::ZERO, backward > C::ZERO);
            links[backward_arc as usize] = Link::new(tail, backward > C::ZERO, forward > C::ZERO);
            arcs[forward_arc as usize] =
                Arc { capacity: forward, flow: C::ZERO, reverse: backward_arc };
            arcs[backward_arc as usize] =
                Arc { capacity: backward, flow: C::ZERO, reverse: forward_arc };
            *edge = forward_arc;
        }
        first.pop();
        Ok(Self { first, links, arcs, edges, max_flow_seen: self.max_flow_seen })
    }

    /// Whether over 1/32 of the arcs leave hubs: nodes with at least 8 times the mean degree.
    pub fn has_hubs(&self) -> bool {
        let minimum = (8 * self.arcs.len() / self.node_count().max(1)).max(48);
        let degrees = self.first.windows(2).map(|ends| (ends[1] - ends[0]) as usize);
        32 * degrees.filter(|&degree| degree >= minimum).sum::<usize>() > self.arcs.len()
    }

    #[inline]
    pub fn arcs_of(&self, node: usize) -> Range<usize> {
        self.first[node] as usize..self.first[node + 1] as usize
    }

    #[inline]
    pub fn links_of(&self, node: usize) -> &[Link] {
        &self.links[self.arcs_of(node)]
    }

    #[inline]
    pub fn tail(&self, arc: usize) -> usize {
        self.links[self.arcs[arc].reverse()].head()
    }

    /// The arc and its reverse, as an edge.
    pub fn edge(&self, arc: usize) -> Edge<C> {
        let Arc { capacity: forward, flow, reverse } = self.arcs[arc];
        let backward = self.arcs[reverse as usize].capacity;
        Edge { tail: self.tail(arc), head: self.links[arc].head(), forward, backward, flow }
    }

    /// Pushes `min(excess, residual)` along a residual arc, and returns that amount.
    #[inline]
    pub fn push(&mut self, arc: usize, tail: usize, head: usize, excess: C::Total) -> C::Total {
        let old = self.arcs[arc];
        let (capacity, residual) =
            (old.finite_capacity(), old.finite_capacity().total() - old.flow.total());
        let amount = excess.lesser(residual);
        // A float push that rounds away still marks the reverse arc as residual.
        debug_assert!(amount > C::Total::ZERO || (C::EPSILON > 0.0 && amount == C::Total::ZERO));
        let unsaturated =
            C::from_total(old.flow.total() + amount).unwrap_or(capacity).lesser(capacity);
        let flow = if excess < residual { unsaturated } else { capacity };
        self.store(arc, [tail, head], flow, [flow < capacity, true]);
        amount
    }

    /// Sets an arc's flow, clamped to the capacities.
    pub fn set_flow(&mut self, arc: usize, flow: C) {
        let (maximum, minimum) = (
            self.arcs[arc].finite_capacity(),
            -self.arcs[self.arcs[arc].reverse()].finite_capacity(),
        );
        let flow = flow.lesser(maximum).greater(minimum);
        let ends = [self.tail(arc), self.links[arc].head()];
        self.store(arc, ends, flow, [flow < maximum, flow > minimum]);
    }

    #[inline]
    fn store(
        &mut self,
        arc: usize,
        [tail, head]: [usize; 2],
        flow: C,
        [forward, backward]: [bool; 2],
    ) {
        let reverse = self.arcs[arc].reverse();
        self.arcs[arc].flow = flow;
        self.arcs[reverse].flow = -flow;
        self.links[arc] = Link::new(head, forward, backward);
        self.links[reverse] = Link::new(tail, backward, forward);
        if C::EPSILON > 0.0 {
            self.max_flow_seen = self.max_flow_seen.greater(flow);
        }
    }

    pub fn clear_flows(&mut self) {
        for edge in 0..self.edges.len() {
            self.set_flow(self.edges[edge] as usize, C::ZERO);
        }
        self.max_flow_seen = C::ZERO;
    }

    /// Prefetches the links, and optionally the arcs, of nodes ahead in `queue`. Searches are bound
    /// by memory latency: this saves a quarter of the time on large graphs.
    #[inline]
    pub fn prefetch(&self, queue: &[u32], include_arcs: bool) {
        const PREFETCH_DISTANCE: usize = 6;
        if let Some(&[next, .., later]) = queue.get(PREFETCH_DISTANCE..=2 * PREFETCH_DISTANCE) {
            prefetch(&self.first, later as usize);
            let first = self.first[next as usize] as usize;
            prefetch(&self.links, first);
            prefetch(&self.links, first + 8);
            if include_arcs {
                prefetch(&self.arcs, first);
                prefetch(&self.arcs, first + 5);
            }
        }
    }
}
