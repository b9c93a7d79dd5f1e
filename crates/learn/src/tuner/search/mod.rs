//! The default learner under bandit feedback: Bayesian optimisation that forgets.
//!
//! It keeps the mean payoff of a few dozen settings, its *sites*. It fits a Gaussian process to
//! them, and tries the setting with the greatest upper confidence bound. A detected shift ends the
//! *regime*, whose sites then count only as far as regimes have proved alike. Every quantity is
//! relative to the payoffs' own spread, so their unit and origin do not matter.
//!
//! The constants in this folder were fitted together, most by an evolution strategy, for the mean
//! score on 19 families of simulated tasks, with up to 20,000 rounds and up to 10 parameters.

mod best;
mod choosing;
mod fences;
mod process;
mod shifts;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use fences::Fences;
use itertools::Itertools;
use process::{CAPACITY, Process, Reading, Shape};
use serde::{Deserialize, Serialize};
use shiftbench_base::Work;
use shifts::Detector;

use super::space::Tunable;

/// The length that regimes are taken to have before any has ended.
const FIRST_SPACING: f64 = 130.0;
/// The weight of the latest regime in the mean of their lengths.
const SPACING_STEP: f64 = 0.22;
/// The weight of that mean in the horizon.
const SPACING_WEIGHT: f64 = 1.4;
/// The longest horizon. It keeps the learner alert, however long nothing has changed.
const MAX_HORIZON: usize = 20_000;
/// The variance by which a site's payoff may drift over one horizon, as a share of the signal's.
const DRIFT: f64 = 0.016;
/// Before any repeat, the noise is taken to be this share of the variance among sites.
const NOISE_GUESS: f64 = 0.52;
/// That guess counts for this many repeats.
const GUESS_WEIGHT: f64 = 1.1;
/// The pooled noise counts for this many repeats in a site's own.
const POOLED_WEIGHT: f64 = 9.4;
/// A change with less than this share of the signal's variance is not worth an alarm.
const NEGLIGIBLE: f64 = 0.009;
/// The signal's variance is at least this multiple of the noise's, over a power of the horizon.
/// Otherwise a flat start would end the search.
const LEAST_SIGNAL: f64 = 14.0;
/// That power.
const LEAST_SIGNAL_DECAY: f64 = 0.14;
/// Where events are rare, that floor gives way to this multiple of the squared distance from the
/// mean to the nearer extreme.
const ROOM_SHARE: f64 = 1.9;
/// This multiple of the variance of a site's mean is added to that.
const BLUR_SHARE: f64 = 1.0;
/// Where no floor applies, the signal's variance is this multiple of that among the sites.
const SIGNAL_GAIN: f64 = 0.71;
/// The signal's variance is at least this share of the square of a site's proven lead over the rest.
const PEAK_SHARE: f64 = 0.12;
/// The last regime's signal counts for this many sites.
const SIGNAL_CARRIED: f64 = 5.6;
/// It is taken to be at least this share of what the new regime's sites show.
const LEAST_CARRIED: f64 = 0.1;
/// A regime's level is expected within this many of the signal's deviations of its sites' mean.
const LEVEL_REACH: f64 = 2.4;
/// The most deviations that a reading may lie from the centre, while the scale catches up with a jump.
const MAX_VALUE: f64 = 100.0;
/// The most outcomes that a new regime takes over from before its alarm.
const RECENT: usize = 24;
/// The most regimes whose favourite setting is remembered.
const FAVOURITES: usize = 6;

/// A setting that has been proposed in this regime.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Site {
    point: Vec<f64>,
    outcomes: usize,
    mean: f64,
    /// The variance of its outcomes.
    noise: f64,
    /// The number of outcomes that the mean was worth in round `updated`.
    weight: f64,
    updated: usize,
    /// The standardised payoff that stands in for its first outcome, until that comes.
    presumed: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Outcome {
    trial: u64,
    point: Vec<f64>,
    payoff: f64,
}

/// What standardises payoffs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Scale {
    centre: f64,
    /// The variance of the mean payoff over the settings. It is 0 until two outcomes differ.
    signal: f64,
    /// The variance of an outcome about its setting's mean.
    noise: f64,
}

/// The learner, which maximises. Its fields are those of a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    sites: Vec<Site>,
    /// What is left of the sites of earlier regimes, oldest first.
    past: Vec<Reading>,
    /// The setting that each of the last regimes played most, oldest first.
    favourites: Vec<Vec<f64>>,
    recent: VecDeque<Outcome>,
    fences: Fences,
    detector: Detector,
    shape: Shape,
    scale: Scale,
    last_scale: Option<Scale>,
    rounds: usize,
    regime: usize,
    /// The rounds that came before this regime.
    regime_start: usize,
    /// Trials before this one ran in an earlier regime.
    first_trial: u64,
    /// The mean length of the last regimes.
    spacing: f64,
    /// The setting being tried, and the number of trials that it has left.
    held: (Vec<f64>, usize),
    /// The trials that are owed to probes of unknown ground.
    probe_credit: f64,
    /// The sites made in this regime, of which the oldest count less.
    novelty: f64,
    choices: usize,
    /// The entries of all the matrices that have been inverted.
    entries: usize,
}

impl Search {
    /// A start is tried first, and again after shifts, as a favourite would be.
    pub fn new(dimension: usize, start: Option<&[f64]>) -> Self {
        let mut search =
            Self { shape: Shape::new(dimension), spacing: FIRST_SPACING, ..Self::default() };
        if let Some(start) = start {
            search.site_at(start);
            search.favourites.push(start.into());
            search.held = (start.into(), 1);
        }
        search
    }

    pub fn work(&self) -> Work {
        Work::terms(self.entries)
    }

    /// The number of sites, of this regime and of earlier ones.
    fn size(&self) -> usize {
        self.sites.len() + self.past.len()
    }

    /// The number of rounds for which what is learnt now may be expected to hold.
    fn horizon(&self) -> f64 {
        let age = (self.rounds - self.regime_start) as f64;
        (1.0 + age + SPACING_WEIGHT * self.spacing).min(MAX_HORIZON as f64)
    }

    /// The variance of one outcome at a site. A few calm outcomes do not prove it below the pooled.
    fn noise_at(&self, site: &Site) -> f64 {
        let repeats = site.outcomes.saturating_sub(1) as f64;
        let excess = (site.noise - self.scale.noise).max(0.0);
        self.scale.noise + excess * repeats / (repeats + POOLED_WEIGHT)
    }

    /// The variance by which a site's payoff may have drifted since its last outcome.
    fn drift_at(&self, site: &Site) -> f64 {
        DRIFT * self.scale.signal * (self.rounds - site.updated) as f64 / self.horizon()
    }

    /// Learns from the outcome of a trial, in whatever order it comes.
    pub fn observe(&mut self, parameters: &[Tunable], trial: u64, point: &[f64], payoff: f64) {
        self.rounds += 1;
        if self.recent.len() >= RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(Outcome { trial, point: point.into(), payoff });
        if trial < self.first_trial {
            return;
        }
        if let Some(onset) = self.watch(point, payoff) {
            self.restart(parameters, onset);
        } else {
            self.absorb(point, payoff);
        }
    }

    /// Compares an outcome with the earlier ones of its setting.
    fn watch(&mut self, point: &[f64], payoff: f64) -> Option<usize> {
        let site = self.sites.iter().find(|site| site.outcomes > 0 && site.point == point)?;
        let [low, high] = self.fences.interval();
        let error = payoff.clamp(low, high) - site.mean.clamp(low, high);
        let inflation = 1.0 + site.weight.recip();
        let variance =
            self.noise_at(site) * inflation + self.drift_at(site) + NEGLIGIBLE * self.scale.signal;
        let surprise = if variance > 0.0 { error / variance.sqrt() } else { 0.0 };
        self.detector.limit_noise((high - low).powi(2));
        self.detector.watch(self.rounds, error * error / inflation, surprise, self.horizon())
    }

    /// Updates a site's mean as a Kalman filter would.
    fn absorb(&mut self, point: &[f64], payoff: f64) {
        self.fences.record(payoff);
        let [low, high] = self.fences.interval();
        let index = self.site_at(point);
        let drift = self.drift_at(&self.sites[index]);
        let site = &mut self.sites[index];
        if drift > 0.0 {
            site.weight /= 1.0 + site.weight * drift / self.scale.noise;
        }
        site.weight += 1.0;
        site.outcomes += 1;
        site.updated = self.rounds;
        if site.outcomes == 1 {
            site.mean = payoff.clamp(low, high);
            return;
        }
        site.mean = site.mean.clamp(low, high);
        let error = payoff.clamp(low, high) - site.mean;
        site.mean += error / site.weight;
        let square = error * error * (1.0 - site.weight.recip());
        let repeats = ((site.outcomes - 1) as f64).min(2.0 * site.weight);
        site.noise = (site.noise + (square - site.noise) / repeats).min((high - low).powi(2));
    }

    /// The index of a setting's site, which is added if there is none.
    fn site_at(&mut self, point: &[f64]) -> usize {
        if let Some(index) = self.sites.iter().position(|site| site.point == point) {
            return index;
        }
        // A choice that fits the model has made room already, and more wisely.
        if self.size() >= CAPACITY && !self.past.is_empty() {
            self.past.remove(0);
        } else if self.size() >= CAPACITY {
            let least = self.sites.iter().position_min_by_key(|site| site.outcomes);
            self.sites.remove(least.unwrap_or(0));
        }
        self.sites.push(Site { point: point.into(), updated: self.rounds, ..Site::default() });
        self.sites.len() - 1
    }

    /// Ends the regime, and starts the next from the outcomes since the round `onset`.
    fn restart(&mut self, parameters: &[Tunable], onset: usize) {
        let process = self.fit(parameters);
        let level = process.level(self.regime);
        let centre = self.scale.centre + level * self.scale.signal.sqrt();
        self.last_scale = Some(Scale { centre, ..self.scale });
        let told = process.readings.into_iter().zip(&self.sites).filter(|pair| pair.1.outcomes > 0);
        self.past
            .extend(told.map(|(reading, _)| Reading { value: reading.value - level, ..reading }));
        if let Some(site) = self.sites.drain(..).max_by_key(|site| site.outcomes) {
            self.favourites.retain(|point| *point != site.point);
            self.favourites.push(site.point);
            self.favourites.drain(..self.favourites.len().saturating_sub(FAVOURITES));
        }
        self.spacing += SPACING_STEP * ((self.rounds - self.regime_start) as f64 - self.spacing);
        self.regime += 1;
        self.regime_start = onset - 1;
        self.fences = Fences::default();
        self.held.1 = 0;
        self.novelty = 0.0;
        let before = self.recent.len().saturating_sub(self.rounds - self.regime_start);
        let since = self.recent.split_off(before);
        self.first_trial = since.iter().map(|outcome| outcome.trial).min().unwrap_or(0);
        since.iter().for_each(|outcome| self.absorb(&outcome.point, outcome.payoff));
    }

    /// Estimates the scale afresh. A site counts by the share of its variance that is signal.
    fn rescale(&mut self, means: &[Option<f64>]) {
        let Scale { signal, noise, .. } = self.scale;
        let mut moments = Vec::with_capacity(means.len());
        for (site, mean) in self.sites.iter().zip(means) {
            let share = if signal > 0.0 { signal / (signal + noise / site.weight) } else { 1.0 };
            moments.extend(mean.map(|mean| (share, mean, site.weight.recip())));
        }
        let Some(&(_, origin, _)) = moments.first() else { return };
        let total: f64 = moments.iter().map(|moment| moment.0).sum();
        let average = |term: &dyn Fn(f64, f64) -> f64| {
            moments.iter().map(|&(share, mean, part)| share * term(mean, part)).sum::<f64>() / total
        };
        let freedom = moments.len() as f64 - 1.0;
        let centre = origin + average(&|mean, _| mean - origin);
        let spread = average(&|mean, _| (mean - centre).powi(2)) * (1.0 + freedom.max(1.0).recip());

        // After a jump in the payoffs' scale, the old one must not linger.
        let [low, high] = self.fences.interval();
        let most = (high - low).powi(2);
        self.detector.limit_noise(most);
        let measured = self.detector.trusted;
        let guess = NOISE_GUESS * spread.max(signal.min(most));
        let noise = (measured.noise * measured.repeats + guess * GUESS_WEIGHT)
            / (measured.repeats + GUESS_WEIGHT);
        let blur = noise * average(&|_, part| part);
        let leads = moments.iter().map(|(_, mean, part)| mean - centre - (noise * part).sqrt());
        let peak = PEAK_SHARE * leads.fold(0.0, f64::max).powi(2);
        let room = ROOM_SHARE * self.fences.room_around(centre).powi(2) + blur * BLUR_SHARE;
        let least = (LEAST_SIGNAL * noise / self.horizon().powf(LEAST_SIGNAL_DECAY)).min(room);
        let mut scale =
            Scale { centre, signal: (SIGNAL_GAIN * (spread - blur)).max(peak).max(least), noise };
        if let Some(last) = self.last_scale.filter(|last| last.signal > 0.0) {
            let carried = SIGNAL_CARRIED / (SIGNAL_CARRIED + freedom);
            let earlier = last.signal.min(most).max(LEAST_CARRIED * scale.signal);
            scale.signal = scale.signal.powf(1.0 - carried) * earlier.powf(carried);
            let reach = LEVEL_REACH * scale.signal.sqrt();
            scale.centre = last.centre.clamp(centre - reach, centre + reach);
        }
        let is_flat = scale.signal < f64::MIN_POSITIVE || scale.noise < f64::MIN_POSITIVE;
        self.scale = if is_flat { Scale { centre, ..Scale::default() } } else { scale };
    }

    /// The posterior, whose first readings are those of the sites.
    fn fit(&mut self, parameters: &[Tunable]) -> Process {
        let [low, high] = self.fences.interval();
        let mean = |site: &Site| (site.outcomes > 0).then(|| site.mean.clamp(low, high));
        let means = self.sites.iter().map(mean).collect_vec();
        self.rescale(&means);
        self.entries += self.size().pow(2);
        let Scale { centre, signal, noise } = self.scale;
        let reading = |(site, mean): (&Site, Option<f64>)| {
            let (value, variance) = match mean {
                _ if signal == 0.0 => (0.0, NOISE_GUESS / site.weight.max(1.0)),
                Some(mean) => {
                    let variance = self.noise_at(site) / site.weight + self.drift_at(site);
                    ((mean - centre) / signal.sqrt(), variance / signal)
                }
                None => (site.presumed, noise / signal / self.least_hold()),
            };
            let value = value.clamp(-MAX_VALUE, MAX_VALUE);
            let variance = variance.min(MAX_VALUE * MAX_VALUE);
            let place = place_of(parameters, &site.point);
            Reading { place, regime: self.regime, value, variance }
        };
        let readings = self.sites.iter().zip(means).map(reading).chain(self.past.iter().cloned());
        Process::fit(readings.collect(), &self.shape, parameters)
    }
}

/// Where a point lies in the unit box.
fn place_of(parameters: &[Tunable], point: &[f64]) -> Vec<f64> {
    parameters.iter().zip(point).map(|(parameter, &x)| parameter.fraction_of(x)).collect()
}
