//! Uniform quantisation of an image. Models are fitted to the occupied bins, and not to every
//! pixel.

use std::iter::zip;

use cocut_image::Volume;

use super::quantizer::{LEVEL_COUNT, Quantizer};
use crate::grid::{Window, iter_rows};

/// The bits of each channel that select a bin.
const COLOR_BITS: u32 = 5;
const COLOR_BIN_COUNT: usize = 1 << (3 * COLOR_BITS);

#[derive(Clone, Debug)]
pub struct BinnedImage {
    /// An intensity is a colour whose other two channels are zero.
    pub colors: Vec<[f64; 3]>,
    /// Each pixel's index in `colors`.
    entries: Vec<u16>,
}

impl BinnedImage {
    pub fn from_colors(pixels: impl Iterator<Item = [u8; 3]>) -> Self {
        Self::from_bins(pixels.map(find_color_bin).collect(), COLOR_BIN_COUNT, get_bin_center)
    }

    pub fn from_volume(volume: &Volume) -> Self {
        let quantizer = Quantizer::new(volume.voxels());
        let levels = volume.voxels().iter().map(|&value| quantizer.encode_value(value)).collect();
        Self::from_bins(levels, LEVEL_COUNT, |level| [quantizer.decode_level(level), 0.0, 0.0])
    }

    /// Renumbers the occupied bins consecutively.
    fn from_bins(mut entries: Vec<u16>, count: usize, color: impl Fn(usize) -> [f64; 3]) -> Self {
        let (mut index_by_bin, mut colors) = (vec![u16::MAX; count], Vec::new());
        for entry in &mut entries {
            let index = &mut index_by_bin[usize::from(*entry)];
            if *index == u16::MAX {
                *index = colors.len() as u16;
                colors.push(color(usize::from(*entry)));
            }
            *entry = *index;
        }
        Self { colors, entries }
    }

    /// Each colour's count among the pixels that are labelled background, and object.
    pub fn count_by_label(&self, labels: impl Iterator<Item = Option<bool>>) -> [Vec<f64>; 2] {
        let mut counts = vec![[0u32; 2]; self.colors.len()];
        for (&entry, label) in zip(&self.entries, labels) {
            if let Some(label) = label {
                counts[usize::from(entry)][usize::from(label)] += 1;
            }
        }
        [0, 1].map(|side| counts.iter().map(|count| count[side].into()).collect())
    }

    /// Each colour's count within `region` of an image of this `shape`.
    pub fn count_region(&self, shape: &[usize], region: &Window) -> Vec<f64> {
        let mut counts = vec![0.0; self.colors.len()];
        let entries = iter_rows(shape, region).flat_map(|row| &self.entries[row]);
        entries.for_each(|&entry| counts[usize::from(entry)] += 1.0);
        counts
    }

    /// Each pixel's entry of `values`, which is indexed like `colors`.
    pub fn look_up_pixels(&self, values: &[f32]) -> Vec<f32> {
        self.entries.iter().map(|&entry| values[usize::from(entry)]).collect()
    }
}

/// The index of a colour in [`list_bin_centers`].
#[inline]
pub fn find_color_bin(color: [u8; 3]) -> u16 {
    color.iter().fold(0, |bin, &c| bin << COLOR_BITS | u16::from(c >> (8 - COLOR_BITS)))
}

pub fn list_bin_centers() -> Vec<[f64; 3]> {
    (0..COLOR_BIN_COUNT).map(get_bin_center).collect()
}

fn get_bin_center(bin: usize) -> [f64; 3] {
    let side = f64::from(1 << (8 - COLOR_BITS));
    let level = |channel: u32| (bin >> (channel * COLOR_BITS)) % (1 << COLOR_BITS);
    [2, 1, 0].map(|channel| (level(channel) as f64 + 0.5) * side - 0.5)
}

/// Whether all counts are zero.
pub fn is_empty(counts: &[f64]) -> bool {
    counts.iter().all(|&count| count == 0.0)
}
