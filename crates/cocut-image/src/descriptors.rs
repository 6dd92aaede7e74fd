//! Dense feature descriptors.

use ndarray::{Array2, Array3, ArrayView2, ArrayView3};

use crate::error::require;
use crate::{Error, Result};

/// A grid of feature vectors that spans a whole photo: one for each patch, or for each pixel.
///
/// Vectors are compared by cosine similarity. Unrelated ones should be about orthogonal, so
/// subtract the mean from descriptors that are never negative.
#[derive(Clone, Debug, PartialEq)]
pub struct Descriptors {
    vectors: Array3<f32>,
    saliency: Option<Array2<f32>>,
}

impl Descriptors {
    /// The maximum vector length. Fitting a model is cubic in the length.
    pub const MAX_LENGTH: usize = 2048;

    /// Takes rows x columns x length values.
    pub fn new(vectors: Array3<f32>) -> Result<Self> {
        let (rows, columns, length) = vectors.dim();
        require!(!vectors.is_empty(), "the descriptors are empty: {rows}x{columns}x{length}");
        let max = Self::MAX_LENGTH;
        require!(length <= max, "the descriptor length must be 1 to {max}, got {length}");
        if let Some(index) = vectors.iter().position(|value| !value.is_finite()) {
            return Err(make_non_finite_error("descriptor", index / length, columns));
        }
        Ok(Self { vectors, saliency: None })
    }

    /// Adds a saliency map on the same grid, at any scale. High values indicate objects.
    pub fn with_saliency(self, saliency: Array2<f32>) -> Result<Self> {
        let ((rows, columns, _), (height, width)) = (self.vectors.dim(), saliency.dim());
        require!(
            (rows, columns) == (height, width),
            "the saliency map is {height}x{width}, and the descriptors are {rows}x{columns}"
        );
        if let Some(index) = saliency.iter().position(|value| !value.is_finite()) {
            return Err(make_non_finite_error("saliency", index, columns));
        }
        Ok(Self { saliency: Some(saliency), ..self })
    }

    /// Rows x columns x length.
    pub fn vectors(&self) -> ArrayView3<'_, f32> {
        self.vectors.view()
    }

    /// Rows x columns.
    pub fn saliency(&self) -> Option<ArrayView2<'_, f32>> {
        self.saliency.as_ref().map(|map| map.view())
    }
}

fn make_non_finite_error(what: &str, index: usize, columns: usize) -> Error {
    let (row, column) = (index / columns, index % columns);
    Error::Invalid(format!("the {what} in row {row}, column {column} is not finite"))
}
