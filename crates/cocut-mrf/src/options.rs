//! Solver options.

use crate::error::ensure;
use crate::{Error, Label};

/// Options for minimising a multi-label energy.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The method. The default is [`Solver::Auto`].
    pub solver: Solver,
    /// The maximum number of move cycles, sweeps or message-passing rounds.
    ///
    /// By default moves run to convergence, and the other solvers choose by problem size. It does
    /// not apply to [`Solver::Ishikawa`] or [`fuse`](crate::fuse), which solve one binary problem.
    pub iterations: Option<usize>,
    /// The initial labels; the result has no higher energy. By default expansion and swap start
    /// from label 0, and the other solvers from each variable's minimum unary cost. It does not
    /// apply to [`fuse`](crate::fuse).
    pub start: Option<Vec<Label>>,
    /// The treatment of non-submodular moves, including the fusions within other solvers. It does
    /// not apply to the exact or roof-duality solve of a two-label energy by [`Solver::Auto`].
    pub non_submodular: NonSubmodular,
    /// The maximum bytes for stored flows, messages, Ishikawa's graph or the tables of higher-order
    /// factors. The default is 4 GB. It does not apply to ICM and annealing, which store none.
    ///
    /// Moves that would exceed it are not warm-started, and [`Solver::Auto`] skips such stages.
    pub memory_limit: usize,
    /// The seed for annealing, QPBO-I and the search for feasible labels. Nothing else is random.
    pub seed: u64,
}

/// A minimisation algorithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumMessage, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Solver {
    /// An exact method if one applies. Otherwise TRW-S, and then moves from its labels.
    #[default]
    Auto,
    /// α-expansion (Boykov, Veksler and Zabih, PAMI 2001).
    Expansion,
    /// α-β swap (Boykov, Veksler and Zabih, PAMI 2001).
    Swap,
    /// Iterated conditional modes: one variable at a time takes its best label (Besag 1986).
    Icm,
    /// Simulated annealing of one variable at a time (Geman and Geman, PAMI 1984).
    Anneal,
    /// Jump moves: any subset of the variables adds one offset to its labels (Veksler 1999).
    Jump,
    /// One exact cut, for convex priors (Ishikawa, PAMI 2003).
    Ishikawa,
    /// Sequential tree-reweighted message passing (Kolmogorov, PAMI 2006).
    Trws,
    /// Dual decomposition into forests (Komodakis, Paragios and Tziritas, PAMI 2011).
    Dual,
}

/// The treatment of pair terms that make a move non-submodular, as those of a non-metric prior do.
///
/// No choice lets a move raise the energy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NonSubmodular {
    /// Truncate while moves are warm-started, then continue with roof duality. SIMD grid moves only
    /// truncate.
    #[default]
    Auto,
    /// Replace those terms by submodular upper bounds, and make one cut (Rother et al., CVPR 2005).
    Truncate,
    /// Use roof duality (QPBO); unlabelled variables keep their labels. It is slower, and reaches
    /// lower energies.
    RoofDuality,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            solver: Solver::default(),
            iterations: None,
            start: None,
            non_submodular: NonSubmodular::default(),
            memory_limit: 4_000_000_000,
            seed: 0,
        }
    }
}

impl Options {
    /// Returns an error that names the first invalid option.
    pub fn check(&self) -> Result<(), Error> {
        ensure!(self.iterations != Some(0), "`iterations` must be at least 1, got 0");
        Ok(())
    }
}
