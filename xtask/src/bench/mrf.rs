//! Multi-label solvers against GCO (the Python package `bkgco`).

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cocut::formats::mrf::EnergyFile::{self, I32};
use cocut::formats::numpy::{Npz, write_npz};
use cocut::mrf::{Options, Solver, minimize};
use ndarray::{Array1, Array2};
use rand::prelude::*;

use super::runner::{Run, measure_runs, worker_command};
use crate::support::{geometric_mean, map_all, print_header, print_row};

/// A process repeats its solve for this many seconds and reports the median, as GCO's driver does.
const MIN_SECONDS: f64 = 0.02;

type Row = ([String; 8], Option<f64>);

#[derive(clap::Args)]
#[group(id = "mrf")]
pub struct Arguments {
    /// The multi-label solvers to time
    #[arg(long, value_delimiter = ',', default_value = "expansion,swap,trws,auto")]
    solvers: Vec<Solver>,
}

#[derive(clap::Args)]
pub struct Worker {
    problem: PathBuf,
    solver: Solver,
}

impl Worker {
    pub fn run(&self) -> Result<Run> {
        let I32(arrays) = EnergyFile::open(&self.problem)? else {
            bail!("the benchmark requires i32 costs");
        };
        let (options, mut bound) = (Options { solver: self.solver, ..Options::default() }, None);
        let mut runs: Vec<Run> = Vec::new();
        while runs.iter().map(|run| run.seconds).sum::<f64>() < MIN_SECONDS {
            runs.push(Run::measure(|| {
                let solution = minimize(&arrays.energy()?, &options)?;
                bound = solution.lower_bound;
                Ok((solution.energy as f64, solution))
            })?);
        }
        let mut run = Run::select_median(runs);
        run.details.insert("bound".into(), bound.into());
        Ok(run)
    }
}

/// Writes a noisy piecewise-constant labelling problem with a truncated linear prior, on a square
/// grid or on a weighted triangle mesh with randomly permuted vertex indices.
fn write_synthetic_mrf(path: &Path, side: usize, labels: usize, is_grid: bool) -> Result<()> {
    let (mut rng, count) = (StdRng::seed_from_u64(1), side * side);
    let mut ids: Vec<usize> = (0..count).collect();
    if !is_grid {
        ids.shuffle(&mut rng);
    }
    let mut unary = Array2::zeros((count, labels));
    let mut edges = Vec::new();
    for (y, x) in (0..count).map(|cell| (cell / side, cell % side)) {
        let level = (7 * x / side + 6 * y / side * 3) % labels;
        for (label, cost) in unary.row_mut(ids[y * side + x]).iter_mut().enumerate() {
            *cost = 12 * label.abs_diff(level).min(3) as i32 + rng.random_range(0..40);
        }
        let neighbors = [(y, x + 1), (y + 1, x), (y + 1, x + 1)].into_iter();
        let neighbors = neighbors.filter(|&(y, x)| y < side && x < side);
        edges.extend(neighbors.map(|(v, u)| [ids[y * side + x] as i32, ids[v * side + u] as i32]));
    }
    let prior = Array2::from_shape_fn((labels, labels), |(a, b)| 5 * a.abs_diff(b).min(2) as i32);
    let weights = Array1::from_shape_fn(edges.len(), |_| rng.random_range(1..3));
    let shape = if is_grid { vec![side, side, labels] } else { vec![count, labels] };
    let edges = Array2::from(edges);
    let arrays = [
        ("unary", unary.view().into_shape_with_order(shape)?),
        ("pairwise", prior.view().into_dyn()),
        ("edges", edges.view().into_dyn()),
        ("weights", weights.view().into_dyn()),
    ];
    Ok(write_npz(File::create(path)?, &arrays[..if is_grid { 2 } else { 4 }])?)
}

pub fn run(arguments: &super::Arguments) -> Result<usize> {
    let (mut problems, generated) = (Vec::new(), tempfile::tempdir()?);
    for (name, path) in arguments.list_files("npz")? {
        if Npz::new(File::open(&path)?)?.contains("unary") {
            problems.push((name, path));
        }
    }
    let sizes = [16, 32, 128, 500];
    for (form, side) in ["grid", "graph"].into_iter().flat_map(|f| sizes.map(|side| (f, side))) {
        for labels in [4, 16, 64].into_iter().filter(|&labels| side < 500 || labels < 64) {
            let name = format!("{form}_{side}x{side}x{labels}");
            if arguments.should_generate(&name) {
                let path = generated.path().join(&name).with_extension("npz");
                write_synthetic_mrf(&path, side, labels, form == "grid")?;
                problems.push((name, path));
            }
        }
    }
    for &solver in arguments.mrf.solvers.iter().filter(|_| !problems.is_empty()) {
        println!("\n{solver}: milliseconds on one thread, and megabytes beyond the input.\n");
        let peer_columns = "GCO's energy | GCO | speed-up";
        print_header(&format!(
            "problem | energy | bound | ms | MB | more threads | {peer_columns}"
        ));
        let mut ratios = Vec::new();
        for (name, path) in &problems {
            let (cells, ratio) = measure_row(path, solver, arguments)?;
            print_row(name, &cells);
            ratios.extend(ratio);
        }
        if !ratios.is_empty() {
            println!("\nGeometric mean of the speed-ups: {:.1}x", geometric_mean(&ratios));
        }
    }
    Ok(problems.len())
}

/// The table cells of one problem, and the speed-up over GCO if it ran.
fn measure_row(path: &Path, solver: Solver, arguments: &super::Arguments) -> Result<Row> {
    let worker = |threads| worker_command(&[&"mrf", &path, &solver.to_string()], threads);
    let mut commands = map_all([1].into_iter().chain(arguments.threads), worker)?;
    let own_count = commands.len();
    // GCO rejects non-submodular moves, and swap moves with label costs.
    let gco_supports = match (EnergyFile::open(path)?, solver) {
        (I32(a), Solver::Expansion) => a.energy()?.is_metric(),
        (I32(a), Solver::Swap) => a.label_costs.is_none() && a.energy()?.is_semi_metric(),
        _ => false,
    };
    if gco_supports && !arguments.alone {
        commands.push(arguments.python_command("gco.py", path, solver.to_string()));
    }
    let runs =
        measure_runs(&mut commands, arguments.runs).context("install bkgco, or pass --alone")?;
    let (ours, peer) = (&runs[0], runs.get(own_count));
    let format_time = |run: &Run| format!("{:.2}", 1e3 * run.seconds);
    let threaded = |run: &Run| format!("{}, {:.2}x", format_time(run), ours.seconds / run.seconds);
    let ratio = peer.map(|peer| peer.seconds / ours.seconds);
    let cells = [
        ours.answer.to_string(),
        ours.details["bound"].as_i64().map(|bound| bound.to_string()).unwrap_or_default(),
        format_time(ours),
        (ours.peak_bytes / 1_000_000).to_string(),
        runs[..own_count].get(1).map(threaded).unwrap_or_default(),
        peer.map(|peer| peer.answer.to_string()).unwrap_or_default(),
        peer.map(format_time).unwrap_or_default(),
        ratio.map(|ratio| format!("{ratio:.1}x")).unwrap_or_default(),
    ];
    Ok((cells, ratio))
}
