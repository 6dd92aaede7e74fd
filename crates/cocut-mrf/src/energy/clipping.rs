//! A float energy with every term shifted to a minimum of zero and clipped from above.
//!
//! A term's *excess* is its cost less its minimum. If a feasible labelling has total excess `G`,
//! no optimum uses an entry whose excess is above `G`. Clipping entries at `2G` therefore keeps the
//! optima, raises no energy, and removes the large costs whose rounding errors hide small ones.
//!
//! If the labelling itself has a large excess, `G` is large too. So a term whose excess is above a
//! `threshold` is shifted by its least entry within `threshold` of the used one, and lower entries
//! count as zero. That overestimates the energy: it gives better labels, but no lower bound.

use ndarray::Array2;

use super::{Energy, Model, Pairwise, Prior, Unary};
use crate::cost::to_float;
use crate::sum::CompensatedSum;
use crate::{Label, Result, Wide};

/// The constant that is subtracted from each term, for one feasible labelling and threshold.
pub struct Shifts {
    unary: Vec<f64>,
    pair: Vec<f64>,
    label_sets: Vec<f64>,
    /// The energy of the labelling after the shifts.
    pub excess: CompensatedSum<f64>,
}

/// How a shifted cost is mapped into the clipped energy.
#[derive(Clone, Copy)]
pub struct Clipping {
    /// The largest shifted cost that is kept.
    pub cap: f64,
    /// Whether a cost above `cap` becomes infinite, instead of `cap`.
    pub forbids: bool,
    /// A power of two that multiplies every cost.
    pub scale: f64,
}

impl Clipping {
    pub fn new(cap: f64, forbids: bool) -> Self {
        Self { cap, forbids, scale: 2f64.powi(-cap.log2().clamp(-1000.0, 1000.0) as i32) }
    }

    fn apply(self, shifted_cost: f64) -> f64 {
        if shifted_cost == f64::INFINITY || (self.forbids && shifted_cost > self.cap) {
            return f64::INFINITY;
        }
        shifted_cost.clamp(0.0, self.cap) * self.scale
    }
}

impl Shifts {
    pub fn new<W: Wide>(model: &Model<W>, labels: &[Label], threshold: f64) -> Self {
        let mut excess = CompensatedSum::default();
        let mut find_shift = |paid: f64, costs: &mut dyn Iterator<Item = W>| {
            let near_costs = costs.map(to_float).filter(|cost| paid - cost <= threshold);
            let shift = near_costs.fold(paid, f64::min);
            excess += paid - shift;
            shift
        };
        let mut row = Vec::new();
        let unary = Vec::from_iter(labels.iter().enumerate().map(|(variable, &label)| {
            let row = model.unary.row(variable, &mut row);
            find_shift(row[label as usize].to_f64(), &mut row.iter().copied())
        }));
        let has_zero_minimum = model.has_shared_prior_with_zero_minimum();
        let mut pair = vec![0.0; model.structure.edge_count()];
        model.structure.visit_edges(0..pair.len(), |edge, p, q| {
            let get_cost = |a, b| model.pair(edge, [p, q], a, b);
            let paid = get_cost(labels[p], labels[q]).to_f64();
            pair[edge] = if has_zero_minimum && paid <= threshold {
                find_shift(paid, &mut [W::ZERO].into_iter())
            } else {
                let [rows, columns] = [p, q].map(|variable| model.unary.count(variable) as Label);
                let entries = (0..rows).flat_map(|a| (0..columns).map(move |b| (a, b)));
                find_shift(paid, &mut entries.map(|(a, b)| get_cost(a, b)))
            };
        });
        let sets = model.label_costs.count_users(labels).into_iter().zip(&model.label_costs.costs);
        let label_sets = Vec::from_iter(sets.map(|(user_count, cost)| {
            find_shift(if user_count > 0 { cost.to_f64() } else { 0.0 }, &mut [W::ZERO].into_iter())
        }));
        Self { unary, pair, label_sets, excess }
    }

    pub fn build_clipped_model<'m, W: Wide>(
        &'m self,
        model: &'m Model<'_, W>,
        clipping: Clipping,
    ) -> Result<Model<'m, f64>> {
        let clip_unary = move |variable: usize, label: Label| {
            clipping.apply(to_float(model.unary.cost(variable, label)) - self.unary[variable])
        };
        let unary = if model.unary.is_ragged() {
            Unary::ragged((0..model.variable_count()).map(|p| {
                Vec::from_iter((0..model.unary.count(p) as Label).map(|label| clip_unary(p, label)))
            }))
        } else {
            Unary::from_fn(model.unary.max_count, clip_unary)
        };
        let structure = model.structure.clone();
        let mut energy = match self.clip_shared_prior(model, clipping) {
            Some((prior, weights)) => {
                Energy::new(structure, unary, prior)?.with_weights(&weights)?
            }
            None => {
                let mut energy = Energy::new(structure, unary, Pairwise::Potts(0.0))?;
                energy.model.prior = Prior::Function(Box::new(move |edge, [p, q], a, b| {
                    clipping.apply(to_float(model.pair(edge, [p, q], a, b)) - self.pair[edge])
                }));
                energy
            }
        };
        let sets = &model.label_costs;
        for ((members, cost), shift) in sets.members.iter().zip(&sets.costs).zip(&self.label_sets) {
            let cost = Clipping { forbids: false, ..clipping }.apply(cost.to_f64() - shift);
            energy = energy.add_label_cost(members, cost)?;
        }
        energy.model.is_clipped = true;
        Ok(energy.model)
    }

    /// A shared prior and weights that are equivalent to clipping each term, if their products stay
    /// near `clipping.cap`. Solvers are much faster on those, and a convex distance stays convex.
    fn clip_shared_prior<W: Wide>(
        &self,
        model: &Model<W>,
        Clipping { cap, forbids, scale }: Clipping,
    ) -> Option<(Pairwise<'static, f64>, Vec<f64>)> {
        let stats = model.pair_stats();
        if forbids || stats.any_infinite || !model.has_shared_prior_with_zero_minimum() {
            return None;
        }
        let weights = (0..self.pair.len()).map(|edge| model.weight(edge).to_f64());
        let max_ratio = 100.0 * (model.unary.max_count as f64).powi(2);
        // The least positive and the largest prior cost, before and after clipping.
        let (prior, max_cost, [min_clipped, max_clipped]) = match &model.prior {
            Prior::Distance(distance) => {
                let (slope, cap) = (distance.slope.to_f64(), distance.cap.to_f64());
                let prior = match distance.squared {
                    true => Pairwise::TruncatedQuadratic { slope, cap },
                    false => Pairwise::TruncatedLinear { slope, cap },
                };
                (prior, cap, [slope, cap])
            }
            Prior::Table(table, _) => {
                // Clipping a table breaks its convexity, so one of a single scale is kept.
                let min_cost = find_min_positive(table.costs.iter().map(|cost| cost.to_f64()));
                let cost_cap = match table.stats.max < max_ratio * min_cost {
                    true => f64::INFINITY,
                    false => cap / find_min_positive(weights.clone()),
                };
                let costs = Array2::from_shape_fn([table.columns; 2], |(a, b)| {
                    table.cost(a as Label, b as Label).to_f64().min(cost_cap)
                });
                let range = [min_cost, table.stats.max].map(|cost| cost.min(cost_cap));
                (Pairwise::Table(costs), table.stats.max, range)
            }
            _ => return None,
        };
        let clip_weight = |(weight, &shift): (f64, &f64)| {
            if shift > 0.0 {
                return (shift == weight * max_cost).then_some(0.0);
            }
            let weight = weight.min(cap / min_clipped) * scale;
            (weight * max_clipped <= max_ratio * cap * scale).then_some(weight)
        };
        Some((prior, weights.zip(&self.pair).map(clip_weight).collect::<Option<_>>()?))
    }
}

fn find_min_positive(values: impl Iterator<Item = f64>) -> f64 {
    values.filter(|&value| value > 0.0).fold(f64::INFINITY, f64::min)
}

impl<W: Wide> Model<'_, W> {
    fn has_shared_prior_with_zero_minimum(&self) -> bool {
        let has_zero = match &self.prior {
            Prior::Distance(_) => true,
            Prior::Table(table, _) => table.costs.contains(&W::ZERO),
            _ => false,
        };
        has_zero && !self.pair_stats().any_negative
    }
}
