//! Gaussian mixtures.

use cocut_image::Mixture;

#[test]
fn a_mixture_recovers_separate_clusters() {
    // Each cluster is the corners of a cube, so its covariance is the identity.
    let corner = |bits: usize, centre: f64| [0, 1, 2].map(|c| centre + [-1.0, 1.0][bits >> c & 1]);
    let colors: Vec<_> = (0..16).map(|index| corner(index, [10.0, 200.0][index / 8])).collect();
    let weights: Vec<_> = (0..16).map(|index| [1.0, 3.0][index / 8]).collect();
    let mixture = Mixture::fit(&colors, &weights, 2, 1.0).unwrap();
    let normal = 1.5 * (2.0 * std::f64::consts::TAU).ln();
    let expected = [normal - 0.25f64.ln(), normal - 0.75f64.ln() + 1.0];
    let actual = mixture.surprisals(&[[10.0; 3], [200.0, 202.0, 200.0]]).unwrap();
    assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{actual:?}");

    assert_eq!(Mixture::fit(&colors[..1], &[1.0], 5, 1.0).unwrap().components.len(), 1);
    assert!(Mixture::fit(&colors, &[0.0; 16], 2, 1.0).is_err());
}
