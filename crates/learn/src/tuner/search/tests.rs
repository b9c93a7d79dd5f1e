use std::collections::VecDeque;

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::simd::Scalar;
use shiftbench_base::{Rng, Seed};

use super::process::{Process, Reading, Shape};
use crate::tuner::{ReportError, Setting, Tunable, Tuner, TunerOptions};

fn start(dimension: usize, seed: u64) -> Tuner {
    let options = TunerOptions { seed: Seed(seed), ..TunerOptions::bandit() };
    Tuner::new(&vec![0.0..1.0; dimension], &options).unwrap()
}

fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// Plays rounds, and returns their points.
fn play(tuner: &mut Tuner, rounds: usize, mut payoff: impl FnMut(&[f64]) -> f64) -> Vec<Vec<f64>> {
    let round = |_| {
        let trial = tuner.suggest();
        tuner.report(trial.id, payoff(&trial.point)).unwrap();
        trial.point
    };
    (0..rounds).map(round).collect()
}

/// The share of the trials within `reach` of a peak that moves once, over four seeds.
fn share_near_peak(rounds: usize, reach: f64, payoff: fn(bool, &mut Rng) -> f64) -> f64 {
    let mut hits = 0;
    for seed in 0..4 {
        let mut tuner = start(1, seed);
        let mut rng = Seed(seed).rng();
        for peak in [rng.random_range(0.1..0.4), rng.random_range(0.6..0.9)] {
            let is_near = |point: &[f64]| (point[0] - peak).abs() < reach;
            let points = play(&mut tuner, rounds, |point| payoff(is_near(point), &mut rng));
            hits += points.iter().filter(|point| is_near(point)).count();
        }
    }
    hits as f64 / (8 * rounds) as f64
}

#[test]
fn the_posterior_is_that_of_the_textbook_formulas() {
    let mut rng = Seed(1).rng();
    let mut reading = |index: usize| Reading {
        place: vec![rng.random(), (index % 3) as f64 / 3.0],
        regime: index % 2,
        value: normal(&mut rng),
        variance: rng.random_range(0.1..1.0),
    };
    let readings = (0..21).map(&mut reading).collect();
    let parameters = [Tunable::real("x", 0.0..=1.0), Tunable::choice("y", ["a", "b", "c"])];
    let process = Process::fit(readings, &Shape::new(2), &parameters);
    let readings = &process.readings;
    let prior = DMatrix::from_fn(21, 21, |row, column| {
        process.covariances::<Scalar>(&readings[row].place, readings[row].regime)[column]
    });
    let noise = DVector::from_fn(21, |row, _| readings[row].variance);
    let gain = &prior * (&prior + DMatrix::from_diagonal(&noise)).try_inverse().unwrap();
    let means = &gain * DVector::from_fn(21, |row, _| readings[row].value);
    let covariance = &prior - &gain * &prior;
    for (index, reading) in readings.iter().enumerate() {
        let variance = covariance[(index, index)];
        // The bound that rules places out must not rule out one that is wanted.
        let wanted =
            process.at(&reading.place, reading.regime, &|at| at.variance > variance - 1e-9);
        for belief in [process.at_reading(index), wanted.unwrap()] {
            assert!((belief.mean - means[index]).abs() + (belief.variance - variance).abs() < 1e-9);
        }
    }
}

#[test]
fn the_hyperparameters_find_the_axis_that_matters() {
    let mut rng = Seed(2).rng();
    let reading = |_| {
        let place: Vec<f64> = (0..3).map(|_| rng.random()).collect();
        Reading { value: (9.0 * place[1]).sin(), place, regime: 0, variance: 0.01 }
    };
    let readings: Vec<_> = (0..40).map(reading).collect();
    let mut shape = Shape::new(3);
    for _ in 0..30 {
        Process::fit(readings.clone(), &shape, &Tunable::axes(&[[0.0, 1.0]; 3]))
            .improve(&mut shape);
    }
    assert!(shape.weights[1] > shape.weights[0].max(shape.weights[2]) + 2.0, "{:?}", shape.weights);
}

#[test]
fn it_follows_narrow_peaks_rare_clicks_and_heavy_tails() {
    // Uniform play has a share of twice the reach.
    let narrow = share_near_peak(1500, 0.02, |is_near, rng| f64::from(is_near) + 0.2 * normal(rng));
    let clicks = share_near_peak(6000, 0.1, |is_near, rng| {
        f64::from(rng.random_bool(if is_near { 0.1 } else { 0.02 }))
    });
    let latency = share_near_peak(1500, 0.1, |is_near, rng| {
        let freak = if rng.random_bool(0.001) { 1e6 } else { 1.0 };
        -freak * (0.5 * normal(rng)).exp() * if is_near { 1.0 } else { 3.0 }
    });
    assert!(narrow > 0.7 && clicks > 0.5 && latency > 0.6, "{narrow}, {clicks}, {latency}");
}

#[test]
fn it_stays_on_a_plateau_and_finds_a_needle_without_noise() {
    for reach in [0.1, 0.005] {
        let share = share_near_peak(1000, reach, |is_near, _| f64::from(is_near));
        assert!(share > 0.75, "{share} within {reach}");
    }
}

#[test]
fn neither_the_unit_nor_the_origin_nor_the_sign_of_the_payoffs_matters() {
    let points = |scale: f64, offset: f64| {
        let options = TunerOptions { minimise: scale < 0.0, ..TunerOptions::bandit() };
        let mut rng = Seed(3).rng();
        play(&mut Tuner::new(&[0.0..1.0], &options).unwrap(), 150, |point| {
            offset + scale * ((6.0 * point[0]).sin() + 0.2 * normal(&mut rng))
        })
    };
    let plain = points(1.0, 0.0);
    for (scale, offset) in [(1e-9, 0.0), (1e60, 0.0), (1.0, 1e9), (-3.0, 7.0)] {
        assert_eq!(points(scale, offset), plain, "{scale}, {offset}");
    }
}

#[test]
fn wild_or_constant_payoffs_leave_a_small_state_that_restores() {
    let mut tuner = start(2, 4);
    let mut rng = Seed(4).rng();
    for scale in [0.0, 1e-300, 1.0, 1e99, 1e-99, 0.0, 1.0] {
        let points = play(&mut tuner, 150, |point| scale * (point[0] + rng.random::<f64>()));
        assert!(points.iter().flatten().all(|x| (0.0..1.0).contains(x)));
        let saved = tuner.save().unwrap();
        assert!(saved.len() < 20_000);
        tuner = Tuner::restore(&saved).unwrap();
    }
    play(&mut tuner, 600, |point| -point[0] + 0.05 * normal(&mut rng));
    assert!(tuner.best().unwrap().point[0] < 0.3);
}

#[test]
fn the_best_setting_comes_with_its_payoff_and_the_last_shift() {
    let mut tuner = start(1, 5);
    let mut rng = Seed(5).rng();
    assert_eq!(tuner.best(), None);
    for peak in [0.25, 0.75] {
        play(&mut tuner, 400, |x| f64::from((x[0] - peak).abs() < 0.1) + 0.1 * normal(&mut rng));
        let before = tuner.save().unwrap();
        let best = tuner.best().unwrap();
        assert_eq!(tuner.save().unwrap(), before);
        let [low, high] = best.payoff_interval.unwrap();
        assert!((best.point[0] - peak).abs() < 0.1 && best.confidence > 0.5, "{best:?}");
        assert!((best.payoff.unwrap() - 1.0).abs() < high - low && high - low < 0.2, "{best:?}");
    }
    assert!((395..420).contains(&tuner.best().unwrap().last_shift.unwrap()));
}

fn service() -> [Tunable; 4] {
    [
        Tunable::integer("batch", 1..=1000).log(),
        Tunable::choice("codec", ["none", "lz4", "zstd"]),
        Tunable::real("timeout", 1e-3..=10.0).log(),
        Tunable::integer("threads", 1..=8),
    ]
}

#[test]
fn named_parameters_are_tuned_through_late_and_lost_outcomes_and_restores() {
    let start = Setting::default().with("batch", 2).with("codec", "none");
    let start = start.with("timeout", 0.1).with("threads", 8);
    let options =
        TunerOptions { minimise: true, start: Some(start.clone()), ..TunerOptions::bandit() };
    let [mut tuner, mut restored] =
        [(); 2].map(|()| Tuner::with_parameters(&service(), &options).unwrap());
    let mut rng = Seed(6).rng();
    let mut running = VecDeque::new();
    for round in 0..900 {
        if round % 97 == 0 {
            restored = Tuner::restore(&restored.save().unwrap()).unwrap();
        }
        let trial = tuner.suggest();
        assert_eq!(restored.suggest(), trial);
        assert!(round > 0 || trial.setting == start);
        let batch = trial.setting.integer("batch").unwrap() as f64;
        let is_lz4 = trial.setting.label("codec").unwrap() == "lz4";
        let cost = (batch / 50.0).ln().abs() + if is_lz4 { 0.0 } else { 2.0 };
        if rng.random_bool(0.9) {
            running.push_back((trial.id, cost + 0.2 * normal(&mut rng)));
        }
        if running.len() > 12 {
            let (id, cost) = running.remove(rng.random_range(0..12)).unwrap();
            tuner.report(id, cost).and(restored.report(id, cost)).unwrap();
        }
    }
    assert!(tuner.pending().eq(restored.pending()));
    let best = tuner.best().unwrap().setting;
    assert!(best.label("codec").unwrap() == "lz4", "{best}");
    assert!((30..85).contains(&best.integer("batch").unwrap()), "{best}");
}

#[test]
fn a_refused_report_names_its_cause_and_changes_nothing() {
    let mut tuner =
        Tuner::with_parameters(&[Tunable::choice("only", ["one"])], &TunerOptions::bandit())
            .unwrap();
    play(&mut tuner, 100, |_| 1.0);
    (0..10_001).for_each(|_| _ = tuner.suggest());
    tuner.report(500, 1.0).unwrap();
    let before = tuner.save().unwrap();
    assert!(matches!(tuner.report(500, 1.0), Err(ReportError::Repeated { id: 500 })));
    assert!(matches!(tuner.report(101, 1.0), Err(ReportError::Expired { id: 101 })));
    assert!(matches!(tuner.report(20_000, 1.0), Err(ReportError::Unknown { id: 20_000 })));
    for payoff in [f64::NAN, f64::INFINITY] {
        assert!(matches!(tuner.report(102, payoff), Err(ReportError::Outcome(_))));
    }
    assert_eq!(tuner.save().unwrap(), before);
}

#[test]
fn bad_parameters_and_starts_are_refused_by_name() {
    let refusal = |specs: &str, start: &[(&str, &str)], mut options: TunerOptions| {
        let parameters: Vec<Tunable> = specs.split(' ').map(|spec| spec.parse().unwrap()).collect();
        options.start = (!start.is_empty())
            .then(|| start.iter().fold(Setting::default(), |all, one| all.with(one.0, one.1)));
        Tuner::with_parameters(&parameters, &options).unwrap_err().to_string()
    };
    for (specs, start, cause) in [
        ("a=real:1,1", &[][..], "`a` is empty"),
        ("a=real:0,NaN", &[], "finite and increasing"),
        ("a=int:3,2", &[], "is empty"),
        ("a=log:0,1", &[], "above 0"),
        ("a=choice:", &[], "`a` is empty"),
        ("a=choice:x,x", &[], "twice"),
        ("a=int:1,2 a=int:1,2", &[], "named `a`"),
        ("a=int:1,2", &[("b", "1")], "no parameter `b`: try a"),
        ("a=int:1,2", &[("a", "1.5")], "an integer from 1 to 2"),
        ("a=choice:x,y", &[("a", "z")], "no label `z`"),
        ("a=int:1,2 b=int:1,2", &[("a", "1")], "give `b` one value"),
    ] {
        let refusal = refusal(specs, start, TunerOptions::bandit());
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(refusal("a=int:1,2", &[], TunerOptions::default()).contains("needs bandit feedback"));
}
