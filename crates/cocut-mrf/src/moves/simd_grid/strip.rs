//! Moves within one strip of a grid: finds the windows with active variables, and cuts them.

use std::iter::zip;

use cocut_core::dispatch;
use cocut_core::progress::Observer;
use fearless_simd::Level;

use super::layout::{LANES, Layout, Window};
use super::network::{Network, State};
use crate::moves::Schedule;
use crate::{Label, Result};

/// The setup cost of a cut, as an equivalent number of variables.
const CUT_OVERHEAD: usize = 1024;

/// The initial margin of a window around the active variables.
const BORDER: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Tile {
    /// The first step at which the tile is clean: one cycle after the last change nearby.
    pub dirty_until: usize,
    /// A bit for each label that the tile has, modulo 128.
    pub labels: u128,
}

pub fn label_bit(label: Label) -> u128 {
    1 << (label % 128)
}

/// Marks the tiles that intersect `window` as dirty until step `until`.
pub fn mark_dirty(layout: &Layout, tiles: &mut [Tile], window: Window, until: usize) {
    let touched = layout.tiles_of(window);
    for row in touched.rows() {
        let row = &mut tiles[layout.tile_row(row)..][touched.along(2)];
        row.iter_mut().for_each(|tile| tile.dirty_until = until);
    }
}

pub struct Strip<'s> {
    pub state: State<'s>,
    pub schedule: Schedule<'s>,
    pub network: &'s mut Network,
    /// The variables that may move.
    pub free: Window,
    pub tiles: Vec<Tile>,
    pub moved: usize,
    /// The estimated nanoseconds of work so far.
    pub work: usize,
}

impl Strip<'_> {
    /// Makes one move. `time` counts steps through all cycles.
    pub fn run_step(&mut self, time: usize, observer: Observer<usize>) -> Result<()> {
        let (cycle, step) = (self.schedule.cycle, self.schedule.step_at(time));
        for mut window in self.find_windows(time, step) {
            while let Some(moving) = self.cut(step, window, observer)? {
                // Edges that leave the window were dropped, which is exact if the move avoids them.
                let affected = moving.dilate(self.state.layout.reach, self.free);
                if window.union(affected) == window {
                    self.apply_move(window, time + 1 + cycle);
                    break;
                }
                let by = moving.shape().map(|len| BORDER + len / 2);
                window = window.union(moving.dilate(by, self.free).align_columns());
            }
        }
        Ok(())
    }

    /// Returns windows that cover all active variables.
    fn find_windows(&mut self, time: usize, step: usize) -> Vec<Window> {
        let layout = self.state.layout;
        let movers = self.schedule.moves.movers(step);
        let mover_mask = movers.map_or(u128::MAX, |[a, b]| label_bit(a) | label_bit(b));
        let is_dirty = |tile: &Tile| time < tile.dirty_until && tile.labels & mover_mask != 0;
        let mut runs = Vec::new();
        for row in layout.tiles_of(self.free).rows() {
            let mut x = 0;
            let tiles = &self.tiles[layout.tile_row(row)..][..layout.tiles[2]];
            for run in tiles.chunk_by(|a, b| is_dirty(a) == is_dirty(b)) {
                if is_dirty(&run[0]) {
                    runs.push(layout.tile_run(row, x..x + run.len()).dilate([0; 3], self.free));
                }
                x += run.len();
            }
        }
        let (dirty, all) = (runs.iter().map(Window::volume).sum::<usize>(), self.free.volume());
        if 2 * dirty > all || (dirty > 0 && all <= CUT_OVERHEAD) {
            return vec![self.free];
        }
        let mut windows = Vec::new();
        for run in runs {
            self.build(step, run);
            let mut seeds: Vec<Option<Window>> = Vec::new();
            for (position, lanes) in run.iter_marked(&self.network.marked) {
                seeds.resize(run.along(2).len() / LANES, None);
                let (seed, found) = (
                    &mut seeds[(position[2] - run.low[2]) / LANES],
                    Window::from_lanes(position, lanes),
                );
                *seed = Some(seed.map_or(found, |seed| seed.union(found)));
            }
            for seed in seeds.into_iter().flatten() {
                merge_window(&mut windows, seed.dilate([BORDER; 3], self.free).align_columns());
            }
        }
        windows
    }

    fn build(&mut self, step: usize, window: Window) {
        let (state, free) = (&mut self.state, self.free);
        let (layout, count) = (state.layout, state.costs.labels);
        let around = window.dilate(layout.reach, Window { low: [0; 3], high: layout.shape });
        for [z, y] in
            around.rows().filter(|[z, y]| free.along(0).contains(z) && free.along(1).contains(y))
        {
            let first = [z, y, around.low[2]];
            let run = state.local(first)..state.local(first) + around.along(2).len();
            let (current, proposals) = (&state.labels[run.clone()], &mut state.proposals[run]);
            self.schedule.moves.propose(step, count, layout.variable(first), current, proposals);
            if proposals.iter().fold(false, |any, &proposal| any | (proposal >= count as Label)) {
                zip(proposals, current)
                    .for_each(|(o, &current)| *o = if *o < count as Label { *o } else { current });
            }
        }
        self.network.build(state, window);
        self.work += 4 * window.volume();
    }

    /// Finds the optimal move in `window`, and returns the bounding box of the variables that move.
    fn cut(
        &mut self,
        step: usize,
        window: Window,
        observer: Observer<usize>,
    ) -> Result<Option<Window>> {
        self.build(step, window);
        if self.network.marked.iter().all(|&lanes| lanes == 0) {
            return Ok(None);
        }
        let work = 10 * (window.volume() + CUT_OVERHEAD);
        self.network.cut(&mut self.state, window, &mut |_| {
            self.work += work;
            observer(&work)
        })?;
        let marked = window.iter_marked(&self.network.marked);
        Ok(marked
            .map(|(position, lanes)| Window::from_lanes(position, lanes))
            .reduce(Window::union))
    }

    fn apply_move(&mut self, window: Window, dirty_until: usize) {
        let (layout, state, level) = (self.state.layout, &mut self.state, Level::new());
        for (point, lanes) in window.iter_marked(&self.network.marked) {
            dispatch!(level, simd => state.accept(simd, state.local(point), lanes));
            self.moved += lanes.count_ones() as usize;
            let near = Window::from_lanes(point, lanes).dilate(layout.reach, layout.whole);
            mark_dirty(layout, &mut self.tiles, near, dirty_until);
        }
        if self.schedule.moves.movers(0).is_some() {
            let touched = layout.tiles_of(window);
            for (row, x) in touched.rows().flat_map(|row| touched.along(2).map(move |x| (row, x))) {
                let tile = &mut self.tiles[layout.tile_row(row) + x];
                if tile.dirty_until == dirty_until {
                    let vectors = layout.tile_run(row, x..x + 1).vectors();
                    tile.labels = to_label_mask(
                        vectors.map(|position| &state.labels[state.local(position)..][..LANES]),
                    );
                }
            }
        }
    }
}

pub fn to_label_mask<'l>(vectors: impl Iterator<Item = &'l [Label]>) -> u128 {
    vectors.fold(0, |bits, labels| {
        match labels.iter().fold(true, |same, &l| same & (l == labels[0])) {
            true => bits | label_bit(labels[0]),
            false => labels.iter().fold(bits, |bits, &label| bits | label_bit(label)),
        }
    })
}

/// Adds a window, merging it with recent ones while one cut is cheaper than two.
fn merge_window(windows: &mut Vec<Window>, mut new: Window) {
    let should_merge =
        |a: Window, b: Window| a.union(b).volume() <= a.volume() + b.volume() + CUT_OVERHEAD;
    while let Some(back) = windows.iter().rev().take(64).position(|&old| should_merge(old, new)) {
        new = new.union(windows.remove(windows.len() - 1 - back));
    }
    windows.push(new);
}
