//! Nearest-neighbour matching of a photo's patches to the object's patches in other photos.

use std::iter::zip;

use cocut_segment::appearance::learned::{Affinity, Region, Scene};
use cocut_segment::statistics::{compute_quantile, sort_floats};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::parallel::map_indices;

/// Each photo is compared with this many others, so that time is linear in their number.
const MAX_PARTNERS: usize = 8;
/// The maximum number of exemplars from one photo.
const MAX_EXEMPLARS: usize = 256;
/// A patch with more coverage than this is part of the object.
pub(super) const MIN_COVERAGE: f32 = 0.3;

/// A row for each patch.
type Table<'t> = ArrayView2<'t, f32>;

/// Some of the object's patches in each photo.
pub(super) struct Exemplars<'s> {
    scenes: &'s [Scene],
    patches: Vec<Vec<usize>>,
}

impl<'s> Exemplars<'s> {
    pub fn new(scenes: &'s [Scene], is_object: impl Fn(usize, usize) -> bool) -> Self {
        let of_photo = |(photo, scene): (usize, &Scene)| {
            let all = (0..scene.saliency().len()).filter(|&patch| is_object(photo, patch));
            subsample(all.collect(), MAX_EXEMPLARS)
        };
        Self { scenes, patches: scenes.iter().enumerate().map(of_photo).collect() }
    }

    /// Other photos that have exemplars, from all over the group.
    pub fn select_partners(&self, photo: usize) -> Vec<usize> {
        let others = (photo + 1..self.scenes.len()).chain(0..photo);
        subsample(others.filter(|&other| !self.patches[other].is_empty()).collect(), MAX_PARTNERS)
    }

    /// The products of `rows` with the rows of `table` that are a partner's exemplars.
    pub fn correlate(&self, rows: Table, partner: usize, table: Table) -> Array2<f32> {
        rows.dot(&table.select(Axis(0), &self.patches[partner]).t())
    }

    /// Each patch's best cosine with the exemplars: a row for each patch, a column for each
    /// partner.
    pub fn find_best_matches(&self, photo: usize) -> Array2<f32> {
        let (descriptors, partners) =
            (self.scenes[photo].descriptors(), self.select_partners(photo));
        let mut best = Array2::zeros((descriptors.nrows(), partners.len()));
        for (mut column, partner) in zip(best.columns_mut(), partners) {
            let cosines = self.correlate(descriptors, partner, self.scenes[partner].descriptors());
            column.assign(&row_maxima(&cosines));
        }
        best
    }
}

pub(super) fn row_maxima(table: &Array2<f32>) -> Array1<f32> {
    table.map_axis(Axis(1), |row| row.fold(0.0, |best, &value| value.max(best)))
}

/// The mean over partners, or 0 without any.
pub(super) fn row_means(matches: &Array2<f32>) -> Array1<f32> {
    matches.sum_axis(Axis(1)) / matches.ncols().max(1) as f32
}

pub(super) fn subsample(all: Vec<usize>, max_count: usize) -> Vec<usize> {
    let count = all.len().min(max_count);
    (0..count).map(|index| all[index * all.len() / count]).collect()
}

/// Whether each photo contains the object, by comparing its peak match with the group's.
pub(super) fn detect_presence(scenes: &[Scene], regions: &[Region]) -> Vec<bool> {
    /// The minimum ratio of a photo's peak match to the group's typical one.
    const MIN_RELATIVE_MATCH: f32 = 0.62;
    /// The minimum peak match, for groups that share nothing.
    const MIN_ABSOLUTE_MATCH: f32 = 0.25;

    let exemplars =
        Exemplars::new(scenes, |photo, patch| regions[photo].coverage()[patch] > MIN_COVERAGE);
    let peak = |photo: usize| {
        let matches = exemplars.find_best_matches(photo);
        // The worse half of the partners may show other views, or lack the object themselves.
        let upper_half_means = matches.map_axis(Axis(1), |partners| {
            let mut sorted: Vec<f64> = partners.iter().map(|&cosine| cosine.into()).collect();
            sort_floats(&mut sorted);
            let upper_half = &sorted[sorted.len() / 2..];
            upper_half.iter().map(|&cosine| cosine as f32).sum::<f32>()
                / upper_half.len().max(1) as f32
        });
        let smoothed = Affinity::new(scenes[photo].descriptors()).smooth(upper_half_means.view());
        compute_quantile(smoothed.to_vec(), 0.995).unwrap_or(0.0)
    };
    let peaks = map_indices(scenes.len(), &peak);
    let threshold = (MIN_RELATIVE_MATCH * compute_quantile(peaks.clone(), 0.6).unwrap_or(0.0))
        .max(MIN_ABSOLUTE_MATCH);
    peaks.iter().map(|&peak| peak >= threshold).collect()
}
