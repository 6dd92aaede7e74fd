//! Single-file NIfTI-1, optionally gzipped.

use std::io::{self, BufRead, Read, Write};

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use ndarray::ArrayD;

use super::nifti_header::{
    DATATYPE_UINT8, HEADER_SIZE, Header, MIN_VOXEL_OFFSET, SINGLE_FILE_MAGIC, field,
};
use super::{Failure, Volume};
use crate::codec::unsupported;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const NIFTI_2_HEADER_SIZE: u32 = 540;

/// Whether a file with this `prefix` is NIfTI of any version. No other gzipped format is read.
pub fn has_signature(prefix: &[u8]) -> bool {
    prefix.starts_with(&GZIP_MAGIC)
        || has_header_size(prefix, HEADER_SIZE as u32)
        || has_header_size(prefix, NIFTI_2_HEADER_SIZE)
}

fn has_header_size(prefix: &[u8], size: u32) -> bool {
    prefix.starts_with(&size.to_le_bytes()) || prefix.starts_with(&size.to_be_bytes())
}

pub fn read_volume(mut file: impl BufRead) -> Result<Volume, Failure> {
    match file.fill_buf()?.starts_with(&GZIP_MAGIC) {
        true => read_uncompressed(&mut MultiGzDecoder::new(file)),
        false => read_uncompressed(&mut file),
    }
}

fn read_uncompressed(data: &mut dyn Read) -> Result<Volume, Failure> {
    let mut header = Header(Vec::new());
    data.take(HEADER_SIZE as u64).read_to_end(&mut header.0)?;
    if !has_header_size(&header.0, HEADER_SIZE as u32)
        || header.0.get(field::MAGIC..) != Some(SINGLE_FILE_MAGIC)
    {
        unsupported::check_volume_signature(&header.0)?;
        return Err("not a whole NIfTI-1 header; NIfTI-2 and .hdr/.img pairs are not read".into());
    }
    let shape = header.get_shape()?;
    let voxel_count = shape.iter().product();
    let voxel_offset = (header.get_f32(field::VOX_OFFSET) as u64).max(MIN_VOXEL_OFFSET as u64);
    io::copy(&mut data.take(voxel_offset - HEADER_SIZE as u64), &mut io::sink())?;
    macro_rules! read_as {
        ($type:ty) => {
            read_voxels(&header, data, voxel_count, |bytes| <$type>::from_le_bytes(bytes) as f64)?
        };
    }
    let voxels = match header.get_i16(field::DATATYPE) {
        DATATYPE_UINT8 => read_as!(u8),
        4 => read_as!(i16),
        8 => read_as!(i32),
        16 => read_as!(f32),
        64 => read_as!(f64),
        256 => read_as!(i8),
        512 => read_as!(u16),
        768 => read_as!(u32),
        1024 => read_as!(i64),
        1280 => read_as!(u64),
        other => return Err(format!("its datatype {other} is not a real scalar type").into()),
    };
    // The gzip decoder verifies its checksum at the end of the stream.
    io::copy(&mut data.take(1 << 16), &mut io::sink())?;

    let spacing: Vec<f64> = (0..shape.len()).rev().map(|axis| header.get_spacing(axis)).collect();
    let volume = Volume::new(ArrayD::from_shape_vec(shape, voxels)?)?.with_spacing(&spacing)?;
    let (unit, affines) = (header.get_unit(), header.get_affines());
    Ok(Volume { unit, affines, nifti_header: Some(header), ..volume })
}

fn read_voxels<const N: usize>(
    header: &Header,
    data: &mut dyn Read,
    voxel_count: usize,
    from_le_bytes: impl Fn([u8; N]) -> f64,
) -> Result<Vec<f32>, Failure> {
    let (slope, intercept) = (header.get_f32(field::SCL_SLOPE), header.get_f32(field::SCL_INTER));
    let is_scaled = slope != 0.0 && (slope + intercept).is_finite();
    let (slope, intercept) = if is_scaled { (slope, intercept) } else { (1.0, 0.0) };
    // Allocates as data arrives, because the header's shape is untrusted.
    let (mut voxels, mut bytes) = (Vec::new(), Vec::new());
    while voxels.len() < voxel_count {
        let chunk_size = N * (voxel_count - voxels.len()).min(1 << 16);
        bytes.clear();
        if data.take(chunk_size as u64).read_to_end(&mut bytes)? < chunk_size {
            let read_count = voxels.len() + bytes.len() / N;
            return Err(format!("it ends after {read_count} of {voxel_count} voxels").into());
        }
        let stored = bytes.as_chunks_mut::<N>().0;
        if header.is_big_endian() {
            stored.iter_mut().for_each(|bytes| bytes.reverse());
        }
        voxels.extend(stored.iter().map(|&v| (slope * from_le_bytes(v) + intercept) as f32));
    }
    voxels.shrink_to_fit();
    Ok(voxels)
}

pub fn write_mask(
    mut file: impl Write,
    reference: &Volume,
    voxels: &[u8],
    is_gzipped: bool,
) -> io::Result<()> {
    let header = Header::for_mask(reference)?;
    let write_to =
        |file: &mut dyn Write| file.write_all(&header.0).and_then(|()| file.write_all(voxels));
    if !is_gzipped {
        return write_to(&mut file);
    }
    let mut encoder = GzEncoder::new(file, Compression::fast());
    write_to(&mut encoder)?;
    encoder.try_finish()
}
