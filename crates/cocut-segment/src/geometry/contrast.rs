//! Boundaries that are cheap where neighbours differ (Boykov and Jolly, ICCV 2001).

use std::iter::zip;

use cocut_image::{NEIGHBORS, Photo, Smoothness, Volume};

use super::{DifferenceSample, Functional};
use crate::Result;
use crate::grid::{iter_edge_rows, unit_offset};

impl Functional {
    /// The contrast-sensitive boundary of a photo, between each pixel and its 8 neighbours.
    pub fn of_photo(photo: &Photo, smoothness: Smoothness) -> Result<Self> {
        smoothness.check()?;
        let mut functional = Self::new(&[photo.height(), photo.width()], &[1.0; 2])?;
        for (offset, weights) in NEIGHBORS.iter().zip(smoothness.weights(photo)) {
            functional.add_edges(offset.into(), weights)?;
        }
        Ok(functional)
    }

    /// The contrast-sensitive boundary of a volume, across the faces of its voxels. Each face
    /// counts by its area, beside that of a cube as large as a voxel.
    pub fn of_volume(volume: &Volume, smoothness: Smoothness) -> Result<Self> {
        let region: Vec<_> = volume.shape().iter().map(|&length| 0..length).collect();
        Self::from_differences(volume, smoothness, &DifferenceSample::new(volume, &region))
    }

    /// Like [`of_volume`](Self::of_volume), with the contrast measured against `differences`.
    pub(crate) fn from_differences(
        volume: &Volume,
        smoothness: Smoothness,
        differences: &DifferenceSample,
    ) -> Result<Self> {
        smoothness.check()?;
        let mut functional = Self::new(volume.shape(), volume.spacing())?;
        let (values, axes) = (volume.voxels(), volume.shape().len());
        let inverse_sigma =
            (2.0 * differences.estimate_mean_square()).sqrt().recip().min(1e37) as f32;
        // Squaring is vector code and `exp` is not. This is within 0.005 of it.
        let gaussian = |step: f32| (1.0 - (step * inverse_sigma).powi(2) / 64.0).max(0.7).powi(64);
        let cube_side = functional.cell_volume().powf(1.0 / axes as f64);
        for (axis, spacing) in volume.spacing().iter().enumerate() {
            let (offset, face) = (unit_offset(axis, axes), (cube_side / spacing) as f32);
            let mut weights = vec![0.0; values.len()];
            for (tails, heads) in iter_edge_rows(volume.shape(), &offset) {
                let ends = zip(&values[tails.clone()], &values[heads]);
                for (weight, (p, q)) in zip(&mut weights[tails], ends) {
                    *weight = face * (smoothness.ising + smoothness.contrast * gaussian(p - q));
                }
            }
            functional.add_edges(offset, weights)?;
        }
        Ok(functional)
    }
}
