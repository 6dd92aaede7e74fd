//! Image decoding and encoding.

pub(crate) mod description;
mod encode;
mod jpeg;
pub(crate) mod pages;
mod tags;
mod tiff_fallback;
pub(crate) mod unsupported;

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

pub(crate) use encode::{Frame, is_jpeg, write};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use pages::Pages;
use tags::Tags;

use crate::error::Failure;
use crate::raster::pixel_count;
use crate::{Error, MAX_PIXELS, Metadata, Result};

/// The only reader type, since the decoders are compiled again for each one. It is mutable so
/// that [`Pages`] can patch a TIFF directory.
type Reader<'a> = Cursor<&'a mut [u8]>;

/// The maximum allocation of a decoder, in bytes.
const MAX_BUFFER_SIZE: usize = MAX_PIXELS * size_of::<[f32; 4]>();

/// Decodes a file in the format of its signature, and applies its EXIF orientation.
pub(crate) fn read(path: &Path) -> Result<(DynamicImage, Metadata)> {
    let (mut image, Tags { mut metadata, orientation, .. }) =
        decode(path).map_err(|cause| Error::read(path, cause))?;
    image.apply_orientation(orientation);
    // EXIF orientations 5 to 8 exchange the axes.
    if orientation.to_exif() >= 5 {
        metadata.dpi = metadata.dpi.map(|[x, y]| [y, x]);
    }
    // CMYK is decoded to RGB, which its profile does not describe.
    if metadata.get_rgb_profile().is_none() && metadata.get_gray_profile().is_none() {
        metadata.icc_profile = None;
    }
    Ok((image, metadata))
}

/// The pixel count that the header of an image file declares, for estimating memory before `open`.
///
/// It is `None` if the header is invalid, or if `path` is not a regular file and so may not be
/// readable twice.
pub fn declared_pixels(path: &Path) -> Option<usize> {
    let read_header = |max_bytes: u64| {
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(max_bytes).read_to_end(&mut bytes).ok()?;
        let (width, height) = match detect_format(&bytes)? {
            ImageFormat::Tiff => Pages::new(&mut bytes).ok()?.0.dimensions().ok()?,
            format => create_decoder(&mut bytes, format).ok()?.dimensions(),
        };
        pixel_count(width as usize, height as usize).ok()
    };
    // Most headers are at the start, but a TIFF directory may be anywhere.
    path.is_file().then(|| read_header(1 << 16).or_else(|| read_header(u64::MAX)))?
}

fn decode(path: &Path) -> Result<(DynamicImage, Tags), Failure> {
    let mut file = BufReader::new(File::open(path)?);
    let prefix = file.fill_buf()?;
    if prefix.is_empty() {
        return Err("the file is empty".into());
    }
    unsupported::check_raw_signature(prefix)?;
    unsupported::check_volume_signature(prefix)?;
    let (format, mut bytes) = (detect_format(prefix).ok_or(Error::UnknownFormat)?, Vec::new());
    file.read_to_end(&mut bytes)?;
    match format {
        ImageFormat::Jpeg => jpeg::decode(bytes),
        ImageFormat::Tiff => decode_tiff(path, &mut bytes),
        _ => {
            let mut decoder = create_decoder(&mut bytes, format)?;
            let mut tags = Tags::from_exif(decoder.exif_metadata().ok().flatten());
            tags.metadata.icc_profile = decoder.icc_profile().ok().flatten();
            let image = decode_pixels(decoder)?;
            if format == ImageFormat::Png {
                tags.read_png_chunks(Cursor::new(&mut bytes));
            }
            Ok((image, tags))
        }
    }
}

fn detect_format(prefix: &[u8]) -> Option<ImageFormat> {
    let bigtiff = pages::has_signature(prefix).then_some(ImageFormat::Tiff);
    bigtiff.or(image::guess_format(prefix).ok().filter(ImageFormat::reading_enabled))
}

fn decode_tiff(path: &Path, bytes: &mut [u8]) -> Result<(DynamicImage, Tags), Failure> {
    unsupported::check_raw_tiff(path, bytes)?;
    let mut pages = Pages::new(bytes)?;
    let tags = Tags::from_tiff(&mut pages);
    // A malformed description does not affect the pixels.
    if let Ok(description) = pages.read_description()
        && (pages.0.more_images() || pages.find_contiguous_page(&description)?.is_some())
    {
        description.check_single_page()?;
    }
    let decoded = create_decoder(bytes, ImageFormat::Tiff).map(decode_pixels);
    let mut image = match decoded {
        Err(ImageError::Unsupported(_)) => tiff_fallback::decode(Pages::new(bytes)?)?,
        decoded => decoded??,
    };
    if tags.is_premultiplied {
        unpremultiply_alpha(&mut image);
    }
    Ok((image, tags))
}

fn create_decoder(bytes: &mut [u8], format: ImageFormat) -> Result<impl ImageDecoder, ImageError> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_BUFFER_SIZE as u64);
    let mut reader = ImageReader::<Reader>::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    reader.into_decoder()
}

fn decode_pixels(decoder: impl ImageDecoder) -> Result<DynamicImage, Failure> {
    let (width, height) = decoder.dimensions();
    pixel_count(width as usize, height as usize)?;
    Ok(DynamicImage::from_decoder(decoder)?)
}

fn unpremultiply_alpha(image: &mut DynamicImage) {
    fn divide<T: Copy + Into<f32>>(samples: &mut [T], opaque: f32, round: fn(f32) -> T) {
        for [color @ .., alpha] in samples.as_chunks_mut::<4>().0 {
            let alpha: f32 = (*alpha).into();
            if alpha > 0.0 && alpha < opaque {
                *color = color.map(|value| round(value.into() * opaque / alpha));
            }
        }
    }
    match image {
        DynamicImage::ImageRgba8(image) => divide(image, 255.0, |value| (value + 0.5) as u8),
        DynamicImage::ImageRgba16(image) => divide(image, 65535.0, |value| (value + 0.5) as u16),
        DynamicImage::ImageRgba32F(image) => divide(image, 1.0, |value| value),
        _ => {}
    }
}
