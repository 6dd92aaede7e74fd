//! Operations on several images whose ranges or colour profiles may differ.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;

use crate::encoding::{ColorPixel, Encoding};
use crate::raster::{Original, pixel_count};
use crate::{Error, Metadata, Raster, Result};

impl<P: ColorPixel> Raster<P> {
    /// The images with comparable levels: in the colour profile of the first and, among those of
    /// one sample type, in the union of their [ranges](Self::sample_range).
    ///
    /// An image that needs no conversion is borrowed.
    #[inline(never)]
    pub fn unify_levels<'a>(images: &[&'a Self]) -> Result<Vec<Cow<'a, Self>>> {
        let unify = |&image: &&'a Self| {
            let source = image.get_encoding();
            let common = iter_encodings(images).filter(|other| other.depth == source.depth).reduce(
                |a, b| Encoding {
                    range: [a.range[0].min(b.range[0]), a.range[1].max(b.range[1])],
                    ..a
                },
            );
            let image = match common {
                Some(common) if image.original.is_some() && common != source => {
                    Cow::Owned(image.reencode(common))
                }
                _ => Cow::Borrowed(image),
            };
            let target = images[0].metadata();
            if image.metadata().get_rgb_profile() == target.get_rgb_profile() {
                return Ok(image);
            }
            image.convert_profile(target).map(Cow::Owned)
        };
        images.iter().map(unify).collect()
    }

    /// Builds an image whose pixel `(x, y)` is copied, with its alpha and bit depth, from the image
    /// index and `[x, y]` that `locate(x, y)` returns. It has the metadata of the first image.
    ///
    /// The images should have [unified levels](Self::unify_levels).
    ///
    /// # Panics
    ///
    /// If `locate` returns an index or a position that is out of range.
    pub fn gather(
        [width, height]: [usize; 2],
        images: &[&Self],
        locate: impl Fn(usize, usize) -> (usize, [usize; 2]) + Sync,
    ) -> Result<Self> {
        let first = images.first().ok_or(Error::Invalid("`images` must not be empty".into()))?;
        let mut result = fill_in_parallel(width, height, |x, y| {
            let (index, [x, y]) = locate(x, y);
            images[index][(x, y)]
        })?;
        if let Some(encoding) = iter_encodings(images).max_by_key(|encoding| encoding.depth) {
            let samples = fill_in_parallel(width, height, |x, y| {
                let (index, [x, y]) = locate(x, y);
                let (image, source) = (images[index], images[index].get_encoding());
                let sample = image.get_sample(y * image.width() + x);
                if source == encoding {
                    sample
                } else {
                    encoding.dequantize(source.quantize(sample))
                }
            })?;
            result.original = Some(Arc::new(Original { samples, encoding }));
        }
        Ok(result.with_metadata(first.metadata().clone()))
    }

    /// Converts the colours to the RGB profile of `target`, or to sRGB if it has none.
    fn convert_profile(&self, target: &Metadata) -> Result<Self> {
        let (mut samples, encoding) = (self.to_rgba16(), self.get_encoding());
        self.metadata().convert_colors(target, samples.pixels_mut().as_flattened_mut())?;
        let metadata = Metadata { dpi: self.metadata().dpi, ..target.clone() };
        Ok(Self::from_original(samples.with_metadata(metadata), encoding))
    }
}

fn iter_encodings<P>(images: &[&Raster<P>]) -> impl Iterator<Item = Encoding> {
    images.iter().filter_map(|image| Some(image.original.as_ref()?.encoding))
}

fn fill_in_parallel<T: bytemuck::Pod + Send>(
    width: usize,
    height: usize,
    get_pixel: impl Fn(usize, usize) -> T + Sync,
) -> Result<Raster<T>> {
    let mut pixels = bytemuck::zeroed_vec(pixel_count(width, height)?);
    pixels.par_chunks_mut(width).enumerate().for_each(|(y, row)| {
        row.iter_mut().enumerate().for_each(|(x, pixel)| *pixel = get_pixel(x, y));
    });
    Raster::new(width, height, pixels)
}
