//! The options and the result of a segmentation.

use cocut_image::Features;

use crate::{Appearance, Models, Result, StopReason, bail};

/// How to segment.
#[derive(Clone, Debug)]
pub struct Options {
    /// The features of a photo's pixels. They do not apply to volumes, or if the hints have models.
    pub features: Features,
    /// The kind of model to fit to each region, unless the hints bring models.
    pub appearance: Appearance,
    /// Scales the contrast-sensitive boundary, whose weight already suits the size. The default
    /// is 1, and 0 leaves the boundary to geometric terms.
    pub smoothness: f32,
    /// The maximum number of times to cut and fit the models again before the last cut. The default
    /// is 5 with a box, 0 with given models, and 2 otherwise.
    pub iterations: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            features: Features::COLOR,
            appearance: Appearance::Mixture,
            smoothness: 1.0,
            iterations: None,
        }
    }
}

impl Options {
    /// Fails if an option is invalid.
    pub fn check(&self) -> Result<()> {
        if !(0.0..=1e6).contains(&self.smoothness) {
            bail!("the smoothness is {}; it must be from 0 to 1e6", self.smoothness);
        }
        Ok(())
    }
}

/// A segmentation. `M` is a photo's mask or a volume's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<M> {
    /// The object.
    pub mask: M,
    /// What the last cut minimised: the boundary and any geometric terms, plus the cost of each
    /// pixel that has its costlier label. For a large photo it is that of the working copy.
    pub energy: f64,
    /// The colours or intensities of both regions, for use as a hint elsewhere.
    pub models: Models,
    /// Why fitting them stopped.
    pub stop: StopReason,
}
