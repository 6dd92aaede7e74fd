//! Segmentation of one photo or volume.

use cocut::image::{Photo, Volume};
use cocut::progress::{Observer, Status};
use cocut::segment::geometry::{Ratio, Terms};
use cocut::segment::trace::{self as tracing, encircle_with};
use cocut::segment::{
    Appearance, Hints, Models, Options, Solution, StopReason, VolumeHints, segment_volume_with,
    segment_with,
};
use cocut::vision::objects::segment_objects_with;
use ndarray::{ArrayD, ArrayViewD};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arguments::{Arguments, Fields, extract, fields};
use crate::arrays::to_numpy;
use crate::failure::{Failure, Result};
use crate::features::FeatureSource;
use crate::images::{Input, ScribbleInput, raster_to_numpy};
use crate::memory::check_memory;
use crate::run::{LARGE, adapt_observer, run};

/// The arguments that photos and volumes share.
struct SharedArguments {
    options: Options,
    corners: Option<Vec<i64>>,
    points: Vec<(Vec<i64>, bool)>,
    models: Option<Models>,
    terms: Terms,
    ratio: Option<Ratio>,
}

struct Segmentation {
    mask: ArrayD<bool>,
    energy: f64,
    models: Option<Models>,
    stop: StopReason,
}

#[pyfunction]
pub fn segment(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => image: Input<Photo>, scribbles: Option<ScribbleInput>);
    let (mut shared, colors) =
        (SharedArguments::new(&arguments, 3)?, ScribbleInput::read_colors(&arguments)?);
    let mut features = read_features(&arguments)?;
    features.is_learned &= shared.models.is_none();
    run(&arguments, LARGE, |observer| {
        let pixels = image.element_count();
        let bytes = cocut::segment::Session::estimate_memory(pixels, !shared.terms.is_empty());
        let ratio_bytes = shared.ratio.map_or(0, |_| Terms::estimate_ratio_memory(pixels));
        check_memory(&[(bytes, 1), (ratio_bytes, 1), features.estimate_memory()])?;
        let input = Input::InMemory(image.take()?);
        let scribbles = scribbles.map(|given| given.to_scribbles(&input, colors)).transpose()?;
        let photo = input.take()?;
        let (size, shape) = (photo.size(), vec![photo.height(), photo.width()]);
        let mut hints = Hints { scribbles, models: shared.models.take(), ..Hints::default() };
        shared.corners.iter().try_for_each(|corners| hints.set_box(corners))?;
        hints.add_points(size, &shared.points)?;
        if let Some(ratio) = shared.ratio {
            let fixed = ArrayD::from_shape_vec(shape, hints.fixed_labels_in(&photo)?.into_pixels());
            let fixed = fixed.expect("there is a label for each pixel");
            return shared.minimize_ratio(
                ratio,
                &Volume::of_brightness(&photo),
                fixed.view(),
                observer,
            );
        }
        hints.check(size)?;
        if !shared.terms.is_empty() {
            hints.terms = Some(shared.terms.functional(&Volume::of_brightness(&photo))?);
        }
        shared.options.features = features.load(observer)?;
        let Solution { mask, energy, models, stop, .. } =
            segment_with(&photo, &hints, &shared.options, adapt_observer(observer))?;
        let mask = ArrayD::from_shape_vec(shape, mask.into_pixels()).expect("it fits the photo");
        Ok(Segmentation { mask, energy, models: Some(models), stop })
    })?
    .into_fields(arguments.py())
}

#[pyfunction]
pub fn segment_volume(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => image: Input<Volume>, scribbles: Option<Input<Volume>>);
    extract!(arguments => spacing: Option<Vec<f64>>);
    let mut shared = SharedArguments::new(&arguments, 1)?;
    if FeatureSource::new(&arguments, false)?.is_learned {
        return Err(Failure::invalid("learned features are for photos, and this is a volume"));
    }
    run(&arguments, LARGE, |observer| {
        let mut volume = image.take()?;
        check_memory(&[(
            cocut::segment::VolumeSession::estimate_memory(volume.voxels().len()),
            1,
        )])?;
        if let Some(mut spacing) = spacing {
            spacing.reverse();
            volume = volume.with_spacing(&spacing)?;
        }
        let mut hints = VolumeHints { models: shared.models.take(), ..VolumeHints::default() };
        if let Some(labels) = scribbles {
            hints.set_labels(&volume, &labels.take()?)?;
        }
        shared.corners.iter().try_for_each(|corners| hints.set_box(&volume, corners))?;
        hints.add_points(&volume, &shared.points)?;
        if let Some(ratio) = shared.ratio {
            let fixed = hints.fixed_labels(volume.shape())?;
            return shared.minimize_ratio(ratio, &volume, fixed.view(), observer);
        }
        if !shared.terms.is_empty() {
            hints.terms = Some(shared.terms.functional(&volume)?);
        }
        let Solution { mask, energy, models, stop, .. } =
            segment_volume_with(&volume, &hints, &shared.options, adapt_observer(observer))?;
        Ok(Segmentation { mask, energy, models: Some(models), stop })
    })?
    .into_fields(arguments.py())
}

#[pyfunction]
pub fn segment_objects(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => image: Input<Photo>, scribbles: ScribbleInput, colors: Vec<[u8; 3]>);
    let (mut options, features) = (read_options(&arguments)?, read_features(&arguments)?);
    let solution = run(&arguments, LARGE, |observer| {
        let bytes = cocut::vision::objects::estimate_memory(image.element_count());
        check_memory(&[(bytes, 1), features.estimate_memory()])?;
        let photo = Input::InMemory(image.take()?);
        let labels = scribbles.find(&photo, &colors)?;
        options.features = features.load(observer)?;
        Ok(segment_objects_with(&photo.take()?, &labels, &options, adapt_observer(observer))?)
    })?;
    let py = arguments.py();
    fields!(py, solution { energy, stop },
        labels: raster_to_numpy(py, solution.labels.map(i32::from)),
        lower_bound: py.None(),
    )
}

#[pyfunction]
pub fn trace(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => image: Input<Photo>, points: Vec<[usize; 2]>, around: Option<[usize; 2]>);
    extract!(arguments => inner_radius, outer_radius);
    let options = tracing::Options { inner_radius, outer_radius, ..Default::default() };
    let (contour, mask) = run(&arguments, LARGE, |observer| {
        check_memory(&[(tracing::estimate_memory(image.element_count()), 1)])?;
        let photo = image.take()?;
        let contour = match around {
            Some(point) => encircle_with(&photo, point, &options, adapt_observer(observer))?,
            None => tracing::trace_with(&photo, &points, &options, adapt_observer(observer))?,
        };
        let size = photo.size();
        let mask = if contour.is_closed() { contour.mask(size) } else { contour.line(size) }?;
        Ok((contour, mask))
    })?;
    let py = arguments.py();
    let corners = contour.points.as_flattened().iter().map(|&coordinate| coordinate as i64);
    fields!(py,
        points: to_numpy(py, &[contour.points.len(), 2], corners.collect()),
        closed: contour.is_closed(),
        mask: raster_to_numpy(py, mask),
        energy: contour.energy,
    )
}

/// `appearance` makes colour the default for `features`.
fn read_features(arguments: &Arguments) -> Result<FeatureSource> {
    FeatureSource::new(arguments, arguments.get_enum::<Appearance>("appearance")?.is_none())
}

fn read_options(arguments: &Arguments) -> Result<Options> {
    extract!(arguments => smoothness, iterations);
    let appearance = arguments.get_enum("appearance")?.unwrap_or_default();
    let options = Options { appearance, smoothness, iterations, ..Options::default() };
    options.check()?;
    Ok(options)
}

impl SharedArguments {
    fn new(arguments: &Arguments, channels: usize) -> Result<Self> {
        extract!(arguments => expected: Option<[f64; 2]>, models: Option<String>, points);
        let models = match (expected, models) {
            (Some([object, background]), _) => {
                Some(Models::of_intensities(channels, object, background)?)
            }
            (_, Some(json)) => serde_json::from_str(&json)
                .map_err(|error| Failure::invalid(format!("models: {error}")))?,
            _ => None,
        };
        extract!(arguments => length, neighbors, flux, bias);
        let terms = Terms { length, metric: arguments.get_enum("metric")?, neighbors, flux, bias };
        let ratio = arguments.get_enum("ratio")?;
        if ratio.is_none() {
            terms.check()?;
        }
        let corners = arguments.get("box")?;
        Ok(Self { options: read_options(arguments)?, corners, points, models, terms, ratio })
    }

    fn minimize_ratio(
        &self,
        ratio: Ratio,
        image: &Volume,
        fixed: ArrayViewD<Option<bool>>,
        observer: Observer<Status>,
    ) -> Result<Segmentation> {
        let solution = self.terms.minimize_ratio(ratio, image, fixed, adapt_observer(observer))?;
        Ok(Segmentation {
            mask: solution.mask,
            energy: solution.energy,
            models: None,
            stop: StopReason::Optimal,
        })
    }
}

impl Segmentation {
    fn into_fields(self, py: Python<'_>) -> Result<Fields<'_>> {
        let json = serde_json::to_string(&self.models).map_err(Failure::invalid)?;
        fields!(py,
            mask: self.mask.into_pyarray(py),
            energy: self.energy,
            models: py.import("json")?.call_method1("loads", (json,))?,
            stop: <&str>::from(self.stop),
        )
    }
}
