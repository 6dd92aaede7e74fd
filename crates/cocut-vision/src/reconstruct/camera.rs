//! Pinhole cameras, and the files that list them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use glam::{DMat3, DVec3};

use crate::error::require;
use crate::{Error, Result};

const MAX_FILE_SIZE: u64 = 16 << 20;

/// A pinhole camera. Pixel centres have integer coordinates, from the top left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Maps an offset from the camera centre to `depth * (x, y, 1)`.
    pub(super) projection: DMat3,
    pub(super) inverse: DMat3,
    pub(super) center: DVec3,
}

impl Camera {
    /// From the rows of a projection matrix, at any scale.
    pub fn from_projection(rows: [[f64; 4]; 3]) -> Result<Self> {
        let column = |index: usize| DVec3::from(rows.map(|row| row[index]));
        let matrix = DMat3::from_cols(column(0), column(1), column(2));
        let center = -(matrix.inverse() * column(3));
        let projection = matrix * (matrix.determinant().signum() / matrix.row(2).length());
        let is_finite = center.is_finite() && projection.is_finite();
        require!(is_finite, "the camera is singular or not finite");
        Ok(Self { projection, inverse: projection.inverse(), center })
    }

    /// The camera `K [R | t]`, from the rows of its calibration `K` and of its rotation `R`.
    pub fn new(k: [[f64; 3]; 3], r: [[f64; 3]; 3], t: [f64; 3]) -> Result<Self> {
        let pose = |row: usize, column: usize| if column < 3 { r[row][column] } else { t[row] };
        let entry = |k: [f64; 3], column| (0..3).map(|index| k[index] * pose(index, column)).sum();
        Self::from_projection(k.map(|k| std::array::from_fn(|column| entry(k, column))))
    }

    /// Projects a world point to `(x, y, depth)`.
    #[inline]
    pub(super) fn project(&self, point: DVec3) -> DVec3 {
        let projected = self.projection * (point - self.center);
        DVec3::new(projected.x / projected.z, projected.y / projected.z, projected.z)
    }

    /// The direction of a pixel's ray, scaled to unit depth.
    #[inline]
    pub(super) fn ray(&self, x: f64, y: f64) -> DVec3 {
        self.inverse * DVec3::new(x, y, 1.0)
    }

    /// The camera of the same photo at another size.
    pub(super) fn resized(&self, old: [usize; 2], new: [usize; 2]) -> Self {
        let [x, y] = [0, 1].map(|axis| new[axis] as f64 / old[axis] as f64);
        let shift = DVec3::new(0.5 * (x - 1.0), 0.5 * (y - 1.0), 1.0);
        let projection = DMat3::from_cols(DVec3::X * x, DVec3::Y * y, shift) * self.projection;
        Self { projection, inverse: projection.inverse(), center: self.center }
    }
}

/// Reads a camera file of the Middlebury multi-view sets, and returns each photo's path and camera.
///
/// After an optional count, each line has a photo's name, relative to the file, and then the 21
/// numbers of `K`, `R` and `t`, row by row. Lines that start with `#` are comments.
pub fn read_cameras(path: impl AsRef<Path>) -> Result<Vec<(PathBuf, Camera)>> {
    read_file(path.as_ref())
}

fn read_file(path: &Path) -> Result<Vec<(PathBuf, Camera)>> {
    let read = || -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
        let mut text = String::new();
        let mut decoder = DecodeReaderBytesBuilder::new();
        let file = decoder.strip_bom(true).build(File::open(path)?);
        if file.take(MAX_FILE_SIZE).read_to_string(&mut text)? as u64 == MAX_FILE_SIZE {
            return Err(format!("it exceeds the limit of {MAX_FILE_SIZE} bytes").into());
        }
        Ok(parse_cameras(&text, path.parent().unwrap_or(path))?)
    };
    Ok(read().map_err(|cause| cocut_image::Error::Read { path: path.into(), cause })?)
}

fn parse_cameras(text: &str, directory: &Path) -> Result<Vec<(PathBuf, Camera)>> {
    let (mut declared, mut cameras) = (None, Vec::new());
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim)) {
        if let (Ok(count), true) = (line.parse::<usize>(), cameras.is_empty()) {
            declared = Some(count);
        } else if !(line.is_empty() || line.starts_with('#')) {
            let (name, camera) = parse_line(line)
                .map_err(|error| Error::Invalid(format!("line {number}: {error}")))?;
            cameras.push((directory.join(name), camera));
        }
    }
    let (found, declared) = (cameras.len(), declared.unwrap_or(cameras.len()));
    let last = text.lines().count();
    require!(
        found >= declared,
        "line {last}: the file ends after {found} of the {declared} cameras that it declares"
    );
    require!(found == declared, "it declares {declared} cameras and lists {found}");
    Ok(cameras)
}

/// Numbers are taken from the end, since a name may have spaces.
fn parse_line(mut line: &str) -> Result<(&str, Camera)> {
    let mut numbers = [[0.0; 3]; 7];
    for (found, number) in numbers.as_flattened_mut().iter_mut().rev().enumerate() {
        let token = line.rsplit_once(char::is_whitespace);
        let parsed = token.and_then(|(rest, token)| Some((rest, token.parse().ok()?)));
        let message = || format!("expected a photo's name and 21 numbers, got {found} numbers");
        let (rest, value) = parsed.ok_or_else(|| Error::Invalid(message()))?;
        (line, *number) = (rest.trim_end(), value);
    }
    let [k1, k2, k3, r1, r2, r3, t] = numbers;
    Ok((line, Camera::new([k1, k2, k3], [r1, r2, r3], t)?))
}
