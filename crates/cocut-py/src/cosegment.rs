//! Cosegmentation.

use std::cell::RefCell;

use cocut::coseg::pipeline::Pipeline;
use cocut::coseg::{Options, Progress, Start};
use cocut::image::{Mask, Photo};
use pyo3::prelude::*;

use crate::arguments::{Arguments, Fields, extract, fields, reject_name};
use crate::failure::Result;
use crate::features::FeatureSource;
use crate::images::{Input, ScribbleInput, raster_to_numpy};
use crate::memory::check_memory;
use crate::run::{LARGE, run};

#[derive(FromPyObject)]
enum StartInput {
    Named(String),
    Masks(Vec<Input<Mask>>),
}

#[pyfunction]
pub fn cosegment(arguments: Arguments<'_>) -> Result<Fields<'_>> {
    extract!(arguments => images: Vec<Input<Photo>>, scribbles: Vec<Option<ScribbleInput>>);
    let (colors, options) = (ScribbleInput::read_colors(&arguments)?, read_options(&arguments)?);
    let features = FeatureSource::new(&arguments, !options.needs_color())?;
    options.check_for(images.len())?;
    if features.is_learned {
        options.check_learned()?;
    }
    let solution = run(&arguments, LARGE, |observer| {
        let pixel_counts: Vec<usize> = images.iter().map(Input::element_count).collect();
        let bytes = options.estimate_memory(&pixel_counts, features.is_learned);
        check_memory(&[(bytes, 1), features.estimate_memory()])?;
        let observer = RefCell::new(observer);
        let mut pipeline = Pipeline::new(&images, &options).with_scribble_reader(|index, _| {
            let input = scribbles.get(index).and_then(Option::as_ref);
            input.map(|input| input.to_scribbles(&images[index], colors)).transpose()
        });
        if features.is_learned {
            pipeline = pipeline.with_feature_loader(|| features.load(&mut **observer.borrow_mut()));
        }
        let report = |progress: &Progress| observer.borrow_mut()(&progress.into());
        pipeline.run(report, |_, _, mask| Ok(mask))
    })?;
    let py = arguments.py();
    let masks = Vec::from_iter(solution.outputs.into_iter().map(|mask| raster_to_numpy(py, mask)));
    fields!(py, solution { energy, lower_bound, gap, chosen_mu, stop }, masks: masks)
}

fn read_options(arguments: &Arguments) -> Result<Options> {
    let starts: Vec<StartInput> = arguments.get("start")?;
    let mut options = Options {
        model: arguments.get_enum("model")?.unwrap_or_default(),
        optimizer: arguments.get_enum("optimizer")?,
        lambda: arguments.get("lambda_")?,
        mu: arguments.get("mu")?,
        starts: starts.into_iter().map(read_start).collect::<Result<_>>()?,
        in_every_photo: arguments.get_flag("in_every_photo")?,
        memory_limit: arguments.get_memory_limit()?,
        seed: arguments.get("seed")?,
        ..Options::default()
    };
    if let Some(limit) = arguments.get("iterations")? {
        options.set_iteration_limit(limit);
    }
    Ok(options)
}

fn read_start(given: StartInput) -> Result<Start> {
    match given {
        StartInput::Named(name) if name == "border" => Ok(Start::Border),
        StartInput::Named(name) if name == "intersection" => Ok(Start::Intersection),
        StartInput::Named(name) => Err(reject_name("start", &name, &["border", "intersection"])),
        StartInput::Masks(masks) => {
            Ok(Start::Masks(masks.into_iter().map(Input::take).collect::<Result<_>>()?))
        }
    }
}
