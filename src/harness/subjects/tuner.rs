//! The tuner as a subject, under each kind of feedback.

use shiftbench_base::{Parameter, Result, Work, invalid};
use shiftbench_learn::internal::{
    ALPHA, LAMBDA, SHIFTS, SPARSITY, payoff_bounds, tuner_on, tuning_from,
};
use shiftbench_learn::{Feedback, Input, Method, Stream, TunerOptions};

use super::learning::{self, COMPARATOR};
use super::{Measure, Meter, Outcome, Subject, Trial};

const METHOD: Parameter = Parameter::word("method", &["adaptive", "fixed-share"]);
const MAX_PIECES: Parameter = Parameter::count("max_pieces", 16..=1_000_000_000).size();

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
        vec![METHOD, LAMBDA, ALPHA, MAX_PIECES, COMPARATOR, SHIFTS, SPARSITY]
    }

    fn declared_measures(&self) -> Vec<Measure<'_>> {
        [learning::MEASURES, &[RUNS, MERGE_ERROR]].concat()
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let Input::Stream(stream) = trial.input else {
            return Err(invalid!("the tuner needs a stream whose breakpoints f64 can hold"));
        };
        let tuning = tuning_from(trial.params)?;
        let mut options = TunerOptions::default();
        options.feedback = self.0;
        options.payoffs = payoff_bounds(stream)?;
        options.method = trial.params.text_of(METHOD)?.parse()?;
        // The published bounds are for a density that is never merged.
        let uncapped = (options.method == Method::FixedShare).then_some(usize::MAX);
        options.max_pieces = trial.params.optional_count(MAX_PIECES)?.or(uncapped);
        options.learning_rate = tuning.learning_rate;
        options.share = tuning.share;
        options.seed = trial.seed;
        let start = || tuner_on(stream, &options);
        let comparator = learning::comparator(trial.params, &tuning)?;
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
