//! NumPy's `.npy` arrays and `.npz` archives, which are zip files of such arrays.
//!
//! ```
//! use cocut_formats::numpy::{read_npy, write_npy};
//!
//! let (array, mut file) = (ndarray::array![[1, 2], [3, 4]].into_dyn(), Vec::new());
//! write_npy(&mut file, array.view())?;
//! assert_eq!(read_npy(&file[..], |_shape| Ok(()))?.into_array::<i32>(), array);
//! # Ok::<(), cocut_formats::Error>(())
//! ```

mod header;
mod npy;

use std::any::type_name;
use std::io::{self, Read, Seek, Write};

use ndarray::ArrayViewD;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{Error, Numbers};
use header::Header;
pub use header::is_npy;
pub use npy::{WritableElement, read_npy, write_npy};

/// The reader is a trait object, so that the zip decoder and its callers are compiled once.
trait ReadSeek: Read + Seek {}
impl<R: Read + Seek> ReadSeek for R {}

/// An archive written by `numpy.savez` or `numpy.savez_compressed`.
pub struct Npz<'r>(ZipArchive<Box<dyn ReadSeek + 'r>>);

impl<'r> Npz<'r> {
    /// Reads the archive's directory.
    pub fn new(reader: impl Read + Seek + 'r) -> Result<Self, Error> {
        let wrap = |error| Error::Invalid(format!("invalid or truncated .npz file: {error}"));
        ZipArchive::new(Box::new(reader) as Box<dyn ReadSeek>).map(Self).map_err(wrap)
    }

    /// Whether the archive has an array of this name.
    pub fn contains(&self, name: &str) -> bool {
        self.0.index_for_name(&format!("{name}.npy")).is_some()
    }

    /// Reads an array of any integer, float or Boolean type of up to 64 bits.
    pub fn read_array(&mut self, name: &str) -> Result<Numbers, Error> {
        let (header, mut data) = self.open_entry(name)?;
        npy::read_numbers(&header, &mut data).map_err(|message| Error::array(name, message))
    }

    /// Reads only the array's header.
    pub fn read_shape(&mut self, name: &str) -> Result<Vec<usize>, Error> {
        Ok(self.open_entry(name)?.0.shape)
    }

    /// Fails unless the array has `shape`. `why` explains it in the error message.
    pub fn check_shape(&mut self, name: &str, shape: &[usize], why: &str) -> Result<(), Error> {
        let actual = self.read_shape(name)?;
        let message = format!("shape must be {shape:?} ({why}), got {actual:?}");
        if actual == shape { Ok(()) } else { Err(Error::array(name, message)) }
    }

    /// Reads integers that fit `T`, such as indices, in row-major order.
    pub fn read_integers<T: TryFrom<i64>>(&mut self, name: &str) -> Result<Vec<T>, Error> {
        let convert = |(index, value): (usize, Result<i64, f64>)| {
            let reject = |rule: String| Error::array(name, format!("entry {index} must {rule}"));
            let value = value.map_err(|value| reject(format!("be an integer, got {value}")))?;
            T::try_from(value).map_err(|_| reject(format!("fit {}, got {value}", type_name::<T>())))
        };
        let to_i64 = |value: f64| if value.fract() == 0.0 { Ok(value as i64) } else { Err(value) };
        match self.read_array(name)? {
            Numbers::I32(a) => a.iter().map(|&v| Ok(v.into())).enumerate().map(convert).collect(),
            Numbers::I64(a) => a.iter().map(|&v| Ok(v)).enumerate().map(convert).collect(),
            floats => floats.into_vec().into_iter().map(to_i64).enumerate().map(convert).collect(),
        }
    }

    fn open_entry(&mut self, name: &str) -> Result<(Header, impl Read), Error> {
        let index = self.0.index_for_name(&format!("{name}.npy"));
        let index = index.ok_or_else(|| Error::array(name, "missing from the file"))?;
        let mut entry = self.0.by_index(index).map_err(|error| Error::array(name, error))?;
        let header = Header::read(&mut entry).map_err(|message| Error::array(name, message))?;
        Ok((header, entry))
    }
}

/// Writes a compressed archive of named arrays.
pub fn write_npz<T: WritableElement>(
    mut writer: impl Write,
    arrays: &[(&str, ArrayViewD<T>)],
) -> io::Result<()> {
    // Buffered in memory: the zip writer must seek, and prints to stderr if a write fails.
    let mut archive = ZipWriter::new(io::Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().large_file(true).compression_level(Some(2));
    for (name, array) in arrays {
        archive.start_file(format!("{name}.npy"), options)?;
        write_npy(&mut archive, array.view())?;
    }
    writer.write_all(archive.finish()?.get_ref())
}
