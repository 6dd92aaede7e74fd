//! Gaussian mixtures of colours, as in GrabCut (Rother, Kolmogorov and Blake, SIGGRAPH 2004).

use std::array;
use std::f64::consts::TAU;
use std::iter::zip;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

type Vector = [f64; 3];
type Matrix = [Vector; 3];

/// The splitting initialisation is close to a local optimum, so few EM iterations suffice.
const EM_STEPS: usize = 2;

/// One component of a [`Mixture`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gaussian {
    /// The mixing weight.
    pub weight: f64,
    /// The mean.
    pub mean: [f64; 3],
    /// Its covariance, of which the lower triangle is read.
    pub covariance: [[f64; 3]; 3],
}

/// A density over three channels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mixture {
    /// At least one Gaussian.
    pub components: Vec<Gaussian>,
}

impl Mixture {
    /// Fits up to `components` Gaussians to colours with these weights. `variance_floor` is added
    /// to every variance, and must be positive.
    ///
    /// It repeatedly splits the cluster of largest variance along its principal axis (Orchard and
    /// Bouman, 1991) and then runs EM, so it is deterministic.
    pub fn fit(
        colors: &[[f64; 3]],
        weights: &[f64],
        components: usize,
        variance_floor: f64,
    ) -> Result<Self> {
        let mut samples: Vec<Sample> =
            zip(colors, weights).filter(|(_, w)| **w > 0.0).map(|(&c, &w)| (c, w)).collect();
        let Some(&(origin, _)) = samples.first() else {
            return Err(Error::Invalid("a mixture needs a colour of positive weight".into()));
        };
        let of = |moments: &[Moments]| Self::from_moments(moments, variance_floor);
        let mut mixture = of(&split_clusters(&mut samples, components));
        for _ in 0..EM_STEPS {
            let densities = mixture.build_densities()?;
            let mut moments = vec![Moments::with_origin(origin); densities.len()];
            let mut ratios = vec![0.0; densities.len()];
            for &(color, weight) in &samples {
                let (_, sum) = compute_ratios(&densities, color, &mut ratios);
                zip(&mut moments, &ratios).for_each(|(m, s)| m.add(color, weight * s / sum));
            }
            mixture = of(&moments);
        }
        Ok(mixture)
    }

    /// The negative log-density of each colour.
    pub fn surprisals(&self, colors: &[[f64; 3]]) -> Result<Vec<f64>> {
        let densities = self.build_densities()?;
        let mut ratios = vec![0.0; densities.len()];
        let surprisal = |&color| {
            let (peak, sum) = compute_ratios(&densities, color, &mut ratios);
            -peak - sum.ln()
        };
        Ok(colors.iter().map(surprisal).collect())
    }

    fn from_moments(moments: &[Moments], variance_floor: f64) -> Self {
        let total: f64 = moments.iter().map(|moments| moments.weight).sum();
        let component = |moments: &Moments| {
            let mut gaussian = moments.fit_gaussian();
            gaussian.weight /= total;
            (0..3).for_each(|c| gaussian.covariance[c][c] += variance_floor);
            gaussian
        };
        let used = moments.iter().filter(|moments| moments.weight > 1e-9 * total);
        Self { components: used.map(component).collect() }
    }

    fn build_densities(&self) -> Result<Vec<Density>> {
        let densities: Option<Vec<_>> = self.components.iter().map(Density::of).collect();
        densities.filter(|all| !all.is_empty()).ok_or_else(|| {
            let needs = "components with positive weights and positive definite covariances";
            Error::Invalid(format!("a mixture needs {needs}"))
        })
    }
}

type Sample = (Vector, f64);

/// Weighted sums, taken about a nearby origin so that they do not cancel.
#[derive(Clone, Copy)]
struct Moments {
    origin: Vector,
    weight: f64,
    sum: Vector,
    products: Matrix,
}

impl Moments {
    fn with_origin(origin: Vector) -> Self {
        Self { origin, weight: 0.0, sum: [0.0; 3], products: [[0.0; 3]; 3] }
    }

    fn of(samples: &[Sample]) -> Self {
        let mut moments = Self::with_origin(samples[0].0);
        samples.iter().for_each(|&(color, weight)| moments.add(color, weight));
        moments
    }

    fn add(&mut self, color: Vector, weight: f64) {
        let color = subtract(color, self.origin);
        self.weight += weight;
        for row in 0..3 {
            self.sum[row] += weight * color[row];
            zip(&mut self.products[row], color).for_each(|(p, c)| *p += weight * color[row] * c);
        }
    }

    fn fit_gaussian(&self) -> Gaussian {
        let mean = self.sum.map(|sum| sum / self.weight);
        let covariance = |i: usize, j: usize| self.products[i][j] / self.weight - mean[i] * mean[j];
        Gaussian {
            weight: self.weight,
            mean: array::from_fn(|c| self.origin[c] + mean[c]),
            covariance: array::from_fn(|i| array::from_fn(|j| covariance(i, j))),
        }
    }
}

/// The moments of up to `count` clusters.
fn split_clusters(samples: &mut [Sample], count: usize) -> Vec<Moments> {
    let mut clusters = vec![(Moments::of(samples), samples)];
    while clusters.len() < count {
        let axes = clusters.iter().map(|(moments, _)| find_principal_axis(&moments.fit_gaussian()));
        let largest = axes.enumerate().max_by(|(_, a), (_, b)| a.1.total_cmp(&b.1));
        let Some((largest, (axis, _))) = largest else { break };
        let (moments, samples) = &mut clusters[largest];
        let mean = moments.fit_gaussian().mean;
        let mut split_index = 0;
        for index in 0..samples.len() {
            if dot(subtract(samples[index].0, mean), axis) > 0.0 {
                samples.swap(index, split_index);
                split_index += 1;
            }
        }
        if split_index == 0 || split_index == samples.len() {
            break;
        }
        let (first, second) = clusters.swap_remove(largest).1.split_at_mut(split_index);
        clusters.extend([first, second].map(|half| (Moments::of(half), half)));
    }
    clusters.into_iter().map(|(moments, _)| moments).collect()
}

/// The principal eigenvector, by power iteration, and the weighted variance along it.
fn find_principal_axis(&Gaussian { weight, covariance, .. }: &Gaussian) -> (Vector, f64) {
    let longest = covariance.into_iter().max_by(|&a, &b| dot(a, a).total_cmp(&dot(b, b)));
    let (mut axis, mut variance) = (longest.unwrap_or_default(), 0.0);
    for _ in 0..16 {
        variance = dot(axis, axis).sqrt();
        axis = covariance.map(|row| dot(row, axis) / variance.max(f64::MIN_POSITIVE));
    }
    (axis, weight * variance)
}

/// A component, ready to evaluate.
struct Density {
    mean: Vector,
    /// The inverse of the covariance's Cholesky factor.
    whitening: Matrix,
    log_peak: f64,
}

impl Density {
    fn of(&Gaussian { weight, mean, covariance: s }: &Gaussian) -> Option<Self> {
        let a = s[0][0].sqrt();
        let (b, d) = (s[1][0] / a, s[2][0] / a);
        let c = (s[1][1] - b * b).sqrt();
        let e = (s[2][1] - b * d) / c;
        let f = (s[2][2] - d * d - e * e).sqrt();
        let whitening = [
            [1.0 / a, 0.0, 0.0],
            [-b / (a * c), 1.0 / c, 0.0],
            [(b * e - c * d) / (a * c * f), -e / (c * f), 1.0 / f],
        ];
        let log_peak = weight.ln() - (a * c * f).ln() - 1.5 * TAU.ln();
        (log_peak + dot(mean, mean)).is_finite().then_some(Self { mean, whitening, log_peak })
    }
}

/// Fills `ratios` with each density over the maximum. Returns the maximum's log, and their sum.
fn compute_ratios(densities: &[Density], color: Vector, ratios: &mut [f64]) -> (f64, f64) {
    for (value, density) in zip(&mut *ratios, densities) {
        let whitened = density.whitening.map(|row| dot(row, subtract(color, density.mean)));
        *value = density.log_peak - 0.5 * dot(whitened, whitened);
    }
    let peak = ratios.iter().copied().fold(f64::MIN, f64::max);
    for value in &mut *ratios {
        *value = if *value < peak - 20.0 { 0.0 } else { ((*value - peak) as f32).exp().into() };
    }
    (peak, ratios.iter().sum())
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn subtract(a: Vector, b: Vector) -> Vector {
    array::from_fn(|c| a[c] - b[c])
}
