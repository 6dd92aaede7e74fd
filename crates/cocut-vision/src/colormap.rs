//! Colour maps for disparities, flow and labels.

use cocut_image::{Photo, Raster};

/// From dark blue at 0 to pale yellow at 1, with increasing luminance.
pub fn map_sequential(value: f32) -> [u8; 3] {
    const STOPS: [[f32; 3]; 6] = [
        [15.0, 10.0, 60.0],
        [40.0, 70.0, 190.0],
        [20.0, 155.0, 165.0],
        [105.0, 195.0, 70.0],
        [250.0, 195.0, 40.0],
        [255.0, 250.0, 215.0],
    ];
    let position = value.clamp(0.0, 1.0) * (STOPS.len() - 1) as f32;
    let stop = (position as usize).min(STOPS.len() - 2);
    [0, 1, 2].map(|c| {
        (STOPS[stop][c] + (position - stop as f32) * (STOPS[stop + 1][c] - STOPS[stop][c])) as u8
    })
}

/// The hue at `angle`, from white at a `saturation` of 0 to pure at 1.
pub fn map_color_wheel(angle: f32, saturation: f32) -> [u8; 3] {
    [0.0, 1.0, 2.0].map(|third| {
        let pure = (0.5 + (angle - third * std::f32::consts::TAU / 3.0).cos()).clamp(0.0, 1.0);
        (255.0 * (1.0 - saturation.min(1.0) * (1.0 - pure))) as u8
    })
}

/// A picture with a colour for each label, and black where there is none.
pub fn color_labels<L: Copy + Into<Option<u32>>>(labels: &Raster<L>) -> Photo {
    const GOLDEN_ANGLE: f32 = 2.399_963;
    let color =
        |label: u32| map_color_wheel(label as f32 * GOLDEN_ANGLE, 0.9 - 0.25 * (label % 3) as f32);
    labels.map(|label| label.into().map_or([0; 3], color))
}
