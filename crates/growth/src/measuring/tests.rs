//! The chooser on simulated costs, and a bench on counts. Nothing here depends on a clock.

use std::cell::Cell;
use std::ops::RangeInclusive;

use itertools::Itertools;
use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::testing::assert_refused;
use shiftbench_base::{Result, Seed};

use super::chooser::{Advice, Chooser, Trial};
use super::{Bench, cargo, time_calls};
use crate::analysis::Verdict::{Consistent, Inconclusive, Refuted};
use crate::analysis::{Claim, Estimate, Ruling, Series, Verdict};

/// A simulated subject, whose trials take as many seconds as they cost.
#[derive(Clone, Copy)]
struct Subject {
    seconds: fn(f64) -> f64,
    noise: f64,
    claim: &'static str,
    prepare: fn(Series) -> Series,
}

impl Subject {
    fn new(seconds: fn(f64) -> f64, noise: f64, claim: &'static str) -> Self {
        Self { seconds, noise, claim, prepare: |series| series }
    }

    fn series(&self, trials: &[Trial]) -> Series {
        let costs = trials.iter().filter_map(|one| Some((vec![one.size as f64], one.cost?)));
        (self.prepare)(Series::among_others("", &["n".into()], costs.collect()).unwrap())
    }

    fn ruling(&self, trials: &[Trial]) -> Ruling {
        Claim::AtMost(self.claim).judge(&[self.series(trials)]).unwrap()
    }

    fn trials(
        &self,
        chooser: &Chooser,
        seed: Seed,
        mut judge: impl FnMut(&[Trial], &[Trial]) -> Verdict,
    ) -> Vec<Trial> {
        let mut rng = seed.rng();
        let mut trials = Vec::new();
        while let Some(grid) = chooser.next(&trials, |some| Ok(judge(some, &trials))).unwrap() {
            for (size, repetition) in grid.lacking(&trials) {
                let noise = (self.noise * rng.sample::<f64, _>(StandardNormal)).exp();
                let seconds = (self.seconds)(size as f64) * noise;
                let cost = Some(seconds).filter(|seconds| *seconds > 0.0);
                trials.push(Trial { series: 0, size, repetition, cost, seconds });
            }
        }
        trials
    }

    fn measure(&self, sizes: RangeInclusive<usize>, seconds: f64, seed: Seed) -> Measured {
        let chooser = Chooser::new(sizes.into(), seconds).unwrap();
        let trials = self.trials(&chooser, seed, |some, _| self.ruling(some).verdict);
        let ruling = self.ruling(&trials);
        Measured {
            verdict: ruling.verdict,
            advice: chooser.advice(&trials, &self.series(&trials), &ruling),
            spent: trials.iter().map(|trial| trial.seconds).sum(),
            trials,
        }
    }
}

struct Measured {
    verdict: Verdict,
    advice: Option<Advice>,
    spent: f64,
    trials: Vec<Trial>,
}

#[test]
fn claims_are_settled_within_the_budget_whatever_the_law() {
    let process = |seconds, claim| Subject {
        prepare: Series::including_start_up,
        ..Subject::new(seconds, 0.03, claim)
    };
    let cases = [
        (Subject::new(|n| 1e-8 * n * n.ln(), 0.05, "n * ln(n)"), 16..=usize::MAX, Consistent),
        (Subject::new(|n| 1e-9 * n * n, 0.05, "n * ln(n)"), 16..=usize::MAX, Refuted),
        (Subject::new(|n| 1e-9 * n.exp2(), 0.05, "n^3"), 1..=1000, Refuted),
        (Subject::new(|n| 1e-6 * n * n, 0.02, "n^2"), 10..=30, Consistent),
        (process(|n| 0.02 + 1e-8 * n, "n"), 1..=usize::MAX, Consistent),
        (process(|n| 0.02 + 1e-12 * n * n, "n"), 1..=usize::MAX, Refuted),
    ];
    for (case, (subject, sizes, verdict)) in cases.into_iter().enumerate() {
        let measured = subject.measure(sizes, 10.0, Seed(0).index(case));
        assert_eq!(measured.verdict, verdict, "case {case}");
        assert!(measured.spent < 10.0, "case {case} took {}", measured.spent);
        let counts = measured.trials.iter().map(|trial| trial.size).counts();
        assert!(counts.len() >= 6 && counts.values().all_equal(), "case {case}: {counts:?}");
    }
}

#[test]
fn a_run_resumes_from_any_trial_and_stays_below_a_failure() {
    let subject = Subject::new(|n| if n < 5000.0 { 1e-6 * n } else { 0.0 }, 0.05, "n");
    let Measured { trials, advice, .. } = subject.measure(16..=1 << 20, 10.0, Seed(0));
    assert_eq!((trials.iter().filter(|trial| trial.size > 5000).count(), advice), (1, None));
    let chooser = Chooser::new((16..=1 << 20).into(), 10.0).unwrap();
    for (done, next) in trials.iter().enumerate() {
        let grid = chooser.next(&trials[..done], |some| Ok(subject.ruling(some).verdict)).unwrap();
        assert_eq!(grid.unwrap().lacking(&trials[..done])[0], (next.size, next.repetition));
    }
}

/// The truth lies on the threshold, so every verdict is wrong. One look at a fixed number of trials
/// gives a verdict 5% of the time.
#[test]
fn looking_after_each_step_does_not_inflate_wrong_verdicts() {
    let verdict = |trials: &[Trial]| {
        let logs = trials.iter().map(|trial| trial.seconds.ln()).collect_vec();
        match Estimate::of(&logs).unwrap().interval.unwrap() {
            [low, _] if low > 0.0 => Refuted,
            [_, high] if high < 0.0 => Consistent,
            _ => Inconclusive,
        }
    };
    let chooser = Chooser::new([1, 2, 3, 4].into(), 300.0).unwrap();
    let wrong = |is_naive: bool| {
        let judge = |some: &[Trial], all: &[Trial]| verdict(if is_naive { all } else { some });
        let run =
            |index| Subject::new(|_| 1.0, 0.1, "1").trials(&chooser, Seed(0).index(index), judge);
        (0..2000).filter(|&index| verdict(&run(index)) != Inconclusive).count()
    };
    // 100 are expected, with a standard deviation of 10.
    let [guarded, naive] = [false, true].map(wrong);
    assert!((70..130).contains(&guarded) && naive > 200, "{guarded} and {naive}");
}

#[test]
fn following_the_advice_settles_a_claim() {
    let process = Subject {
        prepare: Series::including_start_up,
        ..Subject::new(|n| 0.05 + 1e-9 * n * n, 0.02, "n")
    };
    let timed = |seconds, noise, claim| Subject {
        prepare: Series::allowing_for_caches,
        ..Subject::new(seconds, noise, claim)
    };
    let cases = [
        ("under the start-up", process, 10..=500, 10.0, Refuted),
        ("too noisy", Subject::new(|n| 1e-4 * n, 0.3, "n"), 100..=1600, 2.0, Consistent),
        ("too little time", Subject::new(|n| 1e-3 * n * n, 0.05, "n"), 10..=10_000, 0.5, Refuted),
        (
            "after a change",
            Subject::new(|n| 1e-9 * n * n.min(2048.0), 0.02, "n"),
            16..=16_384,
            10.0,
            Consistent,
        ),
        (
            "a late quadratic",
            timed(|n| 1e-8 * n + 1e-12 * n * n, 0.05, "n"),
            16..=65_536,
            10.0,
            Refuted,
        ),
    ];
    for (case, subject, sizes, seconds, truth) in cases {
        let mut followed = Vec::new();
        for seed in (0..6).map(|index| Seed(0).child(case).index(index)) {
            let first = subject.measure(sizes.clone(), seconds, seed);
            assert!([truth, Inconclusive].contains(&first.verdict), "{case}");
            if let Some(advice) = first.advice {
                let again = subject.measure(
                    *sizes.start()..=advice.max_size,
                    advice.seconds,
                    seed.child("again"),
                );
                followed.push(again.verdict);
            }
        }
        let settled = followed.iter().filter(|&&verdict| verdict == truth).count();
        assert!(followed.len() >= 3 && 2 * settled > followed.len(), "{case}: {followed:?}");
        assert!(followed.iter().all(|verdict| [truth, Inconclusive].contains(verdict)), "{case}");
    }
}

#[test]
fn advice_on_a_steep_cost_can_be_followed() {
    let costs = (14..25).step_by(2).map(|n| (vec![f64::from(n)], f64::from(n).exp2()));
    let series = Series::new("", &["n".into()], costs.collect()).unwrap();
    let size = series.fit().unwrap().size_to_settle();
    assert!((26.0..=32.0).contains(&size), "{size}");
    let reason = Claim::Polynomial(None).judge(&[series]).unwrap().reason;
    assert!(reason.ends_with("down to 1."), "{reason}");
}

/// The nanoseconds of each step in a chase of pointers through n words, as measured in a virtual
/// machine on an AMD EPYC for n = 16, 32, 64, ….
fn latency(n: f64) -> f64 {
    let measured = [
        0.55, 0.78, 1.1, 1.3, 1.5, 1.5, 1.6, 1.6, 1.6, 3.0, 4.0, 3.9, 9.2, 12.0, 29.0, 45.0, 112.0,
        141.0, 181.0,
    ];
    measured[(n.log2().round() as usize - 4).min(measured.len() - 1)]
}

#[test]
fn caches_refute_no_true_bound_and_hide_no_quadratic() {
    let timed = |seconds, claim| Subject {
        prepare: Series::allowing_for_caches,
        ..Subject::new(seconds, 0.2, claim)
    };
    let chase = timed(|n| 1e-9 * n * latency(n), "n");
    let quadratic = timed(|n| 1e-9 * n * n, "n * ln(n)");
    for power in 12..=24 {
        let verdict =
            |subject: Subject| subject.measure(16..=1 << power, 10.0, Seed(power)).verdict;
        assert_ne!(verdict(chase), Refuted, "up to 2^{power}");
        assert_eq!(verdict(quadratic), Refuted, "up to 2^{power}");
        assert_ne!(verdict(timed(|n| 1e-9 * n.powf(1.5), "n")), Consistent, "up to 2^{power}");
    }
    let verdict = |subject: Subject| subject.measure(16..=1 << 20, 5.0, Seed(0)).verdict;
    assert_eq!(quadratic.measure(10_000..=160_000, 600.0, Seed(0)).verdict, Refuted);
    assert_eq!(verdict(Subject { prepare: |series| series, ..chase }), Refuted);
    assert_eq!(verdict(timed(|n| 1e-9 * n * latency(n).powf(0.2), "n")), Consistent);
    assert_eq!(verdict(timed(|n| 1e-9 * (n / 2.0).exp2(), "n^3")), Refuted);
}

#[test]
fn each_call_has_an_input_of_its_own_and_nothing_is_dropped_between_calls() {
    struct Noted<'a>(&'a Cell<usize>, bool);
    impl Drop for Noted<'_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() + 1);
        }
    }
    let drops = Cell::new(0);
    let drops_at_set_up = Cell::new(0);
    let set_up = || {
        drops_at_set_up.set(drops.get());
        Ok(Noted(&drops, false))
    };
    let call = |input: &mut Noted| -> Result<_> {
        assert!(!std::mem::replace(&mut input.1, true));
        assert_eq!(drops.get(), drops_at_set_up.get());
        Ok(Noted(&drops, true))
    };
    time_calls(set_up, call).unwrap();
    assert!(drops.get() > 0);
}

fn pairs(name: &str, claim: &str) -> Bench<'static> {
    Bench::count(name, |n| (n * (n - 1) / 2) as u64).sizes(16..=4096).claim(claim)
}

#[test]
#[should_panic(expected = "O(n * ln(n)) is refuted")]
fn a_false_claim_fails_a_test() {
    pairs("pairs", "n^2").assert();
    pairs("pairs", "n * ln(n)").assert();
}

#[test]
fn mistakes_are_found_before_measuring() {
    let bench = || Bench::count("f", |_| unreachable!());
    assert_refused(bench().claim("m^2").measure(), "`m`");
    assert_refused(bench().claim("ln(n)").sizes(1..=99).measure(), "the claim");
    assert_refused(bench().sizes([1, 2, 2, 3]).measure(), "at least 4");
    assert_refused(bench().sizes(0..=9).measure(), "positive");
    assert_refused(bench().seconds(f64::NAN).measure(), "seconds");
}

#[test]
fn cargos_flags_select_the_benches_and_a_refuted_claim_fails() {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags: &str| {
        let out = ["--out", folder.path().to_str().unwrap()];
        let arguments = flags.split(' ').chain(out).map(String::from).collect();
        let step =
            Bench::count("step", |n| if n < 1024 { n } else { 9 * n } as u64).sizes(16..=4096);
        let benches = vec![pairs("true", "n^2"), pairs("untrue", "n"), step.claim("n")];
        let mut text = Vec::new();
        (cargo::run(arguments, benches, &mut text), String::from_utf8(text).unwrap())
    };
    let statuses = [
        ("--bench", 3),
        ("--bench true", 3),
        ("--bench true --exact --color never --format=terse -q", 0),
        ("--bench --skip untrue", 0),
        ("--bench --skip untrue --gate", 3),
        ("--bench --ignored", 0),
        ("--nocapture", 0),
        ("--bench --seconds 0", 1),
        ("--bench --fast", 2),
    ];
    statuses.iter().for_each(|&(flags, status)| assert_eq!(run(flags).0, status, "{flags}"));
    assert_eq!(run("--list true").1, "true: benchmark\nuntrue: benchmark\n");
    assert!(folder.path().join("untrue/2/manifest.json").exists());

    let (_, text) = run("--bench step");
    let (_, advised) = text.lines().find_map(|line| line.split_once(" -- ")).unwrap();
    assert_eq!(run(&format!("--bench --gate {}", advised.replace('\'', ""))).0, 0, "{text}");
}
