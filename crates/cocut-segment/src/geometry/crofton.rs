//! Edge weights whose cuts measure a metric (Boykov and Kolmogorov, ICCV 2003).
//!
//! By the Cauchy-Crofton formula, length is a weighted count of the lines that cross a boundary.
//! A unit of boundary with normal `n` cuts `|e . n| / V` of the edges with offset `e`, where `V` is
//! a cell's volume. The weights are those that make the sum over offsets fit the metric best, over
//! many normals. That holds up for any spacing and for very uneven metrics, where sampling the
//! formula's density at a few offsets does not.

use std::f64::consts::PI;
use std::iter::zip;

use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::{Result, bail};

/// For 2 and for 3 axes: each number of neighbours, with the largest squared length of an offset.
const NEIGHBORHOODS: [&[(usize, isize)]; 2] =
    [&[(4, 1), (8, 2), (16, 5), (32, 13)], &[(6, 1), (18, 2), (26, 3)]];

/// A neighbourhood on a grid with some spacing.
pub struct Crofton {
    /// One of each two opposite offsets.
    pub offsets: Vec<Vec<isize>>,
    /// Concatenated unit vectors, uniform over a half circle or a hemisphere.
    pub normals: Vec<f64>,
    /// `|e . n| / |e|` for each offset and normal.
    crossings: Array2<f64>,
    /// Its sum for each offset.
    totals: Array1<f64>,
    /// The inverse of the Gram matrix of `crossings`.
    inverse: Array2<f64>,
    /// `V / |e|` for each offset.
    cross_sections: Array1<f64>,
}

impl Crofton {
    pub fn new(spacing: &[f64], neighbors: usize) -> Result<Self> {
        let offsets = list_offsets(spacing.len(), neighbors)?;
        let normals = sample_normals(spacing.len());
        let edges = Array2::from_shape_fn((offsets.len(), spacing.len()), |(edge, axis)| {
            offsets[edge][axis] as f64 * spacing[axis]
        });
        let lengths = edges.map_axis(Axis(1), |edge| edge.dot(&edge).sqrt());
        let crossings = (edges / lengths.view().insert_axis(Axis(1))).dot(&normals.t()).abs();
        // The small ridge is for spacings so uneven that some edges are nearly parallel.
        let gram = crossings.dot(&crossings.t()) + Array2::<f64>::eye(offsets.len()) * 1e-7;
        Ok(Self {
            inverse: invert_matrix(gram),
            totals: crossings.sum_axis(Axis(1)),
            cross_sections: spacing.iter().product::<f64>() / lengths,
            offsets,
            normals: normals.into_raw_vec_and_offset().0,
            crossings,
        })
    }

    /// Each offset's weight, given the cost of a unit of boundary with each of the normals.
    pub fn fit_weights(&self, costs: &[f64]) -> Vec<f32> {
        let costs = ArrayView1::from(costs);
        let mut coefficients = self.inverse.dot(&self.crossings.dot(&costs));
        // Non-negative least squares by backward elimination: remove the most negative coefficient.
        let mut inverse = None;
        while let Some(worst) = (0..coefficients.len())
            .filter(|&offset| coefficients[offset] < 0.0)
            .min_by(|&a, &b| coefficients[a].total_cmp(&coefficients[b]))
        {
            let inverse = inverse.get_or_insert_with(|| self.inverse.clone());
            let pivot = &inverse.row(worst) / inverse[[worst, worst]];
            for mut row in inverse.rows_mut().into_iter().chain([coefficients.view_mut()]) {
                let factor = row[worst];
                row.scaled_add(-factor, &pivot);
            }
        }
        // Matching the mean too makes the length of a circle exact in the limit.
        let fitted = coefficients.dot(&self.totals);
        let scale = costs.sum() / fitted.max(f64::MIN_POSITIVE);
        zip(&coefficients, &self.cross_sections)
            .map(|(c, area)| (c * area * scale) as f32)
            .collect()
    }
}

fn list_offsets(axes: usize, neighbors: usize) -> Result<Vec<Vec<isize>>> {
    let known = NEIGHBORHOODS[axes - 2];
    let Some(&(_, max_square)) = known.iter().find(|&&(count, _)| count == neighbors) else {
        let counts: Vec<_> = known.iter().map(|(count, _)| count).collect();
        bail!("{axes} axes can have {counts:?} neighbours, not {neighbors}");
    };
    let all = (0..7isize.pow(axes as u32)).map(|code| {
        (0..axes as u32).map(|axis| code / 7isize.pow(axis) % 7 - 3).collect::<Vec<_>>()
    });
    let is_included = |offset: &Vec<isize>| {
        let is_multiple = [2, 3].iter().any(|factor| offset.iter().all(|step| step % factor == 0));
        let square: isize = offset.iter().map(|step| step * step).sum();
        *offset > vec![0; axes] && !is_multiple && square <= max_square
    };
    Ok(all.filter(is_included).collect())
}

/// Equal angles on a half circle, or a Fibonacci spiral on a half sphere.
fn sample_normals(axes: usize) -> Array2<f64> {
    let count = if axes == 2 { 64 } else { 256 };
    Array2::from_shape_fn((count, axes), |(index, axis)| {
        let fraction = (index as f64 + 0.5) / count as f64;
        if axes == 2 {
            return [(PI * fraction).sin(), (PI * fraction).cos()][axis];
        }
        let (angle, radius) =
            (index as f64 * PI * (3.0 - 5f64.sqrt()), (1.0 - fraction * fraction).sqrt());
        [fraction, radius * angle.sin(), radius * angle.cos()][axis]
    })
}

/// Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix.
fn invert_matrix(mut matrix: Array2<f64>) -> Array2<f64> {
    for step in 0..matrix.nrows() {
        let mut pivot = matrix.row(step).to_owned();
        pivot[step] = 1.0;
        pivot /= matrix[[step, step]];
        for mut row in matrix.rows_mut() {
            let factor = std::mem::take(&mut row[step]);
            zip(&mut row, &pivot).for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
        matrix.row_mut(step).assign(&pivot);
    }
    matrix
}
