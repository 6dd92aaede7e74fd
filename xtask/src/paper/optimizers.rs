//! Section 4.1: the optimisers compared, on the original pairs at fixed weights.

use std::iter::zip;

use anyhow::Result;
use cocut::coseg::{Model, Objective, Optimizer, Options, Start, proved_labels};
use serde::{Deserialize, Serialize};

use super::harness::{Harness, Outcome, make_options, solve};
use super::table::{Cell, Table};
use crate::composites::{Pair, VARIANTS};
use crate::support::map_all;

/// The name, model, `lambda` and `mu` of Table 1.
pub const MATCHING_MODELS: [(&str, Model, f64, f64); 2] =
    [("A", Model::L1, 5.0, -2.0), ("B", Model::L2, 2.0, -10.0)];

/// An optimiser's outcome with its gap to the best lower bound of any optimiser.
type Entry = (Outcome, Option<f64>);

/// The results of several optimisers on one pair; `None` where an optimiser does not apply.
#[derive(Serialize, Deserialize)]
struct PairRuns(Vec<Option<Entry>>);

impl PairRuns {
    fn new(pair: &Pair, options: &Options, outcomes: &[Option<Outcome>]) -> Result<Self> {
        let objective = Objective::new(&pair.photos, options)?;
        let bound = Self::bound(outcomes.iter().flatten());
        let with_gap = |outcome: Outcome| Ok((outcome, objective.gap(outcome.energy, bound)?));
        map_all(outcomes, |entry| entry.map(with_gap).transpose()).map(Self)
    }

    fn bound<'o>(outcomes: impl Iterator<Item = &'o Outcome>) -> f64 {
        outcomes.filter_map(|outcome| outcome.lower_bound).fold(f64::NEG_INFINITY, f64::max)
    }

    /// Whether none of the first `count` optimisers has a lower energy than `column`, within 1e-6.
    fn is_best(&self, column: usize, count: usize) -> bool {
        let mut others = self.0[..count].iter().flatten();
        self.0[column]
            .is_some_and(|(result, _)| others.all(|(o, _)| result.energy <= o.energy + 1e-6))
    }
}

/// Adds the rows on gap, error and time. `paper` has the paper's gaps and errors.
fn add_rows(table: &mut Table, model: &str, results: &[PairRuns], paper: [&[f64]; 2]) {
    let mut row = |name, reduce: fn(Vec<f64>) -> Cell, metric: fn(Entry) -> Option<f64>, paper| {
        let cell = |k: usize| reduce(results.iter().filter_map(|c| metric(c.0[k]?)).collect());
        let cells = (0..results[0].0.len()).map(cell).collect();
        table.add_row(&format!("{model}: {name}"), 2, cells, paper);
    };
    row("mean gap", Cell::mean, |(_, gap)| gap, paper[0]);
    row("median gap", Cell::median, |(_, gap)| gap, &[]);
    row("error, %", Cell::mean, |(outcome, _)| Some(outcome.percent_error), paper[1]);
    row("mean seconds", Cell::mean, |(outcome, _)| Some(outcome.seconds), &[]);
    row("most seconds", Cell::max, |(outcome, _)| Some(outcome.seconds), &[]);
}

fn write_runs(harness: &Harness, name: &str, columns: &[&str], runs: &[PairRuns]) -> Result<()> {
    let pairs = &harness.pairs(VARIANTS[0])?;
    let runs = zip(pairs, runs).flat_map(|(pair, runs)| {
        zip(columns, &runs.0).filter_map(|(column, &run)| Some((&pair.name, column, run?)))
    });
    let header = ["pair", "optimizer", "energy", "lower_bound", "percent_error", "seconds", "gap"];
    harness.write_csv(name, &header, runs.collect())
}

/// Table 1.
pub fn compare_matching_optimizers(harness: &Harness) -> Result<String> {
    const COLUMNS: [&str; 6] =
        ["TRGC from DD", "TRGC from histogram", "TRGC from truth", "DD", "QPBO", "default"];
    const PAPER: [[&[f64]; 3]; 2] = [
        [&[20.0, 0.0, 0.0, 18.0], &[100.24, 106.5, 101.15, 100.24], &[3.7, 8.1, 3.2, 3.7]],
        [
            &[13.0, 0.0, 7.0, 3.0, 0.0],
            &[101.59, 107.56, 101.77, 104.2, 197.29],
            &[3.93, 5.96, 2.85, 3.92, 51.77],
        ],
    ];
    let pairs = harness.pairs(VARIANTS[0])?;
    let mut table = Table::new("Table 1: the optimisers of models A and B", COLUMNS);
    for ((name, model, lambda, mu), [wins, gaps, errors]) in zip(MATCHING_MODELS, PAPER) {
        let default = make_options(model, None, lambda, mu);
        let by = |optimizer| Options { optimizer: Some(optimizer), ..default.clone() };
        let qpbo = match model {
            Model::L2 => harness.map_pairs("Table 1, QPBO", &(lambda, mu), &pairs, |pair| {
                Ok(Some(solve(pair, &by(Optimizer::Qpbo))?.0))
            })?,
            _ => vec![None; pairs.len()],
        };
        let trgc = |start| Options { starts: vec![start], ..by(Optimizer::TrustRegion) };
        let task = format!("Table 1, model {name}");
        let results = harness.map_pairs(&task, &default, &pairs, |pair| {
            let from = |start| solve(pair, &trgc(start));
            let (dual, solution) = solve(pair, &by(Optimizer::Dual))?;
            let after_dual = from(Start::Masks(solution.masks))?.0;
            let outcomes = [
                Some(Outcome { seconds: dual.seconds + after_dual.seconds, ..after_dual }),
                Some(from(Start::Intersection)?.0),
                Some(from(Start::Masks(pair.masks().into()))?.0),
                Some(dual),
                pairs.iter().position(|other| other.name == pair.name).and_then(|i| qpbo[i]),
                Some(solve(pair, &default)?.0),
            ];
            PairRuns::new(pair, &default, &outcomes)
        })?;
        let count_wins = |column| results.iter().filter(|c| c.is_best(column, 5)).count() as f64;
        let win_cell =
            |k: usize| results[0].0[k].map(|_| Cell::of(count_wins(k))).unwrap_or_default();
        let cells = (0..COLUMNS.len()).map(win_cell).collect();
        table.add_row(&format!("{name}: best energy, pairs"), 0, cells, wins);
        add_rows(&mut table, name, &results, [gaps, errors]);
        write_runs(harness, &format!("table1-runs-{model}"), &COLUMNS, &results)?;
    }
    let note = "A has lambda 5 and mu -2; B has 2 and -10. A best energy is one that none of the \
                paper's five columns beats. Seconds are CPU time for a pair on one thread.";
    table.write_outputs(harness, "table1", note)
}

/// Table 2.
pub fn tabulate_persistency(harness: &Harness) -> Result<String> {
    const LAMBDAS: [f64; 7] = [0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0];
    const MU: f64 = -10.0;
    const ROWS: [(&str, Option<bool>, [f64; 7]); 3] = [
        ("labelled 1, %", Some(true), [100.0, 64.49, 9.52, 0.18, 0.03, 0.03, 0.03]),
        ("labelled 0, %", Some(false), [0.0, 0.0, 0.0, 0.0, 22.68, 25.66, 24.22]),
        ("unlabelled, %", None, [0.0, 35.51, 90.48, 99.82, 77.3, 74.31, 75.75]),
    ];
    let pairs = harness.pairs(VARIANTS[0])?;
    let percentages = |lambda: f64| {
        harness.map_pairs(&format!("Table 2, lambda {lambda}"), &MU, &pairs, |pair| {
            let proved = proved_labels(&pair.photos, &make_options(Model::L2, None, lambda, MU))?;
            let labels = [proved[0].pixels(), proved[1].pixels()].concat();
            let count = |label| labels.iter().filter(|&&value| value == label).count();
            Ok(ROWS.map(|(_, label, _)| 100.0 * count(label) as f64 / labels.len() as f64))
        })
    };
    let columns = map_all(LAMBDAS, percentages)?;
    let names = LAMBDAS.map(|lambda| format!("lambda {lambda}"));
    let mut table = Table::new("Table 2: what QPBO labels in model B", names);
    for (row, (name, _, paper)) in ROWS.iter().enumerate() {
        let cell = |pairs: &Vec<[f64; 3]>| Cell::mean(pairs.iter().map(|pair| pair[row]));
        table.add_row(name, 2, columns.iter().map(cell).collect(), paper);
    }
    table.write_outputs(harness, "table2", "Mu is -10.")
}

/// The last paragraph of section 4.1.
pub fn compare_em_with_dual(harness: &Harness) -> Result<String> {
    const COLUMNS: [&str; 6] = [
        "DD",
        "EM from the intersection",
        "the better of those",
        "EM from the border",
        "EM from truth",
        "dual-em, both starts",
    ];
    let pairs = harness.pairs(VARIANTS[0])?;
    let default = make_options(Model::BoykovJolly, None, 1.0, 0.0);
    let results = harness.map_pairs("Model D", &default, &pairs, |pair| {
        let run = |optimizer, starts: &[Start]| -> Result<Outcome> {
            let (optimizer, starts) = (Some(optimizer), starts.into());
            Ok(solve(pair, &Options { optimizer, starts, ..default.clone() })?.0)
        };
        let dual = run(Optimizer::Dual, &default.starts)?;
        let em = run(Optimizer::Em, &[Start::Intersection])?;
        let better = if dual.energy < em.energy { dual } else { em };
        let outcomes = [
            dual,
            em,
            Outcome { seconds: dual.seconds + em.seconds, ..better },
            run(Optimizer::Em, &[Start::Border])?,
            run(Optimizer::Em, &[Start::Masks(pair.masks().into())])?,
            run(Optimizer::DualEm, &[Start::Border, Start::Intersection])?,
        ];
        PairRuns::new(pair, &default, &outcomes.map(Some))
    })?;
    let mut table = Table::new("Section 4.1: the optimisers of model D", COLUMNS);
    let bound = |runs: &PairRuns| PairRuns::bound(runs.0.iter().flatten().map(|run| &run.0));
    let gap = |runs: &PairRuns, k: usize| Some(100.0 * runs.0[k]?.0.energy / bound(runs));
    let cells = (0..COLUMNS.len()).map(|k| Cell::mean(results.iter().filter_map(|c| gap(c, k))));
    table.add_row("D: mean gap from zero", 2, cells.collect(), &[109.5, 103.4, 103.2]);
    add_rows(&mut table, "D", &results, [&[], &[]]);
    write_runs(harness, "model-d-runs", &COLUMNS, &results)?;
    let defined = results.iter().filter(|all| matches!(all.0[0], Some((_, Some(_))))).count();
    let note = format!(
        "Lambda is 1. The first row measures from zero, the minimum of each term of equation 5. The \
         other gaps measure from the best bound on the global term alone, and are defined on \
         {defined} of {} pairs.",
        pairs.len()
    );
    table.write_outputs(harness, "model-d", &note)
}
