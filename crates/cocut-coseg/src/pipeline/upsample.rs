//! The stage that brings each mask to full size and hands it over.

use std::borrow::Cow;

use cocut_image::{Mask, Photo};

use super::executor::Executor;
use super::load::{Inputs, LoadedPhoto};
use super::solve::{WorkingMasks, WorkingSolution};
use crate::boykov_jolly::EnergyTerms;
use crate::{Error, Options, Result};

/// Returns the outputs of `consume`, and the energy of the masks that it was given.
pub fn upsample_masks<R: Send, E: From<Error> + Send>(
    inputs: &Inputs<E>,
    loaded: &[LoadedPhoto],
    (masks, solution): &WorkingSolution,
    options: &Options,
    executor: &mut Executor,
    consume: &(dyn Fn(usize, &Photo, Mask) -> Result<R, E> + Sync),
) -> Result<(Vec<R>, f64), E> {
    let results = executor.run_stage("enlarging", |index, task| {
        let photo = match &loaded[index].copy {
            Some(copy) if copy.size() == loaded[index].size => Cow::Borrowed(&**copy),
            _ => task.measure_io(|| (inputs.read_photo)(index)).map_err(Error::from)?,
        };
        // Finished masks are delivered even to an observer that has stopped the search.
        if !matches!(masks, WorkingMasks::FullSize(_)) {
            task.pixel_count = photo.pixels().len();
        }
        let (mask, terms) = upsample_mask(index, &photo, &loaded[index], masks, options)?;
        Ok::<_, E>((task.measure_io(|| consume(index, &photo, mask))?, terms))
    })?;
    let (outputs, terms): (Vec<R>, Vec<_>) = results.into_iter().unzip();
    let energy = match masks {
        WorkingMasks::Histograms(fits) => fits.sum_energy(terms.into_iter().flatten()),
        _ => solution.energy,
    };
    Ok((outputs, energy))
}

fn upsample_mask(
    index: usize,
    photo: &Photo,
    loaded: &LoadedPhoto,
    masks: &WorkingMasks,
    options: &Options,
) -> Result<(Mask, Option<EnergyTerms>)> {
    match masks {
        WorkingMasks::FullSize(masks) => Ok((masks[index].clone(), None)),
        WorkingMasks::Histograms(fits) => {
            let (mask, terms) =
                fits.upsample(index, photo, loaded.scribbles.as_deref(), options.in_every_photo)?;
            Ok((mask, Some(terms)))
        }
        WorkingMasks::Learned(cuts) => {
            let (scene, outline) = &cuts[index];
            let mask = scene.mask(outline, photo)?;
            if options.in_every_photo && mask.area() == 0 {
                return Ok((scene.sample_mask(outline, photo)?, None));
            }
            Ok((mask, None))
        }
    }
}
