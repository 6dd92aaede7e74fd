//! Grid search: each model's error on each pair, at every weight in the paper's grid.

use std::iter::zip;

use anyhow::Result;
use cocut::coseg::Model::BoykovJolly;
use cocut::coseg::{Model, Options, RewardPath, Start};
use cocut::dual::{Bundle, Method};

use super::harness::{Harness, make_options, solve};
use crate::composites::{Pair, Variant};
use crate::support::map_all;

/// Models A and B use every pair `(lambda, -mu)` of these.
const DECADES: [f64; 4] = [0.01, 0.1, 1.0, 10.0];
/// The paper uses eight more settings for each model, without listing them.
const EXTRA_L1: [[i8; 2]; 8] =
    [[5, -2], [5, -3], [10, -3], [10, -5], [15, -5], [20, -5], [20, -10], [40, -10]];
const EXTRA_L2: [[f64; 2]; 8] =
    [[2., -10.], [0.1, -3.], [0.1, -5.], [0.3, -5.], [0.3, -10.], [1., -3.], [1., -5.], [3., -5.]];
const REWARD_LAMBDAS: [f64; 4] = [0.001, 0.01, 0.1, 1.0];
const BOYKOV_JOLLY_LAMBDAS: [f64; 12] =
    [0.01, 0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 20.0, 30.0, 40.0, 100.0];

/// A column of Tables 3 and 4.
pub struct Config {
    pub name: &'static str,
    pub model: Model,
    start: Start,
}

pub const CONFIGS: [Config; 5] = [
    Config { name: "A", model: Model::L1, start: Start::Border },
    Config { name: "B", model: Model::L2, start: Start::Border },
    Config { name: "C", model: Model::Reward, start: Start::Border },
    Config { name: "D", model: BoykovJolly, start: Start::Border },
    Config { name: "D from the intersection", model: BoykovJolly, start: Start::Intersection },
];

/// A setting of `lambda` and `mu`, with the percent error of each pair.
pub struct Trial {
    pub weights: [f64; 2],
    pub errors: Vec<f64>,
}

impl Config {
    /// The model's default optimiser, with looser stopping criteria.
    pub fn options(&self, [lambda, mu]: [f64; 2]) -> Options {
        let mut options = make_options(self.model, None, lambda, mu);
        options.starts = vec![self.start.clone()];
        (options.dual.relative_gap, options.dual.iterations) = (0.005, 60);
        options.dual.method =
            Method::Bundle(Bundle { planes: 20, tolerance: 3e-4, ..Bundle::default() });
        if self.model != BoykovJolly {
            (options.stopping.iterations, options.stopping.tolerance) = (4, 0.01);
        }
        options
    }

    pub fn search_weights(&self, harness: &Harness, variant: Variant) -> Result<Vec<Trial>> {
        let (pairs, task) =
            (harness.pairs(variant)?, format!("Model {}, {}", self.name, variant.name));
        let decades = DECADES.iter().flat_map(|&lambda| DECADES.map(|mu| [lambda, -mu]));
        let grid: Vec<[f64; 2]> = match self.model {
            Model::L1 => decades.chain(EXTRA_L1.map(|pair| pair.map(f64::from))).collect(),
            Model::L2 => decades.chain(EXTRA_L2).collect(),
            Model::Reward => return search_reward_weights(harness, &task, &pairs),
            _ => BOYKOV_JOLLY_LAMBDAS.map(|lambda| [lambda, 0.0]).into(),
        };
        let settings: Vec<Options> = grid.iter().map(|&weights| self.options(weights)).collect();
        let errors = harness.map_pairs(&task, &settings, &pairs, |pair| {
            map_all(&settings, |options| Ok(solve(pair, options)?.0.percent_error))
        })?;
        let select_errors = |index: usize| errors.iter().map(|row| row[index]).collect();
        Ok(zip(0.., grid).map(|(k, weights)| Trial { weights, errors: select_errors(k) }).collect())
    }
}

/// One trial in each interval between the breakpoints of all pairs, which covers every `mu`.
fn search_reward_weights(harness: &Harness, task: &str, pairs: &[Pair]) -> Result<Vec<Trial>> {
    let mut trials = vec![];
    for lambda in REWARD_LAMBDAS {
        let options = make_options(Model::Reward, None, lambda, 0.0);
        let curve = |p: &Pair| Ok(compute_error_curve(p, &RewardPath::new(&p.photos, &options)?));
        let curves = harness.map_pairs(&format!("{task}, lambda {lambda}"), &(), pairs, curve)?;
        let mut breakpoints: Vec<f64> = curves.iter().flatten().map(|&(mu, _)| mu).collect();
        breakpoints.sort_by(f64::total_cmp);
        breakpoints.dedup();
        for between in breakpoints.windows(2) {
            let mu = between[0].midpoint(between[1]);
            let errors = curves.iter().map(|c| c[c.partition_point(|&(end, _)| end <= mu)].1);
            trials.push(Trial { weights: [lambda, mu], errors: errors.collect() });
        }
    }
    Ok(trials)
}

/// Ascending breakpoints, each with the percent error just below it. The first and last are
/// sentinels for negative and positive infinity.
fn compute_error_curve(pair: &Pair, path: &RewardPath) -> Vec<(f64, f64)> {
    const UNBOUNDED_MU: f64 = 1e6;
    let truth = pair.masks();
    let mut pixels: Vec<(f64, bool)> = zip(&path.thresholds, &truth)
        .flat_map(|(thresholds, truth)| zip(thresholds.pixels(), truth.pixels()))
        .map(|(&threshold, &is_object)| (threshold, is_object))
        .collect();
    pixels.sort_by(|a, b| a.0.total_cmp(&b.0));
    let percent = 100.0 / pixels.len() as f64;
    let mut errors = pixels.iter().filter(|(_, is_object)| !is_object).count() as i32;
    let mut curve = vec![(-UNBOUNDED_MU, percent * f64::from(errors))];
    for leaving in pixels.chunk_by(|a, b| a.0 == b.0) {
        curve.push((leaving[0].0, percent * f64::from(errors)));
        errors += leaving.iter().map(|&(_, is_object)| if is_object { 1 } else { -1 }).sum::<i32>();
    }
    curve.push((UNBOUNDED_MU, percent * f64::from(errors)));
    curve
}

/// The first trial that minimises `cost` of its errors.
pub fn select_best(trials: &[Trial], cost: impl Fn(&[f64]) -> f64) -> &Trial {
    let costs = trials.iter().map(|trial| (cost(&trial.errors), trial));
    costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("every model has trials").1
}

#[test]
fn error_curve_matches_masks() -> Result<()> {
    let pair = &super::synthetic::generate_pairs(0)?[0];
    let path = RewardPath::new(&pair.photos, &make_options(Model::Reward, None, 0.5, 0.0))?;
    let curve = compute_error_curve(pair, &path);
    assert!(curve.len() > 4);
    for ends in curve.windows(2) {
        let error = pair.percent_error(&path.masks_at(ends[0].0.midpoint(ends[1].0)))?;
        assert!((error - ends[1].1).abs() < 1e-9);
    }
    Ok(())
}
