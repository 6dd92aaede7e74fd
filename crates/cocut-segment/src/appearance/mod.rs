//! Appearance models: the unary costs of a segmentation.
//!
//! | model | quantisation | describes a region by |
//! | --- | --- | --- |
//! | [`Models`] | uniform bins | a Gaussian mixture, a histogram or a mean; serializable |
//! | [`HistogramModel`] | any [`Bins`](cocut_image::Bins) | a histogram that photos can share |
//! | [`learned::Scene`] | k-means | patch descriptors and local colour histograms |

pub(crate) mod bins;
mod histogram;
pub(crate) mod intensities;
mod kmeans;
pub mod learned;
pub(crate) mod levels;
pub(crate) mod models;
mod quantizer;

pub use histogram::{Fit, HistogramModel, Weights};
pub use models::{Appearance, Model, Models};
