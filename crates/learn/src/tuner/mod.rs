//! Tunes parameters online: run the setting that the tuner suggests, and report how it did.
//!
//! ```
//! use shiftbench_learn::{Tunable, Tuner, TunerOptions};
//!
//! let parameters = [Tunable::integer("batch", 1..=512).log(), Tunable::choice("io", ["sync", "ring"])];
//! let mut options = TunerOptions::bandit();
//! options.minimise = true;
//! let mut tuner = Tuner::with_parameters(&parameters, &options)?;
//! for _ in 0..500 {
//!     let trial = tuner.suggest();
//!     let batch = trial.setting.integer("batch")? as f64;
//!     let overhead = if trial.setting.label("io")? == "ring" { 400.0 } else { 900.0 };
//!     tuner.report(trial.id, overhead / batch + batch)?;
//! }
//! assert_eq!(tuner.best().unwrap().setting.label("io")?, "ring");
//!
//! let mut restored = Tuner::restore(&tuner.save()?)?;
//! assert_eq!(restored.suggest(), tuner.suggest());
//! # Ok::<(), shiftbench_learn::Error>(())
//! ```

mod anytime;
mod on_engine;
mod options;
mod search;
mod setup;
mod space;
mod trials;

pub use anytime::Anytime;
pub use on_engine::OnEngine;
pub use options::{Feedback, Method, Observation, TunerOptions};
use serde::{Deserialize, Serialize};
use shiftbench_base::{Locate, Result, Rng, Work, ensure};
pub use space::{Setting, Tunable};
pub use trials::{Best, ReportError, Suggestion};

use crate::learners::ErrorBars;
use crate::payoff::Payoff;

/// Proposes a point, is told the outcome, and keeps the score. Its learner decides what else it
/// can do.
///
/// | Made by | Learner | Horizon | Feedback | Domain | Can be saved |
/// |---|---|---|---|---|---|
/// | [`Tuner::new`], [`Tuner::with_parameters`] | [`Anytime`] | not needed | any | a box | yes |
/// | [`Tuner::with_engine`], [`Tuning::tuner`](crate::Tuning::tuner) | [`OnEngine`] | in the rule's rates | full | the engine's | no |
#[derive(Debug)]
pub struct Tuner<L = Anytime> {
    learner: L,
    point: Vec<f64>,
    /// Whether `point` awaits its outcome.
    is_asked: bool,
}

/// What chooses a [`Tuner`]'s points. To bring a learner of your own, write an
/// [`Engine`](crate::Engine).
pub trait Learner {
    /// What each round must reveal.
    fn feedback(&self) -> Feedback;

    /// Writes the round's point.
    fn propose(&mut self, point: &mut [f64]);

    /// Writes a draw that is not played, and that changes no later point.
    fn peek(&mut self, rng: &mut Rng, point: &mut [f64]);

    /// Learns from the round in which `point` was proposed, and returns what that point was paid.
    /// An observation that is refused changes nothing.
    fn observe(&mut self, point: &[f64], observation: Observation<'_>) -> Result<f64>;

    /// The score so far.
    fn totals(&self) -> Totals;

    /// The work done so far.
    fn work(&self) -> Work;

    /// How far the totals may be from the rule's, if that is known.
    fn error_bars(&self) -> Option<ErrorBars> {
        None
    }
}

/// Sums over the rounds played.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Totals {
    /// The number of rounds.
    pub rounds: usize,
    /// What the points drawn were paid.
    pub payoff: f64,
    /// Σ ∫ uₜ pₜ. Where a [`Tuner`] cannot integrate a round, as under partial feedback, the round
    /// adds the payoff of its point, which is an unbiased estimate.
    pub expected_payoff: f64,
    /// Σ ln Zₜ, for a learner that follows one rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_weight: Option<f64>,
}

impl Totals {
    #[inline(always)]
    fn add_round(&mut self, paid: f64, expected: f64) {
        self.rounds += 1;
        self.payoff += paid;
        self.expected_payoff += expected;
    }
}

impl<L: Learner> Tuner<L> {
    fn of(learner: L, dimension: usize) -> Self {
        Self { learner, point: vec![0.0; dimension], is_asked: false }
    }

    /// The point to play. It stays the same until its outcome is told.
    #[inline(always)]
    pub fn ask(&mut self) -> &[f64] {
        if !self.is_asked {
            self.learner.propose(&mut self.point);
            self.is_asked = true;
        }
        &self.point
    }

    /// Learns from the outcome of the point that was asked for, which ends the round.
    ///
    /// An observation that is refused leaves the tuner as it was, still waiting for that outcome.
    pub fn tell(&mut self, observation: Observation<'_>) -> Result<()> {
        self.settle(observation).map(drop)
    }

    /// A whole round against a known payoff: asks, tells what the feedback reveals, and returns the
    /// point and what it was paid.
    // A round of the tree is so short that copying its payoff between calls would add a tenth.
    #[inline(always)]
    pub fn play(&mut self, payoff: Payoff<'_>) -> Result<(&[f64], f64)> {
        let observation = self.feedback().reveal(payoff, self.ask())?;
        let paid = self.settle(observation).at(|| format!("round {}", self.totals().rounds + 1))?;
        Ok((&self.point, paid))
    }

    /// Ends the round, and returns what its point was paid.
    #[inline(always)]
    fn settle(&mut self, observation: Observation<'_>) -> Result<f64> {
        ensure!(self.is_asked, "no point awaits an outcome: ask before telling");
        let paid = self.learner.observe(&self.point, observation)?;
        self.is_asked = false;
        Ok(paid)
    }

    /// The score so far.
    #[inline]
    pub fn totals(&self) -> Totals {
        self.learner.totals()
    }

    /// What each round must reveal.
    #[inline]
    pub fn feedback(&self) -> Feedback {
        self.learner.feedback()
    }

    /// How far the expected payoff and the log-weight may be from the rule's, if that is known.
    pub fn error_bars(&self) -> Option<ErrorBars> {
        self.learner.error_bars()
    }

    /// The work done so far.
    pub fn work(&self) -> Work {
        self.learner.work()
    }

    /// A draw that is not played.
    pub(crate) fn peek(&mut self, rng: &mut Rng) -> Vec<f64> {
        let mut point = self.point.clone();
        self.learner.peek(rng, &mut point);
        point
    }
}
