//! Max-flow on grids and general graphs.
//!
//! `numbers` holds the source and sink capacities, and then those of each of a grid's `links`, or
//! the forward and backward capacities of a graph's `edges`.

use std::borrow::Cow;

use cocut::flow::{CutSolver, Graph, GridBuilder, Values, solver_for};
use cocut::progress::{Observer, Status};
use ndarray::ArrayViewD;
use numpy::{PyArrayDescr, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arguments::{Arguments, Fields, extract, fields};
use crate::arrays::{
    Borrowed, Number, Numbers, as_rows, as_slice, broadcast, check_endpoints, check_finite,
    dispatch_dtype, to_number, to_numpy,
};
use crate::failure::Result;
use crate::memory::check_memory;
use crate::run::{adapt_observer, run};
use crate::snapshot::Snapshot;

/// The count and the bytes of the nodes, and of the edges.
type MemoryEstimate = [(usize, usize); 2];
type Arrays<'n, C> = ([Vec<u32>; 2], [Cow<'n, [C]>; 4]);

/// Builds and solves a problem without copying its arrays.
#[pyfunction]
pub fn maxflow<'py>(numbers: Numbers<'py>, arguments: Arguments<'py>) -> Result<Fields<'py>> {
    extract!(arguments => edges);
    let (structure, flags) = (Structure::new(&arguments, &edges)?, OutputFlags::new(&arguments)?);
    dispatch_dtype!(numbers, C => {
        let solution = run(&arguments, structure.size(), |observer| {
            check_memory(&structure.estimate_memory::<C>(flags.flows)?)?;
            check_finite(&numbers)?;
            if structure.links.is_some() || structure.ends.is_some() || flags.flows {
                let mut solver = structure.build(&numbers, |array| array.view().into())?;
                return flags.solve(&mut *solver, observer);
            }
            let ([tails, heads], capacities) = structure.to_arrays(&numbers)?;
            let [source, sink, forward, backward] = capacities;
            let mut solver = solver_for(&source, &sink, &tails, &heads, &forward, &backward)?;
            flags.solve(&mut *solver, observer)
        })?;
        solution.into_fields(arguments.py(), &structure.shape)
    })
}

/// A problem that keeps its flow between solves.
#[pyclass(module = "cocut._native")]
pub struct Solver {
    solver: Box<dyn AnySolver>,
    shape: Vec<usize>,
    is_grid: bool,
    memory_estimate: MemoryEstimate,
}

#[pymethods]
impl Solver {
    #[new]
    fn new<'py>(numbers: Numbers<'py>, arguments: Arguments<'py>) -> Result<Self> {
        extract!(arguments => edges);
        let structure = Structure::new(&arguments, &edges)?;
        // In a snapshot, the maximum of an integer type stands for infinity, as in the solvers.
        let is_snapshot = arguments.get_flag("is_snapshot")?;
        let (solver, memory_estimate) = dispatch_dtype!(numbers, C => {
            run(&arguments, structure.size(), |_| {
                let memory_estimate = structure.estimate_memory::<C>(true)?;
                check_memory(&memory_estimate)?;
                if !is_snapshot {
                    check_finite(&numbers)?;
                }
                let solver = structure.build(&numbers, |array| array.to_owned().into())?;
                Ok((Box::new(solver) as Box<dyn AnySolver>, memory_estimate))
            })
        })?;
        let Structure { shape, links, .. } = structure;
        Ok(Self { solver, shape, is_grid: links.is_some(), memory_estimate })
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        self.solver.dtype(py)
    }

    fn solve<'py>(&mut self, arguments: Arguments<'py>) -> Result<Fields<'py>> {
        self.solver.run_solve(&arguments, &self.shape)
    }

    fn edit<'py>(&mut self, numbers: Numbers<'py>, arguments: Arguments<'py>) -> Result<()> {
        self.solver.edit(&numbers, &arguments)
    }

    fn take_snapshot<'py>(&self, arguments: Arguments<'py>) -> Result<Fields<'py>> {
        check_memory(&self.memory_estimate)?;
        self.solver.take_snapshot(&arguments, self)
    }
}

/// A solver of any number type.
trait AnySolver: Send + Sync {
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr>;

    fn run_solve<'py>(
        &mut self,
        arguments: &Arguments<'py>,
        shape: &[usize],
    ) -> Result<Fields<'py>>;

    /// Sets two capacities for each of the `edges`, or of the `nodes`, or else for all nodes.
    fn edit<'py>(&mut self, numbers: &Numbers<'py>, arguments: &Arguments<'py>) -> Result<()>;

    fn take_snapshot<'py>(&self, arguments: &Arguments<'py>, owner: &Solver)
    -> Result<Fields<'py>>;
}

impl<C: Number> AnySolver for Box<dyn CutSolver<C>> {
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        numpy::dtype::<C>(py)
    }

    fn run_solve<'py>(
        &mut self,
        arguments: &Arguments<'py>,
        shape: &[usize],
    ) -> Result<Fields<'py>> {
        let flags = OutputFlags::new(arguments)?;
        let solution =
            run(arguments, self.node_count(), |observer| flags.solve(&mut **self, observer))?;
        solution.into_fields(arguments.py(), shape)
    }

    fn edit<'py>(&mut self, numbers: &Numbers<'py>, arguments: &Arguments<'py>) -> Result<()> {
        let numbers = Borrowed::<C>::new(numbers)?;
        let (numbers, count) = (numbers.views(), self.node_count());
        let broadcast_pair = |len| [0, 1].map(|index| broadcast(as_slice(&numbers[index]), len));
        if let Some(edges) = arguments.get::<Option<PyReadonlyArray2<i64>>>("edges")? {
            let edges = as_rows(&edges)?;
            check_endpoints(edges, count)?;
            let [forward, backward] = broadcast_pair(edges.len());
            for (index, &[tail, head]) in edges.iter().enumerate() {
                self.set_edge(tail as usize, head as usize, forward[index], backward[index])?;
            }
            Ok(())
        } else if let Some(nodes) = arguments.get::<Option<PyReadonlyArray1<usize>>>("nodes")? {
            let nodes = nodes.as_slice().map_err(PyErr::from)?;
            let [source, sink] = broadcast_pair(nodes.len());
            set_terminals(&mut **self, nodes, &source, &sink)
        } else {
            let [source, sink] = broadcast_pair(count);
            run(arguments, count, |_| Ok(self.set_all_terminals(&source, &sink)?))
        }
    }

    fn take_snapshot<'py>(
        &self,
        arguments: &Arguments<'py>,
        owner: &Solver,
    ) -> Result<Fields<'py>> {
        let shape = &owner.shape[..];
        let read = |_: Observer<Status>| Ok(Snapshot::new(&**self, owner.is_grid.then_some(shape)));
        run(arguments, self.node_count(), read)?.into_fields(arguments.py(), shape)
    }
}

/// Sets the terminal capacities of `nodes`, and rolls back on an error.
fn set_terminals<C: Number>(
    solver: &mut dyn CutSolver<C>,
    nodes: &[usize],
    source: &[C],
    sink: &[C],
) -> Result<()> {
    let old = nodes.iter().map(|&node| solver.terminals(node));
    let old = old.collect::<Result<Vec<_>, _>>()?;
    for (index, &node) in nodes.iter().enumerate() {
        if let Err(error) = solver.set_terminals(node, source[index], sink[index]) {
            for (&node, &(source, sink)) in nodes[..index].iter().zip(&old) {
                solver.set_terminals(node, source, sink)?;
            }
            return Err(error.into());
        }
    }
    Ok(())
}

/// The nodes and edges of a problem, without their capacities.
struct Structure<'e> {
    shape: Vec<usize>,
    /// For a grid, each offset and whether its capacities are symmetric.
    links: Option<Vec<(Vec<isize>, bool)>>,
    edges: &'e [[i64; 2]],
    /// The indices of the source and the sink, if they are nodes of the graph.
    ends: Option<[usize; 2]>,
}

impl<'e> Structure<'e> {
    fn new(arguments: &Arguments, edges: &'e Option<PyReadonlyArray2<i64>>) -> Result<Self> {
        extract!(arguments => shape, links, ends);
        let edges = edges.as_ref().map(as_rows).transpose()?.unwrap_or_default();
        Ok(Self { shape, links, edges, ends })
    }

    fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// Copies of the capacities, or a list of the flows, double the solver's memory.
    fn estimate_memory<C: Number>(&self, with_copies: bool) -> Result<MemoryEstimate> {
        let (nodes, limit) = (self.size(), Graph::<C>::MAX_NODES);
        if self.links.is_none() && nodes > limit {
            let (count, limit) = (nodes as u128, limit as u128);
            return Err(cocut::flow::Error::TooLarge { what: "nodes", count, limit }.into());
        }
        let (number, copies) = (size_of::<C>(), 1 + usize::from(with_copies));
        let node = match &self.links {
            Some(links) => 16 + (3 + 2 * links.len()) * number,
            None => 40 + 6 * number,
        };
        Ok([(nodes, copies * node), (self.edges.len(), copies * (32 + 6 * number))])
    }

    /// `convert` borrows or copies an array of a grid.
    fn build<'a, 'n, C: Number>(
        &self,
        numbers: &'n [ArrayViewD<C>],
        convert: impl Fn(&'n ArrayViewD<C>) -> Values<'a, C>,
    ) -> Result<Box<dyn CutSolver<C> + 'a>> {
        let Some(links) = &self.links else { return Ok(Box::new(self.build_graph(numbers)?)) };
        let values = |array: &'n ArrayViewD<C>| match array.ndim() {
            0 => as_slice(array)[0].into(),
            _ => convert(array),
        };
        let mut grid =
            GridBuilder::new(&self.shape).terminals(values(&numbers[0]), values(&numbers[1]));
        for ((offset, is_symmetric), capacities) in links.iter().zip(&numbers[2..]) {
            grid = match is_symmetric {
                true => grid.edges(offset, values(capacities)),
                false => grid.arcs(offset, values(capacities)),
            };
        }
        Ok(grid.build_any()?)
    }

    fn build_graph<C: Number>(&self, numbers: &[ArrayViewD<C>]) -> Result<Graph<C>> {
        let ([tails, heads], [source, sink, forward, backward]) = self.to_arrays(numbers)?;
        let mut graph = Graph::from_arrays(&source, &sink, &tails, &heads, &forward, &backward)?;
        self.ends.iter().try_for_each(|&[source, sink]| graph.set_source_and_sink(source, sink))?;
        Ok(graph)
    }

    /// Returns the tails and heads, and the source, sink, forward and backward capacities.
    fn to_arrays<'n, C: Number>(&self, numbers: &[ArrayViewD<'n, C>]) -> Result<Arrays<'n, C>> {
        let (nodes, edges) = (self.shape[0], self.edges);
        check_endpoints(edges, nodes)?;
        let ends = [0, 1].map(|end| edges.iter().map(|ends| ends[end] as u32).collect());
        let lengths = [nodes, nodes, edges.len(), edges.len()];
        Ok((ends, [0, 1, 2, 3].map(|index| broadcast(as_slice(&numbers[index]), lengths[index]))))
    }
}

/// The optional outputs, besides the flow value and the sink side.
struct OutputFlags {
    source_side: bool,
    flows: bool,
    verify: bool,
}

struct CutResult<C: Number> {
    flow: C::Total,
    sink_side: Vec<bool>,
    source_side: Option<Vec<bool>>,
    flows: Option<Vec<C>>,
}

impl OutputFlags {
    fn new(arguments: &Arguments) -> Result<Self> {
        Ok(Self {
            source_side: arguments.get_flag("source_side")?,
            flows: arguments.get_flag("flows")?,
            verify: arguments.get_flag("verify")?,
        })
    }

    fn solve<C: Number>(
        &self,
        solver: &mut dyn CutSolver<C>,
        observer: Observer<Status>,
    ) -> Result<CutResult<C>> {
        let cut = solver.solve_with(&mut adapt_observer(observer))?;
        if self.verify {
            cut.verify()?;
        }
        Ok(CutResult {
            flow: cut.flow(),
            sink_side: cut.sink_side(),
            source_side: self.source_side.then(|| cut.source_side()),
            flows: self.flows.then(|| cut.flows().edges.iter().map(|edge| edge.flow).collect()),
        })
    }
}

impl<C: Number> CutResult<C> {
    fn into_fields<'py>(self, py: Python<'py>, shape: &[usize]) -> Result<Fields<'py>> {
        fields!(py,
            flow: to_number::<C>(py, self.flow)?,
            sink_side: to_numpy(py, shape, self.sink_side),
            source_side: self.source_side.map(|side| to_numpy(py, shape, side)),
            flows: self.flows.map(|flows| to_numpy(py, &[flows.len()], flows)),
        )
    }
}
