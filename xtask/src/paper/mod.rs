//! `cargo xtask paper`: the experiments of "Cosegmentation Revisited" (Vicente, Kolmogorov and
//! Rother, ECCV 2010), compared with the published results.

mod convergence;
mod error_analysis;
mod figures;
mod grid_search;
mod harness;
mod models;
mod optimizers;
mod real_photos;
mod synthetic;
mod table;

use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::thread::available_parallelism;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::ValueEnum;
use cpu_time::ProcessTime;

use self::harness::Harness;
use crate::composites::Source;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to reproduce [default: everything]
    parts: Vec<Part>,
    #[command(flatten)]
    source: Source,
    /// Use small synthetic pairs, which need no data and are not comparable with the paper
    #[arg(long)]
    quick: bool,
    /// The directory for report.md, tables and figures [default: out/paper, or out/paper-quick]
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// How many pairs to work on at once, each on one thread [default: one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// Ignore cached results, as is required after a solver has changed
    #[arg(long)]
    fresh: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The models on photos of three colours
    Figure1,
    /// The pairs
    Figure2,
    /// The optimisers of models A and B
    Table1,
    /// The fraction of pixels that QPBO labels
    Table2,
    /// The gaps of model D, from section 4.1
    ModelD,
    /// Bounds and energies against iterations
    Convergence,
    /// Errors under leave-one-out cross-validation
    Table3,
    /// Errors with the best weights for each pair
    Table4,
    /// Optimisation error against model error for A and B
    Causes,
    /// One pair with its second photo at three sizes
    Figure3,
    /// Section 4.3, on iCoseg
    RealPhotos,
}

impl Part {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// Writes the part's files, and returns its Markdown.
    fn reproduce(self, harness: &Harness) -> Result<String> {
        match self {
            Self::Figure1 => figures::draw_three_color_scenes(harness),
            Self::Figure2 => figures::draw_pairs(harness),
            Self::Table1 => optimizers::compare_matching_optimizers(harness),
            Self::Table2 => optimizers::tabulate_persistency(harness),
            Self::ModelD => optimizers::compare_em_with_dual(harness),
            Self::Convergence => convergence::plot(harness),
            Self::Table3 => models::tabulate_cross_validation(harness),
            Self::Table4 => models::tabulate_oracle_weights(harness),
            Self::Causes => error_analysis::tabulate_errors(harness),
            Self::Figure3 => figures::draw_resized_pair(harness),
            Self::RealPhotos => real_photos::tabulate_errors(harness),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { parts, source, quick, output, threads, fresh } = arguments;
    let default = if *quick { "out/paper-quick" } else { "out/paper" };
    let output = output.clone().unwrap_or_else(|| default.into());
    let threads = threads.map_or_else(available_parallelism, Ok)?.get();
    let harness = Harness::new((!quick).then_some(source), output, threads, *fresh);

    let chosen = |part: &&Part| parts.is_empty() || parts.contains(part);
    for part in Part::value_variants().iter().filter(chosen) {
        let (name, wall, cpu) = (part.name(), Instant::now(), ProcessTime::now());
        let text = part.reproduce(&harness).with_context(|| format!("cannot reproduce {name}"))?;
        // The text is also written to a file, so a closed pipe is not an error.
        let _ = writeln!(io::stdout(), "{text}");
        eprintln!("{name} took {:.1?}, and {:.1?} of CPU time\n", wall.elapsed(), cpu.elapsed());
        harness.write(&format!("{name}.md"), &text)?;
        write_report(&harness)?;
    }
    eprintln!("See {}", harness.path("report.md").display());
    Ok(())
}

/// Concatenates the parts written by this run and earlier ones into `report.md`.
fn write_report(harness: &Harness) -> Result<()> {
    let names = Part::value_variants().iter().map(|part| part.name() + ".md");
    let mut report = String::from("# Cosegmentation Revisited, reproduced\n");
    for file in names.map(|name| harness.path(&name)).filter(|file| file.exists()) {
        report = report + "\n" + &fs::read_to_string(file)?;
    }
    harness.write("report.md", &report)
}

#[test]
fn figures_are_written() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let harness = Harness::new(None, directory.path().into(), 2, false);
    for (part, file) in [(Part::Figure2, "figure2.png"), (Part::Convergence, "convergence.svg")] {
        assert!(part.reproduce(&harness)?.contains(file));
        assert!(fs::metadata(harness.path(file))?.len() > 5000);
    }
    Ok(())
}

#[test]
fn second_run_reads_cached_results() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let harness = || Harness::new(None, directory.path().into(), 2, false);
    let first = Part::Table1.reproduce(&harness())?;
    assert!(first.contains("synthetic"));
    // The table has times, which would differ if anything were solved again.
    let csv = fs::read(harness().path("table1.csv"))?;
    assert_eq!(Part::Table1.reproduce(&harness())?, first);
    assert_eq!(fs::read(harness().path("table1.csv"))?, csv);
    Ok(())
}
