//! The working resolution, and narrow-band upsampling of masks (Lombaert, Sun, Grady and Xu, ICCV
//! 2005).
//!
//! A large photo is cut as a downsampled copy. At each finer level, the *band* is the set of pixels
//! near the coarser mask's boundary. Only the band is cut; the other pixels keep their labels, and
//! their edges into the band become unary costs.

use std::borrow::Cow;
use std::iter::zip;

use cocut_image::{Contrast, Mask, NEIGHBORS, Photo, Raster, Scribbles, Smoothness};
use cocut_qpbo::{Energy, minimize};

use crate::Result;
use crate::pixel_graph::get_photo_resolution;

/// The working resolution of one photo: a larger one is cut as a copy of this many pixels.
pub const WORKING_PIXELS: usize = 320_000;
/// The maximum scale factor between levels. Larger factors need wider bands.
const MAX_SCALE_PER_LEVEL: f64 = 3.0;
/// The radius of the band, in pixels of the coarser mask.
const BAND_RADIUS: usize = 2;
/// The minimum ratio of the Ising term to the contrast term. At full size, edges are blurred and
/// noisy, and a boundary that follows only contrast is jagged.
const MIN_ISING: f32 = 0.1;

/// A pixel's cost as object, from its centre `[x, y]` in the unit square and its colour.
pub type PixelCost<'a> = dyn Fn([f32; 2], [u8; 3]) -> f32 + 'a;

/// Scales a size down to at most `area` pixels, keeping its aspect ratio where possible.
pub fn limit_size_to_area([width, height]: [usize; 2], area: usize) -> [usize; 2] {
    let scale = (area as f64 / (width * height) as f64).sqrt().min(1.0);
    [width, height].map(|side| ((side as f64 * scale) as usize).clamp(1, area))
}

/// Evaluates `cost` at every pixel.
#[inline]
pub(crate) fn compute_costs<P: Copy>(
    photo: &Raster<P>,
    cost: impl Fn([f32; 2], P) -> f32,
) -> Result<Raster<f32>> {
    let size @ [width, height] = photo.size();
    Ok(Raster::from_fn(width, height, |x, y| cost(normalize_point([x, y], size), photo[(x, y)]))?)
}

#[inline]
fn normalize_point([x, y]: [usize; 2], [width, height]: [usize; 2]) -> [f32; 2] {
    [(x as f32 + 0.5) / width as f32, (y as f32 + 0.5) / height as f32]
}

/// The value at `[x, y]` in the unit square.
#[inline]
pub(crate) fn sample_nearest<P: Copy>(raster: &Raster<P>, [x, y]: [f32; 2]) -> P {
    let to_index = |t: f32, length: usize| ((t * length as f32) as u32 as usize).min(length - 1);
    raster[(to_index(x, raster.width()), to_index(y, raster.height()))]
}

/// Upsamples `small`, the mask of a downsampled copy of `photo`, by cuts in a narrow band.
///
/// `smoothness` and `cost` are those of the copy. `scribbles` are hard constraints of the photo's
/// size.
pub fn upsample_mask(
    photo: &Photo,
    small: &Mask,
    smoothness: Smoothness,
    scribbles: Option<&Scribbles>,
    cost: &PixelCost,
) -> Result<Mask> {
    smoothness.check()?;
    scribbles.map(|scribbles| photo.check_same_size(scribbles)).transpose()?;
    let smoothness =
        Smoothness { ising: smoothness.ising.max(MIN_ISING * smoothness.contrast), ..smoothness };
    let magnification = (photo.pixels().len() as f64 / small.pixels().len() as f64).sqrt();
    let level_count = magnification.log(MAX_SCALE_PER_LEVEL).ceil().max(1.0) as usize;
    let mut mask = small.clone();
    for step in 1..=level_count {
        let scale = magnification.powf(step as f64 / level_count as f64);
        let (level, scribbles) = if step == level_count {
            (Cow::Borrowed(photo), scribbles)
        } else {
            let [width, height] =
                photo.size().map(|side| (side as f64 * scale / magnification).ceil() as usize);
            (Cow::Owned(photo.resized(width, height)?), None)
        };
        // Area grows quadratically and boundary length linearly, so unary costs are divided by
        // `scale`.
        let cost = |point, color| cost(point, color) / scale as f32;
        mask = cut_band(&level, &mask, smoothness, scribbles, &cost)?;
    }
    Ok(mask)
}

fn cut_band(
    photo: &Photo,
    small: &Mask,
    smoothness: Smoothness,
    scribbles: Option<&Scribbles>,
    cost: &PixelCost,
) -> Result<Mask> {
    let [width, height] = photo.size();
    let mut mask = small.sampled(width, height)?;
    let mut is_free = find_band(small)?.sampled(width, height)?;
    let scribbles =
        scribbles.into_iter().flat_map(|scribbles| scribbles.pixels().iter().enumerate());
    for (pixel, label) in scribbles.filter_map(|(pixel, &label)| Some((pixel, label?))) {
        mask.pixels_mut()[pixel] = label;
        is_free.pixels_mut()[pixel] = false;
    }
    let band: Vec<usize> = (0..width * height).filter(|&pixel| is_free.pixels()[pixel]).collect();
    if band.is_empty() {
        return Ok(mask);
    }

    let contrast = Contrast::of(photo);
    let smoothness_along = NEIGHBORS.map(|offset| smoothness.along(offset));
    let mut energy = Energy::<f32>::new(band.len())?;
    energy.reserve_pairs(NEIGHBORS.len() * band.len())?;
    // Each offset's neighbours come in ascending order, so a cursor finds their variables.
    let mut cursors = [0; NEIGHBORS.len()];
    for (variable, &pixel) in band.iter().enumerate() {
        let (x, y, color) = (pixel % width, pixel / width, photo.pixels()[pixel]);
        let mut if_object = cost(normalize_point([x, y], [width, height]), color);
        for (direction, [dy, dx]) in NEIGHBORS.into_iter().enumerate() {
            for sign in [1, -1] {
                let (x, y) = (x.wrapping_add_signed(sign * dx), y.wrapping_add_signed(sign * dy));
                if x >= width || y >= height {
                    continue;
                }
                let weight = || contrast.weight(smoothness_along[direction], color, photo[(x, y)]);
                if !is_free[(x, y)] {
                    if_object += if mask[(x, y)] { -weight() } else { weight() };
                } else if sign == 1 {
                    let cursor = &mut cursors[direction];
                    while band[*cursor] < y * width + x {
                        *cursor += 1;
                    }
                    debug_assert_eq!(band[*cursor], y * width + x);
                    energy.add_potts(variable, *cursor, weight())?;
                }
            }
        }
        energy.add_unary(variable, 0.0, if_object)?;
    }
    let resolution = get_photo_resolution(smoothness);
    let options = cocut_qpbo::Options { resolution, ..Default::default() };
    for (pixel, label) in zip(band, minimize(&energy, &options)?.labels) {
        mask.pixels_mut()[pixel] = label;
    }
    Ok(mask)
}

/// The pixels that have the other label within [`BAND_RADIUS`].
fn find_band(mask: &Mask) -> Result<Mask, cocut_image::Error> {
    let [width, height] = mask.size();
    let window = |position: usize, length: usize| {
        position.saturating_sub(BAND_RADIUS)..length.min(position + BAND_RADIUS + 1)
    };
    // One bit for each label that occurs.
    let in_row = Raster::from_fn(width, height, |x, y| {
        mask.row(y)[window(x, width)].iter().fold(0u8, |seen, &label| seen | 1 << u8::from(label))
    })?;
    Raster::from_fn(width, height, |x, y| {
        window(y, height).fold(0, |seen, y| seen | in_row[(x, y)]) == 0b11
    })
}

/// `scribbles`, which have the photo's size, overridden by background where `photo` is transparent.
pub fn constrain_transparent(
    photo: &Photo,
    scribbles: Option<Scribbles>,
) -> Result<Option<Scribbles>> {
    let Some(transparent) = photo.transparent_pixels() else { return Ok(scribbles) };
    let background = transparent.map(|is_transparent| is_transparent.then_some(false));
    Ok(Some(match scribbles {
        Some(scribbles) => background.zip_map(&scribbles, Option::or)?,
        None => background,
    }))
}

/// Resamples `small` to the size of `photo` without a cut, and applies the constraints.
pub fn sample_constrained(
    small: &Mask,
    photo: &Photo,
    scribbles: Option<Scribbles>,
) -> Result<Mask> {
    let mask = small.sampled(photo.width(), photo.height())?;
    Ok(match constrain_transparent(photo, scribbles)? {
        Some(constraints) => mask.zip_map(&constraints, |label, fixed| fixed.unwrap_or(label))?,
        None => mask,
    })
}
