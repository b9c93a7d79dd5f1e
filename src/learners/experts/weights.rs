//! Exponential weights, in one pass over memory a round.
//!
//! No weight is stored. Each block of experts is weighed against its own leader while it is in the
//! cache, and only its sum is kept. A draw picks a block and weighs that one again.

use pulp::{Simd, WithSimd};
use rand::RngExt;

use super::totals::{Totals, add_into, lags_into};
use crate::base::lanes::{exp_minus, sum};
use crate::base::logs::log_sum_exp;
use crate::base::{Rng, SimdLevel};

const BLOCK: usize = 256;

pub(super) struct Weights {
    rate: f64,
    /// Each block's leader's total.
    leaders: Totals,
    /// Each block's weight, as a multiple of its leader's.
    sums: Vec<f64>,
    simd: SimdLevel,
}

impl Weights {
    pub fn new(rate: f64, experts: usize) -> Self {
        let size = |start: usize| BLOCK.min(experts - start) as f64;
        let sums: Vec<f64> = (0..experts).step_by(BLOCK).map(size).collect();
        Self { rate, leaders: Totals::new(sums.len()), sums, simd: SimdLevel::best() }
    }

    pub fn update(&mut self, totals: &mut Totals, losses: &[f64]) {
        self.simd.run(Update(self, totals, losses));
    }

    pub fn draw(&self, totals: &Totals, rng: &mut Rng) -> usize {
        self.simd.run(Draw(self, totals, rng.random()))
    }

    pub fn probabilities(&self, totals: &Totals) -> Vec<f64> {
        let lags = totals.lags(self.rate);
        let total = log_sum_exp(lags.iter().map(|lag| -lag));
        lags.iter().map(|lag| (-lag - total).exp()).collect()
    }
}

/// Writes the weights relative to the leader's, and returns the leader's total.
#[inline(always)]
fn weigh<S: Simd>(high: &[f64], low: &[f64], rate: f64, weights: &mut [f64]) -> (f64, f64) {
    let leader = lags_into(high, low, rate, weights);
    for weight in weights {
        *weight = exp_minus::<S>(*weight);
    }
    leader
}

struct Update<'a>(&'a mut Weights, &'a mut Totals, &'a [f64]);

impl WithSimd for Update<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (Self(own, totals, losses), mut buffer) = (self, [0.0; BLOCK]);
        let blocks = totals.high.chunks_mut(BLOCK).zip(totals.low.chunks_mut(BLOCK));
        for (block, ((high, low), losses)) in blocks.zip(losses.chunks(BLOCK)).enumerate() {
            add_into(high, low, losses);
            let weights = &mut buffer[..losses.len()];
            (own.leaders.high[block], own.leaders.low[block]) =
                weigh::<S>(high, low, own.rate, weights);
            own.sums[block] = sum(weights);
        }
    }
}

struct Draw<'a>(&'a Weights, &'a Totals, [f64; 2]);

impl WithSimd for Draw<'_> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> usize {
        let Self(own, totals, [first, second]) = self;
        let mut blocks = vec![0.0; own.sums.len()];
        weigh::<S>(&own.leaders.high, &own.leaders.low, own.rate, &mut blocks);
        for (weight, sum) in blocks.iter_mut().zip(&own.sums) {
            *weight *= sum;
        }
        let start = BLOCK * choose(&blocks, first);
        let (span, mut buffer) = (start..totals.len().min(start + BLOCK), [0.0; BLOCK]);
        let weights = &mut buffer[..span.len()];
        weigh::<S>(&totals.high[span.clone()], &totals.low[span], own.rate, weights);
        start + choose(weights, second)
    }
}

/// Some weight is at least 1, and a remainder left by rounding goes to it.
#[inline(always)]
fn choose(weights: &[f64], uniform: f64) -> usize {
    let mut left = uniform * sum(weights);
    let passes = |weight: &f64| {
        left -= weight;
        left < 0.0
    };
    let leader = || weights.iter().position(|&weight| weight >= 1.0);
    weights.iter().position(passes).or_else(leader).unwrap_or(0)
}
