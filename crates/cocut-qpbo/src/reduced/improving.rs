//! Improving: QPBO-I (Rother, Kolmogorov, Lempitsky and Szummer, CVPR 2007).
//!
//! A round fixes random *batches* of variables at their current labels, and overwrites the others
//! with the persistent labels that follow. This cannot escape a deep local minimum, so each round
//! first fuses the labelling with an independent run of simulated annealing.
//!
//! Invariant: persistent labels are an autarky, so no round increases the energy.

use cocut_core::progress::Observer;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::dinic::ResidualNetwork;
use super::energy::ReducedEnergy;
use super::simulated_annealing::Annealer;
use crate::pair::{Literal, literal};
use crate::{Options, Progress, Result, Stage, StopReason};

/// A batch is this fraction (1/n) of the unlabelled variables, which share their flow searches.
const BATCH_DIVISOR: usize = 8;

pub fn improve(
    energy: &ReducedEnergy,
    labels: &mut [bool],
    options: &Options,
    observer: Observer<Progress>,
) -> Result<StopReason> {
    if options.improve == 0 {
        return Ok(StopReason::Converged);
    }
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(options.seed);
    let annealer = options.anneal.then(|| Annealer::new(energy, rng));
    let base_residual = ResidualNetwork::new(energy)?;
    // Roof duality in floats can miss labels that the exact flow proves. They are an autarky.
    write_labels(base_residual.get_assigned_literals(), labels);
    // The number of variables that the last round fixed before any other label was implied. On a
    // dense graph this is most of them, and fixing them in one batch saves the intermediate
    // searches.
    let mut initial_batch_size = 0;
    for round in 1..=options.improve {
        if energy.compute_gap(labels) <= 0 {
            return Ok(StopReason::Converged);
        }
        let previous_value = cfg!(debug_assertions).then(|| energy.evaluate(labels));
        if let Some(annealer) = &annealer {
            energy.fuse(labels, &annealer.run(rng));
        }

        let mut residual = base_residual.clone();
        let mut free: Vec<usize> = (0..energy.len()).collect();
        free.shuffle(rng);
        initial_batch_size = initial_batch_size * 15 / 16;
        let mut fixed_count = 0;
        while !free.is_empty() {
            let min_size = if fixed_count == 0 { initial_batch_size } else { 0 };
            let batch = &free[..free.len().div_ceil(BATCH_DIVISOR).max(min_size)];
            let literals = Vec::from_iter(batch.iter().map(|&index| literal(index, labels[index])));
            let previous_count = residual.get_assigned_literals().len();
            residual.assume(&literals)?;
            write_labels(&residual.get_assigned_literals()[previous_count..], labels);
            fixed_count += batch.len();
            if residual.get_assigned_literals().len() == fixed_count {
                initial_batch_size = fixed_count;
            }
            free.retain(|&variable| !residual.is_labelled(variable));
        }
        debug_assert!(Some(energy.evaluate(labels)) <= previous_value);
        if observer(&Progress { stage: Stage::Improving, iteration: round }).is_break() {
            return Ok(StopReason::Observer);
        }
    }
    energy.run_icm(labels);
    Ok(StopReason::IterationLimit)
}

fn write_labels(literals: &[Literal], labels: &mut [bool]) {
    literals.iter().for_each(|&literal| labels[literal as usize / 2] = literal & 1 == 1);
}
