//! A cohort's density at any point, and the rounds that a particle there has learned from.
//!
//! The rule is a hidden Markov model at each point x: weight is *awake* in p, where it gains
//! exp(λu(x)), or *asleep* in q. Given the rounds spent awake, x has the density exp(λ Σ u) over
//! those rounds, which is cheap to walk on. So a move draws them afresh by forward filtering and
//! backward sampling, and a particle need be nothing but its point.

use std::ops::RangeInclusive;

use rand::RngExt;
use shiftbench_base::lanes::{LANES, Lanes, exp_minus, ln, most};
use shiftbench_base::simd::{Aligned, Simd, dispatch};
use shiftbench_base::{Result, Rng, Work, parallel};

use super::context::Context;
use crate::learners::weighted_points::WeightedPoints;
use crate::payoff::history::{Chord, Window};

/// Stands for ln 0, but can be subtracted from itself.
const NOTHING: f64 = -1e300;

/// The states of a path.
const IN_COHORT: usize = 0;
const AWAKE: usize = 1;
const ASLEEP: usize = 2;

/// The density of a span of restarts, in each replicate.
#[derive(Clone)]
pub(super) struct Target<'a> {
    pub context: &'a Context,
    restarts: RangeInclusive<usize>,
    /// The rounds that any path can have seen.
    pub window: Window<'a>,
    /// How many of those come before the last restart. Paths differ only in these.
    pub uncertain: usize,
    /// For each replicate, ln Z of each round played.
    pub log_weights: &'a [Vec<f64>],
    log_share: f64,
    log_blends: Vec<[f64; 2]>,
    /// Every payoff and every ln Z is multiplied by this, which is 1 for the rule itself.
    pub coldness: f64,
    /// The share of the latest payoff that the points have been multiplied by.
    pub taken: f64,
}

impl<'a> Target<'a> {
    /// The density after the rounds that have been played.
    pub fn new(context: &'a Context, restarts: &RangeInclusive<usize>) -> Self {
        let has_past = context.rule.discount().is_some();
        let first = if has_past { 0 } else { *restarts.start() };
        let uncertain = restarts.end() - first;
        Self {
            context,
            restarts: restarts.clone(),
            window: context.history.window(first),
            uncertain,
            log_weights: &context.log_weights,
            log_share: context.rule.share().ln(),
            log_blends: context.rule.blends().take(uncertain).collect(),
            coldness: 1.0,
            taken: f64::from(context.log_weights[0].len() == context.history.rounds),
        }
    }

    /// λ, times the coldness.
    pub fn rate(&self) -> f64 {
        self.coldness * self.context.rule.learning_rate()
    }

    /// For each replicate, the logarithm of its density at each of its points.
    pub fn log_densities(
        &self,
        samples: &[WeightedPoints],
        work: &mut Work,
    ) -> Result<Vec<Vec<Lanes>>> {
        let logs: Vec<Vec<_>> = parallel::map(samples.iter().enumerate(), |(replicate, sample)| {
            self.paths(replicate).log_densities(sample).map(|[own, _]| own).collect()
        });
        *work += self.window.replay_work(self.window.rounds).times(logs.iter().map(Vec::len).sum());
        self.window.check().map(|()| logs)
    }

    pub fn paths(&self, replicate: usize) -> Paths<'_> {
        let log_kept = (-self.context.rule.share()).ln_1p();
        let stay = |log_weight: &f64| (log_kept - self.coldness * log_weight).max(NOTHING);
        let log_stays = self.log_weights[replicate][self.window.first..].iter().map(stay).collect();
        let mut chord = Chord::new(&self.window);
        chord.weights.fill([self.rate(); LANES]);
        chord.weights[self.window.rounds - 1] = [self.taken * self.rate(); LANES];
        let payoffs = Aligned::zeros(self.window.rounds);
        Paths { target: self, log_stays, chord, payoffs, chances: Aligned::zeros(self.uncertain) }
    }
}

/// One replicate's paths through a block of points.
pub(super) struct Paths<'a> {
    target: &'a Target<'a>,
    /// ln((1 − α) / Z) for each round of the window that has been played.
    log_stays: Vec<f64>,
    /// The block, under the payoffs of the path that each point drew last.
    pub chord: Chord<'a>,
    payoffs: Aligned<Lanes>,
    /// For each round and state, the chance that weight in that state after it was so before it.
    chances: Aligned<[Lanes; 3]>,
}

impl Paths<'_> {
    /// For each block, the logarithms of the cohort's density and of q, relative to the uniform
    /// density, after the rounds played. q is right only if the cohort has the latest restart.
    pub fn log_densities(mut self, sample: &WeightedPoints) -> impl Iterator<Item = [Lanes; 2]> {
        let blocks = sample.blocks.chunks_exact(sample.dimension);
        blocks.map(move |block| self.filter(block, self.log_stays.len()))
    }

    /// Draws a path for each point. The chord's weight for a round becomes λ in the lanes that were
    /// awake for it, and 0 in the rest.
    pub fn draw(&mut self, block: &[Lanes], rng: &mut Rng) {
        let uncertain = self.target.uncertain;
        let has_past = self.target.context.rule.discount().is_some();
        let rate = self.target.rate();
        self.filter(block, uncertain);
        let chances = &*self.chances;
        let weights = &mut self.chord.weights[..uncertain];
        weights.fill([0.0; LANES]);
        for lane in 0..LANES {
            let mut state = IN_COHORT;
            let mut end = uncertain;
            // One uniform number decides how long a whole stay in a state lasted.
            let mut luck = rng.random::<f64>();
            while state == IN_COHORT || has_past {
                let mut survival = 1.0;
                let entry = chances[..end].iter().rposition(|chance| {
                    survival *= chance[state][lane];
                    survival <= luck
                });
                if state != ASLEEP {
                    let stay = entry.map_or(0, |entry| entry + 1)..end;
                    weights[stay].iter_mut().for_each(|weight| weight[lane] = rate);
                }
                let Some(entry) = entry else { break };
                // q takes from the p of the same round, and p from the q of the round before.
                (state, end) = if state == ASLEEP { (AWAKE, entry + 1) } else { (ASLEEP, entry) };
                luck = rng.random();
            }
        }
    }

    /// Places the chord and records the chances. Returns the log-densities of the cohort and of q
    /// after the window's first `rounds`.
    #[inline(never)]
    fn filter(&mut self, block: &[Lanes], rounds: usize) -> [Lanes; 2] {
        dispatch!(self.target.context.simd, |simd| filter(simd, self, block, rounds))
    }
}

#[inline(always)]
fn filter<S: Simd>(_: S, paths: &mut Paths, block: &[Lanes], rounds: usize) -> [Lanes; 2] {
    let Target { restarts, window, log_blends, uncertain, .. } = paths.target;
    let rate = paths.target.rate();
    let log_share = paths.target.log_share;
    let payoffs = &mut paths.payoffs[..rounds];
    paths.chord.place::<S>(block, payoffs);
    // Densities relative to the uniform one. Fixed Share needs only the cohort's.
    let (mut p, mut q) = ([0.0; LANES], [0.0; LANES]);
    let at_start = if window.first == 0 { 0.0 } else { log_share };
    let mut own = [if restarts.contains(&window.first) { at_start } else { NOTHING }; LANES];
    for (index, (payoff, chance)) in payoffs.iter().zip(paths.chances.iter_mut()).enumerate() {
        let mut gain = *payoff;
        let mut restart = q;
        for lane in 0..LANES {
            gain[lane] = rate * gain[lane] + paths.log_stays[index];
            restart[lane] += log_share;
        }
        if restarts.contains(&(window.first + index + 1)) {
            chance[IN_COHORT] = join::<S>(&mut own, &gain, &restart);
        }
        if let Some(&[newest, kept]) = log_blends.get(index) {
            chance[AWAKE] = join::<S>(&mut p, &gain, &restart);
            chance[ASLEEP] = join::<S>(&mut q, &[kept; LANES], &p.map(|p| p + newest));
        }
    }
    for (payoff, stay) in payoffs.iter().zip(&paths.log_stays).skip(*uncertain) {
        for lane in 0..LANES {
            own[lane] += rate * payoff[lane] + stay;
        }
    }
    [own, q]
}

/// Sets `log` to ln(exp(`log` + `gain`) + exp(`other`)), and returns the first part's share.
#[inline(always)]
fn join<S: Simd>(log: &mut Lanes, gain: &Lanes, other: &Lanes) -> Lanes {
    let mut sums = *log;
    let mut shares = [0.0; LANES];
    for lane in 0..LANES {
        let own = sums[lane] + gain[lane];
        let other = other[lane];
        let lesser = exp_minus::<S>((own - other).abs());
        sums[lane] = most(own, other) + ln::<S>(1.0 + lesser);
        shares[lane] = (if own > other { 1.0 } else { lesser }) / (1.0 + lesser);
    }
    *log = sums;
    shares
}
