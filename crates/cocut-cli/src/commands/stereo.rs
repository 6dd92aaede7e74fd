//! `cocut stereo`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cocut::image::Photo;
use cocut::vision::color_labels;
use cocut::vision::stereo::{Method, Options, stereo_with};
use serde_json::{Value, json};

use crate::console::{Console, Report};
use crate::outputs::{Output, PNG_OR_JPEG, check_outputs};
use crate::value_parsers::{parse_enum, parse_gigabytes};

#[derive(clap::Args)]
#[command(after_help = "Example:
  cocut stereo left.png right.png --disparities 64 -o depth.png")]
pub struct Arguments {
    /// The left photo of a rectified pair
    left: PathBuf,
    /// The right photo
    right: PathBuf,
    /// Search the disparities from 0 to N-1
    #[arg(long, value_name = "N")]
    disparities: usize,
    /// The left view's disparities: .pfm, .npy, or a coloured .png
    #[arg(short, long, value_name = "OUT")]
    output: Output,
    /// Also write a mask that is white where the left-right consistency check fails: .png
    #[arg(long, value_name = "FILE")]
    occlusions: Option<Output>,
    /// Also write a picture of the planes of --method slanted: .png or .jpg
    #[arg(long, value_name = "FILE")]
    labels: Option<Output>,
    /// The prior and its solver
    #[arg(long, value_name = "NAME", default_value = "expansion", value_parser = parse_enum::<Method>())]
    method: Method,
    /// The weight of the prior; a higher one gives smoother depth
    #[arg(long, value_name = "X", default_value_t = Options::default().smoothness)]
    smoothness: f64,
    /// The radius of edge-aware cost aggregation
    #[arg(long, value_name = "PIXELS", default_value_t = Options::default().support)]
    support: f64,
    /// The maximum number of expansion cycles
    #[arg(long, value_name = "N", default_value_t = Options::default().iterations)]
    iterations: usize,
    /// Output integer disparities, without sub-pixel refinement
    #[arg(long)]
    whole: bool,
    /// The maximum cost volume (pixels times disparities); a larger pair is solved coarse to fine
    #[arg(long, value_name = "N", default_value_t = Options::default().most_matches)]
    most_matches: usize,
    /// The memory limit for the matching costs, and separately for the solver [default: 4]
    #[arg(long, value_name = "GB", value_parser = parse_gigabytes)]
    memory_limit: Option<usize>,
}

/// Above this fraction of occluded pixels, the pair is probably not what the method assumes.
const MAX_OCCLUDED_FRACTION: f64 = 0.35;

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let Arguments { left, right, output, occlusions, labels, .. } = arguments;
    let options = Options {
        disparities: arguments.disparities,
        method: arguments.method,
        smoothness: arguments.smoothness,
        support: arguments.support,
        iterations: arguments.iterations,
        whole: arguments.whole,
        most_matches: arguments.most_matches,
        memory_limit: arguments.memory_limit.unwrap_or(Options::default().memory_limit),
    };
    options.check()?;
    ensure!(
        labels.is_none() || options.method == Method::Slanted,
        "--labels needs --method slanted"
    );
    let outputs = [
        (Some(output), &["pfm", "npy", "png"][..]),
        (occlusions.as_ref(), &["png"]),
        (labels.as_ref(), PNG_OR_JPEG),
    ];
    check_outputs(&[left, right], &outputs, console)?;

    let photos = [Photo::open(left)?, Photo::open(right)?];
    let (solution, seconds) = console
        .run_timed("Stereo", |observer| stereo_with(&photos[0], &photos[1], &options, observer))
        .with_context(|| format!("cannot match {} with {}", left.display(), right.display()))?;

    let [width, height] = solution.disparities.size();
    if output.has_extension("pfm") {
        solution.save_pfm(output.stage()?)?;
    } else if output.has_extension("npy") {
        output.write_npy(&[height, width], solution.disparities.pixels())?;
    } else {
        solution.picture((options.disparities - 1) as f32).save(output.stage()?)?;
    }
    if let Some(path) = occlusions {
        solution.occluded.save(path.stage()?)?;
    }
    if let Some((path, planes)) = labels.as_ref().zip(solution.planes.as_ref()) {
        color_labels(&planes.labels).save(path.stage()?)?;
    }
    let occluded = solution.occluded.area() as f64 / (width * height) as f64;
    if occluded > MAX_OCCLUDED_FRACTION {
        let causes = "swapped views, an unrectified pair, or too few --disparities";
        console.notify(format_args!("The left-right check often fails. Check for {causes}."));
    }
    let planes =
        solution.planes.map(|planes| Value::from_iter(planes.models.iter().map(|p| p.0[0])));
    let (energy, percent) = (solution.energy, 100.0 * occluded);
    let summary = format!("Matched to an energy of {energy}, with {percent:.1}% occluded,");
    let mut json = json!({ "energy": energy, "occluded": occluded, "planes": planes });
    json["lower_bound"] = solution.lower_bound.into();
    Ok(Report::new(summary, output, seconds, json))
}
