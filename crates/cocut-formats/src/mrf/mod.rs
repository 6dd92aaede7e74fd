//! Multi-label energies: NumPy archives and UAI models.

mod arrays;
pub mod uai;

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::ops::ControlFlow;
use std::path::Path;

pub use arrays::EnergyArrays;
use cocut_core::progress::Observer;
use cocut_mrf::{FactorGraph, Label, Options, Progress, StopReason, Wide};
use cocut_mrf::{minimize_factors_with, minimize_with};
use ndarray::ArrayD;

use crate::container::Container;
use crate::numbers::for_any_type;
use crate::{Amount, Error};

/// The energy in a file. Arrays are in the narrowest type that holds them all exactly.
#[derive(Clone, Debug)]
#[expect(missing_docs)]
pub enum EnergyFile {
    I32(EnergyArrays<i32>),
    I64(EnergyArrays<i64>),
    F32(EnergyArrays<f32>),
    F64(EnergyArrays<f64>),
    Uai(FactorGraph),
}

/// A [`cocut_mrf::Solution`], for any number type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// The labels, in the shape of the grid if there is one.
    pub labels: ArrayD<Label>,
    /// Their energy.
    pub energy: Amount,
    /// A lower bound on the minimum, if the solver gives one.
    pub lower_bound: Option<Amount>,
    /// Why the solver stopped.
    pub stop: StopReason,
}

impl EnergyFile {
    /// Reads a `.npz` or UAI file. The tables of a UAI file named `.LG` are natural logarithms.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let is_lg = path.as_ref().extension().is_some_and(|e| e.eq_ignore_ascii_case("lg"));
        let values = if is_lg { uai::Values::Logarithms } else { uai::Values::Plain };
        Self::read(BufReader::new(File::open(path)?), values)
    }

    /// Reads a `.npz` file, which seeks, or a UAI file whose tables hold these values.
    pub fn read(reader: impl BufRead + Seek, values: uai::Values) -> Result<Self, Error> {
        match Container::detect(reader)? {
            Container::Arrays(mut npz) => arrays::read(&mut npz),
            Container::Text(reader) => uai::read(reader, values).map(Self::Uai),
        }
    }

    /// Builds the energy and minimises it.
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
        Ok(for_any_type!(Self, self, arrays => {
            Solution::new(arrays.shape(), minimize_with(&arrays.energy()?, options, observer)?)
        }, Self::Uai(graph) => {
            let shape = [graph.label_counts().len()];
            Solution::new(&shape, minimize_factors_with(graph, options, observer)?)
        }))
    }
}

impl Solution {
    fn new<W: Wide>(shape: &[usize], solution: cocut_mrf::Solution<W>) -> Self {
        let cocut_mrf::Solution { labels, energy, lower_bound, stop, .. } = solution;
        let to_amount = |energy: W| Amount::new::<W>(energy.total());
        let labels = ArrayD::from_shape_vec(shape, labels).expect("a label for each variable");
        Self { labels, energy: to_amount(energy), lower_bound: lower_bound.map(to_amount), stop }
    }
}
