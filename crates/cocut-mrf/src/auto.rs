//! The default solver: an exact algorithm if one applies, or else TRW-S, then moves from its
//! labels, then annealing restarts on small problems.

use crate::moves::{BinaryMoveSolver, UnitJumpMove, fuse_proposal, run_moves};
use crate::run::Run;
use crate::{
    Error, Expansion, Label, Move, Result, StopReason, Wide, bounds, ishikawa, local_search,
};

/// The maximum edge count of Ishikawa's graph for a linear prior.
const MAX_ISHIKAWA_TERMS: usize = 40_000_000;

/// The approximate number of additions allowed for TRW-S, and of pair evaluations for annealing.
const TRWS_BUDGET: f64 = 2e10;
const ANNEALING_BUDGET: usize = 20_000_000;

pub fn solve<W: Wide>(run: &mut Run<W>) -> Result<StopReason> {
    let (model, limit) = (run.model, run.options.iterations);
    if model.unary.max_count <= 2 {
        return solve_binary(run);
    }
    let work = bounds::estimate_work(model);
    let is_in_budget = work < TRWS_BUDGET;
    let exact = is_in_budget && model.label_costs.is_empty() && is_small_for_ishikawa(run);
    if exact && model.find_non_convex_edge().is_none() {
        return ishikawa::solve(run);
    }
    if is_in_budget && bounds::estimate_bytes(model) <= run.options.memory_limit as u128 {
        // Moves are ineffective under hard constraints, so TRW-S gets more rounds there.
        let target = if model.pair_stats().any_infinite { 5e9 } else { 1e9 } / work;
        let rounds = ((TRWS_BUDGET / work) as usize).clamp(2, (target as usize).clamp(50, 1000));
        bounds::solve_trws(run, Some(limit.unwrap_or(rounds)))?;
    }
    // Auxiliary factor variables have thousands of labels. Moves on them are slow and infeasible.
    let moves: &[&dyn Move] = match model.unary.is_ragged() && model.unary.max_count > 256 {
        true => &[],
        false => &[&Expansion, &UnitJumpMove],
    };
    let mut stop = StopReason::Converged;
    for &moves in moves {
        if !run.is_finished() {
            stop = run_moves(run, moves, limit)?;
        }
    }
    anneal_with_restarts(run)?;
    Ok(stop)
}

fn is_small_for_ishikawa<W: Wide>(run: &Run<W>) -> bool {
    // A non-linear prior gives a dense graph, which is far slower per edge.
    let linear = run.model.prior.distance().is_some_and(|distance| !distance.squared);
    let max_terms = MAX_ISHIKAWA_TERMS / if linear { 1 } else { 40 };
    ishikawa::check_size(run.model, run.options).is_ok_and(|terms| terms <= max_terms)
}

/// Solves a two-label energy as one move, with QPBO-P and QPBO-I if it is not submodular.
fn solve_binary<W: Wide>(run: &mut Run<W>) -> Result<StopReason> {
    let (mut labels, small) = (run.labels.clone(), run.labels.len() <= 10_000);
    let proposals: Vec<Label> = labels.iter().map(|label| 1 - label).collect();
    let improve = run.options.iterations.unwrap_or(if small { 50 } else { 2 });
    let options =
        cocut_qpbo::Options { probe: true, improve, seed: run.options.seed, ..Default::default() };
    let mut solver = BinaryMoveSolver::new(run.model, true, false);
    let mut observer = |progress: &cocut_qpbo::Progress| run.report("qpbo", progress.iteration);
    let solution = match solver.solve(&mut labels, &proposals, &options, &mut observer) {
        Err(Error::Qpbo(cocut_qpbo::Error::Stopped)) => return Ok(StopReason::Observer),
        solution => solution?,
    };
    run.submit(&labels);
    let gap = solution.gap + solver.estimate_rounding_error();
    match (run.is_feasible(), solution.is_optimal) {
        (true, true) => run.record_exact_cut(gap),
        (true, false) => run.raise_bound_to_energy(gap),
        (false, true) => return Err(Error::Infeasible { variable: None }),
        (false, false) => return bounds::solve_trws(run, run.options.iterations),
    }
    Ok(StopReason::Converged)
}

/// Anneals a small problem repeatedly, and fuses each result into the best labels.
fn anneal_with_restarts<W: Wide>(run: &mut Run<W>) -> Result<()> {
    const SWEEPS: usize = 300;
    /// The maximum number of consecutive restarts without an improvement.
    const MAX_FAILURES: usize = 6;
    let model = run.model;
    let work = SWEEPS * (model.variable_count() + 2 * model.structure.edge_count()).max(1);
    let mut retries_left = MAX_FAILURES;
    for attempt in 0..(ANNEALING_BUDGET / work).min(10 + model.variable_count()) {
        if run.is_finished() || retries_left == 0 {
            break;
        }
        let before = run.energy.get_score();
        let annealed =
            local_search::run_annealing(run, SWEEPS, run.options.seed.wrapping_add(attempt as u64));
        fuse_proposal(run, &annealed, "fusion", attempt)?;
        let resets_retries = run.energy.get_score() < before || !run.is_feasible();
        retries_left = if resets_retries { MAX_FAILURES } else { retries_left - 1 };
    }
    Ok(())
}
