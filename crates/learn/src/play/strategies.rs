//! Finite-expert strategies by name, as `experts` and studies choose them.

use shiftbench_base::{Parameter, Params, Result, ensure};

use super::engines::{ALPHA, GAMMA, tuning_from};
use crate::experts::{Noise, Regulariser, Strategy};
use crate::learners::Rule;
use crate::payoff::Losses;
use crate::workloads::{SHIFTS, SPARSITY};

/// Each learner, the default first, and the parameters that it reads.
pub const STRATEGIES: [(&str, &[&str]); 7] = [
    ("ewa", &["eta"]),
    ("ftl", &[]),
    ("ftrl", &["eta", "regularizer", "shape"]),
    ("ftpl", &["eta", "noise", "shape"]),
    ("ftsl", &["coins"]),
    ("fixed-share", &["eta", "alpha", "shifts"]),
    ("generalized-share", &["eta", "alpha", "gamma", "shifts", "sparsity"]),
];

const LEARNER: Parameter =
    Parameter::text("learner").with_default_text(STRATEGIES[0].0).checked_by(|name| {
        let known = STRATEGIES.map(|(known, _)| known);
        ensure!(known.contains(&name), "`learner` must be {}, not `{name}`", known.join(" or "));
        Ok(())
    });
/// The rate of a strategy over finitely many experts.
pub const ETA: Parameter = Parameter::number("eta").labelled("rate, η");
const REGULARIZER: Parameter =
    Parameter::word("regularizer", &["entropy", "euclidean", "tsallis", "log-barrier"]);
const NOISE: Parameter = Parameter::word(
    "noise",
    &["gumbel", "uniform", "gaussian", "laplace", "exponential", "frechet"],
);
const SHAPE: Parameter = Parameter::number("shape");
const COINS: Parameter = Parameter::word("coins", &["once", "fresh"]);
pub(super) const EPSILON: Parameter = Parameter::number("epsilon");
/// Asks for the expected loss to be estimated, from this many games.
pub const REPLICAS: Parameter = Parameter::count("replicas", 2..=1_000_000);

/// The parameters that choose a strategy, and the ε at which its stability is measured.
pub const STRATEGY_PARAMETERS: [Parameter; 11] =
    [LEARNER, ETA, REGULARIZER, NOISE, SHAPE, COINS, ALPHA, GAMMA, SHIFTS, SPARSITY, EPSILON];

/// The rate η: by default √(8 ln N / T) / H, or 1 where no expert ever differs from another.
pub fn rate_from(params: &Params, losses: &Losses) -> Result<f64> {
    let experts = losses.experts() as f64;
    let horizon = losses.rounds().len() as f64;
    let tuned = || match losses.half_range() {
        0.0 => 1.0,
        half => ((2.0 * experts.ln() / horizon).sqrt() / half).min(f64::MAX),
    };
    let rate = params.optional_number(ETA)?.unwrap_or_else(tuned);
    ensure!(rate >= 0.0, "eta must not be negative, and is {rate}");
    Ok(rate)
}

/// The strategy that a trial's parameters ask for, at this rate and for this many rounds.
pub(super) fn strategy_from(params: &Params, rate: f64, rounds: usize) -> Result<Strategy> {
    let shape = params.optional_number(SHAPE)?;
    Ok(match params.text_of(LEARNER)?.as_str() {
        "ewa" => Strategy::Weights(Rule::exponential(rate)?),
        "ftl" => Strategy::Leader,
        "ftrl" => Strategy::Regularised(regulariser(params, shape)?, rate),
        "ftpl" => Strategy::Perturbed(noise(params, shape)?, rate),
        "ftsl" if params.text_of(COINS)? == "once" => Strategy::Sampled,
        "ftsl" => Strategy::Resampled,
        _ => Strategy::Weights(tuning_from(params)?.rule_at(rate, rounds)?),
    })
}

fn regulariser(params: &Params, shape: Option<f64>) -> Result<Regulariser> {
    Ok(match params.text_of(REGULARIZER)?.as_str() {
        "entropy" => Regulariser::Entropy,
        "euclidean" => Regulariser::Euclidean,
        "tsallis" => Regulariser::Tsallis(shape.unwrap_or(0.5)),
        _ => Regulariser::LogBarrier,
    })
}

fn noise(params: &Params, shape: Option<f64>) -> Result<Noise> {
    Ok(match params.text_of(NOISE)?.as_str() {
        "gumbel" => Noise::Gumbel,
        "uniform" => Noise::Uniform,
        "gaussian" => Noise::Gaussian,
        "laplace" => Noise::Laplace,
        "exponential" => Noise::Exponential,
        _ => Noise::Frechet(shape.unwrap_or(2.0)),
    })
}
