//! Measures a cohort's weight in a region, and gives it new points there.
//!
//! Given the past Zₜ, a cohort's density can be computed at any point. So its measure within a
//! region can be estimated afresh, without bias, and the estimate takes the place of whatever points
//! it had there. From then on the new points are particles like any other.
//!
//! | From | Good when |
//! |---|---|
//! | uniform points | the density is fairly even within the region |
//! | [grafts](super::grafts) | the same is true along the axes that the region limits |
//! | chords through the cohort's points | the region is a slab, whatever the other directions do |
//! | annealing within the region | always, at many times the cost |

use itertools::{Itertools, izip};
use shiftbench_base::lanes::LANES;
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::{Result, Rng, Work, parallel};

use super::annealing::SWEEPS;
use super::cohort::Cohort;
use super::context::{Context, Resources};
use super::past::joined;
use super::region::{Holding, Region};
use super::target::Target;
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
    /// For each replicate, some points.
    pub points: Vec<WeightedPoints>,
    /// The log-mass that each of them stands for.
    pub logs: Vec<Vec<f64>>,
    /// The points that each replicate tried to draw.
    pub tries: usize,
    pub method: Method,
}

impl Estimate {
    fn logs(&self) -> impl Iterator<Item = f64> + Clone {
        self.logs.iter().flatten().copied()
    }

    /// The logarithm of the mean mass.
    pub fn log_mass(&self) -> f64 {
        log_sum_exp(self.logs()) - (self.logs.len() as f64).ln()
    }

    /// What that would be if every try had been as good as the best.
    pub fn log_mass_at_best(&self) -> f64 {
        self.logs().fold(f64::NEG_INFINITY, f64::max) + (self.tries as f64).ln()
    }

    /// The logarithm of the mean mass after it has been multiplied by exp(λ × some payoffs).
    pub fn log_mass_after(&self, context: &Context, payoffs: &Window) -> f64 {
        let mut logs = Vec::new();
        for (points, own) in self.points.iter().zip(&self.logs) {
            let (values, _) = payoffs.evaluate(&points.blocks, context.simd);
            let pairs = own.iter().zip(values.as_flattened());
            logs.extend(pairs.map(|(log, value)| log + context.rule.learning_rate() * value));
        }
        log_sum_exp(logs.into_iter()) - (self.logs.len() as f64).ln()
    }

    /// Whether its weights are even, and another estimate of the log-mass is not clearly more.
    pub fn rivals(&self, other: f64) -> bool {
        let total = log_sum_exp(self.logs());
        let squares: f64 = self.logs().map(|log| (2.0 * (log - total)).exp()).sum();
        let evenness = (squares * (self.tries * self.logs.len()) as f64).recip();
        let enough = match self.method {
            Method::Points | Method::Annealing => EVEN_POINTS,
            Method::Grafts | Method::Chords { .. } => EVEN_FROM_PARTICLES,
        };
        self.log_mass() + CLEARLY_MORE > other && evenness >= enough
    }
}

/// One region of one cohort.
pub(super) struct Survey<'a> {
    pub cohort: &'a mut Cohort,
    /// The cohort's density.
    pub target: Target<'a>,
    pub region: &'a Region,
    /// What the cohort has there now.
    pub held: Holding,
    pub resources: &'a mut Resources,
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
    /// Importance sampling with `tries` of each replicate's uniform points.
    pub fn by_uniform_points(&mut self, uniform: &Uniform, tries: usize) -> Result<Estimate> {
        let tries = tries.min(uniform[0].len());
        let chosen = (0..tries).map(|index| index * uniform[0].len() / tries).collect_vec();
        let points = uniform.iter().map(|sample| sample.select(&chosen)).collect_vec();
        let densities = self.target.log_densities(&points, &mut self.resources.work)?;
        let weigh = |(sample, densities): (&WeightedPoints, Vec<[f64; LANES]>)| {
            let log_volume = sample.log_mass - (tries as f64).ln();
            densities.as_flattened()[..tries].iter().map(|log| log + log_volume).collect()
        };
        let logs = izip!(&points, densities).map(weigh).collect();
        Ok(Estimate { points, logs, tries, method: Method::Points })
    }

    /// The log-mass that the region would have at the density of its centre. Where terms that
    /// differ a little pile up, the weight is in a core that uniform points miss but that holds the
    /// centre. `log_best` is the best estimate so far, if grafts were among those made.
    pub fn log_core(&mut self, uniform: &Uniform, log_best: Option<f64>) -> Result<f64> {
        let sample = &uniform[0];
        let centre = sample.matrix().row_mean();
        let mut probes = WeightedPoints::of(centre.len(), [centre.as_slice()].into_iter(), 0.0);
        for index in 1..LANES {
            let place = |(axis, own)| if self.region.limits(axis) { own } else { centre[axis] };
            probes.push(sample.point(index * sample.len() / LANES).enumerate().map(place), 0.0);
        }
        let logs = self.target.log_densities(&[probes], &mut self.resources.work)?;
        let [own, around @ ..] = logs[0][0];
        // Grafts know better than the centre does along the axes that the region does not limit.
        let log_height = own - (log_sum_exp(around.into_iter()) - (around.len() as f64).ln());
        Ok(log_best.map_or(own + sample.log_mass, |log_best| log_best + log_height))
    }

    pub fn by_annealing(&mut self, uniform: &Uniform) -> Result<Estimate> {
        let mut target = self.target.clone();
        self.region.sides.iter().for_each(|side| target.window.add_wall(side));
        let tries = (target.context.particles / 4).next_multiple_of(LANES).max(uniform[0].len());
        let rng = &mut self.resources.rng;
        let mut points = uniform.iter().map(|own| own.resampled(tries, rng)).collect_vec();
        target.anneal(&mut points, SWEEPS, self.resources)?;
        let weigh = |sample: &WeightedPoints| {
            sample.weights.iter().map(|weight| weight.ln() + sample.log_mass).collect()
        };
        let logs = points.iter().map(weigh).collect();
        Ok(Estimate { points, logs, tries, method: Method::Annealing })
    }

    /// Follows chords through `tries` of each replicate's points outside the region. The exact odds
    /// of the region on a chord, times the weight outside, estimate the weight inside without bias,
    /// even if the cohort has lost the region. The new points follow the forecast. This also
    /// returns the region's mean share of that. `None` if some replicate has no point outside.
    pub fn by_chords(&mut self, look: Look, tries: usize) -> Option<(Estimate, f64)> {
        let seed = self.resources.seed();
        let followed = parallel::map(0..self.cohort.samples.len(), |replicate| {
            self.follow_chords(replicate, look, tries, &mut seed.index(replicate).rng())
        });
        let followed: Vec<Chords> = followed.into_iter().collect::<Option<_>>()?;
        self.resources.work += followed.iter().map(|chords| chords.work).sum();
        let forecast = followed.iter().map(|chords| chords.forecast).sum::<f64>();
        let forecast = forecast / (tries * followed.len()) as f64;
        let (points, logs) = followed.into_iter().map(|own| (own.points, own.logs)).unzip();
        let method = Method::Chords { axis: look.axis };
        Some((Estimate { points, logs, tries, method }, forecast))
    }

    fn follow_chords(
        &self,
        replicate: usize,
        look: Look,
        tries: usize,
        rng: &mut Rng,
    ) -> Option<Chords> {
        let Self { region, target, .. } = self;
        let Target { context, window, .. } = target;
        let sample = &self.cohort.samples[replicate];
        let outside = region.weights_outside(sample)?;
        let share: f64 = outside.iter().sum();
        let log_each = sample.log_mass + (share / tries as f64).ln();
        let starts = sample.select(&systematic(&outside, tries, rng));
        let mut found = Chords {
            points: WeightedPoints::empty(sample.dimension),
            logs: Vec::new(),
            forecast: 0.0,
            work: window.replay_work(target.uncertain).times(tries.div_ceil(LANES)),
        };
        let mut paths = target.paths(replicate);
        let draw = |block| {
            paths.draw(block, rng);
            paths.chord.weights.clone()
        };
        let drawn = starts.blocks.chunks_exact(starts.dimension).map(draw).collect_vec();
        for index in 0..tries {
            let mut point = starts.point(index).collect_vec();
            let span = context.domain.span(&point, look.axis);
            let marks = region.span(&point, look.axis);
            if marks[0].max(span[0]) >= marks[1].min(span[1]) {
                continue;
            }
            let path = drawn[index / LANES].iter().map(|weights| weights[index % LANES]);
            let weights = look.weights(target.rate(), window.first, path);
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

    /// Puts an estimate in the place of the points that it stands for. If its weight `is_counted`
    /// already, the cohort's mass stays as it was.
    pub fn replace(self, estimate: Estimate, is_counted: bool) {
        let Self { cohort, target, region, held, .. } = self;
        // Chance can put a heavy point there in one replicate. If all have more, they hold a peak
        // that the estimate has missed.
        if cohort.log_mass() + held.share.ln() > estimate.log_mass() + CLEARLY_MORE {
            return;
        }
        for (replicate, points, logs) in izip!(0.., estimate.points, estimate.logs) {
            let sample = &mut cohort.samples[replicate];
            let is_out_of_reach = |index| {
                let Method::Chords { axis } = estimate.method else { return false };
                let point = sample.point(index).collect_vec();
                let [own, whole] = [region, &target.context.domain].map(|r| r.span(&point, axis));
                own[0] <= whole[0] && whole[1] <= own[1]
            };
            let flags = region.flags(sample).enumerate();
            let kept = flags.filter(|&(index, inside)| !inside || is_out_of_reach(index));
            let kept = kept.map(|(index, _)| index).collect_vec();

            let added = (log_sum_exp(logs.iter().copied()) - sample.log_mass).exp();
            let left: f64 = kept.iter().map(|&index| sample.weights[index]).sum();
            let is_rescaled = is_counted && added.max(1.0 - left) < 0.5;
            let log_scale = if is_rescaled { ((1.0 - added) / left).ln() } else { 0.0 };
            let (log_mass, weights) =
                joined(sample.log_mass + log_scale, &sample.weights, &kept, &logs);
            *sample = sample.select(&kept);
            (0..points.len()).for_each(|index| sample.push(points.point(index), 0.0));
            sample.log_mass = log_mass;
            sample.weights = weights;

            if let Some(past) = cohort.pasts.get_mut(replicate) {
                let blocks = target.paths(replicate).log_densities(&points);
                let densities = blocks.flat_map(|[own, q]| izip!(own, q));
                let added = izip!(logs, densities).map(|(log, (own, q))| log - own + q);
                past.replace(&kept, &added.collect_vec());
            }
        }
    }
}
