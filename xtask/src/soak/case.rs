//! The state of one randomised test case, derived from its seed.

use std::fmt::Debug;

use cocut::flow::Capacity;
use cocut_testkit::proptest::strategy::{Strategy, ValueTree};
use cocut_testkit::proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use rand::prelude::*;

pub struct Case {
    pub rng: StdRng,
    runner: TestRunner,
    /// Whether the costs are large enough that an overflow error is acceptable.
    pub may_overflow: bool,
    /// The sampled values, printed if the check fails.
    pub trace: String,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let strategies = TestRng::from_seed(RngAlgorithm::XorShift, &rng.random::<[u8; 16]>());
        let runner = TestRunner::new_with_rng(Config::default(), strategies);
        Self { rng, runner, may_overflow: false, trace: String::new() }
    }

    pub fn sample<S: Strategy>(&mut self, strategy: S) -> S::Value {
        strategy.new_tree(&mut self.runner).expect("no strategy rejects").current()
    }

    pub fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.random_range(0..choices.len())]
    }

    /// `len` values resampled from at most 300 values of `strategy`, which is slow to sample.
    pub fn sample_vec<S: Strategy<Value: Copy>>(
        &mut self,
        strategy: S,
        len: usize,
    ) -> Vec<S::Value> {
        let pool: Vec<_> = (0..len.min(300)).map(|_| self.sample(&strategy)).collect();
        (0..len).map(|_| self.choose(&pool)).collect()
    }

    /// Appends `value` to the failure report, and returns it.
    pub fn log<T: Debug>(&mut self, value: T) -> T {
        self.trace += &format!("{value:?} ");
        value
    }

    /// A power-of-two scale for values of `bits` bits: usually 1, otherwise up to the limits of
    /// `C`.
    pub fn sample_unit<C: Capacity>(&mut self, bits: i32) -> f64 {
        let top = C::LARGEST.to_f64().log2().round() as i32 - bits;
        let exponent = match self.rng.random_range(0..8) {
            0 => top - self.rng.random_range(0..4),
            1 => self.rng.random_range(0..top),
            2 if C::EPSILON > 0.0 => -self.rng.random_range(0..top),
            _ => 0,
        };
        self.may_overflow = exponent > 0 && exponent > top - top / 8 - 16;
        self.log(2f64.powi(exponent))
    }

    /// A shape of one to three axes with at most about `volume` points, and some offsets on it.
    pub fn sample_shape(&mut self, volume: usize) -> (Vec<usize>, Vec<Vec<isize>>) {
        let axes = self.choose(&[1, 2, 2, 2, 2, 3, 3]);
        let side = (volume as f64).powf(1.0 / axes as f64);
        let mut shape = vec![0; axes];
        shape.fill_with(|| (side * self.rng.random_range(0.6..1.0)).round().max(1.0) as usize);
        let step = |axis| (0..axes).map(|other| isize::from(other == axis)).collect();
        let mut offsets: Vec<Vec<isize>> = (0..axes).map(step).collect();
        offsets.shuffle(&mut self.rng);
        for _ in 0..self.choose(&[0, 0, 0, 1, 2, 4]) {
            let offset: Vec<isize> =
                (0..axes).map(|_| self.choose(&[-2, -1, -1, 0, 0, 1, 1, 1, 1, 2, 3])).collect();
            offsets.extend(offset.iter().any(|&step| step != 0).then_some(offset));
        }
        self.log((shape, offsets))
    }
}
