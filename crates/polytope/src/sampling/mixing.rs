//! How fast a walk mixes, and the thinning that follows from that.

use super::Target;
use super::pilot_run::{PilotRun, Times};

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
/// A thinning is rounded up to whole steps only if it is over by more than this.
const ROUNDING_SLACK: f64 = 0.25;

/// Thinning further may cost up to this share of what is done with each draw afterwards.
const SHARE_OF_OUTPUT_COST: f64 = 0.5;
/// Draws with a correlation below this are 90% effective, so further thinning gains little.
const SLIGHT_CORRELATION: f64 = 0.05;

/// What a pilot run shows of a walk. Costs are in the units of `Chains::cost`.
#[derive(Clone, Copy)]
pub(super) struct Mixing {
    /// The steps that are worth one independent draw of whatever mixes slowest.
    pub autocorrelation_time: f64,
    /// The steps between draws that keep at least half of them effective.
    thinning: usize,
    /// The correlation that is left between such draws.
    correlation: f64,
    step_cost: f64,
    pub cost_per_effective_draw: f64,
    /// Whether the run was long enough to tell. If not, the time and the cost are lower bounds.
    pub is_measured: bool,
}

impl Mixing {
    /// From a run whose draws were `gap` steps apart, for a job of `count` draws.
    pub fn new(run: &PilotRun, target: &Target, gap: usize, count: f64) -> Self {
        let mut times = run.times(&target.frame.basis, 1);
        let autocorrelation_time = times.longest().max(1.0) * gap as f64;
        let is_measured = times.longest() <= MEASURABLE * run.draws() as f64;
        let mut thinning = thinning_for(times, gap, count);

        // Thinning can gain less than the times promise: a chain may have a slow part, or swing
        // from side to side so that its even lags are the correlated ones. So look at those lags.
        let longest_lag = gap * run.draws() / LEAST_THINNED_DRAWS;
        let mut lag = gap;
        while is_measured && thinning > lag && thinning <= longest_lag {
            lag = thinning.next_multiple_of(gap);
            times = run.times(&target.frame.basis, lag / gap);
            if thinning_for(times, 1, count) > 1 {
                thinning = thinning_for(times, lag, count).max(lag + 1);
            }
        }

        // A first-order chain with the correlation ρ has the time (1 + ρ)/(1 − ρ).
        let correlation_at_lag = ((times.bulk - 1.0) / (times.bulk + 1.0)).max(0.0);
        let correlation = correlation_at_lag.powf(thinning as f64 / lag as f64);
        let step_cost = run.cost / (run.ends.ncols() * run.draws() * gap) as f64;
        let cost_per_draw = step_cost * thinning as f64;
        Self {
            autocorrelation_time,
            thinning,
            correlation,
            step_cost,
            cost_per_effective_draw: cost_per_draw * (1.0 + correlation) / (1.0 - correlation),
            is_measured,
        }
    }

    /// How many times longer than this many `steps` a chain must run to measure its time.
    pub fn shortfall(&self, steps: usize) -> f64 {
        self.autocorrelation_time / (MEASURABLE * steps as f64)
    }

    /// The thinning for draws that each cost `output_cost` once they are made. Where steps are
    /// cheap beside that, up to twice as many make more of the draws effective for little.
    pub fn thinning(&self, output_cost: f64) -> usize {
        let affordable = (SHARE_OF_OUTPUT_COST * output_cost / self.step_cost) as usize;
        // An odd number, since the even lags of a chain that swings are the correlated ones.
        let longer = affordable.min(2 * self.thinning + 1).saturating_sub(1) | 1;
        let is_worthwhile = self.correlation > SLIGHT_CORRELATION;
        if is_worthwhile { longer.max(self.thinning) } else { self.thinning }
    }
}

/// The steps between draws, from the times of draws that were `gap` steps apart. The tails need
/// only a quarter of the draws to be effective, so the folded time gets no allowance for noise.
fn thinning_for(times: Times, gap: usize, count: f64) -> usize {
    let bulk_share = (BULK_SHARE + BULK_NOISE / count.sqrt()).clamp(BULK_RANGE.0, BULK_RANGE.1);
    let steps = (bulk_share * times.bulk).max(BARE_SHARE * times.folded) * gap as f64;
    (steps - ROUNDING_SLACK).ceil().max(1.0) as usize
}
