//! Boxes, points and labels in user coordinates: x first, and possibly outside the image.

use std::iter::zip;
use std::ops::Range;

use cocut_image::{Scribbles, Volume};

use super::{Hints, VolumeHints};
use crate::grid::{flatten, into_array, iter_rows, unravel_index};
use crate::{Error, Result, bail};

/// In a photo, a point marks a square whose radius is the long side divided by this.
const POINT_RADIUS_DIVISOR: usize = 200;

impl Hints {
    /// Sets the box from `[x0, y0, x1, y1]`, any of which may lie outside the photo.
    pub fn set_box(&mut self, corners: &[i64]) -> Result<()> {
        let axes = convert_corners(corners, 2)?;
        self.bounds = Some([axes[1].start, axes[0].start, axes[1].end, axes[0].end]);
        Ok(())
    }

    /// Scribbles a dot at each `[x, y]` of a photo of this size: `true` on the object.
    pub fn add_points(
        &mut self,
        size @ [width, height]: [usize; 2],
        points: &[(Vec<i64>, bool)],
    ) -> Result<()> {
        if points.is_empty() {
            return Ok(());
        }
        self.clip_bounds(size)?;
        let scribbles = match &mut self.scribbles {
            Some(scribbles) => scribbles,
            none => none.insert(Scribbles::from_fn(width, height, |_, _| None)?),
        };
        let radius = width.max(height) / POINT_RADIUS_DIVISOR;
        mark_points(scribbles.pixels_mut(), &[height, width], points, radius)
    }
}

impl VolumeHints {
    /// Sets the box from `[x0, y0, z0, x1, y1, z1]`, any of which may lie outside the volume.
    pub fn set_box(&mut self, volume: &Volume, corners: &[i64]) -> Result<()> {
        self.bounds = Some(convert_corners(corners, volume.shape().len())?);
        Ok(())
    }

    /// Marks the voxel at each `[x, y, z]`: `true` on the object.
    pub fn add_points(&mut self, volume: &Volume, points: &[(Vec<i64>, bool)]) -> Result<()> {
        if points.is_empty() {
            return Ok(());
        }
        let shape = self.scribbles.as_ref().map_or(volume.shape(), |seeds| seeds.shape()).to_vec();
        let mut labels = vec![None; shape.iter().product()];
        mark_points(&mut labels, &shape, points, 0)?;
        if let Some(seeds) = &self.scribbles {
            zip(&mut labels, &*flatten(&seeds.view())).for_each(|(new, old)| *new = new.or(*old));
        }
        self.scribbles = Some(into_array(&shape, labels));
        Ok(())
    }

    /// Sets the scribbles from `labels`: 1 on the object, 2 on the background, and else 0. They
    /// are reoriented as by [`Volume::align_to`].
    pub fn set_labels(&mut self, volume: &Volume, labels: &Volume) -> Result<()> {
        // Programs that rescale labels to fill a type's range leave them slightly off.
        let is_near = |value: f32, label: f32| (value - label).abs() < 0.01;
        let is_label = |&v: &f32| is_near(v, 0.0) | is_near(v, 1.0) | is_near(v, 2.0);
        if let Some(index) = labels.voxels().iter().position(|value| !is_label(value)) {
            let (value, position) = (labels.voxels()[index], unravel_index(index, labels.shape()));
            bail!(
                "the scribbles have {value} at {}; they must be 1 on the object, \
                 2 on the background, and else 0",
                format_x_first(&position, ",")
            );
        }
        let aligned = labels.align_to(volume).map_err(|error| {
            Error::Invalid(format!("the scribbles do not match the volume: {error}"))
        })?;
        let to_seed = |&value: &f32| (!is_near(value, 0.0)).then_some(is_near(value, 1.0));
        self.scribbles =
            Some(into_array(aligned.shape(), aligned.voxels().iter().map(to_seed).collect()));
        Ok(())
    }
}

/// A box's range along each axis of an array. Negative coordinates are clamped to 0.
fn convert_corners(corners: &[i64], axis_count: usize) -> Result<Vec<Range<usize>>> {
    if corners.len() != 2 * axis_count {
        let form = if axis_count == 2 { "X0,Y0,X1,Y1" } else { "X0,Y0,Z0,X1,Y1,Z1" };
        bail!("the image has {axis_count} axes, so the box must be {form}");
    }
    let (starts, ends) = corners.split_at(axis_count);
    Ok(zip(starts, ends).rev().map(|(&a, &b)| a.max(0) as usize..b.max(0) as usize).collect())
}

/// Marks each point, and the cells within `radius` of it along each axis.
fn mark_points(
    labels: &mut [Option<bool>],
    shape: &[usize],
    points: &[(Vec<i64>, bool)],
    radius: usize,
) -> Result<()> {
    let indices = points.iter().map(|(point, _)| convert_point(point, shape));
    let indices = indices.collect::<Result<Vec<_>, _>>()?;
    // The points themselves come last, so that no dot covers another's centre.
    for radius in [radius, 0] {
        for (index, &(_, label)) in zip(&indices, points) {
            let get_range =
                |(&i, &len): (&usize, &usize)| i.saturating_sub(radius)..len.min(i + radius + 1);
            let window: Vec<_> = zip(index, shape).map(get_range).collect();
            iter_rows(shape, &window).for_each(|row| labels[row].fill(Some(label)));
        }
    }
    Ok(())
}

fn convert_point(point: &[i64], shape: &[usize]) -> Result<Vec<usize>> {
    let to_index =
        |(&value, &len): (&i64, &usize)| usize::try_from(value).ok().filter(|&i| i < len);
    let index: Vec<usize> = zip(point.iter().rev(), shape).filter_map(to_index).collect();
    if index.len() != shape.len() || point.len() != shape.len() {
        let point = point.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
        let size = format_x_first(shape, "x");
        bail!("the point {point} is not in the image, which is {size}");
    }
    Ok(index)
}

/// A shape or an index with x first, such as `640x480`.
fn format_x_first(axes: &[usize], separator: &str) -> String {
    axes.iter().rev().map(usize::to_string).collect::<Vec<_>>().join(separator)
}
