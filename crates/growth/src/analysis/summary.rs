//! A mean and its interval.

use shiftbench_base::t_quantile;
use statrs::statistics::Statistics;

/// An estimated quantity, such as the mean of some repetitions or a predicted cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The point estimate.
    pub mean: f64,
    /// Its 95% interval. Only the mean of a single repetition has none.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// The mean of some values, with Student's 95% interval if there are two or more.
    pub fn of(values: &[f64]) -> Option<Self> {
        let count = values.len() as f64;
        let mean = values.mean();
        let margin =
            (count > 1.0).then(|| t_quantile(count - 1.0) * values.std_dev() / count.sqrt());
        let interval = margin.map(|margin| [mean - margin, mean + margin]);
        (!values.is_empty()).then_some(Self { mean, interval })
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

/// The least interval that holds both of two.
pub(super) fn hull(one: [f64; 2], other: [f64; 2]) -> [f64; 2] {
    [one[0].min(other[0]), one[1].max(other[1])]
}
