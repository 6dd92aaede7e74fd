//! Binary energies.
//!
//! `numbers` holds the unary costs, with the two labels on the last axis, and then those of each
//! of the `terms`: a kind, with an offset on a grid.

use cocut::progress::{Observer, Status};
use cocut::qpbo::{
    BinaryEnergy, Energy, GridEnergy, Options, RoofDual, Solution, minimize_with, roof_duality_with,
};
use ndarray::ArrayViewD;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arguments::{Arguments, Fields, extract, fields};
use crate::arrays::{
    Number, Numbers, as_rows, as_slice, broadcast, check_finite, dispatch_dtype, to_index_pairs,
    to_number, to_numpy,
};
use crate::failure::Result;
use crate::memory::check_memory;
use crate::run::{adapt_observer, run};

/// `"potts"`, `"tables"` or, on a general graph, `"products"`.
type Term = (String, Option<Vec<isize>>);

enum Outcome<C: Number> {
    Labels(Solution<C>),
    Roof(RoofDual<C>),
}

#[pyfunction]
pub fn qpbo<'py>(numbers: Numbers<'py>, arguments: Arguments<'py>) -> Result<Fields<'py>> {
    extract!(arguments => terms: Vec<Term>, edges: Option<PyReadonlyArray2<i64>>);
    let edges = edges.as_ref().map(as_rows).transpose()?;
    let mut options = None;
    if !arguments.get_flag("roof_only")? {
        extract!(arguments => improve, seed);
        options = Some(Options {
            probe: arguments.get_flag("probe")?,
            improve,
            seed,
            ..Options::default()
        });
    }
    dispatch_dtype!(numbers, C => {
        let shape = &numbers[0].shape()[..numbers[0].ndim() - 1];
        let solution = run(&arguments, numbers[0].len(), |observer| {
            check_finite(&numbers)?;
            let variables = numbers[0].len() / 2;
            let pairs = edges.map_or(variables, <[_]>::len).saturating_mul(terms.len());
            check_memory(&[(variables, 40 * size_of::<C>()), (pairs, 30 * size_of::<C>())])?;
            match edges {
                Some(edges) => solve(&build_graph(&numbers, &terms, edges)?, options, observer),
                None => solve(&build_grid(shape, &numbers, &terms)?, options, observer),
            }
        })?;
        solution.into_fields(arguments.py(), shape)
    })
}

/// Without options, this stops at the roof dual.
fn solve<C: Number>(
    energy: &impl BinaryEnergy<Cost = C>,
    options: Option<Options>,
    observer: Observer<Status>,
) -> Result<Outcome<C>> {
    let observer = adapt_observer(observer);
    Ok(match options {
        Some(options) => Outcome::Labels(minimize_with(energy, &options, observer)?),
        None => Outcome::Roof(roof_duality_with(energy, &Options::default(), observer)?),
    })
}

fn split_unary_costs<C: Number>(costs: &ArrayViewD<C>) -> [Vec<C>; 2] {
    [0, 1]
        .map(|label| as_slice(costs).as_chunks::<2>().0.iter().map(|costs| costs[label]).collect())
}

fn as_tables<'a, C>(costs: &ArrayViewD<'a, C>) -> &'a [[[C; 2]; 2]] {
    as_slice(costs).as_chunks().0.as_chunks().0
}

fn build_grid<C: Number>(
    shape: &[usize],
    numbers: &[ArrayViewD<C>],
    terms: &[Term],
) -> Result<GridEnergy<C>> {
    let [if_false, if_true] = split_unary_costs(&numbers[0]);
    let count = if_false.len();
    let mut energy = GridEnergy::new(shape, if_false, if_true)?;
    for ((kind, offset), costs) in terms.iter().zip(&numbers[1..]) {
        let offset = offset.as_deref().unwrap_or_default();
        match kind.as_str() {
            "tables" => energy.add_tables(offset, broadcast(as_tables(costs), count).into())?,
            _ => energy.add_potts(offset, broadcast(as_slice(costs), count).into())?,
        }
    }
    Ok(energy)
}

fn build_graph<C: Number>(
    numbers: &[ArrayViewD<C>],
    terms: &[Term],
    edges: &[[i64; 2]],
) -> Result<Energy<C>> {
    let [if_false, if_true] = split_unary_costs(&numbers[0]);
    let mut energy = Energy::new(if_false.len())?;
    energy.add_unaries(&if_false, &if_true)?;
    let pairs = to_index_pairs(edges, if_false.len())?;
    for ((kind, _), costs) in terms.iter().zip(&numbers[1..]) {
        match kind.as_str() {
            "tables" => energy.add_tables(&pairs, &broadcast(as_tables(costs), pairs.len()))?,
            "products" => energy.add_products(&pairs, &broadcast(as_slice(costs), pairs.len()))?,
            _ => energy.add_potts_terms(&pairs, &broadcast(as_slice(costs), pairs.len()))?,
        }
    }
    Ok(energy)
}

impl<C: Number> Outcome<C> {
    fn into_fields<'py>(self, py: Python<'py>, shape: &[usize]) -> Result<Fields<'py>> {
        match self {
            Self::Labels(solution) => fields!(py, solution { stop },
                unlabelled: solution.unproved(),
                labels: to_numpy(py, shape, solution.labels),
                proved: to_numpy(py, shape, solution.proved),
                energy: to_number::<C>(py, solution.energy)?,
                lower_bound: solution.lower_bound.map(|b| to_number::<C>(py, b)).transpose()?,
            ),
            Self::Roof(roof) => {
                let labels = roof.labels.iter().map(|label| label.map_or(-1, i8::from));
                fields!(py,
                    labels: to_numpy(py, shape, labels.collect()),
                    strong: to_numpy(py, shape, roof.strong),
                    lower_bound: roof.roof_dual,
                )
            }
        }
    }
}
