//! A regular voxel grid in world coordinates.

use glam::DVec3;

use crate::parallel;

/// Voxel indices vary fastest along x.
#[derive(Clone, Copy, Debug)]
pub struct VoxelGrid {
    /// The centre of voxel 0.
    pub origin: DVec3,
    pub side: f64,
    /// The voxel counts along x, y and z.
    pub counts: [usize; 3],
}

impl VoxelGrid {
    /// Covers a box with `resolution` voxels along its longest side, plus a one-voxel margin.
    pub fn covering([low, high]: [DVec3; 2], resolution: usize) -> Self {
        let side = (high - low).max_element() / resolution as f64;
        let inner = ((high - low) / side - 1e-6).ceil().max(DVec3::ONE);
        let origin = 0.5 * (low + high - (inner + 1.0) * side);
        Self { origin, side, counts: inner.to_array().map(|count| count as usize + 2) }
    }

    pub fn len(&self) -> usize {
        self.counts.iter().product()
    }

    /// The index strides along x, y and z.
    pub fn strides(&self) -> [usize; 3] {
        [1, self.counts[0], self.counts[0] * self.counts[1]]
    }

    #[inline]
    pub fn cell(&self, index: usize) -> [usize; 3] {
        let [columns, rows, _] = self.counts;
        [index % columns, index / columns % rows, index / columns / rows]
    }

    /// Whether a voxel is in the outer layer, which is always empty.
    pub fn is_margin(&self, index: usize) -> bool {
        std::iter::zip(self.cell(index), self.counts).any(|(i, count)| i == 0 || i + 1 == count)
    }

    #[inline]
    pub fn center(&self, index: usize) -> DVec3 {
        self.origin + self.side * DVec3::from(self.cell(index).map(|i| i as f64))
    }

    pub fn midpoint(&self) -> DVec3 {
        0.5 * (self.origin + self.center(self.len() - 1))
    }

    /// The voxel nearest to a point.
    #[inline]
    pub fn nearest(&self, point: DVec3) -> usize {
        let cell = ((point - self.origin) / self.side + 0.5).to_array();
        (0..3).map(|a| (cell[a] as usize).min(self.counts[a] - 1) * self.strides()[a]).sum()
    }

    pub fn map<T: Clone + Default + Send>(&self, value: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let (mut values, length) = (vec![T::default(); self.len()], self.strides()[2]);
        parallel::for_rows(&mut values, length, &|z, slice| {
            slice.iter_mut().zip(z * length..).for_each(|(slot, index)| *slot = value(index));
        });
        values
    }
}
