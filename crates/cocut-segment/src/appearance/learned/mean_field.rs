//! The local colour likelihood: how often a pixel's colour belongs to the object near that pixel.
//!
//! Scores extend a patch or two past an object, but the colours there are frequent in the adjacent
//! background. Pixels of one colour in one patch share a value, so mean-field inference runs on a
//! table of patches by colours, whose size is independent of the photo's.

use ndarray::{Array2, ArrayView1, Axis, Zip};

use super::{CutWeights, Region, Scene};

/// The standard deviation of the local histograms' window, in patches.
const LOCAL_SIGMA: f32 = 5.0;

impl Scene {
    /// The log-odds of the object for each patch and colour, after some steps of mean field.
    pub(super) fn compute_log_odds(
        &self,
        scores: ArrayView1<f32>,
        start: Option<&Region>,
        weights: &CutWeights,
    ) -> Array2<f32> {
        let prior = scores.mapv(|score| weights.score * (score - weights.threshold));
        let prior = prior.insert_axis(Axis(1));
        let expected = |odds: &Array2<f32>| {
            &self.counts * &odds.mapv(|odds| 1.0 / (1.0 + (-odds.clamp(-15.0, 15.0)).exp()))
        };
        let similarity = self.palette.compute_similarity();
        let patch_area = self.colors.pixels().len() as f32 / self.grid.len() as f32;
        let density = |counts: Array2<f32>| {
            let counts = counts / patch_area;
            let global =
                counts.sum_axis(Axis(0)) * (weights.global_color_weight / counts.nrows() as f32);
            let near = self.grid.blur(counts.view(), LOCAL_SIGMA) + global;
            let mass = near.sum_axis(Axis(1)).mapv(|mass| (mass + 1e-3).powf(weights.balance));
            near.dot(&similarity) / mass.insert_axis(Axis(1))
        };
        let step = |object: Array2<f32>| {
            let background = density((&self.counts - &object).mapv_into(|count| count.max(0.0)));
            let evidence = Zip::from(&density(object)).and(&background).map_collect(|&a, &b| {
                let floor = weights.likelihood_smoothing * (a + b) + 1e-5;
                ((a + floor) / (b + floor)).ln()
            });
            evidence + &prior
        };
        let first = start.map_or_else(|| expected(&(&prior * 1.5)), |region| region.counts.clone());
        (1..weights.steps).fold(step(first), |odds, _| step(expected(&odds)))
    }
}
