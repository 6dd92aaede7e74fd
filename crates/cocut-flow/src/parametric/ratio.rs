//! The minimum-ratio cut, by Newton's method (Dinkelbach, 1967).
//!
//! If the best region so far has ratio λ, a better one exists exactly when some cut has `cost - λ *
//! weight < 0`. Only terminal capacities depend on λ, so each step is a warm solve.

use std::ops::ControlFlow;

use cocut_core::progress::Observer;

use super::Fraction;
use super::wide::{Wide, WideProblem, build_scaled_graph, check_finite, widen};
use crate::{Capacity, CutSolver, Edge, Error, Place, Progress, Total};

/// The region whose cut costs least for its weight.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RatioCut<C: Capacity> {
    /// The region.
    pub sink_side: Vec<bool>,
    /// The cost of its cut, terminal capacities included.
    pub cost: C::Total,
    /// The sum of its nodes' weights, which is positive.
    pub weight: C::Total,
}

impl<C: Capacity> RatioCut<C> {
    /// The cost over the weight.
    pub fn ratio(&self) -> f64 {
        self.cost.to_f64() / self.weight.to_f64()
    }
}

/// Finds the sink side of positive weight with the least `cut cost / weight`.
///
/// Weights of 1 give the least boundary length for the area. Weights may have either sign: with
/// the divergence of a vector field, this gives the most flux for the boundary length. Keep the
/// region off a grid's border with infinite source capacities, or charge for the border with finite
/// ones; otherwise the whole grid may have no boundary at all.
///
/// Each step is a warm-started solve, and the terminal capacities are restored at the end.
/// It is an error if no sink side has positive weight, or if negative capacities let one of no
/// positive weight have `cost - ratio * weight < 0`.
///
/// ```
/// use cocut_flow::{Graph, parametric};
///
/// // A path of four nodes, the first of which must stay outside.
/// let (source, links) = ([i32::MAX, 0, 0, 0], [9, 4, 5]);
/// let mut path = Graph::from_arrays(&source, &[0; 4], &[0, 1, 2], &[1, 2, 3], &links, &links)?;
/// let best = parametric::minimize_ratio(&mut path, &[1; 4])?;
/// assert_eq!((best.cost, best.weight), (4, 2));
/// assert_eq!(best.sink_side, [false, false, true, true]);
/// # Ok::<(), cocut_flow::Error>(())
/// ```
pub fn minimize_ratio<C: Capacity>(
    solver: &mut dyn CutSolver<C>,
    weights: &[C],
) -> Result<RatioCut<C>, Error> {
    minimize_ratio_with(solver, weights, &mut |_| ControlFlow::Continue(()))
}

/// Like [`minimize_ratio`], with an observer that is called periodically and may cancel it.
#[inline(never)]
pub fn minimize_ratio_with<C: Capacity>(
    solver: &mut dyn CutSolver<C>,
    weights: &[C],
    observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
) -> Result<RatioCut<C>, Error> {
    check_finite("weight", weights, solver.node_count())?;
    let (source, sink) = solver.all_terminals();
    let mut search = RatioSearch { solver, weights, source, sink, observer };
    if const { C::EPSILON == 0.0 } {
        let mut best = search.find_max_weight_region::<i64>()?;
        // Rounded steps give a good initial ratio. The exact steps then converge, even if this
        // call overflows.
        if let Err(Error::Stopped) = search.improve_in_place(&mut best) {
            return Err(Error::Stopped);
        }
        search.improve_exactly(best)
    } else {
        let mut best = search.find_max_weight_region::<f64>()?;
        search.improve_in_place(&mut best)?;
        Ok(search.evaluate_region(best.sink_side))
    }
}

struct RatioSearch<'a, C: Capacity> {
    solver: &'a mut dyn CutSolver<C>,
    weights: &'a [C],
    source: Vec<C>,
    sink: Vec<C>,
    observer: Observer<'a, Progress>,
}

impl<C: Capacity> RatioSearch<'_, C> {
    /// The region of maximum weight that satisfies the hard constraints.
    fn find_max_weight_region<W: Wide>(&self) -> Result<RatioCut<C>, Error> {
        let hard = WideProblem::<W>::read(self.solver, |capacity| capacity == C::INFINITE)?;
        let gain = |node: usize| widen::<C, W>(self.weights[node]).greater(-W::LARGEST);
        let region =
            self.evaluate_region(hard.build_constraints(|node| -gain(node))?.solve()?.sink_side());
        if region.weight <= C::Total::ZERO {
            return Err(Error::Invalid("no sink side of a finite cut has positive weight".into()));
        }
        Ok(region)
    }

    /// Takes steps on the solver itself, with terminal capacities rounded to its type.
    fn improve_in_place(&mut self, best: &mut RatioCut<C>) -> Result<(), Error> {
        let result = self.run_newton_steps(best);
        self.solver.set_all_terminals(&self.source, &self.sink)?;
        result
    }

    fn run_newton_steps(&mut self, best: &mut RatioCut<C>) -> Result<(), Error> {
        loop {
            let ratio = best.ratio();
            let shifted = |(node, (&source, weight)): (usize, (&C, &C))| {
                let shifted = C::from_f64(source.to_f64() - ratio * weight.to_f64());
                let fits = source == C::INFINITE || C::from_total(shifted.total()).is_some();
                let overflow = || Error::overflow::<C>(Place::Node(vec![node]));
                fits.then_some(if source == C::INFINITE { source } else { shifted })
                    .ok_or_else(overflow)
            };
            let source = self.source.iter().zip(self.weights).enumerate().map(shifted);
            let source = source.collect::<Result<Vec<_>, _>>()?;
            self.solver.set_all_terminals(&source, &self.sink)?;
            let cut = self.solver.solve_with(self.observer)?;

            // The flow gives the region's cost without a pass over the edges.
            let (mut cost, sink_side) = (cut.flow(), cut.sink_side());
            let (mut weight, mut size) = (C::Total::ZERO, best.cost.to_f64().abs());
            for node in (0..source.len()).filter(|&node| sink_side[node]) {
                cost += self.source[node].total() - source[node].total();
                weight += self.weights[node].total();
                size += source[node].to_f64().abs() + (ratio * self.weights[node].to_f64()).abs();
            }
            let gain = ratio * weight.to_f64() - cost.to_f64();
            if gain <= 16.0 * C::EPSILON.max(f64::EPSILON) * (size + cost.to_f64().abs()) {
                return Ok(());
            }
            // Rounding must not make a cost of zero negative, which would favour negative weights.
            *best = Self::check_positive_weight(match cost < C::Total::ZERO {
                true => self.evaluate_region(sink_side),
                false => RatioCut { sink_side, cost, weight },
            })?;
        }
    }

    /// Takes steps on a copy that is multiplied by the ratio's denominator.
    fn improve_exactly(&mut self, mut best: RatioCut<C>) -> Result<RatioCut<C>, Error> {
        let problem = WideProblem::<i64>::read(self.solver, |capacity| capacity > C::ZERO)?;
        let overflow = |node| Error::overflow::<i64>(Place::Node(vec![node]));
        loop {
            let inside = best.sink_side.iter().position(|&inside| inside).unwrap_or(0);
            let parameter = Fraction::exact(-best.cost.to_i128(), best.weight.to_i128());
            let parameter = parameter.ok_or_else(|| overflow(inside))?;
            let scaled = |capacities: &[i64], moves: bool| {
                let scale = |(node, &capacity): (usize, &i64)| {
                    let slope = if moves { widen(self.weights[node]) } else { 0 };
                    let hard = (capacity == i64::INFINITE).then_some(capacity);
                    hard.or(i64::scale_net(parameter, capacity.into(), slope))
                        .ok_or_else(|| overflow(node))
                };
                capacities.iter().enumerate().map(scale).collect::<Result<Vec<_>, _>>()
            };
            let scale = i64::get_scale(parameter);
            let terminals = [scaled(&problem.source, true)?, scaled(&problem.sink, false)?];
            let mut graph = build_scaled_graph(terminals, &problem.edges, scale, |v| v as usize)?;
            let cut = graph.solve_with(self.observer)?;
            if cut.flow() >= 0 {
                return Ok(best);
            }
            best = Self::check_positive_weight(self.evaluate_region(cut.sink_side()))?;
        }
    }

    fn check_positive_weight(better: RatioCut<C>) -> Result<RatioCut<C>, Error> {
        if better.weight > C::Total::ZERO {
            return Ok(better);
        }
        let RatioCut { cost, weight, .. } = better;
        Err(Error::Invalid(format!(
            "a sink side of weight {weight} costs {cost}, so cuts cannot find the least ratio; \
             make all capacities non-negative"
        )))
    }

    fn evaluate_region(&self, sink_side: Vec<bool>) -> RatioCut<C> {
        let (mut cost, mut weight) = (C::Total::ZERO, C::Total::ZERO);
        for (node, &inside) in sink_side.iter().enumerate() {
            cost += if inside { self.source[node] } else { self.sink[node] }.total();
            weight += if inside { self.weights[node] } else { C::ZERO }.total();
        }
        self.solver.for_each_edge(&mut |Edge { tail, head, forward, backward, .. }| {
            if sink_side[tail] != sink_side[head] {
                cost += if sink_side[head] { forward } else { backward }.total();
            }
        });
        RatioCut { sink_side, cost, weight }
    }
}
