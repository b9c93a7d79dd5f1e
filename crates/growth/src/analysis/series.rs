//! The trials of one subject, and the claims that can be judged on them.

use itertools::Itertools;
use shiftbench_base::{Params, Result, ensure, invalid};

use super::observations::{LEAST_SIZES, Observations};
use super::rules::{Bound, Criterion, Growth, GrowthClaim, Limit, Ruling, Side};
use super::{CostModel, Fit, Formula};

/// The costs of one subject, measured at several values of one or more sizes.
#[derive(Clone, Debug)]
pub struct Series {
    label: String,
    sizes: Vec<String>,
    trials: Vec<(Vec<f64>, f64)>,
    /// The law, or why there is none.
    fit: Result<Fit, String>,
}

impl Series {
    /// Takes each trial's sizes, in the order of their names, and its cost. Sizes must be positive,
    /// and costs must not be negative. If there is only one size, this fits its law, and can fail as
    /// [`Fit::new`] does.
    ///
    /// Errors and reasons call the series by its `label`, which may be empty.
    pub fn new(label: &str, sizes: &[String], trials: Vec<(Vec<f64>, f64)>) -> Result<Self> {
        let series = Self::among_others(label, sizes, trials)?;
        series.why_unfitted().map_or(Ok(()), |why| labelled(label, Err(invalid!("{why}"))))?;
        Ok(series)
    }

    /// The same, except that too few sizes are no error, so that other series can still be judged.
    /// Such a series has no law, and a claim about it is inconclusive.
    pub fn among_others(
        label: &str,
        sizes: &[String],
        trials: Vec<(Vec<f64>, f64)>,
    ) -> Result<Self> {
        let fit = || {
            ensure!(!sizes.is_empty(), "a series needs a size");
            ensure!(
                trials.iter().all(|(values, _)| values.len() == sizes.len()),
                "each trial needs one value for each size: {}",
                sizes.join(", ")
            );
            if sizes.len() > 1 {
                return Ok(Err("a law is about one size".to_owned()));
            }
            let fit = Fit::of_observations(Observations::new(&trials)?, trials.len());
            Ok(fit.map_err(|error| error.to_string()))
        };
        let fit = labelled(label, fit())?;
        Ok(Self { label: label.to_owned(), sizes: sizes.to_vec(), trials, fit })
    }

    /// Notes that each cost is the time of a whole process. See [`Fit::including_start_up`].
    pub fn including_start_up(self) -> Self {
        Self { fit: self.fit.map(Fit::including_start_up), ..self }
    }

    /// The law of growth, if there is only one size.
    pub fn fit(&self) -> Option<&Fit> {
        self.fit.as_ref().ok()
    }

    /// Why a series in one size has no law, if it has none.
    pub fn why_unfitted(&self) -> Option<&str> {
        self.fit.as_ref().err().filter(|_| self.sizes.len() == 1).map(String::as_str)
    }

    /// Fits one formula in all the sizes. There may be up to four. Each needs at least four
    /// distinct values, and must vary independently of the others.
    pub fn model(&self) -> Result<CostModel> {
        labelled(&self.label, CostModel::new(&self.sizes, &self.trials))
    }

    /// What a ruling calls it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The sizes and the cost of each trial.
    pub fn trials(&self) -> &Vec<(Vec<f64>, f64)> {
        &self.trials
    }
}

/// A clock that is too coarse reads 0 at the smallest sizes. At the largest, a 0 is a lost trial.
fn zeros_at_largest_sizes(trials: &[(Vec<f64>, f64)]) -> usize {
    let larger = |most: Vec<f64>, sizes: Vec<f64>| {
        most.iter().zip(sizes).map(|(most, size)| most.max(size)).collect()
    };
    let largest = trials.iter().map(|(sizes, _)| sizes.clone()).reduce(larger);
    trials.iter().filter(|(sizes, cost)| *cost == 0.0 && Some(sizes) == largest.as_ref()).count()
}

/// Names a series in an error, unless its label is empty.
pub fn labelled<T>(label: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| if label.is_empty() { error } else { error.at(label) })
}

/// A claim about how a cost grows. Only the two bounds can be about several sizes.
///
/// ```
/// use shiftbench_growth::{Claim, Series, Verdict};
///
/// let trials = (4..14).map(|k| 2f64.powi(k)).map(|n| (vec![n], 500.0 + n * n)).collect();
/// let series = [Series::new("", &["n".into()], trials)?];
/// assert_eq!(Claim::AtMost("n^2").judge(&series)?.verdict, Verdict::Consistent);
/// assert_eq!(Claim::AtMost("n * ln(n)").judge(&series)?.verdict, Verdict::Refuted);
/// # Ok::<(), shiftbench_growth::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Claim<'a> {
    /// The cost grows no faster than the logarithm of the size.
    Logarithmic,
    /// It grows more slowly than the size.
    Sublinear,
    /// It grows as a polynomial, whose degree does not exceed this one if it is given.
    Polynomial(Option<f64>),
    /// It is O(f), for a formula f in the sizes such as `"d^2 * T * ln(T)"`.
    AtMost(&'a str),
    /// It is Ω(f).
    AtLeast(&'a str),
    /// All the series grow with the same exponent. There must be at least two.
    OneExponent,
    /// The ratio of the cost to a yardstick's does not double across the sizes.
    KeepsPaceWith {
        /// What the reason calls the yardstick.
        name: &'a str,
        /// Its costs, at the same sizes.
        yardstick: &'a Series,
    },
}

impl Claim<'_> {
    /// Judges whether the claim holds for every one of the series, which must name the same sizes.
    pub fn judge(&self, series: &[Series]) -> Result<Ruling> {
        self.check(self.degree())?;
        ensure!(!series.is_empty(), "there is no series to judge");
        ensure!(
            !matches!(self, Self::OneExponent) || series.len() > 1,
            "`one-exponent` needs two series, and there is only one"
        );
        ensure!(
            series.iter().chain(self.yardstick()).map(|one| &one.sizes).all_equal(),
            "the series must all name the same sizes"
        );
        let ruling = match &series[0].sizes[..] {
            [size] => self.judge_in_one_size(size, series)?,
            sizes => self.judge_in_several_sizes(sizes, series)?,
        };
        let all = series.iter().chain(self.yardstick());
        Ok(ruling.unless_missing(all.map(|one| zeros_at_largest_sizes(&one.trials)).sum()))
    }

    /// Fails if the claim is malformed whatever the data, or cannot have this degree.
    pub fn check(&self, degree: Option<f64>) -> Result<()> {
        if let Some((_, formula)) = self.bound() {
            Formula::parse(formula)?;
        }
        self.criterion().check_degree(degree)
    }

    fn judge_in_one_size(&self, size: &str, series: &[Series]) -> Result<Ruling> {
        let growths = series.iter().map(|one| Growth {
            label: &one.label,
            fit: &one.fit,
            reference: self.yardstick().map(|yardstick| yardstick.fit.clone()),
            settings: &[],
        });
        GrowthClaim { rule: &self.criterion(), x: size, degree: self.degree(), divisor: None }
            .judge(&growths.collect_vec())
    }

    fn judge_in_several_sizes(&self, sizes: &[String], series: &[Series]) -> Result<Ruling> {
        let Some((side, text)) = self.bound() else {
            return Err(invalid!("only a bound can be judged in several sizes"));
        };
        let formula = Formula::parse(text)?;
        let sizes = sizes.iter().map(String::as_str).collect_vec();
        let at = |values: &[f64]| {
            let named = sizes.iter().zip(values);
            formula.positive_at(
                &named.fold(Params::default(), |params, (name, &at)| params.with(name, at)),
            )
        };
        let bound = Bound { side, text: &formula.text, sizes: &sizes, at: &at };
        let judge = |one: &Series| {
            let costs = labelled(&one.label, Observations::new(&one.trials))?;
            let is_short = |size: &usize| costs.values(*size).len() < LEAST_SIZES;
            let ruling = match (0..sizes.len()).find(is_short).filter(|_| series.len() > 1) {
                Some(size) => Ruling::inconclusive(format!(
                    "There is no fit: measure at least {LEAST_SIZES} distinct values of {}.",
                    sizes[size]
                )),
                None => bound.judge(&costs)?,
            };
            Ok((one.label.clone(), ruling))
        };
        Ok(Ruling::of_each(series.iter().map(judge).collect::<Result<_>>()?))
    }

    /// The same claim as a study file states it.
    fn criterion(&self) -> Criterion {
        match *self {
            Self::Logarithmic => Criterion::Logarithmic,
            Self::Sublinear => Criterion::Sublinear,
            Self::Polynomial(_) => Criterion::Polynomial,
            Self::AtMost(formula) => Criterion::AtMost(Limit::Formula(formula.into())),
            Self::AtLeast(formula) => Criterion::AtLeast(Limit::Formula(formula.into())),
            Self::OneExponent => Criterion::OneExponent,
            Self::KeepsPaceWith { name, .. } => Criterion::KeepsPaceWith(name.into()),
        }
    }

    fn bound(&self) -> Option<(Side, &str)> {
        match *self {
            Self::AtMost(formula) => Some((Side::AtMost, formula)),
            Self::AtLeast(formula) => Some((Side::AtLeast, formula)),
            _ => None,
        }
    }

    fn degree(&self) -> Option<f64> {
        if let Self::Polynomial(degree) = *self { degree } else { None }
    }

    fn yardstick(&self) -> Option<&Series> {
        if let Self::KeepsPaceWith { yardstick, .. } = *self { Some(yardstick) } else { None }
    }
}
