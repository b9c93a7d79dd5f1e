use rand::RngExt;

use shiftbench_base::Seed;

use super::merge::merge_pieces;
use super::*;
use crate::learners::{Engine, Flat};
use crate::payoff::{Function, Payoff, Piece};
use crate::tuner::Method;

const KINDS: [Feedback; 3] = [Feedback::Full, Feedback::SemiBandit, Feedback::Bandit];

fn published(feedback: Feedback, seed: u64) -> TunerOptions {
    let method = Method::FixedShare;
    TunerOptions {
        feedback,
        method,
        payoffs: [0.0, 1.0],
        seed: Seed(seed),
        ..TunerOptions::default()
    }
}

fn start(feedback: Feedback, dimension: usize, seed: u64) -> Tuner {
    Tuner::new(&vec![0.0..1.0; dimension], &published(feedback, seed)).unwrap()
}

/// Plays a round, revealing what the learner's feedback allows, and returns the point.
fn play(learner: &mut Tuner, payoff: Payoff) -> Vec<f64> {
    learner.play(payoff).unwrap().0.to_vec()
}

fn window(start: f64, width: f64) -> [Piece; 3] {
    [(0.0, 0.0), (start, 1.0), (start + width, 0.0)].map(|(start, payoff)| Piece { start, payoff })
}

/// Four pieces with fresh breakpoints. The one that holds `peak` pays more on average.
fn noisy_steps(peak: f64, rng: &mut Rng) -> Vec<Piece> {
    let mut starts = [0.0, rng.random(), rng.random(), rng.random()];
    starts.sort_by(f64::total_cmp);
    let best = starts.partition_point(|&start| start <= peak) - 1;
    let payoff = |index, noise: f64| 0.5 * noise + if index == best { 0.5 } else { 0.0 };
    (0..4)
        .map(|index| Piece { start: starts[index], payoff: payoff(index, rng.random()) })
        .collect()
}

#[test]
fn every_kind_of_feedback_follows_a_window_that_moves() {
    for (feedback, least) in KINDS.into_iter().zip([0.93, 0.88, 0.75]) {
        for seed in 0..5 {
            let mut learner = start(feedback, 1, seed);
            let mut rng = Seed(seed).rng();
            for start in [rng.random_range(0.01..0.4), rng.random_range(0.5..0.89)] {
                for _ in 0..10_000 {
                    play(&mut learner, Payoff::Steps(&window(start, 0.1)));
                }
            }
            let mean = learner.totals().payoff / 20_000.0;
            assert!(mean >= least, "{feedback} earned {mean} with seed {seed}");
        }
    }
}

#[test]
fn full_feedback_at_a_fixed_rule_matches_the_flat_engine_through_compactions() {
    for share in [0.0, 0.01] {
        let options = TunerOptions {
            learning_rate: Some(3.0),
            share: Some(share),
            max_pieces: Some(usize::MAX),
            ..TunerOptions::default()
        };
        let mut learner = Tuner::new(&[0.0..1.0], &options).unwrap();
        let mut flat = Flat::new(0.0..1.0, Rule::fixed_share(3.0, share).unwrap()).unwrap();
        let mut rng = Seed(1).rng();
        let mut exact = 0.0;
        for round in 0..2000 {
            let pieces = noisy_steps(if round < 800 { 0.2 } else { 0.7 }, &mut rng);
            exact += flat.update(Payoff::Steps(&pieces)).unwrap().expected_payoff;
            play(&mut learner, Payoff::Steps(&pieces));
        }
        assert!((learner.totals().expected_payoff - exact).abs() < 1e-7, "share {share}");
    }
}

/// Exp3-SET with sharing as it is defined, on ten intervals whose edges are the only breakpoints.
#[test]
fn semi_bandit_feedback_matches_the_definition_of_exp3_set() {
    let mut learner = start(Feedback::SemiBandit, 1, 2);
    let mut rng = Seed(3).rng();
    let mut masses = [0.1; 10];
    // The importance weights amplify rounding, so the two can be compared only for a while.
    for _ in 0..40 {
        let cut = rng.random_range(1..10);
        let pieces = [0, cut].map(|cell| Piece { start: cell as f64 / 10.0, payoff: rng.random() });
        let rule = learner.rule().unwrap();
        let point = play(&mut learner, Payoff::Steps(&pieces))[0];
        let (seen, piece) =
            if point < pieces[1].start { (0..cut, pieces[0]) } else { (cut..10, pieces[1]) };
        let loss = (1.0 - piece.payoff) / masses[seen.clone()].iter().sum::<f64>();
        masses[seen].iter_mut().for_each(|mass| *mass *= (-rule.learning_rate() * loss).exp());
        let total: f64 = masses.iter().sum();
        masses = masses.map(|mass| (1.0 - rule.share()) * mass / total + rule.share() / 10.0);
        let Policy::Weights(weights) = &mut learner.learner.policy else { unreachable!() };
        for cell in 1..=10 {
            let below: f64 = masses[..cell].iter().sum();
            assert!((weights.below(cell as f64 / 10.0) - below).abs() < 1e-9);
        }
    }
}

#[test]
fn a_learner_finds_a_box_that_moves_in_several_dimensions() {
    for (feedback, dimension, rounds, least) in [
        (Feedback::Full, 2, 200, 0.8),
        (Feedback::Full, 5, 200, 0.8),
        (Feedback::Bandit, 2, 20_000, 0.5),
        (Feedback::Bandit, 3, 20_000, 0.5),
    ] {
        // Uniform play would earn at most 0.16.
        let mut learner = start(feedback, dimension, 4);
        for sides in [0.05..0.45, 0.55..0.95] {
            let inside = move |point: &[f64]| f64::from(point.iter().all(|x| sides.contains(x)));
            let payoff = Function::new(inside);
            for _ in 0..rounds {
                play(&mut learner, Payoff::Function(&payoff));
            }
        }
        let mean = learner.totals().payoff / f64::from(2 * rounds);
        assert!(mean > least, "{feedback} in {dimension} dimensions earned {mean}");
    }
}

#[test]
fn the_curve_takes_uniform_positions_to_uniform_points() {
    let axes = Tunable::axes(&[[0.0, 3.0], [-3.0, 0.0], [3.0, 6.0]]);
    let mut rng = Seed(5).rng();
    let mut counts = [0.0; 27];
    let mut point = [0.0; 3];
    for _ in 0..27_000 {
        let position = rng.random();
        curve::locate(&axes, position, &mut rng, &mut point);
        assert!((curve::position(&axes, &point) - position).abs() < 1e-12);
        counts[point.iter().fold(0, |cell, x| 3 * cell + x.rem_euclid(3.0) as usize)] += 1.0;
    }
    let chi_squared: f64 = counts.iter().map(|count| f64::powi(count - 1000.0, 2) / 1000.0).sum();
    assert!(chi_squared < 54.05, "{chi_squared} is past the 0.1% point for 26 degrees of freedom");
}

#[test]
fn a_merge_keeps_the_mass_and_reports_what_it_moved() {
    let masses = [(0.0, 0.1), (0.25, 0.12), (0.5, 0.6), (0.75, 0.18)];
    let log_density = |(start, mass): (f64, f64)| Piece { start, payoff: (4.0 * mass).ln() };
    let mut pieces = masses.map(log_density).to_vec();
    let moved = merge_pieces(&mut pieces, 1.0, 3);
    assert_eq!(pieces.iter().map(|piece| piece.start).collect::<Vec<_>>(), [0.0, 0.5, 0.75]);
    assert!((pieces[0].payoff.exp() - 0.44).abs() < 1e-12);
    assert!((moved - 0.01).abs() < 1e-12);
}

#[test]
fn a_cap_bounds_the_pieces_and_costs_little_payoff() {
    for feedback in KINDS {
        let [mut free, mut capped] = [usize::MAX, 32].map(|cap| {
            let options = TunerOptions { max_pieces: Some(cap), ..published(feedback, 6) };
            Tuner::new(&[0.0..1.0], &options).unwrap()
        });
        let mut rng = Seed(7).rng();
        for round in 0..20_000 {
            let pieces = noisy_steps(if round < 10_000 { 0.2 } else { 0.7 }, &mut rng);
            play(&mut free, Payoff::Steps(&pieces));
            play(&mut capped, Payoff::Steps(&pieces));
            assert!(capped.pieces() <= 32);
        }
        assert!(capped.merge_error() > 0.0 && free.merge_error() == 0.0);
        assert!(capped.totals().payoff > 0.95 * free.totals().payoff, "{feedback}");
    }
}

#[test]
fn a_resumed_learner_plays_exactly_the_same_points() {
    for (feedback, max_pieces) in
        KINDS.into_iter().flat_map(|kind| [(kind, None), (kind, Some(100))])
    {
        let options = TunerOptions { feedback, max_pieces, ..TunerOptions::default() };
        let mut unbroken = Tuner::new(&[0.0..1.0], &options).unwrap();
        let mut resumed = Tuner::new(&[0.0..1.0], &options).unwrap();
        let mut rng = Seed(8).rng();
        for round in 0..6000 {
            if round % 1777 == 0 {
                resumed = Tuner::restore(&resumed.save().unwrap()).unwrap();
                resumed.best();
            }
            let pieces = noisy_steps(0.3, &mut rng);
            let payoff = Payoff::Steps(&pieces);
            assert_eq!(play(&mut resumed, payoff), play(&mut unbroken, payoff));
        }
    }
}

#[test]
fn a_refused_observation_changes_nothing() {
    let steps = |starts: [f64; 2], payoff| starts.map(|start| Piece { start, payoff });
    let bad_steps = [
        steps([0.0, 0.5], f64::NAN),
        steps([0.0, 0.5], 1.5),
        steps([0.0, 0.0], 1.0),
        steps([0.1, 0.5], 1.0),
    ];
    let mostly_fine =
        Function::new(|point| if (0.3..0.5).contains(&point[0]) { -1.0 } else { 0.5 });
    let interval = |start, end, payoff| Observation::Interval { start, end, payoff };
    let mut observations = vec![
        Observation::Value(f64::NAN),
        Observation::Value(-0.1),
        Observation::Function(Payoff::Function(&mostly_fine)),
        interval(0.0, 1.0, 2.0),
        interval(2.0, 3.0, 0.5),
        interval(f64::NAN, 1.0, 0.5),
    ];
    observations
        .extend(bad_steps.iter().map(|pieces| Observation::Function(Payoff::Steps(pieces))));
    for (feedback, method) in itertools::iproduct!(KINDS, [Method::Adaptive, Method::FixedShare]) {
        let options = TunerOptions { method, ..published(feedback, 9) };
        let [mut learner, mut twin] = [(); 2].map(|()| Tuner::new(&[0.0..1.0], &options).unwrap());
        for _ in 0..20 {
            learner.ask();
            assert!(observations.iter().all(|&bad| learner.tell(bad).is_err()));
            let pieces = window(0.3, 0.2);
            assert_eq!(
                play(&mut learner, Payoff::Steps(&pieces)),
                play(&mut twin, Payoff::Steps(&pieces))
            );
        }
        assert_eq!(learner.save().unwrap(), twin.save().unwrap());
    }
}

/// Ten pieces pay 1 with probability 0.4, and one of them with 0.6. It returns the share of the
/// rounds in which that one was played.
fn share_on_best(tuner: &mut Tuner, stretches: usize, length: usize, rng: &mut Rng) -> f64 {
    let mut best = 0;
    let mut hits = 0;
    for _ in 0..stretches {
        best = (best + rng.random_range(1..10)) % 10;
        for _ in 0..length {
            let pieces: [_; 10] = std::array::from_fn(|piece| Piece {
                start: piece as f64,
                payoff: f64::from(rng.random_bool(if piece == best { 0.6 } else { 0.4 })),
            });
            hits += usize::from(play(tuner, Payoff::Steps(&pieces))[0] as usize == best);
        }
    }
    hits as f64 / (stretches * length) as f64
}

#[test]
fn the_default_settles_while_nothing_shifts_and_then_follows_frequent_shifts() {
    let mut tuner = Tuner::new(&[0.0..10.0], &TunerOptions::default()).unwrap();
    let mut rng = Seed(10).rng();
    let calm = share_on_best(&mut tuner, 1, 20_000, &mut rng);
    share_on_best(&mut tuner, 300, 200, &mut rng);
    let restless = share_on_best(&mut tuner, 300, 200, &mut rng);
    assert!(calm > 0.98 && restless > 0.65, "{calm}, {restless}");
}

#[test]
fn costs_of_any_size_need_no_range_and_one_freak_does_no_lasting_harm() {
    for feedback in [Feedback::Full, Feedback::SemiBandit] {
        let options = TunerOptions { feedback, minimise: true, ..TunerOptions::default() };
        let mut tuner = Tuner::new(&[0.0..1.0], &options).unwrap();
        let mut rng = Seed(11).rng();
        for round in 0..4000 {
            let mut pieces = noisy_steps(if round < 2000 { 0.2 } else { 0.7 }, &mut rng);
            let unit = if round == 500 { -1e12 } else { 300.0 };
            pieces.iter_mut().for_each(|piece| piece.payoff = 5000.0 - unit * piece.payoff);
            play(&mut tuner, Payoff::Steps(&pieces));
            assert!(tuner.pieces() <= 1024);
        }
        let best = tuner.best().unwrap();
        assert!(
            (best.point[0] - 0.7).abs() < 0.05 && best.confidence > 0.8,
            "{feedback}: {best:?}"
        );
    }
}
