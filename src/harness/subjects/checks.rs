//! Whether an answer is right. Ours and everyone else's go through the same checks.

use itertools::izip;
use shiftbench_base::{Result, Seed, Work, invalid};
use shiftbench_learn::internal::{Score, exact_totals};
use shiftbench_learn::learners::Tree;
use shiftbench_learn::tuner::Totals;
use shiftbench_learn::{Engine, Round, Rule};
use shiftbench_polytope::internal::GoodnessOfFit;
use shiftbench_polytope::sampling::Diagnostics;
use shiftbench_polytope::{Body, Density};

use super::measure::gain;
use super::{Measure, Outcome};

/// Chance passes this many standard errors in under one test in ten million.
const SIGMAS: f64 = 6.0;

/// 1 if an exact answer was known, and the trial's was compared with it.
pub(super) const CHECKED: Measure = Measure::signed("checked", "");
pub(super) const HALF_WIDTH: Measure =
    Measure::cost("half_width", "").labelled("half-width of the interval");
pub(super) const LOG_ERROR: Measure =
    Measure::signed("log_error", "").labelled("error in the logarithm");
pub(super) const COVERED: Measure = gain("covered").labelled("share of intervals that cover");

impl Outcome {
    /// Notes whether an exact answer was known, and the first fault found.
    pub(super) fn judged(self, is_checked: bool, fault: Option<String>) -> Self {
        Self { fault, ..self.with(CHECKED.name, f64::from(is_checked)) }
    }

    /// Judges a game that claims to follow a rule. `tolerance` is how far its totals may be off, as a
    /// share of the most that they could be.
    pub(super) fn checked_against(
        self,
        rule: Rule,
        game: &Score,
        tolerance: f64,
        seed: Seed,
    ) -> Result<Self> {
        if let Some(fault) = outside_domain(game) {
            return Ok(self.judged(true, Some(fault)));
        }
        let stream = game.stream;
        let exact = match stream.interval() {
            Some(domain) => Some(replay(Tree::new(domain, rule)?, game, seed)?),
            None => stream.as_separable().and_then(|all| Some((exact_totals(&all, rule)?, 0.0))),
        };
        let Some((exact, score)) = exact else { return Ok(self.judged(false, None)) };
        let Totals { rounds, payoff, expected_payoff, log_weight } = game.totals;
        let horizon = rounds as f64;
        let range = stream.range()?;
        let differs = |name: &str, given: f64, exact: f64, most: f64| {
            let allowed = tolerance * most + 1e-11 * (exact.abs() + horizon);
            ((given - exact).abs() > allowed).then(|| {
                format!("`{name}` is {given} where the rule gives {exact}, past the `tolerance`")
            })
        };
        let most = horizon * range;
        let rate = rule.learning_rate();
        // Hoeffding's bound, since a round's payoff has a standard deviation of at most H/2.
        let luck = SIGMAS * 0.5 * range * horizon.sqrt();
        let is_lucky = (payoff - expected_payoff).abs() > luck + 1e-9 * payoff.abs();
        let fault = differs("expected_payoff", expected_payoff, exact.expected_payoff, most)
            .or_else(|| differs("log_weight", log_weight?, exact.log_weight, rate * most))
            .or_else(|| {
                (is_lucky || score > SIGMAS)
                    .then(|| "the points played are not drawn from the rule's density".into())
            });
        Ok(self.judged(true, fault))
    }
}

/// The fault of a game in which a point lies outside the domain.
pub(super) fn outside_domain(Score { stream, points, .. }: &Score) -> Option<String> {
    let is_outside = |point: &[f64]| {
        let size = point.iter().fold(stream.radius(), |size, x| x.abs().max(size));
        stream.domain().violation(point) > 1e-9 * size
    };
    let round = points.chunks(stream.domain().dimension()).position(is_outside)?;
    Some(format!("the point of round {} lies outside the domain", round + 1))
}

/// The exact totals of a game on steps, and by how many standard errors its points differ from
/// exact draws.
///
/// A true draw and the tree's are exchangeable, so any difference between them is symmetric,
/// and a sum of such differences over its own norm has a Gaussian tail or a lighter one.
fn replay(mut tree: Tree, game: &Score, seed: Seed) -> Result<(Round, f64)> {
    let mut totals = Round::default();
    let mut sums = [(0.0, 0.0); 3];
    let mut rng = seed.child("check").rng();
    for (round, payoff) in game.stream.payoffs().enumerate() {
        if let Some(&point) = game.points.get(round) {
            let mut twin = [0.0];
            let mut witness = [0.0];
            tree.draw(&mut rng, &mut twin);
            tree.draw(&mut rng, &mut witness);
            let traits = |x: f64| [payoff.at(&[x]), x, (x - witness[0]).abs()];
            for (sum, a, b) in izip!(&mut sums, traits(point), traits(twin[0])) {
                *sum = (sum.0 + (a - b), sum.1 + (a - b).powi(2));
            }
        }
        totals += tree.update(payoff)?;
    }
    let scores = sums.map(|(sum, squares): (f64, f64)| sum.abs() / squares.sqrt());
    Ok((totals, scores.into_iter().fold(0.0, f64::max)))
}

pub(super) const SAMPLE_MEASURES: [Measure; 4] = [
    Measure::rate("ess_per_second", "per CPU second").timed().labelled("effective samples"),
    Measure::rate("tail_ess", "").labelled("effective samples in the tails"),
    Measure::cost("r_hat", "").labelled("R-hat"),
    CHECKED,
];

/// Scores chains of one length, which took this many CPU seconds.
pub(super) fn score_chains(
    chains: &[Vec<f64>],
    body: &Body,
    density: &Density,
    (work, seconds): (Work, f64),
) -> Result<Outcome> {
    let size = body.centre().len();
    let mixing =
        Diagnostics::of(chains, size).ok_or_else(|| invalid!("the chains did not move"))?;
    let outcome = Outcome::new(work, mixing.bulk_ess)
        .with("ess_per_second", mixing.bulk_ess / seconds)
        .with("tail_ess", mixing.tail_ess)
        .with("r_hat", mixing.r_hat);
    let is_checked = !density.is_closure();
    let GoodnessOfFit { outside, score } =
        GoodnessOfFit::new(body, density, chains, mixing.bulk_ess);
    let fault = if outside > 0 {
        Some(format!("{outside} draws lie outside the body"))
    } else if mixing.r_hat > 1.2 {
        // Chains too short to mix still show one effective sample each, which would flatter them.
        Some(format!("R-hat is {:.2}: raise `draws`", mixing.r_hat))
    } else {
        let fault = format!("the draws are {score:.0} standard errors from the density");
        (is_checked && score > SIGMAS).then_some(fault)
    };
    Ok(outcome.judged(is_checked, fault))
}

pub(super) const INTEGRAL_MEASURES: [Measure; 5] =
    [Measure::signed("log_integral", ""), HALF_WIDTH, LOG_ERROR, COVERED, CHECKED];

/// An integral as its maker reports it.
pub(super) struct Quadrature {
    pub log_integral: f64,
    pub half_width: Option<f64>,
    pub work: Work,
}

impl Quadrature {
    /// By default the logarithm may be off by three times the error asked, which is six sigmas.
    pub fn score(&self, exact: Option<f64>, asked: f64, tolerance: Option<f64>) -> Outcome {
        let miss = exact.map(|exact| self.log_integral - exact);
        let covered = miss.zip(self.half_width).map(|(miss, width)| f64::from(miss.abs() <= width));
        let outcome = Outcome::new(self.work, 1.0)
            .with("log_integral", self.log_integral)
            .with(HALF_WIDTH.name, self.half_width)
            .with(LOG_ERROR.name, miss)
            .with(COVERED.name, covered);
        let too_wide = self.half_width.filter(|&width| width > asked);
        let too_far = miss.filter(|miss| miss.abs() > tolerance.unwrap_or(3.0 * asked));
        let fault = too_wide
            .map(|width| format!("it stopped at an error of {width:.3}"))
            .or(too_far.map(|miss| format!("{miss:.3} away from the known integral")));
        outcome.judged(exact.is_some(), fault)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use shiftbench_base::Params;
    use shiftbench_learn::internal::Replay;
    use shiftbench_learn::{Input, Workload};

    /// The fault found in an account of Fixed Share that was in fact played at these two rates.
    fn fault(of_totals: f64, of_points: f64) -> Option<String> {
        let workload = Workload::BUILT_IN.iter().find(|workload| workload.name == "peaks").unwrap();
        let Ok(Input::Stream(stream)) = (workload.generate)(&Params::default(), Seed(0)) else {
            panic!("peaks is a stream")
        };
        let rule = |rate| Rule::fixed_share(rate, 0.001).unwrap();
        let play = |rate| {
            let tree = Box::new(Tree::new(0.0..1.0, rule(rate)).unwrap());
            let mut game = Replay::on_engine(&stream, tree, Seed(1));
            game.keeps_rounds = true;
            game.play(0..stream.rounds()).unwrap();
            game
        };
        let games = [of_totals, of_points].map(play);
        let account = Score { totals: games[0].score().totals, ..games[1].score() };
        let outcome = Outcome::new(Work::default(), 1.0);
        outcome.checked_against(rule(0.1), &account, 1e-9, Seed(1)).unwrap().fault
    }

    #[test]
    fn a_game_is_wrong_if_its_totals_or_its_points_are() {
        assert_eq!(fault(0.1, 0.1), None);
        assert!(fault(0.10001, 0.1).unwrap().contains("expected_payoff"));
        for rate in [0.0, 1.0] {
            assert!(fault(0.1, rate).unwrap().contains("not drawn from"));
        }
    }
}
