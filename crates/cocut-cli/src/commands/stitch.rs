//! `cocut stitch`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cocut::image::{Cutout, Mask};
use cocut::vision::color_labels;
use cocut::vision::stitch::{Options, stitch_with};
use serde_json::json;

use crate::console::{Console, Report};
use crate::outputs::{Output, PNG_OR_JPEG, check_outputs};
use crate::paths::list_photos;

#[derive(clap::Args)]
#[command(after_help = "Example:
  cocut stitch aligned/ -o panorama.png")]
pub struct Arguments {
    /// Photos that are aligned on one canvas, or directories of them
    #[arg(required = true, value_name = "PHOTOS_OR_DIR")]
    photos: Vec<PathBuf>,
    /// The stitched picture: .png or .jpg
    #[arg(short, long, value_name = "OUT")]
    output: Output,
    /// Take what is white in MASK from the Nth photo, counted from 1; may be repeated
    #[arg(long, value_name = "N=MASK", value_parser = parse_keep)]
    keep: Vec<(usize, PathBuf)>,
    /// Also write the label map, coloured by source photo: .png or .jpg
    #[arg(long, value_name = "FILE")]
    labels: Option<Output>,
    /// Take pure black at a photo's border as part of it, not as padding
    #[arg(long)]
    keep_black: bool,
}

fn parse_keep(text: &str) -> Result<(usize, PathBuf), &'static str> {
    let message = "expected a photo's number from 1 and a mask, as in 2=face.png";
    let (number, mask) = text.split_once('=').ok_or(message)?;
    Ok((number.parse::<NonZeroUsize>().map_err(|_| message)?.get() - 1, mask.into()))
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let Arguments { photos, output, keep, labels, keep_black } = arguments;
    let paths = photos.iter().map(|path| list_photos(path)).collect::<Result<Vec<_>>>()?.concat();
    let inputs: Vec<_> = paths.iter().chain(keep.iter().map(|(_, mask)| mask)).collect();
    let outputs = [(Some(output), PNG_OR_JPEG), (labels.as_ref(), PNG_OR_JPEG)];
    check_outputs(&inputs, &outputs, console)?;

    let photos = console.map_parallel("Reading", &paths, |_, path| Ok(Cutout::open(path)?))?;
    let keep = keep.iter().map(|(index, mask)| Ok((*index, Mask::open(mask)?)));
    let options = Options { keep: keep.collect::<Result<_>>()?, keep_black: *keep_black };
    let (solution, seconds) = console
        .run_timed("Stitching", |observer| stitch_with(&photos, &options, observer))
        .context("cannot stitch")?;

    if output.has_extension("png") {
        solution.picture.save(output.stage()?)?;
    } else {
        let on_black =
            solution.picture.map(|[r, g, b, alpha]| if alpha > 0 { [r, g, b] } else { [0; 3] });
        on_black.save(output.stage()?)?;
    }
    if let Some(path) = labels {
        color_labels(&solution.labels).save(path.stage()?)?;
    }
    let mut pixels = vec![0_usize; photos.len()];
    solution.labels.pixels().iter().flatten().for_each(|&photo| pixels[photo as usize] += 1);
    for (path, _) in paths.iter().zip(&pixels).filter(|&(_, &count)| count == 0) {
        console.notify(format_args!("Took nothing from {}; see --keep", path.display()));
    }
    let summary =
        format!("Stitched {} photos with a seam cost of {}", photos.len(), solution.energy);
    let json = json!({ "energy": solution.energy, "pixels": pixels });
    Ok(Report::new(summary, output, seconds, json))
}
