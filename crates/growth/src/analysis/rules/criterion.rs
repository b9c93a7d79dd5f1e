//! What a claim may say, and which rule judges it. Studies and `fit` both come through here.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Params, Result, Value, ensure, invalid};

use super::bound::{Bound, Side};
use super::exponent::{logarithmic, one_exponent, sublinear};
use super::pace::keeps_pace;
use super::polynomial::polynomial;
use super::ruling::Ruling;
use crate::analysis::{Fit, Formula};

/// What a claim says of a measure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Criterion {
    /// It grows no faster than a logarithm.
    Logarithmic,
    /// Its exponent is clearly below 1.
    Sublinear,
    /// Its slope on log axes has settled.
    Polynomial,
    /// It keeps within a polynomial's stated degree, and a forecast of a larger size comes true.
    StatedDegree,
    /// It is O(f).
    AtMost(Limit),
    /// It is Ω(f).
    AtLeast(Limit),
    /// The series all grow with the same exponent.
    OneExponent,
    /// Its ratio to this subject does not double across the sizes.
    KeepsPaceWith(String),
    /// It is both O and Ω of this other measure of the same trials.
    GrowsLike(String),
    /// It is O of this other measure of the same trials.
    NoFasterThan(String),
    /// It is a line in this other measure of the same trials.
    AffineIn(String),
    /// On the same inputs, the measure is better where `by` is `better` than where it is `worse`,
    /// by more than the share `gain`.
    Beats {
        /// The parameter that differs between the two.
        by: String,
        /// Its value on the side that should win.
        better: Value,
        /// Its value on the other side.
        worse: Value,
        /// The share by which the better side must win.
        #[serde(skip_serializing_if = "Option::is_none")]
        gain: Option<f64>,
    },
    /// The mean lies between two numbers.
    Within([f64; 2]),
}

/// The f of O(f) or Ω(f).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected an exponent or a formula")]
pub enum Limit {
    /// The size to this power.
    Exponent(f64),
    /// A formula in the parameters.
    Formula(String),
}

impl Criterion {
    /// Whether it is judged on fits, and not size by size.
    pub fn is_on_growth(&self) -> bool {
        !matches!(self, Self::Beats { .. } | Self::Within(_))
    }

    /// Whether only the sizes after a change of law count. The other rules compare early with late.
    fn is_on_last_law(&self) -> bool {
        matches!(self, Self::Logarithmic | Self::Sublinear | Self::AtMost(_) | Self::AtLeast(_))
    }

    /// Fails unless a degree is given where the rule needs one, and only where it takes one.
    pub fn check_degree(&self, degree: Option<f64>) -> Result<()> {
        let Some(degree) = degree else {
            ensure!(*self != Self::StatedDegree, "the rule `stated-degree` needs a degree");
            return Ok(());
        };
        ensure!(
            matches!(self, Self::Polynomial | Self::StatedDegree),
            "only the rules `polynomial` and `stated-degree` take a degree"
        );
        ensure!((0.0..=12.0).contains(&degree), "the degree must be from 0 to 12, not {degree}");
        Ok(())
    }

    /// The measure of the same trials that it compares with, if it has one.
    pub fn other_measure(&self) -> Option<&String> {
        match self {
            Self::GrowsLike(other) | Self::NoFasterThan(other) | Self::AffineIn(other) => {
                Some(other)
            }
            _ => None,
        }
    }

    /// Whether it needs each trial's value, so that it cannot be judged on a power of means.
    pub fn needs_costs(&self) -> bool {
        matches!(self, Self::Polynomial | Self::StatedDegree | Self::KeepsPaceWith(_))
            || self.other_measure().is_some()
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Logarithmic => write!(formatter, "logarithmic"),
            Self::Sublinear => write!(formatter, "sublinear"),
            Self::Polynomial => write!(formatter, "polynomial"),
            Self::StatedDegree => write!(formatter, "stated degree"),
            Self::AtMost(Limit::Exponent(power)) => write!(formatter, "exponent at most {power}"),
            Self::AtLeast(Limit::Exponent(power)) => write!(formatter, "exponent at least {power}"),
            Self::AtMost(Limit::Formula(bound)) => write!(formatter, "O({bound})"),
            Self::AtLeast(Limit::Formula(bound)) => write!(formatter, "Ω({bound})"),
            Self::OneExponent => write!(formatter, "one exponent"),
            Self::KeepsPaceWith(yardstick) => write!(formatter, "keeps pace with {yardstick}"),
            Self::GrowsLike(measure) => write!(formatter, "grows like {measure}"),
            Self::NoFasterThan(measure) => write!(formatter, "no faster than {measure}"),
            Self::AffineIn(measure) => write!(formatter, "affine in {measure}"),
            Self::Beats { better, worse, gain, .. } => {
                write!(formatter, "{better} beats {worse}")?;
                gain.map_or(Ok(()), |gain| write!(formatter, " by {:.0}%", 100.0 * gain))
            }
            Self::Within([low, high]) => write!(formatter, "from {low} to {high}"),
        }
    }
}

/// One series of a claim about growth.
pub struct Growth<'a> {
    /// What a ruling calls the series.
    pub label: &'a str,
    /// The fit, or why there is none.
    pub fit: &'a Result<Fit, String>,
    /// The fit of the yardstick, or of the other measure, for the rules that have one.
    pub reference: Option<Result<Fit, String>>,
    /// The parameters at each size, for formulas to read.
    pub settings: &'a [Params],
}

/// A claim about how a measure grows with the size `x`.
pub struct GrowthClaim<'a> {
    /// The rule that judges it.
    pub rule: &'a Criterion,
    /// The name of the size.
    pub x: &'a str,
    /// For a polynomial, the degree that theory predicts. The measured one must not exceed it.
    pub degree: Option<f64>,
    /// What the values that were fitted had been divided by.
    pub divisor: Option<&'a Formula>,
}

impl GrowthClaim<'_> {
    /// The claim must hold for each series. Only a formula that cannot be evaluated is an error.
    pub fn judge(&self, series: &[Growth]) -> Result<Ruling> {
        let mut fits = Vec::new();
        let mut rulings = Vec::new();
        for one in series {
            match self.usable(one) {
                Ok(fit) if *self.rule == Criterion::OneExponent => fits.push((one.label, fit)),
                Ok(fit) => {
                    let judge = || self.judge_one(fit, one);
                    let ruling = match self.rule.is_on_last_law() {
                        true => fit.after_any_change(self.x, judge)?,
                        false => judge()?,
                    };
                    rulings.push((one.label.to_owned(), ruling));
                }
                Err(reason) => rulings.push((one.label.to_owned(), Ruling::inconclusive(reason))),
            }
        }
        if !fits.is_empty() {
            rulings.push(("the series that were fitted".into(), one_exponent(&fits, self.x)));
        }
        Ok(Ruling::of_each(rulings))
    }

    /// A series' fit, or else the reason why it cannot be judged.
    fn usable<'a>(&self, series: &Growth<'a>) -> Result<&'a Fit, String> {
        let fit = series.fit.as_ref().map_err(|why| format!("There is no fit: {why}."))?;
        let is_on_exponent = matches!(
            self.rule,
            Criterion::Logarithmic | Criterion::Sublinear | Criterion::OneExponent
        );
        fit.objection(self.x, is_on_exponent).map_or(Ok(fit), Err)
    }

    fn judge_one(&self, fit: &Fit, series: &Growth) -> Result<Ruling> {
        let x = self.x;
        Ok(match (self.rule, &series.reference) {
            (_, Some(Err(why))) => {
                Ruling::inconclusive(format!("There is nothing to compare it with: {why}."))
            }
            (Criterion::Logarithmic, _) => logarithmic(fit, x),
            (Criterion::Sublinear, _) => sublinear(fit, x),
            (Criterion::AtMost(limit), _) => self.bounded(fit, series, Side::AtMost, limit)?,
            (Criterion::AtLeast(limit), _) => self.bounded(fit, series, Side::AtLeast, limit)?,
            (Criterion::Polynomial, _) => {
                let limit = self.degree.map(Limit::Exponent);
                let degree = limit.map(|limit| self.bounded(fit, series, Side::AtMost, &limit));
                degree.transpose()?.into_iter().fold(polynomial(&fit.observations, x), Ruling::and)
            }
            (Criterion::KeepsPaceWith(name), Some(Ok(yardstick))) => {
                keeps_pace(&fit.observations, &yardstick.observations, name, x)
            }
            (Criterion::GrowsLike(name), Some(Ok(other))) => {
                self.against(fit, Side::Both, other, name)?
            }
            (Criterion::NoFasterThan(name), Some(Ok(other))) => {
                self.against(fit, Side::AtMost, other, name)?
            }
            (rule, _) => {
                return Err(invalid!("the rule `{rule}` is not judged on one series' fit"));
            }
        })
    }

    fn bounded(&self, fit: &Fit, series: &Growth, side: Side, limit: &Limit) -> Result<Ruling> {
        let x = self.x;
        let (formula, power) = match limit {
            Limit::Exponent(power) => (None, *power),
            Limit::Formula(text) => (Some(Formula::parse(text)?), 0.0),
        };
        let value_of = |formula: Option<&Formula>, size: f64| {
            let is_at = |params: &&Params| params.get(x) == Some(&Value::Number(size));
            let params = series.settings.iter().find(is_at).cloned().unwrap_or_default();
            formula.map_or(Ok(1.0), |formula| formula.positive_at(&params.with(x, size)))
        };
        let at = |sizes: &[f64]| {
            let factors = value_of(formula.as_ref(), sizes[0])? * value_of(self.divisor, sizes[0])?;
            Ok(factors * sizes[0].powf(power))
        };
        let written = formula.iter().chain(self.divisor).map(|formula| formula.text.clone());
        let mut factors = written.collect_vec();
        factors.extend(
            (power != 0.0).then(|| if power == 1.0 { x.into() } else { format!("{x}^{power}") }),
        );
        let text = match &factors[..] {
            [] => "1".into(),
            [factor] => factor.clone(),
            _ => format!("({})", factors.join(") · (")),
        };
        let bound = Bound { side, text: &text, sizes: &[x], at: &at };
        // The division is undone, so that it does not divide the overhead.
        let mut costs =
            if self.rule.is_on_last_law() { fit.costs_of_law() } else { fit.observations.clone() };
        for group in &mut costs.groups {
            group.mean_log += value_of(self.divisor, group.sizes[0])?.ln();
        }
        if fit.is_of_means { bound.judge_means(&costs, fit) } else { bound.judge(&costs) }
    }

    /// Takes another measure, with this name, as the bound.
    fn against(&self, fit: &Fit, side: Side, other: &Fit, name: &str) -> Result<Ruling> {
        let find =
            |size: f64| other.observations.groups.iter().find(|group| group.sizes[0] == size);
        let shared = fit.observations.keeping(|_, group| find(group.sizes[0]).is_some());
        if shared.groups.len() < 4 {
            return Ok(Ruling::inconclusive(format!("It shares fewer than 4 sizes with {name}.")));
        }
        let at = |sizes: &[f64]| Ok(find(sizes[0]).map_or(1.0, |group| group.mean_log.exp()));
        Bound { side, text: name, sizes: &[self.x], at: &at }.judge(&shared)
    }
}
