//! Each photo's warm-started graph, and the resolution of all cuts.

use cocut_core::parallel::try_map;
use cocut_image::Photo;
use cocut_segment::pixel_graph::PixelGraph;

use super::{Objective, memory};
use crate::{Options, Result};

/// The rounding step, as a fraction of the maximum edge weight. The rounding error is subtracted
/// from every bound, so this is about as fine as 32-bit capacities allow.
const RESOLUTION: f64 = 1.0 / (1 << 24) as f64;

impl Objective {
    /// Like [`new`](Self::new), if the chosen optimiser's graph fits in the memory limit.
    pub(super) fn for_optimizer(photos: &[Photo], options: &Options) -> Result<Self> {
        options.check_for(photos.len())?;
        let photos: Vec<_> = photos.iter().collect();
        memory::check(&photos, options)?;
        Self::from_photos(&photos, options)
    }

    /// The cost of the heaviest edge, or any unit if there are none.
    pub(super) fn max_edge_weight(&self) -> f64 {
        let max_weight = self.weights.smoothness.ising + self.weights.smoothness.contrast;
        if max_weight > 0.0 { max_weight.into() } else { 1.0 }
    }

    pub(super) fn cut_options(&self) -> cocut_qpbo::Options {
        let resolution = Some(self.max_edge_weight() * RESOLUTION);
        cocut_qpbo::Options { resolution, ..Default::default() }
    }

    /// Each photo's graph, and the maximum excess of its cuts over the minimum, due to rounding.
    pub(super) fn build_graphs(&self) -> Result<Vec<(PixelGraph<f64>, f64)>> {
        let (resolution, max_cost) = (self.cut_options().resolution, 8.0 * self.max_edge_weight());
        try_map(&self.terms, |_, photo| {
            let mut graph = PixelGraph::new(photo.boundary.clone(), resolution, max_cost)?;
            let empty = graph.minimizer_mut().solve()?;
            Ok((graph, empty.energy - empty.lower_bound.unwrap_or(empty.energy)))
        })
    }
}
