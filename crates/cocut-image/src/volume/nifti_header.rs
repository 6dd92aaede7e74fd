//! The NIfTI-1 header. A mask copies the bytes of its geometry fields, so none is rounded.

use std::array;
use std::io;
use std::ops::Range;

use super::alignment::{self, Affine, compute_column_norm};
use super::{Failure, Volume};
use crate::unit::Unit;

pub const HEADER_SIZE: usize = 348;
/// The header is followed by the four bytes of the extension flag.
pub const MIN_VOXEL_OFFSET: usize = HEADER_SIZE + 4;
pub const SINGLE_FILE_MAGIC: &[u8] = b"n+1\0";
pub const DATATYPE_UINT8: i16 = 2;
const SFORM_ALIGNED: i16 = 2;
/// The spatial units of `xyzt_units`, from code 1.
const UNIT_NAMES: [&str; 3] = ["m", "mm", "um"];

/// Byte offsets.
pub mod field {
    pub const DIM: usize = 40;
    pub const DATATYPE: usize = 70;
    pub const BITPIX: usize = 72;
    pub const PIXDIM: usize = 76;
    pub const VOX_OFFSET: usize = 108;
    pub const SCL_SLOPE: usize = 112;
    pub const SCL_INTER: usize = 116;
    pub const XYZT_UNITS: usize = 123;
    pub const CAL_MAX: usize = 124;
    pub const QFORM_CODE: usize = 252;
    pub const SFORM_CODE: usize = 254;
    pub const QUATERN: usize = 256;
    pub const QOFFSET: usize = 268;
    pub const SROW: usize = 280;
    pub const INTENT_NAME: usize = 328;
    pub const MAGIC: usize = 344;
}

/// All that a mask inherits. Other fields, such as `descrip`, can identify a patient.
const GEOMETRY_FIELDS: [Range<usize>; 5] = [
    0..4,
    field::DIM..field::DIM + 16,
    field::PIXDIM..field::VOX_OFFSET,
    field::XYZT_UNITS..field::CAL_MAX,
    field::QFORM_CODE..field::INTENT_NAME,
];

#[derive(Clone, Debug)]
pub struct Header(pub Vec<u8>);

impl Header {
    /// The header and extension flag for a mask of `reference`.
    pub fn for_mask(reference: &Volume) -> io::Result<Self> {
        let mut header = Self(vec![0; MIN_VOXEL_OFFSET]);
        match &reference.nifti_header {
            Some(source) => header.copy_geometry(source, reference),
            None => header.set_geometry(reference)?,
        }
        header.0[field::MAGIC..HEADER_SIZE].copy_from_slice(SINGLE_FILE_MAGIC);
        header.set_i16(field::DATATYPE, DATATYPE_UINT8);
        header.set_i16(field::BITPIX, 8);
        header.set_f32(field::VOX_OFFSET, MIN_VOXEL_OFFSET as f64);
        header.set_f32(field::SCL_SLOPE, 1.0);
        header.set_f32(field::CAL_MAX, 1.0);
        Ok(header)
    }

    fn copy_geometry(&mut self, source: &Self, reference: &Volume) {
        for range in GEOMETRY_FIELDS {
            self.0[range.clone()].copy_from_slice(&source.0[range]);
        }
        let spacings = reference.get_axis_spacings().into_iter().take(reference.shape().len());
        let mut sform = source.get_sform();
        // The qform scales with `pixdim`. The sform has a scale of its own.
        for (axis, spacing) in spacings.enumerate() {
            if spacing == source.get_spacing(axis) {
                continue;
            }
            self.set_f32(field::PIXDIM + 4 * (axis + 1), spacing);
            if let Some(sform) = &mut sform {
                let norm = compute_column_norm(sform, axis).max(f64::MIN_POSITIVE);
                sform.iter_mut().for_each(|row| row[axis] = row[axis] / norm * spacing);
                self.set_sform(sform, 1.0);
            }
        }
    }

    fn set_geometry(&mut self, reference: &Volume) -> io::Result<()> {
        self.0[..4].copy_from_slice(&(HEADER_SIZE as u32).to_le_bytes());
        // A unit that NIfTI lacks is converted to the next smaller one, or to micrometres.
        let metres = reference.unit.as_ref().and_then(|unit| unit.metres);
        let (unit_code, factor) = match metres {
            Some(metres @ 1.0..) => (1, metres),
            Some(metres @ 1e-3..) => (2, metres / 1e-3),
            Some(metres) => (3, metres / 1e-6),
            None => (0, 1.0),
        };
        self.0[field::XYZT_UNITS] = unit_code;
        self.set_i16(field::DIM, reference.shape().len() as i16);
        self.set_f32(field::PIXDIM, 1.0);
        let (lengths, spacings) = (reference.get_axis_lengths(), reference.get_axis_spacings());
        for axis in 0..7 {
            let length = i16::try_from(lengths.get(axis).copied().unwrap_or(1))
                .map_err(|_| io::Error::other("NIfTI holds at most 32767 voxels along an axis"))?;
            self.set_i16(field::DIM + 2 * (axis + 1), length);
            let spacing = spacings.get(axis).map_or(1.0, |spacing| factor * spacing);
            self.set_f32(field::PIXDIM + 4 * (axis + 1), spacing);
        }
        if let Some(affine) = reference.affines.first() {
            self.set_i16(field::SFORM_CODE, SFORM_ALIGNED);
            self.set_sform(affine, factor);
        }
        Ok(())
    }

    /// The lengths of z, y and x, or of y and x.
    pub fn get_shape(&self) -> Result<Vec<usize>, Failure> {
        let get_dim = |index: usize| self.get_i16(field::DIM + 2 * index).max(0) as usize;
        let lengths: Vec<usize> = (1..=get_dim(0).min(7)).map(get_dim).collect();
        if lengths.iter().skip(3).any(|&length| length > 1) {
            return Err(format!("it holds several volumes, in shape {lengths:?}").into());
        }
        let shape: Vec<usize> = lengths.into_iter().take(3).rev().collect();
        Volume::check_shape(&shape)?;
        Ok(shape)
    }

    /// The spacing along `axis`, where x is 0. A `pixdim` of zero means unknown.
    pub fn get_spacing(&self, axis: usize) -> f64 {
        let spacing = self.get_f32(field::PIXDIM + 4 * (axis + 1)).abs();
        if spacing == 0.0 { 1.0 } else { spacing }
    }

    pub fn get_unit(&self) -> Option<Unit> {
        let code = usize::from(self.0[field::XYZT_UNITS] & 7);
        Unit::parse(UNIT_NAMES.get(code.checked_sub(1)?)?)
    }

    /// The sform and then the qform, where they are set.
    pub fn get_affines(&self) -> Vec<Affine> {
        [self.get_sform(), self.get_qform()].into_iter().flatten().collect()
    }

    fn get_sform(&self) -> Option<Affine> {
        let get_row =
            |row| array::from_fn(|column| self.get_f32(field::SROW + 16 * row + 4 * column));
        let is_set = self.get_i16(field::SFORM_CODE) > 0;
        is_set.then(|| array::from_fn(get_row)).filter(alignment::is_valid)
    }

    fn set_sform(&mut self, affine: &Affine, factor: f64) {
        for (index, entry) in affine.as_flattened().iter().enumerate() {
            self.set_f32(field::SROW + 4 * index, factor * entry);
        }
    }

    fn get_qform(&self) -> Option<Affine> {
        let [b, c, d] = array::from_fn(|index| self.get_f32(field::QUATERN + 4 * index));
        // Near a half turn, the remainder is only the rounding error of b, c and d.
        let remainder = 1.0 - (b * b + c * c + d * d);
        let a = if remainder < 1e-7 { 0.0 } else { remainder.sqrt() };
        let rotation = [
            [a * a + b * b - c * c - d * d, 2.0 * (b * c - a * d), 2.0 * (b * d + a * c)],
            [2.0 * (b * c + a * d), a * a + c * c - b * b - d * d, 2.0 * (c * d - a * b)],
            [2.0 * (b * d - a * c), 2.0 * (c * d + a * b), a * a + d * d - b * b - c * c],
        ];
        let qfac = if self.get_f32(field::PIXDIM) < 0.0 { -1.0 } else { 1.0 };
        let get_entry = |row: usize, column: usize| match column {
            0 | 1 => rotation[row][column] * self.get_spacing(column),
            2 => rotation[row][column] * self.get_spacing(column) * qfac,
            _ => self.get_f32(field::QOFFSET + 4 * row),
        };
        let affine = array::from_fn(|row| array::from_fn(|column| get_entry(row, column)));
        (self.get_i16(field::QFORM_CODE) > 0).then_some(affine).filter(alignment::is_valid)
    }

    pub fn is_big_endian(&self) -> bool {
        self.0.starts_with(&(HEADER_SIZE as u32).to_be_bytes())
    }

    /// Converts between the file's byte order and little-endian, in either direction.
    fn convert_byte_order<const N: usize>(&self, mut bytes: [u8; N]) -> [u8; N] {
        if self.is_big_endian() {
            bytes.reverse();
        }
        bytes
    }

    pub fn get_i16(&self, offset: usize) -> i16 {
        i16::from_le_bytes(self.convert_byte_order(array::from_fn(|byte| self.0[offset + byte])))
    }

    pub fn get_f32(&self, offset: usize) -> f64 {
        let bytes = self.convert_byte_order(array::from_fn(|byte| self.0[offset + byte]));
        f32::from_le_bytes(bytes).into()
    }

    fn set_i16(&mut self, offset: usize, value: i16) {
        let bytes = self.convert_byte_order(value.to_le_bytes());
        self.0[offset..offset + 2].copy_from_slice(&bytes);
    }

    fn set_f32(&mut self, offset: usize, value: f64) {
        let bytes = self.convert_byte_order((value as f32).to_le_bytes());
        self.0[offset..offset + 4].copy_from_slice(&bytes);
    }
}
