//! The optimality certificate of a cut, from weak duality.
//!
//! For any pseudoflow, the edges of a cut cost at least the net flow into its sink side. So every
//! cut costs at least the sum over nodes of `min(source + net inflow, sink)`, and a cut that
//! attains this bound is minimal.

use crate::solver::Residual;
use crate::{Capacity, Cut, Edge, Error, Place, Total};

/// The number of rounding errors that the tolerance allows for each capacity and flow.
const MAX_ROUNDING_COUNT: f64 = 64.0;

impl<C: Capacity> Cut<'_, C> {
    /// Proves, from the capacities as they were given, that the flow is maximal and that both
    /// extreme cuts are minimal. It takes linear time.
    ///
    /// Integers must agree exactly. Floats may differ by rounding, in proportion to the flows and
    /// to the capacities that are cut; large capacities that are not used do not loosen the check.
    #[inline(never)]
    pub fn verify(&self) -> Result<(), Error> {
        let (source, sink) = self.solver.all_terminals();
        let sink_side = self.sink_side();
        let mut largest_sink_side = self.source_side();
        largest_sink_side.iter_mut().for_each(|side| *side = !*side);
        if let Some(node) = (0..source.len()).find(|&v| sink_side[v] && !largest_sink_side[v]) {
            return Err(Error::NotOptimal(format!("node {node} is on both sides")));
        }

        let bound = compute_lower_bound(self.solver, &source, &sink)?;
        let cost = |on_sink_side| compute_cut_cost(self.solver, &source, &sink, on_sink_side);
        let claims = [
            ("the flow is", Sum { value: self.flow, magnitude: 0.0 }),
            ("the smallest sink side costs", cost(&sink_side)?),
            ("the smallest source side costs", cost(&largest_sink_side)?),
        ];
        for (claim, sum) in claims {
            let tolerance = MAX_ROUNDING_COUNT * C::EPSILON * (sum.magnitude + bound.magnitude)
                + C::EPSILON.min(f64::EPSILON) * source.len() as f64 * sum.value.to_f64().abs();
            let agrees = (sum.value - bound.value).to_f64().abs() <= tolerance;
            if !agrees {
                let (value, bound) = (sum.value, bound.value);
                return Err(Error::NotOptimal(format!(
                    "{claim} {value}, but the bound is {bound}"
                )));
            }
        }
        Ok(())
    }
}

/// A sum, with the sum of its terms' magnitudes.
#[derive(Default)]
struct Sum<T> {
    value: T,
    magnitude: f64,
}

impl<T: Total> Sum<T> {
    fn add(&mut self, term: T) {
        self.value += term;
        self.magnitude += term.to_f64().abs();
    }
}

fn compute_lower_bound<C: Capacity>(
    solver: &dyn Residual<C>,
    source: &[C],
    sink: &[C],
) -> Result<Sum<C::Total>, Error> {
    let mut bound = Sum::default();
    let mut inflow = vec![C::Total::ZERO; source.len()];
    let mut violation = None;
    solver.for_each_edge(&mut |Edge { tail, head, forward, backward, flow }| {
        if !(-backward <= flow && flow <= forward) {
            let place = Place::Arc(vec![tail], vec![head]);
            violation = Some(format!("{place} carries {flow}, outside -{backward}..={forward}"));
        }
        inflow[head] += flow.total();
        inflow[tail] -= flow.total();
        bound.magnitude += flow.to_f64().abs();
    });
    if let Some(violation) = violation {
        return Err(Error::NotOptimal(violation));
    }
    for ((&source, &sink), inflow) in source.iter().zip(sink).zip(inflow) {
        bound.add(get_sink_flow(source, sink, inflow));
    }
    Ok(bound)
}

/// The maximum flow to the sink from a node with this net inflow.
pub(crate) fn get_sink_flow<C: Capacity>(source: C, sink: C, inflow: C::Total) -> C::Total {
    if source == C::INFINITE {
        sink.total()
    } else if sink == C::INFINITE {
        source.total() + inflow
    } else {
        (source.total() + inflow).lesser(sink.total())
    }
}

fn compute_cut_cost<C: Capacity>(
    solver: &dyn Residual<C>,
    source: &[C],
    sink: &[C],
    on_sink_side: &[bool],
) -> Result<Sum<C::Total>, Error> {
    let mut cost = Sum::default();
    let mut infinite = None;
    let mut add_cut_arc = |capacity: C, place: &dyn Fn() -> Place| {
        if capacity == C::INFINITE {
            infinite = Some(place());
        }
        cost.add(capacity.total());
    };
    for (node, &on_sink_side) in on_sink_side.iter().enumerate() {
        if on_sink_side {
            add_cut_arc(source[node], &|| Place::Source(vec![node]));
        } else {
            add_cut_arc(sink[node], &|| Place::Sink(vec![node]));
        }
    }
    solver.for_each_edge(&mut |Edge { tail, head, forward, backward, .. }| {
        if on_sink_side[head] && !on_sink_side[tail] {
            add_cut_arc(forward, &|| Place::Arc(vec![tail], vec![head]));
        } else if on_sink_side[tail] && !on_sink_side[head] {
            add_cut_arc(backward, &|| Place::Arc(vec![head], vec![tail]));
        }
    });
    match infinite {
        Some(place) => Err(Error::NotOptimal(format!("it contains {place}, which is infinite"))),
        None => Ok(cost),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A claimed solution of the graph source -5-> 0 -3-> 1 -5-> sink.
    struct Claim {
        edge_flow: i32,
        sink_side: [bool; 2],
    }

    impl Residual<i32> for Claim {
        fn sink_side(&self) -> Vec<bool> {
            self.sink_side.to_vec()
        }
        fn source_side(&self) -> Vec<bool> {
            self.sink_side.map(|side| !side).to_vec()
        }
        fn all_terminals(&self) -> (Vec<i32>, Vec<i32>) {
            (vec![5, 0], vec![0, 5])
        }
        fn for_each_edge(&self, visit: &mut dyn FnMut(Edge<i32>)) {
            visit(Edge { tail: 0, head: 1, forward: 3, backward: 0, flow: self.edge_flow });
        }
    }

    #[test]
    fn verify_accepts_only_an_optimal_flow_and_cut() {
        let passes = |flow, edge_flow, sink_side| {
            Cut { solver: &Claim { edge_flow, sink_side }, flow }.verify().is_ok()
        };
        assert!(passes(3, 3, [false, true]));
        assert!(!passes(4, 3, [false, true]), "wrong value");
        assert!(!passes(2, 2, [false, true]), "the flow is not maximal");
        assert!(!passes(3, 3, [true, true]), "the cut is not minimal");
        assert!(!passes(5, 5, [true, true]), "the flow exceeds the capacity");
    }
}
