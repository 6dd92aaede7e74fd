//! The residual graph of a move: pair terms reparametrised into arcs and unary terms.

use std::hint::select_unpredictable;
use std::iter::zip;

use cocut_core::memory;

use crate::cost::{Score, halve, is_integer};
use crate::energy::{Adjacency, HalfEdge, Model};
use crate::{Label, Result, Wide};

/// The current and the proposed label of one end of an edge, then those of the other end.
type EndLabels = [[Label; 2]; 2];

/// A reparametrised pair term, ordered from one of its ends.
struct EdgeTerms<W> {
    /// The unary cost of moving, for this end and for the other.
    unaries: [W; 2],
    /// The residual capacities of the two arcs. They are zero if either end is fixed.
    residuals: [W; 2],
}

pub struct ResidualGraph<'m, W: Wide> {
    pub model: &'m Model<'m, W>,
    pub adjacency: &'m Adjacency,
    pub labels: Vec<Label>,
    /// The proposal for each current label.
    pub proposals: Vec<Label>,
    /// For each label and edge, the flow of the last move that proposed that label to the tail.
    flows: Vec<W>,
    /// The residual capacity of each half-edge, valid once either end's excess has been computed.
    pub residuals: Vec<W>,
    edges: usize,
    table: &'m [W],
    /// Whether a pair cost was infinite, which invalidates the move.
    pub has_infinity: bool,
    /// Whether a term was not submodular, and so was overestimated.
    pub truncated: bool,
}

impl<'m, W: Wide> ResidualGraph<'m, W> {
    pub fn new(model: &'m Model<'m, W>, labels: &[Label]) -> Result<Self> {
        let (count, edges) = (model.unary.max_count, model.structure.edge_count());
        Ok(Self {
            model,
            adjacency: model.adjacency(),
            labels: labels.to_vec(),
            proposals: vec![0; count],
            flows: memory::zeroed(count * edges)?,
            residuals: memory::zeroed(2 * edges)?,
            edges,
            table: model.shared_table(),
            has_infinity: false,
            truncated: false,
        })
    }

    /// The current and the proposed label of `p`. An out-of-range proposal becomes the current
    /// label.
    #[inline(always)]
    pub fn label_pair(&self, p: usize) -> [Label; 2] {
        let current = self.labels[p];
        let proposal = self.proposals[current as usize];
        let is_invalid =
            self.model.unary.is_ragged() && proposal as usize >= self.model.unary.count(p);
        [current, if is_invalid { current } else { proposal }]
    }

    /// Computes the excess of `variable` under the stored flows, and the residuals of its arcs.
    #[inline]
    pub fn compute_excess(&mut self, variable: usize) -> W {
        let pair = self.label_pair(variable);
        let mut gain = self.get_unary_gain(variable, pair);
        let mut magnitude = gain.greater(-gain);
        for &link in self.adjacency.links(variable) {
            let terms = self.reparametrize(variable, link, [pair, self.label_pair(link.other())]);
            gain -= terms.unaries[0];
            magnitude += terms.magnitude();
        }
        snap_to_zero(gain, magnitude)
    }

    /// Computes every excess, visiting each edge once.
    pub fn compute_all_excess(&mut self, gains: &mut [W]) {
        let pairs: Vec<[Label; 2]> = (0..gains.len()).map(|p| self.label_pair(p)).collect();
        for (variable, (gain, &label_pair)) in zip(&mut *gains, &pairs).enumerate() {
            *gain = self.get_unary_gain(variable, label_pair);
        }
        let rounded = gains.iter().filter(|_| !is_integer::<W>());
        let mut magnitudes: Vec<W> = rounded.map(|&gain| gain.greater(-gain)).collect();
        self.model.structure.visit_edges(
            0..self.edges,
            #[inline(always)]
            |edge, p, q| {
                let terms =
                    self.reparametrize(p, HalfEdge::from_tail(edge, q), [pairs[p], pairs[q]]);
                for (end, unary) in zip([p, q], terms.unaries) {
                    gains[end] -= unary;
                    if !is_integer::<W>() {
                        magnitudes[end] += terms.magnitude();
                    }
                }
            },
        );
        zip(gains, magnitudes).for_each(|(gain, magnitude)| *gain = snap_to_zero(*gain, magnitude));
    }

    /// Sends flow along a link.
    #[inline(always)]
    pub fn push(&mut self, p: usize, link: HalfEdge, amount: W) {
        self.residuals[link.end()] -= amount;
        self.residuals[link.end() ^ 1] += amount;
        let (tail, flow) =
            select_unpredictable(link.at_head(), (link.other(), -amount), (p, amount));
        let plane = self.proposals[self.labels[tail] as usize] as usize;
        self.flows[plane * self.edges + link.edge()] += flow;
    }

    #[inline(always)]
    fn get_unary_gain(&self, variable: usize, [current, proposal]: [Label; 2]) -> W {
        match self.model.unary.cost(variable, proposal) {
            cost if cost == W::INFINITE => W::from_f64(-4.0 * W::LIMIT),
            cost => self.model.unary.cost(variable, current) - cost,
        }
    }

    /// `costs[this end moves][the other does]`.
    #[inline(always)]
    fn costs(&mut self, p: usize, link: HalfEdge, [pair, other]: EndLabels) -> [[W; 2]; 2] {
        if self.table.is_empty() {
            return self.compute_costs(p, link, [pair, other]);
        }
        let (count, weight) = (self.proposals.len(), self.model.weight(link.edge()));
        let first = usize::from(link.at_head()) * count;
        let cost = |a: usize, b: usize| {
            self.table[(first + pair[a] as usize) * count + other[b] as usize] * weight
        };
        [[cost(0, 0), cost(0, 1)], [cost(1, 0), cost(1, 1)]]
    }

    #[inline(never)]
    fn compute_costs(&mut self, p: usize, link: HalfEdge, [pair, other]: EndLabels) -> [[W; 2]; 2] {
        let mut costs = [[W::ZERO; 2]; 2];
        for b in 0..2 {
            for a in 0..2 {
                costs[a][b] = if b == 1 && other[0] == other[1] {
                    costs[a][0]
                } else {
                    let cost = Score::new(self.model.link_cost(p, link, pair[a], other[b]));
                    self.has_infinity |= cost.violations > 0;
                    cost.value
                };
            }
        }
        costs
    }

    /// Reparametrises a term by its stored flow, clamped to the feasible range, and sets its arcs.
    #[inline(always)]
    fn reparametrize(
        &mut self,
        p: usize,
        link: HalfEdge,
        [pair, other]: EndLabels,
    ) -> EdgeTerms<W> {
        let [[a, b], [c, d]] = self.costs(p, link, [pair, other]);
        let (low, high, both) = (d - b, c - a, d - a);
        let both_move = (pair[0] != pair[1]) & (other[0] != other[1]);
        let plane = select_unpredictable(link.at_head() & both_move, other[1], pair[1]);
        let flow = &mut self.flows[plane as usize * self.edges + link.edge()];
        let (half, is_head) = (halve(both), link.at_head());
        let (half, outflow) = select_unpredictable(is_head, (both - half, -*flow), (half, *flow));
        let mut unary = (half + outflow).greater(low).lesser(high);
        let mut residuals = [high - unary, unary - low];
        if low > high {
            (unary, residuals) = (half.greater(high).lesser(low), [W::ZERO; 2]);
            let magnitude: f64 = [a, b, c, d].iter().map(|cost| cost.to_f64().abs()).sum();
            self.truncated |= (low - high).to_f64() > 2.0 * self.model.epsilon * magnitude;
        }
        let valid = select_unpredictable(link.at_head(), half - unary, unary - half);
        *flow = select_unpredictable(both_move, valid, *flow);
        (self.residuals[link.end()], self.residuals[link.end() ^ 1]) = (residuals[0], residuals[1]);
        EdgeTerms { unaries: [unary, both - unary], residuals }
    }
}

impl<W: Wide> EdgeTerms<W> {
    /// The magnitude of the operands of a unary term, which scales its rounding error.
    #[inline(always)]
    fn magnitude(&self) -> W {
        let magnitude =
            || self.residuals[0] + self.residuals[1] + self.unaries[0].greater(-self.unaries[0]);
        if is_integer::<W>() { W::ZERO } else { magnitude() }
    }
}

/// Rounds a negligible excess to zero, so that a saturated deficit does not become active.
#[inline(always)]
fn snap_to_zero<W: Wide>(gain: W, magnitude: W) -> W {
    let is_rounding =
        !is_integer::<W>() && gain.to_f64().abs() < 16.0 * W::EPSILON * magnitude.to_f64();
    select_unpredictable(is_rounding, W::ZERO, gain)
}
