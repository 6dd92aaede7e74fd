//! All nested minimum cuts, by divide and conquer (Eisner and Severance, 1976; Gallo, Grigoriadis
//! and Tarjan, 1989).
//!
//! A *subproblem* is a connected set of nodes whose breakpoints lie in one range of the parameter,
//! with every other node contracted into a terminal. It is solved at the parameter where its two
//! trivial cuts cost the same. If no cut is cheaper, that value is the breakpoint of all its nodes.
//! Otherwise the minimum cut splits it into subproblems, which inherit its residual graph.

use std::ops::ControlFlow;

use cocut_core::progress::{Observer, Reporter};
use rayon::prelude::*;

use super::fraction::{Fraction, ROUNDING};
use super::wide::{Wide, WideProblem, build_scaled_graph, check_finite, widen};
use crate::graph::NewEdge;
use crate::solver::report_round;
use crate::{Capacity, CutSolver, EdgeId, Error, Graph, Place, Progress, Total};

/// The minimum cuts for every value of the parameter. Their sink sides shrink as it rises.
///
/// With `k` breakpoints there are `k + 1` cuts: cut `i` is minimal from breakpoint `i - 1` to
/// breakpoint `i`. Among tied cuts, each has the smallest sink side.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CutFamily {
    /// The values at which the cut changes, in ascending order.
    pub breakpoints: Vec<Fraction>,
    /// For each node, the number of cuts that have it on the sink side. Those are the first ones.
    pub sink_side_counts: Vec<u32>,
}

impl CutFamily {
    /// The sink side of one cut, from 0 to the number of breakpoints.
    pub fn sink_side(&self, cut: usize) -> Vec<bool> {
        let cut = cut.min(self.breakpoints.len());
        self.sink_side_counts.iter().map(|&count| cut < count as usize).collect()
    }

    /// The sink side of the minimum cut at one value of the parameter.
    pub fn sink_side_at(&self, parameter: f64) -> Vec<bool> {
        self.sink_side(self.breakpoints.partition_point(|point| point.to_f64() <= parameter))
    }

    /// For each node, the value below which it is on the sink side: minus infinity if it never is,
    /// and infinity if it always is.
    pub fn node_breakpoints(&self) -> Vec<f64> {
        let value = |&count: &u32| match (count as usize).checked_sub(1) {
            None => f64::NEG_INFINITY,
            Some(last) => {
                self.breakpoints.get(last).map_or(f64::INFINITY, |parameter| parameter.to_f64())
            }
        };
        self.sink_side_counts.iter().map(value).collect()
    }
}

/// Finds the minimum cuts for every λ, where each node's source capacity gains `λ * slopes[node]`.
///
/// Slopes must not be negative. The solver is only read, not solved.
/// Integer problems are multiplied by sums of slopes, and must then fit an `i64`.
///
/// ```
/// use cocut_flow::{Graph, parametric};
///
/// let graph = Graph::<i32>::from_arrays(&[0, 0], &[1, 9], &[0], &[1], &[2], &[2])?;
/// let family = parametric::all_cuts(&graph, &[2, 1])?;
/// assert_eq!(family.breakpoints[0].to_string(), "3/2");
/// assert_eq!(family.node_breakpoints(), [1.5, 7.0]);
/// assert_eq!(family.sink_side_at(4.0), [false, true]);
/// # Ok::<(), cocut_flow::Error>(())
/// ```
pub fn all_cuts<C: Capacity>(solver: &dyn CutSolver<C>, slopes: &[C]) -> Result<CutFamily, Error> {
    all_cuts_with(solver, slopes, &mut |_| ControlFlow::Continue(()))
}

/// Like [`all_cuts`], with an observer that is called after each level of splits and may stop it.
pub fn all_cuts_with<C: Capacity>(
    solver: &dyn CutSolver<C>,
    slopes: &[C],
    observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
) -> Result<CutFamily, Error> {
    check_finite("slope", slopes, solver.node_count())?;
    if let Some(node) = slopes.iter().position(|&slope| slope < C::ZERO) {
        let message =
            format!("the slope of node {node} must be non-negative, got {}", slopes[node]);
        return Err(Error::Invalid(message));
    }
    let (exists, slopes) = (|capacity| capacity > C::ZERO, slopes.iter().copied());
    if const { C::EPSILON == 0.0 } {
        divide_and_conquer::<i64>(
            WideProblem::read(solver, exists)?,
            slopes.map(widen).collect(),
            observer,
        )
    } else {
        divide_and_conquer::<f64>(
            WideProblem::read(solver, exists)?,
            slopes.map(widen).collect(),
            observer,
        )
    }
}

#[inline(never)]
fn divide_and_conquer<W: Wide>(
    problem: WideProblem<W>,
    slopes: Vec<W>,
    observer: Observer<'_, Progress>,
) -> Result<CutFamily, Error> {
    const NEVER: u8 = 0;
    const ALWAYS: u8 = 2;
    let [first, last] = compute_extreme_cuts(&problem, &slopes)?;
    let ranks: Vec<u8> = first.iter().zip(last).map(|(&a, b)| u8::from(a) + u8::from(b)).collect();
    let WideProblem { source, sink, edges } = problem;
    let nodes = (0..).zip(slopes).zip(source.into_iter().zip(sink));
    let nodes = nodes.map(|((id, slope), (s, t))| Node { id, slope, net: s.total() - t.total() });
    let root_problem = Subproblem { nodes: nodes.collect(), edges, range: [f64::MIN, f64::MAX] };
    let range = root_problem.range;
    let mut subproblems =
        root_problem.split(&ranks, |rank| (rank != NEVER && rank != ALWAYS).then_some(range));

    let (mut node_breakpoints, mut reporter) = (Vec::new(), Reporter::new(observer));
    while !subproblems.is_empty() {
        let outcomes: Vec<_> =
            std::mem::take(&mut subproblems).into_par_iter().map(Subproblem::solve).collect();
        for outcome in outcomes {
            match outcome? {
                Outcome::Breakpoint(parameter, nodes) => {
                    node_breakpoints.extend(nodes.iter().map(|v| (parameter, v.id)))
                }
                Outcome::Split(children) => subproblems.extend(children),
            }
        }
        report_round(&mut reporter)?;
    }

    node_breakpoints.par_sort_unstable_by(|a, b| a.0.compare(b.0));
    let (mut breakpoints, mut counts) = (Vec::new(), vec![0; ranks.len()]);
    for group in node_breakpoints.chunk_by(|a, b| a.0.is_approximately(b.0)) {
        breakpoints.push(group[0].0);
        group.iter().for_each(|&(_, node)| counts[node as usize] = breakpoints.len() as u32);
    }
    for (count, _) in counts.iter_mut().zip(ranks).filter(|(_, rank)| *rank == ALWAYS) {
        *count = breakpoints.len() as u32 + 1;
    }
    Ok(CutFamily { breakpoints, sink_side_counts: counts })
}

/// The sink sides as the parameter goes to minus infinity and to infinity.
fn compute_extreme_cuts<W: Wide>(
    problem: &WideProblem<W>,
    slopes: &[W],
) -> Result<[Vec<bool>; 2], Error> {
    let mut constraints = problem.build_constraints(|_| W::ZERO)?;
    let forced = constraints.solve()?;
    let (to_source, to_sink) = (forced.source_side(), forced.sink_side());
    let nodes = || 0..slopes.len();
    if nodes().all(|node| slopes[node] > W::ZERO || to_source[node] || to_sink[node]) {
        return Ok([to_source.iter().map(|forced| !forced).collect(), to_sink]);
    }
    let force_nodes = |capacities: &[W], is_forced: &[bool]| {
        let moves = |node: usize| slopes[node] > W::ZERO && !is_forced[node];
        nodes().map(|node| if moves(node) { W::INFINITE } else { capacities[node] }).collect()
    };
    let sink_side = |source, sink| {
        let mut graph = Graph::from_valid(source, sink, problem.edges.iter().copied())?;
        graph.solve().map(|cut| cut.sink_side())
    };
    Ok([
        sink_side(problem.source.clone(), force_nodes(&problem.sink, &to_source))?,
        sink_side(force_nodes(&problem.source, &to_sink), problem.sink.clone())?,
    ])
}

struct Node<W: Wide> {
    id: u32,
    /// The source capacity minus the sink capacity, at parameter zero.
    net: W::Total,
    slope: W,
}

struct Subproblem<W: Wide> {
    nodes: Vec<Node<W>>,
    edges: Vec<NewEdge<W>>,
    /// The range of its breakpoints. They are clamped to it, so that the cuts nest despite
    /// rounding.
    range: [f64; 2],
}

enum Outcome<W: Wide> {
    Breakpoint(Fraction, Vec<Node<W>>),
    Split(Vec<Subproblem<W>>),
}

impl<W: Wide> Subproblem<W> {
    fn solve(mut self) -> Result<Outcome<W>, Error> {
        let zero = W::Total::ZERO;
        let overflow = |node: &Node<W>| Error::overflow::<W>(Place::Node(vec![node.id as usize]));
        let net: W::Total = self.nodes.iter().map(|node| node.net).sum();
        let slope: W::Total = self.nodes.iter().map(|node| node.slope.total()).sum();
        let [low, high] = self.range;
        if slope == zero {
            // Only rounding errors create a subproblem of zero slope.
            let parameter =
                if (net > zero && low > f64::MIN) || high == f64::MAX { low } else { high };
            return Ok(Outcome::Breakpoint(Fraction::Rounded(parameter), self.nodes));
        }
        let parameter = match W::divide(-net, slope).ok_or_else(|| overflow(&self.nodes[0]))? {
            Fraction::Rounded(parameter) => Fraction::Rounded(parameter.clamp(low, high)),
            exact => exact,
        };
        if self.nodes.len() == 1 {
            return Ok(Outcome::Breakpoint(parameter, self.nodes));
        }

        let scaled =
            |v: &Node<W>| W::scale_net(parameter, v.net, v.slope).ok_or_else(|| overflow(v));
        let source = self.nodes.iter().map(scaled).collect::<Result<Vec<_>, _>>()?;
        let (sink, scale) = (vec![W::ZERO; source.len()], W::get_scale(parameter));
        let name = |node| self.nodes[node as usize].id as usize;
        let mut graph = build_scaled_graph([source, sink], &self.edges, scale, name)?;
        let cut = graph.solve().map_err(|error| match error {
            Error::Overflow { .. } => overflow(&self.nodes[0]),
            other => other,
        })?;
        let ranks: Vec<u8> = cut.sink_side().into_iter().map(u8::from).collect();
        let on_sink_side = || self.nodes.iter().zip(&ranks).filter(|(_, rank)| **rank == 1);
        let size = |v: &Node<W>| v.net.to_f64().abs() + parameter.to_f64().abs() * v.slope.to_f64();
        let rounding =
            ROUNDING.min(W::EPSILON * 1e3) * on_sink_side().map(|v| size(v.0)).sum::<f64>();
        if cut.flow().to_f64() >= -rounding || ranks.iter().all(|&rank| rank == ranks[0]) {
            return Ok(Outcome::Breakpoint(parameter, self.nodes));
        }

        self.convert_to_residual_graph(&graph, scale, &ranks)?;
        drop(graph);
        let ranges = [[low, parameter.to_f64()], [parameter.to_f64(), high]];
        Ok(Outcome::Split(self.split(&ranks, |rank| Some(ranges[usize::from(rank)]))))
    }

    /// Replaces the subproblem by its residual graph, which has the same minimum cuts.
    fn convert_to_residual_graph(
        &mut self,
        graph: &Graph<W>,
        scale: W,
        ranks: &[u8],
    ) -> Result<(), Error> {
        for (id, (tail, head, forward, backward)) in (0..).zip(&mut self.edges) {
            let (tail, head) = (*tail as usize, *head as usize);
            let flow = graph.edge(EdgeId(id))?.flow;
            if flow == W::ZERO || ranks[tail] != ranks[head] {
                continue;
            }
            let flow = flow.unscale(scale).total();
            let residual = |capacity: W, flow| match capacity == W::INFINITE {
                true => Some(capacity),
                false => W::from_total(capacity.total() - flow),
            };
            if let Some(residuals) = residual(*forward, flow).zip(residual(*backward, -flow)) {
                (*forward, *backward) = residuals;
                self.nodes[tail].net -= flow;
                self.nodes[head].net += flow;
            }
        }
        Ok(())
    }

    /// The connected components of each rank that has a range. Lower ranks leave the sink side
    /// first, so an edge between ranks acts as a terminal capacity at each end.
    fn split(mut self, ranks: &[u8], range: impl Fn(u8) -> Option<[f64; 2]>) -> Vec<Self> {
        let mut parents: Vec<u32> = (0..self.nodes.len() as u32).collect();
        for &(tail, head, forward, backward) in &self.edges {
            let (tail, head) = (tail as usize, head as usize);
            if ranks[tail] == ranks[head] {
                let (a, b) = (find_root(&mut parents, tail), find_root(&mut parents, head));
                parents[a.max(b)] = a.min(b) as u32;
            } else {
                let flow = if ranks[tail] < ranks[head] { forward } else { -backward };
                self.nodes[tail].net -= flow.total();
                self.nodes[head].net += flow.total();
            }
        }

        // A node's parent has a lower index, so one pass assigns each node its component and its
        // index there.
        let mut subproblems: Vec<Self> = Vec::new();
        let mut locations = vec![(u32::MAX, 0); self.nodes.len()];
        for (index, node) in self.nodes.into_iter().enumerate() {
            let Some(range) = range(ranks[index]) else { continue };
            if parents[index] as usize == index {
                locations[index].0 = subproblems.len() as u32;
                subproblems.push(Self { nodes: Vec::new(), edges: Vec::new(), range });
            }
            let subproblem = locations[parents[index] as usize].0;
            locations[index] = (subproblem, subproblems[subproblem as usize].nodes.len() as u32);
            subproblems[subproblem as usize].nodes.push(node);
        }
        for (tail, head, forward, backward) in self.edges {
            let (tail, head) = (locations[tail as usize], locations[head as usize]);
            if let Some(subproblem) =
                subproblems.get_mut(tail.0 as usize).filter(|_| tail.0 == head.0)
            {
                subproblem.edges.push((tail.1, head.1, forward, backward));
            }
        }
        subproblems
    }
}

/// The lowest node of a node's component, by union-find with path halving.
fn find_root(parents: &mut [u32], mut node: usize) -> usize {
    while parents[node] as usize != node {
        parents[node] = parents[parents[node] as usize];
        node = parents[node] as usize;
    }
    node
}
