//! `cocut segment`.

mod objects;
mod photo;
mod terms;
mod volume;

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cocut::formats::decode_text;
use cocut::segment::{Appearance, Models, Options};
use serde_json::json;

use crate::console::{Console, Report};
use crate::features::FeatureArguments;
use crate::outputs::{Output, check_outputs};
use crate::scribbles::{ScribbleColors, parse_color};
use crate::value_parsers::{Coordinates, parse_coordinates, parse_enum, parse_numbers};
use crate::volume_files::is_volume;

const HINTS: &str = "Hints";
const MODELS: &str = "Appearance models";

#[derive(clap::Args)]
#[command(override_usage = "cocut segment <IMAGE_OR_VOLUME> --output <MASK> \
    <--box <X0,Y0,X1,Y1>|--scribbles <FILE>|...> [OPTIONS]")]
#[command(group = clap::ArgGroup::new("hints").required(true).multiple(true)
    .args(["bounds", "scribbles", "object", "background", "models", "expected", "ratio"]))]
#[command(after_help = "Examples:
  cocut segment photo.jpg --box 120,40,560,420 -o mask.png --cutout object.png
  cocut segment photo.jpg --scribbles scribbles.png -o mask.png
  cocut segment scan.nii --object 65,113,30 --background 5,5,5 -o m.nii")]
pub struct Arguments {
    /// A photo, or a volume: NIfTI, a TIFF stack or .npy
    #[arg(value_name = "IMAGE_OR_VOLUME")]
    input: PathBuf,
    /// The mask: .png for a photo; .nii, .nii.gz, .tif or .npy for a volume
    #[arg(short, long, value_name = "MASK")]
    output: Output,
    /// The object's bounding box, with X1 and Y1 exclusive; X0,Y0,Z0,X1,Y1,Z1 in a volume
    #[arg(long = "box", value_name = "X0,Y0,X1,Y1", allow_hyphen_values = true)]
    #[arg(value_parser = parse_coordinates, help_heading = HINTS)]
    bounds: Option<Coordinates>,
    /// Green scribbles on the object and red on the background; for a volume, a volume of 1 and 2
    #[arg(long, value_name = "FILE", help_heading = HINTS)]
    scribbles: Option<PathBuf>,
    /// A point on the object; may be repeated
    #[arg(long, value_name = "X,Y[,Z]", value_parser = parse_coordinates, help_heading = HINTS)]
    object: Vec<Coordinates>,
    /// A point on the background; may be repeated
    #[arg(long, value_name = "X,Y[,Z]", value_parser = parse_coordinates, help_heading = HINTS)]
    background: Vec<Coordinates>,
    /// Find several objects, scribbled in these colours; the mask gets their colours, or in .npy
    /// their numbers from 1
    #[arg(long, value_name = "COLOR", num_args = 1.., value_parser = parse_color, requires = "scribbles")]
    #[arg(conflicts_with_all = ["bounds", "object", "background", "models", "expected", "save_models", "terms"])]
    #[arg(help_heading = HINTS)]
    objects: Vec<[u8; 3]>,
    /// Also write the photo's object on a transparent background, as .png
    #[arg(long, value_name = "FILE")]
    cutout: Option<Output>,
    /// The distance between a volume's voxels [default: as its file says, or 1]
    #[arg(long, value_name = "X,Y,Z", value_delimiter = ',')]
    spacing: Vec<f64>,
    #[command(flatten)]
    colors: ScribbleColors,
    #[command(flatten)]
    features: FeatureArguments,
    /// The model of each region's colours or intensities [default: mixture]
    #[arg(long, value_name = "NAME", value_parser = parse_enum::<Appearance>(), help_heading = MODELS)]
    appearance: Option<Appearance>,
    /// The expected grey levels, instead of models learned from the hints
    #[arg(long, value_name = "OBJECT,BACKGROUND", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| parse_numbers::<f64, 2>(text, ','), conflicts_with = "appearance")]
    #[arg(help_heading = MODELS)]
    expected: Option<[f64; 2]>,
    /// Use the models that --save-models wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["appearance", "expected"])]
    #[arg(help_heading = MODELS)]
    models: Option<PathBuf>,
    /// Save both regions' models to a .json file
    #[arg(long, value_name = "FILE", help_heading = MODELS)]
    save_models: Option<Output>,
    /// The maximum number of model refits [default: 5 with a box, 0 with given models, else 2]
    #[arg(long, value_name = "N", help_heading = MODELS)]
    iterations: Option<usize>,
    /// The weight of the boundary term; a higher one gives smoother masks
    #[arg(long, value_name = "X", default_value_t = 1.0, allow_hyphen_values = true)]
    #[arg(help_heading = MODELS)]
    smoothness: f32,
    #[command(flatten)]
    terms: terms::Arguments,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    arguments.to_options().check()?;
    let report = match arguments.objects.is_empty() {
        _ if is_volume(&arguments.input) => volume::run(arguments, console)?,
        true => photo::run(arguments, console)?,
        false => objects::run(arguments, console)?,
    };
    if report.json["area"] == 0 {
        console.notify(format_args!("Found no object. Add scribbles, or lower --smoothness."));
    }
    Ok(report)
}

impl Arguments {
    fn to_options(&self) -> Options {
        let appearance = self.appearance.unwrap_or_default();
        let (smoothness, iterations) = (self.smoothness, self.iterations);
        Options { appearance, smoothness, iterations, ..Options::default() }
    }

    /// Returns each seed point with its label, which is true on the object.
    fn get_points(&self) -> Vec<(Coordinates, bool)> {
        let object = self.object.iter().map(|point| (point.clone(), true));
        object.chain(self.background.iter().map(|point| (point.clone(), false))).collect()
    }

    fn check_outputs(&self, mask_extensions: &[&str], console: &Console) -> Result<()> {
        let optional_inputs = [&self.scribbles, &self.models, &self.features.weights];
        let inputs: Vec<_> = optional_inputs.into_iter().flatten().chain([&self.input]).collect();
        let outputs = [
            (self.cutout.as_ref(), &["png"][..]),
            (self.save_models.as_ref(), &["json"]),
            (Some(&self.output), mask_extensions),
        ];
        check_outputs(&inputs, &outputs, console)
    }

    /// Returns the appearance models that `--expected` or `--models` gives.
    fn read_models(&self, channel_count: usize) -> Result<Option<Models>> {
        if let Some([object, background]) = self.expected {
            return Ok(Some(Models::of_intensities(channel_count, object, background)?));
        }
        let Some(path) = &self.models else { return Ok(None) };
        let parse = |file| serde_json::from_reader(BufReader::new(decode_text(file)));
        let read = || anyhow::Ok(Some(parse(File::open(path)?)?));
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn write_models(&self, models: &Models) -> Result<()> {
        let Some(path) = &self.save_models else { return Ok(()) };
        path.write(&|file| Ok(serde_json::to_writer(file, models)?))
    }

    /// `area` is the object's size in `unit`: pixels or voxels.
    fn create_report(&self, area: usize, unit: &str, energy: f64, seconds: f64) -> Report {
        let objective = if self.terms.ratio.is_some() { "a ratio" } else { "an energy" };
        let precision = if energy.abs() < 100.0 { 4 } else { 1 };
        let summary = format!("Cut out {area} {unit} with {objective} of {energy:.precision$}");
        Report::new(summary, &self.output, seconds, json!({ "energy": energy, "area": area }))
    }
}
