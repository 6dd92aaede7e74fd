//! Max-flow on general graphs: the public type and its edits. `solve` describes the method.

mod cost;
mod network;
#[cfg(feature = "petgraph")]
pub mod petgraph;
mod pseudoflow;
mod push_relabel;
mod residual;
mod solve;
pub(crate) mod validate;

use std::ops::ControlFlow;

use cost::{Change, CutCost};

pub(crate) use network::NewEdge;
use network::{MAX_EDGES, MAX_NODES, Network};
use push_relabel::{SOURCE_SIDE, Scratch};
use validate::{
    add_capacities, check_count, check_edge, check_length, check_node, check_terminals,
};

use crate::{Capacity, Cut, CutSolver, Edge, Error, Place, Progress};
use cocut_core::memory::zeroed;
use cocut_core::progress::Reporter;

/// A max-flow problem on any graph, which can be edited and solved again from the flow it has.
///
/// ```
/// use cocut_flow::{CutSolver, Graph};
///
/// let mut graph = Graph::<i32>::new(2)?;
/// graph.set_terminals(0, 5, 0)?;
/// graph.set_terminals(1, 0, 4)?;
/// graph.add_edge(0, 1, 3, 0)?;
/// let cut = graph.solve()?;
/// assert_eq!((cut.flow(), cut.sink_side()), (3, vec![false, true]));
///
/// graph.set_edge(0, 1, 9, 0)?;
/// assert_eq!(graph.solve()?.flow(), 4);
/// # Ok::<(), cocut_flow::Error>(())
/// ```
///
/// Repeated edges add up, and self-loops are ignored. Finite integer capacities never
/// overflow, however many meet at a node; only an infinite arc that would have to carry more than
/// the type holds gives [`Error::Overflow`].
///
/// After a few changes of capacity, a solve takes time in proportion to the part of the graph that
/// they affect. After new nodes or edges it keeps the flow, but visits the whole graph.
#[derive(Clone)]
pub struct Graph<C: Capacity> {
    source: Vec<C>,
    sink: Vec<C>,
    network: Network<C>,
    unpacked: Vec<NewEdge<C>>,
    state: State,
    /// Each node's net terminal capacity plus its net inflow, as of the last solve.
    excess: Vec<C::Total>,
    /// Each node's side of the last cut; during a solve, its distance label.
    labels: Vec<u32>,
    /// The side of the last cut that is known to be the smallest possible, if either is.
    smallest_side: Option<u32>,
    cost: CutCost<C>,
    /// Nodes whose capacities have changed since the last cut.
    edited: Vec<u32>,
    /// Net terminal capacities are clipped to this, which exceeds the cost of the cut.
    terminal_limit: C::Total,
    /// Whether the last solve started from an earlier flow.
    is_warm: bool,
    scratch: Scratch,
}

/// What the next solve can start from.
#[derive(Clone, Copy, PartialEq)]
enum State {
    NoFlow,
    NoCut,
    /// `labels` is a cut that no residual arc crosses, and `cost` is its cost.
    Cut,
}

/// An edge of a [`Graph`]. Edges are numbered from zero in the order they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EdgeId(pub u32);

impl<C: Capacity> Graph<C> {
    /// The maximum node count: 2^30.
    pub const MAX_NODES: usize = MAX_NODES;
    /// The maximum edge count: 2^30.
    pub const MAX_EDGES: usize = MAX_EDGES;

    /// A graph with no edges and zero terminal capacities.
    pub fn new(node_count: usize) -> Result<Self, Error> {
        check_count("nodes", node_count, MAX_NODES)?;
        Ok(Self {
            source: zeroed(node_count)?,
            sink: zeroed(node_count)?,
            network: Network::empty(),
            unpacked: Vec::new(),
            state: State::NoFlow,
            excess: Vec::new(),
            labels: Vec::new(),
            smallest_side: None,
            cost: CutCost::default(),
            edited: Vec::new(),
            terminal_limit: solve::get_max_terminal::<C>(),
            is_warm: false,
            scratch: Scratch::default(),
        })
    }

    /// A whole graph at once, which is the fastest way and takes the least memory.
    ///
    /// `source` and `sink` have a value for each node, and the others one for each edge.
    #[inline(never)]
    pub fn from_arrays(
        source: &[C],
        sink: &[C],
        tails: &[u32],
        heads: &[u32],
        forward: &[C],
        backward: &[C],
    ) -> Result<Self, Error> {
        let mut graph = Self::new(source.len())?;
        graph.set_all_terminals(source, sink)?;
        let edges = graph.validate_edges(tails, heads, forward, backward)?;
        graph.network = graph.network.extend_with(source.len(), edges)?;
        Ok(graph)
    }

    /// A graph from parts that are known to be valid and within the limits.
    pub(crate) fn from_valid(
        source: Vec<C>,
        sink: Vec<C>,
        edges: impl ExactSizeIterator<Item = NewEdge<C>> + Clone,
    ) -> Result<Self, Error> {
        let network = Network::empty().extend_with(source.len(), edges)?;
        Ok(Self { source, sink, network, ..Self::new(0)? })
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.network.edges.len() + self.unpacked.len()
    }

    /// Adds a node with these terminal capacities, and returns its index.
    pub fn add_node(&mut self, source: C, sink: C) -> Result<usize, Error> {
        let node = self.source.len();
        check_count("nodes", node + 1, MAX_NODES)?;
        check_terminals(node, source, sink)?;
        self.source.push(source);
        self.sink.push(sink);
        self.invalidate_cut();
        Ok(node)
    }

    /// Adds to a node's source and sink capacities.
    pub fn add_terminals(&mut self, node: usize, source: C, sink: C) -> Result<(), Error> {
        let (old_source, old_sink) = self.terminals(node)?;
        check_terminals(node, source, sink)?;
        let sums = add_capacities(old_source, source).zip(add_capacities(old_sink, sink));
        let (source, sink) = sums.ok_or_else(|| Error::overflow::<C>(Place::Node(vec![node])))?;
        self.set_terminals(node, source, sink)
    }

    /// Makes two nodes the source and the sink, for problems that are stated that way.
    pub fn set_source_and_sink(&mut self, source: usize, sink: usize) -> Result<(), Error> {
        check_node(source.max(sink), self.source.len())?;
        if source == sink {
            return Err(Error::Invalid(format!("node {source} is both the source and the sink")));
        }
        self.set_terminals(source, C::INFINITE, C::ZERO)?;
        self.set_terminals(sink, C::ZERO, C::INFINITE)
    }

    /// Reserves memory for `additional` more edges, which makes adding them one at a time faster.
    pub fn reserve_edges(&mut self, additional: usize) -> Result<(), Error> {
        check_count("edges", self.edge_count().saturating_add(additional), MAX_EDGES)?;
        let bytes = additional.saturating_mul(size_of::<NewEdge<C>>());
        self.unpacked.try_reserve(additional).map_err(|_| Error::OutOfMemory { bytes })
    }

    /// Adds an edge with these capacities from `tail` to `head` and back.
    #[inline]
    pub fn add_edge(
        &mut self,
        tail: usize,
        head: usize,
        forward: C,
        backward: C,
    ) -> Result<EdgeId, Error> {
        check_edge(self.source.len(), tail, head, forward, backward)?;
        self.reserve_edges(1)?;
        self.unpacked.push((tail as u32, head as u32, forward, backward));
        self.invalidate_cut();
        Ok(EdgeId(self.edge_count() as u32 - 1))
    }

    /// Adds an edge for each entry of the slices.
    #[inline(never)]
    pub fn add_edges(
        &mut self,
        tails: &[u32],
        heads: &[u32],
        forward: &[C],
        backward: &[C],
    ) -> Result<(), Error> {
        let edges = self.validate_edges(tails, heads, forward, backward)?;
        self.reserve_edges(edges.len())?;
        self.unpacked.extend(edges);
        self.invalidate_cut();
        Ok(())
    }

    /// An edge, with the flow that the last solve left on it, in constant time.
    ///
    /// These flows give a residual graph with all the minimum cuts, but they are conserved only at
    /// nodes on neither extreme side. [`Cut::flows`] conserves them everywhere.
    #[inline]
    pub fn edge(&self, edge: EdgeId) -> Result<Edge<C>, Error> {
        let (index, packed) = (edge.0 as usize, &self.network.edges);
        if let Some(&arc) = packed.get(index) {
            return Ok(self.network.edge(arc as usize));
        }
        let Some(&(tail, head, forward, backward)) = self.unpacked.get(index - packed.len()) else {
            let edges = self.edge_count();
            return Err(Error::Invalid(format!("edge {index} is out of range 0..{edges}")));
        };
        Ok(Edge { tail: tail as usize, head: head as usize, forward, backward, flow: C::ZERO })
    }

    /// Replaces the capacities of one edge, in constant time. Other edges between its ends stay.
    pub fn set_edge_by_id(&mut self, edge: EdgeId, forward: C, backward: C) -> Result<(), Error> {
        let Edge { tail, head, .. } = self.edge(edge)?;
        check_edge(self.source.len(), tail, head, forward, backward)?;
        match (edge.0 as usize).checked_sub(self.network.edges.len()) {
            None => self.set_arc(self.network.edges[edge.0 as usize] as usize, forward, backward),
            Some(index) => self.unpacked[index] = (tail as u32, head as u32, forward, backward),
        }
        Ok(())
    }

    fn validate_edges<'a>(
        &self,
        tails: &'a [u32],
        heads: &'a [u32],
        forward: &'a [C],
        backward: &'a [C],
    ) -> Result<impl ExactSizeIterator<Item = NewEdge<C>> + Clone + use<'a, C>, Error> {
        check_count("edges", self.edge_count() + tails.len(), MAX_EDGES)?;
        check_length("the array of heads", heads.len(), tails.len())?;
        check_length("the array of forward capacities", forward.len(), tails.len())?;
        check_length("the array of backward capacities", backward.len(), tails.len())?;
        let edges = (tails.iter().zip(heads).zip(forward.iter().zip(backward)))
            .map(|((&tail, &head), (&forward, &backward))| (tail, head, forward, backward));
        // The first pass is branch-free and vectorises; the second locates the invalid edge.
        let nodes = self.source.len();
        let valid = edges.clone().fold(true, |valid, (tail, head, forward, backward)| {
            valid & (tail.max(head) < nodes as u32) & (forward >= C::ZERO) & (backward >= C::ZERO)
        });
        for (tail, head, forward, backward) in edges.clone().take_while(|_| !valid) {
            check_edge(nodes, tail as usize, head as usize, forward, backward)?;
        }
        Ok(edges)
    }

    /// Merges new nodes and edges into the packed adjacency arrays.
    #[inline(never)]
    fn pack_edges(&mut self) -> Result<(), Error> {
        let nodes = self.source.len();
        if self.network.node_count() != nodes || !self.unpacked.is_empty() {
            self.network = self.network.extend_with(nodes, self.unpacked.iter().copied())?;
            self.unpacked = Vec::new();
        }
        if self.labels.len() != nodes {
            (self.excess, self.labels) = (zeroed(nodes)?, zeroed(nodes)?);
        }
        Ok(())
    }

    #[inline(never)]
    fn set_arc(&mut self, arc: usize, forward: C, backward: C) {
        let old = self.network.edge(arc);
        let reverse = self.network.arcs[arc].reverse();
        let tail_side = (self.state == State::Cut
            && self.labels[old.tail] != self.labels[old.head])
            .then(|| self.labels[old.tail]);
        if let Some(side) = tail_side {
            self.cost.update_crossing_arc(Change::Remove, &self.network, arc, side);
        }
        self.network.arcs[arc].capacity = forward;
        self.network.arcs[reverse].capacity = backward;
        if let Some(side) = tail_side {
            // An arc in the cut must stay saturated.
            self.network.set_flow(if side == SOURCE_SIDE { arc } else { reverse }, C::INFINITE);
            self.cost.update_crossing_arc(Change::Add, &self.network, arc, side);
        } else {
            self.network.set_flow(arc, old.flow);
        }
        self.record_edit(old.tail);
        self.record_edit(old.head);
    }

    fn record_edit(&mut self, node: usize) {
        if self.edited.len() > 16 + self.source.len() / 16 {
            self.invalidate_cut();
        } else if self.state == State::Cut {
            self.edited.push(node as u32);
        }
    }

    #[inline]
    fn invalidate_cut(&mut self) {
        if self.state == State::Cut {
            self.state = State::NoCut;
        }
    }
}

impl<C: Capacity> CutSolver<C> for Graph<C> {
    fn node_count(&self) -> usize {
        self.source.len()
    }

    fn terminals(&self, node: usize) -> Result<(C, C), Error> {
        check_node(node, self.source.len())?;
        Ok((self.source[node], self.sink[node]))
    }

    fn set_terminals(&mut self, node: usize, source: C, sink: C) -> Result<(), Error> {
        let (old_source, old_sink) = self.terminals(node)?;
        check_terminals(node, source, sink)?;
        if self.state == State::Cut && (source, sink) != (old_source, old_sink) {
            self.cost.update_terminals(Change::Remove, self.labels[node], old_source, old_sink);
            self.cost.update_terminals(Change::Add, self.labels[node], source, sink);
            self.record_edit(node);
        }
        (self.source[node], self.sink[node]) = (source, sink);
        Ok(())
    }

    #[inline(never)]
    fn set_all_terminals(&mut self, source: &[C], sink: &[C]) -> Result<(), Error> {
        check_length("the array of source capacities", source.len(), self.source.len())?;
        check_length("the array of sink capacities", sink.len(), self.source.len())?;
        let mut nodes = source.iter().zip(sink).enumerate();
        nodes.clone().try_for_each(|(node, (&s, &t))| check_terminals(node, s, t))?;
        // If only a few differ, the last cut can be repaired.
        while self.state == State::Cut
            && let Some((node, (&source, &sink))) = nodes.next()
        {
            self.set_terminals(node, source, sink)?;
        }
        self.source.copy_from_slice(source);
        self.sink.copy_from_slice(sink);
        Ok(())
    }

    /// Where several edges join the nodes, one gets the capacities and the rest get none.
    #[inline(never)]
    fn set_edge(&mut self, tail: usize, head: usize, forward: C, backward: C) -> Result<(), Error> {
        check_edge(self.source.len(), tail, head, forward, backward)?;
        self.pack_edges()?;
        if self.network.arcs_of(head).len() < self.network.arcs_of(tail).len() {
            return self.set_edge(head, tail, backward, forward).map_err(|error| match error {
                Error::NoSuchEdge { .. } => Error::NoSuchEdge { tail, head },
                other => other,
            });
        }
        let mut capacities = Some((forward, backward));
        for arc in self.network.arcs_of(tail) {
            if self.network.links[arc].head() == head {
                let (forward, backward) = capacities.take().unwrap_or_default();
                self.set_arc(arc, forward, backward);
            }
        }
        capacities.map_or(Ok(()), |_| Err(Error::NoSuchEdge { tail, head }))
    }

    #[inline(never)]
    fn solve_with(
        &mut self,
        observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Cut<'_, C>, Error> {
        let flow = self.compute_max_flow(&mut Reporter::new(observer))?;
        Ok(Cut { solver: self, flow })
    }
}

impl<C: Capacity> std::fmt::Debug for Graph<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (nodes, edges) = (self.node_count(), self.edge_count());
        f.debug_struct("Graph")
            .field("nodes", &nodes)
            .field("edges", &edges)
            .finish_non_exhaustive()
    }
}
