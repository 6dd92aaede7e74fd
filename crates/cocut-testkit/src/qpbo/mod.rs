//! Random binary energies, and oracles for solvers' bounds and persistency.

#[cfg(feature = "qpbo")]
mod convert;
#[cfg(feature = "qpbo")]
mod mixed_scale;
mod oracle;
mod problem;
mod strategy;

#[cfg(feature = "qpbo")]
pub use mixed_scale::{MixedScaleProblem, mixed_scale_problems};
pub use oracle::{Truth, brute_force};
pub use problem::{GridProblem, Problem, Table, Term};
pub use strategy::{Pairs, grid_problems, polynomials, problems};
