//! Upsampling of disparities from a coarse pyramid level.
//!
//! Each pixel starts from the nearby coarse pixel that is most similar in colour. Narrow-band
//! refinement then selects among a few offsets from that disparity.

use std::iter::zip;

use cocut_image::{Photo, Raster};

use super::cost::Matcher;
use super::postprocess::{iter_offsets, refine_subpixel};
use super::{OCCLUSION_WEIGHT, Pair, Solution};
use crate::pixels::{bilinear, get_clamped, l1_distance};
use crate::progress::Reporter;
use crate::windows::{Rect, crop};
use crate::{Result, narrow_band, parallel};

/// The maximum scale factor between pyramid levels.
pub const MAX_SCALE_STEP: f64 = 2.5;
/// The maximum change of a disparity at one level.
const RADIUS: usize = 2;
/// The approximate pixel count of a strip, and the rows of its margin.
const STRIP_PIXELS: usize = 1_000_000;
const MARGIN: usize = 12;
/// The colour distance that is equivalent to a squared distance of one coarse pixel.
const SPATIAL_WEIGHT: f32 = 12.0;

impl Pair<'_> {
    /// Joint upsampling of the disparities and occlusions of `coarse`, guided by the left photo.
    pub fn upsample_solution(self, coarse: Solution, guide: &Photo) -> Result<Solution> {
        let (Solution { disparities, occluded, .. }, photo) = (&coarse, self.left);
        let scales = [0, 1].map(|axis| guide.size()[axis] as f32 / photo.size()[axis] as f32);

        let is_edge = parallel::make_raster(guide.size(), |x, y| {
            let center = disparities[(x, y)];
            iter_offsets(1).any(|to| (get_clamped(disparities, [x, y], to) - center).abs() > 1.0)
        })?;
        let both = parallel::make_raster(photo.size(), |x, y| {
            let point = [(x as f32 + 0.5) * scales[0] - 0.5, (y as f32 + 0.5) * scales[1] - 0.5];
            let near = point.map(|point| (point + 0.5) as u32 as usize);
            if !get_clamped(&is_edge, near, [0, 0]) {
                let disparity = bilinear(disparities, point, |disparity| disparity);
                return (disparity / scales[0], get_clamped(occluded, near, [0, 0]));
            }
            let distance = |&to: &[isize; 2]| {
                let [dx, dy] = [0, 1].map(|axis| near[axis] as f32 + to[axis] as f32 - point[axis]);
                l1_distance(photo[(x, y)], get_clamped(guide, near, to))
                    + (SPATIAL_WEIGHT * (dx * dx + dy * dy)) as i32
            };
            let best = iter_offsets(1).min_by_key(distance).unwrap_or_default();
            (get_clamped(disparities, near, best) / scales[0], get_clamped(occluded, near, best))
        })?;
        Ok(Solution { disparities: both.map(|p| p.0), occluded: both.map(|p| p.1), ..coarse })
    }

    /// Refines upsampled disparities within [`RADIUS`], in horizontal strips.
    pub fn refine_in_band(self, solution: &mut Solution, reporter: &mut Reporter) -> Result<()> {
        let (initial, occluded) = (solution.disparities.clone(), &solution.occluded);
        let solve_strip = |_: &Raster<f32>, _: &Rect, window: &Rect| {
            let (initial, occluded) = (crop(&initial, window)?, crop(occluded, window)?);
            let pair =
                Pair { left: &crop(self.left, window)?, right: &crop(self.right, window)?, ..self };
            let first = |x, y| initial[(x, y)] - RADIUS as f32;
            let matcher = Matcher::new(pair.left, pair.right)?;
            let costs =
                matcher.aggregate(2 * RADIUS + 1, self.options.support, |[x, y], costs| {
                    for (cost, label) in zip(costs, 0_u8..) {
                        // An occluded pixel has no match, so it is only attracted to its upsampled value.
                        *cost = match occluded[(x, y)] {
                            true => OCCLUSION_WEIGHT * (f32::from(label) - RADIUS as f32).abs(),
                            false => matcher.cost_at([x, y], first(x, y) + f32::from(label)) as f32,
                        };
                    }
                })?;
            let start = initial.map(|_| RADIUS as u32);
            let labels = narrow_band::run_cycle(&pair.make_energy(costs.view().into())?, start)?;
            refine_subpixel(&labels, first, &occluded, costs).map(Some)
        };
        // One strip per batch bounds the memory.
        let [width, height] = initial.size();
        let rows = (STRIP_PIXELS / width).max(8 * MARGIN);
        let make_batch = |top: usize| vec![[0..width, top..height.min(top + rows)]];
        let strips: Vec<_> = (0..height).step_by(rows).map(make_batch).collect();
        let stage = (reporter, "matching in detail");
        narrow_band::refine(&mut solution.disparities, (&strips, MARGIN), stage, &solve_strip)
    }
}
