//! A value for each node of a grid, stored or computed.

use std::fmt;
use std::sync::Arc;

use cocut_core::memory;
use ndarray::{ArcArray, Array, ArrayBase, ArrayView, Data, Dimension};

use super::index::flat_index;
use crate::{Capacity, Error};

/// One capacity for each node of a grid: an array, a constant or a function.
///
/// Arrays in row-major order are not copied. A slice or a `Vec` lists the nodes in that order.
/// A grid reads its values again whenever it needs them, so a function must give the same answer
/// every time.
#[derive(Clone)]
pub struct Values<'a, C>(Source<'a, C>);

type Fill<'a, C> = dyn Fn(&mut [usize], usize, &mut [C]) + Send + Sync + 'a;

#[derive(Clone)]
enum Source<'a, C> {
    Constant(C),
    Stored { data: Arc<dyn AsRef<[C]> + Send + Sync + 'a>, shape: Option<Vec<usize>> },
    Computed(Arc<Fill<'a, C>>),
}

impl<'a, C: Capacity> Values<'a, C> {
    /// Computes the value of each node from its coordinates.
    pub fn from_fn(value: impl Fn(&[usize]) -> C + Send + Sync + 'a) -> Self {
        Self(Source::Computed(Arc::new(move |index, axis, run| {
            for slot in run {
                *slot = value(index);
                index[axis] += 1;
            }
        })))
    }

    /// Computes values a run at a time, which lets the function use vector instructions.
    ///
    /// `fill` gets the coordinates of the run's first node. The run follows the last axis.
    pub fn from_rows(fill: impl Fn(&[usize], &mut [C]) + Send + Sync + 'a) -> Self {
        Self(Source::Computed(Arc::new(move |index, axis, run| {
            if axis + 1 == index.len() {
                return fill(index, run);
            }
            for slot in run.chunks_mut(1) {
                fill(index, slot);
                index[axis] += 1;
            }
        })))
    }

    fn from_stored(data: impl AsRef<[C]> + Send + Sync + 'a, shape: Option<Vec<usize>>) -> Self {
        Self(Source::Stored { data: Arc::new(data), shape })
    }

    fn from_array<S, D>(array: ArrayBase<S, D>) -> Self
    where
        S: Data<Elem = C> + Send + Sync + 'a,
        D: Dimension + 'a,
    {
        let shape = Some(array.shape().to_vec());
        if array.is_standard_layout() {
            Self::from_stored(RowMajor(array), shape)
        } else {
            Self::from_stored(RowMajor(array.as_standard_layout().into_owned()), shape)
        }
    }

    pub(super) fn check_shape(&self, what: impl fmt::Display, grid: &[usize]) -> Result<(), Error> {
        let Source::Stored { data, shape } = &self.0 else { return Ok(()) };
        let (expected, found) = match shape {
            Some(shape) => (grid.to_vec(), shape.clone()),
            None => (vec![grid.iter().product()], vec![(**data).as_ref().len()]),
        };
        if expected == found {
            Ok(())
        } else {
            Err(Error::Shape { what: what.to_string(), expected, found })
        }
    }

    /// The values of `scratch.len()` nodes from `start` along `axis`, in place or in `scratch`.
    #[inline]
    pub(super) fn read_run<'r>(
        &'r self,
        grid: &[usize],
        start: &mut [usize],
        axis: usize,
        scratch: &'r mut [C],
    ) -> &'r [C] {
        match &self.0 {
            Source::Constant(value) => scratch.fill(*value),
            Source::Computed(fill) => fill(start, axis, scratch),
            Source::Stored { data, .. } => {
                let data = &(**data).as_ref()[flat_index(start, grid)..];
                let stride: usize = grid[axis + 1..].iter().product();
                if stride == 1 {
                    return &data[..scratch.len()];
                }
                scratch.iter_mut().enumerate().for_each(|(i, slot)| *slot = data[i * stride]);
            }
        }
        scratch
    }
}

/// Visits the values at every `p` for which `p + offset` is on the grid, a run along the last axis
/// at a time, with the coordinates of the run's first node.
pub fn for_each_run<C: Capacity>(
    shape: &[usize],
    offset: &[isize],
    values: &Values<'_, C>,
    mut visit: impl FnMut(&[usize], &[C]) -> Result<(), Error>,
) -> Result<(), Error> {
    let ranges: Vec<_> = (offset.iter().zip(shape))
        .map(|(&d, &len)| (-d).max(0) as usize..len.saturating_sub(d.max(0) as usize))
        .collect();
    if ranges.iter().any(|range| range.is_empty()) {
        return Ok(());
    }
    let last = shape.len() - 1;
    let mut scratch = memory::zeroed(ranges[last].len())?;
    let mut start: Vec<usize> = ranges.iter().map(|range| range.start).collect();
    loop {
        let run = values.read_run(shape, &mut start, last, &mut scratch);
        start[last] = ranges[last].start;
        visit(&start, run)?;
        let Some(axis) = (0..last).rfind(|&axis| start[axis] + 1 < ranges[axis].end) else {
            return Ok(());
        };
        start[axis] += 1;
        (axis + 1..last).for_each(|axis| start[axis] = ranges[axis].start);
    }
}

struct RowMajor<S: Data, D>(ArrayBase<S, D>);

impl<S: Data, D: Dimension> AsRef<[S::Elem]> for RowMajor<S, D> {
    fn as_ref(&self) -> &[S::Elem] {
        self.0.as_slice().expect("the layout was checked")
    }
}

impl<C: Capacity> From<C> for Values<'_, C> {
    fn from(value: C) -> Self {
        Self(Source::Constant(value))
    }
}

impl<'a, C: Capacity> From<&'a [C]> for Values<'a, C> {
    fn from(values: &'a [C]) -> Self {
        Self::from_stored(values, None)
    }
}

impl<'a, C: Capacity> From<&'a Vec<C>> for Values<'a, C> {
    fn from(values: &'a Vec<C>) -> Self {
        values.as_slice().into()
    }
}

impl<C: Capacity> From<Vec<C>> for Values<'_, C> {
    fn from(values: Vec<C>) -> Self {
        Self::from_stored(values, None)
    }
}

impl<'a, C: Capacity, D: Dimension + 'a> From<ArrayView<'a, C, D>> for Values<'a, C> {
    fn from(array: ArrayView<'a, C, D>) -> Self {
        Self::from_array(array)
    }
}

impl<'a, C: Capacity, D: Dimension + 'a> From<&'a Array<C, D>> for Values<'a, C> {
    fn from(array: &'a Array<C, D>) -> Self {
        Self::from_array(array.view())
    }
}

impl<'a, C: Capacity, D: Dimension + 'a> From<Array<C, D>> for Values<'a, C> {
    fn from(array: Array<C, D>) -> Self {
        Self::from_array(array)
    }
}

impl<'a, C: Capacity, D: Dimension + 'a> From<ArcArray<C, D>> for Values<'a, C> {
    fn from(array: ArcArray<C, D>) -> Self {
        Self::from_array(array)
    }
}

impl<C> fmt::Debug for Values<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Values").finish_non_exhaustive()
    }
}
