//! `cocut reconstruct`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cocut::image::{Cutout, Mask};
use cocut::vision::reconstruct::{Options, Solution, View, read_cameras, reconstruct_with};
use serde_json::json;

use crate::console::{Console, Report};
use crate::outputs::{Output, PNG_OR_JPEG, check_outputs};
use crate::paths::{check_unique_stems, get_png_path};
use crate::value_parsers::parse_numbers;

#[derive(clap::Args)]
#[command(after_help = "Example:
  cocut reconstruct cameras.txt -o mesh.ply --preview mesh.png")]
pub struct Arguments {
    /// A Middlebury camera file: on each line a photo's name, then K, R and t
    cameras: PathBuf,
    /// The mesh: .ply
    #[arg(short, long, value_name = "OUT")]
    output: Output,
    /// Also write a picture of the mesh, as the first camera sees it: .png or .jpg
    #[arg(long, value_name = "FILE")]
    preview: Option<Output>,
    /// The number of voxels along the longest side, up to 512
    #[arg(long, value_name = "N", default_value_t = Options::default().resolution)]
    resolution: usize,
    /// Two opposite corners of the object's bounding box [default: that of the visual hull]
    #[arg(long, value_name = "X0,Y0,Z0,X1,Y1,Z1", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| parse_numbers::<f64, 6>(text, ','))]
    bounds: Option<[f64; 6]>,
    /// A directory with a silhouette STEM.png for each photo [default: a photo's alpha, or else
    /// background subtraction]
    #[arg(long, value_name = "DIR")]
    masks: Option<PathBuf>,
    /// The minimum difference, in levels, between the object and a uniform background
    #[arg(long, value_name = "N", default_value_t = View::THRESHOLD, conflicts_with = "masks")]
    threshold: u8,
    /// The weight of the surface area term
    #[arg(long, value_name = "X", default_value_t = Options::default().smoothness)]
    smoothness: f64,
    /// The weight of the ballooning term, which inflates the object
    #[arg(long, value_name = "X", default_value_t = Options::default().inflation)]
    inflation: f64,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let &Arguments { ref output, ref preview, resolution, smoothness, inflation, .. } = arguments;
    let bounds = arguments.bounds.map(|[a, b, c, d, e, f]| [[a, b, c], [d, e, f]]);
    let options = Options { resolution, bounds, smoothness, inflation };
    options.check()?;
    let cameras = read_cameras(&arguments.cameras)?;
    let photos: Vec<_> = cameras.iter().map(|(path, _)| path.clone()).collect();
    let mut masks = Vec::new();
    if let Some(directory) = &arguments.masks {
        check_unique_stems(&photos)?;
        masks.extend(photos.iter().map(|photo| get_png_path(directory, photo)));
    }
    let inputs: Vec<_> = photos.iter().chain(&masks).chain([&arguments.cameras]).collect();
    check_outputs(&inputs, &[(Some(output), &["ply"]), (preview.as_ref(), PNG_OR_JPEG)], console)?;

    let views = console.map_parallel("Reading", &cameras, |index, (path, camera)| {
        let mut view = View::new(&Cutout::open(path)?, *camera, arguments.threshold);
        if let Some(mask) = masks.get(index) {
            view.silhouette = Mask::open(mask)?;
        }
        Ok(view)
    })?;
    let (solution, seconds) = console
        .run_timed("Reconstructing", |observer| reconstruct_with(&views, &options, observer))
        .with_context(|| format!("cannot reconstruct {}", arguments.cameras.display()))?;

    solution.mesh.save(output.stage()?)?;
    if let Some(path) = preview {
        solution.mesh.render(&views[0].camera, views[0].photo.size())?.save(path.stage()?)?;
    }
    let Solution { energy, voxels: voxels @ [x, y, z], voxel_size, .. } = solution;
    let triangles = solution.mesh.triangles.len();
    let summary = format!("Cut {x}x{y}x{z} voxels to a mesh of {triangles} triangles");
    let mut json = json!({ "energy": energy, "voxels": voxels, "voxel_size": voxel_size });
    json["triangles"] = triangles.into();
    Ok(Report::new(summary, output, seconds, json))
}
