//! The exact engines, and the default tuning.

use shiftbench_base::{Profile, SimdLevel};

use super::*;

/// The tree at every SIMD level, and then the array.
fn exact_engines(stream: &Stream, rule: Rule) -> Vec<Box<dyn Engine>> {
    let domain = stream.interval().unwrap();
    let tree = |simd| Box::new(Tree::new(domain.clone(), rule).unwrap().with_simd(simd)) as _;
    let mut engines: Vec<Box<dyn Engine>> = SimdLevel::available().into_iter().map(tree).collect();
    engines.push(Box::new(Flat::new(domain, rule).unwrap()));
    engines
}

fn rules(rate: f64) -> Vec<Rule> {
    let mut rules = vec![Rule::exponential(rate)];
    rules.extend([0.03, 1e-300, 1.0].map(|share| Rule::fixed_share(rate, share)));
    rules.extend([0.0, 0.1, 50.0, 2000.0].map(|gamma| Rule::generalized_share(rate, 0.03, gamma)));
    rules.into_iter().map(Result::unwrap).collect()
}

fn check_rounds(stream: &Stream, rule: Rule) {
    let mut literal = Literal::on_steps(rule, stream).0;
    let mut engines = exact_engines(stream, rule);
    for payoff in stream.payoffs() {
        let expected = literal.update(payoff);
        for engine in &mut engines {
            let round = engine.update(payoff).unwrap();
            assert_close(round.expected_payoff, expected.expected_payoff, 1e-9);
            assert_close(round.log_weight, expected.log_weight, 1e-9);
        }
    }
}

#[test]
fn exact_engines_follow_the_definition_however_far_a_region_falls() {
    for (seed, rate) in (0..).zip([0.0, 0.3, 12.0, 90.0, 2000.0]) {
        rules(rate).into_iter().for_each(|rule| check_rounds(&random_steps(60, 6, seed), rule));
    }
}

#[test]
fn a_sliver_of_a_piece_can_take_all_the_weight() {
    let mut stream = Stream::steps(0.0..1e10).unwrap();
    let pieces = [Piece { start: 0.0, payoff: 1.0 }, Piece { start: 1e-295, payoff: 0.0 }];
    (0..60).for_each(|_| stream.push(Payoff::Steps(&pieces)).unwrap());
    rules(20.0).into_iter().for_each(|rule| check_rounds(&stream, rule));
}

#[test]
fn the_length_of_the_domain_does_not_matter() {
    for scale in [1e-300, 1e-29, 1e29, 1e300] {
        let mut stream = Stream::steps(-scale..3.0 * scale).unwrap();
        for payoff in random_steps(40, 3, 5).payoffs() {
            let Payoff::Steps(pieces) = payoff else { unreachable!() };
            let scaled = pieces.iter().map(|piece| Piece { start: piece.start * scale, ..*piece });
            stream.push(Payoff::Steps(&scaled.collect::<Vec<_>>())).unwrap();
        }
        rules(25.0).into_iter().for_each(|rule| check_rounds(&stream, rule));
    }
}

#[test]
fn a_deep_tree_agrees_with_the_array_and_draws_the_same_points() {
    let stream = random_steps(1500, 4, 9);
    let cases = [
        (Rule::exponential(0.1), false),
        (Rule::exponential(2.0), true),
        (Rule::fixed_share(0.4, 0.001), false),
        (Rule::fixed_share(1.0, 1e-200), true),
        (Rule::generalized_share(0.1, 0.001, 0.001), false),
        (Rule::generalized_share(1.0, 0.001, 2.0), true),
    ];
    for (rule, ends_wide) in cases {
        let rule = rule.unwrap();
        let mut tree = Tree::new(-1.0..3.0, rule).unwrap();
        let mut flat = Flat::new(-1.0..3.0, rule).unwrap();
        for payoff in stream.payoffs() {
            let fast = tree.update(payoff).unwrap();
            let slow = flat.update(payoff).unwrap();
            assert_close(fast.expected_payoff, slow.expected_payoff, 1e-11);
            assert_close(fast.log_weight, slow.log_weight, 1e-11);
        }
        assert_eq!(draws(&mut tree, 200, 1), draws(&mut flat, 200, 1));
        assert_eq!(tree.is_wide(), ends_wide, "{rule:?}");
    }
}

#[test]
fn the_phases_hold_all_the_work_and_a_profile_changes_no_result() {
    let stream = random_steps(300, 3, 4);
    for rule in [0.1, 12.0, 2000.0].into_iter().flat_map(rules) {
        let play = || {
            let mut tree = Tree::new(-1.0..3.0, rule).unwrap();
            let round = |payoff| (draws(&mut tree, 1, 1), tree.update(payoff).unwrap().log_weight);
            let rounds: Vec<_> = stream.payoffs().map(round).collect();
            (rounds, tree.work().total())
        };
        let mut profile = Profile::default();
        let (rounds, work) = profile.record(Default::default, play);
        assert_eq!((rounds, work), play());
        let works = Tree::PHASES.map(|phase| {
            profile.accounts.iter().find(|account| account.phase == phase).unwrap().work
        });
        // The first phase touches no node.
        assert!(!works[1..].contains(&0), "{works:?}");
        assert_eq!(works.iter().sum::<u64>(), work);
    }
}

/// One fresh breakpoint a round, and payoffs that favour no region.
fn play_noise(rule: Rule, rounds: usize) -> Tree {
    let mut tree = Tree::new(0.0..1.0, rule).unwrap();
    let mut rng = Seed(3).rng();
    for _ in 0..rounds {
        let pieces = [0.0, rng.random()].map(|start| Piece { start, payoff: rng.random() });
        tree.update(Payoff::Steps(&pieces)).unwrap();
    }
    tree
}

#[test]
fn fixed_share_takes_at_most_36_bytes_a_piece() {
    for rounds in [1 << 14, 25_000, 1 << 16] {
        let bytes = play_noise(Rule::fixed_share(0.01, 1e-5).unwrap(), rounds).bytes();
        assert!((16 * rounds..=36 * rounds).contains(&bytes), "{bytes} for {rounds}");
    }
}

/// The left of a fresh breakpoint earns 1 in each round, or the right if `reversed`.
fn ramp(rounds: usize, reversed: bool) -> Vec<[Piece; 2]> {
    let mut rng = Seed(6).rng();
    let left = if reversed { 0.0 } else { 1.0 };
    let round =
        |_| [Piece { start: 0.0, payoff: left }, Piece { start: rng.random(), payoff: 1.0 - left }];
    (0..rounds).map(round).collect()
}

#[test]
fn a_region_that_is_far_behind_adds_little_to_the_work_and_the_memory() {
    let rounds = ramp(30_000, false);
    // At the higher rate the right end falls behind by e^−1500.
    let [plain, wide] = [1e-4, 0.05].map(|rate| {
        let mut tree = Tree::new(0.0..1.0, Rule::exponential(rate).unwrap()).unwrap();
        rounds.iter().for_each(|pieces| _ = tree.update(Payoff::Steps(pieces)).unwrap());
        tree
    });
    assert!(!plain.is_wide() && wide.is_wide());
    let work = wide.work().total() as f64 / plain.work().total() as f64;
    assert!(1.0 < work && work < 1.15, "{work}");
    assert!((plain.bytes() + 1..plain.bytes() * 101 / 100).contains(&wide.bytes()));
}

/// The rates make wide entries in the root alone, in most branches, in leaves, and of every factor.
#[test]
fn every_piece_of_a_deep_tree_comes_back_from_any_distance() {
    let rounds = 3000;
    let (behind, back) = (ramp(rounds, false), ramp(rounds, true));
    for rate in [0.3, 4.0, 45.0, 3000.0] {
        for simd in SimdLevel::available() {
            let rule = Rule::exponential(rate).unwrap();
            let mut tree = Tree::new(0.0..1.0, rule).unwrap().with_simd(simd);
            let play = |tree: &mut Tree, rounds: &[[Piece; 2]]| -> f64 {
                rounds.iter().map(|at| tree.update(Payoff::Steps(at)).unwrap().log_weight).sum()
            };
            let log_total = play(&mut tree, &behind);
            assert!(tree.is_wide());
            let log_density = tree.log_density();
            assert_eq!(log_density.len(), rounds + 1);
            // Each round rounds a logarithm of about this size.
            let tolerance = 1e-12 * rate * rounds as f64;
            for (losses, piece) in log_density.iter().enumerate() {
                let exact = rate * (rounds - losses) as f64 - log_total;
                assert!((piece.payoff - exact).abs() < tolerance, "{piece:?} at {rate}");
            }

            // Every point has then earned the same.
            let log_total = log_total + play(&mut tree, &back);
            assert!((log_total - rate * rounds as f64).abs() < tolerance);
            assert!(tree.log_density().iter().all(|piece| piece.payoff.abs() < tolerance));
            assert!((tree.probability_below(0.7) - 0.7).abs() < tolerance);
        }
    }
}

#[test]
fn the_exponential_learner_takes_small_and_huge_payoffs_in_any_order() {
    let rule = Rule::exponential(1.0).unwrap();
    for seed in 0..4 {
        let mut rng = Seed(seed).rng();
        let mut tree = Tree::new(0.0..1.0, rule).unwrap();
        let mut flat = Flat::new(0.0..1.0, rule).unwrap();
        for _ in 0..1000 {
            let range = [0.1, 30.0, 50.0, 52.0, 900.0][rng.random_range(0..5)];
            // Half of the breakpoints crowd towards 0, and cut slivers off their pieces.
            let mut starts =
                [0; 5].map(|_| rng.random::<f64>().powi([1, 60][rng.random_range(0..2)]));
            starts[0] = 0.0;
            starts.sort_by(f64::total_cmp);
            let mut pieces =
                Vec::from(starts.map(|start| Piece { start, payoff: range * rng.random::<f64>() }));
            pieces.dedup_by_key(|piece| piece.start);
            let fast = tree.update(Payoff::Steps(&pieces)).unwrap();
            let slow = flat.update(Payoff::Steps(&pieces)).unwrap();
            assert_close(fast.expected_payoff, slow.expected_payoff, 1e-9);
            assert_close(fast.log_weight, slow.log_weight, 1e-9);
        }
        assert_eq!(draws(&mut tree, 50, 1), draws(&mut flat, 50, 1));
    }
}

#[test]
fn exact_engines_draw_from_the_exact_density() {
    let stream = random_steps(60, 25, 10);
    for rule in rules(0.2).into_iter().chain(rules(40.0)) {
        let (mut literal, edges) = Literal::on_steps(rule, &stream);
        stream.payoffs().for_each(|payoff| _ = literal.update(payoff));
        let mut below = vec![0.0];
        literal.masses().for_each(|mass| below.push(below[below.len() - 1] + mass));
        for mut engine in exact_engines(&stream, rule) {
            stream.payoffs().for_each(|payoff| _ = engine.update(payoff).unwrap());
            assert_follows(&draws(&mut *engine, 20_000, 1).concat(), 1.0, |x| {
                let i = edges.partition_point(|&edge| edge <= x) - 1;
                below[i] + (below[i + 1] - below[i]) * (x - edges[i]) / (edges[i + 1] - edges[i])
            });
        }
    }
}

#[test]
fn a_refused_payoff_leaves_the_engine_usable() {
    let stream = random_steps(1, 1, 0);
    for mut engine in exact_engines(&stream, Rule::fixed_share(1.0, 0.1).unwrap()) {
        let piece = |start, payoff| Piece { start, payoff };
        for bad in [piece(0.0, f64::NAN), piece(f64::NAN, 0.0), piece(3.0, 0.0), piece(0.0, 1e20)] {
            assert!(engine.update(Payoff::Steps(&[piece(-1.0, 0.0), bad])).is_err());
        }
        let round = engine.update(Payoff::Steps(&[piece(-1.0, 0.0), piece(2.0, 1.0)])).unwrap();
        assert_close(round.expected_payoff, 0.25, 1e-15);
    }
}

#[test]
fn default_tuning_follows_the_formulas() {
    let stream = random_steps(100, 1, 0);
    let tuned = |learner| {
        let known =
            Tuning { shifts: Some(4), sparsity: Some(2), range: Some(2.0), ..Tuning::default() };
        Tuning { learner, ..known }.rule(&stream).unwrap()
    };
    let place = 20f64.ln();
    let moment = 25f64.ln();
    let complexities = [place, 4.0 * (place + moment), 2.0 * place + 4.0 * moment];
    let published =
        [LearnerKind::Exponential, LearnerKind::FixedShare, LearnerKind::GeneralizedShare];
    for (learner, complexity) in published.into_iter().zip(complexities) {
        assert_close(tuned(learner).learning_rate(), complexity.sqrt() / 20.0, 1e-12);
    }
    assert_eq!(published.map(|learner| tuned(learner).share()), [0.0, 3.0 / 99.0, 0.04]);
    assert_eq!(tuned(LearnerKind::GeneralizedShare).discount(), Some(0.02));
    assert_eq!(Tuning::default().rule(&random_steps(1, 1, 0)).unwrap().share(), 0.0);
}
