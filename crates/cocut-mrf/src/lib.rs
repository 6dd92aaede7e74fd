#![doc = include_str!("../README.md")]

mod arc_consistency;
mod auto;
mod bounds;
mod cost;
mod energy;
mod error;
mod factors;
mod ishikawa;
mod local_search;
mod moves;
mod options;
mod refinement;
mod run;
mod solution;
mod solve;
mod sum;
mod task;

pub use cocut_core::ErrorKind;
pub use cocut_qpbo::StopReason;
pub use cost::{Cost, Wide};
pub use energy::{Energy, Pairwise, Structure, Unary};
pub use error::Error;
pub use factors::{FactorGraph, minimize_factors, minimize_factors_with};
pub use moves::{Expansion, Fusion, Jump, Move, Swap};
pub use options::{NonSubmodular, Options, Solver};
pub use solution::{Progress, Solution};
pub use solve::{fuse, minimize, minimize_by, minimize_by_with, minimize_with};

/// A zero-based label index.
pub type Label = u32;

type Result<T, E = Error> = std::result::Result<T, E>;
