//! Fits on tables whose law is known.

use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::testing::assert_close;
use shiftbench_base::{Params, Seed};

use super::*;

/// Sizes from 16 to 16,384, with 5% noise.
fn table(cost: impl Fn(f64) -> f64, repetitions: usize, seed: Seed) -> Vec<(f64, f64)> {
    let mut rng = seed.rng();
    let sizes = (4..=14).flat_map(|power| vec![2f64.powi(power); repetitions]);
    sizes.map(|n| (n, cost(n) * (0.05 * rng.sample::<f64, _>(StandardNormal)).exp())).collect()
}

type Known = (Law, Option<f64>, fn(f64) -> f64);

const LAWS: [Known; 9] = [
    (Law::Constant, Some(0.0), |_| 7.0),
    (Law::Log, Some(0.0), |n| 2.0 + n.ln()),
    (Law::Linear, Some(1.0), |n| n),
    (Law::Linear, Some(1.0), |n| 1000.0 + n),
    (Law::NLogN, None, |n| 20.0 + n * n.ln()),
    (Law::Power, Some(0.5), |n| 3.0 + n.sqrt()),
    (Law::Power, Some(2.0), |n| 1e4 + n * n),
    (Law::Power, Some(-1.0), |n| 1.0 + 500.0 / n),
    (Law::Exponential, None, |n| 2.0 + (n / 2000.0).exp()),
];

#[test]
fn the_right_law_and_a_covering_interval_come_out_nine_times_in_ten() {
    for (index, (law, exponent, cost)) in LAWS.into_iter().enumerate() {
        let fit =
            |table_number| Fit::new(&table(cost, 5, Seed(0).index(index).index(table_number)));
        let fits: Vec<Fit> = (0..300).map(|number| fit(number).unwrap()).collect();
        let covers = |fit: &&Fit| {
            exponent.is_none_or(|c| fit.exponent_interval[0] <= c && c <= fit.exponent_interval[1])
        };
        let right = fits.iter().filter(|fit| fit.law == law).count();
        let covered = fits.iter().filter(covers).count();
        assert!(
            right >= 270 && covered >= 270,
            "{law}: {right} right and {covered} covered of 300"
        );
    }
}

#[test]
fn one_outlier_changes_nothing_unless_it_is_all_that_the_largest_size_has() {
    for (law, _, cost) in &LAWS[..7] {
        for repetitions in [1, 2, 5] {
            let clean = table(cost, repetitions, Seed(1));
            for (index, factor) in [(0, 50.0), (clean.len() / 2, 0.01), (clean.len() - 1, 50.0)] {
                let mut with_outlier = clean.clone();
                let mut without = clean.clone();
                with_outlier[index].1 *= factor;
                if repetitions == 1 && index + 1 == clean.len() {
                    assert_eq!(Fit::new(&with_outlier).unwrap().size_range.1, clean[index].0);
                    continue;
                }
                without.remove(index);
                let with_outlier = Fit::new(&with_outlier).unwrap();
                let mut without = Fit::new(&without).unwrap();
                without.outliers += 1;
                assert_eq!(with_outlier, without, "{law} {repetitions} {index}");
            }
        }
    }
}

#[test]
fn noiseless_tables_get_their_simplest_law() {
    for (law, _, cost) in LAWS {
        let exact: Vec<_> =
            table(cost, 3, Seed(0)).into_iter().map(|(n, _)| (n, cost(n))).collect();
        let fit = Fit::new(&exact).unwrap();
        assert_eq!(fit.law, law);
        assert_close(fit.cost_at(1000.0) / cost(1000.0), 1.0, 1e-3);
    }
}

#[test]
fn tables_without_a_law_are_refused_or_inconclusive() {
    let zigzag = table(|n| 3.0 + 2.0 * (2.0 * n.log2()).sin(), 5, Seed(2));
    assert_eq!(Fit::new(&zigzag).unwrap().law, Law::Inconclusive);
    assert!(Fit::new(&zigzag[..15]).unwrap_err().to_string().contains("sizes"));
    assert!(Fit::new(&[(1.0, 1.0), (2.0, -1.0), (3.0, 1.0), (4.0, 1.0)]).is_err());
}

#[test]
fn no_law_is_contradicted_by_its_own_exponent() {
    let mut rng = Seed(3).rng();
    for _ in 0..300 {
        let power = rng.random_range(-0.3..1.5);
        let overhead = 10f64.powf(rng.random_range(0.0..4.0));
        let fit = Fit::new(&table(|n| overhead + n.powf(power), 2, Seed(rng.random()))).unwrap();
        let own = match fit.law {
            Law::Constant | Law::Log => 0.0,
            Law::Linear => 1.0,
            _ => fit.exponent,
        };
        assert!(fit.exponent_interval[0] <= own && own <= fit.exponent_interval[1], "{fit:?}");
    }
}

#[test]
fn amdahl_recovers_the_serial_share() {
    let timings = [1.0, 2.0, 4.0, 16.0].map(|n| (n, 3.0 * (0.1 + 0.9 / n)));
    let law = Amdahl::fit(&timings).unwrap();
    assert_close(law.serial, 0.1, 1e-7);
    assert_close(law.speed_up(9.0), 5.0, 1e-6);
    assert!(Amdahl::fit(&[(1.0, 2.0), (1.0, 2.1)]).is_none());
    let from_two_threads = Amdahl::fit(&timings[1..]).unwrap();
    assert_close(from_two_threads.serial, 0.1, 1e-7);
    assert_close(from_two_threads.speed_up(9.0), 0.55 / 0.2, 1e-6);
}

#[test]
fn a_serial_share_lies_from_0_to_1() {
    let law =
        |times: [f64; 3]| Amdahl::fit(&Vec::from_iter([1.0, 2.0, 4.0].into_iter().zip(times)));
    assert!(law([1.0, 2.0, 4.0]).is_none());
    let stalled = law([1.0, 1.1, 1.05]).unwrap();
    assert_eq!((stalled.serial, stalled.interval.unwrap()[1]), (1.0, 1.0));
    let superlinear = law([1.0, 0.4, 0.15]).unwrap();
    assert_eq!((superlinear.serial, superlinear.interval.unwrap()[0]), (0.0, 0.0));
}

#[test]
fn a_power_of_means_that_bends_gets_a_wider_interval() {
    // The slope on log axes runs from 0.25 to 0.75, and each mean is exact to 0.1%.
    let mean = |k: f64| (0.25 * k + 0.05 * k * k).exp2();
    let group = |k: f64| (k.exp2(), vec![0.999 * mean(k), 1.001 * mean(k)]);
    let fit = Fit::of_means(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(group)).unwrap();
    // Least squares by hand: the slope is 0.5, with a standard error of 0.0365 and t = 2.776.
    assert_close(fit.exponent_interval[0], 0.5 - 0.1014, 1e-3);
    assert_close(fit.exponent_interval[1], 0.5 + 0.1014, 1e-3);
}

fn series(trials: &[(f64, f64)]) -> Series {
    let trials = trials.iter().map(|&(size, cost)| (vec![size], cost)).collect();
    Series::new("", &["n".into()], trials).unwrap()
}

fn predict(series: &Series, size: f64) -> Estimate {
    series.model().unwrap().predict(&Params::default().with("n", size)).unwrap()
}

/// Checks 20 tables of a cost for their law, and for their prediction at 4 times the largest size.
fn assert_predicted(cost: fn(f64) -> f64, law: Law, changes: bool) {
    let size = 65_536.0;
    let is_right = |number: &usize| {
        let series = series(&table(cost, 5, Seed(7).index(*number)));
        let fit = series.fit().unwrap();
        let [low, high] = predict(&series, size).interval.unwrap();
        let holds = (low..high).contains(&cost(size)) && high < 2.0 * low;
        holds && fit.law == law && fit.changes_at.is_some() == changes
    };
    // At a true rate of 93%, 15 or fewer of 20 has a chance of 1%.
    let right = (0..20).filter(is_right).count();
    assert!(right > 15, "{law}: {right} of 20");
}

#[test]
fn an_exponential_is_predicted_as_one() {
    let doubling = |n: f64| 0.002 + 1e-7 * n.exp2();
    let is_right = |number: &usize| {
        let mut rng = Seed(7).index(*number).rng();
        let mut trial = |n| (n, doubling(n) * (0.02 * rng.sample::<f64, _>(StandardNormal)).exp());
        let sizes = (14..=24).step_by(2).flat_map(|n| [f64::from(n); 5]);
        let series = series(&Vec::from_iter(sizes.map(&mut trial)));
        let [low, high] = predict(&series, 31.0).interval.unwrap();
        let holds = (low..high).contains(&doubling(31.0)) && high < 2.0 * low;
        holds && series.fit().unwrap().law == Law::Exponential
    };
    let right = (0..20).filter(is_right).count();
    assert!(right > 15, "{right} of 20");
}

/// The prediction is 10¹⁴ times the largest cost. Least squares on the true formula gives an interval
/// whose ends are a factor of 1.77 apart, and the doubt about the formula widens it.
#[test]
fn an_exponential_that_shows_at_few_sizes_is_covered_far_beyond_them() {
    let cost = |n: f64| 2.0 + (n / 1500.0).exp();
    let is_right = |number: &usize| {
        let series = series(&table(cost, 5, Seed(7).index(*number)));
        let Estimate { mean, interval } = predict(&series, 65_536.0);
        let [low, high] = interval.unwrap();
        let is_near = (mean / cost(65_536.0)).ln().abs() < 2f64.ln() / 2.0;
        (low..high).contains(&cost(65_536.0))
            && is_near
            && series.fit().unwrap().law == Law::Exponential
    };
    let right = (0..20).filter(is_right).count();
    assert!(right > 15, "{right} of 20");
}

#[test]
fn a_law_with_a_negative_overhead_is_predicted_as_that_law() {
    assert_predicted(|n| (n / 8.0).ln(), Law::Log, false);
}

#[test]
fn the_later_law_is_named_and_predicted_after_a_change_of_method() {
    assert_predicted(|n| n * n.min(512.0), Law::Linear, true);
    assert_predicted(|n| n * n.max(512.0), Law::Power, true);
    assert_predicted(|n| if n < 1000.0 { n } else { 4.0 * n }, Law::Linear, true);
}

#[test]
fn a_sum_has_the_law_of_its_leading_term() {
    let series = series(&table(|n| 2000.0 * n + n * n, 5, Seed(0)));
    let fit = series.fit().unwrap();
    assert_eq!((fit.law, fit.exponent), (Law::Power, 2.0));
    assert!(series.model().unwrap().formula("cost", "").ends_with("n^2"));
}

#[test]
fn a_step_or_a_bend_at_the_largest_size_is_within_the_interval() {
    let costs: [fn(f64) -> f64; 3] =
        [|n| if n < 1e4 { n } else { 2.0 * n }, |n| n * n.max(8192.0), |n| n * n.min(8192.0)];
    for cost in costs {
        let [low, high] = predict(&series(&table(cost, 5, Seed(0))), 65_536.0).interval.unwrap();
        assert!((low..high).contains(&cost(65_536.0)), "{low} to {high}");
    }
}

#[test]
fn the_formula_is_of_the_law_and_the_prediction_is_its_value() {
    let mut rng = Seed(4).rng();
    for _ in 0..60 {
        let power = rng.random_range(0.0..1.3);
        let overhead = 10f64.powf(rng.random_range(0.0..4.0));
        let series = series(&table(|n| overhead + n.powf(power), 2, Seed(rng.random())));
        let model = series.model().unwrap();
        let formula = model.formula("cost", "");
        let is_of_law = match series.fit().unwrap().law {
            Law::Constant => !formula.contains('n'),
            Law::Log => formula.contains("ln n") && !formula.contains("· n"),
            Law::Linear => formula.contains("· n") && !formula.contains(['^', 'l']),
            Law::NLogN => formula.contains("n · ln n"),
            Law::Power => formula.contains(['^', '²']),
            Law::Exponential => formula.contains("exp("),
            Law::Inconclusive => true,
        };
        assert!(is_of_law, "{formula} for {:?}", series.fit().unwrap().law);
        let prediction = model.predict(&Params::default().with("n", 1e5)).unwrap();
        assert_eq!(prediction.mean, model.cost_at(&[1e5]));
    }
}

#[test]
fn a_claim_is_judged_on_the_later_law() {
    let verdict = |cost: fn(f64) -> f64, bound| {
        Claim::AtMost(bound).judge(&[series(&table(cost, 5, Seed(0)))]).unwrap().verdict
    };
    assert_eq!(verdict(|n| n * n.min(128.0), "n"), Verdict::Consistent);
    assert_eq!(verdict(|n| n.powi(2).min(128.0 * n).max(n.powi(3) / 8e4), "n^2"), Verdict::Refuted);
    // The last tread of a staircase is flat, but the cost is not bounded.
    assert_eq!(verdict(|n| (n.ln() / 7.0).ceil(), "1"), Verdict::Inconclusive);
}

/// Two nearly equal trials of each cost, at sizes that double from the first.
fn counted(first_power: i32, costs: &[f64]) -> Series {
    let trials = (first_power..)
        .zip(costs)
        .flat_map(|(power, cost)| [0.999, 1.001].map(|factor| (2f64.powi(power), factor * cost)));
    series(&Vec::from_iter(trials))
}

#[test]
fn equal_steps_at_equal_factors_are_a_logarithm() {
    // The lazy tree's work in its last rounds, for T from 2⁸ to 2¹⁵. At 2¹⁷ it is 649.
    let tree = counted(8, &[390.4, 391.5, 391.8, 520.4, 519.5, 519.0, 558.6, 650.2]);
    let fit = tree.fit().unwrap();
    assert_eq!((fit.law, fit.changes_at), (Law::Log, None));
    let [low, high] = predict(&tree, 131_072.0).interval.unwrap();
    assert!((low..high).contains(&649.0) && high < 2.5 * low, "{low} to {high}");

    for (doublings, overhead, first) in itertools::iproduct!(3..=5, [0, 3], 6..11) {
        let depth = |power: i32| f64::from(overhead + power / doublings);
        let costs = Vec::from_iter((first..=first + 2 * doublings + 1).map(depth));
        let fit = counted(first, &costs).fit().unwrap().clone();
        assert_eq!((fit.law, fit.changes_at), (Law::Log, None), "{costs:?}");
    }
}

#[test]
fn one_step_or_unequal_steps_are_a_change_of_law() {
    for costs in [[2, 2, 2, 2, 2, 3, 3, 3, 3, 3], [2, 2, 2, 3, 3, 3, 9, 9, 9, 9]] {
        let fit = counted(8, &costs.map(f64::from)).fit().unwrap().clone();
        assert!(fit.law == Law::Constant && fit.changes_at.is_some(), "{costs:?}: {}", fit.law);
    }
}

#[test]
fn a_line_that_barely_rises_is_not_called_a_logarithm() {
    let laws = (0..100).map(|number| table(|n| 1.0 + n / 1e5, 5, Seed(6).index(number)));
    let laws = Vec::from_iter(laws.map(|trials| Fit::new(&trials).unwrap().law));
    assert!(laws.iter().filter(|&&law| law == Law::Log).count() <= 2, "{laws:?}");
}

#[test]
fn the_flat_time_of_a_whole_process_settles_nothing() {
    let of_process = |cost: fn(f64) -> f64| [series(&table(cost, 5, Seed(0))).including_start_up()];
    let flat = of_process(|n| 1.0 + 1e-7 * n);
    assert_eq!(flat[0].fit().unwrap().law, Law::Inconclusive);
    for claim in [Claim::Logarithmic, Claim::AtMost("1"), Claim::AtLeast("n")] {
        let ruling = claim.judge(&flat).unwrap();
        assert_eq!(ruling.verdict, Verdict::Inconclusive);
        assert!(ruling.reason.contains("start-up"), "{}", ruling.reason);
    }
    let growing = of_process(|n| 1.0 + 0.01 * n);
    assert_eq!(Claim::AtMost("n").judge(&growing).unwrap().verdict, Verdict::Consistent);
}

#[test]
fn costs_of_zero_are_left_out_and_count_as_missing_at_the_largest_size() {
    let mut trials = table(|n| n, 5, Seed(0));
    let clean = Fit::new(&trials[1..]).unwrap();
    trials[0].1 = 0.0;
    let fit = Fit::new(&trials).unwrap();
    assert_eq!((fit.exponent, fit.outliers, fit.sizes), (clean.exponent, 1, 11));
    // A clock that often reads 0 overstates the other trials of that size.
    trials[1].1 = 0.0;
    assert_eq!(Fit::new(&trials).unwrap().sizes, 10);
    let verdict = |trials: &[_]| Claim::AtMost("n").judge(&[series(trials)]).unwrap().verdict;
    assert_eq!(verdict(&trials), Verdict::Consistent);
    trials[50..].iter_mut().for_each(|trial| trial.1 = 0.0);
    assert_eq!(verdict(&trials), Verdict::Inconclusive);
}

#[test]
fn a_power_of_means_covers_its_exponent_though_trials_are_negative() {
    let mut rng = Seed(5).rng();
    let mut groups = |noise: f64, repetitions| -> Vec<(f64, Vec<f64>)> {
        let mut trial = |n: f64| n.sqrt() * (1.0 + noise * rng.sample::<f64, _>(StandardNormal));
        let sizes = (6..12).map(|power| 2f64.powi(power));
        sizes.map(|n| (n, (0..repetitions).map(|_| trial(n)).collect())).collect()
    };
    for (noise, repetitions) in [(0.2, 5), (0.7, 20)] {
        let fits = (0..200).map(|_| Fit::of_means(&groups(noise, repetitions)).unwrap());
        let intervals = fits.map(|fit| fit.exponent_interval);
        let covered =
            intervals.filter(|&[low, high]| low <= 0.5 && 0.5 <= high && high - low < 0.5);
        assert!(covered.count() >= 180);
    }
    let mut exact = groups(0.0, 2);
    assert_close(Fit::of_means(&exact).unwrap().cost_at(100.0), 10.0, 1e-9);
    exact[1].1 = vec![1.0, -2.0];
    assert!(Fit::of_means(&exact).unwrap_err().to_string().contains("at 128 is -0.500"));
}
