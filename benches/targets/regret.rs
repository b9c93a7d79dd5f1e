//! What measuring regret costs.

use std::hint::black_box;
use std::io::Write;

use rand::RngExt;
use shiftbench::learn::learners::LearnerKind;
use shiftbench::{Comparator, Params, Seed, Value, Workload};

use crate::common::{play, rule, step_engine, stream};
use crate::race;

pub fn optimum_against_learner() {
    let stream = stream("random-steps", &[("T", 1 << 18), ("phases", 8)]);
    let rule = rule(LearnerKind::FixedShare, &stream);
    let learn: &dyn Fn() = &|| play(step_engine("tree", rule), &stream);
    let solve = &|| _ = black_box(Comparator::shifted(8).optimum(&stream, &[]).unwrap());
    let (time, ratio) = race(5, &mut [learn, solve])[1];
    println!("the optimum, T = 2^18 and s = 8: {time:.2} s, {ratio:.1} times the learner's run");
}

/// On the file that `IMAGES` names, or else on noise of MNIST's size.
pub fn clustering_instance() {
    const ROUNDS: usize = 20;
    let mut noise = tempfile::NamedTempFile::new().unwrap();
    let mut rng = Seed(0).rng();
    for image in 0..400 {
        let pixels: String = (0..784).map(|_| format!("{},", rng.random::<u8>())).collect();
        writeln!(noise, "{pixels}{}", image % 4).unwrap();
    }
    let mut params = Params::default().with("T", ROUNDS as f64).with("images", 100.0);
    let data = std::env::var("IMAGES").unwrap_or_else(|_| noise.path().display().to_string());
    params.set("data", Value::Text(data));
    let workload =
        Workload::BUILT_IN.iter().find(|workload| workload.name == "clustering").unwrap();
    // A new seed each time, or the instances would come from the cache.
    let mut seeds = (0..).map(Seed);
    let generate = || _ = (workload.generate)(&params, seeds.next().unwrap()).unwrap();
    let (time, _) = race(7, &mut [generate])[0];
    println!("a clustering instance of 200 images: {:.1} ms", 1e3 * time / ROUNDS as f64);
}
