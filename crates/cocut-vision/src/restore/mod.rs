//! Denoising and inpainting by MAP estimation in a Markov random field.
//!
//! [`restore`] minimises `Σ (level - observed level)² + Σ weight · prior(level difference)` over
//! the 256 levels of each channel, on the 8-connected grid. Missing pixels have no data term.
//! [`Prior::Binary`] is the Ising model for binary images.

mod binary;
mod binary_move;
mod jump_moves;
mod total_variation;

use std::iter::zip;
use std::ops::ControlFlow;

use binary_move::Channel;
use cocut_image::{Mask, NEIGHBORS, Photo, Raster};

use crate::error::{check_range, require};
use crate::progress::Reporter;
use crate::{Progress, Result, StopReason};

/// The integer cost of one unit of energy.
const COST_SCALE: i32 = 64;
/// The weight of the linear priors, per level of noise standard deviation.
const LINEAR_WEIGHT: f64 = 1.5;

/// The pairwise cost of a level difference `d`, for noise of standard deviation `σ`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumMessage, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Prior {
    /// Black and white, with flipped pixels for noise. One cut finds the optimum, in nats.
    Binary,
    /// `|d|`, or total variation. It keeps edges, and at most eight cuts find the optimum.
    Linear,
    /// `d²`. It blurs edges and fills holes smoothly. Jump moves find the optimum.
    Quadratic,
    /// `|d|` up to a step of `4σ`, so that strong edges keep their contrast. A local minimum.
    TruncatedLinear,
    /// `d²` up to a step of `2σ`: smooth shading between sharp edges. A local minimum.
    TruncatedQuadratic,
}

/// Options of [`restore`].
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The pairwise prior. The default is binary for a black-and-white picture, and otherwise
    /// linear.
    pub prior: Option<Prior>,
    /// The noise's standard deviation in levels or, for the binary prior, the flip probability. By
    /// default it is estimated from the picture.
    pub noise: Option<f64>,
    /// A factor on the prior's weight. The default is 1.
    pub smoothness: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { prior: None, noise: None, smoothness: 1.0 }
    }
}

impl Options {
    /// Fails unless every option is in its range.
    pub fn check(&self) -> Result<()> {
        check_range("noise", self.noise.unwrap_or(0.0), [0.0, 255.0])?;
        check_range("smoothness", self.smoothness, [0.0, 100.0])
    }

    /// The approximate peak memory in bytes, for a photo of `pixel_count` pixels.
    pub fn estimate_memory(&self, pixel_count: usize) -> usize {
        pixel_count.saturating_mul(110)
    }
}

/// A restored picture.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// The picture.
    pub picture: Photo,
    /// The given or estimated noise.
    pub noise: f64,
    /// The energy, summed over the channels of a colour picture.
    pub energy: f64,
    /// Equal to the energy where the method is exact.
    pub lower_bound: Option<f64>,
    /// The termination reason.
    pub stop: StopReason,
}

/// Removes noise, and fills in the pixels where `known` is false, which become opaque.
///
/// Other pixels keep their alpha, and transparent ones count as missing. A 16-bit or float photo is
/// restored in the 256 levels of its [range](Photo::sample_range), and keeps its bit depth.
pub fn restore(photo: &Photo, known: Option<&Mask>, options: &Options) -> Result<Solution> {
    restore_with(photo, known, options, |_| ControlFlow::Continue(()))
}

/// Like [`restore`], with an observer. Stopping gives [`Error::Stopped`](crate::Error::Stopped).
pub fn restore_with(
    photo: &Photo,
    known: Option<&Mask>,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    run(photo, known, options, &mut Reporter::new(&mut observer))
}

fn run(
    photo: &Photo,
    known: Option<&Mask>,
    options: &Options,
    reporter: &mut Reporter,
) -> Result<Solution> {
    if !photo.has_original_samples() {
        let solution = restore_channels(photo, known, options, reporter)?;
        let picture = solution.picture.with_metadata(photo.metadata().clone());
        return Ok(Solution { picture, ..solution });
    }
    // Only the colours are restored. The cut-out keeps alpha and bit depth.
    let mut rgba = photo.to_cutout();
    let is_observed = |pixel: Option<[u8; 4]>| pixel.is_some_and(|[.., alpha]| alpha > 0);
    let observed = mask_unknown(&rgba, known)?.map(is_observed);
    require!(observed.area() > 0, "every known pixel is transparent");
    let colors = rgba.map(|[color @ .., _]| color);
    let solution = restore_channels(&colors, Some(&observed), options, reporter)?;
    for (index, [color @ .., alpha]) in rgba.pixels_mut().iter_mut().enumerate() {
        *color = solution.picture.pixels()[index];
        if known.is_some_and(|known| !known.pixels()[index]) {
            *alpha = u8::MAX;
        }
    }
    Ok(Solution { picture: rgba.to_photo(), ..solution })
}

fn restore_channels(
    photo: &Photo,
    known: Option<&Mask>,
    options: &Options,
    reporter: &mut Reporter,
) -> Result<Solution> {
    options.check()?;
    let observed = mask_unknown(photo, known)?;
    let colors = || observed.pixels().iter().flatten();
    let is_binary = colors().all(|&color| color == [0; 3] || color == [255; 3]);
    let prior = options.prior.unwrap_or(if is_binary { Prior::Binary } else { Prior::Linear });
    if prior == Prior::Binary {
        return binary::restore(&observed, options, reporter);
    }
    let grey = colors().all(|&[r, g, b]| r == g && g == b);
    let channel = |channel| observed.map(|color| color.map(|color: [u8; 3]| color[channel]));
    let channels: Vec<_> = (0..if grey { 1 } else { 3 }).map(channel).collect();
    reporter.check("measuring the noise", 0)?;
    let noise = options.noise.unwrap_or_else(|| estimate_noise(&channels));

    let linear = make_weights(LINEAR_WEIGHT * noise * options.smoothness);
    let quadratic = |weight| make_weights(weight * (noise / 20.0).min(2.0) * options.smoothness);
    let truncation = |deviations: f64| (deviations * noise).clamp(4.0, 255.0) as i32;
    let (weights, power, cap) = match prior {
        Prior::Binary | Prior::Linear => (linear, 1, i32::MAX),
        Prior::Quadratic => (quadratic(1.0), 2, i32::MAX),
        Prior::TruncatedLinear => (linear, 1, truncation(4.0)),
        Prior::TruncatedQuadratic => (quadratic(1.5), 2, truncation(2.0)),
    };
    let prior_cost = &|difference: i32| difference.abs().min(cap).pow(power);
    let has_holes = observed.pixels().contains(&None);
    let max_jump = if has_holes { i32::MAX } else { truncation(2.0) };

    let (mut picture, mut energy) = (photo.clone(), 0.0);
    for (index, observed) in channels.iter().enumerate() {
        let levels = observed.map(Option::unwrap_or_default);
        let mut channel = Channel { observed, weights: linear, levels, reporter };
        if has_holes || prior != Prior::Quadratic {
            channel.minimize_total_variation()?;
        }
        channel.weights = weights;
        match prior {
            Prior::Binary | Prior::Linear => {}
            Prior::Quadratic => channel.minimize_convex(prior_cost)?,
            _ => channel.run_jump_cycles(prior_cost, max_jump)?,
        }
        // The first channel fills all three, as a grey picture needs.
        for (color, &level) in zip(picture.pixels_mut(), channel.levels.pixels()) {
            *color = if index == 0 { [level; 3] } else { *color };
            color[index] = level;
        }
        energy += channel.compute_energy(prior_cost) as f64 / f64::from(COST_SCALE);
    }
    let is_exact = matches!(prior, Prior::Linear | Prior::Quadratic);
    let stop = if is_exact { StopReason::Optimal } else { StopReason::IterationLimit };
    Ok(Solution { picture, noise, energy, lower_bound: is_exact.then_some(energy), stop })
}

#[inline]
fn data_cost(observed: Option<u8>, level: i32) -> i32 {
    observed.map_or(0, |observed| COST_SCALE * (level - i32::from(observed)).pow(2))
}

/// Cauchy-Crofton weights for [`NEIGHBORS`], by which a boundary costs about `weight` per pixel of
/// length (Boykov and Kolmogorov, ICCV 2003). All are positive, so that holes are filled even
/// without noise.
fn make_weights(weight: f64) -> [i32; 4] {
    NEIGHBORS.map(|[dy, dx]| {
        let factor = std::f64::consts::FRAC_PI_8 / (dy as f64).hypot(dx as f64);
        ((f64::from(COST_SCALE) * weight * factor).round() as i32).max(1)
    })
}

fn mask_unknown<P: Copy>(picture: &Raster<P>, known: Option<&Mask>) -> Result<Raster<Option<P>>> {
    let Some(known) = known else { return Ok(picture.map(Some)) };
    let ([width, height], [w, h]) = (picture.size(), known.size());
    require!([w, h] == [width, height], "the mask is {w}x{h}, and the picture is {width}x{height}");
    require!(known.area() > 0, "the mask leaves no pixel known");
    Ok(picture.zip_map(known, |pixel, known| known.then_some(pixel))?)
}

/// The 2x2 blocks without a missing pixel, each in row-major order.
fn iter_known_blocks<P: Copy>(observed: &Raster<Option<P>>) -> impl Iterator<Item = [P; 4]> {
    let rows = (1..observed.height())
        .flat_map(|y| zip(observed.row(y - 1).windows(2), observed.row(y).windows(2)));
    rows.filter_map(|(above, below)| Some([above[0]?, above[1]?, below[0]?, below[1]?]))
}

/// The standard deviation of Gaussian noise, from the median absolute diagonal Haar coefficient,
/// which is robust to edges (Donoho and Johnstone, Biometrika 1994).
fn estimate_noise(channels: &[Raster<Option<u8>>]) -> f64 {
    const MEDIAN_OF_UNIT_NOISE: f64 = 2.0 * 0.6745;
    let detail = |block: [u8; 4]| {
        let [a, b, c, d] = block.map(u16::from);
        (a + d).abs_diff(b + c)
    };
    let mut counts = [0_usize; 511];
    let details = channels.iter().flat_map(iter_known_blocks).map(detail);
    details.for_each(|detail| counts[usize::from(detail)] += 1);
    let (middle, mut below) = (counts.iter().sum::<usize>() / 2, 0);
    let median = counts.iter().position(|count| {
        below += count;
        below > middle
    });
    median.unwrap_or(0) as f64 / MEDIAN_OF_UNIT_NOISE
}
