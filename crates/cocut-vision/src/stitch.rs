//! Seam finding for aligned photos, as in digital photomontage (Agarwala et al., SIGGRAPH 2004).
//!
//! Each pixel is labelled with a photo that covers it, and α-expansion minimises the seam cost. A
//! large canvas is solved coarse to fine, with expansion moves restricted to tiles.

use std::borrow::Cow;
use std::ops::ControlFlow;

use cocut_image::{Cutout, Mask, Raster};
use cocut_segment::multiscale::limit_size_to_area;

use crate::composite::{Composite, Labels, Sources};
use crate::error::require;
use crate::pixels::{copy_dpi, flood_fill};
use crate::progress::Reporter;
use crate::windows::{Rect, collect_labels, make_tiles};
use crate::{Progress, Result, StopReason, parallel};

/// The maximum pixel count for expansion moves over the whole canvas.
const MAX_PIXELS: usize = 500_000;
/// The side of the tiles in which seams are refined.
const TILE_SIZE: usize = 128;

/// Options of [`stitch`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// Hard constraints: a photo's index, and the pixels that must come from it. Empty by default.
    pub keep: Vec<(usize, Mask)>,
    /// Whether pure black that reaches the border is part of a photo without transparency. By
    /// default it is padding.
    pub keep_black: bool,
}

impl Options {
    /// The approximate peak memory in bytes, for photos of `pixel_count` pixels in total.
    pub fn estimate_memory(&self, pixel_count: usize) -> usize {
        pixel_count.saturating_mul(15).saturating_add(192 * pixel_count.min(MAX_PIXELS))
    }
}

/// A stitched picture.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// The picture, with the first photo's metadata and the photos' greatest bit depth. Where no
    /// photo covers it, it has the first photo's padding.
    pub picture: Cutout,
    /// The index of the photo that each pixel is from, if any covers it.
    pub labels: Raster<Option<u32>>,
    /// The cost of all seams.
    pub energy: i64,
    /// The termination reason.
    pub stop: StopReason,
}

/// Composites photos that are aligned on one canvas, and transparent outside their coverage.
///
/// Error messages number the photos from 1.
pub fn stitch(photos: &[Cutout], options: &Options) -> Result<Solution> {
    stitch_with(photos, options, |_| ControlFlow::Continue(()))
}

/// Like [`stitch`], with an observer. Once every photo is placed, stopping still gives a result.
pub fn stitch_with(
    photos: &[Cutout],
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    run(photos, options, &mut Reporter::new(&mut observer))
}

fn run(photos: &[Cutout], options: &Options, reporter: &mut Reporter) -> Result<Solution> {
    require!(photos.len() >= 2, "stitching needs two or more photos, got {}", photos.len());
    let [width, height] = photos[0].size();
    for (number, [w, h]) in (1..).zip(photos.iter().map(Raster::size)) {
        require!(
            [w, h] == [width, height],
            "photo {number} is {w}x{h} and photo 1 is {width}x{height}; \
             the photos must be aligned on one canvas"
        );
    }
    reporter.check("placing photos", 0)?;
    let coverage = parallel::map(photos, |photo| compute_coverage(photo, options.keep_black));
    let fixed = make_fixed_labels(&coverage, &options.keep)?;
    let photos = Cutout::unify_levels(&photos.iter().collect::<Vec<_>>())?;
    let photos: Vec<&Cutout> = photos.iter().map(Cow::as_ref).collect();
    let composite = optimize_seams(&photos, coverage, fixed, reporter)?;
    let locate = |x, y| (composite.labels[(x, y)].unwrap_or(0) as usize, [x, y]);
    let is_large = width * height > MAX_PIXELS;
    let stop = if is_large { StopReason::IterationLimit } else { StopReason::Converged };
    Ok(Solution {
        picture: Cutout::gather([width, height], &photos, locate)?,
        energy: composite.total_cost(),
        labels: copy_dpi(composite.labels, photos[0]),
        stop: reporter.stop_or(stop),
    })
}

/// `fixed` has the hard constraints.
fn optimize_seams<'a>(
    photos: &'a [&'a Cutout],
    coverage: Vec<Mask>,
    fixed: Labels,
    reporter: &mut Reporter,
) -> Result<Composite<AlignedPhotos<'a>>> {
    let sources = AlignedPhotos { photos, coverage, fixed: fixed.map(|label| label.is_some()) };
    let mut composite = Composite { sources, labels: fixed };
    if composite.labels.pixels().len() <= MAX_PIXELS {
        composite.run_expansion(reporter)?;
    } else {
        composite.initialize_from_coarse(reporter)?;
        composite.refine_in_tiles(reporter)?;
    }
    Ok(composite)
}

struct AlignedPhotos<'a> {
    photos: &'a [&'a Cutout],
    coverage: Vec<Mask>,
    fixed: Mask,
}

impl Composite<AlignedPhotos<'_>> {
    fn run_expansion(&mut self, reporter: &mut Reporter) -> Result<()> {
        let pastes: Vec<_> = (0..).zip(self.sources.coverage.iter().map(find_bounds)).collect();
        let mut stable_count = 0;
        for (step, paste) in pastes.chunks(1).cycle().enumerate() {
            if step < pastes.len() {
                reporter.check("placing photos", step)?;
            } else if stable_count == pastes.len()
                || reporter.report("moving seams", step).is_break()
            {
                break;
            }
            stable_count = if self.paste(paste)? { 1 } else { stable_count + 1 };
        }
        Ok(())
    }

    fn initialize_from_coarse(&mut self, reporter: &mut Reporter) -> Result<()> {
        let (AlignedPhotos { photos, coverage, .. }, size) = (&self.sources, self.labels.size());
        let [width, height] = limit_size_to_area(size, MAX_PIXELS.max(size[0] * size[1] / 9));
        // Nearest-neighbour sampling keeps differences in fine texture, which averaging would hide.
        let coarse_photos = parallel::try_map(*photos, |photo| photo.sampled(width, height))?;
        let coarse_coverage = parallel::try_map(coverage, |mask| mask.sampled(width, height))?;
        let mut fixed = self.labels.scaled_strokes(width, height)?;
        for (index, label) in fixed.pixels_mut().iter_mut().enumerate() {
            label.take_if(|photo| !coarse_coverage[*photo as usize].pixels()[index]);
        }
        let coarse_photos: Vec<_> = coarse_photos.iter().collect();
        let coarse = optimize_seams(&coarse_photos, coarse_coverage, fixed, reporter)?.labels;

        let columns: Vec<_> = (0..size[0]).map(|x| x * width / size[0]).collect();
        parallel::for_rows(self.labels.pixels_mut(), size[0], &|y, row| {
            let coarse = coarse.row(y * height / size[1]);
            for (x, label) in row.iter_mut().enumerate().filter(|(_, label)| label.is_none()) {
                let is_covered = |photo: &u32| coverage[*photo as usize][(x, y)];
                let find_any = || (0..coverage.len() as u32).find(is_covered);
                *label = coarse[columns[x]].filter(is_covered).or_else(find_any);
            }
        });
        Ok(())
    }

    /// In each tile that a seam crosses, runs one expansion move for each photo that occurs there.
    fn refine_in_tiles(&mut self, reporter: &mut Reporter) -> Result<()> {
        for (step, tiles) in make_tiles(self.labels.size(), TILE_SIZE).iter().enumerate() {
            if reporter.report("moving seams", step).is_break() {
                break;
            }
            let photos_in =
                |tile| collect_labels(&self.labels, tile).into_iter().flatten().collect();
            let candidates: Vec<Vec<u32>> = parallel::map(tiles, photos_in);
            for rank in 0..candidates.iter().map(Vec::len).max().unwrap_or(0) {
                let active =
                    candidates.iter().zip(tiles).filter(|(photos, _)| photos.len() > rank.max(1));
                let pastes = active.map(|(photos, tile)| (photos[rank], tile.clone()));
                self.paste(&pastes.collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }
}

impl Sources for AlignedPhotos<'_> {
    #[inline]
    fn color(&self, photo: u32, x: usize, y: usize) -> Option<[u8; 3]> {
        let index = y * self.fixed.width() + x;
        let [red, green, blue, _] = self.photos[photo as usize].pixels()[index];
        self.coverage[photo as usize].pixels()[index].then_some([red, green, blue])
    }

    fn is_available(&self, photo: u32, x: usize, y: usize) -> bool {
        self.coverage[photo as usize][(x, y)] && !self.fixed[(x, y)]
    }
}

/// The pixels of a photo that are neither transparent nor black padding.
fn compute_coverage(photo: &Cutout, keep_black: bool) -> Mask {
    let mut mask = photo.map(|[.., alpha]| alpha >= 128);
    if !keep_black && !mask.pixels().contains(&false) {
        let [width, height] = photo.size();
        let top_and_bottom = (0..width).flat_map(|x| [[x, 0], [x, height - 1]]);
        for start in top_and_bottom.chain((0..height).flat_map(|y| [[0, y], [width - 1, y]])) {
            flood_fill(photo.size(), start, |x, y| {
                photo[(x, y)][..3] == [0; 3] && std::mem::take(&mut mask[(x, y)])
            });
        }
    }
    mask
}

fn find_bounds(mask: &Mask) -> Rect {
    let [mut columns, mut rows] = mask.size().map(|length| length..0);
    for y in 0..mask.height() {
        let row = mask.row(y);
        if let Some(first) = row.iter().position(|&on| on) {
            let last = row.iter().rposition(|&on| on).unwrap_or(first);
            columns = columns.start.min(first)..columns.end.max(last + 1);
            rows = rows.start.min(y)..y + 1;
        }
    }
    [columns, rows]
}

fn make_fixed_labels(coverage: &[Mask], keep: &[(usize, Mask)]) -> Result<Labels> {
    let mut labels = coverage[0].map(|_| None);
    let [width, height] = labels.size();
    for &(photo, ref mask) in keep {
        let (number, count) = (photo.saturating_add(1), coverage.len());
        require!(photo < count, "`keep` names photo {number}, but there are only {count} photos");
        let [w, h] = mask.size();
        require!(
            mask.size() == labels.size(),
            "the `keep` mask of photo {number} is {w}x{h}, and the photos are {width}x{height}"
        );
        let fixed = mask.zip_map(&coverage[photo], |keep, covered| keep && covered)?;
        require!(fixed.area() > 0, "the `keep` mask of photo {number} marks nothing in that photo");
        for index in (0..width * height).filter(|&index| fixed.pixels()[index]) {
            let owner = *labels.pixels_mut()[index].get_or_insert(photo as u32) as usize;
            let (x, y, other) = (index % width, index / width, owner + 1);
            require!(owner == photo, "`keep` gives ({x}, {y}) to photos {other} and {number}");
        }
    }
    Ok(labels)
}
