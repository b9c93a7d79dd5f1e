//! What a claim may say, and which rule judges it. `fit`, Python and studies all come through here.

use itertools::Itertools;
use shiftbench_base::{Params, Result, Value, ensure};

use super::bound::{Bound, Side};
use super::exponent::{logarithmic, one_exponent, sublinear};
use super::pace::keeps_pace;
use super::polynomial::polynomial;
use super::ruling::{Ruling, measure_up_to};
use crate::analysis::curve::EXPONENTS;
use crate::analysis::law::Obstacle;
use crate::analysis::observations::{LEAST_SIZES, Observations};
use crate::analysis::{Fit, Formula, Series, labelled};
use crate::readable::{power_text, size_text};

/// A claim about how a cost grows. Only the two bounds by a formula can be about several sizes.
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
    /// It is O of the size to this power.
    ExponentAtMost(f64),
    /// It is Ω of the size to this power.
    ExponentAtLeast(f64),
    /// All the series grow with the same exponent. There must be at least two.
    OneExponent,
    /// The ratio of the cost to a yardstick's does not double across the sizes.
    KeepsPaceWith {
        /// What the reason calls the yardstick.
        name: &'a str,
        /// Its costs, at the same sizes.
        yardstick: &'a Series,
    },
    /// The cost is O of another measure, which has this name and these values at the same sizes.
    NoFasterThan(&'a str, &'a Series),
    /// It is both O and Ω of another measure.
    GrowsLike(&'a str, &'a Series),
}

impl Claim<'_> {
    /// Judges whether the claim holds for every one of the series, which must name the same sizes.
    pub fn judge(&self, series: &[Series]) -> Result<Ruling> {
        self.check()?;
        ensure!(!series.is_empty(), "there is no series to judge");
        ensure!(
            !matches!(self, Self::OneExponent) || series.len() > 1,
            "`one-exponent` needs two series, and there is only one"
        );
        let all = || series.iter().chain(self.reference().map(|(_, other)| other));
        ensure!(all().map(Series::sizes).all_equal(), "the series must all name the same sizes");
        ensure!(
            series[0].sizes.len() == 1 || matches!(self, Self::AtMost(_) | Self::AtLeast(_)),
            "only a bound can be judged in several sizes, and it must be a formula"
        );
        Ok(self.judge_trials_present(series)?.unless_missing(all().map(|one| one.missing).sum()))
    }

    /// Fails if the claim is malformed whatever the data.
    pub fn check(&self) -> Result<()> {
        let most = EXPONENTS.1;
        match *self {
            Self::Polynomial(Some(degree)) => ensure!(
                (0.0..=most).contains(&degree),
                "the degree must be from 0 to {most}, not {degree}"
            ),
            Self::ExponentAtMost(power) | Self::ExponentAtLeast(power) => {
                ensure!(power.abs() <= most, "an exponent must be from -{most} to {most}")
            }
            _ => {}
        }
        self.limit().map(drop)
    }

    /// The ruling if no trial were missing. Only a formula that cannot be evaluated is an error.
    #[doc(hidden)]
    pub fn judge_trials_present(&self, series: &[Series]) -> Result<Ruling> {
        let limit = self.limit()?;
        let mut fits = Vec::new();
        let mut rulings = Vec::new();
        for one in series {
            let ruling = match (self.usable_fit(one), &limit) {
                (_, Some(limit)) if one.sizes.len() > 1 => {
                    limit.judge_jointly(one, series.len())?
                }
                (Err(reason), _) => Ruling::inconclusive(reason),
                (Ok(fit), _) if matches!(self, Self::OneExponent) => {
                    fits.push((one.label.as_str(), fit));
                    continue;
                }
                (Ok(fit), _) => self.judge_one(one, fit, limit.as_ref())?,
            };
            rulings.push((one.label.as_str(), ruling));
        }
        if !fits.is_empty() {
            rulings.push(("the series that were fitted", one_exponent(&fits, &series[0].sizes[0])));
        }
        Ok(Ruling::of_each(rulings))
    }

    /// A series' fit, or else the reason why it cannot be judged.
    fn usable_fit<'s>(&self, series: &'s Series) -> Result<&'s Fit, String> {
        let fit = series.fit.as_ref().map_err(|why| format!("There is no fit: {why}."))?;
        let is_on_exponent =
            matches!(self, Self::Logarithmic | Self::Sublinear | Self::OneExponent);
        let is_unusable = fit.obstacle == Some(Obstacle::StartUp)
            || (is_on_exponent && fit.obstacle == Some(Obstacle::NoLawFits));
        fit.why_inconclusive(&series.sizes[0]).filter(|_| is_unusable).map_or(Ok(fit), Err)
    }

    /// The rules that compare early sizes with late ones read them all. For the others, only the
    /// sizes after any change of law count.
    fn judge_one(&self, series: &Series, fit: &Fit, limit: Option<&Limit>) -> Result<Ruling> {
        let x = &series.sizes[0];
        let costs = &fit.observations;
        if let Some((name, reference)) = self.reference() {
            return Ok(self.compare(series, costs, name, reference));
        }
        match (self, limit) {
            (Self::Polynomial(_), None) => Ok(polynomial(costs, x)),
            (Self::Polynomial(_), Some(degree)) => {
                Ok(polynomial(costs, x).and(degree.judge(series, costs)?))
            }
            (_, Some(limit)) if limit.allows_for_caches(series) => limit.judge(series, costs),
            (_, Some(limit)) => after_any_change(fit, x, &|later| limit.judge(series, later)),
            (Self::Logarithmic, _) => after_any_change(fit, x, &|_| Ok(logarithmic(fit, x))),
            (Self::Sublinear, _) => after_any_change(fit, x, &|_| Ok(sublinear(fit, x))),
            _ => unreachable!("`one-exponent` is judged on all the series together"),
        }
    }

    /// Judges costs against the yardstick, or against the other measure as their bound.
    fn compare(&self, series: &Series, costs: &Observations, name: &str, other: &Series) -> Ruling {
        let inconclusive = Ruling::inconclusive;
        let other = match &other.fit {
            Ok(fit) => &fit.observations,
            Err(why) => {
                return inconclusive(format!("There is nothing to compare it with: {why}."));
            }
        };
        let side = match self {
            Self::KeepsPaceWith { .. } => return keeps_pace(costs, other, name, &series.sizes[0]),
            Self::GrowsLike(..) => Side::Both,
            _ => Side::AtMost,
        };
        let shared = costs.keeping(&|group| other.group_at(group.sizes[0]).is_some());
        if shared.groups.len() < LEAST_SIZES {
            return inconclusive(format!("It shares fewer than {LEAST_SIZES} sizes with {name}."));
        }
        let values = shared.with_logs(|size| other.group_at(size).map_or(0.0, |own| own.mean_log));
        Bound { side, text: name, sizes: &series.sizes, costs: &shared, values }.judge()
    }

    fn limit(&self) -> Result<Option<Limit>> {
        let (side, formula, exponent) = match *self {
            Self::AtMost(formula) => (Side::AtMost, Some(formula), 0.0),
            Self::AtLeast(formula) => (Side::AtLeast, Some(formula), 0.0),
            Self::ExponentAtMost(power) | Self::Polynomial(Some(power)) => {
                (Side::AtMost, None, power)
            }
            Self::ExponentAtLeast(power) => (Side::AtLeast, None, power),
            _ => return Ok(None),
        };
        Ok(Some(Limit { side, formula: formula.map(Formula::parse).transpose()?, exponent }))
    }

    /// The series that the others are compared with, and its name.
    fn reference(&self) -> Option<(&str, &Series)> {
        match *self {
            Self::KeepsPaceWith { name, yardstick } => Some((name, yardstick)),
            Self::NoFasterThan(name, other) | Self::GrowsLike(name, other) => Some((name, other)),
            _ => None,
        }
    }
}

/// Judges a claim on the costs at the largest sizes, as far as their law has been seen to hold.
///
/// A cost that climbs in steps looks flat after each of them. So a later law confirms nothing
/// until it has held over as wide a range as the earlier one.
fn after_any_change(
    fit: &Fit,
    x: &str,
    judge: &dyn Fn(&Observations) -> Result<Ruling>,
) -> Result<Ruling> {
    let Some(start) = fit.changes_at else { return judge(&fit.observations) };
    let change = format!("The law changes at about {x} = {}", size_text(start));
    let remedy = measure_up_to(x, fit.size_to_settle());
    let doubt = format!("{change}, and too few sizes lie beyond that. {remedy}");
    let later = fit.observations.keeping(&|group| group.sizes[0] >= start);
    if later.groups.len() < LEAST_SIZES {
        return Ok(Ruling::inconclusive(doubt));
    }
    let (first, last) = fit.observations.range(0);
    let is_brief = last / start < start / first;
    Ok(judge(&later)?.after(&change).unless(is_brief.then_some(doubt)))
}

/// The f of O(f) or Ω(f): any formula, times a power of the size.
struct Limit {
    side: Side,
    formula: Option<Formula>,
    exponent: f64,
}

impl Limit {
    /// Judges a series in several sizes. Too few of them are an error only if it is the only one.
    fn judge_jointly(&self, series: &Series, series_count: usize) -> Result<Ruling> {
        let costs = labelled(&series.label, Observations::new(&series.trials))?;
        let is_short = |size: &usize| costs.values(*size).len() < LEAST_SIZES;
        if let Some(size) = (0..series.sizes.len()).find(is_short).filter(|_| series_count > 1) {
            let x = &series.sizes[size];
            let remedy = format!("measure at least {LEAST_SIZES} distinct values of {x}");
            return Ok(Ruling::inconclusive(format!("There is no fit: {remedy}.")));
        }
        costs.check_values(&series.sizes, "a fit")?;
        self.judge(series, &costs)
    }

    /// Any divisor goes back into both the costs and f, so that it does not divide the overhead.
    fn judge(&self, series: &Series, divided: &Observations) -> Result<Ruling> {
        let mut costs = divided.clone();
        let mut values = divided.clone();
        for (cost, bound) in costs.groups.iter_mut().zip(&mut values.groups) {
            let params = params_at(series, &cost.sizes);
            let value = |own: Option<&Formula>| own.map_or(Ok(1.0), |own| own.positive_at(&params));
            let divisor = value(series.divisor.as_ref())?;
            let power = cost.sizes[0].powf(self.exponent);
            cost.mean_log += divisor.ln();
            bound.mean_log = (value(self.formula.as_ref())? * divisor * power).ln();
        }
        let text = &self.text(series);
        let bound = Bound { side: self.side, text, sizes: &series.sizes, costs: &costs, values };
        Ok(match series.fit().filter(|fit| fit.is_of_means) {
            Some(fit) => bound.judge_means(fit),
            None if self.allows_for_caches(series) => bound.judge_times(),
            None => bound.judge(),
        })
    }

    /// Caches only slow a program as it grows, so they cannot break a lower bound.
    fn allows_for_caches(&self, series: &Series) -> bool {
        series.allows_for_caches && self.side == Side::AtMost && series.sizes.len() == 1
    }

    fn text(&self, series: &Series) -> String {
        let power = power_text(&series.sizes[0], self.exponent);
        let formulas = self.formula.iter().chain(&series.divisor).map(|own| own.text.clone());
        match &formulas.chain(power).collect_vec()[..] {
            [] => "1".into(),
            [factor] => factor.clone(),
            factors => format!("({})", factors.join(") · (")),
        }
    }
}

/// Some values of a series' sizes, with any other parameters that it has there.
fn params_at(series: &Series, sizes: &[f64]) -> Params {
    let named = || series.sizes.iter().zip(sizes);
    let is_there =
        |params: &&Params| named().all(|(name, &at)| params.get(name) == Some(&Value::Number(at)));
    let others = series.settings.iter().find(is_there).cloned().unwrap_or_default();
    named().fold(others, |params, (name, &at)| params.with(name, at))
}
