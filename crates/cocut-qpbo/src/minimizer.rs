//! Warm-started minimisation of a submodular energy whose unary costs change.

use std::fmt;
use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::progress::Observer;
use cocut_flow::Total;

use crate::cost::Sum;
use crate::csr::CsrLists;
use crate::error::{check_length, check_term};
use crate::minimize::minimize_in_fixed_point;
use crate::network::Network;
use crate::scaling::Scaling;
use crate::{BinaryEnergy, Cost, GridEnergy, Options, Progress, Result, Solution};

/// A submodular energy with its graph, which keeps its flow when the unary costs change.
///
/// Among the minima, it finds the one with the fewest `true` labels.
pub struct Minimizer<E: BinaryEnergy> {
    energy: E,
    bias: Vec<E::Cost>,
    network: Network<E>,
    /// The adjacency lists, built on first use by trust-region cuts.
    pub(crate) neighbors: Option<CsrLists<u32>>,
}

/// A [`Minimizer`] for a grid.
pub type GridMinimizer<C> = Minimizer<GridEnergy<C>>;

impl<E: BinaryEnergy> Minimizer<E> {
    /// Builds the graph, in the narrowest capacity type that does not overflow.
    pub fn new(energy: E, options: &Options) -> Result<Self> {
        options.check()?;
        let network = Network::new(&energy, Scaling::new::<E::Cost>(options))?;
        Ok(Self { energy, bias: Vec::new(), network, neighbors: None })
    }

    /// The current energy, without the bias.
    pub fn energy(&self) -> &E {
        &self.energy
    }

    /// The extra costs of `true` for the first variables.
    pub fn bias(&self) -> &[E::Cost] {
        &self.bias
    }

    /// Replaces the [bias](Self::bias), for example by Lagrange multipliers. It may be shorter than
    /// the number of variables, or empty.
    pub fn set_bias(&mut self, bias: &[E::Cost]) -> Result<()> {
        let count = self.energy.variable_count();
        check_length("bias costs", bias.len().max(count), count)?;
        if !bias.iter().fold(true, |all, &cost| all & crate::cost::is_valid_cost(cost)) {
            zip(0.., bias)
                .try_for_each(|(index, &cost)| check_term("bias", &[index], &[cost], count))?;
        }
        self.network.update(&self.energy, bias)?;
        bias.clone_into(&mut self.bias);
        Ok(())
    }

    /// Finds a global minimum of the energy plus the bias, from the flow of the last solve.
    pub fn solve(&mut self) -> Result<Solution<E::Cost>> {
        self.solve_with(|_| ControlFlow::Continue(()))
    }

    /// Like [`solve`](Self::solve), with an observer that may stop it.
    pub fn solve_with(
        &mut self,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Solution<E::Cost>> {
        let (labels, is_precise) = self.network.cut(&self.energy, &self.bias, &mut observer)?;
        if !is_precise {
            return self.refine(labels, &mut observer);
        }
        let paid = zip(&labels, &self.bias).map(|(&on, &cost)| if on { cost } else { Total::ZERO });
        let bias = paid.fold(Sum::ZERO, |sum, cost| sum + Sum::new(cost));
        let energy =
            self.energy.evaluate(&labels)?.zip(bias.get()).map(|(value, bias)| value + bias);
        Solution::optimal(labels, energy, self.network.get_quantization_error(&self.energy))
    }

    /// Like [`solve_with`](Self::solve_with), but does not evaluate the energy.
    pub fn labels_with(
        &mut self,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Vec<bool>> {
        let (labels, is_precise) = self.network.cut(&self.energy, &self.bias, &mut observer)?;
        Ok(if is_precise { labels } else { self.refine(labels, &mut observer)?.labels })
    }

    fn refine(&self, labels: Vec<bool>, observer: Observer<Progress>) -> Result<Solution<E::Cost>> {
        minimize_in_fixed_point(&self.energy, &self.bias, labels, &Options::default(), observer)
    }
}

impl<C: Cost> Minimizer<GridEnergy<C>> {
    /// Replaces each variable's costs of `false` and `true`.
    pub fn set_unaries(&mut self, if_false: Vec<C>, if_true: Vec<C>) -> Result<()> {
        let before = self.energy.replace_unaries([if_false, if_true])?;
        self.network.update(&self.energy, &self.bias).inspect_err(|_| self.energy.unaries = before)
    }
}

impl<E: BinaryEnergy> fmt::Debug for Minimizer<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Minimizer")
            .field("variables", &self.energy.variable_count())
            .field("capacity_type", &self.network.capacity_type)
            .finish_non_exhaustive()
    }
}
