//! The ratio of two costs, from trials that were paired.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use shiftbench_base::{sorting, t_bound};
use statrs::statistics::Statistics;

use crate::readable::{brief, ranged};

/// The share of the ratios that a trimmed mean sets aside at each end, which is Wilcox's advice. A run
/// that met another program is many times slower than the rest.
const TRIMMED_SHARE: f64 = 0.2;

/// For one setting: each block of repetitions, and the logarithm of the ratio in it.
pub type Pairs = Vec<(usize, f64)>;

/// The geometric mean of some settings' ratios.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    pub(crate) log: f64,
    /// The standard error of `log` and its degrees of freedom, which are 0 without two blocks.
    error: f64,
    freedom: f64,
    /// The part of `log` that may be the machine's doing.
    drift: f64,
}

impl Ratio {
    /// The trials of one block met the same load, so it is the blocks that count as independent.
    pub fn of(settings: &[impl AsRef<[(usize, f64)]>]) -> Option<Self> {
        let settings =
            settings.iter().map(AsRef::as_ref).filter(|pairs| !pairs.is_empty()).collect_vec();
        let weight = (settings.len() as f64).recip();
        let mut means = Vec::new();
        // Each block's share of the overall mean's error, which allows for missing pairs.
        let mut shares = BTreeMap::new();
        for &pairs in &settings {
            let mean = pairs.iter().map(|(_, log)| log).mean();
            for &(block, log) in pairs {
                *shares.entry(block).or_insert(0.0) += weight * (log - mean) / pairs.len() as f64;
            }
            means.push(mean);
        }
        let blocks = shares.len() as f64;
        let squares: f64 = shares.values().map(|share| share * share).sum();
        let error = (squares * blocks / (blocks - 1.0)).sqrt();
        let is_repeated = settings.iter().any(|pairs| pairs.len() > 1);
        let freedom = if is_repeated { blocks - 1.0 } else { 0.0 };
        (!settings.is_empty()).then(|| Self { log: means.mean(), error, freedom, drift: 0.0 })
    }

    /// The mean of the middle of two log-ratios or more, with Tukey and McLaughlin's standard error.
    pub(crate) fn trimmed(logs: &[f64]) -> Self {
        let sorted = sorting::sorted(logs.iter().copied());
        let cut = (TRIMMED_SHARE * sorted.len() as f64) as usize;
        let middle = &sorted[cut..sorted.len() - cut];
        let winsorised = sorted.iter().map(|own| own.max(middle[0]).min(middle[middle.len() - 1]));
        let kept = middle.len() as f64;
        let error = winsorised.std_dev() * (sorted.len() as f64).sqrt() / kept;
        Self { log: middle.mean(), error, freedom: kept - 1.0, drift: 0.0 }
    }

    /// Widens the interval to hold what the ratio would be without a change in the machine's pace.
    pub fn allowing_for(self, pace: f64) -> Self {
        Self { drift: pace.ln(), ..self }
    }

    /// The ratio itself, without its interval.
    pub fn estimate(&self) -> f64 {
        self.log.exp()
    }

    /// With 95% confidence.
    pub fn interval(&self) -> Option<[f64; 2]> {
        self.interval_among(1)
    }

    /// An interval that, with this many like it, holds every time with 95% confidence.
    pub fn interval_among(&self, count: usize) -> Option<[f64; 2]> {
        let margin = self.margin(0.05 / count as f64);
        let ends = [-margin - self.drift.max(0.0), margin - self.drift.min(0.0)];
        (self.freedom > 0.0).then(|| ends.map(|end| (self.log + end).exp()))
    }

    /// Half the width of the interval of `log` that misses with this chance.
    pub(crate) fn margin(&self, chance: f64) -> f64 {
        self.error * t_bound(self.freedom, chance)
    }
}

/// As "1.20 [1.10, 1.31]".
impl fmt::Display for Ratio {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&ranged(self.estimate(), self.interval(), brief))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use shiftbench_base::Seed;

    #[test]
    fn one_setting_gets_students_interval() {
        let ratio = Ratio::of(&[[(1, 0.1), (2, 0.2), (3, 0.3)]]).unwrap();
        let margin = 4.302_652_73 * 0.1 / 3f64.sqrt();
        assert!((ratio.interval().unwrap()[1].ln() - 0.2 - margin).abs() < 1e-6);
        assert!(Ratio::of(&[[(1, 0.1)], [(2, 0.2)]]).unwrap().interval().is_none());
    }

    #[test]
    fn load_that_a_whole_block_shares_does_not_pass_for_a_difference() {
        let mut rng = Seed(0).rng();
        let mut noise = |size: f64| size * rng.sample::<f64, _>(StandardNormal);
        let mut is_called_different = || {
            let loads = [(); 8].map(|()| noise(0.2));
            let mut setting = || loads.iter().map(|load| load + noise(0.05)).enumerate().collect();
            let settings: [Pairs; 6] = [(); 6].map(|()| setting());
            let [low, high] = Ratio::of(&settings).unwrap().interval().unwrap();
            low > 1.0 || high < 1.0
        };
        // 200 are expected, with a standard deviation of 14.
        let alarms = (0..4000).filter(|_| is_called_different()).count();
        assert!((150..250).contains(&alarms), "{alarms}");
    }
}
