//! The solvers against brute force, a reference solver and their own certificates.

mod graph;
mod grid;
mod parametric;
