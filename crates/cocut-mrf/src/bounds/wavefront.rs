//! TRW-S on a 4-connected 2D grid with a wavefront schedule: one grid row per SIMD lane.
//!
//! Each row of a band lags the row above by one step, so the variables of a step are independent.
//! The chains are the rows and the columns. A sweep keeps its own messages in a small buffer, and
//! needs only the difference of the previous sweep's two messages. Invariant: for any such
//! difference, the two chains' costs sum to the unary cost, so the bound is valid.

use std::iter::{repeat_n, zip};

use cocut_core::dispatch;
use cocut_core::memory::prefetch;
use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::Sweeper;
use super::message::MAX_RADIUS;
use super::simd::{Float, Rows, load, min, store};
use super::terms::{
    BoundOffset, compute_cancellation_error, estimate_rounding, get_cost_range, write_unary,
};
use crate::cost::is_integer;
use crate::energy::{Model, Prior, Topology};
use crate::sum::CompensatedSum;
use crate::{Label, Result, Wide};

/// The unweighted prior.
enum Kernel<F> {
    /// The cost of each distance from 1 that is below the cap.
    Window { costs: Vec<F>, cap: F },
    /// A truncated linear prior.
    Linear { slope: F, cap: F },
    /// A table and its transpose, so that each direction has one row per receiving label.
    Table([Vec<F>; 2]),
}

/// One row per step, with one vector per label.
///
/// Sweeps are memory-bound, so small integer energies use 16-bit fixed point with this `scale`.
struct RowStore<F> {
    rows: Rows<F>,
    scale: Option<f32>,
}

impl<F: Float> RowStore<F> {
    fn zeroed(steps: usize, labels: usize, scale: Option<f32>) -> Result<Self> {
        let len = labels * F::LANES / if scale.is_some() { size_of::<F>() / 2 } else { 1 };
        Ok(Self { rows: Rows::zeroed(repeat_n(len, steps))?, scale })
    }

    fn fill(&mut self, row: usize, values: &[F]) {
        let (row, scale) = (self.rows.row_mut(row), self.scale);
        dispatch!(Level::new(), simd => for label in 0..values.len() / F::LANES {
            write(simd, load(simd, values, label * F::LANES), row, scale, label);
        });
    }
}

#[inline(always)]
fn read<S: Simd, F: Float>(simd: S, row: &[F], scale: Option<f32>, label: usize) -> F::Vector<S> {
    // Only `f32` rows are ever scaled. The constant test removes the rest for `f64`.
    let (16, Some(scale)) = (F::LANES, scale) else { return load(simd, row, label * F::LANES) };
    let short: &[i16] = &bytemuck::cast_slice(row)[label * F::LANES..][..F::LANES];
    let mut values = [F::ZERO; 16];
    for lane in 0..F::LANES {
        values[lane] = F::from_f64(f32::from(short[lane]).into());
    }
    load(simd, &values, 0) * F::from_f64(scale.recip().into())
}

#[inline(always)]
fn write<S: Simd, F: Float>(simd: S, v: F::Vector<S>, row: &mut [F], scale: Option<f32>, l: usize) {
    let (16, Some(scale)) = (F::LANES, scale) else { return store(simd, v, row, l * F::LANES) };
    // Adding this constant rounds a value into the low mantissa bits.
    let shifted = v * F::from_f64(scale.into()) + F::from_f64((3 << 22).into());
    let short: &mut [i16] = &mut bytemuck::cast_slice_mut(row)[l * F::LANES..][..F::LANES];
    for (short, value) in zip(short, shifted.as_slice()) {
        *short = (value.to_f64() as f32).to_bits() as i16;
    }
}

#[inline(always)]
fn min_pair<S: Simd, V: SimdFloat<S>>(simd: S, a: [V; 2], b: [V; 2]) -> [V; 2] {
    [min(simd, a[0], b[0]), min(simd, a[1], b[1])]
}

pub struct Wavefront<F> {
    shape: [usize; 2],
    labels: usize,
    /// In step `t` of a band, lane `i` is at column `t - 1 - i`. Off the grid everything is zero.
    steps: usize,
    kernel: Kernel<F>,

    /// Whether a distance is squared, its slope and its cap.
    form: (bool, F, F),
    unaries: RowStore<F>,
    /// The previous sweep's column message minus its row message, and their sum.
    deltas: RowStore<F>,
    sums: RowStore<F>,
    /// For each step the weights to the left, up, to the right and down.
    weights: Rows<F>,
    /// The messages from one band to the next, for each column and label.
    border: Vec<F>,
}

/// The shape and the indices of the row and column offsets, if the energy is supported. At least
/// half of the lanes must be in use, unless the grid is tiny.
fn find_axes<W: Wide>(model: &Model<W>) -> Option<([usize; 2], [usize; 2])> {
    let Topology::Grid { shape, offsets } = &model.structure.topology else { return None };
    let find = |expected: [isize; 2]| offsets.iter().position(|offset| *offset == expected);
    let shape: [usize; 2] = shape[..].try_into().ok().filter(|_| offsets.len() == 2)?;
    let [height, width] = shape;
    // Padding takes memory for every label.
    let max_padding = ((1 << 18) / model.unary.max_count).min(256);
    let is_supported = model.prior.is_shared()
        && !model.unary.is_ragged()
        && !model.weight_stats.any_negative
        && !model.pair_stats().any_infinite
        && model.pair_stats().max > 0.0
        && model.prior.distance().is_none_or(|d| !d.squared || d.radius <= MAX_RADIUS)
        && height.next_multiple_of(8) * (width + 9) <= 2 * height * width + max_padding;
    is_supported.then_some((shape, [find([0, 1])?, find([1, 0])?]))
}

impl<F: Float> Wavefront<F> {
    /// Returns `None` if the energy is not supported.
    pub fn new<W: Wide>(model: &Model<W>) -> Result<Option<(Self, BoundOffset<W>)>> {
        let Some((shape @ [height, width], offsets)) = find_axes(model) else { return Ok(None) };
        let (labels, steps) = (model.unary.max_count, width + F::LANES + 1);
        let (cost_range, variables) = (get_cost_range(model), height * width);
        let (rows, limit) = (height.div_ceil(F::LANES) * steps, 5.0 * cost_range);
        let is_i16 = is_integer::<W>() && F::LANES == 16 && limit <= i16::MAX.into();
        let mut unaries = RowStore::zeroed(rows, labels, is_i16.then_some(1.0))?;
        let mut weights = Rows::zeroed(repeat_n(4 * F::LANES, rows))?;
        // Weights of at most 1 keep both factors of a pair cost within the range of `F`.
        let unit = model.weight_stats.max;
        let (mut base, mut scratch, mut costs) =
            (CompensatedSum::default(), Vec::new(), vec![F::ZERO; labels]);
        let mut buffer = vec![F::ZERO; labels * F::LANES];
        for row in 0..rows {
            let (band, step, weights) = (row / steps, row % steps, weights.row_mut(row));
            buffer.fill(F::ZERO);
            for lane in 0..F::LANES.min(height - band * F::LANES) {
                let (y, x) = (band * F::LANES + lane, step.wrapping_sub(1 + lane));
                if x >= width {
                    continue;
                }
                base += write_unary(model, y * width + x, limit, &mut scratch, &mut costs);
                zip(buffer.chunks_exact_mut(F::LANES), &costs).for_each(|(v, &c)| v[lane] = c);
                let [along, down] = offsets.map(|k| k * variables + y * width + x);
                let edges = [
                    (x > 0).then(|| along - 1),
                    (y > 0).then(|| down - width),
                    (x + 1 < width).then_some(along),
                    (y + 1 < height).then_some(down),
                ];
                for (vector, edge) in zip(weights.chunks_exact_mut(F::LANES), edges) {
                    let weight = edge.map_or(0.0, |edge| model.weight(edge).to_f64());
                    vector[lane] = F::from_f64(weight / unit);
                }
            }
            unaries.fill(row, &buffer);
        }

        let scaled = |cost: W| F::from_f64(cost.to_f64() * unit);
        let mut form = (false, F::ZERO, F::ZERO);
        let mut rounding = (estimate_rounding::<F>(4, cost_range) + 4.0 * F::EPSILON * cost_range)
            * variables as f64
            + compute_cancellation_error(model);
        let kernel = match (model.prior.distance(), &model.prior) {
            (Some(distance), _) => {
                let (slope, cap) = (scaled(distance.slope), scaled(distance.cap));
                form = (distance.squared, slope, cap);
                rounding += distance.error * model.weight_stats.total;
                if distance.squared || distance.radius <= 2 {
                    let costs =
                        (1..=distance.radius as Label).map(|shift| scaled(distance.cost(0, shift)));
                    Kernel::Window { costs: costs.collect(), cap }
                } else {
                    rounding += F::EPSILON * cost_range * distance.radius as f64 * variables as f64;
                    Kernel::Linear { slope, cap }
                }
            }
            (_, Prior::Table(table, _)) => {
                let entries =
                    (0..labels as Label).flat_map(|a| (0..labels as Label).map(move |b| [a, b]));
                let build = |k: usize| {
                    entries.clone().map(|e| scaled(table.cost(e[k], e[1 - k]))).collect()
                };
                Kernel::Table([0, 1].map(build))
            }
            _ => return Ok(None),
        };
        let messages =
            || RowStore::zeroed(rows, labels, is_i16.then_some((16000.0 / cost_range) as f32));
        let (deltas, sums) = (messages()?, messages()?);
        let border = vec![F::ZERO; (steps + F::LANES + 1) * labels];
        let state =
            Self { shape, labels, steps, kernel, form, unaries, deltas, sums, weights, border };
        let base = base.get_lower_bound(variables);
        Ok(Some((state, BoundOffset { base, rounding, max_feasible: f64::INFINITY })))
    }

    #[inline(always)]
    fn sweep_band<S: Simd>(&mut self, simd: S, band: usize, forward: bool, keep: bool) -> f64 {
        let (labels, zero) = (self.labels, F::Vector::<S>::splat(simd, F::ZERO));
        let (padding, half) = (F::Vector::<S>::splat(simd, F::PADDING), F::from_f64(0.5));
        let margin = if let Kernel::Window { costs, .. } = &self.kernel { costs.len() } else { 0 };
        let (mut carried, mut costs) =
            (vec![[zero; 2]; labels], vec![[padding; 2]; labels + 2 * margin]);
        let (mut priors, mut bounds) = (vec![[zero; 2]; margin], [0.0; 16]);
        let (scale, row_len) = (self.deltas.scale, self.deltas.rows.row(0).len());
        let stride = row_len / labels;
        let lookahead =
            (1024usize.next_multiple_of(row_len) as isize) * if forward { 1 } else { -1 };
        for index in 0..self.steps {
            let step = if forward { index } else { self.steps - 1 - index };
            let row = band * self.steps + step;
            // At each step one lane outputs a column's message to `border`, and another inputs one.
            let (behind, ahead) =
                self.border[step * labels..].split_at_mut((F::LANES + 1) * labels);
            if forward {
                let (output, input) = behind.split_at_mut(F::LANES * labels);
                for (carried, (output, input)) in zip(&mut carried, zip(output, input)) {
                    *output = carried[1][F::LANES - 1];
                    carried[1] = carried[1].shift_elements_right::<1>(*input);
                }
            } else {
                for (carried, (output, input)) in zip(&mut carried, zip(ahead, &behind[labels..])) {
                    *output = carried[1][0];
                    carried[1] = carried[1].shift_elements_left::<1>(*input);
                }
            }
            if keep {
                for (label, carried) in carried.iter().enumerate() {
                    let total = carried[0] + carried[1];
                    write(simd, total, self.sums.rows.row_mut(row), scale, label);
                }
            }
            let mut minimum = [padding; 2];
            let (unaries, deltas) = (self.unaries.rows.row(row), self.deltas.rows.row_mut(row));
            for (label, (carried, costs)) in zip(&carried, &mut costs[margin..]).enumerate() {
                let sum = read(simd, unaries, scale.map(|_| 1.0), label) + carried[0] + carried[1];
                let last = read(simd, deltas, scale, label);
                prefetch(unaries, (label * stride).wrapping_add_signed(lookahead));
                prefetch(deltas, (label * stride).wrapping_add_signed(lookahead));
                write(simd, carried[1] - carried[0], deltas, scale, label);
                *costs = [(sum + last) * half, (sum - last) * half];
                minimum = min_pair(simd, minimum, *costs);
            }
            let (weights, first) = (self.weights.row(row), if forward { 2 * F::LANES } else { 0 });
            let weights = [load(simd, weights, first), load(simd, weights, first + F::LANES)];
            match &self.kernel {
                Kernel::Window { costs: prior, cap } => {
                    for (weighted, &cost) in zip(&mut priors, prior) {
                        *weighted = [weights[0] * cost, weights[1] * cost];
                    }
                    let caps = [weights[0] * *cap, weights[1] * *cap];
                    send_window(simd, &costs, minimum, &priors, caps, &mut carried);
                }
                &Kernel::Linear { slope, cap } => {
                    let slopes = [weights[0] * slope, weights[1] * slope];
                    let caps = [weights[0] * cap, weights[1] * cap];
                    send_linear(simd, &costs, minimum, slopes, caps, &mut carried);
                }
                Kernel::Table(tables) => {
                    let table = &tables[usize::from(forward)];
                    minimum = send_table(simd, &costs, table, weights, padding, &mut carried);
                }
            }
            for (bound, minimum) in zip(&mut bounds, (minimum[0] + minimum[1]).as_slice()) {
                *bound += minimum.to_f64();
            }
        }
        bounds.iter().sum()
    }

    /// Decodes each variable from the labels of earlier neighbours and the messages of later ones.
    #[inline(always)]
    fn decode_band<S: Simd>(&self, simd: S, band: usize, labels: &mut [Label]) {
        let ([height, width], top) = (self.shape, band * F::LANES);
        let (zero, (squared, slope, cap)) = (F::Vector::<S>::splat(simd, F::ZERO), self.form);
        let mut chosen = zero;
        for step in 1..self.steps {
            let row = band * self.steps + step;
            let above =
                if band > 0 && step <= width { labels[(top - 1) * width + step - 1] } else { 0 };
            let before = [chosen, chosen.shift_elements_right::<1>(F::from_f64(above.into()))];
            let (mut min_cost, mut label) = (F::Vector::<S>::splat(simd, F::PADDING), zero);
            let (unaries, sums, weights) =
                (self.unaries.rows.row(row), self.sums.rows.row(row), self.weights.row(row));
            for candidate in 0..self.labels {
                let mut cost = read(simd, unaries, self.unaries.scale, candidate)
                    + read(simd, sums, self.sums.scale, candidate);
                for (axis, &other) in before.iter().enumerate() {
                    let pair = if let Kernel::Table(tables) = &self.kernel {
                        let mut pair = zero;
                        for (pair, other) in zip(pair.as_mut_slice(), other.as_slice()) {
                            *pair = tables[1][candidate * self.labels + other.to_f64() as usize];
                        }
                        pair
                    } else {
                        let gap = other - label;
                        (if squared { gap * gap } else { gap.abs() } * slope).min(cap)
                    };
                    cost += pair * load(simd, weights, axis * F::LANES);
                }
                chosen = cost.simd_lt(min_cost).select(label, chosen);
                (min_cost, label) = (min_cost.min(cost), label + F::from_f64(1.0));
            }
            for (lane, label) in chosen.as_slice().iter().enumerate().take(height - top) {
                if step.wrapping_sub(1 + lane) < width {
                    labels[(top + lane) * width + step - 1 - lane] = label.to_f64() as Label;
                }
            }
        }
    }
}

/// Minimises over all label shifts within the truncation radius. `costs` is padded by that radius.
#[inline(always)]
fn send_window<S: Simd, V: SimdFloat<S>>(
    simd: S,
    costs: &[[V; 2]],
    minimum: [V; 2],
    priors: &[[V; 2]],
    caps: [V; 2],
    messages: &mut [[V; 2]],
) {
    for (message, near) in zip(messages, costs.windows(2 * priors.len() + 1)) {
        let (below, above) = near.split_at(priors.len());
        let mut best = above[0];
        for (cost, (below, above)) in zip(priors, zip(below.iter().rev(), &above[1..])) {
            let near = min_pair(simd, *below, *above);
            best = min_pair(simd, best, [near[0] + cost[0], near[1] + cost[1]]);
        }
        *message = min_pair(simd, [best[0] - minimum[0], best[1] - minimum[1]], caps);
    }
}

/// The L1 distance transform, by a forward and a backward pass over the labels.
#[inline(always)]
fn send_linear<S: Simd, V: SimdFloat<S>>(
    simd: S,
    costs: &[[V; 2]],
    minimum: [V; 2],
    slopes: [V; 2],
    caps: [V; 2],
    messages: &mut [[V; 2]],
) {
    let mut best = caps;
    for (message, cost) in zip(&mut *messages, costs) {
        let cost = min_pair(simd, [cost[0] - minimum[0], cost[1] - minimum[1]], caps);
        best = min_pair(simd, [best[0] + slopes[0], best[1] + slopes[1]], cost);
        *message = best;
    }
    for message in messages.iter_mut().rev() {
        best = min_pair(simd, [best[0] + slopes[0], best[1] + slopes[1]], *message);
        *message = best;
    }
}

/// `table` has one row per receiving label. Returns the constants that normalise the messages.
#[inline(always)]
fn send_table<S: Simd, V: SimdFloat<S>>(
    simd: S,
    costs: &[[V; 2]],
    table: &[V::Element],
    weights: [V; 2],
    padding: V,
    messages: &mut [[V; 2]],
) -> [V; 2] {
    let mut minimum = [padding; 2];
    for (message, row) in zip(&mut *messages, table.chunks_exact(costs.len())) {
        let mut best = [padding; 2];
        for (cost, &pair) in zip(costs, row) {
            best = min_pair(simd, best, [cost[0] + weights[0] * pair, cost[1] + weights[1] * pair]);
        }
        (*message, minimum) = (best, min_pair(simd, minimum, best));
    }
    for message in messages {
        *message = [message[0] - minimum[0], message[1] - minimum[1]];
    }
    minimum
}

impl<F: Float> Sweeper for Wavefront<F> {
    fn block_count(&self) -> usize {
        self.shape[0].div_ceil(F::LANES)
    }

    fn sweep(&mut self, band: usize, forward: bool, keep: bool) -> f64 {
        dispatch!(Level::new(), simd => self.sweep_band(simd, band, forward, keep))
    }

    fn decode(&mut self, band: usize, labels: &mut [Label]) {
        dispatch!(Level::new(), simd => self.decode_band(simd, band, labels));
    }
}
