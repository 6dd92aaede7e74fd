//! Max-flow on [petgraph](https://docs.rs/petgraph)'s graphs, under their own node and edge ids.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use petgraph::visit::{EdgeRef, GraphProp, IntoEdgeReferences, IntoNodeIdentifiers, NodeIndexable};

use super::Graph;
use crate::{Capacity, CutSolver, Error};

/// A maximum flow and the two extreme minimum cuts. `N` and `E` are the graph's id types.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MaxFlow<N, E, C: Capacity> {
    /// The value of the flow, which is the capacity of a minimum cut.
    pub flow: C::Total,
    /// The nodes on the source side of every minimum cut, the source included.
    pub source_side: HashSet<N>,
    /// The nodes on the sink side of every minimum cut, the sink included.
    pub sink_side: HashSet<N>,
    /// The edges of a minimum cut: those that lead into `sink_side`.
    pub cut_edges: Vec<E>,
    /// The flow along each edge, from its source to its target.
    /// On an undirected edge it is negative if it runs the other way.
    pub edge_flows: HashMap<E, C>,
}

/// Finds a maximum flow from `source` to `sink`. An undirected edge has its capacity both ways.
///
/// Errors name nodes by [`NodeIndexable::to_index`].
///
/// ```
/// use petgraph::graph::DiGraph;
///
/// let mut pipes = DiGraph::<&str, i32>::new();
/// let [well, pump, town] = ["well", "pump", "town"].map(|name| pipes.add_node(name));
/// pipes.add_edge(well, pump, 5);
/// let narrow = pipes.add_edge(pump, town, 3);
///
/// let solution = cocut_flow::petgraph::max_flow(&pipes, well, town, |edge| *edge.weight())?;
/// assert_eq!((solution.flow, solution.cut_edges), (3, vec![narrow]));
/// # Ok::<(), cocut_flow::Error>(())
/// ```
pub fn max_flow<G, C>(
    graph: G,
    source: G::NodeId,
    sink: G::NodeId,
    mut capacity: impl FnMut(G::EdgeRef) -> C,
) -> Result<MaxFlow<G::NodeId, G::EdgeId, C>, Error>
where
    G: IntoEdgeReferences + IntoNodeIdentifiers + NodeIndexable + GraphProp,
    G::NodeId: Hash + Eq,
    G::EdgeId: Hash + Eq,
    C: Capacity,
{
    for (name, end) in [("source", source), ("sink", sink)] {
        if !graph.node_identifiers().any(|node| node == end) {
            return Err(Error::Invalid(format!("the {name} is not a node of the graph")));
        }
    }
    let index = |node| graph.to_index(node);
    let mut solver = Graph::<C>::new(graph.node_bound())?;
    solver.set_source_and_sink(index(source), index(sink))?;
    for edge in graph.edge_references() {
        let forward = capacity(edge);
        let backward = if graph.is_directed() { C::ZERO } else { forward };
        solver.add_edge(index(edge.source()), index(edge.target()), forward, backward)?;
    }

    let cut = solver.solve()?;
    let (source_side, sink_side) = (cut.source_side(), cut.sink_side());
    let members = |side: &[bool]| graph.node_identifiers().filter(|&v| side[index(v)]).collect();
    let is_cut = |edge: &G::EdgeRef| {
        let (from, to) = (sink_side[index(edge.source())], sink_side[index(edge.target())]);
        from != to && (to || !graph.is_directed())
    };
    let flows = graph.edge_references().zip(cut.flows().edges);
    Ok(MaxFlow {
        flow: cut.flow(),
        source_side: members(&source_side),
        sink_side: members(&sink_side),
        cut_edges: graph.edge_references().filter(is_cut).map(|edge| edge.id()).collect(),
        edge_flows: flows.map(|(edge, found)| (edge.id(), found.flow)).collect(),
    })
}
