//! Weighs a density by annealing from the uniform one, which owes nothing to the particles.

use std::ops::RangeInclusive;

use itertools::{Itertools, izip};
use rand::RngExt;
use rayon::prelude::*;
use shiftbench_base::lanes::{LANES, Lanes};
use shiftbench_base::{Result, Rng, Seed, Work};
use statrs::statistics::Statistics;

use super::cohort::{Cohort, EVENNESS};
use super::context::Context;
use super::path::Paths;
use super::population::Population;
use super::region::Region;
use super::rejuvenation::{Rejuvenation, Target};
use crate::learners::weighted_points::{Tilt, WeightedPoints};
use crate::payoff::history::Window;

/// The most temperatures. Each about doubles the last in few dimensions, and d dimensions take
/// about √d times as many.
const MAX_STEPS: usize = 400;
/// The most sweeps on each set of axes at each temperature.
pub(super) const SWEEPS: usize = 4;
/// The points and the sweeps of the witness's first try, and of a second that must confirm an excess.
const WITNESS_TRIES: [(usize, usize); 2] = [(64, 1), (256, SWEEPS)];
/// The excess in the logarithm of the weight that both tries must find. Their estimates are without
/// bias, so by Markov's inequality chance passes both at most once in 20, and in practice far less.
const DISAGREEMENT: f64 = 1.5;

impl Rejuvenation<'_> {
    /// Turns uniform samples of a region into samples of a span of restarts there, masses and all.
    pub fn anneal(
        &mut self,
        samples: &mut [WeightedPoints],
        restarts: &RangeInclusive<usize>,
        region: &Region,
        sweeps: usize,
    ) -> Result<()> {
        let simd = self.context.simd;
        let count = samples[0].len();
        let is_played = self.log_weights[0].len() == self.context.history.rounds();
        let mut target =
            Target { paths: self.paths(restarts, 0.0), taken: f64::from(is_played), region };
        let window = target.window(self.context);
        let coldest = self.paths(restarts, 1.0);
        let tilts = |samples: &[WeightedPoints], share: f64, logs: &[Vec<Lanes>]| {
            samples.iter().zip(logs).map(|(s, logs)| s.tilt(share, logs, simd)).collect_vec()
        };
        let apply = |samples: &mut [WeightedPoints], logs: &[Vec<Lanes>]| {
            let tilts = tilts(samples, 1.0, logs);
            samples.iter_mut().zip(tilts).for_each(|(sample, tilt)| sample.apply(tilt));
        };

        let mut coldness = 0.0;
        let mut reached = self.log_densities(samples, &target.paths, &window)?;
        apply(samples, &reached);
        for step in 1.. {
            let rest = less(self.log_densities(samples, &coldest, &window)?, &reached);
            let is_even = |&share: &f64| {
                tilts(samples, share, &rest).iter().map(Tilt::effective).mean()
                    >= EVENNESS * count as f64
            };
            let share = (0..120).map(|shrinks| 0.75f64.powi(shrinks)).find(is_even).unwrap_or(1.0);
            if share == 1.0 || step == MAX_STEPS {
                apply(samples, &rest);
                break;
            }
            coldness += share * (1.0 - coldness);
            target.paths = self.paths(restarts, coldness);
            let part = less(self.log_densities(samples, &target.paths, &window)?, &reached);
            apply(samples, &part);
            self.renew(samples, count, &target, &window, sweeps)?;
            reached = self.log_densities(samples, &target.paths, &window)?;
        }
        Ok(())
    }

    /// For each replicate, the log-density of its paths at each of its points.
    pub fn log_densities(
        &mut self,
        samples: &[WeightedPoints],
        paths: &[Paths],
        window: &Window,
    ) -> Result<Vec<Vec<Lanes>>> {
        let simd = self.context.simd;
        let own = |(sample, paths): (&WeightedPoints, &Paths)| {
            let [own, _] = paths.log_densities(window, &sample.blocks, simd);
            own
        };
        let logs: Vec<_> = samples.par_iter().zip(paths).map(own).collect();
        *self.work += window.replay_work(window.rounds).times(logs.iter().map(Vec::len).sum());
        window.check().map(|()| logs)
    }

    /// Anneals a whole cohort afresh, and takes the result if it has clearly more weight.
    pub fn restore(&mut self, cohort: &mut Cohort) -> Result<()> {
        let mut samples = self.context.uniform_samples(self.rng, self.work)?;
        self.anneal(&mut samples, &cohort.restarts, &Region::default(), SWEEPS)?;
        let gains =
            samples.iter().zip(&cohort.samples).map(|(new, old)| new.log_mass - old.log_mass);
        if gains.mean() > 0.5 * DISAGREEMENT {
            *cohort = Cohort { samples, explored: Vec::new(), ..cohort.clone() };
        }
        Ok(())
    }
}

fn less(mut logs: Vec<Vec<Lanes>>, others: &[Vec<Lanes>]) -> Vec<Vec<Lanes>> {
    for (block, other) in izip!(logs.iter_mut().flatten(), others.iter().flatten()) {
        (0..LANES).for_each(|lane| block[lane] -= other[lane]);
    }
    logs
}

/// The independent witness. If the particles' estimates of Z were right, the density that they
/// define has the integral 1. This returns the logarithm of that integral if it is clearly more,
/// which is weight that they have missed. The history must hold no round that has yet to be played.
pub(super) fn missed_weight(
    context: &Context,
    population: &Population,
    rng: &mut Rng,
    work: &mut Work,
) -> Result<Option<f64>> {
    let each = population.log_weights();
    let mean = |round: usize| each.iter().map(|logs| logs[round]).mean();
    let log_weights = &[(0..each[0].len()).map(mean).collect_vec()];
    let restarts = 0..=if context.rule.share() > 0.0 { each[0].len() } else { 0 };
    let mut excess = 0.0;
    for (points, sweeps) in WITNESS_TRIES {
        let (sample, cost) = context.uniform_sample(points, Seed(rng.random()))?;
        *work += cost;
        let mut samples = [sample];
        let mut rejuvenation = Rejuvenation { context, log_weights, rng, work };
        rejuvenation.anneal(&mut samples, &restarts, &Region::default(), sweeps)?;
        excess = samples[0].log_mass - population.log_excess();
        if excess < DISAGREEMENT {
            return Ok(None);
        }
    }
    Ok(Some(excess))
}
