#![cfg_attr(feature = "coseg", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "coseg"), doc = "Graph cuts for Rust.")]

pub use cocut_core::{ErrorKind, parallel, progress};
#[cfg(feature = "coseg")]
pub use cocut_coseg::{self as coseg, cosegment, cosegment_with};
#[cfg(feature = "dual")]
pub use cocut_dual as dual;
#[cfg(feature = "learned")]
pub use cocut_features as features;
pub use cocut_flow as flow;
#[cfg(feature = "formats")]
pub use cocut_formats as formats;
#[cfg(feature = "image")]
pub use cocut_image::{self as image, Features, Mask, Photo};
#[cfg(feature = "mrf")]
pub use cocut_mrf as mrf;
#[cfg(feature = "qpbo")]
pub use cocut_qpbo as qpbo;
#[cfg(feature = "segment")]
pub use cocut_segment as segment;
#[cfg(feature = "vision")]
pub use cocut_vision as vision;
