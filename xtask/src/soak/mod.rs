//! Random problems for every solver, each checked by brute force or a certificate.

mod case;
mod flow;
mod mrf;
mod qpbo;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cocut_testkit::proptest::test_runner::TestCaseResult;
use indicatif::ProgressBar;
use rand::prelude::*;

use self::case::Case;
use crate::support::{print_header, run_in_pool};

/// Failures after this many are only counted.
const MAX_REPORTED_FAILURES: u64 = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many problems to solve
    #[arg(long, default_value_t = 1_000_000)]
    count: u64,
    /// The first problem's seed; later problems have consecutive seeds
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Solve only the problems whose family's name contains this
    #[arg(long, default_value = "")]
    only: String,
}

type Check = fn(&mut Case) -> TestCaseResult;

/// A problem family: its name, its sampling weight, and its check in each number type.
struct Family(&'static str, u32, [Check; 4]);

macro_rules! family {
    ($name:literal, $weight:literal, $module:ident::$check:ident) => {{
        use $module::$check as check;
        Family($name, $weight, [check::<i32>, check::<i64>, check::<f32>, check::<f64>])
    }};
}

const FAMILIES: [Family; 19] = [
    family!("flow: graphs, re-solved", 250_000, flow::check_graph),
    family!("flow: grids, re-solved", 150_000, flow::check_grid),
    family!("flow: large grids and graphs", 1500, flow::check_large_grid),
    family!("flow: parametric cuts", 50_000, flow::check_parametric_cuts),
    family!("flow: ratio cuts", 30_000, flow::check_ratio_cut),
    Family("flow: mixed scales, f32", 10_000, [flow::check_mixed_scale_cut::<f32>; 4]),
    Family("flow: mixed scales, f64", 20_000, [flow::check_mixed_scale_cut::<f64>; 4]),
    Family("qpbo: mixed scales, f32", 20_000, [qpbo::check_mixed_scale_energy::<f32>; 4]),
    Family("qpbo: mixed scales, f64", 40_000, [qpbo::check_mixed_scale_energy::<f64>; 4]),
    family!("qpbo: graphs", 150_000, qpbo::check_graph),
    family!("qpbo: grids", 80_000, qpbo::check_grid),
    family!("qpbo: large grids", 600, qpbo::check_large_grid),
    family!("qpbo: polynomials", 40_000, qpbo::check_polynomial),
    family!("mrf: every solver", 225_000, mrf::check_small_energy),
    family!("mrf: large grids and graphs", 2500, mrf::check_large_energy),
    Family("mrf: factor graphs", 20_000, [mrf::check_factor_graph; 4]),
    Family("mrf: mixed scales, f32", 30_000, [mrf::check_mixed_scale_energy::<f32>; 4]),
    Family("mrf: mixed scales, f64", 30_000, [mrf::check_mixed_scale_energy::<f64>; 4]),
    Family("mrf: mixed scales, factor graphs", 15_000, [mrf::check_mixed_scale_factors; 4]),
];

#[derive(Default)]
struct Counters {
    passed: AtomicU64,
    rejected: AtomicU64,
    failed: AtomicU64,
    nanoseconds: AtomicU64,
}

fn run_case(seed: u64, only: &str, counters: &[Counters], bar: &ProgressBar) {
    let mut case = Case::new(seed);
    let mut remainder = case.rng.random_range(0..FAMILIES.iter().map(|family| family.1).sum());
    let is_drawn =
        |family: &Family| remainder.checked_sub(family.1).map(|rest| remainder = rest).is_none();
    let index = FAMILIES.iter().position(is_drawn).unwrap_or(0);
    let (Family(name, _, checks), counts) = (&FAMILIES[index], &counters[index]);
    if !name.contains(only) {
        return;
    }
    let (type_index, start) = (case.rng.random_range(0..checks.len()), Instant::now());
    let failure = match catch_unwind(AssertUnwindSafe(|| checks[type_index](&mut case))) {
        Ok(result) => result.err().map(|error| error.to_string()),
        Err(_) => Some("the check panicked".into()),
    };
    counts.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    let Some(failure) = failure else {
        counts.passed.fetch_add(1, Relaxed);
        return;
    };
    // Every crate's overflow message contains this text.
    if case.may_overflow && failure.contains("too large") {
        counts.rejected.fetch_add(1, Relaxed);
    } else if counts.failed.fetch_add(1, Relaxed) < MAX_REPORTED_FAILURES {
        let number_type = ["i32", "i64", "f32", "f64"][type_index];
        bar.suspend(|| {
            println!("--seed {seed} --count 1 fails ({name}, in {number_type}): {failure:.2000}");
            println!("{:.2000}\n", case.trace);
        });
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let counters = FAMILIES.map(|_| Counters::default());
    let (next, bar) = (AtomicU64::new(0), ProgressBar::new(arguments.count));
    let work = |current: &AtomicU64| loop {
        let index = next.fetch_add(1, Relaxed);
        if index >= arguments.count {
            break;
        }
        current.store(arguments.seed.wrapping_add(index), Relaxed);
        run_case(current.load(Relaxed), &arguments.only, &counters, &bar);
    };
    let seeds: Vec<_> = (0..rayon::current_num_threads()).map(|_| AtomicU64::new(0)).collect();
    std::thread::scope(|scope| {
        let spawn = |seed| (seed, scope.spawn(move || run_in_pool(1, || work(seed))), 0, 0);
        let mut workers: Vec<_> = seeds.iter().map(spawn).collect();
        while !workers.is_empty() {
            std::thread::sleep(Duration::from_millis(100));
            bar.set_position(next.load(Relaxed));
            workers.retain(|(_, worker, ..)| !worker.is_finished());
            for (seed, _, last, ticks) in &mut workers {
                let seed = seed.load(Relaxed);
                (*ticks, *last) = (if seed == *last { *ticks + 1 } else { 0 }, seed);
                if *ticks == 600 {
                    bar.suspend(|| println!("--seed {seed} --count 1 has run for a minute"));
                }
            }
        }
    });
    bar.finish_and_clear();

    print_header("family | passed | rejected as too large | failed | seconds");
    for (Family(name, ..), counts) in FAMILIES.iter().zip(&counters) {
        let [passed, rejected, failed] =
            [&counts.passed, &counts.rejected, &counts.failed].map(|n| n.load(Relaxed));
        let seconds = counts.nanoseconds.load(Relaxed) as f64 / 1e9;
        println!("| {name} | {passed} | {rejected} | {failed} | {seconds:.1} |");
    }
    let failures: u64 = counters.iter().map(|counts| counts.failed.load(Relaxed)).sum();
    ensure!(failures == 0, "{failures} problems failed their checks");
    Ok(())
}

#[test]
fn short_soak_passes() {
    run(&Arguments { count: 1000, seed: 0, only: String::new() }).unwrap();
}
