//! `cocut segment` on a photo.

use anyhow::{Result, ensure};
use cocut::image::{Mask, Photo, Volume};
use cocut::segment::{Features, Hints, Options, segment_with};
use ndarray::ArrayViewD;

use super::Arguments;
use crate::console::{Console, Report};

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    let photo = open(arguments)?;
    arguments.check_outputs(&["png"], console)?;
    let mut hints = read_hints(arguments, &photo)?;
    let fixed = hints.fixed_labels_in(&photo)?;
    let terms = arguments.terms.to_terms();

    let (mask, energy, seconds) = if let Some(ratio) = arguments.terms.ratio {
        let seeds = ArrayViewD::from_shape(vec![photo.height(), photo.width()], fixed.pixels())?;
        let (solution, seconds) = console.run_timed("Cutting", |observer| {
            terms.minimize_ratio(ratio, &Volume::of_brightness(&photo), seeds, observer)
        })?;
        let pixels = solution.mask.into_iter().collect();
        (Mask::new(photo.width(), photo.height(), pixels)?, solution.energy, seconds)
    } else {
        hints.check(photo.size())?;
        terms.check()?;
        let options = load_options(arguments, console)?;
        let (solution, seconds) = console.run_timed("Cutting", |observer| {
            if !terms.is_empty() {
                hints.terms = Some(terms.functional(&Volume::of_brightness(&photo))?);
            }
            segment_with(&photo, &hints, &options, observer)
        })?;
        arguments.write_models(&solution.models)?;
        (solution.mask, solution.energy, seconds)
    };

    let mask = mask.with_metadata(photo.metadata().clone());
    mask.save(arguments.output.stage()?)?;
    save_cutout(arguments, &photo, &mask)?;
    Ok(arguments.create_report(mask.area(), "pixels", energy, seconds))
}

pub fn open(arguments: &Arguments) -> Result<Photo> {
    let photo = Photo::open(&arguments.input)?;
    ensure!(arguments.spacing.is_empty(), "--spacing is for volumes, and this is a photo");
    Ok(photo)
}

/// Loads the features. `--appearance`, `--expected` and `--models` make colour the default.
pub fn load_options(arguments: &Arguments, console: &Console) -> Result<Options> {
    let given = arguments.models.is_some() || arguments.expected.is_some();
    let learned = arguments.features.is_learned(!given && arguments.appearance.is_none());
    ensure!(!(given && learned), "--models and --expected describe colours, not learned features");
    let features = if learned { arguments.features.load(console)?.into() } else { Features::COLOR };
    Ok(Options { features, ..arguments.to_options() })
}

pub fn save_cutout(arguments: &Arguments, photo: &Photo, mask: &Mask) -> Result<()> {
    arguments.cutout.iter().try_for_each(|path| Ok(photo.cutout(mask)?.save(path.stage()?)?))
}

fn read_hints(arguments: &Arguments, photo: &Photo) -> Result<Hints> {
    let scribbles = arguments.colors.read(&arguments.scribbles, photo)?;
    let mut hints = Hints { scribbles, models: arguments.read_models(3)?, ..Hints::default() };
    arguments.bounds.iter().try_for_each(|corners| hints.set_box(corners))?;
    hints.add_points(photo.size(), &arguments.get_points())?;
    Ok(hints)
}
