//! Reading orientation, resolution and colour space from EXIF, JFIF, PNG and TIFF headers.
//!
//! A malformed optional field is ignored. No other field is read, so location is never copied.

use image::metadata::Orientation;
use tiff::decoder::ifd::Value;
use tiff::tags::Tag;

use super::Reader;
use super::pages::Pages;
use crate::Metadata;
use crate::metadata::INCHES_PER_METER;

/// The header fields of an image, along its stored axes.
pub struct Tags {
    pub metadata: Metadata,
    pub orientation: Orientation,
    /// Whether the colour samples are multiplied by alpha.
    pub is_premultiplied: bool,
}

impl Tags {
    pub fn from_exif(exif: Option<Vec<u8>>) -> Self {
        let orientation = exif.as_deref().and_then(Orientation::from_exif_chunk);
        Self {
            metadata: Metadata { dpi: exif.and_then(read_exif_dpi), ..Metadata::EMPTY },
            orientation: orientation.unwrap_or(Orientation::NoTransforms),
            is_premultiplied: false,
        }
    }

    pub fn from_tiff(Pages(decoder): &mut Pages) -> Self {
        let [orientation, unit, extra_sample] =
            [Tag::Orientation, Tag::ResolutionUnit, Tag::ExtraSamples]
                .map(|tag| decoder.find_tag_unsigned::<u8>(tag).ok().flatten());
        let density = [Tag::XResolution, Tag::YResolution].map(|tag| match decoder.get_tag(tag) {
            Ok(Value::Rational(pixels, length)) => f64::from(pixels) / f64::from(length),
            _ => 0.0,
        });
        let dpi = convert_to_dpi(density, unit.map(u32::from));
        let icc_profile = decoder.get_tag_u8_vec(Tag::IccProfile).ok();
        let orientation = orientation.and_then(Orientation::from_exif);
        Self {
            metadata: Metadata { icc_profile, dpi, ..Metadata::EMPTY },
            orientation: orientation.unwrap_or(Orientation::NoTransforms),
            is_premultiplied: extra_sample == Some(1),
        }
    }

    /// The JFIF segment directly follows the start marker, and takes precedence over EXIF.
    pub fn read_jfif_density(&mut self, jpeg: &[u8]) {
        if let Some(&[b'J', b'F', b'I', b'F', 0, _, _, unit, x0, x1, y0, y1]) = jpeg.get(6..18) {
            let density = [[x0, x1], [y0, y1]].map(|bytes| u16::from_be_bytes(bytes).into());
            let dpi = convert_to_dpi(density, Some(u32::from(unit) + 1));
            self.metadata.dpi = dpi.or(self.metadata.dpi);
        }
    }

    pub fn read_png_chunks(&mut self, file: Reader) {
        let Ok(reader) = png::Decoder::new(file).read_info() else { return };
        let (info, metadata) = (reader.info(), &mut self.metadata);
        if let Some(png::PixelDimensions { xppu, yppu, unit: png::Unit::Meter }) = info.pixel_dims {
            let density = [xppu, yppu].map(|density| f64::from(density) / INCHES_PER_METER);
            metadata.dpi = convert_to_dpi(density, None);
        }
        if info.srgb.is_none() && info.icc_profile.is_none() {
            (metadata.gamma, metadata.chromaticities) = (info.gama_chunk, info.chrm_chunk);
        }
    }
}

fn read_exif_dpi(chunk: Vec<u8>) -> Option<[f64; 2]> {
    let fields = (exif::Reader::new().continue_on_error(true).read_raw(chunk))
        .or_else(|error| error.distill_partial_result(drop))
        .ok()?;
    let get_value = |tag| Some(&fields.get_field(tag, exif::In::PRIMARY)?.value);
    let density =
        [exif::Tag::XResolution, exif::Tag::YResolution].map(|tag| match get_value(tag) {
            Some(exif::Value::Rational(all)) => all.first().map_or(0.0, |value| value.to_f64()),
            _ => 0.0,
        });
    convert_to_dpi(density, get_value(exif::Tag::ResolutionUnit).and_then(|unit| unit.get_uint(0)))
}

/// `unit` is TIFF's `ResolutionUnit`: 1 for none, 2 (the default) for inches, 3 for centimetres.
fn convert_to_dpi(density: [f64; 2], unit: Option<u32>) -> Option<[f64; 2]> {
    let units_per_inch = match unit {
        None | Some(2) => 1.0,
        Some(3) => 2.54,
        _ => return None,
    };
    let is_valid = density.iter().all(|value| value.is_finite() && *value > 0.0);
    is_valid.then(|| density.map(|value| value * units_per_inch))
}
