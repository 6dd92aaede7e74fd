//! Transparent pixels in the colour models: a histogram bin of their own, and a hard constraint.

use cocut_image::{Bins, Photo};

use crate::Result;

/// The histogram bin of transparent pixels, which follows those of [`Bins::of_colors`].
pub const TRANSPARENT_BIN: usize = 1 << 12;

pub fn has_transparency(photos: &[&Photo]) -> bool {
    photos.iter().any(|photo| photo.transparent_pixels().is_some())
}

/// Colour bins. `has_transparent_bin` is [`has_transparency`] of the whole group, whose histograms
/// must have one length.
pub fn compute_bins(photo: &Photo, has_transparent_bin: bool) -> Result<Bins> {
    let bins = Bins::of_colors(photo);
    debug_assert_eq!(bins.count(), TRANSPARENT_BIN);
    if !has_transparent_bin {
        return Ok(bins);
    }
    let select = |bin, is_transparent| if is_transparent { TRANSPARENT_BIN as u16 } else { bin };
    let of_pixel = match photo.transparent_pixels() {
        Some(transparent) => bins.of_pixel().zip_map(&transparent, select)?,
        None => bins.of_pixel().clone(),
    };
    Ok(Bins::new(of_pixel, TRANSPARENT_BIN + 1)?)
}
