//! Engines as subjects.

use std::ops::Range;

use shiftbench_base::{Declared, Parameter, Params, Phase, Result, Work, invalid};
use shiftbench_learn::internal::{EFFORT, LAST_ROUNDS, Replay, TUNING_PARAMETERS, tuning_from};
use shiftbench_learn::{
    Comparator, EngineKind, Game, Input, Optimum, Rule, Stream, Totals, Tuning,
};

use super::checks::{CHECKED, COVERED, HALF_WIDTH, LOG_ERROR, ReportedGame};
use super::reference::{REFERENCE, Reference};
use super::{Better, INTEGRALS, Measure, Meter, Outcome, Subject, Trial, WALK_STEPS};

pub(super) const COMPARATOR: Parameter =
    Parameter::word("comparator", &["none", "static", "shifted", "sparse"]);
const GOAL: Parameter = Parameter::number("goal");

/// An expected payoff that is off by more than this share must come with a warning.
const MISLEADING_ERROR: f64 = 0.02;

/// What a study may ask of any learner, besides its tuning.
pub(super) const REQUESTS: [Parameter; 2] = [REFERENCE, COMPARATOR];

const fn regret(name: &'static str, label: &'static str) -> Measure<'static> {
    Measure::signed(name, "").better(Better::Lower).labelled(label)
}

pub(super) const MEASURES: &[Measure] = &[
    CHECKED,
    Measure::signed("payoff", "").better(Better::Higher),
    Measure::signed("expected_payoff", "").better(Better::Higher).labelled("expected payoff"),
    Measure::signed("log_weight", ""),
    HALF_WIDTH,
    Measure::cost("payoff_error", "").labelled("error, as a share of the expected payoff"),
    Measure::cost("regret_error", "").labelled("error, as a share of the regret"),
    LOG_ERROR,
    COVERED,
    Measure::signed("warned", "").better(Better::Lower).labelled("share of runs with a warning"),
    Measure::signed("misled", "")
        .better(Better::Lower)
        .labelled("share of runs off by over 2% with no warning"),
    Measure::cost("effort_needed", "").labelled("effort needed"),
    regret("excess_regret", "payoff lost, as a share of the exact regret"),
    Measure::signed("optimum", ""),
    regret("regret", "regret"),
    regret("regret_low", "regret, at least"),
    regret("regret_high", "regret, at most"),
    regret("average_regret", "average regret"),
    regret("realised_regret", "realised regret"),
    Measure::signed("lambda_used", ""),
    Measure::signed("alpha_used", ""),
    Measure::signed("gamma_used", ""),
];

/// The values that the default tuning gave, which depend on the stream.
pub(super) fn tuning_used(rule: Rule) -> impl Iterator<Item = (&'static str, f64)> {
    let discount = rule.discount().map(|discount| ("gamma_used", discount));
    [("lambda_used", rule.learning_rate()), ("alpha_used", rule.share())]
        .into_iter()
        .chain(discount)
}

/// An engine, with what it declares.
pub(super) struct EngineSubject {
    pub engine: Declared<EngineKind>,
    pub phases: &'static [Phase],
}

impl Subject for EngineSubject {
    fn name(&self) -> &str {
        self.engine.item.name()
    }

    fn about(&self) -> &str {
        self.engine.item.about()
    }

    fn unit(&self) -> &str {
        self.engine.item.unit()
    }

    fn declared_parameters(&self) -> Vec<Parameter<'_>> {
        parameters_with(self.engine.declarations(self.engine.item.parameters))
    }

    fn declared_measures(&self) -> Vec<Measure<'_>> {
        self.engine.item.declared_measures()
    }

    fn phases(&self) -> &[Phase] {
        self.phases
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        self.engine.item.run(trial, meter)
    }
}

/// All that an engine with these parameters of its own reads as a subject.
fn parameters_with(own: Vec<Parameter<'static>>) -> Vec<Parameter<'static>> {
    let goal = own.iter().any(|parameter| parameter.name == EFFORT.name).then_some(GOAL);
    TUNING_PARAMETERS
        .into_iter()
        .chain(REQUESTS)
        .chain([LAST_ROUNDS])
        .chain(own)
        .chain(goal)
        .collect()
}

impl Subject for EngineKind {
    fn name(&self) -> &str {
        self.name
    }

    fn about(&self) -> &str {
        self.about
    }

    fn unit(&self) -> &str {
        "round"
    }

    fn declared_parameters(&self) -> Vec<Parameter<'_>> {
        parameters_with(self.parameters.iter().copied().map(Parameter::undeclared).collect())
    }

    fn declared_measures(&self) -> Vec<Measure<'_>> {
        [MEASURES, &[WALK_STEPS, INTEGRALS]].concat()
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let (stream, ruler) = match trial.input {
            Input::Stream(stream) => (stream, None),
            Input::Keyed { stream, ruler } => (stream, Some(ruler)),
            _ => return Err(invalid!("an engine needs a workload that makes a stream")),
        };
        let tuning = tuning_from(trial.params)?;
        let rules = tuning.rules(stream, if ruler.is_some() { 0.5 } else { stream.radius() })?;
        let reference = Reference::of(trial, &rules)?;
        let comparator = comparator(trial.params, &tuning)?;
        let rounds = trial.measured_rounds(stream.rounds())?;
        let play = |params: &Params, meter: &mut Meter| {
            let start = || {
                let mut engine = self.start(stream, &rules, params, trial.seed)?;
                ruler.map(|ruler| engine.measure_by(ruler)).transpose()?;
                Ok(Game::new(engine, stream.domain().dimension(), trial.seed))
            };
            let replay = time_game(stream, rounds.clone(), start, meter)?;
            let outcome = score(&replay, rounds.len(), comparator, reference.as_ref())?;
            let mut outcome = outcome.with_steps_and_integrals();
            let [rule] = rules[..] else { return Ok(outcome) };
            outcome.measures.extend(tuning_used(rule));
            let (Some(tolerance), None) = (self.tolerance, ruler) else { return Ok(outcome) };
            let totals = replay.game.totals();
            ReportedGame { totals, points: &[], tolerance }.check(outcome, stream, rule, trial.seed)
        };
        match trial.params.optional_number(GOAL)? {
            Some(goal) => least_effort(goal, reference.as_ref(), |effort| {
                // Only the run that meets the goal is timed.
                meter.restart();
                play(&trial.params.clone().with(EFFORT.name, effort), meter)
            }),
            None => play(trial.params, meter),
        }
    }
}

/// Plays a game on a stream, and times its last `rounds`.
pub(super) fn time_game<'a>(
    stream: &'a Stream,
    mut rounds: Range<usize>,
    start: impl Fn() -> Result<Game>,
    meter: &mut Meter,
) -> Result<Replay<'a>> {
    let start = || Ok(Replay::new(stream, start()?));
    let play = |replay: &mut Replay, round| replay.play(round).map(drop);
    if rounds.start == 0 {
        return meter.time_rounds(start, || rounds.clone(), play);
    }
    // Latencies can take a second game, and its state would cost more than the measured rounds do.
    let mut replay = start()?;
    (0..rounds.start).try_for_each(|round| play(&mut replay, round))?;
    replay.restart_the_count();
    meter.time(|| rounds.try_for_each(|round| play(&mut replay, round)))?;
    Ok(replay)
}

/// The outcome of a whole game, of which so many rounds were timed.
pub(super) fn score(
    replay: &Replay,
    timed_rounds: usize,
    comparator: Option<Comparator>,
    reference: Option<&Reference>,
) -> Result<Outcome> {
    let totals = replay.game.totals();
    let bars = replay.game.error_bars();
    let half_width = bars.as_ref().map(|bars| bars.expected_payoff);
    let mut outcome = outcome(totals, half_width, replay.work(), reference);
    outcome.units = timed_rounds as f64;
    let warned = bars.map(|bars| bars.warning.is_some());
    outcome.measures.extend(warned.map(|warned| ("warned", f64::from(warned))));
    if let Some((warned, reference)) = warned.zip(reference) {
        let error = totals.expected_payoff / reference.totals.expected_payoff - 1.0;
        outcome.measures.push(("misled", f64::from(!warned && error.abs() > MISLEADING_ERROR)));
    }
    if let Some(comparator) = comparator {
        outcome.measures.extend(regrets(&replay.optimum(comparator)?, totals));
    }
    Ok(outcome)
}

/// Doubles the effort until the error is within `goal`, as a share of the exact regret. The
/// interval must meet the goal too, or the search would stop at the first lucky run.
fn least_effort(
    goal: f64,
    reference: Option<&Reference>,
    mut play: impl FnMut(f64) -> Result<Outcome>,
) -> Result<Outcome> {
    let regret = reference.and_then(|reference| reference.regret);
    let allowed = goal * regret.ok_or_else(|| invalid!("`goal` needs reference = \"exact\""))?;
    let is_within = |&(name, value): &(&str, f64)| match name {
        "regret_error" => value <= goal,
        "half_width" => value <= allowed,
        _ => true,
    };
    for effort in (-4..=8).map(|doublings| 2f64.powi(doublings)) {
        let outcome = play(effort)?;
        if outcome.measures.iter().all(is_within) {
            return Ok(outcome.with("effort_needed", effort));
        }
    }
    Err(invalid!("an effort of 256 does not reach the goal"))
}

pub(super) fn comparator(params: &Params, tuning: &Tuning) -> Result<Option<Comparator>> {
    let shifts = tuning.shifts.unwrap_or(2);
    Ok(match params.text_of(COMPARATOR)?.as_str() {
        "static" => Some(Comparator::shifted(1)),
        "shifted" => Some(Comparator::shifted(shifts)),
        "sparse" => Some(Comparator::sparse(shifts, tuning.sparsity.unwrap_or(shifts))),
        _ => None,
    })
}

/// The bounds always, and the rest only if the optimum is exact.
pub(super) fn regrets(optimum: &Optimum, totals: Totals) -> Vec<(&'static str, f64)> {
    let [low, high] =
        [optimum.value, optimum.upper_bound].map(|best| best - totals.expected_payoff);
    let mut measures = vec![("regret_low", low), ("regret_high", high)];
    if let Some(best) = optimum.exact() {
        let average = low / totals.rounds as f64;
        let realised = best - totals.payoff;
        measures.extend([("optimum", best), ("regret", low)]);
        measures.extend([("average_regret", average), ("realised_regret", realised)]);
    }
    measures
}

pub(super) fn outcome(
    totals: Totals,
    half_width: Option<f64>,
    work: Work,
    reference: Option<&Reference>,
) -> Outcome {
    let mut outcome = Outcome::new(work, totals.rounds as f64)
        .with("payoff", totals.payoff)
        .with("expected_payoff", totals.expected_payoff);
    outcome.measures.extend(totals.known_log_weight().map(|log_weight| ("log_weight", log_weight)));
    outcome.measures.extend(half_width.map(|width| ("half_width", width)));
    let Some(Reference { totals: exact, regret }) = reference else { return outcome };
    let miss = (totals.expected_payoff - exact.expected_payoff).abs();
    outcome.measures.extend(regret.map(|regret| ("regret_error", miss / regret)));
    let shortfall = exact.expected_payoff - totals.payoff;
    outcome.measures.extend(regret.map(|regret| ("excess_regret", shortfall / regret)));
    outcome.measures.extend(half_width.map(|width| ("covered", f64::from(miss <= width))));
    let log_error = totals.known_log_weight().map(|log_weight| log_weight - exact.log_weight);
    outcome.measures.extend(log_error.map(|error| ("log_error", error)));
    outcome.with("payoff_error", miss / exact.expected_payoff.abs())
}
