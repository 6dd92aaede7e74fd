//! Every kernel, on every instruction set, against its definition in `f64`.

use super::*;

fn pseudo_random(index: usize) -> f32 {
    (index as f32 * 12.9898).sin()
}

fn make_random_rows(count: usize, scale: f32) -> Vec<Row> {
    (0..count)
        .map(|row| Row(std::array::from_fn(|lane| scale * pseudo_random(row * PANEL_WIDTH + lane))))
        .collect()
}

fn read_lane(rows: &[Row], lane: usize) -> impl Iterator<Item = f64> {
    rows.iter().map(move |row| f64::from(row.0[lane]))
}

fn assert_rows_close(actual: &[Row], tolerance: f64, expected: impl Fn(usize, usize) -> f64) {
    for index in 0..PANEL_WIDTH {
        for (row, actual) in read_lane(actual, index).enumerate() {
            let expected = expected(row, index);
            assert!(
                (actual - expected).abs() < tolerance,
                "row {row}: expected {expected}, got {actual}"
            );
        }
    }
}

#[test]
fn matmul_matches_its_definition() {
    let (height, depth) = (2 * BLOCK_ROWS, 10);
    let weights: Vec<f32> = (0..height * depth).map(|index| pseudo_random(index + 7)).collect();
    let bias: Vec<f32> = (0..height).map(pseudo_random).collect();
    let inputs = make_random_rows(depth, 1.0);
    let expected = |row: usize, index| {
        let terms = read_lane(&inputs, index).zip(&weights[row * depth..]);
        terms.map(|(input, &weight)| input * f64::from(weight)).sum::<f64>() + f64::from(bias[row])
    };
    for kernel in Kernel::list_available() {
        let tolerance = if kernel.uses_bf16 { 0.05 } else { 1e-5 };
        let matrix = PackedMatrix::new(kernel, weights.clone(), &bias);
        let (mut inputs, mut output) = (inputs.clone(), make_random_rows(height, 5.0));
        let words = kernel.pack_rows(&mut inputs);
        kernel.multiply(&matrix, words, &mut output);
        assert_rows_close(&output, tolerance, expected);
        kernel.multiply_add(&matrix, words, &mut output);
        assert_rows_close(&output, 2.0 * tolerance, |row, index| 2.0 * expected(row, index));
    }
}

#[test]
fn layer_norm_matches_its_definition() {
    let rows = make_random_rows(9, 30.0);
    for kernel in Kernel::list_available() {
        let mut output = zero_rows(9);
        kernel.layer_norm(&rows, &[2.0; 9], &[0.5; 9], &mut output);
        assert_rows_close(&output, 1e-4, |row, index| {
            let mean = read_lane(&rows, index).sum::<f64>() / 9.0;
            let variance = read_lane(&rows, index).map(|x| (x - mean).powi(2)).sum::<f64>() / 9.0;
            2.0 * (f64::from(rows[row].0[index]) - mean) / variance.sqrt() + 0.5
        });
    }
}

#[test]
fn softmax_matches_its_definition_even_for_large_scores() {
    for (kernel, scale) in Kernel::list_available().into_iter().flat_map(|k| [(k, 3.0), (k, 500.0)])
    {
        let scores = make_random_rows(7, scale);
        let mut rows = scores.clone();
        let sums = kernel.exp2_shifted(&mut rows);
        kernel.divide(&mut rows, &sums);
        assert_rows_close(&rows, 2e-5, |row, index| {
            f64::from(scores[row].0[index]).exp2()
                / read_lane(&scores, index).map(f64::exp2).sum::<f64>()
        });
    }
}

#[test]
fn gelu_matches_tabulated_values() {
    let table = [
        (-40.0, 0.0),
        (-2.0, -0.045_500_26),
        (-0.5, -0.154_268_77),
        (0.0, 0.0),
        (1.0, 0.841_344_75),
        (3.0, 2.995_950_31),
        (300.0, 300.0),
    ];
    for kernel in Kernel::list_available() {
        let mut rows = table.map(|(x, _)| Row([x; PANEL_WIDTH]));
        kernel.gelu(&mut rows);
        assert_rows_close(&rows, 1e-5, |row, _| table[row].1);
    }
}
