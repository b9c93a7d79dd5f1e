//! The youngest restarts, carried as weights on a sample of q.

use itertools::izip;
use shiftbench_base::lanes::{Lanes, sum};
use shiftbench_base::simd::{Aligned, dot};
use shiftbench_base::{Result, Rng, Work};
use statrs::statistics::Statistics;

use super::cohort::{Cohort, EVENNESS, Evaluation};
use super::context::Context;
use super::proposing::joined;
use crate::learners::Blends;
use crate::learners::weighted_points::{Tilt, WeightedPoints, systematic};

const MAX_EXPOSURE: f64 = 2.0;

/// Every round adds α·q to its weights, so restarts cost no new points until those grow uneven.
/// Then it hands its cohort over, and starts another.
#[derive(Clone)]
pub(super) struct RecentRestarts {
    /// Its span of restarts is empty until the first round has been shared.
    pub cohort: Cohort,
    /// A bound on the spread of the oldest restart's log-weights. The mixture's own weights can
    /// stay even for ever while its old restarts lose, and those are the ones that win after a
    /// shift.
    exposure: f64,
    /// One for each replicate.
    pub pasts: Vec<Past>,
    blends: Blends,
}

/// Other weights on the cohort's points.
#[derive(Clone)]
pub(super) struct Past {
    /// Those under which the points represent q.
    inflow: Vec<f64>,
    /// Those under which each doubling of the round number is represented alike. The early
    /// densities are a small part of q, but they alone cover places that have never been good.
    heritage: Vec<f64>,
}

impl RecentRestarts {
    /// It takes the restarts after this round.
    pub fn new(context: &Context, round: usize, rng: &mut Rng, work: &mut Work) -> Result<Self> {
        let mut samples = context.uniform_samples(rng, work)?;
        samples.iter_mut().for_each(|sample| sample.log_mass = f64::NEG_INFINITY);
        let even = &samples[0].weights;
        Ok(Self {
            exposure: 0.0,
            pasts: vec![Past { inflow: even.clone(), heritage: even.clone() }; samples.len()],
            blends: context.rule.blends(),
            cohort: Cohort::new(round + 1..=round, samples),
        })
    }

    /// Multiplies by exp(λu) or, if that would be too much, hands over a cohort that has yet to be.
    pub fn observe(
        &mut self,
        context: &Context,
        latest: &mut Evaluation,
        rng: &mut Rng,
        work: &mut Work,
    ) -> Result<Option<Cohort>> {
        if self.cohort.restarts.is_empty() {
            return Ok(None);
        }
        let deviations = self.pasts.iter().zip(&latest.values).map(|(past, u)| past.deviation(u));
        self.exposure += context.rule.learning_rate() * deviations.mean();
        let evenness = self.pasts.iter().zip(&latest.tilts).map(|(past, tilt)| past.evenness(tilt));
        if evenness.mean() >= EVENNESS
            && self.exposure <= MAX_EXPOSURE
            && !self.cohort.is_overgrown(context)
        {
            self.cohort.apply(std::mem::take(&mut latest.tilts));
            return Ok(None);
        }
        let round = *self.cohort.restarts.end();
        if context.rule.discount().is_none() {
            let fresh = Self::new(context, round, rng, work)?;
            return Ok(Some(std::mem::replace(self, fresh).cohort));
        }
        let cohort = self.cohort.clone();
        let thin = |(past, sample): (&mut Past, &WeightedPoints)| WeightedPoints {
            log_mass: f64::NEG_INFINITY,
            ..sample.select(&past.thin(2 * context.particles, rng))
        };
        let samples = self.pasts.iter_mut().zip(&cohort.samples).map(thin).collect();
        self.cohort = Cohort::new(round + 1..=round, samples);
        self.exposure = 0.0;
        Ok(Some(cohort))
    }

    /// Adds α·qₜ, which completes pₜ₊₁. Generalized Share then adds some of that to q.
    pub fn share(&mut self, context: &Context, older: &[Cohort], round: usize, rng: &mut Rng) {
        self.cohort.restarts = *self.cohort.restarts.start()..=round + 1;
        let blend = self.blends.next().map(|logs| logs.map(f64::exp));
        for (replicate, sample, past) in izip!(0.., &mut self.cohort.samples, &mut self.pasts) {
            sample.add(context.rule.share().ln(), &past.inflow);
            let Some([newest, kept]) = blend else { continue };
            let count = (context.particles as f64 * newest).ceil();
            let older = older.iter().map(|cohort| &cohort.samples[replicate]);
            let points = draw_points(&older.chain([&*sample]).collect::<Vec<_>>(), count, rng);
            past.inflow.iter_mut().for_each(|weight| *weight *= kept);
            for point in points {
                sample.push(point.into_iter(), 0.0);
                past.inflow.push(newest / count);
                past.heritage.push(((round + 2) as f64 * count).recip());
            }
        }
    }
}

/// Points drawn systematically from the sum of some measures of total mass 1.
fn draw_points(samples: &[&WeightedPoints], count: f64, rng: &mut Rng) -> Vec<Vec<f64>> {
    let masses: Vec<f64> = samples.iter().map(|sample| sample.log_mass.exp()).collect();
    let mut points = Vec::new();
    for run in systematic(&masses, count as usize, rng).chunk_by(|a, b| a == b) {
        let chosen = systematic(&samples[run[0]].weights, run.len(), rng);
        points.extend(chosen.into_iter().map(|index| samples[run[0]].point(index).collect()));
    }
    points
}

impl Past {
    /// Keeps some of the points, and adds others that stand for these log-masses under q.
    pub fn replace(&mut self, kept: &[usize], added: &[f64]) {
        self.inflow = joined(0.0, &self.inflow, kept, added).1;
        let old = kept.iter().map(|&index| self.heritage[index]);
        self.heritage = old.chain(self.inflow[kept.len()..].iter().copied()).collect();
    }

    /// The standard deviation of a function under q.
    fn deviation(&self, values: &Aligned<Lanes>) -> f64 {
        let values = &values.as_flattened()[..self.inflow.len()];
        let mean = dot(&self.inflow, values);
        let squares = self.inflow.iter().zip(values).map(|(q, value)| q * (value - mean).powi(2));
        sum(&squares.collect::<Vec<_>>()).sqrt()
    }

    /// The effective size of some weights, as a share of that of q's.
    fn evenness(&self, tilt: &Tilt) -> f64 {
        let squares = tilt.weights().iter().zip(&self.inflow).map(|(p, q)| p * p / q.max(1e-300));
        sum(&squares.collect::<Vec<_>>()).recip()
    }

    /// Chooses `count` points to keep, half for their weight in q and half for their heritage.
    fn thin(&mut self, count: usize, rng: &mut Rng) -> Vec<usize> {
        let total = sum(&self.heritage);
        let odds: Vec<f64> =
            self.inflow.iter().zip(&self.heritage).map(|(q, h)| q + h / total).collect();
        let chosen = systematic(&odds, count, rng);
        for (weights, total) in [(&mut self.inflow, 1.0), (&mut self.heritage, total)] {
            *weights = chosen.iter().map(|&index| weights[index] / odds[index]).collect();
            let scale = total / sum(weights);
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        chosen
    }
}
