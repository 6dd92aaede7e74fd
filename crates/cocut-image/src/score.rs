//! Scores of a mask against ground truth.

use std::path::Path;

use crate::encoding::LEVEL_STEP;
use crate::mask::{compute_levels, read_levels};
use crate::{Mask, Raster, Result, Samples};

/// A ground-truth mask, in which `None` marks a pixel that is not scored.
pub type Truth = Raster<Option<bool>>;

impl Truth {
    /// Reads a ground-truth mask as [`Mask::open`] does. In a mask that also has white, grey 128 is the
    /// usual mark of a mixed pixel, and is not scored.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_levels(&read_levels(path.as_ref())?)
    }

    /// Builds a ground-truth mask from 1 to 4 channels, by the same rules as [`open`](Self::open).
    pub fn from_samples(
        width: usize,
        height: usize,
        channel_count: usize,
        samples: Samples,
    ) -> Result<Self> {
        Self::from_levels(&compute_levels([width, height], channel_count, samples)?)
    }

    fn from_levels(levels: &Raster<u16>) -> Result<Self> {
        let mixed = levels.pixels().contains(&u16::MAX).then_some(128 * LEVEL_STEP);
        let mask = Mask::from_levels(levels);
        levels.zip_map(&mask, |level, inside| (Some(level) != mixed).then_some(inside))
    }
}

impl From<Mask> for Truth {
    fn from(mask: Mask) -> Self {
        mask.map(Some)
    }
}

/// How well a mask agrees with the ground truth. Both measures run from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// The fraction of scored pixels that have the wrong label.
    pub error: f64,
    /// The objects' intersection over their union; 1 if both are empty.
    pub jaccard: f64,
}

impl Score {
    /// Scores one mask.
    pub fn of(mask: &Mask, truth: &Truth) -> Result<Self> {
        mask.check_same_size(truth)?;
        let (mut scored, mut wrong, mut intersection) = (0, 0, 0);
        for (&label, &truth) in mask.pixels().iter().zip(truth.pixels()) {
            scored += u32::from(truth.is_some());
            wrong += u32::from(truth == Some(!label));
            intersection += u32::from(label & (truth == Some(true)));
        }
        let ratio = |part: u32, whole: u32| f64::from(part) / f64::from(whole.max(1));
        let jaccard = if wrong == 0 { 1.0 } else { ratio(intersection, intersection + wrong) };
        Ok(Self { error: ratio(wrong, scored), jaccard })
    }

    /// The mean of each measure, unless there are no scores.
    pub fn mean(scores: &[Self]) -> Option<Self> {
        let mean = |of: fn(&Self) -> f64| scores.iter().map(of).sum::<f64>() / scores.len() as f64;
        (!scores.is_empty())
            .then(|| Self { error: mean(|s| s.error), jaccard: mean(|s| s.jaccard) })
    }
}
