//! Warm-started moves on a grid with a shared prior, built with SIMD and cut by `cocut-flow`.
//!
//! Each edge stores one flow per label: the dual variables of Fast-PD (Komodakis, Tziritas and
//! Paragios, CVIU 2008). A variable is *active* if, after reparametrisation by those flows, its
//! proposal costs less than its current label. A move without active variables cannot lower the
//! energy. Invariant: only *dirty* tiles, near a label change in the last cycle, contain active
//! variables. A step scans those tiles, and cuts windows around the active variables.
//!
//! While many labels change, the grid is split into strips that move in parallel, separated by a
//! fixed halo. The strips depend only on the grid shape. The last cycles use one strip, so the
//! result is a local minimum of the whole energy.

mod costs;
mod layout;
mod network;
mod storage;
mod strip;

use std::iter::zip;
use std::ops::{ControlFlow, Range};

use cocut_core::progress::Observer;
use rayon::prelude::*;

use self::costs::GridCosts;
use self::layout::{LANES, Layout, Window};
use self::network::{Network, State};
use self::storage::Planes;
use self::strip::{Strip, Tile, mark_dirty, to_label_mask};
use super::{MoveSolver, Schedule};
use crate::cost::is_integer;
use crate::energy::{Model, Topology};
use crate::error::product;
use crate::{Label, NonSubmodular, Options, Result, Wide};

/// The approximate number of proposals between synchronisations of the strips.
const PROPOSALS_PER_BATCH: usize = 1 << 22;

const MIN_PARALLEL_SIZE: usize = 1 << 13;

pub struct GridMoves<'m> {
    schedule: Schedule<'m>,
    layout: Layout,
    costs: GridCosts,
    flows: Planes,
    /// The labels in the padded layout, and in variable order.
    plane: Vec<Label>,
    labels: Vec<Label>,
    /// The unary cost of each variable's current label, in the padded layout.
    incurred: Vec<i32>,
    tiles: Vec<Tile>,
    /// Where the strips start along the split axis, and where the last one ends.
    splits: Vec<usize>,
    networks: Vec<Network>,
    /// How many variables have moved in this cycle.
    moved: usize,
    /// False if integer costs had to be rounded.
    is_final: bool,
}

impl<'m> GridMoves<'m> {
    /// Returns `None` if the energy or the move is unsupported.
    pub fn new<W: Wide>(
        model: &Model<W>,
        schedule: Schedule<'m>,
        options: &Options,
        start: &[Label],
    ) -> Result<Option<Self>> {
        let Topology::Grid { shape, offsets } = &model.structure.topology else { return Ok(None) };
        let Some(layout) = Layout::new(shape, offsets) else { return Ok(None) };
        let (moves, count) = (schedule.moves, model.unary.max_count);
        let bytes = product([4, layout.plane_len, count, 1 + layout.offsets.len()]);
        // With few variables to each label, most lanes of a swap would be idle.
        let is_sparse_swap = schedule.by_pairs
            && model.variable_count() <= (4 * count * count + 256).min(MIN_PARALLEL_SIZE - 1);
        let is_supported = moves.never_repeats()
            && !(is_sparse_swap && moves.is_uniform())
            && !model.is_clipped
            && model.prior.is_shared()
            && model.label_costs.is_empty()
            && !model.unary.is_ragged()
            && count < 1 << 15
            && bytes <= options.memory_limit as u128
            && options.non_submodular != NonSubmodular::RoofDuality;
        let Some(costs) = (if is_supported { GridCosts::new(model, &layout)? } else { None })
        else {
            return Ok(None);
        };
        let (mut plane, mut incurred) = (vec![0; layout.plane_len], vec![0; layout.plane_len]);
        let mut scratch = Vec::new();
        for [z, y] in layout.whole.rows() {
            let (first, index) = (layout.variable([z, y, 0]), layout.index([z, y, 0]));
            for (x, &label) in start[first..first + layout.shape[2]].iter().enumerate() {
                let cost = |label| {
                    costs.width.get(&costs.unaries, label as usize * layout.plane_len + index + x)
                };
                let label = match cost(label) == costs.width.forbidden() {
                    true => model.unary.argmin(first + x, &mut scratch)?,
                    false => label,
                };
                (plane[index + x], incurred[index + x]) = (label, cost(label));
            }
        }
        let mut tiles = Vec::new();
        for row in layout.tiles_of(layout.whole).rows() {
            tiles.extend((0..layout.tiles[2]).map(|x| {
                let vectors = layout.tile_run(row, x..x + 1).vectors();
                let labels = match moves.movers(0) {
                    Some(_) => to_label_mask(
                        vectors.map(|position| &plane[layout.index(position)..][..LANES]),
                    ),
                    None => u128::MAX,
                };
                Tile { dirty_until: schedule.cycle, labels }
            }));
        }
        Ok(Some(Self {
            schedule,
            flows: Planes::new(&layout, count * layout.offsets.len(), costs.width)?,
            plane,
            incurred,
            labels: start.to_vec(),
            tiles,
            // Halo variables can move only in the next cycle, so a single cycle uses one strip.
            splits: split_into_strips(&layout, (options.iterations != Some(1)).then_some(0)),
            networks: Vec::new(),
            moved: 0,
            is_final: costs.is_exact || !is_integer::<W>(),
            costs,
            layout,
        }))
    }

    pub fn get_quantization_step(&self) -> f64 {
        self.costs.quantum
    }

    fn run_batch(&mut self, steps: Range<usize>, observer: Observer<usize>) -> Result<()> {
        let (layout, axis) = (&self.layout, self.layout.split_axis());
        let mut ends: Vec<usize> =
            self.splits.iter().map(|&split| layout.index(layout.slab(split))).collect();
        ends[0] = 0;
        self.networks.resize_with(ends.len() - 1, Network::default);
        let parts = zip(self.flows.split(layout, &ends), &mut self.networks).enumerate();
        let mut remaining = &mut self.incurred[..];
        let mut strips: Vec<Strip<'_>> = (parts.map(|(index, (flows, network))| {
            let mut free = layout.whole;
            free.low[axis] = if index == 0 { 0 } else { self.splits[index] + get_halo(layout) };
            free.high[axis] = self.splits[index + 1];
            let origin = ends[index];
            let mut labels = vec![0; layout.margin];
            labels.extend_from_slice(&self.plane[origin..ends[index + 1] + layout.margin]);
            let (costs, ordered, proposals) =
                (&self.costs, self.schedule.moves.is_ordered(), labels.clone());
            let incurred = remaining.split_off_mut(..ends[index + 1] - origin).unwrap_or_default();
            let state =
                State { layout, costs, ordered, origin, labels, proposals, incurred, flows };
            let (schedule, tiles) = (self.schedule, self.tiles.clone());
            Strip { state, schedule, network, free, tiles, moved: 0, work: 0 }
        }))
        .collect();
        let work = |strip: &mut Strip<'_>, observer: Observer<usize>| {
            steps.clone().try_for_each(|time| strip.run_step(time, observer))
        };
        if let [only] = &mut strips[..] {
            work(only, observer)?;
        } else {
            // The observer runs only on this thread, so it is called between groups of strips.
            for group in strips.chunks_mut(4 * rayon::current_num_threads()) {
                let strips = group.par_iter_mut().with_max_len(1);
                strips.try_for_each(|strip| work(strip, &mut |_| ControlFlow::Continue(())))?;
                if observer(&group.iter().map(|strip| strip.work).sum()).is_break() {
                    break;
                }
            }
        }
        for (strip, ends) in zip(strips, ends.windows(2)) {
            let interior = &strip.state.labels[layout.margin..][..ends[1] - ends[0]];
            self.plane[ends[0]..ends[1]].copy_from_slice(interior);
            self.moved += strip.moved;
            let touched = layout.tiles_of(strip.free);
            let last = [touched.high[0] - 1, touched.high[1] - 1];
            let interior = layout.tile_row([touched.low[0], touched.low[1]])
                ..layout.tile_row(last) + layout.tiles[2];
            self.tiles[interior.clone()].copy_from_slice(&strip.tiles[interior]);
        }
        Ok(())
    }
}

/// The strip boundaries for `cycle`, or one strip for `None`. Odd cycles shift them by one tile.
fn split_into_strips(layout: &Layout, cycle: Option<usize>) -> Vec<usize> {
    let axis = layout.split_axis();
    let (len, tile, variables) = (layout.shape[axis], layout.tile[axis], layout.whole.volume());
    let requested = if variables < MIN_PARALLEL_SIZE { 1 } else { 2 * (variables >> 17).max(1) };
    let strips = cycle.map_or(1, |_| requested.min(len / (4 * tile)).max(1));
    let shift = cycle.map_or(0, |cycle| cycle % 2);
    let inner = (1..strips).map(|strip| (len * strip / strips / tile + shift) * tile);
    [0].into_iter().chain(inner).chain([len]).collect()
}

/// The number of fixed positions after a strip boundary, such that no edge joins two strips.
fn get_halo(layout: &Layout) -> usize {
    layout.margin.div_ceil(layout.index(layout.slab(1)) - layout.margin)
}

impl MoveSolver for GridMoves<'_> {
    fn run_steps(&mut self, steps: Range<usize>, observer: Observer<usize>) -> Result<()> {
        let (count, cycle) = (self.costs.labels, self.schedule.cycle);
        let proposals = (self.labels.len().saturating_mul(count) / cycle.max(count)).max(1);
        let batch = (PROPOSALS_PER_BATCH / proposals).max(1);
        for first in steps.clone().step_by(batch) {
            let result = self.run_batch(first..steps.end.min(first + batch), observer);
            if observer(&self.labels.len()).is_break() {
                break;
            }
            result?;
        }
        Ok(())
    }

    fn is_final(&self) -> bool {
        self.is_final
    }

    fn has_converged(&mut self, step_count: usize) -> bool {
        let (layout, moved) = (&self.layout, std::mem::take(&mut self.moved));
        let (cycle, axis) = (self.schedule.cycle, layout.split_axis());
        if self.splits.len() == 2 {
            return moved == 0;
        }
        // The halo and its neighbours were not tested, so they stay dirty.
        for &split in &self.splits[1..self.splits.len() - 1] {
            let mut halo: Window = layout.whole;
            (halo.low[axis], halo.high[axis]) = (split, split + get_halo(layout));
            let region = halo.dilate(layout.reach, layout.whole);
            mark_dirty(layout, &mut self.tiles, region, step_count + cycle);
        }
        let is_active = moved > layout.whole.volume() / 256;
        self.splits = split_into_strips(layout, is_active.then_some(step_count / cycle));
        false
    }

    fn labels(&mut self) -> &[Label] {
        let width = self.layout.shape[2];
        for (labels, [z, y]) in zip(self.labels.chunks_mut(width), self.layout.whole.rows()) {
            labels.copy_from_slice(&self.plane[self.layout.index([z, y, 0])..][..width]);
        }
        &self.labels
    }
}
