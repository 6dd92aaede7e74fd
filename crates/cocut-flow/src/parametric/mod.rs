//! Minimum cuts for every value of a parameter, and cuts of least ratio.
//!
//! Both take the problem from any [`CutSolver`](crate::CutSolver), a grid or a graph, and are exact
//! for integers. See Kolmogorov, Boykov and Rother, *Applications of parametric maxflow in computer
//! vision*, ICCV 2007.

mod family;
mod fraction;
mod ratio;
mod wide;

pub use family::{CutFamily, all_cuts, all_cuts_with};
pub use fraction::Fraction;
pub use ratio::{RatioCut, minimize_ratio, minimize_ratio_with};
