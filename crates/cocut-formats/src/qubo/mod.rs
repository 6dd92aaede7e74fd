//! Quadratic binary problems: qbsolv, Biq Mac, OR-Library and max-cut files.
//!
//! ```
//! use cocut_formats::qubo::{Format, QuboFile};
//!
//! let triangle = "3 3\n1 2 5\n2 3 4\n1 3 1\n";
//! let problems = QuboFile::read(triangle.as_bytes(), Some(Format::MaxCut))?;
//! let options = cocut_qpbo::Options { probe: true, ..Default::default() };
//! assert_eq!(problems[0].solve(&options)?.value.to_string(), "9");
//! # Ok::<(), cocut_formats::Error>(())
//! ```

mod parser;

use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use cocut_core::progress::Observer;
use cocut_flow::Total;
use cocut_qpbo::{Cost, Energy, Options, Progress, StopReason, minimize_with};

use crate::numbers::{for_any_type, to_row_major};
use crate::{Amount, Error, Numbers};

/// The interpretation of a file's `I J WEIGHT` entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Minimise the sum of `weight * x[i] * x[j]`. Ids start at 0.
    Qbsolv,
    /// Minimise that sum, with each off-diagonal entry counted twice. Ids start at 1.
    BiqMac,
    /// Like Biq Mac, but maximise. A file holds several problems.
    OrLibrary,
    /// Maximise the weight of the edges whose endpoints have different labels. Ids start at 1.
    MaxCut,
}

impl Format {
    /// The format that a file's extension names, if any: `.qubo`, `.sparse` or `.mc`.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "qubo" => Some(Self::Qbsolv),
            "sparse" => Some(Self::BiqMac),
            "mc" => Some(Self::MaxCut),
            _ => None,
        }
    }

    /// Whether the objective is maximised.
    pub fn maximizes(self) -> bool {
        matches!(self, Self::OrLibrary | Self::MaxCut)
    }
}

/// One problem from a file, as an energy to minimise.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct QuboFile {
    /// The file's format.
    pub format: Format,
    /// The number of variables, including those that are in no entry.
    pub variables: usize,
    /// Each entry's variables, numbered from zero.
    pub pairs: Vec<[usize; 2]>,
    /// Each entry's cost if both labels are 1, or for max-cut if they differ.
    pub weights: Numbers,
}

/// A labelling with its objective value, which is not negated for a maximisation problem.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// Each variable's label.
    pub labels: Vec<bool>,
    /// Which labels are proved: some optimum has all of them.
    pub proved: Vec<bool>,
    /// The objective value of the labels.
    pub value: Amount,
    /// A bound on the optimal objective value. Without probing, this is the roof dual.
    pub bound: Amount,
    /// Why the solver stopped.
    pub stop: StopReason,
}

impl QuboFile {
    /// Reads the problems in a file. If `format` is `None`, it is detected from the extension or a
    /// `p qubo` line.
    pub fn open(path: impl AsRef<Path>, format: Option<Format>) -> Result<Vec<Self>, Error> {
        Self::read(File::open(&path)?, format.or(Format::of_path(path.as_ref())))
    }

    /// Reads one problem, or from OR-Library one or more. If `format` is `None`, only qbsolv is
    /// detected; the other formats are ambiguous, and give [`Error::UnknownFormat`].
    pub fn read(mut reader: impl Read, format: Option<Format>) -> Result<Vec<Self>, Error> {
        parser::read(&mut reader, format)
    }

    /// Solves the problem by [`cocut_qpbo::minimize`].
    pub fn solve(&self, options: &Options) -> Result<Solution, Error> {
        self.solve_with(options, |_| ControlFlow::Continue(()))
    }

    /// Like [`solve`](Self::solve), with an observer that may stop it.
    pub fn solve_with(
        &self,
        options: &Options,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Solution, Error> {
        self.solve_dyn(options, &mut observer)
    }

    fn solve_dyn(
        &self,
        options: &Options,
        observer: Observer<Progress>,
    ) -> Result<Solution, Error> {
        for_any_type!(Numbers, &self.weights, weights => {
            let energy = self.build_energy(&to_row_major(weights))?;
            Ok(self.convert_solution(minimize_with(&energy, options, observer)?, options))
        })
    }

    fn build_energy<C: Cost>(&self, weights: &[C]) -> Result<Energy<C>, Error> {
        let mut energy = Energy::new(self.variables)?;
        match self.format {
            Format::MaxCut => energy.add_potts_terms(&self.pairs, weights)?,
            _ => energy.add_products(&self.pairs, weights)?,
        }
        Ok(energy)
    }

    /// Converts energies to objective values, which are their negations in a maximisation problem.
    fn convert_solution<C: Cost>(
        &self,
        solution: cocut_qpbo::Solution<C>,
        options: &Options,
    ) -> Solution {
        let cocut_qpbo::Solution { labels, energy, lower_bound, roof_dual, proved, stop, .. } =
            solution;
        let maximizes = self.format.maximizes();
        let to_value = |sum| Amount::new::<C>(if maximizes { C::Total::ZERO - sum } else { sum });
        // An integer `lower_bound` is rounded up, so a half-integral roof dual is reported instead.
        let bound = if C::EPSILON == 0.0 && roof_dual.fract() != 0.0 && !options.probe {
            Amount::Float(if maximizes { -roof_dual } else { roof_dual })
        } else {
            to_value(lower_bound.unwrap_or(energy))
        };
        Solution { labels, proved, value: to_value(energy), bound, stop }
    }
}
