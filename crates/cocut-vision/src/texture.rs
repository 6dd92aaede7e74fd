//! Graph-cut texture synthesis (Kwatra, Schödl, Essa, Turk and Bobick, SIGGRAPH 2003).
//!
//! Overlapping patches of a sample cover the output. Each is selected by the sum of squared
//! differences (SSD) in the overlap, and its seam is a minimum cut. Refinement then pastes further
//! patches over the seams of highest cost.

use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::dispatch;
use cocut_core::simd::Level;
use cocut_image::{Photo, Raster};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::composite::{Composite, Sources};
use crate::error::{check_range, require};
use crate::pixels::{copy_dpi, get_clamped};
use crate::progress::Reporter;
use crate::windows::{Rect, are_separated};
use crate::{Progress, Result, StopReason, parallel};

/// The maximum number of sample positions that are compared for one patch.
const MAX_CANDIDATES: usize = 4096;
/// The approximate number of rows of a patch that are compared.
const COMPARED_ROWS: usize = 24;
/// Each refinement patch covers the highest seam cost among this many random positions.
const SEAM_TRIALS: usize = 8;
/// The maximum number of patches pasted in parallel. It is fixed, so that results do not depend on
/// the thread count.
const BATCH_SIZE: usize = 16;
/// Candidates are prefiltered on rows at this stride, and at least this fraction is kept.
const PREFILTER_STRIDE: usize = 5;
const MIN_SHORTLIST: f64 = 0.125;

/// Options of [`texture`].
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The texture's `[width, height]`. The default is twice the sample's.
    pub size: Option<[usize; 2]>,
    /// The side of a patch, which should hold the texture's largest element. By default it is half
    /// the sample's width and height, and at most 128.
    pub patch: Option<usize>,
    /// The relative tolerance on a patch's squared error, over that of the best match. Less gives
    /// better seams and more repetition. The default is 0.2.
    pub variety: f64,
    /// The number of refinement patches for each initial patch. The default is 2.
    pub refinements: usize,
    /// The seed for the choice of patches.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { size: None, patch: None, variety: 0.2, refinements: 2, seed: 0 }
    }
}

impl Options {
    /// Fails unless every option is in its range.
    pub fn check(&self) -> Result<()> {
        let side = self.patch.unwrap_or(4);
        require!(side >= 4, "`patch` must be at least 4 pixels, got {side}");
        check_range("variety", self.variety, [0.0, 100.0])?;
        check_range("refinements", self.refinements, [0, 1000])
    }

    /// The approximate peak memory in bytes, for a sample of `pixel_count` pixels.
    pub fn estimate_memory(&self, pixel_count: usize) -> usize {
        let [width, height] = self.size.unwrap_or([pixel_count, 4]);
        let output_count = width.saturating_mul(height).min(cocut_image::MAX_PIXELS);
        pixel_count.saturating_mul(100).saturating_add(output_count.saturating_mul(20))
    }
}

/// A new texture.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// The texture. Each pixel is a copy of one in the sample, with its alpha and bit depth.
    pub picture: Photo,
    /// Which patch each pixel is from, in the order that they were tried.
    pub labels: Raster<u32>,
    /// The cost of all seams.
    pub energy: i64,
    /// The termination reason.
    pub stop: StopReason,
}

/// Synthesises a texture from `sample`.
pub fn texture(sample: &Photo, options: &Options) -> Result<Solution> {
    texture_with(sample, options, |_| ControlFlow::Continue(()))
}

/// Like [`texture`], with an observer. Once the output is covered, stopping still gives a result.
pub fn texture_with(
    sample: &Photo,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    run(sample, options, &mut Reporter::new(&mut observer))
}

fn run(sample: &Photo, options: &Options, reporter: &mut Reporter) -> Result<Solution> {
    options.check()?;
    let [width, height] = sample.size();
    let size = options.size.unwrap_or([2 * width, 2 * height]);
    let patch = sample.size().map(|side| options.patch.unwrap_or((side / 2).clamp(4, 128)));
    let [w, h] = patch;
    require!(
        w <= width && h <= height,
        "a {width}x{height} sample is too small for {w}x{h} patches"
    );
    let labels = Raster::from_fn(size[0], size[1], |_, _| None)?;
    let mut composite = Composite { sources: Patches { sample, offsets: Vec::new() }, labels };
    let mut rng = StdRng::seed_from_u64(options.seed);
    let make_rect = |corner: [usize; 2]| -> Rect {
        [0, 1].map(|axis| corner[axis]..size[axis].min(corner[axis] + patch[axis]))
    };

    let [lefts, tops] = [0, 1].map(|axis| {
        let overlap = 2 * patch[axis] / 5;
        (0..size[axis].saturating_sub(overlap).max(1)).step_by(patch[axis] - overlap).enumerate()
    });
    // Wavefront order: each row lags two patches behind the one above. The patches of one wave are
    // then separated, and each overlaps what it would in row-major order.
    let row = |(row, top)| lefts.clone().map(move |(column, left)| (column + 2 * row, [left, top]));
    let mut corners: Vec<(usize, [usize; 2])> = tops.flat_map(row).collect();
    corners.sort_by_key(|&(wave, _)| wave);
    for batch in corners.chunk_by(|a, b| a.0 == b.0).flat_map(|wave| wave.chunks(BATCH_SIZE)) {
        reporter.check("covering", composite.sources.offsets.len())?;
        let rects = batch.iter().map(|&(_, corner)| make_rect(corner)).collect();
        composite.add_patches(rects, options.variety, &mut rng)?;
    }

    let (total, mut count) = (options.refinements * corners.len(), 0);
    while count < total && reporter.report("mending seams", count).is_continue() {
        let mut random_corner =
            || [0, 1].map(|a| rng.random_range(0..=size[a].saturating_sub(patch[a])));
        let batch = BATCH_SIZE.min(corners.len().div_ceil(BATCH_SIZE)).min(total - count);
        let trials: Vec<_> = (0..batch * SEAM_TRIALS).map(|_| make_rect(random_corner())).collect();
        let center = |rect: &Rect| rect.clone().map(|r| r.start + r.len() / 4..r.end - r.len() / 4);
        let worst = parallel::map(trials.chunks(SEAM_TRIALS), |trials| {
            trials.iter().max_by_key(|rect| composite.sum_seam_costs(&center(rect)))
        });
        let mut rects: Vec<Rect> = Vec::new();
        for rect in worst.into_iter().flatten() {
            rects
                .extend(rects.iter().all(|other| are_separated(rect, other)).then(|| rect.clone()));
        }
        count += rects.len();
        composite.add_patches(rects, options.variety, &mut rng)?;
    }
    let locate = |x: usize, y: usize| {
        let [dx, dy] = composite.sources.offsets[composite.labels[(x, y)].unwrap_or(0) as usize];
        let x = x.saturating_add_signed(dx).min(width - 1);
        (0, [x, y.saturating_add_signed(dy).min(height - 1)])
    };
    Ok(Solution {
        picture: Photo::gather(size, &[sample], locate)?,
        labels: copy_dpi(composite.labels.map(Option::unwrap_or_default), sample),
        energy: composite.total_cost(),
        stop: reporter.stop_or(StopReason::IterationLimit),
    })
}

struct Patches<'a> {
    sample: &'a Photo,
    /// For each patch, the offset from output coordinates to sample coordinates.
    offsets: Vec<[isize; 2]>,
}

impl Sources for Patches<'_> {
    #[inline]
    fn color(&self, patch: u32, x: usize, y: usize) -> Option<[u8; 3]> {
        Some(get_clamped(self.sample, [x, y], self.offsets[patch as usize]))
    }

    fn is_available(&self, _: u32, _: usize, _: usize) -> bool {
        true
    }
}

impl Composite<Patches<'_>> {
    fn get_color(&self, x: usize, y: usize) -> Option<[u8; 3]> {
        self.sources.color(self.labels[(x, y)]?, x, y)
    }

    /// The rectangles must be separated.
    fn add_patches(&mut self, rects: Vec<Rect>, variety: f64, rng: &mut StdRng) -> Result<()> {
        let seeds: Vec<u64> = rects.iter().map(|_| rng.random()).collect();
        let offset = |(rect, seed): (&Rect, u64)| {
            let corner = self.find_patch(rect, variety, &mut StdRng::seed_from_u64(seed));
            [0, 1].map(|axis| corner[axis] as isize - rect[axis].start as isize)
        };
        let offsets = parallel::map(zip(&rects, seeds), offset);
        let pastes: Vec<_> = zip(self.sources.offsets.len() as u32.., rects).collect();
        self.sources.offsets.extend(offsets);
        self.paste(&pastes).map(drop)
    }

    /// The corner of a patch of the sample that matches the filled pixels of the rectangle.
    fn find_patch(&self, [columns, rows]: &Rect, variety: f64, rng: &mut StdRng) -> [usize; 2] {
        let sample = self.sources.sample;
        // Patches are placed in row-major order, so the filled pixels of a row are a prefix.
        let read_overlap = |y| {
            let mut bytes: Vec<u8> =
                columns.clone().map_while(|x| self.get_color(x, y)).flatten().collect();
            // The scalar remainder loop would take as long as the vectorised part.
            bytes.truncate(if bytes.len() < 64 { bytes.len() } else { bytes.len() / 32 * 32 });
            bytes
        };
        let compared = rows.clone().step_by(rows.len().div_ceil(COMPARED_ROWS));
        let overlap: Vec<_> = compared.map(|y| (y - rows.start, read_overlap(y))).collect();
        let level = Level::new();
        let strided_error = |[left, top]: [usize; 2], step: usize| -> u64 {
            dispatch!(level, _ => {
                let mut sum = 0;
                for (y, bytes) in overlap[step / 2..].iter().step_by(step) {
                    sum += squared_error(bytes, sample.row(top + y)[left..].as_flattened());
                }
                sum
            })
        };
        let error = |&corner: &[usize; 2]| strided_error(corner, 1);

        let ranges = [sample.width() - columns.len() + 1, sample.height() - rows.len() + 1];
        let corners: Vec<[usize; 2]> = match ranges[0] * ranges[1] {
            all @ ..=MAX_CANDIDATES => (0..all).map(|i| [i % ranges[0], i / ranges[0]]).collect(),
            _ => (0..MAX_CANDIDATES).map(|_| ranges.map(|end| rng.random_range(0..end))).collect(),
        };
        // The best match is often the existing patch, which would only repeat the sample, so the
        // reference error is a low quantile.
        let rank = corners.len() / 200;
        let stride = if overlap.len() >= 3 * PREFILTER_STRIDE { PREFILTER_STRIDE } else { 1 };
        let mut matches: Vec<_> = corners.iter().map(|&c| (strided_error(c, stride), c)).collect();
        let shortlist = (MAX_CANDIDATES as f64 * MIN_SHORTLIST.max(variety / 2.0)) as usize;
        if shortlist < matches.len() {
            matches.select_nth_unstable_by_key(shortlist, |&(error, _)| error);
            matches.truncate(shortlist);
        }
        matches.iter_mut().for_each(|(full, corner)| *full = error(corner));
        let reference = matches.select_nth_unstable_by_key(rank, |&(error, _)| error).1.0;
        matches.retain(|&(error, _)| error as f64 <= reference as f64 * (1.0 + variety));

        // Descend to a local minimum of the error.
        let mut best = matches[rng.random_range(0..matches.len())];
        loop {
            let [x, y] = best.1;
            let steps = [[x + 1, y], [x, y + 1], [x.wrapping_sub(1), y], [x, y.wrapping_sub(1)]];
            let inside = steps.into_iter().filter(|&[x, y]| x < ranges[0] && y < ranges[1]);
            match inside.map(|corner| (error(&corner), corner)).min() {
                Some(next) if next.0 < best.0 => best = next,
                _ => return best.1,
            }
        }
    }
}

/// The sum of squared differences over the length of `a`.
#[inline(always)]
fn squared_error(a: &[u8], b: &[u8]) -> u64 {
    // 32-bit sums vectorise better, and a block of this size cannot overflow them.
    const BLOCK: usize = 1 << 14;
    let mut total = 0;
    for (a, b) in zip(a.chunks(BLOCK), b.chunks(BLOCK)) {
        let mut sum = 0;
        for (&a, &b) in zip(a, b) {
            let step = i32::from(i16::from(a) - i16::from(b));
            sum += step * step;
        }
        total += sum as u64;
    }
    total
}
