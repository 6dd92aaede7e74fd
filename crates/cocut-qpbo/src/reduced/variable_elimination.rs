//! Exact minimisation of components of small treewidth by variable elimination (Bertelè and
//! Brioschi, 1972), in minimum-degree order.
//!
//! Eliminating a variable replaces the factors in its *bucket* by one factor on its remaining
//! neighbours, its *scope*. Probing mostly leaves such components of a sparse energy.
//!
//! Invariant: every variable in a scope is eliminated later than the variable of that step.

use std::collections::BTreeSet;
use std::iter::zip;

use super::energy::{ReducedEnergy, add_costs};

/// The maximum number of variables in a scope.
const MAX_WIDTH: usize = 20;
/// The budget of table entries: a constant, and an allowance per variable.
const ENTRY_BUDGET: [usize; 2] = [1 << 24, 1 << 8];

/// Costs for each labelling of some variables, the first of which changes fastest.
struct Factor {
    scope: Vec<usize>,
    costs: Vec<i128>,
}

/// A variable and its scope.
type EliminationStep = (usize, Vec<usize>);

/// The labels of a minimum in each component that fits the width limit and the budget.
pub fn solve_components(energy: &ReducedEnergy) -> Vec<Option<bool>> {
    let order = select_within_budget(energy.len(), find_min_degree_order(energy));
    let mut ranks = vec![usize::MAX; energy.len()];
    order.iter().enumerate().for_each(|(rank, (variable, _))| ranks[*variable] = rank);
    // A factor belongs to the bucket of its earliest eliminated variable.
    let mut buckets: Vec<Vec<Factor>> = order.iter().map(|_| Vec::new()).collect();
    let add_to_bucket = |buckets: &mut [Vec<Factor>], factor: Factor| {
        let first = factor.scope.iter().map(|&variable| ranks[variable]).min();
        if let Some(bucket) = first.and_then(|rank| buckets.get_mut(rank)) {
            bucket.push(factor);
        }
    };
    for pair in &energy.pairs {
        let costs = (0..4).map(|index| pair.cost(index & 1 == 1, index & 2 == 2)).collect();
        let scope = pair.ends.map(|end| end as usize).into();
        add_to_bucket(&mut buckets, Factor { scope, costs });
    }

    let mut argmins: Vec<Vec<bool>> = Vec::new();
    for (rank, (variable, scope)) in order.iter().enumerate() {
        debug_assert!(scope.iter().all(|&other| ranks[other] > rank));
        let mut sums = energy.unaries[*variable].repeat(1 << scope.len());
        for factor in std::mem::take(&mut buckets[rank]) {
            let mut indices = vec![0u32];
            for member in [variable].into_iter().chain(scope) {
                let stride =
                    factor.scope.iter().position(|other| other == member).map_or(0, |bit| 1 << bit);
                let half = indices.len();
                indices.extend_from_within(..);
                indices[half..].iter_mut().for_each(|index| *index += stride);
            }
            zip(&mut sums, indices)
                .for_each(|(sum, index)| *sum = add_costs(*sum, factor.costs[index as usize]));
        }
        let (costs, best) =
            sums.as_chunks().0.iter().map(|&[off, on]| (off.min(on), on < off)).unzip();
        argmins.push(best);
        add_to_bucket(&mut buckets, Factor { scope: scope.clone(), costs });
    }

    let mut labels = vec![None; energy.len()];
    for ((variable, scope), best) in zip(&order, &argmins).rev() {
        let bits = scope.iter().map(|&other| usize::from(labels[other] == Some(true)));
        labels[*variable] = Some(best[bits.rfold(0, |index, bit| 2 * index + bit)]);
    }
    labels
}

/// Eliminates a variable of minimum degree, until every degree exceeds [`MAX_WIDTH`].
fn find_min_degree_order(energy: &ReducedEnergy) -> Vec<EliminationStep> {
    let neighbors = |v: usize| energy.links[v].iter().map(|link| link.neighbor()).collect();
    let mut adjacency: Vec<BTreeSet<usize>> = (0..energy.len()).map(neighbors).collect();
    let mut queue: BTreeSet<_> = adjacency.iter().map(BTreeSet::len).zip(0..).collect();
    let mut order = Vec::new();
    while let Some((_, variable)) = queue.pop_first().filter(|&(width, _)| width <= MAX_WIDTH) {
        let scope: Vec<usize> = std::mem::take(&mut adjacency[variable]).into_iter().collect();
        for &other in &scope {
            queue.remove(&(adjacency[other].len(), other));
            adjacency[other].remove(&variable);
            adjacency[other].extend(scope.iter().filter(|&&member| member != other));
            queue.insert((adjacency[other].len(), other));
        }
        order.push((variable, scope));
    }
    order
}

/// Selects fully eliminated components, cheapest first, while their tables fit [`ENTRY_BUDGET`].
fn select_within_budget(variables: usize, mut order: Vec<EliminationStep>) -> Vec<EliminationStep> {
    // A component is identified by its last eliminated variable.
    let (mut components, mut entries) = (vec![None; variables], vec![0; variables]);
    for (variable, scope) in order.iter().rev() {
        let component = scope.first().map_or(Some(*variable), |&other| components[other]);
        components[*variable] = component;
        component.into_iter().for_each(|component| entries[component] += 1usize << scope.len());
    }
    let by_size: BTreeSet<_> = zip(entries, 0..).filter(|&(count, _)| count > 0).collect();
    let (mut total, mut is_selected) = (0, vec![false; variables]);
    for (entry_count, component) in by_size {
        total += entry_count;
        is_selected[component] = total <= ENTRY_BUDGET[0] + ENTRY_BUDGET[1] * variables;
    }
    order.retain(|(variable, _)| components[*variable].is_some_and(|root| is_selected[root]));
    order
}
