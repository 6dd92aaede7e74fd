//! Affine displacement models, and robust fitting to noisy matches.

use std::array::from_fn;

use glam::{DMat3, DVec3};

/// An affine displacement of `D` components: a disparity plane for 1, and a motion for 2.
///
/// Each row `[a, b, c]` gives one component at pixel `(x, y)`, as `a x + b y + c`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine<const D: usize>(pub [[f64; 3]; D]);

/// A measured displacement.
#[derive(Clone, Copy)]
pub struct Match<const D: usize> {
    pub pixel: [usize; 2],
    pub displacement: [f32; D],
}

/// The maximum L1 residual of an inlier, in pixels.
const INLIER_THRESHOLD: f32 = 0.6;

impl<const D: usize> Affine<D> {
    /// The displacement at a pixel.
    #[inline]
    pub fn at(&self, [x, y]: [usize; 2]) -> [f32; D] {
        self.0.map(|[a, b, c]| (a * f64::from(x as u32) + b * f64::from(y as u32) + c) as f32)
    }

    /// The model for an image that is scaled by these factors along x and y.
    pub(super) fn rescale(&self, [x, y]: [f64; 2]) -> Self {
        Self(from_fn(|axis| {
            let [a, b, c] = self.0[axis];
            let offset = c + a * (0.5 / x - 0.5) + b * (0.5 / y - 0.5);
            [a / x, b / y, offset].map(|value| value * [x, y][axis])
        }))
    }

    #[inline]
    fn residual(&self, sample: &Match<D>) -> f32 {
        let displacement = self.at(sample.pixel);
        (0..D).map(|axis| (displacement[axis] - sample.displacement[axis]).abs()).sum()
    }

    pub(super) fn is_inlier(&self, sample: &Match<D>) -> bool {
        self.residual(sample) <= INLIER_THRESHOLD
    }

    /// The data term of `pixels` under this model.
    pub(super) fn sum_costs(
        &self,
        pixels: &[[usize; 2]],
        cost: impl Fn([usize; 2], [f32; D]) -> i32,
    ) -> i64 {
        pixels.iter().map(|&pixel| i64::from(cost(pixel, self.at(pixel)))).sum()
    }

    /// A robust fit that starts from the median displacement, or `None` without matches.
    pub(super) fn fit(matches: &[Match<D>]) -> Option<Self> {
        let median = |axis: usize| {
            let mut displacements: Vec<_> =
                matches.iter().map(|sample| sample.displacement[axis]).collect();
            let median = *displacements.select_nth_unstable_by(matches.len() / 2, f32::total_cmp).1;
            [0.0, 0.0, f64::from(median)]
        };
        let start = (!matches.is_empty()).then(|| Self(from_fn(median)))?;
        Some(start.refit(matches, &[6.0, 4.0, 2.0, 1.5, 1.0, 1.0]))
    }

    /// Iterated least squares on the inliers. Each of `factors` scales the inlier threshold for one
    /// iteration.
    pub(super) fn refit(mut self, matches: &[Match<D>], factors: &[f32]) -> Self {
        for factor in factors {
            // Ridge regularisation keeps the slopes where the matches are collinear.
            let mut normal = DMat3::from_diagonal(DVec3::new(1.0, 1.0, 1e-9));
            let mut rhs = [DVec3::ZERO; D];
            for sample in
                matches.iter().filter(|sample| self.residual(sample) <= factor * INLIER_THRESHOLD)
            {
                let point = DVec3::new(sample.pixel[0] as f64, sample.pixel[1] as f64, 1.0);
                normal += DMat3::from_cols(point * point.x, point * point.y, point);
                let displacement = self.at(sample.pixel);
                (0..D).for_each(|a| {
                    rhs[a] += point * f64::from(sample.displacement[a] - displacement[a])
                });
            }
            let inverse = normal.inverse();
            self = Self(from_fn(|axis| (DVec3::from(self.0[axis]) + inverse * rhs[axis]).into()));
        }
        self
    }

    /// Minimises `cost` by compass search over offsets and slopes about the centre of `pixels`,
    /// with decreasing steps.
    pub(super) fn pattern_search(
        mut self,
        pixels: &[[usize; 2]],
        cost: &dyn Fn(&Self) -> i64,
    ) -> Self {
        const MAX_SWEEPS: usize = 4;
        let [(x, width), (y, height)] = [0, 1].map(|axis| {
            let coordinates = || pixels.iter().map(|pixel| pixel[axis]);
            let [low, high] =
                [coordinates().min(), coordinates().max()].map(|end| end.unwrap_or(0) as f64);
            (0.5 * (low + high), 0.5 * (high - low) + 1.0)
        });
        let directions =
            [DVec3::Z, DVec3::new(1.0, 0.0, -x) / width, DVec3::new(0.0, 1.0, -y) / height];
        let mut min_cost = cost(&self);
        for step in [0.4, 0.15, 0.05] {
            for _ in 0..MAX_SWEEPS {
                let before = min_cost;
                for (axis, direction) in
                    (0..D).flat_map(|axis| directions.map(|direction| (axis, direction)))
                {
                    for step in [step, -step] {
                        let mut next = self;
                        next.0[axis] = (DVec3::from(self.0[axis]) + step * direction).into();
                        let cost = cost(&next);
                        if cost < min_cost {
                            (self, min_cost) = (next, cost);
                            break;
                        }
                    }
                }
                if min_cost == before {
                    break;
                }
            }
        }
        self
    }
}
