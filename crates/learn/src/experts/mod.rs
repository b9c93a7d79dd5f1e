//! Learners over finitely many experts. Here losses are minimised.
//!
//! The learners and the links between them follow Ambuj Tewari's talk "Regularization,
//! Perturbations and Stability" (2018).
//!
//! ```
//! use shiftbench_learn::{Forecaster, Rule, Seed, Strategy};
//!
//! let mut learner = Forecaster::new(Strategy::Weights(Rule::exponential(2f64.ln())?), 2, Seed(0))?;
//! assert!(learner.draw() < 2);
//! learner.update(&[0.0, 1.0])?;
//! assert!((learner.probabilities().unwrap()[0] - 2.0 / 3.0).abs() < 1e-12);
//! # Ok::<(), shiftbench_learn::Error>(())
//! ```

pub(crate) mod exact_probabilities;
mod noise;
mod regulariser;
mod share;
mod smoothing;
pub(crate) mod subsets;
#[cfg(test)]
mod tests;
pub(crate) mod totals;
mod weights;

pub use noise::Noise;
use rand::RngExt;
pub use regulariser::Regulariser;
use share::Share;
use shiftbench_base::logs::draw_index;
use shiftbench_base::{Locate, Result, Rng, Seed, Work, ensure, invalid};
pub use smoothing::Smoothed;
use totals::Totals;
use weights::Weights;

use crate::learners::Rule;

/// How an expert is chosen, given each one's total loss L so far. The numbers are the rate η.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Strategy {
    /// Follow the leader: argmin L. Ties go to the first expert.
    Leader,
    /// Exponential weights, Fixed Share or Generalized Share, with η as the rule's learning rate.
    Weights(Rule),
    /// The distribution p that minimises p·L + R(p)/η.
    Regularised(Regulariser, f64),
    /// argmin (L − Z/η), with fresh independent noise Z in each round.
    Perturbed(Noise, f64),
    /// The leader of a sample that holds each past round with probability ½. Each round's coin is
    /// flipped once.
    Sampled,
    /// The same with a new sample in each round. It keeps the past, and round t costs O(Nt).
    Resampled,
}

/// A [`Strategy`] at play. A round is a [`draw`](Self::draw) and then an [`update`](Self::update).
#[derive(Debug)]
pub struct Forecaster {
    /// Of every round, whatever the strategy keeps besides.
    totals: Totals,
    state: State,
    rounds: usize,
    terms: usize,
    rng: Rng,
}

#[derive(Debug)]
enum State {
    Leader,
    Weights(Weights),
    Share(Share),
    Regularised(Regulariser, f64),
    Perturbed(Noise, f64),
    Sampled(Totals),
    Resampled(Vec<f64>),
}

impl Forecaster {
    /// Before the first round.
    pub fn new(strategy: Strategy, experts: usize, seed: Seed) -> Result<Self> {
        ensure!((1..=100_000_000).contains(&experts), "there must be from 1 to 1e8 experts");
        let checked = |rate: f64| {
            ensure!(
                rate >= 0.0 && rate.is_finite(),
                "eta must be finite and not negative, not {rate}"
            );
            Ok(rate)
        };
        let totals = Totals::new(experts);
        let state = match strategy {
            Strategy::Leader => State::Leader,
            Strategy::Weights(rule) if rule.share() > 0.0 => {
                State::Share(Share::new(rule, experts))
            }
            Strategy::Weights(rule) => State::Weights(Weights::new(rule.learning_rate(), experts)),
            Strategy::Regularised(kind, rate) => {
                State::Regularised(kind.checked()?, checked(rate)?)
            }
            Strategy::Perturbed(noise, rate) => State::Perturbed(noise.checked()?, checked(rate)?),
            Strategy::Sampled => State::Sampled(totals.clone()),
            Strategy::Resampled => State::Resampled(Vec::new()),
        };
        Ok(Self { totals, state, rounds: 0, terms: 0, rng: seed.child("experts").rng() })
    }

    /// The expert to follow in this round, counted from 0.
    pub fn draw(&mut self) -> usize {
        let rng = &mut self.rng;
        match &self.state {
            State::Leader => self.totals.leader(),
            State::Weights(weights) => weights.draw(&self.totals, rng),
            State::Share(share) => draw_index(share.log_p.iter().copied(), rng),
            State::Regularised(kind, rate) => {
                draw_index(kind.minimise(&self.totals.lags(*rate)).into_iter().map(f64::ln), rng)
            }
            State::Perturbed(noise, rate) => {
                first_least(self.totals.lags(*rate).into_iter().map(|lag| lag - noise.draw(rng)))
            }
            State::Sampled(sample) => sample.leader(),
            State::Resampled(past) => Totals::of_sample(past, self.totals.len(), rng).leader(),
        }
    }

    /// Plays in a set too large to list. Each "expert" is then a coordinate, such as an edge of a
    /// graph, and `oracle` returns the choice of least cost under the costs that it is given.
    ///
    /// Only the plain, perturbed and sampled leaders can. See `examples/paths.rs`.
    pub fn consult<T>(&mut self, oracle: impl FnOnce(&[f64]) -> T) -> Result<T> {
        let rng = &mut self.rng;
        let costs: Vec<f64> = match &self.state {
            State::Leader => self.totals.values().collect(),
            State::Perturbed(noise, rate) => {
                self.totals.values().map(|total| rate * total - noise.draw(rng)).collect()
            }
            State::Sampled(sample) => sample.values().collect(),
            State::Resampled(past) => {
                Totals::of_sample(past, self.totals.len(), rng).values().collect()
            }
            _ => {
                return Err(invalid!(
                    "this strategy needs a weight for every choice, not an oracle"
                ));
            }
        };
        Ok(oracle(&costs))
    }

    /// Sees every expert's loss. Losses that are refused leave the learner as it was.
    pub fn update(&mut self, losses: &[f64]) -> Result<()> {
        self.totals.admit(losses).at(|| format!("round {}", self.rounds + 1))?;
        match &mut self.state {
            State::Weights(weights) => weights.update(&mut self.totals, losses),
            _ => self.totals.add(losses),
        }
        match &mut self.state {
            State::Share(share) => share.update(losses),
            State::Sampled(sample) if self.rng.random() => sample.add(losses),
            State::Resampled(past) => {
                self.terms += past.len() / 2;
                past.extend_from_slice(losses);
            }
            _ => {}
        }
        self.rounds += 1;
        self.terms += losses.len();
        Ok(())
    }

    /// The chance that each expert is drawn next. A perturbed leader's comes by quadrature, and a
    /// sampled leader has none.
    pub fn probabilities(&self) -> Option<Vec<f64>> {
        Some(match &self.state {
            State::Leader => {
                let leader = self.totals.leader();
                (0..self.totals.len()).map(|expert| f64::from(expert == leader)).collect()
            }
            State::Weights(weights) => weights.probabilities(&self.totals),
            State::Share(share) => share.log_p.iter().map(|log| log.exp()).collect(),
            State::Regularised(kind, rate) => kind.minimise(&self.totals.lags(*rate)),
            State::Perturbed(noise, rate) => noise.smooth(&self.totals.lags(*rate)).gradient,
            State::Sampled(_) | State::Resampled(_) => return None,
        })
    }

    /// The losses read so far. Those of a resampled past count as their expected number.
    pub fn work(&self) -> Work {
        Work::terms(self.terms)
    }
}

/// The place of the least value. A tie goes to the first.
#[doc(hidden)]
pub fn first_least(values: impl Iterator<Item = f64>) -> usize {
    let better = |best: (usize, f64), next: (usize, f64)| if next.1 < best.1 { next } else { best };
    values.enumerate().fold((0, f64::INFINITY), better).0
}

/// How far each gain is behind the best, and the best.
fn lags_of(gains: &[f64]) -> Result<(Vec<f64>, f64)> {
    ensure!(
        !gains.is_empty() && gains.iter().all(|g| g.is_finite()),
        "there must be gains, all finite"
    );
    let best = gains.iter().copied().fold(f64::MIN, f64::max);
    Ok((gains.iter().map(|gain| best - gain).collect(), best))
}
