//! Engines as subjects, and the figures by which every learner is scored.

use std::ops::{Range, RangeInclusive};

use shiftbench_base::{Parameter, Params, Phase, Result, Work, invalid};
use shiftbench_learn::hindsight::{Comparator, Optimum};
use shiftbench_learn::internal::{EFFORT, LAST_ROUNDS, Replay, TUNING_PARAMETERS, tuning_from};
use shiftbench_learn::payoff::ExactWidths;
use shiftbench_learn::play::ProfiledEngine;
use shiftbench_learn::tuner::{Learner, Totals};
use shiftbench_learn::{EngineKind, Input, Rule, Stream, Tuner, Tuning};

use super::checks::{CHECKED, COVERED, HALF_WIDTH, LOG_ERROR, ReportedGame};
use super::reference::{REFERENCE, Reference};
use super::{Better, INTEGRALS, Measure, Meter, Outcome, Subject, Trial, WALK_STEPS};

pub(super) const COMPARATOR: Parameter =
    Parameter::word("comparator", &["none", "static", "shifted", "sparse"]);
/// The error, as a share of the exact regret, for which the least effort is sought.
const GOAL: Parameter = Parameter::number("goal");
/// What a study may ask of any learner, besides its tuning.
pub(super) const REQUESTS: [Parameter; 2] = [REFERENCE, COMPARATOR];

/// The powers of two that the search for a goal tries as the effort: from 1/16 to 256.
const EFFORT_POWERS: RangeInclusive<i32> = -4..=8;
/// An expected payoff that is off by more than this share must come with a warning.
const MISLEADING_ERROR: f64 = 0.02;
/// A keyed stream stands for one on [0, 1), whatever the range of its keys.
const KEYED_RADIUS: f64 = 0.5;

const fn lower(name: &'static str, label: &'static str) -> Measure<'static> {
    Measure::signed(name, "").better(Better::Lower).labelled(label)
}

const REGRET_ERROR: Measure =
    Measure::cost("regret_error", "").labelled("error, as a share of the regret");

pub(super) const MEASURES: &[Measure] = &[
    CHECKED,
    Measure::signed("payoff", "").better(Better::Higher),
    Measure::signed("expected_payoff", "").better(Better::Higher).labelled("expected payoff"),
    Measure::signed("log_weight", ""),
    HALF_WIDTH,
    Measure::cost("payoff_error", "").labelled("error, as a share of the expected payoff"),
    REGRET_ERROR,
    LOG_ERROR,
    COVERED,
    lower("warned", "share of runs with a warning"),
    lower("misled", "share of runs off by over 2% with no warning"),
    Measure::cost("effort_needed", "").labelled("effort needed"),
    lower("excess_regret", "payoff lost, as a share of the exact regret"),
    Measure::signed("optimum", ""),
    lower("regret", "regret"),
    lower("regret_low", "regret, at least"),
    lower("regret_high", "regret, at most"),
    lower("average_regret", "average regret"),
    lower("realised_regret", "realised regret"),
    Measure::signed("lambda_used", ""),
    Measure::signed("alpha_used", ""),
    Measure::signed("gamma_used", ""),
];

impl Subject for ProfiledEngine {
    fn name(&self) -> &str {
        self.kind.name
    }

    fn about(&self) -> &str {
        self.kind.about
    }

    fn unit(&self) -> &str {
        "round"
    }

    fn declared_parameters(&self) -> Vec<Parameter<'_>> {
        let goal: &[_] = if self.kind.reads(EFFORT.name) { &[GOAL] } else { &[] };
        [&TUNING_PARAMETERS[..], &REQUESTS, &[LAST_ROUNDS], self.kind.parameters, goal].concat()
    }

    fn declared_measures(&self) -> Vec<Measure<'_>> {
        [MEASURES, &[WALK_STEPS, INTEGRALS]].concat()
    }

    fn phases(&self) -> &[Phase] {
        self.phases
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let game = EngineTrial::new(self.kind, trial)?;
        match trial.params.optional_number(GOAL)? {
            Some(goal) => game.play_at_least_effort(goal, meter),
            None => game.play(trial.params, meter),
        }
    }
}

/// What stays the same however often an engine plays a trial's stream.
struct EngineTrial<'a> {
    kind: EngineKind,
    trial: &'a Trial<'a>,
    stream: &'a Stream,
    widths: Option<&'a ExactWidths>,
    /// One, or those of a mixture.
    rules: Vec<Rule>,
    reference: Option<Reference>,
    comparator: Option<Comparator>,
    timed_rounds: Range<usize>,
}

impl<'a> EngineTrial<'a> {
    fn new(kind: EngineKind, trial: &'a Trial<'a>) -> Result<Self> {
        let (stream, widths, radius) = match trial.input {
            Input::Stream(stream) => (stream, None, stream.radius()),
            Input::Keyed { stream, widths } => (stream, Some(widths), KEYED_RADIUS),
            _ => return Err(invalid!("an engine needs a workload that makes a stream")),
        };
        let tuning = tuning_from(trial.params)?;
        let rules = tuning.rules(stream, radius)?;
        let reference = Reference::of(trial, &rules)?;
        let comparator = comparator(trial.params, &tuning)?;
        let timed_rounds = trial.measured_rounds(stream.rounds())?;
        Ok(Self { kind, trial, stream, widths, rules, reference, comparator, timed_rounds })
    }

    /// Times one game with these parameters for the engine, scores it, and checks it if it can.
    fn play(&self, params: &Params, meter: &mut Meter) -> Result<Outcome> {
        let Self { stream, trial: &Trial { seed, .. }, .. } = *self;
        let start = || {
            let mut engine = self.kind.start(stream, &self.rules, params, seed)?;
            if let Some(widths) = self.widths {
                engine.use_widths(widths)?;
            }
            Ok(Tuner::with_engine(engine, stream.domain().dimension(), seed))
        };
        let replay = time_game(stream, self.timed_rounds.clone(), start, meter)?;
        let units = self.timed_rounds.len();
        let mut outcome = score(&replay, units, self.comparator, self.reference.as_ref())?
            .with_steps_and_integrals();

        // A mixture has no one rule to report, or to be checked against.
        let [rule] = self.rules[..] else { return Ok(outcome) };
        outcome.measures.extend(tuning_used(rule));
        // The check replays the stream by its breakpoints, so it cannot serve for keys.
        let (Some(tolerance), None) = (self.kind.tolerance, self.widths) else {
            return Ok(outcome);
        };
        let reported = ReportedGame { totals: replay.tuner.totals(), points: &[], tolerance };
        reported.check(outcome, stream, rule, seed)
    }

    /// Doubles the effort until the error is within `goal`, as a share of the exact regret. The
    /// interval must meet the goal too, or the search would stop at the first lucky run.
    fn play_at_least_effort(&self, goal: f64, meter: &mut Meter) -> Result<Outcome> {
        let regret = self.reference.and_then(|reference| reference.regret);
        let regret = regret.ok_or_else(|| invalid!("`goal` needs reference = \"exact\""))?;
        let limits = [(REGRET_ERROR.name, goal), (HALF_WIDTH.name, goal * regret)];
        let is_within = |&(name, value): &(&str, f64)| {
            limits.iter().all(|&(limited, most)| name != limited || value <= most)
        };
        for effort in EFFORT_POWERS.map(|power| 2f64.powi(power)) {
            // Only the run that meets the goal is timed.
            meter.restart();
            let outcome = self.play(&self.trial.params.clone().with(EFFORT.name, effort), meter)?;
            if outcome.measures.iter().all(is_within) {
                return Ok(outcome.with("effort_needed", effort));
            }
        }
        Err(invalid!("an effort of {} does not reach the goal", 1 << EFFORT_POWERS.end()))
    }
}

/// Plays a game on a stream. Only its last `rounds` are timed, and only their work is counted.
pub(super) fn time_game<'a, L: Learner>(
    stream: &'a Stream,
    mut rounds: Range<usize>,
    start: impl Fn() -> Result<Tuner<L>>,
    meter: &mut Meter,
) -> Result<Replay<'a, L>> {
    let play = |replay: &mut Replay<L>, round| replay.play(round).map(drop);
    let untimed = 0..rounds.start;
    let prepare = || {
        let mut replay = Replay::new(stream, start()?);
        untimed.clone().try_for_each(|round| play(&mut replay, round))?;
        replay.restart_the_count();
        Ok(replay)
    };
    if untimed.is_empty() {
        return meter.time_rounds(prepare, || rounds.clone(), play);
    }
    // Latencies can take a second game, and its state would cost more than the measured rounds do.
    let mut replay = prepare()?;
    meter.time(|| rounds.try_for_each(|round| play(&mut replay, round)))?;
    Ok(replay)
}

/// The outcome of a whole game, of which so many rounds were timed.
pub(super) fn score(
    replay: &Replay<impl Learner>,
    timed_rounds: usize,
    comparator: Option<Comparator>,
    reference: Option<&Reference>,
) -> Result<Outcome> {
    let totals = replay.tuner.totals();
    let bars = replay.tuner.error_bars();
    let half_width = bars.as_ref().map(|bars| bars.expected_payoff);
    let mut outcome = outcome(totals, half_width, replay.work(), reference);
    outcome.units = timed_rounds as f64;
    if let Some(bars) = bars {
        outcome.measures.extend(warnings(bars.warning.is_some(), totals, reference));
    }
    if let Some(comparator) = comparator {
        outcome.measures.extend(regrets(&replay.optimum(comparator)?, totals));
    }
    Ok(outcome)
}

/// A game's totals, and their errors if the exact ones are known.
pub(super) fn outcome(
    totals: Totals,
    half_width: Option<f64>,
    work: Work,
    reference: Option<&Reference>,
) -> Outcome {
    let mut outcome = Outcome::new(work, totals.rounds as f64)
        .with("payoff", totals.payoff)
        .with("expected_payoff", totals.expected_payoff);
    let optional = [("log_weight", totals.log_weight), (HALF_WIDTH.name, half_width)];
    outcome.measures.extend(known(optional));
    if let Some(reference) = reference {
        outcome.measures.extend(errors(totals, half_width, reference));
    }
    outcome
}

type Figure = (&'static str, f64);

fn known<const N: usize>(figures: [(&'static str, Option<f64>); N]) -> Vec<Figure> {
    figures.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// How far the totals are from the rule's own.
fn errors(totals: Totals, half_width: Option<f64>, reference: &Reference) -> Vec<Figure> {
    let Reference { totals: exact, regret } = reference;
    let miss = (totals.expected_payoff - exact.expected_payoff).abs();
    let shortfall = exact.expected_payoff - totals.payoff;
    known([
        (REGRET_ERROR.name, regret.map(|regret| miss / regret)),
        ("excess_regret", regret.map(|regret| shortfall / regret)),
        (COVERED.name, half_width.map(|width| f64::from(miss <= width))),
        (LOG_ERROR.name, totals.log_weight.map(|log_weight| log_weight - exact.log_weight)),
        ("payoff_error", Some(miss / exact.expected_payoff.abs())),
    ])
}

/// Whether the engine warned, and whether it failed to where it should have.
fn warnings(has_warned: bool, totals: Totals, reference: Option<&Reference>) -> Vec<Figure> {
    let error = reference.map(|exact| totals.expected_payoff / exact.totals.expected_payoff - 1.0);
    let has_misled = error.map(|error| !has_warned && error.abs() > MISLEADING_ERROR);
    known([("warned", Some(f64::from(has_warned))), ("misled", has_misled.map(f64::from))])
}

/// The bounds always, and the rest only if the optimum is exact.
pub(super) fn regrets(optimum: &Optimum, totals: Totals) -> Vec<Figure> {
    let best = optimum.exact();
    let regret = best.map(|best| best - totals.expected_payoff);
    known([
        ("regret_low", Some(optimum.value - totals.expected_payoff)),
        ("regret_high", Some(optimum.upper_bound - totals.expected_payoff)),
        ("optimum", best),
        ("regret", regret),
        ("average_regret", regret.map(|regret| regret / totals.rounds as f64)),
        ("realised_regret", best.map(|best| best - totals.payoff)),
    ])
}

/// The values that the default tuning gave, which depend on the stream.
pub(super) fn tuning_used(rule: Rule) -> Vec<Figure> {
    known([
        ("lambda_used", Some(rule.learning_rate())),
        ("alpha_used", Some(rule.share())),
        ("gamma_used", rule.discount()),
    ])
}

pub(super) fn comparator(params: &Params, tuning: &Tuning) -> Result<Option<Comparator>> {
    let shifts = tuning.shifts.unwrap_or(Tuning::DEFAULT_SHIFTS);
    Ok(match params.text_of(COMPARATOR)?.as_str() {
        "static" => Some(Comparator::shifted(1)),
        "shifted" => Some(Comparator::shifted(shifts)),
        "sparse" => Some(Comparator::sparse(shifts, tuning.sparsity.unwrap_or(shifts))),
        _ => None,
    })
}
