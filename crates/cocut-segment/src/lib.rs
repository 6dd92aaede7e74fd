#![doc = include_str!("../README.md")]

pub mod appearance;
pub mod em;
mod error;
pub mod geometry;
mod grid;
mod interactive;
pub mod multiscale;
pub mod pixel_graph;
pub mod progress;
pub mod refine;
mod segmenter;
pub mod statistics;
pub mod trace;

pub use appearance::{Appearance, Model, Models};
pub use cocut_core::ErrorKind;
pub use cocut_image::Features;
pub use cocut_qpbo::StopReason;
pub use em::Stopping;
pub use error::Error;
use error::{Result, bail};

pub use interactive::{
    Hints, Options, Session, Solution, VolumeHints, VolumeSession, segment, segment_volume,
    segment_volume_with, segment_with,
};
pub use progress::Progress;
pub use segmenter::Segmenter;
