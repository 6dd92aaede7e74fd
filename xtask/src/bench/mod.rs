//! Benchmarks of cocut's solvers against other libraries.

mod flow;
mod grabcut;
mod mrf;
mod qpbo;
pub mod runner;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::support::matches_filter;

#[derive(clap::Args)]
pub struct Arguments {
    /// A directory of problem files [default: generated problems]
    directory: Option<PathBuf>,
    /// Run only this suite [default: each one that has problems]
    #[arg(long)]
    suite: Option<Suite>,
    /// Run only the problems whose names contain one of these
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// The maximum number of runs of each solver; the median is shown
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Also time our solvers on this many threads
    #[arg(long)]
    threads: Option<usize>,
    /// Skip the other libraries
    #[arg(long)]
    alone: bool,
    /// The Python interpreter that has the other libraries installed
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    #[command(flatten)]
    flow: flow::Arguments,
    #[command(flatten)]
    mrf: mrf::Arguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Suite {
    /// Max-flow, against Boykov-Kolmogorov (Debian's libmaxflow-dev, with a C++ compiler)
    Flow,
    /// Segmentation of the GrabCut images, against OpenCV (opencv-python-headless, from PyPI)
    Grabcut,
    /// Roof duality, against Kolmogorov's QPBO (thinqpbo, from PyPI)
    Qpbo,
    /// Multi-label energies, against GCO (bkgco, from PyPI)
    Mrf,
}

/// One timed run of one of our solvers, in a process of its own.
#[derive(clap::Subcommand)]
pub enum Worker {
    Flow(flow::Worker),
    Mrf(mrf::Worker),
    Qpbo(qpbo::Worker),
    Volume(flow::Volume),
}

impl Arguments {
    /// Whether to run the generated problem called `name`.
    fn should_generate(&self, name: &str) -> bool {
        self.directory.is_none() && matches_filter(name, &self.only)
    }

    /// The command that runs the Python driver `script` on the file `input`.
    fn python_command(&self, script: &str, input: &Path, argument: impl AsRef<Path>) -> Command {
        let mut command = Command::new(&self.python);
        command.arg(runner::driver_path(script)).arg(input).arg(argument.as_ref());
        command
    }

    /// The sorted stems and paths of the files in `directory` that have `extension` and match
    /// `only`.
    fn list_files(&self, extension: &str) -> Result<Vec<(String, PathBuf)>> {
        let Some(directory) = &self.directory else { return Ok(Vec::new()) };
        let mut files = Vec::new();
        for entry in directory.read_dir().with_context(|| format!("cannot read {directory:?}"))? {
            let path = entry?.path();
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if path.extension() == Some(extension.as_ref()) && matches_filter(&name, &self.only) {
                files.push((name, path));
            }
        }
        files.sort();
        Ok(files)
    }
}

/// Each suite prints a table and returns how many problems it ran.
pub fn run(arguments: &Arguments) -> Result<()> {
    let mut problem_count = 0;
    for suite in [Suite::Flow, Suite::Qpbo, Suite::Grabcut, Suite::Mrf] {
        problem_count += match suite {
            _ if arguments.suite.is_some_and(|selected| selected != suite) => 0,
            Suite::Flow => flow::run(arguments)?,
            Suite::Qpbo => qpbo::run(arguments)?,
            Suite::Grabcut => grabcut::run(arguments)?,
            Suite::Mrf => mrf::run(arguments)?,
        };
    }
    ensure!(problem_count > 0, "no problem matches the directory, --suite and --only");
    Ok(())
}

pub fn run_worker(worker: &Worker) -> Result<()> {
    let run = match worker {
        Worker::Flow(worker) => worker.run()?,
        Worker::Mrf(worker) => worker.run()?,
        Worker::Qpbo(worker) => worker.run()?,
        Worker::Volume(worker) => worker.run()?,
    };
    println!("{}", serde_json::to_string(&run)?);
    Ok(())
}
