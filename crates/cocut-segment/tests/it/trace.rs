//! Shortest paths against minimum cuts.

use std::ops::ControlFlow;

use cocut_image::{Mask, Photo, Smoothness};
use cocut_qpbo::{GridEnergy, minimize};
use cocut_segment::trace::{LiveWire, Options, encircle, trace, trace_with};

use crate::noise;

/// The minimum cost of a 4-connected cut between the pixels near `[x, y]` and the outside.
fn compute_minimum_cut(photo: &Photo, [x, y]: [usize; 2], options: &Options) -> f64 {
    // A frame of copied pixels stands for the outside.
    let ([width, height], contrast) =
        (photo.size().map(|side| side + 2), cocut_image::Contrast::of(photo));
    let color = |i: usize, j: usize| photo[(i.clamp(1, width - 2) - 1, j.clamp(1, height - 2) - 1)];
    let distance = |i: f64, j: f64| (i - 1.0 - x as f64).hypot(j - 1.0 - y as f64);
    let each = |value: &dyn Fn(usize, usize) -> f64| {
        (0..width * height).map(|index| value(index % width, index / width)).collect()
    };
    let forbid = |forbidden: bool| if forbidden { f64::INFINITY } else { 0.0 };
    let is_frame = |i: usize, j: usize| i.is_multiple_of(width - 1) || j.is_multiple_of(height - 1);
    let if_outside = each(&|i, j| {
        forbid(!is_frame(i, j) && distance(i as f64, j as f64) <= options.inner_radius)
    });
    let if_inside =
        each(&|i, j| forbid(is_frame(i, j) || distance(i as f64, j as f64) > options.outer_radius));
    let mut energy = GridEnergy::new(&[height, width], if_outside, if_inside).unwrap();
    for [down, right] in [[0, 1], [1, 0]] {
        let weights = each(&|i, j| {
            let weight =
                contrast.weight(options.smoothness, color(i, j), color(i + right, j + down));
            let midway = distance(i as f64 + right as f64 / 2.0, j as f64 + down as f64 / 2.0);
            f64::from(weight) / if options.scale_free { midway } else { 1.0 }
        });
        energy.add_potts(&[down as isize, right as isize], weights).unwrap();
    }
    minimize(&energy, &Default::default()).unwrap().energy
}

#[test]
fn the_shortest_closed_contour_costs_what_the_minimum_cut_does() {
    for case in 0..120 {
        let pick = |salt: usize, choices: usize| usize::from(noise(7919 * case + salt)) % choices;
        let (width, height) = (1 + pick(1, 24), 1 + pick(2, 24));
        let photo = Photo::from_fn(width, height, |x, y| {
            [0, 1, 2].map(|c| noise(case * 5000 + 96 * y + 3 * x + c))
        })
        .unwrap();
        let options = Options {
            smoothness: Smoothness { ising: 0.1 * pick(3, 3) as f32, contrast: 50.0 },
            diagonals: false,
            inner_radius: pick(4, 4) as f64 + 0.1,
            outer_radius: [6.5, f64::INFINITY][pick(5, 2)],
            scale_free: pick(6, 2) == 0,
            ..Options::default()
        };
        let point = [pick(7, width), pick(8, height)];
        let (contour, cut) = (
            encircle(&photo, point, &options).unwrap(),
            compute_minimum_cut(&photo, point, &options),
        );
        assert!(
            (contour.energy - cut).abs() < 1e-5 * cut,
            "case {case}: {} and {cut}",
            contour.energy
        );
        assert!(contour.mask(photo.size()).unwrap()[(point[0], point[1])], "case {case}");
    }
}

fn disc() -> (Mask, Photo) {
    let disc =
        Mask::from_fn(60, 50, |x, y| x.abs_diff(30).pow(2) + y.abs_diff(25).pow(2) < 390).unwrap();
    let color = |x, y| [noise(60 * y + x) / 16 + 150 * u8::from(disc[(x, y)]), 80, 40];
    let photo = Photo::from_fn(60, 50, color).unwrap();
    (disc, photo)
}

#[test]
fn a_wire_through_three_points_follows_the_edge() {
    let (disc, photo) = disc();
    let contour =
        trace(&photo, &[[30, 6], [50, 25], [30, 45], [11, 25], [30, 6]], &Options::default())
            .unwrap();
    assert_eq!(contour.mask(photo.size()).unwrap(), disc);
    let is_one_step = |pair: &[[usize; 2]]| {
        pair[0][0].abs_diff(pair[1][0]) + pair[0][1].abs_diff(pair[1][1]) == 1
    };
    assert!(contour.points.windows(2).all(is_one_step));
}

#[test]
fn a_smaller_copy_leads_to_the_same_contour() {
    let (disc, photo) = disc();
    let contour =
        encircle(&photo, [27, 22], &Options { most_pixels: 600, ..Options::default() }).unwrap();
    assert_eq!(contour.mask(photo.size()).unwrap(), disc);
}

#[test]
fn a_continued_search_gives_the_costs_of_a_fresh_one() {
    let (photo, options) = (disc().1, Options::default());
    let mut wire = LiveWire::new(&photo, &options).unwrap();
    for (from, to) in [
        ([3, 4], [9, 9]),
        ([3, 4], [60, 50]),
        ([3, 4], [5, 5]),
        ([3, 4], [3, 4]),
        ([0, 50], [7, 0]),
    ] {
        assert_eq!(
            wire.path(from, to).unwrap().energy,
            trace(&photo, &[from, to], &options).unwrap().energy
        );
    }
}

#[test]
fn on_a_flat_photo_a_diagonal_has_its_euclidean_length() {
    let photo = Photo::from_fn(30, 30, |_, _| [5; 3]).unwrap();
    let contour = trace(&photo, &[[2, 3], [22, 23]], &Options::default()).unwrap();
    assert!((contour.energy / 51.0 - 800f64.sqrt()).abs() < 1e-3);
    assert!(contour.mask(photo.size()).is_err());
    let outside = trace(&photo, &[[2, 3], [31, 0]], &Options::default()).unwrap_err();
    assert!(outside.to_string().contains("31,0 is outside the 30x30 photo"));
    assert!(
        encircle(&photo, [3, 3], &Options { inner_radius: f64::NAN, ..Options::default() })
            .is_err()
    );
}

#[test]
fn a_long_search_can_be_stopped() {
    let (flat, mut reports) = (Photo::from_fn(900, 700, |_, _| [9; 3]).unwrap(), 0);
    let actual = trace_with(&flat, &[[0, 0], [900, 700]], &Options::default(), |_| {
        reports += 1;
        if reports < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    assert!(matches!(actual, Err(cocut_segment::Error::Stopped)));
}
