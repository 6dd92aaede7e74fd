//! Patch and position embeddings: the input tokens of the first layer.

use ndarray::{Array3, ArrayView3, s};

use crate::kernel::{Kernel, PANEL_WIDTH, PackedMatrix, Row, zero_rows};

use super::checkpoint::{Checkpoint, Result};
use super::{EMBED_DIM, PATCH, PREFIX_TOKEN_COUNT};

/// The side length, in patches, of the pretrained position embeddings.
const GRID_SIZE: usize = 37;
/// ImageNet's channel statistics, on a scale of 0 to 1.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const STD_DEV: [f32; 3] = [0.229, 0.224, 0.225];

pub(super) struct Embedding {
    projection: PackedMatrix,
    /// The class token, then the registers.
    prefix_tokens: Vec<f32>,
    /// `GRID_SIZE` x `GRID_SIZE` x `EMBED_DIM`, in row-major order.
    positions: Vec<f32>,
}

impl Embedding {
    pub fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let load = |name, count| {
            checkpoint.load_tensor(&format!("embeddings.{name}"), &[1, count, EMBED_DIM])
        };
        let positions = load("position_embeddings", 1 + GRID_SIZE * GRID_SIZE)?;
        let mut prefix_tokens = load("cls_token", 1)?;
        prefix_tokens.iter_mut().zip(&positions).for_each(|(value, position)| *value += position);
        prefix_tokens.extend(load("register_tokens", PREFIX_TOKEN_COUNT - 1)?);
        let name = "embeddings.patch_embeddings.projection";
        let projection = checkpoint.load_linear(name, &[EMBED_DIM, 3, PATCH, PATCH], &[1.0])?;
        Ok(Self { projection, prefix_tokens, positions: positions[EMBED_DIM..].to_vec() })
    }

    /// The position embeddings, resampled to `rows` x `columns` patches.
    pub fn interpolate_positions(&self, rows: usize, columns: usize) -> Array3<f32> {
        let resampled_rows = resample_grid_axis(&self.positions, rows);
        let rows_of_patches = resampled_rows.chunks(GRID_SIZE * EMBED_DIM);
        let values = Vec::from_iter(rows_of_patches.map(|row| resample_grid_axis(row, columns)));
        Array3::from_shape_vec((rows, columns, EMBED_DIM), values.concat()).expect("sizes match")
    }

    /// The tokens of panel `index`. Lanes past the last patch hold finite padding.
    pub fn embed_panel(
        &self,
        kernel: Kernel,
        pixels: ArrayView3<u8>,
        positions: &Array3<f32>,
        index: usize,
    ) -> Vec<Row> {
        let (rows, columns, _) = positions.dim();
        let (mut inputs, mut tokens) = (zero_rows(3 * PATCH * PATCH), zero_rows(EMBED_DIM));
        let first_lane = if index == 0 { PREFIX_TOKEN_COUNT } else { 0 };
        let first_patch = index * PANEL_WIDTH + first_lane - PREFIX_TOKEN_COUNT;
        for (lane, patch) in (first_lane..PANEL_WIDTH).zip(first_patch..rows * columns) {
            let (row, column) = (patch / columns, patch % columns);
            for (channel, inputs) in inputs.chunks_mut(PATCH * PATCH).enumerate() {
                let (top, left) = (row * PATCH, column * PATCH);
                let patch = pixels.slice(s![top..top + PATCH, left..left + PATCH, channel]);
                for (input, &value) in inputs.iter_mut().zip(patch) {
                    input.0[lane] = (f32::from(value) / 255.0 - MEAN[channel]) / STD_DEV[channel];
                }
            }
            for (token, &position) in tokens.iter_mut().zip(positions.slice(s![row, column, ..])) {
                token.0[lane] = position;
            }
        }
        kernel.multiply_add(&self.projection, kernel.pack_rows(&mut inputs), &mut tokens);
        if index == 0 {
            for (offset, &value) in self.prefix_tokens.iter().enumerate() {
                tokens[offset % EMBED_DIM].0[offset / EMBED_DIM] = value;
            }
        }
        tokens
    }
}

/// Anti-aliased Catmull-Rom resampling of the first axis of a row-major array, from `GRID_SIZE`
/// to `length`.
fn resample_grid_axis(input: &[f32], length: usize) -> Vec<f32> {
    let (step, stride) = (GRID_SIZE as f32 / length as f32, input.len() / GRID_SIZE);
    let mut output = vec![0.0; length * stride];
    for (target, sums) in output.chunks_mut(stride).enumerate() {
        let weights: [f32; GRID_SIZE] = std::array::from_fn(|source| {
            match (source as f32 + 0.5 - (target as f32 + 0.5) * step).abs() / step.max(1.0) {
                x if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
                x if x < 2.0 => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
                _ => 0.0,
            }
        });
        let total: f32 = weights.iter().sum();
        for (values, weight) in input.chunks(stride).zip(weights).filter(|tap| tap.1 != 0.0) {
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight / total * value);
        }
    }
    output
}

#[test]
fn resampling_reproduces_a_linear_ramp_in_the_interior() {
    let ramp = Vec::from_iter((0..GRID_SIZE).flat_map(|index| [index as f32, 7.0]));
    assert_eq!(resample_grid_axis(&ramp, GRID_SIZE), ramp);
    let doubled = resample_grid_axis(&ramp, 2 * GRID_SIZE);
    for (target, values) in doubled.chunks(2).enumerate().take(2 * GRID_SIZE - 4).skip(4) {
        assert!((values[0] - (target as f32 / 2.0 - 0.25)).abs() < 1e-4, "{target}: {values:?}");
        assert!((values[1] - 7.0).abs() < 1e-4, "{target}: {values:?}");
    }
}
