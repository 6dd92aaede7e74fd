//! Hochbaum's pseudoflow algorithm (2008), with highest-label selection (Chandran and Hochbaum,
//! 2009).
//!
//! The nodes form a forest, the *normalised tree*. A tree whose root has excess is *strong*. It
//! looks for an *admissible* arc, a residual arc to a node with a lower label; *merges* into that
//! node's tree; and pushes its excess to the new root, *splitting* at each saturated arc. On graphs
//! with hubs, where distances change often, this beats push-relabel with exact labels.
//!
//! # Invariants
//!
//! - Only roots have excess or deficit.
//! - Labels do not decrease from a root to its leaves.
//! - A label is a lower bound on the distance to a deficit, so a tree above an empty label cannot
//!   reach one (the gap heuristic).

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use cocut_core::memory::zeroed;
use cocut_core::progress::Reporter;

use super::network::Network;
use super::push_relabel::NODE_WORK;
use crate::solver::report_round;
use crate::{Capacity, Error, Progress, Total};

const NONE: u32 = u32::MAX;

/// The label of a node that cannot reach a deficit.
const UNREACHABLE: u32 = u32::MAX - 1;

/// The observer is called after this much work, counted in arcs scanned.
const WORK_PER_ROUND: usize = 1 << 21;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    parent: u32,
    /// The arc to the parent.
    arc: u32,
    first_child: u32,
    /// The next sibling, or the next root in the same bucket.
    next: u32,
    previous: u32,
    /// The arcs `current..end` may still be admissible at this label.
    current: u32,
    end: u32,
}

impl Node {
    const SINGLETON: Self = Self {
        parent: NONE,
        arc: NONE,
        first_child: NONE,
        next: NONE,
        previous: NONE,
        current: 0,
        end: 0,
    };
}

#[derive(Clone, Copy)]
struct Bucket {
    node_count: u32,
    /// The queue of strong roots.
    first: u32,
    last: u32,
}

pub(super) struct Pseudoflow<'g, C: Capacity> {
    network: &'g mut Network<C>,
    excess: &'g mut [C::Total],
    labels: &'g mut [u32],
    nodes: Vec<Node>,
    buckets: Vec<Bucket>,
    highest_label: usize,
    work: usize,
}

impl<'g, C: Capacity> Pseudoflow<'g, C> {
    /// Starts from single nodes, labelled with their distance to a deficit.
    pub fn new(
        network: &'g mut Network<C>,
        excess: &'g mut [C::Total],
        labels: &'g mut [u32],
    ) -> Result<Self, Error> {
        let mut queue = Vec::new();
        for (node, (label, &excess)) in labels.iter_mut().zip(&*excess).enumerate() {
            *label = if excess < C::Total::ZERO { 0 } else { UNREACHABLE };
            queue.extend((*label == 0).then_some(node as u32));
        }
        let mut next = 0;
        while let Some(&node) = queue.get(next) {
            next += 1;
            for link in network.links_of(node as usize) {
                if link.is_residual(false) && labels[link.head()] == UNREACHABLE {
                    labels[link.head()] = labels[node as usize] + 1;
                    queue.push(link.head() as u32);
                }
            }
        }
        let nodes = zeroed(labels.len())?;
        let mut pseudoflow =
            Self { network, excess, labels, nodes, buckets: Vec::new(), highest_label: 0, work: 0 };
        for node in 0..pseudoflow.labels.len() {
            let Range { start, end } = pseudoflow.network.arcs_of(node);
            pseudoflow.nodes[node] =
                Node { current: start as u32, end: end as u32, ..Node::SINGLETON };
            if pseudoflow.labels[node] != UNREACHABLE {
                pseudoflow.get_bucket(pseudoflow.labels[node]).node_count += 1;
                if pseudoflow.excess[node] > C::Total::ZERO {
                    pseudoflow.enqueue(node as u32);
                }
            }
        }
        Ok(pseudoflow)
    }

    /// Moves flow until no excess can reach a deficit, or about `budget` work is done.
    pub fn run(
        mut self,
        budget: usize,
        reporter: &mut Reporter<'_, Progress>,
    ) -> Result<(), Error> {
        let mut observed = 0;
        while let Some(root) = self.dequeue().filter(|_| self.work < budget) {
            let label = self.labels[root as usize];
            if label > 0 && self.buckets[label as usize - 1].node_count == 0 {
                self.apply_gap(root);
            } else {
                self.process_root(root, label);
            }
            if self.work - observed > WORK_PER_ROUND {
                observed = self.work;
                report_round(reporter)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn get_bucket(&mut self, label: u32) -> &mut Bucket {
        if label as usize >= self.buckets.len() {
            self.buckets
                .resize(label as usize + 1, Bucket { node_count: 0, first: NONE, last: NONE });
        }
        &mut self.buckets[label as usize]
    }

    #[inline]
    fn enqueue(&mut self, root: u32) {
        debug_assert!(self.nodes[root as usize].parent == NONE, "node {root} is not a root");
        let label = self.labels[root as usize] as usize;
        self.highest_label = self.highest_label.max(label);
        let bucket = &mut self.buckets[label];
        self.nodes[root as usize].next = NONE;
        match bucket.first {
            NONE => bucket.first = root,
            _ => self.nodes[bucket.last as usize].next = root,
        }
        bucket.last = root;
    }

    #[inline]
    fn dequeue(&mut self) -> Option<u32> {
        loop {
            let bucket = self.buckets.get_mut(self.highest_label)?;
            if bucket.first != NONE {
                let root = bucket.first;
                bucket.first = self.nodes[root as usize].next;
                return Some(root);
            }
            self.highest_label = self.highest_label.checked_sub(1)?;
        }
    }

    /// Searches the nodes of a strong tree that have its root's label for an admissible arc, and
    /// merges along it. Nodes that have none are relabelled in post-order.
    #[inline]
    fn process_root(&mut self, root: u32, label: u32) {
        self.get_bucket(label + 1);
        let mut node = root;
        loop {
            if let Some(arc) = self.find_admissible_arc(node, label) {
                return self.merge(root, node, arc);
            }
            let mut child = self.nodes[node as usize].first_child;
            loop {
                while child != NONE && self.labels[child as usize] != label {
                    child = self.nodes[child as usize].next;
                }
                if child != NONE {
                    break;
                }
                self.labels[node as usize] = label + 1;
                self.buckets[label as usize].node_count -= 1;
                self.buckets[label as usize + 1].node_count += 1;
                let relabeled = &mut self.nodes[node as usize];
                relabeled.current = self.network.arcs_of(node as usize).start as u32;
                if node == root {
                    return self.enqueue(root);
                }
                (child, node) = (relabeled.next, relabeled.parent);
            }
            node = child;
        }
    }

    #[inline]
    fn find_admissible_arc(&mut self, node: u32, label: u32) -> Option<u32> {
        let Node { current, end, .. } = &mut self.nodes[node as usize];
        let links = &self.network.links[*current as usize..*end as usize];
        let found = links
            .iter()
            .position(|link| link.is_residual(true) & (self.labels[link.head()] < label));
        self.work += found.unwrap_or(links.len()) + NODE_WORK;
        *current = found.map_or(*end, |offset| *current + offset as u32);
        found.map(|_| *current)
    }

    /// Re-roots the tree of `root` at `node`, attaches it by `arc`, and pushes the excess to the
    /// new root.
    #[inline]
    fn merge(&mut self, root: u32, mut node: u32, mut arc: u32) {
        let mut parent = self.network.links[arc as usize].head() as u32;
        loop {
            let Node { parent: old_parent, arc: old_arc, .. } = self.nodes[node as usize];
            if old_parent != NONE {
                self.detach(node);
            }
            self.attach(node, parent, arc);
            if old_parent == NONE {
                break;
            }
            (parent, node, arc) =
                (node, old_parent, self.network.arcs[old_arc as usize].reverse() as u32);
        }

        let zero = C::Total::ZERO;
        let mut excess = std::mem::replace(&mut self.excess[root as usize], zero);
        let mut node = root;
        loop {
            let Node { parent, arc, .. } = self.nodes[node as usize];
            if parent == NONE {
                let before = self.excess[node as usize];
                self.excess[node as usize] = before + excess;
                if before <= zero && before + excess > zero {
                    self.enqueue(node);
                }
                return;
            }
            let sent = match self.network.links[arc as usize].is_residual(true) {
                true => self.network.push(arc as usize, node as usize, parent as usize, excess),
                false => zero,
            };
            if sent < excess {
                self.excess[node as usize] = excess - sent;
                self.detach(node);
                self.enqueue(node);
                if sent == zero {
                    return;
                }
            }
            (node, excess) = (parent, sent);
            self.work += NODE_WORK;
        }
    }

    #[inline]
    fn attach(&mut self, child: u32, parent: u32, arc: u32) {
        debug_assert!(self.excess[child as usize] >= C::Total::ZERO, "a deficit must be a root");
        let next = std::mem::replace(&mut self.nodes[parent as usize].first_child, child);
        if next != NONE {
            self.nodes[next as usize].previous = child;
        }
        let node = &mut self.nodes[child as usize];
        *node = Node { parent, arc, next, previous: NONE, ..*node };
    }

    #[inline]
    fn detach(&mut self, child: u32) {
        let Node { parent, next, previous, .. } = self.nodes[child as usize];
        match previous {
            NONE => self.nodes[parent as usize].first_child = next,
            _ => self.nodes[previous as usize].next = next,
        }
        if next != NONE {
            self.nodes[next as usize].previous = previous;
        }
        self.nodes[child as usize].parent = NONE;
    }

    /// Marks as unreachable a tree that is above a gap in the labels.
    fn apply_gap(&mut self, root: u32) {
        let mut node = root;
        loop {
            let label = std::mem::replace(&mut self.labels[node as usize], UNREACHABLE);
            self.buckets[label as usize].node_count -= 1;
            let mut next = self.nodes[node as usize].first_child;
            while next == NONE {
                if node == root {
                    return;
                }
                (next, node) = (self.nodes[node as usize].next, self.nodes[node as usize].parent);
            }
            node = next;
        }
    }
}
