//! A strategy's exact probabilities, round by round, where they can be afforded.

use std::iter::{empty, once, successors};

use shiftbench_base::{Result, Seed};

use super::subsets::SubsetSums;
use super::totals::two_sum;
use super::{Forecaster, Noise, Strategy};
use crate::learners::Rule;
use crate::payoff::Losses;

/// The evaluations of a noise's law that one table may take: some seconds.
const BUDGET: f64 = 3e8;

/// The probability of playing each expert, before the first round and then after each round. They
/// end early if they would cost too much, or if a total overflows.
pub(crate) fn exact_probabilities(
    strategy: Strategy,
    losses: &Losses,
) -> Result<Box<dyn Iterator<Item = Vec<f64>> + '_>> {
    let experts = losses.experts();
    let is_costly = |noise: Noise| {
        let nodes = if matches!(noise, Noise::Frechet(_)) { 1200 } else { 400 }
            + noise.kink().map_or(0, |_| 14 * experts);
        nodes as f64 * (experts * losses.rounds().len()) as f64 > BUDGET
    };
    let strategy = match strategy {
        Strategy::Sampled | Strategy::Resampled => return Ok(Box::new(of_sampled_leader(losses))),
        Strategy::Perturbed(Noise::Gumbel, rate) if is_costly(Noise::Gumbel) => {
            Strategy::Weights(Rule::exponential(rate)?)
        }
        Strategy::Perturbed(noise, _) if is_costly(noise) => return Ok(Box::new(empty())),
        other => other,
    };
    let mut forecaster = Forecaster::new(strategy, experts, Seed(0))?;
    let first = forecaster.probabilities();
    let later = losses.rounds().map(move |round| {
        forecaster.update(round).ok()?;
        forecaster.probabilities()
    });
    Ok(Box::new(once(first).chain(later).map_while(|known| known)))
}

/// From the distribution of a sample's totals, less the first expert's.
fn of_sampled_leader(losses: &Losses) -> impl Iterator<Item = Vec<f64>> {
    let relative = |round: &[f64]| Vec::from_iter(round.iter().map(|&x| two_sum(x, -round[0])));
    let mut steps = losses.rounds().map(relative);
    let start = SubsetSums::new(losses.experts());
    successors(Some(start), move |sums| sums.with(&steps.next()?)).map(|sums| {
        let mut chances = vec![0.0; losses.experts()];
        for (sum, chance) in sums.iter() {
            let better = |best, next| if sum[next] < sum[best] { next } else { best };
            chances[(0..sum.len()).fold(0, better)] += chance;
        }
        chances
    })
}
