//! JPEG decoding that reports missing scan data, which the `image` crate fills with grey.

use std::fmt::Debug;

use image::{DynamicImage, GrayImage, RgbImage};
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;

use super::Failure;
use super::tags::Tags;
use crate::raster::pixel_count;

const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
/// Byte-stuffed 1 bits. No Huffman code consists of 1 bits only.
const INVALID_CODES: [[u8; 2]; 512] = [[0xff, 0]; 512];

pub fn decode(mut bytes: Vec<u8>) -> Result<(DynamicImage, Tags), Failure> {
    let mut headers = decode_headers(&bytes)?;
    if let Some(info) = headers.info().filter(|info| info.sof.is_progressive()) {
        let scan_offset = headers.inner_reader().position().map_err(describe_error)? as usize;
        guard_last_scan(&mut bytes, scan_offset, info.components.into())?;
    }
    // Some phones omit the marker. A second one is never reached.
    bytes.extend(END_OF_IMAGE);
    let mut decoder = decode_headers(&bytes)?;
    let (width, height) = decoder.dimensions().ok_or("the JPEG has no frame header")?;
    pixel_count(width, height)?;

    let mut tags = Tags::from_exif(decoder.exif().cloned());
    tags.metadata.icc_profile = decoder.icc_profile();
    tags.read_jfif_density(&bytes);

    let is_gray = decoder.input_colorspace() == Some(ColorSpace::Luma);
    let color_space = if is_gray { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder
        .set_options(decoder.options().set_strict_mode(true).jpeg_set_out_colorspace(color_space));
    let (samples, width, height) =
        (decoder.decode().map_err(describe_error)?, width as u32, height as u32);
    let image = match is_gray {
        true => GrayImage::from_raw(width, height, samples).map(DynamicImage::from),
        false => RgbImage::from_raw(width, height, samples).map(DynamicImage::from),
    };
    Ok((image.ok_or("the JPEG has fewer samples than its header declares")?, tags))
}

/// Strict mode is off for the headers, where it would reject harmless padding.
fn decode_headers(bytes: &[u8]) -> Result<JpegDecoder<ZCursor<&[u8]>>, Failure> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(describe_error)?;
    Ok(decoder)
}

/// Even strict mode accepts a progressive scan that a marker ends early. This replaces the end
/// marker by invalid codes, which the decoder reaches only if data is missing.
fn guard_last_scan(
    bytes: &mut Vec<u8>,
    scan_offset: usize,
    component_count: usize,
) -> Result<(), Failure> {
    let scans = bytes.get(scan_offset..).unwrap_or_default();
    let length = scans.windows(2).position(|marker| marker == END_OF_IMAGE);
    // An encoder may omit the finest chroma scans, but it then writes the end marker.
    let required_count = if length.is_some() { 1 } else { component_count };
    let length = length.unwrap_or(scans.len());
    if count_final_scans(&scans[..length]) < required_count {
        return Err(describe_error("its last scans are missing"));
    }
    bytes.truncate(scan_offset + length);
    // Fill bytes may precede a marker.
    while bytes.pop_if(|byte| *byte == 0xff).is_some() {}
    bytes.extend(INVALID_CODES.as_flattened());
    Ok(())
}

/// Counts the scan headers that select the lowest bit of a component's highest frequency.
fn count_final_scans(scans: &[u8]) -> usize {
    let is_final =
        |header: &&[u8]| matches!(header, [0xff, 0xda, 0, 8, 1, .., 63, bits] if bits & 0xf == 0);
    scans.windows(10).filter(is_final).count()
}

fn describe_error(cause: impl Debug) -> Failure {
    let cause = format!("{cause:?}");
    format!("the JPEG data is truncated or corrupt: {}", cause.trim().trim_matches('"')).into()
}
