#![doc = include_str!("../README.md")]

mod dino;
mod error;
mod hub;
mod kernel;
mod transformer;
mod weights;

pub use cocut_core::ErrorKind;
pub use dino::{Dino, MAX_PATCHES};
pub use error::Error;
pub use hub::Hub;
pub use kernel::Precision;
pub use transformer::{PATCH, Tokens};
pub use weights::Weights;
