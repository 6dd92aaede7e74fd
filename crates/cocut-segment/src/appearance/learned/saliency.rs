//! Patch affinities and saliency within one photo.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::patch_grid::PatchGrid;
use crate::statistics::{compute_quantile, sort_floats};

/// The row-normalised similarity matrix of a photo's patches.
#[derive(Clone, Debug)]
pub struct Affinity(Array2<f32>);

impl Affinity {
    /// `descriptors` has a unit row for each patch.
    pub fn new(descriptors: ArrayView2<f32>) -> Self {
        // Close to exp((cosine - 1) / 0.16), and far cheaper.
        let weight = |cosine: f32| (0.805 + 0.195 * cosine).powi(32);
        let mut weights = descriptors.dot(&descriptors.t()).mapv_into(weight);
        weights.rows_mut().into_iter().for_each(|mut row| row /= row.sum());
        Self(weights)
    }

    /// Averages each patch's value with those of the patches that resemble it.
    pub fn smooth(&self, values: ArrayView1<f32>) -> Array1<f32> {
        self.0.dot(&values)
    }
}

/// Saliency from a boundary prior: background tends to touch several sides of a photo, and objects
/// few.
pub(super) fn compute_border_contrast(
    grid: PatchGrid,
    descriptors: ArrayView2<f32>,
) -> Array1<f32> {
    let sides = grid.list_sides().map(|side| {
        let cosines = descriptors.dot(&descriptors.select(Axis(0), &side).t());
        cosines.map_axis(Axis(1), |cosines| compute_quantile(cosines.to_vec(), 0.9))
    });
    Array1::from_shape_fn(grid.len(), |patch| {
        let mut similarity = sides.each_ref().map(|side| f64::from(side[patch].unwrap_or(0.0)));
        sort_floats(&mut similarity);
        -(similarity[1] as f32 + similarity[2] as f32 + similarity[3] as f32)
    })
}
