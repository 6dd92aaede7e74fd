//! User constraints and priors.

use std::iter::zip;
use std::ops::Range;

use cocut_image::{Mask, Photo, Scribbles};
use ndarray::ArrayD;

use crate::geometry::Functional;
use crate::grid::{Window, fill_window, into_array, merge_seeds};
use crate::{Error, Models, Result, bail};

/// What is known about a photo. It takes a box, models, or scribbles of both kinds.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// A box that holds the object: `[left, top, right, bottom]`, the last two exclusive. It may
    /// reach past the photo.
    pub bounds: Option<[usize; 4]>,
    /// Pixels that keep their label, inside the box or not. Transparent pixels are always
    /// background.
    pub scribbles: Option<Scribbles>,
    /// The colours of both regions, on the [nominal scale](Photo::nominal_levels).
    pub models: Option<Models>,
    /// More terms for the energy, of shape `[height, width]`, in nats. With them, even a large
    /// photo is cut at full size.
    pub terms: Option<Functional>,
}

impl Hints {
    /// Fails unless these are enough to segment a photo of this size.
    pub fn check(&self, size: [usize; 2]) -> Result<()> {
        let has_box = self.clip_bounds(size)?.is_some();
        let has = |label| self.scribbles.iter().any(|all| all.pixels().contains(&Some(label)));
        match &self.models {
            Some(models) => models.check(3),
            None if has_box => Ok(()),
            None => check_both_marked([false, true].map(has)),
        }
    }

    /// The labels that the box and the scribbles fix in a photo of this size.
    pub fn fixed_labels(&self, [width, height]: [usize; 2]) -> Result<Scribbles> {
        let bounds = self.clip_bounds([width, height])?.unwrap_or([0, 0, width, height]);
        fixed_labels([width, height], bounds, self.scribbles.as_ref())
    }

    /// Like [`fixed_labels`](Self::fixed_labels), with the photo's transparent pixels as
    /// background.
    pub fn fixed_labels_in(&self, photo: &Photo) -> Result<Scribbles> {
        fix_transparent_pixels(self.fixed_labels(photo.size())?, photo.transparent_pixels())
    }

    /// Checks the box and the scribbles against the size, and gives the part of the box within it.
    pub(super) fn clip_bounds(&self, size: [usize; 2]) -> Result<Option<[usize; 4]>> {
        self.scribbles.iter().try_for_each(|scribbles| check_size(scribbles, size))?;
        let Some([left, top, right, bottom]) = self.bounds else { return Ok(None) };
        let clipped = clip(&[top..bottom, left..right], &[size[1], size[0]])?;
        Ok(Some([clipped[1].start, clipped[0].start, clipped[1].end, clipped[0].end]))
    }
}

/// What is known about a volume. It takes a box, models, or seeds of both kinds.
#[derive(Clone, Debug, Default)]
pub struct VolumeHints {
    /// A box that holds the object: a range along each axis. It may reach past the volume.
    pub bounds: Option<Vec<Range<usize>>>,
    /// Voxels that keep their label, inside the box or not: `true` on the object.
    pub scribbles: Option<ArrayD<Option<bool>>>,
    /// The intensities of both regions.
    pub models: Option<Models>,
    /// More terms for the energy, in nats.
    pub terms: Option<Functional>,
}

impl VolumeHints {
    /// The labels that the box and the seeds fix in a volume of this shape.
    pub fn fixed_labels(&self, shape: &[usize]) -> Result<ArrayD<Option<bool>>> {
        let mut labels = match &self.bounds {
            Some(bounds) => fill_window(shape, &clip(bounds, shape)?, None, Some(false)),
            None => vec![None; shape.iter().product()],
        };
        if let Some(seeds) = &self.scribbles {
            merge_seeds(&mut labels, shape, seeds.view())?;
        }
        Ok(into_array(shape, labels))
    }
}

/// The scribbles, and background wherever else is outside `bounds`.
pub(super) fn fixed_labels(
    [width, height]: [usize; 2],
    [left, top, right, bottom]: [usize; 4],
    scribbles: Option<&Scribbles>,
) -> Result<Scribbles> {
    let outside = |x, y| (x < left) | (x >= right) | (y < top) | (y >= bottom);
    let labels = Scribbles::from_fn(width, height, |x, y| outside(x, y).then_some(false))?;
    let Some(scribbles) = scribbles else { return Ok(labels) };
    Ok(scribbles.zip_map(&labels, Option::or)?)
}

/// `labels` with every transparent pixel fixed as background.
pub(super) fn fix_transparent_pixels(
    labels: Scribbles,
    transparent: Option<Mask>,
) -> Result<Scribbles> {
    let Some(transparent) = transparent else { return Ok(labels) };
    Ok(transparent
        .zip_map(&labels, |is_transparent, label| is_transparent.then_some(false).or(label))?)
}

/// `marked` says whether the background, and the object, has any scribble.
pub(super) fn check_both_marked(marked: [bool; 2]) -> Result<()> {
    let message = match marked {
        [true, true] => return Ok(()),
        [false, true] => "only the object is marked; scribble on the background too, or give a box",
        [true, false] => "only the background is marked; scribble on the object too, or give a box",
        [false, false] => "nothing is marked; give a box, or scribble on object and background",
    };
    Err(Error::Invalid(message.into()))
}

pub(super) fn check_size(scribbles: &Scribbles, [width, height]: [usize; 2]) -> Result<()> {
    let [columns, rows] = scribbles.size();
    if [columns, rows] != [width, height] {
        bail!("the scribbles are {columns}x{rows}, and the photo is {width}x{height}");
    }
    Ok(())
}

pub(super) fn clip(bounds: &Window, shape: &[usize]) -> Result<Vec<Range<usize>>> {
    if shape.len() > 3 {
        bail!("the image has {} axes; it must have at most 3", shape.len());
    }
    if bounds.len() != shape.len() {
        bail!("the box has {} axes, and the image has {}", bounds.len(), shape.len());
    }
    let names = &["z", "y", "x"][3 - shape.len()..];
    let clip = |((&Range { start, end }, &length), name): ((&Range<usize>, &usize), &&str)| {
        let extent = format!("its {name} runs from {start} to {end}");
        match start {
            _ if start >= end => Err(format!("the box is empty: {extent}, which is exclusive")),
            _ if start >= length => Err(format!("the box misses the image: {extent}, of {length}")),
            _ => Ok(start..end.min(length)),
        }
    };
    zip(zip(bounds, shape), names).map(clip).collect::<Result<_, _>>().map_err(Error::Invalid)
}
