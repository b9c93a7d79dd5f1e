//! Our side of the peer benchmark: one timed task on one thread, with the seconds on standard output.
//!
//! `peer_driver sample POLYTOPE DRAWS SEED OUT` writes 16 chains to OUT as native `f64`s, timed
//! after warm-up. `peer_driver volume POLYTOPE ERROR SEED` also prints the log-volume, and is timed
//! from the rows to the answer.

use std::error::Error;
use std::time::Instant;

use shiftbench::{
    Body, Density, IntegrateOptions, Sampler, SamplerOptions, Seed, integrate, read_polytope,
};

fn main() -> Result<(), Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [task, file, draws, seed, out] if task == "sample" => {
            let mut options = SamplerOptions::default();
            options.seed = Seed(seed.parse()?);
            let body = Body::new(&read_polytope(file)?.value)?;
            let sampler = Sampler::new(&body, &Density::uniform(), &options)?;
            let mut chains = sampler.warm_up(16, options.seed)?;
            let began = Instant::now();
            let samples = chains.sample(draws.parse()?)?;
            println!("{} {} {}", began.elapsed().as_secs_f64(), sampler.walk(), sampler.thinning());
            std::fs::write(out, bytemuck::cast_slice(&samples.chains().concat()))?;
        }
        [task, file, error, seed] if task == "volume" => {
            let mut options = IntegrateOptions::default();
            (options.error, options.seed) = (error.parse()?, Seed(seed.parse()?));
            let polytope = read_polytope(file)?.value;
            let began = Instant::now();
            let volume = integrate(&Body::new(&polytope)?, &Density::uniform(), &options)?;
            println!("{} {}", began.elapsed().as_secs_f64(), volume.log_value);
        }
        _ => return Err("see the top of benches/peers/driver.rs for the arguments".into()),
    }
    Ok(())
}
