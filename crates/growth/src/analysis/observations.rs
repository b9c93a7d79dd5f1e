//! Trials reduced to what least squares on their logarithms needs, and the noise in them.

use itertools::Itertools;
use shiftbench_base::sorting::distinct;
use shiftbench_base::{Result, ensure, t_quantile};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::outliers::{lone_outlier, without_outvoted, without_zeros};

/// The richest law has three parameters, and a fourth size is needed to test it.
pub(crate) const LEAST_SIZES: usize = 4;
const MAX_SETTINGS: usize = 20_000;
/// Counted work can be free of noise. This least variance keeps rounding from deciding anything.
const VARIANCE_FLOOR: f64 = 1e-8;

/// A curve that misses the groups' means by this factor, in the root mean square, does not fit,
const GROSS_MISS: f64 = 1.25;
/// provided that the variance of its misses is this many times what the noise would give.
const GROSS_VARIANCE_RATIO: f64 = 5.0;
/// Caches alone make the times of a hash table or a chase of pointers miss by more.
const GROSS_MISS_WITH_CACHES: f64 = 2.0;

/// Advice asks for sizes up to this many times the largest,
const ADVISED_SIZE_FACTOR: f64 = 16.0;
/// but for none whose cost is likely to be more than this many times that of the largest.
const ADVISED_COST_FACTOR: f64 = 64.0;

/// One trial.
#[derive(Clone, Copy)]
pub(super) struct Point<'a> {
    pub sizes: &'a [f64],
    pub log_cost: f64,
}

/// Sorts by the sizes. It is stable, so that neighbours within a setting are independent repetitions.
pub(super) fn in_order(trials: &[(Vec<f64>, f64)]) -> std::vec::IntoIter<&(Vec<f64>, f64)> {
    trials.iter().sorted_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal))
}

/// The trials at each value of the sizes.
pub(super) fn settings<'a, 'b>(points: &'a [Point<'b>]) -> impl Iterator<Item = &'a [Point<'b>]> {
    points.chunk_by(|a, b| a.sizes == b.sizes)
}

/// The trials at one value of each size.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Group {
    pub sizes: Vec<f64>,
    pub trials: f64,
    pub mean_log: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Observations {
    /// In order of their sizes.
    pub groups: Vec<Group>,
    /// The sum of squares within the groups, which no curve can explain.
    pub scatter: f64,
    pub scatter_freedom: f64,
    /// Whether these are times that caches may have bent.
    pub allows_for_caches: bool,
}

/// The variance of one trial's logarithm about a fitted curve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Noise {
    pub variance: f64,
    pub freedom: f64,
    /// Whether the curve misses the groups' means by more than their repetitions explain.
    pub lacks_fit: bool,
}

impl Noise {
    /// Half the width of a 95% interval, for an estimate whose variance is this many times a trial's.
    pub fn margin(&self, relative_variance: f64) -> f64 {
        t_quantile(self.freedom) * (self.variance * relative_variance).sqrt()
    }

    /// The interval itself.
    pub fn around(&self, estimate: f64, relative_variance: f64) -> [f64; 2] {
        let margin = self.margin(relative_variance);
        [estimate - margin, estimate + margin]
    }
}

impl Observations {
    /// From each trial's sizes and cost. Outliers and costs of 0 are left out.
    pub fn new(trials: &[(Vec<f64>, f64)]) -> Result<Self> {
        for (sizes, cost) in trials {
            for value in sizes.iter().chain(Some(cost).filter(|&&cost| cost != 0.0)) {
                ensure!(
                    (1e-100..=1e100).contains(value),
                    "sizes and costs must be positive, from 1e-100 to 1e100, and one is {value}"
                );
            }
        }
        let points = in_order(trials).map(|(sizes, cost)| Point { sizes, log_cost: cost.ln() });
        let mut points = without_outvoted(&without_zeros(&points.collect_vec()));
        let count = settings(&points).count();
        ensure!(
            count <= MAX_SETTINGS,
            "{count} distinct sizes is past the limit of {MAX_SETTINGS}"
        );
        if trials.iter().all(|(sizes, _)| sizes.len() == 1)
            && let Some(place) = lone_outlier(&points)
        {
            points.remove(place);
        }
        Ok(Self::of_points(&points))
    }

    /// From points in order of their sizes.
    pub fn of_points(points: &[Point]) -> Self {
        let mut groups = Vec::new();
        let mut scatter = 0.0;
        for group in settings(points) {
            let trials = group.len() as f64;
            let mean_log = group.iter().map(|point| point.log_cost).sum::<f64>() / trials;
            scatter += group.iter().map(|point| (point.log_cost - mean_log).powi(2)).sum::<f64>();
            groups.push(Group { sizes: group[0].sizes.to_vec(), trials, mean_log });
        }
        let scatter_freedom = (points.len() - groups.len()) as f64;
        Self { groups, scatter, scatter_freedom, allows_for_caches: false }
    }

    /// From pairs of a size and a log-cost, in order of size.
    pub fn of_logs(logs: &[(f64, f64)]) -> Self {
        let points = logs.iter().map(|(size, log_cost)| Point {
            sizes: std::slice::from_ref(size),
            log_cost: *log_cost,
        });
        Self::of_points(&points.collect_vec())
    }

    /// The costs divided by a function of the sizes, which is given by its logarithm.
    pub fn over(&self, log_divisor: impl Fn(&[f64]) -> f64) -> Self {
        let mut ratios = self.clone();
        ratios.groups.iter_mut().for_each(|group| group.mean_log -= log_divisor(&group.sizes));
        ratios
    }

    /// A function of the only size in place of the costs. It is given by its logarithm.
    pub fn with_logs(&self, log_at: impl Fn(f64) -> f64) -> Self {
        let replaced = |group: &Group| Group { mean_log: log_at(group.sizes[0]), ..group.clone() };
        Self { groups: self.groups.iter().map(replaced).collect(), ..*self }
    }

    /// Each group's mean as one trial, whose noise includes a miss by this share. Repetitions do
    /// not average out a bump that a formula lacks, and counted work has bumps but little noise.
    pub fn as_rough_means(&self, miss: f64) -> Self {
        // Enough for the variance to count as known.
        const FREEDOM: f64 = 100.0;
        let of_mean = self.pure_variance() * self.groups.len() as f64 / self.trials();
        let single = |group: &Group| Group { trials: 1.0, ..group.clone() };
        Self {
            groups: self.groups.iter().map(single).collect(),
            scatter: FREEDOM * (of_mean + miss.ln_1p().powi(2)),
            scatter_freedom: FREEDOM,
            ..*self
        }
    }

    /// Some of the groups. All of them still say how noisy a trial is.
    pub fn keeping(&self, keep: &dyn Fn(&Group) -> bool) -> Self {
        Self { groups: self.groups.iter().filter(|group| keep(group)).cloned().collect(), ..*self }
    }

    /// The groups that pass a test, and those that do not.
    pub fn partition(&self, test: &dyn Fn(&Group) -> bool) -> [Self; 2] {
        [true, false].map(|side| self.keeping(&|group| test(group) == side))
    }

    /// There must be only one size.
    pub fn group_at(&self, size: f64) -> Option<&Group> {
        let place = self.groups.binary_search_by(|group| group.sizes[0].total_cmp(&size));
        place.ok().map(|place| &self.groups[place])
    }

    /// The groups at the largest sizes, of which there are up to this many.
    pub fn last(&self, count: usize) -> Self {
        Self { groups: self.groups[self.groups.len().saturating_sub(count)..].to_vec(), ..*self }
    }

    /// The groups within a factor of the largest size, and at least this many.
    pub fn near_the_largest(&self, factor: f64, count: usize) -> Self {
        let largest = self.range(0).1;
        let near = self.groups.iter().filter(|group| factor * group.sizes[0] >= largest);
        self.last(near.count().max(count))
    }

    pub fn trials(&self) -> f64 {
        self.groups.iter().map(|group| group.trials).sum()
    }

    pub fn size_count(&self) -> usize {
        self.groups.first().map_or(0, |group| group.sizes.len())
    }

    /// The distinct values of one size, in order.
    pub fn values(&self, size: usize) -> Vec<f64> {
        distinct(self.groups.iter().map(|group| group.sizes[size]))
    }

    /// Fails unless each of the sizes, which have these names, has enough values for this purpose.
    pub fn check_values(&self, names: &[String], purpose: &str) -> Result<()> {
        for (size, name) in names.iter().enumerate() {
            let count = self.values(size).len();
            ensure!(
                count >= LEAST_SIZES,
                "{purpose} needs at least {LEAST_SIZES} distinct sizes, and `{name}` has {count}"
            );
        }
        Ok(())
    }

    pub fn range(&self, size: usize) -> (f64, f64) {
        let all = self.groups.iter().map(|group| group.sizes[size]);
        all.minmax().into_option().unwrap_or_default()
    }

    pub fn ranges(&self) -> Vec<(f64, f64)> {
        (0..self.size_count()).map(|size| self.range(size)).collect()
    }

    /// A value of one size that is well beyond the largest, and that can still be measured.
    pub fn larger_size(&self, size: usize) -> f64 {
        let values = self.values(size);
        let [.., before, last] = values[..] else {
            return ADVISED_SIZE_FACTOR * self.range(size).1;
        };
        let level = |value| self.keeping(&|group| group.sizes[size] == value).constant().0;
        let slope = (level(last) - level(before)) / (last / before).ln();
        let larger =
            last * ADVISED_COST_FACTOR.powf(slope.max(1.0).recip()).min(ADVISED_SIZE_FACTOR);
        // Two digits, and a whole number if the sizes are.
        let least_unit = if last.fract() == 0.0 { 1.0 } else { 0.0 };
        let unit = 10f64.powf(larger.log10().floor() - 1.0).max(least_unit);
        if larger == ADVISED_SIZE_FACTOR * last { larger } else { (larger / unit).ceil() * unit }
    }

    /// Where repetitions show the noise, no size need be left over to show it.
    pub fn least_values_for_a_law(&self) -> usize {
        LEAST_SIZES - usize::from(self.scatter_freedom > 0.0)
    }

    /// The variance between repetitions.
    pub fn pure_variance(&self) -> f64 {
        self.scatter / self.scatter_freedom.max(1.0) + VARIANCE_FLOOR
    }

    /// The sum of squares of the trials about a curve that misses the groups' means by this much.
    pub fn squares(&self, misfit: f64) -> f64 {
        misfit + self.scatter + VARIANCE_FLOOR * self.trials()
    }

    /// The chance that noise alone makes a curve with so many parameters miss the groups' means
    /// by this sum of squares. Without repetitions nothing can be said, and it is 1.
    pub fn chance_of(&self, misfit: f64, parameters: usize) -> f64 {
        let freedom = self.groups.len() as f64 - parameters as f64;
        let ratio = misfit.max(0.0) / freedom / self.pure_variance();
        FisherSnedecor::new(freedom, self.scatter_freedom).map_or(1.0, |law| law.sf(ratio))
    }

    /// Whether a curve that misses the groups' means by this sum of squares is no fit at all.
    pub fn is_gross(&self, misfit: f64) -> bool {
        let gross = if self.allows_for_caches { GROSS_MISS_WITH_CACHES } else { GROSS_MISS };
        misfit / self.trials() > gross.ln().powi(2)
            && misfit / self.groups.len() as f64 > GROSS_VARIANCE_RATIO * self.pure_variance()
    }

    /// The noise about a curve that misses the groups' means by this sum of squares.
    ///
    /// Repetitions do not average out a miss that they all share, such as a step in the depth of
    /// a tree. So where the curve lacks fit, only the groups count as independent.
    pub fn noise(&self, misfit: f64, parameters: usize) -> Noise {
        let misfit = misfit.max(0.0);
        let spare = (self.groups.len() as f64 - parameters as f64).max(0.0);
        let lacks_fit = self.chance_of(misfit, parameters) < 0.05;
        let (squares, freedom) = match lacks_fit {
            true => (misfit, spare),
            false => (misfit + self.scatter, spare + self.scatter_freedom),
        };
        let variance = squares / freedom.max(1.0) + VARIANCE_FLOOR;
        // A miss that has just been shown to be large is not underestimated by chance, which is what
        // Student's t for one or two degrees of freedom guards against.
        Noise { variance, freedom: if lacks_fit { freedom.max(4.0) } else { freedom }, lacks_fit }
    }

    /// The mean log-cost, and the sum of squares by which that constant misses the groups.
    pub fn constant(&self) -> (f64, f64) {
        let total = |term: &dyn Fn(f64) -> f64| {
            self.groups.iter().map(|group| group.trials * term(group.mean_log)).sum::<f64>()
        };
        let mean = total(&|log| log) / self.trials();
        (mean, total(&|log| (log - mean).powi(2)))
    }

    /// The factor by which the last group differs from a curve, if that is over a fifth and is
    /// more than noise. A trend that breaks at the largest size is no guide to larger ones.
    pub fn break_at_end(&self, curve_at_last: f64) -> Option<f64> {
        let last = self.groups.last()?;
        let miss = last.mean_log - curve_at_last;
        let noise = 3.0 * (self.pure_variance() / last.trials).sqrt();
        (miss.abs() > noise.max(1.2f64.ln())).then(|| miss.exp())
    }
}
