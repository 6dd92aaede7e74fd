//! The assignment problem has no duality gap, so brute force gives the dual's maximum.

use std::ops::ControlFlow;
use std::time::Duration;

use cocut_dual::*;
use rand::prelude::*;

const SIZE: usize = 7;

/// Selects the job of minimum reduced cost, independently of the other workers.
struct Worker {
    costs: [f64; SIZE],
    job: usize,
}

impl Subproblem for Worker {
    fn solve(
        &mut self,
        multipliers: &[f64],
        subgradient: &mut Subgradient,
    ) -> Result<f64, Failure> {
        let cost = |job: usize| self.costs[job] + multipliers[job];
        self.job = (0..SIZE).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap();
        subgradient.add(self.job, 1.0);
        Ok(cost(self.job))
    }
}

/// The constant term of the relaxed constraints: minus the sum of the multipliers.
struct ConstraintTerm;

impl ClosedForm for ConstraintTerm {
    fn value_and_slope(&self, _: usize, multiplier: f64) -> (f64, f64) {
        (-multiplier, -1.0)
    }

    fn proximal_point(&self, _: usize, from: f64, step: f64) -> f64 {
        from - step
    }
}

struct Assignment(Vec<Worker>);

impl Problem for Assignment {
    type Subproblem = Worker;
    type Primal = Vec<usize>;

    fn subproblems(&mut self) -> &mut [Worker] {
        &mut self.0
    }

    fn recover(
        &mut self,
        multipliers: &[f64],
        _: f64,
    ) -> Result<Option<(Vec<usize>, f64)>, Failure> {
        let mut jobs = vec![];
        for Worker { costs, .. } in &self.0 {
            let cost = |&job: &usize| costs[job] + multipliers[job];
            let free = (0..SIZE).filter(|job| !jobs.contains(job));
            jobs.push(free.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap());
        }
        let cost = self.cost(&jobs);
        Ok(Some((jobs, cost)))
    }

    fn closed_form(&self) -> Option<&dyn ClosedForm> {
        Some(&ConstraintTerm)
    }
}

impl Assignment {
    fn random(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let worker = |_| Worker { costs: [0; SIZE].map(|_| rng.random_range(5.0..50.0)), job: 0 };
        Self((0..SIZE).map(worker).collect())
    }

    fn cost(&self, jobs: &[usize]) -> f64 {
        self.0.iter().zip(jobs).map(|(worker, &job)| worker.costs[job]).sum()
    }

    fn brute_force(&self, jobs: &[usize]) -> f64 {
        let free = (0..SIZE).filter(|job| !jobs.contains(job));
        let rest = free.map(|job| self.brute_force(&[jobs, &[job]].concat()));
        rest.reduce(f64::min).unwrap_or_else(|| self.cost(jobs))
    }
}

fn build_multipliers() -> Multipliers {
    let mut multipliers = Multipliers::new(SIZE);
    (0..SIZE).for_each(|job| multipliers.bound(job, 0.0..=f64::INFINITY).unwrap());
    multipliers
}

#[test]
fn every_method_reaches_the_optimum() {
    for seed in 0..20 {
        let mut problem = Assignment::random(seed);
        let optimum = problem.brute_force(&[]);
        for (options, tolerance) in crate::list_methods() {
            let solution = maximize(&mut problem, &build_multipliers(), &options).unwrap();
            let context =
                format!("seed {seed}, {options:?}: {} of {optimum}", solution.lower_bound);
            assert!(solution.lower_bound <= optimum + 1e-9, "{context}");
            assert!(solution.lower_bound >= optimum * (1.0 - tolerance), "{context}");
            assert!(solution.multipliers.iter().all(|&multiplier| multiplier >= 0.0), "{context}");
            assert_eq!(solution.energy, solution.primal.map(|jobs| problem.cost(&jobs)));
            assert!(solution.trace.is_sorted_by(|a, b| a.lower_bound <= b.lower_bound));
            assert!(solution.trace.is_sorted_by(|a, b| a.energy >= b.energy));
        }
    }
}

#[test]
fn returned_multipliers_reproduce_the_bound() {
    let mut problem = Assignment::random(1);
    let first = maximize(&mut problem, &build_multipliers(), &Options::default()).unwrap();
    let once = Options { iterations: 1, ..Options::default() };
    let again = maximize(&mut problem, &Multipliers::starting_at(first.multipliers), &once);
    assert_eq!(again.unwrap().lower_bound, first.lower_bound);
}

#[test]
fn each_limit_stops_the_run() {
    let stop = |options: Options, last: usize| {
        let observer = |progress: &Progress| match progress.iteration == last {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let solution =
            maximize_with(&mut Assignment::random(1), &build_multipliers(), &options, observer);
        solution.map(|solution| (solution.stop, solution.trace.len())).unwrap()
    };
    let default = Options::default;
    assert_eq!(stop(default(), 2), (StopReason::Observer, 2));
    assert_eq!(stop(Options { iterations: 2, ..default() }, 0), (StopReason::IterationLimit, 2));
    assert_eq!(stop(Options { absolute_gap: 1e3, ..default() }, 0), (StopReason::Gap, 1));
    assert_eq!(stop(Options { relative_gap: 9.0, ..default() }, 0), (StopReason::Gap, 1));
    let timed = Options { time_limit: Some(Duration::ZERO), ..default() };
    assert_eq!(stop(timed, 0), (StopReason::TimeLimit, 1));
}

#[test]
fn results_do_not_depend_on_thread_count() {
    for (options, _) in crate::list_methods() {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let options = Options { iterations: 30, ..options };
            pool.install(|| maximize(&mut Assignment::random(2), &build_multipliers(), &options))
                .unwrap()
        });
        assert_eq!((one.multipliers, one.primal), (three.multipliers, three.primal));
    }
}
