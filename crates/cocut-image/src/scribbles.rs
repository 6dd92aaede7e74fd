//! Scribble extraction from a transparent layer, a black canvas, or a painted copy of the photo.

use std::borrow::Cow;
use std::iter::zip;
use std::path::Path;

use crate::encoding::Depth;
use crate::error::require;
use crate::{ColorPixel, Cutout, Error, Mask, Photo, Raster, Result};

/// `Some(true)` on scribbles that mark the object, and `Some(false)` on those that mark background.
pub type Scribbles = Raster<Option<bool>>;

/// The usual colour of scribbles on the object.
pub const OBJECT_COLOR: [u8; 3] = [0, 255, 0];
/// The usual colour of scribbles on the background.
pub const BACKGROUND_COLOR: [u8; 3] = [255, 0, 0];

/// The minimum cosine between a scribble's colour and the expected one. Paint programs' default
/// greens and reds pass, and yellow and grey do not.
const MIN_HUE_COSINE: f32 = 0.85;
/// The minimum estimated opacity of a scribble, which excludes anti-aliased edges.
const MIN_OPACITY: f32 = 0.4;
/// A copy of the photo differs by less than this in most pixels, even if it was compressed again.
const MAX_NOISE: u8 = 16;

/// Reads scribbles in two colours. Fails if there are none, or if the size is not the photo's.
pub fn read_scribbles(
    path: impl AsRef<Path>,
    photo: &Photo,
    object: [u8; 3],
    background: [u8; 3],
) -> Result<Scribbles> {
    Ok(read_strokes(path, photo, &[object, background])?.map(|color| Some(color? == 0)))
}

/// Like [`read_scribbles`], for up to 256 colours. Each scribble gets its colour's index.
pub fn read_strokes(
    path: impl AsRef<Path>,
    photo: &Photo,
    colors: &[[u8; 3]],
) -> Result<Raster<Option<u8>>> {
    let path = path.as_ref();
    find_strokes(&Cutout::open(path)?, photo, colors).map_err(|cause| Error::read(path, cause))
}

/// Like [`read_strokes`], for a painting in memory.
pub fn find_strokes(
    painting: &Cutout,
    photo: &Photo,
    colors: &[[u8; 3]],
) -> Result<Raster<Option<u8>>> {
    let names: Vec<_> = colors.iter().map(|[r, g, b]| format!("#{r:02x}{g:02x}{b:02x}")).collect();
    require!(colors.len() <= 256, "at most 256 scribble colours are allowed, got {}", colors.len());
    let are_distinct = (0..colors.len()).all(|index| !colors[..index].contains(&colors[index]));
    require!(are_distinct, "the scribble colours must be distinct, got {}", names.join(", "));
    let ([width, height], [photo_width, photo_height]) = (painting.size(), photo.size());
    require!(
        painting.size() == photo.size(),
        "the scribbles are {width}x{height}, and their photo is {photo_width}x{photo_height}"
    );
    let (painting, mut photo) = (use_nominal_range(painting)?, use_nominal_range(photo)?);
    let transparent = photo.transparent_pixels();
    if photo.original.is_some() {
        // A painted copy has the photo's own colours, not their blend with the matte.
        photo = Cow::Owned(photo.to_cutout().map(|[color @ .., _]| color));
    }
    let canvas = Canvas::detect(&painting, &photo, transparent.as_ref(), colors);
    let black_index = colors.iter().position(|&color| color == [0; 3]).map(|index| index as u8);
    let scribbles = painting.zip_map(&photo, |[r, g, b, alpha], original| match canvas {
        _ if alpha < 100 => None,
        Canvas::Layer => classify_color([r, g, b], None, colors),
        Canvas::Black if [r, g, b] == [0; 3] => black_index,
        Canvas::Black => classify_color([r, g, b], Some([0; 3]), colors)
            .or(black_index.filter(|_| r.max(g).max(b) < MAX_NOISE)),
        Canvas::Copy { noise } if max_difference([r, g, b], original) <= noise => None,
        Canvas::Copy { .. } => classify_color([r, g, b], Some(original), colors),
    })?;
    let has_scribbles = scribbles.pixels().iter().any(Option::is_some);
    require!(has_scribbles, "there are no scribbles in {}", names.join(" or "));
    Ok(scribbles)
}

/// Paint programs show and write 16-bit samples from 0 to 65535, whatever range they use.
fn use_nominal_range<P: ColorPixel>(image: &Raster<P>) -> Result<Cow<'_, Raster<P>>> {
    Ok(match image.get_encoding().depth {
        Depth::U16 => Cow::Owned(image.with_sample_range([0.0, u16::MAX.into()])?),
        Depth::U8 | Depth::F32 => Cow::Borrowed(image),
    })
}

/// What the scribbles were painted on.
#[derive(Clone, Copy)]
enum Canvas {
    Layer,
    Black,
    Copy { noise: u8 },
}

impl Canvas {
    fn detect(
        painting: &Cutout,
        photo: &Photo,
        transparent: Option<&Mask>,
        colors: &[[u8; 3]],
    ) -> Self {
        // A label image, such as a black-and-white mask, marks every pixel.
        if painting.pixels().iter().all(|[color @ .., _]| colors.contains(color)) {
            return Self::Layer;
        }
        let (mut transparent_count, mut black, mut white, mut copied, mut exact) = (0, 0, 0, 0, 0);
        let pairs = zip(painting.pixels(), photo.pixels()).enumerate();
        let is_visible = |index: usize| transparent.is_none_or(|mask| !mask.pixels()[index]);
        for (_, (&[r, g, b, alpha], &original)) in pairs.filter(|&(index, _)| is_visible(index)) {
            transparent_count += usize::from(alpha == 0);
            black += usize::from(r.max(g).max(b) < MAX_NOISE);
            white += usize::from(r.min(g).min(b) > u8::MAX - MAX_NOISE);
            copied += usize::from(max_difference([r, g, b], original) < MAX_NOISE);
            exact += usize::from([r, g, b] == original);
        }
        if transparent_count > 0 {
            Self::Layer
        } else if black.max(white) > copied || copied == 0 {
            // White has no scribble's hue, so it reads as black does.
            Self::Black
        } else {
            // Decoders differ a little, and compressing again differs a lot at coloured edges.
            Self::Copy { noise: if 2 * exact > copied { 24 } else { 48 } }
        }
    }
}

fn max_difference(a: [u8; 3], b: [u8; 3]) -> u8 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2]))
}

/// The nearest colour that has the pixel's hue, and towards which it has moved from `original`.
fn classify_color(pixel: [u8; 3], original: Option<[u8; 3]>, colors: &[[u8; 3]]) -> Option<u8> {
    let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let from =
        |origin: [u8; 3], to: [u8; 3]| [0, 1, 2].map(|c| f32::from(to[c]) - f32::from(origin[c]));
    let is_match = |color: [u8; 3]| {
        let (actual, expected) = (from([0; 3], pixel), from([0; 3], color));
        let same_hue = dot(actual, expected)
            > MIN_HUE_COSINE * (dot(actual, actual) * dot(expected, expected)).sqrt();
        let painted = original.is_none_or(|original| {
            let (change, full_change) = (from(original, pixel), from(original, color));
            dot(change, full_change) > MIN_OPACITY * dot(full_change, full_change)
        });
        painted && (same_hue || max_difference(pixel, color) < MAX_NOISE)
    };
    let matches = zip(0..=u8::MAX, colors).filter(|&(_, &color)| is_match(color));
    matches.min_by_key(|&(_, &color)| max_difference(pixel, color)).map(|(index, _)| index)
}

impl<L: Copy> Raster<Option<L>> {
    /// Resamples scribbles like [`sampled`](Self::sampled), but so that thin ones do not vanish.
    pub fn scaled_strokes(&self, width: usize, height: usize) -> Result<Self> {
        let mut scaled = self.sampled(width, height)?;
        for y in 0..self.height() {
            for (x, scribble) in self.row(y).iter().enumerate().filter(|(_, label)| label.is_some())
            {
                let position = (x * width / self.width(), y * height / self.height());
                scaled[position] = scaled[position].or(*scribble);
            }
        }
        Ok(scaled)
    }
}
