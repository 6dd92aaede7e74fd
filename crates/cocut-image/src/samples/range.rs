//! Estimating which values of 16-bit or float samples stand for black and for white.

/// One in this many pixels at each end of the histogram is a candidate outlier.
const TRIM_DIVISOR: usize = 1000;
/// Quantiles are estimated from about this many pixels.
const MAX_QUANTILE_PIXELS: usize = 1 << 18;
/// An inferred bit depth is used if the samples span this fraction of its range.
const MIN_SPAN_FRACTION: f32 = 0.25;
/// The same for floats from 0 to 1, which is a convention and not an inference.
const MIN_UNIT_SPAN: f32 = 1.0 / 16.0;

/// The values that map to levels 0 and 255, given the colours of the visible pixels.
///
/// `nominal_white` is 65535 for integers and 1 for floats.
pub fn estimate_range(
    colors: impl Iterator<Item = [f32; 3]> + Clone,
    nominal_white: f32,
) -> [f32; 2] {
    let values = colors.clone().flatten().filter(|value| value.is_finite());
    let is_8_bit_level = |value: f32| {
        let level = value * 255.0 / nominal_white;
        (0.0..=255.0).contains(&level) && (level - level.round()).abs() < 1e-3
    };
    if values.clone().all(is_8_bit_level) {
        return [0.0, nominal_white];
    }
    // Pure black is often padding, far below the values of a thermal image.
    let quantiles = find_quantiles(colors.clone().filter(|&color| color != [0.0; 3]));
    let [low, high] =
        quantiles.filter(|[low, high]| low < high).unwrap_or_else(|| find_extremes(values.clone()));
    let fences = [low - (high - low), high + (high - low)];
    let [low, high] = find_extremes(values.filter(|value| (fences[0]..=fences[1]).contains(value)));

    let unit = (nominal_white == 1.0).then_some((1.0, MIN_UNIT_SPAN));
    let bit_depths = (8..=16).map(|bits| (((1 << bits) - 1) as f32, MIN_SPAN_FRACTION));
    match unit.into_iter().chain(bit_depths).find(|&(white, _)| high <= white) {
        Some((white, fraction))
            if low >= 0.0 && (low == high || high - low >= fraction * white) =>
        {
            [0.0, white]
        }
        _ if low == high => [low.min(0.0), high.max(0.0)],
        _ => {
            // Adjacent outliers are a tiny object or padding, not a hot pixel. The range extends to
            // their fence, so that they stay distinct from the other pixels.
            let has_adjacent = |is_outlier: &dyn Fn(&f32) -> bool| {
                let flags = colors.clone().map(|color| color.iter().any(is_outlier));
                flags.clone().zip(flags.skip(1)).any(|(first, second)| first && second)
            };
            [
                if has_adjacent(&|&value| value < fences[0]) { fences[0] } else { low },
                if has_adjacent(&|&value| value > fences[1]) { fences[1] } else { high },
            ]
        }
    }
}

fn find_extremes(values: impl Iterator<Item = f32>) -> [f32; 2] {
    values.fold([f32::MAX, f32::MIN], |[low, high], value| [low.min(value), high.max(value)])
}

/// The lowest and highest value after trimming.
fn find_quantiles(colors: impl Iterator<Item = [f32; 3]> + Clone) -> Option<[f32; 2]> {
    // An odd stride visits every column of an image whose width is a power of two.
    let stride = (colors.clone().count() / MAX_QUANTILE_PIXELS) | 1;
    let mut values: Vec<f32> =
        colors.step_by(stride).flatten().filter(|value| value.is_finite()).collect();
    let (last, pixel_count) = (values.len().checked_sub(1)?, values.len() / 3);
    let trimmed_count = 3 * pixel_count.div_ceil(TRIM_DIVISOR).min(pixel_count / 16);
    let indices = [trimmed_count, last - trimmed_count];
    Some(indices.map(|index| *values.select_nth_unstable_by(index, f32::total_cmp).1))
}
