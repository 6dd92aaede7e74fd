//! Flow networks with explicit source and sink nodes.

use cocut_core::progress::Observer;
use cocut_flow::{Capacity, CutSolver, Error, Flows, Graph, Place, Progress, Total};

use super::{GraphArrays, Options, Solution};
use crate::Amount;

/// A max-flow problem as DIMACS states it, but with nodes numbered from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Network<C> {
    /// The number of nodes, with the source and the sink.
    pub node_count: usize,
    /// The source.
    pub source: u32,
    /// The sink.
    pub sink: u32,
    /// Each arc's tail and head.
    pub arcs: Vec<[u32; 2]>,
    /// Each arc's capacity.
    pub capacities: Vec<C>,
}

/// How an arc is represented in the solver's graph.
#[derive(Clone, Copy)]
enum ArcKind {
    FromSource,
    ToSink,
    /// The forward arc of the next edge.
    Forward,
    /// The reverse arc of the previous edge.
    Reverse,
}

impl<C: Capacity> Network<C> {
    /// Converts a graph to a network. Also returns the offset to add to the network's flow.
    ///
    /// Nodes keep their numbers, and the source and then the sink follow them. A network has no
    /// negative capacities, so both terminal capacities of such a node are shifted by a constant.
    pub(super) fn from_graph(graph: &GraphArrays<C>) -> Result<(Self, C::Total), Error> {
        graph.graph()?;
        let (source, sink) = (graph.source.len() as u32, graph.source.len() as u32 + 1);
        let (mut arcs, mut capacities, mut offset) = (Vec::new(), Vec::new(), C::Total::ZERO);
        let mut add_arc = |arc, capacity| {
            if capacity > C::ZERO {
                arcs.push(arc);
                capacities.push(capacity);
            }
        };
        for (node, (&from, &to)) in (0..).zip(graph.source.iter().zip(&graph.sink)) {
            let shift = from.lesser(to).lesser(C::ZERO).total();
            offset += shift;
            for (arc, capacity) in [([source, node], from), ([node, sink], to)] {
                let shifted = C::from_total(capacity.total() - shift).ok_or_else(|| {
                    Error::Invalid(format!("node {node}: source - sink overflows {}", C::NAME))
                });
                add_arc(arc, if capacity == C::INFINITE { capacity } else { shifted? });
            }
        }
        for (edge, (&tail, &head)) in graph.tail.iter().zip(&graph.head).enumerate() {
            add_arc([tail, head], graph.cap[edge]);
            add_arc([head, tail], graph.rev_cap[edge]);
        }
        Ok((Self { node_count: sink as usize + 1, source, sink, arcs, capacities }, offset))
    }

    /// A solver for the problem, with the same node numbers.
    pub fn graph(&self) -> Result<Graph<C>, Error> {
        Ok(self.build_graph()?.0)
    }

    /// Arcs at the source and the sink become terminal capacities, and an arc followed by its
    /// reverse becomes one edge. Both make the solve faster.
    #[inline(never)]
    fn build_graph(&self) -> Result<(Graph<C>, Vec<ArcKind>), Error> {
        if self.capacities.len() != self.arcs.len() {
            let (expected, found) = (vec![self.arcs.len()], vec![self.capacities.len()]);
            return Err(Error::Shape { what: "capacities".into(), expected, found });
        }
        let mut graph = Graph::new(self.node_count)?;
        graph.set_source_and_sink(self.source as usize, self.sink as usize)?;
        graph.reserve_edges(self.arcs.len() / 2)?;
        let is_interior = |node| node != self.source && node != self.sink;
        let mut arc_kinds = Vec::with_capacity(self.arcs.len());
        let mut arcs = self.arcs.iter().copied().zip(self.capacities.iter().copied()).peekable();
        while let Some(([tail, head], capacity)) = arcs.next() {
            // A terminal arc stays an edge if it would overflow, or if `add_edge` must reject it.
            let mut add_terminals = |node, source, sink| {
                is_interior(node)
                    && (C::ZERO..C::INFINITE).contains(&capacity)
                    && graph.add_terminals(node as usize, source, sink).is_ok()
            };
            if tail == self.source && add_terminals(head, capacity, C::ZERO) {
                arc_kinds.push(ArcKind::FromSource);
            } else if head == self.sink && add_terminals(tail, C::ZERO, capacity) {
                arc_kinds.push(ArcKind::ToSink);
            } else {
                let reverse = arcs.next_if(|&(arc, _)| arc == [head, tail]).map(|arc| arc.1);
                graph.add_edge(tail as _, head as _, capacity, reverse.unwrap_or_default())?;
                arc_kinds.push(ArcKind::Forward);
                arc_kinds.extend(reverse.map(|_| ArcKind::Reverse));
            }
        }
        Ok((graph, arc_kinds))
    }

    pub(super) fn solve(
        &self,
        options: &Options,
        observer: Observer<Progress>,
    ) -> Result<Solution, Error> {
        let (shape, source, sink) = ([self.node_count], self.source as usize, self.sink as usize);
        if !options.arc_flows
            && let Some((first, interior)) = self.extract_interior_graph()
        {
            let add_terminals = |side: Vec<bool>| {
                let mut mask = vec![false; self.node_count];
                mask[first as usize..][..side.len()].copy_from_slice(&side);
                mask
            };
            match interior.solver().and_then(|mut solver| {
                Solution::new(&solver.solve_with(observer)?, options, &shape, &add_terminals)
            }) {
                // The full network has a larger range, and its errors use the file's node ids.
                Err(Error::Overflow { .. } | Error::NoFiniteCut { .. }) => {}
                result => {
                    let mut solution = result?;
                    solution.sink_side[sink] = true;
                    solution.source_side.iter_mut().for_each(|side| side[source] = true);
                    return Ok(solution);
                }
            }
        }
        // Node ids can be sparse. Unused ones must not take memory in the solver.
        let is_sparse = self.node_count > 2 * self.arcs.len() + 2;
        let compact = is_sparse.then(|| self.remove_unused_nodes());
        let network = compact.as_ref().map_or(self, |(network, _)| network);
        let to_original = |node: usize| compact.as_ref().map_or(node, |(_, used)| used[node] as _);
        let to_file_ids = |error| renumber_error_nodes(error, |node| to_original(node) + 1);

        let (mut graph, kinds) = network.build_graph()?;
        let cut = graph.solve_with(observer).map_err(to_file_ids)?;
        let mut solution = Solution::new(&cut, options, &shape, &|side| {
            let mut mask = vec![false; self.node_count];
            (0..side.len()).filter(|&v| side[v]).for_each(|v| mask[to_original(v)] = true);
            mask
        })?;
        solution.arc_flows = options.arc_flows.then(|| network.split_flows(&kinds, cut.flows()));
        Ok(solution)
    }

    /// The first non-terminal node, and the graph of all non-terminal nodes, if the terminals are
    /// the first or last two nodes. A grid is recognised only once they are removed.
    fn extract_interior_graph(&self) -> Option<(u32, GraphArrays<C>)> {
        let (&Self { source, sink, .. }, nodes) = (self, self.node_count.checked_sub(2)?);
        let first = match source.min(sink) as usize {
            _ if source.abs_diff(sink) != 1 || nodes > 2 * self.arcs.len() => return None,
            _ if self.arcs.len() != self.capacities.len() => return None,
            0 => 2,
            low => (low == nodes).then_some(0)?,
        };
        let to_index = |node: u32| node.checked_sub(first).filter(|&node| (node as usize) < nodes);
        let add = |sum: &mut C, term: C| {
            *sum = if *sum == C::ZERO { term } else { C::from_total(sum.total() + term.total())? };
            Some(())
        };
        let mut graph = GraphArrays::from_terminals(vec![C::ZERO; nodes], vec![C::ZERO; nodes]);
        let mut arcs = self.arcs.iter().copied().zip(self.capacities.iter().copied()).peekable();
        while let Some(([tail, head], capacity)) = arcs.next() {
            (capacity >= C::ZERO).then_some(())?;
            match (to_index(tail), to_index(head)) {
                _ if tail.max(head) as usize >= self.node_count => return None,
                _ if tail == head || head == source || tail == sink => {}
                (None, Some(head)) => add(&mut graph.source[head as usize], capacity)?,
                (Some(tail), None) => add(&mut graph.sink[tail as usize], capacity)?,
                (None, None) => return None,
                (Some(from), Some(to)) => {
                    let reverse = arcs.next_if(|&(arc, cap)| arc == [head, tail] && cap >= C::ZERO);
                    graph.push_edge([from, to], [capacity, reverse.map_or(C::ZERO, |arc| arc.1)]);
                }
            }
        }
        Some((first, graph))
    }

    /// The network without its isolated nodes, and each remaining node's original index.
    fn remove_unused_nodes(&self) -> (Self, Vec<u32>) {
        let mut used = [self.arcs.as_flattened(), &[self.source, self.sink]].concat();
        used.sort_unstable();
        used.dedup();
        used.retain(|&node| (node as usize) < self.node_count);
        let rank = |node: u32| used.binary_search(&node).map_or(node, |rank| rank as u32);
        let (node_count, source, sink) = (used.len(), rank(self.source), rank(self.sink));
        let arcs = self.arcs.iter().map(|arc| arc.map(rank)).collect();
        (Self { node_count, source, sink, arcs, capacities: self.capacities.clone() }, used)
    }

    /// Distributes the solver's terminal and edge flows over the network's arcs.
    fn split_flows(&self, arc_kinds: &[ArcKind], mut flows: Flows<C>) -> Vec<Amount> {
        let mut edge_count = 0;
        let compute_flow = |((kind, &[tail, head]), &capacity): ((&ArcKind, &[u32; 2]), &C)| {
            // Parallel terminal arcs share their node's flow, and are saturated in order.
            let take_flow = |remaining: &mut C::Total| {
                let flow = remaining.lesser(capacity.total());
                *remaining -= flow;
                flow
            };
            edge_count += usize::from(matches!(kind, ArcKind::Forward));
            let flow = match kind {
                ArcKind::FromSource => take_flow(&mut flows.source[head as usize]),
                ArcKind::ToSink => take_flow(&mut flows.sink[tail as usize]),
                ArcKind::Forward => flows.edges[edge_count - 1].flow.total(),
                ArcKind::Reverse => -flows.edges[edge_count - 1].flow.total(),
            };
            Amount::new::<C>(flow.greater(C::Total::ZERO))
        };
        arc_kinds.iter().zip(&self.arcs).zip(&self.capacities).map(compute_flow).collect()
    }

    pub(super) fn map<W>(&self, f: impl Fn(&C) -> W) -> Network<W> {
        let Self { node_count, source, sink, .. } = *self;
        let capacities = self.capacities.iter().map(f).collect();
        Network { node_count, source, sink, arcs: self.arcs.clone(), capacities }
    }
}

/// Replaces the solver's node indices in `error` by the file's ids.
fn renumber_error_nodes(mut error: Error, to_id: impl Fn(usize) -> usize) -> Error {
    if let Error::NoFiniteCut { place } | Error::Overflow { place, .. } = &mut error {
        let nodes = match place {
            Place::Node(node) | Place::Source(node) | Place::Sink(node) => vec![node],
            Place::Arc(tail, head) => vec![tail, head],
        };
        nodes.into_iter().flatten().for_each(|node| *node = to_id(*node));
    }
    error
}
