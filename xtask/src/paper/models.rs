//! Section 4.2: the models compared.

use std::iter::zip;

use anyhow::Result;

use super::grid_search::{CONFIGS, Trial, select_best};
use super::harness::Harness;
use super::table::{Cell, Table};
use crate::composites::{Pair, VARIANTS};
use crate::support::map_all;

/// Table 3.
pub fn tabulate_cross_validation(harness: &Harness) -> Result<String> {
    const PAPER: Errors = [
        [4.6, 3.9, 22.0, 4.3],
        [4.7, 5.7, 16.3, 4.9],
        [7.8, 9.7, 17.4, 5.1],
        [4.4, 7.1, 21.4, 3.7],
        [5.5, 12.3, 20.3, 4.0],
    ];
    let title = "Table 3: percent error under leave-one-out cross-validation";
    compare_models(harness, "table3", title, PAPER, select_leave_one_out)
}

/// Table 4.
pub fn tabulate_oracle_weights(harness: &Harness) -> Result<String> {
    const PAPER: Errors = [
        [3.2, 2.9, 8.8, 3.2],
        [4.2, 4.0, 8.1, 3.2],
        [5.2, 6.2, 7.0, 3.2],
        [3.3, 4.0, 9.3, 3.2],
        [4.3, 8.0, 9.2, 3.3],
    ];
    let title = "Table 4: percent error with the best weights for each pair";
    compare_models(harness, "table4", title, PAPER, select_oracle)
}

pub fn select_oracle(trials: &[Trial], pair: usize) -> &Trial {
    select_best(trials, |errors| errors[pair])
}

fn select_leave_one_out(trials: &[Trial], pair: usize) -> &Trial {
    select_best(trials, |errors| errors[..pair].iter().chain(&errors[pair + 1..]).sum())
}

/// Selects the weights for the pair with the given index.
type Selector = fn(&[Trial], usize) -> &Trial;

/// The paper's percent errors of models A to D, with a row for each variant.
type Errors = [[f64; 4]; 5];

fn compare_models(
    harness: &Harness,
    name: &str,
    title: &str,
    paper: Errors,
    choose: Selector,
) -> Result<String> {
    const SIMILARITIES: [f64; 5] = [93.4, 84.6, 74.2, 84.6, 76.3];
    let columns = CONFIGS.iter().map(|config| config.name).chain(["histogram similarity"]);
    let (mut table, mut runs) = (Table::new(title, columns), vec![]);
    for (variant, ([a, b, c, d], similarity)) in zip(VARIANTS, zip(paper, SIMILARITIES)) {
        let (pairs, mut cells) = (harness.pairs(variant)?, vec![]);
        for config in &CONFIGS {
            let (trials, mut errors) = (config.search_weights(harness, variant)?, vec![]);
            for (index, pair) in pairs.iter().enumerate() {
                let Trial { weights, errors: all } = choose(&trials, index);
                errors.push(all[index]);
                runs.push((variant.name, config.name, pair.name.clone(), *weights, all[index]));
            }
            cells.push(Cell::mean_with_error(&errors));
        }
        cells.push(Cell::mean(map_all(&pairs, Pair::percent_similarity)?));
        table.add_row(variant.name, 1, cells, &[a, b, c, d, d, similarity]);
    }
    let header = ["variant", "model", "pair", "lambda", "mu", "percent_error"];
    harness.write_csv(&format!("{name}-runs"), &header, runs)?;
    table.write_outputs(harness, name, "Each mean has its standard error.")
}

#[test]
fn leave_one_out_excludes_the_held_out_pair() {
    let trial = |lambda, errors: [f64; 3]| Trial { weights: [lambda, 0.0], errors: errors.into() };
    let trials = [trial(1.0, [0.0, 5.0, 5.0]), trial(2.0, [50.0, 4.0, 4.0])];
    assert_eq!(
        [0, 1, 2].map(|pair| select_leave_one_out(&trials, pair).weights[0]),
        [2.0, 1.0, 1.0]
    );
    assert_eq!([0, 1, 2].map(|pair| select_oracle(&trials, pair).weights[0]), [1.0, 2.0, 2.0]);
}
