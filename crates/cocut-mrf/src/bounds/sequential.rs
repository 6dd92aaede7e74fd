//! TRW-S on a general graph, one variable at a time, vectorised over the labels.
//!
//! Invariant: each edge stores one message, directed to the end that the sweep visits next.

use std::ops::Range;

use cocut_core::dispatch;
use cocut_core::memory::prefetch;
use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::Sweeper;
use super::message::MessageKernel;
use super::simd::{Float, Rows, load, reduce_min, store};
use super::terms::{BoundOffset, Terms};
use crate::energy::Model;
use crate::{Label, Result, Wide};

/// The number of variables in one block of a sweep.
const BLOCK_SIZE: usize = 256;

pub struct Sequential<'m, F> {
    terms: Terms<'m, F>,
    messages: Rows<F>,
    kernel: MessageKernel<F>,
    belief: Vec<F>,
    /// Under hard constraints, each variable's belief about each label.
    beliefs: Vec<f64>,
}

impl<'m, F: Float> Sequential<'m, F> {
    pub fn new<W: Wide>(model: &'m Model<'_, W>) -> Result<(Self, BoundOffset<W>)> {
        let default_len = if model.unary.is_ragged() { 0 } else { model.unary.max_count };
        let mut lengths = vec![default_len; model.structure.edge_count()];
        model.structure.visit_edges(0..lengths.len(), |edge, p, q| {
            lengths[edge] = model.unary.count(p).max(model.unary.count(q));
        });

        let (terms, offset) = Terms::new(model)?;
        let messages = Rows::zeroed(lengths.into_iter())?;
        let kernel = MessageKernel::new(model.unary.max_count);
        let belief = vec![F::ZERO; model.unary.max_count.next_multiple_of(F::LANES)];
        let belief_count = if terms.has_hard_constraints { terms.variables } else { 0 };
        let beliefs = vec![0.0; model.unary.total_count(belief_count)];
        Ok((Self { terms, messages, kernel, belief, beliefs }, offset))
    }

    fn block_range(&self, block: usize) -> Range<usize> {
        block * BLOCK_SIZE..self.terms.variables.min((block + 1) * BLOCK_SIZE)
    }

    #[inline(always)]
    fn sweep_block<S: Simd>(&mut self, simd: S, block: usize, forward: bool, keep: bool) -> f64 {
        let (block, adjacency, mut bound) = (self.block_range(block), self.terms.adjacency, 0.0);
        for index in 0..block.len() {
            let p = if forward { block.start + index } else { block.end - 1 - index };
            let (links, unary) = (adjacency.links(p), self.terms.unaries.row(p));
            // Messages are in arbitrary order, so the hardware prefetcher cannot predict them.
            let lookahead = if forward { p + 4 } else { p.wrapping_sub(4) };
            if lookahead < self.terms.variables {
                for link in adjacency.links(lookahead) {
                    prefetch(self.messages.row(link.edge()), 0);
                }
            }
            let belief = &mut self.belief[..unary.len()];
            for offset in (0..unary.len()).step_by(F::LANES) {
                let mut sum = load(simd, unary, offset);
                for link in links {
                    sum += load(simd, self.messages.row(link.edge()), offset);
                }
                store(simd, sum, belief, offset);
            }
            if keep && let Some(kept) = self.beliefs.get_mut(self.terms.space.span(p)) {
                kept.iter_mut().zip(&*belief).for_each(|(kept, belief)| *kept = belief.to_f64());
            }
            let outgoing = links.iter().filter(|link| (link.other() > p) == forward);
            let sent = outgoing.clone().count();
            let chains = sent.max(links.len() - sent).max(1);
            if sent < chains {
                bound += reduce_min(simd, belief).to_f64() * (chains - sent) as f64 / chains as f64;
            }
            let fraction = F::from_f64(1.0 / chains as f64);
            for &link in outgoing {
                let (message, costs) =
                    (self.messages.row_mut(link.edge()), self.kernel.costs(belief.len()));
                for offset in (0..belief.len()).step_by(F::LANES) {
                    let cost = load(simd, belief, offset) * fraction - load(simd, message, offset);
                    store(simd, cost, costs, offset);
                }
                bound += self.kernel.send(simd, &self.terms, p, link, message).to_f64();
            }
        }
        bound
    }

    /// Decodes each variable from the labels of earlier neighbours and the messages of later ones.
    #[inline(always)]
    fn decode_block<S: Simd>(&mut self, simd: S, block: Range<usize>, labels: &mut [Label]) {
        let terms = &self.terms;
        let distance = terms.distance.filter(|_| !terms.has_hard_constraints);
        let lanes = F::Vector::<S>::from_fn(simd, |lane| F::from_f64(lane as f64));
        for p in block {
            let unary = terms.unaries.row(p);
            let belief = &mut self.belief[..unary.len()];
            belief.copy_from_slice(unary);
            for &link in terms.adjacency.links(p) {
                let other = labels[link.other()];
                if link.other() > p {
                    for offset in (0..unary.len()).step_by(F::LANES) {
                        let message = load(simd, self.messages.row(link.edge()), offset);
                        store(simd, load(simd, belief, offset) + message, belief, offset);
                    }
                } else if let Some(distance) = distance {
                    let slope = F::from_f64(distance.slope);
                    let cap = F::from_f64(distance.cap);
                    let weight = F::from_f64(terms.weight(link));
                    for offset in (0..unary.len()).step_by(F::LANES) {
                        let delta = lanes + F::from_f64(offset as f64 - f64::from(other));
                        let base_cost = if distance.squared { delta * delta } else { delta.abs() };
                        let cost =
                            load(simd, belief, offset) + (base_cost * slope).min(cap) * weight;
                        store(simd, cost, belief, offset);
                    }
                } else {
                    let sums = &mut belief[..terms.space.count(p)];
                    terms.pair_costs.add_row(p, link, terms.penalty, other, sums);
                }
            }
            let minimum = reduce_min(simd, belief);
            labels[p] = belief.iter().position(|&cost| cost == minimum).unwrap_or(0) as Label;
        }
    }
}

impl<F: Float> Sweeper for Sequential<'_, F> {
    fn block_count(&self) -> usize {
        self.terms.variables.div_ceil(BLOCK_SIZE)
    }

    fn sweep(&mut self, block: usize, forward: bool, keep: bool) -> f64 {
        dispatch!(Level::new(), simd => self.sweep_block(simd, block, forward, keep))
    }

    fn decode(&mut self, block: usize, labels: &mut [Label]) {
        dispatch!(Level::new(), simd => self.decode_block(simd, self.block_range(block), labels));
    }

    fn beliefs(&self) -> Option<&[f64]> {
        self.terms.has_hard_constraints.then_some(&self.beliefs)
    }
}
