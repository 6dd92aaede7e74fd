//! A generic two-dimensional image.

use std::fmt;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::encoding::Encoding;
use crate::{Error, MAX_PIXELS, Metadata, Result};

/// From 1 to [`MAX_PIXELS`] pixels in row-major order, indexed by `(x, y)` from the top left.
///
/// `==` compares the size and the pixels only.
#[derive(Clone)]
pub struct Raster<P> {
    width: usize,
    height: usize,
    pixels: Vec<P>,
    metadata: Option<Arc<Metadata>>,
    /// Present if the pixels cannot hold the image's alpha channel or bit depth.
    pub(crate) original: Option<Arc<Original>>,
}

/// RGBA samples with straight alpha. 16-bit colours are stored unchanged; other depths, and alpha,
/// are scaled from their range to 0..=65535.
///
/// A sample is valid only while its pixel equals [`Encoding::render`] of it. Writes to the pixels
/// therefore need no bookkeeping.
pub(crate) struct Original {
    pub samples: Rgba16,
    pub encoding: Encoding,
}

pub(crate) type Rgba16 = Raster<[u16; 4]>;

pub(crate) fn pixel_count(width: usize, height: usize) -> Result<usize> {
    let count = width.checked_mul(height).filter(|count| (1..=MAX_PIXELS).contains(count));
    count.ok_or(Error::Size { size: [width, height] })
}

impl<P> Raster<P> {
    /// Takes ownership of row-major pixels.
    pub fn new(width: usize, height: usize, pixels: Vec<P>) -> Result<Self> {
        if pixels.len() != pixel_count(width, height)? {
            return Err(Error::Length { size: [width, height], found: pixels.len() });
        }
        Ok(Self { width, height, pixels, metadata: None, original: None })
    }

    /// Calls `pixel(x, y)` for every pixel, row by row.
    pub fn from_fn(
        width: usize,
        height: usize,
        mut pixel: impl FnMut(usize, usize) -> P,
    ) -> Result<Self> {
        let mut pixels = Vec::with_capacity(pixel_count(width, height)?);
        for y in 0..height {
            pixels.extend((0..width).map(|x| pixel(x, y)));
        }
        Ok(Self { width, height, pixels, metadata: None, original: None })
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// `[width, height]`.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }

    /// The size with the same proportions whose longer side is `long_side`.
    pub fn size_with_long_side(&self, long_side: usize) -> [usize; 2] {
        let scale = long_side as f64 / self.width.max(self.height) as f64;
        self.size().map(|side| ((side as f64 * scale).round() as usize).max(1))
    }

    /// All pixels, row by row.
    pub fn pixels(&self) -> &[P] {
        &self.pixels
    }

    /// All pixels, row by row, mutably.
    pub fn pixels_mut(&mut self) -> &mut [P] {
        &mut self.pixels
    }

    /// Returns the pixels without copying them.
    pub fn into_pixels(self) -> Vec<P> {
        self.pixels
    }

    /// The pixels of row `y`, which must exist.
    pub fn row(&self, y: usize) -> &[P] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// The colour profile and resolution that `save` writes.
    pub fn metadata(&self) -> &Metadata {
        static EMPTY: Metadata = Metadata::EMPTY;
        self.metadata.as_deref().unwrap_or(&EMPTY)
    }

    /// Replaces the metadata. The pixels are not converted.
    #[must_use]
    pub fn with_metadata(mut self, metadata: Metadata) -> Self {
        self.metadata = (metadata != Metadata::EMPTY).then(|| Arc::new(metadata));
        self
    }

    /// A raster with the same size and metadata. `pixels` must have the same length.
    fn with_pixels<Q>(&self, pixels: Vec<Q>) -> Raster<Q> {
        let metadata = self.metadata.clone();
        Raster { width: self.width, height: self.height, pixels, metadata, original: None }
    }

    /// Fails unless `other` has the same size.
    pub fn check_same_size<Q>(&self, other: &Raster<Q>) -> Result<()> {
        if self.size() != other.size() {
            return Err(Error::SizesDiffer { first: self.size(), second: other.size() });
        }
        Ok(())
    }
}

impl<P: Copy> Raster<P> {
    /// Converts every pixel. The result keeps the metadata, but not the original samples.
    pub fn map<Q>(&self, convert: impl FnMut(P) -> Q) -> Raster<Q> {
        self.with_pixels(self.pixels.iter().copied().map(convert).collect())
    }

    /// Combines every pixel with the same pixel of `other`.
    pub fn zip_map<Q: Copy, R>(
        &self,
        other: &Raster<Q>,
        mut combine: impl FnMut(P, Q) -> R,
    ) -> Result<Raster<R>> {
        self.check_same_size(other)?;
        let pixels = self.pixels.iter().zip(&other.pixels).map(|(&p, &q)| combine(p, q)).collect();
        Ok(self.with_pixels(pixels))
    }

    /// The pixels in `[left, top, right, bottom]`, where the last two are exclusive.
    pub fn crop(&self, [left, top, right, bottom]: [usize; 4]) -> Result<Self> {
        let (right, bottom) = (right.min(self.width), bottom.min(self.height));
        let (width, height) = (right.saturating_sub(left), bottom.saturating_sub(top));
        let cropped = Self::from_fn(width, height, |x, y| self[(left + x, top + y)])?;
        let original = self.resample_original(&|all| all.crop([left, top, right, bottom]))?;
        Ok(Self { metadata: self.metadata.clone(), original, ..cropped })
    }

    /// Resamples to the nearest pixel, so that no new values appear.
    pub fn sampled(&self, width: usize, height: usize) -> Result<Self> {
        let mut pixels = Vec::with_capacity(pixel_count(width, height)?);
        let nearest = |index: usize, new: usize, old: usize| {
            ((2 * index as u64 + 1) * old as u64 / (2 * new as u64)) as usize
        };
        let columns: Vec<usize> = (0..width).map(|x| nearest(x, width, self.width)).collect();
        for y in 0..height {
            let row = self.row(nearest(y, height, self.height));
            pixels.extend(columns.iter().map(|&x| row[x]));
        }
        let original = self.resample_original(&|samples| samples.sampled(width, height))?;
        let metadata = self.metadata().scale_dpi(self.size(), [width, height]);
        Ok(Self { width, height, pixels, metadata: None, original }.with_metadata(metadata))
    }

    fn resample_original(
        &self,
        resample: &dyn Fn(&Rgba16) -> Result<Rgba16>,
    ) -> Result<Option<Arc<Original>>> {
        let Some(original) = &self.original else { return Ok(None) };
        Ok(Some(Arc::new(Original { samples: resample(&original.samples)?, ..**original })))
    }
}

impl<P: bytemuck::Pod> Raster<P> {
    /// Reinterprets row-major `bytes` as pixels, without a copy.
    pub(crate) fn from_bytes(width: usize, height: usize, mut bytes: Vec<u8>) -> Result<Self> {
        let wrong_length = Error::Length { size: [width, height], found: bytes.len() };
        if bytes.len() != size_of::<P>() * pixel_count(width, height)? {
            return Err(wrong_length);
        }
        // The capacity too must be a multiple of the pixel size.
        bytes.shrink_to_fit();
        Self::new(width, height, bytemuck::try_cast_vec(bytes).map_err(|_| wrong_length)?)
    }
}

impl<P: PartialEq> PartialEq for Raster<P> {
    fn eq(&self, other: &Self) -> bool {
        self.size() == other.size() && self.pixels == other.pixels
    }
}

impl<P: Eq> Eq for Raster<P> {}

impl<P> Index<(usize, usize)> for Raster<P> {
    type Output = P;

    #[inline]
    fn index(&self, (x, y): (usize, usize)) -> &P {
        &self.row(y)[x]
    }
}

impl<P> IndexMut<(usize, usize)> for Raster<P> {
    #[inline]
    fn index_mut(&mut self, (x, y): (usize, usize)) -> &mut P {
        &mut self.pixels[y * self.width..][..self.width][x]
    }
}

impl<P> fmt::Debug for Raster<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Raster<{}>({}x{})", std::any::type_name::<P>(), self.width, self.height)
    }
}
