//! The min-sum message update: `message[b] = min over a of costs[a] + pair(a, b)`.
//!
//! Truncated linear and quadratic priors use distance transforms (Felzenszwalb and Huttenlocher,
//! IJCV 2006).

use fearless_simd::prelude::*;

use super::simd::{Float, load, min, reduce_min, store};
use super::terms::Terms;
use crate::energy::HalfEdge;

/// Up to this truncation radius, a SIMD scan of all shifts is faster than the lower envelope.
pub const MAX_RADIUS: usize = 48;

/// Scratch memory for messages.
pub struct MessageKernel<F> {
    /// The sender's costs, with padding on both sides.
    costs: Vec<F>,
    shifted: Vec<F>,
    /// The parabolas of a lower envelope, and where each becomes the lowest.
    envelope: Vec<(usize, f64)>,
    /// The last weight, and the prior's slope and cap times it.
    weighted: (f64, F, F),
}

impl<F: Float> MessageKernel<F> {
    pub fn new(labels: usize) -> Self {
        let costs = vec![F::PADDING; labels.next_multiple_of(F::LANES) + 2 * MAX_RADIUS];
        let weighted = (0.0, F::ZERO, F::ZERO);
        Self { shifted: costs.clone(), costs, envelope: Vec::new(), weighted }
    }

    /// The input buffer for the sender's costs. `len` includes the padding.
    #[inline(always)]
    pub fn costs(&mut self, len: usize) -> &mut [F] {
        &mut self.costs[MAX_RADIUS..][..len]
    }

    /// Writes the message from `p` along `link`, normalised to minimum zero. Returns the
    /// normaliser.
    #[inline(always)]
    pub fn send<S: Simd>(
        &mut self,
        simd: S,
        terms: &Terms<F>,
        p: usize,
        link: HalfEdge,
        message: &mut [F],
    ) -> F {
        let space = terms.space;
        let (count, other) = (space.count(p), space.count(link.other()));
        let message = &mut message[..other.next_multiple_of(F::LANES)];
        let minimum = reduce_min(simd, self.costs(count.next_multiple_of(F::LANES)));
        let weight = terms.weight(link);
        if let Some(distance) = &terms.distance
            && weight > 0.0
            && !space.is_ragged()
        {
            // Neighbouring edges mostly have the same weight.
            if self.weighted.0 != weight {
                // Zero times infinity must be zero; `max` maps the NaN to that.
                let weighted = |cost: f64| F::from_f64((weight * cost).max(0.0).min(terms.penalty));
                self.weighted = (weight, weighted(distance.slope), weighted(distance.cap));
            }
            let ((_, slope, cap), radius) = (self.weighted, distance.radius);
            if !distance.squared && radius > 3 {
                self.transform_linear(simd, slope, radius, message);
            } else if radius > MAX_RADIUS {
                self.transform_quadratic(slope.to_f64(), count, message);
            } else {
                for offset in (0..message.len()).step_by(F::LANES) {
                    let center = MAX_RADIUS + offset;
                    let (mut best, mut cost, mut step) =
                        (load(simd, &self.costs, center), F::ZERO, slope);
                    for shift in 1..radius + 1 {
                        cost += step;
                        step += if distance.squared { slope + slope } else { F::ZERO };
                        let below = load(simd, &self.costs, center - shift);
                        let neighbor = min(simd, below, load(simd, &self.costs, center + shift));
                        best = min(simd, best, neighbor + cost);
                    }
                    store(simd, (best - minimum).min(cap), message, offset);
                }
                return minimum;
            }
            for offset in (0..message.len()).step_by(F::LANES) {
                store(simd, (load(simd, message, offset) - minimum).min(cap), message, offset);
            }
            return minimum;
        }

        message.fill(minimum + F::from_f64(terms.penalty));
        let costs = &self.costs[MAX_RADIUS..][..count];
        let (index, rows) =
            if terms.has_shared_prior { (0, space.max_count) } else { (link.edge(), count) };
        if let Some(table) = terms.tables.get(2 * index + usize::from(link.at_head())) {
            let (weight, stride) = (F::from_f64(weight), table.len() / rows);
            for offset in (0..message.len()).step_by(F::LANES) {
                let mut best = load(simd, message, offset);
                for (label, &cost) in costs.iter().enumerate() {
                    best =
                        min(simd, best, load(simd, table, label * stride + offset) * weight + cost);
                }
                store(simd, best, message, offset);
            }
        } else {
            terms.pair_costs.min_convolve(p, link, terms.penalty, costs, &mut message[..other]);
        }
        let first = message[0];
        message[other..].fill(first);
        let minimum = reduce_min(simd, message);
        for offset in (0..message.len()).step_by(F::LANES) {
            store(simd, load(simd, message, offset) - minimum, message, offset);
        }
        minimum
    }

    /// The L1 distance transform: shifts double up to the vector width, then two passes over
    /// vectors.
    #[inline(always)]
    fn transform_linear<S: Simd>(&mut self, simd: S, slope: F, radius: usize, message: &mut [F]) {
        let (len, mut shift, mut cost) = (message.len(), 1, slope);
        let (mut from, mut to) = (&mut self.costs[..], &mut self.shifted[..]);
        while shift <= radius && shift < F::LANES {
            for offset in (MAX_RADIUS..MAX_RADIUS + len).step_by(F::LANES) {
                let near =
                    min(simd, load(simd, from, offset - shift), load(simd, from, offset + shift));
                store(simd, min(simd, load(simd, from, offset), near + cost), to, offset);
            }
            (from, to, shift, cost) = (to, from, 2 * shift, cost + cost);
        }
        message.copy_from_slice(&from[MAX_RADIUS..][..len]);
        if shift <= radius {
            for offset in (F::LANES..len).step_by(F::LANES) {
                let shifted = load(simd, message, offset - shift) + cost;
                store(simd, min(simd, load(simd, message, offset), shifted), message, offset);
            }
            for offset in (0..len - F::LANES).step_by(F::LANES).rev() {
                let shifted = load(simd, message, offset + shift) + cost;
                store(simd, min(simd, load(simd, message, offset), shifted), message, offset);
            }
        }
    }

    /// The squared Euclidean distance transform, as the lower envelope of parabolas.
    #[inline(never)]
    fn transform_quadratic(&mut self, slope: f64, labels: usize, message: &mut [F]) {
        let height = |label: usize| self.costs[MAX_RADIUS + label].to_f64();
        self.envelope.clear();
        for label in 0..labels {
            let mut from = f64::NEG_INFINITY;
            while let Some(&(last, since)) = self.envelope.last() {
                let increment = (height(label) - height(last)) / (slope * (label - last) as f64);
                from = (increment + (label + last) as f64) / 2.0;
                if from > since {
                    break;
                }
                self.envelope.pop();
            }
            self.envelope.push((label, from));
        }
        let mut index = 0;
        for (label, slot) in message.iter_mut().enumerate() {
            while self.envelope.get(index + 1).is_some_and(|next| next.1 <= label as f64) {
                index += 1;
            }
            let apex = self.envelope[index].0;
            *slot = F::from_f64(height(apex) + slope * (label.abs_diff(apex) as f64).powi(2));
        }
    }
}
