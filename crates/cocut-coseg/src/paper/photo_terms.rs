//! One photo as binary variables.

use std::iter::zip;

use cocut_image::{Bins, Photo, Raster, Smoothness};
use cocut_qpbo::GridEnergy;
use cocut_segment::pixel_graph::build_photo_energy;

use crate::Result;
use crate::transparency::{TRANSPARENT_BIN, compute_bins, has_transparency};

/// A photo's boundary costs and colours. Bins are numbered among those that any photo uses.
#[derive(Clone, Debug)]
pub struct PhotoTerms {
    pub size: [usize; 2],
    /// The edges, and an infinite cost for each transparent pixel in the object.
    pub boundary: GridEnergy<f64>,
    /// The same edges, as [`Smoothness::weights`] gives them.
    pub weights: [Vec<f32>; 4],
    pub bin_of_pixel: Vec<u16>,
    /// How many pixels each bin has.
    pub counts: Vec<i32>,
    /// The bin of transparent pixels, if any photo has them.
    pub transparent_bin: Option<usize>,
}

/// A photo's labels, with their sufficient statistics.
#[derive(Clone, Debug, Default)]
pub struct Labeling {
    pub labels: Vec<bool>,
    /// How many object pixels each bin has.
    pub histogram: Vec<i32>,
    pub boundary: f64,
}

impl Labeling {
    pub fn area(&self) -> f64 {
        self.histogram.iter().sum::<i32>().into()
    }
}

impl PhotoTerms {
    pub fn from_photos(photos: &[&Photo], smoothness: Smoothness) -> Result<Vec<Self>> {
        let has_transparent_bin = has_transparency(photos);
        let colors = photos.iter().map(|photo| compute_bins(photo, has_transparent_bin));
        let colors: Vec<Bins> = colors.collect::<Result<_, _>>()?;
        let histograms: Vec<_> = colors.iter().map(Bins::histogram).collect();
        let is_used = |&color: &usize| histograms.iter().any(|total| total.counts[color] > 0);
        let used: Vec<usize> = (0..colors[0].count()).filter(is_used).collect();
        let mut bin_of_color = vec![0; colors[0].count()];
        zip(&used, 0..).for_each(|(&color, bin)| bin_of_color[color] = bin);

        let build_terms = |index: usize| {
            let bins = colors[index].of_pixel().map(|color| bin_of_color[usize::from(color)]);
            let weights = smoothness.weights(photos[index]);
            Ok(Self {
                size: bins.size(),
                boundary: build_boundary_energy(&colors[index], &weights)?,
                weights,
                transparent_bin: used.binary_search(&TRANSPARENT_BIN).ok(),
                bin_of_pixel: bins.into_pixels(),
                counts: used.iter().map(|&color| histograms[index].counts[color] as i32).collect(),
            })
        };
        (0..photos.len()).map(build_terms).collect()
    }

    pub fn len(&self) -> usize {
        self.bin_of_pixel.len()
    }

    pub fn bin(&self, pixel: usize) -> usize {
        self.bin_of_pixel[pixel].into()
    }

    /// Whether each pixel is transparent.
    pub fn flag_transparent_pixels(&self) -> impl Iterator<Item = bool> {
        self.bin_of_pixel.iter().map(|&bin| Some(bin.into()) == self.transparent_bin)
    }

    /// The pixels of each bin, numbered from `first`.
    pub fn group_by_bin(&self, first: usize) -> Vec<Vec<usize>> {
        let mut members = vec![vec![]; self.counts.len()];
        (0..self.len()).for_each(|pixel| members[self.bin(pixel)].push(first + pixel));
        members
    }

    pub fn histogram(&self, labels: &[bool]) -> Vec<i32> {
        let mut histogram = vec![0; self.counts.len()];
        for (&bin, &label) in zip(&self.bin_of_pixel, labels) {
            histogram[usize::from(bin)] += i32::from(label);
        }
        histogram
    }

    /// Transparent pixels become background, whatever their `labels`.
    pub fn measure(&self, mut labels: Vec<bool>) -> Result<Labeling> {
        if self.transparent_bin.is_some() {
            let pixels = zip(&mut labels, self.flag_transparent_pixels());
            pixels.for_each(|(label, is_transparent)| *label &= !is_transparent);
        }
        let boundary = self.boundary.evaluate_pairs(&labels)?.unwrap_or(f64::INFINITY);
        Ok(Labeling { histogram: self.histogram(&labels), labels, boundary })
    }

    pub fn raster<P>(&self, pixels: Vec<P>) -> Result<Raster<P>> {
        Ok(Raster::new(self.size[0], self.size[1], pixels)?)
    }
}

fn build_boundary_energy(bins: &Bins, weights: &[Vec<f32>; 4]) -> Result<GridEnergy<f64>> {
    let cost = |bin| if usize::from(bin) == TRANSPARENT_BIN { f64::INFINITY } else { 0.0 };
    let if_object = bins.of_pixel().map(cost).into_pixels();
    let weights = weights.each_ref().map(|all| all.iter().map(|&weight| weight.into()).collect());
    Ok(build_photo_energy(bins.of_pixel().size(), if_object, weights)?)
}
