//! Ratio functionals, by parametric max-flow (Kolmogorov, Boykov and Rother, ICCV 2007).

use std::iter::zip;
use std::ops::{ControlFlow, Range};

use cocut_core::progress::Observer;
use cocut_flow::parametric::minimize_ratio_with;
use cocut_flow::{GridBuilder, Progress};

use super::{Functional, Solution};
use crate::grid::{Seeds, check_shape, crop, fill_window, into_array, iter_rows, merge_seeds};
use crate::{Result, bail};

impl Functional {
    /// The region with the lowest ratio of this functional to a positive `denominator`, among those
    /// that keep the labels of `seeds`.
    ///
    /// This one is usually a length, and must never be negative. A denominator that is a bias gives
    /// the lowest length for the area, and one that is a flux gives the most flux for the length.
    /// Cells at the grid's border stay outside unless seeded, so that every boundary is closed.
    pub fn minimize_ratio(&self, denominator: &Self, seeds: Option<Seeds>) -> Result<Solution> {
        self.minimize_ratio_with(denominator, seeds, |_| ControlFlow::Continue(()))
    }

    /// Like [`minimize_ratio`](Self::minimize_ratio), with an observer that may stop it.
    pub fn minimize_ratio_with(
        &self,
        denominator: &Self,
        seeds: Option<Seeds>,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Solution> {
        self.solve_ratio(denominator, seeds, &mut observer)
    }

    pub(super) fn solve_ratio(
        &self,
        denominator: &Self,
        seeds: Option<Seeds>,
        observer: Observer<Progress>,
    ) -> Result<Solution> {
        check_shape("the denominator", &denominator.shape, &self.shape)?;
        let mut labels = self.constrain_border();
        seeds.map(|seeds| merge_seeds(&mut labels, &self.shape, seeds)).transpose()?;
        let window = self.find_window(&labels);
        let (numerator, labels) = (self.crop_to(&window), crop(&labels, &self.shape, &window));
        let (inside, energy) =
            numerator.cut_ratio(&denominator.crop_to(&window), &labels, observer)?;
        let mut mask = vec![false; self.cell_count()];
        zip(iter_rows(&self.shape, &window).flatten(), inside).for_each(|(p, on)| mask[p] = on);
        Ok(Solution { mask: into_array(&self.shape, mask), energy })
    }

    /// The optimal labels and their ratio.
    fn cut_ratio(
        &self,
        denominator: &Self,
        labels: &[Option<bool>],
        observer: Observer<Progress>,
    ) -> Result<(Vec<bool>, f64)> {
        let (Some(weights), true) = (&denominator.regional, denominator.edges.is_empty()) else {
            bail!("a denominator needs a flux or a bias, and no length");
        };
        let to_f64 = |values: &Vec<f32>| values.iter().map(|&v| v.into()).collect::<Vec<f64>>();
        let weights = to_f64(weights);
        let max_terms = zip(labels, &weights).map(|(label, &weight)| match label {
            None => weight.max(0.0),
            Some(inside) => f64::from(*inside) * weight,
        });
        if max_terms.sum::<f64>() <= 0.0 {
            bail!("no region within the border has a positive denominator, so none has a ratio");
        }

        let constrain = |label: &Option<bool>, fixed, cost| {
            if *label == Some(fixed) { f64::INFINITY } else { cost }
        };
        let regional = self.regional.as_ref().map_or_else(|| vec![0.0; labels.len()], to_f64);
        let source: Vec<f64> =
            zip(labels, regional).map(|(l, cost)| constrain(l, false, cost)).collect();
        let sink: Vec<f64> = labels.iter().map(|label| constrain(label, true, 0.0)).collect();
        let grid = GridBuilder::new(&self.shape).terminals(source, sink);
        let grid =
            self.edges.iter().fold(grid, |grid, (offset, all)| grid.edges(offset, to_f64(all)));
        let best = minimize_ratio_with(&mut *grid.build_any()?, &weights, observer)?;
        let ratio = best.ratio();
        Ok((best.sink_side, ratio))
    }

    fn get_radius(&self) -> usize {
        self.edges.keys().flatten().map(|step| step.unsigned_abs()).max().unwrap_or(1)
    }

    /// The bounding box of all edges that can be cut.
    fn find_window(&self, labels: &[Option<bool>]) -> Vec<Range<usize>> {
        let (mut stride, radius) = (labels.len(), self.get_radius());
        let find_range = |&length: &usize| {
            stride /= length;
            let is_free = |slab: &[Option<bool>]| slab.iter().any(|&label| label != Some(false));
            let has_free = |&i: &usize| labels.chunks(stride).skip(i).step_by(length).any(is_free);
            let [first, last] =
                [(0..length).find(has_free), (0..length).rfind(has_free)].map(|i| i.unwrap_or(0));
            first.saturating_sub(radius)..length.min(last + radius + 1)
        };
        self.shape.iter().map(find_range).collect()
    }

    /// Fixes as background the cells from which an edge would leave the grid. An axis of length 1
    /// has no border.
    fn constrain_border(&self) -> Vec<Option<bool>> {
        let radius = self.get_radius();
        let get_interior = |&length: &usize| match length {
            1 => 0..1,
            _ => radius.min(length)..length.saturating_sub(radius).max(radius.min(length)),
        };
        let interior: Vec<_> = self.shape.iter().map(get_interior).collect();
        fill_window(&self.shape, &interior, None, Some(false))
    }
}
