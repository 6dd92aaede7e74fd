//! Max-flow on graphs and grids, warm starts, and parametric cuts.

use std::iter::zip;

use cocut::flow::parametric::{all_cuts, minimize_ratio};
use cocut::flow::{Capacity, CutSolver, Error, Graph, GridBuilder, InstructionSet, Total};
use cocut_testkit::flow::{self, Answer, Edit, GridProblem, Problem};
use cocut_testkit::proptest::test_runner::TestCaseResult;
use cocut_testkit::proptest::{prop_assert, prop_assert_eq};
use cocut_testkit::scales::{ExactSum, mixed_scale_costs};
use rand::prelude::*;

use super::case::Case;
use crate::support::run_in_pool;

/// The strategies' capacities have this many bits.
const BITS: i32 = 10;

fn rescale<'c, C: Capacity>(capacities: impl IntoIterator<Item = &'c mut C>, unit: f64) {
    let finite = capacities.into_iter().filter(|capacity| **capacity != C::INFINITE);
    finite.for_each(|capacity| *capacity = *capacity * C::from_f64(unit));
}

fn to_graph<C: Capacity>(problem: &Problem<C>) -> Result<Graph<C>, Error> {
    let mut graph = Graph::new(problem.node_count())?;
    graph.set_all_terminals(&problem.source, &problem.sink)?;
    for &(tail, head, forward, backward) in &problem.edges {
        graph.add_edge(tail, head, forward, backward)?;
    }
    Ok(graph)
}

fn sample_edits<C: Capacity>(case: &mut Case, unit: f64) -> Vec<Vec<Edit<C>>> {
    let mut batches = case.sample(flow::edits(2));
    for edit in batches.iter_mut().flatten() {
        match edit {
            Edit::Terminals { source, sink, .. } => rescale([source, sink], unit),
            Edit::AllTerminals(all) => rescale(all.iter_mut().flat_map(|(a, b)| [a, b]), unit),
            Edit::Edge { forward, backward, .. } => rescale([forward, backward], unit),
        }
    }
    case.log(batches)
}

pub fn check_graph<C: Capacity>(case: &mut Case) -> TestCaseResult {
    let (nodes, unit) = (case.choose(&[4, 6, 6, 8, 16, 40]), case.sample_unit::<C>(BITS));
    let mut problem = case.sample(flow::problems::<C>(nodes));
    let arcs = problem.edges.iter_mut().flat_map(|edge| [&mut edge.2, &mut edge.3]);
    rescale(arcs.chain(&mut problem.source).chain(&mut problem.sink), unit);
    let mut graph = to_graph(case.log(&problem))?;
    flow::check_edits(problem, &sample_edits(case, unit), &mut graph)
}

fn sample_grid<C: Capacity>(case: &mut Case, volume: usize, unit: f64) -> GridProblem<C> {
    let ((shape, offsets), hard) = (case.sample_shape(volume), case.choose(&[0, 0, 1, 2]));
    let nodes = shape.iter().product();
    let (mut source, mut sink): (Vec<C>, Vec<C>) =
        case.sample_vec(flow::terminal_capacities::<C>(3 * hard), nodes).into_iter().unzip();
    // Sparse terminals produce long augmenting paths.
    let stride = case.choose(&[1, 1, 3, 1 + nodes / 20]);
    for node in (0..nodes).filter(|node| node % stride != 0) {
        (source[node], sink[node]) = (C::ZERO, C::ZERO);
    }
    let negate = |offset: &Vec<isize>| offset.iter().map(|step| -step).collect();
    let offsets = offsets.iter().flat_map(|offset| [offset.clone(), negate(offset)]);
    let mut arcs: Vec<_> =
        offsets.map(|o| (o, case.sample_vec(flow::capacities(hard / 2), nodes))).collect();
    let capacities = arcs.iter_mut().flat_map(|layer| &mut layer.1);
    rescale(capacities.chain(&mut source).chain(&mut sink), unit);
    GridProblem { shape, source, sink, arcs }
}

fn to_grid<'p, C: Capacity>(
    case: &mut Case,
    problem: &'p GridProblem<C>,
) -> Result<Box<dyn CutSolver<C> + 'p>, Error> {
    let set = case.choose(&Vec::from_iter(InstructionSet::available()));
    let mut builder = GridBuilder::new(&problem.shape).instruction_set(case.log(set));
    for (offset, capacities) in &problem.arcs {
        builder = builder.arcs(offset, capacities);
    }
    let builder = builder.terminals(&problem.source, &problem.sink);
    match builder.clone().build() {
        Err(Error::Invalid(_)) => builder.build_any(),
        grid => Ok(Box::new(grid?)),
    }
}

pub fn check_grid<C: Capacity>(case: &mut Case) -> TestCaseResult {
    let volume = if case.rng.random_ratio(1, 100) { 600 } else { case.choose(&[4, 8, 12, 30]) };
    let unit = case.sample_unit::<C>(BITS + 3);
    let problem = sample_grid::<C>(case, volume, unit);
    let mut grid = to_grid(case, &problem)?;
    let batches = sample_edits(case, unit);
    flow::check_edits(problem.to_problem(), &batches, &mut *grid)
}

/// Both solvers give certificates and the same cuts, before and after edits.
pub fn check_large_grid<C: Capacity>(case: &mut Case) -> TestCaseResult {
    let volume = if case.rng.random_ratio(1, 12) { 130_000 } else { case.choose(&[2000, 8000]) };
    let (unit, threads) = (case.sample_unit::<C>(BITS + 3), case.choose(&[1, 2, 3, 8]));
    let on_grid = sample_grid::<C>(case, volume, unit);
    run_in_pool(case.log(threads), || {
        let problem = on_grid.to_problem();
        let mut solvers = [to_grid(case, &on_grid)?, Box::new(to_graph(&problem)?)];
        let mut problems = [problem.clone(), problem];
        for batch in [Vec::new()].into_iter().chain(sample_edits(case, unit)) {
            let mut answers = Vec::new();
            for (solver, problem) in solvers.iter_mut().zip(&mut problems) {
                batch.iter().try_for_each(|edit| problem.edit(edit, &mut **solver))?;
                let cut = match solver.solve() {
                    Err(Error::NoFiniteCut { .. }) => continue,
                    cut => cut?,
                };
                cut.verify()?;
                prop_assert_eq!(problem.cut_cost(&cut.sink_side()), Some(cut.flow()));
                answers.push(Answer::from(&cut));
            }
            let is_equal = answers.first() == answers.last() && answers.len() != 1;
            prop_assert!(is_equal, "the grid and graph solvers disagree");
        }
        Ok(())
    })
}

/// Converts integer capacities to `C`, so that one oracle checks every type.
fn cast<C: Capacity>(problem: &Problem<i32>) -> Problem<C> {
    let cast = |c: i32| if c == i32::INFINITE { C::INFINITE } else { C::from_f64(c.into()) };
    let [source, sink] =
        [&problem.source, &problem.sink].map(|all| all.iter().copied().map(cast).collect());
    let edges = problem.edges.iter().map(|e| (e.0, e.1, cast(e.2), cast(e.3))).collect();
    Problem { source, sink, edges }
}

/// Checks that the parametric family gives a minimum cut on both sides of each breakpoint.
pub fn check_parametric_cuts<C: Capacity>(case: &mut Case) -> TestCaseResult {
    let nodes = case.choose(&[6, 20]);
    let problem = case.sample(flow::problems::<i32>(nodes));
    let slopes = case.sample_vec(0..5i32, problem.node_count());
    case.log((&problem, &slopes));
    let typed: Vec<C> = slopes.iter().map(|&slope| C::from_f64(slope.into())).collect();
    let family = match all_cuts(&to_graph(&cast::<C>(&problem))?, &typed) {
        Err(Error::NoFiniteCut { .. }) => return flow::check_answer(&problem, None),
        family => family?,
    };
    let near = family.breakpoints.iter().map(|breakpoint| (8.0 * breakpoint.to_f64()).floor());
    for eighths in near.flat_map(|below| [below - 0.5, below + 1.5]).chain([-1e6, 1e6]) {
        let mut shifted = cast::<f64>(&problem);
        for (source, &slope) in shifted.source.iter_mut().zip(&slopes) {
            *source += f64::from(slope) * eighths / 8.0;
        }
        let minimum = flow::augmenting_paths(&shifted).map(|answer| answer.flow);
        prop_assert_eq!(shifted.cut_cost(&family.sink_side_at(eighths / 8.0)), minimum);
    }
    Ok(())
}

pub fn check_ratio_cut<C: Capacity>(case: &mut Case) -> TestCaseResult {
    let mut problem = case.sample(flow::problems::<i32>(7));
    for capacity in problem.source.iter_mut().chain(&mut problem.sink) {
        *capacity = capacity.abs();
    }
    let weights = case.sample_vec(-3..9i32, problem.node_count());
    case.log((&problem, &weights));
    let ratio = |side: &[bool]| {
        let weight: i32 = weights.iter().zip(side).filter(|(_, on)| **on).map(|(w, _)| w).sum();
        Some(problem.cut_cost(side).filter(|_| weight > 0)?.to_f64() / f64::from(weight))
    };
    let side = |set: u32| Vec::from_iter((0..weights.len()).map(|node| set >> node & 1 == 1));
    let minimum = (0..1 << weights.len()).filter_map(|set| ratio(&side(set))).reduce(f64::min);
    let typed: Vec<C> = weights.iter().map(|&weight| C::from_f64(weight.into())).collect();
    let result = minimize_ratio(&mut to_graph(&cast::<C>(&problem))?, &typed);
    let Some(minimum) = minimum else {
        prop_assert!(result.is_err());
        return Ok(());
    };
    let (result, limit) = (ratio(&result?.sink_side), minimum * (1.0 + 64.0 * C::EPSILON));
    prop_assert!(result.is_some_and(|r| r <= limit), "ratio {result:?}, expected {minimum}");
    Ok(())
}

/// Capacities from 1e-7 to 1e30 in one grid, solved by both solvers before and after an update of
/// the terminals. The flow value must equal the returned cut's cost, within a tolerance relative to
/// that cut's capacities. Only the choice of cut has a further allowance, relative to the negative
/// terminals that the solvers shift to zero.
pub fn check_mixed_scale_cut<C: Capacity>(case: &mut Case) -> TestCaseResult {
    const NODE_COUNT: usize = 8;
    let costs = case.sample(mixed_scale_costs(8 * NODE_COUNT));
    let costs = Vec::from_iter(costs.into_iter().map(C::from_f64));
    let (arcs, terminals) = costs.split_at(4 * NODE_COUNT);
    let arcs = zip([[0, 1], [0, -1], [1, 0], [-1, 0]], arcs.chunks(NODE_COUNT))
        .map(|(offset, arcs)| (offset.to_vec(), arcs.iter().map(|&c| c.greater(-c)).collect()));
    let (source, sink) = (vec![C::ZERO; NODE_COUNT], vec![C::ZERO; NODE_COUNT]);
    let grid = GridProblem { shape: vec![2, 4], source, sink, arcs: arcs.collect() };
    let mut problem = grid.to_problem();
    let mut solvers = [to_grid(case, &grid)?, Box::new(to_graph(&problem)?)];
    for terminals in terminals.chunks(2 * NODE_COUNT) {
        let (source, sink) = terminals.split_at(NODE_COUNT);
        (problem.source, problem.sink) = (source.to_vec(), sink.to_vec());
        case.log(&problem);
        let shift: f64 = terminals.iter().map(|terminal| -terminal.to_f64().min(0.0)).sum();
        let evaluate_cut = |sink_side: &[bool]| {
            let terminals = (0..NODE_COUNT).map(|v| if sink_side[v] { source[v] } else { sink[v] });
            let edges = problem.edges.iter().filter(|edge| !sink_side[edge.0] && sink_side[edge.1]);
            let paid_capacities = terminals.chain(edges.map(|edge| edge.2));
            let sum: ExactSum = paid_capacities.map(Total::to_f64).collect();
            (sum.to_f64(), (1e3 * C::EPSILON).max(1e-9) * sum.magnitude())
        };
        let decode_side = |bits: u32| Vec::from_iter((0..NODE_COUNT).map(|v| bits >> v & 1 == 1));
        let cuts = (0..1 << NODE_COUNT).map(|bits| evaluate_cut(&decode_side(bits)));
        let minimum = cuts.map(|(cost, tolerance)| cost + tolerance).fold(f64::INFINITY, f64::min);
        let limit = minimum + 32.0 * C::EPSILON * shift;
        for (solver, name) in zip(&mut solvers, ["grid", "graph"]) {
            solver.set_all_terminals(source, sink)?;
            let cut = solver.solve()?;
            let ((cost, tolerance), flow) = (evaluate_cut(&cut.sink_side()), cut.flow().to_f64());
            prop_assert!(cost - tolerance <= limit, "{name}: cut {cost:e}, minimum {minimum:e}");
            prop_assert!((flow - cost).abs() <= tolerance, "{name}: flow {flow:e}, cut {cost:e}");
        }
    }
    Ok(())
}
