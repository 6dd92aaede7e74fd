//! Reads the current capacities out of a solver, for `copy` and `pickle`.

use cocut::flow::{CutSolver, Edge};
use pyo3::prelude::*;

use crate::arguments::{Fields, fields};
use crate::arrays::{Number, to_numpy};
use crate::failure::Result;

/// The capacities of a problem, without its flow.
pub struct Snapshot<C> {
    source: Vec<C>,
    sink: Vec<C>,
    edges: Edges<C>,
}

enum Edges<C> {
    Grid(Vec<OffsetCapacities<C>>),
    Graph { endpoints: Vec<i64>, forward: Vec<C>, backward: Vec<C> },
}

/// The edges along one offset. Each arc's capacity is stored at the node that it leaves.
struct OffsetCapacities<C> {
    offset: Vec<isize>,
    forward: Vec<C>,
    backward: Vec<C>,
    is_symmetric: bool,
    last_tail: usize,
}

impl<C: Number> Snapshot<C> {
    pub fn new(solver: &dyn CutSolver<C>, grid_shape: Option<&[usize]>) -> Self {
        let (source, sink) = solver.all_terminals();
        let edges = match grid_shape {
            Some(shape) => Edges::Grid(group_by_offset(solver, shape)),
            None => {
                let (mut endpoints, mut forward, mut backward) = (vec![], vec![], vec![]);
                solver.for_each_edge(&mut |edge| {
                    endpoints.extend([edge.tail as i64, edge.head as i64]);
                    forward.push(edge.forward);
                    backward.push(edge.backward);
                });
                Edges::Graph { endpoints, forward, backward }
            }
        };
        Self { source, sink, edges }
    }

    /// Returns the arrays as `capacities`, and the `links` or `edges` that `Solver::new` takes.
    pub fn into_fields<'py>(self, py: Python<'py>, shape: &[usize]) -> Result<Fields<'py>> {
        let mut capacities = vec![to_numpy(py, shape, self.source), to_numpy(py, shape, self.sink)];
        match self.edges {
            Edges::Graph { endpoints, forward, backward } => {
                let edge_count = forward.len();
                capacities
                    .extend([forward, backward].map(|arcs| to_numpy(py, &[edge_count], arcs)));
                let edges = to_numpy(py, &[edge_count, 2], endpoints);
                fields!(py, capacities: capacities, edges: edges)
            }
            Edges::Grid(groups) => {
                let mut links: Vec<(Vec<isize>, bool)> = Vec::new();
                for OffsetCapacities { offset, forward, backward, is_symmetric, .. } in groups {
                    if !is_symmetric && backward.iter().any(|&capacity| capacity != C::ZERO) {
                        links.push((offset.iter().map(|step| -step).collect(), false));
                        capacities.push(to_numpy(py, shape, backward));
                    }
                    links.push((offset, is_symmetric));
                    capacities.push(to_numpy(py, shape, forward));
                }
                fields!(py, capacities: capacities, links: links)
            }
        }
    }
}

/// Solvers list a grid's edges by offset and then by tail. Parallel edges go in separate groups,
/// because their sum could overflow or be rounded.
fn group_by_offset<C: Number>(
    solver: &dyn CutSolver<C>,
    shape: &[usize],
) -> Vec<OffsetCapacities<C>> {
    let mut groups: Vec<OffsetCapacities<C>> = Vec::new();
    let mut offset = vec![0; shape.len()];
    solver.for_each_edge(&mut |Edge { tail, head, forward, backward, .. }| {
        let mut quotients = [tail, head];
        for (step, &length) in offset.iter_mut().zip(shape).rev() {
            *step = (quotients[1] % length) as isize - (quotients[0] % length) as isize;
            quotients = quotients.map(|index| index / length);
        }
        if !groups.last().is_some_and(|group| group.offset == offset && group.last_tail < tail) {
            let [forward, backward] = [(); 2].map(|()| vec![C::ZERO; solver.node_count()]);
            let (offset, is_symmetric) = (offset.clone(), true);
            groups.push(OffsetCapacities { offset, forward, backward, is_symmetric, last_tail: 0 });
        }
        let group = groups.last_mut().expect("a group was pushed if there was none");
        (group.forward[tail], group.backward[head]) = (forward, backward);
        group.is_symmetric &= forward == backward;
        group.last_tail = tail;
    });
    groups
}
