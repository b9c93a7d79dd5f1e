//! The learner that needs no horizon: its trials, its score, and the policy that chooses its points.

mod curve;
mod journal;
mod merge;
mod state;
#[cfg(test)]
mod tests;
mod weights;

use std::ops::Range;

use journal::Journal;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Result, Rng, Work, invalid};
use weights::{FIRST_RATE, Weights};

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
// Its fields are those of a stored format.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Anytime {
    setup: Setup,
    score: Totals,
    trials: Trials,
    policy: Policy,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Policy {
    Search(Box<Search>),
    Weights(Weights),
}

impl Tuner<Anytime> {
    /// A tuner of real parameters with these bounds. Their names are `x1`, `x2` and so on.
    pub fn new(bounds: &[Range<f64>], options: &TunerOptions) -> Result<Self> {
        let bounds = Vec::from_iter(bounds.iter().map(|range| [range.start, range.end]));
        Self::with_parameters(&Tunable::axes(&bounds), options)
    }

    /// A tuner of named parameters.
    pub fn with_parameters(parameters: &[Tunable], options: &TunerOptions) -> Result<Self> {
        let setup = Setup::new(parameters, options)?;
        let policy = if setup.searches() {
            Policy::Search(Box::new(Search::new(parameters.len(), setup.start.as_deref())))
        } else {
            let range = setup.payoffs.map_or(0.0, |[least, greatest]| greatest - least);
            Policy::Weights(Weights::new(&setup, 0, range / FIRST_RATE, Journal::default())?)
        };
        let learner =
            Anytime { setup, score: Totals::default(), trials: Trials::default(), policy };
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
        self.learner.journals().iter().map(|journal| journal.pieces).max().unwrap_or(0)
    }

    /// The most that one merge of pieces has changed a density, in total variation. It is 0
    /// until the cap takes effect.
    pub fn merge_error(&self) -> f64 {
        self.learner.journals().iter().map(|journal| journal.merge_error).fold(0.0, f64::max)
    }
}

impl Anytime {
    fn journals(&self) -> &[Journal] {
        if let Policy::Weights(weights) = &self.policy { &weights.journals } else { &[] }
    }

    fn suggestion(&self, id: u64, point: &[f64]) -> Suggestion {
        Suggestion { id, setting: Setting::at(&self.setup.parameters, point), point: point.into() }
    }

    /// Closes a trial, and returns what its point was paid.
    fn settle(&mut self, id: u64, observation: Observation<'_>) -> Result<f64, ReportError> {
        let setup = &self.setup;
        let point = self.trials.point(id)?;
        let [paid, expected] = match (&mut self.policy, observation) {
            (Policy::Weights(weights), _) => weights.observe(setup, point, observation)?,
            (Policy::Search(search), Observation::Value(payoff)) => {
                setup.check_payoff(payoff)?;
                search.observe(&setup.parameters, id, point, setup.sign() * payoff);
                [payoff; 2]
            }
            (Policy::Search(_), _) => return Err(setup.feedback.mismatch().into()),
        };
        self.trials.pending.remove(&id);
        self.score.add_round(paid, expected);
        Ok(paid)
    }
}

impl Learner for Anytime {
    fn feedback(&self) -> Feedback {
        self.setup.feedback
    }

    /// The point follows from the seed and the trials before it, so no generator has to be saved.
    fn propose(&mut self, point: &mut [f64]) {
        let setup = &self.setup;
        let seed = setup.seed_for(0, self.trials.latest as usize);
        match (&mut self.policy, &setup.start) {
            (Policy::Search(search), _) => search.propose(&setup.parameters, seed, point),
            (_, Some(start)) if self.trials.latest == 0 => point.copy_from_slice(start),
            (Policy::Weights(weights), _) => weights.draw(setup, &mut seed.rng(), point),
        }
        self.trials.open(point);
    }

    fn peek(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let setup = &self.setup;
        match &mut self.policy {
            Policy::Search(search) => point.copy_from_slice(&search.peek(&setup.parameters, rng)),
            Policy::Weights(weights) => weights.draw(setup, rng, point),
        }
    }

    fn observe(&mut self, _: &[f64], observation: Observation<'_>) -> Result<f64> {
        Ok(self.settle(self.trials.latest, observation)?)
    }

    fn totals(&self) -> Totals {
        self.score
    }

    fn work(&self) -> Work {
        match &self.policy {
            Policy::Search(search) => search.work(),
            Policy::Weights(weights) => weights.work(),
        }
    }
}
