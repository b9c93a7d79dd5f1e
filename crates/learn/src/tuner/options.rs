//! What a tuner is told before its first round, and after each.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shiftbench_base::{Error, Result, Seed, invalid};

use super::Setting;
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

impl From<f64> for Observation<'_> {
    fn from(payoff: f64) -> Self {
        Self::Value(payoff)
    }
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
    /// Only the payoff at the point played, in up to ten dimensions.
    Bandit,
}

impl Feedback {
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

    /// The error for being told something else.
    pub(super) fn mismatch(self) -> Error {
        let expected = match self {
            Self::Full => "the whole payoff function",
            Self::SemiBandit => "the interval that holds the point, and its payoff",
            Self::Bandit => "only the payoff at the point",
        };
        invalid!("a tuner with {self} feedback must be told {expected}")
    }
}

impl fmt::Display for Feedback {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Feedback {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = [Self::Full, Self::SemiBandit, Self::Bandit].into_iter();
        let found = all.find(|feedback| feedback.to_string() == name);
        found.ok_or_else(|| invalid!("no feedback `{name}`: try full, semi-bandit or bandit"))
    }
}

/// How a tuner learns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// For payoffs that are noisy and keep shifting. Under bandit feedback it is Bayesian
    /// optimisation that detects shifts. Under full feedback it mixes Fixed Share at several rates,
    /// and under semi-bandit feedback it is the same as the next.
    #[default]
    Adaptive,
    /// The published learner, whose regret bounds hold against an adversary. It plays Fixed Share
    /// with α = 1/(t + 1) in round t, and with a λ that falls as the payoffs prove noisy. Under
    /// partial feedback it learns from the importance-weighted loss of the piece or the arm that it
    /// played, as Exp3-SET does.
    FixedShare,
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = [Self::Adaptive, Self::FixedShare].into_iter();
        let found = all.find(|method| method.to_string() == name);
        found.ok_or_else(|| invalid!("no method `{name}`: try adaptive or fixed-share"))
    }
}

/// The options of [`Tuner::new`](crate::Tuner::new) and
/// [`Tuner::with_parameters`](crate::Tuner::with_parameters).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TunerOptions {
    /// What each round reveals. The default is everything.
    pub feedback: Feedback,
    /// How it learns. Fixing λ or α implies [`Method::FixedShare`].
    pub method: Method,
    /// Whether the outcomes are costs, of which less is better.
    pub minimise: bool,
    /// The setting of the first trial, such as the one in use today.
    pub start: Option<Setting>,
    /// The least and the greatest payoff, outside which one is refused. The default is
    /// [`ANY_PAYOFFS`](Self::ANY_PAYOFFS).
    pub payoffs: [f64; 2],
    /// The most pieces that a density of Fixed Share may hold, at least 16. The default is 1,024
    /// for each parameter.
    pub max_pieces: Option<usize>,
    /// A fixed λ. By default it adapts to the payoffs.
    pub learning_rate: Option<f64>,
    /// A fixed α.
    pub share: Option<f64>,
    /// The seed of the points.
    pub seed: Seed,
}

impl TunerOptions {
    /// No declared range: the tuner finds the payoffs' scale by itself.
    pub const ANY_PAYOFFS: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

    /// The defaults, for a system that shows only the outcome of the setting that it ran.
    pub fn bandit() -> Self {
        Self { feedback: Feedback::Bandit, ..Self::default() }
    }
}

impl Default for TunerOptions {
    fn default() -> Self {
        Self {
            feedback: Feedback::Full,
            method: Method::Adaptive,
            minimise: false,
            start: None,
            payoffs: Self::ANY_PAYOFFS,
            max_pieces: None,
            learning_rate: None,
            share: None,
            seed: Seed(0),
        }
    }
}
