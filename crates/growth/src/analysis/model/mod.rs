//! One formula for a cost in several sizes: an overhead and a few products of powers, logarithms
//! and exponentials.

mod hold_out;
mod parts;
#[cfg(test)]
mod tests;
mod text;

use itertools::Itertools;
use shiftbench_base::{Params, Result, ensure, invalid};
use statrs::statistics::Statistics;

use self::hold_out::HoldOut;
pub use self::parts::PartsModel;
use self::text::Text;
use super::matrix::Symmetric;
use super::observations::{Group, LEAST_SIZES, Observations};
use super::outliers::{QUORUM, limit};
use super::summary::hull;
use super::sums::Regimes;
use super::{Estimate, Forecast, Law};
use crate::readable::{quantity, size_text};

/// One formula for a cost in up to four sizes: an overhead, plus a few products of powers,
/// logarithms and exponentials of the sizes. If the law changes at some size, it has a formula for
/// each side. [`Series::model`](super::Series::model) fits it.
///
/// ```
/// use shiftbench_growth::{Params, Series};
///
/// let grid = (1..6).flat_map(|i| (4..10).map(move |j| (2f64.powi(i), 2f64.powi(j))));
/// let trials = grid.map(|(d, t)| (vec![d, t], 200.0 + 3.0 * d * d * t)).collect();
/// let model = Series::new("", &["d".into(), "T".into()], trials)?.model()?;
/// assert!(model.formula("time", "ns").ends_with("d^2 · T"));
/// let prediction = model.predict(&Params::default().with("d", 100.0).with("T", 1e4))?;
/// assert!((prediction.mean / 3e8 - 1.0).abs() < 0.01);
/// # Ok::<(), shiftbench_growth::Error>(())
/// ```
pub struct CostModel {
    sizes: Vec<String>,
    regimes: Regimes,
    /// `None` if too few settings are left without the largest sizes.
    pub hold_out: Option<HoldOut>,
    /// The number of outliers and costs of 0 that were left out.
    pub outliers: usize,
}

impl CostModel {
    /// The most sizes that one model can have.
    pub const MAX_SIZES: usize = 4;

    /// Fits each trial's sizes, in the order of their names, and its cost.
    pub fn new(sizes: &[String], trials: &[(Vec<f64>, f64)]) -> Result<Self> {
        let most = Self::MAX_SIZES;
        ensure!((1..=most).contains(&sizes.len()), "a model takes from 1 to {most} sizes");
        ensure!(sizes.iter().all_unique(), "a model's sizes must differ");
        let observations = Observations::new(trials)?;
        check_design(&observations, sizes)?;
        let mut regimes = Regimes::new(observations);
        if let Some(rest) = without_lone_outliers(&regimes) {
            regimes = Regimes::new(rest);
        }
        let observations = regimes.observations();
        Ok(Self {
            sizes: sizes.to_vec(),
            hold_out: HoldOut::new(observations),
            outliers: trials.len() - observations.trials() as usize,
            regimes,
        })
    }

    /// As "time ≈ 200 ns + 3.10 ns · d^2.40 · T", for a cost with this name and unit.
    pub fn formula(&self, name: &str, unit: &str) -> String {
        self.text(name, unit, false)
    }

    /// The same with a 95% interval after each coefficient and exponent.
    pub fn formula_with_intervals(&self, name: &str, unit: &str) -> String {
        self.text(name, unit, true)
    }

    fn text(&self, name: &str, unit: &str, has_intervals: bool) -> String {
        let text = |ensemble| Text { ensemble, sizes: &self.sizes, unit, has_intervals }.formula();
        let Some(change) = self.regimes.change() else {
            return format!("{name} ≈ {}", text(self.regimes.last()));
        };
        let start = format!("{} = {}", self.sizes[change.size], size_text(change.start()));
        format!(
            "{name} ≈ {} from {start} on, and {} below",
            text(&change.after),
            text(&change.before)
        )
    }

    /// The value of the formula, or 0 where that is negative.
    pub fn cost_at(&self, sizes: &[f64]) -> f64 {
        self.regimes.log_at(sizes).exp().max(0.0)
    }

    /// The formula's value at these values of the sizes, which is the typical cost there. Its
    /// interval includes the doubt about which formula is right.
    pub fn predict(&self, params: &Params) -> Result<Estimate> {
        self.predict_at(&Self::point(&self.sizes, params)?)
    }

    fn predict_at(&self, point: &[f64]) -> Result<Estimate> {
        let log = self.regimes.log_at(point);
        ensure!(!log.is_nan(), "the formula is not positive at {}", place(&self.sizes, point));
        let mut interval = self.regimes.log_intervals(&[point.to_vec()])[0];
        // A change of law that the model has found is what the hold-out failed to foresee.
        let unexplained = self.hold_out.as_ref().filter(|_| self.regimes.change().is_none());
        if let Some(other) = unexplained.and_then(|test| test.log_interval_beyond(point)) {
            interval = hull(interval, other);
        }
        ensure!(log.exp().is_finite(), "the cost at {} is over 1e308", place(&self.sizes, point));
        let interval = interval.map(|end| end.exp().min(f64::MAX));
        Ok(Estimate { mean: log.exp(), interval: Some(interval) })
    }

    /// The prediction at some sizes that it was not fitted to, beside the costs measured there.
    pub fn forecast(&self, sizes: &[f64], costs: &[f64]) -> Result<Forecast> {
        let fitted = self.regimes.observations();
        Forecast::new(&self.sizes, sizes, self.predict_at(sizes)?, fitted, costs)
    }

    /// Whether it is a line in the logarithm of its only size.
    pub fn is_logarithmic(&self) -> bool {
        let laws = self.regimes.last().best().terms.iter().map(|term| term.factor(0).law());
        self.sizes.len() == 1 && laws.filter(|&law| law != Law::Constant).eq([Law::Log])
    }

    /// The values of a model's sizes in a request for a prediction, which must set just those.
    pub fn point(sizes: &[String], params: &Params) -> Result<Vec<f64>> {
        for (name, _) in params.iter() {
            let is_size = sizes.iter().any(|size| size == name);
            ensure!(is_size, "the model has no size `{name}`: try {}", sizes.join(", "));
        }
        let value = |name: &String| {
            let value =
                params.number(name)?.ok_or_else(|| invalid!("a prediction needs `{name}`"))?;
            ensure!((1e-100..=1e100).contains(&value), "`{name}` must be positive, not {value}");
            Ok(value)
        };
        sizes.iter().map(value).collect()
    }

    /// As "d = 30, T = 100,000: 3.10 hours, between 2.00 hours and 5.00 hours".
    pub fn describe_prediction(&self, params: &Params, unit: &str) -> Result<String> {
        let point = Self::point(&self.sizes, params)?;
        Ok(describe(&self.sizes, &point, self.predict_at(&point)?, unit))
    }

    /// The least and the greatest value of each size.
    pub fn ranges(&self) -> impl Iterator<Item = (&str, (f64, f64))> {
        let observations = self.regimes.observations();
        self.sizes.iter().enumerate().map(|(at, name)| (name.as_str(), observations.range(at)))
    }

    /// The share by which the formula typically misses a setting's mean: the root mean square.
    pub fn typical_miss(&self) -> f64 {
        (self.regimes.misfit() / self.regimes.observations().trials()).sqrt().exp_m1()
    }

    /// Whether the model predicts the costs at its largest sizes when it is fitted without them.
    /// It is `None` if there are too few sizes for that test.
    pub fn passes_hold_out(&self) -> Option<bool> {
        self.hold_out.as_ref().map(|test| !test.has_failed)
    }

    /// `passed`, `failed` or `untested`.
    pub fn hold_out_result(&self) -> &'static str {
        self.passes_hold_out().map_or("untested", |passes| if passes { "passed" } else { "failed" })
    }

    /// A sentence on the test at the largest sizes.
    pub fn describe_hold_out(&self) -> String {
        let Some(HoldOut { worst_ratio, worst_sizes, has_failed, .. }) = &self.hold_out else {
            return "It has too few sizes to be tested on its largest ones, held out.".into();
        };
        let worst = format!(
            "at {} the cost is {worst_ratio:.2} times the prediction",
            place(&self.sizes, worst_sizes)
        );
        if *has_failed {
            format!(
                "It fails on its largest sizes when they are held out: {worst}. Do not trust it beyond them."
            )
        } else {
            format!("It passes on its largest sizes when they are held out: at worst, {worst}.")
        }
    }
}

/// As "d = 30, T = 100,000".
pub(super) fn place(names: &[String], point: &[f64]) -> String {
    names.iter().zip(point).map(|(name, &at)| format!("{name} = {}", size_text(at))).join(", ")
}

fn describe(names: &[String], point: &[f64], prediction: Estimate, unit: &str) -> String {
    let Estimate { mean, interval } = prediction;
    let [low, high] = interval.unwrap_or([mean; 2]).map(|end| quantity(end, unit));
    format!("{}: about {}, between {low} and {high}", place(names, point), quantity(mean, unit))
}

/// Fails unless each size has enough values, and varies apart from the others.
fn check_design(observations: &Observations, names: &[String]) -> Result<()> {
    for (size, name) in names.iter().enumerate() {
        let count = observations.values(size).len();
        ensure!(
            count >= LEAST_SIZES,
            "a model needs at least {LEAST_SIZES} distinct sizes, and `{name}` has {count}"
        );
    }
    let logs = |size: usize| observations.groups.iter().map(move |group| group.sizes[size].ln());
    let correlation = |a, b| logs(a).covariance(logs(b)) / (logs(a).std_dev() * logs(b).std_dev());
    let correlations = Symmetric::from_fn(names.len(), correlation);
    ensure!(
        correlations.cholesky().is_some_and(|factor| factor.determinant() > 0.01),
        "the sizes {} vary together, so their effects cannot be told apart: leave one out",
        names.iter().map(|name| format!("`{name}`")).join(", ")
    );
    Ok(())
}

fn largest_of(observations: &Observations) -> impl Fn(&Group) -> bool + use<> {
    let largest =
        (0..observations.size_count()).map(|size| observations.range(size).1).collect_vec();
    move |group| group.sizes.iter().zip(&largest).any(|(size, largest)| size == largest)
}

/// The observations less those that have too few repetitions to be outvoted and that the model
/// misses grossly, if there are any. A largest size is never left out. With only one size, the
/// laws have found these already.
fn without_lone_outliers(regimes: &Regimes) -> Option<Observations> {
    let observations = Some(regimes.observations()).filter(|all| all.size_count() > 1)?;
    let miss = |group: &Group| (group.mean_log - regimes.log_at(&group.sizes)).abs();
    let limit = limit(observations.groups.iter().map(miss).collect());
    let is_largest = largest_of(observations);
    let rest = observations.keeping(|_, group| {
        group.trials >= QUORUM as f64 || is_largest(group) || miss(group) < limit
    });
    (rest.groups.len() < observations.groups.len()).then_some(rest)
}
