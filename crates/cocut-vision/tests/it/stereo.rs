use std::ops::ControlFlow;

use cocut_image::{Mask, Photo};
use cocut_vision::StopReason;
use cocut_vision::stereo::{Method, Options, Solution, energy, stereo, stereo_with};

use crate::scenes::{Frames, SLANTED, frames, mottled};
use crate::{assert_error, check_thread_invariance, get_data_path};

pub fn options(method: Method) -> Options {
    Options { disparities: 12, method, ..Options::default() }
}

/// The errors of the visible pixels, in ascending order.
pub fn errors(solution: &Solution, scene: &Frames) -> Vec<f64> {
    let visible = (0..scene.flow.pixels().len()).filter(|&index| scene.visible.pixels()[index]);
    let error = |index: usize| {
        (f64::from(solution.disparities.pixels()[index]) + scene.flow.pixels()[index].x).abs()
    };
    let mut errors: Vec<_> = visible.map(error).collect();
    errors.sort_by(f64::total_cmp);
    errors
}

#[test]
fn finds_subpixel_disparities_and_occlusions() {
    let scene = frames(96, SLANTED, mottled);
    let [left, right] = &scene.photos;
    let solution =
        check_thread_invariance(|| stereo(left, right, &options(Method::Expansion)).unwrap());
    let errors = errors(&solution, &scene);
    // Integer disparities would have a median error of a quarter.
    assert!(errors[errors.len() / 2] < 0.15, "{}", errors[errors.len() / 2]);
    assert!(errors[errors.len() * 98 / 100] < 1.0);
    let both = |occluded: bool| {
        solution.occluded.zip_map(&scene.visible, |o, v| o && v != occluded).unwrap().area()
    };
    let occluded = scene.visible.pixels().len() - scene.visible.area();
    assert!(
        both(true) > occluded * 7 / 10 && both(false) < occluded / 5,
        "{} {} {occluded}",
        both(true),
        both(false)
    );
}

#[test]
fn large_pair_is_matched_coarse_to_fine() {
    let scene = frames(240, SLANTED, |layer, point| mottled(layer, point / 2.0));
    let [left, right] = &scene.photos;
    for method in [Method::Expansion, Method::Slanted] {
        let options = Options { disparities: 30, most_matches: 60_000, ..options(method) };
        let solution = check_thread_invariance(|| stereo(left, right, &options).unwrap());
        let errors = errors(&solution, &scene);
        let [median, tail] = [50, 96].map(|percent| errors[errors.len() * percent / 100]);
        assert!(median < 0.2 && tail < 1.0, "{method}: {median} {tail}");
        let stopped = stereo_with(left, right, &options, |_| ControlFlow::Break(())).unwrap();
        assert_eq!((stopped.stop, stopped.disparities.size()), (StopReason::Observer, left.size()));
    }
}

#[test]
fn exact_methods_attain_their_lower_bounds() {
    let scene = frames(64, SLANTED, mottled);
    let [left, right] = &scene.photos;
    for options in [Method::RoyCox, Method::Ishikawa].map(options) {
        let solution = stereo(left, right, &options).unwrap();
        assert_eq!(
            (solution.lower_bound, solution.stop),
            (Some(solution.energy), StopReason::Optimal)
        );
        let moves = cocut_mrf::Options { solver: cocut_mrf::Solver::Swap, ..Default::default() };
        let other = cocut_mrf::minimize(&energy(left, right, &options).unwrap(), &moves).unwrap();
        assert!(solution.energy <= other.energy);
        let errors = errors(&solution, &scene);
        assert!(errors[errors.len() * 95 / 100] < 1.0);
    }
}

#[test]
fn matching_is_robust_to_exposure() {
    let scene = frames(96, SLANTED, mottled);
    let darker = scene.photos[1].map(|color| color.map(|level| level - level / 3));
    let errors =
        errors(&stereo(&scene.photos[0], &darker, &options(Method::Expansion)).unwrap(), &scene);
    assert!(errors[errors.len() * 95 / 100] < 1.0);
}

#[test]
fn flat_and_tiny_photos_get_disparities_in_range() {
    for (width, height, disparities) in [(1, 1, 1), (1, 900, 1), (90, 1, 19), (20, 20, 4)] {
        let flat = Photo::from_fn(width, height, |_, _| [7; 3]).unwrap();
        for method in [Method::Expansion, Method::RoyCox, Method::Ishikawa, Method::Slanted] {
            let solution = stereo(
                &flat,
                &flat,
                &Options { disparities, most_matches: 1000, ..options(method) },
            )
            .unwrap();
            assert!(
                solution
                    .disparities
                    .pixels()
                    .iter()
                    .all(|d| (0.0..=disparities as f32 - 1.0).contains(d))
            );
        }
    }
}

#[test]
fn cancellation_returns_a_partial_solution() {
    let [left, right] = &frames(64, SLANTED, mottled).photos;
    let solution = stereo_with(left, right, &options(Method::Slanted), |_| ControlFlow::Break(()));
    assert_eq!(solution.unwrap().stop, StopReason::Observer);
}

#[test]
fn rejects_invalid_inputs_and_options() {
    let [left, right] = &frames(16, SLANTED, mottled).photos;
    let defaults = options(Method::Expansion);
    assert_error(stereo(left, &right.resized(17, 12).unwrap(), &defaults), "16x12 and 17x12");
    assert_error(stereo(left, right, &Options::default()), "64 disparities do not fit");
    assert_error(
        stereo(left, right, &Options { memory_limit: 99, ..defaults.clone() }),
        "memory limit",
    );
    assert_error(stereo(left, right, &Options { smoothness: f64::NAN, ..defaults }), "smoothness");
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn beats_semi_global_matching_on_the_middlebury_pairs() {
    let mut sum = 0.0;
    for (name, disparities, scale, baseline) in
        [("tsukuba", 16, 16.0, 4.0), ("venus", 20, 8.0, 2.4), ("teddy", 60, 4.0, 11.1)]
    {
        let file = |file: &str| get_data_path(&format!("stereo/{name}/{file}.png"));
        let [left, right, truth] =
            ["imL", "imR", "groundtruth"].map(|name| Photo::open(file(name)).unwrap());
        let scored = Mask::open(file("nonocc")).unwrap();
        let solution =
            stereo(&left, &right, &Options { disparities, ..Options::default() }).unwrap();
        let bad = solution
            .disparities
            .zip_map(&truth, |d, [level, ..]| (d - f32::from(level) / scale).abs() > 1.0);
        let bad = bad.unwrap().zip_map(&scored, |bad, scored| bad && scored).unwrap();
        let percent = 100.0 * bad.area() as f64 / scored.area() as f64;
        assert!(percent < baseline, "{name}: {percent}");
        sum += percent;
    }
    assert!(sum / 3.0 <= 3.5, "{}", sum / 3.0);
}

#[test]
fn memory_estimate_includes_the_graph_of_exact_methods() {
    let [expansion, exact] = [Method::Expansion, Method::RoyCox].map(options);
    assert!(exact.estimate_memory(10_000) >= expansion.estimate_memory(10_000) + 128 * 12 * 10_000);
    assert_eq!(exact.estimate_memory(usize::MAX), usize::MAX);
}
