//! Times competing tasks in turns, so that a drifting machine slows each alike.

use std::fmt;
use std::time::Instant;

use shiftbench_base::t_quantile;

/// A ratio with its 95% interval. It prints as `1.52 [1.48, 1.57]`, to the precision asked for.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Ratio {
    /// The geometric mean of one ratio from each turn, with Student's interval for it.
    pub fn over_turns(ratios: impl IntoIterator<Item = f64>) -> Self {
        let logs: Vec<f64> = ratios.into_iter().map(f64::ln).collect();
        let turns = logs.len() as f64;
        let mean = logs.iter().sum::<f64>() / turns;
        let variance = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (turns - 1.0);
        let margin = t_quantile(turns - 1.0) * (variance / turns).sqrt();
        Self { value: mean.exp(), low: (mean - margin).exp(), high: (mean + margin).exp() }
    }

    /// The ratio and its interval under a monotone function.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        let [value, one, other] = [self.value, self.low, self.high].map(function);
        Self { value, low: one.min(other), high: one.max(other) }
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { value, low, high } = self;
        let digits = formatter.precision().unwrap_or(2);
        write!(formatter, "{value:.digits$} [{low:.digits$}, {high:.digits$}]")
    }
}

/// The wall time of a task, in seconds.
pub fn seconds(task: impl FnOnce()) -> f64 {
    let began = Instant::now();
    task();
    began.elapsed().as_secs_f64()
}

/// Each task's median time in seconds, and its time over the first task's in the same turn.
pub fn race(turns: usize, tasks: &mut [impl FnMut()]) -> Vec<(f64, Ratio)> {
    let turns: Vec<Vec<f64>> =
        (0..turns).map(|_| tasks.iter_mut().map(seconds).collect()).collect();
    let result = |task: usize| {
        let mut times: Vec<f64> = turns.iter().map(|turn| turn[task]).collect();
        times.sort_by(f64::total_cmp);
        (times[times.len() / 2], Ratio::over_turns(turns.iter().map(|turn| turn[task] / turn[0])))
    };
    (0..tasks.len()).map(result).collect()
}
