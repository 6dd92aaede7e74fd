//! A scene's hard constraints, and queries on its patches.

use cocut_image::Scribbles;
use ndarray::{Array1, Axis};

use super::Scene;
use super::scene::count_colors;
use crate::Result;

impl Scene {
    /// Adds scribbles of the photo's size. They overwrite earlier ones.
    pub fn add_scribbles(&mut self, scribbles: &Scribbles) -> Result<()> {
        if scribbles.size() != self.size {
            let (first, second) = (scribbles.size(), self.size);
            return Err(cocut_image::Error::SizesDiffer { first, second }.into());
        }
        let merged =
            self.decode_scribbles()?.map(|old| scribbles.zip_map(&old, Option::or)).transpose()?;
        let merged = merged.as_ref().unwrap_or(scribbles);
        let (mut runs, mut first) = (Vec::new(), 0);
        for run in merged.pixels().chunk_by(|a, b| a == b) {
            runs.extend(run[0].map(|label| (first, run.len(), label)));
            first += run.len();
        }
        let small = merged.scaled_strokes(self.copy.width(), self.copy.height())?;
        self.scribbles = (!runs.is_empty()).then_some((runs, small));
        Ok(())
    }

    /// Removes all scribbles.
    pub fn clear_scribbles(&mut self) {
        self.scribbles = None;
    }

    /// Whether there are any scribbles.
    pub fn is_scribbled(&self) -> bool {
        self.scribbles.is_some()
    }

    /// The scribbles on the small copy.
    pub fn working_scribbles(&self) -> Option<&Scribbles> {
        self.scribbles.as_ref().map(|(_, small)| small)
    }

    /// How many pixels of each patch are `included`, which runs over the small copy row by row.
    pub fn count_by_patch(&self, included: impl Iterator<Item = bool>) -> Array1<f32> {
        count_colors(self.grid, &self.colors, included).sum_axis(Axis(1))
    }

    /// The patches connected to `starts` through 8-connected patches for which `can_enter` holds.
    pub fn flood_fill(&self, starts: &[usize], can_enter: &dyn Fn(usize) -> bool) -> Vec<bool> {
        let (mut reached, mut stack) = (vec![false; self.grid.len()], starts.to_vec());
        while let Some(patch) = stack.pop() {
            if !std::mem::replace(&mut reached[patch], true) {
                stack.extend(self.grid.iter_neighborhood(patch).filter(|&next| can_enter(next)));
            }
        }
        reached
    }

    /// The scribbles at full size.
    pub(super) fn decode_scribbles(&self) -> Result<Option<Scribbles>> {
        let Some((runs, _)) = &self.scribbles else { return Ok(None) };
        let mut scribbles = Scribbles::from_fn(self.size[0], self.size[1], |_, _| None)?;
        for &(first, length, label) in runs {
            scribbles.pixels_mut()[first..][..length].fill(Some(label));
        }
        Ok(Some(scribbles))
    }
}
