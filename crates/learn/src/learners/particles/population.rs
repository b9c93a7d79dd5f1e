//! The particle system: several replicates that keep to one schedule.
//!
//! Sequential Monte Carlo estimates weights without bias only if its schedule is fixed: when to
//! resample, how far to temper, and how to move. A replicate that chose those from its own points
//! would have a bias of order 1/particles, the same in every replicate and so invisible in their
//! spread. Each choice is therefore made once, from the mean over all replicates, which divides
//! that bias by their number. Their points, weights and random numbers stay apart.
//!
//! With sharing, the last cohort holds the *recent restarts*, as weights on a sample of q. Every
//! round adds α·q to its weights, so restarts cost no new points until those grow uneven. Then it
//! becomes an ordinary cohort, and another starts.

use itertools::izip;
use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::parallel::try_map_counting;
use shiftbench_base::{Result, Rng, Work, ensure};
use statrs::statistics::Statistics;

use super::cohort::{Cohort, EVENNESS, Evaluation, apply};
use super::context::{Context, Resources};
use super::past::Past;
use super::region::Region;
use crate::learners::weighted_points::{WeightedPoints, systematic};
use crate::learners::{Blends, Round, Rule};
use crate::payoff::history::Window;

/// With fewer coordinates than this in a cohort, a round is too short to share among threads.
const PARALLEL_SIZE: usize = 1 << 13;

/// The `exposure` at which the recent restarts become an ordinary cohort.
const MAX_EXPOSURE: f64 = 2.0;

#[derive(Clone)]
pub(super) struct Population {
    /// Oldest first. The span of the recent restarts is empty until a round has been shared.
    cohorts: Vec<Cohort>,
    /// A bound on the spread of the log-weights of the oldest recent restart. The mixture's own
    /// weights can stay even for ever while its old restarts lose, and those are the ones that win
    /// after a shift.
    exposure: f64,
    blends: Blends,
}

impl Population {
    pub fn new(context: &Context, resources: &mut Resources) -> Result<Self> {
        let mut cohorts = vec![Cohort::new(0..=0, context.uniform_samples(resources)?)];
        if context.rule.share() > 0.0 {
            cohorts.push(uniform_restarts(context, resources)?);
        }
        Ok(Self { cohorts, exposure: 0.0, blends: context.rule.blends() })
    }

    /// The cohorts that have a restart.
    pub fn started(&mut self) -> impl Iterator<Item = &mut Cohort> {
        self.cohorts.iter_mut().filter(|cohort| !cohort.restarts.is_empty())
    }

    fn samples(&self, replicate: usize) -> impl Iterator<Item = &WeightedPoints> + Clone {
        self.cohorts.iter().map(move |cohort| &cohort.samples[replicate])
    }

    fn log_mass(&self, replicate: usize) -> f64 {
        log_sum_exp(self.samples(replicate).map(|sample| sample.log_mass))
    }

    pub fn draw(&self, replicate: usize, rng: &mut Rng) -> Vec<f64> {
        let samples: Vec<_> = self.samples(replicate).collect();
        samples[draw_index(samples.iter().map(|sample| sample.log_mass), rng)].draw(rng)
    }

    /// The mean over the replicates of the logarithm of the total mass. It is 0 but for what has
    /// been found since the last round.
    pub fn log_excess(&self) -> f64 {
        (0..self.cohorts[0].samples.len()).map(|replicate| self.log_mass(replicate)).mean()
    }

    /// The weight that lies in a region.
    pub fn share_of(&self, region: &Region) -> f64 {
        let weight = |cohort: &Cohort| cohort.mass() * region.holding(&cohort.samples).share;
        self.cohorts.iter().map(weight).sum()
    }

    /// The weight of the cohorts whose points have never moved.
    pub fn unmoved_share(&self) -> f64 {
        let unmoved = self.cohorts.iter().filter(|cohort| !cohort.has_moved);
        unmoved.map(Cohort::mass).sum::<f64>().min(1.0)
    }

    /// Whether any point lies in a region.
    pub fn visits(&self, region: &Region) -> bool {
        self.cohorts.iter().any(|cohort| !region.lacks(&cohort.samples, 1.0))
    }

    /// The latest payoff on each cohort, unless it must be refused.
    pub fn evaluate(
        &self,
        context: &Context,
        latest: &Window,
        work: &mut Work,
    ) -> Result<Vec<Evaluation>> {
        let rate = context.rule.learning_rate();
        let evaluate = |cohort: &Cohort, work: &mut Work| {
            let evaluation = cohort.evaluate(latest, rate, context.simd, work);
            let first = evaluation.values[0][0][0];
            let most = Rule::MAX_SWING / rate;
            let each = evaluation.values.iter().flat_map(|values| values.as_flattened());
            ensure!(
                each.fold(true, |all, value| all & ((value - first).abs() <= most)),
                "lambda times the payoffs' range is past the limit of 1e9"
            );
            Ok(evaluation)
        };
        let size = context.replicates * context.particles * context.dimension();
        let evaluations = if size < PARALLEL_SIZE {
            self.cohorts.iter().map(|cohort| evaluate(cohort, work)).collect()
        } else {
            try_map_counting(&self.cohorts, work, evaluate)
        };
        latest.check().and(evaluations)
    }

    /// Moves on to the next density, and returns each replicate's estimate of the round.
    pub fn update(
        &mut self,
        context: &Context,
        latest: &Window,
        evaluations: Vec<Evaluation>,
        resources: &mut Resources,
    ) -> Result<Vec<Round>> {
        let payoff = |replicate| self.expected_payoff(replicate, &evaluations);
        let payoffs: Vec<f64> = (0..context.replicates).map(payoff).collect();
        self.renew_recent(context, &evaluations[evaluations.len() - 1], resources)?;
        for (cohort, evaluation) in self.started().zip(evaluations) {
            if cohort.is_recent() {
                apply(&mut cohort.samples, evaluation.tilts);
            } else {
                cohort.temper(context, latest, evaluation, resources)?;
            }
        }
        self.merge_cohorts(context, resources)?;
        let round = |own| Round { expected_payoff: payoffs[own], log_weight: self.log_mass(own) };
        let rounds: Vec<_> = (0..context.replicates).map(round).collect();
        self.share(context, &rounds, &mut resources.rng);
        Ok(rounds)
    }

    fn expected_payoff(&self, replicate: usize, evaluations: &[Evaluation]) -> f64 {
        // The mass is 1, but for what exploring has just found.
        let log_mass = self.log_mass(replicate);
        let part = |(sample, evaluation): (&WeightedPoints, &Evaluation)| {
            (sample.log_mass - log_mass).exp() * sample.mean(&evaluation.values[replicate])
        };
        self.samples(replicate).zip(evaluations).map(part).sum()
    }

    /// Starts a new cohort of recent restarts, if the latest payoff is too much for the old one.
    fn renew_recent(
        &mut self,
        context: &Context,
        latest: &Evaluation,
        resources: &mut Resources,
    ) -> Result<()> {
        let has_restarts = |last: &&mut Cohort| last.is_recent() && !last.restarts.is_empty();
        let Some(recent) = self.cohorts.last_mut().filter(has_restarts) else { return Ok(()) };
        let deviations = izip!(&recent.pasts, &latest.values).map(|(past, u)| past.deviation(u));
        self.exposure += context.rule.learning_rate() * deviations.mean();
        let evenness = izip!(&recent.pasts, &latest.tilts).map(|(past, tilt)| past.evenness(tilt));
        let is_even = evenness.mean() >= EVENNESS;
        if is_even && self.exposure <= MAX_EXPOSURE && !recent.is_overgrown(context) {
            return Ok(());
        }
        let mut pasts = std::mem::take(&mut recent.pasts);
        let next = if context.rule.discount().is_none() {
            uniform_restarts(context, resources)?
        } else {
            let thin = |(past, sample): (&mut Past, &WeightedPoints)| {
                sample.select(&past.thin(2 * context.particles, &mut resources.rng))
            };
            let samples = pasts.iter_mut().zip(&recent.samples).map(thin).collect();
            next_restarts(context, samples, pasts)
        };
        self.cohorts.push(next);
        self.exposure = 0.0;
        Ok(())
    }

    /// A cohort may span as many rounds as have passed since its last, so O(log t) remain.
    fn merge_cohorts(&mut self, context: &Context, resources: &mut Resources) -> Result<()> {
        let round = context.log_weights[0].len();
        let can_merge = |[older, younger]: &[Cohort; 2]| {
            younger.restarts.end() - older.restarts.start() < round - younger.restarts.end()
        };
        while let Some(index) = self.cohorts.array_windows().position(can_merge) {
            let younger = self.cohorts.remove(index + 1);
            let older = &mut self.cohorts[index];
            older.restarts = *older.restarts.start()..=*younger.restarts.end();
            older.samples.iter_mut().zip(&younger.samples).for_each(|(own, new)| own.absorb(new));
            older.rejuvenate(context, 1.0, resources)?;
        }
        Ok(())
    }

    /// Divides by Z, and adds α·qₜ to the recent restarts, which completes pₜ₊₁. Generalized Share
    /// then adds some of that to q.
    fn share(&mut self, context: &Context, rounds: &[Round], rng: &mut Rng) {
        let log_stay = (-context.rule.share()).ln_1p();
        for cohort in &mut self.cohorts {
            for (sample, round) in cohort.samples.iter_mut().zip(rounds) {
                sample.log_mass += log_stay - round.log_weight;
            }
        }
        let Some(mut recent) = self.cohorts.pop_if(|last| last.is_recent()) else { return };
        self.cohorts.retain(|cohort| cohort.samples[0].log_mass > f64::NEG_INFINITY);
        let round = context.log_weights[0].len();
        recent.restarts = *recent.restarts.start()..=round + 1;
        let blend = self.blends.next().map(|logs| logs.map(f64::exp));
        for (replicate, sample, past) in izip!(0.., &mut recent.samples, &mut recent.pasts) {
            sample.add(context.rule.share().ln(), &past.inflow);
            let Some([newest, kept]) = blend else { continue };
            let count = (context.particles as f64 * newest).ceil();
            let older = self.cohorts.iter().map(|cohort| &cohort.samples[replicate]);
            let points = draw_points(&older.chain([&*sample]).collect::<Vec<_>>(), count, rng);
            past.inflow.iter_mut().for_each(|weight| *weight *= kept);
            for point in points {
                sample.push(point.into_iter(), 0.0);
                past.inflow.push(newest / count);
                past.heritage.push(((round + 2) as f64 * count).recip());
            }
        }
        self.cohorts.push(recent);
    }
}

/// A cohort for the restarts after the round that is to be played. It has no weight as yet.
fn next_restarts(context: &Context, mut samples: Vec<WeightedPoints>, pasts: Vec<Past>) -> Cohort {
    samples.iter_mut().for_each(|sample| sample.log_mass = f64::NEG_INFINITY);
    let round = context.log_weights[0].len();
    Cohort { pasts, ..Cohort::new(round + 1..=round, samples) }
}

/// The same, where q is uniform.
fn uniform_restarts(context: &Context, resources: &mut Resources) -> Result<Cohort> {
    let samples = context.uniform_samples(resources)?;
    let even = &samples[0].weights;
    let pasts = vec![Past { inflow: even.clone(), heritage: even.clone() }; samples.len()];
    Ok(next_restarts(context, samples, pasts))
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
