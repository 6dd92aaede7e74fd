//! The experiment harness: input pairs, worker threads, a result cache and the output directory.

use std::collections::HashSet;
use std::fmt::Debug;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::thread;

use anyhow::{Context, Result, anyhow};
use cocut::coseg::{Model, Optimizer, Options, Solution};
use cocut::cosegment;
use cocut::image::write_atomically;
use cpu_time::ThreadTime;
use indicatif::{ProgressBar, ProgressStyle};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::synthetic::generate_pairs;
use crate::composites::{Pair, Source, Variant};
use crate::support::map_all;

/// Sufficient for QPBO on the largest composite.
const MEMORY_LIMIT: usize = 8_000_000_000;

pub struct Harness<'s> {
    /// `None` for synthetic pairs.
    pub source: Option<&'s Source>,
    output: PathBuf,
    threads: usize,
    /// With `--fresh`, the cache files that this run has written. Others are stale.
    fresh: Option<Mutex<HashSet<PathBuf>>>,
    originals: OnceLock<Vec<Pair>>,
}

/// One optimiser's result on one pair.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Outcome {
    pub energy: f64,
    pub lower_bound: Option<f64>,
    pub percent_error: f64,
    /// CPU time, on one thread.
    pub seconds: f64,
}

pub fn make_options(model: Model, optimizer: Option<Optimizer>, lambda: f64, mu: f64) -> Options {
    let (lambda, mu) = (Some(lambda), Some(mu));
    Options { model, optimizer, lambda, mu, memory_limit: MEMORY_LIMIT, ..Options::default() }
}

/// Times the calling thread only, so it must run within [`Harness::map_pairs`].
pub fn solve(pair: &Pair, options: &Options) -> Result<(Outcome, Solution)> {
    let start = ThreadTime::now();
    let solution = cosegment(&pair.photos, options)?;
    let seconds = start.elapsed().as_secs_f64();
    let percent_error = pair.percent_error(&solution.masks)?;
    let (energy, lower_bound) = (solution.energy, solution.lower_bound);
    Ok((Outcome { energy, lower_bound, percent_error, seconds }, solution))
}

impl<'s> Harness<'s> {
    pub fn new(source: Option<&'s Source>, output: PathBuf, threads: usize, fresh: bool) -> Self {
        let fresh = fresh.then(Mutex::default);
        Self { source, output, threads, fresh, originals: OnceLock::new() }
    }

    pub fn pairs(&self, variant: Variant) -> Result<Vec<Pair>> {
        if self.originals.get().is_none() {
            let pairs = self.source.map_or_else(|| generate_pairs(0), Source::load_pairs)?;
            self.originals.get_or_init(|| pairs);
        }
        self.originals.get().into_iter().flatten().map(|pair| pair.apply_variant(variant)).collect()
    }

    /// `title`, with a warning if the pairs are synthetic.
    pub fn format_title(&self, title: &str) -> String {
        let warning = " (on synthetic pairs, not comparable with the paper)";
        format!("{title}{}", if self.source.is_some() { "" } else { warning })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.output.join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        Ok(write_atomically(self.path(name), |file| file.write_all(contents.as_ref()))?)
    }

    /// Writes `NAME.csv`. Its first column says whether the pairs are real or synthetic.
    pub fn write_csv(&self, name: &str, header: &[&str], rows: Vec<impl Serialize>) -> Result<()> {
        let data = if self.source.is_some() { "real" } else { "stand-ins" };
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(vec![]);
        writer.serialize(("data", header))?;
        rows.into_iter().try_for_each(|row| writer.serialize((data, row)))?;
        self.write(&format!("{name}.csv"), writer.into_inner()?)
    }

    /// Maps `work` over `pairs` in parallel, with one thread per pair. Each result is cached on
    /// disk, keyed by the pair, `task` and `settings`.
    pub fn map_pairs<T: Serialize + DeserializeOwned + Send + Sync>(
        &self,
        task: &str,
        settings: &(dyn Debug + Sync),
        pairs: &[Pair],
        work: impl Fn(&Pair) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {eta}")?;
        let bar = ProgressBar::new(pairs.len() as u64).with_style(style);
        bar.set_prefix(task.to_owned());
        if bar.is_hidden() {
            eprintln!("{task}");
        }
        bar.tick();
        let results: Vec<OnceLock<T>> = pairs.iter().map(|_| OnceLock::new()).collect();
        let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let worker = || -> Result<()> {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
            loop {
                let index = next.fetch_add(1, Relaxed);
                let Some(pair) = pairs.get(index).filter(|_| !failed.load(Relaxed)) else {
                    return Ok(());
                };
                let key = format!("{task} {settings:?}");
                let result = self.get_or_compute(&key, pair, || pool.install(|| work(pair)));
                let result = result.inspect_err(|_| failed.store(true, Relaxed));
                let result = result.with_context(|| format!("{task} failed on {}", pair.name))?;
                results[index].get_or_init(|| result);
                bar.inc(1);
            }
        };
        thread::scope(|scope| {
            let workers = (0..self.threads.min(pairs.len())).map(|_| scope.spawn(worker));
            let results = Vec::from_iter(workers).into_iter().map(|worker| worker.join());
            map_all(results, |result| result.map_err(|_| anyhow!("a worker thread panicked"))?)
        })?;
        bar.finish_and_clear();
        Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
    }

    fn get_or_compute<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        pair: &Pair,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut hasher = DefaultHasher::new();
        for (photo, mask) in pair.photos.iter().zip(pair.masks()) {
            (key, photo.size(), photo.pixels(), mask.pixels()).hash(&mut hasher);
        }
        let name = format!("cache/{:016x}.json", hasher.finish());
        let path = self.path(&name);
        let is_stale =
            (self.fresh.iter().flat_map(Mutex::lock)).any(|mut seen| seen.insert(path.clone()));
        let cached = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(cached) = cached.filter(|_| !is_stale) {
            return Ok(cached);
        }
        let result = compute()?;
        self.write(&name, serde_json::to_vec(&result)?)?;
        Ok(result)
    }
}
