//! Roof duality and minimisation of a float energy in 128-bit fixed point, for energies on which
//! `f64` arithmetic fails the [precision check](crate::precision).
//!
//! Costs are rounded down, so every lower bound is valid for the original energy. Given a labelling,
//! an entry whose excess over its term's minimum is more than the labelling's total excess is in no
//! minimum. Such entries become hard constraints, which leaves the bits to the other costs. If the
//! rounding is still significant, no label is reported as proved.

use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::progress::Observer;

use super::dinic::ResidualNetwork;
use super::energy::{FLOAT_BITS, HARD_COST, ReducedEnergy, choose_scale};
use super::substitution::{EnergyBuilder, condition};
use crate::cost::floor_to_f64;
use crate::precision::{FloatTerm, FloatTerms, check_precision};
use crate::{Options, Progress, Result, RoofDual, Solution, StopReason};

/// The factor by which the total excess must fall for another pass to be worthwhile.
const MIN_EXCESS_REDUCTION: f64 = 16.0;

/// A float energy without its constant, after roof duality in fixed point.
struct FixedPointEnergy {
    terms: Vec<([usize; 2], [[i128; 2]; 2])>,
    /// The float value of the integer 1.
    unit: f64,
    /// The most that rounding lowers the energy of a labelling.
    error: f64,
    labels: Vec<Option<bool>>,
    strong: Vec<bool>,
    /// The energy of the unlabelled variables.
    reduced: ReducedEnergy,
}

impl FixedPointEnergy {
    fn new(terms: &[FloatTerm], variable_count: usize) -> Result<Self> {
        let costs = terms.iter().flat_map(|(_, table)| table.as_flattened());
        let scale = choose_scale(costs.map(|cost| cost.abs()).filter(|cost| cost.is_finite()));
        // A negative cost whose product with `scale` underflows must still round down.
        let quantize = |cost: f64| match cost {
            f64::INFINITY => HARD_COST,
            ..0.0 => ((cost * scale).floor() as i128).min(-1),
            _ => ((cost * scale) as i128).min(1 << FLOAT_BITS),
        };
        let is_rounded = |&cost: &f64| cost.is_finite() && quantize(cost) as f64 / scale != cost;
        let rounded = terms.iter().filter(|(_, table)| table.as_flattened().iter().any(is_rounded));
        let error = rounded.count() as f64 / scale;
        let terms: Vec<_> =
            terms.iter().map(|&(ends, table)| (ends, table.map(|row| row.map(quantize)))).collect();

        let mut builder = EnergyBuilder::new(variable_count);
        for &(ends, table) in &terms {
            builder.add_table(ends.map(|end| end as u32), table);
        }
        let energy = builder.merge();
        let mut residual = ResidualNetwork::new(&energy)?;
        let strong = (0..variable_count).map(|variable| residual.is_labelled(variable)).collect();
        residual.add_weak_labels();
        let mut labels = vec![None; variable_count];
        for &literal in residual.get_assigned_literals() {
            labels[literal as usize / 2] = Some(literal & 1 == 1);
        }
        let (reduced, _) = condition(&energy, &labels);
        Ok(Self { terms, unit: scale.recip(), error, labels, strong, reduced })
    }

    /// The float value of the energy minus `gap`, at a feasible labelling of the reduced energy.
    fn compute_bound(&self, reduced_labels: &[bool], gap: i128) -> f64 {
        floor_to_f64(self.evaluate(&expand(&self.labels, reduced_labels)) - gap) * self.unit
    }

    fn evaluate(&self, labels: &[bool]) -> i128 {
        self.terms.iter().map(|term| get_entry(term, labels)).sum()
    }
}

/// Fills the unlabelled variables of `partial` from `rest`, in order.
fn expand(partial: &[Option<bool>], rest: &[bool]) -> Vec<bool> {
    let mut rest = rest.iter().copied();
    partial.iter().filter_map(|label| label.or_else(|| rest.next())).collect()
}

/// The entry of a term's table that `labels` selects.
fn get_entry<T: Copy>(&([first, second], table): &([usize; 2], [[T; 2]; 2]), labels: &[bool]) -> T {
    table[usize::from(labels[first])][usize::from(labels[second])]
}

fn get_minimum(table: &[[f64; 2]; 2]) -> f64 {
    table.as_flattened().iter().copied().fold(f64::INFINITY, f64::min)
}

fn collect_terms(source: &dyn FloatTerms) -> Vec<FloatTerm> {
    let mut terms = Vec::new();
    let _ = source.visit_terms(&mut |term| {
        terms.push(term);
        ControlFlow::Continue(())
    });
    terms
}

/// Makes the entries that exceed the table's minimum by more than `max_excess` infinite.
fn forbid_large_entries(table: &mut [[f64; 2]; 2], mut max_excess: f64) {
    let minimum = get_minimum(table);
    let mut excesses = [0, 1, 2, 3].map(|index| table.as_flattened()[index] - minimum);
    excesses.sort_unstable_by(f64::total_cmp);
    // A submodular table stays submodular if every forbidden entry is over twice every allowed one.
    for excess in excesses {
        if excess <= 4.0 * max_excess {
            max_excess = max_excess.max(excess);
        }
    }
    *table = table.map(|row| row.map(|c| if c - minimum > max_excess { f64::INFINITY } else { c }));
}

/// The roof dual of `source`.
pub fn solve_roof_dual(source: &dyn FloatTerms, variable_count: usize) -> Result<RoofDual<f64>> {
    let energy = FixedPointEnergy::new(&collect_terms(source), variable_count)?;
    let feasible = energy.reduced.find_local_minimum(None)?;
    let bound = energy.compute_bound(&feasible, energy.reduced.compute_gap(&feasible));
    let FixedPointEnergy { mut labels, mut strong, error, .. } = energy;
    if !check_precision(error, bound, source, &|variable| labels[variable]).has_passed() {
        labels.fill(None);
        strong.fill(false);
    }
    Ok(RoofDual { labels, strong, lower_bound: bound, roof_dual: bound })
}

/// Minimises `source` from the feasible labelling `labels`.
pub fn minimize(
    source: &dyn FloatTerms,
    mut labels: Vec<bool>,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution<f64>> {
    let mut terms = collect_terms(source);
    let sum_excesses = |terms: &[FloatTerm], labels: &[bool]| -> f64 {
        terms.iter().map(|term| get_entry(term, labels) - get_minimum(&term.1)).sum()
    };
    loop {
        let excess = sum_excesses(&terms, &labels);
        terms.iter_mut().for_each(|(_, table)| forbid_large_entries(table, 2.0 * excess));
        let fixed = FixedPointEnergy::new(&terms, labels.len())?;
        let start = zip(&fixed.labels, &labels).filter(|(label, _)| label.is_none());
        let start = start.map(|(_, &label)| label).collect();
        let rest = fixed.reduced.minimize(Some(start), options, observer)?;
        let roof_dual = fixed.compute_bound(&rest.labels, fixed.reduced.compute_gap(&rest.labels));
        let bound = rest.gap.map_or(roof_dual, |gap| fixed.compute_bound(&rest.labels, gap));

        // On a tie the previous labelling stays, with whatever tie-breaking rule produced it.
        let candidate = expand(&fixed.labels, &rest.labels);
        if rest.stop != StopReason::Optimal || fixed.evaluate(&candidate) < fixed.evaluate(&labels)
        {
            labels = candidate;
        }
        let mut proved = vec![true; labels.len()];
        if rest.stop != StopReason::Optimal {
            let labelled: Vec<_> = fixed.labels.iter().map(|label| label.map(|_| true)).collect();
            proved = expand(&labelled, &rest.proved);
        }
        let energy = terms.iter().map(|term| get_entry(term, &labels)).sum::<f64>();

        let (mut stop, magnitude) = (rest.stop, bound.max(-fixed.compute_bound(&rest.labels, 0)));
        let get_label = |variable: usize| proved[variable].then_some(labels[variable]);
        if !check_precision(fixed.error, magnitude, source, &get_label).has_passed() {
            let is_tighter = MIN_EXCESS_REDUCTION * sum_excesses(&terms, &labels) < excess;
            if is_tighter && stop != StopReason::Observer {
                continue;
            }
            proved.fill(false);
            if stop == StopReason::Optimal {
                stop = StopReason::Converged;
            }
        }
        let lower_bound = Some(bound.max(roof_dual));
        return Ok(Solution { labels, energy, lower_bound, roof_dual, proved, stop });
    }
}
