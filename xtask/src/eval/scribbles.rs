//! Simulated user scribbles that correct an automatic segmentation.

use anyhow::Result;
use cocut::image::{Mask, Raster, Scribbles, Truth};

use crate::support::iter_points;

const CORRECTION_COUNT: usize = 4;
const BRUSH_RADIUS: usize = 2;

/// One straight stroke on the foreground, one on the background, and one in each of the
/// `CORRECTION_COUNT` error regions with the largest distance transform.
pub fn simulate(truth: &Truth, predicted: &Mask) -> Result<Scribbles> {
    let mut scribbles = truth.map(|_| None);
    let mut paint = |line: &Line, label| {
        line.dilate(BRUSH_RADIUS, truth).for_each(|point| scribbles[point] = Some(label));
    };
    for label in [true, false] {
        paint(&Line::fit_inside(&truth.map(|truth| truth == Some(label))), label);
    }
    let find_errors = |label| truth.zip_map(predicted, |t, p| t == Some(label) && p != label);
    let mut errors = [find_errors(false)?, find_errors(true)?];
    for _ in 0..CORRECTION_COUNT {
        let lines = errors.each_ref().map(Line::fit_inside);
        let label = lines[1].depth > lines[0].depth;
        let line = &lines[usize::from(label)];
        paint(line, label);
        let corrected = &mut errors[usize::from(label)];
        line.dilate(3 * line.depth / 2, truth).for_each(|point| corrected[point] = false);
    }
    Ok(scribbles)
}

/// The longest segment through the maximum of a region's distance transform that stays at a depth
/// of at least 30% of that maximum. It is empty if the brush does not fit.
struct Line {
    points: Vec<(usize, usize)>,
    depth: usize,
}

impl Line {
    fn fit_inside(region: &Mask) -> Self {
        let depths = compute_depths(region);
        let deepest = (0..).zip(depths.pixels()).max_by_key(|&(_, depth)| depth);
        let (index, depth) = deepest.map_or((0, 0), |(index, &depth)| (index, depth));
        let (x, y) = ((index % depths.width()) as f64, (index / depths.width()) as f64);
        let min_depth = (3 * depth / 10).max(BRUSH_RADIUS + 1);
        // The pixels along the edge have depth 1, so no ray leaves the image.
        let ray = |angle: f64| {
            let step = move |start: f64, slope: f64, t: f64| (start + t * slope).round() as usize;
            let point = move |t| (step(x, angle.cos(), t), step(y, angle.sin(), t));
            let points = (0_i32..).map(f64::from).map(point);
            points.take_while(|&point| depths[point] >= min_depth)
        };
        let lines = (0..16).map(|turn| {
            let angle = f64::from(turn) * std::f64::consts::PI / 16.0;
            ray(angle).chain(ray(angle + std::f64::consts::PI)).collect::<Vec<_>>()
        });
        Self { points: lines.max_by_key(Vec::len).unwrap_or_default(), depth }
    }

    fn dilate(&self, radius: usize, image: &Truth) -> impl Iterator<Item = (usize, usize)> {
        let near = move |c: usize, len: usize| c.saturating_sub(radius)..len.min(c + radius + 1);
        let [width, height] = image.size();
        self.points.iter().flat_map(move |&(x, y)| iter_points(near(x, width), near(y, height)))
    }
}

/// Each pixel's chessboard distance to the outside of the region or of the image.
fn compute_depths(region: &Mask) -> Raster<usize> {
    let mut depths = region.map(|inside| if inside { usize::MAX } else { 0 });
    let [width, height] = region.size();
    for _ in 0..2 {
        for (x, y) in iter_points(0..width, 0..height) {
            let nearest = match x == 0 || y == 0 || x + 1 == width {
                true => 0,
                false => {
                    (x - 1..=x + 1).map(|i| depths[(i, y - 1)]).fold(depths[(x - 1, y)], Ord::min)
                }
            };
            depths[(x, y)] = depths[(x, y)].min(nearest + 1);
        }
        depths.pixels_mut().reverse();
    }
    depths
}
