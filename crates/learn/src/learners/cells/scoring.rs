//! The estimate of ∫ u pₜ, which scores the learner and is no part of its rule.

use rayon::prelude::*;
use shiftbench_base::simd::dot;
use shiftbench_base::{Result, Seed, SimdLevel, Work};
use shiftbench_polytope::internal::Annealer;

use super::part::{Part, Walking, variance_of};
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
    width: usize,
    count: usize,
    /// The first payoff. The sums are of differences from it, which lose no digits.
    first: Option<f64>,
    sum: f64,
    squares: f64,
    evaluating: Work,
}

impl Cells {
    /// The cold form's scores. Each part's share of the draws is in proportion to its mass.
    pub(super) fn scores(&self, payoff: &Window, seed: Seed) -> Result<(Scores, Work)> {
        let prepare = |&(mass, part): &(f64, &Part)| {
            let mut work = Work::default();
            Ok(((mass, self.walker(part, &mut work)?), work))
        };
        let masses = self.restarts.iter().flat_map(Restart::masses);
        let masses: Vec<_> = masses.filter(|&(mass, _)| mass > 0.0).collect();
        let (walkers, preparing): (Vec<_>, Vec<Work>) =
            masses.par_iter().map(prepare).collect::<Result<_>>()?;
        let mut work = preparing.into_iter().sum();
        let scores =
            SCORING.run_counting(&mut work, |work| self.score(&walkers, payoff, seed, work));
        Ok((scores, work))
    }

    fn score(
        &self,
        walkers: &[(f64, Box<dyn Annealer>)],
        payoff: &Window,
        seed: Seed,
        work: &mut Work,
    ) -> Scores {
        let most = MOST_DRAWS / self.options.error.powi(2);
        let sweeps = 1 + self.dimension / 4;
        let mut strata: Vec<_> = (walkers.par_iter().enumerate())
            .map(|(index, (mass, walker))| {
                let mut stratum = Stratum::new(*mass, &**walker, seed.index(index));
                stratum.walking.chains.advance(self.burn_in());
                stratum.draw(FIRST_SHARE * most, sweeps, payoff);
                stratum
            })
            .collect();
        let scores =
            |strata: &[Stratum]| Scores(strata.iter().map(|one| (one.mass, one.mean())).collect());
        let within: f64 = strata.iter().map(|one| one.mass * one.variance()).sum();
        let between = (self.sensitivity + scores(&strata).sensitivity()) / (self.round + 1) as f64;
        // A payoff that has been the same at every draw gives NaN, and then gets the most.
        let draws = (within / (NEGLIGIBLE * between * variance_of(self.options.error))).min(most);
        if draws > FIRST_SHARE * most {
            strata.par_iter_mut().for_each(|stratum| stratum.draw(draws, sweeps, payoff));
        }
        *work += strata.iter().map(|one| one.walking.chains.work() + one.evaluating).sum();
        let scores = scores(&strata);
        strata.into_par_iter().for_each(drop);
        scores
    }
}

impl<'a> Stratum<'a> {
    fn new(mass: f64, walker: &'a dyn Annealer, seed: Seed) -> Self {
        let walking = Walking::from_centre(walker, seed);
        let (width, evaluating) = (walker.width(), Work::default());
        Self { mass, walking, width, count: 0, first: None, sum: 0.0, squares: 0.0, evaluating }
    }

    /// Draws until it has its share of `total` draws, and at least one.
    fn draw(&mut self, total: f64, sweeps: usize, payoff: &Window) {
        let wanted = 1 + (self.mass * total) as usize;
        while self.count < wanted {
            let runs = (wanted - self.count).min(BATCH).div_ceil(self.width);
            let points = self.walking.points(runs, sweeps);
            let (mut values, work) = payoff.evaluate(&points.blocks, SimdLevel::best());
            let values = &mut values.as_flattened_mut()[..points.len()];
            let first = *self.first.get_or_insert(values[0]);
            values.iter_mut().for_each(|value| *value -= first);
            self.count += values.len();
            self.sum += values.iter().sum::<f64>();
            self.squares += dot(values, values);
            self.evaluating += work;
        }
    }

    fn mean(&self) -> f64 {
        self.first.unwrap_or_default() + self.sum / self.count as f64
    }

    fn variance(&self) -> f64 {
        let count = self.count as f64;
        (self.squares - self.sum.powi(2) / count) / (count - 1.0).max(1.0)
    }
}
