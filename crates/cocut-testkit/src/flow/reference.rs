//! The reference solver: shortest augmenting paths (Edmonds and Karp, 1972).

use std::collections::VecDeque;

use cocut_flow::{Capacity, Total};

use super::problem::to_finite;
use super::{Answer, Problem};

/// Solves by shortest augmenting paths, in O(nodes × edges²) time; `None` if no cut is finite.
pub fn augmenting_paths<C: Capacity>(problem: &Problem<C>) -> Option<Answer<C>> {
    let nodes = problem.node_count();
    let (source, sink) = (nodes, nodes + 1);
    let mut network = ResidualGraph { arcs: Vec::new(), outgoing: vec![Vec::new(); nodes + 2] };
    let mut flow = C::Total::ZERO;
    for node in 0..nodes {
        // Every cut includes the smaller terminal capacity. Subtracting it leaves both
        // non-negative.
        let common = to_finite(problem.source[node].lesser(problem.sink[node]))?;
        let subtract_common = |capacity| to_finite(capacity).map(|capacity| capacity - common);
        network.add_edge(source, node, subtract_common(problem.source[node]), to_finite(C::ZERO));
        network.add_edge(node, sink, subtract_common(problem.sink[node]), to_finite(C::ZERO));
        flow += common;
    }
    for &(tail, head, forward, backward) in &problem.edges {
        network.add_edge(tail, head, to_finite(forward), to_finite(backward));
    }

    while let Some(path) = network.find_shortest_path(source, sink) {
        let residuals = path.iter().filter_map(|&arc| network.arcs[arc].residual);
        let bottleneck = residuals.reduce(Total::lesser)?;
        for arc in path {
            network.arcs[arc].residual.iter_mut().for_each(|residual| *residual -= bottleneck);
            network.arcs[arc ^ 1].residual.iter_mut().for_each(|residual| *residual += bottleneck);
        }
        flow += bottleneck;
    }

    let side = |from, backwards| {
        network.run_bfs(from, backwards)[..nodes].iter().map(Option::is_some).collect()
    };
    Some(Answer { flow, source_side: side(source, false), sink_side: side(sink, true) })
}

struct Arc<T> {
    head: usize,
    /// `None` is infinite.
    residual: Option<T>,
}

/// Arcs come in pairs: `arc ^ 1` is the reverse of `arc`.
struct ResidualGraph<T> {
    arcs: Vec<Arc<T>>,
    outgoing: Vec<Vec<usize>>,
}

impl<T: Total> ResidualGraph<T> {
    fn add_edge(&mut self, tail: usize, head: usize, forward: Option<T>, backward: Option<T>) {
        for (from, head, residual) in [(tail, head, forward), (head, tail, backward)] {
            self.outgoing[from].push(self.arcs.len());
            self.arcs.push(Arc { head, residual });
        }
    }

    /// The parent arc of each node in a breadth-first search from `start` in the residual graph, or
    /// in its transpose if `backwards`.
    fn run_bfs(&self, start: usize, backwards: bool) -> Vec<Option<usize>> {
        let mut parent_arcs = vec![None; self.outgoing.len()];
        let mut queue = VecDeque::from([start]);
        while let Some(node) = queue.pop_front() {
            for &arc in &self.outgoing[node] {
                let head = self.arcs[arc].head;
                let residual = self.arcs[arc ^ usize::from(backwards)].residual;
                if residual.is_none_or(|r| r > T::ZERO)
                    && head != start
                    && parent_arcs[head].is_none()
                {
                    parent_arcs[head] = Some(arc);
                    queue.push_back(head);
                }
            }
        }
        parent_arcs
    }

    fn find_shortest_path(&self, from: usize, to: usize) -> Option<Vec<usize>> {
        let parent_arcs = self.run_bfs(from, false);
        let previous = |&arc: &usize| parent_arcs[self.arcs[arc ^ 1].head];
        Some(std::iter::successors(Some(parent_arcs[to]?), previous).collect())
    }
}
