use cocut_image::{
    Bins, Histogram, Mask, NEIGHBORS, Photo, Preview, Score, Smoothness, Truth, overview,
};

use crate::make_quadrants;

#[test]
fn contrast_weights_follow_the_formula() {
    for (width, height) in [(7, 5), (1, 6), (6, 1), (2, 300)] {
        let color = |x: usize, y: usize| [(x * 31) as u8, (y * y) as u8, (x * y * 9) as u8];
        let photo = Photo::from_fn(width, height, color).unwrap();
        let square = |pixel: usize, [dy, dx]: [isize; 2]| {
            let (x, y) = (pixel % width, pixel / width);
            let other_x = x.checked_add_signed(dx).filter(|&x| x < width)?;
            let other_y = y.checked_add_signed(dy).filter(|&y| y < height)?;
            let (p, q) = (color(x, y), color(other_x, other_y));
            Some((0..3).map(|c| (f64::from(p[c]) - f64::from(q[c])).powi(2)).sum::<f64>())
        };
        let squares: Vec<f64> =
            (0..width * height).flat_map(|p| NEIGHBORS.map(|o| square(p, o))).flatten().collect();
        let beta = squares.len() as f64 / (2.0 * squares.iter().sum::<f64>());
        for (weights, offset) in Smoothness::default().weights(&photo).iter().zip(NEIGHBORS) {
            let distance = (offset[0] as f64).hypot(offset[1] as f64);
            for (pixel, &weight) in weights.iter().enumerate() {
                let expected = square(pixel, offset)
                    .map_or(0.0, |s| (1.0 + 50.0 * (-beta * s).exp()) / distance);
                assert!((f64::from(weight) - expected).abs() < 1e-4);
            }
        }
    }
}

#[test]
fn a_flat_photo_has_finite_weights() {
    let weights =
        |width| Smoothness::default().weights(&Photo::from_fn(width, 1, |_, _| [9; 3]).unwrap());
    assert_eq!(weights(3)[0], [51.0, 51.0, 0.0]);
    assert_eq!(weights(1), [[0.0]; 4]);
}

#[test]
fn histogram_counts_entropy_and_similarity() {
    let bins = Bins::of_colors(&make_quadrants());
    let all = bins.histogram();
    assert_eq!(all.counts[0xc11], 128);
    assert!((all.code_length() - 512.0 * 4f64.ln()).abs() < 1e-9);
    let top = bins.histogram_within(&Mask::from_fn(32, 16, |_, y| y < 8).unwrap()).unwrap();
    assert_eq!(top.similarity(&(&all - &top)), 0.0);
    assert_eq!(top.similarity(&all), 2.0 / 3.0);
    assert!((top.surprisals(0.5).iter().map(|s| (-s).exp()).sum::<f32>() - 1.0).abs() < 1e-3);
    assert_eq!(Histogram::empty(3).code_length(), 0.0);
    assert!(Bins::new(bins.of_pixel().clone(), 100).is_err());
}

#[test]
fn scores_skip_unscored_pixels() {
    let mask = Mask::new(5, 1, vec![true, true, false, false, true]).unwrap();
    let truth = Truth::new(5, 1, vec![Some(true), Some(false), Some(false), Some(false), None]);
    assert_eq!(Score::of(&mask, &truth.unwrap()).unwrap(), Score { error: 0.25, jaccard: 0.5 });
    let empty = mask.map(|_| false);
    assert_eq!(Score::of(&empty, &empty.clone().into()).unwrap().jaccard, 1.0);
    assert!(Score::of(&mask, &Truth::new(1, 5, vec![None; 5]).unwrap()).is_err());
}

#[test]
fn an_overview_shows_photos_of_any_shape() {
    let previews = [(1, 1), (1, 900), (900, 1), (64, 48)].map(|(width, height)| {
        let photo = Photo::from_fn(width, height, |_, _| [width as u8, height as u8, 0]).unwrap();
        Preview::new(&photo, &photo.map(|_| true)).unwrap()
    });
    let sheet = overview(&previews).unwrap();
    for color in [[1, 1, 0], [1, 132, 0], [132, 1, 0], [64, 48, 0]] {
        assert!(sheet.pixels().contains(&color), "{color:?}");
    }
}
