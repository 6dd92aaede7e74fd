//! The flow value, the extreme source side, and the check that no infinite arc is cut.

use fearless_simd::Simd;

use super::Grid;
use super::bitset::TileBitset;
use super::capacities::{Field, STRIP_TILES, iter_strips, locate_arc};
use super::layout::Slot;
use super::tiles::View;
use crate::{Capacity, Error, Place, Total};

/// The sum of the positive excess.
#[inline(always)]
pub fn sum_positive_excess<C: Capacity>(tiles: View<'_, C>) -> C::Total {
    let mut sum = C::Total::ZERO;
    for (planes, excess) in tiles.planes.chunks_exact(tiles.directions + 1).zip(tiles.excess) {
        if *excess != TileBitset::EMPTY {
            for &excess in planes[0].as_flattened() {
                sum += excess.greater(C::ZERO).total();
            }
        }
    }
    sum
}

/// The cost of a cut, in two parts.
pub struct CutCost<T> {
    /// The part common to all cuts: the sum of each node's smaller terminal capacity.
    pub fixed: T,
    pub variable: T,
}

impl<C: Capacity> Grid<'_, C> {
    /// For integers: the total source capacity minus the excess that cannot reach a deficit.
    pub(super) fn compute_integer_flow(&self) -> C::Total {
        self.summary.source_total - self.kernels.loader.sum_positive_excess(self.tiles.view())
    }

    /// For floats, where that subtraction would cancel: the sum of the capacities in the cut.
    pub(super) fn compute_cut_cost(&self) -> CutCost<C::Total> {
        let cost = self.kernels.loader.compute_terminal_cost(self);
        CutCost { variable: self.sum_arcs_in_cut(cost.variable), ..cost }
    }

    /// Adds to `sum` the capacities of the arcs into the smallest sink side.
    pub(super) fn sum_arcs_in_cut(&self, mut sum: C::Total) -> C::Total {
        self.for_each_cut_arc(self.tiles.view().reached, |_, _, arc| sum += arc.total());
        sum
    }

    #[inline(always)]
    pub(super) fn compute_terminal_cost<S: Simd>(&self, simd: S) -> CutCost<C::Total> {
        let strip_len = STRIP_TILES.min(self.layout.tiles[2]);
        let mut buffers = [(); 2].map(|()| vec![[[C::ZERO; 16]; 16]; strip_len]);
        let [mut fixed, mut variable] = [[C::Total::ZERO; 16]; 2];
        for strip in iter_strips(&self.layout, 0..self.layout.tile_count()) {
            let [sources, sinks] = buffers.each_mut().map(|buffer| &mut buffer[..strip.len()]);
            self.capacities.read(simd, &self.layout, Field::Source, strip.start, sources);
            self.capacities.read(simd, &self.layout, Field::Sink, strip.start, sinks);
            let sides = self.tiles.view().reached[strip].iter().flat_map(|bitset| bitset.0);
            let rows = sources.as_flattened().iter().zip(sinks.as_flattened());
            for (sink_side, (source, sink)) in sides.zip(rows) {
                for lane in 0..16 {
                    let minimum = source[lane].lesser(sink[lane]).total();
                    let on_sink_side = u32::from(sink_side) & 1 << lane != 0;
                    let paid = if on_sink_side { source[lane] } else { sink[lane] };
                    fixed[lane] += minimum;
                    variable[lane] += paid.total() - minimum;
                }
            }
        }
        CutCost { fixed: fixed.into_iter().sum(), variable: variable.into_iter().sum() }
    }

    fn for_each_cut_arc(&self, sink_side: &[TileBitset], mut visit: impl FnMut(Slot, usize, C)) {
        let layout = &self.layout;
        let mut cut_tails = vec![TileBitset::EMPTY; layout.directions()];
        for (tile, sinks) in
            sink_side.iter().enumerate().filter(|(_, sinks)| **sinks != TileBitset::FULL)
        {
            self.kernels.searcher.shift_bitsets(layout, tile, sink_side, 1, &mut cut_tails);
            for (direction, tails) in cut_tails.iter().enumerate() {
                let tails = tails.combine(sinks, |tails, sinks| tails & !sinks);
                if tails != TileBitset::EMPTY {
                    let arcs = self.capacities.read_plane(layout, Field::Arc(direction), tile);
                    for tail in tails.slots(tile) {
                        visit(tail, direction, arcs[tail.row][tail.lane]);
                    }
                }
            }
        }
    }

    /// Infinite arcs were clipped for the solve. That is exact if neither extreme cut contains one.
    pub(super) fn check_infinite_arcs(&self) -> Result<(), Error> {
        let mut largest_sink_side = self.find_source_side();
        largest_sink_side.iter_mut().for_each(|bitset| bitset.0 = bitset.0.map(|row| !row));
        let mut cut_arc = None;
        for sink_side in [self.tiles.view().reached, &largest_sink_side] {
            self.for_each_cut_arc(sink_side, |tail, direction, capacity| {
                if capacity == C::INFINITE {
                    cut_arc.get_or_insert((tail, direction));
                }
            });
        }
        let Some((tail, direction)) = cut_arc else { return Ok(()) };
        let step = self.layout.stencil().steps[direction];
        Err(match self.find_infinite_path_start() {
            Some(place) => Error::NoFiniteCut { place },
            None => Error::overflow::<C>(locate_arc(&self.layout, self.layout.point(tail), step)),
        })
    }

    fn find_infinite_path_start(&self) -> Option<Place> {
        let layout = &self.layout;
        let infinite = |field, tile| {
            let is_infinite = |row: [C; 16]| {
                row.iter().rev().fold(0, |bits, &c| bits << 1 | u16::from(c == C::INFINITE))
            };
            TileBitset(self.capacities.read_plane(layout, field, tile).map(is_infinite))
        };
        let mut tiles = 0..layout.tile_count();
        let arcs = |tile| (0..layout.directions()).map(move |d| infinite(Field::Arc(d), tile));
        let unsaturated: Vec<TileBitset> = tiles.clone().flat_map(arcs).collect();
        let mut reached: Vec<TileBitset> =
            tiles.clone().map(|t| infinite(Field::Sink, t)).collect();
        self.kernels.searcher.extend_reached(layout, &unsaturated, &mut reached);
        let start = tiles.find_map(|tile| {
            infinite(Field::Source, tile).combine(&reached[tile], |a, b| a & b).slots(tile).next()
        })?;
        Some(Place::Node(layout.coordinates(layout.point(start))))
    }

    /// The nodes that excess can reach, by a search of the reversed residual graph.
    pub(super) fn find_source_side(&self) -> Vec<TileBitset> {
        let (layout, directions) = (&self.layout, self.layout.directions());
        let mut reversed = vec![TileBitset::EMPTY; self.tiles.view().unsaturated.len()];
        for (tile, reversed) in reversed.chunks_mut(directions).enumerate() {
            self.kernels.searcher.shift_bitsets(
                layout,
                tile,
                self.tiles.view().unsaturated,
                directions,
                reversed,
            );
        }
        let mut reached = self.tiles.view().excess.to_vec();
        self.kernels.searcher.extend_reached(layout, &reversed, &mut reached);
        reached
    }
}
