//! Chooses the initial labels and dispatches to one solver.

use cocut_core::progress::Observer;

use crate::energy::Model;
use crate::moves::run_moves;
use crate::run::Run;
use crate::{Error, Label, Options, Progress, Result, Solver, StopReason, Wide};
use crate::{
    Expansion, Fusion, Jump, Move, Swap, arc_consistency, auto, bounds, ishikawa, local_search,
};

#[derive(Clone, Copy)]
pub enum Task<'t> {
    Solver,
    Moves(&'t dyn Move),
    Fuse([&'t [Label]; 2]),
}

/// Runs one solver, without refinement, and also returns why it ended.
pub fn run_task<'r, W: Wide>(
    model: &'r Model<'r, W>,
    task: Task<'_>,
    options: &'r Options,
    observer: Observer<'r, Progress>,
) -> Result<(Run<'r, W>, StopReason)> {
    let variables = model.variable_count();
    if let Some(variable) = (0..variables).find(|&variable| model.unary.count(variable) == 0) {
        return Err(Error::Infeasible { variable: Some(variable) });
    }
    let start = match (task, &options.start) {
        (Task::Fuse([first, second]), _) => {
            model.check_labels("`first`", first)?;
            model.check_labels("`second`", second)?;
            options.start.as_deref().filter(|_| model.is_clipped).unwrap_or(first).to_vec()
        }
        (_, Some(start)) => model.check_labels("`start`", start).map(|()| start.clone())?,
        (Task::Solver, None) if matches!(options.solver, Solver::Expansion | Solver::Swap) => {
            vec![0; variables]
        }
        _ => {
            let mut row = Vec::new();
            let argmins = (0..variables).map(|variable| model.unary.argmin(variable, &mut row));
            argmins.collect::<Result<_, _>>()?
        }
    };
    let mut run = Run::new(model, options, observer, start)?;
    if !run.is_feasible() && !matches!(task, Task::Fuse(_)) {
        arc_consistency::find_feasible(&mut run, None, 1)?;
    }
    let limit = options.iterations;
    let stop = match (task, options.solver) {
        (Task::Fuse(both), _) => {
            run.submit(both[1]);
            let both = both.map(<[Label]>::to_vec);
            run_moves(&mut run, &Fusion(&both), Some(1)).map(|_| StopReason::Converged)
        }
        (Task::Moves(moves), _) => run_moves(&mut run, moves, limit),
        (_, Solver::Auto) => auto::solve(&mut run),
        (_, Solver::Expansion) => run_moves(&mut run, &Expansion, limit),
        (_, Solver::Swap) => run_moves(&mut run, &Swap, limit),
        (_, Solver::Jump) => run_moves(&mut run, &Jump, limit),
        (_, Solver::Icm) => Ok(local_search::solve_icm(&mut run, limit)),
        (_, Solver::Anneal) => {
            Ok(local_search::solve_anneal(&mut run, limit.unwrap_or(local_search::SWEEPS)))
        }
        (_, Solver::Ishikawa) => ishikawa::solve(&mut run),
        (_, Solver::Trws) => bounds::solve_trws(&mut run, limit),
        (_, Solver::Dual) => bounds::solve_dual(&mut run, limit),
    };
    model.check_cost_error()?;
    Ok((run, stop?))
}
