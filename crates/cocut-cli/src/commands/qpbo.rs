//! `cocut qpbo`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use cocut::formats::Error;
use cocut::formats::qubo::{self, QuboFile, Solution};
use cocut::qpbo::Options;
use serde_json::json;

use crate::console::{Console, Report, to_json};
use crate::outputs::{Output, check_outputs};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cocut qpbo problem.qubo --probe --improve 200 -o labels.txt
  cocut qpbo G1.txt --format maxcut --improve 200")]
pub struct Arguments {
    /// A qbsolv (.qubo), Biq Mac (.sparse), max-cut (.mc) or OR-Library file
    file: PathBuf,
    /// The file format [default: by the extension]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    format: Option<Format>,
    /// Which of an OR-Library file's problems to solve, from 1
    #[arg(long, value_name = "N")]
    problem: Option<usize>,
    /// Prove more labels, and tighten the bound (QPBO-P)
    #[arg(long)]
    probe: bool,
    /// The number of rounds of QPBO-I and annealing on the labels that are not proved
    #[arg(long, value_name = "N", default_value_t = 0)]
    improve: usize,
    /// The seed for --improve
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the labels in the order of their ids: as .npy, or by any other name a 0 or 1 a line
    #[arg(short, long, value_name = "OUT")]
    output: Option<Output>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Minimise; a `p qubo` line, and ids from 0
    #[value(alias = "qubo")]
    Qbsolv,
    /// Minimise; a line off the diagonal counts twice
    #[value(aliases = ["biq-mac", "sparse"])]
    Biqmac,
    /// Maximise; a count of problems, then each as in Biq Mac
    #[value(aliases = ["or-library", "orlibrary", "or-lib", "bqp"])]
    Orlib,
    /// Maximise the weight of the cut edges (rudy, Gset)
    #[value(aliases = ["max-cut", "rudy", "gset"])]
    Maxcut,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let &Arguments { ref file, ref output, probe, improve, seed, .. } = arguments;
    check_outputs(&[file], &[(output.as_ref(), &[])], console)?;
    let problem = console.read_file(file, |_| read_problem(arguments))?;

    let options = Options { probe, improve, seed, ..Options::default() };
    let (solution, seconds) = console
        .run_timed("QPBO", |observer| problem.solve_with(&options, observer))
        .with_context(|| format!("cannot solve {}", file.display()))?;

    if let Some(path) = output {
        write_labels(path, &solution.labels)?;
    }
    let mut report = create_report(&solution, problem.format.maximizes(), seconds, &options);
    if console.json {
        report.json["labels"] = solution.labels.iter().map(|&label| u8::from(label)).collect();
    }
    Ok(report)
}

fn read_problem(arguments: &Arguments) -> Result<QuboFile> {
    let format = arguments.format.map(|format| match format {
        Format::Qbsolv => qubo::Format::Qbsolv,
        Format::Biqmac => qubo::Format::BiqMac,
        Format::Orlib => qubo::Format::OrLibrary,
        Format::Maxcut => qubo::Format::MaxCut,
    });
    let mut problems = QuboFile::open(&arguments.file, format).map_err(|error| match error {
        Error::UnknownFormat => anyhow!("{error}; pass --format biqmac, orlib or maxcut"),
        other => other.into(),
    })?;
    match (arguments.problem, problems.len()) {
        (None, 1) => Ok(problems.remove(0)),
        (Some(number), count) if (1..=count).contains(&number) => Ok(problems.remove(number - 1)),
        (_, 1) => bail!("--problem must be 1, because the file has one problem"),
        (_, count) => bail!("the file has {count} problems; choose with --problem 1 to {count}"),
    }
}

fn write_labels(output: &Output, labels: &[bool]) -> Result<()> {
    if output.has_extension("npy") {
        return output.write_npy(&[labels.len()], labels);
    }
    let lines = [b"0\n", b"1\n"];
    output.write(&|file| labels.iter().try_for_each(|&label| file.write_all(lines[label as usize])))
}

fn create_report(solution: &Solution, maximizes: bool, seconds: f64, options: &Options) -> Report {
    let Solution { labels, proved, value, bound, .. } = solution;
    let (count, unlabelled) = (labels.len(), proved.iter().filter(|&&proved| !proved).count());
    let (goal, side) = if maximizes { ("maximised", "upper") } else { ("minimised", "lower") };
    let hint =
        if options.probe && options.improve > 0 { "" } else { "; try --probe --improve 200" };
    let proof = match unlabelled {
        0 => format!("all {count} labels are proved optimal"),
        _ => format!("{unlabelled} of {count} labels are not proved{hint}"),
    };
    let mut json = json!({
        "energy": to_json(*value),
        "sense": if maximizes { "max" } else { "min" },
        "lower_bound": null,
        "upper_bound": null,
        "unlabelled": unlabelled,
        "seconds": seconds,
    });
    json[format!("{side}_bound")] = to_json(*bound);
    let text =
        format!("value {value} ({goal})\n{side} bound {bound}\n{proof}\nsolved in {seconds:.3} s");
    Report { text, json }
}
