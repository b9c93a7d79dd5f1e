//! The particles of one span of restarts, in every replicate.

use std::ops::{Deref, RangeInclusive};

use shiftbench_base::lanes::Lanes;
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::simd::Aligned;
use shiftbench_base::{Result, SimdLevel, Work};
use statrs::statistics::Statistics;

use super::context::{Context, Resources};
use super::past::Past;
use super::target::Target;
use crate::learners::weighted_points::{Tilt, WeightedPoints, effective_size};
use crate::payoff::history::Window;

/// A cohort is resampled before its effective size falls below this share of its points.
pub(super) const EVENNESS: f64 = 0.5;

/// A cohort is resampled when it has grown to this many times its usual number of points.
const MAX_GROWTH: usize = 4;

/// A round is taken in at most this many parts. Each about doubles the last, in few dimensions.
const MAX_PARTS: usize = 2_000;

/// The part of pₜ that last restarted in some span of rounds.
#[derive(Clone)]
pub(super) struct Cohort {
    /// The first rounds that its restarts saw. The uniform start is restart 0.
    pub restarts: RangeInclusive<usize>,
    /// One for each replicate.
    pub samples: Vec<WeightedPoints>,
    /// If these are the recent restarts, each replicate's weights under q. Otherwise empty.
    pub pasts: Vec<Past>,
    /// The numbered regions in which points have been proposed since it was last resampled.
    pub explored: Vec<usize>,
    pub has_moved: bool,
}

/// The latest payoff at each point of each replicate, and what multiplying by it would do.
pub(super) struct Evaluation {
    pub values: Vec<Aligned<Lanes>>,
    pub tilts: Vec<Tilt>,
}

impl Cohort {
    pub fn new(restarts: RangeInclusive<usize>, samples: Vec<WeightedPoints>) -> Self {
        Self { restarts, samples, pasts: Vec::new(), explored: Vec::new(), has_moved: false }
    }

    pub fn is_recent(&self) -> bool {
        !self.pasts.is_empty()
    }

    /// The mean over the replicates.
    pub fn mass(&self) -> f64 {
        self.samples.iter().map(|sample| sample.log_mass.exp()).mean()
    }

    /// The logarithm of that, even where it underflows.
    pub fn log_mass(&self) -> f64 {
        let logs = self.samples.iter().map(|sample| sample.log_mass);
        log_sum_exp(logs) - (self.samples.len() as f64).ln()
    }

    pub fn is_overgrown(&self, context: &Context) -> bool {
        self.samples.iter().any(|sample| sample.len() > MAX_GROWTH * context.particles)
    }

    /// Evaluates a payoff, and the effect of multiplying by exp(`rate` × `payoff`).
    pub fn evaluate(
        &self,
        payoff: &Window,
        rate: f64,
        simd: SimdLevel,
        work: &mut Work,
    ) -> Evaluation {
        let evaluate = |sample: &WeightedPoints| payoff.evaluate(&sample.blocks, simd);
        let (values, works): (Vec<_>, Vec<_>) = self.samples.iter().map(evaluate).unzip();
        *work += works.into_iter().sum();
        Evaluation { tilts: tilt(&self.samples, rate, &values, simd), values }
    }

    /// Resamples and moves the points, which have been multiplied by the share `taken` of the
    /// latest payoff.
    pub fn rejuvenate(
        &mut self,
        context: &Context,
        taken: f64,
        resources: &mut Resources,
    ) -> Result<()> {
        let mut target = Target::new(context, &self.restarts);
        target.taken = taken;
        self.explored.clear();
        self.has_moved = true;
        target.renew(&mut self.samples, context.particles, usize::MAX, resources)
    }

    /// Multiplies by exp(λu), in as many parts as it takes to keep the weights even.
    pub fn temper(
        &mut self,
        context: &Context,
        latest: &Window,
        mut evaluation: Evaluation,
        resources: &mut Resources,
    ) -> Result<()> {
        let &Context { particles, simd, .. } = context;
        let rate = context.rule.learning_rate();
        let mut left = 1.0;
        for _ in 1..MAX_PARTS {
            if is_even(&evaluation.tilts, particles) {
                break;
            }
            let effective = self.samples.iter().map(|own| effective_size(&own.weights)).mean();
            let part = |share| (share, tilt(&self.samples, share * rate, &evaluation.values, simd));
            let mut parts = (1..90).map(|shrinks| part(left * 0.75f64.powi(shrinks)));
            if effective > EVENNESS * particles as f64
                && let Some((share, tilts)) = parts.find(|(_, tilts)| is_even(tilts, particles))
            {
                apply(&mut self.samples, tilts);
                left -= share;
            }
            self.rejuvenate(context, 1.0 - left, resources)?;
            evaluation = self.evaluate(latest, left * rate, simd, &mut resources.work);
            latest.check()?;
        }
        apply(&mut self.samples, evaluation.tilts);
        if self.is_overgrown(context) {
            self.rejuvenate(context, 1.0, resources)?;
        }
        Ok(())
    }
}

/// The effect on each replicate's sample of multiplying by exp(`rate` × `values`).
pub(super) fn tilt(
    samples: &[WeightedPoints],
    rate: f64,
    values: &[impl Deref<Target = [Lanes]>],
    simd: SimdLevel,
) -> Vec<Tilt> {
    samples.iter().zip(values).map(|(sample, values)| sample.tilt(rate, values, simd)).collect()
}

pub(super) fn apply(samples: &mut [WeightedPoints], tilts: Vec<Tilt>) {
    samples.iter_mut().zip(tilts).for_each(|(sample, tilt)| sample.apply(tilt));
}

/// Whether samples that are meant to have `count` points could take these weights.
pub(super) fn is_even(tilts: &[Tilt], count: usize) -> bool {
    tilts.iter().map(|tilt| effective_size(&tilt.weights)).mean() >= EVENNESS * count as f64
}
