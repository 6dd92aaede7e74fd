//! Segmentation from boxes and scribbles on the GrabCut images, against OpenCV.
//!
//! The directory has `boxes.tsv`, `images`, `masks`, and optionally `scribbles1` and `scribbles2`.

use std::path::Path;

use anyhow::{Context, Result, bail};
use cocut::features::Dino;
use cocut::image::{Mask, Photo, Score, Truth, photos_in, read_scribbles};
use cocut::segment::{Features, Hints, Options, segment};

use super::Arguments;
use super::runner::measure_runs;
use crate::support::{matches_filter, mean, measure_time};

const SCRIBBLE_SETS: [&str; 2] = ["scribbles1", "scribbles2"];
/// The scribble colours of the data set.
const FOREGROUND: [u8; 3] = [255, 255, 207];
const BACKGROUND: [u8; 3] = [219, 0, 0];

/// One method on one image.
struct Measurement {
    method: String,
    /// The error rate within the box, and the Jaccard index of the whole mask.
    score: Score,
    seconds: f64,
}

pub fn run(arguments: &Arguments) -> Result<usize> {
    let has_boxes = |directory: &&Path| directory.join("boxes.tsv").exists();
    let Some(directory) = arguments.directory.as_deref().filter(has_boxes) else { return Ok(0) };
    let features = [("colour", Features::COLOR), ("learned", Dino::pretrained()?.into())];
    let threads = arguments.threads.unwrap_or(1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;

    println!("{:10} error in the box and seconds, from the box", "");
    let mut all: Vec<Vec<Measurement>> = Vec::new();
    for line in std::fs::read_to_string(directory.join("boxes.tsv"))?.lines().skip(1) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let [name, x0, y0, x1, y1, ..] = words[..] else {
            bail!("boxes.tsv: expected `NAME X0 Y0 X1 Y1`, got `{line}`")
        };
        if matches_filter(name, &arguments.only) {
            let bounds = [x0.parse()?, y0.parse()?, x1.parse()?, y1.parse()?];
            let outcomes =
                pool.install(|| run_methods(arguments, directory, name, bounds, &features))?;
            let cell = |Measurement { method, score, seconds }: &Measurement| {
                let method = method.strip_prefix("box, ")?;
                Some(format!("{method} {:5.2}% {seconds:6.3}", 100.0 * score.error))
            };
            let cells: Vec<_> = outcomes.iter().filter_map(cell).collect();
            println!("{name:10} {}", cells.join("   "));
            all.push(outcomes);
        }
    }

    println!("\nmean of {:<14} error in the box  Jaccard  seconds", all.len());
    for (index, Measurement { method, .. }) in all.first().into_iter().flatten().enumerate() {
        let scores: Vec<Score> = all.iter().map(|outcomes| outcomes[index].score).collect();
        let Score { error, jaccard } = Score::mean(&scores).context("no scores")?;
        let seconds = mean(all.iter().map(|outcomes| outcomes[index].seconds));
        println!("{method:22} {:15.2}% {:7.1}% {seconds:8.3}", 100.0 * error, 100.0 * jaccard);
    }
    Ok(all.len())
}

/// Runs each method once: averaging over the images reduces the timing noise.
fn run_methods(
    arguments: &Arguments,
    directory: &Path,
    name: &str,
    bounds: [usize; 4],
    features: &[(&str, Features)],
) -> Result<Vec<Measurement>> {
    let find_file = |subdirectory: &str| -> Result<_> {
        let mut files = photos_in(directory.join(subdirectory))?.into_iter();
        let file = files.find(|path| path.file_stem().is_some_and(|stem| stem == name));
        file.with_context(|| format!("{subdirectory} has no {name}"))
    };
    let (photo, truth) = (Photo::open(find_file("images")?)?, Truth::open(find_file("masks")?)?);
    let outcome = |method: String, mask: &Mask, seconds| -> Result<Measurement> {
        let error = Score::of(&mask.crop(bounds)?, &truth.crop(bounds)?)?.error;
        Ok(Measurement { method, score: Score { error, ..Score::of(mask, &truth)? }, seconds })
    };

    let mut outcomes = Vec::new();
    if !arguments.alone {
        let temp_dir = tempfile::tempdir()?;
        let mask = temp_dir.path().join("mask.png");
        let mut opencv = arguments.python_command("grabcut.py", &find_file("images")?, &mask);
        opencv.args(bounds.map(|coordinate| coordinate.to_string()));
        let seconds = measure_runs(&mut [opencv], 1)?[0].seconds;
        outcomes.push(outcome("box, OpenCV".into(), &Mask::open(mask)?, seconds)?);
    }
    let mut tasks = vec![("box", Hints { bounds: Some(bounds), ..Hints::default() })];
    for set in SCRIBBLE_SETS.into_iter().filter(|set| directory.join(set).is_dir()) {
        let scribbles = read_scribbles(find_file(set)?, &photo, FOREGROUND, BACKGROUND)?;
        tasks.push((set, Hints { scribbles: Some(scribbles), ..Hints::default() }));
    }
    for (task, hints) in &tasks {
        for (kind, features) in features {
            let options = Options { features: features.clone(), ..Options::default() };
            let (result, seconds) = measure_time(|| segment(&photo, hints, &options))?;
            outcomes.push(outcome(format!("{task}, {kind}"), &result.mask, seconds)?);
        }
    }
    Ok(outcomes)
}
