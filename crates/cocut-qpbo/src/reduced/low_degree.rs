//! Exact elimination of variables of degree at most two (series reduction).
//!
//! Minimising over such a variable leaves a table on its neighbours. This shortens frustrated
//! cycles, and a cycle of length two merges into one term.
//!
//! Invariant: the variables eliminated in one step are an independent set.

use std::iter::zip;

use super::energy::{ReducedEnergy, add_costs};
use super::substitution::{EnergyBuilder, Substitution};
use crate::capacity_form::rank_selected;

const LABELS: [bool; 2] = [false, true];

/// Eliminates an independent set of such variables. Returns `None` if there are none.
pub fn eliminate_low_degree(old: &ReducedEnergy) -> Option<(ReducedEnergy, Vec<Substitution>)> {
    let mut removed = vec![false; old.len()];
    for variable in 0..old.len() {
        let links = &old.links[variable];
        removed[variable] = links.len() <= 2 && !links.iter().any(|link| removed[link.neighbor()]);
    }
    if !removed.contains(&true) {
        return None;
    }

    let (ranks, count) = rank_selected(removed.iter().map(|&is_removed| !is_removed));
    let (mut substitutions, mut tables) = (Vec::new(), Vec::new());
    for (variable, unary) in old.unaries.iter().enumerate() {
        let links = &old.links[variable];
        if !removed[variable] {
            substitutions.push(Substitution::Equivalent(2 * ranks[variable]));
        } else if let Some((&first, &last)) = links.first().zip(links.last()) {
            debug_assert!(!removed[first.neighbor()] && !removed[last.neighbor()]);
            let ends =
                if first.neighbor() < last.neighbor() { [first, last] } else { [last, first] };
            let compute_cost = |label: bool, neighbor_labels: [bool; 2]| {
                let pairs = zip(ends, neighbor_labels).take(links.len());
                let costs = pairs.map(|(link, other)| old.cost(link, label, other));
                costs.fold(unary[usize::from(label)], add_costs)
            };
            let costs =
                LABELS.map(|a| LABELS.map(|b| LABELS.map(|label| compute_cost(label, [a, b]))));
            let neighbors = ends.map(|link| ranks[link.neighbor()]);
            let labels = costs.map(|row| row.map(|[off, on]| on < off));
            substitutions.push(Substitution::Eliminated { neighbors, labels });
            tables.push((neighbors, costs.map(|row| row.map(|[off, on]| off.min(on)))));
        } else {
            substitutions.push(Substitution::Fixed(unary[1] < unary[0]));
        }
    }
    let mut builder = EnergyBuilder::from_substitutions(old, &substitutions, count);
    tables.into_iter().for_each(|(ends, table)| builder.add_table(ends, table));
    Some((builder.merge(), substitutions))
}
