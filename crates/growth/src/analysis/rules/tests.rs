//! Verdicts on tables whose growth is known.

use itertools::Itertools;
use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::{Params, Seed};

use super::Verdict::{Consistent, Inconclusive, Refuted};
use super::*;
use crate::analysis::{Formula, Series};

fn of_trials(trials: impl Iterator<Item = (f64, f64)>) -> Series {
    Series::unfitted("", &["n".into()], trials.map(|(n, cost)| (vec![n], cost)).collect()).fitted()
}

/// Costs that follow a formula in n, so many times at each size.
fn series(cost: &str, sizes: &[f64], repetitions: usize, noise: f64, seed: Seed) -> Series {
    let formula = Formula::parse(cost).unwrap();
    let mut rng = seed.child(cost).rng();
    let trial = |n: f64| {
        let cost = formula.at(&Params::default().with("n", n)).unwrap();
        (n, cost * (noise * rng.sample::<f64, _>(StandardNormal)).exp())
    };
    of_trials(sizes.iter().flat_map(|&n| vec![n; repetitions]).map(trial))
}

/// Makes a claim, given the series that it may compare with.
type Rule = fn(&Series) -> Claim<'_>;

/// With a rule that compares, the last cost is what the others are compared with.
fn judge(rule: Rule, costs: &[&str], noise: f64, seed: Seed) -> Ruling {
    let nothing = of_trials([].into_iter());
    let sizes = match rule(&nothing) {
        Claim::Polynomial(_) | Claim::OneExponent => {
            (2..15).map(|k| 2f64.powf(f64::from(k) / 2.0)).collect_vec()
        }
        _ => (6..21).map(|k| 2f64.powi(k)).collect(),
    };
    let mut all = costs.iter().map(|cost| series(cost, &sizes, 4, noise, seed)).collect_vec();
    let compares = matches!(rule(&nothing), Claim::KeepsPaceWith { .. } | Claim::GrowsLike(..));
    let reference = if compares { all.pop().unwrap() } else { nothing };
    rule(&reference).judge(&all).unwrap()
}

fn cases() -> Vec<(Rule, Vec<&'static str>, Verdict)> {
    let keeps_pace: Rule = |yardstick| Claim::KeepsPaceWith { name: "yardstick", yardstick };
    let grows_like: Rule = |other| Claim::GrowsLike("work", other);
    vec![
        (|_| Claim::Logarithmic, vec!["9 + 4 * ln(n)"], Consistent),
        (|_| Claim::Logarithmic, vec!["12"], Consistent),
        (|_| Claim::Logarithmic, vec!["5 + 300 / n"], Consistent),
        (|_| Claim::Logarithmic, vec!["ln(n)^2"], Refuted),
        (|_| Claim::Logarithmic, vec!["ln(n)", "n^0.12"], Refuted),
        (|_| Claim::Sublinear, vec!["200 + n^0.6"], Consistent),
        (|_| Claim::Sublinear, vec!["4000 + n"], Refuted),
        (|_| Claim::Polynomial(None), vec!["30 + n^3.5"], Consistent),
        (|_| Claim::Polynomial(None), vec!["n * ln(n)^2"], Consistent),
        (|_| Claim::Polynomial(None), vec!["40 + n^2 * 1.08^n"], Refuted),
        (|_| Claim::AtMost("n"), vec!["2e4 + 3 * n"], Consistent),
        (|_| Claim::AtMost("n"), vec!["8"], Consistent),
        (|_| Claim::AtMost("n^1.5"), vec!["1e6 + n^1.8"], Refuted),
        (|_| Claim::AtMost("1 / sqrt(n)"), vec!["1 + 8 / sqrt(n)"], Refuted),
        (|_| Claim::AtLeast("n"), vec!["900 + n"], Consistent),
        (|_| Claim::AtLeast("n"), vec!["8"], Refuted),
        (|_| Claim::AtLeast("1"), vec!["1 / n"], Refuted),
        (|_| Claim::OneExponent, vec!["n^2", "70 + 3 * n^2"], Consistent),
        (|_| Claim::OneExponent, vec!["n^2", "n", "2 * n^2"], Refuted),
        (keeps_pace, vec!["3 * n^0.25", "n^0.25"], Consistent),
        (keeps_pace, vec!["n^0.45", "n^0.25"], Refuted),
        (grows_like, vec!["500 + 7 * n", "n"], Consistent),
        (grows_like, vec!["sqrt(n)", "ln(n)"], Refuted),
    ]
}

#[test]
fn each_rule_decides_its_plain_cases_when_the_noise_is_low() {
    for (rule, costs, verdict) in cases() {
        for noise in [0.0, 0.01] {
            let ruling = judge(rule, &costs, noise, Seed(0));
            assert_eq!(ruling.verdict, verdict, "{costs:?}: {}", ruling.reason);
            assert!(ruling.reason.contains("n from"), "{}", ruling.reason);
        }
    }
}

#[test]
fn noise_makes_verdicts_inconclusive_and_seldom_wrong() {
    let mut verdicts = Vec::new();
    for ((rule, costs, right), number) in cases().into_iter().cartesian_product(0..8) {
        let Ruling { verdict, reason, .. } =
            judge(rule, &costs, 0.2 * f64::from(1 + number % 4), Seed(0).index(number as usize));
        assert!(
            verdict != Inconclusive || reason.contains("settle") || reason.contains("Measure"),
            "{reason}"
        );
        verdicts.push((verdict, right));
    }
    // One-sided errors of 2.5% would make 4.6 of the 184 wrong, if every case lay on its threshold.
    let wrong = verdicts.iter().filter(|(given, right)| *given != Inconclusive && given != right);
    assert!(wrong.count() <= 4);
    assert!(verdicts.iter().any(|(given, _)| *given == Inconclusive));
}

#[test]
fn a_ruling_needs_the_repetitions_that_its_reason_asks_for() {
    let keeps_pace: Rule = |yardstick| Claim::KeepsPaceWith { name: "yardstick", yardstick };
    let cases: [(Rule, &[&str]); 3] = [
        (|_| Claim::Polynomial(None), &["n^2"]),
        (|_| Claim::OneExponent, &["n^2", "n^2.3"]),
        (keeps_pace, &["n^0.3", "n^0.25"]),
    ];
    for (rule, costs) in cases {
        let rulings = (0..8).map(|seed| judge(rule, costs, 0.6, Seed(seed)));
        let asking = rulings.filter(|ruling| ruling.reason.contains("repetitions")).collect_vec();
        assert!(!asking.is_empty(), "{costs:?}");
        for Ruling { need, reason, .. } in asking {
            let Need::Repetitions(count) = need else { panic!("{need:?}: {reason}") };
            assert!(reason.contains(&format!("About {count} repetitions")), "{count}: {reason}");
        }
    }
}

#[test]
fn two_open_rulings_need_what_the_more_demanding_one_does() {
    let [few, larger] =
        [Need::Repetitions(8.0), Need::LargerSizes].map(|need| Ruling::asking(need, String::new()));
    assert_eq!(few.clone().and(larger.clone()).need, Need::LargerSizes);
    assert_eq!(larger.and(few).need, Need::LargerSizes);
}

#[test]
fn what_the_data_cannot_tell_apart_is_not_decided() {
    for cost in ["n^2 + n^6 / 3e7", "1e6 + n^3"] {
        let ruling = judge(|_| Claim::Polynomial(None), &[cost], 0.01, Seed(0));
        assert_eq!(ruling.verdict, Inconclusive, "{cost}");
    }
    let rules: [Rule; 2] = [|_| Claim::Logarithmic, |_| Claim::ExponentAtMost(0.0)];
    for rule in rules {
        let ruling = judge(rule, &["ln(n) * (1 + 2 * (n > 1e6))"], 0.01, Seed(0));
        assert_ne!(ruling.verdict, Consistent);
    }
}

#[test]
fn a_degree_bounds_a_polynomial_and_a_divisor_leaves_the_overhead_whole() {
    let sizes = (1..12).map(|k| 2f64.powi(k)).collect_vec();
    let verdict = |cost, claim: Claim, divisor: Option<&str>| {
        let mut series = series(cost, &sizes, 4, 0.01, Seed(0));
        series.divisor = divisor.map(|text| Formula::parse(text).unwrap());
        claim.judge(&[series]).unwrap().verdict
    };
    assert_eq!(verdict("n^3", Claim::Polynomial(Some(3.0)), None), Consistent);
    assert_eq!(verdict("n^3", Claim::Polynomial(Some(2.5)), None), Refuted);
    assert_eq!(verdict("(500 + n) / n", Claim::ExponentAtLeast(0.0), Some("n")), Consistent);
}

#[test]
fn a_lead_must_exceed_the_gain_that_is_claimed() {
    let [leads, baselines] =
        [[0.9, 1.0, 1.1], [10.0; 3]].map(|values| of_trials([1.0; 3].into_iter().zip(values)));
    let verdict = |gain| beats(&leads, &baselines, gain, &["a", "b"].map(String::from)).verdict;
    assert_eq!([0.0, 0.1, 0.15].map(verdict), [Consistent, Inconclusive, Refuted]);
    let verdict = |range| within(&leads, range).verdict;
    assert_eq!(
        [[0.0, 2.0], [0.95, 2.0], [2.0, 3.0]].map(verdict),
        [Consistent, Inconclusive, Refuted]
    );
}

/// Costs that follow a formula in n with 5% noise, six times at each size. The last is forecast.
fn stated_degree(cost: &str, degree: f64, seed: Seed) -> DegreeTest {
    let sizes = [2.0, 4.0, 8.0, 11.0, 16.0, 23.0, 32.0, 64.0];
    DegreeTest::new(&series(cost, &sizes, 6, 0.05, seed), degree, Some(64.0)).unwrap()
}

#[test]
fn a_stated_degree_needs_both_the_bound_and_the_forecast() {
    for seed in (0..5).map(Seed) {
        for (cost, degree, verdict) in [
            ("n^2", 3.0, Consistent),
            ("500 + n^2", 3.0, Consistent),
            ("40 * n^2 + n^3", 4.0, Consistent),
            ("n^3.5", 3.0, Refuted),
            ("n^2 * 1.1^n", 6.0, Refuted),
            ("n^2 * (1 + 3 * (n > 40))", 4.0, Refuted),
        ] {
            let Ruling { verdict: given, reason, .. } = stated_degree(cost, degree, seed).ruling;
            assert_eq!(given, verdict, "{cost}: {reason}");
        }
    }
}

#[test]
fn the_greatest_exponential_factor_holds_the_true_one_and_is_tight() {
    for (cost, base) in [("n^3", 1.0), ("n^3 * 1.01^n", 1.01), ("n * 1.1^n", 1.1)] {
        let bases = (0..20).map(|seed| stated_degree(cost, 6.0, Seed(seed)).greatest_base);
        let bases = bases.collect_vec();
        assert!(bases.iter().filter(|&&found| found >= base).count() >= 18, "{cost}: {bases:?}");
        assert!(bases.iter().all(|&found| found < base + 0.02), "{cost}: {bases:?}");
    }
}

#[test]
fn a_measure_is_affine_in_another_only_within_five_percent() {
    let line = |last_factor: f64| {
        let work = || (1..=6).map(|step| (8f64.powi(step), 130.0 * f64::from(step)));
        let factor = |n: f64| if n == 8f64.powi(6) { last_factor } else { 1.0 };
        let instructions = work().map(|(n, work)| (n, (2.0 * work + 700.0) * factor(n)));
        Affine::new(&of_trials(instructions), "instructions", &of_trials(work()), "work").unwrap()
    };
    assert_eq!(line(1.0).formula, "instructions ≈ 2.00 × work + 700, to within 0.0%");
    let verdicts = [1.0, 1.04, 1.25].map(|factor| line(factor).ruling.verdict);
    assert_eq!(verdicts, [Consistent, Consistent, Refuted]);
}
