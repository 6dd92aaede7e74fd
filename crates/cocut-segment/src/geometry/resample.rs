//! Resampling for ratios of large images of two axes. The spacing keeps the units of length.

use std::iter::zip;

use cocut_image::{Mask, Raster, Volume};
use ndarray::{ArrayD, ArrayViewD};

use crate::Result;
use crate::grid::{Seeds, flatten, into_array};

/// Downsamples the image, by box averaging, and its seeds by `factor` along each axis.
pub fn downsample(
    image: &Volume,
    seeds: Seeds,
    factor: f64,
) -> Result<(Volume, ArrayD<Option<bool>>)> {
    let [height, width] = [0, 1].map(|axis| image.shape()[axis]);
    let [rows, columns] = [height, width].map(|side| (side as f64 / factor).ceil() as usize);
    let mut sums = vec![(0.0, 0.0); rows * columns];
    let column_of: Vec<_> = (0..width).map(|x| x * columns / width).collect();
    for (y, row) in image.voxels().chunks(width).enumerate() {
        let sums = &mut sums[y * rows / height * columns..];
        for (&value, &column) in row.iter().zip(&column_of) {
            sums[column] = (sums[column].0 + f64::from(value), sums[column].1 + 1.0);
        }
    }
    let spacing = [(0, rows), (1, columns)]
        .map(|(axis, count)| image.spacing()[axis] * image.shape()[axis] as f64 / count as f64);
    let means = sums.iter().map(|(sum, count): &(f64, f64)| (sum / count) as f32).collect();
    let copy = Volume::new(into_array(&[rows, columns], means))?;
    let seeds =
        Raster::new(width, height, flatten(&seeds).into_owned())?.scaled_strokes(columns, rows)?;
    Ok((copy.with_spacing(&spacing)?, into_array(&[rows, columns], seeds.into_pixels())))
}

/// Upsamples `region` to the shape of `seeds` by interpolating its signed distance, and applies the
/// seeds. A ratio has no unary costs for a narrow-band cut.
pub fn upsample(region: ArrayViewD<bool>, seeds: Seeds) -> Result<ArrayD<bool>> {
    let small = Mask::new(region.shape()[1], region.shape()[0], flatten(&region).into_owned())?;
    let levels = small.signed_distances().map(|distance| [(128.0 + 32.0 * distance) as u8; 3]);
    let levels = levels.resized(seeds.shape()[1], seeds.shape()[0])?;
    let select = |([level, ..], seed): (&[u8; 3], &Option<bool>)| seed.unwrap_or(*level < 128);
    Ok(into_array(seeds.shape(), zip(levels.pixels(), &*flatten(&seeds)).map(select).collect()))
}
