//! `cocut trace`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use cocut::image::Photo;
use cocut::segment::trace::{Options, encircle_with, trace_with};
use serde_json::json;

use crate::console::{Console, Report};
use crate::outputs::{Output, PNG_OR_JPEG, check_outputs};
use crate::value_parsers::parse_numbers;

const CONTOUR_COLOR: [u8; 3] = [0, 255, 255];

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("task").required(true).args(["points", "around"]))]
#[command(after_help = "Example:
  cocut trace photo.jpg --points 22,9 39,25 22,42 --close -o mask.png")]
pub struct Arguments {
    /// The photo
    image: PathBuf,
    /// Trace the shortest path along edges through these points, in order
    #[arg(long, value_name = "X,Y", num_args = 2.., value_parser = parse_point)]
    points: Vec<[usize; 2]>,
    /// Close the contour from the last point to the first
    #[arg(long, conflicts_with = "around")]
    close: bool,
    /// Find the shortest closed contour around this point
    #[arg(long, value_name = "X,Y", value_parser = parse_point)]
    around: Option<[usize; 2]>,
    /// The contour of --around encloses all pixels within this radius
    #[arg(long, value_name = "R", default_value_t = Options::default().inner_radius, conflicts_with = "points")]
    inner_radius: f64,
    /// The contour of --around encloses no pixel beyond this radius [default: no limit]
    #[arg(long, value_name = "R", conflicts_with = "points")]
    outer_radius: Option<f64>,
    /// The vertices as .csv, or as .png the inside of a closed contour or the line of an open one
    #[arg(short, long, value_name = "OUT")]
    output: Output,
    /// Also draw the contour on the photo, as .png or .jpg
    #[arg(long, value_name = "FILE")]
    overlay: Option<Output>,
}

fn parse_point(text: &str) -> Result<[usize; 2], String> {
    parse_numbers(text, ',')
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let Arguments { image, output, overlay, .. } = arguments;
    let outputs = [(Some(output), &["png", "csv"][..]), (overlay.as_ref(), PNG_OR_JPEG)];
    check_outputs(&[image], &outputs, console)?;
    let options = Options {
        inner_radius: arguments.inner_radius,
        outer_radius: arguments.outer_radius.unwrap_or(f64::INFINITY),
        ..Options::default()
    };
    let photo = Photo::open(image)?;
    let mut points = arguments.points.clone();
    points.extend(arguments.points.first().filter(|_| arguments.close));

    let (contour, seconds) = console.run_timed("Tracing", |observer| match arguments.around {
        Some(point) => encircle_with(&photo, point, &options, observer),
        None => trace_with(&photo, &points, &options, observer),
    })?;

    let (size, is_closed) = (photo.size(), contour.is_closed());
    if output.has_extension("csv") {
        output.write(&|file| {
            writeln!(file, "x,y")?;
            contour.points.iter().try_for_each(|[x, y]| writeln!(file, "{x},{y}"))
        })?;
    } else {
        let mut mask = if is_closed { contour.mask(size)? } else { contour.line(size)? };
        if let Some(transparent) = photo.transparent_pixels().filter(|_| is_closed) {
            mask =
                mask.zip_map(&transparent, |inside, is_transparent| inside && !is_transparent)?;
        }
        mask.with_metadata(photo.metadata().clone()).save(output.stage()?)?;
    }
    if let Some(path) = overlay {
        let (mut overlay, line) = (photo, contour.line(size)?);
        let pixels = overlay.pixels_mut().iter_mut().zip(line.pixels());
        pixels.filter(|(_, is_line)| **is_line).for_each(|(color, _)| *color = CONTOUR_COLOR);
        overlay.save(path.stage()?)?;
    }
    let (steps, energy) = (contour.points.len() - 1, contour.energy);
    let summary = format!("Traced {steps} steps with a cost of {energy:.1}");
    let json = json!({ "energy": energy, "steps": steps, "closed": is_closed });
    Ok(Report::new(summary, output, seconds, json))
}
