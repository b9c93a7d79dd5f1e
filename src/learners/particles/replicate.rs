//! One independent run of the particle system.

use std::ops::RangeInclusive;

use super::mover::Mover;
use super::nursery::Nursery;
use crate::base::lanes::Lanes;
use crate::base::logs::{draw_index, log_sum_exp};
use crate::base::simd::Aligned;
use crate::base::{Result, Rng, Seed, SimdLevel, Work, ensure};
use crate::learners::cloud::{Cloud, systematic};
use crate::learners::{Round, Rule};
use crate::payoff::history::{History, Window};
use crate::sampling::Sampler;

/// A cohort is resampled before its effective size falls below this share of its points.
pub(super) const EVENNESS: f64 = 0.5;
/// A round is taken in at most this many parts. Each about doubles the last, in few dimensions.
const MAX_PARTS: usize = 2_000;

/// What the replicates share.
pub(super) struct Setting {
    pub rule: Rule,
    pub history: History,
    /// Draws from the domain, in the history's coordinates.
    pub uniform: Sampler,
    pub particles: usize,
    pub simd: SimdLevel,
}

#[derive(Clone)]
pub(super) struct Replicate {
    /// Oldest first.
    cohorts: Vec<Cohort>,
    /// `None` if nothing is shared.
    nursery: Option<Nursery>,
    /// ln Z for each round so far. They define the density that the moves preserve.
    log_weights: Vec<f64>,
    pub totals: Round,
    pub work: Work,
}

/// The part of pₜ that last restarted in some span of rounds.
#[derive(Clone)]
pub(super) struct Cohort {
    /// The first rounds that its restarts saw. The uniform start is restart 0.
    pub restarts: RangeInclusive<usize>,
    pub cloud: Cloud,
}

impl Replicate {
    pub fn new(setting: &Setting, seed: Seed) -> Result<Self> {
        let (mut rng, mut work) = (seed.rng(), Work::default());
        let first = Cohort { restarts: 0..=0, cloud: setting.uniform_cloud(&mut rng, &mut work)? };
        let nursery =
            (setting.rule.share() > 0.0).then(|| Nursery::new(setting, &mut rng, &mut work));
        let (nursery, totals) = (nursery.transpose()?, Round::default());
        Ok(Self { cohorts: vec![first], nursery, log_weights: Vec::new(), totals, work })
    }

    /// The nursery's comes last.
    fn clouds(&self) -> impl Iterator<Item = &Cloud> + Clone {
        let nursery = self.nursery.iter().map(|nursery| &nursery.cloud);
        self.cohorts.iter().map(|cohort| &cohort.cloud).chain(nursery)
    }

    pub fn draw(&self, rng: &mut Rng) -> Vec<f64> {
        let clouds: Vec<_> = self.clouds().collect();
        let cloud = clouds[draw_index(clouds.iter().map(|cloud| cloud.log_mass), rng)];
        cloud.point(systematic(&cloud.weights, 1, rng)[0]).collect()
    }

    /// The latest payoff on each cloud, unless it must be refused.
    pub fn evaluate(&self, setting: &Setting, latest: &Window) -> Result<Vec<Aligned<Lanes>>> {
        let evaluate = |cloud: &Cloud| latest.evaluate(&cloud.blocks, setting.simd).0;
        let values: Vec<_> = self.clouds().map(evaluate).collect();
        latest.check()?;
        let most = Rule::MAX_SWING / setting.rule.learning_rate();
        let is_tame = |values: &Aligned<Lanes>| {
            let first = values[0][0];
            values
                .as_flattened()
                .iter()
                .fold(true, |all, value| all & ((value - first).abs() <= most))
        };
        ensure!(
            values.iter().all(is_tame),
            "lambda times the payoffs' range is past the limit of 1e9"
        );
        Ok(values)
    }

    pub fn update(
        &mut self,
        setting: &Setting,
        latest: &Window,
        mut values: Vec<Aligned<Lanes>>,
        rng: &mut Rng,
    ) -> Result<()> {
        let (round, share) = (self.log_weights.len(), setting.rule.share());
        let mean =
            |(cloud, values): (&Cloud, &Aligned<_>)| cloud.log_mass.exp() * cloud.mean(values);
        self.totals.expected_payoff += self.clouds().zip(&values).map(mean).sum::<f64>();
        self.work += latest.replay_work(1).times(values.iter().map(|values| values.len()).sum());

        if let Some(nursery) = &mut self.nursery {
            let values = &values[self.cohorts.len()];
            self.cohorts.extend(nursery.observe(setting, values, round, rng, &mut self.work)?);
        }
        let mut mover =
            Mover { setting, log_weights: &self.log_weights, rng, work: &mut self.work };
        for (cohort, values) in self.cohorts.iter_mut().zip(&mut values) {
            cohort.observe(latest, values, &mut mover)?;
        }
        // A cohort may span as many rounds as have passed since its last, so O(log t) remain.
        let can_merge = |[older, younger]: &[Cohort; 2]| {
            younger.restarts.end() - older.restarts.start() < round - younger.restarts.end()
        };
        while let Some(index) = self.cohorts.array_windows().position(can_merge) {
            let (younger, older) = (self.cohorts.remove(index + 1), &mut self.cohorts[index]);
            older.restarts = *older.restarts.start()..=*younger.restarts.end();
            older.cloud.absorb(&younger.cloud);
            mover.rejuvenate(older, 1.0)?;
        }

        let log_weight = log_sum_exp(self.clouds().map(|cloud| cloud.log_mass));
        self.log_weights.push(log_weight);
        self.totals.log_weight += log_weight;
        let change = (-share).ln_1p() - log_weight;
        self.cohorts.iter_mut().for_each(|cohort| cohort.cloud.log_mass += change);
        self.cohorts.retain(|cohort| cohort.cloud.log_mass > f64::NEG_INFINITY);
        if let Some(nursery) = &mut self.nursery {
            nursery.cloud.log_mass += change;
            let cohorts: Vec<_> = self.cohorts.iter().map(|cohort| &cohort.cloud).collect();
            nursery.share(setting, &cohorts, round, rng);
        }
        Ok(())
    }
}

impl Cohort {
    /// Multiplies by exp(λu), in as many parts as it takes to keep the weights even.
    fn observe(
        &mut self,
        latest: &Window,
        values: &mut Aligned<Lanes>,
        mover: &mut Mover,
    ) -> Result<()> {
        let Setting { rule, particles, simd, .. } = *mover.setting;
        let (enough, mut left) = (EVENNESS * particles as f64, 1.0);
        for part in 1.. {
            let tilt = |share: f64| self.cloud.tilt(share * rule.learning_rate(), values, simd);
            let whole = tilt(left);
            if whole.effective() >= enough || part == MAX_PARTS {
                self.cloud.apply(whole);
                break;
            }
            let shares = (1..90).map(|shrinks| left * 0.75f64.powi(shrinks));
            let mut tilts = shares.map(|share| (share, tilt(share)));
            if self.cloud.effective() > enough
                && let Some((share, tilt)) = tilts.find(|(_, tilt)| tilt.effective() >= enough)
            {
                self.cloud.apply(tilt);
                left -= share;
            }
            mover.rejuvenate(self, 1.0 - left)?;
            let (moved, work) = latest.evaluate(&self.cloud.blocks, simd);
            latest.check()?;
            (*values, *mover.work) = (moved, *mover.work + work);
        }
        Ok(())
    }
}
