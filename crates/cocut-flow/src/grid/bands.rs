//! The schedule of tile discharges.
//!
//! The grid is partitioned into bands of slabs. Even and odd bands alternate, so concurrent bands
//! never access the same tile. The partition does not depend on the thread count, and so neither
//! does float rounding.

use std::ops::Range;
use std::sync::Mutex;

use cocut_core::memory::Buffer;

use super::discharge::count_scratch_rows;
use super::kernels::Discharger;
use super::layout::Layout;
use super::tiles::Span;
use super::worker_pool::{MIN_PARALLEL_TILES, WorkerPool};
use crate::{Capacity, Error};

/// Enough to balance the load across threads, and few enough that flow crosses them in few scans.
const BAND_COUNT: usize = 16;

struct Band<'t, C> {
    owned: Range<usize>,
    /// The owned tiles, and a halo of one slab on each side.
    span: Span<'t, C>,
    swept_rows: usize,
}

pub struct Bands<C> {
    /// The number of tiles in a band.
    len: usize,
    /// Working memory for each thread.
    scratch: Vec<Mutex<Buffer<C>>>,
    forward: bool,
}

impl<C: Capacity> Bands<C> {
    pub fn new(layout: &Layout, thread_count: usize) -> Result<Self, Error> {
        let (count, slab_len) = (layout.tile_count(), layout.slab_len());
        let len = if count < MIN_PARALLEL_TILES {
            count
        } else {
            (count / slab_len).div_ceil(BAND_COUNT).max(2) * slab_len
        };
        let scratch = (0..thread_count)
            .map(|_| Buffer::zeroed(16 * count_scratch_rows(&layout.stencil())).map(Into::into));
        Ok(Self { len, scratch: scratch.collect::<Result<_, _>>()?, forward: true })
    }

    /// Scans the tiles in alternating directions until `budget` rows are swept. Nodes above
    /// `max_height` stay inactive. Returns whether no active tile remained before that.
    pub fn discharge(
        &mut self,
        discharger: &dyn Discharger<C>,
        layout: &Layout,
        span: &mut Span<'_, C>,
        mut budget: usize,
        max_height: u16,
        pool: &WorkerPool,
    ) -> bool {
        while budget > 0 && span.pending.iter().any(|pending| pending.active != 0) {
            let mut rows = layout.tile_count() / 64;
            for parity in [0, 1] {
                let mut bands = self.split_active_bands(layout, span.reborrow(), parity);
                pool.for_each(&mut bands, &|thread, Band { owned, span, swept_rows }| {
                    let mut scratch = self.scratch[thread].lock().expect("no scan panics");
                    let scratch = scratch.as_chunks_mut().0;
                    *swept_rows = discharger.scan(
                        layout,
                        span,
                        scratch,
                        owned.clone(),
                        self.forward,
                        max_height,
                    );
                });
                rows += bands.iter().map(|band| band.swept_rows).sum::<usize>();
            }
            self.forward = !self.forward;
            budget = budget.saturating_sub(rows.max(1));
        }
        budget > 0
    }

    /// The bands of this parity that have an active tile.
    fn split_active_bands<'t>(
        &self,
        layout: &Layout,
        mut remaining: Span<'t, C>,
        parity: usize,
    ) -> Vec<Band<'t, C>> {
        let (count, slab_len) = (layout.tile_count(), layout.slab_len());
        let mut bands = Vec::new();
        for start in (parity * self.len..count).step_by(2 * self.len) {
            let tiles = start..count.min(start + self.len);
            remaining.split_off_before(start.saturating_sub(slab_len));
            let span = remaining.split_off_before(tiles.end + slab_len);
            let pending = &span.pending[start - span.tiles.start..][..tiles.len()];
            if pending.iter().any(|pending| pending.active != 0) {
                bands.push(Band { owned: tiles, span, swept_rows: 0 });
            }
        }
        bands
    }
}
