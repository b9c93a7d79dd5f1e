//! The estimate of ∫ u pₜ, which scores the learner and is no part of its rule.

use shiftbench_base::simd::dot;
use shiftbench_base::{Result, Seed, SimdLevel, Work, parallel};

use super::part::{Walking, variance_of};
use super::{Cells, Restart, SCORING};
use crate::payoff::history::Window;

/// The most draws, times the square of the error. They leave a standard error of an eighth of the
/// error, times the deviation of the payoff within the cells.
const MOST_DRAWS: f64 = 64.0;
/// The share of them that is always made, and that shows how many more are worth making.
const FIRST_SHARE: f64 = 1.0 / 8.0;
/// The errors of the parts' masses give the estimate a variance that no draw removes. Draws stop at
/// this share of its mean over the rounds, where they widen the standard error of a game by 6%.
const NEGLIGIBLE: f64 = 1.0 / 8.0;
/// The points that are evaluated together, which bounds the memory.
const BATCH: usize = 512;

/// Each part's mass under pₜ, and the mean of the payoff on it.
pub(super) struct Scores(pub Vec<(f64, f64)>);

impl Scores {
    pub fn expected_payoff(&self) -> f64 {
        self.0.iter().map(|(mass, mean)| mass * mean).sum()
    }

    /// The variance of the expected payoff, over that of the logarithm of each mass.
    pub fn sensitivity(&self) -> f64 {
        let overall = self.expected_payoff();
        self.0.iter().map(|(mass, mean)| (mass * (mean - overall)).powi(2)).sum()
    }
}

/// The draws from one part.
struct Stratum<'a> {
    mass: f64,
    walking: Walking<'a>,
    count: usize,
    /// The first payoff. The sums are of differences from it, which lose no digits.
    first: Option<f64>,
    sum: f64,
    squares: f64,
    evaluating: Work,
}

impl Cells {
    /// The cold form's scores. Each part's share of the draws is in proportion to its mass.
    pub(super) fn scores(&self, payoff: &Window, seed: Seed, work: &mut Work) -> Result<Scores> {
        let parts = self.restarts.iter().flat_map(Restart::masses).filter(|&(mass, _)| mass > 0.0);
        let walkers = parallel::try_map_counting(parts, work, |(mass, part), work| {
            Ok((mass, self.walker(part, work)?))
        })?;
        SCORING.run_counting(work, |work| {
            let mut strata =
                parallel::map(walkers.iter().enumerate(), |(index, (mass, walker))| {
                    Stratum::new(*mass, self.burnt_in(walker, seed.index(index)))
                });
            let scores = self.score(&mut strata, payoff);
            // This also frees the chains in parallel.
            let works = parallel::map(strata, |one| one.walking.chains.work() + one.evaluating);
            *work += works.into_iter().sum();
            Ok(scores)
        })
    }

    fn score(&self, strata: &mut [Stratum], payoff: &Window) -> Scores {
        let most = MOST_DRAWS / self.options.error.powi(2);
        let sweeps = 1 + self.dimension / 4;
        let draw = |strata: &mut [Stratum], total: f64| {
            Scores(parallel::map(strata, |one| (one.mass, one.draw(total, sweeps, payoff))))
        };
        let first = draw(strata, FIRST_SHARE * most);
        let within: f64 = strata.iter().map(|one| one.mass * one.variance()).sum();
        let between = (self.sensitivity + first.sensitivity()) / (self.round + 1) as f64;
        // A payoff that has been the same at every draw gives NaN, and then gets the most.
        let draws = (within / (NEGLIGIBLE * between * variance_of(self.options.error))).min(most);
        if draws > FIRST_SHARE * most { draw(strata, draws) } else { first }
    }
}

impl<'a> Stratum<'a> {
    fn new(mass: f64, walking: Walking<'a>) -> Self {
        let evaluating = Work::default();
        Self { mass, walking, count: 0, first: None, sum: 0.0, squares: 0.0, evaluating }
    }

    /// Draws until it has its share of `total` draws, and at least one. Returns their mean payoff.
    fn draw(&mut self, total: f64, sweeps: usize, payoff: &Window) -> f64 {
        let wanted = 1 + (self.mass * total) as usize;
        while self.count < wanted {
            let points = self.walking.points((wanted - self.count).min(BATCH), sweeps);
            let (mut values, work) = payoff.evaluate(&points.blocks, SimdLevel::best());
            let values = &mut values.as_flattened_mut()[..points.len()];
            let first = *self.first.get_or_insert(values[0]);
            values.iter_mut().for_each(|value| *value -= first);
            self.count += values.len();
            self.sum += values.iter().sum::<f64>();
            self.squares += dot(values, values);
            self.evaluating += work;
        }
        self.first.unwrap_or_default() + self.sum / self.count as f64
    }

    fn variance(&self) -> f64 {
        let count = self.count as f64;
        (self.squares - self.sum.powi(2) / count) / (count - 1.0).max(1.0)
    }
}
