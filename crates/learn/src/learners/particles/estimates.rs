//! Four ways to measure a cohort's weight in a region, each of which gives new points there.
//!
//! | From | Good when |
//! |---|---|
//! | uniform points | the density is fairly even within the region |
//! | [grafts](super::grafts) | the same is true along the axes that the region limits |
//! | chords through the cohort's points | the region is a slab, whatever the other directions do |
//! | annealing within the region | always, at many times the cost |

use std::ops::RangeInclusive;

use itertools::{Itertools, izip};
use rand::RngExt;
use rayon::prelude::*;
use shiftbench_base::lanes::LANES;
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::{Result, Rng, Seed, Work};

use super::annealing::SWEEPS;
use super::cohort::Cohort;
use super::context::Context;
use super::path::Paths;
use super::region::Region;
use super::rejuvenation::Rejuvenation;
use super::uniform_regions::Uniform;
use super::watch::{FORECAST, Look, PRESENT};
use crate::learners::weighted_points::{WeightedPoints, systematic};
use crate::payoff::history::Window;

/// The chords in each replicate of a pilot estimate.
pub(super) const PILOT_CHORDS: usize = 2;
/// An uneven estimate is usually too low, so one with this much more log-mass is preferred to it.
pub(super) const CLEARLY_MORE: f64 = 0.5;
/// An estimate is even if its effective size is this share of its tries. Less is asked of those that
/// start from particles, since most chords miss an oblique slab, and half of the grafts are light.
const EVEN_POINTS: f64 = 0.25;
const EVEN_FROM_PARTICLES: f64 = 0.1;

#[derive(Clone, Copy)]
pub(super) enum Method {
    Points,
    Grafts,
    /// It leaves out any chord along the axis that lies wholly inside the region.
    Chords {
        axis: usize,
    },
    Annealing,
}

/// A cohort's measure within a region.
pub(super) struct Estimate {
    /// For each replicate, some points and the log-mass that each stands for.
    pub draws: Vec<(WeightedPoints, Vec<f64>)>,
    /// The points that each replicate tried to draw.
    pub tries: usize,
    pub method: Method,
}

impl Estimate {
    fn logs(&self) -> impl Iterator<Item = f64> + Clone {
        self.draws.iter().flat_map(|draws| &draws.1).copied()
    }

    /// The logarithm of the mean mass.
    pub fn log_mass(&self) -> f64 {
        log_sum_exp(self.logs()) - (self.draws.len() as f64).ln()
    }

    /// What that would be if every try had been as good as the best.
    pub fn log_mass_at_best(&self) -> f64 {
        self.logs().fold(f64::NEG_INFINITY, f64::max) + (self.tries as f64).ln()
    }

    /// The logarithm of the mean mass after it has been multiplied by exp(λ × some payoffs).
    pub fn log_mass_after(&self, context: &Context, payoffs: &Window) -> f64 {
        let mut logs = Vec::new();
        for (points, own) in &self.draws {
            let (values, _) = payoffs.evaluate(&points.blocks, context.simd);
            let pairs = own.iter().zip(values.as_flattened());
            logs.extend(pairs.map(|(log, value)| log + context.rule.learning_rate() * value));
        }
        log_sum_exp(logs.into_iter()) - (self.draws.len() as f64).ln()
    }

    /// Whether its weights are even, and another estimate of the log-mass is not clearly more.
    pub fn rivals(&self, other: f64) -> bool {
        let total = log_sum_exp(self.logs());
        let squares: f64 = self.logs().map(|log| (2.0 * (log - total)).exp()).sum();
        let evenness = (squares * (self.tries * self.draws.len()) as f64).recip();
        let enough = match self.method {
            Method::Points | Method::Annealing => EVEN_POINTS,
            Method::Grafts | Method::Chords { .. } => EVEN_FROM_PARTICLES,
        };
        self.log_mass() + CLEARLY_MORE > other && evenness >= enough
    }
}

/// The density at the centre of a region.
pub(super) struct Centre {
    /// The logarithm of the mass that the region would have at that density.
    pub log_mass: f64,
    /// The logarithm of its ratio to the mean density, along the axes that the region limits.
    pub log_height: f64,
}

/// One cohort's density, laid out for measuring it in one region.
pub(super) struct Survey<'a> {
    pub region: &'a Region,
    pub window: Window<'a>,
    /// One for each replicate.
    pub paths: Vec<Paths>,
}

impl<'a> Rejuvenation<'a> {
    pub fn survey<'b>(&self, cohort: &Cohort, region: &'b Region) -> Survey<'b>
    where
        'a: 'b,
    {
        let paths = self.paths(&cohort.restarts, 1.0);
        Survey { region, window: self.context.history.window(paths[0].rounds.start), paths }
    }

    /// Importance sampling with `tries` of each replicate's uniform points.
    pub fn by_uniform_points(
        &mut self,
        survey: &Survey,
        uniform: &Uniform,
        tries: usize,
    ) -> Result<Estimate> {
        let tries = tries.min(uniform[0].len());
        let chosen = (0..tries).map(|index| index * uniform[0].len() / tries).collect_vec();
        let samples = uniform.iter().map(|sample| sample.select(&chosen)).collect_vec();
        let densities = self.log_densities(&samples, &survey.paths, &survey.window)?;
        let weigh = |(sample, densities): (WeightedPoints, Vec<[f64; LANES]>)| {
            let log_volume = sample.log_mass - (tries as f64).ln();
            (sample, densities.as_flattened()[..tries].iter().map(|l| l + log_volume).collect())
        };
        Ok(Estimate {
            draws: izip!(samples, densities).map(weigh).collect(),
            tries,
            method: Method::Points,
        })
    }

    /// Looks at a region's centre. Where terms that differ a little pile up, the weight is in a core
    /// that uniform points miss but that holds the centre.
    pub fn centre(&mut self, survey: &Survey, uniform: &Uniform) -> Result<Centre> {
        let sample = &uniform[0];
        let centre = sample.matrix().row_mean();
        let mut probes = WeightedPoints::of(centre.len(), [centre.as_slice()].into_iter(), 0.0);
        for index in 1..LANES {
            let place = |(axis, own)| if survey.region.limits(axis) { own } else { centre[axis] };
            probes.push(sample.point(index * sample.len() / LANES).enumerate().map(place), 0.0);
        }
        let logs = self.log_densities(&[probes], &survey.paths, &survey.window)?;
        let [own, around @ ..] = logs[0][0];
        let log_around = log_sum_exp(around.into_iter()) - (around.len() as f64).ln();
        Ok(Centre { log_mass: own + sample.log_mass, log_height: own - log_around })
    }

    pub fn by_annealing(
        &mut self,
        restarts: &RangeInclusive<usize>,
        region: &Region,
        uniform: &Uniform,
    ) -> Result<Estimate> {
        let tries = (self.context.particles / 4).next_multiple_of(LANES).max(uniform[0].len());
        let mut samples = uniform.iter().map(|own| own.resampled(tries, self.rng)).collect_vec();
        self.anneal(&mut samples, restarts, region, SWEEPS)?;
        let weigh = |sample: WeightedPoints| {
            let logs = sample.weights.iter().map(|weight| weight.ln() + sample.log_mass).collect();
            (sample, logs)
        };
        Ok(Estimate {
            draws: samples.into_iter().map(weigh).collect(),
            tries,
            method: Method::Annealing,
        })
    }

    /// Follows chords through `tries` of each replicate's points outside the region. The exact odds
    /// of the region on a chord, times the weight outside, estimate the weight inside without bias,
    /// even if the cohort has lost the region. The new points follow the forecast. This also
    /// returns the region's mean share of that. `None` if some replicate has no point outside.
    pub fn by_chords(
        &mut self,
        survey: &Survey,
        cohort: &Cohort,
        look: Look,
        tries: usize,
    ) -> Option<(Estimate, f64)> {
        let context = self.context;
        let seed = Seed(self.rng.random());
        let follow = |(replicate, (sample, paths))| {
            survey.follow_chords(
                context,
                sample,
                paths,
                look,
                tries,
                &mut seed.index(replicate).rng(),
            )
        };
        let samples = cohort.samples.par_iter().zip(&survey.paths).enumerate();
        let followed: Vec<Chords> = samples.map(follow).collect::<Option<_>>()?;
        *self.work += followed.iter().map(|chords| chords.work).sum();
        let forecast = followed.iter().map(|chords| chords.forecast).sum::<f64>();
        let forecast = forecast / (tries * followed.len()) as f64;
        let draws = followed.into_iter().map(|chords| (chords.points, chords.logs)).collect();
        Some((Estimate { draws, tries, method: Method::Chords { axis: look.axis } }, forecast))
    }
}

/// What one replicate's chords have found.
struct Chords {
    points: WeightedPoints,
    logs: Vec<f64>,
    /// The sum over the chords of the region's share of the forecast.
    forecast: f64,
    work: Work,
}

impl Survey<'_> {
    fn follow_chords(
        &self,
        context: &Context,
        sample: &WeightedPoints,
        paths: &Paths,
        look: Look,
        tries: usize,
        rng: &mut Rng,
    ) -> Option<Chords> {
        let Self { region, window, .. } = self;
        let outside = region.weights_outside(sample)?;
        let share: f64 = outside.iter().sum();
        let log_each = sample.log_mass + (share / tries as f64).ln();
        let starts = sample.select(&systematic(&outside, tries, rng));
        let mut found = Chords {
            points: WeightedPoints::empty(sample.dimension),
            logs: Vec::new(),
            forecast: 0.0,
            work: window.replay_work(paths.rounds.len()).times(tries.div_ceil(LANES)),
        };
        let drawn = paths.draw_each(window, &starts.blocks, rng, context.simd);
        for (index, path) in drawn.iter().enumerate().take(tries) {
            let mut point = starts.point(index).collect_vec();
            let span = context.domain.span(&point, look.axis);
            let marks = region.span(&point, look.axis);
            if marks[0].max(span[0]) >= marks[1].min(span[1]) {
                continue;
            }
            let weights = look.weights(paths.rate, paths.rounds.start, path);
            let profile = window.profile(&point, look.axis, span, &marks, &weights);
            found.work += profile.work;
            let inside = profile.between(marks);
            if inside.is_empty() || inside.len() == profile.segments.len() {
                continue;
            }
            let [log_outside, log_forecast_outside] = [PRESENT, FORECAST].map(|density| {
                let sides = [0..inside.start, inside.end..profile.segments.len()];
                log_sum_exp(sides.map(|side| profile.log_mass(density, side)).into_iter())
            });
            let (log_scale, masses) = profile.masses(FORECAST, inside.clone());
            let log_forecast = log_scale + masses.iter().sum::<f64>().ln();
            let segment = &profile.segments[inside.start + systematic(&masses, 1, rng)[0]];
            let (distance, heights) = segment.draw(FORECAST, rng);
            let log_odds = log_forecast + heights[PRESENT] - heights[FORECAST] - log_outside;
            point[look.axis] += distance;
            found.points.push(point.into_iter(), 0.0);
            found.logs.push(log_each + log_odds);
            found.forecast += (1.0 + (log_forecast_outside - log_forecast).exp()).recip();
        }
        Some(found)
    }
}
