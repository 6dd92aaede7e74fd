//! Conversion of a maximum pseudoflow into a maximum flow.
//!
//! This is the second phase of push-relabel (Goldberg and Tarjan, 1988): cancel flow cycles, then
//! return each excess to the source in reverse topological order. Deficits are treated
//! symmetrically.

use crate::certificate::get_sink_flow;
use crate::{Capacity, Cut, Edge, Total};

/// A maximum flow, which is conserved at every node.
///
/// A terminal flow is at most its capacity. It is negative only at a node with a negative terminal
/// capacity, and then no less than that.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Flows<C: Capacity> {
    /// Every edge with its flow. A general graph lists them in the order they were added.
    pub edges: Vec<Edge<C>>,
    /// The flow from the source to each node.
    pub source: Vec<C::Total>,
    /// The flow from each node to the sink.
    pub sink: Vec<C::Total>,
}

impl<C: Capacity> Edge<C> {
    /// The residual capacity from the tail to the head; `None` if it is infinite.
    pub fn forward_residual(&self) -> Option<C::Total> {
        (self.forward != C::INFINITE).then(|| self.forward.total() - self.flow.total())
    }

    /// The residual capacity from the head to the tail; `None` if it is infinite.
    pub fn backward_residual(&self) -> Option<C::Total> {
        (self.backward != C::INFINITE).then(|| self.backward.total() + self.flow.total())
    }
}

impl<C: Capacity> Cut<'_, C> {
    /// The flow on every arc. The solve does not need these, so this call computes them.
    #[inline(never)]
    pub fn flows(&self) -> Flows<C> {
        let (source, sink) = self.solver.all_terminals();
        let mut edges = Vec::new();
        self.solver.for_each_edge(&mut |edge| edges.push(edge));

        // A deficit is an excess of the reversed graph.
        for (source_side, sink_side) in [(&source, &sink), (&sink, &source)] {
            return_excess(&mut edges, source_side, sink_side);
            for edge in &mut edges {
                std::mem::swap(&mut edge.tail, &mut edge.head);
            }
        }

        let inflow = compute_net_inflow(&edges, source.len());
        let nodes = || source.iter().zip(&sink).zip(&inflow);
        Flows {
            source: nodes().map(|((&s, &t), &inflow)| get_sink_flow(t, s, -inflow)).collect(),
            sink: nodes().map(|((&s, &t), &inflow)| get_sink_flow(s, t, inflow)).collect(),
            edges,
        }
    }
}

fn compute_net_inflow<C: Capacity>(edges: &[Edge<C>], node_count: usize) -> Vec<C::Total> {
    let mut inflow = vec![C::Total::ZERO; node_count];
    for edge in edges {
        inflow[edge.head] += edge.flow.total();
        inflow[edge.tail] -= edge.flow.total();
    }
    inflow
}

/// Cancels incoming flow at each node that receives more than it can pass to the sink.
fn return_excess<C: Capacity>(edges: &mut [Edge<C>], source: &[C], sink: &[C]) {
    let mut inflow = compute_net_inflow(edges, source.len());
    let get_excess = |node: usize, inflow: &[C::Total]| {
        if sink[node] == C::INFINITE {
            return C::Total::ZERO;
        }
        let minimum = source[node].lesser(sink[node]).lesser(C::ZERO);
        inflow[node] - (sink[node].total() - minimum.total())
    };
    let mut incoming = IncomingArcs::new(edges, source.len());
    let excess_nodes = (0..source.len()).filter(|&node| get_excess(node, &inflow) > C::Total::ZERO);
    for node in incoming.sort_topologically(excess_nodes).into_iter().rev() {
        let mut remaining = get_excess(node, &inflow);
        for arc in incoming.first[node]..incoming.first[node + 1] {
            if remaining <= C::Total::ZERO {
                break;
            }
            let (from, flow) = incoming.arc(arc);
            let amount = C::from_total(remaining).map_or(flow, |remaining| remaining.lesser(flow));
            incoming.reduce(arc, amount);
            inflow[from] += amount.total();
            remaining -= amount.total();
        }
    }
}

/// For each node, the edges with flow into it, in compressed sparse row form.
struct IncomingArcs<'e, C> {
    edges: &'e mut [Edge<C>],
    first: Vec<usize>,
    edge_of_arc: Vec<usize>,
}

impl<'e, C: Capacity> IncomingArcs<'e, C> {
    fn new(edges: &'e mut [Edge<C>], node_count: usize) -> Self {
        let used = || edges.iter().enumerate().filter(|(_, edge)| edge.flow != C::ZERO);
        let receiver = |edge: &Edge<C>| if edge.flow > C::ZERO { edge.head } else { edge.tail };
        let mut first = vec![0; node_count + 1];
        used().for_each(|(_, edge)| first[receiver(edge)] += 1);
        for node in 0..node_count {
            first[node + 1] += first[node];
        }
        let mut edge_of_arc = vec![0; first[node_count]];
        for (index, edge) in used() {
            first[receiver(edge)] -= 1;
            edge_of_arc[first[receiver(edge)]] = index;
        }
        Self { edges, first, edge_of_arc }
    }

    /// The tail of an arc, and its flow.
    fn arc(&self, arc: usize) -> (usize, C) {
        let edge = &self.edges[self.edge_of_arc[arc]];
        if edge.flow < C::ZERO { (edge.head, -edge.flow) } else { (edge.tail, edge.flow) }
    }

    fn reduce(&mut self, arc: usize, amount: C) {
        let flow = &mut self.edges[self.edge_of_arc[arc]].flow;
        *flow += if *flow < C::ZERO { amount } else { -amount };
    }

    /// Lists the roots and their ancestors in the flow graph in topological order, by depth-first
    /// search. It cancels the flow cycles that it finds.
    fn sort_topologically(&mut self, roots: impl Iterator<Item = usize>) -> Vec<usize> {
        const UNVISITED: usize = usize::MAX;
        const FINISHED: usize = usize::MAX - 1;
        let mut current = self.first.clone();
        let mut depth = vec![UNVISITED; current.len()];
        let (mut order, mut path) = (Vec::new(), Vec::new());
        for root in roots {
            if depth[root] == UNVISITED {
                depth[root] = 0;
                path.push(root);
            }
            while let Some(&node) = path.last() {
                if current[node] == self.first[node + 1] {
                    depth[node] = FINISHED;
                    order.extend(path.pop());
                    continue;
                }
                let (from, flow) = self.arc(current[node]);
                if flow == C::ZERO || depth[from] == FINISHED {
                    current[node] += 1;
                } else if depth[from] == UNVISITED {
                    depth[from] = path.len();
                    path.push(from);
                } else {
                    let cycle = &path[depth[from]..];
                    let flows = cycle.iter().map(|&node| self.arc(current[node]).1);
                    let amount = flows.clone().fold(flow, C::lesser);
                    let unsaturated_count = flows.take_while(|&flow| flow > amount).count();
                    cycle.iter().for_each(|&node| self.reduce(current[node], amount));
                    path.drain(depth[from] + unsaturated_count + 1..)
                        .for_each(|node| depth[node] = UNVISITED);
                }
            }
        }
        order
    }
}
