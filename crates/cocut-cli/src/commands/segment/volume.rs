//! `cocut segment` on a volume.

use anyhow::{Context, Result, ensure};
use cocut::formats::numpy::write_npy;
use cocut::image::Volume;
use cocut::segment::{VolumeHints, segment_volume_with};

use super::Arguments;
use crate::console::{Console, Report};
use crate::volume_files::open_volume;

pub fn run(arguments: &Arguments, console: &Console) -> Result<Report> {
    // The input's error comes first: for a DICOM photo, no other option can correct it.
    let mut volume = open_volume(&arguments.input)?;
    let has_photo_options = arguments.cutout.is_some() || !arguments.objects.is_empty();
    ensure!(!has_photo_options, "--cutout and --objects are for photos, and this is a volume");
    let is_learned = arguments.features.is_learned(false);
    ensure!(!is_learned, "learned features are for photos, and this is a volume");
    arguments.check_outputs(&["nii", "nii.gz", "tif", "tiff", "npy"], console)?;
    if !arguments.spacing.is_empty() {
        Volume::check_spacing(&arguments.spacing, volume.shape().len())?;
        volume = volume.with_spacing(&Vec::from_iter(arguments.spacing.iter().copied().rev()))?;
    }
    let (mut hints, terms) = (read_hints(arguments, &volume)?, arguments.terms.to_terms());

    let (mask, energy, seconds) = if let Some(ratio) = arguments.terms.ratio {
        let (solution, seconds) = console.run_timed("Cutting", |observer| {
            let seeds = hints.fixed_labels(volume.shape())?;
            terms.minimize_ratio(ratio, &volume, seeds.view(), observer)
        })?;
        (solution.mask, solution.energy, seconds)
    } else {
        terms.check()?;
        let (solution, seconds) = console.run_timed("Cutting", |observer| {
            hints.terms = (!terms.is_empty()).then(|| terms.functional(&volume)).transpose()?;
            segment_volume_with(&volume, &hints, &arguments.to_options(), observer)
        })?;
        arguments.write_models(&solution.models)?;
        (solution.mask, solution.energy, seconds)
    };

    match arguments.output.has_extension("npy") {
        true => arguments.output.write(&|file| write_npy(file, mask.view()))?,
        false => volume.save_mask(arguments.output.stage()?, mask.view())?,
    }
    let area = mask.fold(0, |area, &inside| area + usize::from(inside));
    Ok(arguments.create_report(area, "voxels", energy, seconds))
}

fn read_hints(arguments: &Arguments, volume: &Volume) -> Result<VolumeHints> {
    let mut hints = VolumeHints { models: arguments.read_models(1)?, ..VolumeHints::default() };
    if let Some(path) = &arguments.scribbles {
        let get_context = || format!("cannot use {}", path.display());
        hints.set_labels(volume, &open_volume(path)?).with_context(get_context)?;
    }
    arguments.bounds.iter().try_for_each(|corners| hints.set_box(volume, corners))?;
    hints.add_points(volume, &arguments.get_points())?;
    Ok(hints)
}
