//! Sequential tree-reweighted message passing, TRW-S (Kolmogorov, PAMI 2006).
//!
//! The graph is covered by monotonic chains. A round is a forward and a backward sweep, and the
//! constants that normalise the backward messages sum to the lower bound.

use super::Sweeper;
use super::sequential::Sequential;
use super::simd::Float;
use super::terms::{BoundOffset, has_edge_tables};
use super::wavefront::Wavefront;
use crate::arc_consistency::find_feasible;
use crate::energy::Model;
use crate::error::{check_count, product};
use crate::run::Run;
use crate::{Result, StopReason, Wide};

/// The number of rounds between decoding the labels and testing for convergence.
const DECODE_INTERVAL: usize = 10;

/// Estimates the number of additions in one round.
pub fn estimate_work<W: Wide>(model: &Model<W>) -> f64 {
    let labels = model.unary.max_count as f64;
    let edges = model.structure.edge_count() as f64;
    if model.prior.distance().is_some() && !model.unary.is_ragged() {
        return 8.0 * edges * labels.max(16.0) + 1.0;
    }
    let mut work = 1.0;
    model.structure.visit_edges(0..model.structure.edge_count(), |_, p, q| {
        let [rows, columns] = [p, q].map(|end| model.unary.count(end).next_multiple_of(8));
        work += (2 * rows * columns) as f64;
    });
    work * if model.prior.is_shared() || has_edge_tables(model) { 1.0 } else { 32.0 }
}

/// Estimates the bytes of the messages and of the padded edge tables.
pub fn estimate_bytes<W: Wide>(model: &Model<W>) -> u128 {
    let (labels, edge_count) = (model.unary.max_count, model.structure.edge_count());
    let has_tables = has_edge_tables(model);
    if !has_tables && !model.unary.is_ragged() {
        return product([4, labels.next_multiple_of(16), model.variable_count() + edge_count]);
    }
    let counts = (0..model.variable_count()).map(|p| model.unary.count(p).next_multiple_of(8));
    let mut bytes = counts.map(|count| 8 * count as u128).sum();
    model.structure.visit_edges(0..edge_count, |_, p, q| {
        let shape @ [rows, columns] = [p, q].map(|end| model.unary.count(end));
        let message_bytes = product([8, rows.max(columns).next_multiple_of(8)]);
        bytes += if has_tables { count_edge_bytes(shape) } else { message_bytes };
    });
    bytes
}

/// The `f64` message, table and transposed table of an edge between these numbers of labels.
pub fn count_edge_bytes([rows, columns]: [usize; 2]) -> u128 {
    let pad = |count: usize| count.next_multiple_of(8);
    let tables = product([rows, pad(columns)]) + product([columns, pad(rows)]);
    8 * (tables + pad(rows.max(columns)) as u128)
}

pub fn solve_trws<W: Wide>(run: &mut Run<W>, rounds: Option<usize>) -> Result<StopReason> {
    let (model, stats) = (run.model, run.model.pair_stats());
    let bytes = estimate_bytes(model);
    check_count("bytes of messages (see `memory_limit`)", bytes, run.options.memory_limit)?;
    let work = estimate_work(model);
    let rounds = rounds.unwrap_or(((2e9 / work) as usize).clamp(100, 2000));
    let prefers_f32 = work > 1e6 && !stats.any_infinite && (1e-20..1e20).contains(&stats.max);
    if prefers_f32 && let Some(stop) = run_rounds(run, rounds, true)? {
        return Ok(stop);
    }
    Ok(run_rounds(run, rounds, false)?.unwrap_or(StopReason::Converged))
}

fn build_sweeper<'m, W: Wide, F: Float>(
    model: &'m Model<'_, W>,
) -> Result<(Box<dyn Sweeper + 'm>, BoundOffset<W>)> {
    if let Some((wavefront, offset)) = Wavefront::<F>::new(model)? {
        return Ok((Box::new(wavefront), offset));
    }
    let (sequential, offset) = Sequential::<F>::new(model)?;
    Ok((Box::new(sequential), offset))
}

/// Returns `None` if `is_f32` is set and `f32` messages are too imprecise for this energy.
fn run_rounds<W: Wide>(
    run: &mut Run<W>,
    rounds: usize,
    is_f32: bool,
) -> Result<Option<StopReason>> {
    let build = if is_f32 { build_sweeper::<W, f32> } else { build_sweeper::<W, f64> };
    let (mut sweeper, offset) = build(run.model)?;
    let (block_count, work) = (sweeper.block_count(), estimate_work(run.model));
    let nanoseconds = (work / 2.0) as usize / block_count.max(1);
    let (mut labels, mut previous) = (run.labels.clone(), f64::NEG_INFINITY);
    let mut stop = StopReason::IterationLimit;
    for round in 1..=rounds {
        let (decodes, mut bound) =
            (round == 1 || round % DECODE_INTERVAL == 0 || round == rounds, 0.0);
        for turn in 0..2 * block_count {
            let (block, forward) = (turn.min(2 * block_count - 1 - turn), turn < block_count);
            let partial_bound = sweeper.sweep(block, forward, decodes && !forward);
            bound += if forward { 0.0 } else { partial_bound };
            if run.add_work("trws", round - 1, nanoseconds).is_break() {
                return Ok(Some(StopReason::Observer));
            }
        }
        if round == 1 && is_f32 && offset.rounding > 6e-5 * bound.abs() {
            return Ok(None);
        }
        let safe_bound = bound - offset.rounding - bound.abs() * f64::EPSILON * labels.len() as f64;
        offset.check_feasible(safe_bound)?;
        run.raise_bound(offset.base, safe_bound);
        if decodes {
            for block in 0..block_count {
                sweeper.decode(block, &mut labels);
                if run.add_work("trws", round - 1, nanoseconds).is_break() {
                    return Ok(Some(StopReason::Observer));
                }
            }
            run.submit(&labels);
            let tolerance = if is_f32 { 2e-5 } else { 1e-9 };
            if bound - std::mem::replace(&mut previous, bound) <= tolerance * bound.abs() {
                stop = StopReason::Converged;
            }
        }
        if run.report("trws", round).is_break() || stop == StopReason::Converged {
            break;
        }
    }
    if let Some(beliefs) = sweeper.beliefs().filter(|_| !run.is_finished()) {
        find_feasible(run, Some(beliefs), ((2e8 / work) as usize).clamp(1, 100))?;
    }
    Ok(Some(stop))
}
