//! Pixel operations that several applications share.

use cocut_image::{Metadata, Photo, Raster};

/// `result` with the DPI of `source`. Labels and false colours take no colour profile.
pub fn copy_dpi<P, Q>(result: Raster<P>, source: &Raster<Q>) -> Raster<P> {
    result.with_metadata(Metadata::new(None, source.metadata().dpi))
}

/// The sum of the channels' differences, from 0 to 765.
#[inline]
pub fn l1_distance(a: [u8; 3], b: [u8; 3]) -> i32 {
    (0..3).map(|channel| i32::from(a[channel].abs_diff(b[channel]))).sum()
}

/// The largest of the channels' differences.
#[inline]
pub fn max_difference(a: [u8; 3], b: [u8; 3]) -> u8 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2]))
}

/// ITU-R BT.601 luma, from 0 to 255.
#[inline]
pub fn luma([red, green, blue]: [u8; 3]) -> f32 {
    0.299 * f32::from(red) + 0.587 * f32::from(green) + 0.114 * f32::from(blue)
}

/// The pixel at an offset from `(x, y)`, clamped to the border.
#[inline]
pub fn get_clamped<P: Copy>(raster: &Raster<P>, [x, y]: [usize; 2], [dx, dy]: [isize; 2]) -> P {
    let x = x.saturating_add_signed(dx).min(raster.width() - 1);
    raster[(x, y.saturating_add_signed(dy).min(raster.height() - 1))]
}

/// Bilinear interpolation, with pixel centres at integers and a replicated border.
#[inline]
pub fn bilinear<P: Copy>(raster: &Raster<P>, [x, y]: [f32; 2], value: impl Fn(P) -> f32) -> f32 {
    let split = |position: f32, length: usize| {
        let position = position.max(0.0).min((length - 1) as f32);
        let before = (position as i32 as usize).min(length - 1);
        (before, (before + 1).min(length - 1), position - before as i32 as f32)
    };
    let (left, right, tx) = split(x, raster.width());
    let (top, bottom, ty) = split(y, raster.height());
    let lerp_row = |y: usize| {
        let [left, right] = [left, right].map(|x| value(raster.pixels()[y * raster.width() + x]));
        left + tx * (right - left)
    };
    let (top, bottom) = (lerp_row(top), lerp_row(bottom));
    top + ty * (bottom - top)
}

/// The sub-pixel offset of a cost minimum, from -0.5 to 0.5, by equiangular line fitting.
pub fn fit_subpixel([before, center, after]: [f32; 3]) -> f32 {
    let slope = before.max(after) - center;
    if slope > 0.0 { (0.5 * (before - after) / slope).clamp(-0.5, 0.5) } else { 0.0 }
}

/// Contrast-sensitive weights of the vertical edges and then the horizontal ones: `weight` in
/// uniform colour, and 15% of it across a strong edge, where discontinuities are likely.
pub fn contrast_weights(photo: &Photo, weight: f64) -> Vec<i32> {
    let table: [i32; 256] = std::array::from_fn(|difference| {
        (weight * (0.15 + 0.85 * (-(difference as f64) / 10.0).exp())).round() as i32
    });
    let mut weights = Vec::with_capacity(2 * photo.pixels().len());
    for offset in [[0, 1], [1, 0]] {
        for y in 0..photo.height() {
            weights.extend((0..photo.width()).map(|x| {
                table
                    [usize::from(max_difference(photo[(x, y)], get_clamped(photo, [x, y], offset)))]
            }));
        }
    }
    weights
}

/// Flood-fills the 4-connected pixels from `start` for which `visit` returns true. It must do so at
/// most once for each pixel.
pub fn flood_fill(
    [width, height]: [usize; 2],
    start: [usize; 2],
    mut visit: impl FnMut(usize, usize) -> bool,
) {
    let mut stack = vec![start];
    while let Some([x, y]) = stack.pop() {
        if x < width && y < height && visit(x, y) {
            stack.extend([[x, y + 1], [x, y.wrapping_sub(1)], [x + 1, y], [x.wrapping_sub(1), y]]);
        }
    }
}
