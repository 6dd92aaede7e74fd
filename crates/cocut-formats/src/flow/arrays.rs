//! Grids and general graphs in `.npz` files.

use std::iter::zip;
use std::ops::Range;

use cocut_flow::{Capacity, CutSolver, Graph, GridBuilder, solver_for};
use ndarray::ArrayD;

use super::{FlowFile, Problem};
use crate::numbers::{make_variant, to_row_major};
use crate::numpy::Npz;
use crate::{Error, NumberType, Numbers};

/// A max-flow problem on a grid.
#[derive(Clone, Debug, PartialEq)]
pub struct GridArrays<C> {
    /// Each node's capacity from the source. Its shape is the grid's.
    pub source: ArrayD<C>,
    /// Each node's capacity to the sink.
    pub sink: ArrayD<C>,
    /// Offsets from a node to its neighbours, in the order of the axes.
    pub offsets: Vec<Vec<isize>>,
    /// `caps[k][p]` is the capacity from `p` to `p + offsets[k]`, if that is in the grid.
    pub caps: ArrayD<C>,
}

/// A max-flow problem on a general graph.
#[derive(Clone, Debug, PartialEq)]
pub struct GraphArrays<C> {
    /// Each node's capacity from the source.
    pub source: Vec<C>,
    /// Each node's capacity to the sink.
    pub sink: Vec<C>,
    /// Each edge's tail node.
    pub tail: Vec<u32>,
    /// Each edge's head node.
    pub head: Vec<u32>,
    /// Each edge's capacity from its tail to its head.
    pub cap: Vec<C>,
    /// Each edge's capacity from its head to its tail.
    pub rev_cap: Vec<C>,
}

impl<C: Capacity> GridArrays<C> {
    /// A builder that borrows the arrays.
    #[inline(never)]
    pub fn builder(&self) -> Result<GridBuilder<'_, C>, cocut_flow::Error> {
        let expected = [&[self.offsets.len()], self.source.shape()].concat();
        if self.caps.shape() != expected {
            let found = self.caps.shape().to_vec();
            return Err(cocut_flow::Error::Shape { what: "caps".into(), expected, found });
        }
        let builder = GridBuilder::new(self.source.shape()).terminals(&self.source, &self.sink);
        let arcs = self.offsets.iter().zip(self.caps.outer_iter());
        Ok(arcs.fold(builder, |builder, (offset, capacities)| builder.arcs(offset, capacities)))
    }

    /// The same problem as a general graph, with nodes in row-major order.
    #[inline(never)]
    pub fn to_graph(&self) -> Result<GraphArrays<C>, cocut_flow::Error> {
        let _ = self.builder()?;
        let axes = self.source.ndim();
        if axes == 0 || self.offsets.iter().any(|offset| offset.len() != axes) {
            let message = format!("`source` must have an axis, and each offset {axes} components");
            return Err(cocut_flow::Error::Invalid(message));
        }
        let (count, limit) = (self.source.len() as u128, Graph::<C>::MAX_NODES as u128);
        if count > limit {
            return Err(cocut_flow::Error::TooLarge { what: "nodes", count, limit });
        }
        let (source, sink) = (to_row_major(&self.source), to_row_major(&self.sink));
        let mut graph = GraphArrays::from_terminals(source.into(), sink.into());
        let (shape, caps) = (self.source.shape(), to_row_major(&self.caps));
        let get_capacities = |offset_index: usize| &caps[offset_index * self.source.len()..];
        let mut pending: Vec<usize> = (0..self.offsets.len()).rev().collect();
        while let Some(index) = pending.pop() {
            // An arc and its reverse form one edge.
            let (offset, forward) = (&self.offsets[index], get_capacities(index));
            let opposite: Vec<isize> = offset.iter().map(|step| step.wrapping_neg()).collect();
            let reverse = pending.iter().position(|&other| self.offsets[other] == opposite);
            let reverse = reverse.map(|position| get_capacities(pending.remove(position)));
            let flat_offset = compute_flat_offset(shape, offset);
            for tail in find_tail_ranges(shape, offset).flatten() {
                let head = tail.wrapping_add_signed(flat_offset);
                let capacities = [forward[tail], reverse.map_or(C::ZERO, |reverse| reverse[head])];
                if capacities != [C::ZERO; 2] {
                    graph.push_edge([tail as u32, head as u32], capacities);
                }
            }
        }
        Ok(graph)
    }

    pub(super) fn map<W>(&self, f: impl Fn(&C) -> W) -> GridArrays<W> {
        let [source, sink, caps] = [&self.source, &self.sink, &self.caps].map(|array| {
            let values = to_row_major(array).iter().map(&f).collect();
            ArrayD::from_shape_vec(array.shape(), values).expect("the element count is unchanged")
        });
        GridArrays { source, sink, offsets: self.offsets.clone(), caps }
    }
}

/// The difference in row-major index that `offset` makes.
fn compute_flat_offset(shape: &[usize], offset: &[isize]) -> isize {
    zip(shape, offset).fold(0, |sum, (&len, &step)| sum.wrapping_mul(len as _).wrapping_add(step))
}

/// For each row, the index range of the nodes whose neighbour at `offset` is in the grid.
fn find_tail_ranges(shape: &[usize], offset: &[isize]) -> impl Iterator<Item = Range<usize>> {
    let get_range = |axis: usize| {
        let (len, distance) = (shape[axis], offset[axis].unsigned_abs().min(shape[axis]));
        if offset[axis] < 0 { distance..len } else { 0..len - distance }
    };
    let last = shape.len() - 1;
    let row_count = shape.iter().product::<usize>() / shape[last].max(1);
    let has_neighbors = move |&(mut row): &usize| {
        (0..last).rev().all(|axis| {
            let coordinate = row % shape[axis];
            row /= shape[axis];
            get_range(axis).contains(&coordinate)
        })
    };
    let (Range { start, end }, width) = (get_range(last), shape[last]);
    (0..row_count).filter(has_neighbors).map(move |row| row * width + start..row * width + end)
}

impl<C: Capacity> GraphArrays<C> {
    pub(super) fn from_terminals(source: Vec<C>, sink: Vec<C>) -> Self {
        let (tail, head, cap, rev_cap) = Default::default();
        Self { source, sink, tail, head, cap, rev_cap }
    }

    #[inline]
    pub(super) fn push_edge(&mut self, [tail, head]: [u32; 2], [cap, rev_cap]: [C; 2]) {
        self.tail.push(tail);
        self.head.push(head);
        self.cap.push(cap);
        self.rev_cap.push(rev_cap);
    }

    /// The fastest solver for the problem, which is the grid solver if the edges form a grid.
    pub(super) fn solver(&self) -> Result<Box<dyn CutSolver<C> + '_>, cocut_flow::Error> {
        let Self { source, sink, tail, head, cap, rev_cap } = self;
        solver_for(source, sink, tail, head, cap, rev_cap)
    }

    /// The general solver for the problem, whose edges keep their order.
    pub fn graph(&self) -> Result<Graph<C>, cocut_flow::Error> {
        let Self { source, sink, tail, head, cap, rev_cap } = self;
        Graph::from_arrays(source, sink, tail, head, cap, rev_cap)
    }

    pub(super) fn map<W>(&self, f: impl Fn(&C) -> W) -> GraphArrays<W> {
        let [source, sink, cap, rev_cap] = [&self.source, &self.sink, &self.cap, &self.rev_cap]
            .map(|values| values.iter().map(&f).collect());
        GraphArrays { source, sink, tail: self.tail.clone(), head: self.head.clone(), cap, rev_cap }
    }
}

pub(super) fn read(npz: &mut Npz) -> Result<FlowFile, Error> {
    let is_grid = ["offsets", "caps"].iter().any(|name| npz.contains(name));
    if is_grid == ["tail", "head"].iter().any(|name| npz.contains(name)) {
        let message = "a max-flow problem has `source` and `sink`, and either `offsets` and `caps` \
                       (a grid) or `tail`, `head`, `cap` and `rev_cap` (a general graph)";
        return Err(Error::Invalid(message.into()));
    }
    let shape = npz.read_shape("source")?;
    npz.check_shape("sink", &shape, "as for `source`")?;
    if is_grid { read_grid(npz, &shape) } else { read_graph(npz) }
}

fn read_grid(npz: &mut Npz, shape: &[usize]) -> Result<FlowFile, Error> {
    if shape.is_empty() {
        return Err(Error::array("source", "must have a value for each node, got a scalar"));
    }
    let count = npz.read_shape("offsets")?.first().copied().unwrap_or(1);
    npz.check_shape("offsets", &[count, shape.len()], "offsets x axes")?;
    npz.check_shape("caps", &[&[count], shape].concat(), "offsets x grid shape")?;
    let steps = Vec::from_iter(npz.read_integers::<i32>("offsets")?.iter().map(|&d| d as isize));
    let offsets = steps.chunks(shape.len()).map(Vec::from).collect();
    let (number_type, [source, sink, caps]) = read_capacities(npz, ["source", "sink", "caps"])?;
    Ok(make_variant!(FlowFile, number_type, {
        let [source, sink, caps] = [source, sink, caps].map(Numbers::into_array);
        Problem::Grid(GridArrays { source, sink, offsets, caps })
    }))
}

fn read_graph(npz: &mut Npz) -> Result<FlowFile, Error> {
    let limits = [("source", Graph::<i32>::MAX_NODES), ("tail", Graph::<i32>::MAX_EDGES)];
    for (name, limit) in limits {
        let count = npz.read_shape(name)?.iter().product();
        if count > limit {
            return Err(Error::array(name, format!("length {count} exceeds the limit of {limit}")));
        }
        npz.check_shape(name, &[count], "one axis")?;
    }
    let (node_count, edge_shape) = (npz.read_shape("source")?[0], npz.read_shape("tail")?);
    for name in ["head", "cap", "rev_cap"] {
        npz.check_shape(name, &edge_shape, "as for `tail`")?;
    }
    let mut read_nodes = |name| {
        let nodes: Vec<u32> = npz.read_integers(name)?;
        let Some(edge) = nodes.iter().position(|&node| node as usize >= node_count) else {
            return Ok(nodes);
        };
        let message = format!("entry {edge}: node {} is out of range 0..{node_count}", nodes[edge]);
        Err(Error::array(name, message))
    };
    let (tail, head) = (read_nodes("tail")?, read_nodes("head")?);
    let (number_type, arrays) = read_capacities(npz, ["source", "sink", "cap", "rev_cap"])?;
    Ok(make_variant!(FlowFile, number_type, {
        let [source, sink, cap, rev_cap] = arrays.map(Numbers::into_vec);
        Problem::Graph(GraphArrays { source, sink, tail, head, cap, rev_cap })
    }))
}

fn read_capacities<const N: usize>(
    npz: &mut Npz,
    names: [&str; N],
) -> Result<(NumberType, [Numbers; N]), Error> {
    let arrays = names.iter().map(|name| npz.read_array(name)).collect::<Result<Vec<_>, _>>()?;
    let number_type = NumberType::find_narrowest(&Vec::from_iter(zip(names, &arrays)))?;
    Ok((number_type, arrays.try_into().expect("there is an array for each name")))
}
