//! NumPy arrays of capacities, costs, edges and results.

use std::borrow::Cow;

use cocut::flow::Total;
use ndarray::{ArrayD, ArrayViewD};
use numpy::{Element, IntoPyArray, PyArrayDyn, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::failure::{Failure, Result};

pub type Array<'py, T> = Bound<'py, PyArrayDyn<T>>;

/// NumPy arrays of capacities or costs, which all have the same number type.
pub type Numbers<'py> = Vec<Bound<'py, PyAny>>;

/// One of the four types that the solvers take.
pub trait Number: cocut::mrf::Cost + Element {}

impl<C: cocut::mrf::Cost + Element> Number for C {}

/// Evaluates `$body` with `$C` as the number type of `$arrays`, and `$arrays` rebound to views.
macro_rules! dispatch_dtype {
    ($arrays:ident, $C:ident => $body:expr) => {
        $crate::arrays::dispatch_dtype!($arrays, $C => $body; i32 i64 f32 f64)
    };
    ($arrays:ident, $C:ident => $body:expr; $($type:ty)*) => {
        match $arrays.first() {
            $(Some(first) if first.is_instance_of::<numpy::PyArrayDyn<$type>>() => {
                type $C = $type;
                let borrowed = $crate::arrays::Borrowed::<$C>::new(&$arrays)?;
                let $arrays = borrowed.views();
                $body
            })*
            _ => Err($crate::failure::Failure::invalid("the arrays have no solver dtype")),
        }
    };
}
pub(crate) use dispatch_dtype;

/// Row-major arrays of one type, borrowed for a call.
pub struct Borrowed<'py, C: Element>(Vec<PyReadonlyArrayDyn<'py, C>>);

impl<'py, C: Number> Borrowed<'py, C> {
    pub fn new(arrays: &[Bound<'py, PyAny>]) -> Result<Self> {
        let borrow = |array: &Bound<'py, PyAny>| Ok(array.extract()?);
        arrays.iter().map(borrow).collect::<Result<_>>().map(Self)
    }

    pub fn views(&self) -> Vec<ArrayViewD<'_, C>> {
        // NumPy may give an empty array zero strides, which an owned copy must not have.
        let views = self.0.iter().map(|array| array.as_array());
        views.map(|view| ArrayViewD::from_shape(view.shape(), &[]).unwrap_or(view)).collect()
    }
}

/// Fails on an integer type's largest value: to the solvers it is infinite, and to NumPy it is not.
pub fn check_finite<C: Number>(arrays: &[ArrayViewD<C>]) -> Result<()> {
    // Without an early exit, the loop is vectorised.
    let has_max = |array| as_slice(array).iter().fold(false, |any, &c| any | (c == C::INFINITE));
    if C::EPSILON == 0.0 && arrays.iter().any(has_max) {
        let message = format!("integers must be below {}; use floats for inf", C::INFINITE);
        return Err(Failure::overflow(message));
    }
    Ok(())
}

pub fn as_slice<'a, T>(array: &ArrayViewD<'a, T>) -> &'a [T] {
    array.to_slice().expect("the Python layer passes row-major arrays")
}

/// Returns `values`, or its only element repeated `len` times.
pub fn broadcast<T: Copy>(values: &[T], len: usize) -> Cow<'_, [T]> {
    match values {
        &[value] => vec![value; len].into(),
        _ => values.into(),
    }
}

/// The rows of an array of two columns.
pub fn as_rows<'a>(edges: &'a PyReadonlyArray2<i64>) -> Result<&'a [[i64; 2]]> {
    Ok(edges.as_slice().map_err(PyErr::from)?.as_chunks().0)
}

/// Fails unless every endpoint is in `0..nodes`, which makes a cast to an index lossless.
pub fn check_endpoints(edges: &[[i64; 2]], nodes: usize) -> Result<()> {
    let is_out_of_range = |ends: &[i64; 2]| ends.iter().any(|&end| end as u64 >= nodes as u64);
    let Some(index) = edges.iter().position(is_out_of_range) else { return Ok(()) };
    let [tail, head] = edges[index];
    let message =
        format!("edge {index} joins nodes {tail} and {head}, outside the range 0..{nodes}");
    Err(Failure::invalid(message))
}

pub fn to_index_pairs(edges: &[[i64; 2]], nodes: usize) -> Result<Vec<[usize; 2]>> {
    check_endpoints(edges, nodes)?;
    Ok(edges.iter().map(|ends| ends.map(|end| end as usize)).collect())
}

/// Moves row-major values into a NumPy array, without a copy.
pub fn to_numpy<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
    values: Vec<T>,
) -> Array<'py, T> {
    ArrayD::from_shape_vec(shape, values).expect("the values fill the shape").into_pyarray(py)
}

/// A flow or an energy, as an `int` if the costs are integers.
pub fn to_number<C: Number>(py: Python<'_>, total: impl Total) -> PyResult<Py<PyAny>> {
    match i64::try_from(total.to_i128()) {
        _ if C::EPSILON > 0.0 => total.to_f64().into_py_any(py),
        Ok(small) => small.into_py_any(py),
        Err(_) => total.to_i128().into_py_any(py),
    }
}
