//! Inner products with several partial sums, which auto-vectorise and have a fixed summation order.

use std::iter::zip;

const LANES: usize = 8;

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let add = |sums: [f64; LANES], (a, b): (&[f64; LANES], &[f64; LANES])| {
        std::array::from_fn(|i| sums[i] + a[i] * b[i])
    };
    let sums = zip(a, b).fold([0.0; LANES], add);
    sums.into_iter().chain(zip(a_rest, b_rest).map(|(a, b)| a * b)).sum()
}

pub fn weighted_dot(a: &[f64], b: &[f64], weights: &[f64]) -> f64 {
    const BLOCK: usize = 8 * LANES;
    let blocks = zip(a.chunks(BLOCK), b.chunks(BLOCK)).zip(weights.chunks(BLOCK));
    let block = |((a, b), weights): ((&[f64], &[f64]), &[f64])| {
        let mut weighted = [0.0; BLOCK];
        zip(&mut weighted, zip(a, weights)).for_each(|(product, (a, w))| *product = a * w);
        dot(&weighted[..b.len()], b)
    };
    blocks.map(block).sum()
}

/// `sum += factor * term`.
pub fn axpy(sum: &mut [f64], factor: f64, term: &[f64]) {
    zip(sum, term).for_each(|(sum, term)| *sum += factor * term);
}
