//! The interface of the max-flow solvers, and the cut that they return.

use std::ops::ControlFlow;

use cocut_core::progress::{Reporter, Status};

use crate::{Capacity, Error, Total};

/// A max-flow problem that can be solved, edited and solved again from its current flow.
///
/// Nodes are numbered from zero; a grid numbers them in row-major order. Each node has an arc from
/// the source and an arc to the sink. A cut pays a node's source capacity if the node is on the
/// sink side, and its sink capacity otherwise; these two may be negative.
///
/// With floats, the cut is minimal up to rounding errors relative to the capacities that it pays
/// and to any negative terminal capacities.
pub trait CutSolver<C: Capacity>: Residual<C> + Send + Sync {
    /// The number of nodes, without the source and the sink.
    fn node_count(&self) -> usize;

    /// A node's source and sink capacities.
    fn terminals(&self, node: usize) -> Result<(C, C), Error>;

    /// Replaces a node's source and sink capacities.
    fn set_terminals(&mut self, node: usize, source: C, sink: C) -> Result<(), Error>;

    /// Replaces the source and sink capacities of all nodes.
    fn set_all_terminals(&mut self, source: &[C], sink: &[C]) -> Result<(), Error>;

    /// Replaces the capacities from `tail` to `head` and back, on an edge that exists.
    fn set_edge(&mut self, tail: usize, head: usize, forward: C, backward: C) -> Result<(), Error>;

    /// Like [`solve`](Self::solve), with an observer that is called periodically and may cancel it.
    fn solve_with(
        &mut self,
        observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Cut<'_, C>, Error>;

    /// Finds a maximum flow. The cut does not depend on earlier solves or on the thread count.
    fn solve(&mut self) -> Result<Cut<'_, C>, Error> {
        self.solve_with(&mut |_| ControlFlow::Continue(()))
    }
}

/// The progress of a solve.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The rounds finished so far. How many are needed is not known beforehand.
    pub iteration: usize,
}

impl From<&Progress> for Status {
    fn from(progress: &Progress) -> Self {
        Self::new("cutting", progress.iteration)
    }
}

/// Reports that one more round is complete.
pub(crate) fn report_round(reporter: &mut Reporter<'_, Progress>) -> Result<(), Error> {
    Ok(reporter.check(&Progress { iteration: reporter.report_count() + 1 })?)
}

/// An edge with the net flow from its tail to its head, which lies in `-backward..=forward`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge<C> {
    /// One end.
    pub tail: usize,
    /// The other end.
    pub head: usize,
    /// The capacity from the tail to the head.
    pub forward: C,
    /// The capacity from the head to the tail.
    pub backward: C,
    /// The net flow from the tail to the head.
    pub flow: C,
}

/// The residual graph of a maximum pseudoflow, in which no excess can reach a deficit.
///
/// The trait cannot be named outside the crate, which seals [`CutSolver`].
pub trait Residual<C: Capacity> {
    /// Which nodes can reach a deficit.
    fn sink_side(&self) -> Vec<bool>;
    /// Which nodes an excess can reach.
    fn source_side(&self) -> Vec<bool>;
    /// Every node's source and sink capacities, as the caller gave them.
    fn all_terminals(&self) -> (Vec<C>, Vec<C>);
    /// Visits every edge once. Flows satisfy the capacities, but need not be conserved at nodes.
    fn for_each_edge(&self, visit: &mut dyn FnMut(Edge<C>));
}

/// Whether the float sum of a cut's `fixed` and `variable` cost would lose half of its digits. That
/// needs a large negative terminal capacity that the cut does not pay.
pub(crate) fn is_cancelling<T: Total>(fixed: T, variable: T) -> bool {
    (fixed + variable).to_f64().abs() < 1e-8 * variable.to_f64()
}

/// The sum of the terminal capacities that the smallest sink side pays.
pub(crate) fn sum_terminals_in_cut<C: Capacity>(solver: &dyn Residual<C>) -> C::Total {
    let (source, sink) = solver.all_terminals();
    let nodes = solver.sink_side().into_iter().zip(source.into_iter().zip(sink));
    nodes
        .map(|(on_sink_side, (source, sink))| if on_sink_side { source } else { sink }.total())
        .sum()
}

/// A solved problem: the maximum flow and the minimum cuts.
///
/// Every minimum cut keeps [`source_side`](Self::source_side) with the source and
/// [`sink_side`](Self::sink_side) with the sink. Nodes in neither are ties: giving all of them to
/// one side, either one, is also a minimum cut.
pub struct Cut<'s, C: Capacity> {
    pub(crate) solver: &'s (dyn Residual<C> + Sync),
    pub(crate) flow: C::Total,
}

impl<C: Capacity> Cut<'_, C> {
    /// The value of the maximum flow, which is the cost of a minimum cut.
    pub fn flow(&self) -> C::Total {
        self.flow
    }

    /// For each node, whether it is on the sink side of every minimum cut.
    ///
    /// It is faster to compute than [`source_side`](Self::source_side).
    pub fn sink_side(&self) -> Vec<bool> {
        self.solver.sink_side()
    }

    /// For each node, whether it is on the source side of every minimum cut.
    pub fn source_side(&self) -> Vec<bool> {
        self.solver.source_side()
    }
}

impl<C: Capacity> std::fmt::Debug for Cut<'_, C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cut").field("flow", &self.flow).finish_non_exhaustive()
    }
}
