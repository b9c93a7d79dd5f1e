//! Outside programs as subjects.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shiftbench_base::{Parameter, Params, Result, ensure, invalid};
use shiftbench_learn::Input;
use shiftbench_learn::internal::{ERROR, Score, TUNING_PARAMETERS, tuning_from};
use shiftbench_learn::learners::ErrorBars;
use shiftbench_learn::tuner::Totals;
use shiftbench_polytope::Body;
use shiftbench_polytope::sampling::Diagnostics;

use super::bodies::{DRAWS, body_of};
use super::checks::{INTEGRAL_MEASURES, Quadrature, SAMPLE_MEASURES, outside_domain, score_chains};
use super::own_parameter::OwnParameter;
use super::protocol::{IN_TURNS, Reply, WHOLE, flatten_points, request, required};
use super::reference::{REFERENCE, Reference};
use super::scoring::{COMPARATOR, GAME_MEASURES, score_game};
use super::{Measure, Meter, Outcome, Subject, Trial};
use crate::harness::process::{Exchange, Limits, Script, converse};

/// So that a program that hangs cannot hold up a study that sets no limit.
pub(crate) const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(600);

/// A command that a study measures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Program {
    pub name: String,
    pub task: Task,
    /// The program and its arguments. No shell sees them.
    pub command: Vec<String>,
    /// Its own parameters, besides those of its task.
    #[serde(default)]
    pub parameters: Vec<OwnParameter>,
    pub memory_limit_mb: Option<u64>,
    pub tolerance: Option<f64>,
    /// 2 for a learner that plays each round before it is shown it.
    #[serde(default = "first_protocol")]
    pub protocol: u32,
    /// Whether a learner claims to follow the rule. If not, only its points are scored.
    #[serde(default = "yes")]
    pub follows_rule: bool,
}

fn first_protocol() -> u32 {
    WHOLE
}

fn yes() -> bool {
    true
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Task {
    Learn,
    Sample,
    Integrate,
}

impl Subject for Program {
    fn name(&self) -> &str {
        &self.name
    }

    fn about(&self) -> &str {
        "an outside program"
    }

    fn unit(&self) -> &str {
        match self.task {
            Task::Learn => "round",
            Task::Sample => "effective sample",
            Task::Integrate => "integral",
        }
    }

    fn declared_parameters(&self) -> Vec<Parameter<'_>> {
        let mut parameters = match self.task {
            Task::Learn => [&TUNING_PARAMETERS[..], &[REFERENCE, COMPARATOR]].concat(),
            Task::Sample => vec![DRAWS],
            Task::Integrate => vec![ERROR],
        };
        parameters.extend(self.parameters.iter().map(OwnParameter::declaration));
        parameters
    }

    fn declared_measures(&self) -> Vec<Measure<'_>> {
        match self.task {
            Task::Learn => GAME_MEASURES.to_vec(),
            Task::Sample => SAMPLE_MEASURES.to_vec(),
            Task::Integrate => INTEGRAL_MEASURES.to_vec(),
        }
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let params = &OwnParameter::complete(&self.parameters, trial.params)?;
        let trial = &Trial { params, ..*trial };
        match self.task {
            Task::Learn => self.learn(trial, meter),
            Task::Sample => self.sample(trial, meter),
            Task::Integrate => self.integrate(trial, meter),
        }
    }
}

impl Program {
    /// Fails if its keys contradict each other.
    pub fn check(&self) -> Result<()> {
        let is_tolerance = |tolerance: f64| tolerance >= 0.0 && tolerance.is_finite();
        ensure!(self.tolerance.is_none_or(is_tolerance), "`tolerance` must be finite, from 0");
        ensure!([WHOLE, IN_TURNS].contains(&self.protocol), "`protocol` must be 1 or 2");
        ensure!(
            self.task == Task::Learn || (self.protocol == WHOLE && self.follows_rule),
            "only a learner can have `protocol = 2` or `follows_rule = false`"
        );
        Ok(())
    }

    fn learn(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let stream = &*match trial.input {
            Input::Stream(stream) => Cow::Borrowed(stream),
            Input::Keyed { stream, widths } => Cow::Owned(widths.flatten(stream)?),
            _ => return Err(invalid!("a learner needs a workload that makes a stream")),
        };
        let rounds = stream.rounds();
        let rule = tuning_from(trial.params)?.rule(stream)?;
        let dimension = stream.domain().dimension();
        let details = json!({
            "task": self.task,
            "rounds": rounds,
            "interval": stream.interval().map(|domain| [domain.start, domain.end]),
            "lambda": rule.learning_rate(),
            "alpha": rule.share(),
            "gamma": rule.discount(),
        });
        let input = request(self.protocol, trial, stream.domain(), details, Some(stream))?;
        self.ask(trial, input, rounds * (dimension + 1), meter, |reply| {
            let work = reply.work();
            let points = required(reply.points, "points")?;
            ensure!(points.len() == rounds, "it played {} points in {rounds} rounds", points.len());
            let points = &flatten_points(&points, dimension)?;
            let played = stream.payoffs().zip(points.chunks(dimension));
            let payoff = played.map(|(payoff, point)| payoff.at(point)).sum();
            let Reply { log_weight, half_width, .. } = reply;
            let totals = Totals { rounds, payoff, expected_payoff: payoff, log_weight };
            let bars = |expected_payoff| ErrorBars { expected_payoff, ..ErrorBars::default() };
            let mut game = Score { stream, totals, error_bars: half_width.map(bars), work, points };
            if !self.follows_rule {
                return score_new_algorithm(&game, trial.params);
            }
            let hint = |lack| invalid!("{lack}; a new algorithm needs `follows_rule = false`");
            game.totals.expected_payoff =
                required(reply.expected_payoff, "expected_payoff").map_err(hint)?;
            let outcome = score_game(&game, Reference::of(trial)?, trial.params)?.with_rates(rule);
            outcome.checked_against(rule, &game, self.tolerance.unwrap_or(1e-9), trial.seed)
        })
    }

    fn sample(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let (polytope, density, _) = body_of(trial)?;
        let draws = trial.params.count_of(DRAWS)?;
        let body = Body::new(polytope)?;
        let dimension = polytope.dimension();
        let details = json!({ "task": self.task, "draws": draws, "linear": slope(trial)? });
        let input = request(self.protocol, trial, polytope, details, None)?;
        self.ask(trial, input, 2 * draws * dimension, meter, |reply| {
            let cost = (reply.work(), reply.seconds);
            let chains = required(reply.chains, "chains")?;
            let length = chains.first().map_or(0, Vec::len);
            let least = Diagnostics::MIN_DRAWS;
            ensure!(
                length >= least && chains.iter().all(|chain| chain.len() == length),
                "its chains must be of one length, and of at least {least} draws"
            );
            let chains = chains.iter().map(|chain| flatten_points(chain, dimension));
            score_chains(&distinct_chains(chains.try_collect()?, dimension), &body, density, cost)
        })
    }

    fn integrate(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let (polytope, _, exact) = body_of(trial)?;
        let error = trial.params.number_of(ERROR)?;
        let details = json!({ "task": self.task, "error": error, "linear": slope(trial)? });
        let input = request(self.protocol, trial, polytope, details, None)?;
        self.ask(trial, input, 0, meter, |reply| {
            let log_integral = required(reply.log_integral, "log_integral")?;
            let given =
                Quadrature { log_integral, half_width: reply.half_width, work: reply.work() };
            Ok(given.score(exact, error, self.tolerance))
        })
    }

    /// Runs the program, whose reply may hold this many numbers, and scores that reply.
    fn ask(
        &self,
        trial: &Trial<'_>,
        input: Script,
        numbers: usize,
        meter: &mut Meter,
        score: impl FnOnce(Reply) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let limits = Limits {
            time: trial.time_limit.unwrap_or(DEFAULT_TIME_LIMIT),
            memory_mb: self.memory_limit_mb,
            output: 1_000_000 + 64 * numbers as u64,
        };
        let rounds = input.turns.len();
        let exchange = converse(self.launcher(trial.base)?, input, &limits)?;
        let read = || {
            let reply = match rounds {
                0 => Reply::parse(&exchange.output, self.protocol)?,
                _ => Reply::of_turns(&exchange.output, &exchange.waits, rounds)?,
            };
            meter.adopt(time_of(&reply, &exchange)?, &reply.latencies_ns);
            score(reply)
        };
        read().map_err(|error| exchange.blame(error))
    }

    /// A path starts from the study's folder, and a bare name is looked for on the `PATH`.
    fn launcher(&self, base: &Path) -> Result<Command> {
        let (name, arguments) =
            self.command.split_first().ok_or_else(|| invalid!("`command` is empty"))?;
        let folder = folder_of(base)?;
        let mut command =
            Command::new(if name.contains('/') { folder.join(name) } else { name.into() });
        command.args(arguments).current_dir(folder);
        Ok(command)
    }
}

/// The folder in which a study's programs and commands run.
pub(crate) fn folder_of(base: &Path) -> Result<PathBuf> {
    Ok(absolute(base.join("."))?)
}

/// The chains less those that mostly repeat an earlier one's draws, in whatever order. Copies would
/// pass for independent chains that agree perfectly.
fn distinct_chains(mut chains: Vec<Vec<f64>>, dimension: usize) -> Vec<Vec<f64>> {
    let bits = |draw: &[f64]| Vec::from_iter(draw.iter().map(|x| x.to_bits()));
    let mut seen = HashSet::new();
    chains.retain(|chain| {
        let own: HashSet<_> = chain.chunks(dimension).map(bits).collect();
        // Chains may start from one point, and so may share a few draws honestly.
        let is_distinct = 10 * own.intersection(&seen).count() <= own.len().max(10);
        seen.extend(own);
        is_distinct
    });
    chains
}

/// Scores a learner that follows a rule of its own. With no density to take an expectation over, the
/// regret is that of its points. It is against the shifted optimum unless the study sets `comparator`.
fn score_new_algorithm(game: &Score, params: &Params) -> Result<Outcome> {
    let Totals { rounds, payoff, .. } = game.totals;
    let outcome = Outcome::new(game.work, rounds as f64).with("payoff", payoff);
    if let fault @ Some(_) = outside_domain(game) {
        return Ok(Outcome { fault, ..outcome });
    }
    outcome.with_regrets(game, &params.text_of(COMPARATOR.with_default_text("shifted"))?, params)
}

fn slope(trial: &Trial<'_>) -> Result<Vec<f64>> {
    let (polytope, density, _) = body_of(trial)?;
    let slope = density.slope(polytope.dimension()).map(|slope| slope.as_slice().to_vec());
    slope.ok_or_else(|| invalid!("an outside program can be sent only the density exp(c·x)"))
}

/// The program's own timing, if its life had room for it.
fn time_of(reply: &Reply, exchange: &Exchange) -> Result<Duration> {
    let seconds = reply.seconds;
    let life = exchange.took.as_secs_f64();
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    ensure!(seconds >= 1e-9, "its `seconds` is {seconds}: use a finer clock, or larger sizes");
    // Some clocks tick only every 10 ms.
    ensure!(seconds <= cores * life + 0.02, "its `seconds` is {seconds}, but it ran for {life:.3}");
    Ok(Duration::from_secs_f64(seconds))
}
