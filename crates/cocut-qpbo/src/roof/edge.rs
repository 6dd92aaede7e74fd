//! The edge of a pair term in one layer of the literal network.

use crate::pair::Pair;
use crate::scaling::SolverCapacity;

/// A pair's edge in one layer.
pub struct Edge<N> {
    /// The first variable's label at the tail.
    pub label: usize,
    pub tail: usize,
    pub head: usize,
    /// The layer of the head.
    pub head_layer: usize,
    /// Forward and backward.
    pub capacities: [N; 2],
}

/// The edge of a pair whose tail is in `layer`.
#[inline(always)]
pub fn make_edge<N: SolverCapacity>(nodes: &[[u32; 2]], pair: &Pair<N>, layer: usize) -> Edge<N> {
    let [first, second] = [nodes[pair.ends[0] as usize], nodes[pair.ends[1] as usize]];
    let label = layer ^ usize::from(first[1] < first[0]);
    let head_label = label ^ usize::from(pair.supermodular);
    Edge {
        label,
        tail: first[label] as usize,
        head: second[head_label] as usize,
        head_layer: head_label ^ usize::from(second[1] < second[0]),
        capacities: [pair.arcs[label], pair.arcs[1 - label]],
    }
}
