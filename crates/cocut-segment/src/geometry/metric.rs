//! Length under a metric: geo-cuts (Boykov and Kolmogorov, ICCV 2003).

use std::array;
use std::iter::zip;
use std::ops::ControlFlow;
use std::sync::OnceLock;

use cocut_core::parallel::{try_map, try_map_with_progress};
use cocut_image::Volume;
use ndarray::ArrayViewD;
use rayon::prelude::*;

use super::crofton::Crofton;
use super::{Functional, gradient};
use crate::grid::{check_shape, flatten, iter_edges, unravel_index};
use crate::statistics::sample_indices;
use crate::{Error, Result, bail};

/// The cost of [`Metric::Edges`] along the strongest edge.
const MIN_EDGE_COST: f64 = 0.02;
/// Gradients saturate at this multiple of their root mean square.
const MAX_GRADIENT: f32 = 4.0;
/// The quantisation levels of each gradient component and sign, for two and for three axes.
const GRADIENT_LEVELS: [usize; 2] = [128, 32];

/// The cost of a unit of boundary, from a cell's index and the boundary's unit normal.
type LocalCost<'a> = &'a (dyn Fn(&[usize], &[f64]) -> f64 + Sync);

/// What a unit of boundary costs at each position and in each direction.
#[derive(Clone)]
pub enum Metric<'a> {
    /// 1 everywhere.
    Euclidean,
    /// A cost for each cell, in any direction.
    Isotropic(ArrayViewD<'a, f32>),
    /// A positive definite matrix `D` for each cell, on two more axes, under which a vector `v`
    /// has length `sqrt(v' D v)`.
    Riemannian(ArrayViewD<'a, f32>),
    /// The Riemannian metric of an image: cheap for a boundary that runs along one of its edges,
    /// and Euclidean for one that crosses it.
    Edges(&'a Volume),
    /// A function of the unit normal that is convex and the same for opposite normals.
    ///
    /// In two axes, cuts come as near to any such metric as the neighbourhood allows. In three,
    /// they can only be sums of `|e . n|`, and the nearest such sum is taken.
    Uniform(&'a (dyn Fn(&[f64]) -> f64 + Sync)),
    /// The same, as a function of the cell's index too.
    Convex(LocalCost<'a>),
}

type Matrix = [[f64; 3]; 3];

impl Functional {
    /// Adds `weight` times the boundary's length or area. More `neighbors` measure it more evenly:
    /// 4, 8, 16 or 32 in two axes, and 6, 18 or 26 in three.
    pub fn add_length(&mut self, weight: f64, metric: &Metric, neighbors: usize) -> Result<()> {
        let crofton = Crofton::new(&self.spacing, neighbors)?;
        let cells = self.fit_cell_weights(metric, &crofton)?;
        let count = crofton.offsets.len();
        let stride = if cells.len() == count { 0 } else { count };
        let all = try_map(&crofton.offsets, |index, offset| {
            let (cells, mut weights) = (&cells[index..], vec![0.0; self.cell_count()]);
            iter_edges(&self.shape, offset).for_each(|(p, q)| {
                weights[p] = 0.5 * weight as f32 * (cells[p * stride] + cells[q * stride]);
            });
            Ok::<_, Error>(weights)
        })?;
        zip(crofton.offsets, all).try_for_each(|(offset, weights)| self.add_edges(offset, weights))
    }

    /// The weight of each offset for each cell in turn, or for one cell if the metric is uniform.
    fn fit_cell_weights(&self, metric: &Metric, crofton: &Crofton) -> Result<Vec<f32>> {
        let (shape, axes) = (&self.shape[..], self.shape.len());
        let fit_cost = |shape: &[usize], cost: LocalCost| {
            fit_cells(shape, crofton, &|_, index, normals| {
                Some(normals.chunks(axes).map(|normal| cost(index, normal)).collect())
            })
        };
        match metric {
            Metric::Euclidean => fit_cost(&vec![1; axes], &|_, _| 1.0),
            Metric::Uniform(cost) => fit_cost(&vec![1; axes], &|_, normal| cost(normal)),
            Metric::Convex(cost) => fit_cost(shape, *cost),
            Metric::Isotropic(costs) => {
                check_shape("the metric", costs.shape(), shape)?;
                let euclidean = self.fit_cell_weights(&Metric::Euclidean, crofton)?;
                let scale = |&cost: &f32| euclidean.iter().map(move |weight| cost * weight);
                Ok(flatten(costs).iter().flat_map(scale).collect())
            }
            Metric::Riemannian(matrices) => {
                check_shape("the metric", matrices.shape(), &[shape, &[axes, axes]].concat())?;
                let matrices = flatten(matrices);
                let form = |cell: usize| compute_adjugate(&matrices[cell * axes * axes..], axes);
                // Neighbours often have the same form.
                fit_cells(shape, crofton, &|cell, index, normals| {
                    let tensor = form(cell);
                    let is_new = index[axes - 1] == 0 || tensor != form(cell - 1);
                    is_new.then(|| measure_normals(&tensor, normals, axes))
                })
            }
            Metric::Edges(volume) => {
                check_shape("the metric's image", volume.shape(), shape)?;
                Ok(fit_edge_metric(volume, crofton))
            }
        }
    }
}

/// Ten times the 99th percentile of the nonzero slopes. Steeper ones are outliers, such as metal.
fn find_max_slope(slopes: &[f32]) -> f32 {
    let sample = sample_indices(slopes.len(), 1 << 16).map(|index| slopes[index].abs());
    let mut sample: Vec<f32> = sample.filter(|&slope| slope > 0.0).collect();
    if sample.is_empty() {
        return f32::INFINITY;
    }
    let rank = sample.len() * 99 / 100;
    10.0 * *sample.select_nth_unstable_by(rank, f32::total_cmp).1
}

/// The weights of [`Metric::Edges`]. Fits are cached by quantised gradient.
fn fit_edge_metric(volume: &Volume, crofton: &Crofton) -> Vec<f32> {
    let (axes, offsets, field) = (volume.shape().len(), crofton.offsets.len(), gradient(volume));
    let slopes = flatten(&field.view());
    // A photo's brightness is bounded, so only three axes can have outliers.
    let max_slope = if axes == 3 { find_max_slope(&slopes) } else { f32::INFINITY };
    let squares = slopes.iter().map(|s| f64::from(s.abs().min(max_slope)).powi(2)).sum::<f64>();
    let per_slope = (volume.voxels().len() as f64 / squares).sqrt().min(1e30) as f32 / MAX_GRADIENT;
    let (steps, normals) = (GRADIENT_LEVELS[axes - 2], &crofton.normals);
    let fits = vec![OnceLock::new(); (2 * steps + 1).pow(axes as u32)];
    let mut all = vec![0.0; volume.voxels().len() * offsets];
    all.par_chunks_mut(offsets).zip(slopes.par_chunks(axes)).for_each(|(slots, slopes)| {
        let strength = slopes.iter().map(|slope| (slope * per_slope).powi(2)).sum::<f32>().sqrt();
        let scale = steps as f32 / strength.max(1.0);
        let rounded = |slope: &f32| {
            ((slope * per_slope * scale + steps as f32 + 0.5) as usize).min(2 * steps)
        };
        let fit = || {
            let slope =
                |axis: usize| slopes.get(axis).map_or(steps, rounded) as f64 / steps as f64 - 1.0;
            let form =
                build_edge_form(array::from_fn(|axis| f64::from(MAX_GRADIENT) * slope(axis)));
            crofton.fit_weights(&measure_normals(&form, normals, axes)).into_boxed_slice()
        };
        let key = slopes.iter().fold(0, |key, slope| key * (2 * steps + 1) + rounded(slope));
        slots.copy_from_slice(fits[key].get_or_init(fit));
    });
    all
}

/// `sqrt(n' F n)` for each normal `n`, where `F` is the quadratic `form`.
fn measure_normals(form: &Matrix, normals: &[f64], axes: usize) -> Vec<f64> {
    let square = |n: &[f64]| zip(n, form).map(|(a, row)| a * dot(n, row)).sum::<f64>();
    normals.chunks(axes).map(|normal| square(normal).sqrt()).collect()
}

/// The costs of the normals at a cell, given by its flat index and its coordinates.
type NormalCosts<'a> = dyn Fn(usize, &[usize], &[f64]) -> Option<Vec<f64>> + Sync + 'a;

/// Fits weights to `costs(cell, index, normals)`, where `None` means those of the cell before.
fn fit_cells(shape: &[usize], crofton: &Crofton, costs: &NormalCosts) -> Result<Vec<f32>> {
    let (offsets, width) = (crofton.offsets.len(), shape[shape.len() - 1]);

    let mut all = vec![0.0; shape.iter().product::<usize>() * offsets];
    let fit_row = |row: usize, slots: &mut [f32]| {
        let (mut index, mut weights) = (unravel_index(row * width, shape), Vec::new());
        for (x, slots) in slots.chunks_mut(offsets).enumerate() {
            index[shape.len() - 1] = x;
            if let Some(costs) = costs(row * width + x, &index, &crofton.normals) {
                if let Some(cost) = costs.iter().find(|cost| !(0.0..f64::INFINITY).contains(cost)) {
                    bail!("the metric is {cost} at {index:?}; it must be finite and not negative");
                }
                weights = crofton.fit_weights(&costs);
            }
            slots.copy_from_slice(&weights);
        }
        Ok(())
    };
    try_map_with_progress(all.chunks_mut(width * offsets), |_| ControlFlow::Continue(()), fit_row)?;
    Ok(all)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    zip(a, b).map(|(a, b)| a * b).sum()
}

/// Turns a metric on tangents into one on normals.
fn compute_adjugate(entries: &[f32], axes: usize) -> Matrix {
    // Two axes are padded with a third, of unit length.
    let entry = |i: usize, j: usize| match (i % 3, j % 3) {
        (i, j) if i < axes && j < axes => f64::from(entries[i * axes + j]),
        (i, j) => f64::from(i == j),
    };
    let cofactor = |i, j| {
        entry(i + 1, j + 1) * entry(i + 2, j + 2) - entry(i + 1, j + 2) * entry(i + 2, j + 1)
    };
    array::from_fn(|i| array::from_fn(|j| cofactor(i, j)))
}

/// The identity, but for normals along the gradient, whose mean square over the image is 1.
fn build_edge_form(gradient: [f64; 3]) -> Matrix {
    let square = dot(&gradient, &gradient);
    let along = MIN_EDGE_COST + (1.0 - MIN_EDGE_COST) * (-0.5 * square).exp();
    let gain = if square > 0.0 { (1.0 - along * along) / square } else { 0.0 };
    array::from_fn(|i| array::from_fn(|j| f64::from(i == j) - gain * gradient[i] * gradient[j]))
}
