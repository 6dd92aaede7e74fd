//! The finite, padded, floating-point form of an energy. It is a lower bound on the original.

use std::iter::zip;

use super::simd::{Float, Rows};
use crate::cost::to_float;
use crate::energy::{Adjacency, Distance, HalfEdge, LabelSpace, Model, Prior};
use crate::error::product;
use crate::sum::CompensatedSum;
use crate::{Error, Label, Result, Wide};

/// The constants that convert a sum of message normalisers into a lower bound.
#[derive(Clone, Copy)]
pub struct BoundOffset<W> {
    /// The sum of the minimum unary costs, rounded down.
    pub base: W,
    /// An upper bound on the energy of a feasible labelling, less `base`.
    pub max_feasible: f64,
    /// The maximum rounding error of the bound from one round of messages.
    pub rounding: f64,
}

impl<W> BoundOffset<W> {
    /// Fails if `bound`, which excludes `base`, proves that every labelling is infeasible.
    pub fn check_feasible(&self, bound: f64) -> Result<()> {
        if bound > self.max_feasible { Err(Error::Infeasible { variable: None }) } else { Ok(()) }
    }
}

/// The maximum difference between two finite costs of one edge.
pub fn get_cost_range<W: Wide>(model: &Model<W>) -> f64 {
    let stats = model.pair_stats();
    stats.max * if stats.any_negative { 2.0 } else { 1.0 }
}

/// One variable's contribution to [`BoundOffset::rounding`].
pub fn estimate_rounding<F: Float>(degree: usize, cost_range: f64) -> f64 {
    0.5 * F::EPSILON * ((degree + 4) * degree) as f64 * cost_range
}

/// The part of [`BoundOffset::rounding`] for partial sums that exceed the bound, which requires a
/// negative pair cost.
pub fn compute_cancellation_error<W: Wide>(model: &Model<W>) -> f64 {
    let stats = model.pair_stats();
    if stats.any_negative { 64.0 * f64::EPSILON * stats.total } else { 0.0 }
}

/// Writes each unary cost less the minimum, clipped at `limit`, and returns the minimum.
///
/// `limit` exceeds the range of the incident pair terms, so clipping preserves the optima.
#[inline(never)]
pub fn write_unary<W: Wide, F: Float>(
    model: &Model<W>,
    p: usize,
    limit: f64,
    scratch: &mut Vec<W>,
    row: &mut [F],
) -> W {
    let clip = |cost: f64| F::from_f64(if cost < limit { cost } else { limit });
    model.unary.write_normalized(p, scratch, row, clip)
}

/// Whether each edge gets a table. A pair function is tabulated only if the tables are small.
pub fn has_edge_tables<W: Wide>(model: &Model<W>) -> bool {
    let labels = model.unary.max_count;
    let entries = product([model.structure.edge_count(), labels, labels.next_multiple_of(16)]);
    match model.prior {
        Prior::Function(_) => entries <= 1 << 24 || (model.is_clipped && model.unary.is_ragged()),
        ref prior => !prior.is_shared(),
    }
}

/// Builds a table and its transpose, with rows padded to whole vectors.
fn pad_tables<W: Wide, F: Float>(
    shape: [usize; 2],
    cost: impl Fn(Label, Label) -> W,
) -> [Vec<F>; 2] {
    let strides = shape.map(|len| len.next_multiple_of(F::LANES));
    let mut both = [0, 1].map(|side| vec![F::ZERO; shape[side] * strides[1 - side]]);
    for (a, b) in (0..shape[0]).flat_map(|a| (0..shape[1]).map(move |b| (a, b))) {
        let cost = F::from_f64(to_float(cost(a as Label, b as Label)));
        (both[0][a * strides[1] + b], both[1][b * strides[0] + a]) = (cost, cost);
    }
    both
}

/// The energy for message passing. It is not generic in the cost type, so neither are the kernels.
pub struct Terms<'m, F> {
    pub pair_costs: &'m dyn PairCosts<F>,
    pub adjacency: &'m Adjacency,
    pub space: &'m LabelSpace,
    pub variables: usize,
    /// The unary costs less each variable's minimum.
    pub unaries: Rows<F>,
    /// Empty if every weight is 1.
    weights: Vec<f64>,
    pub has_shared_prior: bool,
    pub has_hard_constraints: bool,
    /// The finite cost that replaces an infinite pair cost.
    pub penalty: f64,
    /// The prior as a truncated distance, if it is one.
    pub distance: Option<Distance<f64>>,
    /// The stored tables, and after each its transpose, with padded rows. They are not weighted.
    pub tables: Vec<Vec<F>>,
}

impl<'m, F: Float> Terms<'m, F> {
    pub fn new<W: Wide>(model: &'m Model<'_, W>) -> Result<(Self, BoundOffset<W>)> {
        let (stats, adjacency, variables) =
            (model.pair_stats(), model.adjacency(), model.variable_count());
        let max_feasible = 2.0 * model.max_unary_energy() + stats.total;
        let penalty = if max_feasible > 0.0 { 2.0 * (max_feasible + stats.total) } else { 1.0 };
        let cost_range = get_cost_range(model);
        let cost_range = if stats.any_infinite || cost_range == 0.0 { penalty } else { cost_range };
        let mut unaries = Rows::zeroed((0..variables).map(|p| model.unary.count(p)))?;
        let (mut base, mut rounding, mut scratch) =
            (CompensatedSum::default(), compute_cancellation_error(model), Vec::new());
        for p in 0..variables {
            let degree = adjacency.links(p).len();
            let (row, padding) = unaries.row_mut(p).split_at_mut(model.unary.count(p));
            base += write_unary(model, p, cost_range * (degree + 1) as f64, &mut scratch, row);
            padding.fill(F::PADDING);
            rounding += estimate_rounding::<F>(degree, cost_range);
        }
        let distance = model.prior.distance().filter(|_| !model.unary.is_ragged());
        rounding += distance.map_or(0.0, |distance| distance.error * model.weight_stats.total);
        let mut tables = Vec::new();
        match &model.prior {
            _ if distance.is_some() || model.weight_stats.any_infinite => {}
            Prior::Table(table, _) => {
                tables.extend(pad_tables([table.columns; 2], |a, b| table.cost(a, b)))
            }
            Prior::PerEdge(_) | Prior::Function(_) if has_edge_tables(model) => {
                tables.resize(2 * model.structure.edge_count(), Vec::new());
                model.structure.visit_edges(0..model.structure.edge_count(), |edge, p, q| {
                    let shape = [p, q].map(|variable| model.unary.count(variable));
                    [tables[2 * edge], tables[2 * edge + 1]] =
                        pad_tables(shape, |a, b| model.prior_cost(edge, [p, q], a, b));
                });
            }
            _ => {}
        }
        let terms = Self {
            pair_costs: model,
            adjacency,
            space: &model.unary,
            variables,
            unaries,
            weights: model.weights.iter().flatten().map(|&weight| to_float(weight)).collect(),
            has_shared_prior: model.prior.is_shared(),
            has_hard_constraints: stats.any_infinite,
            penalty,
            distance: model.prior.distance().map(
                |Distance { squared, slope, cap, radius, error }| Distance {
                    squared,
                    slope: to_float(slope),
                    cap: to_float(cap),
                    radius,
                    error,
                },
            ),
            tables,
        };
        Ok((terms, BoundOffset { base: base.get_lower_bound(variables), max_feasible, rounding }))
    }

    #[inline(always)]
    pub fn weight(&self, link: HalfEdge) -> f64 {
        self.weights.get(link.edge()).copied().unwrap_or(1.0)
    }
}

/// Scalar row operations on the pair term of `link` at variable `p`, clipped at `penalty`.
pub trait PairCosts<F>: Sync {
    /// Adds to `sums[a]` the cost of label `a` at `p` and label `b` at its neighbour.
    fn add_row(&self, p: usize, link: HalfEdge, penalty: f64, b: Label, sums: &mut [F]);

    /// Lowers `message[b]` to the minimum over `a` of `costs[a]` plus the pair cost of `a` and `b`.
    fn min_convolve(&self, p: usize, link: HalfEdge, penalty: f64, costs: &[F], message: &mut [F]);
}

impl<W: Wide, F: Float> PairCosts<F> for Model<'_, W> {
    fn add_row(&self, p: usize, link: HalfEdge, penalty: f64, b: Label, sums: &mut [F]) {
        if let Some(row) = self.shared_row(link, b) {
            let weight = self.weight(link.edge()).to_f64();
            zip(sums, row).for_each(|(sum, cost)| *sum += F::from_f64(weight * cost.to_f64()));
        } else {
            for (a, sum) in zip(0.., sums) {
                *sum += F::from_f64(to_float(self.link_cost(p, link, a, b)).min(penalty));
            }
        }
    }

    fn min_convolve(&self, p: usize, link: HalfEdge, penalty: f64, costs: &[F], message: &mut [F]) {
        for (b, best) in zip(0.., message) {
            for (a, &cost) in zip(0.., costs) {
                let pair_cost = to_float(self.link_cost(p, link, a, b)).min(penalty);
                *best = best.lesser(cost + F::from_f64(pair_cost));
            }
        }
    }
}
