//! The region of interest of a photo: the box with a margin, or else the whole photo.

use std::borrow::Cow;
use std::iter::zip;

use cocut_image::{Mask, Photo, Scribbles};

use super::Hints;
use super::hints::{fix_transparent_pixels, fixed_labels};
use crate::Result;

/// The margin around a box, as a fraction of its side. More distant background is a poor sample of
/// the background inside the box.
const MARGIN_FRACTION: f64 = 0.2;
/// The longest edge of any geometric term.
const MIN_MARGIN: usize = 3;

/// The cropped photo, with the hints in its coordinates.
#[derive(Debug)]
pub(super) struct Roi<'p> {
    pub photo: Cow<'p, Photo>,
    pub scribbles: Option<Scribbles>,
    pub transparent: Option<Mask>,
    bounds: Option<[usize; 4]>,
    /// Whether a box is the only model, and holds nothing but a figure on transparency.
    has_isolated_figure: bool,
}

impl<'p> Roi<'p> {
    /// Returns the region without scribbles, and its window in the photo.
    pub fn new(photo: &'p Photo, hints: &Hints) -> Result<(Self, [usize; 4])> {
        let size @ [width, height] = photo.size();
        let bounds = hints
            .clip_bounds(size)?
            .map(|bounds| grow_to_scribbles(bounds, hints.scribbles.as_ref()));
        let window @ [left, top, ..] =
            bounds.map_or([0, 0, width, height], |b| add_margin(b, size));
        let photo =
            if bounds.is_some() { Cow::Owned(photo.crop(window)?) } else { Cow::Borrowed(photo) };
        let mut roi = Self {
            transparent: photo.transparent_pixels(),
            photo,
            bounds: bounds.map(|[x0, y0, x1, y1]| [x0 - left, y0 - top, x1 - left, y1 - top]),
            scribbles: None,
            has_isolated_figure: false,
        };
        roi.has_isolated_figure =
            hints.models.is_none() && hints.terms.is_none() && roi.detect_isolated_figure();
        Ok((roi, window))
    }

    /// Whether the box holds every visible pixel, and these are not a photo with a small erased
    /// part: either they have one colour, or transparency surrounds them.
    fn detect_isolated_figure(&self) -> bool {
        let (Some(transparent), Some([left, top, right, bottom])) =
            (&self.transparent, self.bounds)
        else {
            return false;
        };
        let [width, height] = transparent.size();
        let (mut border_count, mut transparent_count) = (0, 0);
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            let is_in_box = (left..right).contains(&x) && (top..bottom).contains(&y);
            if !is_in_box && !transparent[(x, y)] {
                return false;
            } else if x == 0 || y == 0 || x == width - 1 || y == height - 1 {
                border_count += 1;
                transparent_count += usize::from(transparent[(x, y)]);
            }
        }
        2 * transparent_count > border_count || {
            let rgba = self.photo.to_cutout();
            let colors = rgba.pixels().iter().filter(|pixel| pixel[3] > 0).map(|pixel| &pixel[..3]);
            colors.clone().zip(colors.skip(1)).all(|(a, b)| a == b)
        }
    }

    /// Whether the visible pixels are the object, because nothing marks any of them as background.
    pub fn is_silhouette(&self) -> bool {
        let (Some(scribbles), Some(transparent)) = (&self.scribbles, &self.transparent) else {
            return self.has_isolated_figure;
        };
        let mut pixels = zip(scribbles.pixels(), transparent.pixels());
        self.has_isolated_figure && !pixels.any(|pixel| pixel == (&Some(false), &false))
    }

    pub fn has_box(&self) -> bool {
        self.bounds.is_some()
    }

    /// The scribbles on a copy of this size.
    pub fn resize_scribbles(
        &self,
        size @ [width, height]: [usize; 2],
    ) -> Result<Option<Scribbles>> {
        Ok(match &self.scribbles {
            Some(full) if full.size() != size => Some(full.scaled_strokes(width, height)?),
            same => same.clone(),
        })
    }

    /// The labels that the hints and transparency fix on a copy of this size.
    pub fn fixed_labels(&self, size @ [width, height]: [usize; 2]) -> Result<Scribbles> {
        let labels = self.get_hinted_labels(size)?;
        let Some(transparent) = &self.transparent else { return Ok(labels) };
        // A pixel of the copy is visible if any pixel that it covers is, so thin lines remain.
        let visible = transparent.map(|is_transparent| (!is_transparent).then_some(()));
        let transparent = visible.scaled_strokes(width, height)?.map(|pixel| pixel.is_none());
        if self.is_silhouette() {
            return Ok(transparent.map(|is_transparent| Some(!is_transparent)));
        }
        fix_transparent_pixels(labels, Some(transparent))
    }

    /// The labels that the hints fix on a copy of this size. The box is rounded outwards.
    pub fn get_hinted_labels(&self, size @ [columns, rows]: [usize; 2]) -> Result<Scribbles> {
        let [width, height] = self.photo.size();
        let [left, top, right, bottom] = self.bounds.unwrap_or([0, 0, width, height]);
        let (x, y) = ([left, right].map(|x| x * columns), [top, bottom].map(|y| y * rows));
        let bounds = [x[0] / width, y[0] / height, x[1].div_ceil(width), y[1].div_ceil(height)];
        fixed_labels(size, bounds, self.resize_scribbles(size)?.as_ref())
    }
}

/// The bounding box of `bounds` and all object scribbles.
fn grow_to_scribbles(bounds: [usize; 4], scribbles: Option<&Scribbles>) -> [usize; 4] {
    let Some(scribbles) = scribbles else { return bounds };
    let on_object =
        scribbles.pixels().iter().enumerate().filter(|(_, label)| **label == Some(true));
    on_object.fold(bounds, |[left, top, right, bottom], (pixel, _)| {
        let (x, y) = (pixel % scribbles.width(), pixel / scribbles.width());
        [left.min(x), top.min(y), right.max(x + 1), bottom.max(y + 1)]
    })
}

fn add_margin([left, top, right, bottom]: [usize; 4], [width, height]: [usize; 2]) -> [usize; 4] {
    let side = (((right - left) * (bottom - top)) as f64).sqrt();
    let margin = ((MARGIN_FRACTION * side) as usize).max(MIN_MARGIN);
    let [left, top] = [left, top].map(|start| start.saturating_sub(margin));
    [left, top, width.min(right + margin), height.min(bottom + margin)]
}
