//! Combines the replicates' estimates, and finds their error.
//!
//! A replicate's expected payoff is a ratio of two estimates, so it has a bias of order
//! 1/particles that averaging the replicates does not reduce. Its numerator and denominator are
//! unbiased, though. Weighing each replicate by its estimate of the total weight adds those up
//! before dividing, which divides the bias by the number of replicates. The jackknife then gives
//! both the standard error and the bias that is left.

use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::{Rng, t_quantile};
use statrs::statistics::Statistics;

use crate::learners::Round;

/// The replicates' log-weights are shrunk to this standard deviation. Past it, one replicate would
/// take all the weight because of errors that the sharing learners have long forgotten.
const MAX_SPREAD: f64 = 1.0;

/// The jackknife cannot see the bias that comes from choosing the schedule from the particles. Like
/// a ratio's, it is a covariance with the error in the weights, so it scales as the estimate's
/// standard error times that of ln Z. Against exact answers it measures under this many of those.
const SCHEDULE_BIAS: f64 = 2.0;

pub(super) struct Pool {
    /// The logarithm of each replicate's weight in the play, up to a constant.
    log_shares: Vec<f64>,
    /// Each replicate's Σ ln Zₜ.
    log_weights: Vec<f64>,
    expected_payoff: f64,
    /// The sum of the sizes of the rounds' expected payoffs, and their number.
    sizes: (f64, usize),
    /// The expected payoff without each replicate in turn.
    leave_one_out: Vec<f64>,
}

impl Pool {
    pub fn new(replicates: usize) -> Self {
        let zeros = vec![0.0; replicates];
        Self {
            log_shares: zeros.clone(),
            log_weights: zeros.clone(),
            expected_payoff: 0.0,
            sizes: (0.0, 0),
            leave_one_out: zeros,
        }
    }

    /// The replicate to play from.
    pub fn draw(&self, rng: &mut Rng) -> usize {
        draw_index(self.log_shares.iter().copied(), rng)
    }

    /// Takes each replicate's estimate of a round, and returns the pooled one.
    pub fn record(&mut self, rounds: &[Round]) -> Round {
        let log_total = log_sum_exp(self.log_shares.iter().copied());
        let shares: Vec<f64> = self.log_shares.iter().map(|log| (log - log_total).exp()).collect();
        let mean_without = |left_out: Option<usize>| {
            let kept = || (0..rounds.len()).filter(|&index| Some(index) != left_out);
            let sum: f64 = kept().map(|index| shares[index] * rounds[index].expected_payoff).sum();
            sum / kept().map(|index| shares[index]).sum::<f64>()
        };
        let expected_payoff = mean_without(None);
        self.expected_payoff += expected_payoff;
        self.sizes = (self.sizes.0 + expected_payoff.abs(), self.sizes.1 + 1);

        let before = self.log_weight();
        for (index, round) in rounds.iter().enumerate() {
            self.leave_one_out[index] += mean_without(Some(index));
            self.log_weights[index] += round.log_weight;
            self.log_shares[index] += round.log_weight;
        }
        let centre = self.log_shares.iter().mean();
        let shrink = (MAX_SPREAD / self.log_shares.iter().std_dev()).min(1.0);
        self.log_shares.iter_mut().for_each(|log| *log = shrink * (*log - centre));
        Round { expected_payoff, log_weight: self.log_weight() - before }
    }

    /// It is the weights, and not their logarithms, that are estimated without bias.
    fn log_weight(&self) -> f64 {
        log_sum_exp(self.log_weights.iter().copied()) - (self.log_weights.len() as f64).ln()
    }

    /// The mean size of a round's expected payoff, or 0 before the first.
    pub fn usual_payoff(&self) -> f64 {
        self.sizes.0 / self.sizes.1.max(1) as f64
    }

    pub fn totals(&self) -> Round {
        Round { expected_payoff: self.expected_payoff, log_weight: self.log_weight() }
    }

    /// The standard deviation of the replicates' Σ ln Zₜ.
    pub fn spread(&self) -> f64 {
        self.log_weights.iter().std_dev()
    }

    /// The half-widths of the 95% intervals of the totals, each with an allowance for its bias.
    pub fn half_widths(&self) -> Round {
        let count = self.log_weights.len() as f64;
        let payoff_error = (count - 1.0) * self.leave_one_out.iter().std_dev() / count.sqrt();
        let log_error = self.spread() / count.sqrt();
        let ratio_bias = (count - 1.0) * (self.leave_one_out.iter().mean() - self.expected_payoff);
        let factor = t_quantile(count - 1.0) + SCHEDULE_BIAS * log_error;
        Round {
            expected_payoff: factor * payoff_error + ratio_bias.abs(),
            // The logarithm of a mean falls short by half of the mean's relative variance.
            log_weight: factor * log_error + 0.5 * log_error.powi(2),
        }
    }
}
