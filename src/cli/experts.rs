//! `shiftbench experts`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use shiftbench_base::{Locate, Params, Result, Value, ensure};
use shiftbench_learn::Strategy;
use shiftbench_learn::formats::read_losses;
use shiftbench_learn::internal::{Contest, Expectation, STRATEGIES};

use super::options::{Parallel, Random};
use super::output::{print_object, warn, warned};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Arguments {
    /// CSV with a row for each round and a column of losses for each expert
    losses: PathBuf,
    /// The learner
    #[arg(long, default_value = STRATEGIES[0].0, value_parser = STRATEGIES.map(|(name, _)| name))]
    learner: String,
    /// The rate η [default: √(8 ln N / T) / H]
    #[arg(long)]
    eta: Option<f64>,
    /// For ftpl: gumbel, uniform, gaussian, laplace, exponential or frechet [default: gumbel]
    #[arg(long)]
    noise: Option<String>,
    /// For ftrl: entropy, euclidean, tsallis or log-barrier [default: entropy]
    #[arg(long)]
    regularizer: Option<String>,
    /// The shape of frechet [default: 2] or of tsallis [default: 0.5]
    #[arg(long)]
    shape: Option<f64>,
    /// For ftsl: flip each round's coin once, or fresh in every round [default: once]
    #[arg(long)]
    coins: Option<String>,
    /// The share α [default: from --shifts]
    #[arg(long)]
    alpha: Option<f64>,
    /// The discount γ of generalized-share [default: from --shifts and --sparsity]
    #[arg(long)]
    gamma: Option<f64>,
    /// The stretches s that the sharing learners are tuned for [default: 2]
    #[arg(long)]
    shifts: Option<u32>,
    /// The distinct experts m among them [default: s]
    #[arg(long)]
    sparsity: Option<u32>,
    /// The ε at which the stability's δ is measured [default: ηH]
    #[arg(long)]
    epsilon: Option<f64>,
    /// Estimate the expected loss from this many games [default: exact if affordable, or else 64 or more]
    #[arg(long, value_parser = clap::value_parser!(u32).range(2..=1_000_000))]
    replicas: Option<u32>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    random: Random,
    #[command(flatten)]
    parallel: Parallel,
}

pub(super) fn main(arguments: &Arguments) -> Result<()> {
    let path = &arguments.losses;
    let losses = warned(read_losses(path)?);
    let contest = Contest::new(&arguments.params(), &losses, arguments.random.seed())?;
    let play = || {
        let game = contest.play()?;
        ensure!(game.loss().is_finite(), "the learner's total loss overflows");
        Ok((game, contest.expectation()?))
    };
    let (game, Expectation { best_expert, optimum, regret, half_width, stability }) =
        arguments.parallel.install(play).at(|| path.display())?;
    let around = |centre: f64| half_width.map(|width| [centre - width, centre + width]);
    let stability = stability.as_ref();
    let rule = if let Strategy::Weights(rule) = contest.strategy { Some(rule) } else { None };
    let object = json!({
        "learner": arguments.learner,
        "eta": arguments.reads("eta").then_some(contest.rate),
        "alpha": rule.filter(|_| arguments.reads("alpha")).map(|rule| rule.share()),
        "gamma": rule.and_then(|rule| rule.discount()),
        "rounds": losses.rounds().len(),
        "experts": losses.experts(),
        "loss": game.loss(),
        "changes": game.changes,
        "expected_loss": optimum + regret,
        "expected_loss_interval": around(optimum + regret),
        "best_expert": losses.names()[best_expert],
        "optimum": optimum,
        "regret": regret,
        "regret_interval": around(regret),
        "pure_epsilon": stability.map(|found| found.pure_epsilon),
        "epsilon": stability.map(|found| found.epsilon),
        "delta": stability.map(|found| found.delta),
        "regret_bound": stability.map(|found| found.regret_bound()),
    });
    print_object(&object, arguments.json)
}

impl Arguments {
    fn reads(&self, name: &str) -> bool {
        STRATEGIES.iter().any(|(learner, reads)| *learner == self.learner && reads.contains(&name))
    }

    fn params(&self) -> Params {
        let text = |word: &Option<String>| word.clone().map(Value::Text);
        let count = |count: Option<u32>| count.map(|count| Value::Number(count.into()));
        let flags = [
            ("eta", self.eta.map(Value::Number)),
            ("noise", text(&self.noise)),
            ("regularizer", text(&self.regularizer)),
            ("shape", self.shape.map(Value::Number)),
            ("coins", text(&self.coins)),
            ("alpha", self.alpha.map(Value::Number)),
            ("gamma", self.gamma.map(Value::Number)),
            ("shifts", count(self.shifts)),
            ("sparsity", count(self.sparsity)),
        ];
        let mut params = Params::default();
        for (name, value) in flags.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            if !self.reads(name) {
                warn(format!("{} has no use for --{name}", self.learner));
            }
            params.set(name, value);
        }
        params.set("learner", Value::Text(self.learner.clone()));
        self.epsilon.inspect(|&epsilon| params.set("epsilon", Value::Number(epsilon)));
        self.replicas.inspect(|&count| params.set("replicas", Value::Number(count.into())));
        params
    }
}
