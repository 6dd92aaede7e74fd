//! Small float energies with [costs of mixed scales](mixed_scale_costs), and exact checks on them.

use cocut_mrf::{Cost, Energy, Error, FactorGraph, Label, Options, Pairwise, Solution, Solver};
use cocut_mrf::{StopReason, Structure, Unary, minimize, minimize_factors};
use ndarray::Array2;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::TestCaseResult;

use super::list_labellings;
use crate::scales::{ExactSum, mixed_scale_costs};

/// A pairwise energy on a grid of up to 2 x 3 variables. Every number is exact in `f32`.
#[derive(Clone, Debug)]
pub struct MixedScaleEnergy {
    shape: [usize; 2],
    is_grid: bool,
    unary: Array2<f64>,
    prior: PriorKind,
    /// A table for each edge of the grid. All are equal unless `prior` is `PerEdge`.
    tables: Vec<Array2<f64>>,
    weights: Vec<f64>,
    label_costs: Vec<f64>,
    start: Option<Vec<Label>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum PriorKind {
    Potts,
    Linear,
    Quadratic,
    /// A convex function of the label difference, whose slopes have mixed scales.
    ConvexTable,
    Table,
    PerEdge,
    Function,
}

/// A factor graph of five variables.
#[derive(Clone, Debug)]
pub struct MixedScaleFactors {
    label_counts: Vec<usize>,
    /// Each factor's scope and costs.
    factors: Vec<(Vec<usize>, Vec<f64>)>,
}

/// [`mixed_scale_costs`], of which some are infinite in a third of the cases.
fn costs_with_infinities(len: usize) -> impl Strategy<Value = Vec<f64>> {
    (mixed_scale_costs(len), 0..3, vec(0..len, len / 12)).prop_map(|(mut costs, kind, indices)| {
        indices.iter().filter(|_| kind == 0).for_each(|&index| costs[index] = f64::INFINITY);
        costs
    })
}

/// Energies with every kind of prior, and mixed scales in any of their arrays.
pub fn energies() -> impl Strategy<Value = MixedScaleEnergy> {
    use PriorKind::*;
    let priors = select(&[Potts, Linear, Quadratic, ConvexTable, Table, PerEdge, Function][..]);
    (1..=2usize, 1..=3usize, 2..=4usize, priors).prop_flat_map(|(height, width, labels, prior)| {
        let (count, edge_count) = (height * width, 2 * height * width);
        let table_count = if prior == PerEdge { edge_count } else { 1 };
        let len = (count + 1 + table_count * labels) * labels + edge_count;
        let start = proptest::option::of(vec(0..labels as Label, count));
        let inputs = (costs_with_infinities(len), any::<[bool; 5]>(), start);
        inputs.prop_map(move |(costs, flags, start)| {
            let mut costs = costs.into_iter();
            let mut take_costs = |len| Vec::from_iter(costs.by_ref().take(len));
            let to_magnitude = |cost: f64| if cost.is_finite() { cost.abs() } else { 1.0 };
            let unary =
                Array2::from_shape_vec((count, labels), take_costs(count * labels)).unwrap();
            let make_table = |_| {
                let raw = take_costs(labels * labels);
                Array2::from_shape_fn((labels, labels), |(a, b)| match (prior, a.abs_diff(b)) {
                    (Potts, gap) => gap.min(1) as f64,
                    (Linear, gap) => gap as f64,
                    (Quadratic, gap) => (gap * gap) as f64,
                    (ConvexTable, gap) => {
                        let ramps = (0..gap).map(|i| (gap - i) as f64 * to_magnitude(raw[i]));
                        f64::from(ramps.fold(0.0, |sum, ramp| sum + ramp) as f32)
                    }
                    _ => raw[a * labels + b],
                })
            };
            let tables = Vec::from_iter((0..table_count).map(make_table));
            let tables = tables.into_iter().cycle().take(edge_count).collect();
            let [is_grid, is_weighted, label_cost_flags @ ..] = flags;
            let is_weighted = is_weighted || matches!(prior, Potts | Linear | Quadratic);
            let to_weight = |cost| if is_weighted { to_magnitude(cost) } else { 1.0 };
            let weights = take_costs(edge_count).into_iter().map(to_weight).collect();
            let to_label_cost =
                |cost| if label_cost_flags == [true; 3] { to_magnitude(cost) } else { 0.0 };
            let label_costs = take_costs(labels).into_iter().map(to_label_cost).collect();
            let shape = [height, width];
            MixedScaleEnergy { shape, is_grid, unary, prior, tables, weights, label_costs, start }
        })
    })
}

/// Factor graphs with up to six factors of up to four variables, half of them binary.
pub fn factor_graphs() -> impl Strategy<Value = MixedScaleFactors> {
    let label_counts = (2..=3usize).prop_flat_map(|max_count| vec(1..=max_count, 5));
    let scopes = vec(subsequence(vec![0, 1, 2, 3, 4], 0..=4).prop_shuffle(), 1..=6);
    (label_counts, scopes).prop_flat_map(|(label_counts, scopes)| {
        let count_entries = |scope: &Vec<usize>| scope.iter().map(|&p| label_counts[p]).product();
        let lengths: Vec<usize> = scopes.iter().map(count_entries).collect();
        costs_with_infinities(lengths.iter().sum()).prop_map(move |costs| {
            let mut costs = costs.into_iter();
            let tables = lengths.iter().map(|&len| costs.by_ref().take(len).collect());
            let factors = scopes.iter().cloned().zip(tables).collect();
            MixedScaleFactors { label_counts: label_counts.clone(), factors }
        })
    })
}

impl MixedScaleEnergy {
    /// The ends of each edge of the grid. One that leaves the grid is a self-loop.
    fn list_edges(&self) -> impl Iterator<Item = [usize; 2]> {
        let (count, width) = (self.unary.nrows(), self.shape[1]);
        let down = (0..count).map(move |p| [p, if p + width < count { p + width } else { p }]);
        down.chain((0..count).map(move |p| [p, p + usize::from((p + 1) % width != 0)]))
    }

    fn build_energy<C: Cost>(&self) -> Result<Energy<'static, C>, Error> {
        let structure = match self.is_grid {
            true => Structure::grid(&self.shape)?,
            false => Structure::graph(self.unary.nrows(), Vec::from_iter(self.list_edges()))?,
        };
        let (one, table) = (C::from_f64(1.0), self.tables[0].mapv(C::from_f64));
        let pairwise = match self.prior {
            PriorKind::Linear | PriorKind::Quadratic if self.weights[0] > 0.5 => {
                Pairwise::Table(table)
            }
            PriorKind::Potts => Pairwise::Potts(one),
            PriorKind::Linear => Pairwise::Linear(one),
            PriorKind::Quadratic => Pairwise::Quadratic(one),
            PriorKind::ConvexTable | PriorKind::Table => Pairwise::Table(table),
            PriorKind::PerEdge => {
                Pairwise::PerEdge(self.tables.iter().map(|table| table.mapv(C::from_f64)).collect())
            }
            PriorKind::Function => {
                Pairwise::from_fn(move |_, _, a, b| table[[a as usize, b as usize]])
            }
        };
        let cast = |costs: &[f64]| Vec::from_iter(costs.iter().copied().map(C::from_f64));
        Energy::new(structure, Unary::dense(self.unary.mapv(C::from_f64)), pairwise)?
            .with_weights(&cast(&self.weights))?
            .with_label_costs(&cast(&self.label_costs))
    }

    /// A product of two `f32` values is exact in `f64`, so each term is.
    fn list_terms(&self, labels: &[Label]) -> Vec<f64> {
        let unary = labels.iter().enumerate().map(|(p, &label)| self.unary[[p, label as usize]]);
        let edges = self.list_edges().zip(&self.weights).zip(&self.tables);
        let edges = edges.filter(|&(([p, q], &weight), _)| p != q && weight != 0.0);
        let pairs = edges.map(|((ends, w), table)| w * table[ends.map(|p| labels[p] as usize)]);
        let used = (0..).zip(&self.label_costs).filter(|(label, _)| labels.contains(label));
        unary.chain(pairs).chain(used.map(|(_, &cost)| cost)).collect()
    }

    /// Solves the energy in the cost type `C`, and checks the result against brute force.
    ///
    /// The problem has its own `start`, which replaces that of `options`.
    pub fn check_solver<C: Cost<Wide = f64>>(&self, options: &Options) -> TestCaseResult {
        let energy = self.build_energy::<C>()?;
        let has_label_costs = self.label_costs.iter().any(|&cost| cost > 0.0);
        if options.solver == Solver::Ishikawa && (has_label_costs || !energy.is_convex()) {
            return Ok(());
        }
        let result = minimize(&energy, &Options { start: self.start.clone(), ..options.clone() });
        let label_counts = vec![self.unary.ncols(); self.unary.nrows()];
        let is_convex = matches!(self.prior, PriorKind::Linear | PriorKind::Quadratic);
        let is_exact = is_convex
            && !has_label_costs
            && matches!(options.solver, Solver::Auto | Solver::Ishikawa);
        let list_terms = |labels: &[Label]| self.list_terms(labels);
        check_result(result, &label_counts, &list_terms, self.start.as_deref(), is_exact)
    }
}

impl MixedScaleFactors {
    /// Solves the factor graph, and checks the result against brute force.
    pub fn check_solver(&self, options: &Options) -> TestCaseResult {
        let mut graph = FactorGraph::new(self.label_counts.clone())?;
        for (scope, costs) in &self.factors {
            graph.add_factor(scope, costs.clone())?;
        }
        let list_terms = |labels: &[Label]| {
            let append = |index, &p: &usize| index * self.label_counts[p] + labels[p] as usize;
            self.factors.iter().map(|(scope, costs)| costs[scope.iter().fold(0, append)]).collect()
        };
        let is_exact = self.factors.len() == 1 && options.solver == Solver::Auto;
        let result = minimize_factors(&graph, options);
        check_result(result, &self.label_counts, &list_terms, None, is_exact)
    }
}

/// Checks that the energy is accurate and no worse than `start`'s, and that the bound is valid with
/// no tolerance. If the result claims to be optimal or the solver `is_exact`, it must be optimal up
/// to a tolerance that is relative to the optimum's own terms.
fn check_result(
    result: Result<Solution<f64>, Error>,
    label_counts: &[usize],
    list_terms: &dyn Fn(&[Label]) -> Vec<f64>,
    start: Option<&[Label]>,
    is_exact: bool,
) -> TestCaseResult {
    let evaluate = |labels: &[Label]| {
        let terms = list_terms(labels);
        terms.iter().all(|term| term.is_finite()).then(|| ExactSum::from_iter(terms))
    };
    let optimum = list_labellings(label_counts)
        .filter_map(|labels| evaluate(&labels))
        .reduce(|best, next| if next < best { next } else { best });
    let start_energy = start.and_then(evaluate);
    let (result, optimum) = match (result, optimum) {
        (Err(Error::Infeasible { .. } | Error::NoneFound { .. }), None) => return Ok(()),
        (Err(Error::NoneFound { lower_bound }), Some(optimum)) if !is_exact => {
            prop_assert!(start_energy.is_none(), "the start is feasible");
            prop_assert!(lower_bound.is_none_or(|bound| ExactSum::from(bound) <= optimum));
            return Ok(());
        }
        (result, optimum) => (result?, optimum),
    };
    let Some((energy, optimum)) = evaluate(&result.labels).zip(optimum) else {
        return Err(TestCaseError::fail(format!("{result:?} is infeasible")));
    };
    let (value, expected) = (energy.to_f64(), optimum.to_f64());
    prop_assert!((result.energy - value).abs() <= 1e-15 * value.abs(), "{result:?} costs {value}");
    if let Some(start_energy) = start_energy {
        let increase = energy.subtract(&start_energy).to_f64();
        prop_assert!(increase <= 1e-15 * value.abs(), "{result:?} is worse than the start");
    }
    if let Some(bound) = result.lower_bound {
        prop_assert!(ExactSum::from(bound) <= optimum, "{result:?}: the optimum is {expected}");
        prop_assert!(bound <= result.energy, "{result:?}");
    }
    if result.stop == StopReason::Optimal || is_exact {
        let excess = energy.subtract(&optimum).to_f64();
        prop_assert!(excess <= 1e-9 * optimum.magnitude(), "{result:?}: the optimum is {expected}");
    }
    Ok(())
}
