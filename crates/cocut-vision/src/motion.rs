//! Layered optical flow with affine motion models (Birchfield and Tomasi, ICCV 1999).

use std::io::Write;
use std::iter::zip;
use std::ops::ControlFlow;
use std::path::Path;

use cocut_image::{Photo, Raster, write_atomically};
use cocut_segment::multiscale::limit_size_to_area;

use crate::error::check_range;
use crate::layers::Problem;
use crate::narrow_band::expansion_options;
use crate::pixels::{bilinear, copy_dpi, fit_subpixel, get_clamped, luma};
use crate::progress::Reporter;
use crate::{Layers, Progress, Result, StopReason, colormap, parallel};

/// The side of the blocks whose matches propose the models.
const BLOCK: usize = 8;
/// The approximate maximum number of matched blocks.
const MAX_BLOCKS: usize = 16_384;
/// The data cost is truncated at an L1 colour distance of 60.
const MAX_DATA_COST: f32 = 600.0;
const POTTS_WEIGHT: f64 = 3000.0;
/// Larger frames are downsampled to this pixel count.
const MAX_PIXELS: usize = 500_000;

/// Options of [`motion`].
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The search radius along each axis, in pixels. The default is 24.
    ///
    /// Frames of over 500,000 pixels are downsampled to that size, and the radius applies there.
    pub reach: usize,
    /// The maximum number of layers. The default is 16.
    pub layers: usize,
    /// A factor on the cost of boundaries between layers. The default is 1.
    pub smoothness: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { reach: 24, layers: 16, smoothness: 1.0 }
    }
}

impl Options {
    /// Fails unless every option is in its range.
    pub fn check(&self) -> Result<()> {
        check_range("reach", self.reach, [1, 256])?;
        check_range("layers", self.layers, [1, 1024])?;
        check_range("smoothness", self.smoothness, [0.0, 1000.0])
    }

    /// The approximate peak memory in bytes, for frames of `pixel_count` pixels.
    pub fn estimate_memory(&self, pixel_count: usize) -> usize {
        pixel_count.saturating_mul(25).saturating_add(450 * pixel_count.min(MAX_PIXELS))
    }
}

/// The motion of the first frame's pixels.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// Each pixel's displacement to the right and down.
    pub flow: Raster<[f32; 2]>,
    /// The layers that make up that flow.
    pub layers: Layers<2>,
    /// The data term plus the Potts term. For large frames it is that of the coarse level.
    pub energy: i64,
    /// The termination reason.
    pub stop: StopReason,
}

impl Solution {
    /// The flow with direction as hue (red is to the right), and speed as saturation.
    pub fn picture(&self) -> Photo {
        let max_speed = self.flow.pixels().iter().map(|[x, y]| x.hypot(*y)).fold(1.0, f32::max);
        self.flow.map(|[x, y]| colormap::map_color_wheel(y.atan2(x), x.hypot(y) / max_speed))
    }

    /// Writes the flow as a Middlebury `.flo` file, atomically.
    pub fn save_flo(&self, path: impl AsRef<Path>) -> Result<()> {
        let size = self.flow.size().map(|side| (side as u32).to_le_bytes());
        let flow = self.flow.pixels().as_flattened().iter().map(|value| value.to_le_bytes());
        let mut words = [*b"PIEH"].into_iter().chain(size).chain(flow);
        Ok(write_atomically(path, |file| words.try_for_each(|word| file.write_all(&word)))?)
    }
}

/// Estimates the optical flow from `first` to `second`.
pub fn motion(first: &Photo, second: &Photo, options: &Options) -> Result<Solution> {
    motion_with(first, second, options, |_| ControlFlow::Continue(()))
}

/// Like [`motion`], with a progress observer that may cancel it.
pub fn motion_with(
    first: &Photo,
    second: &Photo,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    run([first, second], options, &mut Reporter::new(&mut observer))
}

fn run(frames: [&Photo; 2], options: &Options, reporter: &mut Reporter) -> Result<Solution> {
    let frames = Photo::unify_levels(&frames)?;
    let (first, second) = (&*frames[0], &*frames[1]);
    options.check()?;
    first.check_same_size(second)?;
    reporter.check("matching blocks", 0)?;
    let [width, height] = limit_size_to_area(first.size(), MAX_PIXELS);
    let coarse = parallel::try_map([first, second], |frame| frame.resized(width, height))?;
    let (before, after, weight) = (&coarse[0], &coarse[1], POTTS_WEIGHT * options.smoothness);
    let problem = Problem {
        matches: &match_blocks(before, after, options.reach)?,
        cost: make_data_cost(before, after),
        photo: before,
        weight,
        solver: expansion_options(2, None),
        max_layers: options.layers,
    };
    reporter.check("matching blocks", 1)?;
    let (mut layers, energy, stop) = problem.solve(reporter)?;
    if before.size() != first.size() {
        layers = layers.upsample(first, make_data_cost(first, second), weight, reporter)?;
    }
    layers.labels = copy_dpi(layers.labels, first);
    let flow = copy_dpi(layers.displacements()?, first);
    Ok(Solution { flow, layers, energy, stop: reporter.stop_or(stop) })
}

/// The data cost of a pixel of `first` at a displacement.
fn make_data_cost(first: &Photo, second: &Photo) -> impl Fn([usize; 2], [f32; 2]) -> i32 + Sync {
    let [width, height] = first.size().map(|side| side as f32);
    move |[x, y], [right, down]| {
        let target = [x as f32 + right, y as f32 + down];
        if !((-0.5..width - 0.5).contains(&target[0]) && (-0.5..height - 0.5).contains(&target[1]))
        {
            // An out-of-frame target costs less than a mismatch, and more than a match.
            return (MAX_DATA_COST / 3.0) as i32;
        }
        let sample = |c: usize| bilinear(second, target, |color| f32::from(color[c]));
        let distance: f32 = (0..3).map(|c| (f32::from(first[(x, y)][c]) - sample(c)).abs()).sum();
        (10.0 * distance).min(MAX_DATA_COST) as i32
    }
}

/// Block matching by the sum of absolute differences (SAD), on a sparse grid. Matches that fail the
/// uniqueness test are `None`.
fn match_blocks(first: &Photo, second: &Photo, reach: usize) -> Result<Raster<Option<[f32; 2]>>> {
    let [width, height] = first.size();
    let pad = |photo: &Photo, reach: usize| {
        let offset = [-((reach + BLOCK / 2) as isize); 2];
        let level = |x, y| luma(get_clamped(photo, [x, y], offset)) as u8;
        Raster::from_fn(width + 2 * reach + BLOCK, height + 2 * reach + BLOCK, level)
    };
    let (before, after) = (pad(first, 0)?, pad(second, reach)?);
    let side = 2 * reach + 1;
    let search = |x: usize, y: usize| {
        let block: [[u8; BLOCK]; BLOCK] = read_block(&before, x, y);
        let sad = |index: usize| {
            let other = read_block(&after, x + index % side, y + index / side);
            let levels = zip(block.as_flattened(), other.as_flattened());
            levels.map(|(&a, &b)| u32::from(a.abs_diff(b))).sum::<u32>()
        };
        let sads: Vec<u32> = (0..side * side).map(sad).collect();
        let best = (0..sads.len()).min_by_key(|&index| sads[index])?;
        let is_distant = |index: usize| {
            (index % side).abs_diff(best % side).max((index / side).abs_diff(best / side)) > 2
        };
        if (0..sads.len()).any(|index| 4 * sads[index] <= 5 * sads[best] && is_distant(index)) {
            return None;
        }
        Some([1, side].map(|stride| {
            let integer = best / stride % side;
            let neighbors = || [best - stride, best, best + stride].map(|index| sads[index] as f32);
            let fraction =
                if integer.is_multiple_of(side - 1) { 0.0 } else { fit_subpixel(neighbors()) };
            integer as f32 - reach as f32 + fraction
        }))
    };
    let step = (width * height / MAX_BLOCKS).isqrt() + 1;
    let is_sampled = |x: usize, y: usize| x.is_multiple_of(step) && y.is_multiple_of(step);
    parallel::make_raster(first.size(), |x, y| if is_sampled(x, y) { search(x, y) } else { None })
}

#[inline(always)]
fn read_block(levels: &Raster<u8>, left: usize, top: usize) -> [[u8; BLOCK]; BLOCK] {
    let mut block = [[0; BLOCK]; BLOCK];
    for (y, row) in zip(top.., &mut block) {
        row.copy_from_slice(&levels.pixels()[y * levels.width() + left..][..BLOCK]);
    }
    block
}
