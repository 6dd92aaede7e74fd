//! The solvers' representation of an energy: validated, with `i64` or `f64` arithmetic.

use std::ops::{Add, AddAssign};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::adjacency::{Adjacency, HalfEdge};
use super::pairwise::Prior;
use super::unary::{UnaryTable, format_variable};
use crate::cost::{CostStats, is_valid_cost};
use crate::error::{check_shape, ensure};
use crate::sum::{CompensatedSum, TermList};
use crate::{Error, Label, Result, Structure, Wide};

/// The maximum label count for which a shared prior is tabulated.
const MAX_TABLE_LABELS: usize = 512;

pub struct Model<'a, W: Wide> {
    pub structure: Structure,
    pub unary: UnaryTable<'a, W>,
    pub prior: Prior<'a, W>,
    pub weights: Option<Vec<W>>,
    pub label_costs: LabelCosts<W>,
    /// The relative rounding error of the costs as they were given.
    pub epsilon: f64,
    /// Whether this is a [clipped](super::Shifts) energy, whose costs must not be quantized.
    pub is_clipped: bool,
    pub(super) max_unary: f64,
    /// The bits of the largest finite weighted magnitude that a float pair function has returned.
    pub(super) max_function_cost: AtomicU64,
    pub weight_stats: CostStats,
    pub(super) pair_stats: OnceLock<CostStats>,
    pub(super) adjacency: OnceLock<Adjacency>,
    pub(super) shared_table: OnceLock<Vec<W>>,
    /// The error for the first invalid cost that a pair function returned.
    pub(super) cost_error: OnceLock<Error>,
}

/// Label costs: each is incurred once if any variable has a label in its set.
#[derive(Default)]
pub struct LabelCosts<W> {
    pub costs: Vec<W>,
    /// The labels of each set.
    pub members: Vec<Vec<Label>>,
    /// For each label, the sets that it is in.
    pub(super) sets: Vec<Vec<usize>>,
}

impl<W> LabelCosts<W> {
    pub fn is_empty(&self) -> bool {
        self.costs.is_empty()
    }

    #[inline]
    pub fn sets_of(&self, label: Label) -> &[usize] {
        self.sets.get(label as usize).map_or(&[], Vec::as_slice)
    }

    /// Updates the result of [`count_users`](Self::count_users) for one variable's change of label.
    #[inline]
    pub fn relabel(&self, users: &mut [usize], old: Label, new: Label) {
        self.sets_of(old).iter().for_each(|&set| users[set] -= 1);
        self.sets_of(new).iter().for_each(|&set| users[set] += 1);
    }

    /// For each set, the number of variables whose label is in it.
    pub fn count_users(&self, labels: &[Label]) -> Vec<usize> {
        let mut users = vec![0; self.costs.len()];
        if !self.is_empty() {
            labels.iter().flat_map(|&label| self.sets_of(label)).for_each(|&set| users[set] += 1);
        }
        users
    }
}

impl<W: Wide> Model<'_, W> {
    #[inline(always)]
    pub fn variable_count(&self) -> usize {
        self.structure.variable_count()
    }

    /// The edges whose weight is not zero.
    #[inline]
    pub fn adjacency(&self) -> &Adjacency {
        self.adjacency
            .get_or_init(|| Adjacency::new(&self.structure, |e| self.weight(e) != W::ZERO))
    }

    #[inline(always)]
    pub fn weight(&self, edge: usize) -> W {
        self.weights.as_ref().map_or(W::from(1u32), |weights| weights[edge])
    }

    /// The prior's cost of labels `a` and `b` at the edge from `p` to `q`.
    #[inline(always)]
    pub fn prior_cost(&self, edge: usize, [p, q]: [usize; 2], a: Label, b: Label) -> W {
        match &self.prior {
            Prior::Distance(distance) => distance.cost(a, b),
            Prior::Table(table, _) => table.cost(a, b),
            Prior::PerEdge(tables) => tables[edge].cost(a, b),
            Prior::Function(cost) => {
                self.validate_cost(cost(edge, [p, q], a, b), edge, [p, q], [a, b])
            }
        }
    }

    /// The prior's cost times the edge's weight.
    #[inline(always)]
    pub fn pair(&self, edge: usize, ends: [usize; 2], a: Label, b: Label) -> W {
        let cost = self.prior_cost(edge, ends, a, b);
        let Some(weights) = &self.weights else { return cost };
        match weights[edge] {
            weight if weight != W::INFINITE && cost != W::INFINITE => weight * cost,
            weight if weight == W::ZERO || cost == W::ZERO => W::ZERO,
            _ => W::INFINITE,
        }
    }

    /// The weighted cost of label `label` at `variable` and label `other` at the neighbour.
    #[inline(always)]
    pub fn link_cost(&self, variable: usize, link: HalfEdge, label: Label, other: Label) -> W {
        let (ends, a, b) = match link.at_head() {
            true => ([link.other(), variable], other, label),
            false => ([variable, link.other()], label, other),
        };
        self.pair(link.edge(), ends, a, b)
    }

    /// The table of a shared prior, followed by its transpose. It is empty if a pair cost is
    /// infinite or there are too many labels.
    #[inline]
    pub fn shared_table(&self) -> &[W] {
        self.shared_table.get_or_init(|| {
            let count = self.unary.max_count;
            let is_supported = self.prior.is_shared()
                && count <= MAX_TABLE_LABELS.min(4 * self.variable_count())
                && !self.pair_stats().any_infinite;
            let labels = 0..if is_supported { count as Label } else { 0 };
            let pairs = || labels.clone().flat_map(|a| labels.clone().map(move |b| [a, b]));
            let both = pairs().chain(pairs().map(|[a, b]| [b, a]));
            both.map(|[a, b]| self.prior_cost(0, [0; 2], a, b)).collect()
        })
    }

    /// The row of the shared table for label `other` at the neighbour, unweighted.
    #[inline(always)]
    pub fn shared_row(&self, link: HalfEdge, other: Label) -> Option<&[W]> {
        let count = self.unary.max_count;
        let first = (usize::from(!link.at_head()) * count + other as usize) * count;
        self.shared_table().get(first..first + count)
    }

    /// Validates one value of a pair function, which has too many to validate in advance.
    #[inline]
    fn validate_cost(&self, cost: W, edge: usize, ends: [usize; 2], labels: [Label; 2]) -> W {
        let weight = self.weight(edge);
        let is_valid = if cost == W::INFINITE || weight == W::INFINITE {
            cost >= W::ZERO && weight >= W::ZERO
        } else {
            let magnitude = (cost.to_f64() * weight.to_f64()).abs();
            // Non-negative floats have the same order as their bits.
            if W::EPSILON > 0.0 && magnitude.to_bits() > self.max_function_cost.load(Relaxed) {
                self.max_function_cost.fetch_max(magnitude.to_bits(), Relaxed);
            }
            magnitude * self.structure.edge_count() as f64 <= W::LIMIT
        };
        if is_valid { cost } else { self.record_cost_error(cost, weight, ends, labels) }
    }

    #[cold]
    fn record_cost_error(&self, cost: W, weight: W, ends: [usize; 2], labels: [Label; 2]) -> W {
        self.cost_error.get_or_init(|| {
            let [p, q] = ends.map(|variable| format_variable(&self.structure, variable));
            let place = format!("the cost of labels {labels:?} between {p} and {q}");
            match () {
                _ if !is_valid_cost(cost) => Error::NotANumber { place, value: cost.to_f64() },
                _ if cost.greater(weight) != W::INFINITE => Error::Overflow,
                _ => Error::NotANumber { place, value: f64::NEG_INFINITY },
            }
        });
        W::ZERO
    }

    pub fn check_cost_error(&self) -> Result<()> {
        self.cost_error.get().cloned().map_or(Ok(()), Err)
    }

    /// The statistics of the weighted pair costs. For a function, this evaluates every cost.
    pub fn pair_stats(&self) -> CostStats {
        *self.pair_stats.get_or_init(|| {
            if self.prior.is_shared() {
                let (costs, weights) = (self.prior.get_stored_stats(), self.weight_stats);
                let (max, total) = (costs.max * weights.max, costs.max * weights.total);
                return CostStats { max, total, ..costs.merge(weights) };
            }
            let mut all = CostStats::default();
            self.structure.visit_edges(0..self.structure.edge_count(), |edge, p, q| {
                let (mut one, columns) = (CostStats::default(), self.unary.count(q) as Label);
                for a in 0..self.unary.count(p) as Label {
                    (0..columns).for_each(|b| one.include(self.pair(edge, [p, q], a, b)));
                }
                all = all.merge(one);
            });
            all
        })
    }

    /// An upper bound on the magnitude of the finite unary and label costs of any labelling.
    pub fn max_unary_energy(&self) -> f64 {
        let label_costs = self.label_costs.costs.iter().map(|cost| cost.to_f64());
        self.max_unary * self.variable_count() as f64 + label_costs.sum::<f64>()
    }

    /// The largest finite cost that the solvers so far may have added to small ones.
    ///
    /// They clip unary costs, except in the penalty that replaces an infinite pair cost.
    pub fn get_rounding_scale(&self) -> f64 {
        let (max_pair_cost, may_be_hard) = match self.prior {
            Prior::Function(_) => (f64::from_bits(self.max_function_cost.load(Relaxed)), true),
            _ => (self.pair_stats().max, self.pair_stats().any_infinite),
        };
        let label_costs = self.label_costs.costs.iter().map(|cost| cost.to_f64());
        let includes_unary = may_be_hard || max_pair_cost == 0.0;
        label_costs.chain(includes_unary.then_some(self.max_unary)).fold(max_pair_cost, f64::max)
    }

    pub fn check_labels(&self, what: &str, labels: &[Label]) -> Result<()> {
        check_shape(what, &[labels.len()], &[self.variable_count()])?;
        for (p, &label) in labels.iter().enumerate() {
            let (end, name) =
                (self.unary.count(p) as Label, || format_variable(&self.structure, p));
            ensure!(label < end, "{what}: label {label} of {} is out of range 0..{end}", name());
        }
        Ok(())
    }

    /// The energy, with a relative error of about `W::EPSILON` even if large terms cancel.
    pub fn compute_energy(&self, labels: &[Label]) -> CompensatedSum<W> {
        let mut energy: CompensatedSum<W> = self.accumulate_terms(labels);
        if energy.is_ill_conditioned() {
            let terms: TermList = self.accumulate_terms(labels);
            energy.set_value(W::from_f64(terms.sum_accurately()));
        }
        energy
    }

    /// Adds the cost of every term at `labels` to an accumulator.
    pub fn accumulate_terms<A>(&self, labels: &[Label]) -> A
    where
        A: Default + Send + Sync + Add<Output = A> + AddAssign<W>,
    {
        // Fixed blocks keep float sums independent of the number of threads.
        const BLOCK: usize = 1 << 14;
        let (variables, edges) = (labels.len(), self.structure.edge_count());
        let blocks = variables.max(edges).div_ceil(BLOCK);
        let block = |index: usize| {
            let block_range = |count: usize| {
                let boundary =
                    |index: usize| (count as u64 * index as u64 / blocks as u64) as usize;
                boundary(index)..boundary(index + 1)
            };
            let mut score = A::default();
            block_range(variables).for_each(|p| score += self.unary.cost(p, labels[p]));
            let has_zero_diagonal = self.prior.distance().is_some();
            self.structure.visit_edges(block_range(edges), |edge, p, q| {
                if labels[p] != labels[q] || !has_zero_diagonal {
                    score += self.pair(edge, [p, q], labels[p], labels[q]);
                }
            });
            score
        };
        let parts = Vec::from_iter((0..blocks).map(|_| OnceLock::new()));
        run_in_parallel(blocks, &|index| _ = parts[index].set(block(index)));
        let mut score =
            parts.into_iter().filter_map(OnceLock::into_inner).fold(A::default(), A::add);
        let users = self.label_costs.count_users(labels);
        for (_, &cost) in users.iter().zip(&self.label_costs.costs).filter(|(n, _)| **n > 0) {
            score += cost;
        }
        score
    }
}

/// Calls `task` for each index in `0..count`. Not generic, so that rayon's code is compiled once.
fn run_in_parallel(count: usize, task: &(dyn Fn(usize) + Sync)) {
    if count == 1 { task(0) } else { (0..count).into_par_iter().for_each(task) }
}
