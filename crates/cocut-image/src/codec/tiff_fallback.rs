//! TIFF colour types that the `image` crate rejects: palette, grey with alpha, YCbCr, and uncommon
//! bit depths.

use image::{DynamicImage, Rgba, Rgba32FImage};
use tiff::ColorType;
use tiff::tags::Tag;

use super::Failure;
use super::pages::{Pages, Samples};
use crate::raster::pixel_count;

/// The first page, as it is stored.
pub fn decode(mut pages: Pages) -> Result<DynamicImage, Failure> {
    let (width, height) = pages.0.dimensions()?;
    pixel_count(width as usize, height as usize)?;
    let palette =
        pages.seek_page(0)?.then(|| pages.0.get_tag_u16_vec(Tag::ColorMap)).transpose()?;
    let kind = pages.0.colortype()?;
    let Samples { values, channels, white } = pages.decode_samples()?;

    // Floats and signed integers keep their values; their range is estimated later.
    let scale = white.unwrap_or(1.0);
    let opaque = || values.iter().skip(channels - 1).step_by(channels).copied().fold(1.0, f32::max);
    let max_alpha = white.unwrap_or_else(opaque);
    let pixel = |x: u32, y: u32| {
        let stored = &values[(y * width + x) as usize * channels..][..channels];
        let level = |channel: usize| stored.get(channel).map_or(1.0, |value| value / scale);
        let alpha = |channel: usize| stored.get(channel).map_or(1.0, |value| value / max_alpha);
        let ([red, green, blue], alpha) = match (&palette, kind) {
            (Some(palette), _) => (look_up_palette(palette, stored[0] as usize), alpha(1)),
            (_, ColorType::CMYK(_) | ColorType::CMYKA(_)) => {
                ([0, 1, 2].map(|ink| (1.0 - level(ink)) * (1.0 - level(3))), alpha(4))
            }
            (_, ColorType::YCbCr(_)) => (convert_ycbcr([0, 1, 2].map(level)), 1.0),
            _ if channels < 3 => ([level(0); 3], alpha(1)),
            _ => ([0, 1, 2].map(level), alpha(3)),
        };
        Rgba([red, green, blue, alpha])
    };
    let image = DynamicImage::from(Rgba32FImage::from_fn(width, height, pixel));
    Ok(match white {
        _ if palette.is_some() => image.into_rgba8().into(),
        Some(..=255.0) => image.into_rgba8().into(),
        Some(_) => image.into_rgba16().into(),
        None => image,
    })
}

/// A palette lists all its reds, then its greens, then its blues.
fn look_up_palette(palette: &[u16], index: usize) -> [f32; 3] {
    let entry = |channel: usize| palette.get(index.saturating_add(channel * (palette.len() / 3)));
    [0, 1, 2].map(|channel| entry(channel).map_or(0.0, |&level| f32::from(level >> 8) / 255.0))
}

/// By ITU-R BT.601.
fn convert_ycbcr([luma, blue, red]: [f32; 3]) -> [f32; 3] {
    let [blue, red] = [blue, red].map(|chroma| chroma - 128.0 / 255.0);
    [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue]
}
