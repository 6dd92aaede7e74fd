//! Tests of the readers and writers, on valid and invalid files.

mod dimacs;
mod npz;
mod qubo;
mod text;
mod uai;
