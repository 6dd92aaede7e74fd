//! A binary energy on a grid, stored as the caller's arrays.

use std::iter::zip;

use super::shape::Shape;
use crate::cost::{Sum, is_valid_cost};
use crate::{Cost, Error, Result};

/// A sum of unary and pair terms over a grid of binary variables, with 1 to 3 axes.
///
/// Every array has one entry for each variable, in row-major order. Costs may be negative, and
/// [`Cost::INFINITE`] forbids a choice. Terms on the same pair add up.
#[derive(Clone, Debug)]
pub struct GridEnergy<C> {
    pub(crate) shape: Shape,
    /// The costs of `false`, and of `true`.
    pub(crate) unaries: [Vec<C>; 2],
    pub(super) terms: Vec<Term<C>>,
}

/// Costs between each variable and its neighbour at an offset.
#[derive(Clone, Debug)]
pub struct Term<C> {
    pub offset: Vec<isize>,
    pub costs: PairCosts<C>,
}

#[derive(Clone, Debug)]
pub enum PairCosts<C> {
    Potts(Vec<C>),
    Tables(Vec<[[C; 2]; 2]>),
}

impl<C: Cost> PairCosts<C> {
    pub fn table(&self, variable: usize) -> [[C; 2]; 2] {
        match self {
            Self::Potts(weights) => [[C::ZERO, weights[variable]], [weights[variable], C::ZERO]],
            Self::Tables(tables) => tables[variable],
        }
    }
}

impl<C: Cost> GridEnergy<C> {
    /// An energy with only unary terms: each variable's costs of `false` and `true`.
    pub fn new(shape: &[usize], if_false: Vec<C>, if_true: Vec<C>) -> Result<Self> {
        let mut energy =
            Self { shape: Shape::new(shape)?, unaries: [vec![], vec![]], terms: vec![] };
        energy.replace_unaries([if_false, if_true])?;
        Ok(energy)
    }

    /// The lengths of the axes.
    pub fn shape(&self) -> &[usize] {
        &self.shape.axes
    }

    /// Each variable pays its weight if its label differs from its neighbour's at `offset`.
    /// Entries whose neighbour is off the grid are ignored.
    pub fn add_potts(&mut self, offset: &[isize], weights: Vec<C>) -> Result<()> {
        self.shape.check_len("weights", weights.len())?;
        self.add_term(offset, PairCosts::Potts(weights))
    }

    /// Each variable pays `table[its label][the label of its neighbour at offset]`.
    /// Entries whose neighbour is off the grid are ignored.
    pub fn add_tables(&mut self, offset: &[isize], tables: Vec<[[C; 2]; 2]>) -> Result<()> {
        self.shape.check_len("tables", tables.len())?;
        self.add_term(offset, PairCosts::Tables(tables))
    }

    fn add_term(&mut self, offset: &[isize], costs: PairCosts<C>) -> Result<()> {
        if offset.len() != self.shape().len() || offset.iter().all(|&step| step == 0) {
            let axes = self.shape().len();
            let problem =
                format!("`offset` must be nonzero and have {axes} components, got {offset:?}");
            return Err(Error::Invalid(problem));
        }
        if !self.shape.has_pairs_at(offset) {
            return Ok(());
        }
        for (run, _) in self.shape.iter_runs(offset) {
            match &costs {
                PairCosts::Potts(weights) => self.validate("pair", run.start, 1, &weights[run])?,
                PairCosts::Tables(tables) => {
                    self.validate("pair", run.start, 4, tables[run].as_flattened().as_flattened())?;
                }
            }
        }
        self.terms.push(Term { offset: offset.into(), costs });
        Ok(())
    }

    /// Returns the previous unary costs.
    pub(crate) fn replace_unaries(&mut self, unaries: [Vec<C>; 2]) -> Result<[Vec<C>; 2]> {
        for costs in &unaries {
            self.shape.check_len("unary costs", costs.len())?;
            self.validate("unary", 0, 1, costs)?;
        }
        Ok(std::mem::replace(&mut self.unaries, unaries))
    }

    /// Validates the costs of the variables from `first` on, with `stride` costs per variable.
    fn validate(&self, term: &'static str, first: usize, stride: usize, costs: &[C]) -> Result<()> {
        // Without an early exit, this loop vectorises.
        if costs.iter().fold(true, |all, &cost| all & is_valid_cost(cost)) {
            return Ok(());
        }
        let index = costs.iter().take_while(|&&cost| is_valid_cost(cost)).count();
        let variable = self.shape.coordinates(first + index / stride);
        Err(Error::NotANumber { term, variable, value: costs[index].to_f64() })
    }

    /// The energy of a labelling, or `None` if it is forbidden.
    #[inline(never)]
    pub fn evaluate(&self, labels: &[bool]) -> Result<Option<C::Total>> {
        let pairs = self.evaluate_pairs(labels)?;
        let [if_false, if_true] = &self.unaries;
        let paid =
            zip(labels, zip(if_false, if_true)).map(|(&on, (&a, &b))| if on { b } else { a });
        let unary = paid.fold(Sum::ZERO, |sum, cost| sum + Sum::new(cost));
        Ok(pairs.filter(|_| !unary.infinite).map(|pairs| pairs + unary.value))
    }

    /// The sum of the pair terms alone, or `None` if one of them forbids the labelling.
    #[inline(never)]
    pub fn evaluate_pairs(&self, labels: &[bool]) -> Result<Option<C::Total>> {
        const BLOCK: usize = 16;
        self.shape.check_len("labels", labels.len())?;
        let mut sum = Sum::<C::Total>::ZERO;
        for Term { offset, costs } in &self.terms {
            for (run, neighbors) in self.shape.iter_runs(offset) {
                let (tails, other) = (&labels[run.clone()], &labels[neighbors]);
                let mut add_cost = |index: usize| {
                    let table = costs.table(run.start + index);
                    sum =
                        sum + Sum::new(table[usize::from(tails[index])][usize::from(other[index])]);
                };
                let (blocks, neighbor_blocks) = (tails.as_chunks::<BLOCK>().0, other.as_chunks().0);
                for (index, (block, neighbor_block)) in zip(blocks, neighbor_blocks).enumerate() {
                    // Most blocks lie inside a region, where Potts terms cost nothing.
                    if block != neighbor_block || matches!(costs, PairCosts::Tables(_)) {
                        (index * BLOCK..(index + 1) * BLOCK).for_each(&mut add_cost);
                    }
                }
                (blocks.len() * BLOCK..tails.len()).for_each(add_cost);
            }
        }
        Ok((!sum.infinite).then_some(sum.value))
    }
}
