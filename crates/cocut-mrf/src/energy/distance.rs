//! Truncated linear and quadratic priors.

use crate::cost::to_float;
use crate::error::ensure;
use crate::{Error, Label, Result, Wide};

/// `min(slope · d, cap)`, where `d` is `|a - b|` or its square. Potts has `slope == cap`.
#[derive(Clone, Copy, Debug)]
pub struct Distance<W> {
    pub squared: bool,
    /// From zero to `cap`.
    pub slope: W,
    /// The highest cost that any two labels have.
    pub cap: W,
    /// The largest `|a - b|` that costs less than `cap`.
    pub radius: usize,
    /// The maximum absolute error against the table that this was fitted to.
    pub error: f64,
}

impl<W: Wide> Distance<W> {
    pub fn new(squared: bool, slope: W, cap: W, labels: usize) -> Result<Self> {
        ensure!(slope >= W::ZERO, "pair cost: `slope` must be non-negative, got {slope}");
        ensure!(cap >= W::ZERO, "pair cost: `cap` must be non-negative, got {cap}");
        let slope = slope.lesser(cap);
        let mut distance = Self { squared, slope, cap: slope, radius: 0, error: 0.0 };
        if slope != W::INFINITE {
            let base_cost = distance.base_cost(labels as Label - 1);
            if (slope.to_f64() * base_cost.to_f64()).min(to_float(cap)) > W::LIMIT {
                return Err(Error::Overflow);
            }
            let fits = slope.to_f64() * base_cost.to_f64() <= 2.0 * W::LIMIT;
            distance.cap = if fits { cap.lesser(slope * base_cost) } else { cap };
            let below = |&d: &Label| slope * distance.base_cost(d) < distance.cap;
            distance.radius = (1..labels as Label).take_while(below).count();
            distance.slope = slope.lesser(distance.cap);
        }
        Ok(distance)
    }

    /// The distance that a square table equals, up to a relative error of a few `epsilon`.
    pub fn fit(table: &[W], labels: usize, epsilon: f64) -> Option<Self> {
        let first_row = |column: usize| table[column.min(labels - 1)];
        [false, true].into_iter().find_map(|squared| {
            let mut fit = Self::new(squared, first_row(1), first_row(labels), labels).ok()?;
            for (index, &cost) in table.iter().enumerate() {
                let fitted = fit.cost((index / labels) as Label, (index % labels) as Label);
                if fitted != cost {
                    let error = (to_float(fitted) - to_float(cost)).abs();
                    (error < 4.0 * epsilon * cost.to_f64().min(fitted.to_f64())).then_some(())?;
                    fit.error = fit.error.max(error);
                }
            }
            Some(fit)
        })
    }

    #[inline(always)]
    fn base_cost(&self, difference: Label) -> W {
        let difference = W::from(difference);
        if self.squared { difference * difference } else { difference }
    }

    #[inline(always)]
    pub fn cost(&self, a: Label, b: Label) -> W {
        match a.abs_diff(b) {
            0 => W::ZERO,
            difference if difference as usize > self.radius => self.cap,
            difference => self.slope * self.base_cost(difference),
        }
    }
}
