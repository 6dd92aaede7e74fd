//! The worker process that runs cocut in the max-flow benchmark.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use cocut::flow::{Capacity, CoarseToFine, CutSolver, GridBuilder, InstructionSet, Total, Values};
use cocut_benches::flow::{Arcs, Instance};
use rand::prelude::*;

use super::file;
use crate::bench::runner::Run;

/// The scale from integer to float capacities. It is not a power of two, so sums are rounded.
const UNIT: f64 = 0.01;

#[derive(clap::Args)]
pub struct Worker {
    file: PathBuf,
    /// `i32`, `i64`, `f32`, `f64`, `strokes` or an instruction set
    variant: String,
}

impl Worker {
    pub fn run(&self) -> Result<Run> {
        let (instance, best) = (file::read(&self.file)?, InstructionSet::best());
        match self.variant.as_str() {
            "i32" => time_solve(&instance, 1.0, best),
            "i64" => time_solve(&instance.map(i64::from), 1.0, best),
            "f32" => time_solve(&instance.map(|c| (f64::from(c) * UNIT) as f32), UNIT, best),
            "f64" => time_solve(&instance.map(|c| f64::from(c) * UNIT), UNIT, best),
            "strokes" => time_warm_starts(&instance),
            set => time_solve(&instance, 1.0, set.parse()?),
        }
    }
}

fn time_solve<C: Capacity>(instance: &Instance<C>, unit: f64, set: InstructionSet) -> Result<Run> {
    Run::measure(|| {
        let mut solver = instance.build(set)?;
        let cut = solver.solve()?;
        let (flow, labels) = (cut.flow().to_f64(), cut.sink_side());
        Ok((flow / unit, (solver, labels)))
    })
}

/// Adds 8 x 80 hard-constraint strokes at random positions, alternately for the sink and the
/// source, each to a newly solved grid.
///
/// `details` lists the speed-up of each warm start over a cold start on the edited problem.
fn time_warm_starts(instance: &Instance) -> Result<Run> {
    let Arcs::Grid { shape, .. } = &instance.arcs else { bail!("--strokes requires a grid") };
    let (rows, columns) = (shape[1], shape[2]);
    let is_valid = shape[0] == 1 && rows >= 8 && columns >= 80;
    ensure!(is_valid, "--strokes requires a 2D grid of at least 8 x 80, got {shape:?}");
    let mut rng = StdRng::seed_from_u64(0);
    let (mut all, mut opposing) = (Vec::new(), Vec::new());
    for stroke in 0..20 {
        let top = rng.random_range(0..=rows - 8);
        let corner = top * columns + rng.random_range(0..=columns - 80);
        let nodes =
            Vec::from_iter((0..640).map(|index| corner + index / 80 * columns + index % 80));
        let is_sink = stroke % 2 == 0;
        let (source, sink) = if is_sink { (0, i32::INFINITE) } else { (i32::INFINITE, 0) };
        let mut solver = instance.build(InstructionSet::best())?;
        let before = solver.solve()?.sink_side();
        let (mut warm_labels, mut edited) = (Vec::new(), instance.clone());
        let warm = Run::measure(|| {
            nodes.iter().try_for_each(|&node| solver.set_terminals(node, source, sink))?;
            let cut = solver.solve()?;
            warm_labels = cut.sink_side();
            Ok((cut.flow() as f64, ()))
        })?;
        nodes.iter().for_each(|&node| (edited.source[node], edited.sink[node]) = (source, sink));
        let cold = time_solve(&edited, 1.0, InstructionSet::best())?;
        let cold_labels = edited.build(InstructionSet::best())?.solve()?.sink_side();
        let is_equal = warm.answer == cold.answer && warm_labels == cold_labels;
        ensure!(
            is_equal,
            "stroke {stroke}: the warm-started cut differs from the cold-started cut"
        );
        all.push(cold.seconds / warm.seconds);
        if nodes.iter().any(|&node| before[node] != is_sink) {
            opposing.push(cold.seconds / warm.seconds);
        }
    }
    let details = [("all".into(), all.into()), ("opposing".into(), opposing.into())];
    Ok(Run { seconds: f64::MAX, details: details.into_iter().collect(), ..Run::default() })
}

/// A noisy ball in a 6-connected cube, with every capacity from a closure.
#[derive(clap::Args)]
pub struct Volume {
    side: usize,
    #[arg(long)]
    coarse_to_fine: bool,
}

impl Volume {
    /// The answer is the number of voxels outside the ball.
    pub fn run(&self) -> Result<Run> {
        let side = self.side;
        let noise = |point: &[usize], seed: u64| {
            let mix = |state: u64, &point: &usize| {
                (state ^ point as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(31)
            };
            (point.iter().fold(seed, mix) % 101) as i32
        };
        let net_capacity = Values::from_fn(|point| {
            let distance: usize = point.iter().map(|point| point.abs_diff(side / 2).pow(2)).sum();
            noise(point, 0) - if distance < side * side / 9 { 35 } else { 65 }
        });
        let offsets = [[0, 0, 1], [0, 1, 0], [1, 0, 0]];
        let grid = GridBuilder::new(&[side; 3]).terminals(net_capacity, 0);
        let grid = (1..).zip(offsets).fold(grid, |grid, (seed, offset)| {
            grid.edges(&offset, Values::from_fn(move |point| noise(point, seed)))
        });
        Run::measure(|| {
            let labels = if self.coarse_to_fine {
                grid.approximate_sink_side(&CoarseToFine::default())?
            } else {
                grid.build()?.solve()?.sink_side()
            };
            Ok((labels.iter().filter(|&&outside| outside).count() as f64, labels))
        })
    }
}
