//! From photos to masks, with few photos in memory at a time.
//!
//! | stage | result |
//! | --- | --- |
//! | load | every photo has been decoded and checked; colour models keep a working copy |
//! | describe | with learned features, a [`Scene`](crate::learned::Scene) for each photo |
//! | solve | masks at the working size |
//! | upsample | each mask at full size, handed to a callback with its photo |
//!
//! [`cosegment`](crate::cosegment) is a [`Pipeline`] whose callback keeps the masks.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//!
//! use cocut_coseg::pipeline::Pipeline;
//! use cocut_coseg::{Error, Options};
//!
//! let (photos, options) = (["a.jpg", "b.jpg"], Options::default());
//! let summary = Pipeline::<Error>::new(&photos, &options).run(
//!     |_| ControlFlow::Continue(()),
//!     |index, photo, mask| Ok(photo.cutout(&mask)?.save(format!("{index}.png"))?),
//! )?;
//! println!("energy {}", summary.energy);
//! # Ok::<(), Error>(())
//! ```

mod executor;
mod load;
mod solve;
mod upsample;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use cocut_image::{Mask, Photo, PhotoSource, Scribbles};

use self::executor::Executor;
use self::load::{Inputs, Retention};
use self::upsample::upsample_masks;
use crate::{Error, Features, Optimizer, Options, Progress, Solution, StopReason};

/// One cosegmentation, which may be run once. `E` is the error type of the caller's functions.
pub struct Pipeline<'a, E = Error> {
    inputs: Inputs<'a, E>,
    options: &'a Options,
    load_features: Option<Box<dyn FnOnce() -> Result<Features, E> + 'a>>,
}

/// A [`Solution`] with the callback's outputs in place of the masks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary<R> {
    /// What the callback returned for each photo, in order.
    pub outputs: Vec<R>,
    /// The model's energy for the masks.
    pub energy: f64,
    /// No masks have less energy, if the optimiser has a bound.
    pub lower_bound: Option<f64>,
    /// See [`Objective::gap`](crate::Objective::gap).
    pub gap: Option<f64>,
    /// The `mu` that [`Optimizer::Parametric`] chose.
    pub chosen_mu: Option<f64>,
    /// Why the search stopped.
    pub stop: StopReason,
    /// Wall time, less the fraction spent reading inputs, loading features and in the callback.
    pub compute_time: Duration,
}

impl<'a, E: From<Error> + Send> Pipeline<'a, E> {
    /// Photos that are given by path are read up to three times.
    pub fn new<P: PhotoSource>(photos: &'a [P], options: &'a Options) -> Self {
        let inputs = Inputs {
            photo_count: photos.len(),
            read_photo: Box::new(|index| photos[index].photo()),
            read_scribbles: Box::new(|index, _| {
                Ok(options.scribbles.get(index).and_then(Option::as_ref).map(Cow::Borrowed))
            }),
        };
        Self { inputs, options, load_features: None }
    }

    /// Replaces `options.scribbles` by `read(index, photo)`, which may be called twice for a photo.
    #[must_use]
    pub fn with_scribble_reader(
        mut self,
        read: impl Fn(usize, &Photo) -> Result<Option<Scribbles>, E> + Sync + 'a,
    ) -> Self {
        self.inputs.read_scribbles =
            Box::new(move |index, photo| Ok(read(index, photo)?.map(Cow::Owned)));
        self
    }

    /// Replaces `options.features` by the learned features that `load` returns. It is called only
    /// once all inputs are known to be valid.
    #[must_use]
    pub fn with_feature_loader(self, load: impl FnOnce() -> Result<Features, E> + 'a) -> Self {
        Self { load_features: Some(Box::new(load)), ..self }
    }

    /// Runs all stages, and calls `consume(index, photo, mask)` once for each photo, in parallel.
    ///
    /// # Errors
    ///
    /// Invalid options or inputs, before any network or cut runs; [`Error::UnreadablePhotos`] names
    /// all such photos. [`Error::Stopped`] as for [`cosegment_with`](crate::cosegment_with), and
    /// any error of the caller's functions.
    pub fn run<R: Send>(
        self,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
        consume: impl Fn(usize, &Photo, Mask) -> Result<R, E> + Sync,
    ) -> Result<Summary<R>, E> {
        let (Self { inputs, options, load_features }, start) = (self, Instant::now());
        let is_learned = load_features.is_some() || options.features.is_learned();
        options.check_for(inputs.photo_count)?;
        if is_learned {
            options.check_learned()?;
        }
        let retention = match (is_learned, options.chosen_optimizer()) {
            (true, _) => Retention::Nothing,
            (false, Optimizer::Em) => Retention::WorkingCopy,
            (false, _) => Retention::FullSize,
        };
        let mut executor = Executor::new(inputs.photo_count, &mut observer);

        let loaded = load::load_photos(&inputs, retention, &mut executor)?;
        let solution = if is_learned {
            let features = match load_features {
                Some(load) => executor.exclude_from_timing(load)?,
                None => options.features.clone(),
            };
            let scenes = load::describe_photos(&inputs, &features, &mut executor)?;
            solve::solve_learned(scenes, options, executor.observer)?
        } else {
            solve::solve_by_color(&loaded, options, executor.observer)?
        };
        let (outputs, energy) =
            upsample_masks(&inputs, &loaded, &solution, options, &mut executor, &consume)?;

        let Solution { lower_bound, gap, chosen_mu, stop, .. } = solution.1;
        let compute_time = start.elapsed().saturating_sub(executor.excluded_time);
        Ok(Summary { outputs, energy, lower_bound, gap, chosen_mu, stop, compute_time })
    }
}
