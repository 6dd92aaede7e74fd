//! What the pipeline guarantees for every model.

use std::ops::ControlFlow;
use std::time::Duration;

use cocut_coseg::pipeline::Pipeline;
use cocut_coseg::{Error, Features, Model, Options, cosegment};
use cocut_image::{Descriptors, Mask, Photo, Samples};

use crate::{BLUE, GREEN, group, scene};

fn list_color_options() -> impl Iterator<Item = Options> {
    [Model::BoykovJolly, Model::L1, Model::L2, Model::Reward]
        .into_iter()
        .map(|model| Options { model, ..Options::default() })
}

#[test]
fn all_unreadable_photos_are_named_before_features_are_loaded_or_run() {
    let paths = ["Cargo.toml", "../../datasets/cup/images/grass.jpg", "missing.png"];
    let features =
        Features::learned(|_| -> Result<Descriptors, Error> { panic!("the network ran") });
    let (learned, color) = (Options { features, ..Options::default() }, Options::default());
    let with_loader = Pipeline::<Error>::new(&paths, &color)
        .with_feature_loader(|| panic!("the weights were loaded"))
        .run(|_| ControlFlow::Continue(()), |_, _, _| Ok(()));
    for error in
        [cosegment(&paths, &learned).err(), cosegment(&paths, &color).err(), with_loader.err()]
    {
        let message = error.unwrap().to_string();
        assert_eq!(paths.map(|path| message.contains(path)), [true, false, true], "{message}");
    }
}

#[test]
fn the_callback_gets_each_photo_with_its_mask_and_is_not_timed() {
    const DELAY: Duration = Duration::from_millis(100);
    let (photos, truth) = group(1);
    let (options, start) = (Options::default(), std::time::Instant::now());
    let summary = Pipeline::<Error>::new(&photos, &options).run(
        |_| ControlFlow::Continue(()),
        |index, photo, mask| {
            std::thread::sleep(DELAY);
            Ok((index, *photo == photos[index] && mask == truth[index]))
        },
    );
    let summary = summary.unwrap();
    assert_eq!(summary.outputs, [(0, true), (1, true), (2, true)]);
    assert!(summary.compute_time + DELAY / 2 < start.elapsed());
}

#[test]
fn in_every_photo_leaves_no_mask_empty_in_any_color_model() {
    let photos = [BLUE, GREEN].map(|background| scene([24, 18], |_, _| background).0);
    for options in list_color_options() {
        let options = Options { mu: Some(1e4), ..options };
        assert!(cosegment(&photos, &options).unwrap().masks.iter().all(|mask| mask.area() == 0));
        let options = Options { in_every_photo: true, ..options };
        let solution = cosegment(&photos, &options).unwrap();
        assert!(solution.masks.iter().all(|mask| mask.area() > 0), "{}", options.model);
        let energy =
            cocut_coseg::Objective::new(&photos, &options).unwrap().evaluate(&solution.masks);
        assert!((solution.energy / energy.unwrap() - 1.0).abs() < 1e-6, "{}", options.model);
    }
}

#[test]
fn a_black_logo_on_transparency_is_the_logo() {
    let logos = [8, 14].map(|left| {
        Mask::from_fn(40, 30, |x, y| (left..left + 16).contains(&x) && (7..23).contains(&y))
            .unwrap()
    });
    let photos = logos.each_ref().map(|logo| logo.map(|_| [0; 3]).cutout(logo).unwrap().to_photo());
    for options in list_color_options() {
        assert!(cosegment(&photos, &options).unwrap().masks == logos, "{}", options.model);
    }
}

#[test]
fn a_thin_erased_line_is_background_in_a_photo_past_the_working_size() {
    let (photo, disc) = scene([1100, 700], |_, _| BLUE);
    let opaque = Mask::from_fn(1100, 700, |x, _| x != 551).unwrap();
    let photos = [photo.cutout(&opaque).unwrap().to_photo(), scene([90, 70], |_, _| GREEN).0];
    let expected = disc.zip_map(&opaque, |inside, opaque| inside && opaque).unwrap();
    assert!(cosegment(&photos, &Options::default()).unwrap().masks[0] == expected);
}

#[test]
fn deep_photos_are_compared_in_one_range() {
    let disc = scene([60, 40], |_, _| BLUE).1;
    let photos = [100, 3000].map(|background| {
        let samples = disc.map(|inside| if inside { 1500 } else { background }).into_pixels();
        Photo::from_samples(60, 40, 1, Samples::U16(samples)).unwrap()
    });
    assert!(cosegment(&photos, &Options::default()).unwrap().masks == [disc.clone(), disc]);
}
