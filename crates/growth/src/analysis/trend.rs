//! Whether a cost changes with its sizes at all.

use super::observations::{Noise, Observations};
use super::sums::{Power, Regression, Sum, Term};

/// The steepest slope on log axes, and the greatest rise at the largest size, of a flat cost.
const FLAT_SLOPE: f64 = 0.02;
pub(super) const FLAT_RISE: f64 = 1.2;

/// A plain product of powers with no overhead, which is a line on log axes.
pub(super) struct Trend {
    regression: Regression,
    sum: Sum,
}

impl Trend {
    pub fn new(costs: &Observations) -> Self {
        Self::in_features(costs, &|sizes| sizes.iter().map(|size| size.ln()).collect())
    }

    /// The log-cost as a line in other features of the sizes than their logarithms.
    pub fn in_features(costs: &Observations, features: &dyn Fn(&[f64]) -> Vec<f64>) -> Self {
        let rows = Vec::from_iter(costs.groups.iter().map(|group| features(&group.sizes)));
        let count = rows.first().map_or(0, Vec::len);
        let regression = Regression::new(costs, rows, vec![(f64::MIN, f64::MAX); count]);
        let sum = regression.fit(vec![Term::new(vec![Power::Free(0.0); count])]);
        Self { regression, sum }
    }

    /// The slope on log axes along one size.
    pub fn slope(&self, size: usize) -> f64 {
        self.sum.terms[0].powers[size].value()
    }

    pub fn misfit(&self) -> f64 {
        self.sum.misfit
    }

    /// There must be only one size.
    pub fn cost_at(&self, size: f64) -> f64 {
        self.regression.log_at(&self.sum, vec![size.ln()]).0.exp()
    }

    pub fn noise(&self) -> Noise {
        self.regression.noise(&self.sum)
    }

    pub fn slope_interval(&self, size: usize) -> [f64; 2] {
        self.slope_interval_with(size, self.noise())
    }

    /// The same, if the noise is known from more costs than these.
    pub fn slope_interval_with(&self, size: usize, noise: Noise) -> [f64; 2] {
        self.regression.interval(&self.sum, 0, size, noise)
    }

    /// Whether no slope can reach 0.02, and the cost at the largest value of each size is below
    /// `rise` times that at the others, with 95% confidence.
    pub fn is_flat(&self, rise: f64) -> bool {
        let observations = &self.regression.observations;
        let noise = observations.noise(observations.constant().1, 1);
        (0..observations.size_count()).all(|size| {
            let largest = observations.range(size).1;
            let [last, rest] = observations.partition(&|group| group.sizes[size] == largest);
            let margin = noise.margin(last.trials().recip() + rest.trials().recip());
            self.slope_interval(size)[1] < FLAT_SLOPE
                && last.constant().0 - rest.constant().0 + margin < rise.ln()
        })
    }
}
