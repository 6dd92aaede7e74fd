//! One pre-norm transformer layer: multi-head self-attention, then an MLP, each with LayerScale
//! and a residual connection. LayerScale is folded into the preceding linear layer.

use std::iter::zip;

use rayon::prelude::*;

use crate::kernel::{BLOCK_ROWS, Kernel, PANEL_WIDTH, PackedMatrix, Row, zero_rows};

use super::checkpoint::{Checkpoint, LayerNorm, Result};
use super::{EMBED_DIM, HEAD_COUNT};

const HEAD_DIM: usize = EMBED_DIM / HEAD_COUNT;
const MLP_DIM: usize = 4 * EMBED_DIM;

/// `EMBED_DIM` rows, and enough rows for the attention scores or the MLP's hidden layer.
type Scratch = [Vec<Row>; 2];

pub(super) struct Layer {
    attention_norm: LayerNorm,
    query: PackedMatrix,
    key: PackedMatrix,
    value: PackedMatrix,
    output: PackedMatrix,
    mlp_norm: LayerNorm,
    mlp_input: PackedMatrix,
    mlp_output: PackedMatrix,
}

/// [`PANEL_WIDTH`] tokens, and their projections in the current layer.
pub(super) struct Panel {
    pub tokens: Vec<Row>,
    queries: Vec<Row>,
    keys: Vec<Row>,
    values: Vec<Row>,
    /// Heads x tokens: the attention weights of the panel's first token. Not recorded if empty.
    pub attention: Vec<f32>,
}

impl Panel {
    pub fn new(tokens: Vec<Row>) -> Self {
        let [queries, keys, values] = [(); 3].map(|()| zero_rows(EMBED_DIM));
        Self { tokens, queries, keys, values, attention: Vec::new() }
    }
}

type PanelTask<'a> = &'a (dyn Fn(&mut Panel, &mut Scratch) + Sync);

/// Runs `task` on the panels in parallel, with `row_count` rows in the second scratch buffer.
fn for_each_panel(panels: &mut [Panel], row_count: usize, task: PanelTask) {
    let make_scratch = || [zero_rows(EMBED_DIM), zero_rows(row_count)];
    panels.par_iter_mut().for_each_init(make_scratch, |scratch, panel| task(panel, scratch));
}

/// One attention head's keys and values for the whole image.
pub(super) struct KeyValues {
    /// A row for each token.
    keys: PackedMatrix,
    /// A column for each token.
    values: PackedMatrix,
}

impl KeyValues {
    pub fn new(kernel: Kernel, panel_count: usize) -> Self {
        Self {
            keys: PackedMatrix::zeros(panel_count * PANEL_WIDTH, kernel.packed_len(HEAD_DIM)),
            values: PackedMatrix::zeros(HEAD_DIM, kernel.packed_len(panel_count * PANEL_WIDTH)),
        }
    }

    /// Copies the packed keys and values of head `head` from all panels.
    fn gather(&mut self, kernel: Kernel, head: usize, panels: &[Panel]) {
        let (key_len, value_len) = (kernel.packed_len(HEAD_DIM), kernel.packed_len(PANEL_WIDTH));
        for (index, panel) in panels.iter().enumerate() {
            let keys = &panel.keys[head * key_len..][..key_len];
            for block in 0..PANEL_WIDTH / BLOCK_ROWS {
                let columns = self.keys.block_mut(index * PANEL_WIDTH / BLOCK_ROWS + block);
                for (column, key) in columns.iter_mut().zip(keys) {
                    *column = key.0.as_chunks().0[block];
                }
            }
            let values = &panel.values[head * HEAD_DIM..][..HEAD_DIM];
            for (block, values) in values.as_chunks::<BLOCK_ROWS>().0.iter().enumerate() {
                let columns = &mut self.values.block_mut(block)[index * value_len..];
                for (word, column) in columns[..value_len].iter_mut().enumerate() {
                    *column = std::array::from_fn(|row| values[row].0[word]);
                }
            }
        }
    }
}

impl Layer {
    pub fn load(checkpoint: &Checkpoint, index: usize) -> Result<Self> {
        let qualify = |name: &str| format!("encoder.layer.{index}.{name}");
        let load_linear = |name: &str, shape: [usize; 2], gains: &[f32]| {
            checkpoint.load_linear(&qualify(name), &shape, gains)
        };
        let attention_scale =
            checkpoint.load_tensor(&qualify("layer_scale1.lambda1"), &[EMBED_DIM])?;
        let mlp_scale = checkpoint.load_tensor(&qualify("layer_scale2.lambda1"), &[EMBED_DIM])?;
        // `LOG2_E` converts the scores for a base-2 softmax.
        let query_scale = std::f32::consts::LOG2_E / (HEAD_DIM as f32).sqrt();
        Ok(Self {
            attention_norm: checkpoint.load_layer_norm(&qualify("norm1"))?,
            query: load_linear("attention.attention.query", [EMBED_DIM; 2], &[query_scale])?,
            key: load_linear("attention.attention.key", [EMBED_DIM; 2], &[1.0])?,
            value: load_linear("attention.attention.value", [EMBED_DIM; 2], &[1.0])?,
            output: load_linear("attention.output.dense", [EMBED_DIM; 2], &attention_scale)?,
            mlp_norm: checkpoint.load_layer_norm(&qualify("norm2"))?,
            mlp_input: load_linear("mlp.fc1", [MLP_DIM, EMBED_DIM], &[1.0])?,
            mlp_output: load_linear("mlp.fc2", [EMBED_DIM, MLP_DIM], &mlp_scale)?,
        })
    }

    /// Applies the layer to the first `len` tokens of `panels`. `heads` is scratch space.
    pub fn apply(&self, kernel: Kernel, panels: &mut [Panel], len: usize, heads: &mut [KeyValues]) {
        for_each_panel(panels, 0, &|panel, [scratch, _]| self.project_qkv(kernel, panel, scratch));
        let gather = |(index, head): (_, &mut KeyValues)| head.gather(kernel, index, panels);
        heads.par_iter_mut().enumerate().for_each(gather);
        for_each_panel(panels, MLP_DIM.max(panels.len() * PANEL_WIDTH), &|panel, scratch| {
            self.apply_attention(kernel, panel, heads, len, scratch);
            self.apply_mlp(kernel, &mut panel.tokens, scratch);
        });
    }

    /// Computes and packs the panel's queries, keys and values.
    fn project_qkv(&self, kernel: Kernel, panel: &mut Panel, normalized: &mut [Row]) {
        self.attention_norm.apply(kernel, &panel.tokens, normalized);
        let words = kernel.pack_rows(normalized);
        kernel.multiply(&self.query, words, &mut panel.queries);
        kernel.pack_rows(&mut panel.queries);
        kernel.multiply(&self.key, words, &mut panel.keys);
        kernel.pack_rows(&mut panel.keys);
        kernel.multiply(&self.value, words, &mut panel.values);
        // Values are summed over tokens, so they are packed along the lanes.
        for row in &mut panel.values {
            kernel.pack_values(&mut row.0);
        }
    }

    fn apply_attention(
        &self,
        kernel: Kernel,
        panel: &mut Panel,
        heads: &[KeyValues],
        token_count: usize,
        [context, scores]: &mut Scratch,
    ) {
        let scores = &mut scores[..token_count.next_multiple_of(BLOCK_ROWS)];
        let queries = panel.queries.chunks(kernel.packed_len(HEAD_DIM));
        let mut attention = panel.attention.chunks_mut(token_count);
        for ((head, queries), context) in zip(heads, queries).zip(context.chunks_mut(HEAD_DIM)) {
            kernel.multiply(&head.keys, queries, scores);
            let sums = kernel.exp2_shifted(&mut scores[..token_count]);
            scores[token_count..].fill(Row([0.0; PANEL_WIDTH]));
            for (weight, score) in zip(attention.next().unwrap_or_default(), &*scores) {
                *weight = score.0[0] / sums.0[0];
            }
            kernel.multiply(&head.values, kernel.pack_rows(scores), context);
            kernel.divide(context, &sums);
        }
        kernel.multiply_add(&self.output, kernel.pack_rows(context), &mut panel.tokens);
    }

    fn apply_mlp(&self, kernel: Kernel, tokens: &mut [Row], [normalized, hidden]: &mut Scratch) {
        let hidden = &mut hidden[..MLP_DIM];
        self.mlp_norm.apply(kernel, tokens, normalized);
        kernel.multiply(&self.mlp_input, kernel.pack_rows(normalized), hidden);
        kernel.gelu(hidden);
        kernel.multiply_add(&self.mlp_output, kernel.pack_rows(hidden), tokens);
    }
}
