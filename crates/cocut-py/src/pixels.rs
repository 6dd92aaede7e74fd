//! Photos and masks in memory, as the Python class `Pixels` holds them, and pictures in results.

use cocut::image::{self, ColorPixel, Metadata, Raster, Samples};
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{Fields, fields};
use crate::arrays::to_numpy;
use crate::failure::{Failure, Result};
use crate::memory::check_memory;

/// A `from_samples` function of the library: width, height, channel count and samples.
type Constructor<P> = fn(usize, usize, usize, Samples) -> Result<Raster<P>, image::Error>;

/// Copies `(samples, icc_profile, dpi)`, where `samples` has shape (H, W) or (H, W, channels).
pub fn read_pixels<P>(pixels: &Bound<PyAny>, from_samples: Constructor<P>) -> Result<Raster<P>> {
    let (array, icc_profile, dpi): (Bound<PyUntypedArray>, Option<Vec<u8>>, _) =
        pixels.extract()?;
    let (height, width) = (array.shape()[0], array.shape()[1]);
    let channel_count = array.shape().get(2).copied().unwrap_or(1);
    // The library expands the samples to RGBA, and keeps 16-bit RGBA beside the 8-bit pixels.
    let sample_size = numpy::PyArrayDescrMethods::itemsize(&array.dtype());
    check_memory(&[(width * height, (channel_count + 4) * sample_size + 12)])?;
    let samples = copy_samples(&array, Samples::U8)
        .or_else(|| copy_samples(&array, Samples::U16))
        .or_else(|| copy_samples(&array, Samples::F32))
        .ok_or_else(|| Failure::invalid("samples must be contiguous uint8, uint16 or float32"))?;
    let raster = from_samples(width, height, channel_count, samples)?;
    Ok(raster.with_metadata(Metadata::new(icc_profile, dpi)))
}

fn copy_samples<T: Element>(
    array: &Bound<PyUntypedArray>,
    variant: fn(Vec<T>) -> Samples,
) -> Option<Samples> {
    array.cast::<PyArrayDyn<T>>().ok()?.to_vec().ok().map(variant)
}

/// The fields `picture`, `icc_profile` and `dpi`.
pub fn create_picture_fields<'py, P: ColorPixel>(
    py: Python<'py>,
    picture: &Raster<P>,
) -> Result<Fields<'py>> {
    let ((samples, channel_count), metadata) = (picture.to_samples(), picture.metadata());
    let shape = [picture.height(), picture.width(), channel_count];
    let samples = match samples {
        Samples::U8(values) => to_numpy(py, &shape, values).into_any(),
        Samples::U16(values) => to_numpy(py, &shape, values).into_any(),
        _ => unreachable!("`to_samples` returns 8 or 16 bits"),
    };
    fields!(py,
        picture: samples,
        icc_profile: metadata.icc_profile.as_deref().map(|bytes| PyBytes::new(py, bytes)),
        dpi: metadata.dpi.map(<(f64, f64)>::from),
    )
}
