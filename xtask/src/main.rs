//! Development tasks: `cargo xtask --help` lists them.

mod accuracy;
mod bench;
mod composites;
mod datasets;
mod eval;
mod gallery;
mod paper;
mod scale;
mod soak;
mod stereo;
mod support;

use anyhow::Result;
use clap::Parser;

/// Experiments, benchmarks and data sets.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure the error and time of colour cosegmentation on the composite pairs
    Accuracy(accuracy::Arguments),
    /// Time cocut's solvers against other libraries, and check that the results agree
    Bench(bench::Arguments),
    #[command(hide = true, subcommand)]
    BenchWorker(bench::Worker),
    /// Build the 100 composite pairs of "Cosegmentation Revisited", with ground-truth masks
    Composites(composites::Arguments),
    /// List the public data sets, or fetch some
    Datasets(datasets::Arguments),
    /// Evaluate cosegmentation with learned features on a directory of groups with ground truth
    Eval(eval::Arguments),
    /// Reproduce the tables and figures of "Cosegmentation Revisited"
    Paper(paper::Arguments),
    /// Render the figures of the application pages, and measure errors on synthetic scenes
    Gallery(gallery::Arguments),
    /// Solve random problems with every solver, and check each by brute force or a certificate
    Soak(soak::Arguments),
    /// Time every command end to end at three input sizes
    Scale(scale::Arguments),
    /// Measure stereo on the Middlebury pairs, by method or by solver
    Stereo(stereo::Arguments),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Accuracy(arguments) => accuracy::run(&arguments),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::BenchWorker(worker) => bench::run_worker(&worker),
        Task::Composites(arguments) => composites::run(&arguments),
        Task::Gallery(arguments) => gallery::run(&arguments),
        Task::Soak(arguments) => soak::run(&arguments),
        Task::Scale(arguments) => scale::run(&arguments),
        Task::Stereo(arguments) => stereo::run(&arguments),
        Task::Datasets(arguments) => datasets::run(&arguments),
        Task::Eval(arguments) => eval::run(&arguments),
        Task::Paper(arguments) => paper::run(&arguments),
    }
}

#[test]
fn documented_commands_parse() -> Result<()> {
    let mut count = 0;
    for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs"))? {
        let text = std::fs::read_to_string(page?.path()).unwrap_or_default();
        for rest in text.split("cargo xtask ").skip(1) {
            let line = rest.split(['`', '\n', '#', '&']).next().unwrap_or_default();
            let parsed = Task::try_parse_from(["xtask"].into_iter().chain(line.split_whitespace()));
            assert!(parsed.is_ok() || line.contains("--help"), "cargo xtask {line}");
            count += 1;
        }
    }
    assert!(count > 0);
    Ok(())
}
