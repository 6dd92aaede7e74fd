//! A scalar fallback for long narrow paths, where a search level or a row has only one or two
//! nodes.

use super::bitset::TileBitset;
use super::layout::{Layout, Slot};
use super::tiles::Span;
use crate::Capacity;

/// Completes, one node at a time, a search that reached `depth`. If it finds excess, pushes once
/// from each node found, in order of decreasing distance, and returns `true`.
pub fn push_along_long_paths<C: Capacity>(
    layout: &Layout,
    span: &mut Span<'_, C>,
    depth: u16,
) -> bool {
    let steps = layout.stencil().steps;
    let mut queue: Vec<PackedSlot> = Vec::new();
    for (tile, heights) in span.heights.iter().enumerate().filter(|(t, _)| span.searched[*t]) {
        let at_depth = |row: [u16; 16]| {
            (0..16).fold(0, |bits, lane| bits | u16::from(row[lane] == depth) << lane)
        };
        queue.extend(TileBitset(heights.map(at_depth)).slots(tile).map(PackedSlot::from));
    }
    let (root_count, mut next) = (queue.len(), 0);
    while let Some(&head) = queue.get(next) {
        next += 1;
        for (direction, &step) in steps.iter().enumerate() {
            let tail = layout.get_neighbor(head.into(), step);
            let reverse_index = tail.tile.wrapping_mul(steps.len()).wrapping_add(direction ^ 1);
            if span
                .unsaturated
                .get(reverse_index)
                .is_some_and(|unsaturated| unsaturated.contains(tail))
                && !span.reached[tail.tile].contains(tail)
            {
                span.reached[tail.tile].set(tail, true);
                span.searched[tail.tile] = true;
                queue.push(tail.into());
            }
        }
    }
    let has_excess = |&node: &PackedSlot| span.excess[Slot::from(node).tile].contains(node.into());
    let Some(last_excess_index) = queue.iter().rposition(has_excess) else { return false };

    // Unmark in reverse order, so that the nodes still marked are those no farther from a deficit.
    for (index, &tail) in queue.iter().enumerate().skip(root_count).rev() {
        let tail = Slot::from(tail);
        span.reached[tail.tile].set(tail, false);
        let mut excess = if index <= last_excess_index { *span.excess_mut(tail) } else { C::ZERO };
        for (direction, &step) in steps.iter().enumerate() {
            if excess <= C::ZERO {
                break;
            }
            let head = layout.get_neighbor(tail, step);
            let amount = excess.lesser(*span.residual_mut(tail, direction));
            if amount > C::ZERO && span.reached[head.tile].contains(head) {
                excess -= amount;
                *span.excess_mut(tail) = excess;
                *span.residual_mut(tail, direction) -= amount;
                *span.residual_mut(head, direction ^ 1) += amount;
                *span.excess_mut(head) += amount;
            }
        }
    }
    true
}

/// A slot in one word.
#[derive(Clone, Copy)]
struct PackedSlot(usize);

impl From<Slot> for PackedSlot {
    #[inline]
    fn from(Slot { tile, row, lane }: Slot) -> Self {
        Self(tile << 8 | row << 4 | lane)
    }
}

impl From<PackedSlot> for Slot {
    #[inline]
    fn from(PackedSlot(bits): PackedSlot) -> Self {
        Self { tile: bits >> 8, row: bits >> 4 & 15, lane: bits & 15 }
    }
}
