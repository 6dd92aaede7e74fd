//! A contact sheet of photos and their cut-outs.

use std::ops::Range;

use crate::{Mask, Metadata, Photo, Result};

const THUMBNAIL_HEIGHT: usize = 200;
const MAX_THUMBNAIL_WIDTH: usize = 3 * THUMBNAIL_HEIGHT;
const PREVIEW_HEIGHT: usize = 2 * THUMBNAIL_HEIGHT + GAP / 2;
const GAP: usize = 12;
const CHECKER_SIDE: usize = 10;
const BACKGROUND: [u8; 3] = [255; 3];

/// A thumbnail of a photo above its cut-out. It is small, so the photo need not be kept.
#[derive(Clone, Debug)]
pub struct Preview(Photo);

impl Preview {
    /// Downsamples a photo and its mask.
    pub fn new(photo: &Photo, mask: &Mask) -> Result<Self> {
        photo.check_same_size(mask)?;
        let scale = (THUMBNAIL_HEIGHT as f64 / photo.height() as f64)
            .min(MAX_THUMBNAIL_WIDTH as f64 / photo.width() as f64);
        let [width, height] =
            photo.size().map(|side| ((side as f64 * scale).round() as usize).max(1));
        let resized = photo.resized(width, height)?.to_cutout();
        let thumbnail = Photo::from_fn(width, height, |x, y| {
            let [color @ .., alpha] = resized[(x, y)];
            blend_with_checkerboard(color, [alpha.into(), 255], [x, y])
        })?;
        // 2x2 supersampling anti-aliases the boundary.
        let samples = mask.sampled(2 * width, 2 * height)?;
        let cut_out = |x: usize, y: usize| {
            let covered = (0..4).filter(|i| samples[(2 * x + i % 2, 2 * y + i / 2)]).count();
            blend_with_checkerboard(thumbnail[(x, y)], [covered, 4], [x, y])
        };
        let lower = height + GAP / 2;
        let picture = Photo::from_fn(width, lower + height, |x, y| match y.checked_sub(lower) {
            Some(y) => cut_out(x, y),
            None if y < height => thumbnail[(x, y)],
            None => BACKGROUND,
        })?;
        Ok(Self(picture.with_metadata(Metadata::new(photo.metadata().icc_profile.clone(), None))))
    }
}

/// `color` with the opacity `numerator / denominator`, over the checkerboard at `[x, y]`.
fn blend_with_checkerboard(
    color: [u8; 3],
    [numerator, denominator]: [usize; 2],
    [x, y]: [usize; 2],
) -> [u8; 3] {
    let checker = [240, 208][(x / CHECKER_SIDE + y / CHECKER_SIDE) % 2];
    color.map(|c| {
        ((usize::from(c) * numerator + checker * (denominator - numerator)) / denominator) as u8
    })
}

/// Lays previews out in row-major order, on a sheet somewhat wider than high. The sheet has the
/// colour profile of the first.
pub fn overview(previews: &[Preview]) -> Result<Photo> {
    let row_height = PREVIEW_HEIGHT + GAP;
    let total_width: usize = previews.iter().map(|preview| preview.0.width() + GAP).sum();
    let wrap_at = (2 * total_width * row_height).isqrt().max(7 * THUMBNAIL_HEIGHT);

    let mut corners = Vec::new();
    let (mut x, mut y, mut width) = (GAP, GAP, GAP);
    for Preview(picture) in previews {
        if x + picture.width() > wrap_at {
            (x, y) = (GAP, y + row_height);
        }
        corners.push((x, y));
        x += picture.width() + GAP;
        width = width.max(x);
    }

    let mut sheet = Photo::from_fn(width, y + row_height, |_, _| BACKGROUND)?;
    let first = previews.first().map(|preview| &preview.0);
    for (Preview(picture), (left, top)) in previews.iter().zip(corners) {
        let picture = Photo::unify_levels(&[first.unwrap_or(picture), picture])?.swap_remove(1);
        for y in 0..picture.height() {
            let start = (top + y) * width + left;
            sheet.pixels_mut()[start..][..picture.width()].copy_from_slice(picture.row(y));
        }
    }
    Ok(sheet.with_metadata(first.map(|first| first.metadata().clone()).unwrap_or_default()))
}

/// Whether `sheet` is a lossless copy of an [`overview`], from this release or an earlier one.
///
/// It must have the sheet's height and margins, and begin with a thumbnail above its own cut-out.
pub fn is_overview(sheet: &Photo) -> bool {
    let [width, height] = sheet.size();
    if width <= 2 * GAP || height <= GAP || height % (PREVIEW_HEIGHT + GAP) != GAP {
        return false;
    }
    let is_blank = |columns: Range<usize>, mut rows: Range<usize>| {
        rows.all(|y| sheet.row(y)[columns.clone()].iter().all(|&pixel| pixel == BACKGROUND))
    };
    let has_margins = [0, width - GAP].into_iter().all(|x| is_blank(x..x + GAP, 0..height))
        && [0, height - GAP].into_iter().all(|y| is_blank(0..width, y..y + GAP));
    let is_gap = |&x: &usize| is_blank(x..x + GAP, GAP..GAP + PREVIEW_HEIGHT);
    let Some(left) = (GAP..width - GAP).find(|x| !is_gap(x)) else { return false };
    let right = (left..=width - GAP).find(is_gap).unwrap_or(width - GAP);
    let is_preview = |thumbnail_height: usize| {
        let lower = GAP + thumbnail_height + GAP / 2;
        let is_cutout = |x: usize, y: usize| {
            let blend =
                |covered| blend_with_checkerboard(sheet[(x, GAP + y)], [covered, 4], [x - GAP, y]);
            (0..=4).any(|covered| blend(covered) == sheet[(x, lower + y)])
        };
        is_blank(left..right, lower - GAP / 2..lower)
            && is_blank(left..right, lower + thumbnail_height..GAP + PREVIEW_HEIGHT)
            && (0..thumbnail_height).all(|y| (left..right).all(|x| is_cutout(x, y)))
    };
    has_margins && (1..=THUMBNAIL_HEIGHT).any(is_preview)
}
