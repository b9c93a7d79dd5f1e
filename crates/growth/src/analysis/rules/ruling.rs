//! A verdict with its reason, and the phrases that reasons share.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::analysis::observations::Observations;
use crate::readable::size_text;

/// What the measurements say of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The data rule out the alternatives to the claim, over the sizes that were measured.
    Consistent,
    /// The data rule out neither the claim nor its alternatives.
    Inconclusive,
    /// The data rule out the claim.
    Refuted,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Verdict {
    /// On the claim that the quantity with this interval is below a threshold.
    pub(super) fn below([low, high]: [f64; 2], threshold: f64) -> Self {
        if high < threshold {
            Self::Consistent
        } else if low > threshold {
            Self::Refuted
        } else {
            Self::Inconclusive
        }
    }

    pub(super) fn above([low, high]: [f64; 2], threshold: f64) -> Self {
        Self::below([-high, -low], -threshold)
    }
}

/// A verdict with its reason.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ruling {
    /// The verdict.
    pub verdict: Verdict,
    /// Whole sentences: what the data rule out and over which sizes, or what would settle the claim.
    pub reason: String,
    /// What the reason asks for, if the claim is not settled.
    pub(crate) need: Need,
}

/// What would settle a claim, from the least demanding.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Need {
    /// This many at each of the same sizes.
    Repetitions(f64),
    /// Sizes up to that which the fit names.
    LargerSizes,
    /// Sizes up to this one.
    SizesUpTo(f64),
    /// Counted operations, since no times would.
    Counts,
}

impl Need {
    /// The more demanding of two.
    fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

/// More reasons than this are not read.
const MAX_REASONS: usize = 4;

impl Ruling {
    pub(super) fn new(verdict: Verdict, reason: String) -> Self {
        Self { verdict, reason, need: Need::LargerSizes }
    }

    /// A ruling that settles nothing, for this reason.
    #[doc(hidden)]
    pub fn inconclusive(reason: String) -> Self {
        Self::new(Verdict::Inconclusive, reason)
    }

    /// One that settles nothing, and whose reason asks for this.
    pub(super) fn asking(need: Need, reason: String) -> Self {
        Self { need, ..Self::inconclusive(reason) }
    }

    /// Puts a sentence, which lacks its full stop, before the reason.
    pub(super) fn after(self, finding: &str) -> Self {
        Self { reason: format!("{finding}. {}", self.reason), ..self }
    }

    /// On a finding that is compared with a threshold. `excluded` says what is ruled out if the
    /// claim is consistent, and if it is refuted.
    pub(super) fn ruling_out(
        verdict: Verdict,
        finding: &str,
        excluded: [&str; 2],
        threshold: impl fmt::Display,
        remedy: Self,
    ) -> Self {
        if verdict == Verdict::Inconclusive {
            return remedy.after(&format!("{finding}, which may be on either side of {threshold}"));
        }
        let excluded = if verdict == Verdict::Consistent { excluded[0] } else { excluded[1] };
        Self::new(verdict, format!("{finding}, which rules out {excluded}."))
    }

    /// On a claim that must hold in each of some named cases. The reasons are those of the cases
    /// that decide it.
    #[doc(hidden)]
    pub fn of_each<'a>(cases: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let cases = Vec::from_iter(cases);
        let Some(verdict) = cases.iter().map(|(_, ruling)| ruling.verdict).max() else {
            return Self::inconclusive("No trial succeeded.".into());
        };
        let is_named = cases.len() > 1;
        let deciding = cases.into_iter().filter(|(_, ruling)| ruling.verdict == verdict);
        let needs = deciding.clone().map(|(_, ruling)| ruling.need);
        let need = needs.fold(Need::Repetitions(0.0), Need::max);
        let mut reasons =
            deciding.map(|(name, Self { reason, .. })| match is_named && !name.is_empty() {
                true => format!("({name}) {reason}"),
                false => reason,
            });
        let mut reason = reasons.by_ref().take(MAX_REASONS).join(" ");
        if let more @ 1.. = reasons.count() {
            reason += &format!(" The verdict is the same in {more} more cases.");
        }
        Self { verdict, reason, need }
    }

    /// On a claim that must hold in each of some cases, whose reasons say which they are.
    pub(super) fn of_all(cases: impl Iterator<Item = Self>) -> Self {
        Self::of_each(cases.map(|ruling| ("", ruling)))
    }

    /// On a claim that needs both this and the other to hold.
    pub(super) fn and(self, other: Self) -> Self {
        if self.verdict == other.verdict {
            let reason = format!("{} {}", self.reason, other.reason);
            Self { reason, need: self.need.max(other.need), ..self }
        } else if self.verdict > other.verdict {
            self
        } else {
            other
        }
    }

    /// Withholds a verdict of consistent, if there is this doubt about it.
    pub(crate) fn unless(self, doubt: Option<String>) -> Self {
        doubt.filter(|_| self.verdict == Verdict::Consistent).map_or(self, Self::inconclusive)
    }

    /// Withholds a verdict of consistent, if any trials are missing.
    pub fn unless_missing(self, trials: usize) -> Self {
        self.unless((trials > 0).then(|| {
            format!(
                "{trials} of its trials failed or have no cost, and they might have refuted it. \
                 Measure them again, or leave out their sizes."
            )
        }))
    }
}

/// The remedy for sizes that are too small to settle a claim.
pub(in crate::analysis) fn measure_up_to(x: &str, size: f64) -> String {
    format!("Measure {x} up to {} to settle it.", size_text(size))
}

/// An estimate whose interval holds the threshold that it is to be compared with.
pub(super) struct Undecided {
    pub estimate: f64,
    pub interval: [f64; 2],
    pub threshold: f64,
}

impl Undecided {
    /// The repetitions that would decide it if the estimate stayed where it is, unless they are
    /// more than 50 times those that there are.
    pub fn repetitions_needed(&self, present: f64) -> Option<f64> {
        let end = self.interval[usize::from(self.estimate < self.threshold)];
        let factor = ((end - self.estimate) / (self.threshold - self.estimate)).powi(2);
        (factor < 25.0).then(|| (2.0 * factor.max(1.0) * present).ceil())
    }

    /// What would decide it for some costs. Repetitions do not help where a curve lacks fit.
    pub fn need(&self, costs: &Observations, lacks_fit: bool) -> Need {
        let count = self.repetitions_needed(costs.trials() / costs.groups.len() as f64);
        count.filter(|_| !lacks_fit).map_or(Need::LargerSizes, Need::Repetitions)
    }

    /// The same, with a sentence that says so. `x` names one of the sizes, and `size` is its place.
    pub fn remedy(&self, costs: &Observations, size: usize, x: &str, lacks_fit: bool) -> Ruling {
        let wider = format!("{x} up to {}", size_text(costs.larger_size(size)));
        let need = self.need(costs, lacks_fit);
        let sentence = match need {
            Need::Repetitions(count) => {
                format!("About {count} repetitions at each size should settle it, or {wider}.")
            }
            _ => format!("Repetitions alone are unlikely to settle it: measure {wider}."),
        };
        Ruling::asking(need, sentence)
    }
}

/// The doubt that is raised when the largest size is this factor away from the fitted curve.
pub(super) fn broken_trend(factor: f64, x: &str, costs: &Observations) -> String {
    format!(
        "At the largest size, {x} = {}, the cost is {factor:.2} times the fitted curve, so the trend \
         may be changing there. {}",
        size_text(costs.range(0).1),
        measure_up_to(x, costs.larger_size(0))
    )
}
