//! The subjects that work on a loss table.

use rand::RngExt;
use rand_distr::Exp1;
use shiftbench_base::{Parameter, Result, Work, ensure, invalid};
use shiftbench_learn::experts::Regulariser;
use shiftbench_learn::internal::{
    ETA, ExactProbabilities, Expectation, ExpertGame, STRATEGY_PARAMETERS, SubsetSums, Totals,
    epsilon_from, first_least, rate_from, strategy_from,
};
use shiftbench_learn::payoff::Losses;
use shiftbench_learn::{Input, Noise, Rule, Strategy};

use super::checks::HALF_WIDTH;
use super::{Better, BuiltIn, Measure, Meter, Outcome, Trial};

fn losses_of<'a>(trial: &Trial<'a>) -> Result<&'a Losses> {
    match trial.input {
        Input::Losses(losses) => Ok(losses),
        _ => Err(invalid!("this subject needs a workload that makes a loss table")),
    }
}

fn total_variation(p: &[f64], q: &[f64]) -> f64 {
    0.5 * p.iter().zip(q).map(|(p, q)| (p - q).abs()).sum::<f64>()
}

const DISTANCE: Measure = Measure::cost("distance", "").labelled("total variation distance");

const REPLICAS: Parameter = Parameter::count("replicas", 2..=1_000_000);
const AGAINST: Parameter = Parameter::word("against", &["none", "ewa"]);

pub(super) const EXPERTS: BuiltIn = BuiltIn {
    name: "experts",
    about: "a finite-expert learner, as in the command of that name",
    unit: "round",
    parameters: || [&STRATEGY_PARAMETERS[..], &[REPLICAS, AGAINST]].concat(),
    measures: || {
        let lower = |name| Measure::signed(name, "").better(Better::Lower);
        vec![
            lower("loss"),
            Measure::cost("changes", "").labelled("changes of expert"),
            lower("expected_loss").labelled("expected loss"),
            HALF_WIDTH,
            Measure::signed("optimum", ""),
            lower("regret"),
            Measure::cost("pure_epsilon", "").labelled("ε at δ = 0"),
            Measure::cost("delta", "").labelled("δ"),
            lower("regret_bound").labelled("bound on the regret"),
            DISTANCE,
        ]
    },
    phases: &[],
    run: play,
};

fn play(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let losses = losses_of(trial)?;
    let params = trial.params;
    let strategy = strategy_from(params, losses)?;
    let replicas = params.optional_count(REPLICAS)?;
    let start = || ExpertGame::new(strategy, losses, trial.seed);
    let game = meter.time_rounds(start, || losses.rounds(), ExpertGame::play)?;
    let Expectation { optimum, regret, half_width, stability, .. } =
        Expectation::of(strategy, losses, epsilon_from(params, losses)?, replicas, trial.seed)?;
    let mut outcome = (Outcome::new(game.forecaster.work(), losses.rounds().len() as f64))
        .with("loss", game.loss())
        .with("changes", game.changes as f64)
        .with("expected_loss", optimum + regret)
        .with("optimum", optimum)
        .with("regret", regret);
    outcome.measures.extend(half_width.map(|width| ("half_width", width)));
    let figures = stability.iter().flat_map(|found| {
        [
            ("pure_epsilon", found.pure_epsilon),
            ("delta", found.delta),
            ("regret_bound", found.regret_bound()),
        ]
    });
    outcome.measures.extend(figures.filter(|(_, value)| value.is_finite()));
    if params.text_of(AGAINST)? == "ewa" {
        let weights = Strategy::Weights(Rule::exponential(rate_from(params, losses)?)?);
        outcome = outcome.with("distance", greatest_distance([strategy, weights], losses)?);
    }
    Ok(outcome)
}

/// The most that two strategies' distributions differ in any round.
fn greatest_distance(strategies: [Strategy; 2], losses: &Losses) -> Result<f64> {
    let mut ours = ExactProbabilities::new(strategies[0], losses)?;
    let mut theirs = ExactProbabilities::new(strategies[1], losses)?;
    losses.rounds().try_fold(0.0f64, |most, round| {
        ours.update(round).and_then(|()| theirs.update(round))?;
        let both = ours.now().zip(theirs.now());
        let (p, q) =
            both.ok_or_else(|| invalid!("the table is too large for exact probabilities"))?;
        Ok(most.max(total_variation(&p, &q)))
    })
}

const FORM: Parameter = Parameter::word("form", &["max", "min"]);
const GUMBEL: Parameter = Parameter::word("gumbel", &["matched", "swapped"]);
const DRAWS: Parameter = Parameter::count("draws", 1..=1 << 32).with_default(1e5).size();

pub(super) const GUMBEL_LEMMA: BuiltIn = BuiltIn {
    name: "gumbel-lemma",
    about: "perturbs eta times a table's totals, and compares the winners' frequencies with the lemma's",
    unit: "draw",
    parameters: || vec![FORM, GUMBEL, DRAWS, ETA],
    measures: || vec![DISTANCE],
    phases: &[],
    run: perturb_totals,
};

fn perturb_totals(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let losses = losses_of(trial)?;
    let params = trial.params;
    let mut rng = trial.seed.rng();
    let draws = params.count_of(DRAWS)?;
    let is_min = params.text_of(FORM)? == "min";
    let is_min_stable = is_min == (params.text_of(GUMBEL)? == "matched");
    let totals = Totals::of(losses);
    let thetas = totals.lags(rate_from(params, losses)?);
    let sign = if is_min { 1.0 } else { -1.0 };

    let mut noise = || {
        if is_min_stable { rng.sample::<f64, _>(Exp1).ln() } else { Noise::Gumbel.draw(&mut rng) }
    };
    let mut frequencies = vec![0.0; thetas.len()];
    meter.time(|| {
        for _ in 0..draws {
            frequencies[first_least(thetas.iter().map(|theta| sign * (theta + noise())))] +=
                1.0 / draws as f64;
        }
    });
    let gains: Vec<f64> = thetas.iter().map(|theta| -sign * theta).collect();
    let distance = total_variation(&frequencies, &Regulariser::Entropy.probabilities(&gains)?);
    Ok(Outcome::new(Work::terms(draws * thetas.len()), draws as f64).with("distance", distance))
}

const RADIUS: Parameter = Parameter::number("radius").with_default(1.0);
const SCALE: Parameter = Parameter::number("scale").with_default(1.0);

pub(super) const SMALL_BALL: BuiltIn = BuiltIn {
    name: "small-ball",
    about: "the exact greatest chance that Σ ±x is within `radius` of a point, for x = scale × (ℓ₁ − ℓ₂)",
    unit: "round",
    parameters: || vec![RADIUS, SCALE],
    measures: || vec![Measure::cost("probability", ""), Measure::cost("constant", "")],
    phases: &[],
    run: find_heaviest_ball,
};

fn find_heaviest_ball(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let losses = losses_of(trial)?;
    let params = trial.params;
    let radius = params.number_of(RADIUS)?;
    let scale = params.number_of(SCALE)?;
    ensure!(radius > 0.0 && losses.experts() == 2, "it takes two experts and a positive radius");
    let steps: Vec<f64> =
        losses.rounds().map(|pair| scale * (pair[0] - pair[1])).filter(|&x| x != 0.0).collect();
    let sums =
        meter.time(|| steps.iter().try_fold(SubsetSums::new(1), |sums, &x| sums.with(&[(x, 0.0)])));
    let sums = sums.filter(|sums| sums.iter().all(|(sum, _)| sum[0].1 == 0.0));
    let sums = sums.ok_or_else(|| invalid!("the sums are too many, or not exact in binary"))?;
    // Σ ±x is twice a subset's sum less a constant, which halves the ball.
    let atoms: Vec<(f64, f64)> = sums.iter().map(|(sum, chance)| (sum[0].0, chance)).collect();
    let ball = |first: usize| {
        atoms[first..]
            .iter()
            .take_while(|atom| atom.0 - atoms[first].0 <= radius)
            .map(|atom| atom.1)
            .sum()
    };
    let probability = (0..atoms.len()).map(ball).fold(0.0, f64::max);
    let count = steps.len() as f64;
    let outcome = Outcome::new(Work::terms(atoms.len()), losses.rounds().len() as f64);
    Ok(outcome
        .with("probability", probability)
        .with("constant", probability * count.sqrt() / (radius.floor() + 1.0)))
}
