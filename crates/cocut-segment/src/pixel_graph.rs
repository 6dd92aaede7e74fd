//! The warm-started minimum cut of a pixel or voxel grid (Boykov and Jolly, ICCV 2001).
//!
//! The pairwise terms are fixed. Each cut replaces the unary costs and reuses the last flow (Kohli
//! and Torr, ICCV 2005). `true` is the object, and ties go to the background.
//!
//! Invariant: `max_cost` exceeds the total weight of any pixel's edges. A unary cost of that
//! magnitude is therefore a hard constraint, and clamping costs to it changes no label.

use std::iter::zip;

use cocut_core::progress::Observer;
use cocut_image::{Contrast, Mask, NEIGHBORS, Photo, Raster, Scribbles, Smoothness};
use cocut_qpbo::{Cost, GridEnergy, GridMinimizer};
use ndarray::NdFloat;

use crate::grid::iter_edges;
use crate::progress::{check_if_large, report_if_large};
use crate::{Progress, Result, bail};

/// The rounding step of a photo's costs, as a fraction of the maximum edge weight: fine enough to
/// move no visible boundary, and coarse enough for 32-bit capacities.
const PHOTO_RESOLUTION: f64 = 1.0 / 65536.0;

/// A grid's graph with its last flow.
#[derive(Debug)]
pub struct PixelGraph<C: Cost = f32> {
    minimizer: GridMinimizer<C>,
    max_cost: C,
    /// Unary costs that are added in every cut. It may be empty.
    pub(crate) regional: Vec<C>,
}

impl<C: Cost<Total = f64> + NdFloat> PixelGraph<C> {
    /// Builds the graph of `energy`. Costs are rounded to multiples of `resolution`, if given.
    /// `max_cost` must exceed the total weight of any pixel's edges.
    pub fn new(energy: GridEnergy<C>, resolution: Option<f64>, max_cost: C) -> Result<Self> {
        if !(max_cost > C::zero() && max_cost < C::infinity()) {
            bail!("a pixel's total edge weight is {max_cost}; it must be positive and finite");
        }
        let options = cocut_qpbo::Options { resolution, ..Default::default() };
        let minimizer = GridMinimizer::new(energy, &options)?;
        Ok(Self { minimizer, max_cost, regional: Vec::new() })
    }

    /// The labels that minimise the energy plus the `costs` of the object's pixels, subject to the
    /// hard constraints in `seeds`, which may be empty. The observer may stop a large cut.
    pub fn cut(
        &mut self,
        mut costs: Vec<C>,
        seeds: &[Option<bool>],
        observer: Observer<Progress>,
    ) -> Result<Vec<bool>> {
        let (pixel_count, max) = (costs.len(), self.max_cost);
        zip(&mut costs, &self.regional).for_each(|(cost, &regional)| *cost += regional);
        costs.iter_mut().for_each(|cost| *cost = cost.clamp(-max, max));
        for (cost, seed) in zip(&mut costs, seeds) {
            *cost = seed.map_or(*cost, |is_object| if is_object { -max } else { max });
        }
        self.minimizer.set_bias(&costs)?;
        drop(costs);
        check_if_large(pixel_count, observer)?;
        let report = |_: &_| report_if_large(pixel_count, || observer(&Progress::WORKING));
        let labels = self.minimizer.labels_with(report)?;
        debug_assert!(zip(&labels, seeds).all(|(&label, &seed)| seed != Some(!label)));
        Ok(labels)
    }

    /// The total weight of the edges between object and background.
    pub fn compute_boundary_cost(&self, labels: &[bool]) -> Result<f64> {
        Ok(self.minimizer.energy().evaluate_pairs(labels)?.unwrap_or(f64::INFINITY))
    }

    /// The underlying minimizer, for lower bounds and trust-region cuts.
    pub fn minimizer_mut(&mut self) -> &mut GridMinimizer<C> {
        &mut self.minimizer
    }
}

impl PixelGraph {
    /// A photo's 8-connected graph, with contrast-sensitive edges.
    pub fn from_photo(photo: &Photo, smoothness: Smoothness) -> Result<Self> {
        smoothness.check()?;
        let zeros = vec![0.0; photo.pixels().len()];
        let energy = build_photo_energy(photo.size(), zeros, smoothness.weights(photo))?;
        let max_weight = smoothness.ising + smoothness.contrast;
        let max_cost = if max_weight > 0.0 { 8.0 * max_weight } else { 1.0 };
        Self::new(energy, get_photo_resolution(smoothness), max_cost)
    }

    /// Like [`cut`](Self::cut), for rasters of the photo's size.
    pub(crate) fn cut_raster(
        &mut self,
        costs: Raster<f32>,
        seeds: Option<&Scribbles>,
        observer: Observer<Progress>,
    ) -> Result<Mask> {
        let ([width, height], seeds) = (costs.size(), seeds.map_or(&[][..], Raster::pixels));
        Ok(Mask::new(width, height, self.cut(costs.into_pixels(), seeds, observer)?)?)
    }

    /// The energy of `labels`, with `costs` normalised so that each pixel's cheaper label costs 0.
    pub(crate) fn compute_energy(&self, labels: &[bool], costs: &[f32]) -> Result<f64> {
        let regional = zip(labels, &self.regional).map(|(&on, &cost)| if on { cost } else { 0.0 });
        let unary = zip(labels, costs).map(|(&on, &cost)| if on { cost } else { -cost }.max(0.0));
        Ok(self.compute_boundary_cost(labels)? + regional.chain(unary).map(f64::from).sum::<f64>())
    }
}

/// The 8-connected Potts energy with these unary costs of the object, and with `weights` in the
/// order of [`NEIGHBORS`].
pub fn build_photo_energy<C: Cost>(
    [width, height]: [usize; 2],
    object_costs: Vec<C>,
    weights: [Vec<C>; 4],
) -> Result<GridEnergy<C>> {
    let zeros = vec![C::ZERO; object_costs.len()];
    let mut energy = GridEnergy::new(&[height, width], zeros, object_costs)?;
    zip(&NEIGHBORS, weights).try_for_each(|(offset, weights)| energy.add_potts(offset, weights))?;
    Ok(energy)
}

pub(crate) fn get_photo_resolution(smoothness: Smoothness) -> Option<f64> {
    let max_weight = f64::from(smoothness.ising + smoothness.contrast);
    (max_weight > 0.0).then_some(max_weight * PHOTO_RESOLUTION)
}

/// A mask's boundary cost without a graph, which would not fit in memory for a full-size photo.
pub(crate) fn compute_boundary_cost(photo: &Photo, smoothness: Smoothness, mask: &Mask) -> f64 {
    let (contrast, colors, labels) = (Contrast::of(photo), photo.pixels(), mask.pixels());
    let (shape, mut total) = ([photo.height(), photo.width()], 0.0);
    for offset in NEIGHBORS {
        let smoothness = smoothness.along(offset);
        let edges = iter_edges(&shape, &offset);
        edges.filter(|&(p, q)| labels[p] != labels[q]).for_each(|(p, q)| {
            total += f64::from(contrast.weight(smoothness, colors[p], colors[q]));
        });
    }
    total
}
