//! Cosegmentation by descriptors, on drawn scenes whose descriptors name what is at each position.

use std::ops::ControlFlow;

use cocut_coseg::learned::{Scene, solve, solve_with};
use cocut_coseg::{Error, Features, Options, StopReason, cosegment};
use cocut_image::{Descriptors, Mask, Photo, Raster, Score};
use ndarray::{Array2, Array3};
use rand::prelude::*;

const SKY: usize = 0;
const GRASS: usize = 1;
const BALL: usize = 2;
const COLORS: [[u8; 3]; 8] = [
    [120, 170, 225],
    [40, 130, 50],
    [225, 110, 20],
    [200, 30, 150],
    [225, 220, 40],
    [30, 30, 30],
    [220, 220, 220],
    [110, 60, 20],
];

/// What is at each pixel: sky above grass, which all photos share, and discs of `(class, x)`.
struct Drawing(Raster<usize>);

impl Drawing {
    fn new(scale: usize, discs: &[(usize, usize)]) -> Self {
        let class = |x: usize, y: usize| {
            let within = |&&(_, centre): &&(usize, usize)| {
                x.abs_diff(centre * scale).pow(2) + y.abs_diff(30 * scale).pow(2)
                    < (13 * scale).pow(2)
            };
            discs
                .iter()
                .find(within)
                .map_or(if y < 33 * scale { SKY } else { GRASS }, |disc| disc.0)
        };
        Self(Raster::from_fn(96 * scale, 64 * scale, class).unwrap())
    }

    fn photo(&self) -> Photo {
        let speckled = |x: usize, y: usize| {
            COLORS[self.0[(x, y)]]
                .map(|channel| channel + ((x * 7919 + y * y * 104_729) % 23) as u8)
        };
        Photo::from_fn(self.0.width(), self.0.height(), speckled).unwrap()
    }

    /// On a grid of this many columns. Every disc is salient, and the ball least so.
    fn descriptors(&self, columns: usize, with_saliency: bool) -> Descriptors {
        let rows = columns * 2 / 3;
        let classes = self.0.sampled(columns, rows).unwrap();
        let vectors = Array3::from_shape_fn((rows, columns, 12), |(y, x, axis)| {
            f32::from(classes[(x, y)] == axis) + 0.05 * ((x * 31 + y * 17 + axis * 7) as f32).sin()
        });
        let descriptors = Descriptors::new(vectors).unwrap();
        let saliency =
            Array2::from_shape_fn((rows, columns), |(y, x)| classes[(x, y)].clamp(1, 3) as f32);
        if with_saliency { descriptors.with_saliency(saliency).unwrap() } else { descriptors }
    }

    fn scene(&self) -> Scene {
        Scene::new(&self.photo(), &self.descriptors(24, true)).unwrap()
    }

    #[track_caller]
    fn assert_segments(&self, class: usize, mask: &Mask) {
        let score = Score::of(mask, &self.0.map(|other| Some(other == class))).unwrap();
        assert!(score.jaccard > 0.98, "{score:?}");
    }
}

fn draw_distractors(count: usize) -> Vec<Drawing> {
    (0..count).map(|k| Drawing::new(1, &[(BALL, 22 + k % 7), (3 + k % 5, 70 - k % 3)])).collect()
}

fn solve_masks(drawings: &[Drawing], scenes: &[Scene]) -> Vec<Mask> {
    let outlines = solve(scenes, &Options::default()).unwrap().outlines;
    (0..scenes.len()).map(|k| scenes[k].mask(&outlines[k], &drawings[k].photo()).unwrap()).collect()
}

/// Cosegments photos whose descriptors are known.
fn cosegment_grids(photos: &[Photo], grids: Vec<Descriptors>) -> Vec<Mask> {
    let known = photos.to_vec();
    let features = Features::learned(move |photo| {
        let index = known.iter().position(|known| known == photo);
        index.map(|index| grids[index].clone()).ok_or("an unknown photo")
    });
    cosegment(photos, &Options { features, ..Options::default() }).unwrap().masks
}

fn to_scenes(drawings: &[Drawing]) -> Vec<Scene> {
    drawings.iter().map(Drawing::scene).collect()
}

#[test]
fn the_common_object_is_preferred_to_more_salient_ones_in_groups_of_any_size() {
    for count in [2, 3, 15] {
        let drawings = draw_distractors(count);
        for (drawing, mask) in drawings.iter().zip(solve_masks(&drawings, &to_scenes(&drawings))) {
            drawing.assert_segments(BALL, &mask);
        }
    }
}

#[test]
fn descriptors_may_be_per_pixel_and_need_no_saliency() {
    let drawings = draw_distractors(3);
    let photos: Vec<_> = drawings.iter().map(Drawing::photo).collect();
    for (columns, saliency) in [(96, true), (96, false), (24, false)] {
        let grids: Vec<_> =
            drawings.iter().map(|drawing| drawing.descriptors(columns, saliency)).collect();
        for (drawing, mask) in drawings.iter().zip(cosegment_grids(&photos, grids)) {
            drawing.assert_segments(BALL, &mask);
        }
    }
}

#[test]
fn a_photo_without_the_object_gets_an_empty_mask() {
    let mut drawings = draw_distractors(3);
    drawings.extend([Drawing::new(1, &[(7, 40)]), Drawing::new(1, &[])]);
    let masks = solve_masks(&drawings, &to_scenes(&drawings));
    (0..3).for_each(|k| drawings[k].assert_segments(BALL, &masks[k]));
    assert_eq!([masks[3].area(), masks[4].area()], [0, 0]);
}

#[test]
fn in_every_photo_leaves_no_mask_empty() {
    let mut drawings = draw_distractors(3);
    drawings.extend([Drawing::new(1, &[(7, 40)]), Drawing::new(1, &[])]);
    let mut scenes = to_scenes(&drawings);
    // The scribble chooses a disc that no other photo has.
    let scribble = Raster::from_fn(96, 64, |x, y| (x.abs_diff(70) < 8 && y == 30).then_some(true));
    for (mu, is_scribbled) in [(0.0, false), (1e6, false), (0.0, true)] {
        if is_scribbled {
            scenes[0].add_scribbles(scribble.as_ref().unwrap()).unwrap();
        }
        let [by_default, in_every_photo] = [false, true].map(|in_every_photo| {
            let options = Options { in_every_photo, mu: Some(mu), ..Options::default() };
            let outlines = solve(&scenes, &options).unwrap().outlines;
            outlines.iter().filter(|outline| outline.small_mask().area() == 0).count()
        });
        assert!(by_default > 0 && in_every_photo == 0, "mu {mu}: {by_default}, {in_every_photo}");
    }
}

#[test]
fn the_stop_reason_says_whether_the_last_round_changed_a_mask() {
    let mut seen = Vec::new();
    // With noise and a boundary term that hardly counts, pixels flip in every round.
    let options = Options { lambda: Some(100.0), ..Options::default() };
    for is_noise in [false, true] {
        let mut rng = StdRng::seed_from_u64(0);
        let build_scene = |drawing: &Drawing| {
            let photo = drawing.photo().map(|pixel| if is_noise { rng.random() } else { pixel });
            Scene::new(&photo, &drawing.descriptors(24, true)).unwrap()
        };
        let scenes: Vec<_> = draw_distractors(3).iter().map(build_scene).collect();
        let stop_before_last = |step: &cocut_coseg::Progress| match step.iteration {
            2 => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        let before = solve_with(&scenes, &options, stop_before_last).unwrap();
        let solution = solve(&scenes, &options).unwrap();
        let mut pairs = before.outlines.iter().zip(&solution.outlines);
        let is_unchanged = pairs.all(|(old, new)| old.small_mask() == new.small_mask());
        assert_eq!(solution.stop == StopReason::Converged, is_unchanged);
        seen.push(solution.stop);
    }
    assert_eq!(seen, [StopReason::Converged, StopReason::IterationLimit]);
}

#[test]
fn transparent_pixels_are_background_even_under_object_scribbles() {
    for scale in [1, 8] {
        let drawings = [Drawing::new(scale, &[(BALL, 30)]), Drawing::new(1, &[(BALL, 60)])];
        let is_erased = |x: usize, y: usize| x.abs_diff(30 * scale) < 2 && y > 25 * scale;
        let opaque = Mask::from_fn(96 * scale, 64 * scale, |x, y| !is_erased(x, y)).unwrap();
        let photo = drawings[0].photo().cutout(&opaque).unwrap().to_photo();
        let mut scenes = to_scenes(&drawings);
        scenes[0] = Scene::new(&photo, &drawings[0].descriptors(24, true)).unwrap();
        let scribble = Raster::from_fn(96 * scale, 64 * scale, |x, y| {
            (x.abs_diff(30 * scale) < 6 && y == 30 * scale).then_some(true)
        });
        scenes[0].add_scribbles(&scribble.unwrap()).unwrap();
        let outlines = solve(&scenes, &Options::default()).unwrap().outlines;
        let mask = scenes[0].mask(&outlines[0], &photo).unwrap();
        assert_eq!(mask.zip_map(&opaque, |label, opaque| label && !opaque).unwrap().area(), 0);
        assert!(mask[(24 * scale, 30 * scale)]);
    }
}

#[test]
fn scribbles_on_one_photo_choose_the_object_in_all() {
    let drawings: Vec<_> =
        (0..4).map(|k| Drawing::new(1, &[(BALL, 20 + k), (3, 70 - k)])).collect();
    let mut scenes = to_scenes(&drawings);
    let scribble = |centre: usize, label| {
        Raster::from_fn(96, 64, |x, y| (x.abs_diff(centre) < 8 && y == 30).then_some(label))
            .unwrap()
    };
    for (scribbles, class) in
        [(scribble(20, true), BALL), (scribble(70, true), 3), (scribble(20, false), 3)]
    {
        scenes[0].clear_scribbles();
        scenes[0].add_scribbles(&scribbles).unwrap();
        for (drawing, mask) in drawings.iter().zip(solve_masks(&drawings, &scenes)) {
            drawing.assert_segments(class, &mask);
        }
    }
}

#[test]
fn a_large_photo_gets_an_exact_outline_and_keeps_every_scribble() {
    let drawings = [Drawing::new(12, &[(BALL, 30)]), Drawing::new(1, &[(BALL, 60)])];
    let mut scenes = to_scenes(&drawings);
    let truth = drawings[0].0.map(|class| class == BALL);
    assert_eq!(solve_masks(&drawings, &scenes)[0], truth);
    for (position, label) in [((360, 360), false), ((1000, 50), true)] {
        let dot = Raster::from_fn(1152, 768, |x, y| ((x, y) == position).then_some(label));
        scenes[0].add_scribbles(&dot.unwrap()).unwrap();
    }
    let mask = &solve_masks(&drawings, &scenes)[0];
    assert!(!mask[(360, 360)] && mask[(1000, 50)]);
}

#[test]
fn results_are_independent_of_thread_count_and_an_observer_can_stop() {
    let scenes = to_scenes(&draw_distractors(5));
    let run_on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| solve(&scenes, &Options::default()).unwrap().energy)
    };
    assert_eq!(run_on(1), run_on(3));
    let stopped = solve_with(&scenes, &Options::default(), |_| ControlFlow::Break(())).unwrap();
    assert_eq!((stopped.stop, stopped.outlines.len()), (StopReason::Observer, 5));
}

#[test]
fn flat_and_thin_photos_and_zero_descriptors_give_masks() {
    let photos = [[1, 1], [1, 40], [400_000, 1], [20, 20]]
        .map(|[w, h]| Photo::from_fn(w, h, |_, _| [9; 3]).unwrap());
    for value in [0.0, 1.0, f32::MAX] {
        let grids = vec![Descriptors::new(Array3::from_elem((5, 7, 3), value)).unwrap(); 4];
        let masks = cosegment_grids(&photos, grids);
        assert!(
            masks
                .iter()
                .zip(&photos)
                .all(|(mask, photo)| mask.size() == photo.size() && mask.area() == 0)
        );
    }
}

#[test]
fn bad_arguments_are_rejected() {
    let drawings = draw_distractors(2);
    let (mut scenes, options) = (to_scenes(&drawings), Options::default());
    assert!(matches!(solve(&scenes[..1], &options), Err(Error::TooFewPhotos(1))));
    assert!(solve(&scenes, &Options { lambda: Some(f64::NAN), ..Options::default() }).is_err());
    assert!(scenes[0].add_scribbles(&Raster::from_fn(3, 3, |_, _| Some(true)).unwrap()).is_err());
    let short = Descriptors::new(Array3::ones((2, 2, 3))).unwrap();
    scenes[1] = Scene::new(&drawings[1].photo(), &short).unwrap();
    assert!(solve(&scenes, &options).unwrap_err().to_string().contains("3 in photo 1"));
    let mut vectors = Array3::ones((2, 2, 3));
    vectors[[1, 0, 2]] = f32::NAN;
    assert!(Descriptors::new(vectors).unwrap_err().to_string().contains("row 1, column 0"));
}

#[test]
fn smoothness_scales_the_boundary_term() {
    let scenes = to_scenes(&draw_distractors(3));
    let solve_at = |scale: f32| {
        let smoothness = cocut_image::Smoothness { ising: scale, contrast: 50.0 * scale };
        solve(&scenes, &Options { smoothness, ..Options::default() })
    };
    let default = solve(&scenes, &Options::default()).unwrap();
    assert_eq!(solve_at(1.0).unwrap().energy, default.energy);
    assert!(solve_at(0.0).unwrap().energy < default.energy);
    assert_eq!(solve_at(1e5).unwrap().outlines[0].small_mask().area(), 0);
    assert!(solve_at(-1.0).is_err());
}

#[test]
fn the_iteration_limit_bounds_the_rounds() {
    let scenes = to_scenes(&draw_distractors(3));
    for (limit, expected) in [(0, 0), (1, 1), (30, 2)] {
        let (mut options, mut round_count) = (Options::default(), 0);
        options.set_iteration_limit(limit);
        let count_round = |_: &_| {
            round_count += 1;
            ControlFlow::Continue(())
        };
        solve_with(&scenes, &options, count_round).unwrap();
        assert_eq!(round_count, expected);
    }
}
