//! Chooses the setting to try next, and for how many trials.

use rand::RngExt;
use shiftbench_base::{Rng, Seed};

use super::process::{Belief, CAPACITY, Process};
use super::{MAX_HORIZON, Search, place_of};
use crate::tuner::space::Tunable;

/// The number of deviations in an upper confidence bound, at a horizon of 100 in one dimension.
const OPTIMISM: f64 = 2.4;
/// It grows as this power of the logarithm of the horizon.
const OPTIMISM_GROWTH: f64 = 0.27;
/// It falls as this power of the dimension, since most of a large box can never be explored.
const OPTIMISM_DECAY: f64 = 0.059;
/// Doubt earns its bonus only as far as this share of the horizon could resolve it.
const RESOLVING_SHARE: f64 = 0.22;
/// The bonus, in deviations, of an earlier regime's favourite that this regime has yet to try.
const FAVOURITE_BONUS: f64 = 0.92;
/// The share of trials that are probes is this number over a power of the horizon.
const PROBE_RATE: f64 = 0.13;
/// That power.
const PROBE_DECAY: f64 = 0.3;
/// The share of probes falls as this power of the dimension.
const PROBE_THINNING: f64 = 0.27;
/// A probe is this many times as optimistic as another choice.
const PROBE_OPTIMISM: f64 = 3.0;
/// A setting is held for this share of the trials that it has had, which saves fits.
const HOLD_SHARE: f64 = 0.25;
/// That adds at most this many trials.
const MAX_HOLD: usize = 30;
/// A setting is held for at least this multiple of the ratio of noise to signal.
const NOISE_HOLD: f64 = 0.25;
/// It is held for this many more, at a horizon of 100.
const LEAST_HOLD: f64 = 0.058;
/// Both grow as this power of the horizon.
const HOLD_GROWTH: f64 = 0.11;
/// New sites cost one more deviation once a regime has made this many times the root of the horizon.
/// So a search that outgrows its memory cannot go round in circles.
const NOVELTY_BUDGET: f64 = 2.7;
/// A new site loses this many deviations for each face of the box that it lies on. Faces are the furthest from the
/// data, but a trial there teaches the least, and users put their bounds beyond what they expect.
const EDGE_COST: f64 = 2.0;
/// That cost falls as this power of the horizon, so that a best setting on a face is found in time.
const EDGE_DECAY: f64 = 0.14;
/// It falls as this power of the dimension.
const EDGE_THINNING: f64 = 0.26;
/// A new site must beat the known ones by this many deviations of the signal.
const NEW_SITE_COST: f64 = 0.012;
/// An outcome that is still out is presumed to fall this many deviations short of its mean.
const PESSIMISM: f64 = 0.41;
/// The greatest deviation of a step from the leading site, as a share of the scale.
const LONGEST_STEP: f64 = 0.31;
/// The logarithm of the ratio of that to the least deviation.
const STEP_SPAN: f64 = 2.8;
/// The mean number of parameters that a step changes, besides the one that it must.
const STEP_AXES: f64 = 2.5;
/// The worth of an earlier regime's site is multiplied by this for each shift since.
const PAST_WORTH: f64 = 0.38;
/// The logarithm of a site's worth rises by this much with each deviation of its payoff.
const GOOD_WORTH: f64 = 0.19;
/// The new candidates in each choice: uniform ones, and steps from the leading site.
const CANDIDATES: [usize; 2] = [10, 16];
/// Once this many sites have all paid the same, a model has nothing to go on, and trials are uniform.
const FLAT_SITES: usize = 16;
/// The hyperparameters take a step at one choice in this many.
const CHOICES_PER_STEP: usize = 2;

impl Search {
    /// Writes the setting of the next trial.
    pub fn propose(&mut self, parameters: &[Tunable], seed: Seed, point: &mut [f64]) {
        if self.held.1 == 0 {
            self.choose(parameters, &mut seed.rng());
        }
        self.held.1 -= 1;
        point.copy_from_slice(&self.held.0);
    }

    /// The setting being tried, or a uniform one before there is any.
    pub fn peek(&self, parameters: &[Tunable], rng: &mut Rng) -> Vec<f64> {
        if self.held.0.is_empty() { uniform_point(parameters, rng) } else { self.held.0.clone() }
    }

    /// The trials that it takes for a site's mean to say anything.
    pub(super) fn least_hold(&self) -> f64 {
        let ratio =
            if self.scale.signal > 0.0 { self.scale.noise / self.scale.signal } else { 0.0 };
        let horizon = self.horizon();
        let extra = (NOISE_HOLD * ratio + LEAST_HOLD) * (horizon / 100.0).powf(HOLD_GROWTH);
        1.0 + extra.min(horizon.sqrt())
    }

    fn choose(&mut self, parameters: &[Tunable], rng: &mut Rng) {
        if self.fences.is_flat() && self.sites.len() >= FLAT_SITES {
            self.held = (uniform_point(parameters, rng), 1);
            return;
        }
        let process = self.fit(parameters);
        self.choices += 1;
        if self.choices.is_multiple_of(CHOICES_PER_STEP) && self.scale.signal > 0.0 {
            process.improve(&mut self.shape);
        }
        let is_probe = self.probe_credit >= self.least_hold();
        let (point, belief) = self.most_promising(parameters, &process, is_probe, rng);
        let is_new = self.sites.iter().all(|site| site.point != point);
        if is_new && self.size() >= CAPACITY {
            self.drop_a_site(&process);
        }
        let index = self.site_at(&point);
        self.sites[index].presumed = belief.mean - PESSIMISM * belief.variance.sqrt();

        let earned = (HOLD_SHARE * self.sites[index].outcomes as f64).min(MAX_HOLD as f64);
        let hold = (self.least_hold() + earned).floor();
        let thinning = (parameters.len() as f64).powf(PROBE_THINNING);
        let rate = PROBE_RATE / self.horizon().powf(PROBE_DECAY) / thinning;
        self.probe_credit += if is_probe { -hold } else { rate * hold };
        self.novelty = self.novelty * (-hold / MAX_HORIZON as f64).exp() + f64::from(is_new);
        self.held = (point, hold as usize);
    }

    /// The site whose payoff is surest to be high, of those that have an outcome.
    pub(super) fn leader(&self, process: &Process) -> Option<usize> {
        let bound = |&index: &usize| {
            let Belief { mean, variance } = process.at_reading(index);
            mean - variance.sqrt()
        };
        self.told().max_by(|a, b| bound(a).total_cmp(&bound(b)))
    }

    fn told(&self) -> impl Iterator<Item = usize> {
        (0..self.sites.len()).filter(|&index| self.sites[index].outcomes > 0)
    }

    /// The candidate with the greatest upper confidence bound. A probe considers only uniform
    /// points, so it can find a peak that the model has no reason to expect.
    fn most_promising(
        &self,
        parameters: &[Tunable],
        process: &Process,
        is_probe: bool,
        rng: &mut Rng,
    ) -> (Vec<f64>, Belief) {
        let horizon = self.horizon();
        let optimism = OPTIMISM * (horizon.ln() / 100f64.ln()).powf(OPTIMISM_GROWTH)
            / (parameters.len() as f64).powf(OPTIMISM_DECAY)
            * if is_probe { PROBE_OPTIMISM } else { 1.0 };
        let ratio = self.scale.noise / self.scale.signal.max(f64::MIN_POSITIVE);
        let blur = ratio / (RESOLVING_SHARE * horizon) + f64::EPSILON;
        let bound =
            |Belief { mean, variance }| mean + optimism * variance / (variance + blur).sqrt();

        let mut best = (Vec::new(), Belief { mean: 0.0, variance: 0.0 });
        let mut highest = f64::NEG_INFINITY;
        for index in self.told().filter(|_| !is_probe) {
            let belief = process.at_reading(index);
            if bound(belief) > highest {
                highest = bound(belief);
                best = (self.sites[index].point.clone(), belief);
            }
        }
        let cost = NEW_SITE_COST + (self.novelty / NOVELTY_BUDGET).powi(2) / horizon;
        let edge_cost = EDGE_COST * (horizon / 100.0).powf(-EDGE_DECAY)
            / (parameters.len() as f64).powf(EDGE_THINNING);
        let mut consider = |point: Vec<f64>, bonus: f64| {
            let place = place_of(parameters, &point);
            let bonus = bonus - edge_cost * edginess(parameters, &place);
            let score = |belief: Belief| bound(belief) + bonus * belief.variance.sqrt() - cost;
            if let Some(belief) = process.at(&place, self.regime, &|belief| score(belief) > highest)
            {
                highest = score(belief);
                best = (point, belief);
            }
        };
        for _ in 0..CANDIDATES[0] {
            consider(uniform_point(parameters, rng), 0.0);
        }
        if let Some(leader) = self.leader(process).filter(|_| !is_probe) {
            for point in &self.favourites {
                if self.sites.iter().all(|site| site.point != *point) {
                    consider(point.clone(), FAVOURITE_BONUS);
                }
            }
            for _ in 0..CANDIDATES[1] {
                consider(step_from(parameters, &self.sites[leader].point, rng), 0.0);
            }
        }
        best
    }

    /// Forgets the site that matters least.
    fn drop_a_site(&mut self, process: &Process) {
        let worth = |index: usize| {
            let shifts = (self.regime - process.readings[index].regime) as f64;
            let goodness = GOOD_WORTH * process.at_reading(index).mean;
            process.worth(index) * (goodness + shifts * PAST_WORTH.ln()).exp()
        };
        let leader = self.leader(process);
        let others = (0..self.size()).filter(|&index| Some(index) != leader);
        let least = others.map(|index| (worth(index), index)).min_by(|a, b| a.0.total_cmp(&b.0));
        match least {
            Some((_, index)) if index < self.sites.len() => _ = self.sites.remove(index),
            Some((_, index)) => _ = self.past.remove(index - self.sites.len()),
            None => {}
        }
    }
}

/// It is 0 at the centre of the box, and grows steeply near the faces.
fn edginess(parameters: &[Tunable], place: &[f64]) -> f64 {
    let ordered = parameters.iter().zip(place).filter(|(parameter, _)| !parameter.is_choice());
    ordered.map(|(_, x)| (2.0 * x - 1.0).powi(4)).sum::<f64>()
}

pub(super) fn uniform_point(parameters: &[Tunable], rng: &mut Rng) -> Vec<f64> {
    parameters.iter().map(|parameter| parameter.number_at(rng.random())).collect()
}

/// Changes a few of a point's parameters, by a step of random length.
fn step_from(parameters: &[Tunable], point: &[f64], rng: &mut Rng) -> Vec<f64> {
    let deviation = LONGEST_STEP * (-STEP_SPAN * rng.random::<f64>()).exp();
    let certain = rng.random_range(0..point.len());
    let mut stepped = point.to_vec();
    for (axis, (x, parameter)) in stepped.iter_mut().zip(parameters).enumerate() {
        if axis == certain || rng.random::<f64>() * (point.len() as f64) < STEP_AXES {
            let step = deviation * rng.sample::<f64, _>(rand_distr::StandardNormal);
            let fraction =
                if parameter.is_choice() { rng.random() } else { parameter.fraction_of(*x) + step };
            *x = parameter.number_at(fraction);
        }
    }
    stepped
}
