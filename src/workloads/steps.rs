//! Step functions with fresh breakpoints in every round.

use rand::RngExt;

use super::{Input, Phases, Workload, check_numbers, horizon};
use crate::base::{Params, Result, Seed};
use crate::payoff::{Payoff, Piece, Stream};

pub(super) const RANDOM_STEPS: Workload = Workload {
    name: "random-steps",
    about: "uniform breakpoints on [0, 1); the piece that holds the phase's peak pays 0.5 more",
    parameters: &["T", "pieces", "phases", "peaks", "shifts", "sparsity"],
    generate,
};

fn generate(params: &Params, seed: Seed) -> Result<Input> {
    let horizon = horizon(params)?;
    let count = params.count("pieces", 1..=1_000_000)?.unwrap_or(2);
    let phases = Phases::new(params, horizon, seed)?;
    check_numbers(2 * horizon * count)?;
    let (mut rng, mut stream) = (seed.rng(), Stream::steps(0.0..1.0)?);
    let mut pieces = Vec::new();
    for round in 0..horizon {
        pieces.clear();
        pieces.resize_with(count, || Piece {
            start: rng.random(),
            payoff: 0.5 * rng.random::<f64>(),
        });
        pieces[0].start = 0.0;
        pieces.sort_by(|a, b| a.start.total_cmp(&b.start));
        pieces.dedup_by_key(|piece| piece.start);
        let peak: f64 = phases.rng(round).random();
        let best = pieces.partition_point(|piece| piece.start <= peak) - 1;
        pieces[best].payoff += 0.5;
        stream.push(Payoff::Steps(&pieces))?;
    }
    Ok(Input::Stream(stream))
}
