//! Reduction of an energy by substituting constants or literals for variables.
//!
//! Invariants of the result: arcs are non-negative, each unary term has minimum zero, and no two
//! pairs have the same variables.

use std::array;
use std::cmp::Ordering;
use std::iter::zip;

use self::Substitution::{Eliminated, Equivalent, Fixed};
use super::energy::{HARD_COST, Link, ReducedEnergy, add_costs, is_hard};
use crate::cost::{Sum, Table, add_tables};
use crate::csr::CsrLists;
use crate::pair::{Literal, Pair, PairSplit, literal};

/// How a variable gets its label from the variables of the smaller energy.
#[derive(Clone, Copy)]
pub enum Substitution {
    Fixed(bool),
    /// Its `false` is equivalent to this literal.
    Equivalent(Literal),
    /// Its optimal label is a function of two variables, which may be the same one.
    Eliminated {
        neighbors: [u32; 2],
        labels: [[bool; 2]; 2],
    },
}

impl Substitution {
    /// Fixes the labelled variables and renumbers the others. Also returns the count of the latter.
    pub fn from_labels(labels: &[Option<bool>]) -> (Vec<Self>, usize) {
        let mut count = 0;
        let substitution = |label: &Option<bool>| {
            count += usize::from(label.is_none());
            label.map_or_else(|| Equivalent(literal(count - 1, false)), Fixed)
        };
        (labels.iter().map(substitution).collect(), count)
    }

    /// The variable's label and whether it is proved, given those of the smaller energy.
    pub fn apply(self, labels: &[bool], proved: &[bool]) -> (bool, bool) {
        match self {
            Fixed(label) => (label, true),
            Equivalent(to) => (labels[to as usize / 2] ^ (to & 1 == 1), proved[to as usize / 2]),
            Eliminated { neighbors, labels: argmin } => {
                let [a, b] = neighbors.map(|variable| variable as usize);
                (argmin[usize::from(labels[a])][usize::from(labels[b])], proved[a] && proved[b])
            }
        }
    }
}

/// Conditions `energy` on the labelled variables.
pub fn condition(
    energy: &ReducedEnergy,
    labels: &[Option<bool>],
) -> (ReducedEnergy, Vec<Substitution>) {
    let (substitutions, count) = Substitution::from_labels(labels);
    (EnergyBuilder::from_substitutions(energy, &substitutions, count).finish(), substitutions)
}

/// Collects the terms of the smaller energy.
pub struct EnergyBuilder {
    unaries: Vec<[i128; 2]>,
    pairs: Vec<Pair<i128>>,
}

impl EnergyBuilder {
    pub fn new(variables: usize) -> Self {
        Self { unaries: vec![[0; 2]; variables], pairs: Vec::new() }
    }

    /// Applies `map` to `old`, which leaves `count` variables, and drops the terms of eliminated variables.
    pub fn from_substitutions(old: &ReducedEnergy, map: &[Substitution], count: usize) -> Self {
        let mut builder = Self::new(count);
        zip(map, &old.unaries).for_each(|(&target, &costs)| builder.add_unary(target, costs));
        old.pairs.iter().for_each(|pair| builder.add_pair(map, pair));
        builder
    }

    #[inline]
    pub fn add_unary(&mut self, substitution: Substitution, costs: [i128; 2]) {
        if let Equivalent(target) = substitution {
            let sums = &mut self.unaries[target as usize / 2];
            for (label, cost) in zip([target & 1, !target & 1], costs) {
                sums[label as usize] = add_costs(sums[label as usize], cost);
            }
        }
    }

    #[inline]
    pub fn add_pair(&mut self, substitutions: &[Substitution], pair: &Pair<i128>) {
        let labels = [false, true];
        match pair.ends.map(|end| substitutions[end as usize]) {
            [Equivalent(a), Equivalent(b)] if a / 2 != b / 2 => {
                let supermodular = pair.supermodular ^ ((a ^ b) & 1 == 1);
                // When the term is violated, the second variable's label is `first ^
                // !supermodular`.
                let swapped = (a & 1 == 1) ^ (a > b && !supermodular);
                let arcs = [pair.arcs[usize::from(swapped)], pair.arcs[usize::from(!swapped)]];
                self.pairs.push(Pair::new([a.min(b) / 2, a.max(b) / 2], arcs, supermodular));
            }
            [first @ Equivalent(a), Equivalent(b)] => {
                self.add_unary(first, labels.map(|label| pair.cost(label, label ^ (a != b))));
            }
            [Fixed(a), second] => self.add_unary(second, labels.map(|b| pair.cost(a, b))),
            [first, Fixed(b)] => self.add_unary(first, labels.map(|a| pair.cost(a, b))),
            _ => {}
        }
    }

    /// Adds a table on two variables of the smaller energy, which may be the same one.
    pub fn add_table(&mut self, [first, second]: [u32; 2], [[a, b], [c, d]]: [[i128; 2]; 2]) {
        let to_sums = |table: [[i128; 2]; 2]| table.map(|row| row.map(to_sum));
        match first.cmp(&second) {
            Ordering::Less => self.add_split([first, second], to_sums([[a, b], [c, d]])),
            Ordering::Equal => self.add_unary(Equivalent(2 * first), [a, d]),
            Ordering::Greater => self.add_split([second, first], to_sums([[a, c], [b, d]])),
        }
    }

    fn add_split(&mut self, ends: [u32; 2], table: Table<i128>) {
        let split = PairSplit::new(table).balanced();
        for (end, costs) in zip(ends, split.unaries) {
            self.add_unary(Equivalent(2 * end), costs.map(from_sum));
        }
        if !split.is_unary() {
            self.pairs.push(Pair::new(ends, split.arcs.map(from_sum), split.supermodular));
        }
    }

    /// Merges the terms on each pair, then finishes.
    pub fn merge(mut self) -> ReducedEnergy {
        let mut pairs = std::mem::take(&mut self.pairs);
        pairs.sort_by_key(|pair| pair.ends);
        let zero = [[Sum::ZERO; 2]; 2];
        for same in pairs.chunk_by(|a, b| a.ends == b.ends) {
            let table = |pair: &Pair<i128>| {
                array::from_fn(|a| array::from_fn(|b| to_sum(pair.cost(a == 1, b == 1))))
            };
            match same {
                [only] => self.pairs.push(*only),
                _ => self.add_split(same[0].ends, same.iter().map(table).fold(zero, add_tables)),
            }
        }
        self.finish()
    }

    /// No two pairs may have the same ends.
    pub fn finish(mut self) -> ReducedEnergy {
        for costs in &mut self.unaries {
            let minimum = costs[0].min(costs[1]);
            *costs = costs.map(|cost| if is_hard(cost) { HARD_COST } else { cost - minimum });
        }
        debug_assert!(self.pairs.iter().all(|pair| pair.arcs[0].min(pair.arcs[1]) >= 0));
        let links = zip(&self.pairs, 0u32..).flat_map(|(pair, index)| {
            let link = |end: usize| {
                let implied_literal = literal(pair.ends[1 - end] as usize, pair.supermodular);
                (pair.ends[end], Link { implied_literal, slot: 2 * index + end as u32 })
            };
            [link(0), link(1)]
        });
        let links = CsrLists::new(self.unaries.len(), links);
        let Self { unaries, pairs } = self;
        ReducedEnergy { unaries, pairs, links, unit: 1.0, is_rounded: false }
    }
}

fn to_sum(cost: i128) -> Sum<i128> {
    Sum { value: if is_hard(cost) { 0 } else { cost }, infinite: is_hard(cost) }
}

fn from_sum(sum: Sum<i128>) -> i128 {
    sum.get().unwrap_or(HARD_COST)
}
