#![doc = include_str!("../README.md")]

pub mod flow;
mod grid;
#[cfg(feature = "mrf")]
pub mod mrf;
pub mod qpbo;
pub mod scales;

pub use proptest;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

/// Tests a property on `cases` values, the same ones in every run.
///
/// The environment variables `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override the count and the
/// seed.
///
/// # Panics
///
/// With the smallest failing value, if there is one.
#[track_caller]
pub fn for_all<S: Strategy>(cases: u32, values: S, test: impl Fn(S::Value) -> TestCaseResult) {
    let rng_seed = RngSeed::Fixed(0);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let config = proptest::test_runner::contextualize_config(config);
    if let Err(failure) = TestRunner::new(config).run(&values, test) {
        panic!("{failure}");
    }
}
