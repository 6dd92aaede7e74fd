//! Dual decomposition into spanning forests (Komodakis, Paragios and Tziritas, PAMI 2011).
//!
//! Each forest has a copy of every variable, and is minimised exactly by dynamic programming.
//! Invariants: each edge is in one forest, and the copies of each multiplier sum to zero.

use std::hint::select_unpredictable;
use std::iter::zip;

use cocut_core::dispatch;
use cocut_dual::{Ascent, Failure, Method, Multipliers, Problem, Subgradient, Subproblem};
use fearless_simd::{Level, Simd};

use super::message::MessageKernel;
use super::simd::Rows;
use super::terms::{Terms, has_edge_tables};
use super::trws::{estimate_bytes, estimate_work};
use crate::cost::is_integer;
use crate::energy::{HalfEdge, Model, Topology};
use crate::error::{check_count, product};
use crate::moves::fuse_proposal;
use crate::run::{Run, replace_forbidden_labels};
use crate::{Label, Result, StopReason, Wide};

struct Forest<'t> {
    terms: &'t Terms<'t, f64>,
    /// Every variable with the link to its parent, parents first.
    order: Vec<(usize, Option<HalfEdge>)>,
    /// The index of this forest's first multiplier, and its fraction of the unary costs.
    first: usize,
    fraction: f64,
    multiplier_count: usize,
    /// The minimum cost of each variable's subtree, for each label.
    subtrees: Rows<f64>,
    labels: Vec<Label>,
}

impl Forest<'_> {
    #[inline(always)]
    fn minimize<S: Simd>(&mut self, simd: S, multipliers: &[f64]) -> f64 {
        let (terms, unary) = (self.terms, self.terms.space);
        for variable in 0..self.labels.len() {
            let row = self.subtrees.row_mut(variable);
            row.copy_from_slice(terms.unaries.row(variable));
            let duals = &multipliers[self.first..][unary.span(variable)];
            row.iter_mut().zip(duals).for_each(|(cost, dual)| *cost = *cost * self.fraction + dual);
        }
        let (mut kernel, mut message) =
            (MessageKernel::new(unary.max_count), vec![0.0; unary.max_count + 8]);
        let mut total = 0.0;
        for &(variable, link) in self.order.iter().rev() {
            let (row, Some(link)) = (self.subtrees.row(variable), link) else { continue };
            kernel.costs(row.len()).copy_from_slice(row);
            total += kernel.send(simd, terms, variable, link, &mut message);
            zip(self.subtrees.row_mut(link.other()), &message).for_each(|(sum, m)| *sum += m);
        }
        for &(variable, link) in &self.order {
            let costs = &mut message[..unary.count(variable)];
            costs.copy_from_slice(&self.subtrees.row(variable)[..costs.len()]);
            if let Some(link) = link {
                let other = self.labels[link.other()];
                terms.pair_costs.add_row(variable, link, terms.penalty, other, costs);
            }
            let (mut label, mut cost) = (0, f64::INFINITY);
            for (candidate, &sum) in costs.iter().enumerate() {
                (label, cost) = select_unpredictable(sum < cost, (candidate, sum), (label, cost));
            }
            self.labels[variable] = label as Label;
            total += if link.is_none() { cost } else { 0.0 };
        }
        total
    }

    /// How much rounding at the scale of the multipliers can raise this forest's minimum.
    fn estimate_multiplier_error(&self, multipliers: &[f64]) -> f64 {
        let block = &multipliers[self.first..][..self.multiplier_count];
        let mut error =
            (16.0 + (block.len() as f64).sqrt()) * f64::EPSILON * compute_l1_norm(block);
        // The copies of a multiplier sum to zero only up to rounding. The first forest subtracts
        // that.
        if self.first == 0 {
            let mut sums = [0.0; 256];
            for start in (0..block.len()).step_by(sums.len()) {
                sums.fill(0.0);
                for copy in multipliers.chunks_exact(block.len()) {
                    sums.iter_mut().zip(&copy[start..]).for_each(|(sum, value)| *sum += value);
                }
                error += compute_l1_norm(&sums);
            }
        }
        error
    }
}

/// Independent partial sums let this loop auto-vectorise.
fn compute_l1_norm(values: &[f64]) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let add_block =
        |sums: [f64; 8], block: &[f64; 8]| std::array::from_fn(|i| sums[i] + block[i].abs());
    blocks.iter().fold([0.0; 8], add_block).iter().chain(rest).map(|value| value.abs()).sum()
}

impl Subproblem for Forest<'_> {
    fn solve(&mut self, duals: &[f64], subgradient: &mut Subgradient) -> Result<f64, Failure> {
        let value = dispatch!(Level::new(), simd => self.minimize(simd, duals));
        let starts = (0..).map(|p| self.first + self.terms.space.span(p).start);
        subgradient.extend(zip(&self.labels, starts).map(|(&l, start)| (start + l as usize, 1.0)));
        Ok(value - self.estimate_multiplier_error(duals))
    }
}

struct Decomposition<'t> {
    forests: Vec<Forest<'t>>,
    /// The energy of a feasible labelling, less the constant term.
    evaluate: &'t dyn Fn(&[Label]) -> Option<f64>,
}

impl<'t> Problem for Decomposition<'t> {
    type Subproblem = Forest<'t>;
    type Primal = Vec<Label>;

    fn subproblems(&mut self) -> &mut [Forest<'t>] {
        &mut self.forests
    }

    fn recover(&mut self, _: &[f64], _: f64) -> Result<Option<(Vec<Label>, f64)>, Failure> {
        let feasible = self.forests.iter().filter_map(|f| Some((f, (self.evaluate)(&f.labels)?)));
        let best = feasible.min_by(|a, b| a.1.total_cmp(&b.1));
        Ok(best.map(|(forest, energy)| (forest.labels.clone(), energy)))
    }
}

/// Covers the edges by forests: a grid's by the lines along each offset, and others greedily.
fn build_forests<W: Wide>(model: &Model<W>) -> Vec<Vec<(usize, Option<HalfEdge>)>> {
    let (variables, adjacency) = (model.variable_count(), model.adjacency());
    let is_grid = matches!(model.structure.topology, Topology::Grid { .. });
    let (mut covered, mut remaining) =
        (vec![false; model.structure.edge_count()], adjacency.edge_count());
    let mut forests = Vec::new();
    while remaining > 0 || forests.is_empty() {
        let (mut seen, mut order, mut pending) = (vec![false; variables], Vec::new(), Vec::new());
        for root in 0..variables {
            pending.push((root, None::<HalfEdge>));
            while let Some((variable, parent)) = pending.pop() {
                if std::mem::replace(&mut seen[variable], true) {
                    continue;
                }
                order.push((variable, parent));
                parent.inspect(|link| (covered[link.edge()], remaining) = (true, remaining - 1));
                let is_uncovered = |link: &&HalfEdge| {
                    !covered[link.edge()] && (!is_grid || link.edge() / variables == forests.len())
                };
                let children = adjacency.links(variable).iter().filter(is_uncovered);
                pending.extend(children.map(|link| (link.other(), Some(link.reversed(variable)))));
            }
        }
        forests.push(order);
    }
    forests
}

pub fn solve_dual<W: Wide>(run: &mut Run<W>, iterations: Option<usize>) -> Result<StopReason> {
    let (model, variables) = (run.model, run.labels.len());
    let len = model.unary.total_count(variables);
    let orders = build_forests(model);
    let count = orders.len();
    let bytes =
        product([56, count, len]) + if has_edge_tables(model) { estimate_bytes(model) } else { 0 };
    check_count("bytes of multipliers (see `memory_limit`)", bytes, run.options.memory_limit)?;
    let (terms, offset) = Terms::new(model)?;
    let forest = |(index, order)| {
        let subtrees = Rows::zeroed((0..variables).map(|p| model.unary.count(p)))?;
        let (first, fraction, labels) = (index * len, 1.0 / count as f64, vec![0; variables]);
        Ok(Forest {
            terms: &terms,
            order,
            first,
            fraction,
            multiplier_count: len,
            subtrees,
            labels,
        })
    };
    let forests = orders.into_iter().enumerate().map(forest).collect::<Result<_>>()?;
    let evaluate = &|labels: &[Label]| {
        Some((model.compute_energy(labels).get_finite_value()? - offset.base).to_f64())
    };
    let mut problem = Decomposition { forests, evaluate };
    let mut multipliers = Multipliers::new(count * len);
    multipliers.sum_to_zero(&(0..count).map(|index| index * len).collect::<Vec<_>>(), len)?;
    let mut options = cocut_dual::Options {
        iterations: iterations.unwrap_or(((2e9 / estimate_work(model)) as usize).clamp(100, 1000)),
        absolute_gap: if is_integer::<W>() { 0.5 } else { 0.0 },
        ..Default::default()
    };
    if count * len > 2000 {
        options.method = Method::Subgradient(Ascent::default());
    }
    let safe_bound = |bound: f64| {
        bound - 16.0 * offset.rounding - bound.abs() * f64::EPSILON * (count * len) as f64
    };
    let solution = cocut_dual::maximize_with(&mut problem, &multipliers, &options, |progress| {
        run.raise_bound(offset.base, safe_bound(progress.lower_bound));
        run.report("dual", progress.iteration)
    })?;
    offset.check_feasible(safe_bound(solution.lower_bound))?;
    run.raise_bound(offset.base, safe_bound(solution.lower_bound));
    solution.primal.inspect(|labels| run.submit(labels));
    // Each forest's labels are optimal for its own edges, so they are good fusion proposals.
    for forest in &mut problem.forests {
        replace_forbidden_labels(model, &mut forest.labels)?;
        fuse_proposal(run, &forest.labels, "fusion", 0)?;
    }
    Ok(match solution.stop {
        cocut_dual::StopReason::IterationLimit => StopReason::IterationLimit,
        _ => StopReason::Converged,
    })
}
