//! Segmenting a volume.

use std::iter::zip;
use std::ops::{ControlFlow, Range};

use cocut_core::progress::Observer;
use cocut_image::{Smoothness, Volume};
use ndarray::ArrayD;

use super::fitting::{EmSolver, MIN_BACKGROUND_FRACTION, Start, mark_border};
use super::hints::{check_both_marked, clip};
use super::{Options, Solution, VolumeHints};
use crate::appearance::bins::{BinnedImage, is_empty};
use crate::appearance::intensities::{Counts, IntensityEstimator, weight_candidates};
use crate::geometry::{DifferenceSample, Functional};
use crate::grid::{Seeds, Window, fill_window, into_array, merge_seeds};
use crate::pixel_graph::PixelGraph;
use crate::progress::check_if_large;
use crate::{Models, Progress, Result, StopReason, bail};

/// The cost of a voxel's face, in nats.
const SMOOTHNESS: Smoothness = Smoothness { ising: 0.5, contrast: 2.0 };
/// The margin around a box from which the background is sampled, as a fraction of its side.
const MARGIN_FRACTION: f64 = 0.2;
const MIN_MARGIN: usize = 2;

/// Finds the object in a volume.
pub fn segment_volume(
    volume: &Volume,
    hints: &VolumeHints,
    options: &Options,
) -> Result<Solution<ArrayD<bool>>> {
    VolumeSession::new(volume, hints, options)?.solve()
}

/// Like [`segment_volume`], with an observer that may stop the fitting early. Stopping a
/// long cut gives [`Error::Stopped`](crate::Error::Stopped).
pub fn segment_volume_with(
    volume: &Volume,
    hints: &VolumeHints,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution<ArrayD<bool>>> {
    let mut session = VolumeSession::new(volume, hints, options)?;
    check_if_large(volume.voxels().len(), &mut observer)?;
    session.solve_with(observer)
}

/// A volume's graph, kept with its flow while seeds are added.
#[derive(Debug)]
pub struct VolumeSession {
    solver: EmSolver,
    shape: Vec<usize>,
    start: Start,
    options: Options,
    /// The box, clipped to the volume.
    bounds: Option<Vec<Range<usize>>>,
    /// Whether each voxel is in the box or its margin. Without a box, all are.
    is_sampled: Vec<bool>,
    differences: DifferenceSample,
}

impl VolumeSession {
    /// The approximate peak memory, in bytes, for a volume of `voxel_count` voxels.
    pub fn estimate_memory(voxel_count: usize) -> usize {
        voxel_count.saturating_mul(120)
    }

    /// Builds the graph.
    pub fn new(volume: &Volume, hints: &VolumeHints, options: &Options) -> Result<Self> {
        options.check()?;
        let start = Start::new(hints.models.as_ref(), hints.bounds.is_some(), 1)?;
        let seeds = hints.fixed_labels(volume.shape())?.into_raw_vec_and_offset().0;
        let smoothness = Smoothness {
            ising: options.smoothness * SMOOTHNESS.ising,
            contrast: options.smoothness * SMOOTHNESS.contrast,
        };
        let bounds =
            hints.bounds.as_ref().map(|ranges| clip(ranges, volume.shape())).transpose()?;
        let region = find_sampled_region(bounds.as_deref(), volume.shape());
        let differences = DifferenceSample::new(volume, &region);
        let build_graph = || -> Result<PixelGraph> {
            let mut functional = Functional::from_differences(volume, smoothness, &differences)?;
            hints.terms.iter().try_for_each(|terms| functional.add(terms.clone()))?;
            functional.into_graph()
        };
        let (graph, image) = rayon::join(build_graph, || BinnedImage::from_volume(volume));
        let shape = volume.shape().to_vec();
        let is_sampled = fill_window(&shape, &region, true, false);
        let solver = EmSolver { image, graph: graph?, seeds, bias: Vec::new() };
        Ok(Self { solver, shape, start, options: options.clone(), bounds, is_sampled, differences })
    }

    /// Adds seeds, which replace earlier ones at the same voxels.
    pub fn add_scribbles(&mut self, seeds: Seeds) -> Result<()> {
        merge_seeds(&mut self.solver.seeds, &self.shape, seeds)
    }

    /// Gives what [`segment_volume`] would for all seeds so far, starting from the last flow.
    pub fn solve(&mut self) -> Result<Solution<ArrayD<bool>>> {
        self.fit_and_cut(&mut |_| ControlFlow::Continue(()))
    }

    /// Like [`solve`](Self::solve), with an observer that may stop the fitting early.
    pub fn solve_with(
        &mut self,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Solution<ArrayD<bool>>> {
        self.fit_and_cut(&mut observer)
    }

    fn fit_and_cut(&mut self, observer: Observer<Progress>) -> Result<Solution<ArrayD<bool>>> {
        let (models, stop) = self.fit_models(observer)?;
        let costs = self.solver.compute_costs(&models)?;
        let labels = self.solver.graph.cut(costs.clone(), &self.solver.seeds, observer)?;
        let energy = self.solver.graph.compute_energy(&labels, &costs)?;
        Ok(Solution { mask: into_array(&self.shape, labels), energy, models, stop })
    }

    fn fit_models(&mut self, observer: Observer<Progress>) -> Result<(Models, StopReason)> {
        let iterations = self.start.get_iteration_limit(&self.options);
        let zero_counts = vec![0.0; self.solver.image.colors.len()];
        let (samples, given_models) = match &self.start {
            Start::Seeds => {
                let EmSolver { image, seeds, .. } = &self.solver;
                let [background, object] = image.count_by_label(seeds.iter().copied());
                check_both_marked([!is_empty(&background), !is_empty(&object)])?;
                ([background, object, zero_counts.clone(), zero_counts], None)
            }
            Start::Box => (self.sample_box()?, None),
            Start::Models(models) if iterations == 0 => {
                return Ok((models.clone(), StopReason::IterationLimit));
            }
            Start::Models(models) => {
                let labels = self.solver.cut(models, observer)?.into_iter().map(Some);
                let [background, object] =
                    count_sampled(&self.solver.image, &self.is_sampled, labels);
                if is_empty(&background) || is_empty(&object) {
                    return Ok((models.clone(), StopReason::Converged));
                }
                ([background, zero_counts.clone(), object, zero_counts], Some(models.clone()))
            }
        };
        let appearance =
            given_models.as_ref().map_or(self.options.appearance, |m| m.object.appearance());
        let colors = &self.solver.image.colors;
        let (estimator, models) =
            IntensityEstimator::initialize(appearance, colors, &self.differences, samples)?;
        let estimate = |image: &BinnedImage, labels: &[bool]| {
            let labels = labels.iter().copied().map(Some);
            estimator.fit_models(count_sampled(image, &self.is_sampled, labels))
        };
        self.solver.fit(given_models.unwrap_or(models), iterations, &estimate, observer)
    }

    /// The background around the box, the object's seeds, its candidates, and the box's other
    /// voxels.
    fn sample_box(&self) -> Result<[Counts; 4]> {
        let EmSolver { image, seeds, .. } = &self.solver;
        let [mut background, object] =
            count_sampled(image, &self.is_sampled, seeds.iter().copied());
        let [_, unlabeled] =
            image.count_by_label(seeds.iter().map(|seed| seed.is_none().then_some(true)));
        if is_empty(&unlabeled) && is_empty(&object) {
            bail!("all of the box is marked as background");
        }
        if background.iter().sum::<f64>() <= MIN_BACKGROUND_FRACTION * unlabeled.iter().sum::<f64>()
        {
            let [border, _] = image.count_by_label(mark_border(&self.shape).into_iter());
            zip(&mut background, border).for_each(|(count, border_count)| *count += border_count);
        }
        let noise = (0.5 * self.differences.estimate_mean_square()).sqrt();
        let candidates =
            weight_candidates(&image.colors, &unlabeled, &background, &self.count_faces(), noise);
        Ok([background, object, candidates, unlabeled])
    }

    /// The counts in the layer of voxels outside each face of the box.
    fn count_faces(&self) -> Vec<Counts> {
        let (bounds, shape) = (self.bounds.as_deref().unwrap_or_default(), &self.shape);
        let mut faces = Vec::new();
        for (axis, range) in bounds.iter().enumerate() {
            let layers = range.start.checked_sub(1).into_iter().chain([range.end]);
            for layer in layers.filter(|&layer| layer < shape[axis]) {
                let mut region = bounds.to_vec();
                region[axis] = layer..layer + 1;
                faces.push(self.solver.image.count_region(shape, &region));
            }
        }
        faces
    }
}

/// The box with its margin, or else the whole volume.
fn find_sampled_region(bounds: Option<&Window>, shape: &[usize]) -> Vec<Range<usize>> {
    let Some(bounds) = bounds else { return shape.iter().map(|&length| 0..length).collect() };
    let add_margin = |(range, &length): (&Range<usize>, &usize)| {
        let margin = MIN_MARGIN.max((MARGIN_FRACTION * range.len() as f64) as usize);
        range.start.saturating_sub(margin)..length.min(range.end + margin)
    };
    zip(bounds, shape).map(add_margin).collect()
}

/// Counts the background within the sampled region, and all of the object.
fn count_sampled(
    image: &BinnedImage,
    is_sampled: &[bool],
    labels: impl Iterator<Item = Option<bool>>,
) -> [Counts; 2] {
    let pairs = zip(labels, is_sampled);
    image.count_by_label(
        pairs.map(|(label, &is_sampled)| label.filter(|&is_object| is_object | is_sampled)),
    )
}
