//! The graph of an energy: its variables and edges.

use std::ops::Range;

use crate::Error;
use crate::error::{check_count, check_shape, ensure, product};

/// The maximum number of variables, and of edges.
const MAX_COUNT: usize = i32::MAX as usize;

/// The variables of an energy, and the edges between them.
///
/// An edge has a direction, which matters only if the pair cost is not symmetric.
#[derive(Clone, Debug)]
pub struct Structure {
    variables: usize,
    pub(crate) topology: Topology,
}

#[derive(Clone, Debug)]
pub enum Topology {
    /// Edge `k * variables + p` joins `p` to its neighbour at `offsets[k]`, if there is one.
    Grid { shape: Vec<usize>, offsets: Vec<Vec<isize>> },
    /// The tail and the head of each edge.
    Graph(Vec<[usize; 2]>),
}

impl Structure {
    /// A grid in which each variable is joined to the next along each axis.
    ///
    /// Variables are numbered in row-major order.
    pub fn grid(shape: &[usize]) -> Result<Self, Error> {
        let step = |axis| (0..shape.len()).map(|other| isize::from(other == axis)).collect();
        let steps: Vec<Vec<isize>> = (0..shape.len()).map(step).collect();
        Self::grid_with_offsets(shape, &steps.iter().map(Vec::as_slice).collect::<Vec<_>>())
    }

    /// A grid in which each variable `p` is joined to `p + offset`, for each of the offsets.
    ///
    /// List one of each opposite pair: `[0, 1], [1, 0], [1, 1], [1, -1]` is 8-connected.
    pub fn grid_with_offsets(shape: &[usize], offsets: &[&[isize]]) -> Result<Self, Error> {
        ensure!(!shape.is_empty(), "`shape` must have at least one axis, got []");
        check_count("variables", product(shape.iter().map(|&len| len.max(1))), MAX_COUNT)?;
        let variables = shape.iter().product();
        check_count("edges", product([variables, offsets.len()]), MAX_COUNT)?;
        for offset in offsets {
            check_shape(&format!("the offset {offset:?}"), &[offset.len()], &[shape.len()])?;
            ensure!(offset.iter().any(|&step| step != 0), "offset {offset:?} must be non-zero");
        }
        let offsets = offsets.iter().map(|offset| offset.to_vec()).collect();
        Ok(Self { variables, topology: Topology::Grid { shape: shape.into(), offsets } })
    }

    /// A general graph. Parallel edges add up, and self-loops are ignored.
    pub fn graph(variables: usize, edges: impl Into<Vec<[usize; 2]>>) -> Result<Self, Error> {
        let edges = edges.into();
        check_count("variables", variables as u128, MAX_COUNT)?;
        check_count("edges", edges.len() as u128, MAX_COUNT)?;
        for (edge, p) in edges.iter().map(|&[p, q]| p.max(q)).enumerate() {
            ensure!(p < variables, "edge {edge}: variable {p} is out of range 0..{variables}");
        }
        Ok(Self { variables, topology: Topology::Graph(edges) })
    }

    /// A variable for each node index of a petgraph graph, and its edges in their own order.
    #[cfg(feature = "petgraph")]
    pub fn from_petgraph<G>(graph: G) -> Result<Self, Error>
    where
        G: petgraph::visit::IntoEdgeReferences + petgraph::visit::NodeIndexable,
    {
        use petgraph::visit::EdgeRef;
        let ends = |edge: G::EdgeRef| [edge.source(), edge.target()].map(|n| graph.to_index(n));
        Self::graph(graph.node_bound(), graph.edge_references().map(ends).collect::<Vec<_>>())
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.variables
    }

    /// The lengths of a grid's axes, or else just the number of variables.
    pub fn shape(&self) -> &[usize] {
        match &self.topology {
            Topology::Grid { shape, .. } => shape,
            Topology::Graph(_) => std::slice::from_ref(&self.variables),
        }
    }

    /// The number of weights. A grid has one per offset and variable, with the offset as the major
    /// index; weights of edges that leave the grid are ignored.
    pub fn edge_count(&self) -> usize {
        match &self.topology {
            Topology::Grid { offsets, .. } => offsets.len() * self.variables,
            Topology::Graph(edges) => edges.len(),
        }
    }

    /// Visits runs of edges: `(edges, p, q)` means that the first joins `p` to `q`, the next
    /// `p + 1` to `q + 1`, and so on.
    #[inline(always)]
    pub(crate) fn visit_runs(
        &self,
        edges: Range<usize>,
        mut visit: impl FnMut(Range<usize>, usize, usize),
    ) {
        match &self.topology {
            Topology::Graph(ends) => {
                for (edge, &[p, q]) in edges.clone().zip(&ends[edges]) {
                    if p != q {
                        visit(edge..edge + 1, p, q);
                    }
                }
            }
            Topology::Grid { .. } if edges.is_empty() => {}
            Topology::Grid { shape, offsets } => {
                let width = shape[shape.len() - 1];
                for row in edges.start / width..edges.end.div_ceil(width) {
                    let (k, first) = (row * width / self.variables, row * width % self.variables);
                    let Some((columns, shift)) = clip_row(shape, &offsets[k], first) else {
                        continue;
                    };
                    let start = edges.start.max(row * width + columns.start);
                    let end = edges.end.min(row * width + columns.end);
                    if start < end {
                        let p = start - k * self.variables;
                        visit(start..end, p, p.wrapping_add_signed(shift));
                    }
                }
            }
        }
    }

    /// Visits `(edge, p, q)` for each of `edges` that joins two variables.
    #[inline(always)]
    pub(crate) fn visit_edges(&self, edges: Range<usize>, mut f: impl FnMut(usize, usize, usize)) {
        self.visit_runs(
            edges,
            #[inline(always)]
            |run, p, q| {
                for (i, edge) in run.enumerate() {
                    f(edge, p + i, q + i);
                }
            },
        );
    }
}

/// The columns of the row at `first` that have a neighbour at `offset`, and the flat index offset.
fn clip_row(shape: &[usize], offset: &[isize], first: usize) -> Option<(Range<usize>, isize)> {
    let (mut columns, mut shift, mut stride) = (None, 0, 1);
    for (&len, &step) in shape.iter().zip(offset).rev() {
        let span = len.checked_sub(step.unsigned_abs())?;
        let inside = if step < 0 { len - span..len } else { 0..span };
        if columns.is_some() && !inside.contains(&(first / stride % len)) {
            return None;
        }
        columns.get_or_insert(inside);
        shift += step * stride as isize;
        stride *= len;
    }
    Some((columns?, shift))
}
