//! The elements of a `.npy` array.

use std::io::{self, ErrorKind, Read, Write};

use ndarray::{ArrayD, ArrayViewD};

use super::header::{Header, write_header};
use crate::numbers::to_row_major;
use crate::text::quote_excerpt;
use crate::{Error, Numbers};

/// Reads an array of any integer, float or Boolean type of up to 64 bits.
///
/// `check_shape` can reject the array before any element is read.
pub fn read_npy(
    mut reader: impl Read,
    check_shape: impl FnOnce(&[usize]) -> Result<(), String>,
) -> Result<Numbers, Error> {
    let header = Header::read(&mut reader).map_err(Error::Invalid)?;
    check_shape(&header.shape).map_err(Error::Invalid)?;
    read_numbers(&header, &mut reader).map_err(Error::Invalid)
}

pub(super) fn read_numbers(header: &Header, data: &mut dyn Read) -> Result<Numbers, String> {
    use Numbers::{F32, F64, I32, I64};
    Ok(match header.dtype.trim_start_matches(['<', '>', '|', '=']) {
        "b1" | "u1" => I32(read_array(header, data, |bytes| u8::from_le_bytes(bytes).into())?),
        "i1" => I32(read_array(header, data, |bytes| i8::from_le_bytes(bytes).into())?),
        "u2" => I32(read_array(header, data, |bytes| u16::from_le_bytes(bytes).into())?),
        "i2" => I32(read_array(header, data, |bytes| i16::from_le_bytes(bytes).into())?),
        "i4" => I32(read_array(header, data, i32::from_le_bytes)?),
        "u4" => I64(read_array(header, data, |bytes| u32::from_le_bytes(bytes).into())?),
        "i8" => I64(read_array(header, data, i64::from_le_bytes)?),
        "u8" => {
            let array = read_array(header, data, i64::from_le_bytes)?;
            if let Some(&value) = array.iter().find(|&&value| value < 0) {
                return Err(format!("{} exceeds the limit of 2^63 - 2", value as u64));
            }
            I64(array)
        }
        "f2" => F32(read_array(header, data, |bytes| half::f16::from_le_bytes(bytes).into())?),
        "f4" => F32(read_array(header, data, f32::from_le_bytes)?),
        "f8" => F64(read_array(header, data, f64::from_le_bytes)?),
        _ => {
            let dtype = quote_excerpt(header.dtype.as_bytes());
            return Err(format!("dtype must be an integer or float of up to 64 bits, got {dtype}"));
        }
    })
}

fn read_array<T: Copy, const N: usize>(
    Header { dtype, is_fortran_order, shape }: &Header,
    data: &mut dyn Read,
    from_le_bytes: impl Fn([u8; N]) -> T,
) -> Result<ArrayD<T>, String> {
    let describe_error = |error: io::Error| match error.kind() {
        ErrorKind::UnexpectedEof => format!("too few elements for shape {shape:?}"),
        _ => error.to_string(),
    };
    let count: usize = shape.iter().product();
    let (mut values, mut buffer) = (Vec::new(), vec![[0; N]; count.min(1 << 14)]);
    while values.len() < count {
        buffer.truncate(count - values.len());
        data.read_exact(buffer.as_flattened_mut()).map_err(describe_error)?;
        // The allocation grows with the data read, since the declared shape is untrusted.
        if values.capacity() - values.len() < buffer.len() {
            let additional = (7 * values.len()).clamp(buffer.len(), count - values.len());
            values.try_reserve_exact(additional).map_err(|error| error.to_string())?;
        }
        if dtype.starts_with('>') {
            buffer.iter_mut().for_each(|bytes| bytes.reverse());
        }
        values.extend(buffer.iter().map(|&bytes| from_le_bytes(bytes)));
    }
    // Reading to the end also makes a zip archive verify its checksum.
    if data.read(&mut [0]).map_err(describe_error)? > 0 {
        return Err(format!("too many elements for shape {shape:?}"));
    }
    if *is_fortran_order && shape.len() > 1 && count > 0 {
        let column_major = std::mem::replace(&mut values, Vec::with_capacity(count));
        append_transposed(&mut values, &column_major, shape, 1);
    }
    Ok(ArrayD::from_shape_vec(&shape[..], values).expect("the element count was checked"))
}

/// Appends a column-major array in row-major order. `stride` is that of its first axis.
fn append_transposed<T: Copy>(output: &mut Vec<T>, input: &[T], shape: &[usize], stride: usize) {
    if let [length] = *shape {
        return output.extend((0..length).map(|index| input[index * stride]));
    }
    for index in 0..shape[0] {
        append_transposed(output, &input[index * stride..], &shape[1..], stride * shape[0]);
    }
}

/// An element type that [`write_npy`] accepts.
pub trait WritableElement: bytemuck::NoUninit {
    /// NumPy's kind and size in bytes, such as `f8`.
    const TYPE_CODE: &str;
}

macro_rules! impl_writable_element {
    ($($type:ty: $code:literal),*) => {
        $(impl WritableElement for $type { const TYPE_CODE: &str = $code; })*
    };
}
impl_writable_element!(bool: "b1", u8: "u1", u16: "u2", u32: "u4", u64: "u8", f32: "f4", f64: "f8");
impl_writable_element!(i8: "i1", i16: "i2", i32: "i4", i64: "i8");

/// Writes an array that `numpy.load` reads.
pub fn write_npy<T: WritableElement>(
    mut writer: impl Write,
    array: ArrayViewD<T>,
) -> io::Result<()> {
    write_header(&mut writer, T::TYPE_CODE, array.shape())?;
    writer.write_all(bytemuck::cast_slice(&to_row_major(&array)))
}
