use cocut_flow::{Capacity, Edge};
use cocut_testkit::flow::{self, Problem};
use cocut_testkit::for_all;
use petgraph::graph::{DiGraph, NodeIndex};
use proptest::prelude::*;

fn check_against_brute_force<C: Capacity>() {
    for_all(500, flow::problems::<C>(9), |problem| {
        prop_assert_eq!(flow::augmenting_paths(&problem), flow::brute_force(&problem));
        Ok(())
    });
}

#[test]
fn edmonds_karp_matches_brute_force() {
    check_against_brute_force::<i32>();
    check_against_brute_force::<f32>();
}

#[test]
fn edmonds_karp_matches_petgraph() {
    for_all(200, flow::grid_problems::<i32>(&[6, 6], &[&[0, 1], &[1, -1]]), |grid| {
        let problem = grid.to_problem();
        let Some(answer) = flow::augmenting_paths(&problem) else { return Ok(()) };
        // petgraph takes no negative capacities, so every cut pays `shift` more for each node.
        let (nodes, shift) = (problem.node_count() as u32, 1000);
        let terminals = (0..nodes).flat_map(|node| {
            let [source, sink] = [&problem.source, &problem.sink].map(|side| side[node as usize]);
            [(nodes, node, i64::from(source) + shift), (node, nodes + 1, i64::from(sink) + shift)]
        });
        let arcs = problem.edges.iter().map(|&(a, b, cap, _)| (a as u32, b as u32, cap.into()));
        let graph =
            DiGraph::<(), u64>::from_edges(terminals.chain(arcs).map(|(a, b, c)| (a, b, c as u64)));
        let (value, _) =
            petgraph::algo::ford_fulkerson(&graph, NodeIndex::new(nodes as _), (nodes + 1).into());
        prop_assert_eq!(answer.flow, value as i64 - shift * i64::from(nodes));
        Ok(())
    });
}

#[test]
fn checkers_reject_incorrect_answers() {
    let problem =
        Problem::<i32> { source: vec![5, 0], sink: vec![0, 5], edges: vec![(0, 1, 3, 0)] };
    let mut answer = flow::brute_force(&problem).unwrap();
    assert_eq!((answer.flow, &answer.sink_side[..]), (3, &[false, true][..]));
    answer.sink_side[1] = false;
    assert!(flow::check_answer(&problem, Some(&answer)).is_err());
    assert!(flow::check_answer(&problem, None).is_err());

    let passes = |value, flow| {
        let edges = [Edge { tail: 0, head: 1, forward: 9, backward: 0, flow }];
        flow::check_flows(&problem, value, &edges, &[value, 0], &[0, value]).is_ok()
    };
    assert!(passes(3, 3));
    assert!(!passes(3, 2), "not conserved");
    assert!(!passes(4, 4), "over capacity");
}
