//! A call's arguments, and its result's fields.

use std::fmt::Display;
use std::str::FromStr;

use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use strum::VariantArray;

use crate::failure::{Failure, Result};

/// Arguments by their Python names. One that is absent reads as `None`.
#[derive(FromPyObject)]
pub struct Arguments<'py>(Bound<'py, PyDict>);

impl<'py> Arguments<'py> {
    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    /// Reads one argument. An error names it.
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> Result<T> {
        let py = self.py();
        let value = self.0.get_item(name)?.unwrap_or_else(|| py.None().into_bound(py));
        value.extract::<T>().map_err(|error| {
            let error: PyErr = error.into();
            let message = format!("{name}: {}", error.value(py));
            // `OverflowError` is reserved for sums, which the caller retries in a wider dtype.
            match error.is_instance_of::<PyOverflowError>(py) {
                true => PyValueError::new_err(message).into(),
                false => PyErr::from_type(error.get_type(py), message).into(),
            }
        })
    }

    pub fn get_flag(&self, name: &str) -> Result<bool> {
        Ok(self.0.get_item(name)?.map_or(Ok(false), |value| value.is_truthy())?)
    }

    /// Parses a library enum by variant name.
    pub fn get_enum<T: FromStr + VariantArray + Display>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: String| text.parse().map_err(|_| reject_name(name, &text, T::VARIANTS));
        self.get::<Option<String>>(name)?.map(parse).transpose()
    }

    /// `memory_limit` in bytes.
    pub fn get_memory_limit(&self) -> Result<usize> {
        match self.get::<f64>("memory_limit")? {
            gigabytes if gigabytes > 0.0 => Ok((gigabytes * 1e9) as usize),
            other => Err(Failure::invalid(format!("memory_limit must be positive, got {other}"))),
        }
    }
}

pub fn reject_name(name: &str, text: &str, known: &[impl Display]) -> Failure {
    let known: Vec<_> = known.iter().map(|choice| format!("\"{choice}\"")).collect();
    Failure::invalid(format!("{name} must be one of {}, got {text:?}", known.join(", ")))
}

pub type Fields<'py> = Bound<'py, PyDict>;

/// Builds the fields of a result class: `fields!(py, labels: array)`. `solution { energy, stop }`
/// after `py,` copies fields under their Rust names, and `extend: other_fields,` in place of `py,`
/// adds to those.
macro_rules! fields {
    (@get $source:ident, stop) => { <&str>::from($source.stop) };
    (@get $source:ident, $name:ident) => { $source.$name };
    (extend: $fields:expr, $source:ident { $($copied:ident),+ } $($rest:tt)*) => {
        fields!(extend: $fields $(, $copied: fields!(@get $source, $copied))+ $($rest)*)
    };
    (extend: $fields:expr, $($name:ident: $value:expr),+ $(,)?) => {{
        let fields: $crate::arguments::Fields = $fields;
        $(fields.set_item(pyo3::intern!(fields.py(), stringify!($name)), $value)?;)+
        Ok(fields)
    }};
    ($py:expr, $($rest:tt)+) => { fields!(extend: pyo3::types::PyDict::new($py), $($rest)+) };
}
pub(crate) use fields;

/// Binds each name to the argument of that name: `extract!(arguments => seed, mu: f64)`.
macro_rules! extract {
    ($arguments:ident => $($name:ident $(: $type:ty)?),+) => {
        $(let $name $(: $type)? = $arguments.get(stringify!($name))?;)+
    };
}
pub(crate) use extract;
