//! Exponential weights, with no exponential for each expert.
//!
//! An update finds only the leader of each block of experts. A draw proposes an expert as if all in
//! a block weighed as much as its leader, and accepts it with the ratio of the true weight to that.
//! This is exact, and takes at most `BLOCK` proposals on average, however the weights lie.

use rand::RngExt;
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::simd::{Simd, dispatch};
use shiftbench_base::{Rng, SimdLevel};

use super::totals::{Totals, add_into, half_lag, least_total};

const BLOCK: usize = 256;

#[derive(Debug)]
pub(super) struct Weights {
    rate: f64,
    /// Each block's leader's total.
    leaders: Totals,
    simd: SimdLevel,
}

impl Weights {
    pub fn new(rate: f64, experts: usize) -> Self {
        Self { rate, leaders: Totals::new(experts.div_ceil(BLOCK)), simd: SimdLevel::best() }
    }

    pub fn update(&mut self, totals: &mut Totals, losses: &[f64]) {
        dispatch!(self.simd, |simd| add_losses(simd, &mut self.leaders, totals, losses));
    }

    pub fn draw(&self, totals: &Totals, rng: &mut Rng) -> usize {
        let span = |block: usize| block * BLOCK..totals.len().min((block + 1) * BLOCK);
        let mut sums = self.leaders.lags(self.rate);
        let mut sum = 0.0;
        for (block, entry) in sums.iter_mut().enumerate() {
            sum += span(block).len() as f64 * (-*entry).exp();
            *entry = sum;
        }
        loop {
            let target = sum * rng.random::<f64>();
            let block = sums[..sums.len() - 1].partition_point(|&sum| sum <= target);
            let expert = rng.random_range(span(block));
            let leader = (self.leaders.high[block], self.leaders.low[block]);
            let lag = half_lag(totals.high[expert], totals.low[expert], leader) * self.rate * 2.0;
            if rng.random::<f64>() < (-lag).exp() {
                return expert;
            }
        }
    }

    pub fn probabilities(&self, totals: &Totals) -> Vec<f64> {
        let lags = totals.lags(self.rate);
        let total = log_sum_exp(lags.iter().map(|lag| -lag));
        lags.iter().map(|lag| (-lag - total).exp()).collect()
    }
}

#[inline(always)]
fn add_losses<S: Simd>(_: S, leaders: &mut Totals, totals: &mut Totals, losses: &[f64]) {
    let mut buffer = [0.0; BLOCK];
    let blocks = totals.high.chunks_mut(BLOCK).zip(totals.low.chunks_mut(BLOCK));
    for (block, ((high, low), losses)) in blocks.zip(losses.chunks(BLOCK)).enumerate() {
        add_into(high, low, losses);
        (leaders.high[block], leaders.low[block]) =
            least_total(high, low, &mut buffer[..losses.len()]);
    }
}
