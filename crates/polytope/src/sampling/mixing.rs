//! How fast a walk mixes, and the thinning that follows from that.

use super::Walk;
use super::autocorrelation::{Autocorrelations, Times, first_order_time};

/// A chain can measure an autocorrelation time of up to this share of its draws.
const MEASURABLE: f64 = 1.0 / 8.0;
/// The correlation of thinned draws is measured only if each chain has this many of them.
const LEAST_THINNED_DRAWS: usize = 4;

/// A first-order autoregressive chain has half of its draws effective once it is thinned by
/// ½ ln 3 of its autocorrelation time.
const BARE_SHARE: f64 = 0.55;
/// The bulk is thinned by more: `BULK_SHARE` allows for the noise in the pilot run, and
/// `BULK_NOISE`/√count is added for that in the diagnostics of the draws, within `BULK_RANGE`.
const BULK_SHARE: f64 = 0.68;
const BULK_NOISE: f64 = 6.0;
const BULK_RANGE: (f64, f64) = (0.76, 0.87);
/// A short run understates a long time, whose last lags are lost in its noise. So a walk that must be
/// thinned at all is thinned by this much more.
const SLOW_MARGIN: f64 = 1.12;
/// A thinning is rounded up to whole steps only if it is over by more than this.
const ROUNDING_SLACK: f64 = 0.25;

/// Draws that swing from side to side can be worth more than independent ones, and the diagnostics
/// believe that up to about this time.
pub(super) const SHORTEST_TIME: f64 = 0.25;
/// A coordinate with a shorter time than this swings so much that its even lags matter: every second
/// draw has a time of 1.45.
const SWINGING_TIME: f64 = 0.4;

/// What a pilot run shows of a walk. Costs are in the units of `Chains::cost`.
#[derive(Clone, Copy)]
pub(super) struct Mixing {
    /// The steps that are worth one independent draw of whatever mixes slowest.
    pub autocorrelation_time: f64,
    /// The steps between draws that keep at least half of them effective.
    thinning: usize,
    /// The correlation that is left between such draws.
    correlation: f64,
    pub step_cost: f64,
    pub cost_per_effective_draw: f64,
    /// Whether the run was long enough to tell. If not, the time and the cost are lower bounds.
    pub is_measured: bool,
}

impl Mixing {
    /// From a run whose draws were `gap` steps apart and had this `cost`, for a job of `count` draws.
    pub fn new(
        walk: Walk,
        correlations: &Autocorrelations,
        gap: usize,
        cost: f64,
        count: f64,
    ) -> Self {
        let length = correlations.draws / correlations.chains;
        let mut times = correlations.times(1);
        let autocorrelation_time = times.longest().max(1.0) * gap as f64;
        let is_measured = times.longest() <= MEASURABLE * length as f64;
        let may_swing = gap > 1 || correlations.shortest_time() < SWINGING_TIME;
        let suit = |steps: usize| if may_swing { suit(walk, steps) } else { steps };
        let mut thinning = suit(thinning_for(times, gap, count));

        // Thinning can gain less than the times promise: a chain may have a slow part, or swing
        // from side to side so that its even lags are the correlated ones. So look at those lags.
        let longest_lag = gap * length / LEAST_THINNED_DRAWS;
        let mut lag = gap;
        while is_measured && thinning > lag && thinning <= longest_lag {
            lag = gap * suit(thinning.div_ceil(gap));
            times = correlations.times(lag / gap);
            if thinning_for(times, 1, count) > 1 {
                thinning = suit(thinning_for(times, lag, count).max(lag + 1));
            }
        }

        let correlation_at_lag = ((times.bulk - 1.0) / (times.bulk + 1.0)).max(0.0);
        let correlation = correlation_at_lag.powf(thinning as f64 / lag as f64);
        let step_cost = cost / (correlations.draws * gap) as f64;
        let time = if thinning == lag {
            times.bulk.max(SHORTEST_TIME)
        } else {
            first_order_time(correlation)
        };
        Self {
            autocorrelation_time,
            thinning,
            correlation,
            step_cost,
            cost_per_effective_draw: step_cost * thinning as f64 * time,
            is_measured,
        }
    }

    /// How many times longer than this many `steps` a chain must run to measure its time.
    pub fn shortfall(&self, steps: usize) -> f64 {
        self.autocorrelation_time / (MEASURABLE * steps as f64)
    }

    /// The thinning for draws that each cost `output_cost` once they are made. Where steps are
    /// cheap beside that, up to about twice as many make an effective draw cheaper.
    pub fn thinning(&self, output_cost: f64) -> usize {
        if output_cost == 0.0 {
            return self.thinning;
        }
        let cost = |thinning: usize| {
            let correlation = self.correlation.powf(thinning as f64 / self.thinning as f64);
            (self.step_cost * thinning as f64 + output_cost) * first_order_time(correlation)
        };
        // Odd numbers, since the even lags of a chain that swings are the correlated ones.
        let choices = [self.thinning, (3 * self.thinning / 2) | 1, 2 * self.thinning + 1];
        choices.into_iter().min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(self.thinning)
    }
}

/// At least this many steps between two draws. The mirror walk swings from side to side, so its
/// even lags are the correlated ones, and it gets an odd number.
pub(super) fn suit(walk: Walk, steps: usize) -> usize {
    steps | usize::from(walk == Walk::Mirror)
}

/// The steps between draws, from the times of draws that were `gap` steps apart. The tails need
/// only a quarter of the draws to be effective, so the folded time and the product's get no allowance
/// for noise.
fn thinning_for(times: Times, gap: usize, count: f64) -> usize {
    let bulk_share = (BULK_SHARE + BULK_NOISE / count.sqrt()).clamp(BULK_RANGE.0, BULK_RANGE.1);
    let spread = times.folded.max(times.product);
    let steps = (bulk_share * times.bulk).max(BARE_SHARE * spread) * gap as f64;
    if steps <= 1.0 + ROUNDING_SLACK {
        1
    } else {
        (SLOW_MARGIN * steps - ROUNDING_SLACK).ceil() as usize
    }
}
