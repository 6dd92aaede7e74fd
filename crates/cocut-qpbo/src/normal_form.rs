//! The public normal form and submodularity test.

use std::array;

use crate::cost::Sum;
use crate::pair::{Pair, PairSplit};
use crate::union_find::Flips;
use crate::{BinaryEnergy, TotalOf};

/// The same energy with its terms merged, and as much cost as possible moved from pair terms to
/// unary terms and from those to the constant. A cost of `None` is infinite.
///
/// No cost but the constant is negative. Each unary term has a zero, and so has each row and each
/// column of a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NormalForm<T> {
    /// The constant term, which is a lower bound.
    pub constant: Option<T>,
    /// Each variable's costs of `false` and `true`.
    pub unaries: Vec<[Option<T>; 2]>,
    /// The pairs that interact, each once and with its lower variable first.
    pub pairs: Vec<[usize; 2]>,
    /// Each pair's costs, indexed by the first variable's label and then the second's.
    pub tables: Vec<[[Option<T>; 2]; 2]>,
}

/// Whether one cut can minimise an energy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Submodularity {
    /// Every pair has `E(0,0) + E(1,1) <= E(0,1) + E(1,0)`.
    Submodular,
    /// It is submodular once the variables marked `true` exchange their two labels.
    AfterFlipping(Vec<bool>),
    /// Some cycle has an odd number of pairs that are not submodular, which no flips can change.
    Frustrated,
}

pub fn normal_form<E: BinaryEnergy>(energy: &E) -> NormalForm<TotalOf<E>> {
    let mut sums: Vec<_> = energy.unaries().collect();
    let (mut pairs, mut tables) = (Vec::new(), Vec::new());
    energy.for_each_pair(&mut |ends, table, _| {
        let split = PairSplit::new(table);
        split.add_unaries_to(&mut sums, ends);
        if !split.is_unary() {
            let cost =
                |a, b| if (a != b) == split.supermodular { Sum::ZERO } else { split.arcs[a] };
            pairs.push(ends);
            tables.push(array::from_fn(|a| array::from_fn(|b: usize| cost(a, b).get())));
        }
    });
    let constant = sums.iter().fold(energy.constant(), |sum, &[off, on]| sum + off.lesser(on));
    let unaries = sums.iter().map(|&[off, on]| [off, on].map(|c| c.minus(off.lesser(on)).get()));
    NormalForm { constant: constant.get(), unaries: unaries.collect(), pairs, tables }
}

pub fn submodularity<E: BinaryEnergy>(energy: &E) -> Submodularity {
    let mut pairs = Vec::new();
    energy.for_each_pair(&mut |ends, table, _| {
        let split = PairSplit::new(table);
        if !split.is_unary() {
            pairs.push(Pair::new(ends.map(|end| end as u32), [0; 2], split.supermodular));
        }
    });
    match Flips::new::<i32>(energy.variable_count(), &pairs) {
        Flips { is_submodular: false, .. } => Submodularity::Frustrated,
        Flips { flipped, .. } if flipped.contains(&true) => Submodularity::AfterFlipping(flipped),
        _ => Submodularity::Submodular,
    }
}

macro_rules! analyses {
    ($($energy:ident),*) => {$(
        impl<C: crate::Cost> crate::$energy<C> {
            /// The energy with its terms merged and normalised.
            pub fn normal_form(&self) -> NormalForm<C::Total> {
                normal_form(self)
            }

            /// Whether one cut can minimise the energy, judged after merging its terms.
            pub fn submodularity(&self) -> Submodularity {
                submodularity(self)
            }
        }
    )*};
}
analyses!(Energy, GridEnergy);
