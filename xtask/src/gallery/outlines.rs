//! The figures for segmentation, geometric terms and boundary tracing.

use anyhow::Result;
use cocut::features::Dino;
use cocut::image::{Mask, Photo, Volume};
use cocut::segment::geometry::{Functional, Metric};
use cocut::segment::trace;
use cocut::segment::{Hints, Options, segment};
use ndarray::arr0;

use super::sample_path;
use crate::support::map_all;

const OVERLAY_COLOR: [u8; 3] = [0, 255, 255];

pub fn render_segment() -> Result<Vec<Photo>> {
    let dino = Dino::pretrained()?;
    let options = Options { features: dino.into(), ..Options::default() };
    let photo = Photo::open(sample_path("images/launch.jpg"))?.crop([180, 0, 540, 360])?;

    let bounds @ [left, top, right, bottom] = [116, 84, 356, 312];
    let cup = segment(&photo, &Hints { bounds: Some(bounds), ..Hints::default() }, &options)?.mask;
    let frame =
        Mask::from_fn(360, 360, |x, y| (left..right).contains(&x) && (top..bottom).contains(&y))?;
    let boxed = draw_overlay(&dim_background(&photo, &cup)?, &extract_boundary(&frame)?)?;

    Ok(vec![photo, boxed])
}

/// The regions that minimise the ratio of boundary length to area, under five metrics.
pub fn render_geometry() -> Result<Vec<Photo>> {
    const SIDE: usize = 160;
    let anisotropic = |normal: &[f64]| (normal[0] + normal[1]).hypot(0.3 * (normal[0] - normal[1]));
    let solve = |metric: Metric, neighbors| -> Result<Mask> {
        let mut length = Functional::new(&[SIDE; 2], &[1.0; 2])?;
        let mut area = length.clone();
        length.add_length(1.0, &metric, neighbors)?;
        area.add_bias(1.0, arr0(1.0).view().into_dyn())?;
        Ok(Mask::new(SIDE, SIDE, length.minimize_ratio(&area, None)?.mask.into_iter().collect())?)
    };
    let mut regions = map_all([4, 8, 16], |neighbors| solve(Metric::Euclidean, neighbors))?;
    regions.push(solve(Metric::Uniform(&anisotropic), 16)?);
    let color = |inside| if inside { [40, 70, 190] } else { [225; 3] };

    let photo = Photo::open(sample_path("images/launch.jpg"))?.crop([280, 70, 540, 330])?;
    let photo = photo.resized(SIDE, SIDE)?;
    let region = solve(Metric::Edges(&Volume::of_brightness(&photo)), 16)?;
    let overlay = draw_overlay(&photo, &extract_boundary(&region)?)?;
    Ok(regions.iter().map(|region| region.map(color)).chain([overlay]).collect())
}

pub fn render_trace() -> Result<Vec<Photo>> {
    let (photo, options) =
        (Photo::open(sample_path("images/gravel.jpg"))?, trace::Options::default());
    let points = [[112, 108], [47, 175], [165, 291], [284, 200]];
    let wire = trace::trace(&photo, &points, &options)?.line(photo.size())?;
    let dots = Mask::from_fn(photo.width(), photo.height(), |x, y| {
        wire[(x, y)]
            || points.iter().any(|&[i, j]| x.abs_diff(i).pow(2) + y.abs_diff(j).pow(2) < 25)
    })?;
    let contour = trace::encircle(&photo, [185, 150], &options)?.mask(photo.size())?;
    Ok(vec![draw_overlay(&photo, &dots)?, dim_background(&photo, &contour)?])
}

fn extract_boundary(mask: &Mask) -> Result<Mask> {
    Ok(mask.signed_distances().map(|distance| distance.abs() < 1.0))
}

fn draw_overlay(photo: &Photo, overlay: &Mask) -> Result<Photo> {
    Ok(photo.zip_map(overlay, |color, on| if on { OVERLAY_COLOR } else { color })?)
}

fn dim_background(photo: &Photo, foreground: &Mask) -> Result<Photo> {
    Ok(photo.zip_map(foreground, |rgb, inside| if inside { rgb } else { rgb.map(|c| c / 3) })?)
}
