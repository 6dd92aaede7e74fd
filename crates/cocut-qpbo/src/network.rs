//! The s-t network of a submodular energy (Kolmogorov and Zabih, PAMI 2004). Its flow is reused
//! when the unary costs change (Kohli and Torr, PAMI 2007).
//!
//! `true` is the sink side. Invariant: every pair is submodular, so every arc is non-negative.

use std::iter::zip;

use cocut_core::progress::Observer;
use cocut_flow::{Capacity, CutSolver, Graph, GridBuilder, Total};

use crate::capacity_form::split_pairs;
use crate::cost::{Sum, Unary, add_unaries};
use crate::pair::Pair;
use crate::precision::{BiasedEnergy, check_precision};
use crate::progress::make_flow_observer;
use crate::roof::GridLayout;
use crate::scaling::{CapacityType, Scaling, SolverCapacity};
use crate::{BinaryEnergy, Error, Progress, Result, TotalOf, grid};

/// A network in the narrowest capacity type that does not overflow. Each method takes the energy
/// that the network was built from, and `bias`, the extra costs of `true` for the first variables.
pub struct Network<E: BinaryEnergy> {
    scaling: Scaling,
    pub capacity_type: CapacityType,
    graph: Box<dyn DynNetwork<E>>,
}

impl<E: BinaryEnergy> Network<E> {
    #[inline(never)]
    pub fn new(energy: &E, scaling: Scaling) -> Result<Self> {
        Self::build_wider_than(None, energy, &[], scaling)
    }

    #[inline(never)]
    fn build_wider_than(
        previous: Option<CapacityType>,
        energy: &E,
        bias: &[E::Cost],
        scaling: Scaling,
    ) -> Result<Self> {
        let (capacity_type, graph) = scaling.retry_on_overflow(previous, |next| match next {
            CapacityType::I32 => TypedNetwork::<E, i32>::boxed(energy, bias, scaling),
            CapacityType::I64 => TypedNetwork::<E, i64>::boxed(energy, bias, scaling),
            CapacityType::F64 if const { E::Cost::EPSILON == 0.0 } => Err(Error::Overflow),
            CapacityType::F64 => TypedNetwork::<E, f64>::boxed(energy, bias, scaling),
        })?;
        Ok(Self { scaling, capacity_type, graph })
    }

    fn widen(&mut self, energy: &E, bias: &[E::Cost]) -> Result<()> {
        *self = Self::build_wider_than(Some(self.capacity_type), energy, bias, self.scaling)?;
        Ok(())
    }

    /// Updates the terminal capacities after a change of the unary costs or the bias.
    #[inline(never)]
    pub fn update(&mut self, energy: &E, bias: &[E::Cost]) -> Result<()> {
        match self.graph.update(energy, bias, self.scaling) {
            Err(Error::Overflow) => self.widen(energy, bias),
            updated => updated,
        }
    }

    /// The labels of a minimum cut, and whether they pass the [precision check](crate::precision).
    #[inline(never)]
    pub fn cut(
        &mut self,
        energy: &E,
        bias: &[E::Cost],
        observer: Observer<Progress>,
    ) -> Result<(Vec<bool>, bool)> {
        if energy.constant().infinite {
            return Err(Error::Infeasible);
        }
        let (labels, error) = loop {
            match self.graph.cut(self.scaling, observer) {
                // The flow through a hard constraint can overflow a type that holds every capacity.
                Err(Error::Overflow) => self.widen(energy, bias)?,
                result => break result?,
            }
        };
        let (terms, get_label) = (BiasedEnergy(energy, bias), |index: usize| Some(labels[index]));
        let is_precise = E::Cost::EPSILON == 0.0
            || error <= self.get_quantization_error(energy)
            || check_precision(error, 0.0, &terms, &get_label).has_passed_for_labels();
        Ok((labels, is_precise))
    }

    /// The maximum suboptimality of a cut due to quantisation, which changes each term by at most
    /// half a step, both in the cut's labelling and in the optimal one.
    pub fn get_quantization_error(&self, energy: &E) -> f64 {
        let step = self.scaling.step.filter(|_| self.capacity_type != CapacityType::F64);
        step.unwrap_or(0.0) * (energy.variable_count() + energy.term_count()) as f64
    }
}

trait DynNetwork<E: BinaryEnergy>: Send + Sync {
    fn update(&mut self, energy: &E, bias: &[E::Cost], scaling: Scaling) -> Result<()>;

    /// The labels, and the estimated float rounding error of their energy.
    fn cut(&mut self, scaling: Scaling, observer: Observer<Progress>) -> Result<(Vec<bool>, f64)>;
}

struct TypedNetwork<E: BinaryEnergy, N: SolverCapacity> {
    solver: Box<dyn CutSolver<N>>,
    /// The unary parts of the pair terms. Empty for a grid of Potts terms.
    pair_unaries: Vec<Unary<TotalOf<E>>>,
    table_error: f64,
}

impl<E: BinaryEnergy, N: SolverCapacity> TypedNetwork<E, N> {
    fn boxed(energy: &E, bias: &[E::Cost], scaling: Scaling) -> Result<Box<dyn DynNetwork<E>>> {
        let (mut converter, mut pair_unaries) = (scaling.make_converter::<N>(), Vec::new());
        let grid = energy.as_grid().filter(|grid| GridLayout::new(grid).is_some());
        let solver = if let Some(grid) = grid {
            let builder = grid::build_arcs(grid, &mut converter, &mut pair_unaries)?;
            converter.finish()?;
            let (source, sink) = compute_terminals(energy, bias, &pair_unaries, scaling)?;
            build_grid(builder.terminals(source, sink))?
        } else {
            pair_unaries.resize(energy.variable_count(), [Sum::ZERO; 2]);
            let pairs = split_pairs(energy, &mut converter, &mut pair_unaries, true)?;
            converter.finish()?;
            let (source, sink) = compute_terminals(energy, bias, &pair_unaries, scaling)?;
            build_graph(&source, &sink, &pairs)?
        };
        Ok(Box::new(Self { solver, pair_unaries, table_error: converter.table_error }))
    }
}

impl<E: BinaryEnergy, N: SolverCapacity> DynNetwork<E> for TypedNetwork<E, N> {
    fn update(&mut self, energy: &E, bias: &[E::Cost], scaling: Scaling) -> Result<()> {
        let (source, sink) = compute_terminals(energy, bias, &self.pair_unaries, scaling)?;
        Ok(self.solver.set_all_terminals(&source, &sink)?)
    }

    fn cut(&mut self, scaling: Scaling, observer: Observer<Progress>) -> Result<(Vec<bool>, f64)> {
        let cut = self.solver.solve_with(&mut make_flow_observer(observer))?;
        let flow = cut.flow().to_f64() * scaling.step.filter(|_| N::EPSILON == 0.0).unwrap_or(1.0);
        Ok((cut.sink_side(), self.table_error + f64::EPSILON * flow))
    }
}

#[inline(never)]
fn build_grid<N: Capacity>(grid: GridBuilder<'static, N>) -> Result<Box<dyn CutSolver<N>>> {
    Ok(Box::new(grid.build()?))
}

#[inline(never)]
fn build_graph<N: Capacity>(
    source: &[N],
    sink: &[N],
    pairs: &[Pair<N>],
) -> Result<Box<dyn CutSolver<N>>> {
    debug_assert!(pairs.iter().all(|pair| !pair.supermodular));
    let mut graph = Graph::new(source.len())?;
    graph.set_all_terminals(source, sink)?;
    graph.reserve_edges(pairs.len())?;
    for &Pair { ends: [tail, head], arcs: [forward, backward], .. } in pairs {
        graph.add_edge(tail as usize, head as usize, forward, backward)?;
    }
    Ok(Box::new(graph))
}

#[inline(never)]
fn compute_terminals<E: BinaryEnergy, N: SolverCapacity>(
    energy: &E,
    bias: &[E::Cost],
    pair_unaries: &[Unary<TotalOf<E>>],
    scaling: Scaling,
) -> Result<(Vec<N>, Vec<N>)> {
    let mut converter = scaling.make_converter::<N>();
    let [mut source, mut sink] = [(); 2].map(|()| vec![N::ZERO; energy.variable_count()]);
    let slots = zip(energy.unaries(), zip(&mut source, &mut sink));
    let biased = |[off, on]: Unary<_>, bias: E::Cost| [off, on + Sum::new(bias)];
    // The first two loops vectorise.
    if pair_unaries.is_empty() && bias.is_empty() {
        for (costs, (source, sink)) in slots {
            (*source, *sink) = converter.terminals::<E::Cost, N>(costs);
        }
    } else if pair_unaries.is_empty() && bias.len() == energy.variable_count() {
        for ((costs, (source, sink)), &bias) in zip(slots, bias) {
            (*source, *sink) = converter.terminals::<E::Cost, N>(biased(costs, bias));
        }
    } else {
        for (variable, (costs, (source, sink))) in slots.enumerate() {
            let costs = pair_unaries.get(variable).map_or(costs, |&part| add_unaries(costs, part));
            let costs = bias.get(variable).map_or(costs, |&bias| biased(costs, bias));
            (*source, *sink) = converter.terminals::<E::Cost, N>(costs);
        }
    }
    converter.finish().map(|_| (source, sink))
}
