//! Adjacency lists in compressed sparse row form.

use super::Structure;

/// An edge, directed away from one of its ends.
#[derive(Clone, Copy, Debug, Default)]
pub struct HalfEdge {
    other: u32,
    end: u32,
}

impl HalfEdge {
    #[inline(always)]
    pub fn from_tail(edge: usize, head: usize) -> Self {
        Self { other: head as u32, end: 2 * edge as u32 }
    }

    #[inline(always)]
    pub fn other(self) -> usize {
        self.other as usize
    }

    #[inline(always)]
    pub fn edge(self) -> usize {
        self.end as usize / 2
    }

    /// The half-edge index: `2 * edge` at the tail, and `2 * edge + 1` at the head.
    #[inline(always)]
    pub fn end(self) -> usize {
        self.end as usize
    }

    #[inline(always)]
    pub fn at_head(self) -> bool {
        self.end % 2 == 1
    }

    /// The opposite half-edge. `variable` is the origin of `self`.
    pub fn reversed(self, variable: usize) -> Self {
        Self { other: variable as u32, end: self.end ^ 1 }
    }
}

pub struct Adjacency {
    starts: Vec<u32>,
    links: Vec<HalfEdge>,
}

impl Adjacency {
    /// Lists the edges for which `keep` holds.
    pub fn new(structure: &Structure, keep: impl Fn(usize) -> bool) -> Self {
        let mut starts = vec![0u32; structure.variable_count() + 2];
        structure.visit_edges(0..structure.edge_count(), |edge, p, q| {
            let is_kept = u32::from(keep(edge));
            starts[p + 2] += is_kept;
            starts[q + 2] += is_kept;
        });
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut links = vec![HalfEdge::default(); starts[starts.len() - 1] as usize];
        structure.visit_edges(0..structure.edge_count(), |edge, p, q| {
            if keep(edge) {
                let link = HalfEdge::from_tail(edge, q);
                for (variable, link) in [(p, link), (q, link.reversed(p))] {
                    links[starts[variable + 1] as usize] = link;
                    starts[variable + 1] += 1;
                }
            }
        });
        starts.pop();
        Self { starts, links }
    }

    #[inline(always)]
    pub fn links(&self, variable: usize) -> &[HalfEdge] {
        &self.links[self.starts[variable] as usize..self.starts[variable + 1] as usize]
    }

    pub fn edge_count(&self) -> usize {
        self.links.len() / 2
    }
}
