//! The terms of a functional, as weights on a grid.

use std::collections::BTreeMap;
use std::iter::zip;
use std::ops::{ControlFlow, Range};

use cocut_image::Volume;
use cocut_qpbo::GridEnergy;
use ndarray::{ArrayD, ArrayViewD};

use crate::grid::{
    Seeds, Window, check_shape, crop, flatten, into_array, iter_edges, unravel_index,
};
use crate::pixel_graph::PixelGraph;
use crate::{Progress, Result, bail};

/// The limit on any weight. Sums of many such still fit `f32`.
const MAX_WEIGHT: f32 = 1e30;
/// The rounding step of costs, as a fraction of the maximum weighted degree of a cell.
const RESOLUTION: f64 = 1.0 / (1 << 20) as f64;

/// A cost for every region of a grid. The grid's own border adds no length.
#[derive(Clone, Debug)]
pub struct Functional {
    pub(super) shape: Vec<usize>,
    pub(super) spacing: Vec<f64>,
    /// For each offset, the cost of separating each cell from its neighbour there.
    pub(super) edges: BTreeMap<Vec<isize>, Vec<f32>>,
    /// The cost of each cell of the region.
    pub(super) regional: Option<Vec<f32>>,
}

/// The region that minimises a [`Functional`], or the ratio of two.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// The region.
    pub mask: ArrayD<bool>,
    /// Its value of the functional, or of the ratio.
    pub energy: f64,
}

impl Functional {
    /// The functional that is zero, on a grid whose cells are `spacing` apart.
    pub fn new(shape: &[usize], spacing: &[f64]) -> Result<Self> {
        Volume::check_shape(shape)?;
        Volume::check_spacing(spacing, shape.len())?;
        let (shape, spacing) = (shape.into(), spacing.into());
        Ok(Self { shape, spacing, edges: BTreeMap::new(), regional: None })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Adds `weight` times the integral of `density` over the region. An array without axes, such
    /// as `arr0(1.0)`, is the same density everywhere.
    pub fn add_bias(&mut self, weight: f64, density: ArrayViewD<f32>) -> Result<()> {
        if density.ndim() > 0 {
            check_shape("the bias", density.shape(), &self.shape)?;
        }
        let scale = weight * self.cell_volume();
        let costs: Vec<f32> =
            flatten(&density).iter().map(|&d| (scale * f64::from(d)) as f32).collect();
        let costs = if density.ndim() > 0 { costs } else { vec![costs[0]; self.cell_count()] };
        self.add_regional("the bias", costs)
    }

    /// Adds all terms of another functional of the same shape.
    pub fn add(&mut self, other: Self) -> Result<()> {
        check_shape("the geometric terms", &other.shape, &self.shape)?;
        for (offset, weights) in other.edges {
            self.add_edges(offset, weights)?;
        }
        other.regional.map_or(Ok(()), |costs| self.add_regional("the bias", costs))
    }

    /// The value for a region.
    pub fn evaluate(&self, region: ArrayViewD<bool>) -> Result<f64> {
        check_shape("the region", region.shape(), &self.shape)?;
        let (labels, mut total) = (flatten(&region), 0.0);
        for (offset, weights) in &self.edges {
            let cut_edges =
                iter_edges(&self.shape, offset).filter(|&(p, q)| labels[p] != labels[q]);
            total += cut_edges.map(|(p, _)| f64::from(weights[p])).sum::<f64>();
        }
        let inside = zip(self.regional.iter().flatten(), &*labels).filter(|(_, label)| **label);
        Ok(total + inside.map(|(&cost, _)| f64::from(cost)).sum::<f64>())
    }

    /// The smallest region of least value among those that keep the labels of `seeds`.
    pub fn minimize(&self, seeds: Option<Seeds>) -> Result<Solution> {
        self.minimize_with(seeds, |_| ControlFlow::Continue(()))
    }

    /// Like [`minimize`](Self::minimize), with an observer that may stop a long cut.
    pub fn minimize_with(
        &self,
        seeds: Option<Seeds>,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Solution> {
        seeds.iter().try_for_each(|seeds| check_shape("the seeds", seeds.shape(), &self.shape))?;
        let (costs, seeds) = (vec![0.0; self.cell_count()], seeds.as_ref().map(flatten));
        let mut graph = self.clone().into_graph()?;
        let labels = graph.cut(costs, &seeds.unwrap_or_default(), &mut observer)?;
        let mask = into_array(&self.shape, labels);
        Ok(Solution { energy: self.evaluate(mask.view())?, mask })
    }

    /// Builds the graph for any number of cuts.
    pub(crate) fn into_graph(self) -> Result<PixelGraph> {
        let zeros = || vec![0.0; self.cell_count()];
        let mut energy = GridEnergy::new(&self.shape, zeros(), zeros())?;
        let mut max_degree = 0.0;
        for (offset, weights) in self.edges {
            max_degree += 2.0 * weights.iter().fold(0.0, |max, &w| if w > max { w } else { max });
            energy.add_potts(&offset, weights)?;
        }
        let resolution = (max_degree > 0.0).then_some(f64::from(max_degree) * RESOLUTION);
        let max_cost = if max_degree > 0.0 { 1.5 * max_degree } else { 1.0 };
        let mut graph = PixelGraph::new(energy, resolution, max_cost)?;
        graph.regional = self.regional.unwrap_or_default();
        Ok(graph)
    }

    /// The terms within a window, for regions that stay clear of its border.
    pub(crate) fn crop_to(&self, window: &Window) -> Self {
        let crop = |values: &Vec<f32>| crop(values, &self.shape, window);
        Self {
            shape: window.iter().map(Range::len).collect(),
            spacing: self.spacing.clone(),
            edges: self.edges.iter().map(|(offset, all)| (offset.clone(), crop(all))).collect(),
            regional: self.regional.as_ref().map(crop),
        }
    }

    pub(super) fn cell_volume(&self) -> f64 {
        self.spacing.iter().product()
    }

    pub(super) fn cell_count(&self) -> usize {
        self.shape.iter().product()
    }

    pub(super) fn add_edges(&mut self, offset: Vec<isize>, weights: Vec<f32>) -> Result<()> {
        self.check_range("the length", &weights, 0.0)?;
        accumulate(self.edges.entry(offset).or_default(), weights);
        Ok(())
    }

    pub(super) fn add_regional(&mut self, name: &str, costs: Vec<f32>) -> Result<()> {
        self.check_range(name, &costs, -MAX_WEIGHT)?;
        accumulate(self.regional.get_or_insert_default(), costs);
        Ok(())
    }

    fn check_range(&self, name: &str, costs: &[f32], min: f32) -> Result<()> {
        let is_valid = |cost: f32| (cost >= min) & (cost <= MAX_WEIGHT);
        // The fold is vectorised, and the search is not.
        if !costs.iter().fold(true, |all, &cost| all & is_valid(cost))
            && let Some(index) = costs.iter().position(|&cost| !is_valid(cost))
        {
            let (cost, position) = (costs[index], unravel_index(index, &self.shape));
            bail!(
                "{name} costs {cost:?} at {position:?}; it must be from {min:?} to {MAX_WEIGHT:?}"
            );
        }
        Ok(())
    }
}

/// Adds `values` to `sums`, which may be empty.
fn accumulate(sums: &mut Vec<f32>, values: Vec<f32>) {
    if sums.is_empty() {
        *sums = values;
    } else {
        zip(sums, values).for_each(|(sum, value)| *sum += value);
    }
}
