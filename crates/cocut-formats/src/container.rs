//! Detects a problem file's container format from its magic bytes.

use std::io::{BufRead, Seek};

use crate::Error;
use crate::numpy::{Npz, is_npy};

pub enum Container<'r, R> {
    Arrays(Npz<'r>),
    Text(R),
}

impl<'r, R: BufRead + Seek + 'r> Container<'r, R> {
    pub fn detect(mut reader: R) -> Result<Self, Error> {
        let message = match reader.fill_buf()? {
            [b'P', b'K', ..] => return Npz::new(reader).map(Self::Arrays),
            prefix if is_npy(prefix) => "expected a .npz archive, got .npy; use numpy.savez",
            [0x1f, 0x8b, ..] | [b'B', b'Z', b'h', ..] | [0xfd, b'7', b'z', ..] => {
                "the file is compressed with gzip, bzip2 or xz; decompress it first"
            }
            _ => return Ok(Self::Text(reader)),
        };
        Err(Error::Invalid(message.into()))
    }
}
