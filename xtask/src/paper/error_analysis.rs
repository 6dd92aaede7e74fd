//! Separates optimisation error from model error for models A and B.

use anyhow::Result;
use cocut::coseg::{Objective, Optimizer, Options, Start};

use super::grid_search::{CONFIGS, select_best};
use super::harness::{Harness, make_options, solve};
use super::table::{Cell, Table};
use crate::composites::{Pair, VARIANTS};
use crate::support::map_all;

pub fn tabulate_errors(harness: &Harness) -> Result<String> {
    let columns = [
        "error, %",
        "with the full search",
        "pairs below the truth",
        "below TRGC from it",
        "unmatched, %",
    ];
    let mut table = Table::new("Error analysis of models A and B", columns);
    for config in &CONFIGS[..2] {
        for variant in VARIANTS {
            let pairs = harness.pairs(variant)?;
            let trials = config.search_weights(harness, variant)?;
            let chosen = select_best(&trials, |errors| errors.iter().sum());
            let full = make_options(config.model, None, chosen.weights[0], chosen.weights[1]);
            let name = format!("{}, {}", config.name, variant.name);
            let task = format!("Causes, {name}");
            let compare = |pair: &Pair| compare_with_ground_truth(pair, &full);
            let runs = harness.map_pairs(&task, &full, &pairs, compare)?;
            let count = |k: usize| Cell::of(runs.iter().filter(|run| run.1[k]).count() as f64);
            let cells = vec![
                Cell::mean(chosen.errors.iter().copied()),
                Cell::mean(runs.iter().map(|run| run.0)),
                count(0),
                count(1),
                Cell::mean(map_all(&pairs, percent_unmatched)?),
            ];
            table.add_row(&name, 1, cells, &[]);
        }
    }
    let note = "Each row has the weights with the minimum mean error. The counts are of pairs whose \
                energy is no higher than that of the ground truth, and than that of trust-region cuts \
                from them. Unmatched pixels belong to one true object and have no pixel of their \
                colour in the other.";
    table.write_outputs(harness, "causes", note)
}

/// Returns the percent error, and whether the energy is at most that of the ground truth and that
/// of trust-region graph cuts (TRGC) started from the ground truth.
fn compare_with_ground_truth(pair: &Pair, options: &Options) -> Result<(f64, [bool; 2])> {
    let solution = solve(pair, options)?.0;
    let starts = vec![Start::Masks(pair.masks().into())];
    let from_truth = Options { optimizer: Some(Optimizer::TrustRegion), starts, ..options.clone() };
    let truth = Objective::new(&pair.photos, options)?.evaluate(&pair.masks())?;
    let baselines = [truth, solve(pair, &from_truth)?.0.energy];
    Ok((solution.percent_error, baselines.map(|energy| solution.energy <= energy)))
}

fn percent_unmatched(pair: &Pair) -> Result<f64> {
    Ok(pair.percent_foreground()? * (1.0 - pair.percent_similarity()? / 100.0))
}
