//! One photo's colours, quantised by k-means.

use std::iter::zip;

use ndarray::Array2;

/// The number of clusters.
pub(crate) const CLUSTER_COUNT: usize = 64;
const SAMPLE_COUNT: usize = 3000;
const LLOYD_ITERATIONS: usize = 4;

/// Luma and two chroma axes. Chroma counts double, as it changes less with the light.
type Point = [f32; 3];

fn to_luma_chroma(color: [u8; 3]) -> Point {
    let [r, g, b] = color.map(f32::from);
    [0.299 * r + 0.587 * g + 0.114 * b, b - 0.338 * r - 0.662 * g, r - 0.838 * g - 0.162 * b]
}

fn squared_distance(a: Point, b: Point) -> f32 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

/// The golden-ratio low-discrepancy sequence in 0..1, which replaces a random generator.
fn golden_sequence(index: usize) -> f64 {
    ((index + 1) as f64 * 0.618_033_988_749_895).fract()
}

/// Inverse-transform sampling: the indices at these fractions of the cumulative weight.
fn sample_weighted(weights: impl Iterator<Item = f32>, quantiles: &[f64]) -> Vec<usize> {
    let mut total = 0.0;
    let mut add = |weight| {
        total += f64::from(weight);
        total
    };
    let sums: Vec<f64> = weights.map(&mut add).collect();
    let find = |q: &f64| sums.partition_point(|&sum| sum < q * total).min(sums.len() - 1);
    quantiles.iter().map(find).collect()
}

#[derive(Clone, Debug)]
pub(crate) struct Palette {
    /// The centres as a structure of arrays, so that the nearest-neighbour search is vectorised.
    axes: [[f32; CLUSTER_COUNT]; 3],
    /// The root mean square distance from a pixel to its colour.
    rms_error: f32,
}

impl Palette {
    /// Weighted k-means on a stratified sample of `pixels`.
    pub fn fit(pixels: &[[u8; 3]], weights: impl Iterator<Item = f32>) -> Self {
        let strata = (0..SAMPLE_COUNT)
            .map(|index| (index as f64 + golden_sequence(index)) / SAMPLE_COUNT as f64);
        let samples: Vec<Point> = sample_weighted(weights, &strata.collect::<Vec<_>>())
            .iter()
            .map(|&i| to_luma_chroma(pixels[i]))
            .collect();

        // The seeding of k-means++ (Arthur and Vassilvitskii, 2007).
        let mut centers = [[0.0; 3]; CLUSTER_COUNT];
        let mut distances = vec![1e9; SAMPLE_COUNT];
        for (index, center) in centers.iter_mut().enumerate() {
            *center =
                samples[sample_weighted(distances.iter().copied(), &[golden_sequence(index)])[0]];
            for (distance, &sample) in zip(&mut distances, &samples) {
                *distance = squared_distance(sample, *center).min(*distance);
            }
        }
        let with_centers = |centers: [Point; CLUSTER_COUNT], rms_error| Self {
            axes: [0, 1, 2].map(|axis| centers.map(|center| center[axis])),
            rms_error,
        };
        let mut palette = with_centers(centers, 0.0);
        for _ in 0..LLOYD_ITERATIONS {
            let (mut sums, mut counts, mut squares) =
                ([[0.0; 3]; CLUSTER_COUNT], [0.0; CLUSTER_COUNT], 0.0);
            for &sample in &samples {
                let nearest = palette.find_nearest_center(sample);
                sums[nearest] = [0, 1, 2].map(|axis| sums[nearest][axis] + sample[axis]);
                counts[nearest] += 1.0;
                squares += squared_distance(sample, centers[nearest]);
            }
            for index in (0..CLUSTER_COUNT).filter(|&index| counts[index] > 0.0) {
                centers[index] = sums[index].map(|sum| sum / counts[index]);
            }
            palette = with_centers(centers, (squares / SAMPLE_COUNT as f32).sqrt());
        }
        palette
    }

    /// The index of the nearest colour.
    #[inline]
    pub fn find_nearest(&self, color: [u8; 3]) -> usize {
        self.find_nearest_center(to_luma_chroma(color))
    }

    #[inline]
    fn find_nearest_center(&self, point: Point) -> usize {
        // The index replaces the distance's low bits, so one integer minimum gives the argmin.
        let keys = (0..CLUSTER_COUNT).map(|index| {
            let bits = squared_distance(point, self.center(index)).to_bits();
            (bits & !(CLUSTER_COUNT as u32 - 1) | index as u32) as i32
        });
        keys.fold(i32::MAX, i32::min) as usize % CLUSTER_COUNT
    }

    #[inline]
    fn center(&self, index: usize) -> Point {
        [self.axes[0][index], self.axes[1][index], self.axes[2][index]]
    }

    /// The Gaussian kernel between clusters, with the quantisation error as its width.
    pub fn compute_similarity(&self) -> Array2<f32> {
        Array2::from_shape_fn((CLUSTER_COUNT, CLUSTER_COUNT), |(a, b)| {
            evaluate_gaussian(self.center(a), self.center(b), self.rms_error + 1.0)
        })
    }

    /// Soft assignment of each cluster to 75 fixed colours that all photos have in common.
    pub fn map_to_shared_colors(&self) -> Array2<f32> {
        let shared = |index: usize| {
            let chroma = |step: usize| 60.0 * step as f32 - 120.0;
            [40.0 + 80.0 * (index / 25) as f32, chroma(index / 5 % 5), chroma(index % 5)]
        };
        let mut weights = Array2::from_shape_fn((CLUSTER_COUNT, 75), |(cluster, index)| {
            evaluate_gaussian(self.center(cluster), shared(index), 35.0)
        });
        weights.rows_mut().into_iter().for_each(|mut row| row /= row.sum());
        weights
    }
}

/// A Gaussian kernel, clamped to avoid subnormal numbers.
fn evaluate_gaussian(a: Point, b: Point, sigma: f32) -> f32 {
    (-0.5 * squared_distance(a, b) / sigma.powi(2)).max(-25.0).exp()
}
