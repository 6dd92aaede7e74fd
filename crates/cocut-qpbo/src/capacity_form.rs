//! An energy in normal form (Kolmogorov and Rother, PAMI 2007), with its costs converted to
//! capacities.

use cocut_flow::Total;

use crate::cost::Unary;
use crate::error::{check_size, reserve};
use crate::pair::{Pair, PairSplit};
use crate::precision::estimate_table_error;
use crate::scaling::{Converter, Scaling, SolverCapacity};
use crate::terms::DynEnergy;
use crate::{Cost, Error, Result};

/// Unary and pair terms, each with minimum zero.
pub struct CapacityForm<N> {
    /// Each variable's costs of `false` and `true`.
    pub unaries: Vec<[N; 2]>,
    pub pairs: Vec<Pair<N>>,
}

impl<N: SolverCapacity> CapacityForm<N> {
    /// Returns the form, the constant term, and the estimated rounding error of the tables.
    pub fn new<C: Cost>(energy: DynEnergy<C>, scaling: Scaling) -> Result<(Self, C::Total, f64)> {
        check_size("variables", energy.count_variables())?;
        let mut converter = scaling.make_converter::<N>();
        let mut sums = Vec::from_iter((0..energy.count_variables()).map(|v| energy.unary(v)));
        let pairs = split_pairs(energy, &mut converter, &mut sums, false)?;
        let mut constant = energy.constant();
        let unaries = sums.into_iter().map(|[off, on]| {
            constant = constant + off.lesser(on);
            let (if_true, if_false) = converter.terminals::<C, N>([off, on]);
            [if_false, if_true]
        });
        let form = Self { unaries: unaries.collect(), pairs };
        let constant = constant.get().ok_or(Error::Infeasible)?;
        let error = converter.finish()?;
        constant.to_f64().is_finite().then_some((form, constant, error)).ok_or(Error::Overflow)
    }
}

/// Splits each merged table into a pair, and unary parts that it adds to `unaries`. With
/// `require_submodular`, a supermodular table is [`Error::NotSubmodular`].
#[inline(never)]
pub fn split_pairs<C: Cost, N: SolverCapacity>(
    energy: DynEnergy<C>,
    converter: &mut Converter,
    unaries: &mut [Unary<C::Total>],
    require_submodular: bool,
) -> Result<Vec<Pair<N>>> {
    let (mut pairs, mut violation) = (Vec::new(), None);
    reserve("pair terms", &mut pairs, energy.term_count())?;
    energy.for_each_pair(&mut |ends, table, direction| {
        converter.table_error += estimate_table_error::<C>(table);
        let split = Some(PairSplit::new(table)).filter(|s| !(require_submodular && s.supermodular));
        let Some(mut split) = split.or_else(|| PairSplit::submodular(table, C::EPSILON)) else {
            violation.get_or_insert(ends);
            return;
        };
        // Balancing a large float arc would absorb the small unary costs.
        if C::EPSILON == 0.0 {
            split = split.balanced();
        }
        split.add_unaries_to(unaries, ends);
        if !split.is_unary() {
            let ([off, on], ends) = (split.arcs, ends.map(|end| end as u32));
            let mut convert = |cost| converter.capacity::<C, N>(cost);
            let arcs = [convert(off), convert(on)];
            pairs.push(Pair { ends, arcs, supermodular: split.supermodular, direction });
        }
    });
    violation.map_or(Ok(pairs), |pair| Err(energy.make_submodularity_error(pair)))
}

/// Each selected item's index among the selected ones, and their count.
pub fn rank_selected(is_selected: impl Iterator<Item = bool>) -> (Vec<u32>, usize) {
    let mut count = 0;
    let rank = |is_selected| {
        count += u32::from(is_selected);
        count.wrapping_sub(1)
    };
    (is_selected.map(rank).collect(), count as usize)
}
