//! Tests for semi-metric, metric and convex (Monge) pair terms.

use super::Model;
use super::pairwise::Prior;
use crate::cost::to_float;
use crate::{Label, Wide};

/// One edge's costs.
struct Term<'t, W> {
    shape: [Label; 2],
    /// Whether the cost depends only on the difference of the labels.
    is_toeplitz: bool,
    cost: &'t dyn Fn(Label, Label) -> W,
}

impl<W: Wide> Term<'_, W> {
    fn holds_everywhere(&self, holds: impl Fn(Label, Label) -> bool) -> bool {
        (0..self.shape[0]).all(|a| (0..self.shape[1]).all(|b| holds(a, b)))
    }

    /// Like `holds_everywhere`, for a predicate on an entry and its neighbours. The first two rows
    /// and columns of a Toeplitz table cover every case.
    fn holds_locally(&self, holds: impl Fn(Label, Label) -> bool) -> bool {
        let [rows, columns] = self.shape;
        let count_columns = |a| if self.is_toeplitz && a >= 2 { columns.min(2) } else { columns };
        (0..rows).all(|a| (0..count_columns(a)).all(|b| holds(a, b)))
    }

    fn is_semi_metric(&self) -> bool {
        let cost = self.cost;
        self.shape[0] == self.shape[1]
            && self.holds_locally(|a, b| match a == b {
                true => cost(a, a) == W::ZERO,
                false => cost(a, b) >= W::ZERO && cost(a, b) == cost(b, a),
            })
    }

    fn obeys_triangle_inequality(&self, epsilon: f64) -> bool {
        let cost = self.cost;
        self.holds_everywhere(|a, b| {
            let direct = [cost(a, b), W::ZERO];
            (0..self.shape[0]).all(|via| is_sum_le(direct, [cost(a, via), cost(via, b)], epsilon))
        })
    }

    fn is_convex(&self, epsilon: f64) -> bool {
        let cost = self.cost;
        let is_monge = |a, b| {
            let diagonal = [cost(a - 1, b - 1), cost(a, b)];
            is_sum_le(diagonal, [cost(a - 1, b), cost(a, b - 1)], epsilon)
        };
        self.holds_locally(|a, b| cost(a, b) != W::INFINITE)
            && self.holds_locally(|a, b| a == 0 || b == 0 || is_monge(a, b))
    }
}

/// Whether the sum of `left` is at most the sum of `right`, within a relative error of `epsilon`.
fn is_sum_le<W: Wide>(left: [W; 2], right: [W; 2], epsilon: f64) -> bool {
    if right.contains(&W::INFINITE) || left.contains(&W::INFINITE) {
        return right.contains(&W::INFINITE);
    }
    let size: f64 = left.iter().chain(&right).map(|&cost| to_float(cost).abs()).sum();
    (left[0] + left[1] - right[0] - right[1]).to_f64() <= epsilon * size
}

impl<W: Wide> Model<'_, W> {
    /// The ends of the first edge whose term fails `passes`, which must be scale-invariant.
    fn find_failing_edge(&self, passes: &dyn Fn(&Term<'_, W>) -> bool) -> Option<[usize; 2]> {
        let is_uniform = self.prior.is_shared() && !self.unary.is_ragged();
        let is_toeplitz = matches!(self.prior, Prior::Distance(_));
        let (mut failure, mut tested) = (None, [false; 3]);
        self.structure.visit_edges(0..self.structure.edge_count(), |edge, p, q| {
            let weight = self.weight(edge);
            let kind = usize::from(weight > W::ZERO) + usize::from(weight == W::INFINITE);
            if failure.is_some() || weight == W::ZERO || (is_uniform && tested[kind]) {
                return;
            }
            tested[kind] = true;
            let shape = [p, q].map(|variable| self.unary.count(variable) as Label);
            if !passes(&Term { shape, is_toeplitz, cost: &|a, b| self.pair(edge, [p, q], a, b) }) {
                failure = Some([p, q]);
            }
        });
        failure
    }

    pub fn is_semi_metric(&self) -> bool {
        self.find_failing_edge(&|term| term.is_semi_metric()).is_none()
    }

    pub fn is_metric(&self) -> bool {
        let linear = matches!(self.prior.distance(), Some(distance) if !distance.squared);
        let test = |term: &Term<W>| {
            term.is_semi_metric() && (linear || term.obeys_triangle_inequality(self.epsilon))
        };
        self.find_failing_edge(&test).is_none()
    }

    /// The ends of an edge whose term is not convex, if there is one.
    pub fn find_non_convex_edge(&self) -> Option<[usize; 2]> {
        // Multiplying by the weight adds one more rounding error.
        let epsilon = match self.prior {
            Prior::Distance(_) => 2.0 * W::EPSILON,
            _ => 2.0 * self.epsilon,
        };
        self.find_failing_edge(&|term| term.is_convex(epsilon))
    }
}
