//! Ishikawa's exact minimisation for convex priors (PAMI 2003; Roy and Cox, ICCV 1998, if linear).
//!
//! The binary variable of level `i` is true if the label exceeds `i`, and infinite edges keep the
//! levels monotone. A pair table is a sum of products of level variables, weighted by its mixed
//! second differences. Convexity makes each product submodular.

use cocut_core::progress::Observer;
use cocut_flow::Total;
use cocut_qpbo::{Energy, GridEnergy, Options, minimize_with};

use crate::cost::is_integer;
use crate::energy::{Model, Prior, Topology};
use crate::error::{check_count, ensure, product};
use crate::run::Run;
use crate::{Error, Label, Result, StopReason, Wide};

const BYTES_PER_TERM: usize = 64;

/// The slope of a prior that is a multiple of `|a - b|`, up to the rounding of a float table.
fn find_linear_slope<W: Wide>(model: &Model<W>) -> Option<W> {
    let (distance, last) = (model.prior.distance()?, model.unary.max_count as Label - 1);
    let is_linear = !distance.squared
        && distance.slope != W::INFINITE
        && distance.radius + 1 >= last as usize
        && (distance.slope * W::from(last) - distance.cap).to_f64()
            <= 2.0 * model.epsilon * distance.cap.to_f64();
    (is_linear && !model.unary.is_ragged()).then_some(distance.slope)
}

/// The largest difference between the prior and the linear prior with this slope.
fn compute_slope_error<W: Wide>(model: &Model<W>, slope: W) -> f64 {
    let linear_cap = slope * W::from(model.unary.max_count as Label - 1);
    let distance = model.prior.distance();
    distance.map_or(0.0, |distance| distance.error + (linear_cap - distance.cap).to_f64().abs())
}

/// An upper bound on the number of pair terms in the binary energy.
pub fn count_terms<W: Wide>(model: &Model<W>) -> u128 {
    let levels = model.unary.max_count - 1;
    let per_edge = match &model.prior {
        _ if find_linear_slope(model)
            .is_some_and(|slope| compute_slope_error(model, slope) == 0.0) =>
        {
            levels as u128
        }
        Prior::Table(table, _) if !table.stats.any_infinite && !model.weight_stats.any_negative => {
            let cost = |a, b| table.cost(a as Label, b as Label);
            let entries = (0..levels).flat_map(|i| (0..levels).map(move |j| (i, j)));
            entries.filter(|&(i, j)| second_difference(cost, i, j) < W::ZERO).count() as u128
        }
        _ => product([levels, levels]),
    };
    model.structure.edge_count() as u128 * per_edge + product([model.variable_count(), levels])
}

/// The mixed second difference of a table.
#[inline(always)]
fn second_difference<W: Wide>(cost: impl Fn(usize, usize) -> W, i: usize, j: usize) -> W {
    (cost(i + 1, j + 1) - cost(i + 1, j)) - (cost(i, j + 1) - cost(i, j))
}

pub fn check_size<W: Wide>(model: &Model<W>, options: &crate::Options) -> Result<usize> {
    let limit = options.memory_limit / BYTES_PER_TERM;
    check_count("edges in Ishikawa's graph (see `memory_limit`)", count_terms(model), limit)
}

/// Fails unless the construction applies to `model` and fits in `options.memory_limit`.
pub fn check_model<W: Wide>(model: &Model<W>, options: &crate::Options) -> Result<()> {
    ensure!(model.label_costs.is_empty(), "`solver`: ishikawa does not support label costs");
    if let Some([first, second]) = model.find_non_convex_edge() {
        return Err(Error::NotConvex { first, second });
    }
    check_size(model, options).map(drop)
}

pub fn solve<W: Wide>(run: &mut Run<W>) -> Result<StopReason> {
    let model = run.model;
    check_model(model, run.options)?;
    let (variables, levels) = (model.variable_count(), model.unary.max_count - 1);
    // Each level is one layer, so a grid stays a grid. Levels beyond a label count are forbidden.
    let (mut unaries, mut row) = (vec![W::ZERO; levels * variables], Vec::new());
    let unary_caps = compute_unary_caps(model);
    // The sum of the magnitudes that are rounded on the way into the graph and within it.
    let mut magnitude = levels as f64 * model.pair_stats().total;
    for variable in 0..variables {
        let row = model.unary.row(variable, &mut row);
        let min_cost = row.iter().fold(W::INFINITE, |min_cost, &cost| min_cost.lesser(cost));
        let excess = |label: usize| match row.get(label) {
            Some(&cost) if cost != W::INFINITE => (cost - min_cost).lesser(unary_caps[variable]),
            _ => unary_caps[variable],
        };
        (0..levels).for_each(|i| unaries[i * variables + variable] = excess(i + 1) - excess(i));
        magnitude += (0..=levels).map(|label| excess(label).to_f64()).sum::<f64>();
    }
    let monotonicity = [[W::ZERO, W::INFINITE], [W::ZERO; 2]];
    let options = Options::default();
    let mut observer = |progress: &cocut_qpbo::Progress| run.report("ishikawa", progress.iteration);
    let observer: Observer<_> = &mut observer;
    let get_gap = |solution: cocut_qpbo::Solution<W>| {
        let gap =
            solution.lower_bound.map_or(f64::INFINITY, |bound| (solution.energy - bound).to_f64());
        (solution.labels, gap)
    };
    let solution = match (&model.structure.topology, find_linear_slope(model)) {
        _ if unaries.is_empty() => Ok((Vec::new(), 0.0)),
        (Topology::Grid { shape, offsets }, Some(slope)) if shape.len() < 3 => {
            let stack = [&[levels], &shape[..]].concat();
            let mut energy = GridEnergy::new(&stack, vec![W::ZERO; unaries.len()], unaries)?;
            let up: Vec<isize> = (0..stack.len()).map(|axis| isize::from(axis == 0)).collect();
            energy.add_tables(&up, vec![monotonicity; levels * variables])?;
            for (k, offset) in offsets.iter().enumerate() {
                let layer: Vec<W> =
                    (0..variables).map(|p| slope * model.weight(k * variables + p)).collect();
                energy.add_potts(&[&[0], &offset[..]].concat(), layer.repeat(levels))?;
            }
            minimize_with(&energy, &options, observer).map(get_gap)
        }
        (_, slope) => {
            let mut energy = Energy::new(unaries.len())?;
            add_pairs(model, slope, &mut energy, &mut unaries)?;
            energy.add_unaries(&vec![W::ZERO; unaries.len()], &unaries)?;
            (variables..unaries.len())
                .try_for_each(|index| energy.add_table(index - variables, index, monotonicity))?;
            minimize_with(&energy, &options, observer).map(get_gap)
        }
    };
    let (above, gap) = match solution {
        Err(cocut_qpbo::Error::Stopped) => return Ok(StopReason::Observer),
        solution => solution?,
    };
    let label = |p: usize| (0..levels).take_while(|i| above[i * variables + p]).count() as Label;
    let labels: Vec<Label> = (0..variables).map(label).collect();
    debug_assert!((variables..above.len()).all(|node| above[node - variables] || !above[node]));
    run.submit(&labels);
    let approximation_error = compute_approximation_error(model, &labels);
    run.record_exact_cut(gap + approximation_error + 4.0 * W::EPSILON * magnitude);
    Ok(StopReason::Converged)
}

/// A bound on the suboptimality of `labels` when a float prior is convex only up to rounding. The
/// graph substitutes a linear prior for it, or omits its positive second differences.
fn compute_approximation_error<W: Wide>(model: &Model<W>, labels: &[Label]) -> f64 {
    if let Some(slope) = find_linear_slope(model) {
        return 2.0 * compute_slope_error(model, slope) * model.weight_stats.total;
    }
    let mut error = 0.0;
    let edge_count = if is_integer::<W>() { 0 } else { model.structure.edge_count() };
    model.structure.visit_edges(0..edge_count, |edge, p, q| {
        let cost = |a: usize, b: usize| model.pair(edge, [p, q], a as Label, b as Label);
        for i in 0..labels[p] as usize {
            (0..labels[q] as usize)
                .for_each(|j| error += second_difference(cost, i, j).to_f64().max(0.0));
        }
    });
    error
}

/// For each variable, a normalised unary cost that no optimum reaches.
fn compute_unary_caps<W: Wide>(model: &Model<W>) -> Vec<W> {
    // Without pair costs any cap is valid, but a much larger one would absorb the other costs.
    let sizes = [model.pair_stats().max, model.max_unary_energy() / model.variable_count() as f64];
    let largest = sizes.into_iter().find(|&size| size > 0.0).unwrap_or(1.0);
    let limit = |p| {
        W::from_f64(
            (largest * (2 * model.adjacency().links(p).len() + 1) as f64).min(3.0 * W::LIMIT),
        )
    };
    (0..model.variable_count()).map(limit).collect()
}

fn add_pairs<W: Wide>(
    model: &Model<W>,
    slope: Option<W>,
    energy: &mut Energy<W>,
    unaries: &mut [W],
) -> Result<()> {
    let variables = model.variable_count();
    for p in 0..variables {
        for &link in model.adjacency().links(p).iter().filter(|link| !link.at_head()) {
            let q = link.other();
            let [rows, columns] = [p, q].map(|variable| model.unary.count(variable) - 1);
            let cost = |a: usize, b: usize| model.link_cost(p, link, a as Label, b as Label);
            if let Some(slope) = slope {
                let weight = slope * model.weight(link.edge());
                let mut nodes = (0..rows).map(|level| level * variables);
                nodes.try_for_each(|first| energy.add_potts(first + p, first + q, weight))?;
                continue;
            }
            (0..columns).for_each(|j| unaries[j * variables + q] += cost(0, j + 1) - cost(0, j));
            for i in 0..rows {
                unaries[i * variables + p] += cost(i + 1, 0) - cost(i, 0);
                for j in 0..columns {
                    let weight = second_difference(cost, i, j);
                    if weight < W::ZERO {
                        energy.add_product(i * variables + p, j * variables + q, weight)?;
                    }
                }
            }
        }
    }
    Ok(())
}
