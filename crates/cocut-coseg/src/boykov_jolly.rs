//! The paper's model D, by EM.
//!
//! The energy is its equation 8: each photo's boundary, plus `lambda` times the code lengths of the
//! pooled object and of each background. With the histograms fixed the photos are independent, so
//! a step is one cut of each, in parallel.

use std::borrow::Cow;
use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::parallel::{try_map, try_map_with_progress};
use cocut_core::progress::Observer;
use cocut_image::{Histogram, Mask, Photo, Scribbles};
use cocut_segment::appearance::{Fit, HistogramModel, Weights};
use cocut_segment::em::Descent;
use cocut_segment::multiscale::{constrain_transparent, sample_constrained};
use cocut_segment::progress::report_if_large;
use cocut_segment::{Progress, em};

use crate::nonempty::fill_empty_masks;
use crate::search::{SearchReporter, search_from_starts};
use crate::start::Appearance;
use crate::transparency::{TRANSPARENT_BIN, compute_bins, has_transparency};
use crate::{Error, Options, Result, Start, StopReason, Stopping};

/// Starts are compared on copies of about this many pixels, if the photos are much larger.
const SEARCH_PIXELS: usize = 150 * 150;
/// The working resolution. A larger photo's mask is upsampled by narrow-band cuts.
pub const WORKING_PIXELS: usize = 640_000;
/// The maximum number of pixels that keep their graphs and flows from one cut to the next, which is
/// about 1 GB.
pub const MAX_WARM_PIXELS: usize = 10_000_000;

/// The fits of the working copies, with what is needed to cut again at full size.
pub struct WorkingFits {
    fits: Vec<Fit>,
    object: Histogram,
    full_weights: Weights,
    copy_weights: Weights,
    /// One pixel of each copy, for its sample range and profile, if levels were unified.
    level_references: Option<Vec<Photo>>,
}

/// One photo's part of the energy.
pub struct EnergyTerms {
    partial_energy: f64,
    object: Histogram,
}

/// Searches the working `copies` of photos whose full sizes are `sizes`.
pub fn solve(
    copies: &[&Photo],
    sizes: &[[usize; 2]],
    scribbles: &[Option<&Scribbles>],
    reporter: &mut SearchReporter,
) -> Result<Descent<WorkingFits>> {
    let pixels = sizes.iter().map(|[width, height]| width * height).sum::<usize>() / sizes.len();
    let options = reporter.options;
    let full_weights = options.weights(pixels);
    let copy_weights = rescale_weights(full_weights, pixels, mean_pixel_count(copies));
    let Descent { state: mut fits, energy: mut total, stop } =
        run_em(copies, scribbles, copy_weights, reporter)?;
    if options.in_every_photo && fits.iter().any(|fit| fit.object.total() == 0) {
        let mut masks: Vec<_> = fits.into_iter().map(|fit| fit.mask).collect();
        fill_empty_masks(copies, scribbles, copy_weights, &mut masks)?;
        let models = build_models(copies, &[], copy_weights)?;
        fits = zip(models, masks).map(|(model, mask)| model.fit(mask)).collect::<Result<_, _>>()?;
        total = sum_energy(&fits, copy_weights.lambda);
    }
    let level_references = (copies.iter().any(|copy| copy.sample_range().is_some()))
        .then(|| copies.iter().map(|copy| copy.sampled(1, 1)).collect::<Result<_, _>>())
        .transpose()?;
    let object = pool_objects(&fits);
    let state = WorkingFits { fits, object, full_weights, copy_weights, level_references };
    Ok(Descent { state, energy: total, stop })
}

impl WorkingFits {
    pub fn into_masks(self) -> Vec<Mask> {
        self.fits.into_iter().map(|fit| fit.mask).collect()
    }

    /// Cuts `photo` in a narrow band around its working mask. With `keep_nonempty`, a mask that
    /// this cut would erase is resampled instead.
    pub fn upsample(
        &self,
        index: usize,
        photo: &Photo,
        scribbles: Option<&Scribbles>,
        keep_nonempty: bool,
    ) -> Result<(Mask, EnergyTerms)> {
        let photo = match &self.level_references {
            Some(references) => Photo::unify_levels(&[&references[index], photo])?.swap_remove(1),
            None => Cow::Borrowed(photo),
        };
        let has_transparent_bin = self.object.counts.len() > TRANSPARENT_BIN;
        let model = build_model(&photo, self.full_weights, scribbles, has_transparent_bin)?;
        let small = &self.fits[index];
        let mut fit = match small.mask.size() == photo.size() {
            true => model.fit(small.mask.clone())?,
            false => model.upsample(small, &self.object, self.copy_weights)?,
        };
        if keep_nonempty && fit.object.total() == 0 {
            fit = model.fit(sample_constrained(&small.mask, &photo, scribbles.cloned())?)?;
        }
        Ok((fit.mask, EnergyTerms { partial_energy: fit.partial_energy, object: fit.object }))
    }

    /// The energy at full size, from every photo's terms.
    pub fn sum_energy(&self, terms: impl Iterator<Item = EnergyTerms>) -> f64 {
        let (mut partial_energy, mut object) = (0.0, Histogram::empty(self.object.counts.len()));
        for part in terms {
            partial_energy += part.partial_energy;
            object += &part.object;
        }
        partial_energy + self.full_weights.lambda * object.code_length()
    }
}

/// The number of searches that [`run_em`] reports.
pub fn count_searches(photos: &[&Photo], options: &Options) -> usize {
    options.starts.len() + usize::from(mean_pixel_count(photos) > 2 * SEARCH_PIXELS)
}

/// Runs EM at the size of `photos`. Large ones are initialised from downsampled copies.
pub fn run_em(
    photos: &[&Photo],
    scribbles: &[Option<&Scribbles>],
    weights: Weights,
    reporter: &mut SearchReporter,
) -> Result<Descent<Vec<Fit>>> {
    let options = reporter.options;
    let mut descend = |photos: &[&Photo], weights, starts: &[Start], stopping| {
        descend_from_starts(build_models(photos, scribbles, weights)?, starts, &stopping, reporter)
    };
    let (starts, mut stopping) = (&options.starts, options.stopping);
    if count_searches(photos, options) == starts.len() {
        return descend(photos, weights, starts, stopping);
    }
    let copies = try_map(photos, |_, photo| downsample(photo))?;
    let copy_weights = rescale_weights(weights, mean_pixel_count(photos), SEARCH_PIXELS);
    let coarse = descend(&copies.iter().collect::<Vec<_>>(), copy_weights, starts, stopping)?;
    let is_stopped = coarse.stop == StopReason::Observer;
    if is_stopped {
        stopping.iterations = 0;
    }
    let masks = coarse.state.into_iter().map(|fit| fit.mask).collect();
    let fine = descend(photos, weights, &[Start::Masks(masks)], stopping)?;
    Ok(Descent { stop: if is_stopped { coarse.stop } else { fine.stop }, ..fine })
}

pub fn mean_pixel_count(photos: &[&Photo]) -> usize {
    photos.iter().map(|photo| photo.pixels().len()).sum::<usize>() / photos.len()
}

/// Scales weights for `pixels` to `other` pixels, in proportion to the default `lambda`.
fn rescale_weights(weights: Weights, pixels: usize, other: usize) -> Weights {
    let ratio = Weights::default_lambda(other) / Weights::default_lambda(pixels);
    let scaled = |weight: f64| (weight * ratio).clamp(-Weights::MAX, Weights::MAX);
    Weights { lambda: scaled(weights.lambda), mu: scaled(weights.mu), ..weights }
}

fn downsample(photo: &Photo) -> Result<Photo, cocut_image::Error> {
    let scale = (SEARCH_PIXELS as f64 / photo.pixels().len() as f64).sqrt().min(1.0);
    let [width, height] = photo.size().map(|side| (side as f64 * scale).ceil() as usize);
    // Sampling keeps the photo's own colours, where averaging would invent new ones.
    photo.sampled(width, height)
}

fn build_model<'p>(
    photo: &'p Photo,
    weights: Weights,
    scribbles: Option<&Scribbles>,
    has_transparent_bin: bool,
) -> Result<HistogramModel<'p>> {
    let mut model = HistogramModel::new(photo, compute_bins(photo, has_transparent_bin)?, weights)?;
    let scaled = scribbles.map(|marks| marks.scaled_strokes(photo.width(), photo.height()));
    if let Some(constraints) = constrain_transparent(photo, scaled.transpose()?)? {
        model.add_scribbles(&constraints)?;
    }
    Ok(model)
}

/// A model for each photo. `scribbles` may be shorter than `photos`.
pub fn build_models<'p>(
    photos: &[&'p Photo],
    scribbles: &[Option<&Scribbles>],
    weights: Weights,
) -> Result<Vec<HistogramModel<'p>>> {
    let has_transparent_bin = has_transparency(photos);
    try_map(photos, |index, photo| {
        build_model(photo, weights, scribbles.get(index).copied().flatten(), has_transparent_bin)
    })
}

/// Runs EM from each start, on the same graphs.
fn descend_from_starts(
    mut models: Vec<HistogramModel>,
    starts: &[Start],
    stopping: &Stopping,
    reporter: &mut SearchReporter,
) -> Result<Descent<Vec<Fit>>> {
    let lambda = models[0].weights().lambda;
    search_from_starts(starts, reporter, |start, reporter| {
        let mut initial = start.fit_appearance(&models)?;
        if !matches!(start, Start::Masks(_)) {
            initial.apply_scribbles(&models)?;
        }
        let mut report = |state: &Progress| reporter.report(state.iteration, state.energy, None);
        let first = cut_all(&mut models, &initial, &mut report)?;
        let mut step = |fits: &Vec<Fit>, observer: Observer<Progress>| {
            let refitted = Appearance::pool(&models, fits.iter().map(|fit| &fit.object));
            cut_all(&mut models, &refitted, observer)
        };
        em::descend(first, stopping, &|fits| sum_energy(fits, lambda), &mut step, &mut report)
    })
}

fn cut_all(
    models: &mut [HistogramModel],
    appearance: &Appearance,
    observer: Observer<Progress>,
) -> Result<Vec<Fit>> {
    let pixels: usize = models.iter().map(|model| model.bins().of_pixel().pixels().len()).sum();
    let report =
        |_| report_if_large(pixels, || observer(&Progress::WORKING)).map_break(|()| Error::Stopped);
    try_map_with_progress(models, report, |index, model: &mut HistogramModel| {
        let background = &appearance.backgrounds[index];
        let fit = model.cut(&appearance.object, background, &mut |_| ControlFlow::Continue(()))?;
        if pixels > MAX_WARM_PIXELS {
            model.release_graph();
        }
        Ok(fit)
    })
}

fn pool_objects(fits: &[Fit]) -> Histogram {
    let mut object = fits[0].object.clone();
    fits[1..].iter().for_each(|fit| object += &fit.object);
    object
}

fn sum_energy(fits: &[Fit], lambda: f64) -> f64 {
    fits.iter().map(|fit| fit.partial_energy).sum::<f64>()
        + lambda * pool_objects(fits).code_length()
}
