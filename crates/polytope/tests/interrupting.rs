//! A caller can stop a sampler from outside.

use shiftbench_polytope::{Body, Density, Polytope, Sampler, SamplerOptions, Seed, interruptible};

#[test]
fn an_endless_walk_stops_when_it_is_asked_to() {
    let body = Body::new(&Polytope::simplex(10).unwrap()).unwrap();
    let mut options = SamplerOptions::default();
    options.thinning = Some(1 << 40);
    let sampler = Sampler::new(&body, &Density::uniform(), &options).unwrap();
    let endless = || sampler.sample(1000, 4, Seed(1));
    assert!(interruptible(2, || true, endless).unwrap().is_none());
}
