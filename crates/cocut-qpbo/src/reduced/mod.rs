//! Minimisation of the *reduced energy*: that of the variables which roof duality leaves
//! unlabelled.
//!
//! Costs are 128-bit integers for every cost type. Deductions depend on earlier ones, so they must
//! be exact: two that each broke a tie by rounding could together exclude every minimum.

mod dinic;
mod energy;
pub mod fixed_point;
mod improving;
mod local_search;
mod low_degree;
mod probing;
mod simulated_annealing;
mod substitution;
mod variable_elimination;

use std::iter::zip;

use cocut_core::progress::Observer;

pub use self::energy::ReducedEnergy;
use self::energy::{HARD_COST, choose_scale};
use self::substitution::{EnergyBuilder, Substitution};
use crate::capacity_form::CapacityForm;
use crate::cost::cast;
use crate::pair::Pair;
use crate::scaling::SolverCapacity;
use crate::{Options, Progress, Result, StopReason};

/// A labelling of a [`ReducedEnergy`].
pub struct ReducedSolution {
    pub labels: Vec<bool>,
    pub proved: Vec<bool>,
    /// The energy minus the lower bound from probing, if probing ran.
    pub gap: Option<i128>,
    pub stop: StopReason,
}

impl ReducedEnergy {
    /// Conditions `form` on `labels`. The unlabelled variables keep their order.
    pub fn from_form<N: SolverCapacity>(form: &CapacityForm<N>, labels: &[Option<bool>]) -> Self {
        let is_free = |variable: u32| labels[variable as usize].is_none();
        let pairs = form.pairs.iter().filter(|pair| is_free(pair.ends[0]) | is_free(pair.ends[1]));
        let unaries = zip(0.., &form.unaries).filter(|&(variable, _)| is_free(variable));

        let (mut scale, mut is_rounded) = (1.0, false);
        if N::EPSILON > 0.0 {
            let arcs = pairs.clone().map(|pair| &pair.arcs);
            let costs = unaries.clone().map(|(_, costs)| costs).chain(arcs).flatten();
            let mut finite = costs.map(|cost| cost.to_f64()).filter(|cost| cost.is_finite());
            scale = choose_scale(finite.clone());
            let is_positive_integer = |value: f64| value >= 1.0 && value.fract() == 0.0;
            is_rounded = finite.any(|cost| cost > 0.0 && !is_positive_integer(cost * scale));
        }
        let to_fixed_point = |cost: N| match () {
            _ if cost == N::INFINITE => HARD_COST,
            _ if N::EPSILON > 0.0 => (cost.to_f64() * scale) as i128,
            _ => cast(cost.total()),
        };

        let (substitutions, count) = Substitution::from_labels(labels);
        let mut builder = EnergyBuilder::new(count);
        for (variable, costs) in unaries {
            builder.add_unary(substitutions[variable as usize], costs.map(to_fixed_point));
        }
        for &Pair { ends, arcs, supermodular, .. } in pairs {
            builder
                .add_pair(&substitutions, &Pair::new(ends, arcs.map(to_fixed_point), supermodular));
        }
        Self { unit: scale.recip(), is_rounded, ..builder.finish() }
    }

    /// Runs local search, probing and improving. Roof duality must label no variable of this
    /// energy.
    pub fn minimize(
        &self,
        start: Option<Vec<bool>>,
        options: &Options,
        observer: Observer<Progress>,
    ) -> Result<ReducedSolution> {
        let mut labels = self.find_local_minimum(start)?;
        let (proved, gap, stop) = if options.probe {
            let probed = probing::probe(self, observer)?;
            let mut remaining = probed.reduced.find_local_minimum(None)?;
            let stop = match probed.was_stopped {
                true => StopReason::Observer,
                false => improving::improve(&probed.reduced, &mut remaining, options, observer)?,
            };
            let gap = probed.reduced.compute_gap(&remaining);
            let (expanded, mut proved) = probed.expand(remaining, gap == 0);
            // Fusing with the local minimum from `start` guarantees a result no worse than that.
            let local_minimum = std::mem::replace(&mut labels, expanded.clone());
            self.fuse(&mut labels, &local_minimum);
            zip(&mut proved, zip(&labels, &expanded)).for_each(|(flag, (a, b))| *flag &= a == b);
            (proved, Some(gap - (self.evaluate(&expanded) - self.evaluate(&labels))), stop)
        } else {
            let stop = improving::improve(self, &mut labels, options, observer)?;
            (vec![false; self.len()], None, stop)
        };
        let is_optimal = gap.unwrap_or_else(|| self.compute_gap(&labels)) <= 0;
        let stop = if is_optimal { StopReason::Optimal } else { stop };
        Ok(ReducedSolution { labels, proved, gap, stop })
    }
}
