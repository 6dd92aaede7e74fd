//! Approximate cuts of very large grids: banded graph cuts (Lombaert, Sun, Grady and Xu, ICCV
//! 2005).
//!
//! Blocks of nodes are contracted, the coarse grid is cut recursively, and only a narrow band
//! around the upsampled boundary is cut exactly.

use std::collections::BTreeMap;

use cocut_core::memory;

use super::builder::ArcLayer;
use super::index::{flat_index, flat_offset, write_coordinates};
use super::values::for_each_run;
use super::{GridBuilder, Values};
use crate::{Capacity, CutSolver, Error, Graph, Place};

/// Represents an infinite capacity on a coarse grid, where opposite constraints may share a node.
const COARSE_INFINITY: f32 = 1e24;

/// Options for [`GridBuilder::approximate_sink_side`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CoarseToFine {
    /// How many times to halve the grid. With none, the cut is exact.
    pub levels: usize,
    /// How far the cut may move at each level, in nodes of the level above. At least 1.
    pub band: usize,
}

impl Default for CoarseToFine {
    fn default() -> Self {
        Self { levels: 2, band: 1 }
    }
}

impl<C: Capacity> GridBuilder<'_, C> {
    /// An **approximate** minimum cut, in a fraction of the memory: for each node, whether it is
    /// on the sink side.
    ///
    /// Regions and necks thinner than the coarsest grid's nodes can be lost, and nothing bounds
    /// the extra cost. Hard constraints always hold.
    pub fn approximate_sink_side(&self, options: &CoarseToFine) -> Result<Vec<bool>, Error> {
        self.check()?;
        if options.band == 0 {
            return Err(Error::Invalid("`band` must be at least 1, got 0".into()));
        }
        let exact = || Ok(self.clone().build_any()?.solve()?.sink_side());
        if options.levels == 0 || self.shape.iter().all(|&len| len <= 2) || self.shape.contains(&0)
        {
            return exact();
        }
        // The exact solver reports invalid capacities, and handles a band that has no finite cut.
        let Some(coarse) = self.coarsen()? else { return exact() };
        let coarser = CoarseToFine { levels: options.levels - 1, ..*options };
        let labels = coarse.approximate_sink_side(&coarser)?;
        let band = find_boundary_band(&labels, &coarse.shape, options.band);
        let shape = coarse.shape.clone();
        drop(coarse);
        match self.refine(self.upsample(&labels, &shape), self.upsample(&band, &shape)) {
            Err(Error::NoFiniteCut { .. } | Error::Overflow { .. }) => exact(),
            result => result,
        }
    }

    /// The same problem with each block of two nodes along every axis merged into one.
    /// `None` if a capacity is not valid, or is beyond the range of `f32`.
    fn coarsen(&self) -> Result<Option<GridBuilder<'static, f32>>, Error> {
        let shape: Vec<usize> = self.shape.iter().map(|len| len.div_ceil(2)).collect();
        let (count, last) = (shape.iter().product(), shape.len() - 1);
        let mut is_valid = true;
        // Adds every second value of a run to consecutive blocks.
        let mut merge = |blocks: &mut [f32], start: &[usize], run: &[C], minimum: f32| {
            let first = start.iter().zip(&shape).fold(0, |flat, (x, len)| flat * len + x / 2);
            for (block, pair) in blocks[first..].iter_mut().zip(run.chunks(2)) {
                let (value, is_infinite) = (pair[0].to_f64() as f32, pair[0] == C::INFINITE);
                is_valid &= is_infinite | (value >= minimum) & (value <= 1e30);
                *block += if is_infinite { COARSE_INFINITY } else { value };
            }
        };
        let (mut point, zero_offset) = (vec![0; shape.len()], vec![0; shape.len()]);
        let mut terminals = [memory::zeroed(count)?, memory::zeroed(count)?];
        for (blocks, values) in terminals.iter_mut().zip([&self.source, &self.sink]) {
            for_each_run(&self.shape, &zero_offset, values, |start, run| {
                merge(blocks, start, run, -1e30);
                merge(blocks, start, &run[1..], -1e30);
                Ok(())
            })?;
        }
        let (mut arcs, mut inside) = (BTreeMap::new(), Vec::new());
        for ArcLayer { offset, capacities, is_symmetric } in self.iter_used_layers() {
            for_each_run(&self.shape, offset, capacities, |start, run| {
                point.copy_from_slice(start);
                for skip in 0..run.len().min(2) {
                    point[last] = start[last] + skip;
                    let step = point.iter().zip(offset).map(|(&x, d)| (x as isize % 2 + d) >> 1);
                    let key = (step.collect::<Vec<isize>>(), *is_symmetric);
                    let blocks = if key.0 == zero_offset {
                        &mut inside
                    } else {
                        arcs.entry(key).or_default()
                    };
                    if blocks.is_empty() {
                        *blocks = memory::zeroed(count)?;
                    }
                    merge(blocks, &point, &run[skip..], 0.0);
                }
                Ok(())
            })?;
        }
        let [source, sink] = terminals;
        let mut coarse = GridBuilder::new(&shape).terminals(source, sink);
        coarse.arc_layers.extend(arcs.into_iter().map(|((offset, is_symmetric), capacities)| {
            ArcLayer { offset, capacities: capacities.into(), is_symmetric }
        }));
        Ok(is_valid.then_some(coarse))
    }

    /// Gives each node the value of its block.
    fn upsample(&self, blocks: &[bool], coarse: &[usize]) -> Vec<bool> {
        let last = coarse.len() - 1;
        let mut nodes = vec![false; self.shape.iter().product()];
        let mut point = vec![0; coarse.len()];
        for (line, nodes) in nodes.chunks_mut(self.shape[last].max(1)).enumerate() {
            write_coordinates(line, &self.shape[..last], &mut point[..last]);
            point.iter_mut().for_each(|coordinate| *coordinate /= 2);
            for (pair, &block) in nodes.chunks_mut(2).zip(&blocks[flat_index(&point, coarse)..]) {
                pair.fill(block);
            }
        }
        nodes
    }

    /// Cuts the nodes in the band exactly, with all others contracted into the terminals.
    fn refine(
        &self,
        mut on_sink_side: Vec<bool>,
        mut in_band: Vec<bool>,
    ) -> Result<Vec<bool>, Error> {
        let shape = &self.shape[..];
        for (values, forbidden_side) in [(&self.source, true), (&self.sink, false)] {
            for_each_run(shape, &vec![0; shape.len()], values, |start, run| {
                let first = flat_index(start, shape);
                let nodes = in_band[first..].iter_mut().zip(&on_sink_side[first..]);
                for ((in_band, &side), &capacity) in nodes.zip(run) {
                    *in_band |= (capacity == C::INFINITE) & (side == forbidden_side);
                }
                Ok(())
            })?;
        }
        let band: Vec<usize> = (0..in_band.len()).filter(|&node| in_band[node]).collect();
        let mut graph = Graph::new(band.len())?;
        let mut ids: Vec<u32> = memory::zeroed_in_small_pages(in_band.len())?;
        band.iter().enumerate().for_each(|(id, &node)| ids[node] = id as u32);

        let value = |values: &Values<'_, C>, point: &mut [usize]| {
            values.read_run(shape, point, 0, &mut [C::ZERO])[0]
        };
        let (mut tail_point, mut lookup_point) = (vec![0; shape.len()], vec![0; shape.len()]);
        let arc_layers: Vec<_> = self.iter_used_layers().collect();
        for (id, &node) in band.iter().enumerate() {
            write_coordinates(node, shape, &mut tail_point);
            let mut read_value = |values| {
                lookup_point.copy_from_slice(&tail_point);
                value(values, &mut lookup_point)
            };
            graph.add_terminals(id, read_value(&self.source), read_value(&self.sink))?;
            for (layer, sign) in arc_layers.iter().flat_map(|layer| [(layer, 1), (layer, -1)]) {
                let shift_coordinate =
                    |axis: usize| tail_point[axis].wrapping_add_signed(sign * layer.offset[axis]);
                let other = node.wrapping_add_signed(sign * flat_offset(&layer.offset, shape));
                let on_grid = (0..shape.len()).all(|axis| shift_coordinate(axis) < shape[axis]);
                if !on_grid || (sign < 0 && in_band[other]) {
                    continue;
                }
                (0..shape.len()).for_each(|a| {
                    lookup_point[a] = if sign > 0 { tail_point[a] } else { shift_coordinate(a) }
                });
                let forward = value(&layer.capacities, &mut lookup_point);
                let backward = layer.get_reverse_capacity(forward);
                let (out, back) = if sign > 0 { (forward, backward) } else { (backward, forward) };
                match (in_band[other], on_sink_side[other]) {
                    (true, _) => drop(graph.add_edge(id, ids[other] as usize, out, back)?),
                    (false, true) => graph.add_terminals(id, C::ZERO, out)?,
                    (false, false) => graph.add_terminals(id, back, C::ZERO)?,
                }
            }
        }
        for (&node, side) in band.iter().zip(graph.solve()?.sink_side()) {
            on_sink_side[node] = side;
        }
        self.check_infinite_arcs(&on_sink_side)?;
        Ok(on_sink_side)
    }

    /// A long arc can cross the cut with both its ends outside the band.
    fn check_infinite_arcs(&self, on_sink_side: &[bool]) -> Result<(), Error> {
        for layer in
            self.iter_used_layers().filter(|layer| layer.offset.iter().any(|d| d.abs() > 2))
        {
            let step = flat_offset(&layer.offset, &self.shape);
            for_each_run(&self.shape, &layer.offset, &layer.capacities, |start, run| {
                let is_cut = (flat_index(start, &self.shape)..).zip(run).any(|(tail, &forward)| {
                    let sides = [tail, tail.wrapping_add_signed(step)].map(|n| on_sink_side[n]);
                    let paid = if sides[0] { layer.get_reverse_capacity(forward) } else { forward };
                    sides[0] != sides[1] && paid == C::INFINITE
                });
                if is_cut {
                    Err(Error::NoFiniteCut { place: Place::Node(start.to_vec()) })
                } else {
                    Ok(())
                }
            })?;
        }
        Ok(())
    }
}

/// The nodes within `width` of a node on the other side, along each axis at once.
fn find_boundary_band(labels: &[bool], shape: &[usize], width: usize) -> Vec<bool> {
    // Bit 0: a source-side node is within `width`. Bit 1: a sink-side node is.
    let mut nearby_sides: Vec<u8> = labels.iter().map(|&label| 1 << u8::from(label)).collect();
    let mut stride = 1;
    for &len in shape.iter().rev() {
        for _ in 0..width.min(len) {
            for line in nearby_sides.chunks_mut((stride * len).max(1)) {
                let (before, end) = (line.to_vec(), line.len() - stride);
                line[stride..].iter_mut().zip(&before).for_each(|(sides, other)| *sides |= other);
                line[..end]
                    .iter_mut()
                    .zip(&before[stride..])
                    .for_each(|(sides, other)| *sides |= other);
            }
        }
        stride *= len;
    }
    nearby_sides.into_iter().map(|sides| sides == 3).collect()
}
