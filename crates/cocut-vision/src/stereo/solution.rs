//! The result of stereo matching, and its file formats.

use std::io::Write;
use std::path::Path;

use cocut_image::{Mask, Photo, Raster, write_atomically};

use crate::{Layers, Result, StopReason, colormap};

/// The left view's disparities.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// A disparity for every pixel, occluded or not.
    pub disparities: Raster<f32>,
    /// The pixels that fail the left-right consistency check.
    pub occluded: Mask,
    /// The planes of [`Method::Slanted`](super::Method::Slanted).
    pub planes: Option<Layers<1>>,
    /// The energy of the left view's labels, before occlusion filling and sub-pixel refinement. For
    /// a large pair it is that of the coarsest level.
    pub energy: i64,
    /// Equal to the energy for the exact methods.
    pub lower_bound: Option<i64>,
    /// The termination reason.
    pub stop: StopReason,
}

impl Solution {
    /// The disparities in colour, from dark blue at 0 to pale yellow at `highest`.
    pub fn picture(&self, highest: f32) -> Photo {
        self.disparities.map(|disparity| colormap::map_sequential(disparity / highest.max(1.0)))
    }

    pub(super) fn set_planes(&mut self, planes: Layers<1>) -> Result<()> {
        self.disparities = planes.displacements()?.map(|[disparity]| disparity);
        self.planes = Some(planes);
        Ok(())
    }

    /// Writes the disparities as a Portable Float Map, atomically.
    pub fn save_pfm(&self, path: impl AsRef<Path>) -> Result<()> {
        let [width, height] = self.disparities.size();
        Ok(write_atomically(path, |file| {
            // The negative scale means little-endian, and rows go from the bottom up.
            writeln!(file, "Pf\n{width} {height}\n-1.0")?;
            let mut values = self.disparities.pixels().rchunks(width).flatten();
            values.try_for_each(|value| file.write_all(&value.to_le_bytes()))
        })?)
    }
}
