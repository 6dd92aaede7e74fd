//! A quadratic energy in normal form, with exact 128-bit costs and adjacency lists.

use std::iter::zip;

use crate::csr::CsrLists;
use crate::pair::{Literal, Pair};

/// An infinite cost. The sum of all finite costs is far below half of it.
pub const HARD_COST: i128 = 1 << 124;
/// Floats are scaled so that they sum to about two to this power.
pub const FLOAT_BITS: i32 = 114;

pub fn is_hard(cost: i128) -> bool {
    cost >= HARD_COST / 2
}

pub fn add_costs(a: i128, b: i128) -> i128 {
    (a + b).min(HARD_COST)
}

/// The power of two that scales the sum of non-negative `costs` to about 2^[`FLOAT_BITS`].
pub fn choose_scale(costs: impl Iterator<Item = f64>) -> f64 {
    // Dividing first keeps the sum finite.
    let bits = costs.map(|cost| cost / 2f64.powi(32)).sum::<f64>().log2().ceil() + 32.0;
    2f64.powi((f64::from(FLOAT_BITS) - bits).min(1000.0) as i32)
}

/// An energy in normal form, up to a constant.
#[derive(Clone)]
pub struct ReducedEnergy {
    pub unaries: Vec<[i128; 2]>,
    pub pairs: Vec<Pair<i128>>,
    /// Each variable's incident pairs.
    pub links: CsrLists<Link>,
    /// The value of the integer 1 in the caller's units.
    pub unit: f64,
    /// Whether the conversion to fixed point rounded any cost.
    pub is_rounded: bool,
}

/// A pair term in the adjacency list of one of its variables.
#[derive(Clone, Copy, Default)]
pub struct Link {
    /// The other variable's literal that this variable's `false` implies.
    pub implied_literal: Literal,
    /// Twice the pair's index, plus one if this is its second variable.
    pub slot: u32,
}

impl Link {
    pub fn neighbor(self) -> usize {
        self.implied_literal as usize / 2
    }

    pub fn pair(self) -> usize {
        self.slot as usize / 2
    }

    pub fn is_first(self) -> bool {
        self.slot & 1 == 0
    }
}

impl ReducedEnergy {
    /// The most that the conversion to fixed point changed the energy of a labelling.
    pub fn get_rounding_error(&self) -> f64 {
        if self.is_rounded { self.unit * (self.len() + 2 * self.pairs.len()) as f64 } else { 0.0 }
    }

    pub fn len(&self) -> usize {
        self.unaries.len()
    }

    pub fn evaluate(&self, labels: &[bool]) -> i128 {
        let unary = zip(&self.unaries, labels).map(|(costs, &label)| costs[usize::from(label)]);
        let pairs = (self.pairs.iter())
            .map(|pair| pair.cost(labels[pair.ends[0] as usize], labels[pair.ends[1] as usize]));
        unary.chain(pairs).fold(0, add_costs)
    }

    /// The energy of `labels` minus the roof dual, rounded down. If roof duality labels no
    /// variable, the flow saturates every terminal arc, so the roof dual is half the sum of the
    /// unary costs.
    pub fn compute_gap(&self, labels: &[bool]) -> i128 {
        let flow = self.unaries.as_flattened().iter().copied().fold(0, add_costs);
        (2 * self.evaluate(labels) - flow) >> 1
    }

    /// The cost of the pair of `link`, given the labels of its own variable and of the other.
    #[inline]
    pub fn cost(&self, link: Link, label: bool, other: bool) -> i128 {
        let first = if link.is_first() { label } else { other };
        let violated = label ^ other != (link.implied_literal & 1 == 1);
        self.pairs[link.pair()].arcs[usize::from(first)] * i128::from(violated)
    }
}
