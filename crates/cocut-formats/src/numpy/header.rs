//! The header of a `.npy` file: a magic string, a version, a length and a Python dictionary.
//!
//! `ndarray-npy` parses the dictionary with a general Python grammar, which takes exponential time
//! on nested brackets, and longer to compile than this crate.

use std::io::{self, Read, Write};

use crate::text::quote_excerpt;

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_ELEMENTS: u64 = 1 << 34;
/// NumPy's own limits.
const MAX_HEADER_LENGTH: usize = 10_000;
const MAX_AXES: usize = 64;

/// Whether `prefix`, the start of a file, has the magic string of `.npy`.
pub fn is_npy(prefix: &[u8]) -> bool {
    prefix.starts_with(MAGIC)
}

pub(super) struct Header {
    /// The byte order and element type, such as `<f8`.
    pub dtype: String,
    pub is_fortran_order: bool,
    pub shape: Vec<usize>,
}

impl Header {
    pub fn read(reader: &mut dyn Read) -> Result<Self, String> {
        let mut read_exact = |buffer: &mut [u8]| {
            reader.read_exact(buffer).map_err(|error| format!("cannot read the header: {error}"))
        };
        let (mut prefix, mut length) = ([0; 8], [0; 4]);
        read_exact(&mut prefix)?;
        if !is_npy(&prefix) || !(1..=3).contains(&prefix[6]) {
            return Err("not a .npy array of version 1 to 3".into());
        }
        read_exact(&mut length[..if prefix[6] == 1 { 2 } else { 4 }])?;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_HEADER_LENGTH {
            return Err(format!("header length {length} exceeds the limit of {MAX_HEADER_LENGTH}"));
        }
        let mut text = vec![0; length];
        read_exact(&mut text)?;
        let header =
            Self::parse(&text).ok_or(format!("invalid header {}", quote_excerpt(&text)))?;
        // An empty axis counts as 1, since the strides of an empty array must not overflow either.
        let shape = &header.shape;
        let count = shape.iter().fold(1u64, |count, &len| count.saturating_mul(len.max(1) as u64));
        if count > MAX_ELEMENTS.min(usize::MAX as u64 / 16) {
            return Err(format!("shape {shape:?} exceeds the limit of {MAX_ELEMENTS} elements"));
        }
        Ok(header)
    }

    /// Accepts any key order, quotes and spacing, and Python 2's long integers.
    fn parse(text: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(text).replace([' ', '\t', '\r', '\n', '\'', '"'], "");
        let find_value = |key, ends: &[char]| Some(text.split_once(key)?.1.split_once(ends)?.0);
        let dtype = find_value("descr:", &[',', '}'])?;
        let is_fortran_order = find_value("fortran_order:", &[',', '}'])?.to_lowercase();
        let lengths = find_value("shape:(", &[')'])?.split_terminator(',');
        let shape = lengths.map(|length| length.trim_end_matches('L').parse().ok());
        Some(Self {
            dtype: if dtype.starts_with('[') { "structured" } else { dtype }.into(),
            is_fortran_order: is_fortran_order.parse().ok()?,
            shape: shape.collect::<Option<_>>().filter(|shape: &Vec<_>| shape.len() <= MAX_AXES)?,
        })
    }
}

/// Writes the version 1 header of a row-major array in native byte order.
pub(super) fn write_header(writer: &mut dyn Write, code: &str, shape: &[usize]) -> io::Result<()> {
    let native_order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let order = if code.ends_with('1') { '|' } else { native_order };
    let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape})}}");
    // The data start at a multiple of 64 bytes, after a 10-byte prefix and a final newline.
    let width = (text.len() + 11).next_multiple_of(64) - 11;
    let length = u16::try_from(width + 1).map_err(io::Error::other)?;
    writer.write_all(&[MAGIC, &[1, 0], &length.to_le_bytes()].concat())?;
    writeln!(writer, "{text:width$}")
}
