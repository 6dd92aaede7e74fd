//! The left operand of a product, packed in the order in which the kernels read it.

use super::Kernel;

/// Matrix rows that a kernel multiplies at once.
pub(crate) const BLOCK_ROWS: usize = 8;

/// One column of a block.
type Column = [f32; BLOCK_ROWS];

/// A matrix of words and a bias for each of its rows, in blocks of [`BLOCK_ROWS`] rows.
pub(crate) struct PackedMatrix {
    /// The inner dimension of the product, in words.
    depth: usize,
    /// Consecutive blocks, each in column-major order.
    columns: Vec<Column>,
    bias: Vec<Column>,
}

impl PackedMatrix {
    pub fn zeros(row_count: usize, depth: usize) -> Self {
        debug_assert!(row_count.is_multiple_of(BLOCK_ROWS));
        let bias = vec![[0.0; BLOCK_ROWS]; row_count / BLOCK_ROWS];
        Self { depth, columns: vec![[0.0; BLOCK_ROWS]; bias.len() * depth], bias }
    }

    /// Packs row-major `weights`, with a row for each entry of `bias`.
    pub fn new(kernel: Kernel, mut weights: Vec<f32>, bias: &[f32]) -> Self {
        let width = weights.len() / bias.len();
        let mut matrix = Self::zeros(bias.len(), kernel.packed_len(width));
        matrix.bias.as_flattened_mut().copy_from_slice(bias);
        for (row, values) in weights.chunks_mut(width).enumerate() {
            let columns = matrix.block_mut(row / BLOCK_ROWS);
            for (column, &word) in columns.iter_mut().zip(kernel.pack_values(values)) {
                column[row % BLOCK_ROWS] = word;
            }
        }
        matrix
    }

    /// The columns of the block with index `block`.
    pub fn block_mut(&mut self, block: usize) -> &mut [Column] {
        &mut self.columns[block * self.depth..][..self.depth]
    }

    /// Each block's columns and biases.
    pub(super) fn blocks(&self) -> impl Iterator<Item = (&[Column], &Column)> {
        self.columns.chunks_exact(self.depth).zip(&self.bias)
    }
}
