//! The cycle loop of move-making, and the fallback order of the move solvers: SIMD grid,
//! incremental, then cold start.

use std::ops::Range;

use cocut_core::progress::Observer;

use super::incremental::IncrementalMoves;
use super::simd_grid::GridMoves;
use super::{BinaryMoveSolver, Move, MoveSolver, Schedule};
use crate::run::Run;
use crate::{Label, NonSubmodular, Result, StopReason, Wide};

/// Applies `moves` to the best labels until convergence, for at most `cycles` cycles.
pub fn run_moves<W: Wide>(
    run: &mut Run<W>,
    moves: &dyn Move,
    cycles: Option<usize>,
) -> Result<StopReason> {
    let (model, options) = (run.model, run.options);
    let schedule = Schedule::new(moves, model.unary.max_count);
    if schedule.cycle == 0 || model.variable_count() == 0 {
        return Ok(StopReason::Converged);
    }
    let mut cycles = Cycles { schedule, done: 0, limit: cycles.unwrap_or(usize::MAX) };
    if let Some(mut grid) = GridMoves::new(model, schedule, options, &run.labels)? {
        run.quantization_step = grid.get_quantization_step();
        if let Some(stop) = cycles.run(run, &mut grid)? {
            return Ok(stop);
        }
    }
    if let Some(mut incremental) = IncrementalMoves::new(model, schedule, options, &run.labels)?
        && let Some(stop) = cycles.run(run, &mut incremental)?
    {
        return Ok(stop);
    }
    let truncate = options.non_submodular == NonSubmodular::Truncate;
    let mut cold_start = ColdStartMoveSolver {
        solver: BinaryMoveSolver::new(model, moves.is_ordered(), truncate),
        schedule,
        labels: run.labels.clone(),
        proposals: run.labels.clone(),
        dirty_until: schedule.cycle,
    };
    Ok(cycles.run(run, &mut cold_start)?.unwrap_or(StopReason::Converged))
}

struct Cycles<'m> {
    schedule: Schedule<'m>,
    done: usize,
    limit: usize,
}

impl Cycles<'_> {
    /// Returns `None` if the next solver in the fallback order must continue.
    fn run<W: Wide>(
        &mut self,
        run: &mut Run<W>,
        solver: &mut dyn MoveSolver,
    ) -> Result<Option<StopReason>> {
        let (name, mut step_count) = (self.schedule.moves.name(), 0);
        while self.done < self.limit {
            let steps = step_count..step_count + self.schedule.cycle;
            step_count = steps.end;
            solver.run_steps(steps, &mut |&work| run.add_work(name, self.done, work))?;
            let labels = solver.labels();
            if labels != run.labels {
                run.submit(labels);
            }
            let has_converged = solver.has_converged(step_count);
            let needs_fallback = has_converged && !solver.is_final();
            self.done += usize::from(!needs_fallback);
            match (run.report(name, self.done).is_break(), has_converged) {
                (true, _) => return Ok(Some(StopReason::Observer)),
                (_, true) => return Ok((!needs_fallback).then_some(StopReason::Converged)),
                _ => {}
            }
        }
        Ok(Some(StopReason::IterationLimit))
    }
}

/// Solves any move on any energy, building each binary problem from scratch.
struct ColdStartMoveSolver<'m, W: Wide> {
    solver: BinaryMoveSolver<'m, W>,
    schedule: Schedule<'m>,
    labels: Vec<Label>,
    proposals: Vec<Label>,
    /// The step at which a full cycle will have passed without a change.
    dirty_until: usize,
}

impl<W: Wide> MoveSolver for ColdStartMoveSolver<'_, W> {
    fn run_steps(&mut self, steps: Range<usize>, observer: Observer<usize>) -> Result<()> {
        let count = self.solver.model.unary.max_count;
        for time in steps {
            if time >= self.dirty_until || observer(&self.labels.len()).is_break() {
                break;
            }
            let step = self.schedule.step_at(time);
            self.schedule.moves.propose(step, count, 0, &self.labels, &mut self.proposals);
            if self.solver.improve(&mut self.labels, &self.proposals, observer)? {
                self.dirty_until = time + 1 + self.schedule.cycle;
            }
        }
        Ok(())
    }

    fn has_converged(&mut self, step_count: usize) -> bool {
        step_count >= self.dirty_until
    }

    fn labels(&mut self) -> &[Label] {
        &self.labels
    }

    fn is_final(&self) -> bool {
        true
    }
}

/// Fuses `proposal` with the best labels, and keeps the best of the three labellings.
pub fn fuse_proposal<W: Wide>(
    run: &mut Run<W>,
    proposal: &[Label],
    stage: &'static str,
    iteration: usize,
) -> Result<()> {
    let truncate = run.options.non_submodular == NonSubmodular::Truncate;
    let (mut solver, mut fused) =
        (BinaryMoveSolver::new(run.model, false, truncate), run.labels.clone());
    solver.improve(&mut fused, proposal, &mut |&work| run.add_work(stage, iteration, work))?;
    run.submit(proposal);
    run.submit(&fused);
    Ok(())
}
