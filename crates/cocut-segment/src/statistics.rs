//! Order statistics, Otsu's threshold and stratified sampling.

use ndarray::{Array1, ArrayView1};

/// Splits the values for which `include(index)` holds into two classes by Otsu's method, and
/// maps the class means to 0 and 1. Results are clamped to that range, and excluded values become
/// 0.
pub fn normalize_by_otsu(values: ArrayView1<f32>, include: &dyn Fn(usize) -> bool) -> Array1<f32> {
    let included = values.indexed_iter().filter(|&(index, _)| include(index));
    let mut sorted: Vec<f64> = included.map(|(_, &value)| f64::from(value)).collect();
    sort_floats(&mut sorted);
    let total: f64 = sorted.iter().sum();
    let (mut low_sum, mut best, mut means) = (0.0, 0.0, [0.0; 2]);
    for count in 1..sorted.len() {
        low_sum += sorted[count - 1];
        let (low_count, high_count) = (count as f64, (sorted.len() - count) as f64);
        let (low, high) = (low_sum / low_count, (total - low_sum) / high_count);
        let variance = low_count * high_count * (high - low).powi(2);
        if variance > best {
            (best, means) = (variance, [low as f32, high as f32]);
        }
    }
    let [low, high] = means;
    // Values that differ only by rounding are all the same.
    let is_bimodal = high - low > 1e-4 * high.abs().max(low.abs());
    Array1::from_shape_fn(values.len(), |index| match is_bimodal && include(index) {
        true => ((values[index] - low) / (high - low)).clamp(0.0, 1.0),
        false => 0.0,
    })
}

/// The nearest-rank quantile of `values` at `fraction`, or `None` if there are none.
#[inline(never)]
pub fn compute_quantile(mut values: Vec<f32>, fraction: f32) -> Option<f32> {
    let rank = (values.len().checked_sub(1)? as f32 * fraction.clamp(0.0, 1.0)).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}

/// Up to `count` indices below `length`: one from each of `count` equal strata, jittered so that
/// they do not alias with the rows of a grid.
pub(crate) fn sample_indices(length: usize, count: usize) -> impl Iterator<Item = usize> {
    // Knuth's multiplicative hash.
    const MULTIPLIER: u64 = 2_654_435_761;
    let get_index = move |rank: usize| {
        let (start, end) = (rank as u64 * length as u64, (rank as u64 + 1) * length as u64);
        let (start, end) = (start / count.min(length) as u64, end / count.min(length) as u64);
        (start + ((rank as u64 * MULTIPLIER) >> 16) % (end - start)) as usize
    };
    (0..count.min(length)).map(get_index)
}

/// Sorts in ascending order. All callers share one compiled copy.
#[inline(never)]
pub fn sort_floats(values: &mut [f64]) {
    values.sort_unstable_by(f64::total_cmp);
}

/// The indices that sort `keys` in ascending order. Equal keys keep their order.
#[inline(never)]
pub fn argsort(keys: Vec<f64>) -> Vec<usize> {
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    order
}
