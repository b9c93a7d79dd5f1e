//! A plain power fitted to means, for measures such as regret that one trial can make negative.

use itertools::Itertools;
use rand::RngExt;
use shiftbench_base::{Result, Seed, ensure, t_quantile};
use statrs::statistics::{Data, OrderStatistics, Statistics};

use super::curve::{Curve, EXPONENTS, power_shape};
use super::fit::{Fit, check_sizes};
use super::observations::Observations;
use super::summary::hull;
use super::trend::Trend;

const RESAMPLES: usize = 2000;

impl Fit {
    /// The line through the means on log axes.
    ///
    /// Each size, in order, comes with its trials. The interval is a percentile bootstrap within
    /// the sizes. If the line lacks fit, it is widened to that of a regression on the means.
    pub(super) fn of_means(groups: &[(f64, Vec<f64>)]) -> Result<Self> {
        check_sizes(groups.len())?;
        for (size, values) in groups {
            ensure!(values.len() > 1, "a fit of means needs at least 2 repetitions");
            let mean = values.mean();
            ensure!(mean > 0.0, "the mean at {size} is {mean:.3}, not positive");
        }
        let line = |height: &mut dyn FnMut(&[f64]) -> f64| {
            let heights = groups.iter().map(|(size, values)| (*size, height(values)));
            Trend::new(&Observations::of_logs(&heights.collect_vec()))
        };
        let trend = line(&mut |values| values.mean().ln());
        let exponent = trend.slope(0);

        let mut rng = Seed(0).child("bootstrap").rng();
        // The error in the logarithm of a mean.
        let mut resample = |values: &[f64]| {
            let count = values.len() as f64;
            let mean = values.mean();
            let drawn = values.iter().map(|_| values[rng.random_range(0..values.len())]).mean();
            // Few trials understate their own spread, and the bootstrap inherits that.
            // The two end sizes carry most of a slope, so theirs are the degrees of freedom.
            let freedom = (count - 1.0) * 2.0;
            let stretch = (count / (count - 1.0)).sqrt() * t_quantile(freedom) / 1.96;
            (1.0 + stretch * (drawn / mean - 1.0)).max(f64::MIN_POSITIVE).ln()
        };
        let errors = (0..RESAMPLES).map(|_| line(&mut resample));
        let (slopes, misfits): (Vec<_>, Vec<_>) =
            errors.map(|error| (exponent + error.slope(0), error.misfit())).unzip();
        let mut slopes = Data::new(slopes);
        let mut interval = [0.025, 0.975].map(|level| slopes.quantile(level));
        let lacks_fit = trend.misfit() > Data::new(misfits).quantile(0.95);
        if lacks_fit {
            interval = hull(interval, trend.slope_interval(0));
        }

        let sizes = (groups[0].0, groups[groups.len() - 1].0);
        let curve = Curve {
            shape: power_shape(exponent),
            sizes,
            costs: (trend.cost_at(sizes.0), trend.cost_at(sizes.1)),
            misfit: trend.misfit(),
        };
        let interval = interval.map(|end| end.clamp(EXPONENTS.0, EXPONENTS.1));
        let repeated =
            |(size, values): &(f64, Vec<f64>)| vec![(*size, values.mean().ln()); values.len()];
        let means = Observations::of_logs(&groups.iter().flat_map(repeated).collect_vec());
        Ok(Self {
            lacks_fit,
            is_of_means: true,
            ..Self::of_power(means, curve, exponent, interval)
        })
    }
}
