//! Timing solvers as separate processes, each of which prints one [`Run`] as JSON.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::support::measure_time;

/// A command is not repeated once its runs total this time.
const TIME_BUDGET_SECONDS: f64 = 2.0;

/// One solve, from input arrays in memory to the answer in memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// The flow or the energy.
    pub answer: f64,
    pub seconds: f64,
    /// Peak resident memory, excluding the input and the code. Zero if unavailable.
    #[serde(default)]
    pub peak_bytes: u64,
    /// Suite-specific metrics.
    #[serde(flatten)]
    pub details: serde_json::Map<String, serde_json::Value>,
}

impl Run {
    /// Measures `solve`, which returns the answer and a value that is dropped after the timing.
    pub fn measure<T>(solve: impl FnOnce() -> Result<(f64, T)>) -> Result<Self> {
        // This write resets the peak RSS on Linux. Other systems report no peak.
        let was_reset = std::fs::write("/proc/self/clear_refs", "5").is_ok();
        let before = read_status_bytes("RssAnon:").filter(|_| was_reset);
        let ((answer, _retained), seconds) = measure_time(|| std::hint::black_box(solve()))?;
        let baseline = read_status_bytes("RssFile:").zip(before).map(|(file, anon)| file + anon);
        let peak = read_status_bytes("VmHWM:").zip(baseline).map(|(a, b)| a.saturating_sub(b));
        Ok(Self { answer, seconds, peak_bytes: peak.unwrap_or(0), ..Self::default() })
    }

    /// The run with the lower median time.
    pub fn select_median(mut runs: Vec<Self>) -> Self {
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        runs.swap_remove((runs.len() - 1) / 2)
    }
}

fn read_status_bytes(key: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(key))?;
    Some(1024 * line.split_whitespace().next()?.parse::<u64>().ok()?)
}

/// Runs `commands` round-robin, up to `runs` times each, and returns the median run of each.
pub fn measure_runs(commands: &mut [Command], runs: usize) -> Result<Vec<Run>> {
    let mut results: Vec<Vec<Run>> = vec![Vec::new(); commands.len()];
    for _ in 0..runs.max(1) {
        for (command, results) in commands.iter_mut().zip(&mut results) {
            if results.iter().map(|run| run.seconds).sum::<f64>() < TIME_BUDGET_SECONDS {
                let run = serde_json::from_slice(&capture_stdout(command)?);
                results.push(run.with_context(|| format!("{command:?} printed invalid JSON"))?);
            }
        }
    }
    Ok(results.into_iter().map(Run::select_median).collect())
}

/// Returns the standard output of `command`, or an error if its exit status is not zero.
pub fn capture_stdout(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", output.status);
    Ok(output.stdout)
}

/// The command that runs this executable's `bench-worker` with `arguments` on `threads` threads.
pub fn worker_command(arguments: &[&dyn AsRef<OsStr>], threads: usize) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("bench-worker").args(arguments).env("RAYON_NUM_THREADS", threads.to_string());
    Ok(command)
}

/// The path of `file` in `xtask/peers`, which holds the drivers of the other libraries.
pub fn driver_path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(file)
}
