//! Stereo with slanted planes as labels (Birchfield and Tomasi, ICCV 1999).

use super::cost::Matcher;
use super::{OCCLUSION_WEIGHT, Pair, Solution};
use crate::Result;
use crate::layers::{Layers, Problem};
use crate::narrow_band::expansion_options;
use crate::progress::Reporter;

const MAX_PLANES: usize = 96;
const POTTS_WEIGHT: f64 = 1300.0;

impl Pair<'_> {
    /// Replaces the disparities by those of planes that are fitted to them.
    pub fn fit_planes(self, solution: &mut Solution, reporter: &mut Reporter) -> Result<()> {
        let (Self { left: photo, options, .. }, max_layers) = (self, MAX_PLANES);
        let mut solver = expansion_options(options.iterations, None);
        solver.memory_limit = options.memory_limit;
        let keep_visible = |disparity, is_occluded: bool| (!is_occluded).then_some([disparity]);
        let matches = &solution.disparities.zip_map(&solution.occluded, keep_visible)?;
        let (cost, weight) = (self.make_plane_cost(solution)?, POTTS_WEIGHT * options.smoothness);
        let planes;
        (planes, solution.energy, solution.stop) =
            Problem { matches, cost, photo, weight, solver, max_layers }.solve(reporter)?;
        solution.set_planes(planes)
    }

    /// Upsamples the `planes` of a coarse level, and replaces the disparities by theirs.
    pub fn upsample_planes(
        self,
        planes: &Layers<1>,
        solution: &mut Solution,
        reporter: &mut Reporter,
    ) -> Result<()> {
        let _ = reporter.report("enlarging", 0);
        let weight = POTTS_WEIGHT * self.options.smoothness;
        let planes =
            planes.upsample(self.left, self.make_plane_cost(solution)?, weight, reporter)?;
        solution.set_planes(planes)
    }

    /// The data cost of a pixel at a plane's disparity.
    fn make_plane_cost(
        self,
        Solution { disparities, occluded, .. }: &Solution,
    ) -> Result<impl Fn([usize; 2], [f32; 1]) -> i32 + Sync> {
        let matcher = Matcher::new(self.left, self.right)?;
        Ok(move |[x, y]: [usize; 2], [disparity]: [f32; 1]| match occluded[(x, y)] {
            // An occluded pixel has no match, so it is only attracted to its filled disparity.
            true => (OCCLUSION_WEIGHT * (disparity - disparities[(x, y)]).abs().min(4.0)) as i32,
            false => matcher.cost_at([x, y], disparity),
        })
    }
}
