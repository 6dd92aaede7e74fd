//! The entry points, and all the code that is generic in the problem.

use std::ops::ControlFlow;

use rayon::prelude::*;

use crate::bundle::run_bundle_method;
use crate::error::ensure;
use crate::run::{Evaluation, Oracle, Run};
use crate::subgradient::run_subgradient_ascent;
use crate::{ClosedForm, Error, Failure, Method, Multipliers, Options};
use crate::{Problem, Progress, Solution, Subproblem};

/// Maximises a problem's Lagrangian dual.
pub fn maximize<P: Problem>(
    problem: &mut P,
    multipliers: &Multipliers,
    options: &Options,
) -> Result<Solution<P::Primal>, Error> {
    maximize_with(problem, multipliers, options, |_| ControlFlow::Continue(()))
}

/// Like [`maximize`], with an observer that sees every iteration and may stop the run.
pub fn maximize_with<P: Problem>(
    problem: &mut P,
    multipliers: &Multipliers,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution<P::Primal>, Error> {
    let mut oracle = ProblemOracle { problem, primal: None };
    let mut run = Run::new(&mut oracle, multipliers, options, &mut observer)?;
    let stop = match options.method {
        Method::Subgradient(settings) => run_subgradient_ascent(&mut run, settings)?,
        Method::Bundle(settings) => run_bundle_method(&mut run, settings)?,
    };
    let Run { lower_bound, energy, best_point: multipliers, trace, .. } = run;
    let energy = energy.is_finite().then_some(energy);
    Ok(Solution { primal: oracle.primal, energy, lower_bound, multipliers, stop, trace })
}

/// Solves the subproblems in parallel. Not generic, so that rayon's code is compiled once.
fn solve_subproblems(
    tasks: &mut [(&mut dyn Subproblem, &mut Evaluation)],
    point: &[f64],
) -> Option<Failure> {
    tasks.par_iter_mut().find_map_first(|(subproblem, result)| {
        result.subgradient.entries.clear();
        subproblem.solve(point, &mut result.subgradient).map(|min| result.value = min).err()
    })
}

/// Erases a problem's type, and stores its best primal solution.
struct ProblemOracle<'p, P: Problem> {
    problem: &'p mut P,
    primal: Option<P::Primal>,
}

impl<P: Problem> Oracle for ProblemOracle<'_, P> {
    fn subproblem_count(&mut self) -> usize {
        self.problem.subproblems().len()
    }

    fn solve(&mut self, multipliers: &[f64], results: &mut [Evaluation]) -> Result<(), Error> {
        let subproblems = self.problem.subproblems();
        let (expected, count) = (results.len(), subproblems.len());
        ensure!(count == expected, "the subproblem count changed from {expected} to {count}");
        let tasks = subproblems.iter_mut().map(|part| part as &mut dyn Subproblem).zip(results);
        solve_subproblems(&mut Vec::from_iter(tasks), multipliers).map_or(Ok(()), |e| Err(e.into()))
    }

    fn recover(&mut self, multipliers: &[f64], best_energy: f64) -> Result<f64, Error> {
        let Some((primal, energy)) = self.problem.recover(multipliers, best_energy)? else {
            return Ok(best_energy);
        };
        ensure!(energy > f64::NEG_INFINITY, "`recover`: energy must exceed -inf, got {energy}");
        if energy < best_energy {
            self.primal = Some(primal);
        }
        Ok(energy.min(best_energy))
    }

    fn closed_form(&self) -> Option<&dyn ClosedForm> {
        self.problem.closed_form()
    }
}
