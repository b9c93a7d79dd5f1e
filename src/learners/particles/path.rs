//! Draws the rounds that a particle has learned from, given where it is.
//!
//! The rule is a hidden Markov model at each point x: weight is *awake* in p, where it gains
//! exp(λu(x)), or *asleep* in q. Given the rounds spent awake, x has the density exp(λ Σ u) over
//! those rounds, which is cheap to walk on. So a move draws them afresh by forward filtering and
//! backward sampling, and a particle need be nothing but its point.

use std::ops::{Range, RangeInclusive};

use pulp::Simd;
use rand::RngExt;

use crate::base::Rng;
use crate::base::lanes::{LANES, Lanes, exp_minus, ln, most};
use crate::base::simd::Aligned;
use crate::learners::Rule;

/// Stands for ln 0, but can be subtracted from itself.
const NOTHING: f64 = -1e300;

/// The rule's constants over the rounds in which a cohort's paths can differ.
pub(super) struct Paths {
    /// The rounds before the cohort's last restart that any path can have seen.
    pub rounds: Range<usize>,
    restarts: RangeInclusive<usize>,
    rule: Rule,
    /// ln((1 − α) / Z) for each of the rounds.
    log_stays: Vec<f64>,
    log_blends: Vec<[f64; 2]>,
}

/// For each round, the chances that weight was in the same state before it as after.
pub(super) struct Chances(Aligned<[Lanes; 3]>);

const IN_COHORT: usize = 0;
const AWAKE: usize = 1;
const ASLEEP: usize = 2;

impl Paths {
    pub fn new(rule: Rule, restarts: RangeInclusive<usize>, log_weights: &[f64]) -> Self {
        let has_past = rule.discount().is_some();
        let rounds = if has_past { 0 } else { *restarts.start() }..*restarts.end();
        let stay = |log_weight: &f64| ((-rule.share()).ln_1p() - log_weight).max(NOTHING);
        let log_stays = log_weights[rounds.clone()].iter().map(stay).collect();
        let log_blends = rule.blends().take(rounds.len()).collect();
        Self { rounds, restarts, rule, log_stays, log_blends }
    }

    pub fn chances(&self) -> Chances {
        Chances(Aligned::zeros(self.rounds.len()))
    }

    /// Sets each round's weight to λ in the lanes that were awake for it, and to 0 in the rest.
    #[inline(always)]
    pub fn draw<S: Simd>(
        &self,
        payoffs: &[Lanes],
        Chances(chances): &mut Chances,
        rng: &mut Rng,
        weights: &mut [Lanes],
    ) {
        let (rate, log_share) = (self.rule.learning_rate(), self.rule.share().ln());
        // Densities relative to the uniform one. Fixed Share needs only the cohort's.
        let (mut p, mut q) = ([0.0; LANES], [0.0; LANES]);
        let starts_within = self.restarts.contains(&self.rounds.start);
        let at_start = if self.rounds.start == 0 { 0.0 } else { log_share };
        let mut own = [if starts_within { at_start } else { NOTHING }; LANES];
        for (index, (payoff, chance)) in payoffs.iter().zip(chances.iter_mut()).enumerate() {
            let (mut gain, mut restart) = (*payoff, q);
            for lane in 0..LANES {
                gain[lane] = rate * gain[lane] + self.log_stays[index];
                restart[lane] += log_share;
            }
            if self.restarts.contains(&(self.rounds.start + index + 1)) {
                chance[IN_COHORT] = join::<S>(&mut own, &gain, &restart);
            }
            if let Some(&[newest, kept]) = self.log_blends.get(index) {
                chance[AWAKE] = join::<S>(&mut p, &gain, &restart);
                chance[ASLEEP] = join::<S>(&mut q, &[kept; LANES], &p.map(|p| p + newest));
            }
        }

        let chances = &**chances;
        weights[..payoffs.len()].fill([0.0; LANES]);
        for lane in 0..LANES {
            // One uniform number decides how long a whole stay in a state lasted.
            let (mut state, mut luck, mut survival) = (IN_COHORT, rng.random::<f64>(), 1.0);
            let mut index = payoffs.len();
            while index > 0 && (state == IN_COHORT || !self.log_blends.is_empty()) {
                survival *= chances[index - 1][state][lane];
                if survival > luck {
                    weights[index - 1][lane] = if state == ASLEEP { 0.0 } else { rate };
                    index -= 1;
                    continue;
                }
                // q takes from the p of the same round, and p from the q of the round before.
                (state, index) = if state == ASLEEP { (AWAKE, index) } else { (ASLEEP, index - 1) };
                (luck, survival) = (rng.random(), 1.0);
            }
        }
    }
}

/// Sets `log` to ln(exp(`log` + `gain`) + exp(`other`)), and returns the first part's share.
#[inline(always)]
fn join<S: Simd>(log: &mut Lanes, gain: &Lanes, other: &Lanes) -> Lanes {
    let (mut sums, mut shares) = (*log, [0.0; LANES]);
    for lane in 0..LANES {
        let (own, other) = (sums[lane] + gain[lane], other[lane]);
        let lesser = exp_minus::<S>((own - other).abs());
        sums[lane] = most(own, other) + ln::<S>(1.0 + lesser);
        shares[lane] = (if own > other { 1.0 } else { lesser }) / (1.0 + lesser);
    }
    *log = sums;
    shares
}
