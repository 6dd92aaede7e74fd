//! Alpha channels and bit depths that 8-bit pixels cannot hold.

mod combine;
mod range;

use std::sync::Arc;

use image::DynamicImage;
use range::estimate_range;

use crate::encoding::{ColorPixel, Depth, Encoding, LEVEL_STEP, select_matte};
use crate::error::require;
use crate::raster::{Original, Rgba16, pixel_count};
use crate::{Error, Raster, Result};

/// Row-major samples with interleaved channels: grey, grey and alpha, RGB, or RGBA.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Samples {
    /// 8-bit samples.
    U8(Vec<u8>),
    /// 16-bit samples, which may use only a part of their range. Opaque is 65535.
    U16(Vec<u16>),
    /// Floats in any range. Opaque is 1, or the largest alpha if that is greater. A pixel with a
    /// NaN is transparent.
    F32(Vec<f32>),
}

// With `inline(never)`, downstream crates reuse this crate's instances of a generic method.
impl<P: ColorPixel> Raster<P> {
    /// Builds an image from 1 to 4 channels with straight alpha, by the same rules as `open`.
    ///
    /// 16-bit and float samples are mapped to levels from their [range](Self::sample_range). The
    /// colours of fully transparent pixels are discarded.
    #[inline(never)]
    pub fn from_samples(
        width: usize,
        height: usize,
        channel_count: usize,
        samples: Samples,
    ) -> Result<Self> {
        let (samples, encoding) = match samples {
            Samples::U8(bytes) if channel_count == 3 && !P::HAS_ALPHA => {
                return Self::from_bytes(width, height, bytes);
            }
            Samples::U8(bytes) if channel_count == 1 => {
                let gray = Raster::new(width, height, bytes)?;
                return Ok(gray.map(|v| P::from_rgba([v, v, v, u8::MAX], 0)));
            }
            Samples::U8(bytes) => {
                let rgba = match channel_count {
                    4 => Raster::from_bytes(width, height, bytes)?,
                    _ => expand_channels([width, height], channel_count, &bytes, u8::MAX)?,
                };
                return Ok(Self::from_rgba8(&rgba));
            }
            Samples::U16(values) => encode_u16([width, height], channel_count, &values)?,
            Samples::F32(values) => encode_f32([width, height], channel_count, &values)?,
        };
        Ok(Self::from_rgba16(samples, encoding))
    }

    /// Converts 8-bit RGBA, and keeps its metadata.
    pub(crate) fn from_rgba8(rgba: &Raster<[u8; 4]>) -> Self {
        if P::HAS_ALPHA || rgba.pixels().iter().all(|pixel| pixel[3] == u8::MAX) {
            return rgba.map(|pixel| P::from_rgba(pixel, 0));
        }
        Self::from_rgba16(rgba.to_rgba16(), Encoding::U8)
    }

    /// The RGB or RGBA samples that `save` writes to a PNG file, and their channel count.
    ///
    /// They are [`Samples::U16`] if the image was made from more than 8 bits: 16-bit values are
    /// unchanged, and floats are scaled from their [range](Self::sample_range) to 0..=65535.
    #[inline(never)]
    pub fn to_samples(&self) -> (Samples, usize) {
        if self.original.is_none() {
            return (Samples::U8(bytemuck::cast_slice(self.pixels()).to_vec()), size_of::<P>());
        }
        let rgba = self.to_rgba16();
        let has_alpha = P::HAS_ALPHA || rgba.pixels().iter().any(|pixel| pixel[3] < u16::MAX);
        let channel_count = 3 + usize::from(has_alpha);
        let values = rgba.pixels().iter().flat_map(|pixel| &pixel[..channel_count]).copied();
        let samples = match self.get_encoding().depth {
            Depth::U8 => Samples::U8(values.map(|value| (value / LEVEL_STEP) as u8).collect()),
            Depth::U16 | Depth::F32 => Samples::U16(values.collect()),
        };
        (samples, channel_count)
    }

    /// Whether the image keeps an alpha channel or a bit depth that its pixels cannot hold.
    pub fn has_original_samples(&self) -> bool {
        self.original.is_some()
    }

    /// The 16-bit or float values that levels 0 and 255 stand for, or `None` for an 8-bit image.
    ///
    /// The range is from 0 to the largest value of the least bit depth, from 8 to 16, that holds
    /// the samples; for floats, 0 to 1 is tried first. Samples that span less than a quarter of it
    /// (a sixteenth of 0 to 1) or fit none use their own range. Outliers such as hot pixels are
    /// clipped. An 8-bit image that was scaled to 16 bits, or to 0 to 1, gets its levels back.
    pub fn sample_range(&self) -> Option<[f32; 2]> {
        let Encoding { depth, range, .. } = self.get_encoding();
        (depth != Depth::U8).then_some(range)
    }

    /// What levels 0 and 255 are on the nominal scale, where 255 is a 16-bit 65535 or a float 1.
    ///
    /// It is `[0, 255]` for 8-bit images and for floats outside 0 to 1, which have no such scale.
    pub fn nominal_levels(&self) -> [f32; 2] {
        match self.get_encoding() {
            Encoding { depth: Depth::U16, range, .. } => range.map(|v| v / f32::from(LEVEL_STEP)),
            Encoding { depth: Depth::F32, range: range @ [0.0..=1.0, 0.0..=1.0], .. } => {
                range.map(|value| value * 255.0)
            }
            _ => Encoding::U8.range,
        }
    }

    /// The image with levels 0 and 255 standing for `range`. An 8-bit image is unchanged.
    pub fn with_sample_range(&self, range @ [black, white]: [f32; 2]) -> Result<Self> {
        let is_valid = black < white && (white - black).is_finite();
        require!(is_valid, "`range` must be finite and increasing, got {range:?}");
        Ok(match self.sample_range() {
            Some(_) => self.reencode(Encoding { range, ..self.get_encoding() }),
            None => self.clone(),
        })
    }

    pub(crate) fn get_encoding(&self) -> Encoding {
        self.original.as_ref().map_or(Encoding::U8, |original| original.encoding)
    }

    /// The original sample at `index`, or one made from the pixel if that has been changed.
    #[inline]
    pub(crate) fn get_sample(&self, index: usize) -> [u16; 4] {
        let pixel = self.pixels()[index];
        let Some(original) = &self.original else {
            return Encoding::U8.dequantize(pixel.to_rgba());
        };
        let (sample, encoding) = (original.samples.pixels()[index], &original.encoding);
        if encoding.render::<P>(sample) == pixel {
            sample
        } else {
            encoding.dequantize(pixel.to_rgba())
        }
    }

    /// Every [sample](Self::get_sample), with the metadata.
    #[inline(never)]
    pub(crate) fn to_rgba16(&self) -> Rgba16 {
        let mut indices = 0..;
        self.map(|_| self.get_sample(indices.next().unwrap_or_default()))
    }

    /// Renders `samples`, and takes over their metadata.
    #[inline(never)]
    pub(crate) fn from_original(mut samples: Rgba16, encoding: Encoding) -> Self {
        for sample in samples.pixels_mut() {
            if encoding.depth == Depth::U8 {
                *sample = encoding.dequantize(encoding.quantize(*sample));
            }
            // Alpha that rounds to level 0 is transparent at every depth.
            *sample = if sample[3] <= LEVEL_STEP / 2 { [0; 4] } else { *sample };
        }
        let mut image = samples.map(|sample| encoding.render(sample));
        let is_redundant = encoding.depth == Depth::U8
            && (P::HAS_ALPHA || samples.pixels().iter().all(|sample| sample[3] == u16::MAX));
        image.original = (!is_redundant).then(|| Arc::new(Original { samples, encoding }));
        image
    }

    /// Like [`from_original`](Self::from_original), but selects a new matte.
    #[inline(never)]
    pub(crate) fn from_rgba16(samples: Rgba16, encoding: Encoding) -> Self {
        let matte = select_matte(samples.pixels().iter().map(|&sample| encoding.quantize(sample)));
        Self::from_original(samples, Encoding { matte, ..encoding })
    }

    /// Renders the image with another range or matte. `encoding` must have the same depth.
    #[inline(never)]
    fn reencode(&self, encoding: Encoding) -> Self {
        let mut samples = self.to_rgba16();
        if encoding.depth == Depth::F32 {
            let [black, white] = self.get_encoding().range;
            for [color @ .., _] in samples.pixels_mut() {
                let values =
                    color.map(|sample| black + f32::from(sample) / 65535.0 * (white - black));
                *color = values.map(|value| normalize(value, encoding.range));
            }
        }
        Self::from_original(samples, encoding)
    }
}

type EncodedSamples = Result<(Rgba16, Encoding)>;

fn encode_u16(size: [usize; 2], channel_count: usize, values: &[u16]) -> EncodedSamples {
    let rgba = expand_channels(size, channel_count, values, u16::MAX)?;
    let visible = rgba.pixels().iter().filter(|pixel| pixel[3] > 0);
    let range = estimate_range(visible.map(|&[color @ .., _]| color.map(f32::from)), 65535.0);
    Ok((rgba, Encoding { depth: Depth::U16, range, ..Encoding::U8 }))
}

fn encode_f32(size: [usize; 2], channel_count: usize, values: &[f32]) -> EncodedSamples {
    let rgba = expand_channels(size, channel_count, values, 1.0)?;
    let visible = rgba.pixels().iter().filter(|pixel| is_visible(pixel));
    let range = estimate_range(visible.map(|&[color @ .., _]| color), 1.0);
    Ok((scale_floats(&rgba, range), Encoding { depth: Depth::F32, range, ..Encoding::U8 }))
}

/// The size, channel count and samples of a decoded file.
pub(crate) fn split_decoded(image: DynamicImage) -> ([usize; 2], usize, Samples) {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let channel_count = image.color().channel_count();
    let samples = match image.color().bytes_per_pixel() / channel_count {
        1 => Samples::U8(image.into_bytes()),
        2 => Samples::U16(bytemuck::pod_collect_to_vec(image.as_bytes())),
        _ => Samples::F32(bytemuck::pod_collect_to_vec(image.as_bytes())),
    };
    ([width, height], channel_count.into(), samples)
}

pub(crate) fn expand_channels<T: Copy>(
    [width, height]: [usize; 2],
    channel_count: usize,
    values: &[T],
    opaque: T,
) -> Result<Raster<[T; 4]>> {
    require!(matches!(channel_count, 1..=4), "`channel_count` must be 1 to 4, got {channel_count}");
    if values.len() != channel_count * pixel_count(width, height)? {
        return Err(Error::Length { size: [width, height], found: values.len() });
    }
    let pixels = match channel_count {
        1 => values.iter().map(|&gray| [gray, gray, gray, opaque]).collect(),
        2 => values.as_chunks().0.iter().map(|&[gray, alpha]| [gray, gray, gray, alpha]).collect(),
        3 => values.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, opaque]).collect(),
        _ => values.as_chunks().0.to_vec(),
    };
    Raster::new(width, height, pixels)
}

fn normalize(value: f32, [black, white]: [f32; 2]) -> u16 {
    let (value, black, white) = (f64::from(value), f64::from(black), f64::from(white));
    ((value - black) / (white - black) * 65535.0 + 0.5) as u16
}

fn is_visible(pixel: &[f32; 4]) -> bool {
    pixel[3] > 0.0 && !pixel.iter().any(|value| value.is_nan())
}

/// Scales the colours from `range`, and alpha from its own, to 16 bits.
pub(crate) fn scale_floats(rgba: &Raster<[f32; 4]>, range: [f32; 2]) -> Rgba16 {
    let opaque = rgba.pixels().iter().fold(1.0, |opaque, pixel| pixel[3].max(opaque));
    rgba.map(|pixel @ [color @ .., alpha]| {
        let [red, green, blue] = color.map(|value| normalize(value, range));
        if is_visible(&pixel) {
            [red, green, blue, normalize(alpha, [0.0, opaque])]
        } else {
            [0; 4]
        }
    })
}
