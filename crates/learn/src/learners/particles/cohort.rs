//! The particles of one span of restarts, in every replicate.

use std::ops::RangeInclusive;

use shiftbench_base::lanes::Lanes;
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::simd::Aligned;
use shiftbench_base::{SimdLevel, Work};
use statrs::statistics::Statistics;

use super::context::Context;
use crate::learners::weighted_points::{Tilt, WeightedPoints};
use crate::payoff::history::Window;

/// A cohort is resampled before its effective size falls below this share of its points.
pub(super) const EVENNESS: f64 = 0.5;

/// A cohort is resampled when it has grown to this many times its usual number of points.
const MAX_GROWTH: usize = 4;

/// A function's value at each point, for each replicate.
pub(super) type Values = Vec<Aligned<Lanes>>;

/// The part of pₜ that last restarted in some span of rounds.
#[derive(Clone)]
pub(super) struct Cohort {
    /// The first rounds that its restarts saw. The uniform start is restart 0.
    pub restarts: RangeInclusive<usize>,
    /// One for each replicate.
    pub samples: Vec<WeightedPoints>,
    /// The numbered regions in which points have been proposed since it was last resampled.
    pub explored: Vec<usize>,
    pub has_moved: bool,
}

/// The latest payoff on one cohort, and what multiplying by all of it would do.
pub(super) struct Evaluation {
    pub values: Values,
    pub tilts: Vec<Tilt>,
    pub work: Work,
}

impl Cohort {
    pub fn new(restarts: RangeInclusive<usize>, samples: Vec<WeightedPoints>) -> Self {
        Self { restarts, samples, explored: Vec::new(), has_moved: false }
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

    /// The window's payoff at each point.
    pub fn evaluate(&self, window: &Window, simd: SimdLevel) -> (Values, Work) {
        let evaluate = |sample: &WeightedPoints| window.evaluate(&sample.blocks, simd);
        let (values, works): (Vec<_>, Vec<_>) = self.samples.iter().map(evaluate).unzip();
        (values, works.into_iter().sum())
    }

    /// The effect on each replicate of multiplying by exp(`rate` × `values`).
    pub fn tilt(&self, rate: f64, values: &Values, simd: SimdLevel) -> Vec<Tilt> {
        let pairs = self.samples.iter().zip(values);
        pairs.map(|(sample, values)| sample.tilt(rate, values, simd)).collect()
    }

    pub fn apply(&mut self, tilts: Vec<Tilt>) {
        self.samples.iter_mut().zip(tilts).for_each(|(sample, tilt)| sample.apply(tilt));
    }

    pub fn is_overgrown(&self, context: &Context) -> bool {
        self.samples.iter().any(|sample| sample.len() > MAX_GROWTH * context.particles)
    }
}
