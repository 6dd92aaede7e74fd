//! The solvers against brute force and against each other.

mod bad_input;
mod brute_force;
mod factors;
mod inputs;
mod large;
mod scales;

use cocut_mrf::{Options, Solver};

fn with_solver(solver: Solver) -> Options {
    Options { solver, ..Options::default() }
}
