use cocut_image::Photo;
use cocut_vision::motion::{Options, motion};
use cocut_vision::stereo::{Method, stereo};
use glam::Vec2;

use crate::scenes::{MOVING, SLANTED, frames, mottled};
use crate::stereo::{errors, options};
use crate::{assert_error, check_thread_invariance};

#[test]
fn recovers_slanted_planes() {
    let scene = frames(96, SLANTED, mottled);
    let solution = stereo(&scene.photos[0], &scene.photos[1], &options(Method::Slanted)).unwrap();
    let errors = errors(&solution, &scene);
    assert!(errors[errors.len() * 9 / 10] < 0.2, "{}", errors[errors.len() * 9 / 10]);
    let planes = solution.planes.unwrap();
    for (pixel, [[a, b, _], _]) in [(36, 42), (70, 20), (80, 65)].into_iter().zip(SLANTED) {
        let [[x_slope, y_slope, _]] = planes.models[planes.labels[pixel] as usize].0;
        assert!((x_slope + a).abs() < 0.01 && (y_slope + b).abs() < 0.01, "{x_slope} {y_slope}");
    }
}

#[test]
fn recovers_affine_motions() {
    let scene = frames(128, MOVING, mottled);
    let [first, second] = &scene.photos;
    let solution = check_thread_invariance(|| motion(first, second, &Options::default()).unwrap());
    let close = solution.flow.zip_map(&scene.flow, |actual, expected| {
        Vec2::from(actual).distance(expected.as_vec2()) < 0.2
    });
    let close = close.unwrap().zip_map(&scene.visible, |close, visible| close && visible).unwrap();
    assert!(
        close.area() > scene.visible.area() * 97 / 100,
        "{} of {}",
        close.area(),
        scene.visible.area()
    );
    assert!((3..=5).contains(&solution.layers.models.len()), "{:?}", solution.layers.models);
}

#[test]
fn flat_and_tiny_frames_have_zero_flow() {
    for (width, height) in [(1, 1), (1, 9), (30, 20)] {
        let flat = Photo::from_fn(width, height, |_, _| [9; 3]).unwrap();
        let solution = motion(&flat, &flat, &Options::default()).unwrap();
        assert!(solution.flow.pixels().iter().all(|&flow| flow == [0.0; 2]));
        assert_error(
            motion(&flat, &flat.resized(2, 2).unwrap(), &Options::default()),
            "sizes differ",
        );
    }
}
