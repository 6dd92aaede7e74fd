//! The `cocut` program: arguments, progress and output. It holds no algorithm.

mod commands;
mod console;
mod features;
mod outputs;
mod paths;
mod process;
mod scribbles;
mod value_parsers;
mod volume_files;

use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use clap::Parser;

use crate::commands::Command;
use crate::console::{Console, print_failure};
use crate::outputs::TRANSACTION;

/// Graph cuts: segment photos and volumes, match and restore images, and solve max-flow and
/// labelling problems
#[derive(Parser)]
#[command(max_term_width = 100)]
#[command(
    name = "cocut",
    version,
    after_help = "Getting started:
  cocut cosegment photos/ -o out     Cut out what the photos have in common
  cocut help COMMAND                 A command's flags, with an example"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The number of threads; results do not depend on it [default: all]
    #[arg(long, global = true, value_name = "N", help_heading = "Common options")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    console: Console,
}

fn main() -> ExitCode {
    // On a usage error, clap exits with status 2.
    let Arguments { command, threads, console } = Arguments::parse();
    process::memory::IS_JSON.store(console.json, Relaxed);
    match run(command, threads, &console) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let message = TRANSACTION.restore_output_paths(format!("{error:#}"));
            TRANSACTION.abort();
            print_failure(format_args!("{message}"), console.json);
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, threads: Option<u16>, console: &Console) -> Result<()> {
    let context = "cannot spawn threads";
    #[cfg(unix)]
    process::signals::spawn_signal_handler().context(context)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from));
    let report = pool.build().context(context)?.install(|| command.run(console))?;
    TRANSACTION.commit()?;
    console.print(&report)
}
