//! The particle system: several replicates that keep to one schedule.
//!
//! Sequential Monte Carlo estimates weights without bias only if its schedule is fixed: when to
//! resample, how far to temper, and how to move. A replicate that chose those from its own points
//! would have a bias of order 1/particles, the same in every replicate and so invisible in their
//! spread. Each choice is therefore made once, from the mean over all replicates, which divides
//! that bias by their number. Their points, weights and random numbers stay apart.

use rayon::prelude::*;
use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::{Result, Rng, Seed, Work, ensure};
use statrs::statistics::Statistics;

use super::cohort::{Cohort, EVENNESS, Evaluation};
use super::context::Context;
use super::proposing::Proposer;
use super::recent_restarts::RecentRestarts;
use super::region::Region;
use super::rejuvenation::Rejuvenation;
use super::uniform_regions::UniformRegions;
use crate::learners::weighted_points::{Tilt, WeightedPoints, systematic};
use crate::learners::{Round, Rule};
use crate::payoff::history::Window;

/// A round is taken in at most this many parts. Each about doubles the last, in few dimensions.
const MAX_PARTS: usize = 2_000;

/// With fewer coordinates than this in a cohort, a round is too short to share among threads.
const PARALLEL_SIZE: usize = 1 << 13;

#[derive(Clone)]
pub(super) struct Population {
    /// Oldest first.
    cohorts: Vec<Cohort>,
    /// `None` if nothing is shared.
    recent: Option<RecentRestarts>,
    /// For each replicate, ln Z of each round so far. They define the density that moves preserve.
    log_weights: Vec<Vec<f64>>,
    pub work: Work,
}

impl Population {
    pub fn new(context: &Context, seed: Seed) -> Result<Self> {
        let mut rng = seed.rng();
        let mut work = Work::default();
        let samples = context.uniform_samples(&mut rng, &mut work)?;
        let shares = context.rule.share() > 0.0;
        let recent = shares.then(|| RecentRestarts::new(context, 0, &mut rng, &mut work));
        Ok(Self {
            cohorts: vec![Cohort::new(0..=0, samples)],
            recent: recent.transpose()?,
            log_weights: vec![Vec::new(); context.replicates],
            work,
        })
    }

    /// The recent restarts come last.
    pub fn cohorts(&self) -> impl Iterator<Item = &Cohort> + Clone {
        self.cohorts.iter().chain(self.recent.iter().map(|recent| &recent.cohort))
    }

    fn samples(&self, replicate: usize) -> impl Iterator<Item = &WeightedPoints> + Clone {
        self.cohorts().map(move |cohort| &cohort.samples[replicate])
    }

    fn log_mass(&self, replicate: usize) -> f64 {
        log_sum_exp(self.samples(replicate).map(|sample| sample.log_mass))
    }

    pub fn draw(&self, replicate: usize, rng: &mut Rng) -> Vec<f64> {
        let samples: Vec<_> = self.samples(replicate).collect();
        let sample = samples[draw_index(samples.iter().map(|sample| sample.log_mass), rng)];
        sample.point(systematic(&sample.weights, 1, rng)[0]).collect()
    }

    /// The mean over the replicates of the logarithm of the total mass. It is 0 but for what has
    /// been found since the last round.
    pub fn log_excess(&self) -> f64 {
        (0..self.log_weights.len()).map(|replicate| self.log_mass(replicate)).mean()
    }

    /// The weight that lies in a region.
    pub fn share_of(&self, region: &Region) -> f64 {
        self.cohorts().map(|cohort| cohort.mass() * region.holding(cohort).share).sum()
    }

    /// The weight of the cohorts whose points have never moved.
    pub fn unmoved_share(&self) -> f64 {
        self.cohorts().filter(|cohort| !cohort.has_moved).map(Cohort::mass).sum::<f64>().min(1.0)
    }

    pub fn log_weights(&self) -> &[Vec<f64>] {
        &self.log_weights
    }

    /// Lets `search` propose points for each cohort in turn.
    pub fn explore(
        &mut self,
        context: &Context,
        regions: &mut UniformRegions,
        rng: &mut Rng,
        mut search: impl FnMut(&mut Proposer, &mut Cohort) -> Result<()>,
    ) -> Result<()> {
        let rejuvenation =
            Rejuvenation { context, log_weights: &self.log_weights, rng, work: &mut self.work };
        let mut proposer = Proposer { rejuvenation, regions, past: None };
        self.cohorts.iter_mut().try_for_each(|cohort| search(&mut proposer, cohort))?;
        match &mut self.recent {
            Some(recent) if !recent.cohort.restarts.is_empty() => {
                proposer.past = Some(&mut recent.pasts);
                search(&mut proposer, &mut recent.cohort)
            }
            _ => Ok(()),
        }
    }

    /// The latest payoff on each cohort, unless it must be refused.
    pub fn evaluate(&self, context: &Context, latest: &Window) -> Result<Vec<Evaluation>> {
        let rate = context.rule.learning_rate();
        let evaluate = |cohort: &&Cohort| {
            let (values, work) = cohort.evaluate(latest, context.simd);
            let first = values[0][0][0];
            let most = Rule::MAX_SWING / rate;
            let each = values.iter().flat_map(|values| values.as_flattened());
            ensure!(
                each.fold(true, |all, value| all & ((value - first).abs() <= most)),
                "lambda times the payoffs' range is past the limit of 1e9"
            );
            Ok(Evaluation { tilts: cohort.tilt(rate, &values, context.simd), values, work })
        };
        let cohorts: Vec<_> = self.cohorts().collect();
        let size = context.replicates * context.particles * context.dimension();
        let evaluations = if size < PARALLEL_SIZE {
            cohorts.iter().map(evaluate).collect()
        } else {
            cohorts.par_iter().map(evaluate).collect()
        };
        latest.check().and(evaluations)
    }

    /// Moves on to the next density, and returns each replicate's estimate of the round.
    pub fn update(
        &mut self,
        context: &Context,
        latest: &Window,
        evaluations: Vec<Evaluation>,
        rng: &mut Rng,
    ) -> Result<Vec<Round>> {
        let payoff = |replicate| self.expected_payoff(replicate, &evaluations);
        let payoffs: Vec<f64> = (0..context.replicates).map(payoff).collect();
        self.work += evaluations.iter().map(|evaluation| evaluation.work).sum();
        self.reweight(context, latest, evaluations, rng)?;
        self.merge_cohorts(context, rng)?;
        let round = |(replicate, expected_payoff)| Round {
            expected_payoff,
            log_weight: self.log_mass(replicate),
        };
        let rounds: Vec<_> = payoffs.into_iter().enumerate().map(round).collect();
        self.share(context, &rounds, rng);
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

    fn reweight(
        &mut self,
        context: &Context,
        latest: &Window,
        mut evaluations: Vec<Evaluation>,
        rng: &mut Rng,
    ) -> Result<()> {
        if let Some(recent) = &mut self.recent {
            let own = &mut evaluations[self.cohorts.len()];
            self.cohorts.extend(recent.observe(context, own, rng, &mut self.work)?);
        }
        let mut rejuvenation =
            Rejuvenation { context, log_weights: &self.log_weights, rng, work: &mut self.work };
        for (cohort, evaluation) in self.cohorts.iter_mut().zip(evaluations) {
            temper(cohort, latest, evaluation, &mut rejuvenation)?;
        }
        Ok(())
    }

    /// A cohort may span as many rounds as have passed since its last, so O(log t) remain.
    fn merge_cohorts(&mut self, context: &Context, rng: &mut Rng) -> Result<()> {
        let round = self.log_weights[0].len();
        let can_merge = |[older, younger]: &[Cohort; 2]| {
            younger.restarts.end() - older.restarts.start() < round - younger.restarts.end()
        };
        let mut rejuvenation =
            Rejuvenation { context, log_weights: &self.log_weights, rng, work: &mut self.work };
        while let Some(index) = self.cohorts.array_windows().position(can_merge) {
            let younger = self.cohorts.remove(index + 1);
            let older = &mut self.cohorts[index];
            older.restarts = *older.restarts.start()..=*younger.restarts.end();
            older.samples.iter_mut().zip(&younger.samples).for_each(|(own, new)| own.absorb(new));
            rejuvenation.rejuvenate(older, 1.0)?;
        }
        Ok(())
    }

    /// Divides by Z, and hands the share α to the recent restarts.
    fn share(&mut self, context: &Context, rounds: &[Round], rng: &mut Rng) {
        let log_stay = (-context.rule.share()).ln_1p();
        let recent = self.recent.iter_mut().map(|recent| &mut recent.cohort);
        for cohort in self.cohorts.iter_mut().chain(recent) {
            for (sample, round) in cohort.samples.iter_mut().zip(rounds) {
                sample.log_mass += log_stay - round.log_weight;
            }
        }
        self.cohorts.retain(|cohort| cohort.samples[0].log_mass > f64::NEG_INFINITY);
        if let Some(recent) = &mut self.recent {
            recent.share(context, &self.cohorts, self.log_weights[0].len(), rng);
        }
        self.log_weights.iter_mut().zip(rounds).for_each(|(logs, new)| logs.push(new.log_weight));
    }
}

/// Multiplies a cohort by exp(λu), in as many parts as it takes to keep the weights even.
fn temper(
    cohort: &mut Cohort,
    latest: &Window,
    Evaluation { mut values, mut tilts, .. }: Evaluation,
    rejuvenation: &mut Rejuvenation,
) -> Result<()> {
    let context = rejuvenation.context;
    let rate = context.rule.learning_rate();
    let simd = context.simd;
    let enough = EVENNESS * context.particles as f64;
    let is_even = |tilts: &[Tilt]| tilts.iter().map(Tilt::effective).mean() >= enough;
    let mut left = 1.0;
    for _ in 1..MAX_PARTS {
        if is_even(&tilts) {
            break;
        }
        let shares = (1..90).map(|shrinks| left * 0.75f64.powi(shrinks));
        let mut parts = shares.map(|share| (share, cohort.tilt(share * rate, &values, simd)));
        if cohort.samples.iter().map(WeightedPoints::effective).mean() > enough
            && let Some((share, part)) = parts.find(|(_, part)| is_even(part))
        {
            cohort.apply(part);
            left -= share;
        }
        rejuvenation.rejuvenate(cohort, 1.0 - left)?;
        let (moved, work) = cohort.evaluate(latest, simd);
        latest.check()?;
        *rejuvenation.work += work;
        values = moved;
        tilts = cohort.tilt(left * rate, &values, simd);
    }
    cohort.apply(tilts);
    if cohort.is_overgrown(context) {
        rejuvenation.rejuvenate(cohort, 1.0)?;
    }
    Ok(())
}
