//! Scribbles as paint programs save them.

use cocut_image::{BACKGROUND_COLOR, Cutout, OBJECT_COLOR, Photo, find_strokes};

const COLORS: [[u8; 3]; 2] = [OBJECT_COLOR, BACKGROUND_COLOR];

/// Red on the left and green on the right, so that the photo itself could pass for scribbles.
fn photo() -> Photo {
    Photo::from_fn(40, 40, |x, y| if x < 20 { [190, 30, y as u8] } else { [50, 150, y as u8] })
        .unwrap()
}

/// A scribble of `colors[0]` over the red, and one of `colors[1]` over the green, with faint edges.
fn paint_scribbles(
    colors: [[u8; 3]; 2],
    canvas: impl Fn(usize, usize) -> Option<[u8; 3]>,
) -> Cutout {
    let pixel = |x: usize, y: usize| {
        let alpha = [255, 230, 50].get(y.abs_diff(20)).copied().unwrap_or(0);
        let [r, g, b] = colors[x / 20];
        let Some(under) = canvas(x, y) else { return [r, g, b, alpha as u8] };
        let mix = |paint: u8, c: usize| {
            ((u32::from(paint) * alpha + u32::from(under[c]) * (255 - alpha)) / 255) as u8
        };
        [mix(r, 0), mix(g, 1), mix(b, 2), 255]
    };
    Cutout::from_fn(40, 40, pixel).unwrap()
}

#[test]
fn every_canvas_and_shade_gives_the_same_scribbles() {
    let photo = photo();
    for colors in [COLORS, [[34, 177, 76], [237, 28, 36]]] {
        for painting in [
            paint_scribbles(colors, |_, _| None),
            paint_scribbles(colors, |_, _| Some([0; 3])),
            paint_scribbles(colors, |_, _| Some([255; 3])),
            paint_scribbles(colors, |x, y| Some(photo[(x, y)])),
            paint_scribbles(colors, |x, y| Some(photo[(x, y)].map(|c| c + (x * y % 11) as u8))),
        ] {
            let scribbles = find_strokes(&painting, &photo, &COLORS).unwrap();
            for (x, y) in (0..40).flat_map(|x| (0..40usize).map(move |y| (x, y))) {
                assert_eq!(
                    scribbles[(x, y)],
                    (y.abs_diff(20) < 2).then_some(x as u8 / 20),
                    "{x}, {y}"
                );
            }
        }
    }
}

#[test]
fn custom_scribble_colors_are_detected() {
    let colors = [[255, 255, 207], [0, 0, 219]];
    let scribbles =
        find_strokes(&paint_scribbles(colors, |_, _| Some([0; 3])), &photo(), &colors).unwrap();
    assert_eq!(
        [scribbles[(5, 20)], scribbles[(30, 20)], scribbles[(5, 5)]],
        [Some(0), Some(1), None]
    );
}

#[test]
fn missing_scribbles_and_size_mismatch_are_errors() {
    let untouched = photo().map(|[r, g, b]| [r, g, b, 255]);
    let message = |photo| find_strokes(&untouched, &photo, &COLORS).unwrap_err().to_string();
    assert!(message(photo()).contains("no scribbles in #00ff00 or #ff0000"));
    assert!(message(photo().resized(30, 20).unwrap()).contains("40x40, and their photo is 30x20"));
}
