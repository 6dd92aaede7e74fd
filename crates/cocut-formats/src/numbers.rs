//! Arrays whose number type is determined by the input file.

use std::any::Any;
use std::borrow::Cow;

use cocut_flow::{Capacity, Total};
use ndarray::{ArrayD, ArrayRefD};

use crate::Error;

/// The capacity and cost types of the solvers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NumberType {
    I32,
    I64,
    F32,
    F64,
}

impl NumberType {
    /// The narrowest type that holds all these named arrays exactly.
    ///
    /// Integral values get an integer type even if stored as floats, since integer sums are exact.
    pub fn find_narrowest(arrays: &[(&str, &Numbers)]) -> Result<Self, Error> {
        let maxima: Vec<_> = arrays.iter().map(|(_, array)| array.find_max_integer()).collect();
        let all_below = |limit: u64| maxima.iter().all(|max| max.is_some_and(|max| max < limit));
        if all_below(i32::INFINITE as u64) {
            return Ok(Self::I32);
        } else if all_below(i64::INFINITE as u64) {
            return Ok(Self::I64);
        }
        let mut float_type = Self::F32;
        for (&(name, array), max) in arrays.iter().zip(maxima) {
            match (array, max) {
                (Numbers::I64(_), Some(max)) if max > 1 << 53 => {
                    let rule = "integers must be below 2^63 - 1, or at most 2^53 beside fractions";
                    return Err(Error::array(name, format!("{rule}, got {max}")));
                }
                (Numbers::F32(_), _) | (Numbers::I32(_) | Numbers::I64(_), Some(..0x100_0000)) => {}
                _ => float_type = Self::F64,
            }
        }
        Ok(float_type)
    }
}

/// An array from a file, in row-major order. Integers are always finite, even `MAX`.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs)]
pub enum Numbers {
    I32(ArrayD<i32>),
    I64(ArrayD<i64>),
    F32(ArrayD<f32>),
    F64(ArrayD<f64>),
}

/// Evaluates an expression on the payload of an enum with a variant for each [`NumberType`].
macro_rules! for_any_type {
    ($enum:ident, $value:expr, $inner:pat => $body:expr $(, $($other_arms:tt)+)?) => {
        match $value {
            $enum::I32($inner) => $body,
            $enum::I64($inner) => $body,
            $enum::F32($inner) => $body,
            $enum::F64($inner) => $body,
            $($($other_arms)+)?
        }
    };
}

/// Builds the variant of such an enum for a [`NumberType`], from a payload that is generic in it.
macro_rules! make_variant {
    ($enum:ident, $type:expr, $payload:expr) => {
        match $type {
            $crate::NumberType::I32 => $enum::I32($payload),
            $crate::NumberType::I64 => $enum::I64($payload),
            $crate::NumberType::F32 => $enum::F32($payload),
            $crate::NumberType::F64 => $enum::F64($payload),
        }
    };
}
pub(crate) use {for_any_type, make_variant};

impl Numbers {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        for_any_type!(Self, self, array => array.shape())
    }

    /// Converts the array to `C`, which should hold its values. Infinity becomes `C::INFINITE`.
    #[inline(never)]
    pub fn into_array<C: Capacity>(self) -> ArrayD<C> {
        let shape = self.shape().to_vec();
        ArrayD::from_shape_vec(shape, self.into_vec()).expect("the element count is unchanged")
    }

    /// Like [`into_array`](Self::into_array), flattened in row-major order.
    #[inline(never)]
    pub(crate) fn into_vec<C: Capacity>(self) -> Vec<C> {
        for_any_type!(Self, self, array => {
            let mut values = into_row_major(array);
            // An `i64` that `f64` would round fits only `i64`, and so is never converted.
            match (&mut values as &mut dyn Any).downcast_mut() {
                Some(same_type) => std::mem::take(same_type),
                None => values.iter().map(|value| C::from_f64(value.to_f64())).collect(),
            }
        })
    }

    /// The maximum finite magnitude, if every value is an integer or infinite.
    fn find_max_integer(&self) -> Option<u64> {
        let update = |max: u64, value: f64| match value {
            f64::INFINITY => Some(max),
            _ => (value.fract() == 0.0).then(|| max.max(value.abs() as u64)),
        };
        match self {
            Self::I32(a) => {
                Some(to_row_major(a).iter().fold(0, |m, v| v.unsigned_abs().max(m)).into())
            }
            Self::I64(a) => Some(to_row_major(a).iter().fold(0, |m, v| v.unsigned_abs().max(m))),
            Self::F32(a) => to_row_major(a).iter().map(|&value| value.into()).try_fold(0, update),
            Self::F64(a) => to_row_major(a).iter().copied().try_fold(0, update),
        }
    }
}

/// Loops over slices compile to far less code than `ndarray`'s do for a dynamic number of axes.
#[inline(never)]
pub(crate) fn to_row_major<T: Copy>(array: &ArrayRefD<T>) -> Cow<'_, [T]> {
    array.as_slice().map_or_else(|| array.iter().copied().collect(), Cow::Borrowed)
}

/// Reuses the array's allocation if it is in row-major order.
fn into_row_major<T: Copy>(array: ArrayD<T>) -> Vec<T> {
    if !array.is_standard_layout() {
        return to_row_major(&array).into_owned();
    }
    // A sliced array uses only a part of its allocation.
    let (length, (mut values, offset)) = (array.len(), array.into_raw_vec_and_offset());
    values.drain(..offset.unwrap_or(0));
    values.truncate(length);
    values
}

#[test]
fn number_type_is_the_narrowest_exact_one() {
    use NumberType::{F32, F64, I32, I64};
    use ndarray::arr1;

    let i64s = |value| Numbers::I64(arr1(&[value]).into_dyn());
    let f32s = |value| Numbers::F32(arr1(&[value]).into_dyn());
    let f64s = |value| Numbers::F64(arr1(&[value]).into_dyn());
    for (first, second, expected) in [
        (i64s(-7), f64s(f64::INFINITY), Some(I32)),
        (i64s(i32::MAX.into()), f32s(2.0), Some(I64)),
        (i64s(3), f32s(0.5), Some(F32)),
        (i64s((1 << 24) + 1), f32s(0.5), Some(F64)),
        (f64s(3.0), f32s(0.5), Some(F64)),
        (i64s(3), f64s(0.5), Some(F64)),
        (i64s(3), f64s(1e20), Some(F64)),
        (i64s((1 << 53) + 1), f64s(0.5), None),
        (i64s(i64::MAX), i64s(0), None),
    ] {
        assert_eq!(NumberType::find_narrowest(&[("a", &first), ("b", &second)]).ok(), expected);
    }
}
