//! `cocut segment --objects`.

use anyhow::{Context, Result, ensure};
use cocut::image::read_strokes;
use cocut::vision::objects::segment_objects_with;

use super::{Arguments, photo};
use crate::console::{Console, Report};

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let photo = photo::open(arguments)?;
    arguments.check_outputs(&["png", "npy"], console)?;
    let colors = [&[arguments.colors.background_color], &arguments.objects[..]].concat();
    let path = arguments.scribbles.as_ref().context("--objects needs --scribbles")?;
    let scribbles = read_strokes(path, &photo, &colors)?;
    for (label, [r, g, b]) in (0..=u8::MAX).zip(&colors).skip(1) {
        let is_used = scribbles.pixels().contains(&Some(label));
        ensure!(is_used, "{} has no scribbles in #{r:02x}{g:02x}{b:02x}", path.display());
    }
    let options = photo::load_options(arguments, console)?;
    let (solution, seconds) = console.run_timed("Cutting", |observer| {
        segment_objects_with(&photo, &scribbles, &options, observer)
    })?;

    if arguments.output.has_extension("npy") {
        arguments.output.write_npy(&[photo.height(), photo.width()], solution.labels.pixels())?;
    } else {
        let color = |label: u8| if label == 0 { [0; 3] } else { colors[usize::from(label)] };
        solution.labels.map(color).save(arguments.output.stage()?)?;
    }
    let mask = solution.labels.map(|label| label > 0);
    photo::save_cutout(arguments, &photo, &mask)?;
    Ok(arguments.create_report(mask.area(), "pixels", solution.energy, seconds))
}
