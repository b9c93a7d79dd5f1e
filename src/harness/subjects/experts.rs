//! The subjects that work on a loss table.

use rand::RngExt;
use rand_distr::Exp1;
use shiftbench_base::{Parameter, Result, Work, ensure, invalid};
use shiftbench_learn::experts::Regulariser;
use shiftbench_learn::internal::{
    Contest, ETA, Expectation, ExpertGame, REPLICAS, STRATEGY_PARAMETERS, SubsetSums, Totals,
    first_least, rate_from, total_variation,
};
use shiftbench_learn::payoff::Losses;
use shiftbench_learn::{Input, Noise};

use super::checks::HALF_WIDTH;
use super::measure::loss;
use super::{BuiltIn, Measure, Meter, Outcome, Trial};

const AGAINST: Parameter = Parameter::word("against", &["none", "ewa"]);
const FORM: Parameter = Parameter::word("form", &["max", "min"]);
const GUMBEL: Parameter = Parameter::word("gumbel", &["matched", "swapped"]);
const DRAWS: Parameter = Parameter::count("draws", 1..=1 << 32).with_default(1e5).size();
const RADIUS: Parameter = Parameter::number("radius").with_default(1.0);
const SCALE: Parameter = Parameter::number("scale").with_default(1.0);

const DISTANCE: Measure = Measure::cost("distance", "").labelled("total variation distance");

pub(super) fn subjects() -> Vec<BuiltIn> {
    vec![
        BuiltIn {
            name: "experts",
            about: "a finite-expert learner, as in the command of that name",
            unit: "round",
            parameters: [&STRATEGY_PARAMETERS[..], &[REPLICAS, AGAINST]].concat(),
            measures: vec![
                loss("loss"),
                Measure::cost("changes", "").labelled("changes of expert"),
                loss("expected_loss").labelled("expected loss"),
                HALF_WIDTH,
                Measure::signed("optimum", ""),
                loss("regret"),
                Measure::cost("pure_epsilon", "").labelled("ε at δ = 0"),
                Measure::cost("delta", "").labelled("δ"),
                loss("regret_bound").labelled("bound on the regret"),
                DISTANCE,
            ],
            phases: &[],
            run: Box::new(play),
        },
        BuiltIn {
            name: "gumbel-lemma",
            about: "perturbs eta times a table's totals, and compares the winners' frequencies with the lemma's",
            unit: "draw",
            parameters: vec![FORM, GUMBEL, DRAWS, ETA],
            measures: vec![DISTANCE],
            phases: &[],
            run: Box::new(perturb_totals),
        },
        BuiltIn {
            name: "small-ball",
            about: "the exact greatest chance that Σ ±x is within `radius` of a point, for x = scale × (ℓ₁ − ℓ₂)",
            unit: "round",
            parameters: vec![RADIUS, SCALE],
            measures: vec![Measure::cost("probability", ""), Measure::cost("constant", "")],
            phases: &[],
            run: Box::new(find_heaviest_ball),
        },
    ]
}

fn losses_of<'a>(trial: &Trial<'a>) -> Result<&'a Losses> {
    match trial.input {
        Input::Losses(losses) => Ok(losses),
        _ => Err(invalid!("this subject needs a workload that makes a loss table")),
    }
}

fn play(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let losses = losses_of(trial)?;
    let rounds = losses.rounds().len();
    let contest = Contest::new(trial.params, losses, trial.seed)?;
    let game = meter.time_rounds(rounds, || contest.start(), ExpertGame::play)?;
    let Expectation { optimum, regret, half_width, stability, .. } = contest.expectation()?;
    let stability = stability.as_ref();
    let finite = |figure: Option<f64>| figure.filter(|figure| figure.is_finite());
    let is_compared = trial.params.text_of(AGAINST)? == "ewa";
    Ok(Outcome::new(game.forecaster.work(), rounds as f64)
        .with("loss", game.loss())
        .with("changes", game.changes as f64)
        .with("expected_loss", optimum + regret)
        .with("optimum", optimum)
        .with("regret", regret)
        .with(HALF_WIDTH.name, half_width)
        .with("pure_epsilon", finite(stability.map(|found| found.pure_epsilon)))
        .with("delta", finite(stability.map(|found| found.delta)))
        .with("regret_bound", finite(stability.map(|found| found.regret_bound())))
        .with(DISTANCE.name, is_compared.then(|| contest.distance_from_weights()).transpose()?))
}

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
        let within = atoms[first..].iter().take_while(|(sum, _)| sum - atoms[first].0 <= radius);
        within.map(|(_, chance)| chance).sum()
    };
    let probability = (0..atoms.len()).map(ball).fold(0.0, f64::max);
    let count = steps.len() as f64;
    Ok(Outcome::new(Work::terms(atoms.len()), losses.rounds().len() as f64)
        .with("probability", probability)
        .with("constant", probability * count.sqrt() / (radius.floor() + 1.0)))
}
