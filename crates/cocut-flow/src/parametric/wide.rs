//! A problem widened to `i64` or `f64`, so that it can be multiplied by a denominator.

use std::any::Any;

use super::Fraction;
use crate::graph::NewEdge;
use crate::graph::validate::{check_count, check_length};
use crate::{Capacity, CutSolver, Edge, Error, Graph, Place};

/// The operations that differ between rational and float values of the parameter.
pub(super) trait Wide: Capacity {
    /// The denominator must be positive. `None` is overflow, here and below.
    fn divide(numerator: Self::Total, denominator: Self::Total) -> Option<Fraction>;
    /// The factor that makes the problem at this value fit the type.
    fn get_scale(parameter: Fraction) -> Self;
    /// `(net + parameter * slope) * get_scale(parameter)`.
    fn scale_net(parameter: Fraction, net: Self::Total, slope: Self) -> Option<Self>;
    /// Undoes the scaling of a flow, towards zero.
    fn unscale(self, scale: Self) -> Self;
}

impl Wide for i64 {
    fn divide(numerator: i128, denominator: i128) -> Option<Fraction> {
        Fraction::exact(numerator, denominator)
    }

    fn get_scale(parameter: Fraction) -> Self {
        if let Fraction::Exact { denominator, .. } = parameter { denominator } else { 1 }
    }

    fn scale_net(parameter: Fraction, net: i128, slope: Self) -> Option<Self> {
        let Fraction::Exact { numerator, denominator } = parameter else { return None };
        let shift = i128::from(numerator) * i128::from(slope);
        Self::from_total(net.checked_mul(denominator.into())?.checked_add(shift)?)
    }

    fn unscale(self, scale: Self) -> Self {
        self / scale
    }
}

impl Wide for f64 {
    fn divide(numerator: f64, denominator: f64) -> Option<Fraction> {
        // Adding zero makes -0 into 0.
        Self::from_total(numerator / denominator + 0.0).map(Fraction::Rounded)
    }

    fn get_scale(_: Fraction) -> Self {
        1.0
    }

    fn scale_net(parameter: Fraction, net: f64, slope: Self) -> Option<Self> {
        Self::from_total(net + parameter.to_f64() * slope)
    }

    fn unscale(self, _: Self) -> Self {
        self
    }
}

/// The same value, infinite or not. Integers must go to `i64` and floats to `f64`.
pub(super) fn widen<C: Capacity, W: Wide>(value: C) -> W {
    let same = (&value as &dyn Any).downcast_ref().copied();
    same.unwrap_or(if value == C::INFINITE { W::INFINITE } else { W::from_f64(value.to_f64()) })
}

/// Fails unless there is a finite value for each node.
pub(super) fn check_finite<C: Capacity>(
    what: &str,
    values: &[C],
    nodes: usize,
) -> Result<(), Error> {
    check_length(&format!("the array of {what}s"), values.len(), nodes)?;
    match values.iter().position(|&value| value == C::INFINITE || !value.to_f64().is_finite()) {
        Some(node) => Err(Error::Invalid(format!(
            "the {what} of node {node} must be finite, got {}",
            values[node]
        ))),
        None => Ok(()),
    }
}

pub(super) struct WideProblem<W> {
    pub source: Vec<W>,
    pub sink: Vec<W>,
    pub edges: Vec<NewEdge<W>>,
}

impl<W: Wide> WideProblem<W> {
    /// A solver's problem, with those edges whose capacities `keep` accepts.
    pub fn read<C: Capacity>(
        solver: &dyn CutSolver<C>,
        keep: impl Fn(C) -> bool,
    ) -> Result<Self, Error> {
        check_count("nodes", solver.node_count(), Graph::<W>::MAX_NODES)?;
        let mut edges = Vec::new();
        solver.for_each_edge(&mut |Edge { tail, head, forward, backward, .. }| {
            if keep(forward.greater(backward)) && tail != head {
                edges.push((tail as u32, head as u32, widen(forward), widen(backward)));
            }
        });
        check_count("edges", edges.len(), Graph::<W>::MAX_EDGES)?;
        let (source, sink) = solver.all_terminals();
        let [source, sink] = [source, sink].map(|side| side.into_iter().map(widen).collect());
        Ok(Self { source, sink, edges })
    }

    /// The graph of the hard constraints alone, with `net` on the nodes that have none.
    pub fn build_constraints(&self, net: impl Fn(usize) -> W) -> Result<Graph<W>, Error> {
        let hard = |capacity| if capacity == W::INFINITE { capacity } else { W::ZERO };
        let edges: Vec<_> = (self.edges.iter())
            .filter(|edge| edge.2.greater(edge.3) == W::INFINITE)
            .map(|&(tail, head, forward, backward)| (tail, head, hard(forward), hard(backward)))
            .collect();
        let source = (0..self.source.len())
            .map(|node| if self.source[node] == W::INFINITE { W::INFINITE } else { net(node) });
        let sink = self.sink.iter().copied().map(hard).collect();
        Graph::from_valid(source.collect(), sink, edges.into_iter())
    }
}

/// A graph whose edges are multiplied by `scale`. `node_id` maps nodes for error messages.
pub(super) fn build_scaled_graph<W: Wide>(
    [source, sink]: [Vec<W>; 2],
    edges: &[NewEdge<W>],
    scale: W,
    node_id: impl Fn(u32) -> usize,
) -> Result<Graph<W>, Error> {
    let max_capacity = W::LARGEST.unscale(scale);
    let overflows = |capacity| capacity > max_capacity && capacity != W::INFINITE;
    if let Some(edge) = edges.iter().find(|edge| overflows(edge.2) || overflows(edge.3)) {
        return Err(Error::overflow::<W>(Place::Arc(vec![node_id(edge.0)], vec![node_id(edge.1)])));
    }
    let scaled = |capacity| if capacity == W::INFINITE { capacity } else { capacity * scale };
    let edges =
        edges.iter().map(|&(a, b, forward, backward)| (a, b, scaled(forward), scaled(backward)));
    Graph::from_valid(source, sink, edges)
}
