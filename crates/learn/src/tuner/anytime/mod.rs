//! The learner that needs no horizon: its trials, its score, and the policy that chooses its points.

mod curve;
mod journal;
mod merge;
mod state;
#[cfg(test)]
mod tests;
mod weights;

use std::fmt;
use std::ops::Range;

use journal::Journal;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Result, Rng, Work, invalid};
use weights::{FIRST_RATE, Rates, Weights};

use super::search::Search;
use super::setup::Setup;
use super::trials::Trials;
use super::{
    Best, Feedback, Learner, Observation, ReportError, Setting, Suggestion, Totals, Tunable, Tuner,
    TunerOptions,
};
use crate::learners::Rule;

/// The learner that needs neither the horizon nor the number of shifts. [`Method`](super::Method)
/// says how it learns.
pub struct Anytime {
    setup: Setup,
    score: Score,
    trials: Trials,
    policy: Policy,
}

enum Policy {
    Search(Box<Search>),
    Weights(Weights),
}

/// Its fields are those of a stored format.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Score {
    rounds: usize,
    payoff: f64,
    expected_payoff: f64,
}

impl Tuner<Anytime> {
    /// A tuner of real parameters with these bounds. Their names are `x1`, `x2` and so on.
    pub fn new(bounds: &[Range<f64>], options: &TunerOptions) -> Result<Self> {
        Self::with_parameters(&Tunable::axes(bounds), options)
    }

    /// A tuner of named parameters.
    pub fn with_parameters(parameters: &[Tunable], options: &TunerOptions) -> Result<Self> {
        let setup = Setup::new(parameters, options)?;
        let policy = if setup.searches() {
            Policy::Search(Box::new(Search::new(parameters.len(), setup.start.as_deref())))
        } else {
            let range = setup.payoffs.map_or(0.0, |[least, greatest]| greatest - least);
            let rates = Rates::new(&setup, 0, range / FIRST_RATE);
            Policy::Weights(Weights::resume(&setup, rates, vec![Journal::default()])?)
        };
        let learner = Anytime { setup, score: Score::default(), trials: Trials::default(), policy };
        Ok(Self::of(learner, parameters.len()))
    }

    /// Starts a new trial, however many are out. [`ask`](Self::ask) and [`tell`](Self::tell) always
    /// refer to the latest.
    ///
    /// An outcome may be [reported](Self::report) late, out of order or never. Once 10,000 trials
    /// are out, each new one gives up the oldest.
    pub fn suggest(&mut self) -> Suggestion {
        self.is_asked = false;
        self.ask();
        self.learner.suggestion(self.learner.trials.latest, &self.point)
    }

    /// Learns from the outcome of a trial, which under bandit feedback is just a number.
    pub fn report<'a>(
        &mut self,
        id: u64,
        outcome: impl Into<Observation<'a>>,
    ) -> Result<(), ReportError> {
        self.learner.settle(id, outcome.into())?;
        self.is_asked &= id != self.learner.trials.latest;
        Ok(())
    }

    /// The trials that await an outcome, oldest first.
    pub fn pending(&self) -> impl DoubleEndedIterator<Item = Suggestion> {
        self.learner.trials.pending.iter().map(|(&id, point)| self.learner.suggestion(id, point))
    }

    /// The latest trial, if it awaits its outcome.
    pub fn awaited(&self) -> Option<Suggestion> {
        self.pending().next_back().filter(|_| self.is_asked)
    }

    /// The best setting so far, once there has been an outcome. Asking changes no later trial.
    pub fn best(&mut self) -> Option<Best> {
        let Anytime { setup, score, policy, .. } = &mut self.learner;
        match policy {
            Policy::Search(search) => search.best(&setup.parameters, setup.sign()),
            Policy::Weights(weights) => (score.rounds > 0).then(|| weights.best(setup)),
        }
    }

    /// The parameters that it was made with.
    pub fn parameters(&self) -> &[Tunable] {
        &self.learner.setup.parameters
    }

    /// Their bounds.
    pub fn bounds(&self) -> Vec<Range<f64>> {
        self.parameters().iter().map(Tunable::bounds).map(|[low, high]| low..high).collect()
    }

    /// The options that it was made with.
    pub fn options(&self) -> TunerOptions {
        self.learner.setup.options()
    }

    /// The rule of the coming round, or the most probable one if several are mixed. The default
    /// under bandit feedback has none.
    pub fn rule(&self) -> Result<Rule> {
        match &self.learner.policy {
            Policy::Search(_) => Err(invalid!("this tuner does not play Fixed Share")),
            Policy::Weights(weights) => weights.rule(&self.learner.setup),
        }
    }

    /// The pieces of its largest density, which [`TunerOptions::max_pieces`] caps. The default under
    /// bandit feedback holds none.
    pub fn pieces(&self) -> usize {
        self.learner.weights().map_or(0, Weights::pieces)
    }

    /// The most that one merge of pieces has changed a density, in total variation. It is 0
    /// until the cap takes effect.
    pub fn merge_error(&self) -> f64 {
        self.learner.weights().map_or(0.0, Weights::merge_error)
    }
}

impl Anytime {
    fn weights(&self) -> Option<&Weights> {
        if let Policy::Weights(weights) = &self.policy { Some(weights) } else { None }
    }

    fn suggestion(&self, id: u64, point: &[f64]) -> Suggestion {
        Suggestion { id, setting: Setting::at(&self.setup.parameters, point), point: point.into() }
    }

    /// Closes a trial, and returns what its point was paid.
    fn settle(&mut self, id: u64, observation: Observation<'_>) -> Result<f64, ReportError> {
        let setup = &self.setup;
        let point = self.trials.point(id)?;
        let learnt = match (&mut self.policy, observation) {
            (Policy::Weights(weights), _) => weights.observe(setup, point, observation),
            (Policy::Search(search), Observation::Value(payoff)) => {
                setup.check_payoff(payoff).map(|()| {
                    search.observe(&setup.parameters, id, point, setup.sign() * payoff);
                    [payoff; 2]
                })
            }
            (Policy::Search(_), _) => Err(setup.feedback.mismatch()),
        };
        let [paid, expected] = learnt.map_err(ReportError::Outcome)?;
        self.trials.pending.remove(&id);
        self.score.rounds += 1;
        self.score.payoff += paid;
        self.score.expected_payoff += expected;
        Ok(paid)
    }
}

impl Learner for Anytime {
    fn feedback(&self) -> Feedback {
        self.setup.feedback
    }

    fn propose(&mut self, point: &mut [f64]) {
        let setup = &self.setup;
        let earlier = self.trials.latest as usize;
        match (&mut self.policy, &setup.start) {
            (Policy::Search(search), _) => {
                point
                    .copy_from_slice(search.propose(&setup.parameters, setup.seed_for(0, earlier)));
            }
            (Policy::Weights(_), Some(start)) if earlier == 0 => point.copy_from_slice(start),
            (Policy::Weights(weights), _) => weights.propose(setup, earlier, point),
        }
        self.trials.open(point);
    }

    fn peek(&mut self, rng: &mut Rng, point: &mut [f64]) {
        match &mut self.policy {
            Policy::Search(search) => {
                point.copy_from_slice(&search.peek(&self.setup.parameters, rng))
            }
            Policy::Weights(weights) => weights.draw(rng, point),
        }
    }

    fn observe(&mut self, _: &[f64], observation: Observation<'_>) -> Result<f64> {
        Ok(self.settle(self.trials.latest, observation)?)
    }

    fn totals(&self) -> Totals {
        let Score { rounds, payoff, expected_payoff } = self.score;
        Totals { rounds, payoff, expected_payoff, log_weight: None }
    }

    fn work(&self) -> Work {
        match &self.policy {
            Policy::Search(search) => search.work(),
            Policy::Weights(weights) => weights.work(),
        }
    }
}

impl fmt::Debug for Anytime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Anytime").field("setup", &self.setup).finish_non_exhaustive()
    }
}
