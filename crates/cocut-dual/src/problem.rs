//! The traits that a caller implements.

use crate::Failure;

/// A minimisation problem whose Lagrangian decomposes into tractable subproblems.
pub trait Problem {
    /// The subproblem type. Use an enum, or `Box<dyn Subproblem>`, to mix several types.
    type Subproblem: Subproblem;
    /// A solution of the whole problem.
    type Primal;

    /// The subproblems. Every call must return the same ones in the same order.
    fn subproblems(&mut self) -> &mut [Self::Subproblem];

    /// Primal recovery: builds a feasible solution and its energy from the subproblems' minimisers
    /// at `multipliers`. It may return `None`, and should if it cannot improve on `best_energy`,
    /// which is initially infinite.
    fn recover(
        &mut self,
        multipliers: &[f64],
        best_energy: f64,
    ) -> Result<Option<(Self::Primal, f64)>, Failure>;

    /// An optional separable term of the dual, in closed form.
    fn closed_form(&self) -> Option<&dyn ClosedForm> {
        None
    }
}

/// One term of the dual: the minimum over `x` of `cost(x) + multipliers · residual(x)`.
pub trait Subproblem: Send {
    /// Returns that minimum, and adds the minimiser's residual to the empty `subgradient`.
    ///
    /// Successive calls have nearby `multipliers`, so warm starts are effective.
    fn solve(&mut self, multipliers: &[f64], subgradient: &mut Subgradient)
    -> Result<f64, Failure>;
}

impl<S: Subproblem + ?Sized> Subproblem for Box<S> {
    fn solve(&mut self, point: &[f64], subgradient: &mut Subgradient) -> Result<f64, Failure> {
        (**self).solve(point, subgradient)
    }
}

/// A part of the dual that is a sum of concave functions, each of one multiplier.
///
/// It cannot be combined with [`Multipliers::sum_to_zero`](crate::Multipliers::sum_to_zero).
pub trait ClosedForm {
    /// The value of the function of multiplier `index` at a point, and a slope there.
    fn value_and_slope(&self, index: usize, multiplier: f64) -> (f64, f64);

    /// The `x` that maximises that function less `(x - from)² / (2 * step)`.
    fn proximal_point(&self, index: usize, from: f64, step: f64) -> f64;
}

/// A sparse subgradient of a subproblem's minimum. Omitted components are zero.
#[derive(Clone, Debug, Default)]
pub struct Subgradient {
    pub(crate) entries: Vec<(usize, f64)>,
}

impl Subgradient {
    /// Adds `slope` to component `index`.
    #[inline]
    pub fn add(&mut self, index: usize, slope: f64) {
        self.entries.push((index, slope));
    }
}

/// Adds many `(index, slope)` pairs.
impl Extend<(usize, f64)> for Subgradient {
    fn extend<I: IntoIterator<Item = (usize, f64)>>(&mut self, entries: I) {
        self.entries.extend(entries);
    }
}
