//! The public entry points.

use std::ops::ControlFlow;

use cocut_core::progress::Observer;

use crate::energy::Model;
use crate::refinement::refine;
use crate::task::{Task, run_task};
use crate::{Cost, Energy, Error, Label, Move, Options, Progress, Solution, Wide};

/// Minimises an energy with [`Options::solver`].
pub fn minimize<C: Cost>(
    energy: &Energy<'_, C>,
    options: &Options,
) -> Result<Solution<C::Wide>, Error> {
    minimize_with(energy, options, |_| ControlFlow::Continue(()))
}

/// Like [`minimize`], with an observer. A cancelled solve returns the best labels so far.
pub fn minimize_with<C: Cost>(
    energy: &Energy<'_, C>,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution<C::Wide>, Error> {
    solve(&energy.model, Task::Solver, options, &mut observer)
}

/// Applies custom moves until none lowers the energy. [`Options::solver`] does not apply.
pub fn minimize_by<C: Cost>(
    energy: &Energy<'_, C>,
    moves: &dyn Move,
    options: &Options,
) -> Result<Solution<C::Wide>, Error> {
    minimize_by_with(energy, moves, options, |_| ControlFlow::Continue(()))
}

/// Like [`minimize_by`], with an observer that may stop the solve.
pub fn minimize_by_with<C: Cost>(
    energy: &Energy<'_, C>,
    moves: &dyn Move,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution<C::Wide>, Error> {
    solve(&energy.model, Task::Moves(moves), options, &mut observer)
}

/// Gives each variable its label from `first` or from `second`, for an energy no higher than
/// either's (Lempitsky, Rother, Roth and Blake, PAMI 2010).
pub fn fuse<C: Cost>(
    energy: &Energy<'_, C>,
    first: &[Label],
    second: &[Label],
    options: &Options,
) -> Result<Solution<C::Wide>, Error> {
    let task = Task::Fuse([first, second]);
    solve(&energy.model, task, options, &mut |_| ControlFlow::Continue(()))
}

/// Instantiates [`solve`] in this crate. Because it is `#[inline(never)]`, dependent crates link to
/// these instances instead of compiling every solver again.
#[used]
static INSTANCES: (Solve<i64>, Solve<f64>) = (solve, solve);
type Solve<W> = fn(&Model<W>, Task, &Options, Observer<Progress>) -> Result<Solution<W>, Error>;

#[inline(never)]
fn solve<W: Wide>(
    model: &Model<W>,
    task: Task<'_>,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution<W>, Error> {
    options.check()?;
    let (mut run, stop) = run_task(model, task, options, observer)?;
    let stop = refine(&mut run, task, stop)?;
    run.finish(stop)
}
