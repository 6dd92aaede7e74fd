//! Max-flow strategies, oracles and checkers.

mod check;
mod oracle;
mod problem;
mod reference;
mod strategy;

pub use check::{check_answer, check_edits, check_flows, check_solver};
pub use oracle::brute_force;
pub use problem::{Answer, Edit, GridProblem, Problem};
pub use reference::augmenting_paths;
pub use strategy::{capacities, edits, grid_problems, problems, terminal_capacities};
