//! Reads volumes from the library's formats and from `.npy` files.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};
use cocut::formats::numpy::{self, read_npy};
use cocut::image::Volume;

pub fn is_volume(path: &Path) -> bool {
    is_npy(path) || Volume::is_in(path)
}

fn is_npy(path: &Path) -> bool {
    let mut prefix = [0; 8];
    // Reading from a pipe would consume its first bytes.
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut prefix)).is_ok()
        && numpy::is_npy(&prefix)
}

pub fn open_volume(path: &Path) -> Result<Volume> {
    if !is_npy(path) {
        return Ok(Volume::open(path)?);
    }
    let read_array = || -> Result<Volume> {
        let check_shape = |shape: &[usize]| Volume::check_shape(shape).map_err(|e| e.to_string());
        Ok(Volume::new(read_npy(BufReader::new(File::open(path)?), check_shape)?.into_array())?)
    };
    read_array().with_context(|| format!("cannot read {}", path.display()))
}
