use std::ops::ControlFlow;

use cocut_image::{Cutout, Mask, Photo, photos_in};
use cocut_vision::stitch::{self, stitch};
use cocut_vision::texture::{self, texture, texture_with};
use glam::DVec2;

use crate::scenes::mottled;
use crate::{assert_error, check_thread_invariance, get_data_path};

fn scene_color(x: usize, y: usize) -> [u8; 3] {
    mottled(0, DVec2::new(x as f64, y as f64))
}

fn opaque([red, green, blue]: [u8; 3]) -> [u8; 4] {
    [red, green, blue, 255]
}

fn make_options(size: [usize; 2]) -> texture::Options {
    texture::Options { size: Some(size), ..Default::default() }
}

#[test]
fn periodic_sample_gives_periodic_texture() {
    let sample = Photo::from_fn(48, 40, |x, y| scene_color(x % 11, y % 7)).unwrap();
    let picture = texture(&sample, &make_options([100, 70])).unwrap().picture;
    assert_eq!(picture, Photo::from_fn(100, 70, |x, y| picture[(x % 11, y % 7)]).unwrap());
    assert_ne!(picture[(0, 0)], picture[(5, 3)]);
}

#[test]
fn refinement_decreases_seam_cost() {
    let sample = Photo::from_fn(40, 40, scene_color).unwrap();
    let synthesize = |refinements, seed| {
        texture(&sample, &texture::Options { refinements, seed, ..make_options([70, 60]) }).unwrap()
    };
    let energies =
        [0, 1, 4].map(|refinements| check_thread_invariance(|| synthesize(refinements, 0)).energy);
    assert!(energies.is_sorted_by(|a, b| a > b), "{energies:?}");
    assert_ne!(synthesize(0, 0).picture, synthesize(0, 1).picture);
}

#[test]
fn extreme_texture_sizes_are_synthesized_or_rejected() {
    let sample = Photo::from_fn(4, 5, scene_color).unwrap();
    for size in [[1, 1], [1, 30], [9, 3]] {
        let picture = texture(&sample, &make_options(size)).unwrap().picture;
        assert!(
            picture.size() == size
                && picture.pixels().iter().all(|color| sample.pixels().contains(color))
        );
    }
    assert_error(texture(&sample, &make_options([60_000, 60_000])), "limit");
    assert_error(texture(&sample.resized(1, 1).unwrap(), &make_options([8, 8])), "too small");
    assert_error(
        texture_with(&sample, &make_options([8, 8]), |_| ControlFlow::Break(())),
        "stopped",
    );
}

/// Two views of one scene, each with a moving object that a straight seam at its edge would cut.
fn make_overlapping_pair(padding: [u8; 4]) -> [Cutout; 2] {
    [(0..40, 38), (20..60, 21)].map(|(columns, moving_object): (_, usize)| {
        let pixel = |x: usize, y: usize| match x.abs_diff(moving_object) + y.abs_diff(15) {
            _ if !std::ops::Range::contains(&columns, &x) => padding,
            ..6 => [255; 4],
            _ => opaque(scene_color(x, y)),
        };
        Cutout::from_fn(60, 30, pixel).unwrap()
    })
}

#[test]
fn seams_avoid_moving_objects() {
    let scene = Cutout::from_fn(60, 30, |x, y| opaque(scene_color(x, y))).unwrap();
    for padding in [[9, 9, 9, 0], [0, 0, 0, 255]] {
        let solution =
            stitch(&make_overlapping_pair(padding), &stitch::Options::default()).unwrap();
        assert!(solution.picture == scene);
        // A straight seam between equal colours costs only its length.
        assert_eq!(solution.energy, 30);
    }
}

#[test]
fn coarse_to_fine_seams_avoid_moving_objects() {
    let large = |photo: &Cutout| photo.sampled(1080, 540).unwrap();
    let scene = large(&Cutout::from_fn(60, 30, |x, y| opaque(scene_color(x, y))).unwrap());
    let photos = make_overlapping_pair([0; 4]).each_ref().map(large);
    let solution =
        check_thread_invariance(|| stitch(&photos, &stitch::Options::default()).unwrap());
    assert!(solution.picture == scene);
    assert_eq!(solution.energy, 540);
    let dot = Mask::from_fn(1080, 540, |x, y| (x, y) == (361, 7)).unwrap();
    let constrained = stitch::Options { keep: vec![(1, dot)], ..Default::default() };
    assert_eq!(stitch(&photos, &constrained).unwrap().labels[(361, 7)], Some(1));
}

#[test]
fn keep_scribble_selects_the_whole_object() {
    let person = |x: usize, y: usize| x.abs_diff(30) + y.abs_diff(15) < 8;
    let photos = [false, true].map(|present| {
        Cutout::from_fn(60, 30, |x, y| {
            if present && person(x, y) { [255; 4] } else { opaque(scene_color(x, y)) }
        })
        .unwrap()
    });
    let scribble =
        |left| Mask::from_fn(60, 30, |x, y| (left..left + 3).contains(&x) && y == 15).unwrap();
    let constrained = |keep| stitch(&photos, &stitch::Options { keep, ..Default::default() });
    let solution = constrained(vec![(0, scribble(2)), (1, scribble(29))]).unwrap();
    assert!(solution.picture == photos[1] && solution.labels[(3, 15)] == Some(0));
    assert_error(
        constrained(vec![(0, scribble(2)), (1, scribble(4))]),
        "(4, 15) to photos 1 and 2",
    );
    assert_error(constrained(vec![(2, scribble(2))]), "only 2 photos");
    assert_error(constrained(vec![(0, scribble(99))]), "marks nothing");
}

#[test]
fn rejects_one_photo_and_unequal_sizes() {
    let ([first, second], defaults) = (make_overlapping_pair([0; 4]), stitch::Options::default());
    assert_error(stitch(std::slice::from_ref(&first), &defaults), "two or more");
    assert_error(stitch(&[first, second.sampled(6, 3).unwrap()], &defaults), "photo 2 is 6x3");
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn the_panorama_has_no_holes() {
    let paths = photos_in(get_data_path("photomontage/pano")).unwrap();
    let photos: Vec<_> = paths.iter().map(|path| Cutout::open(path).unwrap()).collect();
    let solution = stitch(&photos, &stitch::Options::default()).unwrap();
    for (index, label) in solution.labels.pixels().iter().enumerate() {
        assert!(label.is_some() || photos.iter().all(|photo| photo.pixels()[index][..3] == [0; 3]));
    }
}
