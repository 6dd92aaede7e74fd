//! The interface through which the solvers read graph and grid energies.

use std::ops::ControlFlow;

use cocut_flow::Capacity;

use crate::cost::{Sum, Table, Unary};
use crate::{Cost, Error, GridEnergy, Result};

/// The type in which the costs of the energy `E` are summed.
pub type TotalOf<E> = <<E as BinaryEnergy>::Cost as Capacity>::Total;

/// A sum of unary and pair terms: an [`Energy`](crate::Energy) or a [`GridEnergy`].
pub trait BinaryEnergy: Terms<Self::Cost> + Send + Sync + 'static {
    /// The type of the costs.
    type Cost: Cost;

    /// The number of variables.
    fn variable_count(&self) -> usize {
        self.count_variables()
    }

    /// The energy of a labelling, or `None` if it is forbidden.
    fn evaluate(&self, labels: &[bool]) -> Result<Option<TotalOf<Self>>> {
        self.compute_value(labels)
    }
}

/// The solvers take this, so that each is compiled once for each cost type.
pub type DynEnergy<'e, C> = &'e dyn Terms<C>;

/// Receives a pair's variables, its merged table and its [direction](crate::pair::Pair::direction).
pub type PairVisitor<'v, T> = &'v mut dyn FnMut([usize; 2], Table<T>, u8);
/// Receives a term's variables and its table.
pub type TermVisitor<'v, C> = &'v mut dyn FnMut([usize; 2], [[C; 2]; 2]) -> ControlFlow<()>;

/// Access to the terms. It is not exported, and so seals [`BinaryEnergy`].
pub trait Terms<C: Cost> {
    fn count_variables(&self) -> usize;

    fn compute_value(&self, labels: &[bool]) -> Result<Option<C::Total>>;

    fn constant(&self) -> Sum<C::Total>;

    fn unary(&self, variable: usize) -> Unary<C::Total>;

    /// Every [`unary`](Self::unary) in order, for loops that must vectorise.
    fn unaries(&self) -> impl Iterator<Item = Unary<C::Total>>
    where
        Self: Sized;

    /// An upper bound on the number of pair terms before merging.
    fn term_count(&self) -> usize;

    /// Visits each pair once, with the sum of its terms and the lower variable first.
    fn for_each_pair(&self, visit: PairVisitor<C::Total>);

    /// Visits each pair term as it was added, until `visit` breaks.
    fn try_for_each_term(&self, visit: TermVisitor<C>) -> ControlFlow<()>;

    fn as_grid(&self) -> Option<&GridEnergy<C>>;

    fn make_submodularity_error(&self, pair: [usize; 2]) -> Error {
        let locate = |index| self.as_grid().map_or(vec![index], |g| g.shape.coordinates(index));
        Error::NotSubmodular { first: locate(pair[0]), second: locate(pair[1]) }
    }
}
