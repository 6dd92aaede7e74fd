//! The models, and which optimisers and weights suit each.

use cocut_segment::appearance::Weights;

use crate::{Error, Result};

/// The global term that couples the photos' objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumMessage, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Model {
    /// The paper's model D: one histogram explains every object, and one each background.
    #[default]
    BoykovJolly,
    /// Model A, for two photos: the L1 distance between the objects' histograms.
    L1,
    /// Model B, for two photos: the squared L2 distance between them.
    L2,
    /// Model C, for two small photos: a reward for their inner product.
    Reward,
}

/// How to lower a model's energy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumMessage, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Optimizer {
    /// Fit histograms and cut in turn, from each of the starts.
    Em,
    /// Dual decomposition, which also gives a lower bound.
    Dual,
    /// EM, then dual decomposition for a bound, and for better masks if it finds any.
    DualEm,
    /// Trust-region cuts of each photo in turn, from each of the starts.
    TrustRegion,
    /// Trust-region cuts from the result of dual decomposition, with its bound.
    DualTrustRegion,
    /// Roof duality, for small photos. Unlabelled pixels get the label that `mu` prefers.
    Qpbo,
    /// One exact cut.
    Cut,
    /// Exact cuts for every `mu` at once. Unless `mu` is given, it takes the one that brings the
    /// objects' area nearest to that of the colours that the photos share.
    Parametric,
}

impl Model {
    /// The optimisers that can lower this model's energy, the default first.
    pub fn optimizers(self) -> &'static [Optimizer] {
        use Optimizer::*;
        match self {
            Self::BoykovJolly => &[Em, DualEm, Dual],
            Self::L1 => &[DualTrustRegion, Dual, TrustRegion],
            Self::L2 => &[DualTrustRegion, Dual, TrustRegion, Qpbo],
            Self::Reward => &[Parametric, Cut],
        }
    }

    /// The default `lambda` and `mu` for photos of this many pixels each.
    pub fn weights_for(self, pixels: usize) -> (f64, f64) {
        // Costs for each pixel shrink with size as model D's do. Where a term is quadratic in the
        // counts, its weight also undoes their growth.
        let per_pixel = Weights::default_lambda(pixels) / Weights::default_lambda(1);
        let per_pair = per_pixel * (150.0 * 150.0 / pixels as f64).min(1.0);
        match self {
            Self::BoykovJolly => (Weights::default_lambda(pixels), 0.0),
            Self::L1 => (20.0 * per_pixel, -5.0 * per_pixel),
            Self::L2 => (2.0 * per_pair, -10.0 * per_pixel),
            Self::Reward => (0.1 * per_pair, 6.0 * per_pixel),
        }
    }

    pub(crate) fn check(self, optimizer: Option<Optimizer>) -> Result<()> {
        let Some(unsupported) = optimizer.filter(|chosen| !self.optimizers().contains(chosen))
        else {
            return Ok(());
        };
        let names: Vec<String> = self.optimizers().iter().map(Optimizer::to_string).collect();
        let message =
            format!("the {self} model has no optimizer {unsupported}; it has {}", names.join(", "));
        Err(Error::Invalid(message))
    }
}
