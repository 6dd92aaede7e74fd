//! The model against values from `transformers` 5.9 with PyTorch 2.10, in `f32`.

use cocut_features::{Dino, Error, Hub, PATCH, Precision, Weights};
use cocut_image::Photo;

/// A red disc on gradients.
fn make_test_photo(columns: usize, rows: usize) -> Photo {
    let pixel = |x: usize, y: usize| match x.abs_diff(60).pow(2) + y.abs_diff(40).pow(2) < 900 {
        true => [230, 40, (x * y / 16) as u8],
        false => [x as u8, (2 * y) as u8, (x * y / 16) as u8],
    };
    Photo::from_fn(columns * PATCH, rows * PATCH, pixel).unwrap()
}

#[test]
#[ignore = "downloads the weights"]
fn tokens_and_attention_match_transformers() {
    // The grid, an index, the token's value there, and the attention of head `feature % 6`.
    let references = [
        ([9, 6], [0, 0, 0], -1.440_329_6, 0.006_961_21),
        ([9, 6], [2, 4, 101], 0.970_607_34, 0.007_263_046_7),
        ([9, 6], [5, 8, 383], 1.577_157_3, 0.026_397_556),
        ([40, 3], [0, 0, 0], -1.653_955, 0.003_010_592_4),
        ([40, 3], [2, 4, 101], 1.045_932_4, 0.005_531_98),
        ([40, 3], [2, 39, 383], 1.472_846_6, 0.005_850_267_6),
    ];
    let weights = Weights::DINO.fetch(&Hub::from_env().unwrap(), |_, _| ()).unwrap();
    for (precision, tolerance) in [(Precision::Full, 2e-4), (Precision::Fastest, 0.15)] {
        let dino = Dino::new(&weights, precision).unwrap();
        for ([columns, rows], [row, column, feature], token, attention) in references {
            let actual = dino.tokens(&make_test_photo(columns, rows), columns, rows).unwrap();
            assert!((actual.patches[[row, column, feature]] - token).abs() < tolerance);
            assert!(
                (actual.attention[[row, column, feature % 6]] / attention - 1.0).abs() < tolerance
            );
        }
        for [width, height] in [[1, 1], [5000, 1], [1, 5000]] {
            let actual = dino.describe(&Photo::from_fn(width, height, |_, _| [7; 3]).unwrap());
            assert_eq!(actual.unwrap().vectors().dim().2, 384);
        }
    }
}

#[test]
fn invalid_checkpoint_is_rejected() {
    for bytes in [&b""[..], b"<html>", b"\x02\0\0\0\0\0\0\0{}"] {
        assert!(matches!(Dino::new(bytes, Precision::Full), Err(Error::Checkpoint(_))));
    }
}
