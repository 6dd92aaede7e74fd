//! Roof duality against Kolmogorov's QPBO (the Python package `thinqpbo`).

use std::iter::zip;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cocut::formats::Numbers;
use cocut::formats::qubo::QuboFile;
use cocut::qpbo::{Options, RoofDual, minimize, roof_duality};
use cocut_benches::binary::{GENERATORS, Qubo, SpinGlass};

use super::runner::{Run, measure_runs, worker_command};
use crate::support::{print_header, print_row};

#[derive(clap::Args)]
pub struct Worker {
    problem: PathBuf,
    method: Method,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Graph,
    Grid,
    Probe,
}

impl Worker {
    pub fn run(&self) -> Result<Run> {
        let (qubo, options, mut unlabelled) = (read_qubo(&self.problem)?, Options::default(), 0);
        let mut answer = |roof: RoofDual<i32>| {
            unlabelled = roof.labels.iter().filter(|label| label.is_none()).count();
            Ok((roof.roof_dual, roof))
        };
        let mut run = match self.method {
            Method::Graph => Run::measure(|| answer(roof_duality(&qubo.energy()?, &options)?))?,
            Method::Grid => {
                let grid = SpinGlass::from_qubo(&qubo).context("the problem is not on a grid")?;
                Run::measure(|| answer(roof_duality(&grid.energy()?, &options)?))?
            }
            Method::Probe => Run::measure(|| {
                let solution = minimize(&qubo.energy()?, &Options { probe: true, ..options })?;
                unlabelled = solution.unproved();
                Ok((solution.energy as f64, solution))
            })?,
        };
        run.details.insert("unlabelled".into(), unlabelled.into());
        Ok(run)
    }
}

fn read_qubo(path: &Path) -> Result<Qubo> {
    let file = QuboFile::open(path, None).with_context(|| path.display().to_string())?.remove(0);
    let Numbers::I32(weights) = &file.weights else { bail!("the benchmark requires i32 weights") };
    let mut qubo = Qubo { linear: vec![0; file.variables], ..Qubo::default() };
    for (&[first, second], &weight) in zip(&file.pairs, weights) {
        if first == second {
            qubo.linear[first] += weight;
        } else {
            qubo.pairs.push([first, second]);
            qubo.weights.push(weight);
        }
    }
    Ok(qubo)
}

pub fn run(arguments: &super::Arguments) -> Result<usize> {
    let mut problems = Vec::new();
    for (name, path) in [arguments.list_files("qubo")?, arguments.list_files("sparse")?].concat() {
        problems.push((name, read_qubo(&path)?));
    }
    for (name, side, coupling) in GENERATORS {
        if arguments.should_generate(name) {
            problems.push((name.into(), SpinGlass::new(side, coupling).to_qubo()));
        }
    }
    if !problems.is_empty() {
        println!("Milliseconds, and speed-up over thinqpbo's solve alone.\n");
        let time_columns = "thinqpbo | graph | grid | with probing";
        print_header(&format!("problem | bound | unlabelled | {time_columns} | unproved"));
    }
    for (name, qubo) in &problems {
        print_row(name, &measure_row(qubo, arguments)?);
    }
    Ok(problems.len())
}

fn measure_row(qubo: &Qubo, arguments: &super::Arguments) -> Result<[String; 7]> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, qubo.to_qbsolv())?;
    let ours = |method: &str| worker_command(&[&"qpbo", &file.path(), &method], 1);
    let mut commands = vec![ours("probe")?, ours("graph")?];
    if SpinGlass::from_qubo(qubo).is_some() {
        commands.push(ours("grid")?);
    }
    let own_count = commands.len();
    // thinqpbo's speed depends on the parameterisation, so the faster of two is reported.
    for form in ["products", "potts"].into_iter().filter(|_| !arguments.alone) {
        commands.push(arguments.python_command("qpbo.py", file.path(), form));
    }
    let runs =
        measure_runs(&mut commands, arguments.runs).context("install thinqpbo, or pass --alone")?;

    let (probed, graph) = (&runs[0], &runs[1]);
    let unlabelled = |run: &Run| run.details["unlabelled"].to_string();
    for run in &runs[2..] {
        let agrees = run.answer == graph.answer && unlabelled(run) == unlabelled(graph);
        ensure!(agrees, "the answers differ: {graph:?} and {run:?}");
    }
    let peer = runs[own_count..].iter().map(|run| run.seconds).reduce(f64::min);
    let time = |seconds: f64| format!("{:.*}", if seconds < 1e-3 { 3 } else { 1 }, 1e3 * seconds);
    let compared = |run: &Run| {
        let ratio = peer.map(|peer| format!(", {:.1}x", peer / run.seconds));
        time(run.seconds) + &ratio.unwrap_or_default()
    };
    Ok([
        graph.answer.to_string(),
        unlabelled(graph),
        peer.map(time).unwrap_or_default(),
        compared(graph),
        runs[..own_count].get(2).map(compared).unwrap_or_default(),
        time(probed.seconds),
        unlabelled(probed),
    ])
}
