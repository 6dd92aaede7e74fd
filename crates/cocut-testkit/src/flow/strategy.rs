//! Random problems and edits.
//!
//! Float capacities are multiples of a quarter, so sums are exact and ties stay ties.

use cocut_flow::Capacity;
use proptest::collection::vec;
use proptest::prelude::*;

use super::{Edit, GridProblem, Problem};

fn make_capacity<C: Capacity>(units: i32) -> C {
    C::from_f64(f64::from(units) * if C::EPSILON > 0.0 { 0.25 } else { 1.0 })
}

/// Edge capacities: many zeros, many small values that tie, and `hard` percent infinite.
pub fn capacities<C: Capacity>(hard: u32) -> impl Strategy<Value = C> + Clone {
    (0..100u32, 0..1000).prop_map(move |(kind, units)| match kind {
        _ if kind + hard >= 100 => C::INFINITE,
        0..25 => C::ZERO,
        25..70 => make_capacity(units % 6),
        _ => make_capacity(units),
    })
}

/// A node's `(source, sink)` capacities, which may be negative. In `hard` percent of the nodes, one
/// of the two is infinite.
pub fn terminal_capacities<C: Capacity>(hard: u32) -> impl Strategy<Value = (C, C)> + Clone {
    let inputs = (0..100u32, capacities::<C>(0), capacities::<C>(0), any::<bool>());
    inputs.prop_map(move |(kind, a, b, swap)| {
        let (a, b) = match kind {
            _ if kind + hard >= 100 => (C::INFINITE, b),
            0..25 => (C::ZERO, C::ZERO),
            25..35 => (a, -b),
            _ => (a, b),
        };
        if swap { (b, a) } else { (a, b) }
    })
}

/// General problems of 1 to `max_nodes` nodes, with self-loops and repeated edges.
/// Half of them have hard constraints, and a few of those no finite cut.
pub fn problems<C: Capacity>(max_nodes: usize) -> impl Strategy<Value = Problem<C>> {
    (1..=max_nodes, 0..2u32).prop_flat_map(|(nodes, hard)| {
        let edge = (0..nodes, 0..nodes, capacities(6 * hard), capacities(6 * hard));
        let terminals = vec(terminal_capacities::<C>(15 * hard), nodes);
        (terminals, vec(edge, 0..=3 * nodes)).prop_map(|(terminals, edges)| {
            let (source, sink) = terminals.into_iter().unzip();
            Problem { source, sink, edges }
        })
    })
}

/// Grid problems no larger than `max_shape`, with arcs along each offset and its negation. A third
/// have infinite terminal capacities, and another third infinite arc capacities too.
pub fn grid_problems<C: Capacity>(
    max_shape: &[usize],
    offsets: &[&[isize]],
) -> impl Strategy<Value = GridProblem<C>> + use<C> {
    let shape: Vec<_> = max_shape.iter().map(|&len| 1..=len).collect();
    let negate = |offset: &[isize]| offset.iter().map(|step| -step).collect();
    let offsets: Vec<Vec<isize>> = offsets.iter().flat_map(|o| [o.to_vec(), negate(o)]).collect();
    (shape, 0..3u32).prop_flat_map(move |(shape, hard)| {
        let nodes: usize = shape.iter().product();
        let layer = |offset| (Just(offset), vec(capacities(hard / 2), nodes));
        let arcs: Vec<_> = offsets.iter().cloned().map(layer).collect();
        (vec(terminal_capacities::<C>(3 * hard), nodes), arcs).prop_map(move |(terminals, arcs)| {
            let (source, sink) = terminals.into_iter().unzip();
            GridProblem { shape: shape.clone(), source, sink, arcs }
        })
    })
}

/// Up to `max_batches` batches of edits. A solver re-solves after each batch.
pub fn edits<C: Capacity>(max_batches: usize) -> impl Strategy<Value = Vec<Vec<Edit<C>>>> {
    let edit = prop_oneof![
        6 => (0..1usize << 20, terminal_capacities(15))
            .prop_map(|(node, (source, sink))| Edit::Terminals { node, source, sink }),
        1 => vec(terminal_capacities(3), 1..24).prop_map(Edit::AllTerminals),
        6 => (0..1usize << 20, capacities(8), capacities(8))
            .prop_map(|(index, forward, backward)| Edit::Edge { index, forward, backward }),
    ];
    vec(vec(edit, 1..4), 0..=max_batches)
}
