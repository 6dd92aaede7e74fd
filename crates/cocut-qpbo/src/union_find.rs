//! Union-find with parity: each variable is equal or opposite to the root of its set.

use crate::pair::{Literal, Pair, literal};

/// Union-find on literals, with path halving. The root of a set is its lowest variable.
pub struct ParityUnionFind {
    /// The literal that each variable's `false` is equivalent to.
    parents: Vec<Literal>,
}

impl ParityUnionFind {
    pub fn new(variables: usize) -> Self {
        Self { parents: (0..variables).map(|variable| literal(variable, false)).collect() }
    }

    /// The root's literal that is equivalent to `member`.
    #[inline]
    pub fn find_root(&mut self, mut member: Literal) -> Literal {
        loop {
            let variable = member as usize / 2;
            let parent = self.parents[variable];
            let grandparent = self.parents[parent as usize / 2] ^ (parent & 1);
            member = grandparent ^ (member & 1);
            if grandparent == parent {
                return member;
            }
            self.parents[variable] = grandparent;
        }
    }

    /// Makes two literals equivalent. Returns false if they are known to be opposite.
    #[inline]
    pub fn union(&mut self, a: Literal, b: Literal) -> bool {
        let (a, b) = (self.find_root(a), self.find_root(b));
        if a / 2 != b / 2 {
            let (root, member) = (a.min(b), a.max(b));
            self.parents[member as usize / 2] = root ^ (member & 1);
        }
        a != b ^ 1
    }
}

/// The variables to flip so that pair terms become submodular.
pub struct Flips {
    pub flipped: Vec<bool>,
    /// Whether all pairs become submodular. If not, those before the first pair that closes a
    /// frustrated cycle do.
    pub is_submodular: bool,
}

impl Flips {
    pub fn new<N: cocut_flow::Total>(variables: usize, pairs: &[Pair<N>]) -> Self {
        if !pairs.iter().any(|pair| pair.supermodular) {
            return Self { flipped: vec![false; variables], is_submodular: true };
        }
        let mut union_find = ParityUnionFind::new(variables);
        let is_submodular = pairs.iter().all(|pair| {
            let [first, second] = pair.implication(false);
            union_find.union(first, second)
        });
        let flipped =
            (0..variables).map(|v| union_find.find_root(literal(v, false)) & 1 == 1).collect();
        Self { flipped, is_submodular }
    }
}
