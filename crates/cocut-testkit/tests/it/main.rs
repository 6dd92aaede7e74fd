//! The oracles agree with each other and with independent solvers.

mod flow;
