//! `cocut texture`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cocut::image::Photo;
use cocut::vision::color_labels;
use cocut::vision::texture::{Options, texture_with};
use serde_json::json;

use crate::console::{Console, Report};
use crate::outputs::{Output, PNG_OR_JPEG, check_outputs};
use crate::value_parsers::parse_numbers;

#[derive(clap::Args)]
#[command(after_help = "Example:
  cocut texture sample.png --size 800x600 -o texture.png")]
pub struct Arguments {
    /// A sample of the texture
    sample: PathBuf,
    /// The new texture: .png or .jpg
    #[arg(short, long, value_name = "OUT")]
    output: Output,
    /// Its size, such as 800x600 [default: twice the sample's]
    #[arg(long, value_name = "WxH", value_parser = |text: &str| parse_numbers::<usize, 2>(text, 'x'))]
    size: Option<[usize; 2]>,
    /// Also write a picture of the patches: .png or .jpg
    #[arg(long, value_name = "FILE")]
    labels: Option<Output>,
    /// The side of a patch [default: half the sample, and at most 128]
    #[arg(long, value_name = "PIXELS")]
    patch: Option<usize>,
    /// The tolerance on a patch's matching cost, relative to the best; a higher one repeats less
    #[arg(long, value_name = "X", default_value_t = Options::default().variety)]
    variety: f64,
    /// The number of refinement patches tried over the seams, per initial patch
    #[arg(long, value_name = "N", default_value_t = Options::default().refinements)]
    refinements: usize,
    /// The seed for the choice of patches
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let &Arguments { ref output, ref labels, patch, variety, refinements, seed, .. } = arguments;
    let outputs = [(Some(output), PNG_OR_JPEG), (labels.as_ref(), PNG_OR_JPEG)];
    check_outputs(&[&arguments.sample], &outputs, console)?;

    let sample = Photo::open(&arguments.sample)?;
    let options = Options { size: arguments.size, patch, variety, refinements, seed };
    let (solution, seconds) = console
        .run_timed("Texture", |observer| texture_with(&sample, &options, observer))
        .with_context(|| format!("cannot use the sample {}", arguments.sample.display()))?;

    let [width, height] = solution.picture.size();
    solution.picture.save(output.stage()?)?;
    if let Some(path) = labels {
        color_labels(&solution.labels).save(path.stage()?)?;
    }
    let energy = solution.energy;
    let summary = format!("Synthesised {width}x{height} pixels with a seam cost of {energy}");
    Ok(Report::new(summary, output, seconds, json!({ "energy": energy })))
}
