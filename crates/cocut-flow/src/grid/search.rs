//! The kernel of the global relabel: one thread's levels of the search, and the heights they set.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{mask16x32, u16x32};

use super::bitset::{TileBitset, get_nonempty_rows};
use super::frontier::Frontier;
use super::layout::Layout;
use super::stencil::StaticStencil;
use super::tiles::{PendingRows, Plane};
use super::window::Window;

/// The statistics of a search. They do not depend on the thread count.
#[derive(Clone, Copy, Debug, Default)]
pub struct SearchResult {
    /// The last level that found a node.
    pub depth: usize,
    /// The last level that found excess, if any did.
    pub excess_depth: Option<usize>,
    /// The number of tile visits that found nodes.
    pub visits: usize,
}

/// One thread's part of a search.
pub struct SearchTask<'p> {
    pub frontier: &'p mut Frontier,
    pub owned: Range<usize>,
    pub heights: &'p mut [Plane<u16>],
    pub pending: &'p mut [PendingRows],
    pub searched: &'p mut [bool],
    pub result: SearchResult,
}

/// The bitsets that a search reads.
#[derive(Clone, Copy)]
pub struct ResidualGraph<'g> {
    pub layout: &'g Layout,
    pub unsaturated: &'g [TileBitset],
    pub excess: &'g [TileBitset],
    pub start: &'g [TileBitset],
    pub window: Option<Window>,
}

/// Searches a range of levels for one task.
#[inline(always)]
pub fn search<S: Simd, U: StaticStencil>(
    simd: S,
    graph: ResidualGraph<'_>,
    task: &mut SearchTask<'_>,
    levels: Range<usize>,
) {
    let ResidualGraph { layout, unsaturated, excess, start, window } = graph;
    let owned = task.owned.clone();
    if levels.start == 1 {
        let end = layout.tile_count().min(owned.end + layout.slab_len());
        task.frontier.start(
            simd,
            layout,
            owned.start.saturating_sub(layout.slab_len())..end,
            start,
            window,
        );
    }
    let (excess, heights) = (&excess[owned.clone()], &mut task.heights[..owned.len()]);
    let (pending, searched) = (&mut task.pending[..owned.len()], &mut task.searched[..owned.len()]);
    for level in levels {
        let height = level as u16;
        let (mut visits, mut excess_rows) = (0, 0);
        let has_grown = task.frontier.expand_level::<S, U>(
            simd,
            layout,
            unsaturated,
            #[inline(always)]
            |tile, found| {
                let index = tile.wrapping_sub(owned.start);
                if index < owned.len() {
                    write_heights(simd, &mut heights[index], found, height);
                    let active = get_nonempty_rows(found.load(simd) & excess[index].load(simd));
                    pending[index].active |= active;
                    searched[index] = true;
                    excess_rows |= active;
                    visits += 1;
                }
            },
        );
        if !has_grown {
            break;
        }
        task.result.visits += visits;
        if visits > 0 {
            task.result.depth = level;
        }
        if excess_rows != 0 {
            task.result.excess_depth = Some(level);
        }
    }
}

/// Sets the height of the nodes in `nodes`.
#[inline(always)]
pub fn write_heights<S: Simd>(simd: S, heights: &mut Plane<u16>, nodes: &TileBitset, height: u16) {
    let height = u16x32::splat(simd, height);
    let pairs: &mut [[u16; 32]; 8] = bytemuck::cast_mut(heights);
    for (pair, rows) in pairs.iter_mut().zip(nodes.0.as_chunks::<2>().0) {
        let bits = u64::from(rows[0]) | u64::from(rows[1]) << 16;
        let old = u16x32::load_array_ref(simd, pair);
        mask16x32::from_bitmask(simd, bits).select(height, old).store_array(pair);
    }
}
