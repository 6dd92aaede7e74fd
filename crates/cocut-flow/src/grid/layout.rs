//! The mapping between a grid's nodes and tiles.

use std::array;

use super::index::flat_index;
use super::stencil::{self, MAX_REACH, Stencil, Step};

/// Coordinates along the layer, row and lane axes.
pub type Point = [usize; 3];

/// Where a node is stored.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub tile: usize,
    pub row: usize,
    pub lane: usize,
}

/// A grid partitioned into tiles of 16 rows of 16 lanes, in row-major order.
///
/// There is no border of empty tiles. A step off the grid addresses an unrelated tile, which is
/// harmless because every arc that leaves the grid has zero capacity.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The caller's shape, padded in front to three axes.
    padded: [usize; 3],
    ndim: usize,
    /// The padded axis that serves as layers, rows and lanes.
    axes: [usize; 3],
    /// Nodes along the layers, rows and lanes.
    pub extent: Point,
    /// Tiles along the layers, rows and lanes.
    pub tiles: Point,
    steps: Vec<Step>,
    stencil: Stencil<'static>,
}

impl Layout {
    /// The layout with the least padding, or `None` if the offsets reach too far for any.
    pub fn new(shape: &[usize], offsets: &[&[isize]]) -> Option<Self> {
        if shape.len() > 3 {
            return None;
        }
        // Permuting the last axis makes reads strided, so it must save a sixth of the tiles.
        let cost = |layout: &Self| layout.tile_count() * if layout.axes[2] == 2 { 5 } else { 6 };
        [[0, 1, 2], [1, 0, 2], [0, 2, 1], [2, 0, 1], [1, 2, 0], [2, 1, 0]]
            .into_iter()
            .filter_map(|axes| Self::with_axes(shape, offsets, axes))
            .min_by_key(cost)
    }

    fn with_axes(shape: &[usize], offsets: &[&[isize]], axes: [usize; 3]) -> Option<Self> {
        let padded = pad(shape, 1);
        let extent = axes.map(|axis| padded[axis]);
        let layers = extent[0].clamp(1, 4).next_power_of_two();
        let requested: Vec<Step> =
            offsets.iter().map(|offset| permute_offset(offset, axes)).collect();
        let steps = stencil::list_directions(&requested, layers);
        let stencil = Stencil { steps: &[], ..Stencil::new(&steps, layers) };
        let size = [layers, stencil.rows(), 16];
        let tiles = array::from_fn(|axis| extent[axis].div_ceil(size[axis]));
        let fits = (0..3).all(|axis| stencil.reach[axis] <= MAX_REACH[axis]);
        fits.then_some(Self { padded, ndim: shape.len(), axes, extent, tiles, steps, stencil })
    }

    /// The caller's shape.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.padded[3 - self.ndim..]
    }

    #[inline(always)]
    pub fn stencil(&self) -> Stencil<'_> {
        Stencil { steps: &self.steps, ..self.stencil }
    }

    pub fn directions(&self) -> usize {
        self.steps.len()
    }

    pub fn node_count(&self) -> usize {
        self.extent.iter().product()
    }

    pub fn tile_count(&self) -> usize {
        self.tiles.iter().product()
    }

    /// The number of tiles in a slab.
    pub fn slab_len(&self) -> usize {
        if self.tiles[0] > 1 { self.tiles[1] * self.tiles[2] } else { self.tiles[2] }.max(1)
    }

    /// The fewest arcs on a path that crosses a slab.
    pub fn count_steps_across_slab(&self) -> usize {
        let Stencil { layers, reach, .. } = self.stencil;
        let (thickness, reach) =
            if self.tiles[0] > 1 { (layers, reach[0]) } else { (self.stencil.rows(), reach[1]) };
        thickness / reach.max(1)
    }

    /// The index of the tile `by` tiles away, which may be out of range.
    #[inline]
    pub fn offset_tile(&self, tile: usize, [z, y, x]: Step) -> usize {
        tile.wrapping_add_signed((z * self.tiles[1] as isize + y) * self.tiles[2] as isize + x)
    }

    /// A caller's offset along our axes.
    pub fn step(&self, offset: &[isize]) -> Step {
        permute_offset(offset, self.axes)
    }

    /// The caller's axis that runs along the lanes.
    pub fn lane_axis(&self) -> usize {
        (self.axes[2] + self.ndim).saturating_sub(3)
    }

    /// How far apart in the caller's numbering two nodes in adjacent lanes are.
    pub fn lane_stride(&self) -> usize {
        self.padded[self.axes[2] + 1..].iter().product()
    }

    /// Runs `visit` on the caller's coordinates of a point.
    #[inline]
    pub fn with_coordinates<T>(&self, point: Point, visit: impl FnOnce(&mut [usize]) -> T) -> T {
        let mut padded = [0; 3];
        (0..3).for_each(|axis| padded[self.axes[axis]] = point[axis]);
        visit(&mut padded[3 - self.ndim..])
    }

    pub fn coordinates(&self, point: Point) -> Vec<usize> {
        self.with_coordinates(point, |coordinates| coordinates.to_vec())
    }

    /// The caller's index of a point.
    #[inline]
    pub fn node(&self, point: Point) -> usize {
        self.with_coordinates(point, |coordinates| flat_index(coordinates, self.shape()))
    }

    pub fn point_of_node(&self, node: usize) -> Point {
        let [_, rows, columns] = self.padded;
        let padded = [node / (rows * columns), node / columns % rows, node % columns];
        self.axes.map(|axis| padded[axis])
    }

    /// The first point of a tile.
    #[inline]
    pub fn origin(&self, tile: usize) -> Point {
        let (line, x) = (tile / self.tiles[2], tile % self.tiles[2]);
        let (z, y) = (line / self.tiles[1], line % self.tiles[1]);
        [z * self.stencil.layers, y * self.stencil.rows(), x * 16]
    }

    /// The first point of a row of the tile at `origin`. It may lie off the grid.
    #[inline]
    pub fn row_start(&self, origin: Point, row: usize) -> Point {
        let (z, y) = self.stencil.split(row);
        [origin[0] + z as usize, origin[1] + y as usize, origin[2]]
    }

    pub fn point(&self, slot: Slot) -> Point {
        let [z, y, x] = self.row_start(self.origin(slot.tile), slot.row);
        [z, y, x + slot.lane]
    }

    pub fn slot(&self, [z, y, x]: Point) -> Slot {
        let (line, row) = self.stencil.locate(z as isize, y as isize);
        Slot { tile: self.offset_tile(0, [line[0], line[1], x as isize / 16]), row, lane: x % 16 }
    }

    /// The slot one step away from `slot`, which is meaningless if the step leaves the grid.
    #[inline]
    pub fn get_neighbor(&self, slot: Slot, [dz, dy, dx]: Step) -> Slot {
        let (z, y) = self.stencil.split(slot.row);
        let (line, row) = self.stencil.locate(z + dz, y + dy);
        let x = slot.lane as isize + dx;
        Slot {
            tile: self.offset_tile(slot.tile, [line[0], line[1], x >> 4]),
            row,
            lane: x as usize % 16,
        }
    }

    /// The point one step away, if both points are on the grid.
    #[inline]
    pub fn offset_point(&self, point: Point, step: Step) -> Option<Point> {
        let target: Point = array::from_fn(|axis| point[axis].wrapping_add_signed(step[axis]));
        (0..3).all(|axis| point[axis].max(target[axis]) < self.extent[axis]).then_some(target)
    }
}

fn pad<T: Copy>(values: &[T], padding: T) -> [T; 3] {
    let mut padded = [padding; 3];
    padded[3 - values.len()..].copy_from_slice(values);
    padded
}

fn permute_offset(offset: &[isize], axes: [usize; 3]) -> Step {
    let padded = pad(offset, 0);
    axes.map(|axis| padded[axis])
}
