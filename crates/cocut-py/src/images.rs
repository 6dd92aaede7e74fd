//! Images, which come as arrays or as paths.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use cocut::image::{
    self, Cutout, Mask, Photo, PhotoSource, Raster, Score, Scribbles, Truth, Volume, find_strokes,
    read_strokes,
};
use numpy::{Element, PyReadonlyArrayDyn, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rayon::prelude::*;

use crate::arguments::{Arguments, Fields, extract, fields};
use crate::arrays::{Array, to_numpy};
use crate::failure::Result;
use crate::memory::check_memory;
use crate::pixels::{create_picture_fields, read_pixels};
use crate::run::run;

/// An image from an array, or a file that is read once the GIL is released.
pub enum Input<T> {
    InMemory(T),
    File(PathBuf),
}

/// An image type that can be read from an array or a file.
pub trait Image: Clone + Send {
    fn open(path: &Path) -> Result<Self, image::Error>;
    /// Reads the Python class `Pixels` or `Volume`.
    fn from_tuple(tuple: &Bound<PyAny>) -> Result<Self>;
    fn element_count(&self) -> usize;
}

impl<'py, T: Image> FromPyObject<'_, 'py> for Input<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.is_instance_of::<PyTuple>() {
            true => Ok(Self::InMemory(T::from_tuple(&object)?)),
            false => Ok(Self::File(object.extract()?)),
        }
    }
}

impl<T: Image> Input<T> {
    /// Returns the number of pixels or voxels, or 0 if a file's header does not declare it.
    pub fn element_count(&self) -> usize {
        match self {
            Self::InMemory(image) => image.element_count(),
            Self::File(path) => image::declared_pixels(path).unwrap_or(0),
        }
    }

    pub fn get(&self) -> Result<Cow<'_, T>, image::Error> {
        match self {
            Self::InMemory(image) => Ok(Cow::Borrowed(image)),
            Self::File(path) => T::open(path).map(Cow::Owned),
        }
    }

    pub fn take(self) -> Result<T> {
        match self {
            Self::InMemory(image) => Ok(image),
            Self::File(path) => Ok(T::open(&path)?),
        }
    }

    pub fn take_all(inputs: Vec<Self>) -> Result<Vec<T>> {
        inputs.into_par_iter().map(Self::take).collect()
    }
}

impl PhotoSource for Input<Photo> {
    fn photo(&self) -> Result<Cow<'_, Photo>, image::Error> {
        self.get()
    }
}

fn copy_labels(array: &Bound<PyAny>) -> Result<Raster<u8>> {
    let array: PyReadonlyArrayDyn<u8> = array.extract()?;
    let (shape, labels) = (array.shape(), array.as_slice().map_err(PyErr::from)?);
    check_memory(&[(labels.len(), 2)])?;
    Ok(Raster::new(shape[1], shape[0], labels.to_vec())?)
}

fn read_volume(tuple: &Bound<PyAny>) -> Result<Volume> {
    let (values, spacing, affine): (PyReadonlyArrayDyn<f32>, Option<Vec<f64>>, Option<_>) =
        tuple.extract()?;
    check_memory(&[(values.len(), size_of::<f32>())])?;
    let mut volume = Volume::new(values.as_array().to_owned())?;
    if let Some(spacing) = spacing {
        volume = volume.with_spacing(&spacing)?;
    }
    if let Some(affine) = affine {
        volume = volume.with_affine(affine)?;
    }
    Ok(volume)
}

macro_rules! image {
    ($type:ty, $elements:ident, $tuple:ident => $convert:expr) => {
        impl Image for $type {
            fn open(path: &Path) -> Result<Self, image::Error> {
                <$type>::open(path)
            }

            fn from_tuple($tuple: &Bound<PyAny>) -> Result<Self> {
                $convert
            }

            fn element_count(&self) -> usize {
                self.$elements().len()
            }
        }
    };
}
image!(Photo, pixels, tuple => read_pixels(tuple, Photo::from_samples));
image!(Cutout, pixels, tuple => read_pixels(tuple, Cutout::from_samples));
image!(Mask, pixels, tuple => read_pixels(tuple, Mask::from_samples));
image!(Truth, pixels, tuple => read_pixels(tuple, Truth::from_samples));
image!(Volume, voxels, tuple => read_volume(tuple));

/// Scribbles as a painted image, or as labels from 1 with 0 for unlabelled pixels.
pub enum ScribbleInput {
    Painted(Input<Cutout>),
    Labels(Raster<u8>),
}

impl<'py> FromPyObject<'_, 'py> for ScribbleInput {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<PyUntypedArray>() {
            Ok(array) if array.ndim() == 2 => Ok(Self::Labels(copy_labels(&object)?)),
            _ => object.extract().map(Self::Painted),
        }
    }
}

impl ScribbleInput {
    /// Returns each scribbled pixel's label, or the index of its colour in `colors`.
    pub fn find(&self, photo: &Input<Photo>, colors: &[[u8; 3]]) -> Result<Raster<Option<u8>>> {
        Ok(match self {
            Self::Labels(labels) => labels.map(|label| (label > 0).then_some(label)),
            Self::Painted(Input::File(path)) => read_strokes(path, &*photo.get()?, colors)?,
            Self::Painted(Input::InMemory(image)) => find_strokes(image, &*photo.get()?, colors)?,
        })
    }

    /// `colors` are the background's and then the object's, so that the object is 1 either way.
    pub fn to_scribbles(&self, photo: &Input<Photo>, colors: [[u8; 3]; 2]) -> Result<Scribbles> {
        Ok(self.find(photo, &colors)?.map(|label| Some(label? == 1)))
    }

    pub fn read_colors(arguments: &Arguments) -> Result<[[u8; 3]; 2]> {
        Ok([arguments.get("background_color")?, arguments.get("object_color")?])
    }
}

/// Converts a single-channel raster to an array of shape (H, W).
pub fn raster_to_numpy<'py, T: Element>(py: Python<'py>, image: Raster<T>) -> Array<'py, T> {
    to_numpy(py, &[image.height(), image.width()], image.into_pixels())
}

/// Converts a raster of `N` channels to an array of shape (H, W, N).
pub fn channels_to_numpy<'py, T: Element, const N: usize>(
    py: Python<'py>,
    image: Raster<[T; N]>,
) -> Array<'py, T> {
    to_numpy(py, &[image.height(), image.width(), N], image.into_pixels().into_flattened())
}

#[pyfunction]
pub fn photos_in(directory: PathBuf) -> Result<Vec<PathBuf>> {
    Ok(image::photos_in(directory)?)
}

#[pyfunction]
pub fn is_volume(path: PathBuf) -> bool {
    Volume::is_in(path)
}

#[pyfunction]
pub fn score(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => mask: Input<Mask>, truth: Input<Truth>);
    let score = run(&arguments, 0, |_| {
        check_memory(&[(mask.element_count(), 16)])?;
        Ok(Score::of(&mask.take()?, &truth.take()?)?)
    })?;
    fields!(arguments.py(), score { error, jaccard })
}

#[pyfunction]
pub fn score_volumes(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => mask: Input<Volume>, truth: Input<Volume>);
    let score = run(&arguments, 0, |_| {
        let mask = mask.take()?;
        check_memory(&[(mask.voxels().len(), 16)])?;
        Ok(Score::of_volumes(&mask, &truth.take()?)?)
    })?;
    fields!(arguments.py(), score { error, jaccard })
}

#[pyfunction]
pub fn cutout(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => image: Input<Photo>, mask: Input<Mask>);
    let cutout = run(&arguments, 0, |_| {
        check_memory(&[(image.element_count(), 48)])?;
        Ok(image.take()?.cutout(&mask.take()?)?)
    })?;
    create_picture_fields(arguments.py(), &cutout)
}
