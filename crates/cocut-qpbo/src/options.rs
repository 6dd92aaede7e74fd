//! Solver options.

use crate::{Error, Result};

/// Options for minimising a binary energy.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The quantisation step for float costs, which lets them be solved faster as integers. If a
    /// quantised cost overflows, the energy is solved in floats; no cost is clamped.
    ///
    /// The default, `None`, rounds nothing. Integer costs are always exact.
    pub resolution: Option<f64>,
    /// Whether to probe the variables that roof duality leaves (QPBO-P), which proves more labels
    /// and raises the bound. Off by default.
    pub probe: bool,
    /// The number of QPBO-I rounds on the unproved variables. The default is 0.
    pub improve: usize,
    /// Whether each of those rounds also tries simulated annealing. On by default.
    pub anneal: bool,
    /// The random seed of those rounds.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { resolution: None, probe: false, improve: 0, anneal: true, seed: 0 }
    }
}

impl Options {
    /// Validates the options.
    pub fn check(&self) -> Result<()> {
        match self.resolution {
            Some(step) if !(step.is_normal() && step > 0.0) => Err(Error::Invalid(format!(
                "`resolution` must be positive, finite and normal, got {step}"
            ))),
            _ => Ok(()),
        }
    }
}
