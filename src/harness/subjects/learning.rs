//! The subjects that learn from a stream: each engine, and the tuner under each kind of feedback.

use std::ops::{Range, RangeInclusive};

use shiftbench_base::{Parameter, Result, invalid};
use shiftbench_learn::internal::{
    ALPHA, EFFORT, LAMBDA, LAST_ROUNDS, Replay, SHIFTS, SPARSITY, TUNING_PARAMETERS, payoff_bounds,
    tuning_from,
};
use shiftbench_learn::play::ProfiledEngine;
use shiftbench_learn::tuner::Learner;
use shiftbench_learn::{EngineKind, Feedback, Input, Method, TunerOptions};

use super::checks::HALF_WIDTH;
use super::reference::{REFERENCE, Reference};
use super::scoring::{COMPARATOR, GAME_MEASURES, REGRET_ERROR, score_game};
use super::{BuiltIn, INTEGRALS, Measure, Meter, Outcome, Trial, WALK_STEPS};

/// The error, as a share of the exact regret, for which the least effort is sought.
const GOAL: Parameter = Parameter::number("goal");
const METHOD: Parameter = Parameter::word("method", &["adaptive", "fixed-share"]);
const MAX_PIECES: Parameter = Parameter::count("max_pieces", 16..=1_000_000_000).size();

const RUNS: Measure = Measure::cost("runs", "").labelled("runs of the algorithm being tuned");
const MERGE_ERROR: Measure = Measure::cost("merge_error", "").labelled("greatest error of a merge");

/// The powers of two that the search for a goal tries as the effort: from 1/16 to 256.
const EFFORT_POWERS: RangeInclusive<i32> = -4..=8;
/// An expected payoff that is off by more than this share must come with a warning.
const MISLEADING_ERROR: f64 = 0.02;
/// A keyed stream stands for one on [0, 1), whatever the range of its keys.
const KEYED_RADIUS: f64 = 0.5;

pub(super) fn engine(ProfiledEngine { kind, phases }: ProfiledEngine) -> BuiltIn {
    let requests = [REFERENCE, COMPARATOR, LAST_ROUNDS];
    let goal: &[_] = if kind.reads(EFFORT.name) { &[GOAL] } else { &[] };
    BuiltIn {
        name: kind.name,
        about: kind.about,
        unit: "round",
        parameters: [&TUNING_PARAMETERS[..], &requests, kind.parameters, goal].concat(),
        measures: [GAME_MEASURES, &[WALK_STEPS, INTEGRALS]].concat(),
        phases,
        run: Box::new(move |trial, meter| match trial.params.optional_number(GOAL)? {
            Some(goal) => play_at_least_effort(kind, goal, trial, meter),
            None => play_engine(kind, trial, meter),
        }),
    }
}

pub(super) fn tuners() -> Vec<BuiltIn> {
    let tuner = |feedback, name, about| BuiltIn {
        name,
        about,
        unit: "round",
        // `shifts` and `sparsity` describe the comparator. The tuner never sees them.
        parameters: vec![METHOD, LAMBDA, ALPHA, MAX_PIECES, COMPARATOR, SHIFTS, SPARSITY],
        measures: [GAME_MEASURES, &[RUNS, MERGE_ERROR]].concat(),
        phases: &[],
        run: Box::new(move |trial, meter| play_tuner(feedback, trial, meter)),
    };
    let full = "the tuner, which needs no horizon, seeing each round's whole payoff";
    let semi_bandit = "the tuner, seeing only the piece that holds its point";
    vec![
        tuner(Feedback::Full, "full-feedback", full),
        tuner(Feedback::SemiBandit, "semi-bandit", semi_bandit),
        tuner(Feedback::Bandit, "bandit", "the tuner, seeing only the payoff at its point"),
    ]
}

/// Times one game, scores it, and checks it if it can.
fn play_engine(kind: EngineKind, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let &Trial { params, seed, .. } = trial;
    let (stream, widths, radius) = match trial.input {
        Input::Stream(stream) => (stream, None, stream.radius()),
        Input::Keyed { stream, widths } => (stream, Some(widths), KEYED_RADIUS),
        _ => return Err(invalid!("an engine needs a workload that makes a stream")),
    };
    let rules = tuning_from(params)?.rules(stream, radius)?;
    let reference = Reference::of(trial)?;
    let timed = trial.measured_rounds(stream.rounds())?;
    let start = || {
        let mut engine = kind.start(stream, &rules, params, seed)?;
        if let Some(widths) = widths {
            engine.use_widths(widths)?;
        }
        Ok(Replay::on_engine(stream, engine, seed))
    };
    let replay = time_game(timed.clone(), &start, meter)?;

    let mut game = replay.score();
    let has_warned = game.error_bars.as_ref().map(|bars| bars.warning.is_some());
    let error =
        reference.map(|exact| game.totals.expected_payoff / exact.totals.expected_payoff - 1.0);
    let has_misled =
        has_warned.zip(error).map(|(has, error)| !has && error.abs() > MISLEADING_ERROR);
    let outcome = Outcome { units: timed.len() as f64, ..score_game(&game, reference, params)? }
        .with("warned", has_warned.map(f64::from))
        .with("misled", has_misled.map(f64::from))
        .with_steps_and_integrals();

    // A mixture has no one rule to report, or to be checked against.
    let [rule] = rules[..] else { return Ok(outcome) };
    let outcome = outcome.with_rates(rule);
    // The check replays the stream by its breakpoints, so it cannot serve for keys.
    let (Some(tolerance), None) = (kind.tolerance, widths) else { return Ok(outcome) };
    // An engine's tolerance is for its totals, and promises nothing of its points.
    game.points = &[];
    outcome.checked_against(rule, &game, tolerance, seed)
}

/// Doubles the effort until the error is within `goal`, as a share of the exact regret. The
/// interval must meet the goal too, or the search would stop at the first lucky run.
fn play_at_least_effort(
    kind: EngineKind,
    goal: f64,
    trial: &Trial<'_>,
    meter: &mut Meter,
) -> Result<Outcome> {
    let regret = Reference::of(trial)?.and_then(|reference| reference.regret);
    let regret = regret.ok_or_else(|| invalid!("`goal` needs reference = \"exact\""))?;
    let limits = [(REGRET_ERROR.name, goal), (HALF_WIDTH.name, goal * regret)];
    let is_within = |&(name, value): &(&str, f64)| {
        limits.iter().all(|&(limited, most)| name != limited || value <= most)
    };
    for effort in EFFORT_POWERS.map(|power| 2f64.powi(power)) {
        // Only the run that meets the goal is timed.
        meter.restart();
        let params = &trial.params.clone().with(EFFORT.name, effort);
        let outcome = play_engine(kind, &Trial { params, ..*trial }, meter)?;
        if outcome.measures.iter().all(is_within) {
            return Ok(outcome.with("effort_needed", effort));
        }
    }
    Err(invalid!("an effort of {} does not reach the goal", 1 << EFFORT_POWERS.end()))
}

fn play_tuner(feedback: Feedback, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let Input::Stream(stream) = trial.input else {
        return Err(invalid!("the tuner needs a stream whose breakpoints f64 can hold"));
    };
    let mut options = TunerOptions::default();
    options.feedback = feedback;
    options.payoffs = payoff_bounds(stream)?;
    options.method = trial.params.text_of(METHOD)?.parse()?;
    // The published bounds are for a density that is never merged.
    let uncapped = (options.method == Method::FixedShare).then_some(usize::MAX);
    options.max_pieces = trial.params.optional_count(MAX_PIECES)?.or(uncapped);
    options.learning_rate = trial.params.optional_number(LAMBDA)?;
    options.share = trial.params.optional_number(ALPHA)?;
    options.seed = trial.seed;
    let rounds = 0..stream.rounds();
    let replay = time_game(rounds.clone(), &|| Replay::on_tuner(stream, &options), meter)?;
    let game = replay.score();
    // One run reveals one piece at best. So full feedback costs a run for each piece of a step
    // function, and one for each evaluation of any other payoff.
    let runs = match (feedback, stream.interval()) {
        (Feedback::Full, Some(_)) => rounds.map(|round| stream.pieces(round).len()).sum(),
        (Feedback::Full, None) => game.work.terms as usize,
        _ => rounds.len(),
    };
    Ok(score_game(&game, None, trial.params)?
        .with(RUNS.name, runs as f64)
        .with(MERGE_ERROR.name, replay.tuner.merge_error()))
}

/// Plays a game. Only its last rounds are `timed`, and only their work is counted.
fn time_game<'a, L: Learner>(
    timed: Range<usize>,
    start: &dyn Fn() -> Result<Replay<'a, L>>,
    meter: &mut Meter,
) -> Result<Replay<'a, L>> {
    let prepare = || {
        let mut replay = start()?;
        replay.play(0..timed.start)?;
        replay.restart_the_count();
        Ok(replay)
    };
    if timed.start == 0 {
        return meter.time_rounds(timed.end, prepare, Replay::play);
    }
    // Latencies can take a second game, and its state would cost more than the measured rounds do.
    let mut replay = prepare()?;
    meter.time(|| replay.play(timed))?;
    Ok(replay)
}
