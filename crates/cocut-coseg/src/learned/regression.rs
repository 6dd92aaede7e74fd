//! The shared model of the object: a ridge regression from a patch's features to its score.
//!
//! As in cross-validation, a photo is down-weighted in the model that scores it, so that its errors
//! are not reinforced. Photos are assigned to a bounded number of folds, so time is linear in their
//! number.

use cocut_segment::appearance::learned::{Ridge, Scene};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2};

use super::parallel::map_indices;

const MAX_FOLDS: usize = 12;

/// The second moments of each fold's features.
pub(super) struct Folds<'s> {
    pub scenes: &'s [Scene],
    grams: Vec<Array2<f32>>,
    total: Array2<f32>,
}

/// A regression for each fold, ready for any targets.
pub(super) struct Regression<'s> {
    scenes: &'s [Scene],
    own_weight: f32,
    ridges: Vec<Ridge>,
}

impl<'s> Folds<'s> {
    pub fn new(scenes: &'s [Scene]) -> Self {
        let (folds, length) = (scenes.len().min(MAX_FOLDS), scenes[0].features().ncols());
        let gram = |fold: usize| {
            let mut gram = Array2::zeros((length, length));
            for features in scenes[fold..].iter().step_by(folds).map(Scene::features) {
                general_mat_mul(1.0, &features.t(), &features, 1.0, &mut gram);
            }
            gram
        };
        let grams = map_indices(folds, &gram);
        let total = grams.iter().fold(Array2::zeros((length, length)), |total, gram| total + gram);
        Self { scenes, grams, total }
    }

    /// `own_weight` is how much a photo's own fold counts, from 0 to 1. `penalty` is for each
    /// photo.
    pub fn factorize(&self, own_weight: f32, penalty: f32) -> Regression<'s> {
        let photos =
            self.scenes.len() as f32 * (1.0 - (1.0 - own_weight) / self.grams.len() as f32);
        let ridges = map_indices(self.grams.len(), &|fold| {
            Ridge::new(&self.total - &(&self.grams[fold] * (1.0 - own_weight)), penalty * photos)
        });
        Regression { scenes: self.scenes, own_weight, ridges }
    }
}

impl Regression<'_> {
    /// Fits a target for each patch of each photo, and returns the fitted values.
    pub fn fit_scores(&self, targets: &[Array1<f32>]) -> Vec<Array1<f32>> {
        let (folds, length) = (self.ridges.len(), self.scenes[0].features().ncols());
        let mut moments = Array2::zeros((folds, length));
        for (index, (scene, targets)) in self.scenes.iter().zip(targets).enumerate() {
            for (features, &target) in scene.features().rows().into_iter().zip(targets) {
                moments.row_mut(index % folds).scaled_add(target, &features);
            }
        }
        let total = moments.sum_axis(ndarray::Axis(0));
        let weights: Vec<_> = (self.ridges.iter().zip(moments.rows()))
            .map(|(ridge, term)| ridge.solve((&total - &term * (1.0 - self.own_weight)).view()))
            .collect();
        let scenes = self.scenes.iter().enumerate();
        scenes.map(|(index, scene)| scene.features().dot(&weights[index % folds])).collect()
    }
}
