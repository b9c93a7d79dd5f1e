//! `shiftbench learn`.

use std::path::PathBuf;

use clap::Args;
use indicatif::ProgressIterator;
use serde_json::{Value as Json, json};
use shiftbench_base::{Error, Locate, Params, Result, Value};
use shiftbench_learn::formats::read_stream;
use shiftbench_learn::hindsight::{Comparator, Optimum, Stretch};
use shiftbench_learn::internal::{DensityTrace, Replay, Score, payoff_bounds};
use shiftbench_learn::learners::LearnerKind;
use shiftbench_learn::tuner::Learner;
use shiftbench_learn::{EngineKind, Feedback, Method, Rule, Stream, TunerOptions, Tuning};
use shiftbench_polytope::Walk;

use super::options::{Parallel, Random, assignment, pair, params_from, picture};
use super::output::{print_object, print_table, warn, warned};
use crate::harness::{Registry, check_outputs, format_number, save_with};
use crate::report::{TextTable, draw_game};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Arguments {
    /// A step stream (CSV round,start,end,payoff) or a piecewise-concave one (JSON Lines)
    stream: PathBuf,
    /// exponential, fixed-share, generalized-share, tuning-free or uniform
    #[arg(long, default_value_t)]
    learner: LearnerKind,
    /// An engine that `list` shows [default: tree for steps, lattice where it is cheap, and
    /// otherwise particles]
    #[arg(long)]
    engine: Option<String>,
    /// Play the tuner of `live`, which needs no horizon, and show it only this much of each round:
    /// full, semi-bandit or bandit
    #[arg(long, conflicts_with_all = ["learner", "engine", "gamma", "beta", "range", "error", "effort", "set", "walk"])]
    feedback: Option<Feedback>,
    /// With --feedback: adaptive, or fixed-share for the published learner [default: adaptive]
    #[arg(long, requires = "feedback")]
    method: Option<Method>,
    /// With --feedback: the least and the greatest payoff [default: from the stream]
    #[arg(long, value_name = "LOW,HIGH", value_parser = pair, allow_hyphen_values = true, requires = "feedback")]
    payoffs: Option<[f64; 2]>,
    /// With --feedback: the most pieces to hold [default: 1024 for each dimension]
    #[arg(long, value_name = "N", requires = "feedback")]
    max_pieces: Option<usize>,
    /// The learning rate λ [default: from the regret bound]
    #[arg(long)]
    lambda: Option<f64>,
    /// The share α [default: from the regret bound]
    #[arg(long)]
    alpha: Option<f64>,
    /// The discount γ of generalized-share [default: from the regret bound]
    #[arg(long)]
    gamma: Option<f64>,
    /// The stretches s that the comparator plays [default: 2]
    #[arg(long)]
    shifts: Option<usize>,
    /// The distinct points m among them [default: s]
    #[arg(long)]
    sparsity: Option<usize>,
    /// The dispersion exponent β [default: 0.5]
    #[arg(long)]
    beta: Option<f64>,
    /// The range H of a round's payoffs [default: from the stream]
    #[arg(long)]
    range: Option<f64>,
    /// For cells: a 95% bound on the error of each log-integral [default: 0.1]
    #[arg(long)]
    error: Option<f64>,
    /// For particles, grid and cells: how many times the default work to do [default: 1]
    #[arg(long)]
    effort: Option<f64>,
    /// Any other parameter that `list` shows for the engine, such as start=cold
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// For cells: coordinate or classic [default: coordinate]
    #[arg(long)]
    walk: Option<Walk>,
    /// Write each round's point, its payoff and the regret so far to this CSV file
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Draw the density over time, the points played, the best path and the regret, as .svg or .png
    #[arg(long, value_name = "FILE", value_parser = picture)]
    plot: Option<PathBuf>,
    /// Leave out the optimum in hindsight, and so the regret
    #[arg(long)]
    no_optimum: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    random: Random,
    #[command(flatten)]
    parallel: Parallel,
}

/// Who played, and with which tuning, as the output names them.
struct Description {
    learner: String,
    engine: &'static str,
    rule: Option<Rule>,
    range: Option<f64>,
    /// The keys that only this kind of learner has.
    own: Vec<(&'static str, Json)>,
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<()> {
    check_outputs(&arguments.stream, arguments.trace.iter().chain(&arguments.plot))?;
    let stream = &warned(read_stream(&arguments.stream)?);
    arguments.parallel.install(|| match arguments.feedback {
        Some(feedback) => arguments.run_tuner(stream, feedback),
        None => arguments.run_engine(stream, registry),
    })
}

impl Arguments {
    fn run_engine(&self, stream: &Stream, registry: &Registry) -> Result<()> {
        let tuning = self.tuning(stream)?;
        let rules = tuning.rules(stream, stream.radius())?;
        // Only the particles, of the default engines, have anything to set.
        let is_tuned = self.effort.is_some() || !self.set.is_empty();
        let kind = registry.engine(match &self.engine {
            Some(name) => name,
            None if is_tuned && stream.interval().is_none() => "particles",
            None => EngineKind::default_for(stream, &rules),
        })?;
        let seed = self.random.seed();
        let engine =
            kind.start(stream, &rules, &self.params(kind)?, seed).at(|| self.stream.display())?;
        let (learner, rule) = match rules[..] {
            [rule] if engine.follows_one_rule() => (self.learner.to_string(), Some(rule)),
            // It has no use for the rule that it was given.
            [_] => (kind.name.into(), None),
            _ => (self.learner.to_string(), None),
        };
        let mut replay = Replay::on_engine(stream, engine, seed);
        let density = self.play(&mut replay)?;
        let description =
            Description { learner, engine: kind.name, rule, range: tuning.range, own: Vec::new() };
        self.report(&replay, density, description)
    }

    fn run_tuner(&self, stream: &Stream, feedback: Feedback) -> Result<()> {
        let source = || self.stream.display();
        let payoffs = self.payoffs.map_or_else(|| payoff_bounds(stream), Ok).at(source)?;
        let mut options = TunerOptions::default();
        options.feedback = feedback;
        options.method = self.method.unwrap_or_default();
        options.payoffs = payoffs;
        options.max_pieces = self.max_pieces;
        options.learning_rate = self.lambda;
        options.share = self.alpha;
        options.seed = self.random.seed();
        let mut replay = Replay::on_tuner(stream, &options).at(source)?;
        let density = self.play(&mut replay)?;
        // The rule changes, so it is given as it stands after the last round.
        let rule = replay.tuner.rule().ok();
        let description = Description {
            learner: format!("tuner with {feedback} feedback"),
            engine: if rule.is_some() { "tree" } else { "gaussian-process" },
            rule,
            range: Some(payoffs[1] - payoffs[0]),
            own: vec![
                ("feedback", feedback.to_string().into()),
                ("method", replay.tuner.options().method.to_string().into()),
                ("pieces", replay.tuner.pieces().into()),
                ("merge_error", replay.tuner.merge_error().into()),
            ],
        };
        self.report(&replay, density, description)
    }

    /// Plays the whole stream, and returns how the density moved if that is to be drawn.
    fn play(&self, game: &mut Replay<impl Learner>) -> Result<Option<DensityTrace>> {
        let stream = game.stream;
        game.keeps_rounds |= self.trace.is_some() || self.plot.is_some();
        let mut density = self.plot.as_ref().map(|_| DensityTrace::new(stream, self.random.seed()));
        let play = |round| match &mut density {
            Some(density) => density.play(game, round),
            None => game.play(round..round + 1),
        };
        let mut rounds = (0..stream.rounds()).progress();
        rounds.try_for_each(play).at(|| self.stream.display())?;
        Ok(density)
    }

    /// Finds the regret of a game that has ended, and writes every output.
    fn report(
        &self,
        game: &Replay<impl Learner>,
        density: Option<DensityTrace>,
        description: Description,
    ) -> Result<()> {
        let score = game.score();
        let optimum = self.optimum(&score).at(|| self.stream.display())?;
        let regrets = optimum.as_ref().and_then(|optimum| game.regrets(optimum));

        // The files come first, because a closed pipe ends the command as soon as it prints.
        let drawn = density.zip(self.plot.as_ref()).map(|(density, path)| {
            let name = self.stream.file_name().unwrap_or_default().display();
            let title = format!("{} on {name}", description.learner);
            let best_path = optimum.as_ref().map_or(&[][..], |optimum| &optimum.path);
            draw_game(title, &density, best_path, regrets.as_deref(), path)
        });
        let traced = (self.trace.as_ref())
            .map(|path| save_with(path, |out| game.write_trace(regrets.as_deref(), out)));
        // One output that fails does not cost the others.
        let printed = self.print(&score, description, optimum.as_ref());
        drawn.into_iter().chain(traced).chain([printed]).collect()
    }

    fn tuning(&self, stream: &Stream) -> Result<Tuning> {
        let range = match (self.range, self.lambda) {
            (None, None) => Some(stream.range().at(|| self.stream.display())?),
            (given, _) => given,
        };
        let mut tuning = Tuning::default();
        tuning.learner = self.learner;
        tuning.learning_rate = self.lambda;
        tuning.share = self.alpha;
        tuning.discount = self.gamma;
        tuning.shifts = self.shifts;
        tuning.sparsity = self.sparsity;
        tuning.dispersion = self.beta;
        tuning.range = range;
        Ok(tuning)
    }

    fn params(&self, kind: &EngineKind) -> Result<Params> {
        let names = Vec::from_iter(kind.parameters.iter().map(|parameter| parameter.name));
        let mut params = params_from(&self.set, &names)?;
        self.effort.inspect(|&effort| params.set("effort", Value::Number(effort)));
        self.error.inspect(|&error| params.set("error", Value::Number(error)));
        self.walk.inspect(|walk| params.set("walk", Value::Text(walk.to_string())));
        for (name, _) in params.iter().filter(|(name, _)| !kind.reads(name)) {
            let instead = if kind.reads("effort") { ": see --effort" } else { "" };
            warn(format!("the {} engine has no use for --{name}{instead}", kind.name));
        }
        Ok(params)
    }

    /// An optimum that is too costly is no reason to lose the game's results.
    fn optimum(&self, score: &Score) -> Result<Option<Optimum>> {
        if self.no_optimum {
            return Ok(None);
        }
        let shifts = self.shifts.unwrap_or(Tuning::DEFAULT_SHIFTS);
        match score.optimum(Comparator::sparse(shifts, self.sparsity.unwrap_or(shifts))) {
            Err(error) if matches!(error.root_cause(), Error::Limit(_)) => {
                warn(error);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn print(
        &self,
        score: &Score,
        description: Description,
        optimum: Option<&Optimum>,
    ) -> Result<()> {
        let Score { totals, error_bars: bars, work, .. } = score;
        bars.iter().flat_map(|bars| &bars.warning).for_each(warn);
        let around = |centre: f64, half_width: f64| [centre - half_width, centre + half_width];
        let exact = optimum.and_then(Optimum::exact);
        let bounds =
            optimum.filter(|_| exact.is_none()).map(|found| [found.value, found.upper_bound]);
        let rule = description.rule;
        let mut object = json!({
            "learner": description.learner,
            "engine": description.engine,
            "lambda": rule.map(|rule| rule.learning_rate()),
            "alpha": rule.map(|rule| rule.share()),
            "gamma": rule.and_then(|rule| rule.discount()),
            "range": description.range,
            "rounds": totals.rounds,
            "payoff": totals.payoff,
            "expected_payoff": totals.expected_payoff,
            "expected_payoff_interval": bars.as_ref().map(|bars| around(totals.expected_payoff, bars.expected_payoff)),
            "log_weight": totals.log_weight,
            "log_weight_interval": bars.as_ref().zip(totals.log_weight).map(|(bars, centre)| around(centre, bars.log_weight)),
            "warning": bars.as_ref().and_then(|bars| bars.warning.as_ref()),
            "optimum": exact,
            "regret": exact.map(|best| best - totals.expected_payoff),
            "optimum_bounds": bounds,
            "regret_bounds": bounds.map(|ends| ends.map(|best| best - totals.expected_payoff)),
            "work": work.total(),
        });
        description.own.into_iter().for_each(|(key, value)| object[key] = value);
        let path = optimum.map_or(&[][..], |optimum| &optimum.path);
        if self.json {
            let entry = |Stretch { rounds, point }: &Stretch| json!({ "first": rounds.start + 1, "last": rounds.end, "point": point });
            object["path"] = path.iter().map(entry).collect();
        } else if (1..=20).contains(&path.len()) && path[0].point.len() <= 4 {
            print_table("The best path found", &path_table(path))?;
        }
        print_object(&object, self.json)
    }
}

fn path_table(path: &[Stretch]) -> TextTable {
    let mut table = TextTable::new(["rounds", "point"]);
    for Stretch { rounds, point } in path {
        let point: Vec<_> = point.iter().copied().map(format_number).collect();
        table.push([&format!("{} to {}", rounds.start + 1, rounds.end), &point.join(", ")]);
    }
    table
}
