//! Copies of a point in the unit box, each with a cost of its own, which must agree.

use cocut_dual::*;
use rand::prelude::*;

const COPIES: usize = 3;

/// Minimises `cost · x`, with the multipliers from index `first`.
struct LocalCopy {
    first: usize,
    costs: Vec<f64>,
}

impl Subproblem for LocalCopy {
    fn solve(&mut self, point: &[f64], subgradient: &mut Subgradient) -> Result<f64, Failure> {
        let reduced_costs =
            self.costs.iter().zip(self.first..).map(|(cost, i)| (i, cost + point[i]));
        let chosen = reduced_costs.filter(|&(_, cost)| cost < 0.0);
        subgradient.extend(chosen.clone().map(|(index, _)| (index, 1.0)));
        Ok(chosen.map(|(_, cost)| cost).sum())
    }
}

struct Consensus(Vec<LocalCopy>);

impl Problem for Consensus {
    type Subproblem = LocalCopy;
    type Primal = ();

    fn subproblems(&mut self) -> &mut [LocalCopy] {
        &mut self.0
    }

    fn recover(&mut self, _: &[f64], _: f64) -> Result<Option<((), f64)>, Failure> {
        Ok(None)
    }
}

#[test]
fn sum_constraints_hold_and_the_bound_converges_without_a_primal() {
    let mut rng = StdRng::seed_from_u64(0);
    for (len, scaled) in [(1, false), (5, true), (20, false), (37, true)] {
        let mut random = |count, range: std::ops::Range<f64>| -> Vec<f64> {
            (0..count).map(|_| rng.random_range(range.clone())).collect()
        };
        let local = |copy| LocalCopy { first: copy * len, costs: random(len, -9.0..5.0) };
        let mut problem = Consensus((0..COPIES).map(local).collect());
        let total = |i: usize| problem.0.iter().map(|local| local.costs[i]).sum::<f64>();
        let optimum: f64 = (0..len).map(|i| total(i).min(0.0)).sum();

        let mut multipliers = Multipliers::starting_at(random(COPIES * len, 0.0..3.0));
        multipliers.sum_to_zero(&[0, len, 2 * len], len).unwrap();
        if scaled {
            multipliers.scale(random(COPIES * len, 0.5..2.0)).unwrap();
        }
        for (options, tolerance) in crate::list_methods() {
            let solution = maximize(&mut problem, &multipliers, &options).unwrap();
            let gap = optimum - solution.lower_bound;
            assert!((-1e-9..=tolerance * optimum.abs() + 1e-9).contains(&gap), "{options:?}");
            assert_eq!((solution.primal, solution.energy), (None, None));
            for i in 0..len {
                assert!(solution.multipliers[i..].iter().step_by(len).sum::<f64>().abs() < 1e-9);
            }
        }
    }
}

#[test]
fn empty_problem_converges_immediately() {
    for (options, _) in crate::list_methods() {
        let solution = maximize(&mut Consensus(vec![]), &Multipliers::new(0), &options).unwrap();
        assert_eq!((solution.lower_bound, solution.stop), (0.0, StopReason::Converged));
    }
}
