//! Concave cardinality potentials (Kohli, Ladický and Torr, CVPR 2008).
//!
//! A concave piecewise-linear function is a linear function plus the term `d * min(count, k)` for
//! each breakpoint `k` at which the slope decreases by `d`. One auxiliary variable selects the
//! argument of each minimum.

use cocut_flow::Total;

use super::Energy;
use crate::cost::{Sum, cast};
use crate::error::{narrow_weight, reserve};
use crate::{Cost, Error, Result};

impl<C: Cost> Energy<C> {
    /// Adds a concave function of how many of `variables` are `true`. This is submodular.
    ///
    /// The function interpolates `points`, which are `(count, value)`, linearly. The counts must
    /// increase from zero to `variables.len()`. With integer costs each slope must be an integer,
    /// as it is if every count is listed.
    ///
    /// Each breakpoint appends one auxiliary variable. The energy equals the function when the
    /// auxiliary variables take their optimal labels, as they do in any minimum.
    ///
    /// ```
    /// let mut energy = cocut_qpbo::Energy::<i32>::new(4)?;
    /// energy.add_unaries(&[5, 5, 5, 0], &[0, 0, 0, 1])?;
    /// // Each variable that disagrees with the majority costs 3.
    /// energy.add_concave(&[0, 1, 2, 3], &[(0, 0), (2, 6), (4, 0)])?;
    /// let best = cocut_qpbo::minimize(&energy, &Default::default())?;
    /// assert_eq!((&best.labels[..4], best.energy), (&[true; 4][..], 1));
    /// # Ok::<(), cocut_qpbo::Error>(())
    /// ```
    pub fn add_concave(&mut self, variables: &[usize], points: &[(usize, C)]) -> Result<()> {
        self.check("concave", variables, &[])?;
        let slopes = compute_slopes(variables.len(), points)?;
        let mut breakpoints = Vec::new();
        for (slopes, window) in slopes.windows(2).zip(points.windows(3)) {
            let (count, slope_drop) = (window[1].0, slopes[0] - slopes[1]);
            let size: f64 = window.iter().map(|(_, value)| value.to_f64().abs()).sum();
            if slope_drop.to_f64() < -4.0 * C::EPSILON * size {
                return Err(Error::Invalid(format!("`points` is not concave at count {count}")));
            }
            if slope_drop > C::Total::ZERO {
                breakpoints.push((count, narrow_weight::<C>(slope_drop)?));
            }
        }
        reserve("variables", &mut self.unaries, breakpoints.len())?;
        self.reserve_pairs(breakpoints.len().saturating_mul(variables.len()))?;

        self.add_to_constant(Sum::new(points[0].1));
        let last_slope = slopes.last().copied().unwrap_or_default();
        for &variable in variables {
            self.add_wide_unary(variable, [Sum::ZERO, Sum::finite(last_slope)]);
        }
        let auxiliaries = self.add_variables(breakpoints.len())?;
        for (auxiliary, (count, slope_drop)) in auxiliaries.zip(breakpoints) {
            let truncated_cost = Sum::finite(slope_drop.total() * cast(count as i64));
            self.add_wide_unary(auxiliary, [Sum::ZERO, truncated_cost]);
            for &variable in variables {
                self.add_conjunction([(variable, true), (auxiliary, false)], slope_drop)?;
            }
        }
        Ok(())
    }
}

fn compute_slopes<C: Cost>(max_count: usize, points: &[(usize, C)]) -> Result<Vec<C::Total>> {
    let ends = points.first().zip(points.last()).map(|(first, last)| (first.0, last.0));
    if ends != Some((0, max_count)) || !points.is_sorted_by(|a, b| a.0 < b.0) {
        let problem = format!("the counts in `points` must increase from 0 to {max_count}");
        return Err(Error::Invalid(problem));
    }
    let is_finite = |value: C| value != C::INFINITE && value.to_f64().is_finite();
    if let Some(point) = points.iter().find(|(_, value)| !is_finite(*value)) {
        return Err(Error::Invalid(format!("`points` must be finite, got {point:?}")));
    }
    let slope = |chord: &[(usize, C)]| {
        let (from, to) = (chord[0].0, chord[1].0);
        let (difference, width) = (chord[1].1.total() - chord[0].1.total(), (to - from) as i128);
        match difference.to_i128() {
            _ if C::EPSILON > 0.0 => Ok(cast(difference.to_f64() / width as f64)),
            difference if difference % width == 0 => Ok(cast(difference / width)),
            _ => Err(Error::Invalid(format!(
                "`points` must have integer slopes, got {difference}/{width} from count {from} to {to}; \
                 list more counts, or use float costs"
            ))),
        }
    };
    points.windows(2).map(slope).collect()
}
