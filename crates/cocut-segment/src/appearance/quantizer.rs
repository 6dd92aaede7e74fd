//! Quantizes a volume's intensities to 16 bits, at a resolution that outliers do not reduce.

use crate::statistics::{sample_indices, sort_floats};

const SAMPLE_COUNT: usize = 1 << 14;
/// The fraction of the distinct sampled values that lies beyond each end of the linear range.
const TRIMMED_FRACTION: f64 = 0.01;
const LINEAR_LEVEL_COUNT: usize = 1 << 14;
/// Each tail has `2^MANTISSA_BITS` levels for each of 64 doublings of the distance.
const MANTISSA_BITS: u32 = 8;
const TAIL_LEVEL_COUNT: usize = 64 << MANTISSA_BITS;
const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - 1 - MANTISSA_BITS;
/// Added to a distance in steps, so that a tail's first levels are one step apart.
const TAIL_OFFSET: f64 = (1 << MANTISSA_BITS) as f64;
pub const LEVEL_COUNT: usize = LINEAR_LEVEL_COUNT + 2 * TAIL_LEVEL_COUNT;

/// Linear over the bulk of the values, and logarithmic in both tails.
pub struct Quantizer {
    center: f64,
    step: f64,
}

impl Quantizer {
    pub fn new(voxels: &[f32]) -> Self {
        let indices = sample_indices(voxels.len(), SAMPLE_COUNT);
        let mut values: Vec<f64> = indices.map(|index| voxels[index].into()).collect();
        sort_floats(&mut values);
        // Constant padding counts once, however large it is.
        values.dedup();
        let last = values.len() - 1;
        let trimmed_count = ((TRIMMED_FRACTION * last as f64).ceil() as usize).min(last / 2);
        let (low, high) = (values[trimmed_count], values[last - trimmed_count]);
        let min_gap = values.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min);
        let range = match min_gap {
            _ if high > low => high - low,
            Some(gap) => gap,
            // A sparse object can be absent from the sample.
            None => {
                voxels.iter().map(|&v| (f64::from(v) - low).abs()).find(|&d| d > 0.0).unwrap_or(1.0)
            }
        };
        Self { center: 0.5 * (low + high), step: range / LINEAR_LEVEL_COUNT as f64 }
    }

    #[inline]
    pub fn encode_value(&self, value: f32) -> u16 {
        let steps = (f64::from(value) - self.center) * self.step.recip();
        let (rounded, half_range) = (steps.abs() + 0.5, LINEAR_LEVEL_COUNT / 2);
        let magnitude = if rounded < half_range as f64 {
            rounded as usize
        } else {
            let bits =
                (rounded - half_range as f64 + TAIL_OFFSET).to_bits() - TAIL_OFFSET.to_bits();
            half_range + ((bits >> DROPPED_BITS) as usize).min(TAIL_LEVEL_COUNT - 1)
        };
        (if steps < 0.0 { LEVEL_COUNT / 2 - magnitude } else { LEVEL_COUNT / 2 + magnitude }) as u16
    }

    /// The middle of the values that have this `level`.
    pub fn decode_level(&self, level: usize) -> f64 {
        let (magnitude, half_range) = (level.abs_diff(LEVEL_COUNT / 2), LINEAR_LEVEL_COUNT / 2);
        let steps = magnitude.checked_sub(half_range).map_or(magnitude as f64, |tail_level| {
            let bits = TAIL_OFFSET.to_bits() + ((2 * tail_level as u64 + 1) << (DROPPED_BITS - 1));
            f64::from_bits(bits) - TAIL_OFFSET + half_range as f64 - 0.5
        });
        self.center + self.step * if level < LEVEL_COUNT / 2 { -steps } else { steps }
    }
}
