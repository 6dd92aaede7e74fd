//! Post-processing: occlusion detection, occlusion filling and sub-pixel refinement.

use std::iter::zip;

use cocut_image::{Mask, Photo, Raster};
use ndarray::Array3;

use crate::pixels::{fit_subpixel, get_clamped, max_difference};
use crate::{Result, parallel};

/// The radii of the weighted median for occlusions, and of the mean for sub-pixel disparities.
const MEDIAN_RADIUS: isize = 9;
const MEAN_RADIUS: isize = 3;

/// The left view's pixels that fail the left-right consistency check by more than 1.
pub fn check_left_right(left: &Raster<u32>, right: &Raster<u32>) -> Result<Mask> {
    Ok(Mask::from_fn(left.width(), left.height(), |x, y| {
        let disparity = left[(x, y)];
        x.checked_sub(disparity as usize).is_none_or(|to| right[(to, y)].abs_diff(disparity) > 1)
    })?)
}

/// Fills each occluded run with the smaller adjacent disparity on its scanline, which is the
/// background's. A colour-weighted median over the `count` labels then removes streaks.
pub fn fill_occlusions(
    labels: &Raster<u32>,
    occluded: &Mask,
    photo: &Photo,
    count: usize,
) -> Raster<u32> {
    let width = labels.width();
    let mut streaked = labels.clone();
    for (y, row) in streaked.pixels_mut().chunks_mut(width).enumerate() {
        let mut start = 0;
        for run in occluded.row(y).chunk_by(|a, b| a == b) {
            let end = start + run.len();
            let sides = [row[..start].last(), row.get(end)].into_iter().flatten();
            if let Some(&farther) = sides.min().filter(|_| run[0]) {
                row[start..end].fill(farther);
            }
            start = end;
        }
    }
    let weights: [f32; 256] = std::array::from_fn(|step| (-(step as f32) / 10.0).exp());
    let mut filled = streaked.clone();
    parallel::for_rows(filled.pixels_mut(), width, &|y, row| {
        let mut votes = vec![0.0; count];
        for x in (0..width).filter(|&x| occluded[(x, y)]) {
            votes.fill(0.0);
            for offset in iter_offsets(MEDIAN_RADIUS) {
                let step = max_difference(photo[(x, y)], get_clamped(photo, [x, y], offset));
                votes[get_clamped(&streaked, [x, y], offset) as usize] +=
                    weights[usize::from(step)];
            }
            let mut rest = 0.5 * votes.iter().sum::<f32>();
            let median = votes.iter().position(|vote| {
                rest -= vote;
                rest <= 0.0
            });
            row[x] = median.map_or(row[x], |median| median as u32);
        }
    });
    filled
}

/// Interpolates each label's cost minimum, and averages the disparities within 1 of each other.
/// `first(x, y)` is the disparity of a pixel's label 0.
pub fn refine_subpixel(
    labels: &Raster<u32>,
    first: impl Fn(usize, usize) -> f32 + Sync,
    occluded: &Mask,
    costs: Array3<i32>,
) -> Result<Raster<f32>> {
    let size @ [width, height] = labels.size();
    let (count, (costs, _)) = (costs.dim().2, costs.into_raw_vec_and_offset());
    let subpixel = parallel::make_raster(size, |x, y| {
        let label = labels[(x, y)] as usize;
        let costs = &costs[(y * width + x) * count..][..count];
        let fraction = match costs.get(label.wrapping_sub(1)..label + 2) {
            Some(&[a, b, c]) if !occluded[(x, y)] => fit_subpixel([a, b, c].map(|c| c as f32)),
            _ => 0.0,
        };
        first(x, y) + label as f32 + fraction
    })?;
    let (mut smooth, radius) = (subpixel.clone(), MEAN_RADIUS as usize);
    parallel::for_rows(smooth.pixels_mut(), width, &|y, row| {
        let (mut sums, mut counts) = (vec![0.0; width], vec![0.0; width]);
        for dy in -MEAN_RADIUS..=MEAN_RADIUS {
            let others = subpixel.row(y.saturating_add_signed(dy).min(height - 1));
            let others =
                [&vec![others[0]; radius], others, &vec![others[width - 1]; radius]].concat();
            for others in others.windows(width) {
                let totals = zip(&mut sums, &mut counts);
                for ((sum, count), (center, other)) in zip(totals, zip(&*row, others)) {
                    let same_surface = f32::from(u8::from((other - center).abs() <= 1.0));
                    (*sum, *count) = (*sum + same_surface * other, *count + same_surface);
                }
            }
        }
        zip(row, zip(sums, counts)).for_each(|(center, (sum, count))| *center = sum / count);
    });
    Ok(smooth)
}

/// The offsets of a square window.
#[inline]
pub fn iter_offsets(radius: isize) -> impl Iterator<Item = [isize; 2]> {
    (-radius..radius + 1).flat_map(move |dy| (-radius..radius + 1).map(move |dx| [dx, dy]))
}
