//! Regularised least squares.

use ndarray::{Array1, Array2, ArrayView1, s};

/// Solves `(X'X + penalty * I) w = X'y` for any number of targets `y`, by Cholesky's method.
#[derive(Clone, Debug)]
pub struct Ridge {
    lower: Array2<f32>,
}

impl Ridge {
    /// `gram` is `X'X`, which is square, and `penalty` is positive.
    pub fn new(gram: Array2<f32>, penalty: f32) -> Self {
        let mut lower = gram.as_standard_layout().into_owned();
        for row in 0..lower.nrows() {
            for column in 0..=row {
                let known = lower.slice(s![row, ..column]).dot(&lower.slice(s![column, ..column]));
                let residual = lower[[row, column]] - known;
                lower[[row, column]] = if column < row {
                    residual / lower[[column, column]]
                } else {
                    // Only rounding can make the residual negative.
                    (residual.max(0.0) + penalty).sqrt()
                };
            }
        }
        Self { lower }
    }

    /// The weights `w`, given `X'y`.
    pub fn solve(&self, moments: ArrayView1<f32>) -> Array1<f32> {
        let mut weights = moments.to_owned();
        for (index, row) in self.lower.rows().into_iter().enumerate() {
            let known = row.slice(s![..index]).dot(&weights.slice(s![..index]));
            weights[index] = (weights[index] - known) / row[index];
        }
        for index in (0..weights.len()).rev() {
            weights[index] /= self.lower[[index, index]];
            let solved = weights[index];
            weights
                .slice_mut(s![..index])
                .scaled_add(-solved, &self.lower.slice(s![index, ..index]));
        }
        weights
    }
}
