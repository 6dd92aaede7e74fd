//! Functionals against their continuous values and against brute force.

use std::f64::consts::{PI, TAU};
use std::ops::ControlFlow;

use cocut_image::{Photo, Volume};
use cocut_segment::geometry::{Functional, Metric, Ratio, Terms, gradient};
use ndarray::{ArrayD, Dimension, arr0};

use crate::noise;

/// The cells within `radius` of the grid's middle.
fn ball(shape: &[usize], spacing: &[f64], radius: f64) -> ArrayD<bool> {
    ArrayD::from_shape_fn(shape, |index| {
        let from_middle =
            |axis: usize| (index[axis] as f64 - 0.487 * shape[axis] as f64) * spacing[axis];
        (0..shape.len()).map(|axis| from_middle(axis).powi(2)).sum::<f64>() < radius * radius
    })
}

fn length(shape: &[usize], spacing: &[f64], metric: &Metric, neighbors: usize) -> Functional {
    let mut functional = Functional::new(shape, spacing).unwrap();
    functional.add_length(1.0, metric, neighbors).unwrap();
    functional
}

fn area(shape: &[usize]) -> Functional {
    let mut functional = Functional::new(shape, &vec![1.0; shape.len()]).unwrap();
    functional.add_bias(1.0, arr0(1.0).view().into_dyn()).unwrap();
    functional
}

fn error(functional: &Functional, region: &ArrayD<bool>, exact: f64) -> f64 {
    (functional.evaluate(region.view()).unwrap() / exact - 1.0).abs()
}

#[test]
fn a_discs_cut_approaches_its_perimeter() {
    for neighbors in [4, 8, 16, 32] {
        for (cells, tolerance) in [(24, 0.04), (96, 0.01), (384, 0.002)] {
            let (shape, spacing) = ([cells; 2], [3.0 / cells as f64; 2]);
            let functional = length(&shape, &spacing, &Metric::Euclidean, neighbors);
            let error = error(&functional, &ball(&shape, &spacing, 1.0), TAU);
            assert!(error < tolerance, "{neighbors} neighbours, {cells} cells: {error}");
        }
    }
}

#[test]
fn a_balls_cut_is_its_area_whatever_the_spacing() {
    let (shape, spacing) = ([24, 60, 50], [2.0, 0.8, 1.0]);
    for neighbors in [6, 18, 26] {
        let functional = length(&shape, &spacing, &Metric::Euclidean, neighbors);
        let error = error(&functional, &ball(&shape, &spacing, 20.0), 1600.0 * PI);
        assert!(error < 0.01, "{neighbors} neighbours: {error}");
    }
}

#[test]
fn more_neighbours_measure_all_directions_more_evenly() {
    for (neighbors, tolerance) in [(4, 0.25), (8, 0.06), (16, 0.025), (32, 0.02)] {
        let functional = length(&[300; 2], &[1.0; 2], &Metric::Euclidean, neighbors);
        for angle in (0..8).map(|step| f64::from(step) * 0.11) {
            let square = ArrayD::from_shape_fn(vec![300; 2], |index| {
                let [y, x] = [0, 1].map(|axis| index[axis] as f64 - 149.5);
                let (sin, cos) = angle.sin_cos();
                (x * cos + y * sin).abs().max((y * cos - x * sin).abs()) < 100.0
            });
            let error = error(&functional, &square, 800.0);
            assert!(error < tolerance, "{neighbors} neighbours at {angle}: {error}");
        }
    }
}

#[test]
fn other_metrics_give_their_continuous_lengths() {
    let (shape, spacing) = ([200; 2], [1.0; 2]);
    let check = |metric: Metric, region: &ArrayD<bool>, exact| {
        let error = error(&length(&shape, &spacing, &metric, 16), region, exact);
        assert!(error < 0.015, "{error} of {exact}");
    };
    let disc = ball(&shape, &spacing, 80.0);
    check(Metric::Uniform(&|normal| normal[0].abs() + normal[1].abs()), &disc, 8.0 * 80.0);
    check(Metric::Isotropic(ArrayD::from_elem(&shape[..], 3.0).view()), &disc, 3.0 * TAU * 80.0);
    check(Metric::Convex(&|index, _| index[1] as f64), &disc, 97.4 * TAU * 80.0);

    // The unit circle of a Riemannian metric has length 2 pi under it.
    let matrix = [[5.0, 2.0], [2.0, 2.0]];
    let matrices = ArrayD::from_shape_fn(vec![200, 200, 2, 2], |index| matrix[index[2]][index[3]]);
    let ellipse = ArrayD::from_shape_fn(&shape[..], |index| {
        let [y, x] = [0, 1].map(|axis| index[axis] as f32 - 99.7);
        5.0 * y * y + 4.0 * x * y + 2.0 * x * x < 90.0 * 90.0
    });
    check(Metric::Riemannian(matrices.view()), &ellipse, TAU * 90.0);
}

#[test]
fn flux_obeys_the_divergence_theorem() {
    let (shape, spacing) = ([20, 30, 30], [1.5, 1.0, 1.0]);
    let field = ArrayD::from_shape_fn(vec![20, 30, 30, 3], |index| {
        (index[index[3]] as f64 * spacing[index[3]]) as f32
    });
    let mut flux = Functional::new(&shape, &spacing).unwrap();
    flux.add_flux(2.0, field.view()).unwrap();
    assert!(error(&flux, &ball(&shape, &spacing, 12.0), 2.0 * 4.0 * PI * 12f64.powi(3)) < 0.01);
}

#[test]
fn minima_and_ratios_match_brute_force() {
    for (seed, shape, neighbors) in
        (0..6).flat_map(|seed| [(seed, vec![5, 5], 8), (seed, vec![4, 4, 4], 18)])
    {
        let random = |salt: usize| {
            let cells =
                (0..shape.iter().product()).map(|cell: usize| noise(1000 * seed + salt + cell));
            ArrayD::from_shape_vec(&shape[..], cells.map(|byte| f32::from(byte) / 255.0).collect())
                .unwrap()
        };
        let spacing = vec![1.0; shape.len()];
        let boundary = length(&shape, &spacing, &Metric::Isotropic(random(0).view()), neighbors);
        let mut bias = Functional::new(&shape, &spacing).unwrap();
        bias.add_bias(1.0, (random(500) - 0.3).view()).unwrap();
        let mut sum = boundary.clone();
        sum.add_bias(-6.0, (random(500) - 0.3).view()).unwrap();

        let seeds = ArrayD::from_shape_fn(&shape[..], |index| {
            index.slice().iter().any(|&i| i == 0 || i == shape[0] - 1).then_some(false)
        });
        let regions: Vec<_> = (0..1 << seeds.iter().filter(|seed| seed.is_none()).count())
            .map(|bits: u32| {
                let mut free = (0..).map(|bit| bits >> bit & 1 == 1);
                seeds.mapv(|seed| seed.or_else(|| free.next()) == Some(true))
            })
            .collect();
        let value = |functional: &Functional, region: &ArrayD<bool>| {
            functional.evaluate(region.view()).unwrap()
        };
        let minimum = regions.iter().map(|region| value(&sum, region)).fold(f64::MAX, f64::min);
        assert!((sum.minimize(Some(seeds.view())).unwrap().energy - minimum).abs() < 1e-3);

        let positive = regions.iter().filter(|region| value(&bias, region) > 0.0);
        let ratios = positive.map(|region| value(&boundary, region) / value(&bias, region));
        let actual = boundary.minimize_ratio(&bias, None).unwrap();
        assert!((actual.energy - ratios.fold(f64::MAX, f64::min)).abs() < 1e-6);
    }
}

#[test]
fn the_minimum_length_for_its_area_in_a_square_is_the_cheeger_set() {
    let actual = length(&[64; 2], &[1.0; 2], &Metric::Euclidean, 16)
        .minimize_ratio(&area(&[64; 2]), None)
        .unwrap();
    assert!((actual.energy * 60.0 / (2.0 + PI.sqrt()) - 1.0).abs() < 0.02, "{}", actual.energy);
    assert!(actual.mask[[32, 2]] && !actual.mask[[4, 4]]);
}

#[test]
fn both_ratios_find_a_bright_ball() {
    for (shape, neighbors) in [(vec![48; 2], 16), (vec![24; 3], 26)] {
        let spacing = vec![1.0; shape.len()];
        let truth = ball(&shape, &spacing, 0.3 * shape[0] as f64);
        let image = Volume::new(truth.mapv(f32::from)).unwrap();
        let mut inflow = Functional::new(&shape, &spacing).unwrap();
        inflow.add_flux(-1.0, gradient(&image).view()).unwrap();
        for (metric, denominator) in
            [(Metric::Euclidean, inflow), (Metric::Edges(&image), area(&shape))]
        {
            let actual = length(&shape, &spacing, &metric, neighbors)
                .minimize_ratio(&denominator, None)
                .unwrap();
            let count = |mask: ArrayD<bool>| mask.iter().filter(|&&on| on).count();
            let (wrong, whole) = (count(&actual.mask ^ &truth), count(truth.clone()));
            assert!(wrong < whole / 5, "{wrong} of {whole} in {shape:?}");
        }
    }
}

#[test]
fn bad_terms_are_named() {
    let mut functional = Functional::new(&[3, 4], &[1.0; 2]).unwrap();
    let message = |result: Result<(), cocut_segment::Error>| result.unwrap_err().to_string();
    assert!(message(functional.add_length(1.0, &Metric::Euclidean, 6)).contains("not 6"));
    assert!(
        message(functional.add_length(-1.0, &Metric::Euclidean, 4)).contains("the length costs -")
    );
    let broken = Metric::Convex(&|index, _| if index == [2, 1] { f64::NAN } else { 1.0 });
    assert!(message(functional.add_length(1.0, &broken, 8)).contains("NaN at [2, 1]"));
    assert!(message(functional.add_bias(f64::NAN, arr0(1.0).view().into_dyn())).contains("NaN"));
    assert!(
        message(functional.add_flux(1.0, ArrayD::zeros(vec![3, 4]).view())).contains("[3, 4, 2]")
    );
    assert!(
        Functional::new(&[3, 4], &[1.0, 0.0]).is_err() && Functional::new(&[3], &[1.0]).is_err()
    );

    let flat = Volume::of_brightness(&Photo::from_fn(4, 3, |_, _| [9; 3]).unwrap());
    let mut flux = functional.clone();
    flux.add_flux(1.0, gradient(&flat).view()).unwrap();
    functional.add_length(1.0, &Metric::Edges(&flat), 16).unwrap();
    assert!(message(functional.minimize_ratio(&flux, None).map(drop)).contains("no region"));
}

#[test]
fn the_ratio_of_a_large_image_is_found_on_a_copy() {
    let disc = ball(&[500, 900], &[1.0; 2], 90.0);
    let image = Volume::new(disc.mapv(f32::from)).unwrap();
    let terms = Terms { neighbors: Some(8), ..Terms::default() };
    let seeds = ArrayD::default(disc.shape());
    let actual =
        terms.minimize_ratio(Ratio::Bright, &image, seeds.view(), |_| ControlFlow::Continue(()));
    let wrong =
        (actual.unwrap().mask ^ &disc).fold(0, |wrong, &differs| wrong + usize::from(differs));
    // The disc's outline is 565 pixels long.
    assert!(wrong < 400, "{wrong}");
}
