//! Reads tensors from a `safetensors` file in the layout that `transformers` publishes.

use safetensors::{Dtype, SafeTensors};

use crate::kernel::{Kernel, PackedMatrix, Row};

use super::EMBED_DIM;

/// The error is the message of [`Error::Checkpoint`](crate::Error::Checkpoint).
pub(super) type Result<T> = std::result::Result<T, String>;

pub(super) struct Checkpoint<'a> {
    tensors: SafeTensors<'a>,
    kernel: Kernel,
}

/// The parameters of one layer normalisation.
pub(super) struct LayerNorm {
    gain: Vec<f32>,
    bias: Vec<f32>,
}

impl LayerNorm {
    pub fn apply(&self, kernel: Kernel, rows: &[Row], output: &mut [Row]) {
        kernel.layer_norm(rows, &self.gain, &self.bias, output);
    }
}

impl<'a> Checkpoint<'a> {
    pub fn new(bytes: &'a [u8], kernel: Kernel) -> Result<Self> {
        let tensors = SafeTensors::deserialize(bytes)
            .map_err(|error| format!("invalid or truncated safetensors file: {error}"))?;
        Ok(Self { tensors, kernel })
    }

    pub fn load_tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.tensors.tensor(name).map_err(|_| format!("tensor {name} is missing"))?;
        let actual = (tensor.dtype(), tensor.shape());
        if actual != (Dtype::F32, shape) {
            return Err(format!("tensor {name} must be (F32, {shape:?}), got {actual:?}"));
        }
        let values: Vec<f32> =
            tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        // No early exit, so that the check is vectorised.
        if !values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Err(format!("tensor {name} must be finite, but contains NaN or infinity"));
        }
        Ok(values)
    }

    pub fn load_layer_norm(&self, name: &str) -> Result<LayerNorm> {
        Ok(LayerNorm {
            gain: self.load_tensor(&format!("{name}.weight"), &[EMBED_DIM])?,
            bias: self.load_tensor(&format!("{name}.bias"), &[EMBED_DIM])?,
        })
    }

    /// A linear layer whose outputs are multiplied by `gains`: one for all, or one for each.
    pub fn load_linear(&self, name: &str, shape: &[usize], gains: &[f32]) -> Result<PackedMatrix> {
        let mut weights = self.load_tensor(&format!("{name}.weight"), shape)?;
        let mut bias = self.load_tensor(&format!("{name}.bias"), &shape[..1])?;
        let rows = weights.chunks_mut(shape[1..].iter().product());
        for ((row, bias), &gain) in rows.zip(&mut bias).zip(gains.iter().cycle()) {
            row.iter_mut().for_each(|weight| *weight *= gain);
            *bias *= gain;
        }
        Ok(PackedMatrix::new(self.kernel, weights, &bias))
    }
}
