//! Problems as the types of `cocut-qpbo`. Each cost is multiplied by a `unit`, which keeps sums
//! exact if it is a power of two.

use cocut_qpbo::{Cost, Energy, Error, GridEnergy, Polynomial};

use super::{GridProblem, Problem, Term};

fn cost<C: Cost>(cost: Option<i64>, unit: f64) -> C {
    cost.map_or(C::INFINITE, |cost| C::from_f64(cost as f64 * unit))
}

impl Problem {
    /// Fails unless every term is on one or two variables.
    pub fn to_energy<C: Cost>(&self, unit: f64) -> Result<Energy<C>, Error> {
        let mut energy = Energy::new(self.variables)?;
        for Term { variables, costs } in &self.terms {
            let costs: Vec<C> = costs.iter().map(|&value| cost(value, unit)).collect();
            match (&variables[..], &costs[..]) {
                (&[variable], &[off, on]) => energy.add_unary(variable, off, on)?,
                (&[p, q], &[a, b, c, d]) => energy.add_table(p, q, [[a, b], [c, d]])?,
                _ => return Err(Error::Invalid(format!("not unary or pairwise: {variables:?}"))),
            }
        }
        Ok(energy)
    }

    /// Takes terms of any order.
    pub fn to_polynomial<C: Cost>(&self, unit: f64) -> Result<Polynomial<C>, Error> {
        let mut polynomial = Polynomial::new(self.variables)?;
        for Term { variables, costs } in &self.terms {
            let costs: Vec<C> = costs.iter().map(|&value| cost(value, unit)).collect();
            polynomial.add_table(variables, &costs)?;
        }
        Ok(polynomial)
    }
}

impl GridProblem {
    /// The energy on its grid.
    pub fn to_energy<C: Cost>(&self, unit: f64) -> Result<GridEnergy<C>, Error> {
        let unaries =
            |label: usize| self.unaries.iter().map(|costs| cost(costs[label], unit)).collect();
        let mut energy = GridEnergy::new(&self.shape, unaries(0), unaries(1))?;
        for (offset, tables) in &self.tables {
            let tables = tables.iter().map(|table| table.map(|value| cost(value, unit)));
            energy.add_tables(offset, tables.map(|[a, b, c, d]| [[a, b], [c, d]]).collect())?;
        }
        Ok(energy)
    }
}
