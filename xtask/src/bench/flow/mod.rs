//! Max-flow against the Boykov-Kolmogorov library.

mod file;
mod worker;

use std::fs::File;
use std::iter::zip;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cocut::formats::flow::{FlowFile, Problem};
use cocut::formats::numpy::Npz;
use cocut_benches::flow::{Arcs, GENERATORS, Instance};
use ndarray::ArrayViewD;
pub use worker::{Volume, Worker};

use super::runner::{self, measure_runs, worker_command};
use crate::support::{geometric_mean, map_all, print_header, print_row, select_middle};

#[derive(clap::Args)]
#[group(id = "flow")]
#[command(next_help_heading = "Max-flow")]
pub struct Arguments {
    /// Also time these capacity types and instruction sets, such as f32,i64,avx2
    #[arg(long, value_delimiter = ',')]
    also: Vec<String>,
    /// Time warm starts after brush strokes instead
    #[arg(long)]
    strokes: bool,
    /// Time a cube of this side with capacities from closures instead, exactly and coarse to fine
    #[arg(long, value_name = "SIDE")]
    volume: Option<usize>,
}

pub fn run(arguments: &super::Arguments) -> Result<usize> {
    if let Some(side) = arguments.flow.volume {
        return run_volume(side, arguments).map(|()| 1);
    }
    let temp_dir = tempfile::tempdir()?;
    let mut table = Table { arguments, temp_dir: temp_dir.path(), ratios: Vec::new() };
    for (name, path) in arguments.list_files("npz")? {
        if let Some(instance) = read_instance(&path).with_context(|| path.display().to_string())? {
            table.add_row(&name, instance)?;
        }
    }
    for (name, generate) in GENERATORS.iter().filter(|(name, _)| arguments.should_generate(name)) {
        table.add_row(name, generate())?;
    }
    let ratios = table.ratios;
    if ratios.len() > 1 && !arguments.flow.strokes {
        let mean = |column: usize| geometric_mean(ratios.iter().map(|row| row[column]));
        let means: String = (0..ratios[0].len()).map(|k| format!(" {:.2}x |", mean(k))).collect();
        println!("| geometric mean | |{means}\n");
    }
    Ok(ratios.len())
}

/// `None` for a file that holds some other kind of problem.
fn read_instance(path: &Path) -> Result<Option<Instance>> {
    if !Npz::new(File::open(path)?)?.contains("source") {
        return Ok(None);
    }
    let flatten = |array: ArrayViewD<'_, i32>| array.iter().copied().collect();
    let (source, sink, arcs) = match FlowFile::open(path)? {
        FlowFile::I32(Problem::Grid(grid)) => {
            let layers = zip(grid.offsets, grid.caps.outer_iter().map(flatten)).collect();
            let arcs = Arcs::Grid { shape: grid.source.shape().to_vec(), layers };
            (flatten(grid.source.view()), flatten(grid.sink.view()), arcs)
        }
        FlowFile::I32(Problem::Graph(graph)) => {
            let (ends, capacities) = ([graph.tail, graph.head], [graph.cap, graph.rev_cap]);
            (graph.source, graph.sink, Arcs::General { ends, capacities })
        }
        _ => bail!("the benchmark requires a grid or graph with i32 capacities"),
    };
    Ok(Some(Instance { source, sink, arcs }))
}

struct Table<'t> {
    arguments: &'t super::Arguments,
    temp_dir: &'t Path,
    /// For each row, each solver's speed-up over the first solver.
    ratios: Vec<Vec<f64>>,
}

impl Table<'_> {
    fn add_row(&mut self, name: &str, instance: Instance) -> Result<()> {
        let (path, nodes) = (self.temp_dir.join("problem"), instance.source.len());
        file::write(&instance, &path)?;
        drop(instance);
        if self.arguments.flow.strokes {
            return self.add_stroke_row(name, &path);
        }
        let (names, mut commands) = self.build_commands(&path)?;
        if self.ratios.is_empty() {
            println!("Milliseconds, speed-up over the first column, and peak bytes per node.\n");
            print_header(&format!("problem | flow | {}", names.join(" | ")));
        }
        let runs = measure_runs(&mut commands, self.arguments.runs)?;
        let flow = runs[0].answer;
        let ratios: Vec<f64> = runs.iter().map(|run| runs[0].seconds / run.seconds).collect();
        print!("| {} | {flow} |", name.replace('|', "\\|"));
        for ((run, ratio), solver) in runs.iter().zip(&ratios).zip(&names) {
            let tolerance = if solver.starts_with('f') { 1e-5 * flow.abs() } else { 0.0 };
            let actual = run.answer;
            ensure!((actual - flow).abs() <= tolerance, "{solver}: flow {actual}, expected {flow}");
            let (time, bytes) = (1e3 * run.seconds, run.peak_bytes as f64 / nodes as f64);
            print!(" {time:.*}, {ratio:.1}x, {bytes:.0} B |", if time < 1.0 { 3 } else { 1 });
        }
        println!();
        self.ratios.push(ratios);
        Ok(())
    }

    fn build_commands(&self, problem: &Path) -> Result<(Vec<String>, Vec<Command>)> {
        let mut commands = Vec::new();
        if !self.arguments.alone {
            let mut command = Command::new(compile_bk(self.temp_dir)?);
            command.arg(problem);
            commands.push(("BK".into(), command));
        }
        let worker =
            |variant: &str, threads| worker_command(&[&"flow", &problem, &variant], threads);
        commands.push(("cocut".into(), worker("i32", 1)?));
        if let Some(threads) = self.arguments.threads {
            commands.push((format!("{threads} threads"), worker("i32", threads)?));
        }
        for variant in &self.arguments.flow.also {
            commands.push((variant.clone(), worker(variant, 1)?));
        }
        Ok(commands.into_iter().unzip())
    }

    fn add_stroke_row(&mut self, name: &str, problem: &Path) -> Result<()> {
        if self.ratios.is_empty() {
            println!("Median speed-up of a warm start over a cold start.\n");
            print_header("problem | all strokes | strokes that change labels");
        }
        let command = worker_command(&[&"flow", &problem, &"strokes"], 1)?;
        let run = measure_runs(&mut [command], 1)?.remove(0);
        let cells = map_all(["all", "opposing"], |key| {
            let mut ratios: Vec<f64> = serde_json::from_value(run.details[key].clone())?;
            Ok(format!("{:.1}x of {}", geometric_mean(select_middle(&mut ratios)), ratios.len()))
        })?;
        print_row(name, &cells);
        self.ratios.push(Vec::new());
        Ok(())
    }
}

/// Compiles the Boykov-Kolmogorov driver into `temp_dir` on the first call, and returns its path.
fn compile_bk(temp_dir: &Path) -> Result<PathBuf> {
    let (program, mut compiler) = (temp_dir.join("bk"), Command::new("c++"));
    compiler.args(["-std=c++17", "-O3", "-DNDEBUG", "-I/usr/include/maxflow-3.0"]);
    compiler.arg(runner::driver_path("bk.cpp")).arg("-lmaxflow").arg("-o").arg(&program);
    if !program.exists() {
        runner::capture_stdout(&mut compiler)
            .context("install libmaxflow-dev and g++, or pass --alone")?;
    }
    Ok(program)
}

fn run_volume(side: usize, arguments: &super::Arguments) -> Result<()> {
    print_header("method | seconds | peak GB | voxels on the sink side");
    for (method, flags) in [("exact", &[][..]), ("coarse to fine", &["--coarse-to-fine"])] {
        let mut command = worker_command(&[&"volume"], arguments.threads.unwrap_or(1))?;
        command.arg(side.to_string()).args(flags);
        let run = measure_runs(&mut [command], arguments.runs)?.remove(0);
        let gigabytes = run.peak_bytes as f64 / 1e9;
        println!("| {method} | {:.2} | {gigabytes:.2} | {} |", run.seconds, run.answer);
    }
    Ok(())
}
