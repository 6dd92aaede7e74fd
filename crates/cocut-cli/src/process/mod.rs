//! Cleanup on allocation failure and on termination signals.
//!
//! Neither a failed allocation nor a signal can be caught in safe Rust.
#![expect(unsafe_code)]

pub mod memory;
#[cfg(unix)]
pub mod signals;
