//! The arc capacities of a submodular grid energy, one array for each offset.

use std::iter::zip;

use cocut_flow::GridBuilder;

use super::energy::{GridEnergy, PairCosts, Term};
use super::terms::negate_offset;
use crate::cost::{Sum, Unary};
use crate::pair::PairSplit;
use crate::precision::estimate_table_error;
use crate::scaling::{Converter, SolverCapacity};
use crate::terms::Terms;
use crate::{Cost, Result};

/// Builds a grid without terminals. The unary parts of the tables are added to `pair_unaries`,
/// which stays empty if there are only Potts terms.
pub fn build_arcs<C: Cost, N: SolverCapacity>(
    energy: &GridEnergy<C>,
    converter: &mut Converter,
    pair_unaries: &mut Vec<Unary<C::Total>>,
) -> Result<GridBuilder<'static, N>> {
    let shape = &energy.shape;
    let mut builder = GridBuilder::new(&shape.axes);
    for (offset, terms) in energy.group_by_direction() {
        if let [Term { offset, costs: PairCosts::Potts(weights) }] = terms[..] {
            builder = builder.edges(offset, convert_potts(energy, offset, weights, converter)?);
            continue;
        }
        pair_unaries.resize(shape.len, [Sum::ZERO; 2]);
        let mut capacities = [vec![N::ZERO; shape.len], vec![N::ZERO; shape.len]];
        let mut violation = None;
        energy.for_each_sum(&offset, &terms, |pair, table| {
            converter.table_error += estimate_table_error::<C>(table);
            let Some(split) = PairSplit::submodular(table, C::EPSILON) else {
                violation.get_or_insert(pair);
                return;
            };
            for (end, variable) in pair.into_iter().enumerate() {
                capacities[end][variable] = converter.capacity::<C, N>(split.arcs[end]);
            }
            split.add_unaries_to(pair_unaries, pair);
        });
        if let Some(pair) = violation {
            return Err(energy.make_submodularity_error(pair));
        }
        let [forward, backward] = capacities;
        builder = builder.arcs(&offset, forward).arcs(&negate_offset(&offset), backward);
    }
    Ok(builder)
}

/// The capacities of a Potts term that is the only term in its direction.
fn convert_potts<C: Cost, N: SolverCapacity>(
    energy: &GridEnergy<C>,
    offset: &[isize],
    weights: &[C],
    converter: &mut Converter,
) -> Result<Vec<N>> {
    let mut capacities = vec![N::ZERO; energy.shape.len];
    for (run, neighbors) in energy.shape.iter_runs(offset) {
        let weights = &weights[run.clone()];
        if weights.iter().fold(false, |any, &weight| any | (weight < C::ZERO)) {
            let index = weights.iter().take_while(|&&weight| weight >= C::ZERO).count();
            return Err(
                energy.make_submodularity_error([run.start + index, neighbors.start + index])
            );
        }
        for (capacity, &weight) in zip(&mut capacities[run], weights) {
            *capacity = converter.capacity::<C, N>(Sum::new(weight));
        }
    }
    Ok(capacities)
}
