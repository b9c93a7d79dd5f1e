//! Inputs and loops that both benchmark programs use.

use std::hint::black_box;

use shiftbench::learn::learners::{Flat, LearnerKind};
use shiftbench::polytope::SimdLevel;
use shiftbench::{
    Body, Density, Engine, Input, Params, Rule, Sampler, SamplerOptions, Seed, Stream, Tree, Tuner,
    Tuning, Walk, Workload,
};

pub const PUBLISHED: [LearnerKind; 3] =
    [LearnerKind::Exponential, LearnerKind::FixedShare, LearnerKind::GeneralizedShare];

fn generate(name: &str, params: &[(&str, usize)]) -> Input {
    let params =
        params.iter().fold(Params::default(), |all, &(name, value)| all.with(name, value as f64));
    let workload = Workload::BUILT_IN.iter().find(|workload| workload.name == name).unwrap();
    (workload.generate)(&params, Seed(0)).unwrap()
}

pub fn stream(name: &str, params: &[(&str, usize)]) -> Stream {
    let Input::Stream(stream) = generate(name, params) else { panic!("{name} is not a stream") };
    stream
}

pub fn body(name: &str, params: &[(&str, usize)]) -> Body {
    let Input::Body { polytope, .. } = generate(name, params) else {
        panic!("{name} is not a body")
    };
    Body::new(&polytope).unwrap()
}

pub fn rule(learner: LearnerKind, stream: &Stream) -> Rule {
    let mut tuning = Tuning::default();
    tuning.learner = learner;
    tuning.rule(stream).unwrap()
}

pub fn step_engine(name: &str, rule: Rule) -> Box<dyn Engine> {
    match name {
        "tree" => Box::new(Tree::new(0.0..1.0, rule).unwrap()),
        _ => Box::new(Flat::new(0.0..1.0, rule).unwrap()),
    }
}

pub fn play(engine: Box<dyn Engine>, stream: &Stream) {
    let mut game = Tuner::with_engine(engine, stream.domain().dimension(), Seed(0));
    stream.payoffs().for_each(|payoff| _ = black_box(game.play(payoff).unwrap()));
}

pub fn sampler(body: &Body, walk: Walk, simd: SimdLevel, thinning: usize) -> Sampler {
    let mut options = SamplerOptions::default();
    options.walk = walk;
    options.simd = simd;
    options.thinning = Some(thinning);
    Sampler::new(body, &Density::uniform(), &options).unwrap()
}

pub fn on_threads<T: Send>(threads: usize, task: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(task)
}
