//! The discharge kernel: push and relabel operations on a row of 16 nodes, without per-lane
//! branches.

use std::ops::Range;

use cocut_core::vectorize;
use fearless_simd::prelude::*;

use super::bitset::iter_set_bits;
use super::layout::Layout;
use super::row::{Lane, Row, inlined, load_heights, store_heights};
use super::stencil::{MAX_REACH, StaticStencil, Stencil};
use super::tiles::{Plane, Span, UNREACHED};

/// The maximum number of sweeps in one visit to a tile.
const MAX_SWEEPS: usize = 8;

/// Loading a tile takes about as long as sweeping this many rows.
const ROWS_PER_VISIT: usize = 8;

/// The maximum row count of a tile with its halo.
const HALO_ROWS: usize = (4 + 2 * MAX_REACH[0]) * (4 + 2 * MAX_REACH[1]);

/// The number of rows of scratch memory that a discharge needs.
///
/// It holds the heights of the tile and its halo, once for each lane shift so that all loads are
/// aligned. Then it holds each direction's outflow, which is zero between visits.
pub fn count_scratch_rows(stencil: &Stencil<'_>) -> usize {
    (2 * MAX_REACH[2] + 1) * HALO_ROWS + 16 * stencil.steps.len()
}

/// Discharges each active tile in `tiles` once, and returns the number of rows swept.
///
/// Nodes above `max_height` stay inactive. The span must include the neighbours of `tiles`.
#[inline(always)]
pub fn scan<S: Simd, C: Lane, U: StaticStencil>(
    simd: S,
    layout: &Layout,
    span: &mut Span<'_, C>,
    scratch: &mut [[C; 16]],
    tiles: Range<usize>,
    forward: bool,
    max_height: u16,
) -> usize {
    let stencil = U::stencil(layout.stencil());
    let (heights, outflow) = scratch.split_at_mut((2 * MAX_REACH[2] + 1) * HALO_ROWS);
    let mut discharger = TileDischarger::<S, C> {
        simd,
        layout,
        stencil,
        heights: heights.try_into().expect("the length matches"),
        outflow: &mut outflow.as_chunks_mut().0[..stencil.steps.len()],
        height_bound: C::Row::splat(simd, C::from_height(max_height + 1)),
    };
    let (first, count) = (tiles.start - span.tiles.start, tiles.len());
    let mut swept_rows = 0;
    for index in 0..count {
        let tile = first + if forward { index } else { count - 1 - index };
        if span.pending[tile].active != 0 {
            swept_rows += discharger.discharge::<U>(span, tile, forward);
        }
    }
    swept_rows
}

struct TileDischarger<'w, S: Simd, C: Lane> {
    simd: S,
    layout: &'w Layout,
    stencil: Stencil<'w>,
    heights: &'w mut [[C; 16]; (2 * MAX_REACH[2] + 1) * HALO_ROWS],
    outflow: &'w mut [Plane<C>],
    height_bound: C::Row<S>,
}

impl<S: Simd, C: Lane> TileDischarger<'_, S, C> {
    /// The index in `heights` of layer `z`, row `y`, shifted by `dx` lanes.
    #[inline(always)]
    fn get_halo_index(&self, z: isize, y: isize, dx: isize) -> usize {
        let [rz, ry, rx] = self.stencil.reach;
        let [rz, ry, rx] = [rz as isize, ry as isize, rx as isize];
        let row = (y + ry) * (self.stencil.layers as isize + 2 * rz) + z + rz;
        (row * (2 * rx + 1) + dx + rx) as usize
    }

    #[inline(always)]
    fn load_height(&self, z: isize, y: isize, dx: isize) -> C::Row<S> {
        Row::load(self.simd, &self.heights[self.get_halo_index(z, y, dx)])
    }

    #[inline(always)]
    fn discharge<U: StaticStencil>(
        &mut self,
        span: &mut Span<'_, C>,
        tile: usize,
        down: bool,
    ) -> usize {
        let stride = self.stencil.steps.len() + 1;
        self.load_halo(span.heights, tile);
        let planes = &mut span.planes[tile * stride..][..stride];
        let (mut swept_rows, mut pushed_rows, mut rows, mut down) =
            (0, 0u16, span.pending[tile].active, down);
        for _ in 0..MAX_SWEEPS {
            let active_rows = if down {
                self.sweep::<U, true>(planes, rows)
            } else {
                self.sweep::<U, false>(planes, rows)
            };
            for index in iter_set_bits(if down { active_rows.reverse_bits() } else { active_rows })
            {
                self.relabel::<U>(planes, (if down { 15 - index } else { index }) % 16);
            }
            swept_rows += active_rows.count_ones() as usize;
            pushed_rows |= active_rows;
            rows = self.dilate_rows(active_rows);
            down = !down;
            if rows == 0 {
                break;
            }
        }
        let mut active = 0;
        if rows != 0 {
            for row in 0..16 {
                active |= u16::from(self.is_active(planes, row)) << row;
            }
        }
        for row in 0..16 {
            let (z, y) = self.stencil.split(row);
            store_heights(
                &self.heights[self.get_halo_index(z, y, 0)],
                &mut span.heights[tile][row],
            );
        }
        span.pending[tile].active = active;
        span.pending[tile].dirty |= self.dilate_rows(pushed_rows);
        self.flush_outflow::<U>(span, tile, pushed_rows);
        swept_rows + ROWS_PER_VISIT
    }

    /// The rows that pushes from `rows` may have changed.
    #[inline(always)]
    fn dilate_rows(&self, mut rows: u16) -> u16 {
        let Stencil { layers, reach, .. } = self.stencil;
        for _ in 0..reach[0] {
            rows |= rows << 1 | rows >> 1;
        }
        for _ in 0..reach[1] {
            rows |= rows << layers | rows >> layers;
        }
        rows
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn load_halo(&mut self, heights: &[Plane<u16>], tile: usize) {
        let (simd, stencil, layout) = (self.simd, self.stencil, self.layout);
        let [rz, ry, rx] = stencil.reach.map(|reach| reach as isize);
        for y in -ry..stencil.rows() as isize + ry {
            for z in -rz..stencil.layers as isize + rz {
                let ([tz, ty], row) = stencil.locate(z, y);
                if !stencil.diagonal && tz != 0 && ty != 0 {
                    continue;
                }
                let load_row = inlined(
                    #[inline(always)]
                    |tx| {
                        let tile = layout.offset_tile(tile, [tz, ty, tx]).min(heights.len() - 1);
                        load_heights::<S, C>(simd, &heights[tile][row])
                    },
                );
                let center = load_row(0);
                center.store(&mut self.heights[self.get_halo_index(z, y, 0)]);
                if stencil.diagonal || (tz == 0 && ty == 0) {
                    let (before, after) = (load_row(-1), load_row(1));
                    for dx in 1..rx + 1 {
                        center
                            .shift_lanes(dx, after)
                            .store(&mut self.heights[self.get_halo_index(z, y, dx)]);
                        center
                            .shift_lanes(-dx, before)
                            .store(&mut self.heights[self.get_halo_index(z, y, -dx)]);
                    }
                }
            }
        }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn is_active(&self, planes: &[Plane<C>], row: usize) -> bool {
        let (z, y) = self.stencil.split(row);
        let zero = C::Row::splat(self.simd, C::ZERO);
        let excess = C::Row::load(self.simd, &planes[0][row]);
        excess.mask_gt(zero) & self.height_bound.mask_gt(self.load_height(z, y, 0)) != 0
    }

    /// Pushes from the active rows, starting at the first of `rows`, and returns those rows.
    ///
    /// Each row depends on the flow from the previous one. Relabelling after the sweep, and pushing
    /// in the sweep's direction first, keep all other work off that critical path.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn sweep<U: StaticStencil, const DOWN: bool>(
        &mut self,
        planes: &mut [Plane<C>],
        rows: u16,
    ) -> u16 {
        let row_at = |index: usize| (if DOWN { index } else { 15 - index }) % 16;
        let first = if DOWN { rows.trailing_zeros() } else { rows.leading_zeros() };
        let mut active_rows = 0u16;
        for row in (first as usize..16).map(row_at) {
            if self.is_active(planes, row) {
                self.push::<U, DOWN>(planes, row);
                active_rows |= 1 << row;
            }
        }
        active_rows
    }

    /// Pushes along the admissible arcs of every lane of a row.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn push<U: StaticStencil, const DOWN: bool>(&mut self, planes: &mut [Plane<C>], row: usize) {
        let (simd, stencil) = (self.simd, self.stencil);
        let zero = C::Row::splat(simd, C::ZERO);
        let (z, y) = stencil.split(row);
        let height = self.load_height(z, y, 0);
        let pushing_height = self.height_bound.select_gt(height, height, zero);
        let mut excess = C::Row::load(simd, &planes[0][row]);
        U::for_each(
            &stencil,
            #[inline(always)]
            |index, _| {
                // Even directions lead down, and the first pair is the one along the lanes.
                let pairs = stencil.steps.len() / 2;
                let direction = match index + 1 {
                    next if next < pairs => 2 * next,
                    next if next == pairs => 0,
                    _ => 2 * (index - pairs) + 1,
                } ^ usize::from(!DOWN);
                let [dz, dy, dx] = stencil.steps[direction];
                let residual = C::Row::load(simd, &planes[1 + direction][row]);
                let admissible =
                    pushing_height.select_gt(self.load_height(z + dz, y + dy, dx), residual, zero);
                let amount = excess.min(admissible).max(zero);
                excess = excess - amount;
                (residual - amount).store(&mut planes[1 + direction][row]);
                let (tile, target) = stencil.locate(z + dz, y + dy);
                let inside = (dz == 0 || tile[0] == 0) && (dy == 0 || tile[1] == 0);
                if inside {
                    let inflow = amount.shift_lanes(-dx, zero);
                    add_to::<S, C>(simd, &mut planes[1 + (direction ^ 1)][target], inflow);
                    if dz == 0 && dy == 0 {
                        excess = excess + inflow;
                    } else {
                        add_to::<S, C>(simd, &mut planes[0][target], inflow);
                    }
                }
                if !inside || dx != 0 {
                    add_to::<S, C>(simd, &mut self.outflow[direction][row], amount);
                }
            },
        );
        excess.store(&mut planes[0][row]);
    }

    /// Relabels the lanes of a row that have no deficit and no admissible arc.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn relabel<U: StaticStencil>(&mut self, planes: &[Plane<C>], row: usize) {
        let (simd, stencil) = (self.simd, self.stencil);
        let zero = C::Row::splat(simd, C::ZERO);
        let (z, y) = stencil.split(row);
        let (height, excess) = (self.load_height(z, y, 0), C::Row::load(simd, &planes[0][row]));
        let mut min_height = C::Row::splat(simd, C::from_height(UNREACHED - 1));
        U::for_each(
            &stencil,
            #[inline(always)]
            |direction, [dz, dy, dx]| {
                let residual = C::Row::load(simd, &planes[1 + direction][row]);
                min_height = residual.select_gt(
                    zero,
                    min_height.min(self.load_height(z + dz, y + dy, dx)),
                    min_height,
                );
            },
        );
        let relabeled = (min_height + Row::splat(simd, true.into())).max(height);
        let height = zero.select_gt(excess, height, relabeled);
        height.store(&mut self.heights[self.get_halo_index(z, y, 0)]);
        for dx in 1..stencil.reach[2] as isize + 1 {
            for dx in [dx, -dx] {
                // The lanes that belong to the adjacent tile keep their heights.
                let beyond =
                    self.load_height(z, y, dx).shift_lanes(-dx, self.load_height(z, y, dx));
                height
                    .shift_lanes(dx, beyond)
                    .store(&mut self.heights[self.get_halo_index(z, y, dx)]);
            }
        }
    }

    /// Applies the outflow of `pushed_rows` to the adjacent tiles.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn flush_outflow<U: StaticStencil>(
        &mut self,
        span: &mut Span<'_, C>,
        tile: usize,
        pushed_rows: u16,
    ) {
        let (simd, stencil, layout) = (self.simd, self.stencil, self.layout);
        let zero = C::Row::splat(simd, C::ZERO);
        let stride = stencil.steps.len() + 1;
        U::for_each(
            &stencil,
            #[inline(always)]
            |direction, [dz, dy, dx]| {
                let outflow = &mut self.outflow[direction];
                let mut add_inflow = inlined(
                    #[inline(always)]
                    |by: [isize; 3], row: usize, inflow: C::Row<S>| {
                        let tile = layout.offset_tile(tile, by);
                        let planes = &mut span.planes[tile * stride..][..stride];
                        add_to::<S, C>(simd, &mut planes[1 + (direction ^ 1)][row], inflow);
                        let excess = add_to::<S, C>(simd, &mut planes[0][row], inflow);
                        let gains_excess = excess.mask_gt(zero) & inflow.mask_gt(zero) != 0;
                        span.pending[tile].dirty |= 1 << row;
                        span.pending[tile].active |= u16::from(gains_excess) << row;
                    },
                );
                let edge_lanes = if dx < 0 { !(u16::MAX << -dx) } else { !(u16::MAX >> dx) };
                let mut leaving_rows = 0u16;
                let mut crossing_rows = 0u16;
                for (row, outflow) in outflow.iter().enumerate() {
                    let (z, y) = stencil.split(row);
                    let leaves = stencil.locate(z + dz, y + dy).0 != [0, 0];
                    leaving_rows |= u16::from(leaves) << row;
                    if dx != 0 {
                        let lanes = C::Row::load(simd, outflow).mask_gt(zero);
                        crossing_rows |= u16::from(lanes & edge_lanes != 0) << row;
                    }
                }
                for row in iter_set_bits(crossing_rows) {
                    let (z, y) = stencil.split(row);
                    let ([tz, ty], target) = stencil.locate(z + dz, y + dy);
                    let amount = C::Row::load(simd, &outflow[row % 16]);
                    add_inflow([tz, ty, dx.signum()], target, zero.shift_lanes(-dx, amount));
                }
                for row in iter_set_bits(leaving_rows & pushed_rows) {
                    let (z, y) = stencil.split(row);
                    let ([tz, ty], target) = stencil.locate(z + dz, y + dy);
                    let inflow = C::Row::load(simd, &outflow[row % 16]).shift_lanes(-dx, zero);
                    if inflow.mask_gt(zero) != 0 {
                        add_inflow([tz, ty, 0], target, inflow);
                        zero.store(&mut outflow[row % 16]);
                    }
                }
                if dx != 0 {
                    outflow.iter_mut().for_each(
                        #[inline(always)]
                        |row| zero.store(row),
                    );
                }
            },
        );
    }
}

#[inline(always)]
fn add_to<S: Simd, C: Lane>(simd: S, row: &mut [C; 16], amount: C::Row<S>) -> C::Row<S> {
    vectorize!(simd, {
        let sum = C::Row::load(simd, row) + amount;
        sum.store(row);
        sum
    })
}
