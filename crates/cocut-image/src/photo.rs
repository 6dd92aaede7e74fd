//! Colour photos and cut-outs.

use std::borrow::Cow;
use std::path::Path;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8x3, U16x4};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};

use crate::codec::{self, Frame};
use crate::raster::pixel_count;
use crate::samples::split_decoded;
use crate::{ColorPixel, Error, Mask, Raster, Result, Samples};

/// An upright photo with 8-bit red, green and blue.
///
/// A photo with transparency or more than 8 bits also keeps its original samples, which `crop`,
/// `sampled`, `resized`, `cutout` and `save` use. Its pixels show it over a white, black or grey
/// matte that differs from its own colours. A pixel that is overwritten with another colour becomes
/// that colour, opaque.
pub type Photo = Raster<[u8; 3]>;

/// A picture with 8-bit red, green, blue and alpha. It keeps deeper samples as a [`Photo`] does.
pub type Cutout = Raster<[u8; 4]>;

impl Photo {
    /// Reads a JPEG, PNG, WebP, TIFF, BMP, GIF or PNM file, and applies its EXIF orientation.
    ///
    /// The contents decide the format, not the name. Alpha, bit depth and
    /// [metadata](Self::metadata) are kept. Camera raw files are refused, and so is an image of
    /// more than [`MAX_PIXELS`](crate::MAX_PIXELS), before it is decoded.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        read_image(path.as_ref())
    }

    /// Takes over row-major bytes, three to a pixel.
    pub fn from_rgb(width: usize, height: usize, bytes: Vec<u8>) -> Result<Self> {
        Self::from_bytes(width, height, bytes)
    }

    /// Writes a `.png` or `.jpg` file with the metadata, atomically. PNG keeps alpha and bit depth.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        codec::write(path, create_frame(self, !codec::is_jpeg(path)), true)
    }

    /// Resamples with a bicubic filter, widened when shrinking so that nothing aliases.
    pub fn resized(&self, width: usize, height: usize) -> Result<Self> {
        let photo = match self.original {
            None => resize_bicubic::<U8x3, _>(self, width, height)?,
            Some(_) => {
                let samples = resize_bicubic::<U16x4, _>(&self.to_rgba16(), width, height)?;
                Self::from_original(samples, self.get_encoding())
            }
        };
        Ok(photo.with_metadata(self.metadata().scale_dpi(self.size(), [width, height])))
    }

    /// `true` where alpha is 0, or `None` if there is no such pixel.
    pub fn transparent_pixels(&self) -> Option<Mask> {
        let samples = &self.original.as_ref()?.samples;
        let matte = [self.get_encoding().matte; 3];
        let mask = self.zip_map(samples, |pixel, sample| sample[3] == 0 && pixel == matte).ok()?;
        mask.pixels().contains(&true).then_some(mask)
    }

    /// The pixels within `mask`, with their own alpha and bit depth. The others are transparent
    /// black: nothing of them remains.
    pub fn cutout(&self, mask: &Mask) -> Result<Cutout> {
        if self.original.is_none() {
            let select =
                |[r, g, b]: [u8; 3], inside| if inside { [r, g, b, u8::MAX] } else { [0; 4] };
            return self.zip_map(mask, select);
        }
        let select = |sample, inside| if inside { sample } else { [0; 4] };
        Ok(Cutout::from_original(self.to_rgba16().zip_map(mask, select)?, self.get_encoding()))
    }

    /// The whole photo with its alpha in the pixels.
    pub fn to_cutout(&self) -> Cutout {
        match self.original {
            None => self.map(|[r, g, b]| [r, g, b, u8::MAX]),
            Some(_) => Cutout::from_original(self.to_rgba16(), self.get_encoding()),
        }
    }
}

impl Cutout {
    /// Reads an image as [`Photo::open`] does, with its alpha in the pixels.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        read_image(path.as_ref())
    }

    /// Writes a `.png` file with the metadata and bit depth, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        codec::write(path.as_ref(), create_frame(self, true), false)
    }

    /// The photo with the same alpha, bit depth and metadata.
    pub fn to_photo(&self) -> Photo {
        match self.original {
            None => Photo::from_rgba8(self),
            Some(_) => Photo::from_rgba16(self.to_rgba16(), self.get_encoding()),
        }
    }
}

fn read_image<P: ColorPixel>(path: &Path) -> Result<Raster<P>> {
    let (image, metadata) = codec::read(path)?;
    let ([width, height], channel_count, samples) = split_decoded(image);
    Ok(Raster::<P>::from_samples(width, height, channel_count, samples)?.with_metadata(metadata))
}

/// The samples to encode: the original ones if `uses_original`, or else the 8-bit pixels.
fn create_frame<P: ColorPixel>(image: &Raster<P>, uses_original: bool) -> Frame<'_> {
    let samples = (uses_original && image.original.is_some()).then(|| image.to_samples());
    let (bytes, channel_count) = match samples {
        Some((Samples::U8(bytes), channel_count)) => (bytes.into(), channel_count),
        Some((Samples::U16(values), channel_count)) => {
            (values.into_iter().flat_map(u16::to_be_bytes).collect(), channel_count)
        }
        _ => (Cow::Borrowed(bytemuck::cast_slice(image.pixels())), size_of::<P>()),
    };
    Frame { size: image.size(), channel_count, bytes, metadata: image.metadata() }
}

/// `T` is the resizer's name for the pixel type `P`.
fn resize_bicubic<T: PixelTrait, P: bytemuck::Pod>(
    image: &Raster<P>,
    width: usize,
    height: usize,
) -> Result<Raster<P>> {
    let invalid = |error: &dyn std::error::Error| Error::Invalid(error.to_string());
    let mut pixels = bytemuck::zeroed_vec(pixel_count(width, height)?);
    let [old_width, old_height] = image.size().map(|side| side as u32);
    let old_bytes = bytemuck::cast_slice(image.pixels());
    let source = TypedImageRef::<T>::from_buffer(old_width, old_height, old_bytes)
        .map_err(|error| invalid(&error))?;
    let new_bytes = bytemuck::cast_slice_mut(&mut pixels);
    let mut target = TypedImage::from_buffer(width as u32, height as u32, new_bytes)
        .map_err(|error| invalid(&error))?;
    let bicubic = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom));
    Resizer::new().resize_typed(&source, &mut target, &bicubic).map_err(|error| invalid(&error))?;
    Raster::new(width, height, pixels)
}
