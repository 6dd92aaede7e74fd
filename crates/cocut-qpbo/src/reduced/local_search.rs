//! Local search: iterated conditional modes (ICM; Besag, 1986), and fusion of two labellings by
//! connected regions of disagreement.
//!
//! Invariant: a feasible labelling stays feasible, and its energy never increases.

use std::collections::VecDeque;

use super::energy::{ReducedEnergy, add_costs, is_hard};
use crate::{Result, two_sat};

impl ReducedEnergy {
    /// A feasible labelling, no worse than `start`, that no single flip improves.
    pub(super) fn find_local_minimum(&self, start: Option<Vec<bool>>) -> Result<Vec<bool>> {
        let mut labels =
            start.unwrap_or_else(|| self.unaries.iter().map(|[off, on]| on < off).collect());
        let hard =
            self.pairs.iter().flat_map(|pair| pair.select_implications(pair.arcs.map(is_hard)));
        let hard: Vec<_> = hard.collect();
        if !hard.is_empty() && is_hard(self.evaluate(&labels)) {
            let feasible = two_sat::find_assignment(self.len(), &hard)?;
            for variable in hard.as_flattened().iter().map(|&literal| literal as usize / 2) {
                labels[variable] = feasible[variable];
            }
        }
        debug_assert!(!is_hard(self.evaluate(&labels)));
        self.run_icm(&mut labels);
        Ok(labels)
    }

    /// Flips single variables of a feasible labelling while that lowers the energy.
    pub(super) fn run_icm(&self, labels: &mut [bool]) {
        let mut queue: VecDeque<u32> = (0..self.len() as u32).collect();
        let mut is_queued = vec![true; self.len()];
        while let Some(variable) = queue.pop_front().map(|variable| variable as usize) {
            is_queued[variable] = false;
            // Each pair is violated by exactly one of the two labels.
            let mut costs = self.unaries[variable];
            for &link in &self.links[variable] {
                let other = labels[link.neighbor()];
                let violating = other == (link.implied_literal & 1 == 1);
                let cost = &mut costs[usize::from(violating)];
                *cost = add_costs(*cost, self.cost(link, violating, other));
            }
            if costs[usize::from(!labels[variable])] < costs[usize::from(labels[variable])] {
                labels[variable] ^= true;
                for link in &self.links[variable] {
                    if !std::mem::replace(&mut is_queued[link.neighbor()], true) {
                        queue.push_back(link.neighbor() as u32);
                    }
                }
            }
        }
    }

    /// Copies from `other` each connected region of disagreement in which it has lower energy.
    pub(super) fn fuse(&self, labels: &mut [bool], other: &[bool]) {
        let (mut is_visited, mut region) = (vec![false; self.len()], Vec::new());
        for seed in 0..self.len() {
            if is_visited[seed] || labels[seed] == other[seed] {
                continue;
            }
            is_visited[seed] = true;
            region.clear();
            region.push(seed);
            let (mut next, mut costs) = (0, [0; 2]);
            while let Some(&variable) = region.get(next) {
                next += 1;
                let label = labels[variable];
                let mut add = |current, proposed| {
                    costs = [add_costs(costs[0], current), add_costs(costs[1], proposed)];
                };
                let unary = self.unaries[variable];
                add(unary[usize::from(label)], unary[usize::from(!label)]);
                for &link in &self.links[variable] {
                    let neighbor = link.neighbor();
                    let (current, proposed) = (labels[neighbor], other[neighbor]);
                    if current != proposed && !std::mem::replace(&mut is_visited[neighbor], true) {
                        region.push(neighbor);
                    }
                    // A pair inside the region is counted once, from its first variable.
                    if current == proposed || link.is_first() {
                        add(self.cost(link, label, current), self.cost(link, !label, proposed));
                    }
                }
            }
            if costs[1] < costs[0] {
                region.iter().for_each(|&variable| labels[variable] = other[variable]);
            }
        }
    }
}
