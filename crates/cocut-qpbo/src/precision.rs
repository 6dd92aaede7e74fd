//! Detects when float rounding is significant relative to the costs that a minimum pays.
//!
//! The normal form and the maximum flow have an absolute error of about `f64::EPSILON` times the
//! flow value plus the negative pair costs. A large positive cost contributes to neither unless the
//! minimum pays it. A large negative cost contributes even if the minimum avoids it, and can then
//! absorb every cost that matters. Such an energy is solved again in fixed point.

use std::ops::ControlFlow;

use cocut_flow::Total;

use crate::Cost;
use crate::cost::Sum;
use crate::terms::DynEnergy;

/// The largest accepted error, relative to the absolute costs that a minimum pays.
pub const RELATIVE_TOLERANCE: f64 = 1.0 / (1u64 << 36) as f64;
/// A minimum may pay nothing at all. The error is then accepted if at most one term in this many
/// has a cost for which it is significant.
const TERMS_PER_SMALL_TERM: usize = 256;

/// Large paid costs can cancel, in a labelling that only rounding makes a minimum. So unless their
/// sum is large too, at least this many of them must dominate the error.
const MIN_DOMINANT_TERMS: f64 = 16.0;

/// A table on two variables, or on the same variable twice for a unary term.
pub type FloatTerm = ([usize; 2], [[f64; 2]; 2]);

/// Compares an absolute error with the costs of an energy, term by term.
pub struct PrecisionCheck {
    /// The paid magnitude from which the error is negligible.
    required_magnitude: f64,
    paid_magnitude: f64,
    /// `None` once the paid cost of a term is unknown.
    paid_sum: Option<f64>,
    small_cost_threshold: f64,
    small_term_count: usize,
    small_negative_count: usize,
    term_count: usize,
}

impl PrecisionCheck {
    /// `known_magnitude` is a lower bound on the absolute costs that a minimum pays.
    pub fn new(error: f64, known_magnitude: f64, term_count: usize) -> Self {
        let required_magnitude = error / RELATIVE_TOLERANCE;
        Self {
            required_magnitude,
            paid_magnitude: known_magnitude.max(0.0),
            paid_sum: Some(0.0),
            small_cost_threshold: required_magnitude / term_count as f64,
            small_term_count: 0,
            small_negative_count: 0,
            term_count,
        }
    }

    /// Records a term and the cost that a minimum pays, if known. Breaks once the check has passed.
    #[inline]
    pub fn add_term(&mut self, costs: &[f64], paid_cost: Option<f64>) -> ControlFlow<()> {
        let is_small = |cost: &f64| *cost != 0.0 && cost.abs() < self.small_cost_threshold;
        self.small_term_count += usize::from(costs.iter().any(is_small));
        let is_small_negative = |cost: &f64| *cost < 0.0 && is_small(cost);
        self.small_negative_count += usize::from(costs.iter().any(is_small_negative));
        let max_contribution = self.required_magnitude / MIN_DOMINANT_TERMS;
        self.paid_magnitude += paid_cost.map_or(0.0, f64::abs).min(max_contribution);
        self.paid_sum = self.paid_sum.zip(paid_cost).map(|(sum, cost)| sum + cost);
        let has_passed = self.paid_magnitude >= self.required_magnitude;
        if has_passed { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn has_passed(&self) -> bool {
        self.paid_magnitude >= self.required_magnitude
            || self.paid_sum.is_some_and(|sum| sum.abs() >= self.required_magnitude)
            || self.small_term_count <= self.term_count / TERMS_PER_SMALL_TERM
    }

    /// Whether the labels are a minimum, even if the flow value is imprecise. Labels that pay
    /// nothing can lose only to labels that pay a negative cost, so small positive costs are harmless.
    pub fn has_passed_for_labels(&self) -> bool {
        let pays_nothing = self.paid_magnitude == 0.0 && self.paid_sum.is_some();
        self.has_passed() || (pays_nothing && self.small_negative_count == 0)
    }
}

/// The terms of an energy in `f64`, unmerged and without the constant.
pub trait FloatTerms {
    fn count_terms(&self) -> usize;

    fn visit_terms(&self, visit: &mut dyn FnMut(FloatTerm) -> ControlFlow<()>) -> ControlFlow<()>;
}

/// An energy, and the extra costs of `true` for its first variables.
pub struct BiasedEnergy<'a, C: Cost>(pub DynEnergy<'a, C>, pub &'a [C]);

impl<C: Cost> FloatTerms for BiasedEnergy<'_, C> {
    fn count_terms(&self) -> usize {
        self.0.count_variables() + self.0.term_count() + self.1.len()
    }

    #[inline(never)]
    fn visit_terms(&self, visit: &mut dyn FnMut(FloatTerm) -> ControlFlow<()>) -> ControlFlow<()> {
        let Self(energy, bias) = self;
        let bias = bias.iter().map(|&cost| [Sum::ZERO, Sum::new(cost)]).enumerate();
        let unaries = (0..energy.count_variables()).map(|index| (index, energy.unary(index)));
        for (variable, costs) in unaries.chain(bias) {
            visit(([variable; 2], costs.map(|cost| [to_float(cost); 2])))?;
        }
        energy.try_for_each_term(&mut |ends, table| {
            visit((ends, table.map(|row| row.map(|cost| to_float(Sum::new(cost))))))
        })
    }
}

pub fn to_float<T: Total>(cost: Sum<T>) -> f64 {
    cost.get().map_or(f64::INFINITY, Total::to_f64)
}

/// The error that normalising a table can cause in entries much smaller than its minimum.
#[inline]
pub fn estimate_table_error<C: Cost>([[a, b], [c, d]]: [[Sum<C::Total>; 2]; 2]) -> f64 {
    let minimum = a.value.lesser(b.value).lesser(c.value.lesser(d.value));
    if C::EPSILON > 0.0 { -minimum.to_f64().lesser(0.0) * f64::EPSILON } else { 0.0 }
}

/// Compares an absolute `error` with the costs of a minimum that has the labels from `get_label`.
pub fn check_precision(
    error: f64,
    known_magnitude: f64,
    terms: &dyn FloatTerms,
    get_label: &dyn Fn(usize) -> Option<bool>,
) -> PrecisionCheck {
    let mut check = PrecisionCheck::new(error, known_magnitude, terms.count_terms());
    let _ = terms.visit_terms(&mut |([first, second], table)| {
        let labels = get_label(first).zip(get_label(second));
        let paid_cost = labels.map(|(row, column)| table[usize::from(row)][usize::from(column)]);
        check.add_term(table.as_flattened(), paid_cost)
    });
    check
}
