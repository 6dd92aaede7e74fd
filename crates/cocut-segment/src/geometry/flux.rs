//! Flux through a boundary, which by the divergence theorem is a cost for each cell within.

use std::iter::zip;

use cocut_image::Volume;
use ndarray::{ArrayD, ArrayViewD};

use super::Functional;
use crate::Result;
use crate::grid::{check_shape, flatten, into_array, iter_edge_rows, unit_offset};

impl Functional {
    /// Adds `weight` times the flux of `field` out of the region. The field has the grid's shape
    /// and then one more axis, for the components of its vectors.
    pub fn add_flux(&mut self, weight: f64, field: ArrayViewD<f32>) -> Result<()> {
        let axes = self.shape.len();
        check_shape("the vector field", field.shape(), &[&self.shape[..], &[axes]].concat())?;
        let (field, mut costs) = (flatten(&field), vec![0.0; self.cell_count()]);
        for (axis, spacing) in self.spacing.iter().enumerate() {
            let component: Vec<f32> = field[axis..].iter().step_by(axes).copied().collect();
            let scale = weight * (self.cell_volume() / spacing);
            add_derivative(&mut costs, &component, &self.shape, axis, scale);
        }
        self.add_regional("the flux", costs)
    }
}

/// The gradient of a volume whose values are scaled to run from 0 to 1, for
/// [`Functional::add_flux`]. Its flux out of a bright region is negative.
pub fn gradient(volume: &Volume) -> ArrayD<f32> {
    let (axes, [low, high]) = (volume.shape().len(), volume.range());
    let mut field = vec![0.0; volume.voxels().len() * axes];
    for (axis, spacing) in volume.spacing().iter().enumerate().filter(|_| high > low) {
        let (mut sums, scale) = (vec![0.0; volume.voxels().len()], 1.0 / (high - low) / spacing);
        add_derivative(&mut sums, volume.voxels(), volume.shape(), axis, scale);
        zip(field[axis..].iter_mut().step_by(axes), sums).for_each(|(entry, sum)| *entry = sum);
    }
    into_array(&[volume.shape(), &[axes]].concat(), field)
}

/// Adds `scale` times the central difference of `values` along `axis` to `sums`.
fn add_derivative(sums: &mut [f32], values: &[f32], shape: &[usize], axis: usize, scale: f64) {
    for is_head in [false, true] {
        for (tails, heads) in iter_edge_rows(shape, &unit_offset(axis, shape.len())) {
            let ends = zip(&values[tails.clone()], &values[heads.clone()]);
            for (sum, (&p, &q)) in zip(&mut sums[if is_head { heads } else { tails }], ends) {
                *sum += (0.5 * scale * (f64::from(q) - f64::from(p))) as f32;
            }
        }
    }
}
