//! Weighs a density by annealing from the uniform one, which owes nothing to the particles.

use itertools::{Itertools, izip};
use shiftbench_base::Result;
use shiftbench_base::lanes::{LANES, Lanes};
use statrs::statistics::Statistics;

use super::cohort::{Cohort, apply, is_even, tilt};
use super::context::{Context, Resources};
use super::population::Population;
use super::target::Target;
use crate::learners::weighted_points::WeightedPoints;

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

impl Target<'_> {
    /// Turns uniform samples into samples of the density, masses and all.
    pub fn anneal(
        mut self,
        samples: &mut [WeightedPoints],
        sweeps: usize,
        resources: &mut Resources,
    ) -> Result<()> {
        let simd = self.context.simd;
        let count = samples[0].len();
        let multiply = |samples: &mut [WeightedPoints], logs: &[Vec<Lanes>]| {
            apply(samples, tilt(samples, 1.0, logs, simd));
        };
        self.coldness = 0.0;
        let mut reached = self.log_densities(samples, &mut resources.work)?;
        multiply(samples, &reached);
        for step in 1.. {
            let coldness = std::mem::replace(&mut self.coldness, 1.0);
            let rest = less(self.log_densities(samples, &mut resources.work)?, &reached);
            let is_even = |&share: &f64| is_even(&tilt(samples, share, &rest, simd), count);
            let share = (0..120).map(|shrinks| 0.75f64.powi(shrinks)).find(is_even).unwrap_or(1.0);
            if share == 1.0 || step == MAX_STEPS {
                multiply(samples, &rest);
                break;
            }
            self.coldness = coldness + share * (1.0 - coldness);
            multiply(samples, &less(self.log_densities(samples, &mut resources.work)?, &reached));
            self.renew(samples, count, sweeps, resources)?;
            reached = self.log_densities(samples, &mut resources.work)?;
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
    resources: &mut Resources,
) -> Result<Option<f64>> {
    let rounds = context.history.rounds;
    let mean = |round: usize| context.log_weights.iter().map(|logs| logs[round]).mean();
    let log_weights = [(0..rounds).map(mean).collect_vec()];
    let restarts = 0..=if context.rule.share() > 0.0 { rounds } else { 0 };
    let mut excess = 0.0;
    for (points, sweeps) in WITNESS_TRIES {
        let mut samples = [context.uniform(points, resources.seed(), &mut resources.work)?];
        let mut target = Target::new(context, &restarts);
        target.log_weights = &log_weights;
        target.anneal(&mut samples, sweeps, resources)?;
        excess = samples[0].log_mass - population.log_excess();
        if excess < DISAGREEMENT {
            return Ok(None);
        }
    }
    Ok(Some(excess))
}

/// Anneals a whole cohort afresh, and takes the result if it has clearly more weight.
pub(super) fn restore(
    context: &Context,
    cohort: &mut Cohort,
    resources: &mut Resources,
) -> Result<()> {
    let mut samples = context.uniform_samples(resources)?;
    Target::new(context, &cohort.restarts).anneal(&mut samples, SWEEPS, resources)?;
    let gains = samples.iter().zip(&cohort.samples).map(|(new, old)| new.log_mass - old.log_mass);
    if gains.mean() > 0.5 * DISAGREEMENT {
        cohort.samples = samples;
        cohort.explored.clear();
    }
    Ok(())
}
