//! The `rule` of a claim, as a study file spells it. It names subjects and measures, for which a
//! [`Claim`] is given their trials.

use std::fmt;

use serde::{Deserialize, Serialize};
use shiftbench_base::Value;
use shiftbench_growth::{Claim, Series};

/// What a claim says of a measure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Criterion {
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
        by: String,
        better: Value,
        worse: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        gain: Option<f64>,
    },
    /// The mean lies between two numbers.
    Within([f64; 2]),
}

/// The f of O(f) or Ω(f).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected an exponent or a formula")]
pub(crate) enum Limit {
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

    /// What it claims of a series' fit, if it is judged on that alone. `reference` has the trials
    /// of the subject or the measure that it names.
    pub fn claim<'a>(
        &'a self,
        degree: Option<f64>,
        reference: Option<&'a Series>,
    ) -> Option<Claim<'a>> {
        Some(match self {
            Self::Logarithmic => Claim::Logarithmic,
            Self::Sublinear => Claim::Sublinear,
            Self::Polynomial => Claim::Polynomial(degree),
            Self::AtMost(Limit::Formula(bound)) => Claim::AtMost(bound),
            Self::AtLeast(Limit::Formula(bound)) => Claim::AtLeast(bound),
            Self::AtMost(Limit::Exponent(power)) => Claim::ExponentAtMost(*power),
            Self::AtLeast(Limit::Exponent(power)) => Claim::ExponentAtLeast(*power),
            Self::OneExponent => Claim::OneExponent,
            Self::KeepsPaceWith(name) => Claim::KeepsPaceWith { name, yardstick: reference? },
            Self::GrowsLike(name) => Claim::GrowsLike(name, reference?),
            Self::NoFasterThan(name) => Claim::NoFasterThan(name, reference?),
            Self::StatedDegree | Self::AffineIn(_) | Self::Beats { .. } | Self::Within(_) => {
                return None;
            }
        })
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
