//! Random energies. Costs are small, so that many labellings tie.

use std::array;
use std::iter::zip;

use proptest::collection::vec;
use proptest::prelude::*;

use super::{GridProblem, Problem, Term};

/// The kind of pair terms in a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairs {
    /// All are submodular.
    Submodular,
    /// Any tables.
    Any,
    /// Potts terms of either sign, with weak unary terms: roof duality leaves most unlabelled.
    SpinGlass,
}

/// Costs in `-size..=size`, of which `hard_percent` percent are infinite.
fn costs(size: i64, hard_percent: u32) -> impl Strategy<Value = Option<i64>> + Clone {
    (0..100u32, -size..=size)
        .prop_map(move |(kind, cost)| (kind + hard_percent < 100).then_some(cost))
}

fn unaries(pairs: Pairs, hard_percent: u32) -> impl Strategy<Value = [Option<i64>; 2]> + Clone {
    let cost = if pairs == Pairs::SpinGlass { costs(1, 0) } else { costs(9, hard_percent / 2) };
    [cost.clone(), cost]
}

fn tables(pairs: Pairs, hard_percent: u32) -> impl Strategy<Value = [Option<i64>; 4]> + Clone {
    let (cost, linear) = (costs(9, hard_percent), [-9..=9i64, -9..=9, -9..=9]);
    let inputs = (array::from_fn::<_, 4, _>(|_| cost.clone()), linear);
    inputs.prop_map(move |([a, b, c, d], [u, v, w])| match pairs {
        Pairs::Any => [a, b, c, d],
        Pairs::Submodular => {
            [Some(w), b.map(|b| b.abs() + v + w), c.map(|c| c.abs() + u + w), Some(u + v + w)]
        }
        Pairs::SpinGlass => [a.map(|_| 0), b.map(|_| u), c.map(|_| u), d.map(|_| 0)],
    })
}

/// Quadratic problems of 1 to `max_variables` variables, with repeated pairs and pairs of one
/// variable. Half of them have hard constraints, and a few of those forbid every labelling.
pub fn problems(max_variables: usize, pairs: Pairs) -> impl Strategy<Value = Problem> {
    (1..=max_variables, 0..2u32).prop_flat_map(move |(variables, has_hard)| {
        let pair = (0..variables, 0..variables, tables(pairs, 4 * has_hard));
        let terms = (vec(unaries(pairs, 4 * has_hard), variables), vec(pair, 0..=5 * variables));
        terms.prop_map(move |(unaries, pairs)| {
            let unaries = zip(0.., unaries).map(|(p, costs)| (vec![p], costs.to_vec()));
            let pairs = pairs.into_iter().map(|(p, q, costs)| (vec![p, q], costs.to_vec()));
            let terms = unaries.chain(pairs).map(|(variables, costs)| Term { variables, costs });
            Problem { variables, terms: terms.collect() }
        })
    })
}

/// Grid problems no larger than `max_shape`, with tables at each offset.
/// Half of them have hard constraints.
pub fn grid_problems(
    max_shape: &[usize],
    offsets: &[&[isize]],
    pairs: Pairs,
) -> impl Strategy<Value = GridProblem> + use<> {
    let shape: Vec<_> = max_shape.iter().map(|&len| len.div_ceil(2)..=len).collect();
    let offsets: Vec<Vec<isize>> = offsets.iter().map(|offset| offset.to_vec()).collect();
    (shape, 0..2u32).prop_flat_map(move |(shape, has_hard)| {
        let count: usize = shape.iter().product();
        let hard_percent = if count <= 20 { 4 * has_hard } else { has_hard };
        let layer = |offset| (Just(offset), vec(tables(pairs, hard_percent), count));
        let terms: Vec<_> = offsets.iter().cloned().map(layer).collect();
        (vec(unaries(pairs, hard_percent), count), terms).prop_map(move |(unaries, tables)| {
            GridProblem { shape: shape.clone(), unaries, tables }
        })
    })
}

/// Problems with a few terms on up to `max_arity` variables each.
/// Half of them have hard constraints.
pub fn polynomials(max_variables: usize, max_arity: usize) -> impl Strategy<Value = Problem> {
    (1..=max_variables, 0..2u32).prop_flat_map(move |(variables, has_hard)| {
        let term = vec(0..variables, 0..=max_arity).prop_flat_map(move |variables| {
            let costs = vec(costs(9, 15 * has_hard), 1 << variables.len());
            costs.prop_map(move |costs| Term { variables: variables.clone(), costs })
        });
        vec(term, 0..5).prop_map(move |terms| Problem { variables, terms })
    })
}
