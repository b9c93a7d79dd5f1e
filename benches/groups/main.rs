//! Criterion groups. All but `trials` run on one thread.

#[path = "../common.rs"]
mod common;

use std::hint::black_box;
use std::time::{Duration, Instant};

use common::{PUBLISHED, body, on_threads, play, rule, sampler, step_engine, stream};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use rayon::prelude::*;
use shiftbench::learn::learners::{Cells, CellsOptions, LearnerKind};
use shiftbench::polytope::SimdLevel;
use shiftbench::{Density, IntegrateOptions, Seed, Walk, integrate};

const STEP_ENGINES: [(&str, &[usize]); 2] =
    [("tree", &[1 << 10, 1 << 13, 1 << 16, 1 << 19]), ("flat", &[1 << 10, 1 << 12, 1 << 14])];

/// T updates from the start, so an element is the mean update of a game of T rounds.
fn update(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("update");
    group.sampling_mode(SamplingMode::Flat);
    for (name, horizons) in STEP_ENGINES {
        for &horizon in horizons {
            let stream = stream("random-steps", &[("T", horizon)]);
            group.throughput(Throughput::Elements(horizon as u64));
            for learner in PUBLISHED {
                group.bench_function(
                    BenchmarkId::new(format!("{name}/{learner}"), horizon),
                    |bencher| {
                        bencher.iter(|| {
                            let mut engine = step_engine(name, rule(learner, &stream));
                            stream
                                .payoffs()
                                .for_each(|payoff| _ = black_box(engine.update(payoff).unwrap()));
                        });
                    },
                );
            }
        }
    }
}

/// One draw after T rounds.
fn draw(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("draw");
    for (name, horizons) in STEP_ENGINES {
        for &horizon in horizons {
            let stream = stream("random-steps", &[("T", horizon)]);
            let mut engine = step_engine(name, rule(LearnerKind::FixedShare, &stream));
            stream.payoffs().for_each(|payoff| _ = engine.update(payoff).unwrap());
            let mut rng = Seed(0).rng();
            let mut point = [0.0];
            group.bench_function(BenchmarkId::new(name, horizon), |bencher| {
                bencher.iter(|| engine.draw(&mut rng, black_box(&mut point)));
            });
        }
    }
}

/// An element is one chain's move along one chord, or one flight of the billiard walk.
fn walk_step(criterion: &mut Criterion) {
    const STEPS: usize = 32;
    let mut group = criterion.benchmark_group("walk-step");
    for dimension in [5, 10, 20, 40] {
        let body = body("random-body", &[("d", dimension)]);
        for walk in [Walk::Classic, Walk::CoordinateScalar, Walk::Coordinate, Walk::Billiard] {
            let moves = if walk == Walk::Billiard { 1 } else { dimension };
            group.throughput(Throughput::Elements((16 * STEPS * moves) as u64));
            // Tuned on first use, so that a filtered run does not pay for what it skips.
            let mut tuned = None;
            group.bench_function(BenchmarkId::new(walk.to_string(), dimension), |bencher| {
                let sampler =
                    tuned.get_or_insert_with(|| sampler(&body, walk, SimdLevel::best(), STEPS));
                let mut chains = sampler.warm_up(16, Seed(0)).unwrap();
                bencher.iter(|| chains.sample(16).unwrap());
            });
        }
    }
}

/// A volume to ±0.1.
fn integral(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("integral");
    group.sampling_mode(SamplingMode::Flat);
    for (shape, dimensions) in
        [("cube", [5, 10, 20, 50]), ("simplex", [5, 10, 20, 50]), ("random-body", [5, 10, 20, 30])]
    {
        for dimension in dimensions {
            let body = body(shape, &[("d", dimension)]);
            let mut options = IntegrateOptions::default();
            group.bench_function(BenchmarkId::new(shape, dimension), |bencher| {
                bencher.iter(|| {
                    options.seed = options.seed.index(0);
                    integrate(&body, &Density::uniform(), &options).unwrap()
                });
            });
        }
    }
}

/// An element is the mean round of Fixed Share on a fixed partition of four cells.
fn cells_round(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("cells-round");
    group.sampling_mode(SamplingMode::Flat);
    let against_d = [2, 4, 8, 16].map(|d| ("T=4/d", d, d, 4));
    for (axis, size, dimension, horizon) in
        against_d.into_iter().chain([4, 8, 16, 32].map(|t| ("d=2/T", t, 2, t)))
    {
        let stream = stream("fixed-partition", &[("d", dimension), ("T", horizon)]);
        let rule = rule(LearnerKind::FixedShare, &stream);
        group.throughput(Throughput::Elements(horizon as u64));
        for (start, cold) in [("cold", true), ("warm", false)] {
            let mut options = CellsOptions::default();
            options.cold = cold;
            group.bench_function(BenchmarkId::new(format!("{start}/{axis}"), size), |bencher| {
                bencher.iter_batched(
                    || Cells::new(stream.domain(), rule, &options).unwrap(),
                    |cells| play(Box::new(cells), &stream),
                    criterion::BatchSize::PerIteration,
                );
            });
        }
    }
}

/// An element is one independent game of 4,096 rounds.
fn trials(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("trials");
    let stream = stream("random-steps", &[("T", 4096)]);
    let cores = std::thread::available_parallelism().unwrap().get();
    let rule = rule(LearnerKind::FixedShare, &stream);
    let count = 16 * cores;
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(count as u64));
    for threads in (1..=cores).filter(|&threads| threads.is_power_of_two() || threads == cores) {
        group.bench_function(BenchmarkId::new("threads", threads), |bencher| {
            bencher.iter_custom(|batches| {
                on_threads(threads, || {
                    let began = Instant::now();
                    (0..count * batches as usize)
                        .into_par_iter()
                        .for_each(|_| play(step_engine("tree", rule), &stream));
                    began.elapsed()
                })
            });
        });
    }
}

fn main() {
    on_threads(1, || {
        // Short enough that all the groups take under two minutes. Criterion's flags, such as
        // --measurement-time, override these.
        let mut criterion = Criterion::default()
            .sample_size(10)
            .nresamples(10_000)
            .warm_up_time(Duration::from_millis(100))
            .measurement_time(Duration::from_millis(500))
            .configure_from_args();
        for group in [update, draw, walk_step, integral, cells_round, trials] {
            group(&mut criterion);
        }
        criterion.final_summary();
    });
}
