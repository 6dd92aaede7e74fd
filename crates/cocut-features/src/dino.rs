//! The public interface of DINOv2: computes patch descriptors of a photo.

use cocut_image::{Descriptors, Features, Photo};
use ndarray::{ArrayView3, Axis};

use crate::transformer::{PATCH, Tokens, Transformer};
use crate::{Error, Hub, Precision, Weights};

/// The maximum number of patches in one photo. Attention takes time quadratic in their number.
pub const MAX_PATCHES: usize = 1 << 14;

/// With the class token and four registers, this many patches fill 16 panels exactly.
const TARGET_PATCHES: usize = 763;

/// DINOv2-small with registers, ready to run.
pub struct Dino {
    transformer: Transformer,
}

impl Dino {
    /// Loads the published weights from the cache, and downloads them on first use.
    ///
    /// For a progress bar or a local copy, pass [`Weights::fetch`] or [`Weights::read`] to
    /// [`Dino::new`].
    pub fn pretrained() -> Result<Self, Error> {
        Self::new(&Weights::DINO.fetch(&Hub::from_env()?, |_, _| ())?, Precision::default())
    }

    /// Loads the contents of any `safetensors` file of this architecture.
    pub fn new(weights: &[u8], precision: Precision) -> Result<Self, Error> {
        Ok(Self { transformer: Transformer::load(weights, precision).map_err(Error::Checkpoint)? })
    }

    /// Descriptors for about 760 patches of any photo, with the class token's attention as saliency.
    pub fn describe(&self, photo: &Photo) -> Result<Descriptors, Error> {
        let aspect_ratio = photo.height() as f64 / photo.width() as f64;
        let rows = (TARGET_PATCHES as f64 * aspect_ratio).sqrt().round() as usize;
        let rows = rows.clamp(1, TARGET_PATCHES);
        let Tokens { patches, attention } = self.tokens(photo, TARGET_PATCHES / rows, rows)?;
        // Attention peaks on a few discriminative parts; its square root covers the whole object.
        Ok(Descriptors::new(patches)?.with_saliency(attention.sum_axis(Axis(2)).sqrt())?)
    }

    /// Resizes the photo to `columns` x `rows` patches of [`PATCH`] pixels, and runs the model.
    pub fn tokens(&self, photo: &Photo, columns: usize, rows: usize) -> Result<Tokens, Error> {
        if !(1..=MAX_PATCHES).contains(&columns.saturating_mul(rows)) {
            let message =
                format!("columns * rows must be 1 to {MAX_PATCHES}, got {columns} * {rows}");
            return Err(cocut_image::Error::Invalid(message).into());
        }
        let photo = photo.resized(columns * PATCH, rows * PATCH)?;
        let shape = (photo.height(), photo.width(), 3);
        let pixels = ArrayView3::from_shape(shape, photo.pixels().as_flattened());
        Ok(self.transformer.run(pixels.expect("a photo has three bytes per pixel")))
    }
}

impl From<Dino> for Features {
    fn from(dino: Dino) -> Self {
        Self::learned(move |photo| dino.describe(photo))
    }
}
