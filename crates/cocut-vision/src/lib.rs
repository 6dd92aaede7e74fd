#![doc = include_str!("../README.md")]

mod colormap;
mod composite;
mod error;
mod layers;
pub mod motion;
mod narrow_band;
pub mod objects;
mod parallel;
mod pixels;
mod progress;
pub mod reconstruct;
pub mod restore;
pub mod stereo;
pub mod stitch;
pub mod texture;
mod windows;

pub use cocut_core::ErrorKind;
pub use cocut_qpbo::StopReason;
pub use colormap::color_labels;
pub use error::Error;
use error::Result;
pub use layers::{Affine, Layers};
pub use progress::Progress;
