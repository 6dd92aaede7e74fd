//! Invalid input gets an error that names its location.

use cocut_dual::*;

/// A subproblem with a constant minimum, subgradient index and slope.
#[derive(Clone, Copy)]
struct Fixed(f64, usize, f64);

impl Subproblem for Fixed {
    fn solve(&mut self, _: &[f64], subgradient: &mut Subgradient) -> Result<f64, Failure> {
        subgradient.add(self.1, self.2);
        if self.0 < 0.0 { Err(std::fmt::Error.into()) } else { Ok(self.0) }
    }
}

impl Problem for Fixed {
    type Subproblem = Self;
    type Primal = ();

    fn subproblems(&mut self) -> &mut [Self] {
        std::slice::from_mut(self)
    }

    fn recover(&mut self, _: &[f64], _: f64) -> Result<Option<((), f64)>, Failure> {
        Ok(None)
    }
}

#[track_caller]
fn assert_error_contains<T: std::fmt::Debug>(result: Result<T, Error>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn invalid_subproblem_results_are_rejected() {
    for (options, _) in crate::list_methods() {
        let run = |mut problem: Fixed| maximize(&mut problem, &Multipliers::new(2), &options);
        assert_error_contains(run(Fixed(f64::NAN, 0, 1.0)), "subproblem 0: minimum NaN");
        assert_error_contains(run(Fixed(0.0, 2, 1.0)), "index 2 is out of range 0..2");
        assert_error_contains(run(Fixed(0.0, 1, f64::INFINITY)), "must be finite, got inf");
        let result = run(Fixed(-1.0, 0, 0.0));
        assert!(matches!(result, Err(Error::Failed(failure)) if failure.is::<std::fmt::Error>()));
    }
}

#[test]
fn invalid_multipliers_are_rejected() {
    let run = |multipliers: &Multipliers| {
        maximize(&mut Fixed(0.0, 0, 0.0), multipliers, &Options::default())
    };
    assert_error_contains(
        run(&Multipliers::starting_at(vec![0.0, f64::NAN])),
        "`start[1]` must be finite, got NaN",
    );
    let mut multipliers = Multipliers::new(3);
    assert_error_contains(multipliers.bound(3, 0.0..=1.0), "multiplier 3 is out of range 0..3");
    assert_error_contains(multipliers.bound(0, f64::NAN..=1.0), "NaN..=1");
    assert_error_contains(multipliers.scale(vec![1.0]), "length 3, got 1");
    assert_error_contains(multipliers.scale(vec![1.0, 0.0, 1.0]), "`scales[1]`");
    assert_error_contains(multipliers.sum_to_zero(&[0, 2], 2), "start 2 plus `len` 2");
    multipliers.sum_to_zero(&[0, 1], 1).unwrap();
    multipliers.bound(1, 0.0..=1.0).unwrap();
    assert_error_contains(run(&multipliers), "multiplier 1 has two constraints");
}

#[test]
fn invalid_options_are_rejected() {
    let with = |method| Options { method, ..Options::default() }.check();
    assert_error_contains(Options { iterations: 0, ..Options::default() }.check(), "iterations");
    assert_error_contains(
        Options { relative_gap: f64::NAN, ..Options::default() }.check(),
        "relative_gap",
    );
    assert_error_contains(
        with(Method::Bundle(Bundle { planes: 1, ..Bundle::default() })),
        "planes",
    );
    let invalid = Ascent { momentum: 1.0, ..Ascent::default() };
    assert_error_contains(with(Method::Subgradient(invalid)), "momentum");
}
