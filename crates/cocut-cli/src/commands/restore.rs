//! `cocut restore`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cocut::image::{Mask, Photo};
use cocut::vision::restore::{Options, Prior, Solution, restore_with};
use serde_json::json;

use crate::console::{Console, Report};
use crate::outputs::{Output, PNG_OR_JPEG, check_outputs};
use crate::value_parsers::parse_enum;

#[derive(clap::Args)]
#[command(after_help = "Example:
  cocut restore noisy.png -o clean.png")]
pub struct Arguments {
    /// A noisy or damaged picture
    image: PathBuf,
    /// The restored picture: .png or .jpg
    #[arg(short, long, value_name = "OUT")]
    output: Output,
    /// Fill in the pixels that are black in this mask
    #[arg(long, value_name = "MASK", conflicts_with = "holes")]
    known: Option<PathBuf>,
    /// Fill in the pixels that are white in this mask
    #[arg(long, value_name = "MASK")]
    holes: Option<PathBuf>,
    /// The pairwise cost [default: binary for a picture that is only black and
    /// white, else linear]
    #[arg(long, value_name = "NAME", value_parser = parse_enum::<Prior>())]
    prior: Option<Prior>,
    /// The noise's standard deviation in levels or, if binary, the flip probability [default: estimated]
    #[arg(long, value_name = "X")]
    noise: Option<f64>,
    /// The weight of the prior; a higher one gives a smoother picture
    #[arg(long, value_name = "X", default_value_t = Options::default().smoothness)]
    smoothness: f64,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let &Arguments { ref image, ref output, prior, noise, smoothness, .. } = arguments;
    let mask_path = arguments.known.as_ref().or(arguments.holes.as_ref());
    check_outputs(&[image, mask_path.unwrap_or(image)], &[(Some(output), PNG_OR_JPEG)], console)?;
    let photo = Photo::open(image)?;
    let mask = mask_path.map(Mask::open).transpose()?;
    let known = mask.map(|mask| mask.map(|is_white| is_white == arguments.known.is_some()));
    let options = Options { prior, noise, smoothness };
    let (solution, seconds) = console
        .run_timed("Restoring", |observer| restore_with(&photo, known.as_ref(), &options, observer))
        .with_context(|| format!("cannot restore {}", image.display()))?;
    solution.picture.save(output.stage()?)?;
    let Solution { noise, energy, lower_bound, .. } = solution;
    let summary = format!("Restored with a noise of {noise:.2} to an energy of {energy:.1}");
    let json = json!({ "energy": energy, "lower_bound": lower_bound, "noise": noise });
    Ok(Report::new(summary, output, seconds, json))
}
