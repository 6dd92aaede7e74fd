//! Problems and answers as plain data.

use cocut_flow::{Capacity, Cut, CutSolver, Error};

use crate::grid::find_neighbor;

/// A max-flow problem on a general graph. `C::INFINITE` is a hard constraint.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem<C> {
    /// Each node's source capacity: its cost on the sink side. It may be negative.
    pub source: Vec<C>,
    /// Each node's sink capacity: its cost on the source side. It may be negative.
    pub sink: Vec<C>,
    /// `(tail, head, forward, backward)`. Parallel edges are summed, and self-loops are ignored.
    pub edges: Vec<(usize, usize, C, C)>,
}

impl<C: Capacity> Problem<C> {
    /// The number of nodes, without the source and the sink.
    pub fn node_count(&self) -> usize {
        self.source.len()
    }

    /// The cost of a cut; `None` if it is infinite.
    pub fn cut_cost(&self, on_sink_side: &[bool]) -> Option<C::Total> {
        let terminals = (0..self.node_count())
            .map(|node| if on_sink_side[node] { self.source[node] } else { self.sink[node] });
        let edges = self.edges.iter().map(|&(tail, head, forward, backward)| {
            match (on_sink_side[tail], on_sink_side[head]) {
                (false, true) => forward,
                (true, false) => backward,
                _ => C::ZERO,
            }
        });
        terminals.chain(edges).map(to_finite).sum()
    }

    /// Changes the problem, and makes the same change in a solver.
    pub fn edit(&mut self, edit: &Edit<C>, solver: &mut dyn CutSolver<C>) -> Result<(), Error> {
        match *edit {
            Edit::Terminals { node, source, sink } if self.node_count() > 0 => {
                let node = node % self.node_count();
                solver.set_terminals(node, source, sink)?;
                (self.source[node], self.sink[node]) = (source, sink);
            }
            Edit::AllTerminals(ref pairs) if !pairs.is_empty() => {
                let (source, sink): (Vec<C>, Vec<C>) =
                    pairs.iter().copied().cycle().take(self.node_count()).unzip();
                solver.set_all_terminals(&source, &sink)?;
                (self.source, self.sink) = (source, sink);
            }
            Edit::Edge { index, forward, backward } if !self.edges.is_empty() => {
                let (tail, head, ..) = self.edges[index % self.edges.len()];
                solver.set_edge(tail, head, forward, backward)?;
                self.edges.retain(|&(a, b, ..)| (a, b) != (tail, head) && (b, a) != (tail, head));
                self.edges.push((tail, head, forward, backward));
            }
            _ => {}
        }
        Ok(())
    }
}

/// `capacity` in the accumulator type; `None` if it is infinite.
pub(super) fn to_finite<C: Capacity>(capacity: C) -> Option<C::Total> {
    (capacity != C::INFINITE).then(|| capacity.total())
}

/// A max-flow problem on a grid, with nodes in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct GridProblem<C> {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// Each node's source capacity: its cost on the sink side.
    pub source: Vec<C>,
    /// Each node's sink capacity: its cost on the source side.
    pub sink: Vec<C>,
    /// For each offset, the capacity from every node `p` to `p + offset`. Entries whose arc would
    /// leave the grid are ignored.
    pub arcs: Vec<(Vec<isize>, Vec<C>)>,
}

impl<C: Capacity> GridProblem<C> {
    /// The same problem as a general graph.
    pub fn to_problem(&self) -> Problem<C> {
        let mut edges = Vec::new();
        for (offset, capacities) in &self.arcs {
            for (tail, &capacity) in capacities.iter().enumerate() {
                let head = find_neighbor(&self.shape, tail, offset);
                edges.extend(head.map(|head| (tail, head, capacity, C::ZERO)));
            }
        }
        Problem { source: self.source.clone(), sink: self.sink.clone(), edges }
    }
}

/// An edit that is valid for any problem: indices are taken modulo the count, and lists are cycled.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit<C> {
    /// New terminal capacities for one node.
    Terminals {
        /// The node index.
        node: usize,
        /// Its source capacity.
        source: C,
        /// Its sink capacity.
        sink: C,
    },
    /// New `(source, sink)` capacities for all nodes.
    AllTerminals(Vec<(C, C)>),
    /// New capacities between the endpoints of an edge, replacing all edges between them.
    Edge {
        /// The edge index.
        index: usize,
        /// The capacity from its tail to its head.
        forward: C,
        /// The capacity from its head to its tail.
        backward: C,
    },
}

/// The value of a maximum flow, with both extreme minimum cuts.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer<C: Capacity> {
    /// The cost of a minimum cut.
    pub flow: C::Total,
    /// For each node, whether it is on the source side of every minimum cut.
    pub source_side: Vec<bool>,
    /// For each node, whether it is on the sink side of every minimum cut.
    pub sink_side: Vec<bool>,
}

impl<C: Capacity> From<&Cut<'_, C>> for Answer<C> {
    fn from(cut: &Cut<'_, C>) -> Self {
        Self { flow: cut.flow(), source_side: cut.source_side(), sink_side: cut.sink_side() }
    }
}
