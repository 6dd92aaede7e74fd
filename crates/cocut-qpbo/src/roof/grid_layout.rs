//! Layout of the implication network of a grid energy as one grid, for the SIMD max-flow solver.
//!
//! The layers are interleaved along the first of three axes: an image becomes `2 x H x W`, and a
//! volume `2D x H x W`. Pairs along rows come first in a normal form, so flips make all of them
//! submodular, and their edges stay within a layer.

use std::array;

use cocut_flow::{Grid, GridBuilder};

use super::edge::make_edge;
use crate::pair::Pair;
use crate::scaling::SolverCapacity;
use crate::{Cost, GridEnergy, Result};

type Offset = [isize; 3];

/// The shape and the directions of a grid energy, in three axes.
pub struct GridLayout {
    shape: [usize; 3],
    directions: Vec<Offset>,
}

/// The mapping from arcs to the capacity arrays of the solver's grid.
pub struct ArcArrays {
    /// Each array's offset, if any arc is in it.
    offsets: Vec<Option<Offset>>,
    /// The forward and backward arrays, by direction, the tail's layer and the head's layer.
    indices: Vec<[[[usize; 2]; 2]; 2]>,
}

impl GridLayout {
    /// `None` if the offsets are too long for the vectorised solver.
    #[inline(never)]
    pub fn new<C: Cost>(grid: &GridEnergy<C>) -> Option<Self> {
        let directions: Vec<Offset> =
            grid.group_by_direction().keys().map(|offset| pad_to_3d(offset, 0)).collect();
        let is_supported = directions.as_flattened().iter().all(|step| step.unsigned_abs() <= 2);
        is_supported.then(|| Self { shape: pad_to_3d(grid.shape(), 1), directions })
    }

    /// Whether the offsets stay within the solver's limit with this many interleaved layers.
    pub fn supports_layers(&self, layers: usize) -> bool {
        layers == 1 || self.directions.iter().all(|offset| offset[0].abs() <= 1)
    }

    /// The number of variables that share a coordinate along the first axis.
    pub fn slice_len(&self) -> usize {
        self.shape[1] * self.shape[2]
    }

    pub fn build_arcs<N: SolverCapacity>(
        &self,
        nodes: &[[u32; 2]],
        pairs: &[Pair<N>],
        layers: usize,
    ) -> (GridBuilder<'static, N>, ArcArrays) {
        let mut offsets = Vec::new();
        let mut index_of = |offset: Offset| {
            offsets.iter().position(|&known| known == offset).unwrap_or_else(|| {
                offsets.push(offset);
                offsets.len() - 1
            })
        };
        let by_layers = |&[z, y, x]: &Offset| {
            array::from_fn(|from| {
                array::from_fn(|to| {
                    let z = z * layers as isize + to as isize - from as isize;
                    [index_of([z, y, x]), index_of([-z, -y, -x])]
                })
            })
        };
        let indices: Vec<[[[usize; 2]; 2]; 2]> = self.directions.iter().map(by_layers).collect();

        let mut arrays = vec![Vec::new(); offsets.len()];
        for pair in pairs {
            let by_layer = &indices[usize::from(pair.direction)][..layers];
            for (layer, by_head_layer) in by_layer.iter().enumerate() {
                let edge = make_edge(nodes, pair, layer);
                let [forward, backward] = by_head_layer[edge.head_layer];
                if arrays[forward].is_empty() {
                    arrays[forward] = vec![N::ZERO; layers * nodes.len()];
                    arrays[backward] = vec![N::ZERO; layers * nodes.len()];
                }
                [arrays[forward][edge.tail], arrays[backward][edge.head]] = edge.capacities;
            }
        }

        let [depth, height, width] = self.shape;
        let mut builder = GridBuilder::new(&[layers * depth, height, width]);
        let mut arc_arrays = ArcArrays { offsets: Vec::new(), indices };
        for (offset, array) in offsets.into_iter().zip(arrays) {
            arc_arrays.offsets.push((!array.is_empty()).then_some(offset));
            if !array.is_empty() {
                builder = builder.arcs(&offset, array);
            }
        }
        (builder, arc_arrays)
    }
}

impl ArcArrays {
    #[inline]
    pub fn get_indices(&self, direction: u8, from_layer: usize, to_layer: usize) -> [usize; 2] {
        self.indices[usize::from(direction)][from_layer][to_layer]
    }

    /// The residual capacities in each array.
    pub fn read_residuals<N: SolverCapacity>(&self, grid: &Grid<'_, N>) -> Result<Vec<Vec<N>>> {
        let read = |offset: Offset| Ok(grid.residuals(&offset)?);
        self.offsets.iter().map(|offset| offset.map_or(Ok(Vec::new()), read)).collect()
    }
}

fn pad_to_3d<T: Copy>(values: &[T], fill_value: T) -> [T; 3] {
    let mut padded = [fill_value; 3];
    padded[3 - values.len()..].copy_from_slice(values);
    padded
}
