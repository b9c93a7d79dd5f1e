//! What a tuner is told before its first round, and after each.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shiftbench_base::{Error, Result, Seed, ensure, invalid};

use crate::learners::Rule;
use crate::payoff::Payoff;

/// What a round revealed about its payoff.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Observation<'a> {
    /// Full feedback: the whole payoff function.
    Function(Payoff<'a>),
    /// Semi-bandit feedback: the piece of a step function that holds the point played.
    Interval {
        /// Where the piece begins. It may lie before the domain.
        start: f64,
        /// Where the next piece begins. It may lie past the domain.
        end: f64,
        /// What every point of the piece pays.
        payoff: f64,
    },
    /// Bandit feedback: what the point played was paid.
    Value(f64),
}

/// How much of a round's payoff function the learner gets to see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feedback {
    /// All of it, in up to 12 dimensions.
    #[default]
    Full,
    /// The piece that holds the point played, in one dimension.
    SemiBandit,
    /// Only the payoff at the point played, in up to three dimensions.
    Bandit,
}

impl Feedback {
    const ALL: [Self; 3] = [Self::Full, Self::SemiBandit, Self::Bandit];

    /// The part of a payoff that is seen by whoever played this point.
    #[inline(always)]
    pub(crate) fn reveal<'a>(self, payoff: Payoff<'a>, point: &[f64]) -> Result<Observation<'a>> {
        match (self, payoff) {
            (Self::Full, _) => Ok(Observation::Function(payoff)),
            (Self::Bandit, _) => Ok(Observation::Value(payoff.at(point))),
            (Self::SemiBandit, Payoff::Steps(pieces)) => {
                let (started, later) =
                    pieces.split_at(pieces.partition_point(|piece| piece.start <= point[0]));
                let held = started.last().ok_or_else(|| invalid!("no piece holds the point"))?;
                let end = later.first().map_or(f64::INFINITY, |next| next.start);
                Ok(Observation::Interval { start: held.start, end, payoff: held.payoff })
            }
            (Self::SemiBandit, _) => Err(invalid!("semi-bandit feedback needs step functions")),
        }
    }

    /// What a round must reveal, in words.
    pub(crate) fn observation(self) -> &'static str {
        match self {
            Self::Full => "the whole payoff function",
            Self::SemiBandit => "the interval that holds the point, and its payoff",
            Self::Bandit => "only the payoff at the point",
        }
    }

    /// The curve has 52 bits to share among the axes, and a bandit's arms multiply with each axis.
    fn most_dimensions(self) -> usize {
        match self {
            Self::Full => 12,
            Self::SemiBandit => 1,
            Self::Bandit => 3,
        }
    }
}

impl fmt::Display for Feedback {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Full => "full",
            Self::SemiBandit => "semi-bandit",
            Self::Bandit => "bandit",
        })
    }
}

impl FromStr for Feedback {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|feedback| feedback.to_string() == name);
        found.ok_or_else(|| invalid!("no feedback `{name}`: try full, semi-bandit or bandit"))
    }
}

/// The settings of [`Tuner::new`](crate::Tuner::new).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TunerOptions {
    /// What each round reveals. The default is everything.
    pub feedback: Feedback,
    /// The least and the greatest payoff that a round may have. The default is 0 and 1.
    pub payoffs: [f64; 2],
    /// The most pieces to hold, at least 16. Without a cap, memory grows with the breakpoints seen.
    pub max_pieces: Option<usize>,
    /// A fixed λ. By default it starts at 4/H, and falls as fast as the payoffs prove noisy.
    pub learning_rate: Option<f64>,
    /// A fixed α. The default is 1/(t + 1) in round t.
    pub share: Option<f64>,
    /// The seed of the points.
    pub seed: Seed,
}

impl Default for TunerOptions {
    fn default() -> Self {
        Self {
            feedback: Feedback::Full,
            payoffs: [0.0, 1.0],
            max_pieces: None,
            learning_rate: None,
            share: None,
            seed: Seed(0),
        }
    }
}

/// The domain and the options as they are saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Setup {
    pub bounds: Vec<[f64; 2]>,
    pub feedback: Feedback,
    pub payoffs: [f64; 2],
    pub max_pieces: Option<usize>,
    pub learning_rate: Option<f64>,
    pub share: Option<f64>,
    pub seed: u64,
}

impl Setup {
    pub fn new(bounds: &[Range<f64>], options: &TunerOptions) -> Self {
        let &TunerOptions { feedback, payoffs, max_pieces, learning_rate, share, seed } = options;
        let bounds = bounds.iter().map(|axis| [axis.start, axis.end]).collect();
        Self { bounds, feedback, payoffs, max_pieces, learning_rate, share, seed: seed.0 }
    }

    pub fn options(&self) -> TunerOptions {
        let &Self { feedback, payoffs, max_pieces, learning_rate, share, seed, .. } = self;
        TunerOptions { feedback, payoffs, max_pieces, learning_rate, share, seed: Seed(seed) }
    }

    /// H.
    pub fn range(&self) -> f64 {
        self.payoffs[1] - self.payoffs[0]
    }

    pub fn check(&self) -> Result<()> {
        let feedback = self.feedback;
        let dimension = self.bounds.len();
        let most = feedback.most_dimensions();
        ensure!(dimension > 0, "the domain needs the bounds of at least one parameter");
        ensure!(
            dimension <= most,
            "the domain has {dimension} dimensions, and {feedback} feedback takes at most {most}"
        );
        let is_interval = |[low, high]: [f64; 2]| {
            low.abs() <= 1e100 && high.abs() <= 1e100 && high - low >= 1e-100
        };
        for (axis, &[low, high]) in (1..).zip(&self.bounds) {
            ensure!(
                is_interval([low, high]),
                "the bounds of parameter {axis} must be finite and increasing, not {low} and {high}"
            );
        }
        let [least, greatest] = self.payoffs;
        ensure!(
            is_interval(self.payoffs),
            "the range of the payoffs must be finite and increasing, not from {least} to {greatest}"
        );
        ensure!(
            self.max_pieces.is_none_or(|cap| cap >= 16),
            "the cap on pieces must be at least 16"
        );
        let rule = Rule::fixed_share(self.learning_rate.unwrap_or(0.0), self.share.unwrap_or(0.0))?;
        ensure!(
            rule.learning_rate() * self.range() <= 0.5 * Rule::MAX_SWING,
            "lambda times the payoffs' range is past the limit of 5e8"
        );
        Ok(())
    }

    pub fn check_payoff(&self, payoff: f64) -> Result<()> {
        let [least, greatest] = self.payoffs;
        // A sum of terms that reaches a bound exactly may be rounded to just beyond it.
        let slack = 1e-9 * self.range();
        ensure!(!payoff.is_nan(), "the payoff is NaN");
        ensure!(
            least - slack <= payoff && payoff <= greatest + slack,
            "the payoff {payoff} is outside the declared range, from {least} to {greatest}"
        );
        Ok(())
    }
}
