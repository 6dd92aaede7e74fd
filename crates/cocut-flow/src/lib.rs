#![doc = include_str!("../README.md")]

mod capacity;
mod certificate;
mod error;
mod flows;
mod graph;
mod grid;
pub mod parametric;
mod solver;

pub use capacity::{Capacity, Total};
pub use cocut_core::ErrorKind;
pub use error::{Error, Place};
pub use flows::Flows;
#[cfg(feature = "petgraph")]
pub use graph::petgraph;
pub use graph::{EdgeId, Graph};
pub use grid::{CoarseToFine, Grid, GridBuilder, InstructionSet, Values, solver_for};
pub use solver::{Cut, CutSolver, Edge, Progress};
