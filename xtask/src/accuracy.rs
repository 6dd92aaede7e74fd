//! The error and time of colour cosegmentation on the composite pairs.

use anyhow::Result;
use cocut::coseg::{Options, Start};
use cocut::cosegment;

use crate::composites::{Pair, Source, VARIANTS};
use crate::support::{map_all, mean, measure_time, print_header, run_in_pool};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// How many threads to use
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Also show the error and energy of each original pair, from each start
    #[arg(long)]
    each: bool,
}

struct Measurement {
    percent_error: f64,
    energy: f64,
    milliseconds: f64,
}

fn measure_pair(pair: &Pair, options: &Options) -> Result<Measurement> {
    let (solution, seconds) = measure_time(|| cosegment(&pair.photos, options))?;
    let percent_error = pair.percent_error(&solution.masks)?;
    Ok(Measurement { percent_error, energy: solution.energy, milliseconds: 1e3 * seconds })
}

fn make_options(start: Start) -> Options {
    Options { starts: vec![start], ..Options::default() }
}

/// Formats one metric of `outcomes` as `mean (maximum)`.
fn summarize(outcomes: &[Measurement], metric: fn(&Measurement) -> f64) -> String {
    let values = outcomes.iter().map(metric);
    format!("{:.1} ({:.1})", mean(values.clone()), values.fold(0.0, f64::max))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let originals = arguments.source.load_pairs()?;
    run_in_pool(arguments.threads, || {
        print_variants(&originals)?;
        if arguments.each { print_pairs(&originals) } else { Ok(()) }
    })
}

fn print_variants(originals: &[Pair]) -> Result<()> {
    println!("Mean (maximum) over {} pairs.\n", originals.len());
    let error_columns = "error from the intersection alone, % | error, %";
    print_header(&format!("variant | histogram similarity, % | {error_columns} | ms a pair"));
    for variant in VARIANTS {
        let pairs = map_all(originals, |pair| pair.apply_variant(variant))?;
        let measure_all = |options| map_all(&pairs, |pair| measure_pair(pair, &options));
        let intersection = measure_all(make_options(Start::Intersection))?;
        let default = measure_all(Options::default())?;
        let similarity = mean(map_all(&pairs, Pair::percent_similarity)?);
        let [a, b] = [&intersection, &default].map(|runs| summarize(runs, |run| run.percent_error));
        let time = summarize(&default, |run| run.milliseconds);
        println!("| {} | {similarity:.1} | {a} | {b} | {time} |", variant.name);
    }
    Ok(())
}

fn print_pairs(pairs: &[Pair]) -> Result<()> {
    println!("\nError and energy from each start.\n");
    print_header("pair | intersection | border | ground truth");
    for pair in pairs {
        print!("| {} |", pair.name);
        for start in [Start::Intersection, Start::Border, Start::Masks(pair.masks().into())] {
            let run = measure_pair(pair, &make_options(start))?;
            print!(" {:.1}%, {:.0} |", run.percent_error, run.energy);
        }
        println!();
    }
    Ok(())
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn default_error_is_below_the_published_error() -> Result<()> {
    const PUBLISHED_PERCENT_ERRORS: [f64; 5] = [4.3, 4.9, 5.1, 3.7, 4.0];
    for pairing in 0..2 {
        let originals =
            Source { data: std::env::var("COCUT_DATA")?.into(), pairing }.load_pairs()?;
        for (variant, limit) in VARIANTS.into_iter().zip(PUBLISHED_PERCENT_ERRORS) {
            let error = |pair: &Pair| {
                Ok(measure_pair(&pair.apply_variant(variant)?, &Options::default())?.percent_error)
            };
            let mean = originals.iter().map(error).sum::<Result<f64>>()? / originals.len() as f64;
            assert!(mean <= limit, "{}, pairing {pairing}: {mean}", variant.name);
        }
    }
    Ok(())
}
