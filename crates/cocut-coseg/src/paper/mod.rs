//! The four models of "Cosegmentation Revisited" (Vicente, Kolmogorov and Rother, ECCV 2010), and
//! every optimiser but EM.
//!
//! All share its equation 1: boundaries, plus `mu` for each object pixel, plus `lambda` times a
//! global term that sees only the objects' histograms.

mod bound;
mod entropy;
mod entropy_dual;
mod graphs;
mod matching_dual;
mod memory;
mod objective;
mod outcome;
mod photo_terms;
mod piecewise_linear;
mod proximal;
mod reward;
mod roof_duality;
mod trust_region;

use cocut_core::progress::Observer;
use cocut_image::Photo;

use self::matching_dual::MatchingDual;
use self::outcome::Outcome;
use crate::nonempty::fill_empty_masks;
use crate::search::SearchReporter;
use crate::{Model, Optimizer, Options, Progress, Result, Solution, StopReason, boykov_jolly};

pub use objective::Objective;
pub use reward::RewardPath;
pub use roof_duality::proved_labels;

pub fn solve(
    photos: &[&Photo],
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution> {
    let optimizer = options.chosen_optimizer();
    memory::check(photos, options)?;
    let mut objective = Objective::from_photos(photos, options)?;
    let search_count = match optimizer {
        Optimizer::Em | Optimizer::DualEm => boykov_jolly::count_searches(photos, options) + 1,
        Optimizer::DualTrustRegion => 3,
        Optimizer::TrustRegion => options.starts.len(),
        _ => 1,
    };
    let reporter = &mut SearchReporter::new(options, observer, search_count);
    let mut outcome = match optimizer {
        Optimizer::Em | Optimizer::DualEm => run_em_and_dual(photos, &objective, reporter),
        Optimizer::Dual if options.model == Model::BoykovJolly => {
            entropy_dual::maximize(&objective, None, reporter)
        }
        Optimizer::Dual => MatchingDual::new(&objective)?.solve_dual(reporter),
        Optimizer::DualTrustRegion => run_dual_and_trust_region(&objective, reporter),
        Optimizer::TrustRegion => trust_region::descend_from_starts(&objective, reporter),
        Optimizer::Qpbo => roof_duality::solve_and_round(&objective, reporter),
        Optimizer::Cut => reward::cut(&objective, reporter),
        Optimizer::Parametric => reward::solve_parametric(&mut objective, reporter),
    }?;
    if options.in_every_photo && outcome.labelings.iter().any(|labeling| labeling.area() == 0.0) {
        let mut masks = outcome.build_masks(&objective)?;
        fill_empty_masks(photos, &[], objective.weights, &mut masks)?;
        outcome.labelings = objective.measure(&masks)?;
        if outcome.stop == StopReason::Optimal {
            outcome.stop = StopReason::Converged;
        }
    }
    let has_chosen = optimizer == Optimizer::Parametric && options.mu.is_none();
    let chosen_mu = has_chosen.then_some(objective.weights.mu);
    Ok(Solution { chosen_mu, ..outcome.into_solution(&objective)? })
}

fn run_dual_and_trust_region(
    objective: &Objective,
    reporter: &mut SearchReporter,
) -> Result<Outcome> {
    let (mut matching, options) = (MatchingDual::new(objective)?, reporter.options);
    let mut outcome = matching.solve_dual(reporter)?;
    let is_done = |outcome: &Outcome, matching: &MatchingDual| {
        outcome.stop == StopReason::Observer || matching.is_within_gap(outcome, options)
    };
    if !is_done(&outcome, &matching) {
        reporter.search_index += 1;
        outcome = proximal::descend(&mut matching, outcome, reporter)?;
    }
    if !is_done(&outcome, &matching) {
        reporter.search_index += 1;
        let mut graphs: Vec<_> = matching.subproblems.into_iter().map(|part| part.graph).collect();
        let Outcome { labelings, lower_bound, .. } = outcome;
        return trust_region::descend(objective, &mut graphs, labelings, lower_bound, reporter);
    }
    Ok(outcome)
}

fn run_em_and_dual(
    photos: &[&Photo],
    objective: &Objective,
    reporter: &mut SearchReporter,
) -> Result<Outcome> {
    let fitted = boykov_jolly::run_em(photos, &[], objective.weights, reporter)?;
    let labelings =
        objective.measure(&fitted.state.into_iter().map(|fit| fit.mask).collect::<Vec<_>>())?;
    if fitted.stop == StopReason::Observer {
        return Ok(Outcome { labelings, lower_bound: None, stop: fitted.stop });
    }

    entropy_dual::maximize(objective, Some(labelings), reporter)
}
