//! Sets of a tile's nodes, and their shifts by stencil steps.

use bytemuck::{Pod, Zeroable};
use cocut_core::vectorize;
use fearless_simd::prelude::*;
use fearless_simd::{u16x16, u64x4};

use super::layout::{Layout, Slot};
use super::row::inlined;
use super::stencil::{StaticStencil, Stencil, Step};

/// A set of a tile's nodes: bit `lane` of entry `row`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct TileBitset(pub [u16; 16]);

impl TileBitset {
    pub const EMPTY: Self = Self([0; 16]);
    pub const FULL: Self = Self([u16::MAX; 16]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> u16x16<S> {
        vectorize!(simd, u16x16::load_array_ref(simd, &self.0))
    }

    #[inline(always)]
    pub fn contains(&self, slot: Slot) -> bool {
        self.0[slot.row] >> slot.lane & 1 == 1
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, is_member: bool) {
        self.0[slot.row] = self.0[slot.row] & !(1 << slot.lane) | u16::from(is_member) << slot.lane;
    }

    #[inline(always)]
    pub fn combine(&self, other: &Self, operator: impl Fn(u16, u16) -> u16) -> Self {
        Self(std::array::from_fn(|row| operator(self.0[row], other.0[row])))
    }

    /// The members, as slots of `tile`.
    pub fn slots(self, tile: usize) -> impl Iterator<Item = Slot> {
        let rows = (0..16).fold(0, |rows, row| rows | u16::from(self.0[row] != 0) << row);
        iter_set_bits(rows).flat_map(move |row| {
            iter_set_bits(self.0[row]).map(move |lane| Slot { tile, row, lane })
        })
    }
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn iter_set_bits(bits: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut bits = bits.into();
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let position = (bits != 0).then_some(bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            position
        },
    )
}

/// A bit for each row that has members.
#[inline(always)]
pub fn get_nonempty_rows<S: Simd>(bitset: u16x16<S>) -> u16 {
    vectorize!(bitset.simd, !(bitset.simd_eq(0).to_bitmask() as u16))
}

/// The nodes of a tile whose neighbour along `step` is in a set.
///
/// `bitset` returns the set's members in the tile at the given tile offset.
#[inline(always)]
pub fn shift_by_step<S: Simd>(
    stencil: &Stencil<'_>,
    [dz, dy, dx]: Step,
    bitset: impl Fn(Step) -> u16x16<S>,
) -> u16x16<S> {
    let lanes = inlined(
        #[inline(always)]
        |z: isize, y: isize| {
            let (current, offset) = (bitset([z, y, 0]), dx.unsigned_abs() as u32);
            if dx == 0 {
                return current;
            }
            let adjacent = bitset([z, y, dx.signum()]);
            vectorize!(
                current.simd,
                match dx {
                    1.. => current >> offset | adjacent << (16 - offset),
                    _ => current << offset | adjacent >> (16 - offset),
                }
            )
        },
    );
    let rows = inlined(
        #[inline(always)]
        |z: isize| {
            let current = lanes(z, 0);
            if dy == 0 {
                return current;
            }
            let adjacent = lanes(z, dy.signum());
            let offset = dy * stencil.layers as isize;
            vectorize!(
                current.simd,
                match offset {
                    1 => current.slide::<1>(adjacent),
                    2 => current.slide::<2>(adjacent),
                    4 => current.slide::<4>(adjacent),
                    8 => current.slide::<8>(adjacent),
                    -1 => adjacent.slide::<15>(current),
                    -2 => adjacent.slide::<14>(current),
                    -4 => adjacent.slide::<12>(current),
                    _ => adjacent.slide::<8>(current),
                }
            )
        },
    );
    if dz == 0 {
        return rows(0);
    }
    let (current, adjacent) = (rows(0), rows(dz.signum()));
    if dz.unsigned_abs() == stencil.layers {
        return adjacent;
    }
    // The layers of one row are adjacent entries, so they move by shifts within 64-bit words.
    let (low, high) = if dz > 0 { (current, adjacent) } else { (adjacent, current) };
    let (low, high): (u64x4<S>, u64x4<S>) = (low.bitcast(), high.bitcast());
    let width = 16 * stencil.layers as u32;
    let offset = (16 * dz) as u32 & (width - 1);
    let kept_bits = (1u64 << (width - offset)) - 1;
    let kept_bits = if width == 32 { kept_bits | kept_bits << 32 } else { kept_bits };
    ((low >> offset) & kept_bits | (high << (width - offset)) & !kept_bits).bitcast()
}

/// For each direction, the nodes of `tile` whose neighbour in that direction is in a set.
///
/// `bitsets` has `stride` entries per tile: one for all directions, or one per direction, in which
/// case that of the opposite direction is used.
#[inline(always)]
pub fn shift_by_each_step<S: Simd, U: StaticStencil>(
    simd: S,
    layout: &Layout,
    tile: usize,
    (bitsets, stride): (&[TileBitset], usize),
    shifted_bitsets: &mut [TileBitset],
) {
    let stencil = U::stencil(layout.stencil());
    U::for_each(
        &stencil,
        #[inline(always)]
        |direction, step| {
            let set = (direction ^ 1).min(stride - 1);
            let shifted = shift_by_step(
                &stencil,
                step,
                #[inline(always)]
                |offset| {
                    let index =
                        layout.offset_tile(tile, offset).wrapping_mul(stride).wrapping_add(set);
                    bitsets.get(index).unwrap_or(&TileBitset::EMPTY).load(simd)
                },
            );
            shifted.store_array(&mut shifted_bitsets[direction].0);
        },
    );
}
