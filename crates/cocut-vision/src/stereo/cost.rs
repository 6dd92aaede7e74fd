//! The matching cost volume, and its aggregation.
//!
//! The cost is the sum of three robust differences: of census codes (Zabih and Woodfill, ECCV 1994)
//! and horizontal gradients, which are insensitive to exposure, and of colours. It is aggregated by
//! the domain transform's recursive edge-aware filter (Gastal and Oliveira, SIGGRAPH 2011).

use std::array::from_fn;
use std::iter::zip;

use cocut_image::{Photo, Raster};
use ndarray::Array3;

use crate::pixels::{get_clamped, l1_distance, luma, max_difference};
use crate::{Error, Result, parallel};

/// The supremum of the matching cost.
const MAX_COST: f32 = 1000.0;
const CENSUS_RADIUS: usize = 2;
/// For census codes, colours and gradients: the weight, and the scale of `1 - exp(-difference /
/// scale)`.
const TERMS: [(f32, f32); 3] = [(0.35, 10.0), (0.25, 15.0), (0.4, 3.0)];
/// The colour difference at which the filter's feedback falls by a factor of e.
const RANGE_SIGMA: f32 = 15.0;

#[derive(Clone, Copy)]
struct Features {
    /// One bit for each pixel of the window: whether it is darker than the centre.
    census: u32,
    color: [u8; 3],
    /// The horizontal central difference of the luma.
    slope: i16,
}

/// Compares the pixels of a left photo with those of a right one.
pub struct Matcher<'a> {
    left: &'a Photo,
    features: [Raster<Features>; 2],
    /// The cost of each difference, for each of [`TERMS`].
    terms: [[f32; 256]; 3],
}

impl<'a> Matcher<'a> {
    pub fn new(left: &'a Photo, right: &Photo) -> Result<Self> {
        let terms = TERMS.map(|(weight, scale)| {
            from_fn(|step| weight * MAX_COST * (1.0 - (-(step as f32) / scale).exp()))
        });
        Ok(Self { left, features: [compute_features(left)?, compute_features(right)?], terms })
    }

    /// The costs by row, column and disparity.
    pub fn volume(&self, disparities: usize, support: f64) -> Result<Array3<i32>> {
        let [census_costs, color_costs, slope_costs] = &self.terms;
        self.aggregate(disparities, support, |[x, y], costs| {
            let [left, other] = self.features.each_ref().map(|features| features.row(y));
            for (disparity, cost) in costs.iter_mut().enumerate() {
                // An out-of-range match takes the cost of the first column that has one.
                let x = x.max(disparity);
                let (p, q) = (left[x], other[x - disparity]);
                *cost = census_costs[(p.census ^ q.census).count_ones() as usize]
                    + color_costs[l1_distance(p.color, q.color).min(255) as usize]
                    + slope_costs[usize::from(p.slope.abs_diff(q.slope).min(255))];
            }
        })
    }

    /// The aggregated costs by row, column and label. `fill` writes a pixel's raw costs.
    pub fn aggregate(
        &self,
        labels: usize,
        support: f64,
        fill: impl Fn([usize; 2], &mut [f32]) + Sync,
    ) -> Result<Array3<i32>> {
        let [width, height] = self.left.size();
        let mut costs = vec![0.0; width * height * labels];
        parallel::for_rows(&mut costs, width * labels, &|y, row| {
            row.chunks_mut(labels).enumerate().for_each(|(x, costs)| fill([x, y], costs));
        });
        if support > 0.0 {
            filter_recursively(&mut costs, self.left, labels, support);
        }
        let costs = costs.into_iter().map(|cost| cost as i32).collect();
        let volume = Array3::from_shape_vec((height, width, labels), costs);
        volume.map_err(|error| Error::Invalid(error.to_string()))
    }

    /// The raw cost of a pixel at a sub-pixel disparity.
    ///
    /// Features are interpolated, since interpolated costs would favour integer disparities. Census
    /// codes cannot be, so the smaller of two Hamming distances is used.
    #[inline]
    pub fn cost_at(&self, [x, y]: [usize; 2], disparity: f32) -> i32 {
        let [census_costs, color_costs, slope_costs] = &self.terms;
        let (p, other) = (self.features[0][(x, y)], self.features[1].row(y));
        let to = (x as f32 - disparity).max(0.0);
        let (whole, fraction) = (to as u32 as usize, to - to as u32 as f32);
        let [a, b] = [whole, whole + 1].map(|x| other[x.min(other.len() - 1)]);
        let lerp_error = |target: f32, a: f32, b: f32| (a + fraction * (b - a) - target).abs();
        let color = |c: usize| lerp_error(p.color[c].into(), a.color[c].into(), b.color[c].into());
        let slope = lerp_error(p.slope.into(), a.slope.into(), b.slope.into());
        let census = [a, b].map(|q| (p.census ^ q.census).count_ones()).into_iter().min();
        let step = |difference: f32| usize::from((difference + 0.5) as u8);
        (census_costs[census.unwrap_or(0) as usize]
            + color_costs[step((0..3).map(color).sum())]
            + slope_costs[step(slope)]) as i32
    }
}

fn compute_features(photo: &Photo) -> Result<Raster<Features>> {
    let [width, height] = photo.size();
    let along_row = |x, y| [-1, 0, 1].map(|dx| get_clamped(photo, [x, y], [dx, 0]));
    // A horizontal blur reduces sensitivity to sampling, and to the column noise of some sensors.
    let blurred = parallel::make_raster([width, height], |x, y| {
        let [before, center, after] = along_row(x, y).map(|color| color.map(u16::from));
        from_fn(|c| ((before[c] + 2 * center[c] + after[c] + 2) / 4) as u8)
    })?;
    let side = 2 * CENSUS_RADIUS + 1;
    let level = |x, y| luma(get_clamped(&blurred, [x, y], [-(CENSUS_RADIUS as isize); 2]));
    let grey = parallel::make_raster([width + side - 1, height + side - 1], level)?;
    parallel::make_raster([width, height], |x, y| {
        let center = grey[(x + CENSUS_RADIUS, y + CENSUS_RADIUS)];
        let window = (y..y + side).flat_map(|y| &grey.row(y)[x..x + side]);
        let [before, _, after] = along_row(x, y).map(luma);
        Features {
            census: window.fold(0, |bits, &level| 2 * bits + u32::from(level < center)),
            color: blurred[(x, y)],
            slope: (after - before).round() as i16,
        }
    })
}

/// Four first-order recursive passes, whose feedback decreases with the colour difference.
fn filter_recursively(costs: &mut [f32], photo: &Photo, labels: usize, support: f64) {
    /// The number of columns in one task of the vertical passes.
    const STRIP: usize = 128;
    let [width, height] = photo.size();
    let feedback: [f32; 256] =
        from_fn(|step| (-1.0 / support as f32 - step as f32 / RANGE_SIGMA).exp());
    let blend = |before: &mut [f32], after: &mut [f32], [p, q]: [[u8; 3]; 2], forward: bool| {
        let (from, to) = if forward { (before, after) } else { (after, before) };
        let feedback = feedback[usize::from(max_difference(p, q))];
        zip(&from[..labels], to).for_each(|(from, to)| *to += feedback * (from - *to));
    };
    let scan_both_ways = |length: usize| {
        (0..length - 1).map(|i| (i, true)).chain((0..length - 1).rev().map(|i| (i, false)))
    };
    parallel::for_rows(costs, width * labels, &|y, costs| {
        scan_both_ways(width).for_each(|(x, forward)| {
            let (before, after) = costs[x * labels..].split_at_mut(labels);
            blend(before, after, [photo[(x, y)], photo[(x + 1, y)]], forward);
        });
    });
    let mut strips: Vec<Vec<&mut [f32]>> = (0..width.div_ceil(STRIP)).map(|_| Vec::new()).collect();
    for row in costs.chunks_mut(width * labels) {
        zip(&mut strips, row.chunks_mut(STRIP * labels)).for_each(|(strip, part)| strip.push(part));
    }
    parallel::map(strips.into_iter().enumerate(), |(strip, mut rows)| {
        for (y, forward) in scan_both_ways(height) {
            let (above, below) = rows.split_at_mut(y + 1);
            let pixels = zip(above[y].chunks_mut(labels), below[0].chunks_mut(labels));
            for (x, (before, after)) in zip(strip * STRIP.., pixels) {
                blend(before, after, [photo[(x, y)], photo[(x, y + 1)]], forward);
            }
        }
    });
}
