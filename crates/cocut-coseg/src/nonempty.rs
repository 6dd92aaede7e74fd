//! `Options::in_every_photo`: a cut that came out empty is repeated with a ballooning term.

use std::iter::zip;
use std::ops::ControlFlow;

use cocut_image::{Mask, Photo, Scribbles};
use cocut_segment::appearance::Weights;

use crate::boykov_jolly::build_models;
use crate::{Result, Start};

/// The first result of `cut(ballooning)` that is not `None`, as `ballooning` doubles from 1/4 to
/// 4096 nats per pixel. No log-likelihood ratio is that large, so only constraints leave it empty.
pub fn search_ballooning<T>(mut cut: impl FnMut(f32) -> Result<Option<T>>) -> Result<Option<T>> {
    (-2..=12).find_map(|exponent| cut(2f32.powi(exponent)).transpose()).transpose()
}

/// Cuts each photo with an empty mask again, under the colours of the other masks.
pub fn fill_empty_masks(
    photos: &[&Photo],
    scribbles: &[Option<&Scribbles>],
    weights: Weights,
    masks: &mut [Mask],
) -> Result<()> {
    let models = build_models(photos, scribbles, weights)?;
    let has_object = masks.iter().any(|mask| mask.area() > 0);
    let start = if has_object { Start::Masks(masks.to_vec()) } else { Start::Border };
    let appearance = start.fit_appearance(&models)?;
    for ((mut model, background), mask) in
        zip(zip(models, &appearance.backgrounds), masks).filter(|(_, mask)| mask.area() == 0)
    {
        let lambda = Weights::default_lambda(mask.pixels().len());
        let filled = search_ballooning(|ballooning| {
            model.set_unary_weights(lambda, -lambda * f64::from(ballooning))?;
            let fit =
                model.cut(&appearance.object, background, &mut |_| ControlFlow::Continue(()))?;
            Ok(Some(fit.mask).filter(|mask| mask.area() > 0))
        })?;
        if let Some(filled) = filled {
            *mask = filled;
        }
    }
    Ok(())
}
