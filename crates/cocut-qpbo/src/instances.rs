//! Compiles the generic solvers once, in this crate, for every energy and cost type, and
//! `cocut-flow`'s solvers for every capacity type.
//!
//! The functions below are `#[inline(never)]`, so a dependent crate links to these instances
//! instead of generating its own.

use std::hint::black_box;

use cocut_flow::{Cut, Graph, GridBuilder, solver_for};

use crate::minimize::{minimize_energy, minimize_in_fixed_point};
use crate::network::Network;
use crate::polynomial::solve_polynomial;
use crate::roof::compute_roof_dual;
use crate::{BinaryEnergy, Energy, GridEnergy};

macro_rules! instantiate {
    ($($cost:ty),*) => {$(
        black_box([minimize_energy::<$cost> as *const (), compute_roof_dual::<$cost> as _]);
        black_box([solver_for::<$cost> as *const (), GridBuilder::<$cost>::build_any as _]);
        black_box([Graph::<$cost>::from_arrays as *const (), Graph::<$cost>::add_edges as _]);
        black_box([Cut::<$cost>::verify as *const (), Cut::<$cost>::flows as _]);
        black_box(minimize_in_fixed_point::<$cost> as *const ());
        instantiate_network::<Energy<$cost>>();
        instantiate_network::<GridEnergy<$cost>>();
    )*};
}

fn instantiate_network<E: BinaryEnergy>() {
    black_box([Network::<E>::new as *const (), Network::<E>::update as _, Network::<E>::cut as _]);
}

#[used]
static INSTANCES: fn() = || {
    instantiate!(i32, i64, f32, f64);
    black_box(solve_polynomial::<f64> as *const ());
};
