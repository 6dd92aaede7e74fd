//! Boykov-Kolmogorov max-flow (PAMI 2004) on the skew-symmetric QPBO network, with one node for
//! each variable.
//!
//! By skew symmetry the sink trees are the mirror image of the source trees, so one forest
//! represents both. Each tree node has the label that its root's *excess* implies. A *conflict* is
//! an unsaturated arc whose head has the opposite label; it closes an augmenting path between two
//! roots. If both are the same root, the common prefix of the two paths carries twice the flow, so
//! an odd unit cannot be sent and the conflict is *blocked*. Scaling the costs makes this rare.
//! Blocked flow, and whatever remains after the step limit, is left to the general solver.
//!
//! On spin glasses this is over twice as fast as `cocut-flow` on the two-layer network.
//!
//! Invariants: only roots have excess; residual capacities are non-negative; a link and its reverse
//! hold the same two residual capacities; every tree arc is unsaturated.

use std::collections::VecDeque;

use cocut_flow::Total;

use crate::capacity_form::{CapacityForm, rank_selected};
use crate::pair::{Literal, Pair, literal};
use crate::scaling::SolverCapacity;

/// The step limit of the search, per term.
const MAX_STEPS_PER_TERM: usize = 200;
/// Above this average degree, push-relabel is faster.
const MAX_AVERAGE_DEGREE: usize = 32;

/// Integer costs are multiplied by up to 2 to this power, so that flows can be halved.
const MAX_SCALE_BITS: u32 = 16;

const FREE: u32 = u32::MAX;
const ORPHAN: u32 = u32::MAX - 1;
const ROOT: u32 = u32::MAX - 2;

/// A normal form after subtracting a flow and removing strongly persistent variables.
pub struct ResidualForm<N: SolverCapacity> {
    /// The factor by which all costs were multiplied.
    pub scale: i64,
    pub constant: N::Total,
    pub labels: Vec<Option<bool>>,
    /// The energy of the unlabelled variables, in their order.
    pub form: CapacityForm<N>,
}

/// `None` if the form is dense, or has costs that are infinite or could overflow.
pub fn compute_residual_form<N: SolverCapacity>(form: &CapacityForm<N>) -> Option<ResidualForm<N>> {
    let arcs = form.pairs.iter().map(|pair| &pair.arcs);
    let largest =
        arcs.chain(&form.unaries).fold(N::ZERO, |bound, &[a, b]| bound.greater(a).greater(b));
    let is_dense = 2 * form.pairs.len() > MAX_AVERAGE_DEGREE * form.unaries.len();
    if is_dense || largest > N::LARGEST.halve() {
        return None;
    }
    let spare_bits = (N::LARGEST.halve().to_i128() / largest.to_i128().max(1)).max(1).ilog2();
    let scale = if N::EPSILON == 0.0 { 1 << spare_bits.min(MAX_SCALE_BITS) } else { 1 };
    let mut trees = SearchTrees::new(form, N::from_f64(scale as f64));
    let max_steps = MAX_STEPS_PER_TERM * (form.unaries.len() + form.pairs.len());
    let labels = trees.grow_trees(max_steps).then(|| trees.find_persistent_labels());
    let labels = labels.unwrap_or_else(|| vec![None; form.unaries.len()]);
    let form = trees.extract_unlabelled(&labels);
    Some(ResidualForm { scale, constant: trees.flow, labels, form })
}

#[derive(Clone, Copy, Default)]
struct Node<N> {
    /// The cost of `true` minus the cost of `false`. It is zero except at roots.
    excess: N,
    /// The index of the link to the parent, or `FREE`, `ORPHAN` or `ROOT`.
    parent: u32,
    parent_node: u32,
    /// The augmentation at which `depth`, the distance to the root, was last validated.
    timestamp: u32,
    depth: u32,
    label: bool,
    is_active: bool,
}

/// A pair term in the adjacency list of one of its variables.
#[derive(Clone, Copy, Default)]
struct Link<N> {
    /// The other variable's literal that this one's `false` implies.
    implied_literal: Literal,
    reverse: u32,
    /// The residual cost of violating the pair, indexed by this variable's label.
    residual: [N; 2],
}

impl<N: Copy> Link<N> {
    /// The residual capacities as the reverse link stores them.
    #[inline]
    fn mirror_residual(&self) -> [N; 2] {
        let is_supermodular = self.is_supermodular();
        [self.residual[usize::from(!is_supermodular)], self.residual[usize::from(is_supermodular)]]
    }

    fn neighbor(&self) -> usize {
        self.implied_literal as usize / 2
    }

    fn is_supermodular(&self) -> bool {
        self.implied_literal & 1 == 1
    }
}

struct SearchTrees<N: SolverCapacity> {
    nodes: Vec<Node<N>>,
    starts: Vec<u32>,
    links: Vec<Link<N>>,
    active: VecDeque<u32>,
    orphans: VecDeque<u32>,
    /// The endpoints of blocked conflicts.
    blocked_ends: Vec<usize>,
    flow: N::Total,
    timestamp: u32,
    step_count: usize,
}

impl<N: SolverCapacity> SearchTrees<N> {
    fn new(form: &CapacityForm<N>, scale: N) -> Self {
        let mut excesses: Vec<N> =
            form.unaries.iter().map(|&[off, on]| (on - off) * scale).collect();
        // `starts[v + 1]` is the insertion cursor of `v`, and ends as the start of `v + 1`.
        let mut starts = vec![0u32; excesses.len() + 2];
        form.pairs.iter().flat_map(|pair| pair.ends).for_each(|end| starts[end as usize + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let (mut links, mut flow) = (vec![Link::default(); 2 * form.pairs.len()], N::Total::ZERO);
        for &Pair { ends, arcs: [off, on], supermodular, .. } in &form.pairs {
            // Paths of one arc are augmented during construction.
            let [first, second] = ends.map(|end| end as usize);
            let (sign, off, on) = (N::sign(supermodular), off * scale, on * scale);
            let (tail, other) = (excesses[first], sign * excesses[second]);
            let forward = tail.lesser(-other).lesser(off).greater(N::ZERO);
            let backward = (-tail).lesser(other).lesser(on).greater(N::ZERO);
            let net_flow = forward - backward;
            (excesses[first], excesses[second]) = (tail - net_flow, sign * (other + net_flow));
            flow += (forward + backward).total();

            let (index, reverse) = (starts[first + 1], starts[second + 1]);
            (starts[first + 1], starts[second + 1]) = (index + 1, reverse + 1);
            let residual = [off - net_flow, on + net_flow];
            let link = Link { implied_literal: literal(second, supermodular), reverse, residual };
            let (implied_literal, residual) =
                (literal(first, supermodular), link.mirror_residual());
            links[index as usize] = link;
            links[reverse as usize] = Link { implied_literal, reverse: index, residual };
        }
        let node = |excess: N| {
            let (is_active, label) = (excess != N::ZERO, excess < N::ZERO);
            let parent = if is_active { ROOT } else { FREE };
            Node { excess, parent, label, is_active, ..Node::default() }
        };
        let nodes = excesses.into_iter().map(node).collect();
        let (active, orphans, blocked_ends) = Default::default();
        Self {
            nodes,
            starts,
            links,
            active,
            orphans,
            blocked_ends,
            flow,
            timestamp: 0,
            step_count: 0,
        }
    }

    #[inline]
    fn get_link_range(&self, variable: usize) -> std::ops::Range<usize> {
        self.starts[variable] as usize..self.starts[variable + 1] as usize
    }

    #[inline]
    fn activate(&mut self, variable: usize) {
        if !std::mem::replace(&mut self.nodes[variable].is_active, true) {
            self.active.push_back(variable as u32);
        }
    }

    /// Grows the trees and augments until no node is active. Returns false if `max_steps` is exceeded.
    fn grow_trees(&mut self, max_steps: usize) -> bool {
        let mut roots = 0..self.nodes.len() as u32;
        while let Some(variable) = roots.next().or_else(|| self.active.pop_front()) {
            let variable = variable as usize;
            if std::mem::take(&mut self.nodes[variable].is_active) {
                self.scan_links(variable);
            }
            if self.step_count > max_steps.min(u32::MAX as usize / 2) {
                return false;
            }
        }
        true
    }

    #[inline]
    fn scan_links(&mut self, variable: usize) {
        let mut links = self.get_link_range(variable);
        self.step_count += links.len();
        while !links.is_empty() && self.nodes[variable].parent != FREE {
            let (link, node) = (self.links[links.start], self.nodes[variable]);
            let (other, label) = (&mut self.nodes[link.neighbor()], node.label);
            let implied_label = label ^ link.is_supermodular();
            if (link.residual[usize::from(label)] > N::ZERO)
                & ((other.parent == FREE) | (other.label != implied_label))
            {
                if other.parent == FREE {
                    (other.parent, other.parent_node) = (link.reverse, variable as u32);
                    (other.timestamp, other.depth) = (node.timestamp, node.depth + 1);
                    other.label = implied_label;
                    self.activate(link.neighbor());
                } else if self.augment(variable, links.start) {
                    continue;
                } else {
                    self.blocked_ends.extend([variable, link.neighbor()]);
                }
            }
            links.start += 1;
        }
    }

    /// The residual capacity of the arc from the parent to `node`.
    #[inline]
    fn get_parent_residual(&self, node: &Node<N>) -> N {
        self.links[node.parent as usize].residual[usize::from(!node.label)]
    }

    /// The root of `variable`, and the bottleneck capacity of the path from it, excess included.
    #[inline]
    fn find_bottleneck(&mut self, mut variable: usize) -> (usize, N) {
        let mut bound = N::INFINITE;
        while self.nodes[variable].parent != ROOT {
            bound = bound.lesser(self.get_parent_residual(&self.nodes[variable]));
            variable = self.nodes[variable].parent_node as usize;
            self.step_count += 1;
        }
        let excess = self.nodes[variable].excess;
        (variable, bound.lesser(excess.greater(-excess)))
    }

    /// Augments along the path through a conflict. Returns false if it is blocked.
    fn augment(&mut self, variable: usize, link: usize) -> bool {
        let (ends, label) = ([variable, self.links[link].neighbor()], self.nodes[variable].label);
        let (root, tail_limit) = self.find_bottleneck(ends[0]);
        let (other_root, head_limit) = self.find_bottleneck(ends[1]);
        let mut amount =
            self.links[link].residual[usize::from(label)].lesser(tail_limit.lesser(head_limit));
        if root == other_root {
            let ancestor = self.find_common_ancestor(ends, root);
            amount = amount.lesser(self.find_bottleneck(ancestor).1.halve());
        }
        if amount <= N::ZERO {
            return false;
        }
        self.flow += amount.total();
        self.step_count += 1;
        self.push_flow(link, label, amount);
        for mut current in ends {
            while self.nodes[current].parent != ROOT {
                let node = self.nodes[current];
                self.push_flow(node.parent as usize, !node.label, amount);
                if self.get_parent_residual(&node) <= N::ZERO {
                    self.orphans.push_front(current as u32);
                }
                current = node.parent_node as usize;
            }
            let root = &mut self.nodes[current];
            root.excess -= N::sign(root.label) * amount;
            if root.excess == N::ZERO {
                self.orphans.push_front(current as u32);
            }
        }
        self.orphans.iter().for_each(|&orphan| self.nodes[orphan as usize].parent = ORPHAN);
        self.timestamp += 1;
        while let Some(orphan) = self.orphans.pop_front() {
            self.adopt_orphan(orphan as usize);
        }
        true
    }

    /// The lowest common ancestor of two nodes in the tree of `root`.
    fn find_common_ancestor(&self, ends: [usize; 2], root: usize) -> usize {
        // Each pointer restarts at the other's node, so both reach the ancestor after equally many
        // steps.
        let next = |current: usize, restart| {
            if current == root { restart } else { self.nodes[current].parent_node as usize }
        };
        let [mut a, mut b] = ends;
        while a != b {
            (a, b) = (next(a, ends[1]), next(b, ends[0]));
        }
        a
    }

    #[inline]
    fn push_flow(&mut self, link: usize, label: bool, amount: N) {
        let link = &mut self.links[link];
        debug_assert!(amount > N::ZERO && amount <= link.residual[usize::from(label)]);
        link.residual[usize::from(label)] -= amount;
        link.residual[usize::from(!label)] += amount;
        let (reverse, residual) = (link.reverse as usize, link.mirror_residual());
        self.links[reverse].residual = residual;
    }

    /// The label that the neighbour implies for this end of `link`, if that arc is unsaturated.
    #[inline]
    fn get_implied_label(&self, link: &Link<N>) -> Option<bool> {
        let other = &self.nodes[link.neighbor()];
        let label = other.label ^ link.is_supermodular();
        ((other.parent != FREE) & (link.residual[usize::from(!label)] > N::ZERO)).then_some(label)
    }

    /// Attaches `orphan` to the valid parent of least depth, or frees it if there is none.
    fn adopt_orphan(&mut self, orphan: usize) {
        debug_assert!(self.nodes[orphan].excess == N::ZERO, "only roots have excess");
        let (links, label) = (self.get_link_range(orphan), self.nodes[orphan].label);
        self.step_count += links.len();
        let mut best = (u32::MAX, 0);
        for index in links.clone() {
            let link = self.links[index];
            if self.get_implied_label(&link) == Some(label) {
                best = best.min((self.compute_depth(link.neighbor()), index));
            }
        }
        let (depth, link) = best;
        if depth < u32::MAX {
            let (node, parent_node) = (&mut self.nodes[orphan], self.links[link].neighbor() as u32);
            (node.parent, node.parent_node) = (link as u32, parent_node);
            (node.timestamp, node.depth) = (self.timestamp, depth + 1);
            return;
        }
        self.nodes[orphan].parent = FREE;
        for index in links {
            let link = self.links[index];
            if self.get_implied_label(&link).is_some() {
                self.activate(link.neighbor());
            }
            if self.nodes[link.neighbor()].parent == link.reverse {
                self.nodes[link.neighbor()].parent = ORPHAN;
                self.orphans.push_back(link.neighbor() as u32);
            }
        }
    }

    /// The distance from `variable` to its root, or `u32::MAX` if the path contains an orphan.
    #[inline]
    fn compute_depth(&mut self, variable: usize) -> u32 {
        let (mut current, mut steps) = (variable, 0);
        let depth = loop {
            match &self.nodes[current] {
                Node { parent: ORPHAN, .. } => break u32::MAX,
                Node { parent: ROOT, .. } => break steps,
                node if node.timestamp == self.timestamp => break steps + node.depth,
                node => (current, steps) = (node.parent_node as usize, steps + 1),
            }
        };
        self.step_count += steps as usize;
        current = variable;
        for step in 0..if depth == u32::MAX { 0 } else { steps } {
            let node = &mut self.nodes[current];
            (node.timestamp, node.depth, current) =
                (self.timestamp, depth - step, node.parent_node as usize);
        }
        depth
    }

    /// The strongly persistent labels: those reachable from a root that reaches no blocked
    /// conflict.
    fn find_persistent_labels(&mut self) -> Vec<Option<bool>> {
        let mut labels: Vec<_> =
            self.nodes.iter().map(|node| (node.parent != FREE).then_some(node.label)).collect();
        let mut excluded = std::mem::take(&mut self.blocked_ends);
        excluded.retain(|&variable| labels[variable].take().is_some());
        // Exclude the nodes that reach a blocked conflict, then their descendants.
        let mut propagate = |excluded: &mut Vec<usize>, follows: &dyn Fn(&Link<N>) -> bool| {
            let mut next = 0;
            while let Some(&variable) = excluded.get(next) {
                next += 1;
                for link in &self.links[self.get_link_range(variable)] {
                    if follows(link) && labels[link.neighbor()].take().is_some() {
                        excluded.push(link.neighbor());
                    }
                }
            }
        };
        propagate(&mut excluded, &|link| self.get_implied_label(link).is_some());
        let conflict_count = excluded.len();
        propagate(&mut excluded, &|link| self.nodes[link.neighbor()].parent == link.reverse);

        // An excluded descendant may also be reachable from a root that was not excluded.
        let is_implied = |&variable: &usize| {
            let links = self.links[self.get_link_range(variable)].iter();
            let mut to_labelled = links.filter(|link| labels[link.neighbor()].is_some());
            to_labelled.any(|link| self.get_implied_label(link).is_some())
        };
        let mut implied: Vec<usize> = excluded.drain(conflict_count..).filter(is_implied).collect();
        while let Some(variable) = implied.pop() {
            let label = self.nodes[variable].label;
            if labels[variable].replace(label).is_none() {
                let links = self.links[self.get_link_range(variable)].iter();
                let links = links.filter(|link| link.residual[usize::from(label)] > N::ZERO);
                implied.extend(links.map(Link::neighbor));
            }
        }
        labels
    }

    /// The residual form of the unlabelled variables. A pair with a persistent endpoint costs
    /// nothing.
    fn extract_unlabelled(&self, labels: &[Option<bool>]) -> CapacityForm<N> {
        let (ranks, count) = rank_selected(labels.iter().map(Option::is_none));
        let mut form = CapacityForm { unaries: Vec::with_capacity(count), pairs: Vec::new() };
        for variable in (0..labels.len()).filter(|&variable| labels[variable].is_none()) {
            let excess = self.nodes[variable].excess;
            form.unaries.push([(-excess).greater(N::ZERO), excess.greater(N::ZERO)]);
            for link in &self.links[self.get_link_range(variable)] {
                if link.neighbor() > variable && labels[link.neighbor()].is_none() {
                    let ends = [ranks[variable], ranks[link.neighbor()]];
                    form.pairs.push(Pair::new(ends, link.residual, link.is_supermodular()));
                }
            }
        }
        form
    }
}
