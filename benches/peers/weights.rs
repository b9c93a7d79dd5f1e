//! Our side of `weights.py`: prints the seconds that a round of exponential weights takes.

use std::hint::black_box;
use std::time::Instant;

use rand::RngExt;
use shiftbench::{Forecaster, Result, Rule, Seed, Strategy};

fn main() -> Result<()> {
    let number = |at| std::env::args().nth(at).and_then(|text| text.parse().ok());
    let (experts, rounds): (usize, usize) =
        number(1).zip(number(2)).expect("usage: EXPERTS ROUNDS");
    let mut rng = Seed(0).rng();
    let table: Vec<f64> = (0..4 * experts).map(|_| rng.random()).collect();
    let mut learner =
        Forecaster::new(Strategy::Weights(Rule::exponential(0.01)?), experts, Seed(0))?;
    let mut play = |rounds| {
        table.chunks(experts).cycle().take(rounds).try_for_each(|losses| {
            black_box(learner.draw());
            learner.update(losses)
        })
    };
    play(4)?;
    let began = Instant::now();
    play(rounds)?;
    println!("{}", began.elapsed().as_secs_f64() / rounds as f64);
    Ok(())
}
