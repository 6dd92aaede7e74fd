//! Generated problems for the criterion benchmarks and for `cargo xtask bench`.

pub mod binary;
pub mod flow;
