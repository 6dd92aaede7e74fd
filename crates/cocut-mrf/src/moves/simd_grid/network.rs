//! The flow network of a move in one window, built with SIMD and warm-started from stored flows.

use std::iter::zip;

use bytemuck::{cast_slice, cast_slice_mut};
use cocut_core::memory::prefetch;
use cocut_core::progress::Observer;
use cocut_core::{dispatch, vectorize};
use cocut_flow::{CutSolver, GridBuilder, Progress};
use cocut_qpbo::lanes::{Split, round};
use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, i32x16, mask32x16};

use super::costs::GridCosts;
use super::layout::{LANES, Layout, Window};
use super::storage::Width;
use crate::{Label, Result};

/// A strip's labels and flows. Index `origin` of a plane is the first of each flow slice.
pub struct State<'s> {
    pub layout: &'s Layout,
    pub costs: &'s GridCosts,
    pub ordered: bool,
    pub origin: usize,
    /// These two start a margin before the origin.
    pub labels: Vec<Label>,
    pub proposals: Vec<Label>,
    /// The unary cost of each variable's current label, from `origin` on.
    pub incurred: &'s mut [i32],
    /// For each offset and label, the flow of the last move that proposed that label to the tail.
    pub flows: Vec<&'s mut [i16]>,
}

/// Sixteen values on a cache line of their own.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([i32; LANES]);

/// A window's graph, in row-major order.
#[derive(Default)]
pub struct Network {
    /// The sink-side cost of each variable. Then, per offset, the forward arcs, the reverse arcs,
    /// and the constant that converts forward residuals to flows.
    planes: Vec<Line>,
    /// A ring buffer of recent rows: per offset, the unary terms and then the arcs of edge heads.
    heads: Vec<Line>,
    /// Whether each vector has entries in `heads`, which holds if any lane can move.
    can_move: Vec<bool>,
    /// For each vector, the lanes that are on the sink side if they stay.
    flipped: Vec<u16>,
    /// After `build`, the active lanes; after `cut`, the lanes that move.
    pub marked: Vec<u16>,
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[i32], index: usize) -> i32x16<S> {
    vectorize!(simd, i32x16::from_slice(simd, &values[index..index + LANES]))
}

#[inline(always)]
fn store<S: Simd>(vector: i32x16<S>, values: &mut [i32], index: usize) {
    vectorize!(vector.simd, vector.store_slice(&mut values[index..index + LANES]));
}

/// Takes the lanes of the bit mask `lanes` from `a`, and the others from `b`.
#[inline(always)]
fn blend<S: Simd>(lanes: u64, a: i32x16<S>, b: i32x16<S>) -> i32x16<S> {
    vectorize!(a.simd, mask32x16::from_bitmask(a.simd, lanes).select(a, b))
}

/// The label of the first of `lanes`, and the lanes that share it. Most vectors have few labels.
#[inline(always)]
fn find_group<S: Simd>(labels: i32x16<S>, stored: &[i32], lanes: u64) -> (usize, u64) {
    let label = stored[lanes.trailing_zeros() as usize];
    (label as usize, vectorize!(labels.simd, labels.simd_eq(label).to_bitmask()) & lanes)
}

/// Reads each of `lanes` from the plane of its label.
#[inline(always)]
fn gather<'p, S: Simd>(
    simd: S,
    labels: &[i32],
    mut lanes: u64,
    width: Width,
    plane: impl Fn(usize) -> &'p [i16],
) -> i32x16<S> {
    let (vector, mut values) = (load(simd, labels, 0), i32x16::splat(simd, 0));
    while lanes != 0 {
        let (label, group) = find_group(vector, labels, lanes);
        values = blend(group, width.load(simd, plane(label), 0), values);
        lanes &= !group;
    }
    values
}

/// The binary choices of one vector of variables.
#[derive(Clone, Copy)]
struct Choices<S: Simd> {
    /// The labels on the source side and on the sink side.
    sides: [i32x16<S>; 2],
    flipped: mask32x16<S>,
    movers: u64,
}

impl State<'_> {
    #[inline(always)]
    pub fn local(&self, point: [usize; 3]) -> usize {
        self.layout.index(point) + self.layout.margin - self.origin
    }

    #[inline(always)]
    fn choices<S: Simd>(&self, simd: S, index: usize) -> Choices<S> {
        let current = load(simd, cast_slice(&self.labels), index);
        let proposal = load(simd, cast_slice(&self.proposals), index);
        let flipped = proposal.simd_lt(current) & mask32x16::splat(simd, self.ordered);
        let sides = [flipped.select(proposal, current), flipped.select(current, proposal)];
        Choices { sides, flipped, movers: proposal.simd_ne(current).to_bitmask() }
    }

    /// Applies the proposals in `lanes` of the vector at `pixel`.
    #[inline(always)]
    pub fn accept<S: Simd>(&mut self, simd: S, pixel: usize, lanes: u16) {
        let (costs, local) = (self.costs, pixel - self.layout.margin);
        let (index, units) = (self.origin + local, costs.width.units());
        let plane =
            |label: usize| &costs.unaries[(label * self.layout.plane_len + index) * units..];
        let proposals: &[i32] = cast_slice(&self.proposals[pixel..pixel + LANES]);
        let new_costs = gather(simd, proposals, lanes.into(), costs.width, plane);
        let labels: &mut [i32] = cast_slice_mut(&mut self.labels[pixel..pixel + LANES]);
        store(blend(lanes.into(), load(simd, proposals, 0), load(simd, labels, 0)), labels, 0);
        store(
            blend(lanes.into(), new_costs, load(simd, self.incurred, local)),
            self.incurred,
            local,
        );
    }

    /// Reparametrises the edges of one offset whose tails start at `index`.
    #[inline(always)]
    fn split<S: Simd>(
        &self,
        simd: S,
        step: usize,
        index: usize,
        [p, q]: [Choices<S>; 2],
    ) -> Split<S> {
        let (layout, costs, local) = (self.layout, self.costs, index - self.layout.margin);
        let weights = &costs.weights[step * layout.plane_len + self.origin + local..][..LANES];
        let weights = f32x16::from_slice(simd, weights);
        let mut table = [[i32x16::splat(simd, 0); 2]; 2];
        for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            table[a][b] = round(costs.pair(simd, p.sides[a], q.sides[b]) * weights);
        }
        let proposals = cast_slice(&self.proposals[index..index + LANES]);
        let plane =
            |label: usize| &self.flows[step * costs.labels + label][local * costs.width.units()..];
        let flows = gather(simd, proposals, p.movers, costs.width, plane);
        Split::of(table, flows, [p.flipped, q.flipped])
    }
}

/// One row of a window.
#[derive(Clone, Copy)]
struct Row {
    window: Window,
    index: usize,
    start: [usize; 3],
    /// How many rows [`Network::heads`] holds: a power of two.
    ring_rows: usize,
}

impl Row {
    #[inline(always)]
    fn columns(self) -> usize {
        self.window.along(2).len()
    }

    /// The index in the ring buffer for `row` and offset `step`, out of `count` offsets.
    #[inline(always)]
    fn ring_index(self, row: usize, step: usize, count: usize) -> usize {
        2 * ((row & (self.ring_rows - 1)) * count + step) * self.columns()
    }
}

impl Network {
    /// Builds the window's graph. Edges that leave the window contribute only their stored flow.
    pub fn build(&mut self, state: &State<'_>, window: Window) {
        let (vectors, offsets) = (window.volume() / LANES, &state.layout.offsets);
        let [_, rows, columns] = window.shape();
        let lags = offsets.iter().map(|step| step.count_rows_to_head(rows).max(0) as usize);
        let ring_rows = (lags.max().unwrap_or(0) + 1).next_power_of_two();
        let grow_to = |lines: &mut Vec<Line>, len: usize| {
            lines.resize(len.max(lines.len()), Line::default());
        };
        grow_to(&mut self.planes, vectors * (1 + 3 * offsets.len()));
        grow_to(&mut self.heads, ring_rows * 2 * offsets.len() * columns / LANES);
        self.can_move.resize(vectors, false);
        self.flipped.resize(vectors, 0);
        self.marked.resize(vectors, 0);
        dispatch!(Level::new(), simd => {
            // Two passes per row avoid store-forwarding stalls on `heads`.
            for (row, [z, y]) in window.rows().enumerate() {
                let row = Row { window, index: row, start: [z, y, window.low[2]], ring_rows };
                self.add_forward_edges(simd, state, row);
                self.add_backward_edges(simd, state, row);
            }
        });
    }

    /// Computes a row's unary terms, and reparametrises the edges whose tails are in it.
    #[inline(always)]
    fn add_forward_edges<S: Simd>(&mut self, simd: S, state: &State<'_>, row: Row) {
        let (layout, len, columns) = (state.layout, row.window.volume(), row.columns());
        let (unaries, zero) = (&*state.costs.unaries, i32x16::splat(simd, 0));
        let (width, units) = (state.costs.width, state.costs.width.units());
        let (planes, heads) = (cast_slice_mut(&mut self.planes), cast_slice_mut(&mut self.heads));
        let first = state.local(row.start);
        for x in (0..columns).step_by(LANES) {
            let (pixel, slot) = (first + x, row.index * columns + x);
            let (tails, local) = (state.choices(simd, pixel), pixel - layout.margin);
            self.can_move[slot / LANES] = tails.movers != 0;
            self.flipped[slot / LANES] = tails.flipped.to_bitmask() as u16;
            if tails.movers == 0 {
                for plane in 0..=3 * layout.offsets.len() {
                    store(zero, planes, plane * len + slot);
                }
                continue;
            }
            let index = state.origin + local;
            let plane = |label: usize| &unaries[(label * layout.plane_len + index) * units..];
            // The same label planes are likely to be read two rows ahead.
            let proposal = state.proposals[pixel + tails.movers.trailing_zeros() as usize] as usize;
            let lookahead = 2 * layout.whole.high[2];
            prefetch(plane(proposal), lookahead * units);
            prefetch(state.incurred, local + lookahead);
            let proposals = cast_slice(&state.proposals[pixel..pixel + LANES]);
            let delta = gather(simd, proposals, tails.movers, width, plane)
                - load(simd, state.incurred, local);
            let delta = blend(tails.movers, delta, zero);
            let mut net = tails.flipped.select(zero - delta, delta);
            for (k, step) in layout.offsets.iter().enumerate() {
                prefetch(
                    state.flows[k * state.costs.labels + proposal],
                    (local + lookahead) * units,
                );
                prefetch(&state.costs.weights, k * layout.plane_len + index + lookahead);
                let split =
                    state.split(simd, k, pixel, [tails, state.choices(simd, pixel + step.shift)]);
                let head = row.ring_index(row.index, k, layout.offsets.len()) + x;
                net += split.unaries[0];
                store(split.unaries[1], heads, head);
                store(split.arcs[1], heads, head + columns);
                store(split.arcs[0], planes, (1 + 3 * k) * len + slot);
                store(split.flow_base, planes, (3 + 3 * k) * len + slot);
            }
            store(net, planes, slot);
        }
    }

    /// Adds the edges whose heads are in a row, and marks the active variables.
    #[inline(always)]
    fn add_backward_edges<S: Simd>(&mut self, simd: S, state: &State<'_>, row: Row) {
        let (offsets, len, columns) = (&state.layout.offsets, row.window.volume(), row.columns());
        let (planes, heads) = (cast_slice_mut(&mut self.planes), cast_slice(&self.heads));
        let (first, [z, y, _], window) = (state.local(row.start), row.start, row.window);
        let moving = |x: &usize| self.can_move[(row.index * columns + x) / LANES];
        for (k, step) in offsets.iter().enumerate() {
            let [dz, dy, dx] = step.offset;
            let has_tails = window.along(0).contains(&z.wrapping_add_signed(-dz))
                && window.along(1).contains(&y.wrapping_add_signed(-dy));
            let tails = row.index.wrapping_add_signed(-step.count_rows_to_head(window.shape()[1]));
            for x in (0..columns).step_by(LANES).filter(moving) {
                let (slot, tail) = (row.index * columns + x, x.wrapping_add_signed(-dx));
                let can_move = |x: usize| self.can_move[(tails * columns + x) / LANES];
                let (unary, arc) = if has_tails
                    && tail <= columns - LANES
                    && can_move(tail) & can_move(tail + LANES - 1)
                {
                    let head = row.ring_index(tails, k, offsets.len()) + tail;
                    (load(simd, heads, head), load(simd, heads, head + columns))
                } else {
                    let (index, before) = (first + x, first + x - step.shift);
                    let ends = [state.choices(simd, before), state.choices(simd, index)];
                    let split = state.split(simd, k, before, ends);
                    (split.unaries[1], split.arcs[1])
                };
                store(load(simd, planes, slot) + unary, planes, slot);
                store(arc, planes, (2 + 3 * k) * len + slot);
            }
        }
        for vector in row.index * columns / LANES..(row.index + 1) * columns / LANES {
            let (net, flipped) = (load(simd, planes, vector * LANES), self.flipped[vector]);
            let (above, below) = (net.simd_gt(0).to_bitmask(), net.simd_lt(0).to_bitmask());
            self.marked[vector] = above as u16 & flipped | below as u16 & !flipped;
        }
    }

    /// Cuts the graph, stores its flows, and marks the variables that move.
    pub fn cut(
        &mut self,
        state: &mut State<'_>,
        window: Window,
        observer: Observer<Progress>,
    ) -> Result<()> {
        let (layout, len) = (state.layout, window.volume());
        let plane = |index: usize| &cast_slice::<_, i32>(&self.planes)[index * len..][..len];
        let skipped = usize::from(layout.shape[0] == 1);
        let mut builder = GridBuilder::new(&window.shape()[skipped..]).terminals(plane(0), 0);
        for (k, step) in layout.offsets.iter().enumerate() {
            builder = builder.arcs(&step.offset[skipped..], plane(1 + 3 * k));
            builder = builder.arcs(&step.offset.map(|by| -by)[skipped..], plane(2 + 3 * k));
        }
        let mut grid = builder.build()?;
        let cut = grid.solve_with(observer)?;
        let mut current_energy = 0;
        for (nets, &lanes) in plane(0).chunks(LANES).zip(&self.flipped).filter(|(_, l)| **l != 0) {
            let get_cost =
                |(lane, &net): (usize, &i32)| i64::from(net) * i64::from(lanes >> lane & 1);
            current_energy += nets.iter().enumerate().map(get_cost).sum::<i64>();
        }
        debug_assert!(window.low[2].is_multiple_of(LANES) && len.is_multiple_of(LANES));
        if cut.flow() < current_energy {
            let sides = cut.sink_side();
            let sides: &[u8] = cast_slice(&sides);
            // The product gathers the low bits of eight bytes in its top byte.
            let pack =
                |bytes| (u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
            let vectors = sides.as_chunks::<8>().0.as_chunks::<2>().0;
            for ((marked, flipped), &halves) in zip(&mut self.marked, &self.flipped).zip(vectors) {
                *marked = u16::from_le_bytes(halves.map(pack)) ^ flipped;
            }
        } else {
            self.marked.fill(0);
        }
        for (k, step) in layout.offsets.iter().enumerate() {
            let residuals = grid.residuals(&step.offset[skipped..])?;
            let parts = [&residuals[..], plane(3 + 3 * k)];
            dispatch!(Level::new(), simd => store_flows(simd, state, window, k, parts));
        }
        Ok(())
    }
}

/// Stores the flows of the edges of offset `k` that have both ends in `window`.
#[inline(always)]
fn store_flows<S: Simd>(
    simd: S,
    state: &mut State<'_>,
    window: Window,
    k: usize,
    parts: [&[i32]; 2],
) {
    let ([dz, dy, dx], width) = (state.layout.offsets[k].offset, window.along(2).len());
    let inside =
        |axis, index: usize, by| window.along(axis).contains(&index.wrapping_add_signed(by));
    for (row, [z, y]) in window.rows().enumerate() {
        if !(inside(0, z, dz) && inside(1, y, dy)) {
            continue;
        }
        let first = state.local([z, y, window.low[2]]);
        for x in (0..width).step_by(LANES) {
            let (index, slot) = (first + x, row * width + x);
            let mut lanes = state.choices(simd, index).movers;
            lanes &= if x == 0 { 0xffff << (-dx).max(0) } else { 0xffff };
            lanes &= if x + LANES == width { 0xffff >> dx.max(0) } else { 0xffff };
            let flows = load(simd, parts[0], slot) + load(simd, parts[1], slot);
            let proposals: &[i32] = cast_slice(&state.proposals[index..index + LANES]);
            while lanes != 0 {
                let (label, group) = find_group(load(simd, proposals, 0), proposals, lanes);
                let plane = &mut state.flows[k * state.costs.labels + label];
                let (stored, local) = (state.costs.width, index - state.layout.margin);
                let previous = stored.load(simd, plane, local);
                stored.store(blend(group, flows, previous), plane, local);
                lanes &= !group;
            }
        }
    }
}
