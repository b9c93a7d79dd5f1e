//! The youngest restarts, carried as weights on a sample of q.

use rand::RngExt;

use super::replicate::{Cohort, EVENNESS, Setting};
use crate::base::lanes::{Lanes, sum};
use crate::base::simd::dot;
use crate::base::{Result, Rng, Seed, Work};
use crate::learners::Blends;
use crate::learners::cloud::{Cloud, systematic};

const MAX_EXPOSURE: f64 = 2.0;

/// Every round adds α·q to its weights, so restarts cost no new points until those grow uneven.
/// Then it becomes a cohort, and another takes its place.
#[derive(Clone)]
pub(super) struct Nursery {
    pub cloud: Cloud,
    /// The first round that its oldest restart saw.
    first: usize,
    /// A bound on the spread of that restart's log-weights. The mixture's own weights can stay
    /// even for ever while its old restarts lose, and those are the ones that win after a shift.
    exposure: f64,
    /// The weights under which the points represent q.
    inflow: Vec<f64>,
    /// Weights under which each doubling of the round number is represented alike. The early
    /// densities are a small part of q, but they alone cover places that have never been good.
    heritage: Vec<f64>,
    blends: Blends,
}

impl Setting {
    pub(super) fn uniform_cloud(&self, rng: &mut Rng, work: &mut Work) -> Result<Cloud> {
        let samples = self.uniform.sample(self.particles, 16, Seed(rng.random()))?;
        *work += samples.work();
        Ok(Cloud::of(self.history.chart().dimension(), samples.points(), 0.0))
    }
}

impl Nursery {
    pub fn new(setting: &Setting, rng: &mut Rng, work: &mut Work) -> Result<Self> {
        let mut cloud = setting.uniform_cloud(rng, work)?;
        cloud.log_mass = f64::NEG_INFINITY;
        let (inflow, heritage) = (cloud.weights.clone(), cloud.weights.clone());
        Ok(Self { cloud, first: 1, exposure: 0.0, inflow, heritage, blends: setting.rule.blends() })
    }

    /// Multiplies by exp(λu) or, if that would be too much, hands over a cohort that has yet to be.
    pub fn observe(
        &mut self,
        setting: &Setting,
        values: &[Lanes],
        round: usize,
        rng: &mut Rng,
        work: &mut Work,
    ) -> Result<Option<Cohort>> {
        let tilt = self.cloud.tilt(setting.rule.learning_rate(), values, setting.simd);
        let squares = tilt.weights().iter().zip(&self.inflow).map(|(p, q)| p * p / q.max(1e-300));
        let (values, rate) =
            (&values.as_flattened()[..self.cloud.len()], setting.rule.learning_rate());
        let mean = dot(&self.inflow, values);
        let spreads = self.inflow.iter().zip(values).map(|(q, value)| q * (value - mean).powi(2));
        self.exposure += if round < self.first { 0.0 } else { rate * spreads.sum::<f64>().sqrt() };
        let is_sound = squares.sum::<f64>() * EVENNESS <= 1.0
            && self.exposure <= MAX_EXPOSURE
            && self.cloud.len() <= 4 * setting.particles;
        if is_sound || round < self.first {
            self.cloud.apply(tilt);
            return Ok(None);
        }
        let cohort = Cohort { restarts: self.first..=round, cloud: self.cloud.clone() };
        match setting.rule.discount() {
            Some(_) => self.thin(2 * setting.particles, rng),
            None => *self = Self::new(setting, rng, work)?,
        }
        (self.first, self.exposure, self.cloud.log_mass) = (round + 1, 0.0, f64::NEG_INFINITY);
        Ok(Some(cohort))
    }

    /// Adds α·qₜ, which completes pₜ₊₁. Generalized Share then adds some of that to q.
    pub fn share(&mut self, setting: &Setting, cohorts: &[&Cloud], round: usize, rng: &mut Rng) {
        self.cloud.add(setting.rule.share().ln(), &self.inflow);
        let Some([newest, kept]) = self.blends.next().map(|logs| logs.map(f64::exp)) else {
            return;
        };
        let count = (setting.particles as f64 * newest).ceil();
        let clouds = [cohorts, &[&self.cloud]].concat();
        let masses: Vec<f64> = clouds.iter().map(|cloud| cloud.log_mass.exp()).collect();
        let mut points: Vec<Vec<f64>> = Vec::new();
        for run in systematic(&masses, count as usize, rng).chunk_by(|a, b| a == b) {
            let chosen = systematic(&clouds[run[0]].weights, run.len(), rng);
            points.extend(chosen.into_iter().map(|index| clouds[run[0]].point(index).collect()));
        }
        self.inflow.iter_mut().for_each(|weight| *weight *= kept);
        for point in points {
            self.cloud.push(point.into_iter(), 0.0);
            self.inflow.push(newest / count);
            self.heritage.push(((round + 2) as f64 * count).recip());
        }
    }

    /// Keeps `count` points, half for their weight in q and half for their heritage.
    fn thin(&mut self, count: usize, rng: &mut Rng) {
        let total = sum(&self.heritage);
        let odds: Vec<f64> =
            self.inflow.iter().zip(&self.heritage).map(|(q, h)| q + h / total).collect();
        let chosen = systematic(&odds, count, rng);
        for (weights, total) in [(&mut self.inflow, 1.0), (&mut self.heritage, total)] {
            *weights = chosen.iter().map(|&index| weights[index] / odds[index]).collect();
            let scale = total / sum(weights);
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        self.cloud = self.cloud.select(&chosen);
    }
}
