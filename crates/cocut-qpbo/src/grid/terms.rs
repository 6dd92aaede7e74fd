//! Iteration over the pair terms of a grid.

use std::collections::BTreeMap;
use std::iter::zip;
use std::ops::ControlFlow;

use super::energy::{GridEnergy, Term};
use crate::cost::{Sum, Table, Unary, add_tables, widen};
use crate::terms::{PairVisitor, TermVisitor, Terms};
use crate::{BinaryEnergy, Cost, Result};

pub fn negate_offset(offset: &[isize]) -> Vec<isize> {
    offset.iter().map(|step| -step).collect()
}

impl<C: Cost> GridEnergy<C> {
    /// Groups the terms that join the same pairs: those with equal or opposite offsets.
    /// Each key leads to a later variable, and those along the last axis come first.
    #[inline(never)]
    pub(crate) fn group_by_direction(&self) -> BTreeMap<Vec<isize>, Vec<&Term<C>>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for term in &self.terms {
            let direction = negate_offset(&term.offset).max(term.offset.clone());
            groups.entry(direction).or_default().push(term);
        }
        groups
    }

    /// Visits the pairs at `offset`, each with the sum of `terms`.
    #[inline]
    pub(super) fn for_each_sum(
        &self,
        offset: &[isize],
        terms: &[&Term<C>],
        mut visit: impl FnMut([usize; 2], Table<C::Total>),
    ) {
        let reversed: Vec<bool> = terms.iter().map(|term| term.offset != offset).collect();
        for (run, neighbors) in self.shape.iter_runs(offset) {
            for (first, second) in zip(run, neighbors) {
                let table = |index: usize| {
                    let variable = if reversed[index] { second } else { first };
                    widen(terms[index].costs.table(variable), reversed[index])
                };
                visit([first, second], (1..terms.len()).map(table).fold(table(0), add_tables));
            }
        }
    }
}

impl<C: Cost> BinaryEnergy for GridEnergy<C> {
    type Cost = C;
}

impl<C: Cost> Terms<C> for GridEnergy<C> {
    fn count_variables(&self) -> usize {
        self.shape.len
    }

    fn compute_value(&self, labels: &[bool]) -> Result<Option<C::Total>> {
        self.evaluate(labels)
    }

    fn constant(&self) -> Sum<C::Total> {
        Sum::ZERO
    }

    fn unary(&self, variable: usize) -> Unary<C::Total> {
        [Sum::new(self.unaries[0][variable]), Sum::new(self.unaries[1][variable])]
    }

    fn unaries(&self) -> impl Iterator<Item = Unary<C::Total>> {
        zip(&self.unaries[0], &self.unaries[1]).map(|(&off, &on)| [Sum::new(off), Sum::new(on)])
    }

    fn term_count(&self) -> usize {
        self.shape.len * self.terms.len()
    }

    #[inline(never)]
    fn for_each_pair(&self, visit: PairVisitor<C::Total>) {
        // Directions are read only if all offsets are short, and then there are few.
        for (direction, (offset, terms)) in self.group_by_direction().into_iter().enumerate() {
            self.for_each_sum(&offset, &terms, |pair, table| visit(pair, table, direction as u8));
        }
    }

    #[inline(never)]
    fn try_for_each_term(&self, visit: TermVisitor<C>) -> ControlFlow<()> {
        for Term { offset, costs } in &self.terms {
            for (run, neighbors) in self.shape.iter_runs(offset) {
                zip(run, neighbors).try_for_each(|(a, b)| visit([a, b], costs.table(a)))?;
            }
        }
        ControlFlow::Continue(())
    }

    fn as_grid(&self) -> Option<&Self> {
        Some(self)
    }
}
