use std::ops::ControlFlow;

use cocut_flow::parametric::{Fraction, all_cuts, all_cuts_with, minimize_ratio};
use cocut_flow::{Capacity, CutSolver, Error, Graph, GridBuilder, Total};
use cocut_testkit::flow::{self, Problem};
use cocut_testkit::for_all;
use cocut_testkit::proptest::collection::vec;
use cocut_testkit::proptest::prelude::*;

use crate::graph::build_graph;

/// The problem with `numerator / denominator` times the slopes added, times the denominator.
fn apply_parameter(
    problem: &Problem<i32>,
    slopes: &[i32],
    [numerator, denominator]: [i64; 2],
) -> Problem<i64> {
    let scaled = |capacity: i32, slope: i32| match capacity {
        i32::INFINITE => i64::INFINITE,
        _ => i64::from(capacity) * denominator + i64::from(slope) * numerator,
    };
    Problem {
        source: problem.source.iter().zip(slopes).map(|(&c, &slope)| scaled(c, slope)).collect(),
        sink: problem.sink.iter().map(|&c| scaled(c, 0)).collect(),
        edges: problem.edges.iter().map(|e| (e.0, e.1, scaled(e.2, 0), scaled(e.3, 0))).collect(),
    }
}

/// The same problem in tenths, which floats must round.
fn scale_to_tenths<C: Capacity>(problem: &Problem<i32>) -> Graph<C> {
    let tenth =
        |c: i32| if c == i32::INFINITE { C::INFINITE } else { C::from_f64(c.to_f64() / 10.0) };
    let [source, sink] =
        [&problem.source, &problem.sink].map(|s| s.iter().map(|&c| tenth(c)).collect());
    let edges = problem.edges.iter().map(|e| (e.0, e.1, tenth(e.2), tenth(e.3))).collect();
    build_graph(&Problem { source, sink, edges }).unwrap()
}

fn get_fraction_terms(fraction: Fraction) -> [i64; 2] {
    let Fraction::Exact { numerator, denominator } = fraction else { panic!("it is not exact") };
    [numerator, denominator]
}

#[test]
fn each_cut_is_minimal_between_its_breakpoints() {
    let problems = prop_oneof![4 => flow::problems::<i32>(7), 1 => flow::problems(30)];
    for_all(500, (problems, vec(0..4, 30), 0..2), |(problem, slopes, minimum)| {
        let slopes: Vec<_> = slopes[..problem.node_count()].iter().map(|s| s + minimum).collect();
        let family = match all_cuts(&build_graph(&problem)?, &slopes) {
            Err(Error::NoFiniteCut { .. }) => return flow::check_answer(&problem, None),
            family => family?,
        };
        let check = |cut: usize, value| {
            let problem = apply_parameter(&problem, &slopes, value);
            let solve =
                if problem.node_count() < 8 { flow::brute_force } else { flow::augmenting_paths };
            prop_assert_eq!(family.sink_side(cut), solve(&problem).unwrap().sink_side);
            Ok(())
        };
        check(0, [-1_000_000, 1])?;
        check(family.breakpoints.len(), [1_000_000, 1])?;
        for (index, &breakpoint) in family.breakpoints.iter().enumerate() {
            let [numerator, denominator] = get_fraction_terms(breakpoint);
            check(index, [numerator * 1000 - 1, denominator * 1000])?;
            check(index + 1, [numerator, denominator])?;
            prop_assert_ne!(family.sink_side(index), family.sink_side(index + 1));
        }

        // Floats may break ties between nodes of no slope either way, so compare the costs.
        let float_slopes: Vec<f64> = slopes.iter().map(|&s| f64::from(s) / 10.0).collect();
        let rounded = all_cuts(&scale_to_tenths::<f64>(&problem), &float_slopes)?;
        for &breakpoint in &family.breakpoints {
            let [numerator, denominator] = get_fraction_terms(breakpoint);
            for value in [-1, 1].map(|step| [numerator * 1000 + step, denominator * 1000]) {
                let (problem, value) =
                    (apply_parameter(&problem, &slopes, value), value[0] as f64 / value[1] as f64);
                let [actual, expected] =
                    [&rounded, &family].map(|f| problem.cut_cost(&f.sink_side_at(value)));
                prop_assert_eq!(actual, expected);
            }
        }
        Ok(())
    });
}

#[test]
fn the_minimum_ratio_matches_brute_force() {
    for_all(600, (flow::problems::<i32>(7), vec(-3..9, 7)), |(mut problem, weights)| {
        let nodes = problem.node_count();
        let weights = &weights[..nodes];
        problem.source.iter_mut().chain(&mut problem.sink).for_each(|c| *c = c.abs());
        let measure = |side: &[bool]| {
            let weight = side.iter().zip(weights).map(|(&s, &w)| i64::from(s) * i64::from(w)).sum();
            problem.cut_cost(side).zip(Some(weight).filter(|&weight: &i64| weight > 0))
        };
        let best = (0..1 << nodes)
            .filter_map(|set| measure(&Vec::from_iter((0..nodes).map(|v| set >> v & 1 == 1))))
            .min_by(|a, b| (a.0 * b.1).cmp(&(b.0 * a.1)));

        let mut solver = build_graph(&problem)?;
        let solution = minimize_ratio(&mut solver, weights);
        flow::check_solver(&problem, &mut solver)?;
        let Some((cost, weight)) = best else {
            prop_assert!(solution.is_err());
            return Ok(());
        };
        let solution = solution?;
        prop_assert_eq!(measure(&solution.sink_side), Some((solution.cost, solution.weight)));
        prop_assert_eq!(solution.cost * weight, cost * solution.weight);

        let weights: Vec<f32> = weights.iter().map(|&weight| weight as f32).collect();
        let rounded = minimize_ratio(&mut scale_to_tenths::<f32>(&problem), &weights)?.ratio();
        prop_assert!(
            (10.0 * rounded - solution.ratio()).abs() <= 1e-4 * solution.ratio(),
            "{rounded}"
        );
        Ok(())
    });
}

#[test]
fn grids_have_families_and_ratios_too() {
    // Unit edges, and a charge for the border: the best length for the area is the whole square.
    let border = |point: &[usize]| point.iter().filter(|&&x| x == 0 || x == 19).count() as i32;
    let builder = GridBuilder::new(&[20, 20]).terminals(cocut_flow::Values::from_fn(border), 0);
    let mut grid = builder.edges(&[0, 1], 1).edges(&[1, 0], 1).build().unwrap();
    let best = minimize_ratio(&mut grid, &[1; 400]).unwrap();
    assert_eq!((best.cost, best.weight), (80, 400));
    assert_eq!(grid.terminals(0).unwrap(), (2, 0));
    let family = all_cuts(&grid, &[1; 400]).unwrap();
    assert_eq!(family.breakpoints, [Fraction::Exact { numerator: -1, denominator: 5 }]);
}

#[test]
fn invalid_parametric_problems_are_rejected() {
    let pair =
        |net: i64, edge| Graph::from_arrays(&[net, 0], &[0; 2], &[0], &[1], &[edge], &[edge]);
    let mut small = pair(1, 1).unwrap();
    assert!(matches!(all_cuts(&small, &[1]), Err(Error::Shape { .. })));
    assert!(
        all_cuts(&small, &[1, -1]).unwrap_err().to_string().contains("node 1 must be non-negative")
    );
    assert!(
        all_cuts(&small, &[i64::INFINITE, 1]).unwrap_err().to_string().contains("must be finite")
    );
    assert_eq!(
        all_cuts_with(&small, &[1, 1], &mut |_| ControlFlow::Break(())),
        Err(Error::Stopped)
    );
    assert!(matches!(all_cuts(&pair(1, 1 << 62).unwrap(), &[2, 3]), Err(Error::Overflow { .. })));
    assert!(minimize_ratio(&mut small, &[0, -1]).unwrap_err().to_string().contains("positive"));
    let error = minimize_ratio(&mut pair(-9, 1).unwrap(), &[-1, 1]).unwrap_err();
    assert!(error.to_string().contains("non-negative"), "{error}");
}

#[test]
fn a_minimum_ratio_of_zero_is_stable_under_rounding() {
    let mut graph = Graph::from_arrays(&[0.0, 0.0], &[0.0, 1.0], &[], &[], &[], &[]).unwrap();
    assert_eq!(minimize_ratio(&mut graph, &[7.0, -1.0]).unwrap().ratio(), 0.0);
}
