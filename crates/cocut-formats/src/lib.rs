#![doc = include_str!("../README.md")]

mod amount;
mod container;
mod error;
pub mod flow;
pub mod mrf;
mod number_buffer;
mod numbers;
pub mod numpy;
pub mod qubo;
mod text;

pub use amount::Amount;
pub use cocut_core::ErrorKind;
pub use error::Error;
use numbers::NumberType;
pub use numbers::Numbers;
pub use text::decode_text;
