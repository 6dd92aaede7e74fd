//! A grid's costs, quantised to integers, with one plane per label.

use std::ops::Range;

use cocut_core::{dispatch, vectorize};
use cocut_qpbo::lanes::{LARGEST, round, scale_for};
use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, i32x16};
use rayon::prelude::*;

use super::layout::{LANES, Layout};
use super::storage::{Planes, Width};
use crate::cost::{is_integer, select_quantile, to_float};
use crate::energy::{Model, Prior};
use crate::{Label, Result, Wide};

/// A shared prior, normalised by its maximum cost unless the costs are exact integers.
pub enum GridPrior {
    Distance { squared: bool, slope: f32, cap: f32 },
    Table(Vec<f32>),
}

pub struct GridCosts {
    pub labels: usize,
    /// The unary costs less each variable's minimum.
    pub unaries: Planes,
    /// The width of those costs, and of flows.
    pub width: Width,
    /// One plane of scaled weights per offset.
    pub weights: Vec<f32>,
    pub prior: GridPrior,
    pub is_exact: bool,
    /// The quantisation step: the cost of one integer unit.
    pub quantum: f64,
}

impl GridCosts {
    /// Returns `None` if a pair cost is infinite, or quantisation would be too coarse.
    pub fn new<W: Wide>(model: &Model<W>, layout: &Layout) -> Result<Option<Self>> {
        let stats = model.pair_stats();
        let scale = scale_for(8.0 * layout.offsets.len() as f64 * stats.max);
        let is_exact = is_integer::<W>() && scale >= 1.0;
        let can_quantize =
            || model.variable_count() >= 256 && estimate_pair_cost(model) * scale >= 64.0;
        if stats.any_infinite || !scale.is_normal() || !(is_exact || can_quantize()) {
            return Ok(None);
        }
        let unit = if is_exact { 1.0 } else { stats.max / model.weight_stats.max };
        let fits_i16 = is_exact && scale * Width::I16.limit() >= LARGEST;
        let (scale, normalize) =
            (if is_exact { 1.0 } else { scale }, |cost: W| (cost.to_f64() / unit) as f32);
        let prior = match (model.prior.distance(), &model.prior) {
            (Some(d), _) => GridPrior::Distance {
                squared: d.squared,
                slope: normalize(d.slope),
                cap: normalize(d.cap),
            },
            (_, Prior::Table(table, _)) => {
                GridPrior::Table(table.costs.iter().map(|&c| normalize(c)).collect())
            }
            _ => return Ok(None),
        };

        let (variables, [_, height, width]) = (model.variable_count(), layout.shape);
        let mut weights = vec![0.0; layout.offsets.len() * layout.plane_len];
        for (plane, step) in weights.chunks_mut(layout.plane_len).zip(&layout.offsets) {
            let edges = step.index * variables..(step.index + 1) * variables;
            model.structure.visit_runs(edges, |edges, p, _| {
                let start = layout.index([p / width / height, p / width % height, p % width]);
                for (slot, edge) in plane[start..].iter_mut().zip(edges) {
                    *slot = (model.weight(edge).to_f64() * unit * scale) as f32;
                }
            });
        }

        let labels = model.unary.max_count;
        let stored = if fits_i16 { Width::I16 } else { Width::I32 };
        let unaries = build_unary_planes(layout, labels, stored, &|variables, block, scratch| {
            let rows = block.chunks_exact_mut(labels.next_multiple_of(LANES));
            let mut buffer = bytemuck::cast_vec(std::mem::take(scratch));
            dispatch!(Level::new(), _ => for (variable, row) in variables.zip(rows) {
                model.unary.write_normalized(variable, &mut buffer, row, |cost| (cost * scale) as f32);
            });
            *scratch = bytemuck::cast_vec::<W, u64>(buffer);
        })?;
        let quantum = scale.recip();
        Ok(Some(Self { labels, unaries, width: stored, weights, prior, is_exact, quantum }))
    }

    /// The unweighted costs of sixteen pairs of labels.
    #[inline(always)]
    pub fn pair<S: Simd>(&self, simd: S, a: i32x16<S>, b: i32x16<S>) -> f32x16<S> {
        match &self.prior {
            &GridPrior::Distance { squared, slope, cap } => {
                let difference: f32x16<S> = (a - b).to_float();
                let base_cost = if squared { difference * difference } else { difference.abs() };
                (base_cost * slope).min(cap)
            }
            GridPrior::Table(table) => {
                let indices = (a * self.labels as i32 + b).to_array();
                f32x16::load_array(simd, std::array::from_fn(|lane| table[indices[lane] as usize]))
            }
        }
    }
}

/// The median magnitude of the non-zero pair costs, estimated from a sample.
fn estimate_pair_cost<W: Wide>(model: &Model<W>) -> f64 {
    let median = |values: &mut dyn Iterator<Item = f64>| {
        select_quantile(values.map(f64::abs).filter(|&x| x > 0.0).collect(), 2).unwrap_or(0.0)
    };
    let sample = |count: usize| (0..count).step_by((count / 1000) | 1);
    let cost = match (model.prior.distance(), &model.prior) {
        (Some(distance), _) => {
            to_float(distance.cost(0, 8.min(model.unary.max_count as Label - 1)))
        }
        (_, Prior::Table(table, _)) => {
            median(&mut sample(table.costs.len()).map(|index| table.costs[index].to_f64()))
        }
        _ => 0.0,
    };
    cost * median(&mut sample(model.structure.edge_count()).map(|edge| model.weight(edge).to_f64()))
}

/// Writes the scaled unary costs of up to [`LANES`] variables to the padded rows of a block. The
/// last argument is a scratch buffer of either energy type.
type LoadBlock<'f> = &'f (dyn Fn(Range<usize>, &mut [f32], &mut Vec<u64>) + Sync);

/// Transposes and quantises the unary costs, in parallel over bands of rows.
fn build_unary_planes(
    layout: &Layout,
    labels: usize,
    stored: Width,
    load_block: LoadBlock<'_>,
) -> Result<Planes> {
    let mut unaries = Planes::new(layout, labels, stored)?;
    let (rows, width, pitch) =
        (layout.shape[0] * layout.shape[1], layout.shape[2], layout.whole.high[2]);
    let band = rows.div_ceil(4 * rayon::current_num_threads()).max(4096usize.div_ceil(width));
    let starts = (0..rows).step_by(band).chain([rows]);
    let splits: Vec<usize> = starts.map(|row| layout.index([0, row, 0])).collect();
    let stride = labels.next_multiple_of(LANES);
    unaries.split(layout, &splits).par_iter_mut().enumerate().for_each(|(index, planes)| {
        let (mut block, mut scratch) = (vec![0f32; LANES * stride], Vec::new());
        for offset in (0..planes[0].len() / stored.units()).step_by(LANES) {
            let (first, x) = ((index * band + offset / pitch) * width, offset % pitch);
            let count = LANES.min(width - x);
            load_block(first + x..first + x + count, &mut block, &mut scratch);
            block[count * stride..].fill(0.0);
            dispatch!(Level::new(), simd => store_block(simd, &block, stored, planes, offset));
        }
    });
    Ok(unaries)
}

/// Transposes `block` (one row per lane) into the vector at `offset` of each label's plane.
#[inline(always)]
fn store_block<S: Simd>(
    simd: S,
    block: &[f32],
    stored: Width,
    out: &mut [&mut [i16]],
    offset: usize,
) {
    let stride = block.len() / LANES;
    for (group, planes) in out.chunks_mut(LANES).enumerate() {
        let mut rows = [f32x16::splat(simd, 0.0); LANES];
        for (lane, row) in rows.iter_mut().enumerate() {
            *row = f32x16::from_slice(simd, &block[lane * stride + group * LANES..][..LANES]);
        }
        // Four perfect shuffles transpose sixteen rows.
        for _ in 0..4 {
            let old = rows;
            for row in 0..LANES / 2 {
                (rows[2 * row], rows[2 * row + 1]) =
                    vectorize!(simd, old[row].interleave(old[row + LANES / 2]));
            }
        }
        for (plane, costs) in planes.iter_mut().zip(rows) {
            let (fits, forbidden) = (costs.simd_lt(stored.limit() as f32), stored.forbidden());
            stored.store(fits.select(round(costs), i32x16::splat(simd, forbidden)), plane, offset);
        }
    }
}
