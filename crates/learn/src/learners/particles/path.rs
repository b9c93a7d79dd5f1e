//! Draws the rounds that a particle has learned from, given where it is.
//!
//! The rule is a hidden Markov model at each point x: weight is *awake* in p, where it gains
//! exp(λu(x)), or *asleep* in q. Given the rounds spent awake, x has the density exp(λ Σ u) over
//! those rounds, which is cheap to walk on. So a move draws them afresh by forward filtering and
//! backward sampling, and a particle need be nothing but its point.

use std::ops::{Range, RangeInclusive};

use rand::RngExt;
use shiftbench_base::lanes::{LANES, Lanes, exp_minus, ln, most};
use shiftbench_base::simd::{Aligned, Simd, dispatch};
use shiftbench_base::{Rng, SimdLevel};

use crate::learners::Rule;
use crate::payoff::history::{Chord, Window};

/// Stands for ln 0, but can be subtracted from itself.
const NOTHING: f64 = -1e300;

/// The rule's constants over the rounds in which a cohort's paths can differ.
pub(super) struct Paths {
    /// The rounds before the cohort's last restart that any path can have seen.
    pub rounds: Range<usize>,
    restarts: RangeInclusive<usize>,
    /// λ, times the inverse temperature.
    pub rate: f64,
    log_share: f64,
    /// ln((1 − α) / Z) for each of those rounds, and for every later one.
    log_stays: Vec<f64>,
    log_blends: Vec<[f64; 2]>,
}

/// For each round, the chances that weight was in the same state before it as after.
pub(super) struct Chances(Aligned<[Lanes; 3]>);

const IN_COHORT: usize = 0;
const AWAKE: usize = 1;
const ASLEEP: usize = 2;

impl Paths {
    /// Every payoff and every ln Z is multiplied by `coldness`, which is 1 for the rule itself.
    pub fn new(
        rule: Rule,
        restarts: RangeInclusive<usize>,
        log_weights: &[f64],
        coldness: f64,
    ) -> Self {
        let has_past = rule.discount().is_some();
        let rounds = if has_past { 0 } else { *restarts.start() }..*restarts.end();
        let log_kept = (-rule.share()).ln_1p();
        let stay = |log_weight: &f64| (log_kept - coldness * log_weight).max(NOTHING);
        let log_stays = log_weights[rounds.start..].iter().map(stay).collect();
        let log_blends = rule.blends().take(rounds.len()).collect();
        let rate = coldness * rule.learning_rate();
        Self { rounds, restarts, rate, log_share: rule.share().ln(), log_stays, log_blends }
    }

    pub fn chances(&self) -> Chances {
        Chances(Aligned::zeros(self.rounds.len()))
    }

    /// The logarithms of the cohort's density and of q at some points, relative to the uniform
    /// density, after the rounds whose Z is known. q is right only if the cohort has the latest
    /// restart.
    pub fn log_densities(
        &self,
        window: &Window,
        blocks: &[Lanes],
        simd: SimdLevel,
    ) -> [Vec<Lanes>; 2] {
        dispatch!(simd, |simd| densities(simd, self, window, blocks))
    }

    /// For each of some points, a path drawn given that point, as the weight of each round.
    pub fn draw_each(
        &self,
        window: &Window,
        blocks: &[Lanes],
        rng: &mut Rng,
        simd: SimdLevel,
    ) -> Vec<Vec<f64>> {
        dispatch!(simd, |simd| draw_each(simd, self, window, blocks, rng))
    }

    /// Records the chances, and returns the log-densities of the cohort and of q after `rounds`.
    #[inline(always)]
    fn filter<S: Simd>(&self, payoffs: &[Lanes], Chances(chances): &mut Chances) -> [Lanes; 2] {
        let Self { rate, log_share, .. } = *self;
        // Densities relative to the uniform one. Fixed Share needs only the cohort's.
        let (mut p, mut q) = ([0.0; LANES], [0.0; LANES]);
        let starts_within = self.restarts.contains(&self.rounds.start);
        let at_start = if self.rounds.start == 0 { 0.0 } else { log_share };
        let mut own = [if starts_within { at_start } else { NOTHING }; LANES];
        for (index, (payoff, chance)) in payoffs.iter().zip(chances.iter_mut()).enumerate() {
            let mut gain = *payoff;
            let mut restart = q;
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
        [own, q]
    }

    /// Sets each round's weight to λ in the lanes that were awake for it, and to 0 in the rest.
    #[inline(always)]
    pub fn draw<S: Simd>(
        &self,
        payoffs: &[Lanes],
        chances: &mut Chances,
        rng: &mut Rng,
        weights: &mut [Lanes],
    ) {
        self.filter::<S>(payoffs, chances);
        let rate = self.rate;
        let chances = &*chances.0;
        weights[..payoffs.len()].fill([0.0; LANES]);
        for lane in 0..LANES {
            // One uniform number decides how long a whole stay in a state lasted.
            let mut state = IN_COHORT;
            let mut luck = rng.random::<f64>();
            let mut survival = 1.0;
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
                luck = rng.random();
                survival = 1.0;
            }
        }
    }
}

#[inline(always)]
fn densities<S: Simd>(_: S, paths: &Paths, window: &Window, blocks: &[Lanes]) -> [Vec<Lanes>; 2] {
    let mut chord = Chord::new(window);
    let mut chances = paths.chances();
    let mut payoffs = Aligned::<Lanes>::zeros(paths.log_stays.len());
    let mut own_logs = Vec::new();
    let mut past_logs = Vec::new();
    for block in blocks.chunks_exact(window.frame.dimension()) {
        chord.place::<S>(block, &mut payoffs);
        let [mut own, past] = paths.filter::<S>(&payoffs[..paths.rounds.len()], &mut chances);
        for (payoff, stay) in payoffs.iter().zip(&paths.log_stays).skip(paths.rounds.len()) {
            for lane in 0..LANES {
                own[lane] += paths.rate * payoff[lane] + stay;
            }
        }
        own_logs.push(own);
        past_logs.push(past);
    }
    [own_logs, past_logs]
}

#[inline(always)]
fn draw_each<S: Simd>(
    _: S,
    paths: &Paths,
    window: &Window,
    blocks: &[Lanes],
    rng: &mut Rng,
) -> Vec<Vec<f64>> {
    let mut chord = Chord::new(window);
    let mut chances = paths.chances();
    let mut payoffs = Aligned::<Lanes>::zeros(paths.rounds.len());
    let mut drawn = Vec::new();
    chord.weights[..paths.log_stays.len()].fill([paths.rate; LANES]);
    for block in blocks.chunks_exact(window.frame.dimension()) {
        chord.place::<S>(block, &mut payoffs);
        paths.draw::<S>(&payoffs, &mut chances, rng, &mut chord.weights);
        drawn.extend((0..LANES).map(|lane| chord.weights.iter().map(|w| w[lane]).collect()));
    }
    drawn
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
