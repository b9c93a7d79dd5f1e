//! A mean and its interval.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// The 97.5% point of Student's t.
pub(super) fn t_quantile(freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |t| t.inverse_cdf(0.975))
}

/// The mean of some repetitions, with a 95% interval if there are two or more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub mean: f64,
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    pub fn of(values: &[f64]) -> Option<Self> {
        let (count, mean) = (values.len() as f64, values.mean());
        let margin =
            (count > 1.0).then(|| t_quantile(count - 1.0) * values.std_dev() / count.sqrt());
        (count > 0.0).then_some(Self { mean, interval: margin.map(|m| [mean - m, mean + m]) })
    }

    /// The same for a cost, whose noise is multiplicative: the interval stays positive.
    pub fn of_cost(values: &[f64]) -> Option<Self> {
        let Self { mean, interval } = Self::of(values)?;
        let ratio = interval.map(|[_, high]| ((high - mean) / mean).exp());
        if values.iter().all(|&value| value > 0.0) {
            return Some(Self { mean, interval: ratio.map(|ratio| [mean / ratio, mean * ratio]) });
        }
        Some(Self { mean, interval })
    }
}
