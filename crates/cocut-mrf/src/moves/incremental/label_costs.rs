//! A flow certificate that label costs do not change the optimal move, which is the common case.

use std::mem::replace;

use cocut_core::progress::Observer;

use super::{IncrementalMoves, iter_bits};
use crate::Wide;

/// The maximum number of times that unabsorbed excess is redistributed.
const MAX_ATTEMPTS: usize = 12;

impl<W: Wide> IncrementalMoves<'_, W> {
    /// Whether label costs could make another move better than both this one and none.
    pub(super) fn is_coupled(
        &mut self,
        moving: &[u32],
        until: usize,
        observer: Observer<usize>,
    ) -> bool {
        let (graph, sets) = (&self.graph, &self.graph.model.label_costs);
        let proposals = || moving.iter().map(|&variable| graph.label_pair(variable as usize)[1]);
        let is_new = |proposal| sets.sets_of(proposal).iter().any(|&set| self.users[set] == 0);
        if proposals().any(is_new) && proposals().min() != proposals().max() {
            return true;
        }
        self.flow.drop_excess();
        let mut source_side = moving.to_vec();
        source_side.iter().for_each(|&variable| self.is_marked[variable as usize] = true);
        let is_coupled = (0..sets.costs.len()).any(|set| {
            self.users[set] > 0 && !self.prove_set_used(set, &mut source_side, observer)
        });
        for variable in source_side {
            self.is_marked[variable as usize] = false;
            self.mark_dirty(variable as usize, until);
        }
        is_coupled
    }

    /// Whether vacating `set` provably cannot lower the energy: its users can route as much excess
    /// as the set costs. Their own deficits are filled first, and the rest is divided equally.
    fn prove_set_used(
        &mut self,
        set: usize,
        source_side: &mut Vec<u32>,
        observer: Observer<usize>,
    ) -> bool {
        let (graph, words) = (&mut self.graph, self.dirty.len());
        let sets = &graph.model.label_costs;
        let (mut remaining, mut users) = (sets.costs[set], Vec::new());
        for &label in &sets.members[set] {
            for (index, &word) in self.bitsets[label as usize * words..][..words].iter().enumerate()
            {
                for variable in iter_bits(word).map(|bit| 64 * index + bit) {
                    if sets.sets_of(graph.label_pair(variable)[1]).contains(&set) {
                        return true;
                    }
                    remaining -= self.flow.add_excess(graph, variable, remaining, false);
                    if remaining <= W::ZERO {
                        return true;
                    }
                    users.push(variable);
                }
            }
        }
        for _ in 0..MAX_ATTEMPTS {
            users.retain(|&variable| !self.is_marked[variable]);
            if users.is_empty() {
                break;
            }
            for (after, &variable) in users.iter().rev().enumerate().rev() {
                let portion = W::from_f64(remaining.to_f64() / (after + 1) as f64);
                let amount = if after == 0 { remaining } else { portion };
                remaining -= self.flow.add_excess(graph, variable, amount, true);
            }
            let Some(reached) = self.flow.cut(graph, observer) else { return true };
            source_side.extend(
                reached.iter().filter(|&&p| !replace(&mut self.is_marked[p as usize], true)),
            );
            remaining = self.flow.drop_excess();
            if remaining <= W::ZERO {
                return true;
            }
        }
        false
    }
}
