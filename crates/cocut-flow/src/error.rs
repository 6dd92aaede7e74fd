//! Errors, and the nodes and arcs that they refer to.

use std::fmt;

use cocut_core::memory::OutOfMemory;
use cocut_core::progress::Stopped;

use crate::{Capacity, ErrorKind};

/// Why a problem was rejected or not solved.
///
/// An edit that fails has no effect.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A capacity is NaN or minus infinity.
    #[error("the capacity of {place} is {value}")]
    NotANumber {
        /// Where the capacity is.
        place: Place,
        /// The capacity.
        value: f64,
    },
    /// An arc between two nodes has a negative capacity.
    #[error("the capacity of {place} is {value}; only terminal capacities may be negative")]
    NegativeCapacity {
        /// Where the capacity is.
        place: Place,
        /// The capacity.
        value: f64,
    },
    /// Flow could exceed the capacity type.
    #[error(
        "the capacities at {place} are too large for {capacity_type}; {}",
        wider.map_or("scale them down".into(), |wider| format!("use {wider}"))
    )]
    Overflow {
        /// Where the capacities are.
        place: Place,
        /// The type in use.
        capacity_type: &'static str,
        /// The wider type to use, if there is one.
        wider: Option<&'static str>,
    },
    /// Infinite capacities join the source to the sink.
    #[error("no finite cut: infinite capacities join the source to the sink through {place}")]
    NoFiniteCut {
        /// A node on the infinite path.
        place: Place,
    },
    /// A node index is out of range.
    #[error("node {node} is out of range 0..{node_count}")]
    NoSuchNode {
        /// The index.
        node: usize,
        /// How many nodes there are.
        node_count: usize,
    },
    /// An edit names two nodes that no edge joins.
    #[error("no edge joins nodes {tail} and {head}")]
    NoSuchEdge {
        /// One node.
        tail: usize,
        /// The other.
        head: usize,
    },
    /// An array or an offset does not fit the graph.
    #[error("{what} has shape {found:?}, expected {expected:?}")]
    Shape {
        /// Which argument.
        what: String,
        /// The shape it needs.
        expected: Vec<usize>,
        /// The shape it has.
        found: Vec<usize>,
    },
    /// The problem is past a size limit.
    #[error("{count} {what} exceed the limit of {limit}")]
    TooLarge {
        /// The name of the quantity.
        what: &'static str,
        /// Its value.
        count: u128,
        /// Its maximum.
        limit: u128,
    },
    /// The system refused the memory.
    #[error("could not allocate {bytes} bytes")]
    OutOfMemory {
        /// The size of the request.
        bytes: usize,
    },
    /// An option or argument cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The observer cancelled the solve. The next solve resumes from the current flow.
    #[error("stopped by the observer")]
    Stopped,
    /// The certificate of optimality does not hold.
    #[error("the cut is not optimal: {0}")]
    NotOptimal(String),
}

impl From<OutOfMemory> for Error {
    fn from(OutOfMemory { bytes }: OutOfMemory) -> Self {
        Self::OutOfMemory { bytes }
    }
}

impl From<Stopped> for Error {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}

impl Error {
    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Overflow { .. } => ErrorKind::Overflow,
            Self::OutOfMemory { .. } | Self::TooLarge { .. } => ErrorKind::TooLarge,
            Self::Stopped => ErrorKind::Stopped,
            _ => ErrorKind::InvalidInput,
        }
    }

    pub(crate) fn overflow<C: Capacity>(place: Place) -> Self {
        Self::Overflow { place, capacity_type: C::NAME, wider: C::WIDER }
    }
}

/// A part of a graph. A grid node is named by its coordinates, any other by its index alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// A node and all its arcs.
    Node(Vec<usize>),
    /// The arc from the source to a node.
    Source(Vec<usize>),
    /// The arc from a node to the sink.
    Sink(Vec<usize>),
    /// The arc from one node to another.
    Arc(Vec<usize>, Vec<usize>),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |node: &[usize]| match node {
            [index] => format!("node {index}"),
            _ => format!("node {node:?}"),
        };
        match self {
            Self::Node(node) => write!(f, "{}", name(node)),
            Self::Source(node) => write!(f, "the arc from the source to {}", name(node)),
            Self::Sink(node) => write!(f, "the arc from {} to the sink", name(node)),
            Self::Arc(tail, head) => write!(f, "the arc from {} to {}", name(tail), name(head)),
        }
    }
}
