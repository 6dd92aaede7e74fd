//! Level-synchronous breadth-first search on tile bitsets, backwards along residual arcs.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u16x16};

use super::bitset::{TileBitset, get_nonempty_rows, iter_set_bits, shift_by_step};
use super::layout::Layout;
use super::row::inlined;
use super::stencil::{StaticStencil, Step};
use super::window::Window;

/// A search confined to a run of tiles.
///
/// Its arrays have a margin of empty, finished tiles at both ends, so every tile has neighbours.
#[derive(Default)]
pub struct Frontier {
    pub tiles: Range<usize>,
    margin: usize,
    reached: Vec<TileBitset>,
    /// Whether the next level must examine the tile.
    queued: Vec<u8>,
    /// Whether every node of the tile has been reached.
    finished: Vec<u8>,
    /// Every queued tile lies in this range of `queued`.
    bounds: Range<usize>,
    /// The tiles of the current level, and the nodes found in them.
    level: Vec<u32>,
    found: Vec<TileBitset>,
}

impl Frontier {
    /// Starts a search of `tiles` from the nodes in `reached`, which covers the whole grid.
    /// It finds nothing outside `window`.
    #[inline(always)]
    pub fn start<S: Simd>(
        &mut self,
        simd: S,
        layout: &Layout,
        tiles: Range<usize>,
        reached: &[TileBitset],
        window: Option<Window>,
    ) {
        self.margin = layout.offset_tile(0, [isize::from(layout.stencil().reach[0] > 0), 1, 1]);
        let len = (tiles.len() + 2 * self.margin + 1).next_multiple_of(64);
        let inner = self.margin..self.margin + tiles.len();
        self.reached.resize(len, TileBitset::EMPTY);
        self.reached[inner.clone()].copy_from_slice(&reached[tiles.clone()]);
        self.reached[inner.end..].fill(TileBitset::EMPTY);
        self.level.resize(len, 0);
        for flags in [&mut self.queued, &mut self.finished] {
            flags.clear();
            flags.resize(len, 1);
        }
        let runs = window.map_or(vec![tiles.clone()], |window| window.iter_runs(layout).collect());
        for run in runs {
            let (first, end) = (run.start.max(tiles.start), run.end.min(tiles.end));
            for (tile, reached) in (first..end).zip(&reached[first..]) {
                let is_finished = get_nonempty_rows(!reached.load(simd)) == 0;
                self.finished[tile - tiles.start + self.margin] = is_finished.into();
            }
        }
        (self.tiles, self.bounds) = (tiles, 0..len);
    }

    /// The reached nodes of some of the tiles.
    #[inline(always)]
    pub fn reached(&self, tiles: Range<usize>) -> &[TileBitset] {
        &self.reached[tiles.start - self.tiles.start + self.margin..][..tiles.len()]
    }

    /// Searches one level, and calls `visit` with each tile that has newly reached nodes. Returns
    /// whether there was any.
    #[inline(always)]
    pub fn expand_level<S: Simd, U: StaticStencil>(
        &mut self,
        simd: S,
        layout: &Layout,
        unsaturated: &[TileBitset],
        mut visit: impl FnMut(usize, &TileBitset),
    ) -> bool {
        let queued = self.dequeue(simd);
        let count = self.find_new_nodes::<S, U>(simd, layout, unsaturated, queued);
        let shift = self.tiles.start.wrapping_sub(self.margin);
        let (level, found) = (&self.level[..count], &self.found[..count]);
        self.bounds = match level {
            [] => 0..0,
            _ => level[0] as usize - self.margin..level[count - 1] as usize + self.margin + 1,
        };
        let state = (&mut self.reached[..], &mut self.queued[..], &mut self.finished[..]);
        for (&index, found) in level.iter().zip(found) {
            mark_reached::<S, U>(
                layout,
                index as usize,
                found.load(simd),
                state.0,
                state.1,
                state.2,
            );
            visit((index as usize).wrapping_add(shift), found);
        }
        count > 0
    }

    /// Merges the nodes that another search has reached in `tiles`.
    #[inline(always)]
    pub fn merge_reached<S: Simd, U: StaticStencil>(
        &mut self,
        simd: S,
        layout: &Layout,
        tiles: Range<usize>,
        from: &Self,
    ) {
        let first = tiles.start - self.tiles.start + self.margin;
        for (index, other_reached) in (first..).zip(from.reached(tiles)) {
            let new = other_reached.load(simd) & !self.reached[index].load(simd);
            if get_nonempty_rows(new) != 0 {
                mark_reached::<S, U>(
                    layout,
                    index,
                    new,
                    &mut self.reached,
                    &mut self.queued,
                    &mut self.finished,
                );
                self.bounds = 0..self.queued.len();
            }
        }
    }

    /// Moves the queued tiles to the front of `level`, in order, and counts them.
    #[inline(always)]
    fn dequeue<S: Simd>(&mut self, simd: S) -> usize {
        let blocks = self.bounds.start / 64..self.bounds.end.div_ceil(64);
        let queued = &mut self.queued.as_chunks_mut::<64>().0[blocks.clone()];
        let finished = &self.finished.as_chunks::<64>().0[blocks.clone()];
        let (level, mut count) = (&mut self.level[..], 0);
        for (block, (queued, finished)) in blocks.zip(queued.iter_mut().zip(finished)) {
            let pending = u8x64::load_array_ref(simd, queued)
                .simd_gt(u8x64::load_array_ref(simd, finished))
                .to_bitmask();
            *queued = [0; 64];
            for bit in iter_set_bits(pending) {
                level[count] = (64 * block + bit) as u32;
                count += 1;
            }
        }
        count
    }

    /// Finds the unreached nodes of the level's tiles that have a residual arc to a reached node.
    /// Compacts `level` to the tiles that have any, and returns their count.
    #[inline(always)]
    fn find_new_nodes<S: Simd, U: StaticStencil>(
        &mut self,
        simd: S,
        layout: &Layout,
        unsaturated: &[TileBitset],
        count: usize,
    ) -> usize {
        let stencil = U::stencil(layout.stencil());
        let directions = stencil.steps.len();
        if self.found.len() < count {
            self.found.resize(count, TileBitset::EMPTY);
        }
        let (level, found) = (&mut self.level[..count], &mut self.found[..count]);
        let (reached, margin) = (&self.reached[..], self.margin);
        let unsaturated = &unsaturated[self.tiles.start * directions..];
        let mut kept_count = 0;
        for position in 0..count {
            let index = level[position] as usize;
            let unsaturated = &unsaturated[(index - margin) * directions..][..directions];
            let load_reached = inlined(
                #[inline(always)]
                |by: Step| reached[layout.offset_tile(index, by)].load(simd),
            );
            let mut new = u16x16::splat(simd, 0);
            U::for_each(
                &stencil,
                #[inline(always)]
                |direction, step| {
                    new |= shift_by_step(&stencil, step, load_reached)
                        & unsaturated[direction].load(simd);
                },
            );
            new &= !load_reached([0; 3]);
            new.store_array(&mut found[kept_count].0);
            level[kept_count] = index as u32;
            kept_count += usize::from(get_nonempty_rows(new) != 0);
        }
        kept_count
    }
}

/// Marks nodes of the tile `index` as reached, and queues that tile and those which they border.
#[inline(always)]
fn mark_reached<S: Simd, U: StaticStencil>(
    layout: &Layout,
    index: usize,
    new: u16x16<S>,
    reached: &mut [TileBitset],
    queued: &mut [u8],
    finished: &mut [u8],
) {
    let stencil = U::stencil(layout.stencil());
    let all = reached[index].load(new.simd) | new;
    all.store_array(&mut reached[index].0);
    finished[index] = u8::from(get_nonempty_rows(!all) == 0);

    // For the tiles before, at and after this one along each axis: the rows that border them.
    let [rz, ry, rx] = stencil.reach;
    let by_lanes = [
        get_nonempty_rows(new & !(u16::MAX << rx)),
        get_nonempty_rows(new),
        get_nonempty_rows(new & !(u16::MAX >> rx)),
    ];
    let first_layer = u16::MAX / ((1 << stencil.layers) - 1);
    let first_layers = first_layer * ((1 << rz.min(stencil.layers)) - 1);
    let by_layers = [first_layers, u16::MAX, first_layers.reverse_bits()];
    let first_rows = !(u16::MAX << (ry * stencil.layers));
    let by_rows = [first_rows, u16::MAX, first_rows.reverse_bits()];
    let mut queue = inlined(
        #[inline(always)]
        |z: usize, y: usize, x: usize| {
            let axes = usize::from(z != 1) + usize::from(y != 1) + usize::from(x != 1);
            if (stencil.diagonal || axes < 2) && by_layers[z] != 0 {
                let adjacent =
                    layout.offset_tile(index, [z as isize - 1, y as isize - 1, x as isize - 1]);
                let borders = by_lanes[x] & by_rows[y] & by_layers[z] != 0;
                queued[std::hint::select_unpredictable(borders, adjacent, index)] = 1;
            }
        },
    );
    macro_rules! queue_neighbors {
        ($($z:literal $y:literal),*) => {$(
            queue($z, $y, 0);
            queue($z, $y, 1);
            queue($z, $y, 2);
        )*};
    }
    queue_neighbors!(0 0, 0 1, 0 2, 1 0, 1 1, 1 2, 2 0, 2 1, 2 2);
}

/// Adds to `reached` every node that has a path into it along `unsaturated`.
#[inline(always)]
pub fn extend_reached<S: Simd, U: StaticStencil>(
    simd: S,
    layout: &Layout,
    unsaturated: &[TileBitset],
    reached: &mut [TileBitset],
) {
    let mut frontier = Frontier::default();
    frontier.start(simd, layout, 0..reached.len(), reached, None);
    while frontier.expand_level::<S, U>(simd, layout, unsaturated, |_, _| {}) {}
    reached.copy_from_slice(frontier.reached(0..reached.len()));
}
