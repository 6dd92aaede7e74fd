//! Stereo, motion, restoration, seams and surfaces.

use std::path::PathBuf;

use cocut::image::{Cutout, Mask, Photo, Raster};
use cocut::parallel::try_map;
use cocut::vision::reconstruct::{Camera, View};
use cocut::vision::{self, Affine};
use pyo3::prelude::*;

use crate::arguments::{Arguments, Fields, extract, fields};
use crate::arrays::{Array, to_numpy};
use crate::failure::{Failure, Result};
use crate::images::{Input, channels_to_numpy, raster_to_numpy};
use crate::memory::check_memory;
use crate::pixels::create_picture_fields;
use crate::run::{LARGE, adapt_observer, run};

#[pyfunction]
pub fn stereo(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => left: Input<Photo>, right: Input<Photo>);
    let options = vision::stereo::Options {
        disparities: arguments.get("disparities")?,
        method: arguments.get_enum("method")?.unwrap_or_default(),
        smoothness: arguments.get("smoothness")?,
        support: arguments.get("support")?,
        iterations: arguments.get("iterations")?,
        whole: arguments.get_flag("whole")?,
        memory_limit: arguments.get_memory_limit()?,
        most_matches: arguments.get("most_matches")?,
    };
    let solution = run(&arguments, LARGE, |observer| {
        check_memory(&[(options.estimate_memory(left.element_count()), 1)])?;
        let (left, right) = rayon::join(|| left.take(), || right.take());
        Ok(vision::stereo::stereo_with(&left?, &right?, &options, adapt_observer(observer))?)
    })?;
    let py = arguments.py();
    fields!(py, solution { energy, lower_bound, stop },
        disparities: raster_to_numpy(py, solution.disparities),
        occluded: raster_to_numpy(py, solution.occluded),
        planes: solution.planes.as_ref().map(|planes| models_to_numpy(py, &[3], &planes.models)),
        labels: solution.planes.map(|planes| labels_to_numpy(py, &planes.labels)),
    )
}

#[pyfunction]
pub fn motion(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => first: Input<Photo>, second: Input<Photo>, reach, layers, smoothness);
    let options = vision::motion::Options { reach, layers, smoothness };
    let solution = run(&arguments, LARGE, |observer| {
        check_memory(&[(options.estimate_memory(first.element_count()), 1)])?;
        let (first, second) = rayon::join(|| first.take(), || second.take());
        Ok(vision::motion::motion_with(&first?, &second?, &options, adapt_observer(observer))?)
    })?;
    let py = arguments.py();
    fields!(py, solution { energy, stop },
        flow: channels_to_numpy(py, solution.flow),
        layers: models_to_numpy(py, &[2, 3], &solution.layers.models),
        labels: labels_to_numpy(py, &solution.layers.labels),
    )
}

#[pyfunction]
pub fn restore(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => image: Input<Photo>, mask: Option<Input<Mask>>, is_holes: bool);
    extract!(arguments => noise, smoothness);
    let options =
        vision::restore::Options { prior: arguments.get_enum("prior")?, noise, smoothness };
    let solution = run(&arguments, LARGE, |observer| {
        check_memory(&[(options.estimate_memory(image.element_count()), 1)])?;
        let known = mask.map(Input::take).transpose()?.map(|mask| mask.map(|on| on != is_holes));
        let observer = adapt_observer(observer);
        Ok(vision::restore::restore_with(&image.take()?, known.as_ref(), &options, observer)?)
    })?;
    let py = arguments.py();
    let picture_fields = create_picture_fields(py, &solution.picture)?;
    fields!(extend: picture_fields, solution { noise, energy, lower_bound, stop })
}

#[pyfunction]
pub fn texture(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => sample: Input<Photo>, size, patch, variety, refinements, seed);
    let options = vision::texture::Options { size, patch, variety, refinements, seed };
    let solution = run(&arguments, LARGE, |observer| {
        check_memory(&[(options.estimate_memory(sample.element_count()), 1)])?;
        Ok(vision::texture::texture_with(&sample.take()?, &options, adapt_observer(observer))?)
    })?;
    let py = arguments.py();
    fields!(extend: create_picture_fields(py, &solution.picture)?, solution { energy, stop },
        labels: labels_to_numpy(py, &solution.labels),
    )
}

#[pyfunction]
pub fn stitch(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => images: Vec<Input<Cutout>>, keep: Vec<(usize, Input<Mask>)>);
    let keep_black = arguments.get_flag("keep_black")?;
    let solution = run(&arguments, LARGE, |observer| {
        let pixels = images.iter().map(Input::element_count).sum();
        check_memory(&[(vision::stitch::Options::default().estimate_memory(pixels), 1)])?;
        let keep = keep.into_iter().map(|(index, mask)| Ok((index, mask.take()?)));
        let options = vision::stitch::Options { keep: keep.collect::<Result<_>>()?, keep_black };
        let photos = Input::take_all(images)?;
        Ok(vision::stitch::stitch_with(&photos, &options, adapt_observer(observer))?)
    })?;
    let py = arguments.py();
    fields!(extend: create_picture_fields(py, &solution.picture)?, solution { energy, stop },
        labels: labels_to_numpy(py, &solution.labels),
    )
}

/// The rows of a projection matrix.
type Projection = [[f64; 4]; 3];

#[derive(FromPyObject)]
enum Cameras {
    File(PathBuf),
    Matrices(Vec<Projection>),
}

/// The photos that a camera file names.
#[pyfunction]
pub fn read_cameras(path: PathBuf) -> Result<Vec<PathBuf>> {
    Ok(vision::reconstruct::read_cameras(path)?.into_iter().map(|(photo, _)| photo).collect())
}

#[pyfunction]
pub fn reconstruct(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    let cameras: Vec<Camera> = match arguments.get("cameras")? {
        Cameras::File(path) => {
            vision::reconstruct::read_cameras(path)?.into_iter().map(|(_, camera)| camera).collect()
        }
        Cameras::Matrices(all) => {
            all.into_iter().map(|rows| Ok(Camera::from_projection(rows)?)).collect::<Result<_>>()?
        }
    };
    extract!(arguments => images: Vec<Input<Cutout>>, masks: Option<Vec<Input<Mask>>>);
    for (name, count) in [("images", Some(images.len())), ("masks", masks.as_ref().map(Vec::len))] {
        if let Some(count) = count.filter(|&count| count != cameras.len()) {
            let message = format!("there are {count} {name} for {} cameras", cameras.len());
            return Err(Failure::invalid(message));
        }
    }
    extract!(arguments => threshold, resolution, bounds: Option<[f64; 6]>, smoothness, inflation);
    let bounds = bounds.map(|[a, b, c, d, e, f]| [[a, b, c], [d, e, f]]);
    let options = vision::reconstruct::Options { resolution, bounds, smoothness, inflation };
    options.check()?;
    let solution = run(&arguments, LARGE, |observer| {
        let pixels = images.iter().map(Input::element_count).sum();
        check_memory(&[(options.estimate_memory(pixels), 1)])?;
        let views = try_map(&images, |index, photo| {
            let mut view = View::new(&*photo.get()?, cameras[index], threshold);
            if let Some(masks) = &masks {
                view.silhouette = masks[index].get()?.into_owned();
            }
            Ok::<_, Failure>(view)
        })?;
        Ok(vision::reconstruct::reconstruct_with(&views, &options, adapt_observer(observer))?)
    })?;
    let (py, mesh) = (arguments.py(), solution.mesh);
    let corners = mesh.triangles.as_flattened().iter().map(|&vertex| i64::from(vertex));
    fields!(py, solution { voxel_size, energy, stop },
        triangles: to_numpy(py, &[mesh.triangles.len(), 3], corners.collect()),
        vertices: to_numpy(py, &[mesh.vertices.len(), 3], mesh.vertices.into_flattened()),
        voxels: <(usize, usize, usize)>::from(solution.voxels),
    )
}

/// Labels as an array, with -1 for none.
fn labels_to_numpy<'py>(
    py: Python<'py>,
    labels: &Raster<impl Copy + Into<Option<u32>>>,
) -> Array<'py, i32> {
    raster_to_numpy(py, labels.map(|label| label.into().map_or(-1, u32::cast_signed)))
}

/// Converts affine models to an array of shape `[models.len(), ..shape]`.
fn models_to_numpy<'py, const D: usize>(
    py: Python<'py>,
    shape: &[usize],
    models: &[Affine<D>],
) -> Array<'py, f64> {
    let numbers = models.iter().flat_map(|model| model.0).flatten();
    to_numpy(py, &[&[models.len()], shape].concat(), numbers.collect())
}
