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
use self::parts::Parts;
use self::text::Text;
use super::matrix::Symmetric;
use super::observations::{Group, Observations};
use super::outliers::{QUORUM, limit};
use super::summary::hull;
use super::sums::Regimes;
use super::{Estimate, Forecast, Law, Series};
use crate::readable::{place, quantity, size_text};

/// One formula for a cost in up to four sizes: an overhead, plus a few products of powers,
/// logarithms and exponentials of the sizes. If the law changes at some size, it has a formula for
/// each side. [`Series::model`] fits it.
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
#[derive(Debug)]
pub struct CostModel {
    sizes: Vec<String>,
    form: Form,
    /// What it was fitted to, and the root mean square of its misses on a logarithmic scale.
    costs: Observations,
    log_miss: f64,
    /// `None` for a model of parts, or if too few settings are left without the largest sizes.
    hold_out: Option<HoldOut>,
    /// The number of outliers and costs of 0 that were left out.
    pub outliers: usize,
}

#[derive(Debug)]
enum Form {
    Sums(Box<Regimes>),
    Parts(Parts),
}

impl CostModel {
    /// The most sizes that one model can have.
    pub const MAX_SIZES: usize = 4;

    /// Fits each trial's sizes, in the order of their names, and its cost.
    pub fn new(sizes: &[String], trials: &[(Vec<f64>, f64)]) -> Result<Self> {
        Self::of(&Series::unfitted("", sizes, trials.to_vec()))
    }

    /// Fits a series, with any allowance for caches that its law has.
    #[doc(hidden)]
    pub fn of(series: &Series) -> Result<Self> {
        let Series { sizes, trials, .. } = series;
        let most = Self::MAX_SIZES;
        ensure!((1..=most).contains(&sizes.len()), "a model takes from 1 to {most} sizes");
        ensure!(sizes.iter().all_unique(), "a model's sizes must differ");
        series.check_shape()?;
        let mut costs = series.observations()?;
        check_design(&costs, sizes)?;
        let mut regimes = Regimes::new(&costs);
        if let Some(rest) = without_lone_outliers(&costs, &regimes) {
            regimes = Regimes::new(&rest);
            costs = rest;
        }
        Ok(Self {
            sizes: sizes.to_vec(),
            log_miss: (regimes.misfit() / costs.trials()).sqrt(),
            hold_out: HoldOut::new(&costs),
            outliers: trials.len() - costs.trials() as usize,
            form: Form::Sums(Box::new(regimes)),
            costs,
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
        let regimes = match &self.form {
            Form::Sums(regimes) => regimes,
            Form::Parts(parts) => {
                return format!("{name} ≈ {}", parts.expression(&self.sizes, unit));
            }
        };
        let text = |ensemble| Text { ensemble, sizes: &self.sizes, unit, has_intervals }.formula();
        let last = format!("{name} ≈ {}", text(regimes.last()));
        let Some(change) = regimes.change() else { return last };
        let start = format!("{} = {}", self.sizes[change.size], size_text(change.start()));
        format!("{last} from {start} on, and {} below", text(&change.before))
    }

    /// The value of the formula, or 0 where that is negative. The sizes are in the order of their
    /// names.
    pub fn cost_at(&self, sizes: &[f64]) -> f64 {
        match &self.form {
            Form::Sums(regimes) => regimes.log_at(sizes).exp().max(0.0),
            Form::Parts(parts) => parts.predict_at(sizes, self.log_miss).mean,
        }
    }

    /// The formula's value at these values of the sizes, which is the typical cost there. Its
    /// interval includes the doubt about which formula is right.
    pub fn predict(&self, params: &Params) -> Result<Estimate> {
        self.predict_at(&Self::point(&self.sizes, params)?)
    }

    fn predict_at(&self, point: &[f64]) -> Result<Estimate> {
        let regimes = match &self.form {
            Form::Sums(regimes) => regimes,
            Form::Parts(parts) => return Ok(parts.predict_at(point, self.log_miss)),
        };
        let log = regimes.log_at(point);
        ensure!(!log.is_nan(), "the formula is not positive at {}", place(&self.sizes, point));
        let mut interval = regimes.log_intervals(&[point.to_vec()])[0];
        // A change of law that the model has found is what the hold-out failed to foresee.
        let unexplained = self.hold_out.as_ref().filter(|_| regimes.change().is_none());
        if let Some(other) = unexplained.and_then(|test| test.log_interval_beyond(point)) {
            interval = hull(interval, other);
        }
        ensure!(log.exp().is_finite(), "the cost at {} is over 1e308", place(&self.sizes, point));
        let interval = interval.map(|end| end.exp().min(f64::MAX));
        Ok(Estimate { mean: log.exp(), interval: Some(interval) })
    }

    /// The share by which the formula typically misses a setting's mean: the root mean square.
    pub fn typical_miss(&self) -> f64 {
        self.log_miss.exp_m1()
    }

    /// Whether the model predicts the costs at its largest sizes when it is fitted without them.
    /// It is `None` if there are too few sizes for that test.
    pub fn passes_hold_out(&self) -> Option<bool> {
        self.hold_out.as_ref().map(|test| !test.has_failed)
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

/// For the reports of studies and of `fit`.
#[doc(hidden)]
impl CostModel {
    /// The number of a cost's parts times the cost of one. `counts` has that number for each trial.
    pub fn of_parts(series: &Series, parts: &str, counts: &[f64]) -> Result<Self> {
        let sizes = series.sizes.clone();
        let costs = Observations::new(&series.trials)?;
        check_design(&costs, &sizes)?;
        let parts = Parts::new(series, parts, counts)?;
        let misses = costs.over(|sizes| parts.predict_at(sizes, 0.0).mean.ln()).groups;
        let log_miss = misses.iter().map(|miss| miss.mean_log).quadratic_mean();
        let outliers = series.trials.len() - costs.trials() as usize;
        Ok(Self { sizes, form: Form::Parts(parts), costs, log_miss, hold_out: None, outliers })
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

    /// As "d = 30, T = 100,000: about 3.10 hours, between 2.00 hours and 5.00 hours".
    pub fn describe_prediction(&self, params: &Params, unit: &str) -> Result<String> {
        let point = Self::point(&self.sizes, params)?;
        let Estimate { mean, interval } = self.predict_at(&point)?;
        let [low, high] = interval.unwrap_or([mean; 2]).map(|end| quantity(end, unit));
        let place = place(&self.sizes, &point);
        Ok(format!("{place}: about {}, between {low} and {high}", quantity(mean, unit)))
    }

    /// The prediction at some sizes that it was not fitted to, beside the costs measured there.
    pub fn forecast(&self, sizes: &[f64], costs: &[f64]) -> Result<Forecast> {
        Forecast::new(&self.sizes, sizes, self.predict_at(sizes)?, &self.costs, costs)
    }

    /// Whether it is a line in the logarithm of its only size.
    pub fn is_logarithmic(&self) -> bool {
        let Form::Sums(regimes) = &self.form else { return false };
        let laws = regimes.last().best().terms.iter().map(|term| term.factor(0).law());
        self.sizes.len() == 1 && laws.filter(|&law| law != Law::Constant).eq([Law::Log])
    }

    /// The held-out cost over the predicted one, where they differ most.
    pub fn hold_out_ratio(&self) -> Option<f64> {
        self.hold_out.as_ref().map(|test| test.worst_ratio)
    }
}

/// Fails unless each size has enough values, and varies apart from the others.
fn check_design(observations: &Observations, names: &[String]) -> Result<()> {
    observations.check_values(names, "a model")?;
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
    let ranges = observations.ranges();
    move |group| group.sizes.iter().zip(&ranges).any(|(size, (_, largest))| size == largest)
}

/// The observations less those that have too few repetitions to be outvoted and that the model
/// misses grossly, if there are any. A largest size is never left out. With only one size, the
/// laws have found these already.
fn without_lone_outliers(observations: &Observations, regimes: &Regimes) -> Option<Observations> {
    let miss = |group: &Group| (group.mean_log - regimes.log_at(&group.sizes)).abs();
    let limit = limit(observations.groups.iter().map(miss).collect());
    let is_largest = largest_of(observations);
    let rest = observations.keeping(&|group| {
        group.trials >= QUORUM as f64 || is_largest(group) || miss(group) < limit
    });
    (observations.size_count() > 1 && rest.groups.len() < observations.groups.len()).then_some(rest)
}
