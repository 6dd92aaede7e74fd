//! The main loop: rounds of a depth-limited global relabel and then discharges.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::bands::Bands;
use super::bitset::TileBitset;
use super::frontier::Frontier;
use super::global_relabel::{SearchLimits, run_global_relabel};
use super::window::Window;
use super::worker_pool::WorkerPool;
use super::{Grid, long_paths};
use crate::{Capacity, Error, Progress};

/// The depth limit of the first global relabel. Arcs near the deficits saturate first, so excess
/// deep inside a region is often disconnected before it has moved.
const INITIAL_DEPTH: usize = 12;

/// How long the pool runs rounds between progress reports, which need the caller's thread.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(20);

/// The state carried between rounds.
struct SolveState<C> {
    round_count: usize,
    /// The depth limit of the next global relabel.
    depth: usize,
    frontiers: Vec<Frontier>,
    bands: Bands<C>,
    /// The sink side of the last solve, if searches can skip it.
    fixed_sink_side: Option<Vec<TileBitset>>,
    /// The bounding box of the edits. Searches stay near it while they find excess there.
    edited: Option<Window>,
    found_excess: bool,
}

impl<C: Capacity> Grid<'_, C> {
    /// Moves flow until no excess can reach a deficit, and leaves the nodes that can in `reached`.
    pub(super) fn run_push_relabel(
        &mut self,
        observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        // No residual arc enters the old sink side. If it still has no excess and all its deficits,
        // no flow will enter it either.
        let previous_edits = self.edit_log.take();
        let with_valid_sink_side = previous_edits.filter(|edit_log| !edit_log.is_sink_side_stale);
        let fixed_sink_side = with_valid_sink_side.map(|_| self.tiles.view().reached.to_vec());
        self.tiles.span().searched.fill(fixed_sink_side.is_none());

        let pool = WorkerPool::new(self.layout.tile_count());
        let task_count =
            pool.thread_count.min(self.layout.tile_count() / self.layout.slab_len() / 4).max(1);
        let mut state = SolveState {
            round_count: 0,
            depth: INITIAL_DEPTH,
            frontiers: (0..task_count).map(|_| Frontier::default()).collect(),
            bands: Bands::new(&self.layout, pool.thread_count)?,
            edited: previous_edits
                .and_then(|edit_log| edit_log.edited)
                .filter(|_| fixed_sink_side.is_none()),
            fixed_sink_side,
            found_excess: true,
        };
        let mut run_interval = |state: &mut SolveState<C>| {
            let start = Instant::now();
            while self.run_round(state, &pool).is_continue() {
                if pool.thread_count == 1 || start.elapsed() > PROGRESS_INTERVAL {
                    return ControlFlow::Continue(());
                }
            }
            ControlFlow::Break(())
        };
        while pool.install(|| run_interval(&mut state)).is_continue() {
            if observer(&Progress { iteration: state.round_count }).is_break() {
                return Err(Error::Stopped);
            }
        }
        debug_assert!(self.is_maximum_pseudoflow(), "a residual is negative or excess can move");
        self.edit_log = Some(Default::default());
        Ok(())
    }

    /// Whether all residuals are non-negative, and no node that can reach a deficit has excess.
    fn is_maximum_pseudoflow(&self) -> bool {
        let tiles = self.tiles.view();
        let planes = tiles.planes.chunks_exact(tiles.directions + 1);
        planes.zip(tiles.reached).all(|(planes, reached)| {
            let residuals = planes[1..].as_flattened().as_flattened();
            residuals.iter().fold(true, |is_valid, &residual| is_valid & (residual >= C::ZERO))
                && reached.slots(0).all(|slot| planes[0][slot.row][slot.lane] <= C::ZERO)
        })
    }

    /// Breaks when the flow is maximal.
    fn run_round(&mut self, state: &mut SolveState<C>, pool: &WorkerPool) -> ControlFlow<()> {
        let (layout, kernels, mut span) = (&self.layout, &self.kernels, self.tiles.span());
        state.round_count += 1;
        let fixed_sink_side = state.fixed_sink_side.as_deref();
        span.reborrow().map_partitions(pool, &|span| kernels.loader.refresh(span, fixed_sink_side));

        // Longer shortest paths are narrow, and heights must stay within `u16`.
        let max_depth = (2 * layout.extent.iter().sum::<usize>()).clamp(64, 1 << 15);
        let edited = state.edited.filter(|_| state.found_excess);
        let window = edited.and_then(|edited| edited.expand(layout, state.depth));
        let limits = SearchLimits { depths: state.depth..max_depth, window };
        let search = run_global_relabel(
            &*kernels.searcher,
            layout,
            &mut span,
            &mut state.frontiers,
            limits,
            pool,
        );
        state.found_excess = search.excess_depth.is_some();
        let Some(excess_depth) = search.excess_depth else {
            let is_unfinished = window.is_some()
                || (search.depth >= max_depth
                    && long_paths::push_along_long_paths(layout, &mut span, search.depth as u16));
            return if is_unfinished { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        };

        // Sweeping a row costs about as much as a tile visit of the search: balance the two.
        let budget = search.visits + layout.tile_count();
        let max_height = search.depth as u16;
        let is_within_budget = state.bands.discharge(
            &*kernels.discharger,
            layout,
            &mut span,
            budget,
            max_height,
            pool,
        );
        let depth = state.depth.max(excess_depth) * if is_within_budget { 6 } else { 4 } / 3;
        state.depth = depth.min(max_depth);
        ControlFlow::Continue(())
    }
}
