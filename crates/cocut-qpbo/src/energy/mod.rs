//! A binary energy on a general graph, stored as the caller's unmerged terms.

mod concave;
mod term;

use std::iter::zip;
use std::ops::{ControlFlow, Range};

use self::term::{Pattern, Term};
use crate::cost::{Sum, Unary, add_tables, add_unaries, is_valid_cost, widen};
use crate::csr::CsrLists;
use crate::error::{check_length, check_variable, reserve};
use crate::terms::{PairVisitor, TermVisitor, Terms};
use crate::{BinaryEnergy, Cost, Error, GridEnergy, Result};

/// A sum of unary and pair terms over binary variables, which are numbered from zero.
///
/// Costs may be negative, and [`Cost::INFINITE`] forbids a choice. Terms on the same variables add
/// up, in whichever order they name them. A pair term on one variable is a unary term.
#[derive(Clone, Debug)]
pub struct Energy<C: Cost> {
    constant: Sum<C::Total>,
    unaries: Vec<Unary<C::Total>>,
    terms: Vec<Term<C>>,
    /// The tables that terms refer to.
    tables: Vec<[[C; 2]; 2]>,
}

impl<C: Cost> Energy<C> {
    /// An energy of this many variables, which is zero everywhere.
    pub fn new(variables: usize) -> Result<Self> {
        let mut energy =
            Self { constant: Sum::ZERO, unaries: vec![], terms: vec![], tables: vec![] };
        energy.add_variables(variables)?;
        Ok(energy)
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.unaries.len()
    }

    /// Adds `count` variables, and returns their indices.
    pub fn add_variables(&mut self, count: usize) -> Result<Range<usize>> {
        reserve("variables", &mut self.unaries, count)?;
        let first = self.unaries.len();
        self.unaries.resize(first + count, [Sum::ZERO; 2]);
        Ok(first..first + count)
    }

    /// Reserves capacity for `count` more pair terms.
    pub fn reserve_pairs(&mut self, count: usize) -> Result<()> {
        reserve("pair terms", &mut self.terms, count)
    }

    /// Adds a constant term.
    pub fn add_constant(&mut self, cost: C) -> Result<()> {
        if !is_valid_cost(cost) {
            return Err(Error::Invalid(format!("`cost` must not be NaN or -inf, got {cost}")));
        }
        self.add_to_constant(Sum::new(cost));
        Ok(())
    }

    /// Adds a variable's costs of `false` and `true`.
    #[inline]
    pub fn add_unary(&mut self, variable: usize, if_false: C, if_true: C) -> Result<()> {
        self.check("unary", &[variable], &[if_false, if_true])?;
        self.add_wide_unary(variable, [Sum::new(if_false), Sum::new(if_true)]);
        Ok(())
    }

    /// Adds `table[the first's label][the second's label]`.
    #[inline]
    pub fn add_table(&mut self, first: usize, second: usize, table: [[C; 2]; 2]) -> Result<()> {
        self.add_tables(&[[first, second]], &[table])
    }

    /// Adds `weight` if the two labels differ. This is submodular unless the weight is negative.
    #[inline]
    pub fn add_potts(&mut self, first: usize, second: usize, weight: C) -> Result<()> {
        self.add_potts_terms(&[[first, second]], &[weight])
    }

    /// Adds `weight` if both labels are `true`. This is submodular unless the weight is positive.
    #[inline]
    pub fn add_product(&mut self, first: usize, second: usize, weight: C) -> Result<()> {
        self.add_products(&[[first, second]], &[weight])
    }

    /// Calls [`add_unary`](Self::add_unary) for every variable.
    pub fn add_unaries(&mut self, if_false: &[C], if_true: &[C]) -> Result<()> {
        check_length("costs of false", if_false.len(), self.variable_count())?;
        check_length("costs of true", if_true.len(), self.variable_count())?;
        let mut terms = zip(if_false, if_true).map(|(&off, &on)| [off, on]).enumerate();
        terms.clone().try_for_each(|(index, costs)| self.check("unary", &[index], &costs))?;
        terms.try_for_each(|(index, [off, on])| self.add_unary(index, off, on))
    }

    /// Calls [`add_table`](Self::add_table) for each pair.
    #[inline]
    pub fn add_tables(&mut self, pairs: &[[usize; 2]], tables: &[[[C; 2]; 2]]) -> Result<()> {
        self.check_and_reserve(pairs, tables, |table| table.as_flattened())?;
        reserve("pair terms", &mut self.tables, tables.len())?;
        zip(pairs, tables).for_each(|(&pair, &table)| self.push_table(pair, table));
        Ok(())
    }

    /// Calls [`add_potts`](Self::add_potts) for each pair.
    #[inline]
    pub fn add_potts_terms(&mut self, pairs: &[[usize; 2]], weights: &[C]) -> Result<()> {
        self.add_weighted(pairs, Pattern::DIFFERENT, weights)
    }

    /// Calls [`add_product`](Self::add_product) for each pair.
    #[inline]
    pub fn add_products(&mut self, pairs: &[[usize; 2]], weights: &[C]) -> Result<()> {
        self.add_weighted(pairs, Pattern::entry(true, true), weights)
    }

    /// Adds the terms of a grid, whose variables are those from `first` on.
    pub fn add_grid(&mut self, first: usize, grid: &GridEnergy<C>) -> Result<()> {
        check_variable(first.saturating_add(grid.shape.len - 1), self.variable_count())?;
        self.reserve_pairs(grid.term_count())?;
        for (variable, costs) in grid.unaries().enumerate() {
            self.add_wide_unary(first + variable, costs);
        }
        let _ = grid.try_for_each_term(&mut |pair, table| {
            let pair = pair.map(|variable| first + variable);
            match table {
                [[a, b], [c, d]] if a == C::ZERO && d == C::ZERO && b == c => {
                    self.push_term(pair, Pattern::DIFFERENT, b);
                }
                _ => self.push_table(pair, table),
            }
            ControlFlow::Continue(())
        });
        Ok(())
    }

    /// The energy of a labelling, or `None` if it is forbidden.
    #[inline(never)]
    pub fn evaluate(&self, labels: &[bool]) -> Result<Option<C::Total>> {
        check_length("labels", labels.len(), self.variable_count())?;
        let unary = zip(&self.unaries, labels).map(|(costs, &label)| costs[usize::from(label)]);
        let pairs = self.terms.iter().map(|term| {
            let [first, second] = term.ends.map(|end| labels[end as usize]);
            Sum::new(term.cost(&self.tables, first, second))
        });
        Ok(unary.chain(pairs).fold(self.constant, |sum, cost| sum + cost).get())
    }

    /// Adds `weight` if both literals, given as `(variable, label)`, hold.
    pub(crate) fn add_conjunction(&mut self, [a, b]: [(usize, bool); 2], weight: C) -> Result<()> {
        self.add_weighted(&[[a.0, b.0]], Pattern::entry(a.1, b.1), &[weight])
    }

    #[inline]
    pub(crate) fn add_wide_unary(&mut self, variable: usize, costs: Unary<C::Total>) {
        self.unaries[variable] = add_unaries(self.unaries[variable], costs);
    }

    pub(crate) fn add_to_constant(&mut self, cost: Sum<C::Total>) {
        self.constant = self.constant + cost;
    }

    #[inline]
    fn add_weighted(&mut self, pairs: &[[usize; 2]], mask: Pattern, weights: &[C]) -> Result<()> {
        self.check_and_reserve(pairs, weights, std::slice::from_ref)?;
        zip(pairs, weights).for_each(|(&pair, &weight)| self.push_term(pair, mask, weight));
        Ok(())
    }

    /// Validates new pair terms, and reserves capacity for them.
    #[inline]
    fn check_and_reserve<T>(
        &mut self,
        pairs: &[[usize; 2]],
        terms: &[T],
        costs: impl Fn(&T) -> &[C],
    ) -> Result<()> {
        if terms.len() != pairs.len() {
            let (terms, pairs) = (terms.len(), pairs.len());
            return Err(Error::Invalid(format!("expected costs for {pairs} pairs, got {terms}")));
        }
        zip(pairs, terms).try_for_each(|(pair, term)| self.check("pair", pair, costs(term)))?;
        self.reserve_pairs(pairs.len())
    }

    #[inline]
    fn check(&self, term: &'static str, variables: &[usize], costs: &[C]) -> Result<()> {
        crate::error::check_term(term, variables, costs, self.variable_count())
    }

    /// Keys in the order of the terms' pairs: the higher variable, then 32 bits of term index.
    fn sort_terms(&self) -> Vec<u64> {
        let pairs = zip(self.terms.iter().map(Term::pair), 0..);
        let keys = pairs.map(|((low, high), index)| (low, u64::from(high) << 32 | index));
        CsrLists::new(self.variable_count(), keys).into_sorted_items()
    }

    #[inline]
    fn push_table(&mut self, pair: [usize; 2], table: [[C; 2]; 2]) {
        self.tables.push(table);
        self.push_term(pair, Pattern::table(self.tables.len() - 1), C::ZERO);
    }

    #[inline]
    fn push_term(&mut self, [first, second]: [usize; 2], pattern: Pattern, weight: C) {
        let term = Term { ends: [first as u32, second as u32], pattern, weight };
        if first == second {
            let costs = [false, true].map(|label| Sum::new(term.cost(&self.tables, label, label)));
            self.add_wide_unary(first, costs);
        } else {
            self.terms.push(term);
        }
    }
}

impl<C: Cost> BinaryEnergy for Energy<C> {
    type Cost = C;
}

impl<C: Cost> Terms<C> for Energy<C> {
    fn count_variables(&self) -> usize {
        self.variable_count()
    }

    fn compute_value(&self, labels: &[bool]) -> Result<Option<C::Total>> {
        self.evaluate(labels)
    }

    fn constant(&self) -> Sum<C::Total> {
        self.constant
    }

    fn unary(&self, variable: usize) -> Unary<C::Total> {
        self.unaries[variable]
    }

    fn unaries(&self) -> impl Iterator<Item = Unary<C::Total>> {
        self.unaries.iter().copied()
    }

    fn term_count(&self) -> usize {
        self.terms.len()
    }

    #[inline(never)]
    fn for_each_pair(&self, visit: PairVisitor<C::Total>) {
        let table = |term: &Term<C>| widen(term.table(&self.tables), term.ends[0] > term.ends[1]);
        let is_sorted = self.terms.is_sorted_by(|a, b| a.pair() < b.pair());
        let order = (!is_sorted).then(|| self.sort_terms());
        let get_index = |rank: usize| order.as_ref().map_or(rank, |keys| keys[rank] as u32 as _);
        let mut terms = (0..self.terms.len()).map(|rank| &self.terms[get_index(rank)]).peekable();
        while let Some(first) = terms.next() {
            let (pair, mut sum) = (first.pair(), table(first));
            while let Some(duplicate) = terms.next_if(|term| term.pair() == pair) {
                sum = add_tables(sum, table(duplicate));
            }
            visit([pair.0 as usize, pair.1 as usize], sum, 0);
        }
    }

    #[inline(never)]
    fn try_for_each_term(&self, visit: TermVisitor<C>) -> ControlFlow<()> {
        let mut terms = self.terms.iter().map(|term| (term.ends, term.table(&self.tables)));
        terms.try_for_each(|(ends, table)| visit(ends.map(|end| end as usize), table))
    }

    fn as_grid(&self) -> Option<&GridEnergy<C>> {
        None
    }
}
