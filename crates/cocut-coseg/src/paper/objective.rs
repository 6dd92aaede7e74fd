//! A model's energy on given photos.

use std::borrow::Borrow;
use std::iter::zip;
use std::mem::replace;

use cocut_image::{Mask, Photo, Raster};
use cocut_qpbo::Energy;
use cocut_segment::appearance::Weights;

use super::entropy::{code_length, compute_floor, split_regions};
use super::photo_terms::{Labeling, PhotoTerms};
use crate::{Model, Options, Result, Start};

/// The energy that [`cosegment`](crate::cosegment) lowers on colour, for study.
#[derive(Clone, Debug)]
pub struct Objective {
    pub(super) model: Model,
    pub(super) weights: Weights,
    pub(super) terms: Vec<PhotoTerms>,
}

impl Objective {
    /// The energy of these photos under the options' model and weights.
    pub fn new(photos: &[Photo], options: &Options) -> Result<Self> {
        Self::from_photos(&photos.iter().collect::<Vec<_>>(), options)
    }

    pub(super) fn from_photos(photos: &[&Photo], options: &Options) -> Result<Self> {
        options.check_for(photos.len())?;
        let weights = options.weights(crate::boykov_jolly::mean_pixel_count(photos));
        let terms = PhotoTerms::from_photos(photos, weights.smoothness)?;
        Ok(Self { model: options.model, weights, terms })
    }

    /// The energy of one mask for each photo. For [`Model::BoykovJolly`] this is the histogram
    /// form, the paper's equation 8. Transparent pixels count as background.
    pub fn evaluate(&self, masks: &[Mask]) -> Result<f64> {
        Ok(self.energy(&self.measure(masks)?))
    }

    /// The sum of each term's own minimum, from which [`gap`](Self::gap) measures. For
    /// [`Model::BoykovJolly`] the global term counts as one, with its best dual bound.
    pub fn floor(&self) -> Result<f64> {
        let global = match self.model {
            Model::L1 | Model::L2 => 0.0,
            Model::Reward => self.evaluate_global(&[&self.terms[0].counts, &self.terms[1].counts]),
            Model::BoykovJolly => compute_floor(&self.terms)?,
        };
        Ok(self.weights.mu.min(0.0) * self.pixel_count() as f64 + self.weights.lambda * global)
    }

    /// The paper's distance of an energy from a bound, `100 (energy - floor) / (bound - floor)`,
    /// which is 100 at a proved optimum. It is `None` unless the bound is above the floor.
    pub fn gap(&self, energy: f64, lower_bound: f64) -> Result<Option<f64>> {
        let floor = self.floor()?;
        Ok((lower_bound > floor).then(|| 100.0 * ((energy - floor) / (lower_bound - floor))))
    }

    pub(super) fn pixel_count(&self) -> usize {
        self.terms.iter().map(PhotoTerms::len).sum()
    }

    pub(super) fn bin_count(&self) -> usize {
        self.terms[0].counts.len()
    }

    /// The number of bins of opaque pixels. They precede the transparent bin.
    pub(super) fn color_bin_count(&self) -> usize {
        self.terms[0].transparent_bin.unwrap_or(self.bin_count())
    }

    /// For each bin of opaque pixels, the fewest pixels that either of two photos has.
    pub(super) fn intersection(&self) -> impl Iterator<Item = i32> {
        let counts = zip(&self.terms[0].counts, &self.terms[1].counts).take(self.color_bin_count());
        counts.map(|(&first, &second)| first.min(second))
    }

    /// Each photo with the number of its first pixel, when those of all are numbered in turn.
    pub(super) fn iter_offsets(&self) -> impl Iterator<Item = (&PhotoTerms, usize)> {
        let starts =
            self.terms.iter().scan(0, |next, photo| Some(replace(next, *next + photo.len())));
        zip(&self.terms, starts)
    }

    /// For each photo and bin, its pixels in that numbering.
    pub(super) fn group_by_bin(&self) -> Vec<Vec<Vec<usize>>> {
        self.iter_offsets().map(|(photo, first)| photo.group_by_bin(first)).collect()
    }

    /// The boundaries of all photos as one energy, in that numbering.
    pub(super) fn build_boundaries(&self) -> Result<Energy<f64>> {
        let mut energy = Energy::new(self.pixel_count())?;
        for (photo, first) in self.iter_offsets() {
            energy.add_grid(first, &photo.boundary)?;
        }
        Ok(energy)
    }

    pub(super) fn measure(&self, masks: &[Mask]) -> Result<Vec<Labeling>> {
        Start::check_masks(masks, &self.terms.iter().map(|photo| photo.size).collect::<Vec<_>>())?;
        zip(&self.terms, masks).map(|(photo, mask)| photo.measure(mask.pixels().into())).collect()
    }

    /// Each photo's part of values in that numbering.
    pub(super) fn split<P: Clone>(&self, values: &[P]) -> Result<Vec<Raster<P>>> {
        let terms = self.iter_offsets();
        terms.map(|(photo, first)| photo.raster(values[first..][..photo.len()].into())).collect()
    }

    /// Splits labels in that numbering. Any further labels are ignored.
    pub(super) fn measure_concatenated(&self, labels: &[bool]) -> Result<Vec<Labeling>> {
        let measure = |(photo, first): (&PhotoTerms, usize)| {
            photo.measure(labels[first..][..photo.len()].into())
        };
        self.iter_offsets().map(measure).collect()
    }

    pub(super) fn energy(&self, labelings: &[impl Borrow<Labeling>]) -> f64 {
        let labelings = || labelings.iter().map(Borrow::borrow);
        let histograms: Vec<&[i32]> =
            labelings().map(|labeling: &Labeling| &*labeling.histogram).collect();
        let local: f64 = labelings().map(|labeling| self.evaluate_local(labeling)).sum();
        local + self.weights.lambda * self.evaluate_global(&histograms)
    }

    /// The terms that see one photo only.
    pub(super) fn evaluate_local(&self, labeling: &Labeling) -> f64 {
        labeling.boundary + self.weights.mu * labeling.area()
    }

    /// The global term, before `lambda`.
    pub(super) fn evaluate_global(&self, histograms: &[&[i32]]) -> f64 {
        let pairs =
            zip(histograms[0], histograms[1]).take(self.color_bin_count()).map(|(&a, &b)| (a, b));
        match self.model {
            Model::L1 => pairs.map(|(a, b)| a.abs_diff(b)).sum::<u32>().into(),
            Model::L2 => pairs.map(|(a, b)| u64::from(a.abs_diff(b)).pow(2)).sum::<u64>() as f64,
            Model::Reward => -pairs.map(|(a, b)| i64::from(a) * i64::from(b)).sum::<i64>() as f64,
            Model::BoykovJolly => {
                split_regions(&self.terms, histograms).iter().map(|bins| code_length(bins)).sum()
            }
        }
    }
}
