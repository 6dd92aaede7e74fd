//! Options of stereo matching.

use crate::Result;
use crate::error::{check_range, require};

/// A lower bound on the bytes per pixel and disparity in the graph of an exact method.
pub(super) const GRAPH_BYTES: usize = 128;

/// The smoothness prior, and the solver that minimises its energy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumMessage, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// A truncated linear prior, which keeps depth edges, by expansion.
    #[default]
    Expansion,
    /// A linear prior, exactly, by one cut (Roy and Cox, ICCV 1998).
    RoyCox,
    /// A convex prior that prefers ramps to steps, exactly, by one cut (Ishikawa, PAMI 2003).
    Ishikawa,
    /// Planes as labels, fitted to the result of expansion and then to the photos (Birchfield and
    /// Tomasi, ICCV 1999). The best for scenes of flat surfaces.
    Slanted,
}

impl Method {
    pub(super) fn is_exact(self) -> bool {
        matches!(self, Self::RoyCox | Self::Ishikawa)
    }
}

/// Options of [`stereo`](super::stereo).
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The number of disparities, which are in `0..disparities`. The default is 64.
    pub disparities: usize,
    /// The prior and its solver.
    pub method: Method,
    /// A factor on the prior. The default is 1.
    pub smoothness: f64,
    /// The spatial extent of cost aggregation, in pixels. The default is 4, and 0 disables it.
    pub support: f64,
    /// The maximum number of cycles in each α-expansion over disparities or planes. The default is
    /// 2. It does not apply to the exact methods.
    pub iterations: usize,
    /// Whether disparities are rounded to integers. By default they are sub-pixel.
    pub whole: bool,
    /// A pair with more pixels times disparities than this is matched coarse to fine. The default
    /// is 50 million. It does not apply to the exact methods.
    pub most_matches: usize,
    /// The limit in bytes for the cost volume, and separately for the solver. The default is 4 GB.
    pub memory_limit: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            disparities: 64,
            method: Method::default(),
            smoothness: 1.0,
            support: 4.0,
            iterations: 2,
            whole: false,
            most_matches: 50_000_000,
            memory_limit: cocut_mrf::Options::default().memory_limit,
        }
    }
}

impl Options {
    /// Fails unless every option is in its range.
    pub fn check(&self) -> Result<()> {
        require!(self.disparities > 0, "`disparities` must be at least 1, got 0");
        require!(self.iterations > 0, "`iterations` must be at least 1, got 0");
        let count = self.most_matches;
        require!(count >= 1000, "`most_matches` must be at least 1000, got {count}");
        check_range("smoothness", self.smoothness, [0.0, 1000.0])?;
        check_range("support", self.support, [0.0, 1000.0])
    }

    /// The approximate peak memory in bytes, for photos of `pixel_count` pixels.
    ///
    /// The graph of an exact method counts only up to `memory_limit`, past which it is refused.
    pub fn estimate_memory(&self, pixel_count: usize) -> usize {
        let match_count = pixel_count.saturating_mul(self.disparities);
        let solver_bytes = match self.method.is_exact() {
            true => match_count.saturating_mul(GRAPH_BYTES + 20).min(self.memory_limit),
            false => match_count.min(self.most_matches).saturating_mul(20),
        };
        let coarse_bytes = 100 * pixel_count.min(640_000);
        pixel_count.saturating_mul(20).saturating_add(coarse_bytes).saturating_add(solver_bytes)
    }
}
