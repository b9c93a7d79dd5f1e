//! A prediction that was frozen on smaller sizes, beside what was then measured.

use shiftbench_base::{Result, t_quantile};
use statrs::statistics::Statistics;

use super::Estimate;
use super::observations::Observations;
use crate::readable::place;

/// A prediction at sizes that were not fitted, beside the cost that was then measured there.
#[derive(Clone, Debug)]
pub struct Forecast {
    /// The names of the sizes.
    pub names: Vec<String>,
    /// The value of each size.
    pub sizes: Vec<f64>,
    /// The cost that the frozen model predicts.
    pub predicted: f64,
    /// Where the measured cost should lie, 95 times in 100. It allows for the doubt about the model
    /// and for the noise of the measurement.
    pub interval: [f64; 2],
    /// The geometric mean of the trials, which is what a model predicts.
    pub measured: Estimate,
}

impl Forecast {
    /// A forecast comes true if the cost lies within this factor of it.
    pub const TOLERANCE: f64 = 1.5;
    /// A claim forecasts a size that is at least this many times the largest that was fitted.
    pub const REACH: f64 = 2.0;

    /// `fitted` are the costs on which the prediction was frozen, and `costs` those at `sizes`.
    pub(super) fn new(
        names: &[String],
        sizes: &[f64],
        prediction: Estimate,
        fitted: &Observations,
        costs: &[f64],
    ) -> Result<Self> {
        let trials = Vec::from_iter(costs.iter().map(|&cost| (sizes.to_vec(), cost)));
        let own = Observations::new(&trials)?;
        let mean_log = own.groups.iter().map(|group| group.mean_log).mean();
        let margin_of = |costs: &Observations| {
            let error = (costs.pure_variance() / own.trials()).sqrt();
            (costs.scatter_freedom > 0.0).then(|| t_quantile(costs.scatter_freedom) * error)
        };
        // The interval is frozen too, so it takes its noise from the smaller sizes.
        let expected_noise = margin_of(fitted).unwrap_or(0.0);
        let predicted = prediction.mean;
        let [low, high] = prediction.interval.unwrap_or([predicted; 2]);
        let widened = |end: f64| (end / predicted).ln().hypot(expected_noise).exp();
        let margin = margin_of(&own).or(margin_of(fitted));
        Ok(Self {
            names: names.to_vec(),
            sizes: sizes.to_vec(),
            predicted,
            interval: [predicted / widened(low), predicted * widened(high)],
            measured: Estimate {
                mean: mean_log.exp(),
                interval: margin.map(|margin| [mean_log - margin, mean_log + margin].map(f64::exp)),
            },
        })
    }

    /// As "d = 16, T = 64".
    pub fn place(&self) -> String {
        place(&self.names, &self.sizes)
    }

    /// The prediction with its interval.
    pub fn estimate(&self) -> Estimate {
        Estimate { mean: self.predicted, interval: Some(self.interval) }
    }

    /// The measured cost over the predicted one.
    pub fn ratio(&self) -> f64 {
        self.measured.mean / self.predicted
    }

    /// The factor by which it missed, in either direction.
    pub fn miss(&self) -> f64 {
        self.ratio().max(self.ratio().recip())
    }

    /// Whether the measured cost is within [`Self::TOLERANCE`] of the prediction.
    pub fn came_true(&self) -> bool {
        self.miss() <= Self::TOLERANCE
    }

    /// Whether the measured cost lies in the interval.
    pub fn is_covered(&self) -> bool {
        (self.interval[0]..=self.interval[1]).contains(&self.measured.mean)
    }
}
