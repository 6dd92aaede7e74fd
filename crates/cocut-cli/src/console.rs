//! Terminal output: the report, messages and progress bars.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cocut::formats::Amount;
use cocut::parallel::try_map;
use cocut::progress::{Observer, Status};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Number, Value, json};

const TICK_INTERVAL: Duration = Duration::from_millis(100);

/// The result of a command, as text and as JSON.
pub struct Report {
    /// Lines for standard output.
    pub text: String,
    /// The object that `--json` prints instead.
    pub json: Value,
}

impl Report {
    /// The report of an application. Adds `seconds` to `json`, and a null `lower_bound` if absent.
    pub fn new(summary: String, output: &dyn Display, seconds: f64, mut json: Value) -> Self {
        json["seconds"] = seconds.into();
        json["lower_bound"] = json["lower_bound"].take();
        Self { text: format!("{summary} in {seconds:.2} s. See {output}"), json }
    }
}

/// An integer past 64 bits becomes a string.
pub fn to_json(amount: Amount) -> Value {
    match amount {
        Amount::Integer(n) => Number::from_i128(n).map_or(n.to_string().into(), Into::into),
        Amount::Float(float) => json!(float),
    }
}

/// Standard output gets the report and nothing else.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Console {
    /// Show no progress and no messages, only the result and errors
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    #[arg(skip)]
    is_stdout_in_use: AtomicBool,
}

impl Console {
    /// Starts a bar of `length` steps, or a spinner if `length` is `None`. It is drawn only on a
    /// terminal, and is cleared when dropped.
    pub fn start_progress(&self, task: &'static str, length: Option<usize>) -> ProgressBar {
        if self.quiet {
            return ProgressBar::hidden();
        }
        let (bar, template) = match length {
            Some(total) => (ProgressBar::new(total as u64), "{prefix} {bar:30} {pos}/{len} {msg}"),
            None => (ProgressBar::new_spinner(), "{prefix} {spinner} {elapsed} {msg}"),
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = bar.with_style(style).with_prefix(task).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK_INTERVAL);
        }
        bar
    }

    /// Runs `solve` with a spinner as its observer, and returns its result and wall time in
    /// seconds.
    pub fn run_timed<P, T, E>(
        &self,
        task: &'static str,
        solve: impl FnOnce(Observer<P>) -> Result<T, E>,
    ) -> Result<(T, f64), E>
    where
        for<'p> Status: From<&'p P>,
    {
        let spinner = self.start_progress(task, None);
        let (is_shown, start) = (!spinner.is_hidden(), Instant::now());
        let mut next_update = Duration::ZERO;
        let solution = solve(&mut |progress| {
            if is_shown && start.elapsed() >= next_update {
                spinner.set_message(format_status(progress.into()));
                next_update = start.elapsed() + TICK_INTERVAL / 2;
            }
            ControlFlow::Continue(())
        })?;
        Ok((solution, start.elapsed().as_secs_f64()))
    }

    /// Calls `read` while showing a spinner, and adds `path` to its error.
    pub fn read_file<T, E: Into<anyhow::Error>>(
        &self,
        path: &Path,
        read: impl FnOnce(&Path) -> Result<T, E>,
    ) -> Result<T> {
        let _spinner = self.start_progress("Reading", None);
        read(path).map_err(Into::into).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Parallel map with a progress bar. Returns the error with the lowest index.
    pub fn map_parallel<T: Sync, R: Send>(
        &self,
        task: &'static str,
        items: &[T],
        work: impl Fn(usize, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let progress = self.start_progress(task, Some(items.len()));
        try_map(items, |index, item| work(index, item).inspect(|_| progress.inc(1)))
    }

    /// Prints `message` to standard error, unless `--quiet` is given.
    pub fn notify(&self, message: fmt::Arguments) {
        if !self.quiet {
            // There is nowhere to report a broken standard error.
            let _ = writeln!(io::stderr(), "{message}");
        }
    }

    /// Redirects the report to standard error, because an output file is standard output.
    pub fn redirect_report(&self) {
        self.is_stdout_in_use.store(true, Relaxed);
    }

    /// Prints the result.
    pub fn print(&self, report: &Report) -> Result<()> {
        let result: &dyn Display = if self.json { &report.json } else { &report.text.trim_end() };
        let stream: &mut dyn Write =
            if self.is_stdout_in_use.load(Relaxed) { &mut io::stderr() } else { &mut io::stdout() };
        match stream.write_all(format!("{result}\n").as_bytes()) {
            // The reader, such as `head`, has closed the pipe.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write to standard output"),
        }
    }
}

#[inline(never)]
fn format_status(Status { stage, iteration, energy, .. }: Status) -> String {
    let energy = energy.filter(|energy| energy.is_finite());
    let energy = energy.map(|energy| format!(", energy {energy}")).unwrap_or_default();
    format!("{stage}, iteration {iteration}{energy}")
}

/// Prints the error of a failed command. The write to standard error does not allocate.
pub fn print_failure(message: fmt::Arguments, as_json: bool) {
    let _ = writeln!(io::stderr(), "error: {message}");
    if as_json {
        // Not `error`: that key is a score.
        let _ = writeln!(io::stdout(), "{}", json!({ "failure": message.to_string() }));
    }
}
