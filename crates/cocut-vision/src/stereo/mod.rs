//! Stereo matching of a rectified pair: the left photo's `(x, y)` is the right one's `(x - d, y)`.
//!
//! Each view is labelled independently. Pixels that fail the left-right consistency check are
//! occluded, and take the background's disparity. A large pair is matched coarse to fine.

mod cost;
mod options;
mod planes;
mod postprocess;
mod solution;
mod upsample;

use std::ops::ControlFlow;

use cocut_image::{Photo, Raster};
use cocut_mrf::{Energy, Pairwise, Solver, Unary};
use cost::Matcher;
use ndarray::{Array2, Array3, CowArray, Ix3};
use options::GRAPH_BYTES;
pub use options::{Method, Options};
use postprocess::{check_left_right, fill_occlusions, refine_subpixel};
pub use solution::Solution;

use crate::error::require;
use crate::layers::Layers;
use crate::narrow_band::{expansion_options, make_energy};
use crate::pixels::copy_dpi;
use crate::progress::Reporter;
use crate::{Progress, Result, parallel};

/// The run time is about constant below this number of disparities.
const MIN_DISPARITIES: usize = 16;
/// The data cost of an occluded pixel, per pixel of distance from its filled disparity.
const OCCLUSION_WEIGHT: f32 = 20.0;

/// Matches a rectified pair.
pub fn stereo(left: &Photo, right: &Photo, options: &Options) -> Result<Solution> {
    stereo_with(left, right, options, |_| ControlFlow::Continue(()))
}

/// Like [`stereo`], with an observer. If it stops expansion, the result is from the labels so far.
pub fn stereo_with(
    left: &Photo,
    right: &Photo,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    run([left, right], options, &mut Reporter::new(&mut observer))
}

/// The energy over the left view's integer disparities, for any solver of `cocut_mrf`. Only
/// `disparities`, `method`, `smoothness`, `support` and `memory_limit` apply.
pub fn energy(left: &Photo, right: &Photo, options: &Options) -> Result<Energy<'static, i32>> {
    let photos = Photo::unify_levels(&[left, right])?;
    let pair = Pair::new(&photos[0], &photos[1], options)?;
    pair.make_energy(pair.compute_costs()?.into())
}

fn run(photos: [&Photo; 2], options: &Options, reporter: &mut Reporter) -> Result<Solution> {
    let photos = Photo::unify_levels(&photos)?;
    let pair @ Pair { left, .. } = Pair::new(&photos[0], &photos[1], options)?;
    let match_count = left.pixels().len() as f64 * options.disparities.max(MIN_DISPARITIES) as f64;
    let scale = (match_count / options.most_matches as f64).cbrt();
    let mut steps = scale.log(upsample::MAX_SCALE_STEP).ceil().max(0.0) as usize;
    if options.method.is_exact() {
        pair.check_memory("an exact method's graph, or more", GRAPH_BYTES)?;
        steps = 0;
    } else if options.method == Method::Slanted {
        // Planes are upsampled without intermediate levels.
        steps = steps.min(1);
    }
    let mut solution = pair.match_pyramid(scale, steps, reporter)?;
    let max = (options.disparities - 1) as f32;
    for disparity in solution.disparities.pixels_mut() {
        *disparity = if options.whole { disparity.round() } else { *disparity }.clamp(0.0, max);
    }
    solution.disparities = copy_dpi(solution.disparities, left);
    solution.occluded = copy_dpi(solution.occluded, left);
    let planes = solution.planes.map(|old| Layers { labels: copy_dpi(old.labels, left), ..old });
    Ok(Solution { planes, stop: reporter.stop_or(solution.stop), ..solution })
}

/// A rectified pair at one pyramid level, with options that are valid for it.
#[derive(Clone, Copy)]
struct Pair<'a> {
    left: &'a Photo,
    right: &'a Photo,
    options: &'a Options,
}

impl<'a> Pair<'a> {
    fn new(left: &'a Photo, right: &'a Photo, options: &'a Options) -> Result<Self> {
        options.check()?;
        left.check_same_size(right)?;
        let (disparities, width) = (options.disparities, left.width());
        require!(disparities <= width, "{disparities} disparities do not fit in {width} columns");
        Ok(Self { left, right, options })
    }

    fn check_memory(self, purpose: &str, bytes_per_match: usize) -> Result<()> {
        let ([width, height], count) = (self.left.size(), self.options.disparities);
        let gigabytes = (width * height) as f64 * count as f64 * bytes_per_match as f64 / 1e9;
        let limit = self.options.memory_limit as f64 / 1e9;
        require!(
            gigabytes <= limit,
            "{width}x{height} pixels with {count} disparities need {gigabytes:.2} GB for {purpose}, \
             and the memory limit is {limit:.2} GB; downsample the photos or raise the limit"
        );
        Ok(())
    }

    fn compute_costs(self) -> Result<Array3<i32>> {
        self.check_memory("the cost volume", size_of::<i32>())?;
        Matcher::new(self.left, self.right)?.volume(self.options.disparities, self.options.support)
    }

    /// Matches the pair downsampled by `scale`, and upsamples the result in `steps` equal ratios.
    fn match_pyramid(self, scale: f64, steps: usize, reporter: &mut Reporter) -> Result<Solution> {
        if steps == 0 {
            return self.match_full_range(reporter);
        }
        let (Self { left, right, options }, step) = (self, scale.powf(1.0 / steps as f64));
        let [width, height] = left.size().map(|side| (side as f64 / step).ceil() as usize);
        let photos = parallel::try_map([left, right], |photo| photo.resized(width, height))?;
        let count = ((options.disparities - 1) * width).div_ceil(left.width()) + 1;
        let options = &Options { disparities: count.min(width), ..options.clone() };
        let coarse_pair = Pair { left: &photos[0], right: &photos[1], options };
        let coarse = coarse_pair.match_pyramid(scale / step, steps - 1, reporter)?;

        let mut solution = self.upsample_solution(coarse, coarse_pair.left)?;
        match solution.planes.take() {
            Some(planes) => self.upsample_planes(&planes, &mut solution, reporter)?,
            None => self.refine_in_band(&mut solution, reporter)?,
        }
        Ok(solution)
    }

    /// Matches over the full disparity range.
    fn match_full_range(self, reporter: &mut Reporter) -> Result<Solution> {
        let mut label_view = |stage, pair: Pair| -> Result<_> {
            let costs = pair.compute_costs()?;
            let _ = reporter.report(stage, 0);
            let solver = make_solver_options(&costs, self.options);
            let result =
                reporter.minimize(stage, &pair.make_energy(costs.view().into())?, &solver)?;
            let [width, height] = pair.left.size();
            Ok((Raster::new(width, height, result.labels.clone())?, result, costs))
        };
        // Mirroring both images turns the right view into a left one.
        let mirrored = Pair { left: &mirror(self.right), right: &mirror(self.left), ..self };
        let right_labels = mirror(&label_view("matching the right view", mirrored)?.0);
        let (labels, result, costs) = label_view("matching the left view", self)?;

        let occluded = check_left_right(&labels, &right_labels)?;
        let labels = fill_occlusions(&labels, &occluded, self.left, self.options.disparities);
        let disparities = refine_subpixel(&labels, |_, _| 0.0, &occluded, costs)?;
        let cocut_mrf::Solution { energy, lower_bound, stop, .. } = result;
        let mut solution =
            Solution { disparities, occluded, planes: None, energy, lower_bound, stop };
        if self.options.method == Method::Slanted {
            self.fit_planes(&mut solution, reporter)?;
        }
        Ok(solution)
    }

    fn make_energy<'c>(self, costs: CowArray<'c, i32, Ix3>) -> Result<Energy<'c, i32>> {
        // A Huber prior, quadratic up to 2 and then linear, so that the graph has few arcs.
        let huber = |(a, b): (usize, usize)| (3 * a.abs_diff(b) as i32 - 2).max(0);
        let shape = (costs.dim().2, costs.dim().2);
        let (pairwise, weight) = match self.options.method {
            Method::RoyCox => (Pairwise::Linear(1), 80.0),
            Method::Ishikawa => (Pairwise::Table(Array2::from_shape_fn(shape, huber)), 40.0),
            _ => (Pairwise::TruncatedLinear { slope: 1, cap: 10 }, 150.0),
        };
        make_energy(self.left, Unary::dense(costs), pairwise, weight * self.options.smoothness)
    }
}

fn make_solver_options(costs: &Array3<i32>, options: &Options) -> cocut_mrf::Options {
    let memory_limit = options.memory_limit;
    if options.method.is_exact() {
        return cocut_mrf::Options { solver: Solver::Ishikawa, memory_limit, ..Default::default() };
    }
    // The start is the winner-takes-all labelling.
    let (height, width, count) = costs.dim();
    let (costs, mut start) = (costs.as_slice().expect("row-major"), vec![0; width * height]);
    parallel::for_rows(&mut start, width, &|y, row| {
        for (label, costs) in row.iter_mut().zip(costs[y * width * count..].chunks(count)) {
            let min_cost = costs.iter().copied().fold(i32::MAX, i32::min);
            *label = costs.iter().position(|&cost| cost == min_cost).unwrap_or(0) as u32;
        }
    });
    cocut_mrf::Options { memory_limit, ..expansion_options(options.iterations, Some(start)) }
}

fn mirror<P: Copy>(raster: &Raster<P>) -> Raster<P> {
    let mut mirrored = raster.clone();
    mirrored.pixels_mut().chunks_mut(raster.width()).for_each(<[P]>::reverse);
    mirrored
}
