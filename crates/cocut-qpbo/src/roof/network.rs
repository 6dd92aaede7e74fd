//! The implication network of a normal form: one layer with a node for each variable and, unless
//! flips make the energy submodular, its mirror image.

use std::iter::zip;

use cocut_flow::{CutSolver, EdgeId, Graph, Grid};

use super::edge::make_edge;
use super::grid_layout::{ArcArrays, GridLayout};
use crate::Result;
use crate::capacity_form::CapacityForm;
use crate::pair::Pair;
use crate::scaling::SolverCapacity;
use crate::union_find::Flips;

/// The node of a literal whose layer is not built.
pub const ABSENT: u32 = u32::MAX;

pub struct LiteralNetwork<N: SolverCapacity> {
    /// The nodes of each variable's `false` and `true`. The lower one is in the first layer.
    pub nodes: Vec<[u32; 2]>,
    pub solver: Solver<N>,
}

pub enum Solver<N: SolverCapacity> {
    Graph(Box<Graph<N>>),
    Grid(Box<Grid<'static, N>>, ArcArrays),
}

impl<N: SolverCapacity> Solver<N> {
    pub fn as_dyn(&mut self) -> &mut dyn CutSolver<N> {
        match self {
            Self::Graph(graph) => &mut **graph,
            Self::Grid(grid, _) => &mut **grid,
        }
    }
}

impl<N: SolverCapacity> LiteralNetwork<N> {
    pub fn new(form: &CapacityForm<N>, flips: Flips, layout: Option<&GridLayout>) -> Result<Self> {
        let layers = if flips.is_submodular { 1 } else { 2 };
        let layout = layout.filter(|layout| layout.supports_layers(layers));
        // The layers are interleaved: by node in a graph, and by slice in a grid.
        let slice = layout.map_or(1, GridLayout::slice_len);
        let mut nodes = Vec::with_capacity(form.unaries.len());
        let [mut source, mut sink] = [(); 2].map(|()| vec![N::ZERO; layers * form.unaries.len()]);
        let slices = form.unaries.chunks(slice).zip(flips.flipped.chunks(slice));
        for (index, (unaries, flipped)) in slices.enumerate() {
            for ((costs, &flipped), first) in zip(unaries, flipped).zip(index * layers * slice..) {
                let mut literal_nodes = [ABSENT; 2];
                for layer in 0..layers {
                    let (label, node) = (usize::from(flipped) ^ layer, first + layer * slice);
                    (source[node], sink[node]) = (costs[1 - label], costs[label]);
                    literal_nodes[label] = node as u32;
                }
                nodes.push(literal_nodes);
            }
        }

        let solver = if let Some(layout) = layout {
            let (builder, arc_arrays) = layout.build_arcs(&nodes, &form.pairs, layers);
            Solver::Grid(Box::new(builder.terminals(source, sink).build()?), arc_arrays)
        } else {
            let mut graph = Graph::new(source.len())?;
            graph.set_all_terminals(&source, &sink)?;
            graph.reserve_edges(layers * form.pairs.len())?;
            for pair in &form.pairs {
                for edge in (0..layers).map(|layer| make_edge(&nodes, pair, layer)) {
                    graph.add_edge(edge.tail, edge.head, edge.capacities[0], edge.capacities[1])?;
                }
            }
            Solver::Graph(Box::new(graph))
        };
        Ok(Self { nodes, solver })
    }

    /// Visits the selected pairs of a solved two-layer network, with whether each of their two
    /// implications has residual capacity in either layer.
    pub fn for_each_residual(
        &self,
        pairs: &[Pair<N>],
        is_selected: impl Fn(&Pair<N>) -> bool,
        mut visit: impl FnMut(&Pair<N>, [bool; 2]),
    ) -> Result<()> {
        let residuals = match &self.solver {
            Solver::Graph(_) => Vec::new(),
            Solver::Grid(grid, arc_arrays) => arc_arrays.read_residuals(grid)?,
        };
        for (index, pair) in pairs.iter().enumerate().filter(|(_, pair)| is_selected(pair)) {
            let mut is_unsaturated = [false; 2];
            for layer in 0..2 {
                let edge = make_edge(&self.nodes, pair, layer);
                let [forward, backward] = match &self.solver {
                    Solver::Graph(graph) => {
                        let solved = graph.edge(EdgeId((2 * index + layer) as u32))?;
                        [solved.flow < solved.forward, -solved.flow < solved.backward]
                    }
                    Solver::Grid(_, arc_arrays) => {
                        let arrays = arc_arrays.get_indices(pair.direction, layer, edge.head_layer);
                        let (forward, backward) = (&residuals[arrays[0]], &residuals[arrays[1]]);
                        [forward[edge.tail] > N::ZERO, backward[edge.head] > N::ZERO]
                    }
                };
                is_unsaturated[edge.label] |= forward | (edge.capacities[0] == N::INFINITE);
                is_unsaturated[1 - edge.label] |= backward;
            }
            visit(pair, is_unsaturated);
        }
        Ok(())
    }
}
