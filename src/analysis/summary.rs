//! A mean and its interval.

use statrs::statistics::Statistics;

use crate::base::t_quantile;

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
