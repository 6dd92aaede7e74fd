//! Energies on grids.

mod arcs;
mod energy;
mod shape;
mod terms;

pub use arcs::build_arcs;
pub use energy::GridEnergy;
