//! The solver's state: the pseudoflow, the heights and the bitsets of every tile.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use cocut_core::memory::Buffer;

use super::bitset::TileBitset;
use super::layout::{Layout, Slot};
use super::worker_pool::WorkerPool;
use crate::{Capacity, Error};

/// One number for each node of a tile.
pub type Plane<C> = [[C; 16]; 16];

/// The height of a node that no search has reached.
pub const UNREACHED: u16 = u16::MAX;

/// The rows of a tile that need work, one bit each.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PendingRows {
    /// The rows that changed since their bitsets were computed.
    pub dirty: u16,
    /// The rows that may have an active node.
    pub active: u16,
}

/// All the tiles, in one allocation so that they share huge pages. [`Span`] describes the parts.
pub struct Tiles<C> {
    bytes: Buffer<u8>,
    directions: usize,
    pending: Vec<PendingRows>,
    searched: Vec<bool>,
    capacity: PhantomData<C>,
}

/// The parts of [`Tiles`] that a solved grid is read from.
pub struct View<'t, C> {
    pub directions: usize,
    pub planes: &'t [Plane<C>],
    pub unsaturated: &'t [TileBitset],
    pub excess: &'t [TileBitset],
    pub reached: &'t [TileBitset],
}

/// Exclusive access to a run of tiles, so that threads can each work on their own.
pub struct Span<'t, C> {
    pub tiles: Range<usize>,
    pub directions: usize,
    /// For each tile its signed excess (negative is a deficit), then each direction's residuals.
    /// Terminal arcs are not stored: they count as saturated.
    pub planes: &'t mut [Plane<C>],
    /// A lower bound on the distance to a deficit.
    pub heights: &'t mut [Plane<u16>],
    /// For each tile and direction, the nodes with residual capacity.
    pub unsaturated: &'t mut [TileBitset],
    pub excess: &'t mut [TileBitset],
    pub deficit: &'t mut [TileBitset],
    /// The nodes known to reach a deficit.
    pub reached: &'t mut [TileBitset],
    pub pending: &'t mut [PendingRows],
    /// Whether a search has gone past the tile's deficits since its heights were reset.
    pub searched: &'t mut [bool],
}

impl<C: Capacity> Tiles<C> {
    pub fn new(layout: &Layout) -> Result<Self, Error> {
        let (count, directions) = (layout.tile_count(), layout.directions());
        let tile_bytes: usize = Self::sizes(directions).iter().sum();
        Ok(Self {
            bytes: Buffer::zeroed(count.saturating_mul(tile_bytes))?,
            directions,
            pending: vec![PendingRows::zeroed(); count],
            searched: vec![true; count],
            capacity: PhantomData,
        })
    }

    /// The bytes per tile of each array in [`Span`], from `planes` to `reached`.
    #[inline]
    fn sizes(directions: usize) -> [usize; 6] {
        let (planes, bitset) = ((directions + 1) * size_of::<Plane<C>>(), size_of::<TileBitset>());
        [planes, size_of::<Plane<u16>>(), directions * bitset, bitset, bitset, bitset]
    }

    #[inline]
    pub fn view(&self) -> View<'_, C> {
        let mut rest = &self.bytes[..];
        let [planes, _, unsaturated, excess, _, reached] = Self::sizes(self.directions)
            .map(|size| rest.split_off(..size * self.pending.len()).expect("the sizes add up"));
        View {
            directions: self.directions,
            planes: cast_slice(planes),
            unsaturated: cast_slice(unsaturated),
            excess: cast_slice(excess),
            reached: cast_slice(reached),
        }
    }

    #[inline]
    pub fn span(&mut self) -> Span<'_, C> {
        let (count, mut rest) = (self.pending.len(), &mut self.bytes[..]);
        let [planes, heights, unsaturated, excess, deficit, reached] =
            Self::sizes(self.directions).map(|size| split_off_front(&mut rest, size * count));
        Span {
            tiles: 0..count,
            directions: self.directions,
            planes: cast_slice_mut(planes),
            heights: cast_slice_mut(heights),
            unsaturated: cast_slice_mut(unsaturated),
            excess: cast_slice_mut(excess),
            deficit: cast_slice_mut(deficit),
            reached: cast_slice_mut(reached),
            pending: &mut self.pending,
            searched: &mut self.searched,
        }
    }
}

impl<C> View<'_, C> {
    #[inline]
    pub fn residuals(&self, tile: usize, direction: usize) -> &Plane<C> {
        &self.planes[tile * (self.directions + 1) + 1 + direction]
    }
}

/// Splits `count` items off the front of a slice.
#[inline]
pub fn split_off_front<'t, T>(slice: &mut &'t mut [T], count: usize) -> &'t mut [T] {
    slice.split_off_mut(..count).expect("the slice covers every tile")
}

impl<'t, C: Capacity> Span<'t, C> {
    /// A node's excess, for changing it. The slot counts from the span's first tile.
    #[inline]
    pub fn excess_mut(&mut self, slot: Slot) -> &mut C {
        self.pending[slot.tile].dirty |= 1 << slot.row;
        &mut self.planes[slot.tile * (self.directions + 1)][slot.row][slot.lane]
    }

    /// A residual capacity, for changing it.
    #[inline]
    pub fn residual_mut(&mut self, slot: Slot, direction: usize) -> &mut C {
        self.pending[slot.tile].dirty |= 1 << slot.row;
        &mut self.planes[slot.tile * (self.directions + 1) + 1 + direction][slot.row][slot.lane]
    }

    pub fn reborrow(&mut self) -> Span<'_, C> {
        Span {
            tiles: self.tiles.clone(),
            directions: self.directions,
            planes: self.planes,
            unsaturated: self.unsaturated,
            excess: self.excess,
            deficit: self.deficit,
            reached: self.reached,
            heights: self.heights,
            pending: self.pending,
            searched: self.searched,
        }
    }

    /// Splits off the tiles before tile `end`.
    pub fn split_off_before(&mut self, end: usize) -> Self {
        let tiles = self.tiles.start..end.clamp(self.tiles.start, self.tiles.end);
        let count = tiles.len();
        self.tiles.start = tiles.end;
        Self {
            tiles,
            directions: self.directions,
            planes: split_off_front(&mut self.planes, count * (self.directions + 1)),
            unsaturated: split_off_front(&mut self.unsaturated, count * self.directions),
            excess: split_off_front(&mut self.excess, count),
            deficit: split_off_front(&mut self.deficit, count),
            reached: split_off_front(&mut self.reached, count),
            heights: split_off_front(&mut self.heights, count),
            pending: split_off_front(&mut self.pending, count),
            searched: split_off_front(&mut self.searched, count),
        }
    }

    /// Runs `work` on one partition of the tiles per thread, and returns the results in order.
    pub fn map_partitions<T: Send>(
        mut self,
        pool: &WorkerPool,
        work: &(dyn Fn(&mut Self) -> T + Sync),
    ) -> Vec<T> {
        let (end, count) = (self.tiles.end, pool.thread_count);
        let mut parts: Vec<_> =
            (1..=count).map(|part| (self.split_off_before(end * part / count), None)).collect();
        pool.for_each(&mut parts, &|_, (span, result)| *result = Some(work(span)));
        parts.into_iter().filter_map(|(_, result)| result).collect()
    }
}
