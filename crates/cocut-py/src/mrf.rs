//! Multi-label energies.
//!
//! `numbers` holds the unary costs, the pairwise costs, the label costs (which may be empty), and
//! then any weights: for each of a grid's `offsets`, or for a graph's `edges`.

use cocut::mrf::{Energy, Options, Pairwise, Structure, Unary, minimize_with};
use ndarray::{Array2, ArrayViewD};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arguments::{Arguments, Fields, extract, fields};
use crate::arrays::{
    Number, Numbers, as_rows, as_slice, broadcast, check_finite, dispatch_dtype, to_index_pairs,
    to_number, to_numpy,
};
use crate::failure::Result;
use crate::memory::check_memory;
use crate::run::{adapt_observer, run};

#[pyfunction]
pub fn mrf<'py>(numbers: Numbers<'py>, arguments: Arguments<'py>) -> Result<Fields<'py>> {
    let (py, options) = (arguments.py(), read_options(&arguments)?);
    extract!(arguments => offsets: Vec<Vec<isize>>, edges: Option<PyReadonlyArray2<i64>>);
    let edges = edges.as_ref().map(as_rows).transpose()?;
    dispatch_dtype!(numbers, C => {
        let (&label_count, shape) = numbers[0].shape().split_last().expect("unary has two axes");
        let solution = run(&arguments, numbers[0].len(), |observer| {
            let variables: usize = shape.iter().product();
            let term_count: usize = variables + edges.map_or(offsets.len() * variables, <[_]>::len);
            let stored_bytes = term_count.saturating_mul(8 * label_count).min(options.memory_limit);
            check_memory(&[(term_count, 100), (stored_bytes, 1)])?;
            let energy = build_energy(build_structure(shape, &offsets, edges)?, &numbers)?;
            Ok(minimize_with(&energy, &options, adapt_observer(observer))?)
        })?;
        let labels = solution.labels.into_iter().map(u32::cast_signed).collect();
        fields!(py, solution { stop },
            labels: to_numpy(py, shape, labels),
            energy: to_number::<C>(py, solution.energy)?,
            lower_bound: solution.lower_bound.map(|bound| to_number::<C>(py, bound)).transpose()?,
        )
    })
}

fn read_options(arguments: &Arguments) -> Result<Options> {
    let start: Option<PyReadonlyArray1<u32>> = arguments.get("start")?;
    Ok(Options {
        solver: arguments.get_enum("solver")?.unwrap_or_default(),
        iterations: arguments.get("iterations")?,
        start: start.map(|labels| labels.as_array().to_vec()),
        memory_limit: arguments.get_memory_limit()?,
        seed: arguments.get("seed")?,
        ..Options::default()
    })
}

fn build_structure(
    shape: &[usize],
    offsets: &[Vec<isize>],
    edges: Option<&[[i64; 2]]>,
) -> Result<Structure> {
    let offsets: Vec<_> = offsets.iter().map(Vec::as_slice).collect();
    Ok(match edges {
        Some(edges) => Structure::graph(shape[0], to_index_pairs(edges, shape[0])?)?,
        None => Structure::grid_with_offsets(shape, &offsets)?,
    })
}

fn build_energy<'a, C: Number>(
    structure: Structure,
    numbers: &[ArrayViewD<'a, C>],
) -> Result<Energy<'a, C>> {
    check_finite(numbers)?;
    let [unary, pairwise, label_costs, weights @ ..] = numbers else {
        unreachable!("the Python layer passes at least three arrays")
    };
    let table = |costs: ArrayViewD<C>| -> Array2<C> {
        costs.into_dimensionality().expect("the Python layer checks the shape").to_owned()
    };
    let pairwise = match pairwise.ndim() {
        0 => Pairwise::Potts(as_slice(pairwise)[0]),
        2 => Pairwise::Table(table(pairwise.view())),
        _ => Pairwise::PerEdge(pairwise.outer_iter().map(table).collect()),
    };
    let edges = structure.edge_count();
    let mut energy = Energy::new(structure, Unary::dense(unary.clone()), pairwise)?;
    if !weights.is_empty() {
        let per_offset =
            weights.iter().map(|part| broadcast(as_slice(part), edges / weights.len()));
        energy = energy.with_weights(&per_offset.collect::<Vec<_>>().concat())?;
    }
    if !label_costs.is_empty() {
        let costs = broadcast(as_slice(label_costs), energy.label_count());
        energy = energy.with_label_costs(&costs)?;
    }
    Ok(energy)
}
