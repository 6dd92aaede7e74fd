//! Grey volumes with their spacing, and the files that hold them.

mod alignment;
mod nifti;
mod nifti_header;
mod stack;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use ndarray::{ArrayD, ArrayViewD};

use crate::codec::pages;
use crate::codec::unsupported::{check_raw_tiff, check_volume_directory, check_volume_signature};
use crate::error::{Failure, require};
use crate::unit::Unit;
use crate::{Error, MAX_PIXELS, Photo, Result, write_atomically};

/// Finite values on a grid of two or three axes, `[y, x]` or `[z, y, x]`, in row-major order.
///
/// In a NIfTI file, x, y and z are the first, second and third index. In a TIFF stack, z is the
/// page. There are at most [`MAX_PIXELS`] voxels.
#[derive(Clone, Debug)]
pub struct Volume {
    values: ArrayD<f32>,
    spacing: Vec<f64>,
    /// The unit of the spacing and the affines, if the file states one.
    unit: Option<Unit>,
    /// Alternative voxel-to-world maps, the preferred one first. `with_spacing` does not change
    /// them, so that scribbles drawn on the original file still coincide.
    affines: Vec<alignment::Affine>,
    nifti_header: Option<nifti_header::Header>,
}

impl Volume {
    /// Takes over an array, with a spacing of 1 along each axis.
    pub fn new(values: ArrayD<f32>) -> Result<Self> {
        Self::check_shape(values.shape())?;
        let values = match values.is_standard_layout() {
            true => values,
            false => values.as_standard_layout().into_owned(),
        };
        let volume = Self::from_valid_array(values);
        let (voxels, [width, height, _]) = (volume.voxels(), volume.get_axis_lengths());
        // Unlike the search, the fold vectorises.
        if !voxels.iter().fold(true, |all, value| all & value.is_finite())
            && let Some(index) = voxels.iter().position(|value| !value.is_finite())
        {
            let position = [index % width, index / width % height, index / width / height];
            let position = position.map(|v| v.to_string())[..volume.shape().len()].join(",");
            return Err(Error::Invalid(format!("the voxel at {position} is {}", voxels[index])));
        }
        Ok(volume)
    }

    fn from_valid_array(values: ArrayD<f32>) -> Self {
        let spacing = vec![1.0; values.ndim()];
        Self { values, spacing, unit: None, affines: Vec::new(), nifti_header: None }
    }

    /// Fails unless a volume can have this shape.
    pub fn check_shape(shape: &[usize]) -> Result<()> {
        let count = shape.iter().fold(1, |count: usize, &axis| count.saturating_mul(axis));
        require!(matches!(shape.len(), 2..=3), "the shape {shape:?} must have 2 or 3 axes");
        let is_in_range = (1..=MAX_PIXELS).contains(&count);
        require!(
            is_in_range,
            "the shape {shape:?} is outside the limits of 1 to {MAX_PIXELS} voxels"
        );
        Ok(())
    }

    /// Sets the distance between neighbours along each axis, in the order of the axes and in the
    /// file's unit.
    pub fn with_spacing(self, spacing: &[f64]) -> Result<Self> {
        Self::check_spacing(spacing, self.values.ndim())?;
        Ok(Self { spacing: spacing.into(), ..self })
    }

    /// Fails unless `spacing` is valid for `axis_count` axes.
    pub fn check_spacing(spacing: &[f64], axis_count: usize) -> Result<()> {
        require!(
            spacing.len() == axis_count && spacing.iter().all(|v| (1e-10..=1e10).contains(v)),
            "the spacing must be {axis_count} numbers from 1e-10 to 1e10, got {spacing:?}"
        );
        Ok(())
    }

    /// The brightness of a photo, from 0 to 255.
    pub fn of_brightness(photo: &Photo) -> Self {
        let luma = |[r, g, b]: [f32; 3]| 0.299 * r + 0.587 * g + 0.114 * b;
        let levels = photo.pixels().iter().map(|color| luma(color.map(f32::from))).collect();
        let values = ArrayD::from_shape_vec(vec![photo.height(), photo.width()], levels);
        Self::from_valid_array(values.expect("the pixel count matches the shape"))
    }

    /// Whether a file is for [`open`](Self::open) and not for [`Photo::open`]. This includes
    /// volumes that `open` rejects with a specific error, such as DICOM files.
    pub fn is_in(path: impl AsRef<Path>) -> bool {
        Self::detect(path.as_ref())
    }

    fn detect(path: &Path) -> bool {
        let detect_volume = || -> Result<bool, Failure> {
            let mut file = BufReader::new(File::open(path)?);
            let prefix = file.fill_buf()?;
            if !pages::has_signature(prefix) {
                return Ok(nifti::has_signature(prefix) || check_volume_signature(prefix).is_err());
            }
            let bytes = &mut fs::read(path)?;
            Ok(stack::is_stack(bytes)? && check_raw_tiff(path, bytes).is_ok())
        };
        // Reading from a pipe would consume its first bytes.
        match path.is_file() {
            true => detect_volume().unwrap_or(false),
            false => check_volume_directory(path).is_err(),
        }
    }

    /// Reads a NIfTI-1 file, gzipped or not, or a TIFF stack, whatever its name.
    ///
    /// Values are scaled by the NIfTI header or the ImageJ calibration. A stack's spacing comes
    /// from its ImageJ or OME description, in the unit of x, and its RGB samples are averaged.
    /// Several channels or time points are an error.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path.as_ref())
    }

    fn read(path: &Path) -> Result<Self> {
        let read_file = || {
            check_volume_directory(path)?;
            let mut file = BufReader::new(File::open(path)?);
            match file.fill_buf()? {
                prefix if nifti::has_signature(prefix) => nifti::read_volume(file),
                prefix if pages::has_signature(prefix) => {
                    let mut bytes = Vec::new();
                    file.read_to_end(&mut bytes)?;
                    stack::read_volume(&mut bytes)
                }
                prefix => check_volume_signature(prefix)
                    .and_then(|()| Err("not NIfTI or a TIFF stack".into())),
            }
        };
        read_file().map_err(|cause| Error::read(path, cause))
    }

    /// The values.
    pub fn values(&self) -> ArrayViewD<'_, f32> {
        self.values.view()
    }

    /// The values as a row-major slice.
    pub fn voxels(&self) -> &[f32] {
        self.values.as_slice().expect("the values are kept row-major")
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.values.shape()
    }

    /// The distance between neighbours along each axis.
    pub fn spacing(&self) -> &[f64] {
        &self.spacing
    }

    /// The minimum and the maximum value.
    pub fn range(&self) -> [f64; 2] {
        let widen = |[low, high]: [f32; 2], &value: &f32| [low.min(value), high.max(value)];
        self.voxels().iter().fold([f32::MAX, f32::MIN], widen).map(f64::from)
    }

    /// Writes a mask of this volume's shape as 0 and 1, atomically, to a `.nii`, `.nii.gz` or
    /// `.tif` file. It gets this volume's spacing and unit, a NIfTI file also its orientation, and
    /// no other metadata.
    pub fn save_mask(&self, path: impl AsRef<Path>, mask: ArrayViewD<bool>) -> Result<()> {
        self.write_mask(path.as_ref(), mask)
    }

    fn write_mask(&self, path: &Path, mask: ArrayViewD<bool>) -> Result<()> {
        let (actual, expected) = (mask.shape(), self.shape());
        require!(actual == expected, "the mask's shape is {actual:?}, not {expected:?}");
        let mask = mask.as_standard_layout();
        let bytes = bytemuck::cast_slice(mask.as_slice().expect("the layout is standard"));
        let name = path.to_string_lossy().to_lowercase();
        write_atomically(path, |file| match name.rsplit_once('.').unwrap_or_default() {
            (_, "nii") => nifti::write_mask(file, self, bytes, false),
            (stem, "gz") if stem.ends_with(".nii") => nifti::write_mask(file, self, bytes, true),
            (_, "tif" | "tiff") => stack::write_mask(file, self, bytes).map_err(io::Error::other),
            _ => Err(io::Error::other("the name must end in .nii, .nii.gz or .tif")),
        })
    }

    /// The lengths of x, y and z.
    fn get_axis_lengths(&self) -> [usize; 3] {
        let mut lengths = self.shape().iter().copied().rev();
        [(); 3].map(|()| lengths.next().unwrap_or(1))
    }

    /// The spacings along x, y and z.
    fn get_axis_spacings(&self) -> [f64; 3] {
        let mut spacings = self.spacing.iter().copied().rev();
        [(); 3].map(|()| spacings.next().unwrap_or(1.0))
    }
}
