//! The figures by which every learner is scored, ours and everyone else's.

use shiftbench_base::{Parameter, Params, Result};
use shiftbench_learn::Rule;
use shiftbench_learn::hindsight::Comparator;
use shiftbench_learn::internal::{SHIFTS, SPARSITY, Score};

use super::checks::{CHECKED, COVERED, HALF_WIDTH, LOG_ERROR};
use super::measure::{gain, loss};
use super::reference::Reference;
use super::{Measure, Outcome};

pub(super) const COMPARATOR: Parameter =
    Parameter::word("comparator", &["none", "static", "shifted", "sparse"]);

pub(super) const REGRET_ERROR: Measure =
    Measure::cost("regret_error", "").labelled("error, as a share of the regret");

pub(super) const GAME_MEASURES: &[Measure] = &[
    CHECKED,
    gain("payoff"),
    gain("expected_payoff").labelled("expected payoff"),
    Measure::signed("log_weight", ""),
    HALF_WIDTH,
    Measure::cost("payoff_error", "").labelled("error, as a share of the expected payoff"),
    REGRET_ERROR,
    LOG_ERROR,
    COVERED,
    loss("warned").labelled("share of runs with a warning"),
    loss("misled").labelled("share of runs off by over 2% with no warning"),
    Measure::cost("effort_needed", "").labelled("effort needed"),
    loss("excess_regret").labelled("payoff lost, as a share of the exact regret"),
    Measure::signed("optimum", ""),
    loss("regret"),
    loss("regret_low").labelled("regret, at least"),
    loss("regret_high").labelled("regret, at most"),
    loss("average_regret").labelled("average regret"),
    loss("realised_regret").labelled("realised regret"),
    Measure::signed("lambda_used", ""),
    Measure::signed("alpha_used", ""),
    Measure::signed("gamma_used", ""),
];

/// A game's totals, its regrets if the parameters ask for them, and its errors if the rule's own
/// totals are known.
pub(super) fn score_game(
    game: &Score,
    reference: Option<Reference>,
    params: &Params,
) -> Result<Outcome> {
    let totals = game.totals;
    let half_width = game.error_bars.as_ref().map(|bars| bars.expected_payoff);
    let outcome = Outcome::new(game.work, totals.rounds as f64)
        .with("payoff", totals.payoff)
        .with("expected_payoff", totals.expected_payoff)
        .with("log_weight", totals.log_weight)
        .with(HALF_WIDTH.name, half_width)
        .with_regrets(game, &params.text_of(COMPARATOR)?, params)?;
    let Some(Reference { totals: exact, regret }) = reference else { return Ok(outcome) };
    let miss = (totals.expected_payoff - exact.expected_payoff).abs();
    let shortfall = exact.expected_payoff - totals.payoff;
    Ok(outcome
        .with(REGRET_ERROR.name, regret.map(|regret| miss / regret))
        .with("excess_regret", regret.map(|regret| shortfall / regret))
        .with(COVERED.name, half_width.map(|width| f64::from(miss <= width)))
        .with(LOG_ERROR.name, totals.log_weight.map(|log_weight| log_weight - exact.log_weight))
        .with("payoff_error", miss / exact.expected_payoff.abs()))
}

impl Outcome {
    /// Adds the regrets against the comparator of this name: the bounds always, and the rest only if
    /// the optimum is exact.
    pub(super) fn with_regrets(self, game: &Score, name: &str, params: &Params) -> Result<Self> {
        let shifts = params.count_of(SHIFTS)?;
        let optimum = game.optimum(match name {
            "static" => Comparator::shifted(1),
            "shifted" => Comparator::shifted(shifts),
            "sparse" => {
                Comparator::sparse(shifts, params.optional_count(SPARSITY)?.unwrap_or(shifts))
            }
            _ => return Ok(self),
        })?;
        let totals = game.totals;
        let best = optimum.exact();
        let regret = best.map(|best| best - totals.expected_payoff);
        Ok(self
            .with("regret_low", optimum.value - totals.expected_payoff)
            .with("regret_high", optimum.upper_bound - totals.expected_payoff)
            .with("optimum", best)
            .with("regret", regret)
            .with("average_regret", regret.map(|regret| regret / totals.rounds as f64))
            .with("realised_regret", best.map(|best| best - totals.payoff)))
    }

    /// Adds the values that the default tuning gave, which depend on the stream.
    pub(super) fn with_rates(self, rule: Rule) -> Self {
        self.with("lambda_used", rule.learning_rate())
            .with("alpha_used", rule.share())
            .with("gamma_used", rule.discount())
    }
}
