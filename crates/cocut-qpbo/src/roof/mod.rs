//! Roof duality (Hammer, Hansen and Simeone, 1984), computed as a minimum cut in the implication
//! network of Boros and Hammer (2002). Kolmogorov and Rother (PAMI 2007) call this QPBO.
//!
//! The network has a node for each *literal*, which is on the source side if the literal holds.
//! Each pair term is an edge between two literals and a mirrored edge between their negations. A
//! labelling is then a cut of twice its energy, so half the maximum flow is a lower bound, the
//! *roof dual*. If flipping variables makes the energy submodular, the two *layers* of the network
//! are disconnected, and only one is built.
//!
//! Invariants: the flow is non-negative; a *strongly persistent* label is reachable from a terminal
//! in the residual network; the *weakly persistent* labels violate no unsaturated arc.

mod boykov_kolmogorov;
mod edge;
mod grid_layout;
mod network;

use std::ops::ControlFlow;

use cocut_core::progress::{Observer, Reporter};
use cocut_flow::{Capacity, Total};

use self::boykov_kolmogorov::{ResidualForm, compute_residual_form};
pub use self::grid_layout::GridLayout;
use self::network::LiteralNetwork;
use crate::capacity_form::{CapacityForm, rank_selected};
use crate::cost::{cast, floor_to_f64, halve_up};
use crate::pair::{Literal, Pair};
use crate::precision::{BiasedEnergy, check_precision};
use crate::progress::make_flow_observer;
use crate::reduced::{ReducedEnergy, fixed_point};
use crate::scaling::{CapacityType, Scaling, SolverCapacity};
use crate::terms::DynEnergy;
use crate::union_find::Flips;
use crate::{BinaryEnergy, Cost, Error, Options, Progress, Result, Stage, two_sat};

/// The lower bound and the persistent labels of an energy.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RoofDual<C: Cost> {
    /// A partial labelling that some minimum agrees with (weak persistency). Writing it over any
    /// labelling never raises the energy. It is complete if the energy is submodular after flips.
    pub labels: Vec<Option<bool>>,
    /// Which of the labels every minimum agrees with (strong persistency).
    pub strong: Vec<bool>,
    /// A lower bound on the minimum. For integer costs this is the exact roof dual, rounded up.
    pub lower_bound: C::Total,
    /// The roof dual itself. For integer costs it is a multiple of one half, rounded down if
    /// `f64` cannot represent it.
    pub roof_dual: f64,
}

/// Computes a lower bound and the persistent labels, by one cut.
///
/// ```
/// // A frustrated triangle, and an independent fourth variable.
/// let mut energy = cocut_qpbo::Energy::<i32>::new(4)?;
/// energy.add_potts_terms(&[[0, 1], [1, 2], [0, 2]], &[-2; 3])?;
/// energy.add_unary(3, 5, 0)?;
/// let roof = cocut_qpbo::roof_duality(&energy, &Default::default())?;
/// assert_eq!((roof.labels, roof.lower_bound), (vec![None, None, None, Some(true)], -6));
/// # Ok::<(), cocut_qpbo::Error>(())
/// ```
pub fn roof_duality<E: BinaryEnergy>(energy: &E, options: &Options) -> Result<RoofDual<E::Cost>> {
    roof_duality_with(energy, options, |_| ControlFlow::Continue(()))
}

/// Like [`roof_duality`], with an observer that may stop it.
pub fn roof_duality_with<E: BinaryEnergy>(
    energy: &E,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<RoofDual<E::Cost>> {
    compute_roof_dual(energy, options, &mut observer)
}

#[inline(never)]
pub fn compute_roof_dual<C: Cost>(
    energy: DynEnergy<C>,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<RoofDual<C>> {
    let RoofSolution { dual, rounding, float_error, .. } =
        solve(energy, options, RequestedOutput::StrongPersistency, observer)?;
    let (terms, constant) = (BiasedEnergy(energy, &[]), energy.constant().value);
    let magnitude = (dual.lower_bound - constant).to_f64();
    if const { C::EPSILON == 0.0 }
        || float_error <= rounding
        || check_precision(float_error, magnitude, &terms, &|variable| dual.labels[variable])
            .has_passed()
    {
        return Ok(dual);
    }
    let RoofDual { labels, strong, roof_dual, .. } =
        fixed_point::solve_roof_dual(&terms, energy.count_variables())?;
    let roof_dual = roof_dual + constant.to_f64();
    Ok(RoofDual { labels, strong, lower_bound: cast(roof_dual), roof_dual })
}

/// The output that is required in addition to the labels and the bound.
#[derive(Clone, Copy, PartialEq)]
pub enum RequestedOutput {
    StrongPersistency,
    ReducedEnergy,
}

pub struct RoofSolution<C: Cost> {
    pub dual: RoofDual<C>,
    /// The energy of the unlabelled variables, if there are any and it was requested.
    pub reduced: Option<ReducedEnergy>,
    /// The maximum error from quantising costs to [`Options::resolution`].
    pub rounding: f64,
    /// The estimated absolute error of float arithmetic.
    pub float_error: f64,
}

#[inline(never)]
pub fn solve<C: Cost>(
    energy: DynEnergy<C>,
    options: &Options,
    output: RequestedOutput,
    observer: Observer<Progress>,
) -> Result<RoofSolution<C>> {
    options.check()?;
    let scaling = Scaling::new::<C>(options);
    let solved = scaling.retry_on_overflow(None, |capacity_type| match capacity_type {
        CapacityType::I32 => solve_typed::<C, i32>(energy, scaling, output, observer),
        CapacityType::I64 => solve_typed::<C, i64>(energy, scaling, output, observer),
        CapacityType::F64 if const { C::EPSILON == 0.0 } => Err(Error::Overflow),
        CapacityType::F64 => solve_typed::<C, f64>(energy, scaling, output, observer),
    });
    Ok(solved?.1)
}

fn solve_typed<C: Cost, N: SolverCapacity>(
    energy: DynEnergy<C>,
    scaling: Scaling,
    output: RequestedOutput,
    observer: Observer<Progress>,
) -> Result<RoofSolution<C>> {
    let (form, constant, table_error) = CapacityForm::<N>::new(energy, scaling)?;
    let layout = energy.as_grid().and_then(GridLayout::new);
    let FormRoofDual { labels, strong, twice_bound, mut reduced } =
        solve_form(&form, layout.as_ref(), output, observer)?;

    let step = scaling.step.filter(|_| N::EPSILON == 0.0);
    let rounding = step.unwrap_or(0.0) * (energy.count_variables() + energy.term_count()) as f64;
    let twice_bound: C::Total = match step {
        Some(step) => cast(twice_bound.to_f64() * step - 2.0 * rounding),
        None => cast(twice_bound),
    };
    if let Some(reduced) = &mut reduced {
        reduced.unit *= step.unwrap_or(1.0);
    }
    let lower_bound = constant + halve_up(twice_bound);
    let roof_dual = floor_to_f64(constant + constant + twice_bound) / 2.0;
    if !roof_dual.is_finite() {
        return Err(Error::Overflow);
    }
    let float_error = table_error + f64::EPSILON * twice_bound.to_f64().abs();
    let dual = RoofDual { labels, strong, lower_bound, roof_dual };
    Ok(RoofSolution { dual, reduced, rounding, float_error })
}

/// The roof dual of a [`CapacityForm`].
struct FormRoofDual<N: Capacity> {
    labels: Vec<Option<bool>>,
    strong: Vec<bool>,
    twice_bound: N::Total,
    reduced: Option<ReducedEnergy>,
}

#[inline(never)]
fn solve_form<N: SolverCapacity>(
    form: &CapacityForm<N>,
    layout: Option<&GridLayout>,
    output: RequestedOutput,
    observer: Observer<Progress>,
) -> Result<FormRoofDual<N>> {
    let flips = Flips::new(form.unaries.len(), &form.pairs);
    // The search trees exploit the symmetry of two layers. Grids go to the SIMD solver.
    let uses_trees = !flips.is_submodular && layout.is_none();
    let mut dual = match uses_trees.then(|| compute_residual_form(form)).flatten() {
        Some(residual) => solve_residual_form(residual, output, observer)?,
        None => solve_network(form, flips, layout, output, observer)?,
    };
    debug_assert!(dual.twice_bound >= N::Total::ZERO);
    debug_assert_eq!(dual.labels.len(), form.unaries.len());
    if output == RequestedOutput::ReducedEnergy && dual.labels.contains(&None) {
        dual.reduced = Some(ReducedEnergy::from_form(form, &dual.labels));
    }
    Ok(dual)
}

fn solve_residual_form<N: SolverCapacity>(
    residual: ResidualForm<N>,
    output: RequestedOutput,
    observer: Observer<Progress>,
) -> Result<FormRoofDual<N>> {
    let ResidualForm { scale, constant, mut labels, form } = residual;
    Reporter::new(observer).check(&Progress { stage: Stage::Cutting, iteration: 0 })?;
    let remainder = if form.unaries.iter().all(|&costs| costs == [N::ZERO; 2]) {
        // Without terminal capacities, the form is its own residual network.
        let mut implied = Vec::with_capacity(2 * form.pairs.len());
        for pair in &form.pairs {
            implied.extend(pair.select_implications(pair.arcs.map(|arc| arc > N::ZERO)));
        }
        let labels = two_sat::solve_2sat(form.unaries.len(), &implied);
        FormRoofDual { labels, strong: Vec::new(), twice_bound: N::Total::ZERO, reduced: None }
    } else {
        solve_network(&form, Flips::new(form.unaries.len(), &form.pairs), None, output, observer)?
    };
    let mut strong = vec![true; labels.len()];
    let unlabelled = labels.iter_mut().zip(&mut strong).filter(|(label, _)| label.is_none());
    for (rank, (label, strong)) in unlabelled.enumerate() {
        (*label, *strong) = (remainder.labels[rank], remainder.strong.get(rank) == Some(&true));
    }
    let scaled = remainder.twice_bound + constant + constant;
    let twice_bound = if scale == 1 { scaled } else { cast(scaled.to_i128() / i128::from(scale)) };
    Ok(FormRoofDual { labels, strong, twice_bound, reduced: None })
}

fn solve_network<N: SolverCapacity>(
    form: &CapacityForm<N>,
    flips: Flips,
    layout: Option<&GridLayout>,
    output: RequestedOutput,
    observer: Observer<Progress>,
) -> Result<FormRoofDual<N>> {
    let is_single_layer = flips.is_submodular;
    let mut network = LiteralNetwork::new(form, flips, layout)?;
    let LiteralNetwork { nodes, solver, .. } = &mut network;
    let cut = solver.as_dyn().solve_with(&mut make_flow_observer(observer))?;
    let (flow, sink_side) = (cut.flow(), cut.sink_side());

    if is_single_layer {
        // Each variable has one node, whose source side means the label of its literal.
        let get_nodes = || nodes.iter().map(|&[off, on]| (off.min(on) as usize, on < off));
        let labels = get_nodes().map(|(node, label)| Some(label ^ sink_side[node])).collect();
        let mut strong = Vec::new();
        if output == RequestedOutput::StrongPersistency {
            let source_side = cut.source_side();
            strong.extend(get_nodes().map(|(node, _)| sink_side[node] | source_side[node]));
        }
        return Ok(FormRoofDual { labels, strong, twice_bound: flow + flow, reduced: None });
    }

    let sides = nodes.iter().map(|nodes| nodes.map(|node| sink_side[node as usize]));
    let mut labels: Vec<_> = sides.map(|[off, on]| (off != on).then_some(off)).collect();
    let strong = labels.iter().map(Option::is_some).collect();
    add_weak_labels(form, &network, &mut labels)?;
    Ok(FormRoofDual { labels, strong, twice_bound: flow, reduced: None })
}

/// Adds the weakly persistent labels, and detects hard constraints that are unsatisfiable although
/// the cut is finite.
fn add_weak_labels<N: SolverCapacity>(
    form: &CapacityForm<N>,
    network: &LiteralNetwork<N>,
    labels: &mut [Option<bool>],
) -> Result<()> {
    let (ranks, count) = rank_selected(labels.iter().map(Option::is_none));
    if count == 0 {
        return Ok(());
    }
    let renumber = |arc: [Literal; 2]| arc.map(|old| 2 * ranks[old as usize / 2] + (old & 1));
    let is_free = |pair: &Pair<N>| pair.ends.iter().all(|&end| labels[end as usize].is_none());
    let (mut implied, mut hard) = (Vec::new(), Vec::new());
    network.for_each_residual(&form.pairs, is_free, |pair, is_unsaturated| {
        implied.extend(pair.select_implications(is_unsaturated).map(renumber));
        let is_hard = pair.arcs.map(|arc| arc == N::INFINITE);
        hard.extend(pair.select_implications(is_hard).map(renumber));
    })?;
    if !hard.is_empty() {
        two_sat::find_assignment(count, &hard)?;
    }
    let unlabelled = labels.iter_mut().filter(|label| label.is_none());
    unlabelled.zip(two_sat::solve_2sat(count, &implied)).for_each(|(label, weak)| *label = weak);
    Ok(())
}
