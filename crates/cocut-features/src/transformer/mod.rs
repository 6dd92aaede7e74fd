//! DINOv2's small vision transformer (Oquab et al., 2023) with registers (Darcet et al., 2023).

mod checkpoint;
mod embedding;
mod layer;

use ndarray::{Array3, ArrayView3};
use rayon::prelude::*;

use crate::kernel::{Kernel, PANEL_WIDTH, Precision, zero_rows};
use checkpoint::{Checkpoint, LayerNorm, Result};
use embedding::Embedding;
use layer::{KeyValues, Layer, Panel};

/// The side length of a patch, in pixels.
pub const PATCH: usize = 14;
const EMBED_DIM: usize = 384;
const HEAD_COUNT: usize = 6;
const LAYER_COUNT: usize = 12;
/// The class token and four registers, which come before the patches.
const PREFIX_TOKEN_COUNT: usize = 5;

/// The transformer's output for each patch.
#[derive(Clone, Debug, PartialEq)]
pub struct Tokens {
    /// The last hidden state: rows x columns x 384.
    pub patches: Array3<f32>,
    /// The class token's attention in the last layer: rows x columns x 6 heads.
    pub attention: Array3<f32>,
}

pub(crate) struct Transformer {
    kernel: Kernel,
    embedding: Embedding,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

impl Transformer {
    pub fn load(bytes: &[u8], precision: Precision) -> Result<Self> {
        let kernel = Kernel::new(precision);
        let checkpoint = Checkpoint::new(bytes, kernel)?;
        let embedding = Embedding::load(&checkpoint)?;
        let layers = (0..LAYER_COUNT).into_par_iter().map(|index| Layer::load(&checkpoint, index));
        // Collecting sequentially reports the error of the first invalid layer.
        let layers = layers.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        Ok(Self { kernel, embedding, layers, norm: checkpoint.load_layer_norm("layernorm")? })
    }

    /// `pixels` is height x width x RGB, and at least one patch high and wide.
    pub fn run(&self, pixels: ArrayView3<u8>) -> Tokens {
        let kernel = self.kernel;
        let (rows, columns) = (pixels.dim().0 / PATCH, pixels.dim().1 / PATCH);
        let token_count = PREFIX_TOKEN_COUNT + rows * columns;
        let positions = self.embedding.interpolate_positions(rows, columns);
        let mut panels: Vec<Panel> = (0..token_count.div_ceil(PANEL_WIDTH))
            .into_par_iter()
            .map(|index| Panel::new(self.embedding.embed_panel(kernel, pixels, &positions, index)))
            .collect();
        panels[0].attention = vec![0.0; HEAD_COUNT * token_count];
        let mut heads = [(); HEAD_COUNT].map(|()| KeyValues::new(kernel, panels.len()));
        for layer in &self.layers {
            layer.apply(kernel, &mut panels, token_count, &mut heads);
        }

        let mut normalized = zero_rows(EMBED_DIM);
        for panel in &mut panels {
            self.norm.apply(kernel, &panel.tokens, &mut normalized);
            std::mem::swap(&mut panel.tokens, &mut normalized);
        }
        let token_index = |row, column| PREFIX_TOKEN_COUNT + row * columns + column;
        let patches =
            Array3::from_shape_fn((rows, columns, EMBED_DIM), |(row, column, feature)| {
                let token = token_index(row, column);
                panels[token / PANEL_WIDTH].tokens[feature].0[token % PANEL_WIDTH]
            });
        let attention =
            Array3::from_shape_fn((rows, columns, HEAD_COUNT), |(row, column, head)| {
                panels[0].attention[head * token_count + token_index(row, column)]
            });
        Tokens { patches, attention }
    }
}
