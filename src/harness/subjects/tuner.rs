//! The tuner as a subject, under each kind of feedback.

use shiftbench_base::{Parameter, Result, Work, invalid};
use shiftbench_learn::internal::{
    SHIFTS, SPARSITY, TUNER_PARAMETERS, tuner_on, tuner_options_from, tuning_from,
};
use shiftbench_learn::{Feedback, Input, Stream};

use super::learning::{self, COMPARATOR};
use super::{Measure, Meter, Outcome, Subject, Trial};

const RUNS: Measure = Measure::cost("runs", "").labelled("runs of the algorithm being tuned");
const MERGE_ERROR: Measure = Measure::cost("merge_error", "").labelled("greatest error of a merge");

pub(super) struct TunerSubject(pub Feedback);

impl Subject for TunerSubject {
    fn name(&self) -> &str {
        match self.0 {
            Feedback::Full => "full-feedback",
            Feedback::SemiBandit => "semi-bandit",
            Feedback::Bandit => "bandit",
        }
    }

    fn about(&self) -> &str {
        match self.0 {
            Feedback::Full => "the tuner, which needs no horizon, seeing each round's whole payoff",
            Feedback::SemiBandit => "the tuner, seeing only the piece that holds its point",
            Feedback::Bandit => "the tuner, seeing only the payoff at its point",
        }
    }

    fn unit(&self) -> &str {
        "round"
    }

    /// `shifts` and `sparsity` describe the comparator. The tuner never sees them.
    fn declared_parameters(&self) -> Vec<Parameter<'_>> {
        TUNER_PARAMETERS.into_iter().chain([COMPARATOR, SHIFTS, SPARSITY]).collect()
    }

    fn declared_measures(&self) -> Vec<Measure<'_>> {
        [learning::MEASURES, &[RUNS, MERGE_ERROR]].concat()
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let Input::Stream(stream) = trial.input else {
            return Err(invalid!("the tuner needs a stream whose breakpoints f64 can hold"));
        };
        let options = tuner_options_from(trial.params, self.0, stream, trial.seed)?;
        let start = || tuner_on(stream, &options);
        let comparator = learning::comparator(trial.params, &tuning_from(trial.params)?)?;
        let replay = learning::time_game(stream, 0..stream.rounds(), start, meter)?;
        Ok(learning::score(&replay, stream.rounds(), comparator, None)?
            .with(RUNS.name, self.runs(stream, replay.work()))
            .with(MERGE_ERROR.name, replay.tuner.merge_error()))
    }
}

impl TunerSubject {
    /// One run reveals one piece at best. So full feedback costs a run for each piece of a step
    /// function, and one for each evaluation of any other payoff.
    fn runs(&self, stream: &Stream, work: Work) -> f64 {
        let rounds = 0..stream.rounds();
        match (self.0, stream.interval()) {
            (Feedback::Full, Some(_)) => {
                rounds.map(|round| stream.pieces(round).len()).sum::<usize>() as f64
            }
            (Feedback::Full, None) => work.terms as f64,
            _ => rounds.len() as f64,
        }
    }
}
