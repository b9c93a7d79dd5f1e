//! Scores a learner that follows a rule of its own, on nothing but the points that it played.

use shiftbench_base::{Result, Work};
use shiftbench_learn::hindsight::{Comparator, Optimum};
use shiftbench_learn::internal::{candidate_stride, tuning_from};
use shiftbench_learn::tuner::Totals;
use shiftbench_learn::{Stream, Tuning};

use super::checks::outside_domain;
use super::{Outcome, Trial, learning};

/// `payoff` is what the points were paid. With no density to take an expectation over, the regret
/// is that of those points. It is against the shifted optimum unless the study sets `comparator`.
pub(super) fn score(
    trial: &Trial<'_>,
    stream: &Stream,
    points: &[Vec<f64>],
    payoff: f64,
    work: Work,
) -> Result<Outcome> {
    let rounds = stream.rounds();
    let mut outcome = Outcome::new(work, rounds as f64).with("payoff", payoff);
    outcome.fault = outside_domain(stream, points);
    let tuning = tuning_from(trial.params)?;
    let comparator = match trial.params.get("comparator") {
        Some(_) => learning::comparator(trial.params, &tuning)?,
        None => Some(Comparator::shifted(tuning.shifts.unwrap_or(Tuning::DEFAULT_SHIFTS))),
    };
    if let Some(comparator) = comparator.filter(|_| outcome.fault.is_none()) {
        let totals = Totals { rounds, payoff, expected_payoff: payoff, log_weight: None };
        outcome.measures.extend(learning::regrets(&optimum(comparator, stream, points)?, totals));
    }
    Ok(outcome)
}

/// The points that were played are candidates for an optimum that cannot be found exactly.
pub(super) fn optimum(
    comparator: Comparator,
    stream: &Stream,
    points: &[Vec<f64>],
) -> Result<Optimum> {
    let stride = candidate_stride(stream);
    comparator
        .optimum(stream, &Vec::from_iter(points.iter().skip(stride - 1).step_by(stride).cloned()))
}
