//! `shiftbench learn`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressIterator};
use serde_json::json;

use super::options::{Parallel, Random, assignment, params_from};
use super::output::{print_object, warn};
use crate::base::{Locate, Result, Value, ensure};
use crate::formats::read_stream;
use crate::harness::Registry;
use crate::learners::{Learner, Tuning};
use crate::payoff::Stream;
use crate::play::Game;
use crate::sampling::Walk;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Arguments {
    /// A step stream (CSV round,start,end,payoff) or a piecewise-concave one (JSON Lines)
    stream: PathBuf,
    /// exponential, fixed-share or generalized-share
    #[arg(long, default_value_t)]
    learner: Learner,
    /// An engine that `list` shows [default: tree for steps, and otherwise particles]
    #[arg(long)]
    engine: Option<String>,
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
    /// Write each round's point and payoff to this CSV file
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    random: Random,
    #[command(flatten)]
    parallel: Parallel,
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<()> {
    let (path, loaded) = (&arguments.stream, read_stream(&arguments.stream)?);
    loaded.warnings.iter().for_each(warn);
    let stream = loaded.value;
    let default = if stream.interval().is_some() { "tree" } else { "particles" };
    let kind = registry.engine(arguments.engine.as_deref().unwrap_or(default))?;
    let range = match (arguments.range, arguments.lambda) {
        (None, None) => Some(stream.range().at(|| path.display())?),
        (given, _) => given,
    };
    let tuning = Tuning {
        learner: arguments.learner,
        learning_rate: arguments.lambda,
        share: arguments.alpha,
        discount: arguments.gamma,
        shifts: arguments.shifts,
        sparsity: arguments.sparsity,
        dispersion: arguments.beta,
        range,
    };
    let (rule, seed, mut params) = (
        tuning.rule(&stream)?,
        arguments.random.seed(),
        params_from(&arguments.set, kind.parameters)?,
    );
    arguments.effort.inspect(|&effort| params.set("effort", Value::Number(effort)));
    arguments.error.inspect(|&error| params.set("error", Value::Number(error)));
    arguments.walk.inspect(|walk| params.set("walk", Value::Text(walk.to_string())));
    for (name, _) in params.iter().filter(|(name, _)| !kind.parameters.contains(name)) {
        let instead = if kind.parameters.contains(&"effort") { ": see --effort" } else { "" };
        warn(format!("the {} engine has no use for --{name}{instead}", kind.name));
    }

    let game = arguments.parallel.install(|| {
        let engine = (kind.build)(&stream, rule, &params, seed).at(|| path.display())?;
        let mut game = Game::new(engine, stream.domain().dimension(), seed);
        let mut trace =
            arguments.trace.as_deref().map(|to| Trace::create(to, path, &stream)).transpose()?;
        let bar = ProgressBar::new(stream.rounds() as u64);
        for (round, payoff) in (1..).zip(stream.payoffs().progress_with(bar)) {
            let (point, paid) = game.play(payoff).at(|| path.display())?;
            trace.iter_mut().try_for_each(|trace| trace.write(round, point, paid))?;
        }
        trace.map(Trace::finish).transpose()?;
        Ok(game)
    })?;
    let (totals, bars) = (game.totals(), game.error_bars());
    bars.iter().flat_map(|bars| &bars.warning).for_each(warn);
    let around = |centre: f64, half_width: f64| [centre - half_width, centre + half_width];
    let object = json!({
        "learner": arguments.learner.to_string(),
        "engine": kind.name,
        "lambda": rule.learning_rate(),
        "alpha": rule.share(),
        "gamma": rule.discount(),
        "range": range,
        "rounds": totals.rounds,
        "payoff": totals.payoff,
        "expected_payoff": totals.expected_payoff,
        "expected_payoff_interval": bars.as_ref().map(|bars| around(totals.expected_payoff, bars.expected_payoff)),
        "log_weight": totals.log_weight,
        "log_weight_interval": bars.as_ref().map(|bars| around(totals.log_weight, bars.log_weight)),
        "work": game.work().total(),
    });
    print_object(&object, arguments.json)
}

struct Trace<'a> {
    path: &'a Path,
    out: BufWriter<File>,
}

impl<'a> Trace<'a> {
    fn create(path: &'a Path, source: &Path, stream: &Stream) -> Result<Self> {
        let is_source =
            path.canonicalize().is_ok_and(|path| source.canonicalize().is_ok_and(|s| s == path));
        ensure!(!is_source, "{}: the trace would overwrite the stream", path.display());
        let mut out = BufWriter::new(File::create(path).at(|| path.display())?);
        writeln!(
            out,
            "round,{},payoff",
            super::sample::coordinate_names(stream.domain().dimension())
        )?;
        Ok(Self { path, out })
    }

    fn write(&mut self, round: usize, point: &[f64], payoff: f64) -> Result<()> {
        let cells: Vec<String> = point.iter().chain([&payoff]).map(f64::to_string).collect();
        writeln!(self.out, "{round},{}", cells.join(",")).at(|| self.path.display())
    }

    fn finish(mut self) -> Result<()> {
        self.out.flush().at(|| self.path.display())
    }
}
