//! Conversion to a general graph, for grids that the tiled solver does not support.

use cocut_core::memory;

use super::index::{flat_index, flat_offset, write_coordinates};
use super::values::for_each_run;
use super::{GridBuilder, Values};
use crate::{Capacity, CutSolver, Error, Graph, Place};

/// With more padding than this, tiles cost more time and memory than a general graph.
const MAX_SLOTS_PER_NODE: usize = 8;

impl<'a, C: Capacity> GridBuilder<'a, C> {
    /// Like [`build`](Self::build), for any number of axes and any offsets.
    ///
    /// A grid that the vectorised solver does not support, or that would be mostly padding, becomes
    /// a [`Graph`].
    #[inline(never)]
    pub fn build_any(self) -> Result<Box<dyn CutSolver<C> + 'a>, Error> {
        self.check()?;
        let dense_layout = self.choose_layout().filter(|layout| {
            256 * layout.tile_count() <= MAX_SLOTS_PER_NODE * layout.node_count().max(256)
        });
        Ok(match dense_layout {
            Some(layout) => Box::new(self.build_with(layout)?),
            None => Box::new(
                self.to_graph().map_err(|error| convert_to_coordinates(error, &self.shape))?,
            ),
        })
    }

    fn to_graph(&self) -> Result<Graph<C>, Error> {
        let mut graph = Graph::new(self.shape.iter().product())?;
        graph.set_all_terminals(
            &self.collect_values(&self.source)?,
            &self.collect_values(&self.sink)?,
        )?;
        for layer in self.iter_used_layers() {
            let step = flat_offset(&layer.offset, &self.shape);
            for_each_run(&self.shape, &layer.offset, &layer.capacities, |start, run| {
                for (tail, &capacity) in (flat_index(start, &self.shape)..).zip(run) {
                    graph.add_edge(
                        tail,
                        tail.wrapping_add_signed(step),
                        capacity,
                        layer.get_reverse_capacity(capacity),
                    )?;
                }
                Ok(())
            })?;
        }
        Ok(graph)
    }

    fn collect_values(&self, values: &Values<'a, C>) -> Result<Vec<C>, Error> {
        let mut collected = memory::zeroed(self.shape.iter().product())?;
        for_each_run(&self.shape, &vec![0; self.shape.len()], values, |start, run| {
            collected[flat_index(start, &self.shape)..][..run.len()].copy_from_slice(run);
            Ok(())
        })?;
        Ok(collected)
    }
}

/// Names the nodes in a general graph's error by their coordinates.
fn convert_to_coordinates(mut error: Error, shape: &[usize]) -> Error {
    let rename = |node: &mut Vec<usize>| {
        let index = std::mem::replace(node, vec![0; shape.len()])[0];
        write_coordinates(index, shape, node);
    };
    if let Error::NotANumber { place, .. }
    | Error::NegativeCapacity { place, .. }
    | Error::Overflow { place, .. }
    | Error::NoFiniteCut { place } = &mut error
    {
        match place {
            Place::Node(node) | Place::Source(node) | Place::Sink(node) => rename(node),
            Place::Arc(tail, head) => [tail, head].into_iter().for_each(rename),
        }
    }
    error
}
