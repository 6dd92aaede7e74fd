//! `cocut motion`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cocut::image::Photo;
use cocut::vision::color_labels;
use cocut::vision::motion::{Options, motion_with};
use serde_json::json;

use crate::console::{Console, Report};
use crate::outputs::{Output, PNG_OR_JPEG, check_outputs};

#[derive(clap::Args)]
#[command(after_help = "Example:
  cocut motion first.png second.png -o flow.png")]
pub struct Arguments {
    /// The first frame
    first: PathBuf,
    /// The second frame
    second: PathBuf,
    /// The flow field of the first frame: .flo, .npy, or a coloured .png
    #[arg(short, long, value_name = "OUT")]
    output: Output,
    /// Also write a picture of the layers: .png or .jpg
    #[arg(long, value_name = "FILE")]
    labels: Option<Output>,
    /// The maximum displacement along each axis
    #[arg(long, value_name = "PIXELS", default_value_t = Options::default().reach)]
    reach: usize,
    /// The maximum number of layers
    #[arg(long, value_name = "N", default_value_t = Options::default().layers)]
    layers: usize,
    /// The weight of the boundary cost; a higher one gives fewer layers
    #[arg(long, value_name = "X", default_value_t = Options::default().smoothness)]
    smoothness: f64,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let &Arguments { ref first, ref second, reach, layers, smoothness, .. } = arguments;
    let (output, labels) = (&arguments.output, arguments.labels.as_ref());
    let options = Options { reach, layers, smoothness };
    options.check()?;
    let outputs = [(Some(output), &["flo", "npy", "png"][..]), (labels, PNG_OR_JPEG)];
    check_outputs(&[first, second], &outputs, console)?;

    let frames = [Photo::open(first)?, Photo::open(second)?];
    let (solution, seconds) = console
        .run_timed("Motion", |observer| motion_with(&frames[0], &frames[1], &options, observer))
        .with_context(|| format!("cannot match {} with {}", first.display(), second.display()))?;

    let [width, height] = solution.flow.size();
    if output.has_extension("flo") {
        solution.save_flo(output.stage()?)?;
    } else if output.has_extension("npy") {
        output.write_npy(&[height, width, 2], solution.flow.pixels().as_flattened())?;
    } else {
        solution.picture().save(output.stage()?)?;
    }
    if let Some(path) = labels {
        color_labels(&solution.layers.labels).save(path.stage()?)?;
    }
    let models: Vec<_> = solution.layers.models.iter().map(|model| model.0).collect();
    let summary = format!("Found {} layers with an energy of {}", models.len(), solution.energy);
    let json = json!({ "energy": solution.energy, "layers": models });
    Ok(Report::new(summary, output, seconds, json))
}
