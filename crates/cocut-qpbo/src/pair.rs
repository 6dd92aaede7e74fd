//! One pair term in normal form (Kolmogorov and Rother, PAMI 2007).
//!
//! A table in normal form has a zero in each row and column, so one diagonal is zero. The two
//! entries of the other diagonal are its *arcs*. A labelling that pays an arc *violates* the term.
//! To *split* a table is to reparametrise it into this form and two unary terms.

use cocut_flow::Total;

use crate::cost::{Sum, Table, Unary, add_unaries, halve_up};

/// A variable with a label, numbered `2 * variable + label`. Its negation is `literal ^ 1`.
pub type Literal = u32;

#[inline]
pub fn literal(variable: usize, label: bool) -> Literal {
    2 * variable as u32 + u32::from(label)
}

/// A pair term that penalises different labels, or equal labels if it is `supermodular`.
///
/// Each arc is the cost of violating one implication between literals.
#[derive(Clone, Copy, Debug)]
pub struct Pair<N> {
    pub ends: [u32; 2],
    /// The non-negative cost of violating the term, indexed by the first variable's label.
    pub arcs: [N; 2],
    pub supermodular: bool,
    /// On a grid, the index of the offset from the first variable to the second.
    pub direction: u8,
}

impl<N: Total> Pair<N> {
    /// A pair of a general graph.
    #[inline]
    pub fn new(ends: [u32; 2], arcs: [N; 2], supermodular: bool) -> Self {
        Self { ends, arcs, supermodular, direction: 0 }
    }

    /// The implications whose flags, indexed by the first variable's label, are set.
    #[inline]
    pub fn select_implications(&self, flags: [bool; 2]) -> impl Iterator<Item = [Literal; 2]> {
        let labels = [false, true].into_iter().filter(move |&label| flags[usize::from(label)]);
        labels.map(|label| self.implication(label))
    }

    /// The first variable's literal for `label`, and the literal that it implies for the second.
    #[inline]
    pub fn implication(&self, label: bool) -> [Literal; 2] {
        let [first, second] = self.ends.map(|end| end as usize);
        [literal(first, label), literal(second, label ^ self.supermodular)]
    }

    #[inline]
    pub fn cost(&self, first: bool, second: bool) -> N {
        if first ^ second == self.supermodular { N::ZERO } else { self.arcs[usize::from(first)] }
    }
}

/// A table as the arcs of a [`Pair`], and unary terms for its two variables.
pub struct PairSplit<T> {
    pub arcs: [Sum<T>; 2],
    pub supermodular: bool,
    pub unaries: [Unary<T>; 2],
}

impl<T: Total> PairSplit<T> {
    /// Subtracts the minimum of each row, then of each column. No cost is subtracted from a smaller
    /// one, so large positive floats do not absorb small ones.
    #[inline(always)]
    pub fn new([top, bottom]: Table<T>) -> Self {
        let rows = [top[0].lesser(top[1]), bottom[0].lesser(bottom[1])];
        let top = [top[0].minus(rows[0]), top[1].minus(rows[0])];
        let bottom = [bottom[0].minus(rows[1]), bottom[1].minus(rows[1])];
        // A forbidden row is arbitrary; copying the other row makes the term unary.
        let ([a, b], [c, d]) = match rows.map(|minimum| minimum.infinite) {
            [true, _] => (bottom, bottom),
            [_, true] => (top, top),
            _ => (top, bottom),
        };
        let columns = [a.lesser(c), b.lesser(d)];
        let (a, c) = (a.minus(columns[0]), c.minus(columns[0]));
        let (b, d) = (b.minus(columns[1]), d.minus(columns[1]));
        // One of the two diagonals is now zero.
        debug_assert!(
            (a + d).is_zero() || (b + c).is_zero() || !(a + b + c + d).value.to_f64().is_finite()
        );
        Self { arcs: [a + b, c + d], supermodular: !(a + d).is_zero(), unaries: [rows, columns] }
    }

    /// Like [`new`](Self::new), but `None` if the table violates submodularity by more than a
    /// relative rounding error of `epsilon` in its largest cost.
    #[inline(always)]
    pub fn submodular(table: Table<T>, epsilon: f64) -> Option<Self> {
        let split = Self::new(table);
        if !split.supermodular {
            return Some(split);
        }
        let size = |(a, b): (usize, usize)| table[a][b].value.to_f64().abs();
        let corners = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter();
        let (a, b) = corners.max_by(|&p, &q| size(p).total_cmp(&size(q)))?;
        if (split.arcs[0] + split.arcs[1]).get()?.to_f64() > 4.0 * epsilon * size((a, b)) {
            return None;
        }
        // Only the largest cost is adjusted.
        let mut second = [Sum::ZERO; 2];
        second[b] = Sum::finite(table[1 - a][b].value - table[1 - a][1 - b].value);
        let first = [table[0][1 - b], table[1][1 - b]];
        Some(Self { arcs: [Sum::ZERO; 2], supermodular: false, unaries: [first, second] })
    }

    /// Equalises finite arcs. Asymmetric arcs act as an initial flow that the solver must cancel.
    #[inline(always)]
    pub fn balanced(mut self) -> Self {
        if let [Some(off), Some(on)] = self.arcs.map(Sum::get) {
            let moved = halve_up(off - on);
            self.arcs = [Sum::finite(off - moved), Sum::finite(on + moved)];
            let [first, second] = &mut self.unaries;
            first[1].value -= moved;
            second[usize::from(!self.supermodular)].value += moved;
        }
        self
    }

    /// Adds the unary parts to the entries of the pair's two variables.
    #[inline(always)]
    pub fn add_unaries_to(&self, unaries: &mut [Unary<T>], [first, second]: [usize; 2]) {
        unaries[first] = add_unaries(unaries[first], self.unaries[0]);
        unaries[second] = add_unaries(unaries[second], self.unaries[1]);
    }

    #[inline]
    pub fn is_unary(&self) -> bool {
        self.arcs[0].is_zero() & self.arcs[1].is_zero()
    }
}
