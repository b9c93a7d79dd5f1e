//! The one rule that all three learners follow, and its default tuning.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::Serialize;
use shiftbench_base::{Error, Result, ensure, invalid};
use shiftbench_polytope::Polytope;

use super::{Blends, Mixture};
use crate::payoff::Stream;

/// The learners by name. They differ in the density that a share of the weight returns to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LearnerKind {
    /// None: the exponential forecaster of Balcan, Dick and Vitercik (2018).
    Exponential,
    /// The uniform density, which lets the learner follow an optimum that shifts.
    #[default]
    FixedShare,
    /// A discounted mean of its own past densities, which favours optima that recur.
    GeneralizedShare,
    /// Fixed Share at many values of λ and α at once, in a [`Mixture`].
    TuningFree,
    /// The control, which never moves from the uniform density.
    Uniform,
}

impl fmt::Display for LearnerKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for LearnerKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        use LearnerKind::{Exponential, FixedShare, GeneralizedShare, TuningFree, Uniform};
        let all = [Exponential, FixedShare, GeneralizedShare, TuningFree, Uniform];
        let found = all.into_iter().find(|learner| learner.to_string() == name);
        found.ok_or_else(|| invalid!("no learner `{name}`: try {}", all.iter().format(", ")))
    }
}

/// The update pₜ₊₁ = (1 − α) exp(λ uₜ) pₜ / Zₜ + α qₜ, starting from the uniform density.
///
/// qₜ is the mean of p₁…pₜ with weights exp(−γ (t − i)) for Generalized Share, and uniform for
/// Fixed Share. Both are from Sharma, Balcan and Dick's work on learning piecewise-Lipschitz
/// functions in changing environments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule {
    learning_rate: f64,
    share: f64,
    discount: Option<f64>,
}

impl Rule {
    /// The most that λ times a round's range may be. It keeps wide exponents far from overflow.
    pub(crate) const MAX_SWING: f64 = 1e9;

    /// The exponential forecaster with learning rate λ ≥ 0.
    pub fn exponential(learning_rate: f64) -> Result<Self> {
        Self::fixed_share(learning_rate, 0.0)
    }

    /// Fixed Share with learning rate λ ≥ 0 and share α from 0 to 1.
    pub fn fixed_share(learning_rate: f64, share: f64) -> Result<Self> {
        ensure!(
            learning_rate >= 0.0 && learning_rate.is_finite(),
            "lambda must be finite and not negative, not {learning_rate}"
        );
        ensure!((0.0..=1.0).contains(&share), "alpha must be from 0 to 1, not {share}");
        Ok(Self { learning_rate, share, discount: None })
    }

    /// Generalized Share, which also has a discount γ from 0 to 10⁶.
    pub fn generalized_share(learning_rate: f64, share: f64, discount: f64) -> Result<Self> {
        ensure!((0.0..=1e6).contains(&discount), "gamma must be from 0 to 1e6, not {discount}");
        Ok(Self { discount: Some(discount), ..Self::fixed_share(learning_rate, share)? })
    }

    /// λ.
    pub fn learning_rate(&self) -> f64 {
        self.learning_rate
    }

    /// α.
    pub fn share(&self) -> f64 {
        self.share
    }

    /// γ, for Generalized Share.
    pub fn discount(&self) -> Option<f64> {
        self.discount
    }

    /// λ times the range of a round's payoffs, unless that is too much.
    #[inline(always)]
    pub(crate) fn swing(&self, range: f64) -> Result<f64> {
        let swing = self.learning_rate * range;
        ensure!(
            swing <= Self::MAX_SWING,
            "lambda times the payoffs' range is past the limit of 1e9"
        );
        Ok(swing)
    }

    pub(crate) fn blends(&self) -> Blends {
        Blends::new(self.discount)
    }
}

/// Chooses the rates λ, α and γ of a published [`Rule`], for a game of known length. Whatever is
/// left out takes the value for which the regret bounds are proved.
///
/// [`tuner`](Self::tuner) makes a tuner that plays the rule. The one that needs no horizon finds
/// its own rates, and takes [`TunerOptions`](crate::TunerOptions).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tuning {
    /// The learner.
    pub learner: LearnerKind,
    /// λ.
    pub learning_rate: Option<f64>,
    /// α.
    pub share: Option<f64>,
    /// γ.
    pub discount: Option<f64>,
    /// s, the most stretches that the comparator plays. The default is 2.
    pub shifts: Option<usize>,
    /// m, the most distinct points among them. The default is s.
    pub sparsity: Option<usize>,
    /// β, the dispersion exponent. The default is ½.
    pub dispersion: Option<f64>,
    /// H, the range of a round's payoffs. The default is [`Stream::range`].
    pub range: Option<f64>,
}

impl Tuning {
    /// s, unless it is given: a comparator that shifts once.
    pub const DEFAULT_SHIFTS: usize = 2;

    /// The rule for a stream.
    pub fn rule(&self, stream: &Stream) -> Result<Rule> {
        self.tune(stream, stream.rounds(), stream.radius())
    }

    /// The rule, or a mixture's rules, for a stream whose true radius is given.
    pub fn rules(&self, stream: &Stream, radius: f64) -> Result<Vec<Rule>> {
        if self.learner != LearnerKind::TuningFree {
            return Ok(vec![self.tune(stream, stream.rounds(), radius)?]);
        }
        self.check()?;
        Mixture::rules(self.range.map_or_else(|| stream.range(), Ok)?)
    }

    /// The rule for a game of this many rounds whose payoffs are not yet known. It needs `range`
    /// or `learning_rate`.
    pub fn rule_for(&self, domain: &Polytope, rounds: usize) -> Result<Rule> {
        ensure!(
            self.range.or(self.learning_rate).is_some(),
            "without a stream, the tuning needs a `range` or a `learning_rate`"
        );
        let empty = Stream::piecewise(domain.clone())?;
        self.tune(&empty, rounds, empty.radius())
    }

    fn tune(&self, stream: &Stream, rounds: usize, radius: f64) -> Result<Rule> {
        self.check()?;
        ensure!(rounds > 0, "the stream has no rounds");
        let horizon = rounds as f64;
        let dimension = stream.domain().dimension() as f64;
        let (shifts, sparsity) = self.comparator(horizon);
        let dispersion = self.dispersion.unwrap_or(0.5);
        // The cost of naming one point closely enough, and of naming the round of one shift.
        let place = dimension * (radius.ln() + dispersion * horizon.ln()).max(1.0);
        let moment = (horizon / shifts).ln();
        let complexity = match self.learner {
            LearnerKind::Exponential => place,
            LearnerKind::FixedShare => shifts * (place + moment),
            LearnerKind::GeneralizedShare => sparsity * place + shifts * moment,
            LearnerKind::Uniform => return Rule::exponential(0.0),
            LearnerKind::TuningFree => {
                return Err(invalid!("tuning-free has many rules: see `Mixture`"));
            }
        };
        let learning_rate = match self.learning_rate {
            Some(rate) => rate,
            None => match self.range.map_or_else(|| stream.range(), Ok)? {
                0.0 => 0.0,
                range => (complexity / horizon).sqrt() / range,
            },
        };
        self.rule_at(learning_rate, rounds)
    }

    /// s and m, neither above T.
    fn comparator(&self, horizon: f64) -> (f64, f64) {
        let shifts = (self.shifts.unwrap_or(Self::DEFAULT_SHIFTS) as f64).min(horizon);
        (shifts, self.sparsity.map_or(shifts, |sparsity| (sparsity as f64).min(shifts)))
    }

    /// The rule with this λ. The default α and γ need only T, so finite experts have them too.
    pub(crate) fn rule_at(&self, learning_rate: f64, rounds: usize) -> Result<Rule> {
        let horizon = rounds as f64;
        let (shifts, sparsity) = self.comparator(horizon);
        let share = self.share.unwrap_or(match self.learner {
            LearnerKind::FixedShare if rounds > 1 => (shifts - 1.0) / (horizon - 1.0),
            LearnerKind::GeneralizedShare if rounds > 1 => shifts / horizon,
            _ => 0.0,
        });
        if self.learner == LearnerKind::GeneralizedShare {
            let discount = self.discount.unwrap_or(shifts / (sparsity * horizon));
            return Rule::generalized_share(learning_rate, share, discount);
        }
        Rule::fixed_share(learning_rate, share)
    }

    fn check(&self) -> Result<()> {
        let learner = self.learner;
        let has_rates = !matches!(learner, LearnerKind::TuningFree | LearnerKind::Uniform);
        ensure!(
            self.learning_rate.or(self.share).is_none() || has_rates,
            "the {learner} learner takes no lambda and no alpha"
        );
        ensure!(
            self.share.is_none_or(|share| share == 0.0) || learner != LearnerKind::Exponential,
            "the exponential learner shares nothing, so it takes no alpha"
        );
        ensure!(
            self.discount.is_none() || learner == LearnerKind::GeneralizedShare,
            "only generalized-share takes a gamma, not {learner}"
        );
        ensure!(self.shifts != Some(0), "shifts counts stretches, so it is at least 1");
        ensure!(self.sparsity != Some(0), "sparsity must be at least 1");
        let is_range = |range: f64| range >= 0.0 && range.is_finite();
        ensure!(self.range.is_none_or(is_range), "the range must be finite and not negative");
        let is_exponent = |beta: f64| (0.0..=1.0).contains(&beta);
        ensure!(self.dispersion.is_none_or(is_exponent), "beta must be from 0 to 1");
        Ok(())
    }
}
