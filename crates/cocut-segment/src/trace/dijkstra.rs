//! Resumable Dijkstra search.
//!
//! Invariant: distances are non-negative, so their bit patterns are ordered as they are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A shortest-path forest from a set of sources.
#[derive(Clone, Debug)]
pub struct Dijkstra {
    /// The bits of infinity minus those of each distance. Unreached nodes are zero, so their pages
    /// are never touched.
    distance_keys: Vec<u64>,
    reached: Vec<u32>,
    /// Each node's intermediate node (of a diagonal move) and its parent.
    predecessors: Vec<[u32; 2]>,
    /// The priority queue of `(distance bits, node)`, with lazy deletion.
    queue: BinaryHeap<Reverse<(u64, u32)>>,
}

impl Dijkstra {
    pub fn new(nodes: usize) -> Self {
        let (distance_keys, predecessors) = (vec![0; nodes], vec![[0; 2]; nodes]);
        Self { distance_keys, reached: Vec::new(), predecessors, queue: BinaryHeap::new() }
    }

    /// Resets the search to these `(source, initial distance)` pairs.
    pub fn restart(&mut self, starts: impl IntoIterator<Item = (usize, f64)>) {
        self.reached.drain(..).for_each(|node| self.distance_keys[node as usize] = 0);
        self.queue.clear();
        starts.into_iter().for_each(|(start, distance)| self.relax([start; 3], distance));
    }

    /// Settles the nearest node, if its distance is below `limit`.
    #[inline]
    pub fn pop_below(&mut self, limit: f64) -> Option<(usize, f64)> {
        while self.queue.peek()?.0.0 < limit.to_bits() {
            let Reverse((bits, node)) = self.queue.pop()?;
            if self.distance(node as usize).to_bits() == bits {
                return Some((node as usize, f64::from_bits(bits)));
            }
        }
        None
    }

    /// Relaxes the edge that reaches `to` at `distance`.
    #[inline]
    pub fn relax(&mut self, [from, through, to]: [usize; 3], distance: f64) {
        debug_assert!(distance.is_sign_positive(), "negative distance {distance}");
        if distance < self.distance(to) {
            self.reached.extend((self.distance_keys[to] == 0).then_some(to as u32));
            self.distance_keys[to] = f64::INFINITY.to_bits() - distance.to_bits();
            self.predecessors[to] = [through as u32, from as u32];
            self.queue.push(Reverse((distance.to_bits(), to as u32)));
        }
    }

    #[inline]
    pub fn distance(&self, node: usize) -> f64 {
        f64::from_bits(f64::INFINITY.to_bits() - self.distance_keys[node])
    }

    /// The nodes from a start to one that has been reached.
    pub fn trace_path(&self, mut node: usize) -> Vec<usize> {
        let mut path = vec![node];
        while self.predecessors[node][1] as usize != node {
            path.extend(self.predecessors[node].map(|node| node as usize));
            node = self.predecessors[node][1] as usize;
        }
        path.dedup();
        path.reverse();
        path
    }
}
