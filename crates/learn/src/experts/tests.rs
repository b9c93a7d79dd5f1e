use std::f64::consts::{EULER_GAMMA, PI};

use itertools::Itertools;
use rand::RngExt;
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::testing::{assert_close, assert_follows};

use super::exact_probabilities::exact_probabilities;
use super::*;
use crate::payoff::Losses;

const NOISES: [Noise; 6] = [
    Noise::Uniform,
    Noise::Gumbel,
    Noise::Gaussian,
    Noise::Laplace,
    Noise::Exponential,
    Noise::Frechet(2.5),
];
const REGULARISERS: [Regulariser; 4] = [
    Regulariser::Entropy,
    Regulariser::Euclidean,
    Regulariser::Tsallis(0.3),
    Regulariser::LogBarrier,
];

fn strategies(rate: f64) -> Vec<Strategy> {
    let rules = [
        Rule::exponential(rate),
        Rule::fixed_share(rate, 0.1),
        Rule::generalized_share(rate, 0.1, 0.2),
    ];
    let mut all = vec![Strategy::Leader, Strategy::Sampled, Strategy::Resampled];
    all.extend(rules.map(|rule| Strategy::Weights(rule.unwrap())));
    all.extend(REGULARISERS.map(|kind| Strategy::Regularised(kind, rate)));
    all.extend(NOISES.map(|noise| Strategy::Perturbed(noise, rate)));
    all
}

fn after(strategy: Strategy, rounds: &[impl AsRef<[f64]>], seed: Seed) -> Forecaster {
    let mut learner = Forecaster::new(strategy, rounds[0].as_ref().len(), seed).unwrap();
    rounds.iter().for_each(|losses| learner.update(losses.as_ref()).unwrap());
    learner
}

#[track_caller]
fn assert_all_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    actual.iter().zip_eq(expected).for_each(|(&a, &b)| assert_close(a, b, tolerance));
}

#[track_caller]
fn assert_drawn_from(chances: &[f64], mut draw: impl FnMut(usize) -> usize) {
    let mut rng = Seed(9).rng();
    let level = |expert: usize| {
        chances[..expert].iter().sum::<f64>() + rng.random::<f64>() * chances[expert]
    };
    assert_follows(&(0..20_000).map(&mut draw).map(level).collect_vec(), 1.0, |level| level);
}

#[test]
fn every_strategy_draws_from_its_exact_probabilities() {
    let rounds =
        [[1.0, 0.0, 0.5, 2.0], [0.0, 1.0, 0.25, -1.0], [0.5, 0.0, 1.0, 0.0], [-1.0, 0.0, 0.0, 0.5]];
    let table = Losses::numbered(4, rounds.concat()).unwrap();
    for strategy in strategies(0.7) {
        let chances = exact_probabilities(strategy, &table).unwrap().nth(rounds.len()).unwrap();
        let fresh = |seed| after(strategy, &rounds, Seed(1).index(seed));
        assert_close(chances.iter().sum(), 1.0, 1e-10);
        assert_drawn_from(&chances, |seed| fresh(seed).draw());
        let consult = |seed| fresh(seed).consult(|costs| first_least(costs.iter().copied()));
        if matches!(strategy, Strategy::Weights(_) | Strategy::Regularised(..)) {
            assert!(consult(0).is_err());
        } else {
            assert_drawn_from(&chances, |seed| consult(seed).unwrap());
        }
    }
}

#[test]
fn weights_in_blocks_match_the_plain_formula() {
    let mut rng = Seed(2).rng();
    let round = |_| (0..700).map(|at| rng.random::<f64>() + f64::from(at) / 900.0).collect_vec();
    let rounds = (0..5).map(round).collect_vec();
    let weights =
        (0..700).map(|at| (-0.8 * rounds.iter().map(|r| r[at]).sum::<f64>()).exp()).collect_vec();
    let chances = weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect_vec();
    let mut learner = after(Strategy::Weights(Rule::exponential(0.8).unwrap()), &rounds, Seed(3));
    assert_all_close(&learner.probabilities().unwrap(), &chances, 1e-14);
    assert_drawn_from(&chances, |_| learner.draw());
}

#[test]
fn sharing_over_experts_is_the_tree_on_equal_pieces() {
    use crate::learners::{Engine, Tree};
    use crate::payoff::{Payoff, Piece};
    let mut rng = Seed(4).rng();
    for rule in
        [Rule::fixed_share(2.0, 0.03), Rule::generalized_share(2.0, 0.03, 0.1)].map(Result::unwrap)
    {
        let mut tree = Tree::new(0.0..5.0, rule).unwrap();
        let mut learner = Forecaster::new(Strategy::Weights(rule), 5, Seed(0)).unwrap();
        for _ in 0..100 {
            let losses: [f64; 5] = rng.random();
            let pieces = [0, 1, 2, 3, 4].map(|at| Piece { start: at as f64, payoff: -losses[at] });
            let expected = shiftbench_base::simd::dot(&learner.probabilities().unwrap(), &losses);
            assert_close(
                expected,
                -tree.update(Payoff::Steps(&pieces)).unwrap().expected_payoff,
                1e-11,
            );
            learner.update(&losses).unwrap();
        }
    }
}

#[test]
fn huge_losses_leave_small_differences_intact_and_refusals_change_nothing() {
    for strategy in strategies(1.0) {
        let mut plain = after(strategy, &[[0.0, 0.0], [0.5, 0.0], [0.0, 0.0]], Seed(5));
        let mut huge = after(strategy, &[[1e300, 1e300], [0.5, 0.0], [-3e299, -3e299]], Seed(5));
        for (losses, cause) in [
            (&[0.0, f64::NAN][..], "expert 2"),
            (&[0.0], "expert 2"),
            (&[f64::MAX, 0.0], "overflows"),
        ] {
            let message = huge.update(losses).unwrap_err().to_string();
            assert!(message.contains("round 4") && message.contains(cause), "{message}");
        }
        assert_eq!(huge.probabilities(), plain.probabilities(), "{strategy:?}");
        assert!((0..50).all(|_| huge.draw() == plain.draw()), "{strategy:?}");
        let apart = after(strategy, &[[1.7e308, -1.7e308]], Seed(6)).probabilities();
        assert!(apart.is_none_or(|chances| chances[1] > 0.9 && chances[0] < 0.1), "{strategy:?}");
    }
}

#[test]
fn a_regularised_leader_meets_the_conditions_of_its_optimum() {
    let slopes: [fn(f64) -> f64; 4] = [f64::ln, |p| p, |p| -0.3 / 0.7 * p.powf(-0.7), |p| -1.0 / p];
    let mut rng = Seed(7).rng();
    for ((kind, slope), count) in
        REGULARISERS.into_iter().zip(slopes).cartesian_product([1, 2, 7, 500])
    {
        let gains = (0..count).map(|_| rng.random_range(-3.0..3.0)).collect_vec();
        let chances = kind.probabilities(&gains).unwrap();
        let worth = gains.iter().zip(&chances).map(|(gain, &p)| gain - slope(p)).collect_vec();
        let best = worth.iter().copied().fold(f64::MIN, f64::max);
        worth
            .iter()
            .zip(chances)
            .filter(|(_, p)| *p > 0.0)
            .for_each(|(&w, _)| assert_close(w, best, 1e-10));
    }
}

#[test]
fn gumbel_noise_gives_log_sum_exp_and_entropy() {
    let mut rng = Seed(8).rng();
    for (count, spread) in [(1, 1.0), (2, 30.0), (6, 2.0), (3000, 5.0)] {
        let gains = (0..count).map(|_| rng.random_range(-spread..spread)).collect_vec();
        let smoothed = Noise::Gumbel.smooth_max(&gains).unwrap();
        let total = log_sum_exp(gains.iter().copied());
        let chances = gains.iter().map(|gain| (gain - total).exp()).collect_vec();
        assert_close(smoothed.value, total + EULER_GAMMA, 1e-10);
        assert_all_close(&smoothed.gradient, &chances, 1e-10);
        let entropy: f64 = chances.iter().map(|p| p * p.ln()).sum();
        assert_close(Noise::Gumbel.regulariser(&chances).unwrap(), entropy - EULER_GAMMA, 1e-8);
    }
}

#[test]
fn smoothed_maxima_match_closed_forms_and_their_conjugates() {
    let of_equals = |noise: Noise, count| noise.smooth_max(&vec![0.0; count]).unwrap().value;
    assert_close(of_equals(Noise::Uniform, 999), 0.999, 1e-10);
    assert_close(of_equals(Noise::Gaussian, 3), 1.5 / PI.sqrt(), 1e-10);
    assert_close(of_equals(Noise::Laplace, 2), 0.75, 1e-10);
    assert_close(of_equals(Noise::Exponential, 4), 25.0 / 12.0, 1e-10);
    for shape in [1.05, 3.0] {
        let expected = 5f64.powf(1.0 / shape) * libm::tgamma(1.0 - 1.0 / shape);
        assert_close(of_equals(Noise::Frechet(shape), 5), expected, 1e-9);
    }
    for noise in NOISES {
        let gains = [0.3, -0.1, 0.0, 0.25];
        let Smoothed { value, gradient } = noise.smooth_max(&gains).unwrap();
        let tangent = shiftbench_base::simd::dot(&gradient, &gains) - value;
        assert_close(noise.regulariser(&gradient).unwrap(), tangent, 1e-8);
    }
}

/// Under any noise, independent or not, this is the chance that expert 1 leads and that raising
/// either of two others would unseat it.
#[test]
fn no_noise_reproduces_the_log_barrier() {
    let chance = |leads: &dyn Fn(&[f64]) -> f64, behind: f64| {
        let at = |second: f64, third: f64| leads(&[0.0, -behind, second - behind, third - behind]);
        let raise = behind / 4.0;
        at(0.0, 0.0) - at(raise, 0.0) - at(0.0, raise) + at(raise, raise)
    };
    for (noise, behind) in NOISES.into_iter().cartesian_product([0.5, 10.0]) {
        assert!(chance(&|gains| noise.smooth_max(gains).unwrap().gradient[1], behind) > -1e-12);
    }
    assert!(
        chance(&|gains| Regulariser::LogBarrier.probabilities(gains).unwrap()[1], 10.0) < -1e-6
    );
}
