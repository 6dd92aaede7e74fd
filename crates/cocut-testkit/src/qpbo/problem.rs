//! Binary energies as plain data.

use crate::grid::find_neighbor;

/// A cost for each labelling of some variables, the last of which changes fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// The variables, which may repeat.
    pub variables: Vec<usize>,
    /// The costs. `None` forbids a labelling.
    pub costs: Vec<Option<i64>>,
}

/// A sum of terms.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The number of variables.
    pub variables: usize,
    /// The terms, of which several may be on the same variables.
    pub terms: Vec<Term>,
}

impl Problem {
    /// The energy of a labelling, or `None` if it is forbidden.
    pub fn energy(&self, labels: &[bool]) -> Option<i64> {
        let append = |index, &variable: &usize| 2 * index + usize::from(labels[variable]);
        self.terms.iter().map(|term| term.costs[term.variables.iter().fold(0, append)]).sum()
    }
}

/// The costs of a pair, as in a [`Term`].
pub type Table = [Option<i64>; 4];

/// An energy on a grid, whose variables are in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct GridProblem {
    /// The lengths of the axes.
    pub shape: Vec<usize>,
    /// Each variable's costs of `false` and `true`.
    pub unaries: Vec<[Option<i64>; 2]>,
    /// Offsets, each with a table for every variable and its neighbour there, if it has one.
    pub tables: Vec<(Vec<isize>, Vec<Table>)>,
}

impl GridProblem {
    /// The same energy as a list of terms.
    pub fn to_problem(&self) -> Problem {
        let make_term = |variables, costs: &[_]| Term { variables, costs: costs.into() };
        let unaries = self.unaries.iter().enumerate();
        let mut terms: Vec<_> = unaries.map(|(p, costs)| make_term(vec![p], costs)).collect();
        for (offset, tables) in &self.tables {
            terms.extend(tables.iter().enumerate().filter_map(|(p, costs)| {
                Some(make_term(vec![p, find_neighbor(&self.shape, p, offset)?], costs))
            }));
        }
        Problem { variables: self.unaries.len(), terms }
    }
}
