//! Max-flow on grids: push-relabel (Goldberg and Tarjan, 1988) on a pseudoflow (Hochbaum, 2008),
//! vectorised over 16 nodes.
//!
//! # Terms
//!
//! - *Pseudoflow*: a flow within the capacities that need not be conserved. Terminal arcs count as
//!   saturated, so each node has a signed *excess*. A negative one is a *deficit*.
//! - *Height*: a node's distance label. An arc is *admissible* if it has residual capacity and its
//!   head is lower than its tail. A node is *active* if it has excess and is within the height
//!   limit.
//! - *Tile*: 16 *rows* of 16 *lanes*, stored contiguously. A row is one vector of nodes.
//! - *Slab*: a run of tiles whose neighbours are all in it or in the two adjacent slabs.
//! - *Round*: a global relabel (`global_relabel`), then discharges of the active tiles
//!   (`discharge`).
//!
//! # Invariants
//!
//! - Residual capacities are non-negative.
//! - After a global relabel, the height of each reached node is its distance to a deficit.
//!   Discharges only increase heights, and only a global relabel decides that the solve has
//!   converged.
//! - At convergence no excess can reach a deficit. The nodes that can reach a deficit are then the
//!   smallest sink side, and the nodes that excess can reach are the smallest source side.
//!
//! Any pseudoflow is a valid initial state, so edits keep the flow.

mod bands;
mod bitset;
mod builder;
mod capacities;
mod coarse_to_fine;
mod discharge;
mod edits;
mod flow_value;
mod frontier;
mod global_relabel;
mod index;
mod instruction_set;
mod kernels;
mod layout;
mod load;
mod long_paths;
mod readout;
mod recognize;
mod row;
mod search;
mod solve;
mod stencil;
mod tiles;
mod to_graph;
mod values;
mod window;
mod worker_pool;

use std::fmt;
use std::ops::ControlFlow;

pub use builder::GridBuilder;
pub use coarse_to_fine::CoarseToFine;
pub use instruction_set::InstructionSet;
pub(crate) use kernels::Precompiled;
pub use recognize::solver_for;
pub use values::Values;

use self::capacities::{Capacities, Field, Limits};
use self::kernels::Kernels;
use self::layout::Layout;
use self::load::LoadSummary;
use self::tiles::Tiles;
use self::window::Window;
use self::worker_pool::WorkerPool;
use crate::solver::{is_cancelling, sum_terminals_in_cut};
use crate::{Capacity, Cut, CutSolver, Error, Progress, Total};

/// A max-flow problem on a grid. Make one with [`GridBuilder`], and solve it as a [`CutSolver`].
///
/// It borrows the caller's arrays for `'a`; built from owned arrays it is a `Grid<'static, C>`.
pub struct Grid<'a, C: Capacity> {
    layout: Layout,
    capacities: Capacities<'a, C>,
    limits: Limits<C>,
    kernels: Kernels<C>,
    tiles: Tiles<C>,
    summary: LoadSummary<C>,
    /// `None` unless the flow was maximal and only single capacities have changed since.
    edit_log: Option<EditLog>,
}

/// The edits since the last solve.
#[derive(Clone, Copy, Default)]
struct EditLog {
    /// Their bounding box.
    edited: Option<Window>,
    /// Whether the sink side may have gained excess or lost a residual path to a deficit.
    is_sink_side_stale: bool,
}

impl<'a, C: Capacity> Grid<'a, C> {
    #[inline(never)]
    fn new(
        layout: Layout,
        capacities: Capacities<'a, C>,
        set: InstructionSet,
    ) -> Result<Self, Error> {
        let unsupported =
            || Error::Invalid(format!("instruction set {set} is not supported by this processor"));
        let mut grid = Self {
            kernels: C::select_kernels(set, &layout).ok_or_else(unsupported)?,
            limits: Limits::new(layout.directions()),
            tiles: Tiles::new(&layout)?,
            summary: LoadSummary::default(),
            edit_log: None,
            capacities,
            layout,
        };
        grid.reset()?;
        Ok(grid)
    }

    /// The number of nodes along each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// Resets to the zero flow.
    fn reset(&mut self) -> Result<(), Error> {
        let pool = WorkerPool::new(self.layout.tile_count());
        let parts = self.tiles.span().map_partitions(&pool, &|span| {
            self.kernels.loader.load(&self.layout, &self.capacities, span)
        });
        self.summary = LoadSummary::default().merge(parts)?;
        self.edit_log = None;
        Ok(())
    }

    fn solve_with_floats(
        &mut self,
        observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<C::Total, Error> {
        self.run_push_relabel(observer)?;
        let cost = self.compute_cut_cost();
        // The rounding errors of a replaced capacity remain in the flow. Restart from zero if they
        // could far exceed those of the cut's own cost, or have put an infinite arc in the cut.
        let (replaced, variable) = (self.summary.max_replaced.to_f64(), cost.variable.to_f64());
        if replaced > 16.0 * variable || (replaced > 0.0 && variable.is_infinite()) {
            self.reset()?;
            return self.solve_with_floats(observer);
        }
        if is_cancelling(cost.fixed, cost.variable) {
            return Ok(sum_terminals_in_cut(self) + self.sum_arcs_in_cut(C::Total::ZERO));
        }
        Ok(cost.fixed + cost.variable)
    }
}

impl<C: Capacity> CutSolver<C> for Grid<'_, C> {
    fn node_count(&self) -> usize {
        self.layout.node_count()
    }

    fn terminals(&self, node: usize) -> Result<(C, C), Error> {
        let slot = self.layout.slot(self.locate_node(node)?);
        let get = |field| self.capacities.get(&self.layout, field, slot);
        Ok((get(Field::Source), get(Field::Sink)))
    }

    fn set_terminals(&mut self, node: usize, source: C, sink: C) -> Result<(), Error> {
        self.edit_terminals(node, source, sink)
    }

    fn set_all_terminals(&mut self, source: &[C], sink: &[C]) -> Result<(), Error> {
        self.replace_terminals(source.to_vec(), sink.to_vec())
    }

    fn set_edge(&mut self, tail: usize, head: usize, forward: C, backward: C) -> Result<(), Error> {
        self.edit_edge([tail, head], [forward, backward])
    }

    #[inline(never)]
    fn solve_with(
        &mut self,
        observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Cut<'_, C>, Error> {
        let flow = if C::EPSILON == 0.0 {
            self.run_push_relabel(observer)?;
            self.compute_integer_flow()
        } else {
            self.solve_with_floats(observer)?
        };
        if self.summary.has_infinite_arcs {
            self.check_infinite_arcs()?;
        }
        if !flow.to_f64().is_finite() {
            return Err(Error::Invalid(
                "the flow value is too large for f64; scale the capacities down".into(),
            ));
        }
        Ok(Cut { solver: self, flow })
    }
}

impl<C: Capacity> fmt::Debug for Grid<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grid").field("shape", &self.shape()).finish_non_exhaustive()
    }
}
