//! A strategy's exact probabilities, round by round, where they can be afforded.

use shiftbench_base::{Result, Seed};

use super::subsets::SubsetSums;
use super::totals::two_sum;
use super::{Forecaster, Noise, Strategy};
use crate::learners::Rule;
use crate::payoff::Losses;

/// The evaluations of a noise's law that one table may take: some seconds.
const BUDGET: f64 = 3e8;

/// A strategy's probability of playing each expert, kept up from round to round.
#[derive(Debug)]
pub enum ExactProbabilities {
    /// A forecaster can compute them.
    Own(Box<Forecaster>),
    /// Of the losses less the first expert's.
    Sampled(SubsetSums),
    /// They would cost too much.
    Unknown,
}

impl ExactProbabilities {
    /// The probabilities before the first round of these losses.
    pub fn new(strategy: Strategy, losses: &Losses) -> Result<Self> {
        let experts = losses.experts();
        let is_costly = |noise: Noise| {
            let nodes = if matches!(noise, Noise::Frechet(_)) { 1200 } else { 400 }
                + noise.kink().map_or(0, |_| 14 * experts);
            nodes as f64 * (experts * losses.rounds().len()) as f64 > BUDGET
        };
        let strategy = match strategy {
            Strategy::Sampled | Strategy::Resampled => {
                return Ok(Self::Sampled(SubsetSums::new(experts)));
            }
            Strategy::Perturbed(Noise::Gumbel, rate) if is_costly(Noise::Gumbel) => {
                Strategy::Weights(Rule::exponential(rate)?)
            }
            Strategy::Perturbed(noise, _) if is_costly(noise) => return Ok(Self::Unknown),
            other => other,
        };
        Ok(Self::Own(Box::new(Forecaster::new(strategy, experts, Seed(0))?)))
    }

    /// Those of the next round, if they are known.
    pub fn now(&self) -> Option<Vec<f64>> {
        match self {
            Self::Own(forecaster) => forecaster.probabilities(),
            Self::Sampled(sums) => {
                let mut chances = vec![0.0; sums.iter().next()?.0.len()];
                for (sum, chance) in sums.iter() {
                    let better = |best, next| if sum[next] < sum[best] { next } else { best };
                    chances[(0..sum.len()).fold(0, better)] += chance;
                }
                Some(chances)
            }
            Self::Unknown => None,
        }
    }

    /// Sees one round's losses.
    pub fn update(&mut self, losses: &[f64]) -> Result<()> {
        *self = match std::mem::replace(self, Self::Unknown) {
            Self::Own(mut forecaster) => {
                forecaster.update(losses).map(|()| Self::Own(forecaster))?
            }
            Self::Sampled(sums) => {
                let step: Vec<_> = losses.iter().map(|&loss| two_sum(loss, -losses[0])).collect();
                sums.with(&step).map_or(Self::Unknown, Self::Sampled)
            }
            Self::Unknown => Self::Unknown,
        };
        Ok(())
    }
}
