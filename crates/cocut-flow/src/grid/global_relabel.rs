//! The global relabel: a breadth-first search that sets heights to exact distances to the deficits.
//!
//! Each thread searches its own slabs and a halo of one slab on each side. A path needs several
//! levels to cross the halo, so threads exchange their reached sets only once per that many levels.

use std::ops::Range;

use super::frontier::Frontier;
use super::kernels::Searcher;
use super::layout::Layout;
use super::search::{ResidualGraph, SearchResult, SearchTask};
use super::tiles::{Span, split_off_front};
use super::window::Window;
use super::worker_pool::WorkerPool;

/// A batch of levels with fewer tile visits than this is too short to run in parallel.
const MIN_PARALLEL_VISITS: usize = 150;

/// The limits of a search.
pub struct SearchLimits {
    /// It stops at the first depth in this range by which it has found excess, or soon after the
    /// last.
    pub depths: Range<usize>,
    pub window: Option<Window>,
}

/// Searches from the reached nodes, sets the heights of the nodes found, and activates those with
/// excess.
///
/// It runs one task for each of the `frontiers`.
pub fn run_global_relabel<C>(
    searcher: &dyn Searcher,
    layout: &Layout,
    span: &mut Span<'_, C>,
    frontiers: &mut [Frontier],
    SearchLimits { depths, window }: SearchLimits,
    pool: &WorkerPool,
) -> SearchResult {
    let (slab_len, slabs) = (layout.slab_len(), layout.tile_count() / layout.slab_len());
    let graph = ResidualGraph {
        layout,
        unsaturated: span.unsaturated,
        excess: span.excess,
        start: span.reached,
        window,
    };
    let mut rest = (&mut span.heights[..], &mut span.pending[..], &mut span.searched[..]);
    let count = frontiers.len();
    let mut tasks: Vec<SearchTask<'_>> = (frontiers.iter_mut().enumerate())
        .map(|(index, frontier)| {
            let owned = slabs * index / count * slab_len..slabs * (index + 1) / count * slab_len;
            SearchTask {
                heights: split_off_front(&mut rest.0, owned.len()),
                pending: split_off_front(&mut rest.1, owned.len()),
                searched: split_off_front(&mut rest.2, owned.len()),
                result: SearchResult::default(),
                frontier,
                owned,
            }
        })
        .collect();

    let mut result = SearchResult::default();
    let mut is_parallel = count > 1;
    let limit = depths.start;
    while result.depth < depths.end && (result.depth < limit || result.excess_depth.is_none()) {
        let remaining_levels = if result.depth < limit { limit - result.depth } else { usize::MAX };
        let levels = result.depth + 1
            ..result.depth + 1 + remaining_levels.min(layout.count_steps_across_slab());
        let search = |task: &mut SearchTask<'_>| searcher.search(graph, task, levels.clone());
        if is_parallel {
            pool.for_each(&mut tasks, &|_, task| search(task));
        } else {
            tasks.iter_mut().for_each(search);
        }
        let before = std::mem::take(&mut result).visits;
        for task in &tasks {
            result.depth = result.depth.max(task.result.depth);
            result.excess_depth = result.excess_depth.max(task.result.excess_depth);
            result.visits += task.result.visits;
        }
        if result.depth + 1 < levels.end {
            break;
        }
        is_parallel = count > 1 && result.visits - before > MIN_PARALLEL_VISITS;
        for index in 1..count {
            let [low, high] = &mut tasks[index - 1..=index] else { unreachable!() };
            let boundary = high.owned.start;
            searcher.merge_reached(
                layout,
                low.frontier,
                boundary..boundary + slab_len,
                high.frontier,
            );
            searcher.merge_reached(
                layout,
                high.frontier,
                boundary - slab_len..boundary,
                low.frontier,
            );
        }
    }
    for SearchTask { frontier, owned, .. } in tasks {
        span.reached[owned.clone()].copy_from_slice(frontier.reached(owned));
    }
    result
}
