#![doc = include_str!("../README.md")]

mod bundle;
mod error;
mod maximize;
mod multipliers;
mod options;
mod problem;
mod run;
mod solution;
mod subgradient;
mod vector;

pub use cocut_core::ErrorKind;
pub use error::{Error, Failure};
pub use maximize::{maximize, maximize_with};
pub use multipliers::Multipliers;
pub use options::{Ascent, Bundle, Method, Options, Step};
pub use problem::{ClosedForm, Problem, Subgradient, Subproblem};
pub use solution::{Progress, Solution, StopReason};
