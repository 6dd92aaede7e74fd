use std::ops::ControlFlow;

use cocut_flow::{Capacity, CutSolver, EdgeId, Error, Graph, GridBuilder, Place};
use cocut_testkit::flow::{self, Answer, Edit, Problem};
use cocut_testkit::for_all;
use cocut_testkit::proptest::collection::vec;
use cocut_testkit::proptest::prelude::*;
use cocut_testkit::proptest::sample::select;

pub fn build_graph<C: Capacity>(problem: &Problem<C>) -> Result<Graph<C>, Error> {
    let mut graph = Graph::new(problem.node_count())?;
    graph.set_all_terminals(&problem.source, &problem.sink)?;
    for &(tail, head, forward, backward) in &problem.edges {
        graph.add_edge(tail, head, forward, backward)?;
    }
    Ok(graph)
}

fn make_problem<C: Capacity>(terminals: &[(C, C)], edges: &[(usize, usize, C, C)]) -> Problem<C> {
    let (source, sink) = terminals.iter().copied().unzip();
    Problem { source, sink, edges: edges.to_vec() }
}

fn get_answer<C: Capacity>(graph: &mut Graph<C>) -> Result<Answer<C>, Error> {
    let cut = graph.solve()?;
    cut.verify()?;
    Ok(Answer::from(&cut))
}

fn solve<C: Capacity>(
    terminals: &[(C, C)],
    edges: &[(usize, usize, C, C)],
) -> Result<Answer<C>, Error> {
    get_answer(&mut build_graph(&make_problem(terminals, edges))?)
}

fn check_graphs_with_hubs<C: Capacity>() {
    let spokes = vec((0..2usize, flow::capacities::<C>(0), flow::capacities::<C>(0)), 150..250);
    let grids = flow::grid_problems::<C>(&[12, 12], &[&[0, 1]]);
    for_all(60, (grids, spokes, flow::edits(3)), |(grid, spokes, edits)| {
        let mut problem = grid.to_problem();
        let nodes = problem.node_count().max(100);
        problem.source.resize(nodes + 2, C::ZERO);
        problem.sink.resize(nodes + 2, C::ZERO);
        for (index, (hub, forward, backward)) in spokes.into_iter().enumerate() {
            problem.edges.push((index % nodes, nodes + hub, forward, backward));
        }
        let mut graph = build_graph(&problem)?;
        flow::check_edits(problem, &edits, &mut graph)
    });
}

#[test]
fn graphs_with_hubs_match_the_reference() {
    check_graphs_with_hubs::<i32>();
    check_graphs_with_hubs::<f32>();
}

fn check_cold_and_warm_solves<C: Capacity>() {
    let grids = flow::grid_problems(&[12, 12], &[&[0, 1], &[1, 0]]).prop_map(|g| g.to_problem());
    let problems = prop_oneof![8 => flow::problems::<C>(8), 3 => flow::problems(40), 1 => grids];
    for_all(600, (problems, flow::edits(6)), |(problem, edits)| {
        let mut graph = build_graph(&problem)?;
        flow::check_edits(problem, &edits, &mut graph)
    });
}

#[test]
fn integer_cold_and_warm_solves_match_the_reference() {
    check_cold_and_warm_solves::<i32>();
    check_cold_and_warm_solves::<i64>();
}

#[test]
fn float_cold_and_warm_solves_match_the_reference() {
    check_cold_and_warm_solves::<f32>();
    check_cold_and_warm_solves::<f64>();
}

#[test]
fn a_graph_can_grow_between_solves() {
    for_all(300, (flow::problems::<i32>(12), 0..12usize), |(whole, start)| {
        let start = start.min(whole.node_count());
        let (source, sink) = (&whole.source[..start], &whole.sink[..start]);
        let (old, mut new): (Vec<_>, Vec<_>) =
            whole.edges.iter().partition(|edge| edge.0.max(edge.1) < start);
        let (tails, heads, forward, backward): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = old
            .iter()
            .map(|&(a, b, forward, backward)| (a as u32, b as u32, forward, backward))
            .collect();
        let mut graph = Graph::from_arrays(source, sink, &tails, &heads, &forward, &backward)?;
        let mut part = Problem { source: source.to_vec(), sink: sink.to_vec(), edges: old };
        for node in start..whole.node_count() {
            flow::check_solver(&part, &mut graph)?;
            prop_assert_eq!(graph.add_node(whole.source[node], 0)?, node);
            graph.add_terminals(node, 0, whole.sink[node])?;
            part.source.push(whole.source[node]);
            part.sink.push(whole.sink[node]);
            for edge in new.extract_if(.., |edge| edge.0.max(edge.1) == node) {
                graph.add_edges(&[edge.0 as u32], &[edge.1 as u32], &[7], &[7])?;
                graph.set_edge_by_id(EdgeId(part.edges.len() as u32), edge.2, edge.3)?;
                part.edges.push(edge);
            }
        }
        if let Some(edge) = part.edges.first_mut() {
            graph.set_edge_by_id(EdgeId(0), 1, 2)?;
            (edge.2, edge.3) = (1, 2);
        }
        flow::check_solver(&part, &mut graph)
    });
}

#[test]
fn the_largest_integers_do_not_overflow() {
    let capacity = || select(vec![0, 1, 2_000_000_000, i32::MAX - 1]);
    let terminal = || select(vec![0, 1, i32::MIN, 2_000_000_000, i32::MAX - 1]);
    let edge = (0..5usize, 0..5usize, capacity(), capacity());
    let cases = (vec((terminal(), terminal()), 5), vec(edge, 0..15));
    for_all(300, cases, |(terminals, edges)| {
        let problem = make_problem(&terminals, &edges);
        flow::check_solver(&problem, &mut build_graph(&problem)?)
    });
}

/// With inexact values of very different magnitudes, the cut stays optimal after each edit.
fn check_relative_rounding_error<C: Capacity>() {
    let values = [0.0, 0.0, 0.0, 0.1, 0.2, 0.3, 0.7, 1.0, 1.3, 1e-7, 1e20, f64::INFINITY];
    let value = || select(values.map(C::from_f64).to_vec());
    let terminal = || {
        (value(), any::<bool>()).prop_map(|(v, up)| if up { (v, C::ZERO) } else { (C::ZERO, v) })
    };
    let edge = (0..7usize, 0..7usize, value(), value());
    let edit = prop_oneof![
        (0..7usize, terminal()).prop_map(|(node, (source, sink))| Edit::Terminals {
            node,
            source,
            sink
        }),
        (0..99usize, value(), value()).prop_map(|(index, forward, backward)| Edit::Edge {
            index,
            forward,
            backward
        }),
    ];
    let cases = (vec(terminal(), 7), vec(edge, 1..12), vec(edit, 12));
    for_all(500, cases, |(terminals, edges, edits)| {
        use cocut_flow::Total;
        let mut problem = make_problem(&terminals, &edges);
        let mut graph = build_graph(&problem)?;
        for edit in &edits {
            problem.edit(edit, &mut graph)?;
            let Some(best) = flow::brute_force(&problem) else {
                prop_assert!(matches!(graph.solve(), Err(Error::NoFiniteCut { .. })), "it solved");
                continue;
            };
            let solution = get_answer(&mut graph)?;
            let cost = problem.cut_cost(&solution.sink_side).unwrap();
            for value in [solution.flow, cost] {
                let error = (value - best.flow).to_f64().abs();
                prop_assert!(
                    error <= 64.0 * C::EPSILON * best.flow.to_f64(),
                    "{solution:?} {best:?}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn rounding_error_is_relative_to_the_cut_cost() {
    check_relative_rounding_error::<f32>();
    check_relative_rounding_error::<f64>();
}

#[test]
fn rounded_grids_keep_their_certificates_through_edits() {
    let grids = flow::grid_problems::<f32>(&[24, 24], &[&[0, 1], &[1, 0]]);
    for_all(40, (grids, flow::edits::<f32>(20)), |(grid, edits)| {
        let mut problem = grid.to_problem();
        problem.source.iter_mut().for_each(|capacity| *capacity *= 0.37);
        problem.edges.iter_mut().for_each(|edge| edge.2 *= 0.1);
        let mut warm = build_graph(&problem)?;
        for edit in edits.iter().flatten() {
            problem.edit(edit, &mut warm)?;
            match (get_answer(&mut warm), get_answer(&mut build_graph(&problem)?)) {
                (Err(Error::NoFiniteCut { .. }), Err(Error::NoFiniteCut { .. })) => {}
                (warm, cold) => {
                    let (warm, cold) = (warm?.flow, cold?.flow);
                    prop_assert!(
                        (warm - cold).abs() <= 1e-5 * cold.abs().max(1.0),
                        "{warm} {cold}"
                    );
                }
            }
        }
        Ok(())
    });
}

#[test]
fn replacing_a_huge_capacity_leaves_no_rounding_error() {
    for huge in [1e20, f64::INFINITY] {
        let edges = [(0, 1, huge, huge), (1, 2, 1e20, 1e20), (2, 3, 0.3, 0.3)];
        let mut graph =
            build_graph(&make_problem(&[(huge, 0.0), (0.1, 0.0), (0.0, huge), (0.0, 1.0)], &edges));
        let graph = graph.as_mut().unwrap();
        assert_eq!(get_answer(graph).unwrap().flow, 1e20);
        graph.set_terminals(0, 0.5, 0.0).unwrap();
        graph.set_terminals(2, 0.0, 0.2).unwrap();
        let solution = get_answer(graph).unwrap();
        assert_eq!((solution.flow, solution.sink_side), (0.5, vec![false, false, false, true]));
    }
}

#[test]
fn an_unpaid_negative_terminal_does_not_absorb_the_flow_value() {
    let (source, sink) = ([-1e20, 1e30], [0.25, 0.0]);
    let mut graph = Graph::from_arrays(&source, &sink, &[1], &[0], &[1e30], &[0.0]).unwrap();
    assert_eq!(graph.solve().unwrap().flow(), 0.25);
    let grid = GridBuilder::new(&[2]).terminals(&source[..], &sink[..]).arcs(&[-1], 1e30);
    assert_eq!(grid.build().unwrap().solve().unwrap().flow(), 0.25);
}

#[test]
fn a_warm_start_preserves_ties() {
    let terminals = [(0.1, 0.0), (0.2, 0.0), (0.0, 0.0), (0.0, 0.7), (9.0, 0.0), (0.0, 9.0)];
    let edges = [(0, 2, 1.0, 1.0), (1, 2, 1.0, 1.0), (2, 3, 1.0, 1.0), (4, 5, 5.0, 5.0)];
    let mut graph = build_graph::<f32>(&make_problem(&terminals, &edges)).unwrap();
    for node in 0..4 {
        graph.solve().unwrap();
        graph.set_terminals(node, 0.0, 0.0).unwrap();
    }
    let solution = get_answer(&mut graph).unwrap();
    assert_eq!(solution.source_side, [false, false, false, false, true, false]);
    assert_eq!(solution.sink_side, [false, false, false, false, false, true]);
}

#[test]
fn invalid_capacity_errors_name_the_arc() {
    let message = |result: Result<Answer<f64>, Error>| result.unwrap_err().to_string();
    let ends = [(5.0, 0.0), (0.0, 5.0)];
    assert_eq!(
        message(solve(&ends, &[(0, 1, 1.0, f64::NAN)])),
        "the capacity of the arc from node 1 to node 0 is NaN"
    );
    assert_eq!(
        message(solve(&[(0.0, 0.0), (0.0, f64::NAN)], &[])),
        "the capacity of the arc from node 1 to the sink is NaN"
    );
    assert!(message(solve(&[(f64::NEG_INFINITY, 0.0)], &[])).contains("source to node 0 is -inf"));
    assert!(message(solve(&ends, &[(0, 1, -1.0, 0.0)])).contains("node 0 to node 1 is -1"));
    assert_eq!(solve(&[(-5.0, 1.0)], &[]).unwrap().flow, -5.0);
    assert_eq!(
        message(solve(&ends, &[(0, 100_000_000, 1.0, 1.0)])),
        "node 100000000 is out of range 0..2"
    );
    assert!(message(solve(&[(1e308, 1e308); 2], &[])).contains("too large for f64"));
}

#[test]
fn invalid_shapes_and_edits_fail_without_side_effects() {
    assert!(matches!(Graph::<i32>::new(1 << 40), Err(Error::TooLarge { .. })));
    let mut graph = build_graph(&make_problem(&[(5, 0), (0, 5), (0, 0)], &[(0, 1, 3, 0)])).unwrap();
    let before = get_answer(&mut graph).unwrap();
    assert!(matches!(graph.add_edges(&[0], &[1, 2], &[1], &[1]), Err(Error::Shape { .. })));
    assert!(graph.add_edges(&[0, 0], &[1, 1], &[1, -1], &[0, 0]).is_err());
    assert!(graph.set_all_terminals(&[9, 9, i32::MAX], &[0, 0, i32::MAX]).is_err());
    assert_eq!(graph.set_edge(0, 2, 1, 1), Err(Error::NoSuchEdge { tail: 0, head: 2 }));
    assert!(graph.set_edge_by_id(EdgeId(1), 1, 1).is_err());
    assert!(graph.set_source_and_sink(1, 1).is_err());
    assert!(matches!(graph.add_terminals(0, i32::MAX - 1, 0), Err(Error::Overflow { .. })));
    assert_eq!(get_answer(&mut graph).unwrap(), before);
}

#[test]
fn infinite_capacities_are_hard_constraints() {
    let inf = f32::INFINITY;
    let ends = [(inf, 0.0), (0.0, inf)];
    assert_eq!(solve(&ends, &[(0, 1, 3.0, 0.0)]).unwrap().flow, 3.0);
    let place = Place::Node(vec![1]);
    assert_eq!(solve(&ends, &[(0, 1, inf, 0.0)]), Err(Error::NoFiniteCut { place }));

    let (hard, big) = (i32::INFINITE, 2_000_000_000);
    let edges = [(0, 1, hard, 0), (1, 2, big, 0), (1, 2, big, 0)];
    let error = solve(&[(hard, 0), (0, 0), (0, hard)], &edges).unwrap_err();
    assert!(error.to_string().ends_with("node 0 to node 1 are too large for i32; use i64"));
}

#[test]
fn large_integers_are_exact() {
    let big = 2_000_000_000;
    assert_eq!(solve::<i32>(&[(big, big); 2], &[]).unwrap().flow, 4_000_000_000);
    assert_eq!(solve::<i32>(&[(big, 0), (0, big)], &[(0, 1, big, big)]).unwrap().flow, big.into());
    let odd = (1 << 53) + 1;
    let ends = [(i64::LARGEST, 0), (0, i64::LARGEST)];
    assert_eq!(solve::<i64>(&ends, &[(0, 1, odd, 0)]).unwrap().flow, odd.into());
}

#[test]
fn floats_of_any_scale_give_the_optimal_labels() {
    for (unit, large) in [(0.1, 0.9), (1.0, 1e20), (1e-7, 9e-7)] {
        let terminals = [(large, 0.0), (0.0, unit), (0.0, unit), (0.0, large)];
        let edges = [(0, 1, large, large), (1, 2, unit, unit), (2, 3, unit, unit)];
        let solution = solve::<f32>(&terminals, &edges).unwrap();
        assert_eq!(solution.sink_side, [false, false, true, true]);
        assert_eq!(solution.flow, 2.0 * f64::from(unit));
    }
}

/// Counts rounds, not time: a slow method needs one for each of the thousand terminals.
#[test]
fn long_paths_take_few_rounds() {
    let nodes = 1_000_000;
    let (tails, heads): (Vec<u32>, Vec<u32>) = (1..nodes as u32).map(|v| (v - 1, v)).unzip();
    let wide = vec![5000; nodes - 1];
    let one_end: Vec<i32> = (0..nodes).map(|node| if node == 0 { 5000 } else { 0 }).collect();
    let scattered: Vec<i32> = (0..nodes).map(|node| (node % 1000 == 999).into()).collect();
    for (source, sink) in [(&one_end, &scattered), (&scattered, &one_end)] {
        let mut graph = Graph::from_arrays(source, sink, &tails, &heads, &wide, &wide).unwrap();
        let mut round_limit = |progress: &cocut_flow::Progress| {
            if progress.iteration < 100 {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let cut = graph.solve_with(&mut round_limit).unwrap();
        assert_eq!(cut.flow(), 1000);
        cut.verify().unwrap();
        assert_eq!(cut.flows().sink.iter().sum::<i64>(), 1000);
    }
}

#[test]
fn a_cancelled_solve_resumes() {
    for_all(200, (flow::problems::<i32>(30), flow::edits(3)), |(mut problem, edits)| {
        let mut graph = build_graph(&problem)?;
        for edit in edits.iter().flatten() {
            problem.edit(edit, &mut graph)?;
            let stopped = graph.solve_with(&mut |_| ControlFlow::Break(())).map(|cut| cut.flow());
            prop_assert!(stopped.is_err() || graph.solve()?.flow() == stopped?);
            flow::check_solver(&problem, &mut graph)?;
        }
        Ok(())
    });
}

#[cfg(feature = "petgraph")]
#[test]
fn petgraph_graphs_keep_their_ids() {
    use petgraph::stable_graph::StableUnGraph;
    let edges = [(0, 1, 9), (2, 1, 4), (1, 3, 1), (3, 4, 9), (4, 2, 2), (1, 4, 7)];
    let mut graph = StableUnGraph::<(), i32>::from_edges(edges);
    graph.remove_node(3.into());
    graph.remove_edge(5.into());
    let max_flow = |source: u32, sink: u32| {
        cocut_flow::petgraph::max_flow(&graph, source.into(), sink.into(), |edge| *edge.weight())
    };
    let solution = max_flow(0, 4).unwrap();
    assert_eq!((solution.flow, solution.cut_edges), (2, vec![4.into()]));
    assert_eq!(solution.edge_flows, [(0.into(), 2), (1.into(), -2), (4.into(), -2)].into());
    assert_eq!(solution.source_side, [0.into(), 1.into(), 2.into()].into());
    assert_eq!(solution.sink_side, [4.into()].into());
    assert!(max_flow(0, 3).is_err() && max_flow(0, 0).is_err());
}
