//! Loading capacities into tiles, and updating the bitsets from the tiles.

use std::ops::Range;

use cocut_core::vectorize;
use fearless_simd::prelude::*;

use super::bitset::{TileBitset, iter_set_bits};
use super::capacities::{Capacities, Field, Limits, STRIP_TILES, iter_strips};
use super::layout::Layout;
use super::row::{Lane, Row};
use super::search::write_heights;
use super::tiles::{Plane, Span, UNREACHED};
use crate::{Capacity, Error, Total};

/// Statistics of the loaded capacities.
#[derive(Clone, Copy, Default)]
pub struct LoadSummary<C: Capacity> {
    /// The sum of the source capacities, as clipped. Only kept for integers.
    pub source_total: C::Total,
    /// The largest magnitude of a net terminal or arc capacity that an edit has replaced.
    pub max_replaced: C,
    pub has_infinite_arcs: bool,
}

impl<C: Capacity> LoadSummary<C> {
    /// Merges the statistics of the grid's partitions, or returns their first error.
    pub fn merge(self, parts: Vec<Result<Self, Error>>) -> Result<Self, Error> {
        parts.into_iter().try_fold(self, |sum, part| {
            part.map(|part| Self {
                source_total: sum.source_total + part.source_total,
                max_replaced: sum.max_replaced.greater(part.max_replaced),
                has_infinite_arcs: sum.has_infinite_arcs | part.has_infinite_arcs,
            })
        })
    }
}

/// A node's contribution to [`LoadSummary::source_total`].
#[inline(always)]
pub fn get_source_term<C: Capacity>(source: C, sink: C, net: C) -> C::Total {
    if C::EPSILON == 0.0 {
        source.lesser(sink).total() + net.greater(C::ZERO).total()
    } else {
        Total::ZERO
    }
}

/// Reads and validates strips of tiles.
pub struct Reader<'r, S, C> {
    simd: S,
    layout: &'r Layout,
    capacities: &'r Capacities<'r, C>,
    limits: Limits<C>,
    buffers: [Vec<Plane<C>>; 2],
}

impl<'r, S: Simd, C: Capacity> Reader<'r, S, C> {
    pub fn new(simd: S, layout: &'r Layout, capacities: &'r Capacities<'r, C>) -> Self {
        let buffers = [(); 2].map(|()| vec![[[C::ZERO; 16]; 16]; STRIP_TILES.min(layout.tiles[2])]);
        Self { simd, layout, capacities, limits: Limits::new(layout.directions()), buffers }
    }

    /// The net terminal capacities of a strip, and its contribution to the source total.
    #[inline(never)]
    pub fn terminals(&mut self, strip: Range<usize>) -> Result<(&[Plane<C>], C::Total), Error> {
        let source_total = vectorize!(self.simd, self.read_terminals(strip.clone()))?;
        Ok((&self.buffers[0][..strip.len()], source_total))
    }

    #[inline(always)]
    fn read_terminals(&mut self, strip: Range<usize>) -> Result<C::Total, Error> {
        let (layout, limits) = (self.layout, self.limits);
        let [sources, sinks] = &mut self.buffers;
        let (sources, sinks) = (&mut sources[..strip.len()], &mut sinks[..strip.len()]);
        self.capacities.read(self.simd, layout, Field::Source, strip.start, sources);
        self.capacities.read(self.simd, layout, Field::Sink, strip.start, sinks);
        let (mut total, mut is_valid) = (C::Total::ZERO, true);
        let flat = sources.as_flattened_mut().as_flattened_mut();
        for (source, &sink) in flat.iter_mut().zip(sinks.as_flattened().as_flattened()) {
            let net = limits.net(*source, sink);
            is_valid &= limits.are_valid_terminals(*source, sink);
            total += get_source_term(*source, sink, net);
            *source = net;
        }
        if !is_valid {
            self.capacities.find_invalid_terminal(layout, limits, strip)?;
        }
        Ok(total)
    }
}

/// Sets a span to the zero flow.
#[inline(always)]
pub fn load<S: Simd, C: Lane>(
    simd: S,
    layout: &Layout,
    capacities: &Capacities<'_, C>,
    span: &mut Span<'_, C>,
) -> Result<LoadSummary<C>, Error> {
    let mut reader = Reader::new(simd, layout, capacities);
    let (limits, directions) = (reader.limits, span.directions);
    let zero = C::Row::splat(simd, C::ZERO);
    let mut summary = LoadSummary::default();
    for strip in iter_strips(layout, span.tiles.clone()) {
        let first = strip.start - span.tiles.start;
        let (net, source_total) = reader.terminals(strip.clone())?;
        summary.source_total += source_total;
        for (tile, net) in (first..).zip(net) {
            span.planes[tile * (directions + 1)] = *net;
            for (row, net) in net.iter().enumerate() {
                let net = C::Row::load(simd, net);
                span.excess[tile].0[row] = net.mask_gt(zero);
                span.deficit[tile].0[row] = zero.mask_gt(net);
            }
            span.pending[tile].dirty = 0;
            span.searched[tile] = true;
        }
        let arcs = &mut reader.buffers[0][..strip.len()];
        for direction in 0..directions {
            capacities.read(simd, layout, Field::Arc(direction), strip.start, arcs);
            let mut are_all_finite = true;
            for &capacity in arcs.as_flattened().as_flattened() {
                are_all_finite &= (capacity >= C::ZERO) & (capacity < limits.arc);
            }
            if !are_all_finite {
                let mut is_valid = true;
                for capacity in arcs.as_flattened_mut().as_flattened_mut() {
                    is_valid &= limits.is_valid_arc(*capacity);
                    *capacity = Total::lesser(*capacity, limits.arc);
                }
                if !is_valid {
                    capacities.find_invalid_arc(layout, limits, strip.clone(), direction)?;
                }
                summary.has_infinite_arcs = true;
            }
            for (tile, arcs) in (first..).zip(&*arcs) {
                let residuals = &mut span.planes[tile * (directions + 1) + 1 + direction];
                let unsaturated = &mut span.unsaturated[tile * directions + direction];
                for row in 0..16 {
                    let arcs = C::Row::load(simd, &arcs[row]);
                    arcs.store(&mut residuals[row]);
                    unsaturated.0[row] = arcs.mask_gt(zero);
                }
            }
        }
    }
    Ok(summary)
}

/// Checks the terminals of some tiles.
#[inline(always)]
pub fn check_terminals<S: Simd, C: Capacity>(
    simd: S,
    layout: &Layout,
    capacities: &Capacities<'_, C>,
    tiles: Range<usize>,
) -> Result<(), Error> {
    let mut reader = Reader::new(simd, layout, capacities);
    for strip in iter_strips(layout, tiles) {
        reader.terminals(strip)?;
    }
    Ok(())
}

/// Moves a span from the terminals of `old` to those of `new`, keeping its flow.
#[inline(always)]
pub fn replace_terminals<S: Simd, C: Capacity>(
    simd: S,
    layout: &Layout,
    [old, new]: [&Capacities<'_, C>; 2],
    span: &mut Span<'_, C>,
) -> Result<LoadSummary<C>, Error> {
    let (mut old, mut new) = (Reader::new(simd, layout, old), Reader::new(simd, layout, new));
    let mut summary = LoadSummary::<C>::default();
    for strip in iter_strips(layout, span.tiles.clone()) {
        let first = strip.start - span.tiles.start;
        let ((old, _), (new, source_total)) =
            (old.terminals(strip.clone())?, new.terminals(strip)?);
        summary.source_total += source_total;
        for (tile, (old, new)) in (first..).zip(old.iter().zip(new)) {
            let excess = span.planes[tile * (span.directions + 1)].as_flattened_mut();
            let (old, new) = (old.as_flattened(), new.as_flattened());
            let (mut changed, mut max_replaced) = (false, [C::ZERO; 16]);
            for row in 0..16 {
                for (lane, max_replaced) in max_replaced.iter_mut().enumerate() {
                    let index = 16 * row + lane;
                    let differs = old[index] != new[index];
                    excess[index] = if differs {
                        excess[index] - old[index] + new[index]
                    } else {
                        excess[index]
                    };
                    let magnitude = if differs { old[index].greater(-old[index]) } else { C::ZERO };
                    *max_replaced = max_replaced.greater(magnitude);
                    changed |= differs;
                }
            }
            summary.max_replaced = max_replaced.into_iter().fold(summary.max_replaced, C::greater);
            span.pending[tile].dirty |= if changed { u16::MAX } else { 0 };
        }
    }
    Ok(summary)
}

/// Updates the bitsets of dirty rows, and resets the search to the deficits.
///
/// The nodes in `fixed_sink_side` count as reached, but get no height.
#[inline(always)]
pub fn refresh<S: Simd, C: Lane>(
    simd: S,
    span: &mut Span<'_, C>,
    fixed_sink_side: Option<&[TileBitset]>,
) {
    let zero = C::Row::splat(simd, C::ZERO);
    let directions = span.directions;
    for tile in 0..span.tiles.len() {
        let dirty = span.pending[tile].dirty;
        span.pending[tile] = bytemuck::Zeroable::zeroed();
        if dirty == 0 && !span.searched[tile] {
            continue;
        }
        let planes = &span.planes[tile * (directions + 1)..][..directions + 1];
        let unsaturated = &mut span.unsaturated[tile * directions..][..directions];
        for row in iter_set_bits(dirty) {
            let row = row % 16;
            let excess = C::Row::load(simd, &planes[0][row]);
            span.excess[tile].0[row] = excess.mask_gt(zero);
            span.deficit[tile].0[row] = zero.mask_gt(excess);
            for (unsaturated, residuals) in unsaturated.iter_mut().zip(&planes[1..]) {
                unsaturated.0[row] = C::Row::load(simd, &residuals[row]).mask_gt(zero);
            }
        }
        let deficit = span.deficit[tile];
        span.searched[tile] = false;
        span.heights[tile] = [[UNREACHED; 16]; 16];
        write_heights(simd, &mut span.heights[tile], &deficit, 0);
        span.reached[tile] = match fixed_sink_side {
            Some(fixed_sink_side) => {
                fixed_sink_side[span.tiles.start + tile].combine(&deficit, |a, b| a | b)
            }
            None => deficit,
        };
    }
}
