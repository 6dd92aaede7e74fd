//! Reads, writes and solves max-flow problems, in the capacity type that a file needs.

mod arrays;
mod dimacs;
mod network;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::ops::ControlFlow;
use std::path::Path;

pub use arrays::{GraphArrays, GridArrays};
use cocut_core::progress::Observer;
use cocut_flow::{Capacity, CutSolver, Progress, Total};
use ndarray::ArrayD;
pub use network::Network;

use crate::container::Container;
use crate::numbers::for_any_type;
use crate::{Amount, Error};

/// A file's problem, in the narrowest type that holds its capacities exactly.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs)]
pub enum FlowFile {
    I32(Problem<i32>),
    I64(Problem<i64>),
    F32(Problem<f32>),
    F64(Problem<f64>),
}

/// A max-flow problem as a file states it.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "there is one for each file")]
pub enum Problem<C> {
    /// A grid, from a `.npz` file.
    Grid(GridArrays<C>),
    /// A general graph, from a `.npz` file.
    Graph(GraphArrays<C>),
    /// A network with a source node and a sink node, from a DIMACS file.
    Network(Network<C>),
}

/// What to compute besides the flow's value and the smallest sink side.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Also find the smallest source side.
    pub source_side: bool,
    /// Also find the flow on each arc of a DIMACS network.
    pub arc_flows: bool,
    /// Also verify optimality, with [`Cut::verify`](cocut_flow::Cut::verify).
    pub verify: bool,
}

/// A maximum flow and its cuts. The sides have a grid's shape, or else one entry for each node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// The value of the flow, which is the cost of a minimum cut.
    pub flow: Amount,
    /// Whether each node is on the sink side of every minimum cut.
    pub sink_side: ArrayD<bool>,
    /// Whether each node is on the source side of every minimum cut, if requested.
    pub source_side: Option<ArrayD<bool>>,
    /// The flow on each arc of a network, in the file's order, if requested.
    pub arc_flows: Option<Vec<Amount>>,
    /// The name of the capacity type that the solver used.
    pub capacity_type: &'static str,
}

impl FlowFile {
    /// Reads a `.npz` or DIMACS file, detected by its contents.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read(BufReader::new(File::open(path)?))
    }

    /// Reads a `.npz` or DIMACS file. Only `.npz` seeks.
    pub fn read(reader: impl BufRead + Seek) -> Result<Self, Error> {
        match Container::detect(reader)? {
            Container::Arrays(mut npz) => arrays::read(&mut npz),
            Container::Text(mut reader) => dimacs::read(&mut reader),
        }
    }

    /// Whether the file was DIMACS, which a DIMACS solution requires.
    pub fn is_network(&self) -> bool {
        for_any_type!(Self, self, problem => matches!(problem, Problem::Network(_)))
    }

    /// Solves the problem, in a wider type if its own overflows.
    pub fn solve(&self, options: &Options) -> Result<Solution, Error> {
        self.solve_with(options, |_| ControlFlow::Continue(()))
    }

    /// Like [`solve`](Self::solve), with an observer that may stop it.
    pub fn solve_with(
        &self,
        options: &Options,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Solution, Error> {
        self.solve_dyn(options, &mut observer)
    }

    fn solve_dyn(
        &self,
        options: &Options,
        observer: Observer<Progress>,
    ) -> Result<Solution, Error> {
        let result = for_any_type!(Self, self, problem => problem.solve(options, observer));
        let overflowed = matches!(result, Err(cocut_flow::Error::Overflow { .. }));
        Ok(match self {
            Self::I32(problem) if overflowed => problem.widen::<i64>().solve(options, observer),
            Self::F32(problem) if overflowed => problem.widen::<f64>().solve(options, observer),
            _ => result,
        }?)
    }

    /// Writes the problem as DIMACS.
    ///
    /// The nodes of arrays keep their order, and the source and then the sink follow them. Negative
    /// terminal capacities are shifted, and a comment gives the offset to add to the flow.
    pub fn write_dimacs(&self, writer: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::I32(problem) => problem.widen::<i64>().write_dimacs(writer),
            Self::I64(problem) => problem.write_dimacs(writer),
            Self::F32(problem) => problem.widen::<f64>().write_dimacs(writer),
            Self::F64(problem) => problem.write_dimacs(writer),
        }
    }

    /// Writes a DIMACS solution. It must be this network's, found with `arc_flows`.
    pub fn write_solution(&self, writer: &mut dyn Write, solution: &Solution) -> io::Result<()> {
        for_any_type!(Self, self, problem => match problem {
            Problem::Network(network) => dimacs::write_solution(writer, network, solution),
            _ => Err(io::Error::other("only a DIMACS problem has a DIMACS solution")),
        })
    }
}

impl<C: Capacity> Problem<C> {
    /// Builds an editable solver for the problem.
    pub fn solver(&self) -> Result<Box<dyn CutSolver<C> + '_>, cocut_flow::Error> {
        Ok(match self {
            Self::Grid(grid) => grid.builder()?.build_any()?,
            Self::Graph(graph) => graph.solver()?,
            Self::Network(network) => Box::new(network.graph()?),
        })
    }

    fn solve(
        &self,
        options: &Options,
        observer: Observer<Progress>,
    ) -> Result<Solution, cocut_flow::Error> {
        let shape = match self {
            Self::Grid(grid) => grid.source.shape(),
            Self::Graph(graph) => &[graph.source.len()],
            Self::Network(network) => return network.solve(options, observer),
        };
        let mut solve = |solver: &mut dyn CutSolver<C>| {
            Solution::new(&solver.solve_with(observer)?, options, shape, &|side| side)
        };
        match (self.solver().and_then(|mut solver| solve(&mut *solver)), self) {
            // Without a wider type, the general solver still has a larger range than the grid solver.
            (Err(cocut_flow::Error::Overflow { wider: None, .. }), Self::Grid(grid)) => {
                solve(&mut grid.to_graph()?.graph()?)
            }
            (result, _) => result,
        }
    }

    fn widen<W: Capacity + From<C>>(&self) -> Problem<W> {
        let convert = |&value: &C| if value == C::INFINITE { W::INFINITE } else { value.into() };
        match self {
            Self::Grid(grid) => Problem::Grid(grid.map(convert)),
            Self::Graph(graph) => Problem::Graph(graph.map(convert)),
            Self::Network(network) => Problem::Network(network.map(convert)),
        }
    }

    fn write_dimacs(&self, writer: &mut dyn Write) -> io::Result<()> {
        let converted = match self {
            Self::Grid(grid) => grid.to_graph().and_then(|graph| Network::from_graph(&graph)),
            Self::Graph(graph) => Network::from_graph(graph),
            Self::Network(network) => return dimacs::write(writer, network, C::Total::ZERO),
        };
        let (network, offset) = converted.map_err(io::Error::other)?;
        dimacs::write(writer, &network, offset)
    }
}

impl Solution {
    /// `map_side` converts a side from the solver's nodes to the file's, which have `shape`.
    #[inline(never)]
    fn new<C: Capacity>(
        cut: &cocut_flow::Cut<'_, C>,
        options: &Options,
        shape: &[usize],
        map_side: &dyn Fn(Vec<bool>) -> Vec<bool>,
    ) -> Result<Self, cocut_flow::Error> {
        if options.verify {
            cut.verify()?;
        }
        let to_array = |side| ArrayD::from_shape_vec(shape, map_side(side)).expect("one per node");
        Ok(Self {
            flow: Amount::new::<C>(cut.flow()),
            sink_side: to_array(cut.sink_side()),
            source_side: options.source_side.then(|| to_array(cut.source_side())),
            arc_flows: None,
            capacity_type: C::NAME,
        })
    }
}
