//! Higher-order energies, and their reduction to quadratic ones.
//!
//! Tables are expanded into monomials by the Möbius transform, and equal monomials are merged. A
//! monomial with a negative weight needs one *auxiliary variable* and submodular terms (Freedman
//! and Drineas, CVPR 2005). One of degree `d` with a positive weight needs `(d - 1) / 2` (Ishikawa,
//! PAMI 2011).
//!
//! Invariant: minimised over the auxiliary variables, the quadratic energy equals the polynomial at
//! every feasible labelling.

use std::collections::BTreeMap;
use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::progress::Observer;
use cocut_flow::Total;

use crate::cost::{Sum, cast};
use crate::error::{check_length, check_size, check_term, narrow_weight};
use crate::precision::PrecisionCheck;
use crate::{Cost, Energy, Error, Options, Progress, Result, Solution, StopReason, minimize_with};

/// The maximum number of variables in a table.
const MAX_ARITY: usize = 20;
/// The relative error that the precision check assumes for a reduction in `f32`. It accepts costs
/// of 256 times those of the minimum, which leaves 16 significant bits.
const F32_ERROR: f64 = 256.0 * f64::EPSILON;

/// A pseudo-Boolean function: a sum of terms, each on any number of binary variables.
///
/// ```
/// use cocut_qpbo::{Polynomial, minimize_polynomial};
///
/// let mut cubic = Polynomial::<i32>::new(3)?;
/// cubic.add_monomial(&[0, 1, 2], -5)?;
/// cubic.add_table(&[0, 2], &[0, 1, 1, 3])?;
/// let best = minimize_polynomial(&cubic, &Default::default())?;
/// assert_eq!((best.labels, best.energy), (vec![true; 3], -2));
/// # Ok::<(), cocut_qpbo::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Polynomial<C> {
    variables: usize,
    monomials: Vec<(Vec<usize>, C)>,
    tables: Vec<(Vec<usize>, Vec<C>)>,
}

/// A product of literals, as `(variable, label)`.
type Product = Vec<(usize, bool)>;

impl<C: Cost> Polynomial<C> {
    /// A function of this many variables, which is zero everywhere.
    pub fn new(variables: usize) -> Result<Self> {
        check_size("variables", variables)?;
        Ok(Self { variables, monomials: Vec::new(), tables: Vec::new() })
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.variables
    }

    /// Adds `weight` if all of `variables` are `true`. [`Cost::INFINITE`] forbids that.
    pub fn add_monomial(&mut self, variables: &[usize], weight: C) -> Result<()> {
        check_term("monomial", variables, &[weight], self.variables)?;
        self.monomials.push((variables.into(), weight));
        Ok(())
    }

    /// Adds a cost for each labelling of up to 20 variables, the last of which changes fastest.
    /// [`Cost::INFINITE`] forbids one.
    pub fn add_table(&mut self, variables: &[usize], costs: &[C]) -> Result<()> {
        let (count, limit, length) = (variables.len(), MAX_ARITY, costs.len());
        if count > limit {
            return Err(Error::TooLarge { what: "variables in a table", count, limit });
        } else if length != 1 << count {
            let problem = format!("`costs` must have 2^{count} entries, got {length}");
            return Err(Error::Invalid(problem));
        }
        check_term("table", variables, costs, self.variables)?;
        self.tables.push((variables.into(), costs.into()));
        Ok(())
    }

    /// The value at a labelling, or `None` if it is forbidden.
    pub fn evaluate(&self, labels: &[bool]) -> Result<Option<C::Total>> {
        check_length("labels", labels.len(), self.variables)?;
        let mut sum = Sum::ZERO;
        self.for_each_term(labels, |_, _, paid_cost| sum = sum + Sum::new(paid_cost));
        Ok(sum.get())
    }

    /// A quadratic energy on these variables and then auxiliary ones. With the best labels for
    /// those, it equals this function at every feasible labelling.
    ///
    /// No quadratic energy can forbid one labelling of three or more variables, so that costs a
    /// penalty which puts it above every feasible labelling.
    pub fn to_quadratic(&self) -> Result<Energy<C>> {
        let mut energy = Energy::new(self.variables)?;
        let (mut weights, mut forbidden) = (BTreeMap::<Product, C::Total>::new(), Vec::new());
        // Infinite weights are set aside, since their penalty depends on the range of the others.
        let mut add_term = |product: Option<Product>, weight| match (product, weight) {
            (Some(product), Some(weight)) => *weights.entry(product).or_default() += weight,
            (product, _) => forbidden.extend(product),
        };
        for (scope, weight) in &self.monomials {
            let literals = scope.iter().map(|&variable| (variable, true));
            add_term(simplify_product(literals), Sum::new(*weight).get());
        }
        for (scope, costs) in &self.tables {
            match (&scope[..], &costs[..]) {
                (&[p], &[off, on]) => energy.add_unary(p, off, on)?,
                (&[p, q], &[a, b, c, d]) => energy.add_table(p, q, [[a, b], [c, d]])?,
                _ => {
                    for (index, weight) in zip(0usize.., compute_moebius_transform(costs)) {
                        let labels = (0..scope.len()).rev().map(|bit| index >> bit & 1 == 1);
                        let literals = zip(scope.iter().copied(), labels);
                        if weight != C::Total::ZERO {
                            let monomial = literals.clone().filter(|&(_, label)| label);
                            add_term(simplify_product(monomial), Some(weight));
                        }
                        if costs[index] == C::INFINITE {
                            add_term(simplify_product(literals), None);
                        }
                    }
                }
            }
        }

        for (product, weight) in weights {
            add_product(&mut energy, &product, Sum::finite(weight))?;
        }
        let [minimum, maximum] = self.compute_range();
        let margin =
            if C::EPSILON > 0.0 && maximum > minimum { maximum - minimum } else { cast(1i64) };
        for product in forbidden {
            let penalty = Sum { value: maximum - minimum + margin, infinite: product.len() <= 2 };
            add_product(&mut energy, &product, penalty)?;
        }
        Ok(energy)
    }

    fn to_f64(&self) -> Polynomial<f64> {
        let to_f64s = |costs: &[C]| costs.iter().map(|cost| cost.to_f64()).collect();
        Polynomial {
            variables: self.variables,
            monomials: self.monomials.iter().map(|(s, w)| (s.clone(), w.to_f64())).collect(),
            tables: self.tables.iter().map(|(s, costs)| (s.clone(), to_f64s(costs))).collect(),
        }
    }

    /// Visits each term's variables, its costs, and the cost that `labels` pays.
    fn for_each_term(&self, labels: &[bool], mut visit: impl FnMut(&[usize], &[C], C)) {
        for (scope, weight) in &self.monomials {
            let costs = [C::ZERO, *weight];
            visit(scope, &costs, costs[usize::from(scope.iter().all(|&index| labels[index]))]);
        }
        for (scope, costs) in &self.tables {
            let entry =
                scope.iter().fold(0, |entry, &index| 2 * entry + usize::from(labels[index]));
            visit(scope, costs, costs[entry]);
        }
    }

    /// Bounds on the sum of the finite costs.
    fn compute_range(&self) -> [C::Total; 2] {
        let monomials = self.monomials.iter().map(|term| get_finite_range(&[C::ZERO, term.1]));
        let ranges = monomials.chain(self.tables.iter().map(|(_, costs)| get_finite_range(costs)));
        ranges.fold([C::Total::ZERO; 2], |sum, range| [sum[0] + range[0], sum[1] + range[1]])
    }
}

/// Minimises the [quadratic form](Polynomial::to_quadratic) by [`minimize`](crate::minimize()),
/// and leaves out the auxiliary variables.
///
/// If terms of three or more variables forbid labellings, it may fail to find a feasible one, which
/// is [`Error::NoneFound`].
pub fn minimize_polynomial<C: Cost>(
    polynomial: &Polynomial<C>,
    options: &Options,
) -> Result<Solution<C>> {
    minimize_polynomial_with(polynomial, options, |_| ControlFlow::Continue(()))
}

/// Like [`minimize_polynomial`], with an observer that may stop it.
pub fn minimize_polynomial_with<C: Cost>(
    polynomial: &Polynomial<C>,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution<C>> {
    solve_polynomial(polynomial, options, &mut observer)
}

#[inline(never)]
pub fn solve_polynomial<C: Cost>(
    polynomial: &Polynomial<C>,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution<C>> {
    let solution = minimize_reduction(polynomial, options, observer)?;
    if const { C::EPSILON == 0.0 } {
        return Ok(solution);
    }
    let widened = polynomial.to_f64();
    let relative_error = if C::EPSILON > f64::EPSILON { F32_ERROR } else { f64::EPSILON };
    if is_precise(&widened, relative_error, &solution) {
        return Ok(solution);
    }
    let refined = minimize_truncated(&widened, solution.labels, solution.stop, options, observer)?;
    Ok(Solution::from_float(refined, 0.0))
}

/// Whether a relative error of `epsilon` in the reduction is negligible for the proved labels.
/// The Möbius transform spreads the error of a table's largest entry over all of its entries.
fn is_precise<C: Cost>(polynomial: &Polynomial<f64>, epsilon: f64, solution: &Solution<C>) -> bool {
    let Solution { labels, proved, .. } = solution;
    let (mut scale, mut count) = (0.0, 0);
    polynomial.for_each_term(labels, |_, costs, _| {
        let [minimum, maximum] = get_finite_range(costs);
        (scale, count) = (scale + maximum.max(-minimum), count + 1);
    });
    let mut check = PrecisionCheck::new(epsilon * scale, 0.0, count);
    polynomial.for_each_term(labels, |scope, costs, paid_cost| {
        let is_proved = scope.iter().all(|&variable| proved[variable]);
        let _ = check.add_term(costs, is_proved.then_some(paid_cost));
    });
    check.has_passed()
}

/// Minimises again from the feasible `labels`, with large costs truncated.
///
/// A term's *excess* is its paid cost minus its minimum. No term of an optimal labelling has more
/// than the total excess of `labels`, so truncating at twice that total preserves the minima.
fn minimize_truncated(
    polynomial: &Polynomial<f64>,
    mut labels: Vec<bool>,
    mut stop: StopReason,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution<f64>> {
    let mut previous_excess = f64::INFINITY;
    loop {
        let (mut energy, mut bound, mut excess) = (0.0, 0.0, 0.0);
        polynomial.for_each_term(&labels, |_, costs, paid_cost| {
            let [minimum, _] = get_finite_range(costs);
            (energy, bound) = (energy + paid_cost, bound + minimum);
            excess += paid_cost - minimum;
        });
        if excess == 0.0 {
            return Solution::optimal(labels, Some(energy), 0.0);
        }
        if stop == StopReason::Observer || 2.0 * excess >= previous_excess {
            let stop = if stop == StopReason::Optimal { StopReason::Converged } else { stop };
            let (proved, lower_bound) = (vec![false; labels.len()], Some(bound));
            return Ok(Solution { labels, energy, lower_bound, roof_dual: bound, proved, stop });
        }
        previous_excess = excess;

        let mut truncated = polynomial.clone();
        for (_, weight) in truncated.monomials.iter_mut().filter(|(_, weight)| weight.is_finite()) {
            *weight = weight.min(2.0 * excess);
        }
        for (_, costs) in &mut truncated.tables {
            let limit = (get_finite_range(costs)[0] + 2.0 * excess).next_up();
            costs.iter_mut().filter(|c| c.is_finite()).for_each(|cost| *cost = cost.min(limit));
        }
        let mut solution = match minimize_reduction(&truncated, options, observer) {
            Err(Error::NoneFound) => continue,
            solution => solution?,
        };
        solution.set_energy(polynomial.evaluate(&solution.labels)?.ok_or(Error::NoneFound)?);
        solution.keep_better(&labels, energy);
        if is_precise(&truncated, f64::EPSILON, &solution) {
            return Ok(solution);
        }
        (labels, stop) = (solution.labels, solution.stop);
    }
}

fn minimize_reduction<C: Cost>(
    polynomial: &Polynomial<C>,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution<C>> {
    let mut solution = minimize_with(&polynomial.to_quadratic()?, options, observer)?;
    solution.labels.truncate(polynomial.variables);
    solution.proved.truncate(polynomial.variables);
    let is_proved = !solution.proved.contains(&false);
    let Some(energy) = polynomial.evaluate(&solution.labels)? else {
        return Err(if is_proved { Error::Infeasible } else { Error::NoneFound });
    };
    if is_proved {
        solution.stop = StopReason::Optimal;
    }
    solution.set_energy(energy);
    Ok(solution)
}

/// Sorts and deduplicates the literals. Returns `None` if the product has both literals of a
/// variable.
fn simplify_product(factors: impl Iterator<Item = (usize, bool)>) -> Option<Product> {
    let mut product: Product = factors.collect();
    product.sort_unstable();
    product.dedup();
    product.is_sorted_by(|a, b| a.0 < b.0).then_some(product)
}

fn get_finite_range<C: Cost>(costs: &[C]) -> [C::Total; 2] {
    let finite = costs.iter().filter_map(|&cost| Sum::new(cost).get());
    [finite.clone().reduce(Total::lesser), finite.reduce(Total::greater)]
        .map(Option::unwrap_or_default)
}

/// The weight of the monomial of each index's `true` variables: the Möbius transform.
/// An infinite cost counts as the largest finite one.
fn compute_moebius_transform<C: Cost>(costs: &[C]) -> Vec<C::Total> {
    let [_, maximum] = get_finite_range(costs);
    let mut weights: Vec<_> =
        costs.iter().map(|&cost| Sum::new(cost).get().unwrap_or(maximum)).collect();
    for bit in (0..costs.len().ilog2()).map(|bit| 1 << bit) {
        for index in (0..costs.len()).filter(|index| index & bit != 0) {
            let lower_weight = weights[index ^ bit];
            weights[index] -= lower_weight;
        }
    }
    weights
}

/// The weight may be infinite only for a product of at most two variables.
fn add_product<C: Cost>(
    energy: &mut Energy<C>,
    product: &[(usize, bool)],
    weight: Sum<C::Total>,
) -> Result<()> {
    let make_unary = |label: bool, cost| if label { [Sum::ZERO, cost] } else { [cost, Sum::ZERO] };
    let scale_weight = |factor: i64| weight.value * cast(factor);
    match *product {
        _ if weight.is_zero() => {}
        [] => energy.add_to_constant(weight),
        [(variable, label)] => energy.add_wide_unary(variable, make_unary(label, weight)),
        [a, b] if weight.infinite => energy.add_conjunction([a, b], C::INFINITE)?,
        [a, b] => energy.add_conjunction([a, b], narrow_weight(weight.value)?)?,
        // If true, the auxiliary variable adds the negative weight, and cancels it for each false
        // literal.
        _ if weight.value < C::Total::ZERO => {
            let (auxiliary, penalty) =
                (energy.add_variables(1)?.start, narrow_weight(-weight.value)?);
            energy.add_wide_unary(auxiliary, make_unary(true, weight));
            for &(variable, label) in product {
                energy.add_conjunction([(variable, !label), (auxiliary, true)], penalty)?;
            }
        }
        // With `n` true literals, `n (n - 1) / 2` minus a convex function of `n` is 1 if all are
        // true, and otherwise 0.
        _ => {
            energy.reserve_pairs(product.len().saturating_mul(product.len()))?;
            for (index, &a) in product.iter().enumerate() {
                for &b in &product[..index] {
                    energy.add_conjunction([b, a], narrow_weight(weight.value)?)?;
                }
            }
            for (auxiliary, rank) in energy.add_variables((product.len() - 1) / 2)?.zip(1..) {
                let slope = if 2 * rank + 1 == product.len() as i64 { 1 } else { 2 };
                let unary_cost = Sum::finite(scale_weight(2 * rank * slope - 1));
                let pair_cost = narrow_weight(scale_weight(-slope))?;
                energy.add_wide_unary(auxiliary, make_unary(true, unary_cost));
                for &factor in product {
                    energy.add_conjunction([factor, (auxiliary, true)], pair_cost)?;
                }
            }
        }
    }
    Ok(())
}
