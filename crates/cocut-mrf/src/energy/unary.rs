//! Unary costs.

use std::fmt;
use std::ops::{Deref, Range};

use cocut_flow::{Capacity, Total};
use ndarray::{Array1, CowArray, Dimension, Ix1};

use crate::cost::sealed::Widen;
use crate::cost::{Costs, scan_costs, to_float};
use crate::error::{check_count, check_shape, ensure, product};
use crate::{Cost, Error, Label, Result, Structure, Wide};

/// The maximum label count of a variable. `f32` represents every label up to it exactly.
pub const MAX_LABELS: usize = 1 << 24;

/// The unary costs of an energy. An infinite one forbids that label of that variable.
pub struct Unary<'a, C: Cost> {
    pub(super) table: UnaryTable<'a, C::Wide>,
    pub(super) extent: Extent,
}

/// The constraint that the unary costs put on the number of variables.
pub enum Extent {
    Exactly(Vec<usize>),
    /// The maximum variable index and the maximum label of the sparse entries.
    MaxIndices(usize, Label),
    Any,
}

pub struct UnaryTable<'a, W: Wide> {
    costs: Costs<'a, W>,
    space: LabelSpace,
}

/// The label count of each variable. It does not depend on the cost type.
pub struct LabelSpace {
    /// The maximum label count.
    pub max_count: usize,
    /// The offset of each variable's costs, if the label counts differ.
    starts: Option<Vec<usize>>,
}

impl<W: Wide> Deref for UnaryTable<'_, W> {
    type Target = LabelSpace;

    #[inline(always)]
    fn deref(&self) -> &LabelSpace {
        &self.space
    }
}

impl<'a, C: Cost> Unary<'a, C> {
    /// An array or a view whose last axis is the label. The other axes are the grid's, or one for
    /// all variables. In row-major order it is not copied.
    pub fn dense<D: Dimension>(costs: impl Into<CowArray<'a, C, D>>) -> Self {
        let costs = costs.into();
        let (&labels, variables) = costs.shape().split_last().unwrap_or((&0, &[]));
        let extent = Extent::Exactly(variables.into());
        let table = UnaryTable {
            costs: C::wrap_array(costs.into_flat()),
            space: LabelSpace { max_count: labels, starts: None },
        };
        Self { table, extent }
    }

    /// Computes `cost(variable, label)` on demand. `cost` must be deterministic.
    pub fn from_fn(labels: usize, cost: impl Fn(usize, Label) -> C + Send + Sync + 'a) -> Self {
        let costs = Costs::Computed(Box::new(move |variable, label| cost(variable, label).widen()));
        let space = LabelSpace { max_count: labels, starts: None };
        Self { table: UnaryTable { costs, space }, extent: Extent::Any }
    }

    /// Costs that equal `default` except for the listed `(variable, label, cost)` entries.
    ///
    /// With an infinite `default`, only the listed labels are allowed. The last duplicate wins.
    pub fn sparse(
        labels: usize,
        default: C,
        entries: impl IntoIterator<Item = (usize, Label, C)>,
    ) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.reverse();
        entries.sort_by_key(|&(variable, label, _)| (variable, label));
        entries.dedup_by_key(|&mut (variable, label, _)| (variable, label));
        let highest = entries.iter().map(|entry| entry.1).max();
        let extent = entries.last().zip(highest).map(|(last, max)| Extent::MaxIndices(last.0, max));
        let cost = move |variable, label| {
            let index =
                entries.binary_search_by_key(&(variable, label), |entry| (entry.0, entry.1));
            index.map_or(default, |index| entries[index].2)
        };
        Self { extent: extent.unwrap_or(Extent::Any), ..Self::from_fn(labels, cost) }
    }

    /// A row of costs for each variable, which has as many labels as its row has entries.
    pub fn ragged<R: AsRef<[C]>>(rows: impl IntoIterator<Item = R>) -> Self {
        let (mut costs, mut starts, mut labels) = (Vec::new(), vec![0], 1);
        for row in rows {
            costs.extend_from_slice(row.as_ref());
            starts.push(costs.len());
            labels = labels.max(row.as_ref().len());
        }
        let variables = starts.len() - 1;
        let starts = (costs.len() / labels != variables).then_some(starts);
        let table = UnaryTable {
            costs: C::wrap_array(Array1::from(costs).into()),
            space: LabelSpace { max_count: labels, starts },
        };
        Self { table, extent: Extent::Exactly(vec![variables]) }
    }

    /// Validates the costs against `structure`, and returns their maximum finite magnitude.
    pub(super) fn check(&self, structure: &Structure) -> Result<f64> {
        let (variables, table) = (structure.variable_count(), &self.table);
        let labels = check_count("labels", table.max_count as u128, MAX_LABELS)?;
        ensure!(labels > 0, "unary costs: the label count must be at least 1, got 0");
        check_count("unary costs", product([variables, table.max_count]), usize::MAX >> 8)?;
        match self.extent {
            Extent::Exactly(ref shape) if *shape != [variables] => {
                let [found, expected] = [shape, structure.shape()].map(|s| [s, &[labels]].concat());
                check_shape("the unary costs", &found, &expected)?;
            }
            Extent::MaxIndices(p, label) => {
                ensure!(p < variables, "unary costs: variable {p} is out of range 0..{variables}");
                let count = labels as Label;
                ensure!(label < count, "unary costs: label {label} is out of range 0..{count}");
            }
            _ => {}
        }
        let stored = match &table.costs {
            Costs::Narrow(costs) => scan_costs(as_slice(costs)).ok(),
            Costs::Wide(costs) => scan_costs(as_slice(costs)).ok(),
            Costs::Computed(_) => None,
        };
        if let Some((largest, _)) = stored {
            return Ok(largest);
        }
        let mut row = Vec::new();
        (0..variables).try_fold(0.0, |max_magnitude, p| {
            let (magnitude, _) = scan_costs(table.row(p, &mut row)).map_err(|label| {
                let place =
                    format!("the cost of label {label} at {}", format_variable(structure, p));
                Error::NotANumber { place, value: row[label].to_f64() }
            })?;
            Ok(magnitude.max(max_magnitude))
        })
    }
}

/// Formats a variable for an error message, with its coordinates if it is on a grid.
pub fn format_variable(structure: &Structure, variable: usize) -> String {
    let shape = structure.shape();
    let along = |axis: usize| variable / shape[axis + 1..].iter().product::<usize>() % shape[axis];
    match shape.len() {
        1 => format!("variable {variable}"),
        axes => format!("variable {:?}", (0..axes).map(along).collect::<Vec<_>>()),
    }
}

impl<C: Cost> fmt::Debug for Unary<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unary").field("labels", &self.table.max_count).finish_non_exhaustive()
    }
}

#[inline(always)]
fn as_slice<'c, C>(costs: &'c CowArray<'_, C, Ix1>) -> &'c [C] {
    costs.as_slice().expect("a flattened array is contiguous")
}

impl LabelSpace {
    /// The number of labels of the first `variables` variables together.
    pub fn total_count(&self, variables: usize) -> usize {
        self.starts.as_ref().map_or(variables * self.max_count, |starts| starts[variables])
    }

    #[inline(always)]
    pub fn is_ragged(&self) -> bool {
        self.starts.is_some()
    }

    /// The range of a variable's costs in the flat array.
    #[inline(always)]
    pub fn span(&self, variable: usize) -> Range<usize> {
        match &self.starts {
            Some(starts) => starts[variable]..starts[variable + 1],
            None => variable * self.max_count..(variable + 1) * self.max_count,
        }
    }

    #[inline(always)]
    pub fn count(&self, variable: usize) -> usize {
        self.span(variable).len()
    }
}

impl<W: Wide> UnaryTable<'_, W> {
    #[inline(always)]
    pub fn cost(&self, variable: usize, label: Label) -> W {
        let index = self.span(variable).start + label as usize;
        match &self.costs {
            Costs::Narrow(costs) => costs[index].widen(),
            Costs::Wide(costs) => costs[index],
            Costs::Computed(cost) => cost(variable, label),
        }
    }

    /// Copies a variable's costs into `row`.
    #[inline]
    pub fn row<'r>(&self, variable: usize, row: &'r mut Vec<W>) -> &'r [W] {
        row.clear();
        let span = self.span(variable);
        match &self.costs {
            Costs::Narrow(costs) => {
                row.extend(as_slice(costs)[span].iter().map(|cost| cost.widen()))
            }
            Costs::Wide(costs) => row.extend_from_slice(&as_slice(costs)[span]),
            Costs::Computed(cost) => {
                row.extend((0..span.len()).map(|l| cost(variable, l as Label)))
            }
        }
        row
    }

    /// The first label of minimum cost. `row` is a scratch buffer.
    pub fn argmin(&self, variable: usize, row: &mut Vec<W>) -> Result<Label> {
        let row = self.row(variable, row);
        let min_cost = row.iter().fold(W::INFINITE, |min_cost, &cost| min_cost.lesser(cost));
        let label = row.iter().position(|&cost| cost == min_cost && cost != W::INFINITE);
        label.map(|label| label as Label).ok_or(Error::Infeasible { variable: Some(variable) })
    }

    /// Writes `convert(cost - minimum)` for each label, and returns the minimum cost.
    #[inline(always)]
    pub fn write_normalized<T>(
        &self,
        variable: usize,
        scratch: &mut Vec<W>,
        into: &mut [T],
        convert: impl Fn(f64) -> T,
    ) -> W {
        #[inline(always)]
        fn write<C: Capacity, T>(row: &[C], into: &mut [T], excess: impl Fn(C, C) -> T) -> C {
            let min_cost = row.iter().fold(C::INFINITE, |min_cost, &cost| min_cost.lesser(cost));
            into.iter_mut().zip(row).for_each(|(slot, &cost)| *slot = excess(cost, min_cost));
            min_cost
        }
        if let Costs::Narrow(costs) = &self.costs {
            let row = &as_slice(costs)[self.span(variable)];
            let min_cost = write(row, into, |cost, min| convert(to_float(cost) - min.to_f64()));
            return min_cost.widen();
        }
        write(self.row(variable, scratch), into, |cost, min_cost| {
            convert(if cost == W::INFINITE { f64::INFINITY } else { (cost - min_cost).to_f64() })
        })
    }
}
