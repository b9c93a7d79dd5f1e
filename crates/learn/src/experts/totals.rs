//! Each expert's total loss, without letting a large loss erase the small ones.

use rand::RngExt;
use shiftbench_base::lanes::smallest;
use shiftbench_base::simd::{Aligned, Simd, dispatch};
use shiftbench_base::{Result, Rng, SimdLevel, ensure};

use super::first_least;
use crate::payoff::Losses;

/// A total is `high` + `low`, where `low` gathers what rounding took from `high`.
#[derive(Clone, Debug)]
pub struct Totals {
    pub(super) high: Aligned<f64>,
    pub(super) low: Aligned<f64>,
    /// A bound on the size of the sum of any of an expert's losses.
    reach: f64,
}

impl Totals {
    pub(crate) fn new(experts: usize) -> Self {
        Self { high: Aligned::zeros(experts), low: Aligned::zeros(experts), reach: 0.0 }
    }

    /// Each expert's loss over all the rounds.
    pub fn of(losses: &Losses) -> Self {
        let mut totals = Self::new(losses.experts());
        losses.rounds().for_each(|round| totals.add(round));
        totals
    }

    /// The totals of a random half of some rounds, which lie end to end.
    pub(crate) fn of_sample(past: &[f64], experts: usize, rng: &mut Rng) -> Self {
        let mut sample = Self::new(experts);
        past.chunks(experts).filter(|_| rng.random()).for_each(|losses| sample.add(losses));
        sample
    }

    pub(crate) fn len(&self) -> usize {
        self.high.len()
    }

    /// Checks a round that is about to be added.
    pub(crate) fn admit(&mut self, losses: &[f64]) -> Result<()> {
        let given = losses.len();
        let experts = self.len();
        ensure!(given >= experts, "expert {} of {experts} has no loss", given + 1);
        ensure!(given == experts, "{given} losses for {experts} experts");
        let reach = self.reach + dispatch!(SimdLevel::best(), |simd| greatest_size(simd, losses));
        if !reach.is_finite() {
            for (expert, (loss, total)) in (1..).zip(losses.iter().zip(&*self.high)) {
                ensure!(loss.is_finite(), "expert {expert}: the loss is {loss}");
                ensure!(
                    two_sum(*total, *loss).1.is_finite(),
                    "expert {expert}: the total loss overflows"
                );
            }
        }
        self.reach = reach;
        Ok(())
    }

    pub(crate) fn add(&mut self, losses: &[f64]) {
        add_into(&mut self.high, &mut self.low, losses);
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = f64> {
        self.high.iter().zip(&*self.low).map(|(high, low)| high + low)
    }

    pub(crate) fn leader(&self) -> usize {
        first_least(self.lags(0.5).into_iter())
    }

    /// `rate` times how far each expert is behind the leader.
    pub fn lags(&self, rate: f64) -> Vec<f64> {
        let mut lags = vec![0.0; self.len()];
        let leader = least_total(&self.high, &self.low, &mut lags);
        for ((lag, &high), &low) in lags.iter_mut().zip(&*self.high).zip(&*self.low) {
            *lag = half_lag(high, low, leader) * rate * 2.0;
        }
        lags
    }
}

/// A sum and its rounding error, exactly (Knuth's two-sum).
#[inline(always)]
pub(super) fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

#[inline(always)]
pub(super) fn add_into(high: &mut [f64], low: &mut [f64], losses: &[f64]) {
    for ((high, low), &loss) in high.iter_mut().zip(low).zip(losses) {
        let (sum, error) = two_sum(*high, loss);
        (*high, *low) = (sum, *low + error);
    }
}

/// Half of how far a total is above another. The whole can overflow, though both are finite.
#[inline(always)]
pub(super) fn half_lag(high: f64, low: f64, other: (f64, f64)) -> f64 {
    (0.5 * high - 0.5 * other.0) + 0.5 * low - 0.5 * other.1
}

/// The leader's total, in two parts.
#[inline(always)]
pub(super) fn least_total(high: &[f64], low: &[f64], scratch: &mut [f64]) -> (f64, f64) {
    let base = smallest(high);
    for ((lag, &high), &low) in scratch.iter_mut().zip(high).zip(low) {
        *lag = half_lag(high, low, (base, 0.0));
    }
    (base, 2.0 * smallest(scratch))
}

/// It is NaN if any value is.
#[inline(always)]
fn greatest_size<S: Simd>(_: S, values: &[f64]) -> f64 {
    // As integers, sizes keep their order, and NaN comes after infinity.
    let mut most = 0;
    for value in values {
        most = most.max(value.abs().to_bits() as i64);
    }
    f64::from_bits(most as u64)
}
