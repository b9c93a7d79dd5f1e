//! How a model predicts its largest sizes when it is fitted without them.

use itertools::Itertools;

use super::largest_of;
use crate::analysis::observations::{Group, Observations};
use crate::analysis::summary::hull;
use crate::analysis::sums::Regimes;

/// A model that misses held-out costs by less than this factor has not failed, whatever the noise.
const TOLERATED_MISS: f64 = 1.25;
/// Nor has one that is within this many standard errors. It is over 2, as many settings are tested.
const TOLERATED_ERRORS: f64 = 3.0;
/// The most held-out settings that are predicted. They are spread evenly among them all.
const MAX_POINTS: usize = 200;
/// The most by which a bend at the largest size is taken to change a power. Between sizes that are
/// close together, a step would otherwise pass for a bend of any steepness.
const MAX_BEND: f64 = 2.0;

#[derive(Debug)]
pub(super) struct HoldOut {
    /// The measured cost over the predicted one, where they differ most.
    pub worst_ratio: f64,
    pub worst_sizes: Vec<f64>,
    /// Whether some cost is more than a quarter off, and well outside its interval too.
    pub has_failed: bool,
    /// The model without the largest sizes.
    rest: Regimes,
}

impl HoldOut {
    pub fn new(observations: &Observations) -> Option<Self> {
        let [held, rest] = observations.partition(&largest_of(observations));
        let sizes = observations.size_count();
        if rest.groups.len() < sizes + 3 || (0..sizes).any(|size| rest.values(size).len() < 3) {
            return None;
        }
        let rest = Regimes::new(&rest);
        let held = held.groups.iter().rev().step_by(held.groups.len().div_ceil(MAX_POINTS));
        let points = held.clone().map(|group| group.sizes.clone()).collect_vec();
        let test = |(group, interval): (&Group, [f64; 2])| {
            let predicted = rest.log_at(&group.sizes);
            let miss = group.mean_log - predicted;
            let margin = interval[usize::from(miss > 0.0)] - predicted;
            let error = (margin / 1.96).hypot((observations.pure_variance() / group.trials).sqrt());
            let tolerated = TOLERATED_MISS.ln();
            (miss.abs() > tolerated.max(TOLERATED_ERRORS * error.min(tolerated)), miss)
        };
        let tests = held.zip(rest.log_intervals(&points)).map(test).zip(points);
        let ((has_failed, miss), worst_sizes) =
            tests.max_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.abs().total_cmp(&b.1.abs())))?;
        Some(Self { worst_ratio: miss.exp(), worst_sizes, has_failed, rest })
    }

    /// If the test failed, the interval of the log-cost at a point beyond the failure, given that
    /// the cost took a single step there or else bent for good.
    pub fn log_interval_beyond(&self, point: &[f64]) -> Option<[f64; 2]> {
        let step = Some(self.worst_ratio.ln()).filter(|_| self.has_failed)?;
        let bend_along = |size: usize| {
            let before = self.rest.observations().range(size).1;
            let failure = self.worst_sizes[size];
            let slope = (step.abs() / (failure / before).ln()).min(MAX_BEND);
            (failure > before && point[size] >= failure)
                .then(|| slope * (point[size] / failure).ln())
        };
        let bend = (0..point.len()).filter_map(bend_along).reduce(f64::max)?.copysign(step);
        let stepped = self.rest.log_intervals(&[point.to_vec()])[0].map(|end| end + step);
        Some(hull(stepped, stepped.map(|end| end + bend)))
    }
}
