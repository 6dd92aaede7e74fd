//! Sparse unary costs, petgraph input and initial labels.

use cocut_mrf::{Energy, Options, Pairwise, Solver, Structure, Unary, minimize};

use crate::with_solver;

/// A chain of three whose ends are tied to labels 0 and 2, and whose middle may take 1 or 2.
fn check_chain(structure: Structure) {
    let allowed = [(0, 0, 0), (1, 1, 9), (1, 2, 4), (2, 2, 0), (1, 1, 2)];
    let unary = Unary::sparse(3, i32::MAX, allowed);
    let energy = Energy::<i32>::new(structure, unary, Pairwise::Potts(1)).unwrap();
    let best = minimize(&energy, &Options::default()).unwrap();
    assert_eq!((best.labels, best.energy), (vec![0, 1, 2], 4));
}

#[test]
fn sparse_costs_forbid_unlisted_labels_and_keep_the_last_duplicate() {
    check_chain(Structure::grid(&[3]).unwrap());
}

#[cfg(feature = "petgraph")]
#[test]
fn petgraph_edges_are_imported() {
    let graph = petgraph::graph::UnGraph::<(), ()>::from_edges([(0, 1), (2, 1)]);
    check_chain(Structure::from_petgraph(&graph).unwrap());
}

#[test]
fn a_single_cycle_moves_every_variable() {
    let unary = Unary::from_fn(3, |_, label| [9, 9, 0][label as usize]);
    let structure = Structure::grid(&[160, 160]).unwrap();
    let energy = Energy::<i32>::new(structure, unary, Pairwise::Potts(1)).unwrap();
    let start = Some(vec![0; 160 * 160]);
    let once = Options { iterations: Some(1), start, ..with_solver(Solver::Expansion) };
    assert_eq!(minimize(&energy, &once).unwrap().energy, 0);
}
