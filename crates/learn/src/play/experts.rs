//! One strategy against one loss table.

use std::ops::Range;

use shiftbench_base::simd::dot;
use shiftbench_base::{Params, Result, Seed, ensure, invalid, parallel, t_quantile};
use statrs::statistics::Statistics;

use super::stability::Stability;
use super::strategies::{EPSILON, REPLICAS, rate_from, strategy_from};
use crate::experts::exact_probabilities::exact_probabilities;
use crate::experts::totals::Totals;
use crate::experts::{Forecaster, Strategy};
use crate::learners::Rule;
use crate::payoff::Losses;

/// An event that is expected more than this many times is met, with 97.5% confidence: it is ln 40.
const UNSEEN_EVENTS: f64 = 3.7;
/// The least number of games that an estimate averages, unless another number is asked for.
const LEAST_REPLICAS: usize = 64;
/// Games are added to an estimate up to this many, and this many losses in all: under a second.
const MAX_REPLICAS: usize = 1 << 14;
const MAX_LOSSES_READ: usize = 20_000_000;

/// The games that some parameters ask for on one table.
#[derive(Clone, Copy, Debug)]
pub struct Contest<'a> {
    /// The strategy that plays them.
    pub strategy: Strategy,
    /// η, whether or not the strategy reads it.
    pub rate: f64,
    losses: &'a Losses,
    /// The ε at which stability's δ is measured: by default ηH, which Gumbel and Laplace noise meet.
    epsilon: f64,
    replicas: Option<usize>,
    seed: Seed,
}

/// A forecaster at play, and what its draws have cost.
#[derive(Debug)]
pub struct ExpertGame<'a> {
    /// The player.
    pub forecaster: Forecaster,
    /// The rounds in which it left the expert that it had followed.
    pub changes: usize,
    losses: &'a Losses,
    loss: Totals,
    last: Option<usize>,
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

impl ExpertGame<'_> {
    /// In each of the next rounds, counted from 0, draws an expert and then sees the losses.
    pub fn play(&mut self, rounds: Range<usize>) -> Result<()> {
        for losses in self.losses.rounds().skip(rounds.start).take(rounds.len()) {
            let expert = self.forecaster.draw();
            self.forecaster.update(losses)?;
            let last = self.last.replace(expert);
            self.changes += usize::from(last.is_some_and(|last| last != expert));
            self.loss.add(&losses[expert..=expert]);
        }
        Ok(())
    }

    /// What the experts that were drawn have lost.
    pub fn loss(&self) -> f64 {
        self.loss.values().sum()
    }
}

impl<'a> Contest<'a> {
    /// Reads the strategy's parameters, and `replicas`.
    pub fn new(params: &Params, losses: &'a Losses, seed: Seed) -> Result<Self> {
        let rate = rate_from(params, losses)?;
        let strategy = strategy_from(params, rate, losses.rounds().len())?;
        let replicas = params.optional_count(REPLICAS)?;
        let epsilon = params.optional_number(EPSILON)?.unwrap_or(rate * losses.half_range() * 2.0);
        ensure!(epsilon >= 0.0, "epsilon must not be negative, and is {epsilon}");
        Ok(Self { strategy, rate, losses, epsilon, replicas, seed })
    }

    /// A game in which no round has been played.
    pub fn start(&self) -> Result<ExpertGame<'a>> {
        let losses = self.losses;
        let forecaster = Forecaster::new(self.strategy, losses.experts(), self.seed)?;
        Ok(ExpertGame { forecaster, changes: 0, losses, loss: Totals::new(1), last: None })
    }

    /// The game after all of its rounds.
    pub fn play(&self) -> Result<ExpertGame<'a>> {
        let mut game = self.start()?;
        game.play(0..self.losses.rounds().len())?;
        Ok(game)
    }

    /// Exact where that can be afforded, unless `replicas` asks for an estimate.
    pub fn expectation(&self) -> Result<Expectation> {
        let totals = Totals::of(self.losses);
        let best = totals.leader();
        let optimum = totals.values().nth(best).unwrap_or_default();
        let exact = if self.replicas.is_none() { self.exact_regret(best)? } else { None };
        let (regret, half_width, stability) = match exact {
            Some((regret, stability)) => (regret, None, Some(stability)),
            None => self.estimate_regret(best).map(|(mean, width)| (mean, Some(width), None))?,
        };
        ensure!((optimum + regret).is_finite(), "the regret or the expected loss overflows");
        Ok(Expectation { best_expert: best, optimum, regret, half_width, stability })
    }

    fn exact_regret(&self, best: usize) -> Result<Option<(f64, Stability)>> {
        let mut probabilities = exact_probabilities(self.strategy, self.losses)?;
        let mut regret = Totals::new(1);
        let mut stability = Stability::at(self.epsilon);
        let Some(mut before) = probabilities.next() else { return Ok(None) };
        for round in self.losses.rounds() {
            let Some(after) = probabilities.next() else { return Ok(None) };
            let half_excess: Vec<f64> =
                round.iter().map(|loss| 0.5 * loss - 0.5 * round[best]).collect();
            regret.add(&[2.0 * dot(&before, &half_excess)]);
            stability.observe(&before, &after, round, best);
            before = after;
        }
        Ok(Some((regret.values().sum(), stability)))
    }

    /// The mean regret of some games, and the half-width of its interval: Student's, and what a loss
    /// too rare for the games to have met could add. Unless `replicas` fixes their number, games are
    /// added while the second part is the greater.
    fn estimate_regret(&self, best: usize) -> Result<(f64, f64)> {
        let Self { strategy, losses, replicas, seed, .. } = *self;
        // Against a fixed table the two forms expect the same loss, and this one is far cheaper.
        let strategy = if strategy == Strategy::Resampled { Strategy::Sampled } else { strategy };
        let regret = |replica| {
            let seed = seed.child("replicas").index(replica);
            let mut game = Self { strategy, seed, ..*self }.play()?;
            losses.rounds().for_each(|round| game.loss.add(&[-round[best]]));
            Ok(game.loss())
        };
        let widest = losses.half_range();
        // A sampled leader stays with a losing expert until a loss is sampled: for two rounds on average.
        let repeats = if strategy == Strategy::Sampled { 2.0 } else { 1.0 };
        let affordable = MAX_LOSSES_READ / (losses.experts() * losses.rounds().len()).max(1);
        let mut regrets = Vec::new();
        let mut wanted = replicas.unwrap_or(LEAST_REPLICAS);
        loop {
            regrets.extend(parallel::try_map(regrets.len()..wanted, regret)?);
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

    /// The most that the strategy's distribution differs in any round from that of exponential
    /// weights at the same rate.
    pub fn distance_from_weights(&self) -> Result<f64> {
        let weights = Strategy::Weights(Rule::exponential(self.rate)?);
        let ours = exact_probabilities(self.strategy, self.losses)?;
        let mut pairs = ours.zip(exact_probabilities(weights, self.losses)?).skip(1);
        let too_large = || invalid!("the table is too large for exact probabilities");
        self.losses.rounds().try_fold(0.0f64, |most, _| {
            let (p, q) = pairs.next().ok_or_else(too_large)?;
            Ok(most.max(total_variation(&p, &q)))
        })
    }
}

/// The distance between two distributions.
pub fn total_variation(p: &[f64], q: &[f64]) -> f64 {
    0.5 * p.iter().zip(q).map(|(p, q)| (p - q).abs()).sum::<f64>()
}
