//! Pair costs.

use std::fmt;

use cocut_flow::Total;
use ndarray::Array2;

use super::distance::Distance;
use super::unary::UnaryTable;
use crate::cost::{CostStats, is_valid_cost, scan_costs};
use crate::error::check_shape;
use crate::{Cost, Error, Label, Result, Structure, Wide};

type Function<'a, C> = Box<dyn Fn(usize, usize, Label, Label) -> C + Send + Sync + 'a>;

/// Maps an edge's index, its two variables and their labels to a cost.
type EdgeFunction<'a, W> = Box<dyn Fn(usize, [usize; 2], Label, Label) -> W + Send + Sync + 'a>;

/// The cost of labels `a` and `b` at an edge's first and second variable, before its weight.
#[non_exhaustive]
pub enum Pairwise<'a, C> {
    /// This cost if `a != b`, and otherwise zero.
    Potts(C),
    /// This slope times `|a - b|`.
    Linear(C),
    /// This coefficient times `(a - b)²`.
    Quadratic(C),
    /// `min(slope · |a - b|, cap)`.
    TruncatedLinear {
        /// The cost of a difference of 1.
        slope: C,
        /// The highest cost.
        cap: C,
    },
    /// `min(slope · (a - b)², cap)`.
    TruncatedQuadratic {
        /// The cost of a difference of 1.
        slope: C,
        /// The highest cost.
        cap: C,
    },
    /// `table[[a, b]]`. A table of one of the forms above is detected, and uses the same fast
    /// paths.
    Table(Array2<C>),
    /// A table for each edge, with a row for each label of its first variable.
    PerEdge(Vec<Array2<C>>),
    /// See [`from_fn`](Self::from_fn).
    Function(Function<'a, C>),
}

impl<'a, C: Cost> Pairwise<'a, C> {
    /// Computes `cost(p, q, a, b)` on demand, for label `a` at variable `p` and `b` at `q`.
    ///
    /// `cost` must be deterministic. If it ignores `p` and `q`, a table is much faster.
    pub fn from_fn(cost: impl Fn(usize, usize, Label, Label) -> C + Send + Sync + 'a) -> Self {
        Self::Function(Box::new(cost))
    }

    pub(super) fn into_prior(
        self,
        structure: &Structure,
        unary: &UnaryTable<'_, C::Wide>,
    ) -> Result<Prior<'a, C::Wide>> {
        let labels = unary.max_count;
        let distance = |squared, slope: C, cap: C| {
            if let Some(invalid) = [slope, cap].into_iter().find(|&cost| !is_valid_cost(cost)) {
                let place = "the pair cost".into();
                return Err(Error::NotANumber { place, value: invalid.to_f64() });
            }
            Distance::new(squared, slope.widen(), cap.widen(), labels).map(Prior::Distance)
        };
        match self {
            Self::Potts(cost) if cost < C::ZERO => {
                let get_cost = move |_, _, a, b| if a == b { C::ZERO } else { cost }.widen();
                Ok(Prior::Function(Box::new(get_cost)))
            }
            Self::Potts(cost) => distance(false, cost, cost),
            Self::Linear(slope) => distance(false, slope, C::INFINITE),
            Self::Quadratic(slope) => distance(true, slope, C::INFINITE),
            Self::TruncatedLinear { slope, cap } => distance(false, slope, cap),
            Self::TruncatedQuadratic { slope, cap } => distance(true, slope, cap),
            Self::Table(table) => {
                let table = Table::new(&table, [labels; 2], "the pair costs")?;
                let fitted = Distance::fit(&table.costs, labels, C::EPSILON);
                Ok(Prior::Table(table, fitted))
            }
            Self::PerEdge(given) => {
                check_shape("the list of tables", &[given.len()], &[structure.edge_count()])?;
                let mut shapes: Vec<[usize; 2]> = given.iter().map(|t| t.dim().into()).collect();
                structure.visit_edges(0..given.len(), |edge, p, q| {
                    shapes[edge] = [unary.count(p), unary.count(q)];
                });
                let tables =
                    given.into_iter().zip(shapes).enumerate().map(|(edge, (table, shape))| {
                        Table::new(&table, shape, format_args!("the table of edge {edge}"))
                    });
                tables.collect::<Result<_, _>>().map(Prior::PerEdge)
            }
            Self::Function(cost) => {
                Ok(Prior::Function(Box::new(move |_, [p, q], a, b| cost(p, q, a, b).widen())))
            }
        }
    }
}

impl<C> fmt::Debug for Pairwise<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pairwise").finish_non_exhaustive()
    }
}

/// Validated pair costs.
pub enum Prior<'a, W> {
    Distance(Distance<W>),
    /// With the distance that it equals up to rounding, if there is one.
    Table(Table<W>, Option<Distance<W>>),
    PerEdge(Vec<Table<W>>),
    Function(EdgeFunction<'a, W>),
}

pub struct Table<W> {
    pub costs: Vec<W>,
    pub columns: usize,
    pub stats: CostStats,
}

impl<W: Wide> Table<W> {
    fn new<C: Cost<Wide = W>>(
        table: &Array2<C>,
        shape: [usize; 2],
        name: impl fmt::Display,
    ) -> Result<Self> {
        if table.shape() != shape {
            check_shape(&name.to_string(), table.shape(), &shape)?;
        }
        let (costs, columns) =
            (table.iter().map(|cost| cost.widen()).collect::<Vec<W>>(), shape[1]);
        let (largest, any_infinite) = scan_costs(&costs).map_err(|index| Error::NotANumber {
            place: format!("entry [{}, {}] of {name}", index / columns, index % columns),
            value: Total::to_f64(costs[index]),
        })?;
        let any_negative = costs.iter().any(|&cost| cost < W::ZERO);
        let stats = CostStats { max: largest, total: largest, any_infinite, any_negative };
        Ok(Self { costs, columns, stats })
    }

    #[inline(always)]
    pub fn cost(&self, a: Label, b: Label) -> W {
        self.costs[a as usize * self.columns + b as usize]
    }
}

impl<W: Wide> Prior<'_, W> {
    /// The prior as a function of the labels' distance, up to the rounding of a float table.
    pub fn distance(&self) -> Option<Distance<W>> {
        match self {
            Self::Distance(distance) => Some(*distance),
            Self::Table(_, fitted) => *fitted,
            _ => None,
        }
    }

    /// The statistics of the unweighted costs. A function stores no costs.
    pub fn get_stored_stats(&self) -> CostStats {
        let mut stats = CostStats::default();
        match self {
            Self::Distance(distance) => stats.include(distance.cap),
            Self::Table(table, _) => stats = table.stats,
            Self::PerEdge(tables) => {
                stats = tables.iter().map(|t| t.stats).fold(stats, CostStats::merge)
            }
            Self::Function(_) => {}
        }
        stats
    }

    /// Whether all edges have the same unweighted costs.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Distance(_) | Self::Table(..))
    }
}
