use rand::RngExt;
use shiftbench_base::testing::{assert_close, assert_follows};
use shiftbench_base::{Params, Result, Seed};

use super::knapsack::{Knapsack, MOST_RHO};
use super::{Input, Workload};
use crate::hindsight::Comparator;
use crate::learners::{Engine, Flat, Rule, Tree};
use crate::payoff::{Dispersion, ExactWidths, Outlook, Payoff, Stream};
use crate::support::wide::Magnitude;

fn generate(name: &str, numbers: &[(&str, f64)]) -> Result<Input> {
    let params = numbers.iter().fold(Params::default(), |all, &(name, x)| all.with(name, x));
    let workload = Workload::BUILT_IN.iter().find(|workload| workload.name == name).unwrap();
    (workload.generate)(&params, Seed(1))
}

fn plain(name: &str, numbers: &[(&str, f64)]) -> Stream {
    let Ok(Input::Stream(stream)) = generate(name, numbers) else { panic!("not a stream") };
    stream
}

fn keyed(name: &str, numbers: &[(&str, f64)]) -> (Stream, ExactWidths) {
    let Ok(Input::Keyed { stream, widths }) = generate(name, numbers) else { panic!("not keyed") };
    (stream, widths)
}

fn engines(stream: &Stream, rule: Rule, widths: Option<&ExactWidths>) -> [Box<dyn Engine>; 2] {
    let domain = stream.interval().unwrap();
    let mut engines: [Box<dyn Engine>; 2] = [
        Box::new(Tree::new(domain.clone(), rule).unwrap()),
        Box::new(Flat::new(domain, rule).unwrap()),
    ];
    for engine in &mut engines {
        widths.inspect(|widths| engine.use_widths(widths).unwrap());
    }
    engines
}

#[test]
fn keys_and_plain_breakpoints_give_the_same_game() {
    let rules =
        [Rule::exponential(1.0), Rule::generalized_share(2.0, 0.05, 0.1)].map(Result::unwrap);
    let bound = [("T", 300.0), ("shifts", 3.0), ("beta", 0.75)];
    for (stream, widths) in [keyed("halving", &[("T", 50.0)]), keyed("lower-bound", &bound)] {
        let flat = widths.flatten(&stream).unwrap();
        for (rule, which) in rules.into_iter().flat_map(|rule| [(rule, 0), (rule, 1)]) {
            let mut by_key = engines(&stream, rule, Some(&widths));
            let mut by_place = engines(&flat, rule, None);
            for (keys, places) in stream.payoffs().zip(flat.payoffs()) {
                let [a, b] = [by_key[which].update(keys), by_place[which].update(places)]
                    .map(Result::unwrap);
                assert_close(a.expected_payoff, b.expected_payoff, 1e-9);
                assert_close(a.log_weight, b.log_weight, 1e-9);
            }
        }
    }
}

#[test]
fn halving_keeps_every_piece_far_past_the_depth_of_f64() {
    let (stream, widths) = keyed("halving", &[("T", 3000.0)]);
    let best = Comparator::shifted(1).optimum(&stream, &[]).unwrap();
    let key = best.path[0].point[0];
    assert_eq!(best.value, 3000.0);
    assert_close(widths.width(key, key + 1.0).ln(), -3000.0 * 2f64.ln(), 1e-12);
    assert!(widths.flatten(&stream).unwrap_err().to_string().contains("2^-3000"));
    // At this rate all but the sliver that has always paid is left behind, and each round halves
    // it.
    for mut engine in engines(&stream, Rule::exponential(60.0).unwrap(), Some(&widths)) {
        for payoff in stream.payoffs() {
            assert_close(engine.update(payoff).unwrap().expected_payoff, 0.5, 1e-9);
        }
    }
}

#[test]
fn draws_among_keys_are_uniform_in_width() {
    let (stream, widths) = keyed("lower-bound", &[("T", 500.0), ("beta", 0.7)]);
    let mut rng = Seed(2).rng();
    let mut key = [0.0];
    for mut engine in engines(&stream, Rule::exponential(0.0).unwrap(), Some(&widths)) {
        engine.update(stream.payoff(0)).unwrap();
        let width = |start: f64, end: f64| widths.width(start, end).get();
        let place = |_| {
            engine.draw(&mut rng, &mut key);
            width(0.0, key[0]) + rng.random::<f64>() * width(key[0], key[0] + 1.0)
        };
        assert_follows(&(0..20_000).map(place).collect::<Vec<_>>(), 1.0, |x| x);
    }
}

#[test]
fn the_lower_bound_is_dispersed_and_knows_its_range() {
    let (stream, widths) = keyed("lower-bound", &[("T", 4096.0), ("shifts", 4.0), ("beta", 0.75)]);
    let measured = Dispersion::of(&widths.flatten(&stream).unwrap(), Seed(0)).unwrap();
    assert!([measured.beta_range[0], 0.75, measured.beta_range[1]].is_sorted());
    // A band holds cuts at three times the mean density, and one place also holds the halving.
    for (radius, count) in measured.counts {
        assert!(
            count as f64 <= 2.0 * 3.0 * radius * 4096.0 + 3.0 * 24.0,
            "{count} within {radius}"
        );
    }
    let refusal = generate("lower-bound", &[("T", 100.0), ("shifts", 4.0)]).unwrap_err();
    assert!(refusal.to_string().contains("beta > ln(3s) / ln T, which is 0.540"));
}

#[test]
fn the_range_of_beta_covers_the_chosen_one_and_ends_near_it() {
    // With few phases the jumps gather at the peaks, and the lower end is up to 0.55 too low.
    for phases in [2.0, 8.0, 256.0] {
        for beta in [0.3, 0.6, 0.9] {
            let params =
                Params::default().with("T", 4096.0).with("beta", beta).with("phases", phases);
            for seed in (0..4).map(Seed) {
                let generated = (super::peaks::PEAKS.generate)(&params, seed).unwrap();
                let Input::Stream(stream) = generated else { panic!("a stream is expected") };
                let [low, high] = Dispersion::of(&stream, seed).unwrap().beta_range;
                assert!(
                    [low, beta, high, beta + 0.2].is_sorted(),
                    "[{low}, {high}] for beta = {beta} in {phases} phases"
                );
            }
        }
    }
}

#[test]
fn the_outlook_follows_the_chosen_beta() {
    let measure = |beta| {
        let stream = plain("peaks", &[("T", 4096.0), ("beta", beta), ("phases", 256.0)]);
        Dispersion::of(&stream, Seed(0)).unwrap()
    };
    let [coarse, middling, fine] = [0.3, 0.6, 0.9].map(measure);
    assert!([0.0, coarse.beta, 0.3, middling.beta, 0.6].is_sorted());
    assert!([middling.beta, fine.beta, 0.9].is_sorted());
    assert_eq!((coarse.outlook, fine.outlook), (Outlook::WidePieces, Outlook::Dispersed));
    let (stream, widths) = keyed("halving", &[("T", 50.0)]);
    let halving = Dispersion::of(&widths.flatten(&stream).unwrap(), Seed(0)).unwrap();
    assert_eq!(halving.outlook, Outlook::NotDispersed);
    assert!(halving.beta_range[1] < 0.2, "its true beta is 0");
}

#[test]
fn counts_on_a_line_match_a_search_of_every_window() {
    let stream = plain("random-steps", &[("T", 60.0), ("pieces", 4.0)]);
    let cuts = |round| stream.pieces(round)[1..].iter().map(|piece| piece.start);
    for (radius, count) in Dispersion::of(&stream, Seed(0)).unwrap().counts {
        let meets =
            |from: f64, round| cuts(round).any(|cut| cut >= from && cut - from <= 2.0 * radius);
        let from = |from| (0..60).filter(|&round| meets(from, round)).count();
        assert_eq!((0..60).flat_map(cuts).map(from).max(), Some(count));
    }
}

#[test]
fn sampled_balls_find_repeated_cuts_and_kinks_are_not_jumps() {
    let measure = |name, numbers| Dispersion::of(&plain(name, numbers), Seed(0)).unwrap();
    let fixed = measure("fixed-partition", &[("T", 100.0), ("d", 5.0)]);
    assert!(!fixed.is_exact && fixed.counts.iter().all(|&(_, count)| count == 100));
    assert_eq!(measure("fresh-cuts", &[("T", 400.0), ("d", 3.0)]).outlook, Outlook::Dispersed);
    assert_eq!(measure("slopes", &[("T", 50.0), ("pieces", 1.0)]).counts[0].1, 0);
    assert_eq!(measure("slopes", &[("T", 50.0), ("pieces", 2.0)]).counts[0].1, 50);
}

#[test]
fn knapsack_breakpoints_are_exact() {
    let mut rng = Seed(3).rng();
    for _ in 0..50 {
        let knapsack = Knapsack::random(12, rng.random_range(0.0..2.0), 0.1, &mut rng);
        let pieces = knapsack.pieces();
        let beside = pieces[1..].iter().flat_map(|piece| [piece.start - 1e-9, piece.start + 1e-9]);
        for rho in beside.chain((0..200).map(|_| rng.random_range(0.0..MOST_RHO))) {
            assert_eq!(Payoff::Steps(&pieces).at(&[rho]), knapsack.payoff(rho));
        }
        assert!(pieces.iter().all(|piece| piece.payoff > 0.0 && piece.payoff <= 1.0 + 1e-12));
    }
}
