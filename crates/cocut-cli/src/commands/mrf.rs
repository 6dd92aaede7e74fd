//! `cocut mrf`.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use cocut::formats::Amount;
use cocut::formats::mrf::{EnergyFile, Solution, uai};
use cocut::formats::numpy::write_npy;
use cocut::mrf::{Options, Solver, StopReason};
use serde_json::json;

use crate::console::{Console, Report, to_json};
use crate::outputs::{Output, check_outputs};
use crate::value_parsers::{parse_enum, parse_gigabytes};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cocut mrf energy.npz -o labels.npy
  cocut mrf model.uai -o model.MPE")]
pub struct Arguments {
    /// A NumPy .npz file with a grid or a general graph, or a UAI model (.LG if of logarithms)
    file: PathBuf,
    /// The minimisation algorithm
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = parse_enum::<Solver>())]
    solver: Solver,
    /// The maximum number of move cycles, sweeps or message passes [default: by solver and size]
    #[arg(long, value_name = "N")]
    iterations: Option<NonZeroUsize>,
    /// Observed values for a UAI model [default: FILE.evid, if it exists]
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// The memory limit for flows, messages or Ishikawa's graph [default: 4]
    #[arg(long, value_name = "GB", value_parser = parse_gigabytes)]
    memory_limit: Option<usize>,
    /// The seed for annealing and other random choices
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Write the labels: .npy, or by any other name a UAI result
    #[arg(short, long, value_name = "OUT")]
    output: Option<Output>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let (file, output) = (&arguments.file, &arguments.output);
    let mut default_evidence = file.clone();
    default_evidence.as_mut_os_string().push(".evid");
    let evidence = arguments.evidence.as_ref().or(Some(&default_evidence).filter(|p| p.exists()));
    check_outputs(&[file, evidence.unwrap_or(file)], &[(output.as_ref(), &[])], console)?;

    let mut energy = console.read_file(file, |path| EnergyFile::open(path))?;
    if let Some(path) = evidence {
        let EnergyFile::Uai(graph) = &mut energy else { bail!("only a UAI model takes evidence") };
        console.read_file(path, |path| uai::read_evidence(File::open(path)?, graph))?;
        console.notify(format_args!("Using the evidence in {}", path.display()));
    }
    let defaults = Options::default();
    let options = Options {
        solver: arguments.solver,
        iterations: arguments.iterations.map(Into::into),
        memory_limit: arguments.memory_limit.unwrap_or(defaults.memory_limit),
        seed: arguments.seed,
        ..defaults
    };

    let (solution, seconds) = console
        .run_timed("Labelling", |observer| energy.solve_with(&options, observer))
        .with_context(|| format!("cannot solve {}", file.display()))?;

    if let Some(path) = output {
        path.write(&|writer| match path.has_extension("npy") {
            true => write_npy(writer, solution.labels.mapv(u32::cast_signed).view()),
            false => uai::write_result(writer, solution.labels.iter().copied()),
        })?;
    }
    Ok(create_report(&solution, arguments.solver, seconds))
}

fn create_report(solution: &Solution, solver: Solver, seconds: f64) -> Report {
    let (energy, optimal) = (solution.energy, solution.stop == StopReason::Optimal);
    let gap = solution.lower_bound.and_then(|bound| match (energy, bound) {
        (Amount::Integer(energy), Amount::Integer(bound)) => Some(Amount::Integer(energy - bound)),
        (Amount::Float(energy), Amount::Float(bound)) => Some(Amount::Float(energy - bound)),
        _ => None,
    });
    let bound = match solution.lower_bound.zip(gap) {
        _ if optimal => "this is the global minimum\n".into(),
        Some((bound, gap)) => format!("lower bound {bound}, so the gap is {gap}\n"),
        None => String::new(),
    };
    let variables = solution.labels.len();
    Report {
        text: format!("energy {energy}\n{bound}labelled {variables} variables in {seconds:.3} s"),
        json: json!({
            "energy": to_json(energy),
            "lower_bound": solution.lower_bound.map(to_json),
            "gap": gap.map(to_json),
            "optimal": optimal,
            "solver": solver.to_string(),
            "variables": variables,
            "seconds": seconds,
        }),
    }
}
