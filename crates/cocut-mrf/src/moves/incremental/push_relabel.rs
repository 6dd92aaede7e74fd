//! FIFO push-relabel with global relabelling (Goldberg and Tarjan 1988) on a lazily built residual
//! graph, warm-started from the stored flows.
//!
//! A variable's *excess* is the energy decrease if it alone moves; a negative excess is a
//! *deficit*. The optimal move is the set reachable from the excess that cannot be routed to a
//! deficit. Invariants: residual capacities are non-negative, a height is a lower bound on the
//! residual distance to a deficit, and an unvisited variable has no positive excess.

use std::hint::select_unpredictable;
use std::iter::zip;
use std::mem::{replace, swap};

use cocut_core::memory::prefetch;
use cocut_core::progress::Observer;

use super::residual_graph::ResidualGraph;
use crate::Wide;
use crate::energy::HalfEdge;

/// The height of a variable with no residual path to a deficit.
const UNREACHABLE: u32 = u32::MAX;

/// The estimated time to scan an arc.
const NANOS_PER_ARC: usize = 4;

pub struct PushRelabel<W> {
    /// A deficit is negative.
    excess: Vec<W>,
    /// The distance labels. An unvisited variable has height zero.
    heights: Vec<u32>,
    /// Whether `excess` is valid for unvisited variables too.
    has_all_excess: bool,
    is_visited: Vec<bool>,
    visited: Vec<u32>,
    /// The number of arcs of the visited variables, which estimates the cost of a global relabel.
    visited_arcs: usize,
    /// The variables to discharge in the next pass.
    active: Vec<u32>,
    /// Scratch, with one spare slot so that appends can be branchless.
    queue: Vec<u32>,
    admissible: Vec<HalfEdge>,
}

/// Prefetches the arcs and heights of upcoming queue entries, unless the graph fits in cache.
#[inline(always)]
fn prefetch_neighbors<W: Wide>(graph: &ResidualGraph<W>, heights: &[u32], queue: &[u32]) {
    if let Some(&[next, .., later]) = queue.get(4..=10).filter(|_| graph.residuals.len() > 1 << 18)
    {
        prefetch(graph.adjacency.links(later as usize), 0);
        for link in graph.adjacency.links(next as usize) {
            prefetch(&graph.residuals, link.end());
            prefetch(heights, link.other());
        }
    }
}

impl<W: Wide> PushRelabel<W> {
    pub fn new(variables: usize) -> Self {
        Self {
            excess: vec![W::ZERO; variables],
            heights: vec![0; variables],
            is_visited: vec![false; variables],
            has_all_excess: false,
            visited: Vec::new(),
            visited_arcs: 0,
            active: Vec::new(),
            queue: vec![0; variables + 1],
            admissible: Vec::new(),
        }
    }

    /// Activates `variable` if its excess is positive.
    #[inline]
    pub fn activate(&mut self, graph: &mut ResidualGraph<W>, variable: usize) {
        let gain = graph.compute_excess(variable);
        if gain > W::ZERO {
            self.add_node(graph, variable, gain);
        }
    }

    /// Activates every variable whose excess is positive.
    pub fn activate_all(&mut self, graph: &mut ResidualGraph<W>) {
        graph.compute_all_excess(&mut self.excess);
        self.has_all_excess = true;
        let mut end = 0;
        for (variable, &gain) in zip(0.., &self.excess) {
            self.queue[end] = variable;
            end += usize::from(gain > W::ZERO);
        }
        (0..end).for_each(|index| self.visit_node(graph, self.queue[index] as usize));
    }

    #[inline(always)]
    fn visit_node(&mut self, graph: &mut ResidualGraph<W>, variable: usize) {
        let gain = if self.has_all_excess {
            self.excess[variable]
        } else {
            graph.compute_excess(variable)
        };
        self.add_node(graph, variable, gain);
    }

    #[inline(always)]
    fn add_node(&mut self, graph: &ResidualGraph<W>, variable: usize, excess: W) {
        (self.excess[variable], self.is_visited[variable]) = (excess, true);
        self.heights[variable] = u32::from(excess >= W::ZERO);
        self.visited.push(variable as u32);
        self.visited_arcs += 1 + graph.adjacency.links(variable).len();
        self.active.extend((excess > W::ZERO).then_some(variable as u32));
    }

    /// Returns the minimal source side of the minimum cut, or `None` if `observer` cancels.
    #[inline(never)]
    pub fn cut(
        &mut self,
        graph: &mut ResidualGraph<W>,
        observer: Observer<usize>,
    ) -> Option<&[u32]> {
        let (mut pass, mut work, mut reported, mut last_relabel) = (Vec::new(), 0, 0, 0);
        while !self.active.is_empty() {
            swap(&mut pass, &mut self.active);
            for (index, &variable) in pass.iter().enumerate() {
                prefetch_neighbors(graph, &self.heights, &pass[index..]);
                work += self.discharge(graph, variable as usize);
            }
            pass.clear();
            observer(&(NANOS_PER_ARC * (work - replace(&mut reported, work)))).continue_value()?;
            if work - last_relabel > self.visited_arcs * 3 / 4 && !self.active.is_empty() {
                self.global_relabel(graph);
                last_relabel = work;
            }
        }
        Some(self.find_source_side(graph))
    }

    /// Relabels `variable` and pushes along its admissible arcs. Returns the number of arcs
    /// scanned.
    #[inline]
    fn discharge(&mut self, graph: &mut ResidualGraph<W>, variable: usize) -> usize {
        if self.heights[variable] == UNREACHABLE {
            return 0;
        }
        let links = graph.adjacency.links(variable);
        if self.admissible.len() < links.len() {
            self.admissible.resize(links.len(), HalfEdge::default());
        }
        let (mut min_height, mut count) = (UNREACHABLE, 0);
        let (heights, residuals, admissible) =
            (&self.heights[..], &graph.residuals[..], &mut self.admissible[..]);
        for &link in links {
            let is_residual = residuals[link.end()] > W::ZERO;
            let height = select_unpredictable(is_residual, heights[link.other()], UNREACHABLE);
            count = select_unpredictable(height < min_height, 0, count);
            admissible[count] = link;
            count += usize::from(height <= min_height);
            min_height = min_height.min(height);
        }
        self.heights[variable] = min_height.saturating_add(1);
        if min_height == UNREACHABLE {
            return links.len();
        }
        let mut excess = self.excess[variable];
        for index in 0..count {
            let (link, other) = (self.admissible[index], self.admissible[index].other());
            if !self.is_visited[other] {
                self.visit_node(graph, other);
            }
            if self.heights[other] > min_height {
                continue;
            }
            // A push to a deficit is limited to that deficit, so the rest can use other arcs.
            let (before, residual) = (self.excess[other], graph.residuals[link.end()]);
            let amount =
                excess.lesser(residual).lesser(if min_height == 0 { -before } else { residual });
            self.excess[other] = before + amount;
            self.heights[other] = min_height.max((before + amount >= W::ZERO).into());
            self.active.push(other as u32);
            self.active.truncate(self.active.len() - usize::from(before != W::ZERO));
            debug_assert!(amount >= W::ZERO && amount <= residual);
            graph.push(variable, link, amount);
            excess -= amount;
            if excess <= W::ZERO {
                break;
            }
        }
        self.excess[variable] = excess;
        self.active.push(variable as u32);
        self.active.truncate(self.active.len() - usize::from(excess <= W::ZERO));
        links.len()
    }

    /// Recomputes the heights by breadth-first search over the visited subgraph.
    #[inline(never)]
    fn global_relabel(&mut self, graph: &ResidualGraph<W>) {
        let (heights, residuals, mut end) = (&mut self.heights[..], &graph.residuals[..], 0);
        for &p in &self.visited {
            let height = heights[p as usize];
            // A height that was above 1 can never be 1 again.
            let is_near =
                |link: &HalfEdge| (residuals[link.end()] > W::ZERO) & (heights[link.other()] == 0);
            let links = || graph.adjacency.links(p as usize).iter();
            let stays = height == 1 && links().fold(false, |any, link| any | is_near(link));
            self.queue[end] = p;
            end += usize::from(stays);
            heights[p as usize] = select_unpredictable(stays | (height == 0), height, UNREACHABLE);
        }
        self.run_bfs(graph, end, 1, |from| from + 1);
    }

    /// Breadth-first search from `queue[..end]` through unreachable variables, along residual arcs
    /// (`direction` 0) or against them (1). Returns the final queue length.
    #[inline(always)]
    fn run_bfs(
        &mut self,
        graph: &ResidualGraph<W>,
        mut end: usize,
        direction: usize,
        height_after: impl Fn(u32) -> u32,
    ) -> usize {
        let (heights, residuals, queue) =
            (&mut self.heights[..], &graph.residuals[..], &mut self.queue[..]);
        let mut next = 0;
        while next < end {
            prefetch_neighbors(graph, heights, &queue[next..end]);
            let variable = queue[next] as usize;
            let height = height_after(heights[variable]);
            for link in graph.adjacency.links(variable) {
                let old = heights[link.other()];
                let is_new = (old == UNREACHABLE) & (residuals[link.end() ^ direction] > W::ZERO);
                heights[link.other()] = select_unpredictable(is_new, height, old);
                queue[end] = link.other() as u32;
                end += usize::from(is_new);
            }
            next += 1;
        }
        end
    }

    /// The variables that are reachable from the remaining excess.
    fn find_source_side(&mut self, graph: &ResidualGraph<W>) -> &[u32] {
        let mut end = 0;
        for &variable in &self.visited {
            self.queue[end] = variable;
            end += usize::from(self.excess[variable as usize] > W::ZERO);
            self.heights[variable as usize] = UNREACHABLE;
        }
        self.queue[..end].iter().for_each(|&variable| self.heights[variable as usize] = 0);
        let end = self.run_bfs(graph, end, 0, |_| 0);
        &self.queue[..end]
    }

    /// Removes the excess that remains after a cut, and returns its sum.
    pub fn drop_excess(&mut self) -> W {
        let mut dropped = W::ZERO;
        for variable in self.visited.iter().map(|&variable| variable as usize) {
            dropped += self.excess[variable].greater(W::ZERO);
            self.excess[variable] = self.excess[variable].lesser(W::ZERO);
            self.heights[variable] = (self.excess[variable] >= W::ZERO).into();
        }
        dropped
    }

    /// Adds up to `amount` to the excess of `p`, and returns the amount added. Unless `forced`,
    /// that is at most the deficit of `p`.
    pub fn add_excess(
        &mut self,
        graph: &mut ResidualGraph<W>,
        p: usize,
        amount: W,
        forced: bool,
    ) -> W {
        if !self.is_visited[p] {
            self.visit_node(graph, p);
        }
        let before = self.excess[p];
        let amount = if forced { amount } else { amount.lesser(-before).greater(W::ZERO) };
        self.excess[p] += amount;
        self.heights[p] = (before + amount >= W::ZERO).into();
        self.active.extend((before <= W::ZERO && before + amount > W::ZERO).then_some(p as u32));
        amount
    }

    /// Clears the state of the current move.
    pub fn reset(&mut self) {
        (self.has_all_excess, self.visited_arcs) = (false, 0);
        for variable in self.visited.drain(..).map(|variable| variable as usize) {
            (self.is_visited[variable], self.heights[variable]) = (false, 0);
        }
        self.active.clear();
    }
}
