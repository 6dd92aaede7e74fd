//! The result and the progress of a cosegmentation.

use cocut_core::progress::Status;
use cocut_image::Mask;

use crate::StopReason;

/// The common object.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// A mask for each photo, of its size.
    pub masks: Vec<Mask>,
    /// The model's energy for these masks.
    pub energy: f64,
    /// No masks have less energy, if the optimiser has a bound. EM has none.
    pub lower_bound: Option<f64>,
    /// The paper's distance from the bound, where 100 is a proved optimum: see
    /// [`Objective::gap`](crate::Objective::gap).
    pub gap: Option<f64>,
    /// The `mu` of that energy, if [`Optimizer::Parametric`](crate::Optimizer::Parametric) chose
    /// it.
    pub chosen_mu: Option<f64>,
    /// Why the search stopped.
    pub stop: StopReason,
}

/// The progress of a cosegmentation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The current stage: `"reading"` or `"describing"` the photos, `"cutting"`, or `"enlarging"`.
    pub stage: &'static str,
    /// Which search this is, from 0: one for each start, and for large photos one more at full
    /// size.
    pub search: usize,
    /// How many searches there are.
    pub searches: usize,
    /// The photos done, or the steps that this search has taken.
    pub iteration: usize,
    /// The energy, once there are masks. With colour alone it never rises within a search.
    pub energy: Option<f64>,
    /// The best bound so far, if the optimiser has one.
    pub lower_bound: Option<f64>,
}

impl From<&Progress> for Status {
    fn from(progress: &Progress) -> Self {
        Self::new(progress.stage, progress.iteration)
            .with_energy(progress.energy, progress.lower_bound)
    }
}

impl Progress {
    pub(crate) const START: Self = Self {
        stage: "cutting",
        search: 0,
        searches: 1,
        iteration: 0,
        energy: None,
        lower_bound: None,
    };
}
