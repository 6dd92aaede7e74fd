//! Float energies with costs from 1e-7 to 1e30, checked by exhaustive search with exact sums.
//!
//! A labelling's tolerance is relative to its own terms, never to the largest cost.

use std::iter::zip;

use cocut_flow::Total;
use cocut_qpbo::{BinaryEnergy, Cost, Energy, GridEnergy, Minimizer, Options, Polynomial};
use cocut_qpbo::{Solution, StopReason};
use cocut_qpbo::{minimize, minimize_from, minimize_polynomial, roof_duality};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use crate::grid::find_neighbor;
use crate::scales::{ExactSum, mixed_scale_costs};

const VARIABLE_COUNT: usize = 8;
const GRID_WIDTH: usize = 4;
const GRID_OFFSETS: [[isize; 2]; 3] = [[0, 1], [1, 0], [1, 1]];
const TERM_COUNT: usize = 13;

/// A term's variables, and its cost for each labelling of them.
type FloatTerm = (Vec<usize>, Vec<f64>);

/// A random instance, from which graph, grid and polynomial energies are built.
#[derive(Clone, Debug)]
pub struct MixedScaleProblem {
    /// Eight costs for each term, then the unary costs and the biases.
    costs: Vec<f64>,
    scopes: Vec<[usize; 3]>,
    /// 0 for any tables, 1 for submodular tables, 2 for Potts terms, 3 for products.
    table_kind: u32,
    /// Whether each large negative pair cost is outweighed by a unary cost, so minima avoid it.
    has_penalties: bool,
    options: Options,
}

/// Instances of eight variables, with random solver options.
pub fn mixed_scale_problems() -> impl Strategy<Value = MixedScaleProblem> {
    let costs = mixed_scale_costs(8 * TERM_COUNT + 4 * VARIABLE_COUNT);
    let scopes = vec([0..VARIABLE_COUNT, 0..VARIABLE_COUNT, 0..VARIABLE_COUNT], TERM_COUNT);
    let inputs = (costs, scopes, 0..4u32, any::<([bool; 3], u64)>());
    inputs.prop_map(|(costs, scopes, table_kind, ([has_penalties, probe, improve], seed))| {
        let improve = 2 * usize::from(improve);
        let options = Options { probe, improve, seed, ..Options::default() };
        MixedScaleProblem { costs, scopes, table_kind, has_penalties, options }
    })
}

impl MixedScaleProblem {
    /// Checks roof duality, minimisation and warm-started solves on a general graph.
    pub fn check_graph<C: Cost>(&self) -> TestCaseResult {
        let terms = self.build_terms(self.scopes.iter().map(|scope| [scope[0], scope[1]]));
        let mut energy = Energy::<C>::new(VARIABLE_COUNT)?;
        for (scope, costs) in &terms {
            match (&scope[..], &convert::<C>(costs)[..]) {
                (&[p, q], &[a, b, c, d]) => energy.add_table(p, q, [[a, b], [c, d]])?,
                (_, costs) => energy.add_unary(scope[0], costs[0], costs[1])?,
            }
        }
        self.check_energy(energy, terms)
    }

    /// Like [`check_graph`](Self::check_graph), on a grid with diagonal neighbours.
    pub fn check_grid<C: Cost>(&self) -> TestCaseResult {
        let pairs = GRID_OFFSETS.iter().flat_map(|offset| {
            let neighbor = |p| find_neighbor(&[2, GRID_WIDTH], p, offset);
            (0..VARIABLE_COUNT).filter_map(move |p| Some([p, neighbor(p)?]))
        });
        let terms = self.build_terms(pairs);
        let [if_false, if_true] = [0, 1].map(|label| {
            terms[..VARIABLE_COUNT].iter().map(|(_, costs)| C::from_f64(costs[label])).collect()
        });
        let mut energy = GridEnergy::new(&[2, GRID_WIDTH], if_false, if_true)?;
        for (scope, costs) in &terms[VARIABLE_COUNT..] {
            let (step, costs) = ((scope[1] - scope[0]) as isize, convert::<C>(costs));
            let mut tables = vec![[[C::ZERO; 2]; 2]; VARIABLE_COUNT];
            tables[scope[0]].as_flattened_mut().copy_from_slice(&costs);
            energy.add_tables(&[step / GRID_WIDTH as isize, step % GRID_WIDTH as isize], tables)?;
        }
        self.check_energy(energy, terms)
    }

    /// Checks the minimisation of a polynomial with terms of up to three variables.
    pub fn check_polynomial<C: Cost>(&self) -> TestCaseResult {
        let mut terms = self.build_terms([].into_iter());
        let cubic_terms =
            zip(&self.scopes, self.costs.chunks(8)).take(1 + self.table_kind as usize);
        terms.extend(cubic_terms.map(|(scope, costs)| (scope.to_vec(), costs.to_vec())));
        let mut polynomial = Polynomial::<C>::new(VARIABLE_COUNT)?;
        for (scope, costs) in &terms {
            polynomial.add_table(scope, &convert::<C>(costs))?;
        }
        // The reduction stores its weights in the cost type.
        let oracle = Oracle::new(&terms, (1e4 * C::EPSILON).max(1e-9));
        oracle.check_solution(&minimize_polynomial(&polynomial, &self.options)?)
    }

    /// The unary terms, then a table for each pair.
    fn build_terms(&self, pairs: impl Iterator<Item = [usize; 2]>) -> Vec<FloatTerm> {
        let unaries = self.costs[8 * TERM_COUNT..].chunks(2).take(VARIABLE_COUNT).enumerate();
        let mut terms: Vec<_> =
            unaries.map(|(index, costs)| (vec![index], costs.to_vec())).collect();
        for (pair, &[a, b, c, d, ..]) in zip(pairs, self.costs.as_chunks::<8>().0) {
            let is_submodular = ExactSum::from_iter([a, d]) <= ExactSum::from_iter([b, c]);
            let table = match self.table_kind {
                1 if !is_submodular => [b, a, d, c],
                2 => [0.0, a, a, 0.0],
                3 => [0.0, 0.0, 0.0, a],
                _ => [a, b, c, d],
            };
            for (entry, cost) in table.into_iter().enumerate() {
                if self.has_penalties && cost < -1e3 {
                    let penalty = &mut terms[pair[0]].1[entry / 2];
                    *penalty = penalty.max(-16.0 * cost);
                }
            }
            terms.push((pair.to_vec(), table.to_vec()));
        }
        terms
    }

    fn check_energy<E: BinaryEnergy>(&self, energy: E, terms: Vec<FloatTerm>) -> TestCaseResult {
        let (oracle, options) = (Oracle::new(&terms, 1e-9), &self.options);
        let roof = roof_duality(&energy, options)?;
        oracle.check_bound(roof.lower_bound.to_f64().max(roof.roof_dual), 0.0)?;
        oracle.check_persistency(&roof.labels)?;
        let start = decode_labels(options.seed as usize);
        let fused = minimize_from(&energy, &start, options)?;
        prop_assert!(Some(fused.energy) <= energy.evaluate(&start)?);
        oracle.check_solution(&fused)?;
        let solution = minimize(&energy, options)?;
        oracle.check_solution(&solution)?;
        if self.table_kind != 1 {
            return Ok(());
        }

        // Only a very large negative cost can leave a submodular energy unproved.
        let may_be_unproved = self.costs.iter().any(|&cost| cost < -1e10);
        prop_assert!(may_be_unproved || solution.stop == StopReason::Optimal);
        let mut minimizer = Minimizer::new(energy, options)?;
        for bias in self.costs.rchunks(VARIABLE_COUNT).take(2) {
            let bias_terms = zip(0.., bias).map(|(index, &cost)| (vec![index], vec![0.0, cost]));
            let oracle = Oracle::new(&Vec::from_iter(bias_terms.chain(terms.clone())), 1e-9);
            minimizer.set_bias(&convert(bias))?;
            let solution = minimizer.solve()?;
            oracle.check_solution(&solution)?;
            prop_assert!(may_be_unproved || solution.stop == StopReason::Optimal);
        }
        Ok(())
    }
}

fn convert<C: Cost>(costs: &[f64]) -> Vec<C> {
    costs.iter().map(|&cost| C::from_f64(cost)).collect()
}

fn decode_labels(bits: usize) -> Vec<bool> {
    (0..VARIABLE_COUNT).map(|variable| bits >> variable & 1 == 1).collect()
}

struct Oracle {
    /// The exact energy and the tolerance of each labelling, indexed by its bits.
    energies: Vec<(f64, f64)>,
    /// The minimum over all labellings of energy plus tolerance.
    upper_bound: f64,
}

impl Oracle {
    fn new(terms: &[FloatTerm], relative_tolerance: f64) -> Self {
        let evaluate = |bits: usize| {
            let entry =
                |scope: &[usize]| scope.iter().fold(0, |index, v| 2 * index + (bits >> v & 1));
            let sum: ExactSum = terms.iter().map(|(scope, costs)| costs[entry(scope)]).collect();
            (sum.to_f64(), relative_tolerance * sum.magnitude())
        };
        let energies: Vec<_> = (0..1 << VARIABLE_COUNT).map(evaluate).collect();
        let upper_bounds = energies.iter().map(|(energy, tolerance)| energy + tolerance);
        Self { upper_bound: upper_bounds.fold(f64::INFINITY, f64::min), energies }
    }

    fn check_bound(&self, bound: f64, tolerance: f64) -> TestCaseResult {
        let minimum = self.upper_bound;
        prop_assert!(bound <= minimum + tolerance, "bound {bound:e} exceeds minimum {minimum:e}");
        Ok(())
    }

    /// Checks that some minimum has all of these labels.
    fn check_persistency(&self, partial: &[Option<bool>]) -> TestCaseResult {
        let holds = self.energies.iter().enumerate().any(|(bits, (energy, tolerance))| {
            energy - tolerance <= self.upper_bound
                && zip(partial, decode_labels(bits)).all(|(label, value)| *label != Some(!value))
        });
        prop_assert!(holds, "no minimum (energy {:e}) agrees with {partial:?}", self.upper_bound);
        Ok(())
    }

    fn check_solution<C: Cost>(&self, solution: &Solution<C>) -> TestCaseResult {
        let bits = solution.labels.iter().rfold(0, |bits, &label| 2 * bits + usize::from(label));
        let ((energy, tolerance), is_optimal) =
            (self.energies[bits], solution.stop == StopReason::Optimal);
        prop_assert!((solution.energy.to_f64() - energy).abs() <= tolerance, "{solution:?}");
        prop_assert_eq!(is_optimal, solution.unproved() == 0);
        // The bound of an optimal labelling is its energy, with the rounding of that sum.
        let bound = solution.lower_bound.map_or(f64::INFINITY, Total::to_f64);
        self.check_bound(bound.max(solution.roof_dual), if is_optimal { tolerance } else { 0.0 })?;
        let proved = zip(&solution.labels, &solution.proved).map(|(&l, p)| p.then_some(l));
        self.check_persistency(&Vec::from_iter(proved))
    }
}
