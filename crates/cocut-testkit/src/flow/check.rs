//! Checkers for a solver's output. Comparisons are exact, as sums of the strategies' capacities
//! are.

use cocut_flow::{Capacity, CutSolver, Edge, Error, Total};
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use super::problem::to_finite;
use super::{Answer, Edit, Problem, augmenting_paths, brute_force};

/// Checks the flow and both extreme cuts; `None` claims that no cut is finite.
pub fn check_answer<C: Capacity>(
    problem: &Problem<C>,
    answer: Option<&Answer<C>>,
) -> TestCaseResult {
    let expected =
        if problem.node_count() <= 8 { brute_force(problem) } else { augmenting_paths(problem) };
    prop_assert_eq!(answer, expected.as_ref());
    Ok(())
}

/// Checks the capacity constraints, flow conservation at every node, and that the flow has `value`.
/// Parallel edges may be merged or reversed.
pub fn check_flows<C: Capacity>(
    problem: &Problem<C>,
    value: C::Total,
    edges: &[Edge<C>],
    source: &[C::Total],
    sink: &[C::Total],
) -> TestCaseResult {
    let zero = C::Total::ZERO;
    let mut inflow = source.to_vec();
    let mut net_flows = std::collections::BTreeMap::new();
    for edge in edges {
        prop_assert!(-edge.backward <= edge.flow && edge.flow <= edge.forward, "{edge:?}");
        inflow[edge.head] += edge.flow.total();
        inflow[edge.tail] -= edge.flow.total();
        *net_flows.entry((edge.tail, edge.head)).or_insert(zero) += edge.flow.total();
        *net_flows.entry((edge.head, edge.tail)).or_insert(zero) -= edge.flow.total();
    }
    prop_assert_eq!(inflow, sink, "flow is not conserved");
    prop_assert_eq!(sink.iter().copied().sum::<C::Total>(), value);

    for &(tail, head, forward, backward) in &problem.edges {
        for (arc, capacity) in [((tail, head), forward), ((head, tail), backward)] {
            if let Some(flow) = net_flows.get_mut(&arc) {
                *flow = to_finite(capacity).map_or(zero, |capacity| *flow - capacity);
            }
        }
    }
    prop_assert_eq!(net_flows.iter().find(|&(_, &excess)| excess > zero), None, "over capacity");

    for node in 0..problem.node_count() {
        let min_flow = problem.source[node].lesser(problem.sink[node]).lesser(C::ZERO).total();
        for (flows, limit) in [(source, problem.source[node]), (sink, problem.sink[node])] {
            let flow = flows[node];
            let is_feasible = min_flow <= flow && to_finite(limit).is_none_or(|max| flow <= max);
            prop_assert!(is_feasible, "node {node}: terminal flow {flow}, capacity {limit}");
        }
    }
    Ok(())
}

/// Solves, and checks the answer, the certificate and the arc flows.
pub fn check_solver<C: Capacity>(
    problem: &Problem<C>,
    solver: &mut dyn CutSolver<C>,
) -> TestCaseResult {
    let cut = match solver.solve() {
        Err(Error::NoFiniteCut { .. }) => return check_answer(problem, None),
        result => result?,
    };
    check_answer(problem, Some(&Answer::from(&cut)))?;
    cut.verify()?;
    let flows = cut.flows();
    check_flows(problem, cut.flow(), &flows.edges, &flows.source, &flows.sink)
}

/// Runs [`check_solver`] at the start and after each batch of edits. A solver may reject an edit
/// that would leave no finite cut.
pub fn check_edits<C: Capacity>(
    mut problem: Problem<C>,
    batches: &[Vec<Edit<C>>],
    solver: &mut dyn CutSolver<C>,
) -> TestCaseResult {
    check_solver(&problem, solver)?;
    for batch in batches {
        for edit in batch {
            match problem.edit(edit, solver) {
                Err(Error::NoFiniteCut { .. }) => {}
                result => result?,
            }
        }
        check_solver(&problem, solver)?;
    }
    Ok(())
}
