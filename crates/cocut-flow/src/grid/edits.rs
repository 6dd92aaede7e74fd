//! Capacity edits that keep the pseudoflow valid (Kohli and Torr, ICCV 2005).

use super::capacities::{Capacities, Field};
use super::layout::{Point, Slot};
use super::load::{LoadSummary, get_source_term};
use super::window::Window;
use super::worker_pool::WorkerPool;
use super::{Grid, Values};
use crate::{Capacity, Error};

impl<'a, C: Capacity> Grid<'a, C> {
    /// Like [`set_all_terminals`](crate::CutSolver::set_all_terminals), without a copy.
    pub fn replace_terminals(
        &mut self,
        source: impl Into<Values<'a, C>>,
        sink: impl Into<Values<'a, C>>,
    ) -> Result<(), Error> {
        self.edit_all_terminals(source.into(), sink.into())
    }

    #[inline(never)]
    fn edit_all_terminals(
        &mut self,
        source: Values<'a, C>,
        sink: Values<'a, C>,
    ) -> Result<(), Error> {
        let (layout, loader) = (&self.layout, &self.kernels.loader);
        source.check_shape("source", layout.shape())?;
        sink.check_shape("sink", layout.shape())?;
        let pool = WorkerPool::new(layout.tile_count());
        let new = Capacities::new(source, sink, Vec::new());
        self.tiles
            .span()
            .map_partitions(&pool, &|span| loader.check_terminals(layout, &new, span.tiles.clone()))
            .into_iter()
            .collect::<Result<(), _>>()?;
        let parts = self.tiles.span().map_partitions(&pool, &|span| {
            loader.replace_terminals(layout, [&self.capacities, &new], span)
        });
        self.summary =
            LoadSummary { source_total: Default::default(), ..self.summary }.merge(parts)?;
        self.capacities.edits.retain(|(field, _), _| matches!(field, Field::Arc(_)));
        (self.capacities.source, self.capacities.sink) = (new.source, new.sink);
        self.edit_log = None;
        Ok(())
    }

    pub(super) fn locate_node(&self, node: usize) -> Result<Point, Error> {
        let node_count = self.layout.node_count();
        if node < node_count {
            Ok(self.layout.point_of_node(node))
        } else {
            Err(Error::NoSuchNode { node, node_count })
        }
    }

    #[inline(never)]
    pub(super) fn edit_terminals(&mut self, node: usize, source: C, sink: C) -> Result<(), Error> {
        let point = self.locate_node(node)?;
        self.limits.check_terminals(&self.layout, point, [source, sink])?;
        let slot = self.layout.slot(point);
        let old_source = self.replace(Field::Source, slot, source);
        let old_sink = self.replace(Field::Sink, slot, sink);
        let (old, new) = (self.limits.net(old_source, old_sink), self.limits.net(source, sink));
        self.summary.source_total +=
            get_source_term(source, sink, new) - get_source_term(old_source, old_sink, old);
        if old != new {
            let mut span = self.tiles.span();
            let excess = span.excess_mut(slot);
            *excess = *excess - old + new;
            let may_invalidate = new > old && *excess >= C::ZERO;
            self.record_edit(point, may_invalidate);
            self.record_replaced(old.greater(-old));
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn edit_edge(&mut self, nodes: [usize; 2], new: [C; 2]) -> Result<(), Error> {
        let [tail, head] = [self.locate_node(nodes[0])?, self.locate_node(nodes[1])?];
        let layout = &self.layout;
        let direction = (0..layout.directions())
            .find(|&direction| layout.offset_point(tail, self.step(direction)) == Some(head))
            .ok_or(Error::NoSuchEdge { tail: nodes[0], head: nodes[1] })?;
        self.limits.check_arc(layout, tail, self.step(direction), new[0])?;
        self.limits.check_arc(layout, head, self.step(direction ^ 1), new[1])?;
        let arcs = [(layout.slot(tail), direction), (layout.slot(head), direction ^ 1)];
        let old = [0, 1].map(|end| self.replace(Field::Arc(arcs[end].1), arcs[end].0, new[end]));
        if old == new {
            return Ok(());
        }
        self.summary.has_infinite_arcs |= new.contains(&C::INFINITE);
        self.record_replaced(old[0].greater(old[1]));

        // Flow above the new capacity becomes excess at its tail and a deficit at its head.
        let [forward, backward] = new.map(|capacity| capacity.lesser(self.limits.arc));
        let flow = self.get_edge_flow(tail, direction, old);
        let clamped = flow.lesser(forward).greater(-backward);
        let changes = [(forward - clamped, flow - clamped), (backward + clamped, clamped - flow)];
        for ((slot, direction), (residual, excess_change)) in arcs.into_iter().zip(changes) {
            *self.tiles.span().residual_mut(slot, direction) = residual;
            *self.tiles.span().excess_mut(slot) += excess_change;
        }
        self.record_edit(tail, true);
        self.record_edit(head, true);
        Ok(())
    }

    fn replace(&mut self, field: Field, slot: Slot, capacity: C) -> C {
        std::mem::replace(self.capacities.entry(&self.layout, field, slot), capacity)
    }

    fn record_edit(&mut self, point: Point, may_invalidate: bool) {
        let slot = self.layout.slot(point);
        if let Some(edit_log) = &mut self.edit_log {
            edit_log.edited = Some(Window::extend_to(edit_log.edited, point));
            edit_log.is_sink_side_stale |=
                may_invalidate && self.tiles.view().reached[slot.tile].contains(slot);
        }
    }

    fn record_replaced(&mut self, magnitude: C) {
        self.summary.max_replaced = self.summary.max_replaced.greater(magnitude);
    }
}
