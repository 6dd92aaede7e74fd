//! The descriptor model of one photo.
//!
//! Each patch's target is a weighted mean of two estimates with different failure modes: its
//! similarity to the constrained patches, and the colour model's mask. A ridge regression on the
//! descriptors then generalises the targets to whole objects.

use std::iter::zip;

use cocut_image::{Descriptors, Mask, Photo};
use ndarray::{Array1, Array2, Axis};

use super::roi::Roi;
use crate::appearance::learned::{Affinity, CutWeights, Outline, Ridge, Scene};
use crate::statistics::normalize_by_otsu;
use crate::{Error, Result};

/// The regression's penalty.
const PENALTY: f32 = 1.0;
/// The weight of the colour model's mask in the targets.
const COLOR_VOTE_WEIGHT: f32 = 0.4;
/// The difference of cosines at which the similarity saturates at 0 or 1.
const SATURATING_MARGIN: f32 = 0.1;

#[derive(Debug)]
pub struct DescriptorModel {
    pub scene: Scene,
    size: [usize; 2],
    affinity: Affinity,
    ridge: Ridge,
}

impl DescriptorModel {
    pub fn new(photo: &Photo, descriptors: &Descriptors) -> Result<Self> {
        let scene = Scene::new(photo, descriptors)?;
        let (affinity, ridge) = rayon::join(
            || Affinity::new(scene.descriptors()),
            || Ridge::new(scene.features().t().dot(&scene.features()), PENALTY),
        );
        Ok(Self { scene, size: photo.size(), affinity, ridge })
    }

    /// `color_mask` is the ROI's mask, of any size, from colour alone.
    pub fn cut(&mut self, roi: &Roi, color_mask: &Mask) -> Result<Outline> {
        let fixed = roi.fixed_labels(self.size)?;
        self.scene.clear_scribbles();
        self.scene.add_scribbles(&fixed)?;
        let coverage =
            |mask: &Mask| Ok::<_, Error>(self.scene.measure_region(mask)?.coverage().to_owned());
        let scribbles = roi.resize_scribbles(self.size)?.unwrap_or_else(|| fixed.map(|_| None));
        let object = coverage(&scribbles.map(|scribble| scribble == Some(true)))?;
        let background = coverage(&scribbles.map(|scribble| scribble == Some(false)))?;
        let excluded = coverage(&fixed.map(|label| label == Some(false)))?;
        let get_label = |p: usize| {
            (object[p] != background[p] || excluded[p] > 0.5).then_some(object[p] > background[p])
        };
        let labels: Vec<_> = (0..object.len()).map(get_label).collect();
        let apply_labels = |targets: Array1<f32>| -> Array1<f32> {
            zip(targets, &labels).map(|(target, label)| label.map_or(target, f32::from)).collect()
        };

        let similarity = self.compute_similarity(&labels, roi.has_box());
        let votes =
            similarity * (1.0 - COLOR_VOTE_WEIGHT) + coverage(color_mask)? * COLOR_VOTE_WEIGHT;
        let thresholded =
            self.regress(&apply_labels(votes)).mapv_into(|score| f32::from(score > 0.5));
        let weights = CutWeights::fitted();
        let Outline { region, .. } =
            self.scene.cut(self.regress(&apply_labels(thresholded)).view(), None, &weights)?;
        self.scene.cut(self.regress(&region.targets()).view(), Some(&region), &weights)
    }

    /// From 0 to 1: with a box, each patch's distance from the background patches, and otherwise
    /// its nearest-neighbour margin between object and background.
    fn compute_similarity(&self, labels: &[Option<bool>], has_box: bool) -> Array1<f32> {
        let descriptors = self.scene.descriptors();
        let best_match = |label: bool| {
            let labeled: Vec<usize> =
                (0..labels.len()).filter(|&patch| labels[patch] == Some(label)).collect();
            let cosines: Array2<f32> = descriptors.dot(&descriptors.select(Axis(0), &labeled).t());
            cosines.fold_axis(Axis(1), -1.0, |best, &cosine| cosine.max(*best))
        };
        let is_free = |patch: usize| labels[patch].is_none();
        if !has_box {
            let margin = best_match(true) - best_match(false);
            margin.mapv_into(|margin| (0.5 + 0.5 * margin / SATURATING_MARGIN).clamp(0.0, 1.0))
        } else if labels.iter().filter(|&&label| label == Some(false)).count() < labels.len() / 50 {
            // The box leaves too little background to compare with.
            normalize_by_otsu(self.scene.saliency(), &is_free)
        } else {
            let distances = self.affinity.smooth((1.0 - best_match(false)).view());
            normalize_by_otsu(distances.view(), &is_free)
        }
    }

    fn regress(&self, targets: &Array1<f32>) -> Array1<f32> {
        let features = self.scene.features();
        let scores = features.dot(&self.ridge.solve(features.t().dot(targets).view()));
        scores.mapv_into(|score| score.clamp(0.0, 1.0))
    }
}
