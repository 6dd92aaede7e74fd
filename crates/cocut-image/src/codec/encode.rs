//! Writing PNG and JPEG files with their metadata.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
use image::{ExtendedColorType, ImageEncoder, ImageFormat};

use super::Failure;
use crate::metadata::INCHES_PER_METER;
use crate::{Metadata, Result, write_atomically};

const JPEG_QUALITY: u8 = 92;

/// Interleaved grey, grey-alpha, RGB or RGBA samples.
pub struct Frame<'a> {
    pub size: [usize; 2],
    pub channel_count: usize,
    /// One byte for each sample, or two in big-endian order.
    pub bytes: Cow<'a, [u8]>,
    pub metadata: &'a Metadata,
}

/// Whether the extension of `path` selects JPEG.
pub fn is_jpeg(path: &Path) -> bool {
    matches!(ImageFormat::from_path(path), Ok(ImageFormat::Jpeg))
}

/// Writes PNG or, if `allows_jpeg` and the extension selects it, JPEG, which needs 8-bit RGB.
pub fn write(path: &Path, mut frame: Frame, allows_jpeg: bool) -> Result<()> {
    let icc_profile = frame.select_profile();
    write_atomically(path, |file| {
        match ImageFormat::from_path(path) {
            Ok(ImageFormat::Png) => frame.write_png(file, icc_profile),
            Ok(ImageFormat::Jpeg) if allows_jpeg => frame.write_jpeg(file, icc_profile),
            _ if allows_jpeg => Err("the name must end in .png or .jpg".into()),
            _ => Err("the name must end in .png".into()),
        }
        .map_err(io::Error::other)
    })
}

impl<'a> Frame<'a> {
    fn bytes_per_sample(&self) -> usize {
        self.bytes.len() / (self.size[0] * self.size[1] * self.channel_count)
    }

    /// The profile that is valid for the samples. With a grey profile, RGB samples that are all
    /// grey are reduced to one channel, since only a grey file may carry it.
    fn select_profile(&mut self) -> Option<&'a [u8]> {
        let gray_profile = self.metadata.get_gray_profile();
        if self.channel_count < 3 {
            return gray_profile;
        } else if gray_profile.is_none() {
            return self.metadata.get_rgb_profile();
        }
        let step = self.bytes_per_sample();
        let pixels = self.bytes.chunks_exact(step * self.channel_count);
        if pixels.clone().any(|pixel| pixel[..2 * step] != pixel[step..3 * step]) {
            return None;
        }
        self.bytes = pixels.flat_map(|pixel| &pixel[2 * step..]).copied().collect();
        self.channel_count -= 2;
        gray_profile
    }

    fn write_png(&self, file: impl Write, icc_profile: Option<&[u8]>) -> Result<(), Failure> {
        use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
        let mut info = png::Info::with_size(self.size[0] as u32, self.size[1] as u32);
        info.color_type = [Grayscale, GrayscaleAlpha, Rgb, Rgba][self.channel_count - 1];
        info.bit_depth =
            [png::BitDepth::Eight, png::BitDepth::Sixteen][self.bytes_per_sample() - 1];
        info.icc_profile = icc_profile.map(Cow::Borrowed);
        info.source_gamma = self.metadata.gamma;
        info.source_chromaticities = self.metadata.chromaticities;
        info.pixel_dims = self.metadata.dpi.map(|dpi| {
            let [xppu, yppu] = dpi.map(|dpi| (dpi * INCHES_PER_METER).round() as u32);
            png::PixelDimensions { xppu, yppu, unit: png::Unit::Meter }
        });
        let mut encoder = png::Encoder::with_info(file, info)?;
        encoder.set_compression(png::Compression::Fast);
        encoder.set_filter(png::Filter::Adaptive);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.bytes)?;
        Ok(writer.finish()?)
    }

    fn write_jpeg(&self, file: impl Write, icc_profile: Option<&[u8]>) -> Result<(), Failure> {
        let mut encoder = JpegEncoder::new_with_quality(file, JPEG_QUALITY);
        if let Some(profile) = icc_profile {
            encoder.set_icc_profile(profile.to_vec())?;
        }
        if let Some(dpi) = self.metadata.dpi {
            let density = dpi.map(|dpi| (dpi.round() as u16).max(1)).into();
            encoder.set_pixel_density(PixelDensity { density, unit: PixelDensityUnit::Inches });
        }
        let color =
            if self.channel_count == 1 { ExtendedColorType::L8 } else { ExtendedColorType::Rgb8 };
        Ok(encoder.write_image(&self.bytes, self.size[0] as u32, self.size[1] as u32, color)?)
    }
}
