//! Multi-object segmentation from scribbles, as a multiway cut (Boykov, Veksler and Zabih, PAMI
//! 2001).
//!
//! Each label's unary costs are those of one-vs-rest binary segmentation, with colours or learned
//! features. α-expansion then minimises the contrast-sensitive Potts energy.

use std::ops::ControlFlow;

use cocut_image::{NEIGHBORS, Photo, Raster, Smoothness};
use cocut_mrf::{Energy, Pairwise, Solver, Structure, Unary};
pub use cocut_segment::Options;
use cocut_segment::multiscale::{WORKING_PIXELS, upsample_mask};
use cocut_segment::{Hints, Session};
use ndarray::Array3;

use crate::error::require;
use crate::pixels::copy_dpi;
use crate::progress::Reporter;
use crate::{Progress, Result, StopReason};

/// Costs are quantised to this fraction of the maximum edge weight, or of 1 nat if that is larger.
const COST_QUANTUM: f32 = 1.0 / 4096.0;

/// A label for each pixel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// The label of each pixel, which is one of the scribbles' labels.
    pub labels: Raster<u8>,
    /// The pairwise term, plus each pixel's unary cost above its minimum. For a large photo it is
    /// that of the working resolution.
    pub energy: f64,
    /// The termination reason.
    pub stop: StopReason,
}

/// The approximate peak memory, in bytes, for a photo of `pixel_count` pixels, without the network's.
pub fn estimate_memory(pixel_count: usize) -> usize {
    let move_bytes = pixel_count.min(WORKING_PIXELS) * 100;
    Session::estimate_memory(pixel_count, false).saturating_add(move_bytes)
}

/// Gives each pixel one of the scribbles' labels. Scribbled pixels are hard constraints.
///
/// The background is an ordinary label, and at least two labels are required. Transparent pixels
/// get label 0.
pub fn segment_objects(
    photo: &Photo,
    scribbles: &Raster<Option<u8>>,
    options: &Options,
) -> Result<Solution> {
    segment_objects_with(photo, scribbles, options, |_| ControlFlow::Continue(()))
}

/// Like [`segment_objects`], with a progress observer that may cancel it.
pub fn segment_objects_with(
    photo: &Photo,
    scribbles: &Raster<Option<u8>>,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    run(photo, scribbles, options, &mut Reporter::new(&mut observer))
}

fn run(
    photo: &Photo,
    scribbles: &Raster<Option<u8>>,
    options: &Options,
    reporter: &mut Reporter,
) -> Result<Solution> {
    photo.check_same_size(scribbles)?;
    let mut is_used = [false; 256];
    scribbles.pixels().iter().flatten().for_each(|&label| is_used[usize::from(label)] = true);
    let used: Vec<u8> = (0..=u8::MAX).filter(|&label| is_used[usize::from(label)]).collect();
    require!(used.len() > 1, "scribbles need two or more colours, got {}", used.len());
    let one_vs_rest = |label: u8| scribbles.map(|scribble| scribble.map(|value| value == label));

    reporter.check("learning the objects", 0)?;
    let mut session = Session::new(photo, &Hints::default(), options)?;
    let (mut costs, mut smoothness) = (Vec::new(), Smoothness::default());
    for (index, &label) in used.iter().enumerate() {
        reporter.check("learning the objects", index)?;
        session.add_scribbles(&one_vs_rest(label))?;
        let label_costs;
        (label_costs, smoothness) = session.compute_costs()?;
        costs.push(label_costs);
    }

    let coarse_photo = session.working_copy();
    let [width, height] = coarse_photo.size();
    let coarse_scribbles = scribbles.scaled_strokes(width, height)?;
    let step = COST_QUANTUM * (smoothness.ising + smoothness.contrast).max(1.0);
    // One-vs-rest costs are log-ratios, so the difference of two counts the evidence twice.
    let unary = Array3::from_shape_fn((height, width, used.len()), |(y, x, index)| {
        let min_cost = costs.iter().map(|costs| costs[(x, y)]).fold(f32::INFINITY, f32::min);
        match coarse_scribbles[(x, y)] {
            Some(label) if label == used[index] => 0,
            Some(_) => (NEIGHBORS.len() as f32 * 2.0 / COST_QUANTUM) as i32,
            None => (0.5 * (costs[index][(x, y)] - min_cost) / step).round() as i32,
        }
    });
    let weights = smoothness.weights(coarse_photo);
    let weights: Vec<i32> = weights.iter().flatten().map(|w| (w / step).round() as i32).collect();
    let offsets = NEIGHBORS.each_ref().map(|offset| &offset[..]);
    let grid = Structure::grid_with_offsets(&[height, width], &offsets)?;
    let energy =
        Energy::new(grid, Unary::dense(unary), Pairwise::Potts(1))?.with_weights(&weights)?;
    let expansion = cocut_mrf::Options { solver: Solver::Expansion, ..Default::default() };
    let result = reporter.minimize("sharing out the pixels", &energy, &expansion)?;

    let coarse = Raster::new(width, height, result.labels)?.map(|index| used[index as usize]);
    let mut labels = coarse.sampled(photo.width(), photo.height())?;
    for &label in used.iter().filter(|_| coarse.size() != photo.size()) {
        if reporter.report("enlarging", usize::from(label)).is_break() {
            break;
        }
        let object = coarse.map(|other| other == label);
        let mask =
            upsample_mask(photo, &object, smoothness, Some(&one_vs_rest(label)), &|_, _| 0.0)?;
        labels = labels.zip_map(&mask, |before, inside| if inside { label } else { before })?;
    }
    let mut labels = labels.zip_map(scribbles, |label, scribble| scribble.unwrap_or(label))?;
    if let Some(transparent) = photo.transparent_pixels() {
        labels = labels.zip_map(&transparent, |label, is_erased| label * u8::from(!is_erased))?;
    }
    let energy = result.energy as f64 * f64::from(step);
    Ok(Solution { labels: copy_dpi(labels, photo), energy, stop: reporter.stop_or(result.stop) })
}
