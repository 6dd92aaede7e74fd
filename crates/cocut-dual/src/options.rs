//! Solver options and stopping criteria.

use std::time::Duration;

use crate::Error;
use crate::error::ensure;

/// Options for maximising a dual.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The algorithm. The default is the bundle method.
    pub method: Method,
    /// Stop once the duality gap is at most this fraction of the bound's magnitude. The default is
    /// 1e-9.
    pub relative_gap: f64,
    /// Stop once the duality gap is at most this. The default is 0; for integer energies, any value
    /// below 1 still proves optimality.
    pub absolute_gap: f64,
    /// The maximum number of evaluations of the dual. The default is 1000.
    pub iterations: usize,
    /// Start no further iteration after this time.
    pub time_limit: Option<Duration>,
}

/// An algorithm for updating the multipliers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Method {
    /// Projected subgradient ascent.
    Subgradient(Ascent),
    /// A proximal bundle method (Kiwiel, Mathematical Programming 46, 1990).
    Bundle(Bundle),
}

/// The settings of subgradient ascent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ascent {
    /// The step-size rule. The default is [`Step::Adaptive`].
    pub step: Step,
    /// The fraction of the previous direction that is added to the subgradient, in [0, 1). The
    /// default is 0.7.
    pub momentum: f64,
}

/// A rule for the length of a subgradient step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Step {
    /// The `k`-th step has length `first / sqrt(k)`. It always converges, but slowly.
    Diminishing {
        /// The length of the first step.
        first: f64,
    },
    /// Polyak's step, with the best energy as the target value. It suits problems with a small
    /// duality gap. [`Step::Adaptive`] is used until a primal solution is found.
    Polyak {
        /// The relaxation factor, in (0, 2].
        factor: f64,
    },
    /// Polyak's step towards the best bound plus a margin, which grows when the bound rises and
    /// shrinks otherwise.
    Adaptive,
}

/// The settings of the bundle method.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bundle {
    /// The maximum number of cutting planes per model, from 2 to 1000. The default is 50.
    pub planes: usize,
    /// The maximum number of groups of subproblems, each with its own cutting-plane model. More
    /// models need fewer iterations, but more work per iteration. The default is 4.
    pub models: usize,
    /// The initial proximal step, as a multiple of the scaled subgradient. The default targets the
    /// first primal energy, which overshoots if the initial multipliers are good.
    pub first_step: Option<f64>,
    /// Stop once the predicted increase is below this fraction of the bound's magnitude. The
    /// default is 1e-7.
    pub tolerance: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::Bundle(Bundle::default()),
            relative_gap: 1e-9,
            absolute_gap: 0.0,
            iterations: 1000,
            time_limit: None,
        }
    }
}

impl Default for Ascent {
    fn default() -> Self {
        Self { step: Step::Adaptive, momentum: 0.7 }
    }
}

impl Default for Bundle {
    fn default() -> Self {
        Self { planes: 50, models: 4, first_step: None, tolerance: 1e-7 }
    }
}

impl Options {
    /// Returns an error that names the first invalid option.
    pub fn check(&self) -> Result<(), Error> {
        ensure!(self.iterations > 0, "`iterations` must be at least 1, got 0");
        check_non_negative("relative_gap", self.relative_gap)?;
        check_non_negative("absolute_gap", self.absolute_gap)?;
        match self.method {
            Method::Subgradient(Ascent { step, momentum }) => {
                let is_valid = (0.0..1.0).contains(&momentum);
                ensure!(is_valid, "`momentum` must be in [0, 1), got {momentum}");
                match step {
                    Step::Diminishing { first } => check_positive("first", first),
                    Step::Polyak { factor } => {
                        ensure!(factor <= 2.0, "`factor` must be at most 2, got {factor}");
                        check_positive("factor", factor)
                    }
                    Step::Adaptive => Ok(()),
                }
            }
            Method::Bundle(Bundle { planes, models, first_step, tolerance }) => {
                ensure!((2..=1000).contains(&planes), "`planes` must be in 2..=1000, got {planes}");
                ensure!(models > 0, "`models` must be at least 1, got 0");
                check_non_negative("tolerance", tolerance)?;
                first_step.map_or(Ok(()), |step| check_positive("first_step", step))
            }
        }
    }
}

fn check_positive(name: &str, value: f64) -> Result<(), Error> {
    ensure!(value > 0.0 && value.is_finite(), "`{name}` must be finite and positive, got {value}");
    Ok(())
}

fn check_non_negative(name: &str, value: f64) -> Result<(), Error> {
    ensure!(value >= 0.0 && value.is_finite(), "`{name}` must be finite and >= 0, got {value}");
    Ok(())
}
