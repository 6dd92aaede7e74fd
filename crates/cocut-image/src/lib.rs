#![doc = include_str!("../README.md")]

mod atomic;
mod codec;
mod contrast;
mod descriptors;
mod directory;
mod distance;
mod encoding;
mod error;
mod features;
mod histogram;
mod mask;
mod metadata;
mod mixture;
mod overview;
mod photo;
mod raster;
mod samples;
mod score;
mod scribbles;
mod source;
mod transaction;
mod unit;
mod volume;

pub use atomic::write_atomically;
pub use cocut_core::ErrorKind;
pub use codec::declared_pixels;
pub use contrast::{Contrast, NEIGHBORS, Smoothness};
pub use descriptors::Descriptors;
pub use directory::photos_in;
pub use encoding::ColorPixel;
pub use error::Error;
use error::Result;
pub use features::Features;
pub use histogram::{Bins, Histogram};
pub use mask::Mask;
pub use metadata::Metadata;
pub use mixture::{Gaussian, Mixture};
pub use overview::{Preview, is_overview, overview};
pub use photo::{Cutout, Photo};
pub use raster::Raster;
pub use samples::Samples;
pub use score::{Score, Truth};
pub use scribbles::{
    BACKGROUND_COLOR, OBJECT_COLOR, Scribbles, find_strokes, read_scribbles, read_strokes,
};
pub use source::PhotoSource;
pub use transaction::OutputTransaction;
pub use volume::Volume;

/// The maximum pixel count of an image. It admits the photos of a 200-megapixel camera.
pub const MAX_PIXELS: usize = 250_000_000;
