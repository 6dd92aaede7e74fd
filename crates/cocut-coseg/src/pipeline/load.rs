//! The stages that read the inputs.

use std::borrow::Cow;

use cocut_image::{Photo, Scribbles};
use cocut_segment::multiscale::limit_size_to_area;
use cocut_segment::progress::MAX_UNREPORTED_PIXELS;

use super::executor::{Executor, Task};
use crate::boykov_jolly::WORKING_PIXELS;
use crate::learned::Scene;
use crate::{Error, Features, Progress, Result};

type PhotoReader<'a> = dyn Fn(usize) -> Result<Cow<'a, Photo>, cocut_image::Error> + Sync + 'a;
type ScribbleReader<'a, E> =
    dyn Fn(usize, &Photo) -> Result<Option<Cow<'a, Scribbles>>, E> + Sync + 'a;

/// Photos and scribbles that are read on demand.
pub struct Inputs<'a, E> {
    pub photo_count: usize,
    pub read_photo: Box<PhotoReader<'a>>,
    pub read_scribbles: Box<ScribbleReader<'a, E>>,
}

/// What [`load_photos`] keeps of each photo.
#[derive(Clone, Copy)]
pub enum Retention {
    Nothing,
    WorkingCopy,
    FullSize,
}

/// A photo that has been decoded, and whose scribbles fit it.
pub struct LoadedPhoto<'a> {
    pub size: [usize; 2],
    pub copy: Option<Cow<'a, Photo>>,
    /// At full size, and kept only with a `copy`.
    pub scribbles: Option<Cow<'a, Scribbles>>,
}

/// Decodes every photo, also after a failure, so that the error names all unreadable ones.
pub fn load_photos<'a, E: From<Error> + Send>(
    inputs: &Inputs<'a, E>,
    retention: Retention,
    executor: &mut Executor,
) -> Result<Vec<LoadedPhoto<'a>>, E> {
    let results = executor.run_stage("reading", |index, task| {
        let photo = task.measure_io(|| (inputs.read_photo)(index));
        Ok::<_, E>(photo.map(|photo| load_photo(inputs, index, photo, retention, task)))
    })?;
    let (mut loaded, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(photo) => loaded.push(photo),
            Err(error) => errors.push(error),
        }
    }
    match errors.len() {
        0 => loaded.into_iter().collect(),
        1 => Err(Error::Image(errors.remove(0)).into()),
        _ => Err(Error::UnreadablePhotos(errors).into()),
    }
}

fn load_photo<'a, E: From<Error>>(
    inputs: &Inputs<'a, E>,
    index: usize,
    photo: Cow<'a, Photo>,
    retention: Retention,
    task: &mut Task,
) -> Result<LoadedPhoto<'a>, E> {
    task.pixel_count = photo.pixels().len();
    let size @ [width, height] = photo.size();
    let scribbles = task.measure_io(|| (inputs.read_scribbles)(index, &photo))?;
    let [columns, rows] = scribbles.as_ref().map_or(size, |marks| marks.size());
    if [columns, rows] != size {
        let message = format!(
            "the scribbles for photo {index} are {columns}x{rows}, and it is {width}x{height}"
        );
        return Err(Error::Invalid(message).into());
    }
    let copy = match (retention, limit_size_to_area(size, WORKING_PIXELS)) {
        (Retention::Nothing, _) => return Ok(LoadedPhoto { size, copy: None, scribbles: None }),
        (Retention::WorkingCopy, small @ [width, height]) if small != size => {
            Cow::Owned(photo.sampled(width, height).map_err(Error::from)?)
        }
        _ => photo,
    };
    Ok(LoadedPhoto { size, copy: Some(copy), scribbles })
}

/// Runs the network on every photo.
pub fn describe_photos<E: From<Error> + Send>(
    inputs: &Inputs<E>,
    features: &Features,
    executor: &mut Executor,
) -> Result<Vec<Scene>, E> {
    let start = Progress { stage: "describing", ..Progress::START };
    (executor.observer)(&start).continue_value().ok_or(Error::Stopped)?;
    executor.run_stage(start.stage, |index, task| {
        // The network is slow at any size.
        task.pixel_count = MAX_UNREPORTED_PIXELS + 1;
        let photo = task.measure_io(|| (inputs.read_photo)(index)).map_err(Error::from)?;
        let scribbles = task.measure_io(|| (inputs.read_scribbles)(index, &photo))?;
        Ok(build_scene(&photo, scribbles.as_deref(), features)?)
    })
}

fn build_scene(photo: &Photo, scribbles: Option<&Scribbles>, features: &Features) -> Result<Scene> {
    let mut scene = Scene::new(photo, &features.describe(photo)?)?;
    scribbles.map(|scribbles| scene.add_scribbles(scribbles)).transpose()?;
    Ok(scene)
}
