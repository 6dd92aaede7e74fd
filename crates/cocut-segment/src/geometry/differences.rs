//! A robust estimate of the mean squared difference between neighbouring voxels.
//!
//! The plain mean is dominated by edges against air or metal, and diluted by constant padding.

use std::ops::Range;

use cocut_image::Volume;

use crate::grid::Window;
use crate::statistics::sample_indices;

const MAX_SAMPLE_COUNT: usize = 1 << 15;
/// Differences above this multiple of the median are edges. For Gaussian noise it is 5.4 sigma.
const MAX_MEDIAN_RATIO: f64 = 8.0;
/// Lags above 1 find the noise of a volume that was upsampled by repeating voxels.
const LAGS: [usize; 3] = [1, 2, 4];
/// The minimum fraction of nonzero differences that lie between two others in a noisy volume.
const MIN_NOISY_FRACTION: f64 = 0.25;
/// A local estimate uses this fraction of the runs, and at least this number.
const LOCAL_FRACTION: f64 = 0.05;
const MIN_LOCAL_COUNT: usize = 200;

/// Runs of four collinear voxels in which all neighbours differ. This excludes constant regions
/// and the isolated edges between them, so a noise-free volume has no runs.
#[derive(Clone, Debug)]
pub struct DifferenceSample(Vec<[f64; 4]>);

impl DifferenceSample {
    /// Samples the runs that start within `region`, which has a range for each axis.
    pub fn new(volume: &Volume, region: &Window) -> Self {
        let sample_noisy_runs = |lag| {
            let mut runs = sample_runs(volume, region, lag);
            runs.retain(|run| run[1] != run[2]);
            let nonzero_count = runs.len() as f64;
            runs.retain(|run| run[0] != run[1] && run[2] != run[3]);
            (runs.len() as f64 > MIN_NOISY_FRACTION * nonzero_count).then_some(runs)
        };
        Self(LAGS.into_iter().find_map(sample_noisy_runs).unwrap_or_default())
    }

    pub fn estimate_mean_square(&self) -> f64 {
        compute_trimmed_mean_square(&self.0)
    }

    /// The estimate for voxels near `intensity`, since noise differs between tissue and air.
    pub fn estimate_mean_square_near(&self, intensity: f64) -> f64 {
        // Selecting by the outer voxels does not bias the difference of the inner ones.
        let get_distance =
            |run: &[f64; 4]| (run[0] - intensity).abs().max((run[3] - intensity).abs());
        let mut runs = self.0.clone();
        let count = MIN_LOCAL_COUNT.max((LOCAL_FRACTION * runs.len() as f64) as usize);
        if count < runs.len() {
            runs.select_nth_unstable_by(count, |a, b| get_distance(a).total_cmp(&get_distance(b)));
            runs.truncate(count);
        }
        compute_trimmed_mean_square(&runs)
    }
}

fn sample_runs(volume: &Volume, region: &Window, lag: usize) -> Vec<[f64; 4]> {
    let (voxels, shape, mut runs) = (volume.voxels(), volume.shape(), Vec::new());
    let region_size = region.iter().map(Range::len).product();
    for mut remainder in sample_indices(region_size, MAX_SAMPLE_COUNT) {
        let (mut start, mut stride, mut run_strides) = (0, 1, [None; 3]);
        for (axis, range) in region.iter().enumerate().rev() {
            let coordinate = range.start + remainder % range.len();
            run_strides[axis] = (coordinate + 3 * lag < shape[axis]).then_some(lag * stride);
            start += coordinate * stride;
            (remainder, stride) = (remainder / range.len(), stride * shape[axis]);
        }
        let read_run = |stride: usize| [0, 1, 2, 3].map(|i| f64::from(voxels[start + i * stride]));
        runs.extend(run_strides.into_iter().flatten().map(read_run));
    }
    runs
}

fn compute_trimmed_mean_square(runs: &[[f64; 4]]) -> f64 {
    if runs.is_empty() {
        return 0.0;
    }
    let mut squares: Vec<f64> = runs.iter().map(|run| (run[1] - run[2]).powi(2)).collect();
    let median = *squares.select_nth_unstable_by(runs.len() / 2, f64::total_cmp).1;
    squares.retain(|&square| square <= MAX_MEDIAN_RATIO.powi(2) * median);
    squares.iter().sum::<f64>() / squares.len() as f64
}
