//! Appearance quantisation and histograms.

use std::iter::zip;
use std::ops::{AddAssign, Sub};

use crate::error::require;
use crate::{Mask, Photo, Raster, Result};

/// Each pixel's appearance as one of a fixed number of bins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bins {
    of_pixel: Raster<u16>,
    count: usize,
}

impl Bins {
    /// Takes any quantised descriptor, with values below `count`.
    pub fn new(of_pixel: Raster<u16>, count: usize) -> Result<Self> {
        let min = usize::from(of_pixel.pixels().iter().copied().fold(0, u16::max)) + 1;
        require!((min..=65536).contains(&count), "`count` must be {min} to 65536, got {count}");
        Ok(Self { of_pixel, count })
    }

    /// 16 x 16 x 16 bins of red, green and blue.
    pub fn of_colors(photo: &Photo) -> Self {
        let bin = |color: [u8; 3]| color.iter().fold(0, |bin, &c| bin << 4 | u16::from(c >> 4));
        Self { of_pixel: photo.map(bin), count: 1 << 12 }
    }

    /// The number of bins.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Each pixel's bin.
    pub fn of_pixel(&self) -> &Raster<u16> {
        &self.of_pixel
    }

    /// Counts all pixels.
    pub fn histogram(&self) -> Histogram {
        let mut counts = vec![0; self.count];
        for &bin in self.of_pixel.pixels() {
            counts[usize::from(bin)] += 1;
        }
        Histogram { counts }
    }

    /// Counts the pixels within `mask`.
    pub fn histogram_within(&self, mask: &Mask) -> Result<Histogram> {
        self.of_pixel.check_same_size(mask)?;
        let mut counts = vec![0; self.count];
        for (&bin, &inside) in zip(self.of_pixel.pixels(), mask.pixels()) {
            counts[usize::from(bin)] += u64::from(inside);
        }
        Ok(Histogram { counts })
    }
}

/// The pixel count of each bin. Histograms that are combined must have the same bins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Histogram {
    /// The count of each bin.
    pub counts: Vec<u64>,
}

impl Histogram {
    /// A histogram of zeros.
    pub fn empty(bins: usize) -> Self {
        Self { counts: vec![0; bins] }
    }

    /// The number of pixels counted.
    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// The smaller count in each bin.
    pub fn intersection(&self, other: &Self) -> Self {
        Self { counts: zip(&self.counts, &other.counts).map(|(&a, &b)| a.min(b)).collect() }
    }

    /// One minus the L1 distance over the sum of both totals: 1 if equal, 0 if disjoint.
    pub fn similarity(&self, other: &Self) -> f64 {
        match self.total() + other.total() {
            0 => 1.0,
            both => 2.0 * self.intersection(other).total() as f64 / both as f64,
        }
    }

    /// The negative log-likelihood of the counted pixels under their own distribution, which is
    /// their number times its entropy in nats.
    pub fn code_length(&self) -> f64 {
        let n_log_n = |n: u64| if n > 1 { n as f64 * (n as f64).ln() } else { 0.0 };
        n_log_n(self.total()) - self.counts.iter().map(|&count| n_log_n(count)).sum::<f64>()
    }

    /// Each bin's negative log-probability, after adding a positive `pseudocount` to every bin.
    pub fn surprisals(&self, pseudocount: f32) -> Vec<f32> {
        let log_total = (self.total() as f32 + pseudocount * self.counts.len() as f32).ln();
        let empty_cost = log_total - pseudocount.ln();
        let cost = |count: u64| log_total - (count as f32 + pseudocount).ln();
        self.counts.iter().map(|&count| if count == 0 { empty_cost } else { cost(count) }).collect()
    }
}

impl AddAssign<&Histogram> for Histogram {
    fn add_assign(&mut self, other: &Histogram) {
        zip(&mut self.counts, &other.counts).for_each(|(count, added)| *count += added);
    }
}

/// Counts saturate at zero.
impl Sub for &Histogram {
    type Output = Histogram;

    fn sub(self, other: Self) -> Histogram {
        let counts = zip(&self.counts, &other.counts).map(|(&a, &b)| a.saturating_sub(b));
        Histogram { counts: counts.collect() }
    }
}
