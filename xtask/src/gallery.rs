//! Renders the figures of the application pages, and measures errors on synthetic scenes.

mod outlines;
#[path = "../../crates/cocut-vision/tests/it/scenes.rs"]
pub mod scenes;

use std::path::{Path, PathBuf};

use anyhow::Result;
use cocut::image::{Mask, Photo, Raster};
use cocut::vision::restore::{Prior, restore};
use cocut::vision::{color_labels, motion, reconstruct, restore, stereo, stitch, texture};
use cocut::{image, vision};
use glam::{DVec2, Vec2};
use rand::prelude::*;
use scenes::{MOVING, SLANTED, frames, mottled, noisy, ornament_error, ornament_views, rms_error};

use crate::support::measure_time;

const GAP: usize = 6;

#[derive(clap::Args)]
pub struct Arguments {
    /// The output directory
    #[arg(short, long, value_name = "DIR", default_value = "docs/pictures")]
    output: PathBuf,
    /// Render only these figures
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    type Panels = fn() -> Result<Vec<Photo>>;
    let pages: [(&str, Panels); 9] = [
        ("segment", outlines::render_segment),
        ("geometry", outlines::render_geometry),
        ("trace", outlines::render_trace),
        ("stereo", render_stereo),
        ("motion", render_motion),
        ("restore", render_restore),
        ("texture", render_texture),
        ("stitch", render_stitch),
        ("reconstruct", render_reconstruct),
    ];
    for (name, panels) in pages {
        if arguments.only.is_empty() || arguments.only.iter().any(|only| only == name) {
            concat_panels(&panels()?)?.save(arguments.output.join(name).with_extension("jpg"))?;
        }
    }
    Ok(())
}

pub fn sample_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../datasets/cup").join(name)
}

fn concat_panels(panels: &[Photo]) -> Result<Photo> {
    let columns = panels.iter().flat_map(|panel| (0..panel.width() + GAP).map(move |x| (panel, x)));
    let columns: Vec<_> = columns.collect();
    let height = panels.iter().map(Photo::height).max().unwrap_or(0);
    Ok(Photo::from_fn(columns.len() - GAP, height, |x, y| match columns[x] {
        (panel, x) if x < panel.width() && y < panel.height() => panel[(x, y)],
        _ => [255; 3],
    })?)
}

fn render_mask(mask: &Mask) -> Photo {
    mask.map(|white| [255 * u8::from(white); 3])
}

fn masked_mean(errors: Raster<f64>, scored: &Mask) -> Result<f64> {
    let errors = errors.zip_map(scored, |error, scored| if scored { error } else { 0.0 })?;
    Ok(errors.pixels().iter().sum::<f64>() / scored.area() as f64)
}

fn render_stereo() -> Result<Vec<Photo>> {
    let scene = frames(280, SLANTED, mottled);
    let [left, right] = &scene.photos;
    let mut panels = vec![left.clone()];
    for method in [stereo::Method::Expansion, stereo::Method::Slanted] {
        let options = stereo::Options { disparities: 36, method, ..Default::default() };
        let result = stereo::stereo(left, right, &options)?;
        let error = |disparity, truth: DVec2| (f64::from(disparity) + truth.x).abs();
        let error = masked_mean(result.disparities.zip_map(&scene.flow, error)?, &scene.visible)?;
        println!("stereo, {method:?}: mean error {error:.3} pixels");
        panels.extend(match &result.planes {
            Some(planes) => vec![color_labels(&planes.labels)],
            None => vec![result.picture(35.0), render_mask(&result.occluded)],
        });
    }
    Ok(panels)
}

fn render_motion() -> Result<Vec<Photo>> {
    let scene = frames(280, MOVING, mottled);
    let result = motion::motion(&scene.photos[0], &scene.photos[1], &Default::default())?;
    let error = |result: [f32; 2], truth: DVec2| truth.distance(Vec2::from(result).into());
    let error = masked_mean(result.flow.zip_map(&scene.flow, error)?, &scene.visible)?;
    println!("motion: {} layers, mean error {error:.3} pixels", result.layers.models.len());
    Ok([scene.photos, [result.picture(), color_labels(&result.layers.labels)]].concat())
}

fn render_restore() -> Result<Vec<Photo>> {
    let photo = Photo::open(sample_path("images/launch.jpg"))?;
    let [width, height] = photo.size_with_long_side(280);
    let clean = photo.resized(width, height)?.map(|[red, ..]| [red / 4 * 3 + 32; 3]);
    let known = Mask::from_fn(width, height, |x, y| (x + 2 * y) % 90 >= 6)?;
    let observed =
        noisy(&clean, 20.0).zip_map(&known, |rgb, known| if known { rgb } else { [0; 3] })?;
    let mut panels = vec![observed.clone()];
    let with_prior = |prior| restore::Options { prior: Some(prior), ..Default::default() };
    for prior in
        [Prior::Linear, Prior::Quadratic, Prior::TruncatedLinear, Prior::TruncatedQuadratic]
    {
        let options = with_prior(prior);
        let (result, seconds) = measure_time(|| restore(&observed, Some(&known), &options))?;
        let error = rms_error(&result.picture, &clean);
        println!("restore {width}x{height}, {prior:?}: RMS error {error:.1}, {seconds:.2} s");
        panels.extend((prior == Prior::Linear).then_some(result.picture));
    }
    let clean = Mask::open(sample_path("masks/launch.png"))?.sampled(width, height)?;
    let mut rng = StdRng::seed_from_u64(0);
    let observed = clean.map(|white| white ^ rng.random_bool(0.25));
    let result = restore(&render_mask(&observed), None, &with_prior(Prior::Binary))?;
    let result = result.picture.map(|[level, ..]| level > 0);
    let error_rate = result.zip_map(&clean, |a, b| a != b)?.area() as f64 / (width * height) as f64;
    println!("restore, binary: {:.2}% mislabelled", 100.0 * error_rate);
    Ok([panels, vec![render_mask(&observed), render_mask(&result)]].concat())
}

fn render_texture() -> Result<Vec<Photo>> {
    let gravel = Photo::open(sample_path("images/gravel.jpg"))?;
    let sample = Photo::from_fn(128, 96, |x, y| gravel[(x, y)])?;
    let options = texture::Options { size: Some([400, 280]), ..Default::default() };
    let result = texture::texture(&sample, &options)?;
    Ok(vec![sample, result.picture, color_labels(&result.labels)])
}

/// Two overlapping views of one texture, each with an object that a straight seam would cut.
fn render_stitch() -> Result<Vec<Photo>> {
    let grass = Photo::open(sample_path("images/grass.jpg"))?;
    let lawn = Photo::from_fn(grass.width(), 64, |x, y| grass[(x, y)])?;
    let options = texture::Options { size: Some([280, 210]), ..Default::default() };
    let lawn = texture::texture(&lawn, &options)?.picture;
    let mask = Mask::open(sample_path("masks/launch.png"))?;
    let cup = Photo::open(sample_path("images/launch.jpg"))?.cutout(&mask)?;
    let cup = cup.sampled(cup.width() / 3, cup.height() / 3)?;
    let view = |columns: std::ops::Range<usize>, [left, top]: [isize; 2]| {
        Raster::from_fn(280, 210, |x, y| {
            let point = (x.wrapping_add_signed(-left), y.wrapping_add_signed(-top));
            let on_cup = point.0 < cup.width() && point.1 < cup.height() && cup[point][3] > 0;
            let [red, green, blue] = lawn[(x, y)];
            match columns.contains(&x) {
                true if on_cup => cup[point],
                true => [red, green, blue, 255],
                false => [255, 255, 255, 0],
            }
        })
    };
    let photos = [view(0..200, [52, 0])?, view(80..280, [-40, 100])?];
    let result = stitch::stitch(&photos, &Default::default())?;
    let pictures = photos.iter().chain([&result.picture]).map(|rgba| rgba.map(|[rgb @ .., _]| rgb));
    Ok(pictures.chain([color_labels(&result.labels)]).collect())
}

fn render_reconstruct() -> Result<Vec<Photo>> {
    let views = ornament_views(16, 320);
    let options = reconstruct::Options { resolution: 120, ..Default::default() };
    let result = reconstruct::reconstruct(&views, &options)?;
    let error = ornament_error(&result.mesh) / result.voxel_size;
    println!("reconstruct: mean error {error:.2} voxels");
    let render = |index: usize| result.mesh.render(&views[index].camera, [320; 2]);
    Ok(vec![views[0].photo.clone(), render(0)?, views[5].photo.clone(), render(5)?])
}
