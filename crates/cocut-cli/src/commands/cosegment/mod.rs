//! `cocut cosegment`.

mod energy_flags;
mod files;
mod output_directory;
mod progress;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cocut::coseg::Options;
use cocut::coseg::pipeline::{Pipeline, Summary};
use cocut::image::overview;
use serde_json::json;

use crate::console::{Console, Report};
use crate::features::FeatureArguments;
use crate::outputs::Output;
use crate::scribbles::ScribbleColors;
use energy_flags::EnergyFlags;
use files::{Job, PhotoSummary};
use output_directory::{count_stale_masks, get_overview_path};
use progress::StageBar;

/// Keeps the overview within the pixel limit of an image.
const MAX_PREVIEWS: usize = 500;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cocut cosegment photos/ -o out
  cocut cosegment a.jpg b.jpg -o out --features color")]
pub struct Arguments {
    /// Two or more photos of one object, or directories of them
    #[arg(required = true, value_name = "PHOTOS_OR_DIR")]
    photos: Vec<PathBuf>,
    /// The directory for masks/, cutouts/ and overview.png
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace files in a directory that cocut did not write
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    features: FeatureArguments,
    /// A directory of scribbles for some of the photos, each file named like its photo: green on
    /// the object and red on the background
    #[arg(long, value_name = "DIR")]
    scribbles: Option<PathBuf>,
    #[command(flatten)]
    colors: ScribbleColors,
    /// Every photo contains the object: leave no mask empty
    #[arg(long)]
    in_every_photo: bool,
    #[command(flatten)]
    energy: EnergyFlags,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let jobs = files::create_jobs(arguments, console)?;
    let paths: Vec<_> = jobs.iter().map(|job| job.photo.clone()).collect();
    ensure!(
        jobs.len() > 1,
        "cosegmentation needs at least two photos of the object; for one, use `cocut segment`"
    );
    let mut options = arguments.energy.to_options(&paths)?;
    options.in_every_photo = arguments.in_every_photo;
    let Summary { outputs, energy, lower_bound, gap, chosen_mu, compute_time, .. } =
        run_pipeline(arguments, &jobs, &options, console)?;

    let empty = paths.iter().zip(&outputs).filter(|(_, summary)| summary.is_empty);
    let empty: Vec<_> = empty.map(|(path, _)| path.display().to_string()).collect();
    let previews = Vec::from_iter(outputs.into_iter().take(MAX_PREVIEWS).map(|s| s.preview));
    let overview_file = Output::new(get_overview_path(&arguments.output));
    overview(&previews)?.save(overview_file.stage()?)?;
    for path in &empty {
        console.notify(format_args!("Found no common object in {path}"));
    }
    let mask_directory = arguments.output.join("masks");
    if let count @ 1.. = count_stale_masks(&mask_directory, &paths) {
        let (noun, directory) =
            (if count == 1 { "mask" } else { "masks" }, mask_directory.display());
        console
            .notify(format_args!("Kept {count} {noun} in {directory} that this run did not write"));
    }
    if let Some(mu) = chosen_mu {
        console.notify(format_args!("Chose --mu {mu}"));
    }

    let bound = lower_bound.map(|bound| format!(" (lower bound {bound:.1})")).unwrap_or_default();
    let summary = format!("Cut {} photos to an energy of {energy:.1}{bound}", jobs.len());
    let json = json!({
        "energy": energy,
        "lower_bound": lower_bound,
        "gap": gap,
        "chosen_mu": chosen_mu,
        "empty": empty,
    });
    Ok(Report::new(summary, &overview_file, compute_time.as_secs_f64(), json))
}

fn run_pipeline(
    arguments: &Arguments,
    jobs: &[Job],
    options: &Options,
    console: &Console,
) -> Result<Summary<PhotoSummary>> {
    let bar = StageBar::new(console, jobs.len());
    let mut pipeline = Pipeline::new(jobs, options)
        .with_scribble_reader(|index, photo| arguments.colors.read(&jobs[index].scribbles, photo));
    if arguments.features.is_learned(!options.needs_color()) {
        pipeline = pipeline.with_feature_loader(|| {
            bar.clear();
            Ok(arguments.features.load(console)?.into())
        });
    }
    pipeline.run(
        |progress| bar.report(progress),
        |index, photo, mask| jobs[index].write(photo, &mask).inspect(|_| bar.count_written()),
    )
}
