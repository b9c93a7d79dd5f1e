//! The rules that turn fits into verdicts. They are fixed before anything is measured.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::fit::Fit;
use super::law::{DECISIVE, Law};
use super::summary::Estimate;
use crate::base::Value;

/// How far an exponent may stray from a bound before the bound is refuted.
const MARGIN: f64 = 0.15;

/// What the measurements say of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    Consistent,
    Inconclusive,
    Refuted,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Verdict {
    fn unless_doubtful(holds: bool, fails: bool) -> Self {
        match (holds, fails) {
            (true, _) => Self::Consistent,
            (_, true) => Self::Refuted,
            _ => Self::Inconclusive,
        }
    }

    fn below([low, high]: [f64; 2], bound: f64) -> Self {
        Self::unless_doubtful(high < bound, low > bound)
    }
}

/// What a claim says of a measure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Criterion {
    Logarithmic,
    Sublinear,
    Polynomial,
    AtMost(f64),
    AtLeast(f64),
    /// The series, in order, all grow with the same exponent.
    OneExponent,
    /// On the same inputs, the measure is lower where `by` is `better` than where it is `worse`.
    Beats {
        by: String,
        better: Value,
        worse: Value,
    },
    /// The mean lies between two numbers.
    Within([f64; 2]),
}

impl Criterion {
    /// Whether it is judged on fits, and not size by size.
    pub fn is_on_growth(&self) -> bool {
        !matches!(self, Self::Beats { .. } | Self::Within(_))
    }

    /// Judges one mean. For `Beats`, that is the mean of the paired differences, worse less better.
    pub fn judge_mean(&self, estimate: &Estimate) -> Verdict {
        match (self, estimate.interval) {
            (Self::Beats { .. }, Some([low, high])) => Verdict::below([-high, -low], 0.0),
            (&Self::Within([least, most]), Some([low, high])) => {
                Verdict::below([low, high], most).max(Verdict::below([-high, -low], -least))
            }
            _ => Verdict::Inconclusive,
        }
    }

    /// Judges a claim on its series' fits. It must hold for each; `None` is one without a fit.
    pub fn judge(&self, fits: &[Option<&Fit>]) -> Verdict {
        let usable = |fit: &Option<&Fit>| fit.filter(|fit| fit.law != Law::Inconclusive).cloned();
        let fits: Vec<Option<Fit>> = fits.iter().map(usable).collect();
        let each = |judge: &dyn Fn(&Fit) -> Verdict| {
            let verdicts = fits.iter().map(|fit| fit.as_ref().map_or(Verdict::Inconclusive, judge));
            verdicts.max().unwrap_or(Verdict::Inconclusive)
        };
        match *self {
            Self::Beats { .. } | Self::Within(_) => Verdict::Inconclusive,
            Self::Logarithmic => each(&|fit| Verdict::below(fit.exponent_interval, 0.2)),
            Self::Sublinear => each(&|fit| Verdict::below(fit.exponent_interval, 1.0 - MARGIN)),
            Self::AtMost(bound) => {
                each(&|fit| Verdict::below(fit.exponent_interval, bound + MARGIN))
            }
            Self::AtLeast(bound) => each(&|fit| {
                let [low, high] = fit.exponent_interval;
                Verdict::below([-high, -low], MARGIN - bound)
            }),
            Self::Polynomial => each(&|fit| {
                let is_enough = fit.sizes >= 5 && fit.size_range.1 >= 16.0 * fit.size_range.0;
                let lead = if is_enough { fit.polynomial_lead } else { 0.0 };
                Verdict::unless_doubtful(lead > DECISIVE, lead < -DECISIVE)
            }),
            Self::OneExponent => match &fits[..] {
                [Some(first), .., Some(last)] => Verdict::below(rise(first, last).1, 0.5),
                _ => Verdict::Inconclusive,
            },
        }
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Logarithmic => write!(formatter, "logarithmic"),
            Self::Sublinear => write!(formatter, "sublinear"),
            Self::Polynomial => write!(formatter, "polynomial"),
            Self::AtMost(bound) => write!(formatter, "exponent at most {bound}"),
            Self::AtLeast(bound) => write!(formatter, "exponent at least {bound}"),
            Self::OneExponent => write!(formatter, "one exponent"),
            Self::Beats { better, worse, .. } => write!(formatter, "{better} beats {worse}"),
            Self::Within([low, high]) => write!(formatter, "from {low} to {high}"),
        }
    }
}

/// The rise in exponent between two independent fits, and its 95% interval.
pub(crate) fn rise(first: &Fit, last: &Fit) -> (f64, [f64; 2]) {
    let [before, after] =
        [first, last].map(|fit| fit.exponent_interval.map(|end| end - fit.exponent));
    let rise = last.exponent - first.exponent;
    (rise, [rise - after[0].hypot(before[1]), rise + after[1].hypot(before[0])])
}
