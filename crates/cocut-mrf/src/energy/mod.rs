//! Construction and validation of energies.

mod adjacency;
mod clipping;
mod distance;
mod model;
mod pairwise;
mod properties;
mod structure;
mod unary;

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

pub use adjacency::{Adjacency, HalfEdge};
pub use clipping::{Clipping, Shifts};
use cocut_flow::Total;
pub use distance::Distance;
use model::LabelCosts;
pub use model::Model;
pub use pairwise::{Pairwise, Prior};
pub use structure::{Structure, Topology};
pub use unary::{LabelSpace, MAX_LABELS, Unary};

use crate::cost::sealed::Accumulate;
use crate::cost::{CostStats, is_valid_cost};
use crate::error::{check_shape, ensure};
use crate::{Cost, Error, Label};

/// A sum of unary costs, weighted pair costs and label costs, over variables with several labels.
///
/// It may borrow its unary costs, and whatever its closures capture, for `'a`.
pub struct Energy<'a, C: Cost> {
    pub(crate) model: Model<'a, C::Wide>,
}

impl<'a, C: Cost> Energy<'a, C> {
    /// An energy in which every edge has weight 1.
    pub fn new(
        structure: Structure,
        unary: Unary<'a, C>,
        pairwise: Pairwise<'a, C>,
    ) -> Result<Self, Error> {
        let max_unary = unary.check(&structure)?;
        let total = structure.edge_count() as f64;
        let model = Model {
            prior: pairwise.into_prior(&structure, &unary.table)?,
            unary: unary.table,
            structure,
            weights: None,
            label_costs: LabelCosts::default(),
            epsilon: C::EPSILON,
            is_clipped: false,
            max_unary,
            max_function_cost: AtomicU64::new(0),
            weight_stats: CostStats { max: 1.0, total, ..CostStats::default() },
            pair_stats: OnceLock::new(),
            adjacency: OnceLock::new(),
            shared_table: OnceLock::new(),
            cost_error: OnceLock::new(),
        };
        Self { model }.validate()
    }

    /// Multiplies each edge's pair cost by its weight; see [`Structure::edge_count`] for the order.
    ///
    /// Zero times infinity is zero, so a zero weight removes an edge, and an infinite weight
    /// forbids every pair of labels with a non-zero cost.
    pub fn with_weights(mut self, weights: &[C]) -> Result<Self, Error> {
        let model = &mut self.model;
        check_shape("`weights`", &[weights.len()], &[model.structure.edge_count()])?;
        let (mut widened, mut stats, mut invalid) =
            (vec![Total::ZERO; weights.len()], CostStats::default(), None);
        model.structure.visit_edges(0..weights.len(), |edge, p, q| {
            widened[edge] = weights[edge].widen();
            stats.include(widened[edge]);
            if !is_valid_cost(weights[edge]) {
                invalid.get_or_insert((edge, [p, q]));
            }
        });
        if let Some((edge, ends)) = invalid {
            let [p, q] = ends.map(|variable| unary::format_variable(&model.structure, variable));
            let place = format!("the weight between {p} and {q}");
            return Err(Error::NotANumber { place, value: weights[edge].to_f64() });
        }
        (model.weights, model.weight_stats) = (Some(widened), stats);
        (model.pair_stats, model.adjacency, model.shared_table, model.cost_error) =
            Default::default();
        self.validate()
    }

    /// Adds each label's cost once, if any variable has that label (Delong, Osokin, Isack and
    /// Boykov, IJCV 2012).
    pub fn with_label_costs(self, costs: &[C]) -> Result<Self, Error> {
        check_shape("the label costs", &[costs.len()], &[self.label_count()])?;
        let add_cost = |energy: Self, (label, &cost)| energy.add_label_cost(&[label], cost);
        (0..).zip(costs).try_fold(self, add_cost)?.validate()
    }

    /// Adds `cost` once, if any variable has any of `labels`.
    pub fn with_label_set_cost(self, labels: &[Label], cost: C) -> Result<Self, Error> {
        self.add_label_cost(labels, cost)?.validate()
    }

    fn add_label_cost(mut self, labels: &[Label], cost: C) -> Result<Self, Error> {
        let (is_valid, count) = (cost >= C::ZERO && cost < C::INFINITE, self.label_count());
        ensure!(is_valid, "label cost of {labels:?} must be finite and non-negative, got {cost}");
        for &label in labels {
            ensure!(label < count as Label, "label cost: label {label} is out of range 0..{count}");
        }
        if cost > C::ZERO {
            let LabelCosts { costs, members, sets } = &mut self.model.label_costs;
            sets.resize(count, Vec::new());
            let mut labels = labels.to_vec();
            labels.sort_unstable();
            labels.dedup();
            labels.iter().for_each(|&label| sets[label as usize].push(costs.len()));
            members.push(labels);
            costs.push(cost.widen());
        }
        Ok(self)
    }

    /// Fails if a sum could overflow, or a weighted cost could be negative infinity.
    fn validate(self) -> Result<Self, Error> {
        let (model, weights) = (&self.model, self.model.weight_stats);
        let costs = model.prior.get_stored_stats();
        let has_conflict = |a: CostStats, b: CostStats| a.any_infinite && b.any_negative;
        ensure!(!has_conflict(costs, weights), "infinite pair costs require non-negative weights");
        ensure!(!has_conflict(weights, costs), "infinite weights require non-negative pair costs");
        if model.max_unary_energy() + costs.max * weights.total > C::Wide::LIMIT {
            return Err(Error::Overflow);
        }
        Ok(self)
    }

    /// The variables and edges.
    pub fn structure(&self) -> &Structure {
        &self.model.structure
    }

    /// The maximum label count of a variable.
    pub fn label_count(&self) -> usize {
        self.model.unary.max_count
    }

    /// The energy of a labelling, or `None` if it is forbidden.
    pub fn evaluate(&self, labels: &[Label]) -> Result<Option<C::Wide>, Error> {
        self.model.check_labels("`labels`", labels)?;
        let energy = self.model.compute_energy(labels);
        self.model.check_cost_error().map(|()| energy.get_finite_value())
    }

    /// Whether every pair term is symmetric, zero for equal labels and nowhere negative.
    ///
    /// Every swap is then solved exactly.
    pub fn is_semi_metric(&self) -> bool {
        self.model.is_semi_metric()
    }

    /// Whether every pair term is a semi-metric that obeys the triangle inequality.
    ///
    /// Every expansion is then solved exactly.
    pub fn is_metric(&self) -> bool {
        self.model.is_metric()
    }

    /// Whether every pair term is finite, and `V(a, b) + V(a + 1, b + 1)` is never more than
    /// `V(a + 1, b) + V(a, b + 1)`, as for any convex function of `a - b`.
    ///
    /// Ishikawa's construction then finds the optimum, and every jump is solved exactly.
    pub fn is_convex(&self) -> bool {
        self.model.find_non_convex_edge().is_none()
    }
}

impl<C: Cost> fmt::Debug for Energy<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Energy").field("shape", &self.structure().shape()))
            .field("labels", &self.label_count())
            .finish_non_exhaustive()
    }
}
