//! Refusing photos whose graph would not fit, from their histograms alone.

use std::iter::zip;

use cocut_image::Photo;

use crate::transparency::{TRANSPARENT_BIN, compute_bins};
use crate::{Error, Model, Optimizer, Options, Result};

// Peak bytes, measured and rounded up.
const PER_REWARD_PAIR: f64 = 110.0;
const PER_QPBO_PAIR: f64 = 160.0;
const PER_GRID_PIXEL: f64 = 400.0;
const PER_PIXEL: f64 = 700.0;
const PER_PIXEL_WITH_CHORDS: f64 = 2500.0;

/// Fails if the optimiser's graphs would exceed `memory_limit`.
pub fn check(photos: &[&Photo], options: &Options) -> Result<()> {
    let optimizer = options.chosen_optimizer();
    let pairs = |count: fn(f64, f64) -> f64| -> Result<f64> {
        let [first, second] = [0, 1].map(|index| compute_bins(photos[index], true));
        let counts =
            zip(first?.histogram().counts, second?.histogram().counts).take(TRANSPARENT_BIN);
        Ok(counts.map(|(first, second)| count(first as f64, second as f64)).sum())
    };
    let (per_pixel, quadratic) = match (options.model, optimizer) {
        (Model::Reward, _) => (PER_PIXEL, PER_REWARD_PAIR * pairs(|a, b| a * b)?),
        (_, Optimizer::Qpbo) => {
            (2.0 * PER_PIXEL, PER_QPBO_PAIR * pairs(|a, b| (a + b).powi(2) / 2.0)?)
        }
        (Model::BoykovJolly, Optimizer::Dual | Optimizer::DualEm) => (PER_PIXEL_WITH_CHORDS, 0.0),
        _ => (PER_GRID_PIXEL, 0.0),
    };
    let linear = per_pixel * photos.iter().map(|photo| photo.pixels().len() as f64).sum::<f64>();
    let limit = options.memory_limit as f64;
    if linear + quadratic <= limit {
        return Ok(());
    }
    // The fraction of the area whose memory equals the limit. Shrinking blends colours into
    // fewer bins, so the advice leaves a margin.
    let area = 2.0 * limit / (linear + (linear * linear + 4.0 * quadratic * limit).sqrt());
    let longest = photos.iter().flat_map(|photo| photo.size()).max().unwrap_or(1) as f64;
    Err(Error::TooLarge {
        model: options.model,
        optimizer,
        needed: (linear + quadratic) as u64,
        limit: options.memory_limit as u64,
        long_side: ((0.9 * area.sqrt() * longest) as usize).max(1),
    })
}
