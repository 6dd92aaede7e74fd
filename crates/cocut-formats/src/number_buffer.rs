//! Collects the numbers of a text file, and widens their type when a value needs it.

use ndarray::Array1;

use crate::Numbers;

pub enum NumberBuffer {
    /// Excludes `i32::MAX`, which the solvers treat as infinity.
    I32(Vec<i32>),
    I64(Vec<i64>),
    F64(Vec<f64>),
}

impl Default for NumberBuffer {
    fn default() -> Self {
        Self::I32(Vec::new())
    }
}

impl NumberBuffer {
    #[inline]
    pub fn push_integer(&mut self, value: i64) -> Result<(), String> {
        let fits_i32 = value.unsigned_abs() < i32::MAX as u64;
        match self {
            Self::I32(values) if fits_i32 => values.push(value as i32),
            Self::I32(values) => *self = Self::I64(widen_and_push(values, value)),
            Self::I64(values) => values.push(value),
            Self::F64(values) => values.push(convert_to_f64(value)?),
        }
        Ok(())
    }

    /// `value` must be finite. An integral value such as `4.0` does not widen the type to `f64`.
    pub fn push_float(&mut self, value: f64) -> Result<(), String> {
        match self {
            Self::F64(values) => values.push(value),
            _ if value.fract() == 0.0 && value.abs() < 9e18 => self.push_integer(value as i64)?,
            Self::I32(values) => *self = Self::F64(widen_and_push(values, value)),
            Self::I64(values) => {
                let values = values.iter().copied().map(convert_to_f64).chain([Ok(value)]);
                *self = Self::F64(values.collect::<Result<_, _>>()?);
            }
        }
        Ok(())
    }

    pub fn into_numbers(self) -> Numbers {
        match self {
            Self::I32(values) => Numbers::I32(Array1::from(values).into_dyn()),
            Self::I64(values) => Numbers::I64(Array1::from(values).into_dyn()),
            Self::F64(values) => Numbers::F64(Array1::from(values).into_dyn()),
        }
    }
}

#[cold]
fn widen_and_push<W: From<i32>>(narrow: &[i32], last: W) -> Vec<W> {
    narrow.iter().map(|&value| value.into()).chain([last]).collect()
}

fn convert_to_f64(integer: i64) -> Result<f64, String> {
    let (float, magnitude) = (integer as f64, integer.abs());
    let message = || format!("{magnitude} would be rounded to f64, as the file also has fractions");
    (float as i128 == integer.into()).then_some(float).ok_or_else(message)
}
