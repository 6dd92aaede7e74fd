//! The caller's capacities, read on demand in the form of tiles.

use std::collections::BTreeMap;
use std::ops::Range;
use std::slice;

use cocut_core::vectorize;
use fearless_simd::Simd;

use super::bitset::TileBitset;
use super::layout::{Layout, Point, Slot};
use super::stencil::Step;
use super::tiles::Plane;
use super::values::Values;
use crate::{Capacity, Error, Place};

/// The maximum number of tiles read at once: enough to stream, and few enough for the L1 cache.
pub const STRIP_TILES: usize = 16;

/// One of the capacities that every node has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Source,
    Sink,
    /// The arc in this direction of the stencil.
    Arc(usize),
}

/// Capacities for one field.
#[derive(Clone)]
pub struct Term<'a, C> {
    pub values: Values<'a, C>,
    /// Whether an arc's capacity is listed at its head rather than its tail.
    pub is_indexed_by_head: bool,
}

/// The current problem: the builder's values, overlaid with the edited tiles.
pub struct Capacities<'a, C> {
    pub source: Term<'a, C>,
    pub sink: Term<'a, C>,
    /// For each direction, the terms that add up to its capacities.
    pub arcs: Vec<Vec<Term<'a, C>>>,
    pub edits: BTreeMap<(Field, usize), Box<Plane<C>>>,
}

/// Splits `tiles` into strips: runs along the lanes, of at most [`STRIP_TILES`] tiles.
pub fn iter_strips(layout: &Layout, tiles: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let (line, mut next) = (layout.tiles[2], tiles.start);
    std::iter::from_fn(move || {
        let start = next;
        (start < tiles.end).then(|| {
            next = tiles.end.min(start + STRIP_TILES).min((start / line + 1) * line);
            start..next
        })
    })
}

impl<'a, C: Capacity> Capacities<'a, C> {
    pub fn new(source: Values<'a, C>, sink: Values<'a, C>, arcs: Vec<Vec<Term<'a, C>>>) -> Self {
        let [source, sink] =
            [source, sink].map(|values| Term { values, is_indexed_by_head: false });
        Self { source, sink, arcs, edits: BTreeMap::new() }
    }

    /// Reads a strip that starts at tile `first`. Nodes and arcs outside the grid read as zero.
    #[inline(never)]
    pub fn read<S: Simd>(
        &self,
        simd: S,
        layout: &Layout,
        field: Field,
        first: usize,
        strip: &mut [Plane<C>],
    ) {
        vectorize!(simd, self.copy_strip(layout, field, first, strip));
    }

    #[inline(always)]
    fn copy_strip(&self, layout: &Layout, field: Field, first: usize, strip: &mut [Plane<C>]) {
        let (terms, step) = match field {
            Field::Source => (slice::from_ref(&self.source), [0; 3]),
            Field::Sink => (slice::from_ref(&self.sink), [0; 3]),
            Field::Arc(direction) => (&self.arcs[direction][..], layout.stencil().steps[direction]),
        };
        let origin = layout.origin(first);
        let len = 16 * strip.len();
        // The lanes at which both ends of the arc are on the grid.
        let from = (-step[2] - origin[2] as isize).max(0) as usize;
        let to = (layout.extent[2] - origin[2]).saturating_sub(step[2].max(0) as usize).min(len);
        let mut scratch = [[C::ZERO; 16 * STRIP_TILES]; 2];
        let [line, term_scratch] = &mut scratch;
        for row in 0..16 {
            let [z, y, x] = layout.row_start(origin, row);
            let tail = [z, y, x + from];
            let head = layout.offset_point(tail, step).filter(|_| from < to);
            let (Some(head), [term, others @ ..]) = (head, terms) else {
                strip.iter_mut().for_each(|plane| plane[row] = [C::ZERO; 16]);
                continue;
            };
            let run = term.read(layout, tail, head, &mut term_scratch[..to - from]);
            let values = if run.len() == len && others.is_empty() {
                run
            } else {
                line[from..to].copy_from_slice(run);
                for term in others {
                    let run = term.read(layout, tail, head, &mut term_scratch[..to - from]);
                    line[from..to].iter_mut().zip(run).for_each(|(a, &b)| *a = add_arcs(*a, b));
                }
                &line[..len]
            };
            for (plane, lanes) in strip.iter_mut().zip(values.as_chunks().0) {
                plane[row] = *lanes;
            }
        }
        for (&(_, tile), plane) in self.edits.range((field, first)..(field, first + strip.len())) {
            strip[tile - first] = **plane;
        }
    }

    /// Reads one tile.
    #[inline(never)]
    pub fn read_plane(&self, layout: &Layout, field: Field, tile: usize) -> Plane<C> {
        let mut plane = [[[C::ZERO; 16]; 16]];
        self.copy_strip(layout, field, tile, &mut plane);
        plane[0]
    }

    /// A mutable reference to one capacity. The first edit in a tile copies its plane.
    pub fn entry(&mut self, layout: &Layout, field: Field, slot: Slot) -> &mut C {
        let key = (field, slot.tile);
        if !self.edits.contains_key(&key) {
            self.edits.insert(key, Box::new(self.read_plane(layout, field, slot.tile)));
        }
        &mut self.edits.get_mut(&key).expect("it was just inserted")[slot.row][slot.lane]
    }

    #[cold]
    pub fn find_invalid_terminal(
        &self,
        layout: &Layout,
        limits: Limits<C>,
        tiles: Range<usize>,
    ) -> Result<(), Error> {
        tiles.flat_map(|tile| TileBitset::FULL.slots(tile)).try_for_each(|slot| {
            let pair = [Field::Source, Field::Sink].map(|field| self.get(layout, field, slot));
            limits.check_terminals(layout, layout.point(slot), pair)
        })
    }

    #[cold]
    pub fn find_invalid_arc(
        &self,
        layout: &Layout,
        limits: Limits<C>,
        tiles: Range<usize>,
        direction: usize,
    ) -> Result<(), Error> {
        tiles.flat_map(|tile| TileBitset::FULL.slots(tile)).try_for_each(|slot| {
            let capacity = self.get(layout, Field::Arc(direction), slot);
            limits.check_arc(
                layout,
                layout.point(slot),
                layout.stencil().steps[direction],
                capacity,
            )
        })
    }

    pub fn get(&self, layout: &Layout, field: Field, slot: Slot) -> C {
        self.read_plane(layout, field, slot.tile)[slot.row][slot.lane]
    }
}

impl<C: Capacity> Term<'_, C> {
    #[inline(always)]
    fn read<'r>(&'r self, layout: &Layout, tail: Point, head: Point, out: &'r mut [C]) -> &'r [C] {
        layout.with_coordinates(if self.is_indexed_by_head { head } else { tail }, |start| {
            self.values.read_run(layout.shape(), start, layout.lane_axis(), out)
        })
    }
}

/// Adds two arc capacities. An invalid or too large operand gives a sum that fails validation too.
fn add_arcs<C: Capacity>(a: C, b: C) -> C {
    match (a >= C::ZERO, b >= C::ZERO) {
        (false, _) => a,
        (_, false) => b,
        _ if a == C::INFINITE || b == C::INFINITE => C::INFINITE,
        _ => C::from_total(a.total() + b.total()).unwrap_or(C::LARGEST),
    }
}

/// The finite values to which capacities are clipped.
///
/// The arcs of a node sum to less than `terminal`, which is less than half the type's range. So no
/// excess or residual can overflow, and a clipped terminal arc is never in a minimum cut.
#[derive(Clone, Copy)]
pub struct Limits<C> {
    /// The value that represents an infinite arc. Finite arcs are below it.
    pub arc: C,
    pub terminal: C,
}

impl<C: Capacity> Limits<C> {
    pub fn new(directions: usize) -> Self {
        let half_range = C::LARGEST.to_f64() * 0.499;
        // Floats take powers of two, which add no rounding of their own to the flows.
        let round_down = |limit: f64| {
            if C::EPSILON == 0.0 { limit } else { f64::from_bits(limit.to_bits() >> 52 << 52) }
        };
        let terminal = round_down(half_range);
        let arc = round_down(terminal / (directions as f64 + 0.01));
        Self { arc: C::from_f64(arc), terminal: C::from_f64(terminal) }
    }

    /// Source minus sink capacity, clipped.
    #[inline(always)]
    pub fn net(&self, source: C, sink: C) -> C {
        let net = source.saturating_sub(sink).lesser(self.terminal).greater(-self.terminal);
        let net = if source == C::INFINITE { self.terminal } else { net };
        if sink == C::INFINITE { -self.terminal } else { net }
    }

    #[inline(always)]
    pub fn are_valid_terminals(&self, source: C, sink: C) -> bool {
        let are_numbers = C::EPSILON == 0.0 || (source >= -C::LARGEST) & (sink >= -C::LARGEST);
        are_numbers & ((source != C::INFINITE) | (sink != C::INFINITE))
    }

    #[inline(always)]
    pub fn is_valid_arc(&self, capacity: C) -> bool {
        (capacity >= C::ZERO) & ((capacity < self.arc) | (capacity == C::INFINITE))
    }

    pub fn check_terminals(
        &self,
        layout: &Layout,
        point: Point,
        [s, t]: [C; 2],
    ) -> Result<(), Error> {
        if self.are_valid_terminals(s, t) {
            return Ok(());
        }
        let node = layout.coordinates(point);
        Err(if !self.are_valid_terminals(s, C::ZERO) {
            Error::NotANumber { place: Place::Source(node), value: s.to_f64() }
        } else if !self.are_valid_terminals(C::ZERO, t) {
            Error::NotANumber { place: Place::Sink(node), value: t.to_f64() }
        } else {
            Error::NoFiniteCut { place: Place::Node(node) }
        })
    }

    pub fn check_arc(
        &self,
        layout: &Layout,
        tail: Point,
        step: Step,
        capacity: C,
    ) -> Result<(), Error> {
        if self.is_valid_arc(capacity) {
            return Ok(());
        }
        let (place, value) = (locate_arc(layout, tail, step), capacity.to_f64());
        Err(if value > 0.0 {
            Error::overflow::<C>(place)
        } else if value.is_finite() {
            Error::NegativeCapacity { place, value }
        } else {
            Error::NotANumber { place, value }
        })
    }
}

pub fn locate_arc(layout: &Layout, tail: Point, step: Step) -> Place {
    let head = layout.offset_point(tail, step).expect("arcs off the grid have no capacity");
    Place::Arc(layout.coordinates(tail), layout.coordinates(head))
}
