//! Validation of a graph's sizes, node indices and capacities.

use crate::{Capacity, Error, Place};

#[inline]
pub(crate) fn check_count(what: &'static str, count: usize, limit: usize) -> Result<(), Error> {
    if count > limit {
        return Err(Error::TooLarge { what, count: count as u128, limit: limit as u128 });
    }
    Ok(())
}

pub(crate) fn check_length(what: &str, found: usize, expected: usize) -> Result<(), Error> {
    if found != expected {
        return Err(Error::Shape {
            what: what.into(),
            expected: vec![expected],
            found: vec![found],
        });
    }
    Ok(())
}

#[inline]
pub(super) fn check_node(node: usize, node_count: usize) -> Result<(), Error> {
    if node < node_count { Ok(()) } else { Err(Error::NoSuchNode { node, node_count }) }
}

#[inline]
fn is_number<C: Capacity>(capacity: C) -> bool {
    C::EPSILON == 0.0 || capacity >= -C::LARGEST
}

#[inline]
pub(super) fn check_terminals<C: Capacity>(node: usize, source: C, sink: C) -> Result<(), Error> {
    if !is_number(source) {
        Err(make_capacity_error(Place::Source(vec![node]), source))
    } else if !is_number(sink) {
        Err(make_capacity_error(Place::Sink(vec![node]), sink))
    } else if source == C::INFINITE && sink == C::INFINITE {
        Err(Error::NoFiniteCut { place: Place::Node(vec![node]) })
    } else {
        Ok(())
    }
}

#[inline]
pub(super) fn check_edge<C: Capacity>(
    node_count: usize,
    tail: usize,
    head: usize,
    forward: C,
    backward: C,
) -> Result<(), Error> {
    check_node(tail.max(head), node_count)?;
    for (from, to, capacity) in [(tail, head, forward), (head, tail, backward)] {
        let is_valid = capacity >= C::ZERO;
        if !is_valid {
            return Err(make_capacity_error(Place::Arc(vec![from], vec![to]), capacity));
        }
    }
    Ok(())
}

#[cold]
fn make_capacity_error<C: Capacity>(place: Place, capacity: C) -> Error {
    let value = capacity.to_f64();
    if value.is_finite() {
        Error::NegativeCapacity { place, value }
    } else {
        Error::NotANumber { place, value }
    }
}

/// The sum of two capacities, which is infinite if either is; `None` if it overflows.
pub(super) fn add_capacities<C: Capacity>(a: C, b: C) -> Option<C> {
    if a == C::INFINITE || b == C::INFINITE {
        return Some(C::INFINITE);
    }
    C::from_total(a.total() + b.total())
}
