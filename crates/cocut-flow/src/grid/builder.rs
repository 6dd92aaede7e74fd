//! The builder of a grid, and validation of its shape and offsets.

use super::capacities::{Capacities, Limits, Term};
use super::layout::Layout;
use super::stencil::opposite;
use super::{Grid, InstructionSet, Values};
use crate::{Capacity, Error};

/// The maximum node count of a grid.
const MAX_NODES: u128 = 1 << 32;

/// A description of a grid's capacities, from which to build a [`Grid`].
///
/// Offsets are in the order of the shape's axes. Capacities of arcs that would leave the grid are
/// never read. Capacities given twice for the same arc add up.
#[derive(Clone, Debug)]
#[must_use]
pub struct GridBuilder<'a, C> {
    pub(super) shape: Vec<usize>,
    pub(super) source: Values<'a, C>,
    pub(super) sink: Values<'a, C>,
    pub(super) arc_layers: Vec<ArcLayer<'a, C>>,
    instruction_set: InstructionSet,
}

/// The arcs along one offset.
#[derive(Clone, Debug)]
pub(super) struct ArcLayer<'a, C> {
    pub offset: Vec<isize>,
    pub capacities: Values<'a, C>,
    pub is_symmetric: bool,
}

impl<C: Capacity> ArcLayer<'_, C> {
    /// The capacity of the reverse arc, given that of the arc along the offset.
    pub fn get_reverse_capacity(&self, capacity: C) -> C {
        if self.is_symmetric { capacity } else { C::ZERO }
    }
}

impl<'a, C: Capacity> GridBuilder<'a, C> {
    /// A grid of this shape in which every capacity is zero.
    pub fn new(shape: &[usize]) -> Self {
        Self {
            shape: shape.to_vec(),
            source: C::ZERO.into(),
            sink: C::ZERO.into(),
            arc_layers: Vec::new(),
            instruction_set: InstructionSet::best(),
        }
    }

    /// Sets each node's capacity from the source and to the sink. They may be negative.
    pub fn terminals(
        mut self,
        source: impl Into<Values<'a, C>>,
        sink: impl Into<Values<'a, C>>,
    ) -> Self {
        (self.source, self.sink) = (source.into(), sink.into());
        self
    }

    /// Joins each node `p` and `p + offset` in both directions, with the capacity listed at `p`.
    pub fn edges(self, offset: &[isize], capacities: impl Into<Values<'a, C>>) -> Self {
        self.add_arc_layer(offset, capacities.into(), true)
    }

    /// Adds an arc from each node `p` to `p + offset`, with the capacity listed at `p`.
    pub fn arcs(self, offset: &[isize], capacities: impl Into<Values<'a, C>>) -> Self {
        self.add_arc_layer(offset, capacities.into(), false)
    }

    fn add_arc_layer(
        mut self,
        offset: &[isize],
        capacities: Values<'a, C>,
        is_symmetric: bool,
    ) -> Self {
        self.arc_layers.push(ArcLayer { offset: offset.to_vec(), capacities, is_symmetric });
        self
    }

    /// Selects the instruction set, instead of the best that the processor supports.
    pub fn instruction_set(mut self, instruction_set: InstructionSet) -> Self {
        self.instruction_set = instruction_set;
        self
    }

    /// The largest finite arc capacity that a grid with these offsets takes.
    ///
    /// For integers it is about half the type's range over the number of directions, and for floats
    /// up to four times less. Terminals have no limit.
    pub fn largest_arc(&self) -> C {
        let directions =
            self.choose_layout().map_or(2 * self.arc_layers.len(), |layout| layout.directions());
        C::from_f64(Limits::<C>::new(directions.max(1)).arc.to_f64() * 0.999)
    }

    /// Checks the capacities and lays them out for solving.
    ///
    /// The grid must have one to three axes, and no offset may be longer than 2 along any of
    /// them, or 4 along one. [`build_any`](Self::build_any) has no such limits.
    pub fn build(self) -> Result<Grid<'a, C>, Error> {
        self.check()?;
        let layout = self.choose_layout().ok_or_else(|| {
            let offsets: Vec<_> = self.arc_layers.iter().map(|layer| &layer.offset).collect();
            Error::Invalid(format!(
                "`build` requires at most 3 axes and offsets of at most 2 along each (4 along one), \
                 got shape {:?} and offsets {offsets:?}; use `build_any`",
                self.shape
            ))
        })?;
        self.build_with(layout)
    }

    #[inline(never)]
    pub(super) fn build_with(self, layout: Layout) -> Result<Grid<'a, C>, Error> {
        let mut arcs = vec![Vec::new(); layout.directions()];
        for layer in self.iter_used_layers() {
            let step = layout.step(&layer.offset);
            for (direction, &candidate) in layout.stencil().steps.iter().enumerate() {
                if candidate == step || (layer.is_symmetric && candidate == opposite(step)) {
                    let values = layer.capacities.clone();
                    arcs[direction].push(Term { values, is_indexed_by_head: candidate != step });
                }
            }
        }
        Grid::new(layout, Capacities::new(self.source, self.sink, arcs), self.instruction_set)
    }

    #[inline(never)]
    pub(super) fn check(&self) -> Result<(), Error> {
        if self.shape.is_empty() {
            return Err(Error::Invalid("`shape` must have at least one axis, got []".into()));
        }
        let count = self.shape.iter().fold(1u128, |n, &len| n.saturating_mul(len.max(1) as u128));
        let limit = MAX_NODES.min(usize::MAX as u128 >> 8);
        if count > limit {
            return Err(Error::TooLarge { what: "grid nodes", count, limit });
        }
        self.source.check_shape("source", &self.shape)?;
        self.sink.check_shape("sink", &self.shape)?;
        for ArcLayer { offset, capacities, .. } in &self.arc_layers {
            check_offset(offset, &self.shape)?;
            capacities.check_shape(format_args!("the array for offset {offset:?}"), &self.shape)?;
        }
        Ok(())
    }

    /// The arc layers that have at least one arc within the grid.
    pub(super) fn iter_used_layers(&self) -> impl Iterator<Item = &ArcLayer<'a, C>> {
        self.arc_layers.iter().filter(|ArcLayer { offset, .. }| {
            offset.len() == self.shape.len()
                && offset.iter().any(|&d| d != 0)
                && offset.iter().zip(&self.shape).all(|(d, &len)| d.unsigned_abs() < len)
        })
    }

    #[inline(never)]
    pub(super) fn choose_layout(&self) -> Option<Layout> {
        let offsets: Vec<&[isize]> =
            self.iter_used_layers().map(|layer| &layer.offset[..]).collect();
        Layout::new(&self.shape, &offsets)
    }
}

pub(super) fn check_offset(offset: &[isize], shape: &[usize]) -> Result<(), Error> {
    if offset.len() == shape.len() {
        return Ok(());
    }
    let (expected, found) = (vec![shape.len()], vec![offset.len()]);
    Err(Error::Shape { what: format!("offset {offset:?}"), expected, found })
}
