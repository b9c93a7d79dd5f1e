//! The error bars: the replicates' spread, widened by what all of them may have missed.

use super::context::Context;
use super::pool::Pool;
use crate::learners::{ErrorBars, Round};

/// Regions that have gained less than this in all, as λ times their payoffs, cannot yet matter:
/// they hold under a thousandth of the volume, and e³ is 20.
const NEGLIGIBLE_GAIN: f64 = 3.0;
/// There is a warning once missed weight may have cost this share of the payoff.
const TOLERABLE_LOSS: f64 = 0.01;
/// Searches change the logarithm of the weight by less than this even when nothing was missed.
const NOISE_OF_SEARCHES: f64 = 0.5;
/// ln F / λ is the likeliest cost of weight that was found late, so an interval needs more than that.
const LATE_MARGIN: f64 = 1.5;
/// Crossings are measured one at a time, so while weight flows into them the particles lack some of
/// the others. Against exact answers, that has changed λ times the payoff by up to about this.
const CROSSING_ERROR: f64 = 1.0;
/// There is a warning once that is this share of the payoff.
const TOLERABLE_CROSSING_ERROR: f64 = 0.02;

/// What the searches have shown that the replicates' spread cannot.
#[derive(Clone, Default)]
pub(super) struct Doubts {
    /// The logarithm of the factor by which searches have raised the total weight.
    pub found_late: f64,
    /// The same for the weight that the witness finds to be missing still.
    pub never_found: f64,
    /// The greatest share of the weight that a thin region has held while it crossed another.
    pub in_crossed_region: f64,
    /// What thin regions that held no particle would have paid with the weight of one.
    pub unseen_payoff: f64,
    /// The sizes of the payoffs that were estimated before the first points had ever moved.
    pub unmoved_payoff: f64,
    /// λ times the payoffs of the regions that held no particle and could not be measured.
    pub unexplored_gain: f64,
}

impl Doubts {
    pub fn error_bars(&self, context: &Context, pool: &Pool) -> ErrorBars {
        let rate = context.rule.learning_rate();
        let Round { mut expected_payoff, mut log_weight } = pool.half_widths();
        let totals = pool.totals();
        if expected_payoff <= 1e-12 * totals.expected_payoff.abs() {
            // Every particle saw the same payoffs. By the rule of three, a share of up to 3/n of
            // the weight may have seen others, whose size is taken as the mean payoff's, or 1.
            let rounds = context.history.rounds as f64;
            let size = if totals.expected_payoff == 0.0 { rounds } else { totals.expected_payoff };
            expected_payoff = 3.0 / context.population() * size.abs();
        }
        // The first points are stratified, so every replicate may round a region's share alike.
        expected_payoff = expected_payoff.max(3.0 / context.population() * self.unmoved_payoff);
        if log_weight <= 1e-12 * totals.log_weight.abs() {
            log_weight = rate * expected_payoff;
        }
        // ln Z is about λ times the expected payoff, so weight that grew unseen by a factor F has
        // cost about ln F / λ.
        let missed = self.found_late.abs() + self.never_found;
        let cost = |log_weight: f64| if rate > 0.0 { log_weight / rate } else { 0.0 };
        let lost = cost(missed);
        let allowance = LATE_MARGIN * missed + self.crossing_error();
        let is_intolerable =
            missed > NOISE_OF_SEARCHES && lost > TOLERABLE_LOSS * totals.expected_payoff.abs();
        let warnings = self.warnings(context, pool, is_intolerable.then_some(lost));
        ErrorBars {
            expected_payoff: expected_payoff + cost(allowance) + self.unseen_payoff,
            log_weight: log_weight + allowance + rate * self.unseen_payoff,
            warning: (!warnings.is_empty()).then(|| warnings.join(". Also, ")),
        }
    }

    fn crossing_error(&self) -> f64 {
        CROSSING_ERROR * self.in_crossed_region
    }

    /// Every reason not to trust the answer, with its remedy.
    fn warnings(&self, context: &Context, pool: &Pool, lost: Option<f64>) -> Vec<String> {
        let mut warnings = Vec::new();
        // Past this, the mean weight rests on one replicate.
        let spread = pool.spread();
        if spread > 1.0 {
            warnings.push(format!(
                "the particles have collapsed, so the intervals may not cover: the replicates' \
                 log-weights differ by {spread:.1}. Use {:.0} times the effort, or a smaller lambda",
                (2.0 * spread * spread).ceil()
            ));
        }
        if let Some(lost) = lost {
            warnings.push(format!(
                "the particles missed weight for a time, which may have cost about {lost:.3} of the \
                 expected payoff. The intervals allow for that. Use more effort, or a smaller lambda"
            ));
        }
        let log_gain = context.rule.learning_rate() * pool.totals().expected_payoff.abs();
        if self.crossing_error() > NOISE_OF_SEARCHES.max(TOLERABLE_CROSSING_ERROR * log_gain) {
            warnings.push(
                "thin regions that pay cross one another, and the particles may have divided the \
                 weight among them wrongly for a time. The intervals allow for that"
                    .into(),
            );
        }
        if self.unexplored_gain >= NEGLIGIBLE_GAIN {
            warnings.push(
                "some thin regions that pay were neither visited nor explored, as there are too \
                 many for this dimension. The intervals do not allow for the weight that they hold"
                    .into(),
            );
        }
        if context.history.has_functions() {
            warnings.push(
                "a closure shows no regions, so a thin one that pays may have been missed, and \
                 the intervals do not allow for that. Give the payoffs as terms if you can"
                    .into(),
            );
        }
        warnings
    }
}
