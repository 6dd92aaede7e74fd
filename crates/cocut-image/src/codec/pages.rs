//! The pages of a TIFF file as plain samples, whatever their depth and layout.

use std::io::Cursor;
use std::ops::Range;

use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{PhotometricInterpretation, Tag};
use tiff::{ColorType, TiffResult};

use super::description::Description;
use super::{Failure, MAX_BUFFER_SIZE, Reader};

const MAX_DESCRIPTION_SIZE: u64 = 1 << 26;

/// A file in memory, at one of its pages.
pub struct Pages<'a>(pub Decoder<Reader<'a>>);

/// A page's values as they are stored, pixel by pixel. A palette's indices count as grey levels.
pub struct Samples {
    pub values: Vec<f32>,
    pub channels: usize,
    /// The value of full brightness, unless the samples are signed or floats.
    pub white: Option<f32>,
}

/// Whether a file with these first `bytes` is TIFF or BigTIFF.
pub fn has_signature(bytes: &[u8]) -> bool {
    matches!(bytes, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

impl<'a> Pages<'a> {
    pub fn new(file: &'a mut [u8]) -> TiffResult<Self> {
        let mut limits = Limits::default();
        (limits.decoding_buffer_size, limits.intermediate_buffer_size) =
            (MAX_BUFFER_SIZE, file.len());
        Ok(Self(Decoder::new(Cursor::new(file))?.with_limits(limits)))
    }

    /// Parses the current page's `ImageDescription` tag.
    pub fn read_description(&mut self) -> Result<Description, Failure> {
        let mut directory = self.0.image_ifd();
        let byte_count = directory.find_entry(Tag::ImageDescription).map_or(0, |tag| tag.count());
        let mut bytes = vec![0; byte_count.min(MAX_DESCRIPTION_SIZE) as usize];
        if directory.find_tag_bytes(Tag::ImageDescription, &mut bytes, 0).is_err() {
            bytes.clear();
        }
        let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        // Some writers store `µm` in Latin-1.
        let decode_latin1 = |_| bytes.iter().copied().map(char::from).collect();
        let text = str::from_utf8(bytes).map_or_else(decode_latin1, String::from);
        Description::parse(&text, self.count_page_samples()?)
    }

    fn count_page_samples(&mut self) -> TiffResult<usize> {
        let (width, height) = self.0.dimensions()?;
        let samples_per_pixel = self.0.find_tag_unsigned(Tag::SamplesPerPixel)?.unwrap_or(1);
        Ok((width as usize).saturating_mul(height as usize).saturating_mul(samples_per_pixel))
    }

    /// The byte range of the first page, if the file has one directory and further uncompressed
    /// pages directly after that range. ImageJ writes stacks over 4 GB in this way.
    pub fn find_contiguous_page(
        &mut self,
        description: &Description,
    ) -> TiffResult<Option<Range<usize>>> {
        let is_compressed = self.0.find_tag_unsigned::<u16>(Tag::Compression)?.unwrap_or(1) != 1;
        let declares_pages = description.may_be_contiguous && description.get_page_count() > 1;
        if !declares_pages || is_compressed || self.0.more_images() {
            return Ok(None);
        }
        let [offsets, bit_depths] = [Tag::StripOffsets, Tag::BitsPerSample]
            .map(|tag| self.0.find_tag_unsigned_vec::<usize>(tag).map(Option::unwrap_or_default));
        let (&[start, ..], &[bit_depth @ 8..=64, ..]) = (&offsets?[..], &bit_depths?[..]) else {
            return Ok(None);
        };
        let byte_count = self.count_page_samples()?.saturating_mul(bit_depth / 8);
        let second_page_end = start.saturating_add(byte_count.saturating_mul(2));
        // A directory after the first page means that the trailing bytes are tags, not pages.
        let follows_directory = self.0.ifd_pointer().is_some_and(|ifd| ifd.0 < start as u64);
        let is_contiguous = follows_directory && second_page_end <= self.0.inner().get_ref().len();
        Ok(is_contiguous.then(|| start..start + byte_count))
    }

    /// Seeks to `page`, and returns whether its samples are indices into a palette.
    pub fn seek_page(&mut self, page: usize) -> TiffResult<bool> {
        self.0.seek_to_image(page)?;
        let kind = self.0.find_tag_unsigned(Tag::PhotometricInterpretation)?;
        let has_palette = kind == Some(PhotometricInterpretation::RGBPalette.to_u16());
        if has_palette {
            self.relabel_as_gray();
            self.0.seek_to_image(page)?;
        }
        Ok(has_palette)
    }

    /// The decoder rejects palettes, though their indices are stored just as grey levels are.
    fn relabel_as_gray(&mut self) {
        let directory = self.0.ifd_pointer().map_or(0, |pointer| pointer.0 as usize);
        let file = self.0.inner().get_mut();
        let tag = Tag::PhotometricInterpretation.to_u16();
        let tag = if file[0] == b'I' { tag.to_le_bytes() } else { tag.to_be_bytes() };
        let is_big = file[2..4].contains(&43);
        let (first_entry, entry_size, value) = if is_big { (8, 20, 12) } else { (2, 12, 8) };
        let mut entries = file[directory + first_entry..].chunks_exact_mut(entry_size);
        if let Some(entry) = entries.find(|entry| entry.starts_with(&tag)) {
            // From 3 to 1, in either byte order.
            entry[value..].iter_mut().for_each(|byte| *byte &= 1);
        }
    }

    /// Decodes the current page.
    pub fn decode_samples(&mut self) -> Result<Samples, Failure> {
        let (width, height) = self.0.dimensions()?;
        let color = self.0.colortype()?;
        let (bits, channels) = (color.bit_depth(), usize::from(color.num_samples()));
        if !bits.is_power_of_two() || channels > 5 || matches!(color, ColorType::Lab(_)) {
            return Err(format!("TIFF pixels of type {color:?} are not read").into());
        }
        let mut stored = DecodingResult::U8(Vec::new());
        let planes = self.0.read_image_to_buffer(&mut stored)?.planes.max(1);
        let (row_length, row_count) =
            (width as usize * channels / planes, height as usize * planes);
        let is_unsigned = matches!(stored, DecodingResult::U8(_) | DecodingResult::U16(_));
        macro_rules! convert_to_f32 {
            ($($variant:ident)*) => {
                match stored {
                    DecodingResult::U8(bytes) if bits < 8 => {
                        unpack_samples(&bytes, bits.into(), row_length)
                    }
                    $(DecodingResult::$variant(all) => all.iter().map(|&v| v as f32).collect(),)*
                    DecodingResult::F16(all) => all.iter().map(|value| value.to_f32()).collect(),
                    DecodingResult::F32(all) => all,
                }
            };
        }
        let mut values: Vec<f32> = convert_to_f32!(U8 U16 U32 U64 I8 I16 I32 I64 F64);
        if values.len() != row_length * row_count
            || values.len() != width as usize * height as usize * channels
        {
            return Err("the TIFF samples do not fill the page".into());
        }
        if planes > 1 {
            let plane = values.len() / planes;
            values = (0..values.len())
                .map(|index| values[index % planes * plane + index / planes])
                .collect();
        }
        Ok(Samples { values, channels, white: is_unsigned.then(|| 2f32.powi(bits.into()) - 1.0) })
    }
}

/// Samples of 1, 2 or 4 bits, in rows that each start a new byte.
fn unpack_samples(bytes: &[u8], bits: usize, row_length: usize) -> Vec<f32> {
    let read_sample = |bytes: &[u8], bit: usize| (bytes[bit / 8] << (bit % 8)) >> (8 - bits);
    (bytes.chunks_exact((row_length * bits).div_ceil(8).max(1)))
        .flat_map(|bytes| (0..row_length).map(move |index| read_sample(bytes, index * bits).into()))
        .collect()
}
