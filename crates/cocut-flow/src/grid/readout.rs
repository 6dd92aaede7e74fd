//! Reading the solution in the caller's node order.

use std::ops::ControlFlow;

use cocut_core::memory;

use super::bitset::TileBitset;
use super::builder::check_offset;
use super::capacities::{Capacities, Field, Term};
use super::layout::Point;
use super::stencil::Step;
use super::{Grid, InstructionSet};
use crate::solver::Residual;
use crate::{Capacity, Edge, Error, Total};

/// The bits of each byte.
static BITS: [[bool; 8]; 256] = {
    let mut table = [[false; 8]; 256];
    let mut index = 0;
    while index < 8 * 256 {
        table[index / 8][index % 8] = (index / 8) >> (index % 8) & 1 == 1;
        index += 1;
    }
    table
};

impl<C: Capacity> Grid<'_, C> {
    /// For each node `p`, the residual capacity of the arc from `p` to `p + offset`.
    ///
    /// These are the residuals of the solver's pseudoflow, which need not be conserved at nodes;
    /// see [`Cut::flows`](crate::Cut::flows) for a flow that is. Infinite arcs appear as large
    /// values.
    #[inline(never)]
    pub fn residuals(&self, offset: &[isize]) -> Result<Vec<C>, Error> {
        let shape = self.layout.shape();
        check_offset(offset, shape)?;
        let mut values = memory::zeroed(self.layout.node_count())?;
        let step = self.layout.step(offset);
        if let Some(direction) = self.layout.stencil().steps.iter().position(|&s| s == step) {
            let tiles = self.tiles.view();
            self.gather(&mut values, |tile| {
                let plane = tiles.residuals(tile, direction);
                Some(|row: usize| plane[row])
            });
        }
        Ok(values)
    }

    /// Writes one value per node in row-major order, from a function that reads each tile's rows.
    #[inline(always)]
    fn gather<T: Copy, R: Fn(usize) -> [T; 16]>(
        &self,
        values: &mut [T],
        rows_of: impl Fn(usize) -> Option<R>,
    ) {
        if values.is_empty() {
            return;
        }
        let layout = &self.layout;
        let ([layers, rows, columns], stride) = (layout.extent, layout.lane_stride());
        for line in 0..layout.tiles[0] * layout.tiles[1] {
            let first = line * layout.tiles[2];
            let origin = layout.origin(first);
            let starts: [Option<usize>; 16] = std::array::from_fn(|row| {
                let start = layout.row_start(origin, row);
                (start[0] < layers && start[1] < rows).then(|| layout.node(start))
            });
            for x in (0..columns).step_by(16) {
                let Some(row_of) = rows_of(first + x / 16) else { continue };
                for (row, start) in starts.iter().enumerate() {
                    let Some(start) = start else { continue };
                    let (run, lanes) = (&mut values[start + x * stride..], row_of(row));
                    if stride == 1 && x + 16 <= columns {
                        run[..16].copy_from_slice(&lanes);
                    } else {
                        let run = run.iter_mut().step_by(stride).take(columns - x);
                        run.zip(lanes).for_each(|(value, lane)| *value = lane);
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn unpack_bitsets(&self, bitsets: &[TileBitset]) -> Vec<bool> {
        let mut members = vec![false; self.layout.node_count()];
        self.gather(&mut members, |tile| {
            let bitset = &bitsets[tile];
            (*bitset != TileBitset::EMPTY).then_some(|row: usize| {
                let (mut lanes, [low, high]) = ([false; 16], bitset.0[row].to_le_bytes());
                lanes[..8].copy_from_slice(&BITS[usize::from(low)]);
                lanes[8..].copy_from_slice(&BITS[usize::from(high)]);
                lanes
            })
        });
        members
    }

    #[inline(never)]
    fn read_field(&self, field: Field) -> Vec<C> {
        let mut values = vec![C::ZERO; self.layout.node_count()];
        self.gather(&mut values, |tile| {
            let plane = self.capacities.read_plane(&self.layout, field, tile);
            Some(move |row: usize| plane[row])
        });
        values
    }

    /// The net flow along the arc in `direction` from `tail`, given the edge's capacities.
    pub(super) fn get_edge_flow(
        &self,
        tail: Point,
        direction: usize,
        [forward_capacity, backward_capacity]: [C; 2],
    ) -> C {
        let residual = |point, direction: usize| {
            let slot = self.layout.slot(point);
            self.tiles.view().residuals(slot.tile, direction)[slot.row][slot.lane]
        };
        let head =
            self.layout.offset_point(tail, self.step(direction)).expect("the edge is on the grid");
        let [forward_capacity, backward_capacity] =
            [forward_capacity, backward_capacity].map(|capacity| capacity.lesser(self.limits.arc));
        // A float residual far above the flow has rounded it away, so read the smaller capacity's.
        let flow = if forward_capacity <= backward_capacity {
            forward_capacity - residual(tail, direction)
        } else {
            residual(head, direction ^ 1) - backward_capacity
        };
        flow.lesser(forward_capacity).greater(-backward_capacity)
    }

    /// A float residual far above the flow has rounded it away. Capacities above the cut's cost are
    /// irrelevant, so for floats this solves a copy with clipped capacities, and returns it with
    /// the limit.
    fn solve_clipped(&self) -> Option<(Grid<'static, C>, C)> {
        if C::EPSILON == 0.0 {
            return None;
        }
        let ceiling = C::from_f64(2.0 * self.compute_cut_cost().variable.to_f64());
        let max_capacity = ceiling.lesser(self.limits.arc);
        // A finite arc at the limit would be refused.
        let clipped_infinity =
            if max_capacity < self.limits.arc { max_capacity } else { C::INFINITE };
        let (source, sink) = self.all_terminals();
        let net =
            |(&source, &sink)| self.limits.net(source, sink).lesser(ceiling).greater(-ceiling);
        let nets: Vec<C> = source.iter().zip(&sink).map(net).collect();
        let arcs = (0..self.layout.directions()).map(|direction| {
            let mut arcs = self.read_field(Field::Arc(direction));
            let clip = |capacity: C| {
                if capacity < self.limits.arc {
                    capacity.lesser(max_capacity)
                } else {
                    clipped_infinity
                }
            };
            arcs.iter_mut().for_each(|capacity| *capacity = clip(*capacity));
            vec![Term { values: arcs.into(), is_indexed_by_head: false }]
        });
        let capacities = Capacities::new(nets.into(), C::ZERO.into(), arcs.collect());
        let mut grid = Grid::new(self.layout.clone(), capacities, InstructionSet::best()).ok()?;
        grid.run_push_relabel(&mut |_| ControlFlow::Continue(())).ok()?;
        Some((grid, max_capacity))
    }

    pub(super) fn step(&self, direction: usize) -> Step {
        self.layout.stencil().steps[direction]
    }
}

impl<C: Capacity> Residual<C> for Grid<'_, C> {
    fn sink_side(&self) -> Vec<bool> {
        self.unpack_bitsets(self.tiles.view().reached)
    }

    #[inline(never)]
    fn source_side(&self) -> Vec<bool> {
        self.unpack_bitsets(&self.find_source_side())
    }

    fn all_terminals(&self) -> (Vec<C>, Vec<C>) {
        (self.read_field(Field::Source), self.read_field(Field::Sink))
    }

    #[inline(never)]
    fn for_each_edge(&self, visit: &mut dyn FnMut(Edge<C>)) {
        let (layout, clipped) = (&self.layout, self.solve_clipped());
        for direction in (0..layout.directions()).step_by(2) {
            let [forward_capacity, backward_capacity] =
                [direction, direction + 1].map(|d| self.read_field(Field::Arc(d)));
            for (tail, &forward) in forward_capacity.iter().enumerate() {
                let point = layout.point_of_node(tail);
                if let Some(head) = layout.offset_point(point, self.step(direction)) {
                    let head = layout.node(head);
                    let backward = backward_capacity[head];
                    let (grid, max_capacity) = clipped
                        .as_ref()
                        .map_or((self, C::INFINITE), |(grid, max_capacity)| (grid, *max_capacity));
                    let flow = grid.get_edge_flow(
                        point,
                        direction,
                        [forward.lesser(max_capacity), backward.lesser(max_capacity)],
                    );
                    visit(Edge { tail, head, forward, backward, flow });
                }
            }
        }
    }
}
