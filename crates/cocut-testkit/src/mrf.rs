//! Small multi-label energies, and their minima by brute force.

pub mod mixed_scales;

use std::iter::zip;

use cocut_mrf::{Cost, Energy, Error, Label, Move, Pairwise, Structure, Unary};
use ndarray::Array2;
use proptest::collection::vec;
use proptest::prelude::*;

/// The cost of a forbidden label or label pair.
pub const FORBIDDEN: i32 = i32::MAX;

/// An energy on a 4-connected grid, in plain arrays.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The height and the width.
    pub shape: [usize; 2],
    /// A row of costs for each variable.
    pub unary: Array2<i32>,
    /// The cost of each pair of labels.
    pub table: Array2<i32>,
    /// The weights of the edges down from each variable, then of those to the right.
    pub weights: Vec<i32>,
    /// The cost of using each label.
    pub label_costs: Vec<i32>,
}

/// The kinds of pairwise term that [`problems`] generates.
#[derive(Clone, Copy, Debug)]
pub enum Prior {
    /// Potts, linear, truncated linear, or distances between points on a line.
    Metric,
    /// Symmetric, not negative, and zero for equal labels.
    SemiMetric,
    /// A convex function of the difference.
    Convex,
    /// An arbitrary table, with negative and forbidden entries.
    Any,
}

/// The representations of one problem, which exercise different code paths of the solvers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A grid with a shared table.
    Grid,
    /// A list of edges with a shared table.
    Graph,
    /// A list of edges, each with its own copy of the table.
    PerEdge,
    /// A grid with a function for the pair costs.
    Function,
}

impl Form {
    /// Every form.
    pub const ALL: [Self; 4] = [Self::Grid, Self::Graph, Self::PerEdge, Self::Function];
}

/// Problems of up to this shape and number of labels, with some forbidden labels.
pub fn problems(shape: [usize; 2], labels: usize, prior: Prior) -> impl Strategy<Value = Problem> {
    (1..=shape[0], 1..=shape[1], 1..=labels).prop_flat_map(move |(height, width, labels)| {
        let cost = || prop_oneof![30 => -9..20i32, 1 => Just(FORBIDDEN)];
        let count = height * width;
        let parts =
            (vec(cost(), count * labels), vec(cost(), labels * labels), vec(0..4, 2 * count));
        (parts, 0..3, 1..6i32, 1..30i32).prop_map(
            move |((unary, raw, weights), kind, slope, cap)| {
                let table = Array2::from_shape_fn((labels, labels), |(a, b)| {
                    let (gap, point) = (a.abs_diff(b) as i32, |index: usize| raw[index] % 11);
                    match (prior, kind) {
                        (Prior::Metric, 0) => (point(a) - point(b)).abs(),
                        (Prior::Metric, _) => cap.min(slope * gap),
                        (Prior::SemiMetric, 0) => {
                            gap.min(1) * point(a.min(b) * labels + a.max(b)).abs()
                        }
                        (Prior::SemiMetric, _) => cap.min(slope * gap * gap),
                        (Prior::Convex, 0) => slope * gap,
                        (Prior::Convex, 1) => slope * gap * gap,
                        (Prior::Convex, _) => (a as i32 - b as i32 - 1).pow(2) - cap,
                        (Prior::Any, _) => raw[a * labels + b],
                    }
                });
                let unary = Array2::from_shape_fn((count, labels), |(p, l)| unary[p * labels + l]);
                let (shape, label_costs) = ([height, width], vec![0; labels]);
                Problem { shape, unary, table, weights, label_costs }
            },
        )
    })
}

/// Every labelling of variables with these `label_counts`. The first variable changes fastest.
pub fn list_labellings(label_counts: &[usize]) -> impl Iterator<Item = Vec<Label>> {
    (0..label_counts.iter().product()).map(|mut index: usize| {
        label_counts.iter().map(|count| (index % count, index /= count).0 as Label).collect()
    })
}

impl Problem {
    /// Each edge's ends and weight.
    pub fn edges(&self) -> impl Iterator<Item = ([usize; 2], i32)> {
        let (count, width) = (self.unary.nrows(), self.shape[1]);
        let down = (0..count - width).map(move |p| ([p, p + width], self.weights[p]));
        let inside = (0..count).filter(move |p| (p + 1) % width != 0);
        down.chain(inside.map(move |p| ([p, p + 1], self.weights[count + p])))
    }

    /// The energy in any cost type, on a grid or on the same edges as a general graph.
    pub fn energy<C: Cost>(&self, as_grid: bool) -> Result<Energy<'static, C>, Error> {
        self.energy_as(if as_grid { Form::Grid } else { Form::Graph }, 1.0)
    }

    /// The energy in any form, times `unit`. A power of two keeps sums exact.
    pub fn energy_as<C: Cost>(&self, form: Form, unit: f64) -> Result<Energy<'static, C>, Error> {
        let cast = |cost: i32| match cost {
            FORBIDDEN => C::INFINITE,
            _ => C::from_f64(f64::from(cost) * unit),
        };
        let (ends, weights): (Vec<_>, Vec<_>) = self.edges().unzip();
        let (structure, weights) = match form {
            Form::Grid | Form::Function => (Structure::grid(&self.shape)?, &self.weights),
            Form::Graph | Form::PerEdge => (Structure::graph(self.unary.nrows(), ends)?, &weights),
        };
        let table = self.table.mapv(cast);
        let pairwise = match form {
            Form::Grid | Form::Graph => Pairwise::Table(table),
            Form::PerEdge => Pairwise::PerEdge(vec![table; weights.len()]),
            Form::Function => Pairwise::from_fn(move |_, _, a, b| table[[a as usize, b as usize]]),
        };
        let weights = Vec::from_iter(weights.iter().map(|&weight| C::from_f64(weight.into())));
        Energy::new(structure, Unary::dense(self.unary.mapv(cast)), pairwise)?
            .with_weights(&weights)?
            .with_label_costs(&Vec::from_iter(self.label_costs.iter().copied().map(cast)))
    }

    /// The energy of a labelling, or `None` if it is forbidden.
    pub fn evaluate(&self, labels: &[Label]) -> Option<i64> {
        let unary = labels.iter().enumerate().map(|(p, &l)| (self.unary[[p, l as usize]], 1));
        let pairs = self.edges().map(|(ends, w)| (self.table[ends.map(|p| labels[p] as usize)], w));
        let used = (0..).zip(&self.label_costs).map(|(l, &c)| (c, labels.contains(&l).into()));
        let terms = unary.chain(pairs).chain(used).filter(|&(_, weight)| weight != 0);
        terms.map(|(cost, w)| (cost != FORBIDDEN).then(|| i64::from(cost) * i64::from(w))).sum()
    }

    /// The minimum energy when each variable takes one of its `choices`; `None` if infeasible.
    pub fn best_among(&self, choices: &[Vec<Label>]) -> Option<i64> {
        let counts = Vec::from_iter(choices.iter().map(Vec::len));
        let select = |(index, choices): (Label, &Vec<Label>)| choices[index as usize];
        let to_labels = |indices: Vec<_>| Vec::from_iter(zip(indices, choices).map(select));
        list_labellings(&counts).filter_map(|indices| self.evaluate(&to_labels(indices))).min()
    }

    /// The minimum energy in the move space of step `step` of `moves` from the labelling `current`.
    pub fn best_move(&self, moves: &dyn Move, step: usize, current: &[Label]) -> Option<i64> {
        let (count, mut proposals) = (self.unary.ncols(), current.to_vec());
        moves.propose(step, count, 0, current, &mut proposals);
        let is_valid = |from, to| to < count as Label && to != from;
        let choices = |(&from, to)| if is_valid(from, to) { vec![from, to] } else { vec![from] };
        self.best_among(&current.iter().zip(proposals).map(choices).collect::<Vec<_>>())
    }

    /// The global minimum energy; `None` if every labelling is forbidden.
    pub fn brute_force(&self) -> Option<i64> {
        self.best_among(&vec![(0..self.unary.ncols() as Label).collect(); self.unary.nrows()])
    }
}
