//! Stereo on the Middlebury pairs: each method against OpenCV, and each solver on one energy.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cocut::image::{Mask, Photo, Raster};
use cocut::mrf::{self, Solver};
use cocut::vision::stereo::{Method, Options, energy, stereo};

use crate::bench::runner::{capture_stdout, driver_path};
use crate::support::{map_all, measure_time, print_header, run_in_pool};

/// Each pair's name, disparity count and ground-truth scale (grey levels per pixel of disparity).
const PAIRS: [(&str, usize, f32); 3] =
    [("tsukuba", 16, 16.0), ("venus", 20, 8.0), ("teddy", 60, 4.0)];

#[derive(clap::Args)]
pub struct Arguments {
    /// The directory that contains `stereo`
    #[arg(long, env = "COCUT_DATA", value_name = "DIR")]
    data: PathBuf,
    /// Compare ICM, annealing, swap and expansion on tsukuba instead
    #[arg(long)]
    solvers: bool,
    /// Also run the exact methods, which are slower
    #[arg(long)]
    exact: bool,
    /// A Python with OpenCV, to run its semi-global matcher too
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
    /// How many threads to use
    #[arg(long, default_value_t = 1)]
    threads: usize,
}

struct Pair {
    paths: [PathBuf; 2],
    photos: [Photo; 2],
    disparities: usize,
    truth: Raster<f32>,
    scored: Mask,
}

impl Pair {
    fn open(data: &Path, (name, disparities, scale): (&str, usize, f32)) -> Result<Self> {
        let file = |file: &str| data.join("stereo").join(name).join(file);
        let paths = ["imL.png", "imR.png"].map(file);
        let photos = [Photo::open(&paths[0])?, Photo::open(&paths[1])?];
        let truth = Photo::open(file("groundtruth.png"))?.map(|[v, ..]| f32::from(v) / scale);
        Ok(Self { photos, paths, disparities, truth, scored: Mask::open(file("nonocc.png"))? })
    }

    /// The percentage of non-occluded pixels with a disparity error above 1.
    fn percent_bad(&self, result: impl IntoIterator<Item = f32>) -> f64 {
        let pixels = result.into_iter().zip(self.truth.pixels()).zip(self.scored.pixels());
        let good =
            pixels.filter(|&((result, truth), &scored)| scored && (result - truth).abs() <= 1.0);
        100.0 - 100.0 * good.count() as f64 / self.scored.area() as f64
    }

    fn options(&self) -> Options {
        Options { disparities: self.disparities, ..Options::default() }
    }

    /// Returns the percentage of bad pixels and the run time in seconds.
    fn run_cocut(&self, method: Method) -> Result<[f64; 2]> {
        let ([left, right], options) = (&self.photos, Options { method, ..self.options() });
        let (result, seconds) = measure_time(|| stereo(left, right, &options))?;
        Ok([self.percent_bad(result.disparities.into_pixels()), seconds])
    }

    fn run_opencv(&self, python: &Path) -> Result<[f64; 2]> {
        let out = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(python);
        command.arg(driver_path("sgbm.py")).args(&self.paths).arg(self.disparities.to_string());
        let stdout = String::from_utf8(capture_stdout(command.arg(out.path()))?)?;
        let seconds = stdout.trim().parse().context("sgbm.py did not print its run time")?;
        Ok([self.percent_bad(bytemuck::pod_collect_to_vec(&std::fs::read(out.path())?)), seconds])
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let pairs = map_all(PAIRS, |pair| Pair::open(&arguments.data, pair))?;
    run_in_pool(arguments.threads, || match arguments.solvers {
        true => compare_solvers(&pairs[0]),
        false => compare_methods(&pairs, arguments),
    })
}

fn compare_methods(pairs: &[Pair], arguments: &Arguments) -> Result<()> {
    // An error is printed in its cell, since an exact method can exceed the memory limit.
    let row = |name: &str, measure: &dyn Fn(&Pair) -> Result<[f64; 2]>| {
        let results: Vec<_> = pairs.iter().map(measure).collect();
        let cell = |result: &Result<[f64; 2]>| match result {
            Ok([bad, seconds]) => format!("{bad:.2}%, {seconds:.2} s"),
            Err(error) => format!("{error:#}"),
        };
        let cells: Vec<_> = results.iter().map(cell).collect();
        let sum: Option<f64> = results.iter().map(|result| Some(result.as_ref().ok()?[0])).sum();
        let mean = sum.map(|sum| format!("{:.2}%", sum / pairs.len() as f64));
        println!("| {name} | {} | {} |", cells.join(" | "), mean.unwrap_or_default());
    };
    print_header(&format!("method | {} | mean", PAIRS.map(|pair| pair.0).join(" | ")));
    if let Some(python) = &arguments.python {
        row("OpenCV's SGBM", &|pair| pair.run_opencv(python));
    }
    let exact = [Method::RoyCox, Method::Ishikawa].into_iter().filter(|_| arguments.exact);
    for method in [Method::Expansion, Method::Slanted].into_iter().chain(exact) {
        row(&format!("{method:?}"), &|pair| pair.run_cocut(method));
    }
    Ok(())
}

/// Cost aggregation is disabled, so that only the solver regularises the disparities.
fn compare_solvers(pair: &Pair) -> Result<()> {
    let options = Options { support: 0.0, smoothness: 3.0, ..pair.options() };
    let energy = energy(&pair.photos[0], &pair.photos[1], &options)?;
    print_header("solver | seconds | energy | bad pixels");
    for solver in [Solver::Icm, Solver::Anneal, Solver::Swap, Solver::Expansion] {
        let options = mrf::Options { solver, ..Default::default() };
        let (result, seconds) = measure_time(|| mrf::minimize(&energy, &options))?;
        let bad = pair.percent_bad(result.labels.iter().map(|&label| label as f32));
        println!("| {solver} | {seconds:.2} | {} | {bad:.1}% |", result.energy);
    }
    Ok(())
}
