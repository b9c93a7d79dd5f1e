//! Verdicts on tables whose growth is known.

use itertools::Itertools;
use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::{Params, Seed};

use super::Verdict::{Consistent, Inconclusive, Refuted};
use super::*;
use crate::analysis::{Fit, Formula};

/// Costs that follow a formula in n, four times at each size.
fn fit(cost: &str, sizes: &[f64], noise: f64, seed: Seed) -> Result<Fit, String> {
    let formula = Formula::parse(cost).unwrap();
    let mut rng = seed.child(cost).rng();
    let trial = |n: f64| {
        let cost = formula.at(&Params::default().with("n", n)).unwrap();
        (n, cost * (noise * rng.sample::<f64, _>(StandardNormal)).exp())
    };
    Fit::new(&sizes.iter().flat_map(|&n| [n; 4]).map(trial).collect_vec())
        .map_err(|why| why.to_string())
}

/// With a rule that compares, the last cost is what the others are compared with.
fn judge(rule: &Criterion, costs: &[&str], noise: f64, seed: Seed) -> Ruling {
    let sizes = match rule {
        Criterion::Polynomial | Criterion::OneExponent => {
            (2..15).map(|k| 2f64.powf(f64::from(k) / 2.0)).collect_vec()
        }
        _ => (6..21).map(|k| 2f64.powi(k)).collect(),
    };
    let mut fits = costs.iter().map(|cost| fit(cost, &sizes, noise, seed)).collect_vec();
    let compares = matches!(rule, Criterion::KeepsPaceWith(_) | Criterion::GrowsLike(_));
    let reference = compares.then(|| fits.pop()).flatten();
    let series = fits.iter().map(|fit| Growth {
        label: "",
        fit,
        reference: reference.clone(),
        settings: &[],
    });
    GrowthClaim { rule, x: "n", degree: None, divisor: None }.judge(&series.collect_vec()).unwrap()
}

fn cases() -> Vec<(Criterion, Vec<&'static str>, Verdict)> {
    let at_most = |bound: &str| Criterion::AtMost(Limit::Formula(bound.into()));
    let at_least = |bound: &str| Criterion::AtLeast(Limit::Formula(bound.into()));
    let keeps_pace = || Criterion::KeepsPaceWith("yardstick".into());
    let grows_like = || Criterion::GrowsLike("work".into());
    vec![
        (Criterion::Logarithmic, vec!["9 + 4 * ln(n)"], Consistent),
        (Criterion::Logarithmic, vec!["12"], Consistent),
        (Criterion::Logarithmic, vec!["5 + 300 / n"], Consistent),
        (Criterion::Logarithmic, vec!["ln(n)^2"], Refuted),
        (Criterion::Logarithmic, vec!["ln(n)", "n^0.12"], Refuted),
        (Criterion::Sublinear, vec!["200 + n^0.6"], Consistent),
        (Criterion::Sublinear, vec!["4000 + n"], Refuted),
        (Criterion::Polynomial, vec!["30 + n^3.5"], Consistent),
        (Criterion::Polynomial, vec!["n * ln(n)^2"], Consistent),
        (Criterion::Polynomial, vec!["40 + n^2 * 1.08^n"], Refuted),
        (at_most("n"), vec!["2e4 + 3 * n"], Consistent),
        (at_most("n"), vec!["8"], Consistent),
        (at_most("n^1.5"), vec!["1e6 + n^1.8"], Refuted),
        (at_most("1 / sqrt(n)"), vec!["1 + 8 / sqrt(n)"], Refuted),
        (at_least("n"), vec!["900 + n"], Consistent),
        (at_least("n"), vec!["8"], Refuted),
        (at_least("1"), vec!["1 / n"], Refuted),
        (Criterion::OneExponent, vec!["n^2", "70 + 3 * n^2"], Consistent),
        (Criterion::OneExponent, vec!["n^2", "n", "2 * n^2"], Refuted),
        (keeps_pace(), vec!["3 * n^0.25", "n^0.25"], Consistent),
        (keeps_pace(), vec!["n^0.45", "n^0.25"], Refuted),
        (grows_like(), vec!["500 + 7 * n", "n"], Consistent),
        (grows_like(), vec!["sqrt(n)", "ln(n)"], Refuted),
    ]
}

#[test]
fn each_rule_decides_its_plain_cases_when_the_noise_is_low() {
    for (rule, costs, verdict) in cases() {
        for noise in [0.0, 0.01] {
            let ruling = judge(&rule, &costs, noise, Seed(0));
            assert_eq!(ruling.verdict, verdict, "{rule} of {costs:?}: {}", ruling.reason);
            assert!(ruling.reason.contains("n from"), "{}", ruling.reason);
        }
    }
}

#[test]
fn noise_makes_verdicts_inconclusive_and_seldom_wrong() {
    let mut verdicts = Vec::new();
    for ((rule, costs, right), number) in cases().into_iter().cartesian_product(0..8) {
        let Ruling { verdict, reason } =
            judge(&rule, &costs, 0.2 * f64::from(1 + number % 4), Seed(0).index(number as usize));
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
fn what_the_data_cannot_tell_apart_is_not_decided() {
    for (rule, cost) in
        [(Criterion::Polynomial, "n^2 + n^6 / 3e7"), (Criterion::Polynomial, "1e6 + n^3")]
    {
        assert_eq!(judge(&rule, &[cost], 0.01, Seed(0)).verdict, Inconclusive, "{cost}");
    }
    for rule in [Criterion::Logarithmic, Criterion::AtMost(Limit::Exponent(0.0))] {
        assert_ne!(
            judge(&rule, &["ln(n) * (1 + 2 * (n > 1e6))"], 0.01, Seed(0)).verdict,
            Consistent
        );
    }
}

#[test]
fn a_degree_bounds_a_polynomial_and_a_divisor_leaves_the_overhead_whole() {
    let sizes = (1..12).map(|k| 2f64.powi(k)).collect_vec();
    let verdict = |cost, rule, degree, divisor: Option<&str>| {
        let divisor = divisor.map(|text| Formula::parse(text).unwrap());
        let series = Growth {
            label: "",
            fit: &fit(cost, &sizes, 0.01, Seed(0)),
            reference: None,
            settings: &[],
        };
        let claim = GrowthClaim { rule: &rule, x: "n", degree, divisor: divisor.as_ref() };
        claim.judge(&[series]).unwrap().verdict
    };
    assert_eq!(verdict("n^3", Criterion::Polynomial, Some(3.0), None), Consistent);
    assert_eq!(verdict("n^3", Criterion::Polynomial, Some(2.5), None), Refuted);
    let at_least_the_divisor = Criterion::AtLeast(Limit::Exponent(0.0));
    assert_eq!(verdict("(500 + n) / n", at_least_the_divisor, None, Some("n")), Consistent);
}

#[test]
fn a_lead_must_exceed_the_gain_that_is_claimed() {
    let leads = [0.9, 1.0, 1.1].map(|difference| Lead { difference, baseline: 10.0 });
    let verdict = |gain| beats(&leads, gain, ["a", "b"], "T = 1").verdict;
    assert_eq!([0.0, 0.1, 0.15].map(verdict), [Consistent, Inconclusive, Refuted]);
    let verdict = |range| within(&[0.9, 1.0, 1.1], range, "T = 1").verdict;
    assert_eq!(
        [[0.0, 2.0], [0.95, 2.0], [2.0, 3.0]].map(verdict),
        [Consistent, Inconclusive, Refuted]
    );
}

/// Costs that follow a formula in n with 5% noise, six times at each size. The last is forecast.
fn stated_degree(cost: &str, degree: f64, seed: Seed) -> DegreeTest {
    let formula = Formula::parse(cost).unwrap();
    let mut rng = seed.child(cost).rng();
    let trial = |n: f64| {
        let cost = formula.at(&Params::default().with("n", n)).unwrap();
        (n, cost * (0.05 * rng.sample::<f64, _>(StandardNormal)).exp())
    };
    let sizes = [2.0, 4.0, 8.0, 11.0, 16.0, 23.0, 32.0, 64.0];
    let trials = sizes.into_iter().flat_map(|n| [n; 6]).map(trial).collect_vec();
    DegreeTest::new(&trials, "n", degree, Some(64.0)).unwrap()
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
            let Ruling { verdict: given, reason } = stated_degree(cost, degree, seed).ruling;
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
    let verdict = |last_factor: f64| {
        let trial = |step: i32| {
            let work = 130.0 * f64::from(step);
            [
                8f64.powi(step),
                work,
                (2.0 * work + 700.0) * if step == 6 { last_factor } else { 1.0 },
            ]
        };
        let line = Affine::new(&(1..=6).map(trial).collect_vec(), "work").unwrap();
        line.judge("instructions", "work", "T").verdict
    };
    assert_eq!([1.0, 1.04, 1.25].map(verdict), [Consistent, Consistent, Refuted]);
}
