//! The two headline claims, on counted work, and how the time of each kernel grows. All run on one
//! thread. `cargo bench --bench growth -- --help` lists the flags.

mod common;

use std::process::ExitCode;

use common::{PUBLISHED, body, on_threads, play, rule, sampler, step_engine, stream};
use shiftbench::growth::{Bench, run_benches};
use shiftbench::learn::learners::{Cells, CellsOptions, LearnerKind};
use shiftbench::polytope::SimdLevel;
use shiftbench::{Density, Engine, IntegrateOptions, Seed, Stream, Walk, integrate};

/// The mean work of the last few rounds of a game, each with its draw.
fn last_rounds(engine: &mut dyn Engine, stream: &Stream, horizon: usize, counted: usize) -> u64 {
    let mut rng = Seed(0).rng();
    let mut point = vec![0.0; stream.domain().dimension()];
    let mut before = 0;
    for (round, payoff) in stream.payoffs().enumerate() {
        if round == horizon - counted {
            before = engine.work().total();
        }
        engine.draw(&mut rng, &mut point);
        engine.update(payoff).unwrap();
    }
    (engine.work().total() - before) / counted as u64
}

fn tree_round(learner: LearnerKind, horizon: usize) -> u64 {
    let stream = stream("random-steps", &[("T", horizon)]);
    last_rounds(&mut *step_engine("tree", rule(learner, &stream)), &stream, horizon, horizon / 4)
}

/// The published algorithm on two cells, from cold and with an error of order 1/√T.
fn cells_round(dimension: usize, horizon: usize, seed: Seed) -> u64 {
    let stream = stream("dispersed-partition", &[("d", dimension), ("T", horizon), ("K", 2)]);
    let mut options = CellsOptions::default();
    options.cold = true;
    options.error = 0.5 / (horizon as f64).sqrt();
    options.seed = seed;
    let rule = rule(LearnerKind::FixedShare, &stream);
    last_rounds(&mut Cells::new(stream.domain(), rule, &options).unwrap(), &stream, horizon, 1)
}

/// A new seed at each call.
fn seeds() -> impl FnMut() -> Seed {
    let mut seed = Seed(0);
    move || {
        seed = seed.index(0);
        seed
    }
}

fn claims() -> Vec<Bench<'static>> {
    let tree = |learner: LearnerKind| {
        let round = move |horizon| tree_round(learner, horizon);
        Bench::count(&format!("tree-log-t/{learner}"), round).sizes(16..=65_536).claim("ln(n)")
    };
    let [mut seeds_in_d, mut seeds_in_t] = [seeds(), seeds()];
    // A round takes T²·d⁴ steps, and a step touches the O(d) rows with at most d operations each.
    let in_d =
        Bench::count("cells-poly-d", move |dimension| cells_round(dimension, 4, seeds_in_d()));
    let in_t = Bench::count("cells-poly-t", move |horizon| cells_round(2, horizon, seeds_in_t()));
    let cells = [in_d.sizes(2..=16).claim("n^6"), in_t.sizes(4..=32).claim("n^2")];
    PUBLISHED.map(tree).into_iter().chain(cells).collect()
}

fn timings() -> Vec<Bench<'static>> {
    let game = |engine: &'static str| {
        let set_up = |horizon| stream("random-steps", &[("T", horizon)]);
        Bench::time_shared(&format!("game/{engine}"), set_up, move |stream| {
            play(step_engine(engine, rule(LearnerKind::FixedShare, stream)), stream)
        })
    };
    let chains = |walk: Walk| {
        let set_up = move |dimension| {
            sampler(&body("random-body", &[("d", dimension)]), walk, SimdLevel::best(), 32)
        };
        let run = |sampler: &shiftbench::Sampler| {
            sampler.warm_up(16, Seed(0)).unwrap().sample(16).unwrap()
        };
        Bench::time_shared(&format!("chains/{walk}"), set_up, run).sizes(4..=64)
    };
    let volume = Bench::time_shared(
        "volume/cube",
        |dimension| body("cube", &[("d", dimension)]),
        |body| integrate(body, &Density::uniform(), &IntegrateOptions::default()).unwrap(),
    );
    let walks = [Walk::Classic, Walk::Coordinate, Walk::Billiard].map(chains);
    let all = ["tree", "flat"].map(game).into_iter().chain(walks).chain([volume.sizes(4..=64)]);
    all.map(|bench| bench.seconds(2.0)).collect()
}

fn main() -> ExitCode {
    on_threads(1, || run_benches(claims().into_iter().chain(timings())))
}
