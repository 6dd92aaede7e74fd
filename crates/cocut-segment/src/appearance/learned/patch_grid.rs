//! The grid of patches that covers a photo. A *table* has a row for each patch.

use ndarray::{Array2, ArrayView2, ArrayView3, s};

/// The patch count for which distances are specified. They are scaled for other counts.
const REFERENCE_PATCHES: f32 = 763.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct PatchGrid {
    pub rows: usize,
    pub columns: usize,
}

impl PatchGrid {
    pub fn len(self) -> usize {
        self.rows * self.columns
    }

    /// The patch of each pixel of a raster of this size, row by row.
    pub fn iter_pixel_patches(self, [width, height]: [usize; 2]) -> impl Iterator<Item = usize> {
        let columns: Vec<usize> = (0..width).map(|x| x * self.columns / width).collect();
        (0..height).flat_map(move |y| {
            let first = y * self.rows / height * self.columns;
            columns.clone().into_iter().map(move |column| first + column)
        })
    }

    /// Averages a grid that is at least as fine, after dividing it by its largest magnitude.
    pub fn pool(self, grid: ArrayView3<f32>) -> Array2<f32> {
        let (rows, columns, length) = grid.dim();
        let largest = grid.fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        let (mut sums, mut counts) = (Array2::zeros((self.len(), length)), vec![0.0; self.len()]);
        for (patch, vector) in self.iter_pixel_patches([columns, rows]).zip(grid.rows()) {
            sums.row_mut(patch).zip_mut_with(&vector, |sum, value| *sum += value / largest);
            counts[patch] += 1.0;
        }
        sums.rows_mut().into_iter().zip(counts).for_each(|(mut sum, count)| sum /= count);
        sums
    }

    /// A separable Gaussian blur of each column of a table, with zero padding.
    pub fn blur(self, table: ArrayView2<f32>, sigma: f32) -> Array2<f32> {
        let sigma = sigma * (self.len() as f32 / REFERENCE_PATCHES).sqrt();
        let gaussian = |length: usize| {
            Array2::from_shape_fn((length, length), |(a, b)| {
                let distance = a.abs_diff(b) as f32 / sigma;
                let density = (-0.5 * distance * distance).exp() / std::f32::consts::TAU.sqrt();
                // Truncating the kernel avoids subnormal products, which are slow.
                if distance < 4.0 { density / sigma } else { 0.0 }
            })
        };
        let by_row = table.to_shape((self.rows, self.columns * table.ncols()));
        let vertical = gaussian(self.rows).dot(&by_row.expect("a table has a row for each patch"));
        let (kernel, mut blurred) = (gaussian(self.columns), Array2::zeros(table.dim()));
        for (index, row) in vertical.rows().into_iter().enumerate() {
            let row =
                row.to_shape((self.columns, table.ncols())).expect("the blur keeps the shape");
            let patches = index * self.columns..(index + 1) * self.columns;
            blurred.slice_mut(s![patches, ..]).assign(&kernel.dot(&row));
        }
        blurred
    }

    /// Interpolates one column of a table between patch centres, at `[x, y]` from 0 to 1.
    #[inline]
    pub fn sample(self, table: &Array2<f32>, column: usize, [x, y]: [f32; 2]) -> f32 {
        let neighbors = |position: f32, length: usize| {
            let position = (position * length as f32 - 0.5).max(0.0);
            let before = (position as usize).min(length - 1);
            (before, (before + 1).min(length - 1), position - before as f32)
        };
        let ((left, right, tx), (top, bottom, ty)) =
            (neighbors(x, self.columns), neighbors(y, self.rows));
        let in_row = |row: usize| {
            let get_value = |patch: usize| table[[row * self.columns + patch, column]];
            get_value(left) + tx * (get_value(right) - get_value(left))
        };
        in_row(top) + ty * (in_row(bottom) - in_row(top))
    }

    /// The patch itself and those that touch it.
    pub fn iter_neighborhood(self, patch: usize) -> impl Iterator<Item = usize> {
        let near =
            |position: usize, length: usize| position.saturating_sub(1)..length.min(position + 2);
        near(patch / self.columns, self.rows).flat_map(move |row| {
            near(patch % self.columns, self.columns).map(move |column| row * self.columns + column)
        })
    }

    /// The patches along the top, bottom, left and right.
    pub fn list_sides(self) -> [Vec<usize>; 4] {
        let row = |row| (row * self.columns..).take(self.columns).collect();
        let column = |column| (column..self.len()).step_by(self.columns).collect();
        [row(0), row(self.rows - 1), column(0), column(self.columns - 1)]
    }
}
