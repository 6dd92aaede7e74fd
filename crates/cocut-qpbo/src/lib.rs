#![doc = include_str!("../README.md")]

mod capacity_form;
mod cost;
mod csr;
mod energy;
mod error;
mod grid;
mod instances;
pub mod lanes;
mod minimize;
mod minimizer;
mod network;
mod normal_form;
mod options;
mod pair;
mod polynomial;
mod precision;
mod progress;
mod reduced;
mod roof;
mod scaling;
mod solution;
mod terms;
mod trust_region;
mod two_sat;
mod union_find;

pub use cocut_core::ErrorKind;
/// A type for costs: `i32`, `i64`, `f32` or `f64`.
pub use cocut_flow::Capacity as Cost;
pub use energy::Energy;
use error::Result;
pub use error::{Error, MAX_SIZE};
pub use grid::GridEnergy;
pub use minimize::{minimize, minimize_from, minimize_from_with, minimize_with};
pub use minimizer::{GridMinimizer, Minimizer};
pub use normal_form::{NormalForm, Submodularity};
pub use options::Options;
pub use polynomial::{Polynomial, minimize_polynomial, minimize_polynomial_with};
pub use progress::{Progress, Stage};
pub use roof::{RoofDual, roof_duality, roof_duality_with};
pub use solution::{Solution, StopReason};
pub use terms::{BinaryEnergy, TotalOf};
pub use trust_region::{
    GlobalTerm, TrustRegionOptions, TrustRegionSolution, trust_region, trust_region_with,
};
