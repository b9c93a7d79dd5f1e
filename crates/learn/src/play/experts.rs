//! One strategy against one loss table.

use rayon::prelude::*;
use shiftbench_base::lanes::{largest, smallest};
use shiftbench_base::simd::dot;
use shiftbench_base::{Result, Seed, ensure, t_quantile};
use statrs::statistics::Statistics;

use super::stability::Stability;
use crate::experts::exact_probabilities::ExactProbabilities;
use crate::experts::totals::Totals;
use crate::experts::{Forecaster, Strategy};
use crate::payoff::Losses;

/// An event that is expected more than this many times is met, with 97.5% confidence: it is ln 40.
const UNSEEN_EVENTS: f64 = 3.7;
/// Games are added to an estimate up to this many, and this many losses in all: under a second.
const MAX_REPLICAS: usize = 1 << 14;
const MAX_LOSSES_READ: usize = 20_000_000;

/// A forecaster at play, and what its draws have cost.
#[derive(Debug)]
pub struct ExpertGame {
    /// The player.
    pub forecaster: Forecaster,
    /// The rounds in which it left the expert that it had followed.
    pub changes: usize,
    loss: Totals,
    last: Option<usize>,
}

impl ExpertGame {
    /// A game in which no round has been played.
    pub fn new(strategy: Strategy, losses: &Losses, seed: Seed) -> Result<Self> {
        let forecaster = Forecaster::new(strategy, losses.experts(), seed)?;
        Ok(Self { forecaster, changes: 0, loss: Totals::new(1), last: None })
    }

    /// The game after all of its rounds.
    pub fn whole(strategy: Strategy, losses: &Losses, seed: Seed) -> Result<Self> {
        let mut game = Self::new(strategy, losses, seed)?;
        losses.rounds().try_for_each(|round| game.play(round))?;
        Ok(game)
    }

    /// Draws an expert, and then sees the round's losses.
    #[inline]
    pub fn play(&mut self, losses: &[f64]) -> Result<()> {
        let expert = self.forecaster.draw();
        self.forecaster.update(losses)?;
        self.changes += usize::from(self.last.replace(expert).is_some_and(|last| last != expert));
        self.loss.add(&losses[expert..=expert]);
        Ok(())
    }

    /// What the experts that were drawn have lost.
    pub fn loss(&self) -> f64 {
        self.loss.values().sum()
    }
}

/// What a strategy loses on average over its own randomness.
#[derive(Debug)]
pub struct Expectation {
    /// The expert with the least total loss.
    pub best_expert: usize,
    /// That expert's total.
    pub optimum: f64,
    /// Summed apart from the optimum, so that it is right even where it is far smaller.
    pub regret: f64,
    /// Of a 95% interval, if the regret is estimated.
    pub half_width: Option<f64>,
    /// Known if the probabilities are.
    pub stability: Option<Stability>,
}

impl Expectation {
    /// The least number of games that an estimate averages, unless another number is asked for.
    pub(crate) const REPLICAS: usize = 64;

    /// Exact where that can be afforded, unless `replicas` asks for an estimate. δ is measured at
    /// the ε given.
    pub fn of(
        strategy: Strategy,
        losses: &Losses,
        epsilon: f64,
        replicas: Option<usize>,
        seed: Seed,
    ) -> Result<Self> {
        let totals = Totals::of(losses);
        let best = totals.leader();
        let optimum = totals.values().nth(best).unwrap_or_default();
        let exact_probabilities = if replicas.is_some() {
            ExactProbabilities::Unknown
        } else {
            ExactProbabilities::new(strategy, losses)?
        };
        let (regret, half_width, stability) =
            match exact(exact_probabilities, losses, best, epsilon)? {
                Some((regret, stability)) => (regret, None, Some(stability)),
                None => {
                    let (mean, half_width) = estimate(strategy, losses, best, replicas, seed)?;
                    (mean, Some(half_width), None)
                }
            };
        ensure!((optimum + regret).is_finite(), "the regret or the expected loss overflows");
        Ok(Self { best_expert: best, optimum, regret, half_width, stability })
    }
}

fn exact(
    mut exact_probabilities: ExactProbabilities,
    losses: &Losses,
    best: usize,
    epsilon: f64,
) -> Result<Option<(f64, Stability)>> {
    let mut regret = Totals::new(1);
    let mut stability = Stability::at(epsilon);
    let Some(mut before) = exact_probabilities.now() else { return Ok(None) };
    for round in losses.rounds() {
        exact_probabilities.update(round)?;
        let Some(after) = exact_probabilities.now() else { return Ok(None) };
        let half_excess: Vec<f64> =
            round.iter().map(|loss| 0.5 * loss - 0.5 * round[best]).collect();
        regret.add(&[2.0 * dot(&before, &half_excess)]);
        let least = smallest(round);
        stability.observe(
            &before,
            &after,
            &round.iter().map(|loss| loss - least).collect::<Vec<_>>(),
            best,
        );
        before = after;
    }
    Ok(Some((regret.values().sum(), stability)))
}

/// The mean regret of some games, and the half-width of its interval: Student's, and what a loss too
/// rare for the games to have met could add. Unless `replicas` fixes their number, games are added
/// while the second part is the greater.
fn estimate(
    strategy: Strategy,
    losses: &Losses,
    best: usize,
    replicas: Option<usize>,
    seed: Seed,
) -> Result<(f64, f64)> {
    // Against a fixed table the two forms expect the same loss, and this one is far cheaper.
    let strategy = if strategy == Strategy::Resampled { Strategy::Sampled } else { strategy };
    let regret = |replica| {
        let mut game = ExpertGame::whole(strategy, losses, seed.child("replicas").index(replica))?;
        losses.rounds().for_each(|round| game.loss.add(&[-round[best]]));
        Ok(game.loss())
    };
    let half_range = |round: &[f64]| 0.5 * largest(round) - 0.5 * smallest(round);
    let widest = losses.rounds().map(half_range).fold(0.0, f64::max);
    // A sampled leader stays with a losing expert until a loss is sampled: for two rounds on average.
    let repeats = if strategy == Strategy::Sampled { 2.0 } else { 1.0 };
    let affordable = MAX_LOSSES_READ / (losses.experts() * losses.rounds().len()).max(1);
    let mut regrets = Vec::new();
    let mut wanted = replicas.unwrap_or(Expectation::REPLICAS);
    loop {
        let more = (regrets.len()..wanted).into_par_iter().map(regret);
        regrets.extend(more.collect::<Result<Vec<f64>>>()?);
        // Scaled, or the squares of large regrets would overflow.
        let scale = regrets.iter().abs_max().max(f64::MIN_POSITIVE);
        let count = wanted as f64;
        let scaled = || regrets.iter().map(|regret| regret / scale);
        let seen = scale * (t_quantile(count - 1.0) * scaled().std_dev() / count.sqrt());
        let unseen = widest * (2.0 * repeats * UNSEEN_EVENTS / count);
        wanted *= 2;
        if replicas.is_some() || unseen <= seen || wanted > affordable.min(MAX_REPLICAS) {
            return Ok((scale * scaled().mean(), seen + unseen));
        }
    }
}
